"""Total variation and the L1 distances, which a program holds as sums of maxima."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, optimize, stats

import dens_opt as do
from dens_opt.grid.places import sign_changes
from dens_opt.program.point import Point
from dens_opt.searches.dispatch import best_result
from dens_opt.solve.lifting import lifted

UNIT = do.Support(0, 1)


def test_the_highest_peak_of_many_cosines_needs_few_variables_more():
    bound = do.TotalVariation() <= 6
    problem = do.Problem(do.Fourier(terms=14), do.LogLikelihood([0.3, 0.35, 0.8]), [UNIT, bound])
    with np.errstate(all="ignore"):
        result = best_result(problem.basis, problem, None)
    heights = problem.solve().density.pdf(np.linspace(0, 1, 400_001))
    assert np.abs(np.diff(heights)).sum() == approx(6, rel=1e-6)
    assert lifted(result.discretization.program, 15).auxiliary <= 2 * 15


@pytest.mark.parametrize("seed", range(4))
def test_a_grid_never_overstates_an_absolute_integral(seed):
    rng, reference = np.random.default_rng(seed), stats.beta(2, 3)
    problem = do.Problem(do.Spline(cells=9), -do.Distance(reference, "l1"), [UNIT])
    with np.errstate(all="ignore"):
        grid = best_result(problem.basis, problem, None).discretization
    coefficients = rng.gamma(1, size=12) / 4
    z = np.linspace(0, 4, 400_001)
    difference = grid.space.pdf(coefficients, z) - reference.pdf(z / 4) / 4
    exact = integrate.trapezoid(np.abs(difference), z)
    assert 0.9 * exact <= -Point(coefficients).value(grid.value)[0] <= exact + 1e-9


def test_total_variation_on_many_points_matches_a_linear_program():
    points = np.arange(120.0)
    gains = np.cos(points / 9) + np.cos(points / 4)
    problem = do.Problem(
        do.Spline(),
        do.Expectation(lambda x: np.cos(x / 9) + np.cos(x / 4)) - 3 * do.TotalVariation(),
        [do.Support(points=points), do.Pdf() <= 0.03],
    )
    steps, spare = np.diff(np.eye(120), axis=0), -np.eye(119)
    exact = optimize.linprog(
        np.append(-gains, np.full(119, 3)),
        np.block([[steps, spare], [-steps, spare]]),
        np.zeros(238),
        [np.arange(239) < 120],
        [1],
        [(0, 0.03)] * 120 + [(0, None)] * 119,
    )
    assert problem.solve().value == approx(-exact.fun, abs=1e-7)


def test_the_total_variation_of_a_long_geometric_tail_is_its_first_probability():
    counts = do.Support(0, np.inf, step=1)
    fit = do.maxent(counts, do.Mean() == 20_000)
    assert fit.evaluate(do.TotalVariation()) == approx(1 / 20_001, rel=1e-6)


def test_a_crossing_narrower_than_the_samples_is_found():
    roots = sign_changes(lambda z: (z - 0.52) ** 2 - 1e-6, np.array([0.0, 1.0]))
    assert roots == approx([0.519, 0.521], abs=1e-7)


def test_a_difference_that_is_only_the_rounding_of_a_large_offset_has_no_crossings():
    normal = stats.norm(1e7, 1)
    problem = do.Problem(do.LogSpline(degree=2, cells=4), -do.Distance(normal, "wasserstein"))
    with np.errstate(all="ignore"):
        result = best_result(problem.basis, problem, None)
    assert result.check.value == approx(0, abs=1e-7)
    assert result.check.finer.grid.edges.size < 200
