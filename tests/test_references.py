"""Priors, bases and references that are narrow, remote, discrete far out, or that underflow."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do

INF = np.inf


def on(*points):
    return do.maxent(do.Support(points=points)).density


@pytest.mark.parametrize(
    ("f", "g", "l1", "kolmogorov"),
    [
        (on(0, 1), on(0, 0.5, 1), 2 / 3, 1 / 6),
        (on(0, 3), on(1, 2), 2, 1 / 2),
        (on(0, 10), on(0, 1, 2, 3, 10), 1.2, 0.3),
        (stats.poisson(3), stats.poisson(3, loc=0.5), 2, stats.poisson(3).pmf(3)),
    ],
)
def test_discrete_laws_on_different_points(f, g, l1, kolmogorov):
    for first, second in (f, g), (g, f):
        assert do.distance(first, second, "l1") == approx(l1)
        assert do.distance(first, second, "kolmogorov") == approx(kolmogorov)


@pytest.mark.parametrize("width", [3e-3, 1e-6])
@pytest.mark.parametrize("metric", ["l1", "l2", "sup", "hellinger", "kolmogorov", "wasserstein"])
def test_a_narrow_density_is_seen_from_a_wide_one(metric, width):
    wide, narrow = stats.norm(), stats.norm(0.3, width)
    assert do.distance(wide, narrow, metric) == approx(do.distance(narrow, wide, metric), rel=1e-6)


def test_a_remote_part_of_a_prior_is_kept():
    prior = stats.Mixture([stats.Normal(), stats.Normal(mu=300, sigma=1)], weights=[0.9, 0.1])
    fit = do.maxent(prior=prior)
    assert (fit.value, fit.density.mean()) == approx((0, 30), abs=1e-7)


@pytest.mark.parametrize("prior", [stats.geom(1e-5), stats.nbinom(3, 1e-4), stats.zipf(2.5)])
def test_a_discrete_prior_holds_far_along_its_tail(prior):
    density = do.maxent(prior=prior).density
    assert density.mean() == approx(prior.mean(), rel=1e-6)
    assert density.pmf([5, 50_000]) == approx(prior.pmf([5, 50_000]), rel=1e-7)


def test_a_function_that_no_integral_can_sum_is_refused():
    def tens(k):
        return k % 10 == 0

    near, far = (do.maxent(do.Support(0, INF, step=1), do.Mean() == m).density for m in (99, 1e5))
    assert near.expect(tens) == approx(0.01 / (1 - 0.99**10))
    with pytest.raises(ValueError, match="point to point"):
        far.expect(tens)


@pytest.mark.parametrize(
    "ask",
    [
        lambda: do.maxent(do.Support(0, INF), do.Mean() == 200, prior=lambda x: np.exp(-x)),
        lambda: do.distance(stats.norm(0, 15), stats.norm.pdf, "kl"),
        lambda: do.distance(stats.cauchy(), stats.laplace(), "kl"),
        lambda: do.Problem(
            do.LogLinear([lambda x: x], stats.laplace()), do.LogLikelihood([50, 200, 350])
        ).solve(),
    ],
)
def test_mass_where_a_logarithm_underflows_is_refused(ask):
    with pytest.raises(ValueError, match="underflows"):
        ask()


def test_underflow_where_there_is_no_mass_does_no_harm():
    density = do.maxent(prior=stats.laplace()).density
    smoothness = do.TotalVariation(), do.FisherInformation(), do.Roughness(1)
    assert list(map(density.evaluate, smoothness)) == approx([1, 1, 0.25], rel=1e-6)


def test_an_open_tail_is_infinitely_far_from_a_bounded_density():
    assert do.distance(stats.norm(), stats.uniform(-7, 14), "kl") == INF


@pytest.mark.parametrize(
    ("base", "shape", "x"),
    [
        (stats.laplace(), do.Unimodal(0), [-1, -0.2, 0.1, 0.5, 1, 2.6]),
        (stats.norm.pdf, do.Unimodal(), [-1, -0.2, 0.1, 0.5, 1, 2.6]),
        (stats.expon.pdf, do.Decreasing(), [0.2, 0.5, 1, 2, 3, 5.3]),
        (stats.gamma(3).pdf, do.LogConcave(), [0.6, 1.5, 3, 6, 9, 15.9]),
    ],
)
def test_a_shape_is_not_misled_where_the_base_underflows(base, shape, x):
    known = [do.Support(0 if min(x) > 0 else -INF, INF), shape]
    fit = do.Problem(do.LogLinear([lambda t: t], base), do.LogLikelihood(x), known).solve()
    assert fit.density.mean() == approx(np.mean(x), rel=1e-6)
