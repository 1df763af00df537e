"""Problems on which plain Newton steps stall, or stop too soon."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do
from dens_opt.searches.dispatch import best_result
from dens_opt.solve.refine import Draft, _passing
from tests import independent as ind

UNIT = do.Support(0, 1)


def solve(basis, x, *known):
    return do.Problem(basis, do.LogLikelihood(x), known).solve()


@pytest.mark.parametrize("miss", [0, 1e-10, 2e-9])
def test_constraints_that_clash_only_by_rounding_are_met(miss):
    # Of decreasing densities, only the uniform one has this mean.
    fit = solve(do.Spline(cells=4), [0.2, 0.3, 0.7], UNIT, do.Decreasing(), do.Mean() == 0.5 + miss)
    assert fit.density.pdf([0.1, 0.5, 0.9]) == approx(1, abs=1e-5)


def test_constraints_that_clash_by_more_are_not():
    with pytest.raises(do.InfeasibleError) as caught:
        solve(do.Spline(cells=4), [0.2, 0.3, 0.7], UNIT, do.Decreasing(), do.Mean() == 0.500001)
    assert caught.value.proven


def test_numerical_slopes_beside_a_large_offset_leave_the_normal_estimate():
    x = 5e5 + 0.02 * ind.quantiles(stats.norm(), 200)
    normal = do.LogLinear([lambda x: x - 5e5, lambda x: (x - 5e5) ** 2])
    fit = solve(normal, x, do.Unimodal(5e5))
    assert fit.value == approx(stats.norm(5e5, x.std()).logpdf(x).mean(), abs=1e-6)


def test_features_stay_independent_when_the_data_cover_few_points():
    known = [do.Support(0, 4, step=1), do.Mean() == 1]
    fit = do.Problem(do.LogLinear([lambda x: x]), do.LogLikelihood([1]), known).solve()
    logs = fit.density.logpmf(np.arange(5))
    assert np.exp(logs) @ np.arange(5) == approx(1)
    assert np.diff(logs, 2) == approx(0, abs=1e-9)


def test_an_unknown_mode_rules_out_the_spike_that_its_relaxation_has():
    x = np.append(ind.quantiles(stats.beta(8, 30), 200), 0.9)
    basis = do.LogSpline(cells=20, span=(0, 1))
    with pytest.raises(do.UnboundedError):
        solve(basis, x, UNIT)
    fit = solve(basis, x, UNIT, do.Unimodal())
    assert ind.unimodality_defect(fit.density.pdf(ind.points(fit.density))) < 1e-6
    assert fit.value + fit.gap >= solve(basis, x, UNIT, do.Unimodal(0.2)).value - 1e-7


def test_a_supremum_that_emptying_cells_only_approach_gives_a_fit_within_its_gap():
    fit = solve(
        do.LogSpline(cells=8, degree=2, span=(0, 1)), [0.6, 0.8, 0.9], UNIT, do.Increasing()
    )
    # No increasing density beats the uniform one on [0.6, 1] by more than Grenander's does.
    grenander = np.log([1 / 0.6, 1 / 0.3, 1 / 0.3]).mean()
    assert np.log(1 / 0.5) < fit.value < grenander and fit.gap < 1e-3


def test_many_cosines_with_a_long_flat_stretch():
    x = [0.02, 0.05, 0.11, 0.3, 0.32, 0.9, 0.95]
    fit = solve(do.Fourier(terms=40), x, UNIT, do.Decreasing())
    assert fit.status == "optimal"
    assert np.diff(fit.density.pdf(ind.points(fit.density))).max() < 1e-9


def test_a_sparse_hessian_gives_the_histogram_of_two_thousand_cells():
    x = ind.quantiles(stats.beta(1.2, 1.1), 30_000)
    fit = solve(do.Spline(cells=2000, degree=0), x, UNIT)
    heights, edges = np.histogram(x, 2000, (0, 1), density=True)
    assert fit.density.pdf(edges[:-1] + 1e-4) == approx(heights, abs=1e-4)


def test_maximum_entropy_widens_a_stretch_that_is_too_short_for_the_moments():
    alphas = 1.5 / np.arange(1, 9)
    known = [do.Laplace(alpha) == (1 + alpha) ** -3 for alpha in alphas]
    density = do.maxent(do.Support(0, 60), *known).density
    for alpha in alphas:
        assert ind.expect(density, lambda x, a=alpha: np.exp(-a * x)) == approx((1 + alpha) ** -3)


def test_cosines_give_the_same_heights_at_many_points_as_at_few():
    density = solve(do.Fourier(terms=30), ind.quantiles(stats.beta(2, 3), 300), UNIT).density
    x = np.linspace(0, 1, 16_384)
    assert density.pdf(x)[::100] == approx(density.pdf(x[::100]), abs=1e-11)


def test_a_probability_beyond_the_grid_is_not_proven_impossible():
    known = UNIT, do.Probability(0.03, 0.46) >= 0.73, do.Pdf() <= 3.2
    try:
        assert solve(do.LogSpline(degree=2), [0.828, 0.8345], *known).density.cdf(0.46) > 0.72
    except do.InfeasibleError as error:
        assert not error.proven


def test_a_moment_is_met_although_the_start_has_far_heavier_tails():
    x, third = ind.quantiles(stats.t(8), 2000), do.Moment(3)
    fit = solve(do.LogSpline(cells=8, degree=1, coordinate="asinh"), x, third == 0.3)
    assert fit.evaluate(third) == approx(0.3, rel=1e-6)


@pytest.mark.parametrize("depth", 10.0 ** np.arange(4, 20, 3))
@np.errstate(all="ignore")
def test_no_cliff_passes_a_bound_on_fisher_information(depth):
    """Its Fisher information is about its depth, and all of that lies within a hair of the knot."""
    known = [UNIT, do.FisherInformation() <= 100]
    problem = do.Problem(do.LogSpline(degree=1, cells=2), do.Entropy(), known)
    result = best_result(problem.basis, problem, None)
    cliff = np.array([0, 0, -depth])
    grid = result.discretization.starting_at(cliff)
    solution = replace(result.solution, coefficients=grid.guess)
    assert _passing(Draft(grid, solution, grid.check(solution))) is None
