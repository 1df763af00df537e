"""The quadratic program of one Newton step, and the libraries that solve it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import clarabel
import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.optimize import nnls

from ..arrays import Array, Matrix, dense, scale_rows

MAX_PASSES = 30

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
    binding: Array
    """A guess at the rows that bind."""

    def solve(self, method: Method, metric: Array) -> Step | None:
        """Equilibrate, solve and scale back. None if the method finds no feasible point.

        `metric` is the curvature that a variable has if the Hessian gives it none.
        """
        columns = 1 / np.sqrt(self.hessian.diagonal() + metric)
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
                self.binding[kept],
            )
        )
        if found is None:
            return None
        multipliers = np.zeros(self.limits.size)
        multipliers[kept] = found[1] / norms[kept]
        return found[0] * columns, multipliers


Method = Callable[[Quadratic], Step | None]


def fastest(problem: Quadratic) -> Step | None:
    """One KKT solve if the binding rows of a small problem can be named, and Clarabel otherwise."""
    if isinstance(problem.rows, np.ndarray):
        return _by_active_set(problem) or by_clarabel(problem)
    guessed = problem.binding | problem.equalities
    step = _on_rows(problem, guessed) if problem.gradient.size <= 400 else None
    step = step or by_clarabel(problem)
    if step is None and problem.limits.size <= problem.gradient.size + 10:
        # Long chains of differences, as of a shape on many uneven cells, defeat interior points.
        return _by_active_set(replace(problem, rows=problem.rows.toarray()))
    return step


def _by_active_set(problem: Quadratic) -> Step | None:
    guessed = _on_rows(problem, problem.binding | problem.equalities)
    # What least squares misses by is rounding, on which Clarabel would do no better.
    return guessed or _on_rows(problem, _binding_by_least_squares(problem), rounding=1e-11)


def _on_rows(problem: Quadratic, binding: Array, rounding: float = 1e-14) -> Step | None:
    """The step that holds these rows exactly, if it satisfies all the KKT conditions."""
    size = problem.gradient.size
    if np.count_nonzero(binding) > size:
        return None
    rows = dense(problem.rows[binding])
    kkt = np.zeros((size + len(rows),) * 2)
    kkt[:size, :size], kkt[size:, :size], kkt[:size, size:] = problem.hessian, rows, rows.T
    *_, solution, singular = lapack.dgesv(
        kkt, np.append(-problem.gradient, problem.limits[binding])
    )
    step, multipliers = solution[:size], np.zeros(problem.limits.size)
    multipliers[binding] = solution[size:]
    misses = problem.rows @ step - problem.limits
    misses = np.where(problem.equalities, np.abs(misses), misses)
    wrong_way = np.where(problem.equalities, 0, -multipliers).max()
    if singular or not misses.max() <= rounding + 1e-10 * np.abs(step).max():
        return None
    return (step, multipliers) if wrong_way <= 1e-12 * np.abs(problem.gradient).max() else None


def _binding_by_least_squares(problem: Quadratic) -> Array:
    """The dual is a non-negative least squares problem: Lawson and Hanson's least distance form.

    Neighbouring rows are nearly alike, so only the locally worst ones join, a few at a time.
    """
    factor, _ = lapack.dpotrf(problem.hessian, lower=True)
    whitener, _ = lapack.dtrtri(factor, lower=True)
    whitened = problem.rows @ whitener.T
    shortfall = -problem.limits - whitened @ (whitener @ problem.gradient)
    norms = np.sqrt(np.einsum("ij,ij->i", whitened, whitened))
    reach = np.where(problem.equalities, np.abs(shortfall), shortfall) / norms
    system = np.column_stack([whitened, shortfall / max(reach.max(), 1e-150)]) / norms[:, None]
    mirrored, target = -system[problem.equalities], np.append(np.zeros(problem.gradient.size), 1)
    chosen, pull = problem.binding | problem.equalities, np.full(norms.size + 2, -np.inf)
    chosen[:: 1 + norms.size // max(60, 2 * problem.gradient.size)] = True
    for _ in range(MAX_PASSES):
        rows = chosen.nonzero()[0]
        columns = np.concatenate([system[rows], mirrored]).T
        try:
            weights, _ = nnls(columns, target)
        except (RuntimeError, ValueError):
            return problem.binding
        pull[1:-1] = system @ (target - columns @ weights)
        inner = pull[1:-1]
        worst = (inner > 1e-15) & ~chosen
        if np.count_nonzero(worst) > 30:
            worst &= (inner >= pull[:-2]) & (inner >= pull[2:])
        if not worst.any():
            break
        chosen |= worst
    binding = np.zeros(norms.size, bool)
    binding[rows] = weights[: rows.size] > 0
    binding[problem.equalities] |= weights[rows.size :] > 0
    return binding


def by_clarabel(problem: Quadratic) -> Step | None:
    order = np.argsort(~problem.equalities, kind="stable")
    equalities = int(problem.equalities.sum())
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    settings.tol_feas = settings.tol_gap_abs = settings.tol_gap_rel = 1e-12
    settings.reduced_tol_feas = settings.reduced_tol_gap_abs = settings.reduced_tol_gap_rel = 1e-7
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
