"""Damped Newton steps on the Lagrangian (sequential quadratic programming).

Each step solves a quadratic model. Where the model's conditions clash they give way, all by the
same amount, at a price that rises until they hold or are shown not to.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from ..arrays import Array, Matrix, dense, stack
from ..program.point import Point
from ..program.program import Outcome, Program, Solution
from .lifting import lifted
from .quadratic import Method, Quadratic, fastest

MAX_STEPS = 60
FEASIBLE = 1e-10
CONVERGED = 1e-11
MAX_PRICE = 1e9
MAX_DAMPING = 1e14
GROWTH = 30  # of the coefficients in one round, after which the caller takes a look
# The value can still rise by this many times a step's gain where a cell is emptying: the mass
# left there falls only as a root of its coefficient.
GAP_PER_GAIN = 10


class Iterate:
    """The program at some coefficients, scaled to mass 1. `cost` is minus the objective."""

    def __init__(self, program: Program, coefficients: Array) -> None:
        mass = program.mass(coefficients)
        self.program, self.coefficients = program, program.normalize(coefficients, mass)
        # Steps keep the mass to first order, so a large miss says the model has been left behind.
        self.trusted = abs(mass - 1) < 0.5
        self.point = Point(self.coefficients)
        self.cost = -float(self.point.value(program.objective)[0])
        self.rows = np.concatenate([self.point.value(c.expression) for c in program.conditions])
        self.violation = float(np.where(program.equalities, np.abs(self.rows), self.rows).max())

    def merit(self, price: float) -> float:
        return self.cost + price * self.violation if self.trusted else np.inf

    @cached_property
    def gradient(self) -> Array:
        return -dense(self.point.jacobian(self.program.objective))[0]

    @cached_property
    def jacobian(self) -> Matrix:
        """Of the conditions, and then of the arguments that must stay positive, negated."""
        rows = [self.point.jacobian(c.expression) for c in self.program.conditions]
        return stack(rows + [-self.point.jacobian(a) for a in self.program.positives])

    @cached_property
    def room(self) -> Array:
        """No argument of a logarithm may fall more than tenfold in one step."""
        values = [self.point.value(argument) for argument in self.program.positives]
        return 0.9 * np.maximum(np.concatenate([np.empty(0), *values]), 0)


@dataclass(frozen=True)
class Proposal:
    step: Array
    multipliers: Array
    """Of the conditions, and then of the limits on falling."""
    shortfall: float = 0.0
    """The violation that the model expects to remain."""


class LocalModel:
    """The quadratic model round one iterate."""

    def __init__(
        self, here: Iterate, hessian: Array, multipliers: Array, damping: float, method: Method
    ) -> None:
        self.here, self.method = here, method
        extent = 1 + np.abs(here.coefficients)
        # A coefficient may move by about its own size, divided by the damping.
        force = np.abs(here.gradient) + np.abs(dense(here.jacobian[:1])[0]) + 1e-9 / extent
        force[force.size - here.program.auxiliary :] += 1e-2
        self.metric = force / extent
        hessian = hessian + np.diag(damping * self.metric + 1e-14 * np.abs(hessian.diagonal()))
        self.equalities = np.append(here.program.equalities, np.zeros(here.room.size, bool))
        self.binding = self.equalities | (multipliers > 0)
        firm = np.flatnonzero(self.binding[: here.rows.size])
        self.hessian, self.gradient = _convexified(hessian, self.metric, here, firm)

    def propose(self, rows: Array, price: float, most: float) -> Proposal | None:
        """The step that satisfies the linearized conditions, if it is worth at most `most`."""
        limits = np.append(-rows, self.here.room)
        problem = Quadratic(
            self.hessian, self.gradient, self.here.jacobian, limits, self.equalities, self.binding
        )
        found = problem.solve(self.method, self.metric)
        if found and np.abs(found[1][: rows.size][self.here.program.curved]).sum() <= most:
            return Proposal(*found)
        return self._elastic(problem, price)

    def _elastic(self, problem: Quadratic, price: float) -> Proposal | None:
        """Minimize the model plus price · t, with every elastic row allowed to miss by t."""
        elastic = np.append(self.here.program.elastic, np.zeros(self.here.room.size, bool))
        twins = np.flatnonzero(elastic & problem.equalities)
        rows = stack([problem.rows, -problem.rows[twins], np.zeros((1, problem.gradient.size))])
        gives = -np.concatenate([elastic, np.ones(twins.size + 1)])[:, None]
        join = np.hstack if isinstance(rows, np.ndarray) else sparse.hstack
        hessian = np.pad(problem.hessian / price, (0, 1))
        hessian[-1, -1] = 1e-3 / max(self.here.violation, 1e-3)
        added = np.zeros(twins.size + 1, bool)
        found = Quadratic(
            hessian,
            np.append(problem.gradient / price, 1),
            join([rows, gives]),
            np.concatenate([problem.limits, -problem.limits[twins], [0]]),
            np.append(problem.equalities & ~elastic, added),
            np.append(problem.binding, added),
        ).solve(self.method, np.append(self.metric, 1))
        if found is None:
            return None
        multipliers, count = price * found[1], problem.limits.size
        multipliers[twins] -= multipliers[count:-1]
        return Proposal(found[0][:-1], multipliers[:count], max(float(found[0][-1]), 0))


def _convexified(
    hessian: Array, metric: Array, here: Iterate, binding: Array
) -> tuple[Array, Array]:
    """A positive definite Hessian and its gradient, with the same step where that is possible.

    Stiffening the directions that binding rows fix anyway changes no step, and near a strict
    optimum it is enough. Further away, negative curvature is mirrored.
    """
    if not lapack.dpotrf(hessian)[1]:
        return hessian, here.gradient
    scales = np.sqrt(np.abs(hessian.diagonal()) + metric)
    scaled = hessian / scales / scales[:, None]
    rows = dense(here.jacobian[binding]) / scales
    norms = np.linalg.norm(rows, axis=1) + 1e-300
    misses = np.where(here.program.equalities, here.rows, np.maximum(here.rows, 0))
    rows, misses = rows / norms[:, None], misses[binding] / norms
    for stiffness in (1.0, 30.0, 1e3):
        stiff = scaled + stiffness * rows.T @ rows
        if here.violation < 1e-3 and not lapack.dpotrf(stiff)[1]:
            gradient = here.gradient + stiffness * scales * (misses @ rows)
            return stiff * scales * scales[:, None], gradient
    values, vectors = np.linalg.eigh(scaled)
    mirrored = (vectors * np.maximum(np.abs(values), 1e-8)) @ vectors.T
    return mirrored * scales * scales[:, None], here.gradient


def newton(
    program: Program,
    start: Array,
    previous: Solution | None = None,
    method: Method = fastest,
) -> Solution:
    """Solve from `start`, reusing what `previous` learnt on a coarser grid."""
    found = _steps(lifted(program, start.size), start, previous, method)
    return replace(
        found,
        coefficients=found.coefficients[: start.size],
        multipliers=found.multipliers[: sum(program.row_counts)],
        beyond=None if found.beyond is None else found.beyond[: start.size],
    )


def _steps(program: Program, start: Array, previous: Solution | None, method: Method) -> Solution:
    here = Iterate(program, program.normalize(start, program.mass(start)))
    multipliers, count = _first_multipliers(here), here.rows.size
    state = Solution(Outcome.UNFINISHED, here.coefficients, multipliers[:count])
    hessian, price, damping, share = None, 10.0, 1e-2, 1.0
    if previous is not None and previous.hessian is not None and not program.auxiliary:
        hessian, price, damping = previous.hessian, previous.price, previous.damping
    earlier = 1e-300
    limit = GROWTH * max(np.abs(start).max(), 10)
    for _ in range(MAX_STEPS):
        if hessian is None:
            hessian = here.point.hessian(program.lagrangian(multipliers[:count]))
        if damping > MAX_DAMPING or not np.isfinite(hessian.sum() + here.merit(1)):
            return replace(state, outcome=Outcome.FAILED)
        model = LocalModel(here, hessian, multipliers, damping, method)
        proposal = model.propose(here.rows, price, min(price * 100**share, MAX_PRICE))
        if proposal is None:
            damping, hessian = damping * 100, None
            continue
        former, multipliers, step = multipliers, proposal.multipliers, proposal.step
        giving_way = proposal.shortfall > FEASIBLE
        if not giving_way:
            needed = 2 * float(np.abs(multipliers[1:count]).sum())
            price = max(needed, 1.0, np.sqrt(needed * price))
        progress = max(here.violation - proposal.shortfall, 0)
        gain = price * progress - float(here.gradient @ step)
        change = float(step @ model.hessian @ step + abs(multipliers[count:] @ here.room))
        change += float(np.abs(multipliers[:count]) @ np.clip(-here.rows, 0, 1e300))
        gap = GAP_PER_GAIN * change
        state = Solution(
            Outcome.UNFINISHED, here.coefficients, multipliers[:count], gap, hessian, price, damping
        )
        if giving_way and price >= MAX_PRICE and progress < 1e-4 * here.violation:
            return replace(state, outcome=Outcome.INFEASIBLE)
        # Once convergence is quadratic, this step is known to leave less than is worth another.
        left = change * min(30 * change / earlier, 1) if damping < 1e-4 and share == 1 else change
        settled = left * max(damping, 1) <= CONVERGED and not giving_way
        earlier = change + 1e-300
        there, share = _line_search(model, proposal, price, -CONVERGED if settled else gain)
        if not program.resolves(there.coefficients):
            return replace(state, beyond=there.coefficients)
        # Rounding can block the last digits; what has been reached then is judged by the check.
        blocked = share < 1e-3 and change <= 1e-8 and there.violation <= 100 * FEASIBLE
        if blocked or (settled and there.violation <= FEASIBLE):
            return replace(
                state,
                outcome=Outcome.SOLVED,
                coefficients=there.coefficients,
                gap=GAP_PER_GAIN * left,
            )
        if giving_way and progress < 0.5 * here.violation and (share > 0.3 or gain < 1e-6 * price):
            price = min(price * 10, MAX_PRICE)
        damping = max(damping / 30 if share == 1 else max(damping, 1e-4) / max(share, 0.01), 1e-6)
        here, hessian = there, None
        if change > 1e-3:
            multipliers = multipliers.copy()
            multipliers[:count][program.bowed] = np.maximum(multipliers, former / 3)[:count][
                program.bowed
            ]
        state = replace(state, coefficients=here.coefficients, price=price, damping=damping)
        if np.abs(here.coefficients).max() > limit:
            break
    return state


def _first_multipliers(here: Iterate) -> Array:
    """For the mass, that at which rescaling the density gains nothing.

    A convex condition gets a little too, so that the first step knows of its curvature.
    """
    rescaling = here.program.normalize(here.coefficients, 0.5) - here.coefficients
    multipliers = np.zeros(here.rows.size + here.room.size)
    multipliers[: here.rows.size] = 0.3 * here.program.bowed
    multipliers[0] = -(here.gradient @ rescaling) / (here.jacobian[:1] @ rescaling)[0]
    return multipliers


def _line_search(
    model: LocalModel, proposal: Proposal, price: float, gain: float
) -> tuple[Iterate, float]:
    """The first point along the step that gains a little of `gain`, and its share of the step."""
    here, step = model.here, proposal.step
    merit = here.merit(price)
    noise = 1e-14 * (1 + abs(merit)) + 1e-13 * price
    for share in 0.4 ** np.arange(20):
        there = Iterate(here.program, here.coefficients + share * step)
        target = merit - share * min(1e-2 * gain, gain) + noise
        if there.merit(price) <= target:
            return there, float(share)
        if share == 1 and here.program.curved.any() and np.isfinite(there.merit(price)):
            # Curved conditions can reject a good step; aim again, allowing for their bend.
            moved = (here.jacobian @ (there.coefficients - here.coefficients))[: here.rows.size]
            again = model.propose(np.append(here.rows[0], (there.rows - moved)[1:]), price, price)
            if again is not None:
                there = Iterate(here.program, here.coefficients + again.step)
                if there.merit(price) <= target:
                    return there, 1.0
    return here, 0.0
