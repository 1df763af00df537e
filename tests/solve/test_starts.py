"""Problems on which a local search gets nowhere from the basis's own start."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

import dens_opt as do


def test_a_start_on_a_saddle_is_left():
    # The uniform density is too high in the middle, and tilting it gains nothing to first order.
    known = [do.Support(-1, 1), do.Pdf().at(0) <= 0.4]
    fit = do.Problem(do.LogLinear([lambda x: x]), do.Entropy(), known).solve()
    rate = optimize.brentq(lambda r: r / (2 * np.sinh(r)) - 0.4, 0.1, 5)
    assert abs(fit.density.mean()) == approx(1 / np.tanh(rate) - 1 / rate, abs=1e-7)


def test_a_probability_far_from_close_data_is_met():
    known = [do.Support(0, 1), do.Probability(0, 0.4) >= 0.7]
    fit = do.Problem(do.LogSpline(degree=2), do.LogLikelihood([0.83, 0.832]), known).solve()
    assert fit.density.cdf(0.4) == approx(0.7, abs=1e-7)


def test_power_tails_that_start_too_heavy_for_a_high_moment():
    x = stats.lognorm(0.8).ppf(np.linspace(0.02, 0.98, 30))
    basis = do.LogSpline(cells=3, degree=1, coordinate="log")
    known = [do.Support(0, np.inf), do.Moment(6) <= 40]
    fit = do.Problem(basis, do.LogLikelihood(x), known).solve()
    assert fit.density.moment(6) == approx(40, rel=1e-6)


@pytest.mark.parametrize("basis", [do.Fourier(terms=16), do.Spline(cells=14)])
def test_equalities_that_repeat_each_other_change_nothing(basis):
    data, once = do.LogLikelihood([0.1, 0.2, 0.25, 0.6]), [do.Support(0, 1), do.Symmetric(0.5)]
    again = [do.Symmetric(0.5).on(0.2, 0.8), do.Mean() == 0.5, do.Quantile(0.5) == 0.5]
    first, second = (do.Problem(basis, data, known).solve() for known in (once, once + again))
    assert second.value == approx(first.value, abs=1e-7)


def test_symmetry_beside_a_large_offset_is_that_beside_none():
    def value(offset):
        known = [do.Support(offset, offset + 1), do.Symmetric(offset + 0.5), do.Pdf() <= 2]
        return do.Problem(do.LogSpline(degree=2), do.Entropy() - 30 * do.Variance(), known).solve()

    assert value(1e7 + 0.1).value == approx(value(0).value, abs=1e-6)


@pytest.mark.parametrize("basis", [do.Spline(cells=10), do.LogSpline()])
def test_a_first_order_solver_takes_the_steps_of_a_shape(basis):
    data = do.LogLikelihood(np.random.default_rng(0).gamma(3, size=100))
    problem = do.Problem(basis, data, [do.Support(0, 15), do.Unimodal(2)])
    assert problem.solve(solver="OSQP").value == approx(problem.solve().value, abs=1e-7)


def test_a_small_variance_is_sought_on_both_sides_of_a_gap():
    # From the mean of the data, the nearest narrow density sits in the gap between two clusters.
    x = np.append(np.linspace(0.05, 0.2, 14), np.linspace(0.8, 0.95, 6))
    basis, known = do.Spline(cells=12, degree=1), [do.Support(0, 1), do.Variance() <= 0.01]
    fit = do.Problem(basis, do.LogLikelihood(x), known).solve()
    given = (
        do.Problem(basis, fit.problem.objective, [*known, do.Mean() == mean]).solve().value
        for mean in np.linspace(0.1, 0.9, 17)
    )
    assert fit.value >= max(given) - 1e-7


@pytest.mark.parametrize("bound", [do.Variance() <= 2.5, do.Variance() >= 3.6])
def test_a_variance_in_a_large_log_spline_is_that_at_its_own_mean(bound):
    data = do.LogLikelihood(stats.gamma(3).ppf(np.linspace(1e-4, 1 - 1e-4, 3000)))
    basis, known = do.LogSpline(cells=200, degree=1), [do.Support(0, 15), bound]
    fit = do.Problem(basis, data, known).solve()
    given = do.Problem(basis, data, [*known, do.Mean() == fit.density.mean()]).solve()
    assert fit.value == approx(given.value, abs=1e-7)
    assert given.dual(given.problem.constraints[-1]) == approx(0, abs=1e-4)


@pytest.mark.parametrize(("cells", "weight"), [(60, 1e7), (150, 1e5)])
def test_a_heavy_penalty_on_short_cells_leaves_the_normal_density(cells, weight):
    # Only parabolas escape this penalty, and beside it their curvature is below the rounding.
    x = stats.gamma(3).ppf(np.linspace(0.002, 0.998, 300))
    objective = do.LogLikelihood(x) - weight * do.Roughness(3, log=True)
    fit = do.Problem(do.LogSpline(cells=cells), objective).solve()
    assert fit.value == approx(stats.norm(x.mean(), x.std()).logpdf(x).mean(), abs=1e-6)
