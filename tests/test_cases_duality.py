"""Maximum entropy, duals and bounds with known answers."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do
from tests.examples import powers

HALF, UNIT = do.Support(0, np.inf), do.Support(0, 1)
# Of a Poisson(3) sum of lognormal(0, 0.25) losses, given that it is positive.
LAPLACE = {
    1.5 / 1: 0.0515192412177171,
    1.5 / 2: 0.162094535781104,
    1.5 / 3: 0.266446466320428,
    1.5 / 4: 0.353424167580939,
    1.5 / 5: 0.424306165656944,
    1.5 / 6: 0.482276786811262,
    1.5 / 7: 0.530205371965825,
    1.5 / 8: 0.570326753548514,
}


def losses(constraints):
    return do.maxent(HALF, *constraints, prior=stats.expon())


def test_a_mean_on_the_half_line_gives_the_exponential():
    fit = do.maxent(HALF, mean := do.Mean() == 2)
    found = fit.value, fit.density.ppf(0.99), fit.evaluate(do.TailMean(0.99)), fit.dual(mean)
    assert found == approx((1.693147, 9.210340, 11.210340, 0.5), abs=1e-6)
    assert fit.status == "optimal"


def test_a_variance_gives_the_normal_far_into_its_tails():
    density = do.maxent(do.Mean() == 0, do.Variance() == 1).density
    assert (density.logsf(10), density.logpdf(40)) == approx((-53.231285, -800.918939), abs=1e-6)


def test_four_moments_on_the_line():
    fit = do.maxent(*powers(0, 1, 1.2, 4))
    assert fit.multipliers == approx([1.251380, 0.518673, -0.645925, 0.142999], abs=1e-6)
    assert (fit.log_partition, fit.value) == approx((0.911498, 1.227057), abs=1e-6)


def test_eight_moments_of_a_ramp():
    fit = do.maxent(UNIT, *powers(*2 / np.arange(3, 11)))
    assert fit.value == approx(-0.193059546, abs=1e-9)


def test_values_of_the_distribution_function_give_steps():
    known = [do.Cdf().at(x) == p for x, p in ((10, 0.1), (30, 0.5), (31, 0.55), (70, 0.9))]
    fit = do.maxent(do.Support(0, 100), *known)
    steps = [0.01, 0.02, 0.05, 0.00897436, 0.00333333]
    assert fit.density.pdf([5, 20, 30.5, 50, 80]) == approx(steps, abs=1e-8)
    assert fit.value == approx(4.395175, abs=1e-6)


@pytest.mark.parametrize("mean", [do.Mean() == 4.5, 4.5 == do.Mean()], ids=["plain", "reflected"])
def test_the_die_of_jaynes(mean):
    fit = do.maxent(do.Support(1, 6, step=1), mean)
    faces = [0.05435, 0.07877, 0.11416, 0.16545, 0.23977, 0.34749]
    assert fit.density.pmf(range(1, 7)) == approx(faces, abs=1e-5)
    assert fit.dual(mean) == approx(-0.371049, abs=1e-6)


def test_option_prices():
    prices = {40: 11.76719505, 50: 5.96176924, 60: 2.72028173}
    fit = do.maxent(HALF, do.Mean() == 50, *(do.StopLoss(k) == v for k, v in prices.items()))
    found = fit.value, fit.density.sf(50), fit.evaluate(do.StopLoss(70))
    assert found == approx((4.103239, 0.437318, 1.200528), abs=1e-6)


def test_eight_laplace_moments():
    fit = losses(do.Laplace(a) == v for a, v in LAPLACE.items())
    assert fit.value == approx(-1.384253, abs=1e-6)
    risks = fit.density.ppf(0.99), fit.evaluate(do.TailMean(0.99))
    assert risks == approx((8.161, 9.214), abs=1e-3)


def test_rounded_laplace_moments_need_bands():
    rounded = {a: round(v, 6) for a, v in LAPLACE.items()}
    with pytest.raises(do.InfeasibleError, match="between"):
        losses(do.Laplace(a) == v for a, v in rounded.items())
    fit = losses(do.Laplace(a).between(v - 5e-7, v + 5e-7) for a, v in rounded.items())
    for a, v in rounded.items():
        assert fit.evaluate(do.Laplace(a)) == approx(v, abs=5.01e-7)


def test_the_example_of_boyd_and_vandenberghe():
    known = [
        do.Support(points=np.linspace(-1, 1, 100)),
        do.Mean().between(-0.1, 0.1),
        do.Moment(2).between(0.5, 0.6),
        (3 * do.Moment(3) - 2 * do.Mean()).between(-0.3, -0.2),
        do.Probability(-np.inf, 0).between(0.3, 0.4),
    ]
    assert do.maxent(*known).value == approx(4.386294, abs=1e-6)
    found = do.bounds(do.Probability(-np.inf, 0.5), *known)
    assert tuple(found) == approx((0.339323, 0.916606), abs=1e-6)


def test_impossible_moments_have_a_certificate():
    with pytest.raises(do.InfeasibleError) as caught:
        do.maxent(UNIT, *powers(0.3, 0.35))
    x = np.linspace(0, 1, 11)
    assert caught.value.certificate(x) == approx(x * (1 - x), abs=1e-6)


def test_a_conflict_names_only_what_clashes():
    shape, mean = do.Decreasing(), do.Mean() >= 0.6
    with pytest.raises(do.InfeasibleError, match=r"at most 0\.5,") as caught:
        do.maxent(UNIT, shape, mean, do.Moment(2) <= 0.9)
    assert caught.value.conflict == [shape, mean]
    assert "X²" not in str(caught.value)


def test_three_moments_on_the_line_have_no_maximum():
    with pytest.raises(do.UnboundedError, match=r"1\.418939 .* not attained"):
        do.maxent(*powers(0, 1, 0.8))


@pytest.mark.parametrize(
    ("risk", "upper"), [(do.Probability(6, np.inf), 0.2), (do.StopLoss(5), 0.3028)], ids=str
)
def test_bounds_from_two_moments(risk, upper):
    assert do.bounds(risk, do.Support(0, 10), *powers(2, 8)).upper == approx(upper, abs=1e-4)


def test_a_bound_under_an_unknown_mode():
    found = do.bounds(do.Probability(3, np.inf), *powers(0, 1), do.Unimodal())
    assert 4 / 90 <= found.upper <= 4 / 90 + 1e-4
    assert found.upper_distribution.cdf([-0.334, -0.333]) == approx([0, 13 / 15], abs=1e-3)
