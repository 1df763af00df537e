"""dens_opt beside the same problems written by hand in cvxpy, and its memory on large data.

Both sides use the same basis, and are timed from the data to the solution.
docs/benchmarks.md gives the method and the figures.
"""

import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy import integrate, sparse, stats
from scipy.interpolate import BSpline
from timing import header, race, row

import dens_opt as do

END = 8.0  # The support is [0, END].
CELLS, TERMS, FISHER = 20, 12, 0.5
SIZES, SAMPLES, LARGE = (200, 10_000), 9, 10_000_000

EDGES = np.linspace(0, END, CELLS + 1)
KNOTS = np.pad(EDGES, 3, mode="edge")
SPLINES = BSpline(KNOTS, np.eye(CELLS + 3), 3)
RATES = np.arange(TERMS + 1) * np.pi / END
GRID = np.linspace(0, END, 201)  # where the hand-written slopes are bounded
FINE = np.linspace(0, END, 100_001)  # where both sides are checked


def draw(law, size, seed):
    return law.ppf(np.random.default_rng(seed).random(size) * law.cdf(END))


# The problems by hand. Each returns its density as a function, or None if the solver fails.


def design(x):
    return BSpline.design_matrix(x, KNOTS, 3)


def gauss():
    """Four nodes in each cell, and their weights."""
    nodes, weights = np.polynomial.legendre.leggauss(4)
    half = END / CELLS / 2
    return (EDGES[:-1, None] + half * (nodes + 1)).ravel(), np.tile(half * weights, CELLS)


def solved(objective, constraints):
    problem = cp.Problem(cp.Maximize(objective), constraints)
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve(solver="CLARABEL")
    except cp.SolverError:
        return False
    return problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE)


def decreasing_spline(x):
    u = cp.Variable(CELLS + 3)
    slopes = sparse.csr_array(SPLINES(GRID, 1))
    constraints = [SPLINES.integrate(0, END) @ u == 1, slopes @ u <= 0, u[-1] >= 0]
    if solved(cp.sum(cp.log(design(x) @ u)) / x.size, constraints):
        return BSpline(KNOTS, u.value, 3)


def log_concave_spline(x):
    u, (nodes, weights) = cp.Variable(CELLS + 3), gauss()
    constraints = [
        weights @ cp.exp(design(nodes) @ u) <= 1,
        sparse.csr_array(SPLINES(EDGES, 2)) @ u <= 0,  # A cubic's bend is greatest at a knot.
    ]
    if solved(design(x).mean(axis=0) @ u, constraints):
        return lambda t: np.exp(BSpline(KNOTS, u.value, 3)(t))


def fisher_spline(x):
    u, (nodes, weights) = cp.Variable(CELLS + 3), gauss()
    h, slope = design(nodes) @ u, sparse.csr_array(SPLINES(nodes, 1)) @ u
    ratio = cp.Variable(nodes.size)
    constraints = [
        SPLINES.integrate(0, END) @ u == 1,
        design(GRID) @ u >= 0,
        cp.SOC(ratio + h, cp.vstack([2 * slope, ratio - h])),  # slope² / h <= ratio
        weights @ ratio <= FISHER,
    ]
    if solved(cp.sum(cp.log(design(x) @ u)) / x.size, constraints):
        return BSpline(KNOTS, u.value, 3)


def decreasing_fourier(x):
    u = cp.Variable(TERMS + 1)
    slopes = -RATES * np.sin(np.outer(GRID[1:-1], RATES))
    constraints = [u[0] == 1 / END, slopes @ u <= 0, np.cos(END * RATES) @ u >= 0]
    if solved(cp.sum(cp.log(np.cos(np.outer(x, RATES)) @ u)) / x.size, constraints):
        return lambda t: np.cos(np.multiply.outer(t, RATES)) @ u.value


# Relative violations, from nothing but the density's values h on FINE.


def rise(h):
    return (h - np.minimum.accumulate(h)).max() / h.max()


def upward_bend(h):
    h = h[::10]  # Wider steps keep rounding errors out of the slope.
    slope = np.diff(np.log(h[h > 1e-300]))
    return (slope - np.minimum.accumulate(slope)).max() / np.abs(slope).max()


def excess_information(h):
    root_slope = np.gradient(np.sqrt(np.maximum(h, 0)), FINE, edge_order=2)
    return 4 * integrate.simpson(root_slope**2, x=FINE) / FISHER - 1


@dataclass
class Case:
    name: str
    law: object
    basis: object
    constraint: do.Constraint
    by_hand: Callable
    excess: Callable

    def by_dens_opt(self, x, weights=None):
        constraints = [do.Support(0, END), self.constraint]
        problem = do.Problem(self.basis, do.LogLikelihood(x, weights), constraints)
        try:
            return problem.solve().density.pdf
        except do.ConvergenceError:
            return None

    def violation(self, pdf):
        h = pdf(FINE)
        # This rule crowds its nodes at the knots, where a log spline can fall off a cliff.
        cells = integrate.tanhsinh(pdf, EDGES[:-1], EDGES[1:], minlevel=7)
        return max(self.excess(h), abs(cells.integral.sum() - 1), -h.min() / h.max())


FALLING, HUMPED = stats.expon(scale=2), stats.gamma(3)
SPLINE, FOURIER = do.Spline(cells=CELLS), do.Fourier(terms=TERMS)
LOG_SPLINE = do.LogSpline(cells=CELLS, span=(0, END))
SMOOTH = do.FisherInformation() <= FISHER
CASES = [
    Case("Decreasing Spline", FALLING, SPLINE, do.Decreasing(), decreasing_spline, rise),
    Case(
        "Log-concave LogSpline",
        HUMPED,
        LOG_SPLINE,
        do.LogConcave(),
        log_concave_spline,
        upward_bend,
    ),
    Case("Spline, Fisher bound", HUMPED, SPLINE, SMOOTH, fisher_spline, excess_information),
    Case("Decreasing Fourier", FALLING, FOURIER, do.Decreasing(), decreasing_fourier, rise),
]


def speed():
    print("Pairs are dens_opt / by hand.")
    header("problem", "n", "ms", "speed-up", "failures", "worst violation", "values differ by")
    for size in SIZES:
        for case in CASES:
            samples = [draw(case.law, size, seed) for seed in range(SAMPLES)]
            jobs = case.by_dens_opt, case.by_hand
            (ours, theirs), sides = race(jobs, samples, repeats=3 if size < 1000 else 1)
            worst = [max(map(case.violation, filter(None, s)), default=np.nan) for s in sides]
            differences = [
                abs(np.log(f(x) / g(x)).mean())
                for x, f, g in zip(samples, *sides, strict=True)
                if f and g
            ]
            row(
                case.name,
                f"{size:,}",
                f"{1e3 * ours:.1f} / {1e3 * theirs:.1f}",
                f"{theirs / ours:.2f}",
                " / ".join(str(side.count(None)) for side in sides) + f" of {SAMPLES}",
                " / ".join(f"{each:.0e}" for each in worst),
                f"{max(differences, default=np.nan):.0e}",
            )


def memory():
    header(f"problem, n = {LARGE:,}", "weights", "peak / data", "seconds")
    samples = {law: draw(law, LARGE, 0) for law in (FALLING, HUMPED)}
    for case in CASES:
        x = samples[case.law]
        for weights in (None, np.random.default_rng(1).uniform(1, 2, LARGE)):
            tracemalloc.start()
            start = time.perf_counter()
            pdf = case.by_dens_opt(x, weights)
            seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            outcome = f"{seconds:.1f}" if pdf else "failed"
            row(case.name, "no" if weights is None else "yes", f"{peak / x.nbytes:.1f}", outcome)


if __name__ == "__main__":
    speed()
    memory()
