"""Censored, binned, rounded and truncated data."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do
from tests import independent as ind

INF, HALF = np.inf, do.Support(0, np.inf)
X, EXPONENTIAL = ind.quantiles(stats.gamma(3), 80), do.LogLinear([lambda x: x])
BASES = [do.Spline(), do.LogSpline(), do.Fourier(), do.Kernel(), do.Wavelet(level=2)]
ROWS = {
    "right": (X.clip(max=5), np.where(X > 5, INF, X), (-INF, INF)),
    "left": (np.where(X < 2, -INF, X), X.clip(min=2), (-INF, INF)),
    "interval": (np.floor(X), np.floor(X) + 1 + np.arange(80) % 2, (-INF, INF)),
    "truncated": (X, X, (np.arange(80) % 2 * X / 2, INF)),
}


def fit(basis, data, *known):
    return do.Problem(basis, do.LogLikelihood(data), known).solve()


@pytest.mark.parametrize("basis", BASES, ids=str)
@pytest.mark.parametrize("kind", ROWS)
def test_the_value_is_the_weighted_likelihood_of_the_rows(basis, kind):
    (lower, upper, window), weights = ROWS[kind], 1 + np.arange(80) % 3
    support = do.Support(0, 12)
    found = fit(basis, do.Sample(lower, upper, weights, window), support)

    def likelihood(h):
        seen = np.where(lower == upper, h.pdf(X), h.cdf(upper) - h.cdf(lower))
        return np.average(np.log(seen / (h.cdf(window[1]) - h.cdf(window[0]))), weights=weights)

    assert found.value == approx(likelihood(found.density), abs=1e-7)
    assert found.value > likelihood(stats.gamma(3)) - 0.03


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_closed_forms_of_the_exponential(unit):
    lower, upper, _ = ROWS["right"]
    censored = fit(EXPONENTIAL, do.Sample(unit * lower, unit * upper), HALF)
    assert censored.density.mean() / unit == approx(lower.sum() / (X <= 5).sum())
    truncated = fit(EXPONENTIAL, do.Sample(unit * X[X > 2], window=(2 * unit, INF)), HALF)
    assert truncated.density.mean() / unit == approx(X[X > 2].mean() - 2)
    rounded = fit(EXPONENTIAL, do.Sample.rounded(unit * (np.floor(X) + 0.5), unit), HALF)
    assert rounded.density.mean() / unit == approx(1 / np.log1p(1 / np.floor(X).mean()))


def test_bins_give_the_histogram():
    edges, counts = np.array([0, 25, 50, 500, 2000]), np.array([30, 31, 0, 39])
    basis = do.Spline(degree=0, knots="data")
    density = fit(basis, do.Sample.binned(edges, counts), HALF).density
    assert np.diff(density.cdf(edges)) == approx(counts / 100, abs=1e-6)


def test_right_censoring_gives_kaplan_meier():
    sample = do.Sample([0, 1, 2, 2, 3], [1, INF, 3, INF, 4])
    density = fit(do.Spline(degree=0, knots="data"), sample, HALF).density
    assert density.sf([1, 3, 4]) == approx([0.8, 0.4, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("sample", "note"),
    [
        (do.Sample(*ROWS["right"][:2]), "the shape above 5"),
        (do.Sample(*ROWS["left"][:2]), "the shape below 2"),
        (do.Sample(X[X > 2], window=(2, INF)), "the mass in [0, 2]"),
        (do.Sample.binned([0, 1, 5], [3, 4]), "the shape between neighbouring ends"),
    ],
)
def test_the_summary_says_what_is_not_identified(sample, note):
    assert f"do not identify {note}" in fit(EXPONENTIAL, sample, HALF).summary()


def test_exact_rows_are_plain_data():
    found = fit(do.Spline(), do.Sample(X, X), HALF)
    assert found.value == approx(fit(do.Spline(), X, HALF).value)
    assert "identify" not in found.summary()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: do.Sample([1, 3], [2, 2]), "row 1.*empty"),
        (lambda: do.Sample([1, 3], [2, np.nan]), "NaN.*open end"),
        (lambda: do.Sample([1, 3], [2, 4, 5]), "3 entries for 2 rows"),
        (lambda: do.Sample([1, 3], weights=[1, -1]), "negative"),
        (lambda: do.Sample([1, 3], window=(2, INF)), "row 0.*outside its window"),
        (lambda: do.Sample([1, 3], window=(4, 0)), "empty window"),
        (lambda: do.Sample.binned([0, 1], [1, 2]), "3 edges"),
        (lambda: do.Sample.binned([0, 1, 2], [0, 0]), "zero|positive"),
        (lambda: do.Sample.rounded([1], 0), "step"),
        (lambda: do.LogLikelihood(do.Sample([1]), [1]), "weights"),
        (lambda: fit(do.Spline(), do.Sample([1, -3], [2, -2]), HALF), "-3 and -2"),
        (lambda: fit(do.Spline(), stats.norm(), HALF), "mass 0.5 outside"),
    ],
)
def test_bad_input_is_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_the_likelihood_of_a_distribution_gives_its_projection():
    found = fit(do.LogLinear([lambda x: x, np.square]), stats.gamma(3))
    assert (found.density.mean(), found.density.var()) == approx((3, 3))
    assert found.value == approx(-stats.norm(scale=3**0.5).entropy())


@pytest.mark.parametrize("basis", BASES, ids=str)
def test_the_likelihood_of_a_distribution_is_an_expectation(basis):
    truth = stats.beta(2, 3)
    found = fit(basis, truth, do.Support(0, 1))
    assert found.value == approx(
        ind.quad(lambda x: truth.pdf(x) * found.density.logpdf(x), truth), abs=1e-7
    )
    assert -truth.entropy() - 0.01 < found.value <= -truth.entropy() + 1e-7


@pytest.mark.parametrize("start", [1, 0.6, 1e-3])
def test_a_window_on_a_lattice_holds_just_its_points(start):
    counts = np.random.default_rng(0).geometric(0.3, 300).astype(float)
    sample, whole = do.Sample(counts, window=(start, np.inf)), do.Support(0, np.inf, step=1)
    fit = do.Problem(do.LogLinear([lambda x: x]), do.LogLikelihood(sample), [whole]).solve()
    assert fit.density.mean() == pytest.approx(counts.mean() - 1)
    density = do.estimate(sample, whole).density
    assert density.pmf(1) / density.sf(0) == pytest.approx(np.mean(counts == 1), abs=0.03)


def test_estimate_keeps_the_point_below_a_censored_tail():
    counts = np.random.default_rng(0).poisson(3, 2000)
    sample = do.Sample(np.minimum(counts, 3), np.where(counts > 3, np.inf, counts))
    density = do.estimate(sample, do.Support(0, np.inf, step=1)).density
    assert density.pmf(3) == pytest.approx(np.mean(counts == 3), abs=0.02)


def test_a_bin_may_end_on_the_first_point():
    counts, edges = np.array([40, 25, 15, 20]), [-1, 0, 1, 2, np.inf]
    data, whole = do.LogLikelihood(do.Sample.binned(edges, counts)), do.Support(0, np.inf, step=1)
    fit = do.Problem(do.LogLinear([lambda x: x]), data, [whole]).solve()
    assert fit.density.mean() == pytest.approx(counts @ np.arange(4) / counts[:3].sum())
