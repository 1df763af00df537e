"""Problems with known answers, most of which other density estimators get wrong."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do
from tests import independent as ind

any_basis = pytest.mark.parametrize("basis", [do.Spline(), do.LogSpline(), do.Fourier()], ids=str)
EXPONENTIAL = ind.quantiles(stats.expon, 200)


def decreasing(basis, scale=1, shift=0):
    likelihood = do.LogLikelihood(shift + scale * EXPONENTIAL)
    return do.Problem(basis, likelihood, [do.Support(shift, np.inf), do.Decreasing()]).solve()


@any_basis
def test_uniform_data_lose_no_height_at_the_ends(basis):
    likelihood = do.LogLikelihood(ind.quantiles(stats.uniform, 400))
    density = do.Problem(basis, likelihood, [do.Support(0, 1)]).solve().density
    assert density.pdf([0, 1]) == approx(1, rel=0.05)


@any_basis
def test_a_decreasing_fit_neither_leaks_nor_rises_nor_wraps_round(basis):
    density = decreasing(basis).density
    heights = density.pdf(ind.points(density))
    assert density.cdf(0) == 0
    assert (heights - np.minimum.accumulate(heights)).max() <= 1e-7 * heights[0]
    assert heights[-1] < 0.01 * heights[0]
    assert ind.mass(density) == approx(1, abs=1e-8)


@any_basis
@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e6)])
def test_other_units_give_the_same_fit(basis, scale, shift):
    plain, moved = decreasing(basis), decreasing(basis, scale, shift)
    x = np.linspace(0, 6, 200)
    assert scale * moved.density.pdf(shift + scale * x) == approx(plain.density.pdf(x), abs=1e-6)
    assert moved.value + np.log(scale) == approx(plain.value, abs=1e-6)


@any_basis
def test_weights_are_repeated_values(basis):
    known = [do.Support(0, 5), do.FisherInformation() <= 2]
    weighted = do.Problem(basis, do.LogLikelihood([1, 2, 4], weights=[5, 3, 2]), known).solve()
    repeated = do.Problem(basis, do.LogLikelihood([1] * 5 + [2] * 3 + [4] * 2), known).solve()
    x = np.linspace(0, 5, 200)
    assert weighted.density.pdf(x) == approx(repeated.density.pdf(x), abs=1e-8)
    assert weighted.value == approx(repeated.value, abs=1e-9)


@any_basis
def test_a_value_outside_the_support_is_named(basis):
    with pytest.raises(ValueError, match=r"1\.3"):
        do.Problem(basis, do.LogLikelihood([0.2, 0.6, 1.3]), [do.Support(0, 1)]).solve()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: do.LogLikelihood([1, np.nan, 2]), "NaN"),
        (lambda: do.LogLikelihood([1, np.inf, 2]), "infinite"),
        (lambda: do.LogLikelihood([]), "empty"),
        (lambda: do.LogLikelihood([1, 2], weights=[1, -1]), "negative"),
        (lambda: do.Support(2, 1), "lower end 2"),
    ],
)
def test_bad_input_is_named_and_never_dropped(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_one_value_has_no_best_fit_and_the_error_gives_remedies():
    with pytest.raises(do.UnboundedError, match=r"(?s)smoothness.*shape"):
        do.Problem(do.LogSpline(), do.LogLikelihood([2.5])).solve()


@pytest.mark.parametrize("seed", range(4))
def test_a_mean_far_below_the_samples_leaves_the_mass_at_one(seed):
    x = np.random.default_rng(seed).gamma(3, size=25)
    known = [do.Support(0, 12), do.LogConcave(), do.Mean() <= 0.45 * x.mean()]
    density = do.Problem(do.LogSpline(), do.LogLikelihood(x), known).solve().density
    assert ind.mass(density) == approx(1, abs=1e-8)
    assert ind.expect(density, lambda x: x) == approx(0.45 * x.mean(), rel=1e-7)


def test_the_normal_has_the_least_fisher_information():
    known = [do.Support(-8, 8), do.Mean() == 0, do.Moment(2) <= 1]
    fit = do.Problem(do.Spline(cells=40), -do.FisherInformation(), known).solve()
    x = np.linspace(-8, 8, 400)
    assert -fit.value == approx(1, abs=1e-3)
    assert fit.density.pdf(x) == approx(stats.norm.pdf(x), abs=1e-3)
