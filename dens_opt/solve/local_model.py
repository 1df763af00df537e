"""A program round one point: its values there, and the quadratic model of a step."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag, lapack

from ..arrays import SPARSE_FROM, Array, Matrix, dense, stack
from ..program.point import Point
from ..program.program import Program
from .quadratic import Method, Quadratic, plus_diagonal

FALL = 0.9  # the share of its value that the argument of a logarithm may lose in one step
DEAR = 1e6  # a price at which rounding errors in the conditions would decide the answer


class Iterate:
    """The program at some coefficients, scaled to mass 1. `cost` is minus the objective."""

    def __init__(self, program: Program, coefficients: Array) -> None:
        coefficients = program.normalize(coefficients, 1.0)  # This may mend rounding errors.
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
        """Of the conditions, and then of what must stay positive, negated."""
        rows = [self.point.jacobian(c.expression) for c in self.program.conditions]
        rows += [-self.point.jacobian(argument) for argument in self.program.positives]
        rows += [-self.point.jacobian(wall.room) for wall in self.program.walls]
        return stack(rows if self.coefficients.size >= SPARSE_FROM else list(map(dense, rows)))

    @cached_property
    def room(self) -> Array:
        """How far each argument of a logarithm, and each wall, may fall in one step."""
        values = [FALL * self.point.value(argument) for argument in self.program.positives]
        values += [self.point.value(wall.room) for wall in self.program.walls]
        return np.maximum(np.concatenate([np.empty(0), *values]), 0)

    def clashes(self, multipliers: Array) -> bool:
        """Whether this combination of the conditions fails, and is too flat for a step to mend."""
        # The tangent of a curved argument may reach zero where the argument does not.
        curved = [np.full(each.offset.size, bool(each.parts)) for each in self.program.positives]
        multipliers = multipliers.copy()
        multipliers[np.flatnonzero(np.concatenate([np.zeros(self.rows.size), *curved]))] = 0
        priced = multipliers != 0
        excess = multipliers[priced] @ np.append(self.rows, -self.room / FALL)[priced]
        mendable = np.abs(multipliers @ self.jacobian) @ (1 + np.abs(self.coefficients))
        return bool(excess > 1e3 * mendable)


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
        self, here: Iterate, hessian: Matrix, multipliers: Array, damping: float, method: Method
    ) -> None:
        self.here, self.method = here, method
        extent = 1 + np.abs(here.coefficients)
        # A coefficient may move by about its own size, divided by the damping.
        force = np.abs(here.gradient) + np.abs(dense(here.jacobian[:1])[0]) + 1e-9 / extent
        force[force.size - here.program.auxiliary :] += 1e-2
        self.metric = force / extent
        self.rounding = 1e-14 * np.abs(hessian.diagonal())
        hessian = plus_diagonal(hessian, damping * self.metric + self.rounding)
        self.equalities = np.append(here.program.equalities, np.zeros(here.room.size, bool))
        self.binding = self.equalities | (multipliers > 0)
        firm = np.flatnonzero(self.binding[: here.rows.size])
        self.hessian, self.gradient = _convexified(hessian, self.metric, here, firm, damping)

    def propose(self, rows: Array, price: float, most: float) -> Proposal | None:
        """The step that satisfies the linearized conditions, if it is worth at most `most`."""
        limits = np.append(-rows, self.here.room)
        problem = Quadratic(
            self.hessian, self.gradient, self.here.jacobian, limits, self.equalities, self.binding
        )
        found = problem.solve(self.method, self.metric)
        if found:
            program, paid = self.here.program, np.abs(found[1][: rows.size])
            if paid[program.curved].sum() <= most and paid[program.elastic].sum() <= max(
                most, DEAR
            ):
                return Proposal(*found)
        return self._elastic(problem, price)

    def change(self, proposal: Proposal) -> float:
        """What a step means for the objective: by its length, and by the slack it takes up."""
        slack = np.append(np.minimum(np.maximum(-self.here.rows, 0), 1e300), self.here.room)
        step = proposal.step
        return float(step @ self.hessian @ step + np.abs(proposal.multipliers) @ slack)

    def unseen(self, proposal: Proposal) -> float:
        """What may be left to gain, where it is the Hessian's rounding that keeps a step short."""
        return float(np.abs(self.rounding * proposal.step) @ (1 + np.abs(self.here.coefficients)))

    def _elastic(self, problem: Quadratic, price: float) -> Proposal | None:
        """Minimize the model plus price · t, with every elastic row allowed to miss by t."""
        elastic = np.append(self.here.program.elastic, np.zeros(self.here.room.size, bool))
        twins = np.flatnonzero(elastic & problem.equalities)
        rows = stack([problem.rows, -problem.rows[twins], np.zeros((1, problem.gradient.size))])
        gives = -np.concatenate([elastic, np.ones(twins.size + 1)])[:, None]
        join = np.hstack if isinstance(rows, np.ndarray) else sparse.hstack
        blocks = problem.hessian / price, np.array([[1e-3 / max(self.here.violation, 1e-3)]])
        hessian = sparse.block_diag(blocks) if sparse.issparse(blocks[0]) else block_diag(*blocks)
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
    hessian: Matrix, metric: Array, here: Iterate, binding: Array, damping: float
) -> tuple[Matrix, Array]:
    """A positive definite Hessian and its gradient, with the same step where that is possible.

    Stiffening the directions that binding rows fix anyway changes no step, and near a strict
    optimum it is enough. What negative curvature remains is mirrored, and flattened as the steps
    earn trust.
    """
    if _is_positive(hessian):
        return hessian, here.gradient
    scales = np.sqrt(np.abs(hessian.diagonal()) + metric)
    if sparse.issparse(hessian):
        hessian = plus_diagonal(hessian, -2 * np.minimum(hessian.diagonal(), 0))
        shifted = (plus_diagonal(hessian, 4.0**k * scales**2) for k in range(-15, 30))
        return next(filter(_is_positive, shifted), hessian), here.gradient
    scaled = dense(hessian) / scales / scales[:, None]
    rows = dense(here.jacobian[binding]) / scales
    norms = np.linalg.norm(rows, axis=1) + 1e-300
    misses = np.where(here.program.equalities, here.rows, np.maximum(here.rows, 0))
    rows, misses = rows / norms[:, None], misses[binding] / norms
    stiff, gradient = scaled, here.gradient
    for stiffness in (1.0, 30.0, 1e3) if here.violation < 1e-3 else ():
        stiff = scaled + stiffness * rows.T @ rows
        gradient = here.gradient + stiffness * scales * (misses @ rows)
        if not lapack.dpotrf(stiff)[1]:
            return stiff * scales * scales[:, None], gradient
    values, vectors = np.linalg.eigh(stiff)
    share = min(1e4 * damping, 1)
    values = np.maximum(np.maximum(values, -share * values), 1e-8 * share**2)
    mirrored = (vectors * values) @ vectors.T
    return mirrored * scales * scales[:, None], gradient


def _is_positive(hessian: Matrix) -> bool:
    """Whether it is positive definite. A sparse one is banded, as neighbouring splines overlap."""
    if not sparse.issparse(hessian):
        return not lapack.dpotrf(hessian)[1]
    lower = sparse.tril(hessian, format="coo")
    bands = sparse.coo_array((lower.data, (lower.row - lower.col, lower.col))).toarray()
    return not lapack.dpbtrf(bands, lower=True)[1]
