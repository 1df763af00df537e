"""The quadratic program of one Newton step, and the libraries that solve it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import clarabel
import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.optimize import nnls

from ..arrays import Array, Matrix, scale_rows

Step = tuple[Array, Array]
"""The minimizer, and a multiplier for each row."""


@dataclass(frozen=True)
class Quadratic:
    """Minimize ½ dᵀ hessian d + gradient · d, with rows @ d <= limits (== where `equalities`).

    The Hessian is positive definite.
    """

    hessian: Array
    gradient: Array
    rows: Matrix
    limits: Array
    equalities: Array

    def solve(self, method: Method) -> Step | None:
        """Equilibrate, solve and scale back. None if the method finds no feasible point."""
        columns = 1 / np.sqrt(self.hessian.diagonal())
        rows = self.rows * columns
        if not isinstance(rows, np.ndarray):
            rows = sparse.csr_array(rows)
        norms = np.sqrt((rows * rows).sum(axis=1))
        # A row that only an absurd step could reach has no say, and would spoil the scaling.
        idle = (self.limits >= 1e12 * norms) & ~(self.equalities & (norms > 0))
        if not (np.isfinite(norms) & (norms > 0) & np.isfinite(self.limits))[~idle].all():
            return None
        kept = np.flatnonzero(~idle)
        found = method(
            Quadratic(
                self.hessian * columns * columns[:, None],
                self.gradient * columns,
                scale_rows(1 / norms[kept], rows[kept]),
                self.limits[kept] / norms[kept],
                self.equalities[kept],
            )
        )
        if found is None:
            return None
        multipliers = np.zeros(self.limits.size)
        multipliers[kept] = found[1] / norms[kept]
        return found[0] * columns, multipliers


Method = Callable[[Quadratic], Step | None]


def fastest(problem: Quadratic) -> Step | None:
    """One KKT solve if a small problem's active set can be found, and Clarabel otherwise."""
    step = _from_active_set(problem) if isinstance(problem.rows, np.ndarray) else None
    return step or by_clarabel(problem)


def _from_active_set(problem: Quadratic) -> Step | None:
    """The dual is a non-negative least squares problem (Lawson and Hanson's least distance form).

    Its solution names the active rows; the KKT system on those gives the step to full precision.
    """
    factor, failed = lapack.dpotrf(problem.hessian, lower=True)
    if failed:
        return None
    size, count = problem.gradient.size, problem.limits.size
    twins = np.flatnonzero(problem.equalities)
    rows = np.concatenate([problem.rows, -problem.rows[twins]])
    limits = np.concatenate([problem.limits, -problem.limits[twins]])
    whitener = lapack.dtrtri(factor, lower=True)[0]
    whitened, pull = whitener @ rows.T, whitener @ problem.gradient
    shortfall = -limits - pull @ whitened
    system = np.vstack([whitened, shortfall / max(shortfall.max(), 1e-150)])
    system /= np.sqrt((system * system).sum(axis=0))
    try:
        weights, _ = nnls(system, np.append(np.zeros(size), 1))
        active = np.flatnonzero(weights)
        kkt = np.zeros((size + active.size,) * 2)
        kkt[:size, :size], kkt[size:, :size] = problem.hessian, rows[active]
        kkt[:size, size:] = rows[active].T
        solution = np.linalg.solve(kkt, np.concatenate([-problem.gradient, limits[active]]))
    except (RuntimeError, np.linalg.LinAlgError):
        return None
    step, multipliers = solution[:size], np.zeros(limits.size)
    multipliers[active] = solution[size:]
    feasible = (rows @ step - limits).max() <= 1e-13 + 1e-9 * np.abs(step).max()
    multipliers[twins] -= multipliers[count:]
    multipliers = multipliers[:count]
    signed = (problem.equalities | (multipliers >= -1e-9 * np.abs(multipliers).max())).all()
    return (step, multipliers) if feasible and signed else None


def by_clarabel(problem: Quadratic) -> Step | None:
    order = np.argsort(~problem.equalities, kind="stable")
    equalities = int(problem.equalities.sum())
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_feas = settings.tol_gap_abs = settings.tol_gap_rel = 1e-12
    result = clarabel.DefaultSolver(
        sparse.csc_array(np.triu(problem.hessian)),
        problem.gradient,
        sparse.csc_array(problem.rows[order]),
        problem.limits[order],
        [clarabel.ZeroConeT(equalities), clarabel.NonnegativeConeT(order.size - equalities)],
        settings,
    ).solve()
    if result.status not in (clarabel.SolverStatus.Solved, clarabel.SolverStatus.AlmostSolved):
        return None
    multipliers = np.empty(order.size)
    multipliers[order] = result.z
    return np.array(result.x), without_idle(problem, np.array(result.x), multipliers)


def without_idle(problem: Quadratic, step: Array, multipliers: Array) -> Array:
    """An interior-point method leaves a trace of a multiplier on rows that do not bind."""
    slack = problem.limits - problem.rows @ step
    return np.where(problem.equalities | (multipliers > slack), multipliers, 0)
