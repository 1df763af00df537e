"""Far tails, far priors and wide supports, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do

cases = pytest.mark.parametrize
HALF = do.Support(0, np.inf)
DATA = np.random.default_rng(0).gamma(3, size=100)


@cases(
    ("prior", "mean", "value"),
    [
        (stats.norm(), 25, -312.5),
        (stats.poisson(1), 1000, 999 - 1000 * np.log(1000)),
        (stats.binom(1000, 0.1), 900, -800 * np.log(9)),
    ],
    ids=["normal", "poisson", "binomial"],
)
def test_a_mean_far_from_the_prior_tilts_it(prior, mean, value):
    assert do.maxent(do.Mean() == mean, prior=prior).value == approx(value, rel=1e-7)


def test_a_support_far_from_the_prior_conditions_it():
    fit = do.maxent(do.Support(50, 60), prior=stats.norm())
    assert fit.value == approx(stats.norm.logsf(50), rel=1e-9)


@cases("index", [1.02, 1.1, 2.15, 0.9])
def test_moments_of_a_power_tail_near_the_critical_index(index):
    density = do.maxent(do.Support(1, np.inf), do.Expectation(np.log) == 1 / index).density
    assert (density.mean(), density.var()) == approx(stats.pareto(index).stats(), rel=1e-6)


@cases(
    ("functional", "end", "greatest"),
    [
        (do.Moment(4), 1000, 1e9),
        (do.Laplace(-1), 20, 0.95 + np.exp(20) / 20),
        (do.Variance(), 1e6, 999_999),
    ],
    ids=str,
)
def test_a_bound_on_a_wide_support_is_finite(functional, end, greatest):
    upper = do.bounds(functional, do.Support(0, end), do.Mean() == 1).upper
    assert greatest <= upper == approx(greatest, rel=1e-4)


def test_a_searched_bound_does_not_loosen_with_an_offset():
    lower, upper = do.bounds(do.TailMean(0.9), do.Mean() == 1e6, do.Variance() == 1)
    assert (lower, upper) == approx((1e6, 1e6 + 3), abs=1e-4, rel=0)


def test_the_hazard_far_in_a_tail():
    normal = do.maxent(do.Mean() == 0, do.Variance() == 1).density
    assert normal.hazard([1e3, 1e8, 1e9]) == approx([1e3 + 1e-3, 1e8, 1e9], rel=1e-7)
    assert do.maxent(HALF, do.Mean() == 2).density.hazard(1e17) == approx(0.5)


@cases("support", [HALF, do.Support(0, np.inf, step=1)], ids=str)
def test_the_density_vanishes_at_huge_values(support):
    fit = do.Problem(do.LogSpline(), do.LogLikelihood(DATA.round()), [support]).solve()
    assert fit.density.pdf([1e155, 1e300, np.inf]).tolist() == [0, 0, 0]


def test_a_value_off_the_support_is_infeasible():
    off = do.Pdf().at(20) == 0.01
    with pytest.raises(do.InfeasibleError) as caught:
        do.Problem(do.Spline(), do.LogLikelihood(DATA), [do.Support(0, 15), off]).solve()
    assert caught.value.conflict == [off]


@cases("coordinate", ["log", "asinh", "sqrt"])
def test_log_concavity_is_refused_in_a_coordinate_with_heavy_tails(coordinate):
    basis = do.LogSpline(coordinate=coordinate)
    with pytest.raises(ValueError, match=r"LogConcave.*without a coordinate"):
        do.Problem(basis, do.LogLikelihood(DATA), [HALF, do.LogConcave()]).solve()


def test_symmetry_centres_a_coordinate():
    basis = do.LogSpline(coordinate="asinh")
    density = do.Problem(basis, do.LogLikelihood(DATA), [do.Symmetric(3)]).solve().density
    assert density.pdf([-50, 1]) == approx(density.pdf([56, 5]), rel=1e-6)


def test_the_sup_distance_to_a_pole_is_infinite():
    uniform = do.maxent(do.Support(0, 1))
    assert uniform.evaluate(do.Distance(stats.beta(0.99, 1), "sup")) == np.inf


def test_a_column_named_support_is_data():
    column = pd.DataFrame({"support": DATA})
    assert do.estimate(column, HALF).value == do.estimate(DATA, HALF).value
