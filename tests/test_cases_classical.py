"""The classical estimators and awkward data, against known answers and optimality conditions."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, optimize, stats

import dens_opt as do
from tests import independent as ind

HALF = do.Support(0, np.inf)
STEPS, LINES = do.Spline(degree=0, knots="data"), do.Spline(degree=1, knots="data")
LOG_LINES = do.LogSpline(degree=1, knots="data")
samples = pytest.mark.parametrize(
    ("n", "ties", "unit"), [(7, False, 1), (300, False, 1e-6), (300, True, 1e6), (3000, False, 1)]
)
directions = pytest.mark.parametrize("sign", [1, -1], ids=["decreasing", "increasing"])


def fit(basis, data, *known, weights=None):
    return do.Problem(basis, do.LogLikelihood(data, weights), known).solve()


def sample(n, ties, unit):
    rng = np.random.default_rng(n)
    x, weights = np.sort(rng.exponential(size=n)), rng.uniform(0.2, 2, n) if ties else np.ones(n)
    return unit * (np.ceil(10 * x) / 10 if ties else x), weights / weights.sum()


def monotone(sign):
    return (HALF, do.Decreasing()) if sign > 0 else (do.Support(-np.inf, 0), do.Increasing())


def majorant_slopes(x, weights):
    """At each observation, the left slope of the least concave majorant."""
    slopes, start, cumulative = np.zeros(x.size), (0, 0), weights.cumsum()
    while (later := x > start[0]).any():
        chords = (cumulative[later] - start[1]) / (x[later] - start[0])
        slopes[later] = chords.max()
        start = x[later][chords.argmax()], cumulative[later][chords.argmax()]
    return slopes


def best_triangle(x, pulls):
    """The greatest slope of the likelihood along a triangular density: 1 at the optimum."""
    ends = np.geomspace(x.min(), 4 * x.max(), 1500)[:, None]
    return (2 * np.maximum(ends - x, 0) / ends**2 @ pulls).max()


def test_grenander_of_five_values():
    density = fit(STEPS, [0.5, 1, 1.5, 4, 8], HALF, do.Decreasing()).density
    assert density.pdf([0.1, 1.5, 1.6, 4, 4.1, 8, 8.1]) == approx(
        [0.4, 0.4, 0.08, 0.08, 0.05, 0.05, 0]
    )


def test_one_value_gives_a_uniform_or_a_triangle():
    flat = fit(STEPS, [2.5], HALF, do.Decreasing()).density
    triangle = fit(LINES, [2.5], HALF, do.Decreasing(), do.Convex()).density
    assert flat.pdf([0, 2.5, 2.6]) == approx([0.4, 0.4, 0])
    assert triangle.pdf([0, 2.5, 5]) == approx([0.4, 0.2, 0], abs=1e-4)


def test_the_log_concave_estimate_of_ten_claims():
    found = fit(LOG_LINES, [141, 16, 46, 40, 351, 259, 317, 1511, 107, 567], do.LogConcave())
    assert (found.value, found.status) == (approx(-6.7562417, abs=1e-7), "optimal")
    assert found.density.support() == approx((16, 1511))


def test_deductibles_and_a_censored_loss():
    losses = do.Sample([3, 6, 4, 12, 20], [3, 6, 4, 12, np.inf], window=([1, 1, 2, 5, 10], np.inf))
    density = fit(do.LogLinear([lambda x: x]), losses, HALF).density
    assert density.pdf([0, 10]) == approx(stats.expon(scale=13 / 2).pdf([0, 10]))


def test_hubers_least_informative_density():
    known = [do.Support(-15, 15), do.Pdf() >= (lambda x: 0.95 * stats.norm.pdf(x))]
    found = do.Problem(do.Spline(cells=160), -do.FisherInformation(), known).solve()
    assert -found.value == approx(0.796, abs=1e-3)


def test_a_zero_has_no_grenander_estimate_until_it_is_rounded():
    gaps = np.append(0, ind.quantiles(stats.expon(scale=200), 189).round())
    with pytest.raises(do.UnboundedError, match=r"observation 0\b.*Sample\.rounded"):
        fit(STEPS, gaps, HALF, do.Decreasing())
    found = fit(STEPS, do.Sample.rounded(gaps, 1), HALF, do.Decreasing())
    masses = found.density.cdf(gaps + 0.5) - found.density.cdf(gaps - 0.5)
    assert found.value == approx(np.log(masses).mean(), abs=1e-8)


@samples
@directions
def test_grenander_is_the_slope_of_the_least_concave_majorant(n, ties, unit, sign):
    x, weights = sample(n, ties, unit)
    found = fit(STEPS, sign * x, *monotone(sign), weights=weights)
    assert unit * found.density.pdf(sign * x) == approx(unit * majorant_slopes(x, weights))
    assert found.status == "optimal"


@samples
@directions
def test_no_triangle_improves_the_convex_estimate(n, ties, unit, sign):
    x, weights = sample(n, ties, unit)
    density = fit(LINES, sign * x, *monotone(sign), do.Convex(), weights=weights).density
    assert best_triangle(x, weights / density.pdf(sign * x)) <= 1 + 1e-6
    grid = np.linspace(0, 4 * x[-1], 400_001)
    heights = density.pdf(sign * grid)
    assert np.diff(heights[::400], 2).min() >= -1e-7 * heights[0]
    assert integrate.trapezoid(heights, grid) == approx(1, abs=1e-5)


@samples
@pytest.mark.parametrize("shape", [2, 0.5])
def test_no_kink_improves_the_log_concave_estimate(n, ties, unit, shape):
    x, weights = sample(n, ties, 1)
    x = x ** (1 / shape) / x[-1] ** (1 / shape)
    density = fit(LOG_LINES, unit * x, do.LogConcave(), weights=weights).density
    grid = np.union1d(x, np.linspace(x[0], x[-1], 400_001))
    fitted = integrate.cumulative_trapezoid(density.cdf(unit * grid), grid, initial=0)
    empirical = np.append(0, np.cumsum(weights.cumsum()[:-1] * np.diff(x)))
    excess = np.interp(x, grid, fitted) - empirical
    assert excess.max() <= 1e-8
    assert excess[-1] == approx(0, abs=1e-8)
    # Equality at every kink is the same as this.
    assert -density.entropy() == approx(weights @ density.logpdf(unit * x), abs=1e-6)
    assert np.diff(density.logpdf(unit * np.linspace(x[0], x[-1], 500)), 2).max() <= 1e-7


@pytest.mark.parametrize(
    ("basis", "shapes"),
    [
        (STEPS, [do.Decreasing()]),
        (LINES, [do.Decreasing(), do.Convex()]),
        (LOG_LINES, [do.LogConcave()]),
    ],
    ids=str,
)
def test_a_moment_bound_composes(basis, shapes):
    x, _ = sample(60, False, 1)
    bounds = [do.Mean() <= 0.7 + step for step in (-1e-3, 0, 1e-3)]
    less, found, more = (fit(basis, x, HALF, *shapes, bound) for bound in bounds)
    assert ind.expect(found.density, lambda t: t, x) == approx(0.7, abs=1e-6)
    assert found.dual(bounds[1]) == approx((more.value - less.value) / 2e-3, rel=1e-3)
    every_knot = type(basis)(degree=basis.degree, knots=x)
    support = do.Support(*found.density.support())
    assert found.value >= fit(every_knot, x, support, *shapes, bounds[1]).value - 1e-7


@pytest.mark.parametrize("seed", [4, 5, 25, 29, 38])
def test_the_convex_estimate_of_small_and_awkward_samples(seed):
    rng, n = np.random.default_rng(seed), [3, 7, 20, 100][seed % 4]
    x = [rng.exponential(size=n), rng.pareto(1, n), rng.uniform(size=n)][seed % 3]
    density = fit(LINES, x, HALF, do.Decreasing(), do.Convex()).density
    assert best_triangle(x, 1 / (n * density.pdf(x))) <= 1 + 1e-6


def test_grenander_stays_exact_on_a_million_values():
    x = np.sort(np.random.default_rng(0).exponential(size=1_000_000))
    widths = np.diff(x, prepend=0)
    slopes = optimize.isotonic_regression(1e-6 / widths, weights=widths, increasing=False).x
    assert np.abs(fit(STEPS, x, HALF, do.Decreasing()).density.pdf(x) / slopes - 1).max() <= 1e-6
