"""A fit as a function of its data: solving again, from the solution and on its grid."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array
from ..densities.density import Density, without_caches
from ..densities.kinds import density_of
from ..grid.measured import Measured
from ..grid.models import measured
from ..program.point import Point
from ..program.program import Outcome, Solution
from ..solve import routes
from ..solve.discretization import Discretization
from ..solve.newton import CONVERGED, newton
from ..solve.refine import Result
from ..solve.search import search
from ..terms.functional import Functional, weight_in
from ..terms.likelihood import LogLikelihood
from ..terms.statement import Statement
from ..terms.term import Constraint
from .response import Response
from .sources import Changes, Source, sources_of

ROUGH = 1e-4  # nats over the whole sample, or a hundredth of a standard error
NEAR_ENOUGH = 1e-4  # for a replicate's mass and moments, off the grid


@dataclass(frozen=True)
class Solved:
    """A solution of `statement`, which differs from that of `grid` in its data alone."""

    grid: Discretization
    statement: Statement
    solution: Solution
    model: Measured

    @staticmethod
    def of(result: Result) -> Solved:
        problem, check = result.discretization, result.check
        model = measured(problem.space, check.finer.grid, check.coefficients)
        return Solved(problem, problem.statement, result.solution, model)

    @cached_property
    def problem(self) -> Discretization:
        return self.grid.restated(self.statement)

    @cached_property
    def binding(self) -> Array:
        """By the multipliers or, where a dual solver left none, by the slack."""
        program, point = self.problem.program, Point(self.model.coefficients)
        if self.solution.multipliers.size:
            return program.equalities | (self.solution.multipliers > 1e-9)
        rows = np.concatenate([point.value(each.expression) for each in program.conditions])
        return program.equalities | (rows > -1e-7)

    @property
    def density(self) -> Density:
        return density_of(self.model.space, self.model.coefficients, self.model.edges)

    def value(self, functional: Functional) -> float:
        return float(functional.express(self.model).offset[0])

    def response(self, functionals: list[Functional]) -> Response:
        return Response(self.problem, self.model.coefficients, self.binding, functionals)


class Estimator:
    """It keeps the basis and any number chosen by `auto`, and searches for a mode anew."""

    irregular = ""
    """Why the delta method misses the fit's spread whatever binds, if it does."""

    def __init__(self, statement: Statement, density: Density) -> None:
        self.statement, self.density = statement, density

    def __getstate__(self) -> dict[str, Any]:
        """A program's integrands are known by identity, so each worker builds its own."""
        return without_caches(self)

    @cached_property
    def base(self) -> Solved:
        """The fit itself."""
        return Solved.of(search(from_model(self.statement, self.density._model()), None))

    @cached_property
    def start(self) -> Solved:
        """The fit, but without the narrowing that a search has added."""
        if self.base.statement.constraints == self.statement.constraints:
            return self.base
        return Solved.of(routes.solve(from_model(self.statement, self.base.model), None))

    @cached_property
    def sources(self) -> list[Source]:
        if not (found := sources_of(self.statement, self.base.grid)):
            raise ValueError(
                "this fit was not made from data, so it has no sampling error: it needs a "
                "LogLikelihood of observations, SampleMoments or EstimatedMoments"
            )
        return found

    @property
    def resamples(self) -> bool:
        """Whether it has a valid bootstrap."""
        return True

    @property
    def truth(self) -> Density | None:
        """What the bootstrap draws from, if not from the data."""
        return None

    @property
    def peak(self) -> Solved:
        """The centre of a likelihood region."""
        return self.base

    @property
    def likelihood(self) -> LogLikelihood | None:
        """The objective's, if it is that of counted observations and they are all the data."""
        (source, *others), objective = self.sources, self.statement.objective
        found = [term for term in source.users if weight_in(objective, term) > 0]
        alone = not others and len(found) == len(source.users) == 1 and source.counted
        return found[0] if alone and isinstance(found[0], LogLikelihood) else None

    @property
    def is_regular(self) -> bool:
        """Whether the delta method applies, and is valid."""
        within = (term for each in self.statement.constraints for term in each.walk())
        bounded = any(isinstance(term, LogLikelihood) and not term.truth for term in within)
        smooth = all(source.is_differentiable for source in self.sources)
        return smooth and not (self.irregular or bounded or self.inequalities())

    @property
    def has_bands(self) -> bool:
        return any(b.lower < b.upper for c in self.statement.constraints for b in c.bounds)

    @property
    def default(self) -> str:
        """The method of an interval."""
        if self.likelihood and (self.statement.lattice() or self.inequalities()):
            return "profile"  # No resample leaves a side that binds hard, or fills an empty cell.
        users = (term for source in self.sources for term in source.users)
        moments = not any(isinstance(term, LogLikelihood) for term in users)
        return "profile" if moments and not self.has_bands else "bootstrap"

    @property
    def freedom(self) -> int:
        """The dimension of the set of densities that the data can lead to."""
        moments = [len(getattr(term, "bounds", ())) for s in self.sources for term in s.users]
        return sum(moments) if all(moments) else self.peak.model.coefficients.size - 1

    @property
    def size(self) -> float:
        return min(source.size for source in self.sources)

    @property
    def precision(self) -> float:
        return max(ROUGH / max(source.size for source in self.sources), CONVERGED)

    def statements(self, states: list[Array]) -> list[Statement]:
        """From some rows of states for each source."""
        changes = zip(
            *(s.terms(rows) for s, rows in zip(self.sources, states, strict=True)), strict=True
        )
        return [self.statement.filled(_merged(each)) for each in changes]

    def resampled(self, rng: np.random.Generator, count: int) -> list[Statement]:
        return self.statements([source.draws(rng, count) for source in self.sources])

    def slopes(self, at: Solved, functionals: list[Functional]) -> list[Array]:
        response = at.response(functionals)
        return [source.slopes(response, self.statement) for source in self.sources]

    def inequalities(self) -> list[Constraint | None]:
        """Those that bind. None stands for the basis's own, such as h ≥ 0."""
        problem = self.base.problem
        binds = problem.program.split(self.base.binding & ~problem.program.equalities)
        owners = {e.owner for e, rows in zip(problem.imposed, binds, strict=True) if rows.any()}
        stated = [c for owner, c in enumerate(self.statement.constraints) if owner in owners]
        return [*stated, *[None] * (None in owners)]

    def refit(self, statement: Statement, near: Solved) -> tuple[Solved, Solved]:
        """The solution, and where to start the next one: a grid that had to change is kept."""
        found = None if _emptied(near.model) else self.warm(statement, near)
        if found is None:
            found = near = self.cold(statement, near)
        if any(constraint.branches(found.model) for constraint in statement.constraints):
            found = Solved.of(search(from_model(statement, found.model), None))
        return found, near

    def warm(self, statement: Statement, near: Solved) -> Solved | None:
        problem = near.problem.restated(statement)
        start = near.model.coefficients
        solution = newton(problem.program, start, near.solution, precision=self.precision)
        found = accepted(problem, statement, solution)
        bounds = (
            each.requirement
            for each in problem.imposed
            if each.owner is not None and not each.points.size
        )
        # A tail beyond the grid can hold next to no mass, and much of a moment.
        return (
            found
            if found and all(each.holds(found.model, NEAR_ENOUGH) for each in bounds)
            else None
        )

    def cold(self, statement: Statement, near: Solved) -> Solved:
        return Solved.of(routes.solve(from_model(statement, near.model), None))


def from_model(statement: Statement, near: Measured) -> Discretization:
    return Discretization.first(
        near.space, statement, None if _emptied(near) else near.coefficients
    )


def _emptied(model: Measured) -> bool:
    """A cell without data drives coefficients so far down that no step from there is of use."""
    return bool(model.space.log and np.abs(model.coefficients).max() > 1e6)


def accepted(grid: Discretization, statement: Statement, solution: Solution) -> Solved | None:
    """If the solver has finished, and the grid is still right for what it found."""
    if solution.outcome is not Outcome.SOLVED:
        return None
    model = measured(grid.space, grid.grid, solution.coefficients)
    if not abs(model.mass() - 1) < NEAR_ENOUGH:
        return None
    return Solved(grid, statement, solution, model.normalized())


def _merged(changes: tuple[Changes, ...]) -> Changes:
    return {term: new for each in changes for term, new in each.items()}
