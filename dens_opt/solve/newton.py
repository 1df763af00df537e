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
from .quadratic import Method, Quadratic, fastest

MAX_STEPS = 60
FEASIBLE = 1e-10
CONVERGED = 1e-11
MAX_PRICE = 1e9
GROWTH = 30  # of the coefficients in one round, after which the caller takes a look
# The value can still rise by this many times a step's gain where a cell is emptying: the mass
# left there falls only as a root of its coefficient.
GAP_PER_GAIN = 10


class Iterate:
    """The program at some coefficients, scaled to mass 1. `cost` is minus the objective."""

    def __init__(self, program: Program, coefficients: Array) -> None:
        mass = Point(coefficients).value(program.conditions[0].expression)[0] + 1
        self.program, self.coefficients = program, program.normalize(coefficients, mass)
        self.point = Point(self.coefficients)
        self.cost = -float(self.point.value(program.objective)[0])
        self.rows = np.concatenate([self.point.value(c.expression) for c in program.conditions])
        self.violation = float(np.where(program.equalities, np.abs(self.rows), self.rows).max())

    def merit(self, price: float) -> float:
        return self.cost + price * max(self.violation - FEASIBLE / 10, 0)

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
    shortfall: float
    """The violation that the model expects to remain."""


class LocalModel:
    """The quadratic model round one iterate."""

    def __init__(
        self, here: Iterate, hessian: Array, multipliers: Array, damping: float, method: Method
    ) -> None:
        self.here, self.method = here, method
        program, extent = here.program, 1 + np.abs(here.coefficients)
        # A coefficient may move by about its own size, divided by the damping.
        force = np.abs(here.gradient) + np.abs(dense(here.jacobian[:1])[0]) + 1e-9 / extent
        hessian = hessian + np.diag(damping * force / extent + 1e-14 * np.abs(hessian.diagonal()))
        binding = np.flatnonzero(program.equalities | (multipliers > 0))
        self.hessian, self.gradient = _convexified(hessian, here, binding)
        self.equalities = np.append(program.equalities, np.zeros(here.room.size, bool))

    def propose(self, rows: Array, price: float) -> Proposal | None:
        """The step that satisfies the linearized conditions, unless that costs far above `price`."""
        limits = np.append(-rows, self.here.room)
        problem = Quadratic(
            self.hessian, self.gradient, self.here.jacobian, limits, self.equalities
        )
        if found := problem.solve(self.method):
            proposal = Proposal(found[0], found[1][: rows.size], 0.0)
            if np.abs(proposal.multipliers[self.here.program.curved]).sum() <= 100 * price:
                return proposal
        return self._elastic(problem, price)

    def _elastic(self, problem: Quadratic, price: float) -> Proposal | None:
        """Minimize the model plus price · t, with every elastic row allowed to miss by t."""
        count = self.here.rows.size
        elastic = np.append(self.here.program.elastic, np.zeros(self.here.room.size, bool))
        twins = np.flatnonzero(elastic & problem.equalities)
        rows = stack([problem.rows, -problem.rows[twins], np.zeros((1, problem.gradient.size))])
        gives = -np.concatenate([elastic, np.ones(twins.size + 1)])[:, None]
        join = np.hstack if isinstance(rows, np.ndarray) else sparse.hstack
        hessian = np.pad(problem.hessian / price, (0, 1))
        hessian[-1, -1] = 1e-3 / max(self.here.violation, 1e-3)
        found = Quadratic(
            hessian,
            np.append(problem.gradient / price, 1),
            join([rows, gives]),
            np.concatenate([problem.limits, -problem.limits[twins], [0]]),
            np.append(problem.equalities & ~elastic, np.zeros(twins.size + 1, bool)),
        ).solve(self.method)
        if found is None:
            return None
        multipliers = price * found[1]
        multipliers[twins] -= multipliers[problem.limits.size : -1]
        return Proposal(found[0][:-1], multipliers[:count], max(float(found[0][-1]), 0))


def _convexified(hessian: Array, here: Iterate, binding: Array) -> tuple[Array, Array]:
    """A positive definite Hessian and its gradient, with the same step where that is possible.

    Stiffening the directions that binding rows fix anyway changes no step, and near a strict
    optimum it is enough. Further away, negative curvature is mirrored.
    """
    if not lapack.dpotrf(hessian)[1]:
        return hessian, here.gradient
    scales = np.sqrt(np.abs(hessian.diagonal()) + 1e-12 * np.abs(hessian).max())
    scaled = hessian / scales / scales[:, None]
    rows = dense(here.jacobian[binding]) / scales
    norms = np.linalg.norm(rows, axis=1) + 1e-300
    rows, misses = rows / norms[:, None], here.rows[binding] / norms
    for stiffness in (1.0, 30.0, 1e3):
        stiff = scaled + stiffness * rows.T @ rows
        if here.violation < 1e-3 and not lapack.dpotrf(stiff)[1]:
            gradient = here.gradient + stiffness * scales * (misses @ rows)
            return stiff * scales * scales[:, None], gradient
    values, vectors = np.linalg.eigh(scaled)
    mirrored = (vectors * np.maximum(np.abs(values), 1e-10)) @ vectors.T
    return mirrored * scales * scales[:, None], here.gradient


def newton(
    program: Program, start: Array, previous: Solution | None = None, method: Method = fastest
) -> Solution:
    """Solve from `start`, reusing what `previous` learnt on a coarser grid."""
    here = Iterate(program, start)
    multipliers = np.zeros(here.rows.size)
    multipliers[0] = 1
    state = Solution(Outcome.UNFINISHED, here.coefficients, multipliers)
    hessian, price, damping = None, 10.0, 1e-3
    if previous is not None and previous.hessian is not None:
        hessian, price, damping = previous.hessian, previous.price, previous.damping
    limit = GROWTH * max(np.abs(start).max(), 10)
    for _ in range(MAX_STEPS):
        if hessian is None:
            hessian = here.point.hessian(program.lagrangian(state.multipliers))
        if not (np.isfinite(hessian).all() and np.isfinite(here.merit(1))):
            break
        model = LocalModel(here, hessian, state.multipliers, damping, method)
        proposal = model.propose(here.rows, price)
        if proposal is None:
            damping, hessian = max(damping * 100, 1e-6), None
            if damping > 1e8:
                break
            continue
        missing = proposal.shortfall > FEASIBLE
        if not missing:
            needed = 2 * float(np.abs(proposal.multipliers[1:]).sum())
            price = max(needed, 1.0, np.sqrt(needed * price))
        progress = max(here.violation - proposal.shortfall - FEASIBLE / 10, 0)
        slope = float(here.gradient @ proposal.step)
        gain = price * progress - slope
        change = abs(slope) + float(proposal.step @ model.hessian @ proposal.step)
        state = Solution(
            Outcome.UNFINISHED,
            here.coefficients,
            proposal.multipliers,
            GAP_PER_GAIN * change,
            hessian,
            price,
            damping,
        )
        if missing and price >= MAX_PRICE and progress < 1e-4 * here.violation:
            return replace(state, outcome=Outcome.INFEASIBLE)
        there, share = _line_search(model, proposal, price, gain)
        if not program.resolves(there.coefficients):
            return replace(state, beyond=there.coefficients)
        settled = change * max(damping, 1) <= CONVERGED or (not share and change <= 1e-8)
        if settled and there.violation <= (FEASIBLE if share else 100 * FEASIBLE):
            return replace(state, outcome=Outcome.SOLVED, coefficients=there.coefficients)
        if missing and progress < 0.5 * here.violation:
            price = min(price * 10, MAX_PRICE)
        damping = max(damping / 30, 1e-9) if share == 1 else max(damping, 1e-4) / max(share, 0.01)
        if damping > 1e12:
            break
        here, hessian = there, None
        state = replace(state, coefficients=here.coefficients, price=price, damping=damping)
        if np.abs(here.coefficients).max() > limit:
            return state
    else:
        return state
    return replace(state, outcome=Outcome.FAILED)


def _line_search(
    model: LocalModel, proposal: Proposal, price: float, gain: float
) -> tuple[Iterate, float]:
    """The first good point along the step, and the share of the step that it took."""
    here, step = model.here, proposal.step
    merit = here.merit(price)
    noise = 1e-14 * (1 + abs(merit))
    for share in 0.4 ** np.arange(20):
        there = Iterate(here.program, here.coefficients + share * step)
        target = merit - 1e-3 * share * max(gain, 0) + noise
        if there.merit(price) <= target:
            return there, float(share)
        if share == 1 and here.program.curved.any() and np.isfinite(there.violation):
            # Curved conditions can reject a good step; aim again, allowing for their bend.
            moved = (here.jacobian @ (there.coefficients - here.coefficients))[: here.rows.size]
            again = model.propose(np.append(here.rows[0], (there.rows - moved)[1:]), price)
            if again is not None:
                there = Iterate(here.program, here.coefficients + again.step)
                if there.merit(price) <= target:
                    return there, 1.0
    return here, 0.0
