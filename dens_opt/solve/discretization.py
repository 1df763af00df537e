"""A problem on one grid: its finite program, and the check that says how to refine it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array, dense
from ..grid.discretized import Discretized
from ..grid.measured import Measured
from ..grid.model import Grid
from ..grid.models import discretized, measured
from ..grid.requirement import WORTH_ADDING, Requirement, Rows
from ..grid.space import Space
from ..program.expression import Expression
from ..program.point import Point
from ..program.program import Condition, Program, Solution
from ..terms.curves import Pdf
from ..terms.functional import Functional
from ..terms.statement import Statement
from ..terms.term import Constraint, Term
from .walls import falling_tails

ROUNDING = 1e-12


@dataclass(frozen=True)
class Imposed:
    """A requirement, the points at which the grid imposes it, and whose it is."""

    requirement: Requirement
    points: Array
    lasting: Array
    """The points that stay when others are added."""
    owner: int | None = None
    """The place of its constraint; None for what the space or a functional needs."""

    def condition(self, rows: Rows) -> Condition:
        # A curve that is zero at a point but for rounding errors must not be constrained there.
        leeway = ROUNDING * bool(self.points.size and not self.requirement.equality)
        expression = rows.excess / rows.size + (self.requirement.margin - leeway)
        return Condition(expression, self.requirement.equality, elastic=self.owner is not None)

    def with_points(self, places: Array, heights: Array, multipliers: Array) -> Imposed:
        points, lasting = self.requirement.exchange(
            self.points, self.lasting, multipliers > 0, places, heights
        )
        return replace(self, points=points, lasting=lasting)


@dataclass(frozen=True)
class Check:
    """How a solution fares off the grid."""

    coefficients: Array
    """The solution's, made non-negative and of mass 1."""
    value: float
    violation: float
    """The worst relative violation of any constraint, anywhere."""
    error: float
    """How far the grid's integrals move the optimal value, relative to the objective's unit."""
    finer: Discretization


@dataclass(frozen=True)
class Discretization:
    space: Space
    statement: Statement
    imposed: tuple[Imposed, ...]
    grid: Grid
    guess: Array
    floor: float = 0.0

    @staticmethod
    def first(space: Space, statement: Statement, start: Array | None = None) -> Discretization:
        """On a grid that resolves every term at the start, which by default is the space's."""
        coarse = Discretization(space, statement, _imposed(space, statement), Grid(()), space.start)
        return coarse.starting_at(space.start if start is None else start)

    def starting_at(self, start: Array) -> Discretization:
        grid = Grid(self.space.first_cells(), self.grid.blocks)
        model = measured(self.space, grid, start).normalized()
        self._measure(model)
        return replace(self, guess=model.coefficients, grid=model.refined())

    def within_walls(self) -> Discretization:
        """Steps never cross a wall, but nothing brings them back from beyond one."""
        guess = self.guess
        for wall in self.program.walls:
            point = Point(guess)
            if (room := point.value(wall.room)[0]) < -1e-6:
                normal = dense(point.jacobian(wall.room))[0]
                guess = guess - room * normal / (normal @ normal)
        return self if guess is self.guess else self.starting_at(guess)

    @property
    def objective(self) -> Functional:
        return self.statement.objective

    @property
    def constraints(self) -> tuple[Constraint, ...]:
        return self.statement.constraints

    def under(self, constraints: Sequence[Constraint]) -> Discretization:
        """The same objective and grid with other constraints."""
        if constraints is self.constraints:
            return self
        statement = Statement(self.objective, constraints)
        return replace(self, statement=statement, imposed=_imposed(self.space, statement))

    def restated(self, statement: Statement) -> Discretization:
        """For a statement that differs only in its data. What does not change is not built anew."""
        if statement is self.statement:
            return self
        if statement.facts() != self.model.facts:
            return replace(self, statement=statement, imposed=_imposed(self.space, statement))
        imposed, rows = list(self.imposed), list(self.rows)
        for owner, (old, new) in enumerate(
            zip(self.constraints, statement.constraints, strict=True)
        ):
            places = [i for i, each in enumerate(imposed) if each.owner == owner and old is not new]
            for i, requirement in zip(
                places, new.requirements(self.space) if places else (), strict=True
            ):
                imposed[i] = replace(imposed[i], requirement=requirement)
                rows[i] = requirement.rows(self.model, imposed[i].points)
        changed = replace(self, statement=statement, imposed=tuple(imposed))
        vars(changed).update(model=self.model, rows=rows)
        return changed

    def above(self, floor: float) -> Discretization:
        """With the density of a linear basis kept above a floor, in standard units."""
        return replace(self, imposed=_imposed(self.space, self.statement, floor), floor=floor)

    def covering(self, solution: Solution) -> Discretization:
        """At the solution, with a grid that also resolves where the solver wanted to go next."""
        assert solution.beyond is not None
        model = measured(self.space, self.grid, solution.beyond)
        if 0 < model.mass() < np.inf:
            self._measure(model.normalized())
        imposed = self._exchanged(solution, solution.coefficients)[0]
        return replace(self, imposed=imposed, grid=model.refined(), guess=solution.coefficients)

    @cached_property
    def model(self) -> Discretized:
        return discretized(self.space, self.grid, self.guess, self.statement.facts())

    @cached_property
    def rows(self) -> list[Rows]:
        return [each.requirement.rows(self.model, each.points) for each in self.imposed]

    @cached_property
    def value(self) -> Expression:
        return self.objective.express(self.model)

    @cached_property
    def program(self) -> Program:
        conditions = list(map(Imposed.condition, self.imposed, self.rows))
        # Subtracting the constant keeps the digits of a small change in a large value.
        objective = (self.value - self.value.offset) / self.value.unit
        walls = tuple(falling_tails(self.model, self.statement))
        return Program(
            objective, conditions, self.space.normalize, self.model.resolves, walls=walls
        )

    def _exchanged(
        self, solution: Solution, coefficients: Array
    ) -> tuple[tuple[Imposed, ...], float, Array]:
        """More points where a curve fails; its worst violation; and coefficients without a dip."""
        imposed, violation = list(self.imposed), 0.0
        multipliers = self.program.split(solution.multipliers)
        model = measured(self.space, self.grid, coefficients)
        for place, each in enumerate(imposed):
            if not each.points.size:
                continue
            lifts = each.owner is None and each.requirement.region is not None and not self.floor
            places, heights = each.requirement.violations(model, 0 if lifts else WORTH_ADDING)
            violation = max(violation, heights.max(initial=0))
            if each.requirement.region and (heights > WORTH_ADDING).any():
                imposed[place] = each.with_points(places, heights, multipliers[place])
            if lifts and heights.size:
                # Raising the whole density by its deepest dip changes no shape.
                coefficients = coefficients + 1.02 * heights.max() * self.space.constant
        return tuple(imposed), violation, coefficients

    def check(self, solution: Solution) -> Check:
        multipliers = self.program.split(solution.multipliers)
        model = measured(self.space, self.grid, solution.coefficients).normalized()
        if not np.isfinite(coefficients := model.coefficients).all():  # The mass is infinite.
            return Check(coefficients, np.nan, np.nan, np.nan, replace(self, grid=model.refined()))
        imposed, violation, lifted = self._exchanged(solution, coefficients)
        if lifted is not coefficients:
            model = measured(self.space, self.grid, lifted).normalized()
            coefficients = model.coefficients
        value, excesses = self._measure(model)
        point = Point(coefficients)
        error = abs(value - point.value(self.value)[0]) / self.value.unit + model.unresolved
        for place, excess in excesses.items():
            rows, equality = self.rows[place], self.imposed[place].requirement.equality
            violation = np.max(
                (np.abs(excess) if equality else excess) / rows.size, initial=violation
            )
            if multipliers[place].any():
                moved = np.abs(excess - point.value(rows.excess)) / rows.size
                error += np.abs(multipliers[place]) @ moved
        finer = replace(self, imposed=imposed, grid=model.refined(), guess=coefficients)
        return Check(coefficients, value, float(violation), float(error), finer)

    def _measure(self, model: Measured) -> tuple[float, dict[int, Array]]:
        """The objective, and the excess of each requirement that is not imposed at points."""
        excesses = {
            place: each.requirement.rows(model, each.points).excess.offset
            for place, each in enumerate(self.imposed)
            if place and not each.points.size
        }
        excesses[0] = np.zeros(1)  # The model has been normalized.
        return float(self.objective.express(model).offset[0]), excesses

    def cost_of_margins(self, prices: list[Array]) -> float:
        pairs = zip(self.imposed, prices, strict=True)
        return float(sum(each.requirement.margin * np.sum(own) for each, own in pairs))

    def measured_value(self, coefficients: Array) -> float:
        model = measured(self.space, self.grid, coefficients)
        return float(self.objective.express(model).offset[0])

    def nonconvex(self) -> list[Term]:
        """The user's terms that keep the problem from being convex."""
        owners = dict.fromkeys(self.imposed[place].owner for place in self.program.nonconvex)
        terms: list[Term] = [
            self.objective if owner is None else self.constraints[owner] for owner in owners
        ]
        return terms + [constraint for constraint in self.constraints if constraint.is_union]


def _imposed(space: Space, statement: Statement, floor: float = 0.0) -> tuple[Imposed, ...]:
    owned: list[tuple[int | None, Requirement]] = [(None, r) for r in _own(space, floor)]
    for place, top in [(None, statement.objective), *enumerate(statement.constraints)]:
        for term in top.walk():
            owned += [(place if term is top else None, r) for r in term.requirements(space)]
    return tuple(Imposed(r, r.points, r.points, owner) for owner, r in owned)


def _own(space: Space, floor: float) -> list[Requirement]:
    """What makes a function of the space a density: mass 1 first, then its sign or its tails."""
    own = [
        Requirement(lambda model, z: Rows(model.integral(lambda at: at.pdf()) - 1), equality=True)
    ]
    if not space.log:
        own += (Pdf() >= floor / space.measure.height).requirements(space)
    if (restrictions := space.restrictions) is not None:
        own.append(
            Requirement(
                lambda model, z: Rows(model.affine(restrictions) - space.restriction_limits)
            )
        )
    return own
