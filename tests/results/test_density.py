"""Densities of most entropy have closed forms, against which every method is checked."""

import pickle
from functools import cache

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do
from tests import independent as ind
from tests.examples import BASES, solved

KNOWN = {
    "normal": (stats.norm(3, 2), do.LogSpline(), [do.Mean() == 3, do.Variance() == 4]),
    "exponential": (stats.expon(0, 2), do.LogSpline(), [do.Support(0, np.inf), do.Mean() == 2]),
    "uniform": (stats.uniform(1, 4), do.Spline(), [do.Support(1, 5)]),
}
OF_X = ["pdf", "logpdf", "cdf", "logcdf", "sf", "logsf"]
each_known = pytest.mark.parametrize("name", KNOWN)


@cache
def pair(name):
    exact, basis, known = KNOWN[name]
    return do.Problem(basis, do.Entropy(), known).solve().density, exact


@each_known
@pytest.mark.parametrize("method", OF_X)
def test_functions_of_x_match_scipy_inside_and_outside_the_support(name, method):
    density, exact = pair(name)
    x = [-np.inf, -2, 0, 0.5, 1, 2.2, 4.9, 5, 8, np.nan]
    expected = getattr(exact, method)(x)
    assert getattr(density, method)(x) == approx(expected, rel=1e-5, abs=1e-9, nan_ok=True)


@each_known
@pytest.mark.parametrize("method", ["ppf", "isf"])
def test_quantiles_match_scipy_at_and_beyond_the_ends(name, method):
    density, exact = pair(name)
    q = [-0.1, 0, 0.01, 0.5, 0.99, 1, 1.1, np.nan]
    assert getattr(density, method)(q) == approx(getattr(exact, method)(q), rel=1e-5, nan_ok=True)


@each_known
def test_summary_numbers_match_scipy(name):
    def numbers(d):
        plain = [d.mean(), d.var(), d.std(), d.median(), d.entropy(), d.expect(np.cos)]
        return [*plain, d.moment(0), d.moment(3), *d.support(), *d.interval(0.9)]

    density, exact = pair(name)
    assert numbers(density) == approx(numbers(exact), rel=1e-5)


@pytest.mark.parametrize(("name", "mode"), [("normal", 3), ("exponential", 0)])
def test_the_mode_is_the_highest_point(name, mode):
    assert pair(name)[0].mode() == approx(mode, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "method", "at"),
    [
        ("normal", "logsf", 23),
        ("normal", "logcdf", -97),
        ("normal", "logpdf", 83),
        ("normal", "ppf", 1e-200),
        ("exponential", "logsf", 2000),
        ("exponential", "isf", 1e-200),
        ("exponential", "cdf", 1e-30),
        ("exponential", "ppf", 1e-30),
    ],
)
def test_far_tails_match_the_closed_form(name, method, at):
    density, exact = pair(name)
    assert getattr(density, method)(at) == approx(getattr(exact, method)(at), rel=1e-5, abs=0)


def test_an_exponential_has_a_constant_hazard_even_where_its_pdf_underflows():
    assert pair("exponential")[0].hazard([0, 1, 50, 2000]) == approx(0.5, rel=1e-5)


def test_quantiles_invert_far_tails():
    density, q = pair("normal")[0], np.geomspace(1e-300, 0.5, 40)
    assert density.cdf(density.ppf(q)) == approx(q, rel=1e-8, abs=0)
    assert density.sf(density.isf(q)) == approx(q, rel=1e-8, abs=0)


@pytest.mark.parametrize("method", [*OF_X, "hazard", "ppf", "isf"])
@pytest.mark.parametrize("basis", BASES)
def test_methods_keep_the_shape_of_their_argument(basis, method):
    f = getattr(solved(basis, "likelihood").density, method)
    assert isinstance(f(0.5), float)
    assert f([]).shape == (0,)
    assert f(np.full((2, 1, 3), 0.5)) == approx(np.full((2, 1, 3), f(0.5)))


@pytest.mark.parametrize("basis", BASES)
def test_draws_follow_the_density_and_the_seed(basis):
    density = solved(basis, "likelihood").density
    draws = density.rvs(2000, rng=0)
    assert stats.kstest(draws, density.cdf).pvalue > 0.01
    assert density.rvs((2, 3), rng=np.random.default_rng(0)) == approx(draws[:6].reshape(2, 3))
    assert isinstance(density.rvs(), float)


@pytest.mark.parametrize("basis", BASES)
def test_a_density_survives_pickling_after_use(basis):
    density = solved(basis, "likelihood").density
    median = density.ppf(0.5)
    assert pickle.loads(pickle.dumps(density)).ppf(0.5) == median


@pytest.mark.parametrize(
    ("functional", "value"),
    [
        (do.Moment(4, about=3), 48),
        (do.Probability(3, np.inf), 0.5),
        (do.Quantile(0.975), 3 + 2 * 1.959964),
        (do.FisherInformation(), 1 / 4),
        (do.Roughness(), 3 / (8 * np.sqrt(np.pi) * 2**5)),
        (do.Pdf(1).at(5), -stats.norm.pdf(1) / 4),
        (do.LogPdf(2).at(1), -1 / 4),
        (do.Cdf().at(5), stats.norm.cdf(1)),
        (do.Expectation(np.exp), np.exp(5)),
    ],
    ids=str,
)
def test_functionals_of_the_normal_have_their_closed_forms(functional, value):
    assert pair("normal")[0].evaluate(functional) == approx(value, rel=1e-4)


def test_a_jump_at_the_end_of_the_support_adds_no_fisher_information():
    assert pair("exponential")[0].evaluate(do.FisherInformation()) == approx(1 / 4, rel=1e-5)


def test_an_expectation_that_diverges_is_not_given_a_finite_value():
    assert pair("exponential")[0].expect(np.exp) == np.inf


def test_an_expectation_survives_overflow_where_the_density_is_negligible():
    assert pair("exponential")[0].expect(lambda x: np.exp(0.48 * x)) == approx(25, rel=1e-5)


def test_a_far_probability_agrees_with_the_survival_function():
    density = pair("normal")[0]
    assert density.evaluate(do.Probability(23, np.inf)) == approx(density.sf(23), rel=1e-7, abs=0)


@pytest.mark.parametrize("name", ["exponential", "uniform"])
def test_new_data_outside_the_support_have_no_likelihood(name):
    assert pair(name)[0].evaluate(do.LogLikelihood([-1, 2])) == -np.inf


@pytest.mark.parametrize("basis", BASES)
def test_no_point_is_higher_than_the_mode(basis):
    density = solved(basis, "likelihood").density
    assert density.pdf(density.mode()) >= density.pdf(ind.points(density)).max() * (1 - 1e-9)


@pytest.mark.parametrize("law", [stats.gamma(0.3), stats.cauchy(), stats.norm(), stats.poisson(4)])
def test_many_points_at_once_lose_no_digits(law):
    density, p = do.maxent(prior=law).density, np.geomspace(1e-12, 0.49, 9000)
    assert density.ppf(p) == pytest.approx(law.ppf(p), rel=1e-9)
    assert density.sf(law.isf(p)) == pytest.approx(law.sf(law.isf(p)), rel=1e-9)
