"""Features such as log x, which are infinite or infinitely steep at an end of the support."""

import numpy as np
import pytest
from scipy import stats

import dens_opt as do

HALF_LINE = do.Support(0, np.inf)


def gamma_fit(x, *known):
    basis = do.LogLinear([lambda x: x, np.log])
    return do.Problem(basis, do.LogLikelihood(x), [HALF_LINE, *known]).solve()


def draws(law, seed):
    return law.rvs(100, random_state=np.random.default_rng(seed))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [0.1, 0.3, 0.7])
def test_the_gamma_estimate_with_a_pole_is_scipys(shape, seed):
    x = draws(stats.gamma(shape), seed)
    best = stats.gamma(*stats.gamma.fit(x, floc=0))
    assert gamma_fit(x).value == pytest.approx(best.logpdf(x).mean(), abs=1e-8)


def test_a_large_sample_beside_a_steep_pole():
    x = stats.gamma(0.2).rvs(30_000, random_state=np.random.default_rng(0))
    best = stats.gamma(*stats.gamma.fit(x, floc=0))
    assert gamma_fit(x).value == pytest.approx(best.logpdf(x).mean(), abs=1e-8)


@pytest.mark.parametrize("shapes", [(0.3, 2), (2, 0.6), (0.8, 0.8)])
def test_the_beta_estimate_with_poles_is_scipys(shapes):
    x, basis = draws(stats.beta(*shapes), 1), do.LogLinear([np.log, lambda x: np.log1p(-x)])
    fit = do.Problem(basis, do.LogLikelihood(x), [do.Support(0, 1)]).solve()
    best = stats.beta(*stats.beta.fit(x, floc=0, fscale=1))
    assert fit.value == pytest.approx(best.logpdf(x).mean(), abs=1e-8)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("shape", "known"), [(0.7, do.LogConcave()), (2, do.Decreasing())])
def test_a_shape_that_the_data_break_leaves_the_exponential(shape, known, seed):
    x = draws(stats.gamma(shape), seed)
    assert gamma_fit(x, known).value == pytest.approx(-1 - np.log(x.mean()), abs=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_convexity_costs_nothing_where_the_free_estimate_has_it(seed):
    x = draws(stats.gamma(0.7), seed)
    assert gamma_fit(x, do.Convex()).value == pytest.approx(gamma_fit(x).value, abs=1e-8)


@pytest.mark.parametrize("shape", [1.3, 1.5, 1.8])
def test_an_infinite_slope_hides_no_variation(shape):
    law = stats.gamma(shape)
    variation = do.maxent(prior=law).evaluate(do.TotalVariation())
    assert variation == pytest.approx(2 * law.pdf(shape - 1), rel=1e-7)


@pytest.mark.parametrize(
    ("law", "exact"),
    [(stats.gamma(2.2), 5), (stats.gamma(3), 1), (stats.beta(2.5, 2.5), 48), (stats.expon(5), 1)],
)
def test_fisher_information_has_its_closed_form(law, exact):
    assert do.maxent(prior=law).evaluate(do.FisherInformation()) == pytest.approx(exact, rel=1e-7)


BETA = do.LogLinear([np.log, lambda x: np.log1p(-x)])


@pytest.mark.parametrize("size", [300, 3000])
def test_a_step_that_ends_at_infinite_mass_is_shortened(size):
    x = stats.beta(20, 0.6).rvs(size, random_state=3)
    fit = do.Problem(BETA, do.LogLikelihood(x), [do.Support(0, 1)]).solve()
    best = stats.beta(*stats.beta.fit(x, floc=0, fscale=1))
    assert fit.value == pytest.approx(best.logpdf(x).mean(), abs=1e-7)


def test_a_pole_that_floats_cannot_follow_is_refused_and_its_mirror_image_is_fitted():
    x = stats.beta(0.15, 20).ppf(np.linspace(0.05, 0.95, 50))
    with pytest.raises(ValueError, match="pole at x = 1 that is too steep"):
        do.Problem(BETA, do.LogLikelihood(1 - x), [do.Support(0, 1)]).solve()
    fit = do.Problem(BETA, do.LogLikelihood(x), [do.Support(0, 1)]).solve()
    best = stats.beta(*stats.beta.fit(x, floc=0, fscale=1))
    assert fit.value == pytest.approx(best.logpdf(x).mean(), abs=1e-7)
