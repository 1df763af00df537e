"""Densities go into SciPy, and SciPy's distributions come in."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

import dens_opt as do
from tests.kinds import X, fit, identity

CONTINUOUS = ["estimate", "steps", "asinh", "gamma"]
NAMES = {"cdf": "cdf", "ccdf": "sf", "logcdf": "logcdf", "logccdf": "logsf"}


@pytest.mark.parametrize("kind", [*CONTINUOUS, "counts", "die"])
def test_the_random_variable_is_the_same_distribution(kind):
    d = fit(kind).density
    variable, x, q = d.to_scipy(), np.array([-1, 1, 2, 2.5, 5, 40]), np.array([1e-9, 0.3, 0.9])
    height = "logpmf" if hasattr(d, "pmf") else "logpdf"
    for theirs, ours in {**NAMES, height: height}.items():
        assert getattr(variable, theirs)(x) == approx(getattr(d, ours)(x))
    assert (*variable.icdf(q), *variable.iccdf(q)) == approx((*d.ppf(q), *d.isf(q)))
    ours = d.mean(), d.var(), d.entropy(), d.median(), *d.support()
    theirs = variable.mean(), variable.variance(), variable.entropy(), variable.median()
    assert (*theirs, *variable.support()) == approx(ours)
    assert variable.sample(4000, rng=0).mean() == approx(d.mean(), abs=4 * d.std() / 60)


@pytest.mark.parametrize("kind", CONTINUOUS)
def test_it_can_be_truncated_and_mixed(kind):
    d = fit(kind).density
    mass = d.cdf(3.9) - d.cdf(2.1)
    cut = stats.truncate(d.to_scipy(), 2.1, 3.9)
    assert cut.pdf(3) == approx(d.pdf(3) / mass)
    assert cut.mean() == approx(integrate.quad(lambda x: x * d.pdf(x), 2.1, 3.9)[0] / mass)
    mixed = stats.Mixture([d.to_scipy(), stats.Normal()], weights=[0.25, 0.75])
    assert mixed.cdf(1) == approx(0.25 * d.cdf(1) + 0.75 * stats.norm.cdf(1))
    assert mixed.mean() == approx(0.25 * d.mean())


def test_the_variance_is_exact_far_from_zero():
    d = fit("far away").density
    assert d.to_scipy().variance() == approx(d.var(), rel=1e-6)


def test_points_that_scipy_cannot_hold_are_refused():
    with pytest.raises(ValueError, match=r"whole numbers.*0\.1"):
        fit("listed").density.to_scipy()


def test_kstest_and_probplot_agree_with_scipys_own_normal():
    ours, theirs = fit("normal").density, stats.norm(3, 2)
    assert stats.kstest(X, ours.cdf).pvalue == approx(stats.kstest(X, theirs.cdf).pvalue)
    assert stats.probplot(X, dist=ours)[1] == approx(stats.probplot(X, dist=theirs)[1])


def test_a_discrete_density_is_zero_at_infinity():
    assert fit("poisson prior").density.pmf([-np.inf, np.inf]) == approx([0, 0])


def normal(mu, sigma):
    return stats.Normal(mu=mu, sigma=sigma)


SOURCES = {
    "frozen": lambda: stats.gamma(3),
    "new": lambda: normal(3, 2),
    "made": lambda: stats.make_distribution(stats.gamma)(a=3),
    "truncated": lambda: stats.truncate(normal(3, 2), 0, 9),
    "mixture": lambda: stats.Mixture([normal(1, 1), normal(5, 1)], weights=[0.4, 0.6]),
    "shifted": lambda: 2 * normal(0, 1) + 3,
    "folded": lambda: stats.abs(normal(1, 3)),
    "lognormal": lambda: stats.exp(normal(1.2, 0.4)),
    "round trip": lambda: fit("estimate").density.to_scipy(),
}
each_source = pytest.mark.parametrize("name", SOURCES)


def assert_tilted(density, source):
    x = np.linspace(0.5, 8, 9)
    assert np.diff(density.logpdf(x) - source.logpdf(x), 2) == approx(0, abs=1e-9)
    assert density.mean() == approx(2.5)


@each_source
def test_a_distribution_serves_as_a_prior_and_a_base(name):
    source = SOURCES[name]()
    assert_tilted(do.maxent(do.Mean() == 2.5, prior=source).density, source)
    support = do.Support(*map(float, source.support()))
    problem = do.Problem(do.LogLinear([identity], source), do.LogLikelihood([1, 2, 3, 4]), support)
    assert_tilted(problem.solve().density, source)


@each_source
def test_a_distribution_serves_as_data(name):
    source = SOURCES[name]()
    support = do.Support(*map(float, source.support()))
    fitted = do.Problem(do.LogSpline(), do.LogLikelihood(source), support).solve()
    assert fitted.density.mean() == approx(source.mean(), rel=1e-5)


@each_source
@np.errstate(all="ignore")
def test_a_distribution_serves_as_a_reference(name):
    source, d, x = SOURCES[name](), fit("cubic").density, np.linspace(-15, 30, 22501)
    gap = np.abs(d.cdf(x) - source.cdf(x)).max()
    assert d.evaluate(do.Distance(source, "kolmogorov")) == approx(gap, abs=1e-5)
    x = x[x != 0]
    top = np.abs(d.pdf(x) - source.pdf(x)).max()
    assert d.evaluate(do.Distance(source, "sup")) == approx(top, abs=1e-3)


@pytest.mark.parametrize("prior", [stats.binom(10, 0.4), stats.Binomial(n=10, p=0.4)])
def test_a_tilted_binomial_is_binomial(prior):
    tilted = do.maxent(do.Mean() == 2.5, prior=prior).density
    assert tilted.pmf(np.arange(11)) == approx(stats.binom(10, 0.25).pmf(np.arange(11)))


def test_a_lognormal_prior_has_no_mass_at_zero():
    assert fit("lognormal prior").density.cdf(0) == 0


def test_a_gaussian_kde_serves_as_a_function():
    kde = stats.gaussian_kde(X)
    assert_tilted(do.maxent(do.Mean() == 2.5, prior=kde).density, kde)


@pytest.mark.parametrize(
    ("prior", "message"), [(stats.Normal, "is a class"), (normal([1, 2], 1), "pair of numbers")]
)
def test_what_is_not_one_distribution_is_refused(prior, message):
    with pytest.raises(TypeError, match=message):
        do.Entropy(prior)


@pytest.mark.parametrize(("end", "mean"), [(5, 1.5), (np.inf, 400)])
def test_a_discrete_mode_at_an_end_is_kept(end, mean):
    assert do.maxent(do.Support(0, end, step=1), do.Mean() == mean).density.to_scipy().mode() == 0


def test_discrete_central_moments_keep_their_digits_far_from_zero():
    X = do.maxent(do.Support(1e9, np.inf, step=1), do.Mean() == 1e9 + 3).density.to_scipy()
    _, variance, skewness, excess = stats.geom(1 / 4).stats("mvsk")
    found = X.variance(), X.skewness(), X.kurtosis()
    assert found == approx((variance, skewness, excess + 3), rel=1e-5)
