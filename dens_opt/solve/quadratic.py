"""The quadratic program of one Newton step, and the libraries that solve it."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from threading import Event
from typing import Any

import clarabel
import numpy as np
from scipy import sparse
from scipy.linalg import lapack, qr
from scipy.optimize import nnls

from ..arrays import Array, Matrix, dense, scale_rows

MAX_PASSES = 30
SPARSE_ROW = 12  # entries
SEEDS = 25  # rows of each kind that a solver gets at first
SMALL = 400  # variables, up to which dense factors are cheap

Step = tuple[Array, Array]
"""The minimizer, and a multiplier for each row."""


@dataclass(frozen=True)
class Quadratic:
    """Minimize ½ dᵀ hessian d + gradient · d, with rows @ d <= limits (== where `equalities`).

    The Hessian is positive definite.
    """

    hessian: Matrix
    gradient: Array
    rows: Matrix
    limits: Array
    equalities: Array
    binding: Array
    """A guess at the rows that bind."""

    def keeping(self, rows: Array) -> Quadratic:
        parts = self.rows, self.limits, self.equalities, self.binding
        return Quadratic(self.hessian, self.gradient, *(part[rows] for part in parts))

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
        scaled = Quadratic(
            rescaled(self.hessian, columns),
            self.gradient * columns,
            scale_rows(1 / norms[kept], rows[kept]),
            self.limits[kept] / norms[kept],
            self.equalities[kept],
            (self.binding | self.equalities)[kept],
        )
        if (repeated := _repeated(scaled)).size:
            scaled, kept = (
                scaled.keeping(np.delete(np.arange(kept.size), repeated)),
                np.delete(kept, repeated),
            )
        if (found := method(scaled)) is None:
            return None
        multipliers = np.zeros(self.limits.size)
        multipliers[kept] = found[1] / norms[kept]
        return found[0] * columns, multipliers


Method = Callable[[Quadratic], Step | None]


def _repeated(problem: Quadratic) -> Array:
    """Equalities that follow from the others, as a mean does from symmetry."""
    places = np.flatnonzero(problem.equalities)
    if not 2 < places.size <= SMALL:
        return places[:0]
    rows = np.column_stack([dense(problem.rows[places]), problem.limits[places]])
    triangle, order = qr(rows.T, mode="r", pivoting=True, check_finite=False)
    return places[order[np.count_nonzero(np.abs(triangle.diagonal()) > 1e-12) :]]


def rescaled(hessian: Matrix, factors: Array) -> Matrix:
    return hessian * factors * factors[:, None]


def plus_diagonal(hessian: Matrix, diagonal: Array) -> Matrix:
    return hessian + (sparse.diags_array if sparse.issparse(hessian) else np.diag)(diagonal)


def fastest(problem: Quadratic) -> Step | None:
    """One KKT solve if the binding rows can be guessed or named, and Clarabel otherwise."""
    if problem.gradient.size <= SMALL and (step := _on_rows(problem, problem.binding)):
        return step
    small = isinstance(problem.rows, np.ndarray) and problem.gradient.size <= SMALL
    return _by_least_squares(problem) if small else on_few_rows(by_clarabel, problem)


def _by_least_squares(problem: Quadratic) -> Step | None:
    """A flat model has its free minimum far off, which blurs the rows that bind.

    A stiffer one, centred on the first answer, tells them apart, or shows that they clash.
    """
    problem = stiff = replace(problem, hessian=dense(problem.hessian))
    for _ in range(3):
        binding = _binding(stiff)
        if binding.sum() > problem.gradient.size and stiff is not problem:
            return None
        step = _holding(problem, binding)
        # What least squares misses by is rounding, on which Clarabel would do no better.
        if step and _is_optimal(problem, step, rounding=1e-11):
            return step
        stiff = replace(
            problem,
            hessian=plus_diagonal(problem.hessian, np.ones(problem.gradient.size)),
            gradient=problem.gradient - (step[0] if step else 0),
            binding=binding,
        )
    return on_few_rows(by_clarabel, replace(problem, binding=binding | problem.binding))


def _on_rows(problem: Quadratic, binding: Array) -> Step | None:
    step = _holding(problem, binding)
    return step if step and _is_optimal(problem, step, rounding=1e-14) else None


def _holding(problem: Quadratic, binding: Array) -> Step | None:
    """The best step that holds these rows exactly and ignores the others."""
    size = problem.gradient.size
    if np.count_nonzero(binding) > size:
        return None
    rows, sides = (
        dense(problem.rows[binding]),
        np.append(-problem.gradient, problem.limits[binding]),
    )
    kkt = np.zeros((sides.size, sides.size))
    kkt[:size, :size], kkt[size:, :size], kkt[:size, size:] = dense(problem.hessian), rows, rows.T
    *_, solution, singular = lapack.dgesv(kkt, sides)
    if singular:
        return None
    multipliers = np.zeros(problem.limits.size)
    multipliers[binding] = solution[size:]
    return solution[:size], multipliers


def _is_optimal(problem: Quadratic, found: Step, rounding: float) -> bool:
    step, multipliers = found
    misses = problem.rows @ step - problem.limits
    worst = max(misses.max(), -misses.min(where=problem.equalities, initial=0))
    wrong_way = -multipliers.min(where=~problem.equalities, initial=0)
    return bool(
        worst <= rounding + 1e-10 * np.abs(step).max()
        and wrong_way <= 1e-12 * np.abs(problem.gradient).max()
    )


def _binding(problem: Quadratic) -> Array:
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
    chosen[:: 1 + norms.size // max(60, problem.gradient.size)] = True
    residual = np.inf
    for _ in range(MAX_PASSES):
        rows, before = chosen.nonzero()[0], residual
        columns = np.concatenate([system[rows], mirrored]).T
        try:
            weights, residual = nnls(columns, target)
        except (RuntimeError, ValueError):
            return problem.binding
        pull[1:-1] = system @ (target - columns @ weights)
        inner = pull[1:-1]
        worst = (inner > 1e-15) & ~chosen
        if np.count_nonzero(worst) > 30:
            worst &= (inner >= pull[:-2]) & (inner >= pull[2:])
        # With no residual the rows clash, and only rounding keeps it from falling.
        if not worst.any() or not 1e-12 < residual < before:
            break
        # Each pass starts afresh, at a cost that grows with its rows, so the slackest leave.
        chosen[rows[np.argsort(inner[rows])[: -max(60, 2 * target.size)]]] = False
        chosen |= worst | problem.equalities
    binding = np.zeros(norms.size, bool)
    binding[rows] = weights[: rows.size] > 0
    binding[problem.equalities] |= weights[rows.size :] > 0
    return binding


def on_few_rows(method: Method, problem: Quadratic) -> Step | None:
    """Many like rows slow a solver down, so it gets those that bind, and then those it breaks."""
    some, tightest = min(2 * problem.gradient.size, SEEDS), np.argsort(problem.limits)
    cheap = ((problem.rows != 0).sum(axis=1) <= SPARSE_ROW) & sparse.issparse(problem.rows)
    chosen = problem.binding.copy()
    chosen[:: 1 + chosen.size // some] = chosen[tightest[:some]] = True
    chosen[tightest[cheap[tightest]][: 3 * problem.gradient.size]] = True
    while found := method(problem.keeping(chosen)):
        misses = problem.rows @ found[0] - problem.limits
        broken = np.flatnonzero(misses > max(misses[chosen].max(), 1e-12))
        if not broken.size:
            multipliers = np.zeros(chosen.size)
            multipliers[chosen] = found[1]
            return found[0], multipliers
        peaks = np.diff(np.sign(np.diff(misses, prepend=-np.inf, append=-np.inf)))[broken] < 0
        chosen[broken[peaks]] = chosen[broken[:: 1 + broken.size // some]] = True
        chosen[broken[cheap[broken]]] = True
    return None


def by_clarabel(problem: Quadratic) -> Step | None:
    order = np.argsort(~problem.equalities, kind="stable")
    equalities = int(problem.equalities.sum())
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    hessian, rows = (
        sparse.triu(problem.hessian, format="csc"),
        sparse.csc_array(problem.rows[order]),
    )
    filled = problem.gradient.size > SMALL and hessian.nnz + rows.nnz > 100 * problem.gradient.size
    settings.direct_solve_method = "faer" if filled else "qdldl"
    settings.tol_feas = settings.tol_gap_abs = settings.tol_gap_rel = 1e-12
    settings.reduced_tol_feas = settings.reduced_tol_gap_abs = settings.reduced_tol_gap_rel = 1e-7
    # On many nearly equal rows it gets no further. What it has reached is then "almost solved".
    settings.max_iter = 60
    settings.static_regularization_constant = 1e-11  # The usual 1e-8 would blur the last steps.
    solver = clarabel.DefaultSolver(
        hessian,
        problem.gradient,
        rows,
        problem.limits[order],
        [clarabel.ZeroConeT(equalities), clarabel.NonnegativeConeT(order.size - equalities)],
        settings,
    )
    result = _interruptibly(solver) if problem.gradient.size > SMALL else solver.solve()
    if result.status not in (clarabel.SolverStatus.Solved, clarabel.SolverStatus.AlmostSolved):
        return None
    multipliers = np.empty(order.size)
    multipliers[order] = result.z
    return np.array(result.x), without_idle(problem, np.array(result.x), multipliers)


def _interruptibly(solver: Any) -> Any:
    """Python handles Ctrl-C only in its main thread, and not while that is inside Clarabel."""
    stop = Event()
    solver.set_termination_callback(lambda _: stop.is_set())
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(solver.solve).result()
    finally:
        stop.set()
        pool.shutdown(wait=False)  # Clarabel looks up only between iterations, which can be long.


def without_idle(problem: Quadratic, step: Array, multipliers: Array) -> Array:
    """An interior-point method leaves a trace of a multiplier on rows that do not bind."""
    slack = problem.limits - problem.rows @ step
    return np.where(problem.equalities | (multipliers > slack), multipliers, 0)
