"""Maximum entropy on intervals: hard moments, priors, shapes and duals."""

import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import dens_opt as do
from tests import independent as ind
from tests.examples import powers

HALF, UNIT = do.Support(0, np.inf), do.Support(0, 1)
P = np.array([0.001, 0.1, 0.5, 0.9, 0.999])
X = np.random.default_rng(0).gamma(3, size=80)


def identity(x):
    return x


def assert_is(fit, truth):
    assert fit.density.cdf(truth.ppf(P)) == approx(P, abs=1e-7)
    assert fit.status == "optimal"


def logs(shape, scale):
    mean_log = special.digamma(shape) + np.log(scale)
    return [HALF, do.Mean() == shape * scale, do.Expectation(np.log) == mean_log]


FAMILIES = {
    "tiny": ([HALF, do.Mean() == 1e-9], stats.expon(0, 1e-9)),
    "huge": ([HALF, do.Mean() == 1e12], stats.expon(0, 1e12)),
    "shifted": ([do.Support(1e6, np.inf), do.Mean() == 1e6 + 3], stats.expon(1e6, 3)),
    "leftward": ([do.Support(-np.inf, 0), do.Mean() == -1], stats.weibull_max(1)),
    "wide support": ([do.Support(0, 1e8), do.Mean() == 1], stats.expon()),
    "far normal": ([do.Mean() == -1e6, do.Variance() == 4], stats.norm(-1e6, 2)),
    "offset normal": ([do.Mean() == 1e4, do.Variance() == 4], stats.norm(1e4, 2)),
    "raw normal": (powers(100, 10_001), stats.norm(100)),
    "narrow": ([UNIT, do.Mean() == 0.4, do.Variance() == 1e-10], stats.norm(0.4, 1e-5)),
    "six normal moments": (powers(0, 1, 0, 3, 0, 15), stats.norm()),
    "half normal": ([HALF, do.Moment(2) <= 4], stats.halfnorm(0, 2)),
    "kink": ([do.Expectation(lambda x: abs(x - 0.37)) == 2], stats.laplace(0.37, 2)),
    "far kink": ([do.Expectation(lambda x: abs(x - 500)) == 0.1], stats.laplace(500, 0.1)),
    "pole": (logs(0.4, 3), stats.gamma(0.4, 0, 3)),
    "zero": (logs(30, 1e3), stats.gamma(30, 0, 1e3)),
    "two logs": (
        [UNIT, *(do.Expectation(g) == -5 / 6 for g in (np.log, lambda x: np.log1p(-x)))],
        stats.beta(2, 2),
    ),
    "pareto": ([do.Support(1, np.inf), do.Expectation(np.log) == 0.4], stats.pareto(2.5)),
    "cauchy": ([do.Expectation(lambda x: np.log1p(x * x)) == np.log(4)], stats.cauchy()),
    "lognormal": (
        [HALF, do.Expectation(np.log) == 1, do.Expectation(lambda x: np.log(x) ** 2) == 2],
        stats.lognorm(1, 0, np.e),
    ),
    "laplace moment": ([HALF, do.Mean() == 2, do.Laplace(1) == 1 / 3], stats.expon(0, 2)),
    "stop loss": ([HALF, do.StopLoss(0) == 5], stats.expon(0, 5)),
    "redundant": (
        [HALF, do.Mean() == 2, 3 * do.Mean() + 1 == 7, do.Mean() <= 2, do.Moment(2) <= 50],
        stats.expon(0, 2),
    ),
    "nothing": ([do.Support(-3, 5)], stats.uniform(-3, 8)),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_known_families(name):
    known, truth = FAMILIES[name]
    fit = do.maxent(*known)
    assert_is(fit, truth)
    assert fit.value == approx(truth.entropy(), abs=1e-7)
    assert fit.dual_function(fit.multipliers) == approx(fit.value, abs=1e-6)


@pytest.mark.parametrize("count", [10, 16])
@pytest.mark.parametrize(("a", "b", "width"), [(2, 1, 1), (2, 5, 1), (3, 3, 1000)])
def test_many_power_moments(count, a, b, width):
    k = np.arange(1, count + 1)
    moments = np.cumprod(width * (a + k - 1) / (a + b + k - 1))
    fit = do.maxent(do.Support(0, width), *powers(*moments))
    x, weights = special.roots_legendre(400)
    x, weights = width * (x + 1) / 2, width * weights / 2
    assert x ** k[:, None] @ (weights * fit.density.pdf(x)) == approx(moments, rel=1e-9)
    assert fit.value == approx(special.entr(fit.density.pdf(x)) @ weights, abs=1e-8)
    assert fit.value >= stats.beta(a, b, 0, width).entropy()


@pytest.mark.parametrize("start", [0, 1000])
def test_a_jump_is_found(start):
    jump = do.Expectation(lambda x: x > start + 0.613) == 0.9
    density = do.maxent(do.Support(start, start + 1), jump).density
    assert density.pdf(start + np.array([0.612, 0.614])) == approx([0.1 / 0.613, 0.9 / 0.387])


@pytest.mark.parametrize(
    "prior",
    [
        lambda: stats.norm(1, 2),
        lambda: stats.Normal(mu=1, sigma=2),
        lambda: do.maxent(do.Mean() == 1, do.Variance() == 4).density,
        lambda: lambda x: stats.norm.pdf(x, 1, 2),
    ],
    ids=["frozen", "new style", "Density", "function"],
)
@pytest.mark.parametrize("mean", [3, 21])
def test_a_mean_tilts_a_prior(prior, mean):
    fit = do.maxent(do.Mean() == mean, prior=prior())
    assert_is(fit, stats.norm(mean, 2))
    assert fit.value == approx(-((mean - 1) ** 2) / 8, abs=1e-7)


@pytest.mark.parametrize(
    "prior", [stats.gamma(0.5), stats.t(3, 1e4), stats.uniform(2, 3), stats.lognorm(2)]
)
def test_a_prior_alone_is_returned(prior):
    assert_is(do.maxent(prior=prior), prior)


@pytest.mark.parametrize("scale", [1e-4, 1, 1e5])
@pytest.mark.parametrize(
    ("support", "features", "family", "fixed"),
    [
        (HALF, [identity, np.log], stats.gamma, {"floc": 0}),
        (do.Support(), [identity, np.square], stats.norm, {}),
        (None, [np.log], stats.pareto, {"floc": 0}),
    ],
    ids=["gamma", "normal", "pareto"],
)
def test_log_linear_gives_the_classical_estimate(support, features, family, fixed, scale):
    x = scale * X
    known = [do.Support(x.min(), np.inf) if support is None else support]
    fit = do.Problem(do.LogLinear(features), do.LogLikelihood(x), known).solve()
    assert_is(fit, family(*family.fit(x, **fixed)))


def test_sample_moments_give_the_likelihood_estimate():
    fit = do.maxent(HALF, do.SampleMoments(X, [identity, np.log]))
    assert_is(fit, stats.gamma(*stats.gamma.fit(X, floc=0)))
    assert pickle.loads(pickle.dumps(fit.density)).cdf(2) == fit.density.cdf(2)


LOG_SPLINE = do.LogSpline(cells=4, span=(0, 10))
ROUTES = {
    "maxent": lambda *known: do.maxent(*known),
    "Spline": lambda *known: do.Problem(do.Spline(cells=8), do.Entropy(), known).solve(),
    "cvxpy": lambda *known: do.Problem(do.Spline(cells=8), do.Entropy(), known).solve("CLARABEL"),
    "LogSpline": lambda *known: do.Problem(LOG_SPLINE, do.LogLikelihood(X), known).solve(),
}
PRICED = {
    "laplace": (lambda b: do.Laplace(0.3) >= b, 0.5),
    "stop loss": (lambda b: do.StopLoss(4) == b, 0.7),
    "tail mean": (lambda b: do.TailMean(0.7) <= b, 4.5),
    "tail mean above": (lambda b: do.TailMean(0.5) >= b, 10),
    "quantile": (lambda b: do.Quantile(0.5) <= b, 2),
    "variance": (lambda b: do.Variance() <= b, 2),
    "band": (lambda b: (1 - 2 * do.Mean()).between(b, 0), -4),
    "sample": (lambda b: do.SampleMoments(X + b, [identity], tolerance=0.1), 1),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("kind", PRICED)
def test_duals_are_slopes(kind, route):
    (make, bound), support, step = PRICED[kind], do.Support(0, 12), 1e-3
    constraint = make(bound)
    fit = ROUTES[route](support, constraint)
    above, below = (ROUTES[route](support, make(bound + s)).value for s in (step, -step))
    assert fit.dual(constraint) == approx((above - below) / (2 * step), rel=1e-3)
    for each in constraint.bounds:
        assert each.lower - 1e-6 <= fit.evaluate(each.functional) <= each.upper + 1e-6


def test_the_new_functionals_match_quadrature():
    fit = do.Problem(do.LogSpline(), do.LogLikelihood(X), [HALF]).solve()
    density, t = fit.density, fit.density.ppf(0.9)
    for functional, g in [
        (do.Laplace(2), lambda x: np.exp(-2 * x)),
        (do.StopLoss(t), lambda x: max(x - t, 0)),
        (do.TailMean(0.9), lambda x: 10 * x * (x > t)),
    ]:
        assert fit.evaluate(functional) == approx(ind.expect(density, g, [t]), rel=1e-8)


@pytest.mark.parametrize("rate", [1e-3, 0.1, 0.5, 3, 1000])
def test_the_dual_function(rate):
    fit = do.maxent(HALF, do.Mean().between(1, 2))
    assert fit.dual_function([rate]) == approx(2 * rate - np.log(rate))
    assert fit.dual_function([-rate]) == fit.dual_function([0]) == np.inf
    with pytest.raises(ValueError, match="multipliers"):
        fit.dual_function([rate, rate])


def test_the_summary_has_prices_and_both_values():
    text = do.maxent(HALF, do.Mean() <= 4, do.Moment(2) <= 50).summary()
    assert all(word in text for word in ("slack", "price", "0.25", "18", "dual", "gap"))


def test_a_shape_that_does_not_bind_leaves_the_exact_answer():
    fit = do.maxent(HALF, do.Mean() == 2, shape := do.Decreasing(), do.LogConcave())
    assert_is(fit, stats.expon(0, 2))
    assert fit.dual(shape).total == 0


@pytest.mark.parametrize("unit", [1, 1e3])
def test_a_shape_that_binds(unit):
    known = do.Support(0, unit), do.Increasing(), do.Probability(0, 0.4 * unit) == 0.2
    fit = do.maxent(*known, do.Probability(0.8 * unit, unit) <= 0.3, do.Mean() >= 0.61 * unit)
    assert np.diff(fit.density.pdf(np.linspace(0, unit, 999))).min() * unit >= -1e-7
    assert fit.density.mean() >= (0.61 - 1e-7) * unit


def test_a_cap_on_the_density():
    """It is flat up to 1, and exponential with rate 1/2 beyond."""
    fit = do.maxent(HALF, do.Mean() == 13 / 6, cap := do.Pdf() <= 1 / 3)
    assert fit.value == approx(np.log(3) + 2 / 3, abs=1e-5)
    assert fit.dual(cap).total == approx(0.25, rel=1e-2)


def test_a_bound_on_fisher_information():
    fit = do.maxent(UNIT, do.Probability(0, 0.5) == 0.7, fisher := do.FisherInformation() <= 3)
    assert fit.evaluate(fisher.functional) == approx(3, rel=1e-6)
    assert fit.dual(fisher) > 0


@pytest.mark.parametrize(
    "known",
    [[UNIT, do.Probability(0, 0.5) == 0], [do.Probability(0.5, 1) == 1]],
    ids=["none", "all"],
)
def test_a_probability_of_zero_or_one(known):
    assert do.maxent(*known).density.pdf([0.25, 0.75]) == approx([0, 2], abs=1e-6)


@pytest.mark.parametrize("seed", [6, 7, 10])
def test_eight_laplace_moments_of_a_sample_are_met_as_far_as_rounding_allows(seed):
    rng = np.random.default_rng(seed)
    counts = stats.poisson(3).ppf(rng.uniform(np.exp(-3), 1, 200)).astype(int)
    x = np.add.reduceat(rng.lognormal(0, 0.25, counts.sum()), counts.cumsum() - counts)
    functions = [lambda s, a=1.5 / k: np.exp(-a * s) for k in range(1, 9)]
    fit = do.maxent(do.Support(0, np.inf), do.SampleMoments(x, functions), prior=stats.expon())
    for g in functions:
        assert fit.density.expect(g) == pytest.approx(g(x).mean(), abs=1e-8)


@pytest.mark.parametrize(
    "idle",
    [do.Quantile(0.99) <= 1.5, do.StopLoss(1) <= 0.1, do.Probability(2, 3).between(0, 0.5)],
    ids=str,
)
def test_a_bound_on_a_function_that_is_zero_on_the_support_changes_nothing(idle):
    assert do.maxent(do.Support(0, 1), idle).value == approx(0, abs=1e-9)


def test_a_band_that_lies_between_the_points_of_a_discrete_support():
    fit = do.maxent(do.Support(0, 2, step=1), do.Mean().between(0.6, 0.61))
    assert fit.density.mean() == approx(0.61)


def test_a_function_that_repeats_the_mean_far_from_zero():
    again = do.Expectation(lambda x: (x - 2e7) / 56).between(0.3, 0.5)
    known = do.Support(2e7, 2e7 + 56), do.Mean() == 2e7 + 22
    assert do.maxent(*known, again).value == approx(do.maxent(*known).value, abs=1e-7)


def test_two_tail_means_find_their_own_quantiles():
    tails = {0.9: 0.86, 0.5: 0.69}
    known = [do.TailMean(p) == value for p, value in tails.items()]
    fit = do.maxent(do.Support(0, 1), do.Variance() >= 0.035, *known)
    assert [fit.evaluate(do.TailMean(p)) for p in tails] == approx(list(tails.values()))


def test_the_density_may_jump_at_a_stated_mode():
    # Without the shape, the prior would go on rising beyond the mode, so there it is flat.
    fit = do.maxent(do.Support(0, 1), do.Unimodal(0.5), prior=lambda x: np.exp(8 * x))
    assert fit.value == approx(np.log(np.expm1(4) / 8 + np.exp(6) / 2), abs=1e-3)


def test_a_supremum_that_the_moments_do_not_attain_is_named():
    known = do.Mean() == 0, do.Moment(2) == 1, do.Moment(3) == 0.8, do.Pdf() <= 0.5
    with pytest.raises(do.ConvergenceError, match=r"1\.418939 .* not attained"):
        do.maxent(*known)


def test_a_variance_alone_centres_the_mass_on_a_discrete_support():
    fit = do.maxent(do.Support(150, 180, step=1), do.Variance() <= 10)
    assert fit.density.mean() == approx(165, abs=1e-3)
    assert fit.value == approx(stats.norm(scale=10**0.5).entropy(), abs=1e-5)


def test_a_discrete_prior_is_tilted_far_into_its_tail():
    fit = do.maxent(do.Mean() == 5000, prior=stats.poisson(3))
    assert fit.value == approx(4997 - 5000 * np.log(5000 / 3))


def test_a_distant_prior_is_not_taken_for_an_atom():
    with pytest.raises(do.ConvergenceError, match="too far from the prior"):
        do.maxent(do.Mean() == 1e4, prior=stats.norm())


def test_a_capped_density_jumps_with_its_prior():
    edges, masses = np.array([0, 0.33, 1.33, 1.7, 3]), np.array([0.1, 0.6, 0.1, 0.2])
    fit = do.maxent(do.Pdf() <= 0.5, prior=stats.rv_histogram((masses, edges), density=False))
    assert fit.value == approx(-0.5 * np.log(0.5 / 0.6 * 0.5 / 0.4), abs=2e-5)
