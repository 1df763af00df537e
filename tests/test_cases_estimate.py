"""`estimate`, against known densities and independent checks of what it was told."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do
from tests import independent as ind

HALF, UNIT = do.Support(0, np.inf), do.Support(0, 1)
COUNTS = do.Support(0, np.inf, step=1)
GAMMA = np.random.default_rng(0).gamma(3, size=60)
NORMAL = np.random.default_rng(1).normal(size=200)
GRID = np.linspace(0.01, 15, 1500)
LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
cases = pytest.mark.parametrize


def modes(density, lower, upper):
    x = np.linspace(lower, upper, 2001)
    h = density.pdf(x)
    return x[1:-1][(h[1:-1] > h[:-2]) & (h[1:-1] > h[2:])]


def expect(density, g=np.ones_like, kinks=()):
    """By Gauss rules on cells that grow geometrically, to reach far into power tails."""
    ends = np.geomspace(1e-3, 1e130, 6000)
    edges = np.unique(np.concatenate([-ends, ends, kinks]).clip(*density.support()))
    nodes, weights = np.polynomial.legendre.leggauss(6)
    halves = np.diff(edges)[:, None] / 2
    x = (edges[:-1, None] + halves * (nodes + 1)).ravel()
    return (halves * weights).ravel() @ (density.pdf(x) * g(x))


def hellinger(density, truth):
    x = ind.quantiles(truth, 4000)
    return 1 - np.sqrt(density.pdf(x) / truth.pdf(x)).mean()


def test_cauchy():
    density = do.estimate(ind.quantiles(stats.cauchy, 2000)).density
    assert density.pdf(0) == approx(1 / np.pi, rel=0.05)
    assert density.sf(100) == approx(stats.cauchy.sf(100), rel=0.3)


def test_losses_above_a_threshold():
    losses = ind.quantiles(stats.pareto(1.4), 2000).round(3)
    density = do.estimate(losses, do.Support(1, np.inf), do.Decreasing()).density
    assert 21 < density.ppf(0.99) < 33
    assert 0.0015 < density.sf(50) < 0.007


def test_two_clear_modes():
    rng = np.random.default_rng(0)
    x = np.append(rng.normal(2, 0.25, 97), rng.normal(4.4, 0.4, 175))
    density = do.estimate((60 * x).round() / 60).density
    assert modes(density, 1, 6) == approx([2, 4.4], abs=0.15)
    assert density.pdf(3) < 0.1 * density.pdf([2, 4.4]).min()


@cases(("zeros", "others"), [(72, np.exp(NORMAL)), (20, np.exp(NORMAL).round(2))])
def test_a_point_mass_is_named(zeros, others):
    with pytest.raises(ValueError, match=rf"{zeros}% .* exactly 0: a point mass.*other values"):
        do.estimate(np.append(np.zeros(zeros), others[: 100 - zeros]), HALF)


@cases(
    "known", [[], [HALF], [do.Support(0, 10)], [HALF, do.Decreasing()], [do.LogConcave()]], ids=str
)
@cases("x", [[1, 2.5], [1, 2.5, 3]], ids=len)
def test_two_or_three_values(x, known):
    density = do.estimate(x, *known).density
    assert expect(density) == approx(1, abs=1e-6)
    assert 1 < density.median() < 4
    assert np.isfinite(density.logpdf([1e-6, 5, 9.99])).all()


@cases("x", [[2.5], [2.5] * 20], ids=len)
def test_one_value_alone_says_what_to_add(x):
    with pytest.raises(ValueError, match=r"2\.5.*Support"):
        do.estimate(x)


@cases(
    "known",
    [
        [HALF],
        [HALF, do.Decreasing()],
        [do.Support(0, 5)],
        [do.Variance() == 1],
        [do.FisherInformation() <= 1],
    ],
    ids=str,
)
def test_one_value_with_knowledge(known):
    fit = do.estimate([2.5], *known)
    assert expect(fit.density) == approx(1, abs=1e-6)
    assert 0.05 < fit.density.pdf(2.5) < 1
    assert "optimal" in fit.summary()


@cases(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e6), (-1, 0), (-3, 7)])
@cases(
    ("x", "ends"),
    [(NORMAL, [-np.inf, np.inf]), (np.exp(NORMAL), [0, np.inf]), (GAMMA.round(), [0, 20])],
    ids=["normal", "lognormal", "rounded"],
)
def test_any_unit_offset_and_mirror_image(x, ends, scale, shift):
    plain = do.estimate(x, do.Support(*ends)).density
    moved = do.estimate(scale * x + shift, do.Support(*np.sort(scale * np.array(ends) + shift)))
    at = plain.ppf(LEVELS)
    assert abs(scale) * moved.density.pdf(scale * at + shift) == approx(plain.pdf(at), rel=1e-4)


@cases("form", [list, tuple, np.int32, np.uint8, np.float32, pd.Series, np.flip, do.Sample])
def test_any_container(form):
    x = np.ceil(10 * GAMMA)
    expected = do.estimate(x, HALF).density.pdf(10 * GRID)
    assert do.estimate(form(x), HALF).density.pdf(10 * GRID) == approx(expected)


@cases(
    ("x", "cause"),
    [([1, np.nan], "(?i)nan"), ([1, np.inf], "inf"), ([], "no |empty"), ([1, 2, -1.3], r"-1\.3")],
)
def test_bad_data_are_named(x, cause):
    with pytest.raises(ValueError, match=cause):
        do.estimate(x, HALF)


TRUTHS = {
    "uniform": stats.uniform(),
    "exponential": stats.expon(),
    "pole": stats.gamma(0.5),
    "two poles": stats.beta(0.5, 0.5),
    "zeros": stats.beta(3, 5),
    "lognormal": stats.lognorm(2),
    "pareto": stats.pareto(0.7),
    "t": stats.t(2),
    "laplace": stats.laplace(),
    "two modes": stats.dgamma(5),
}


@cases("truth", TRUTHS.values(), ids=TRUTHS)
def test_close_to_the_truth_and_positive_everywhere(truth):
    density = do.estimate(ind.quantiles(truth, 1000), do.Support(*truth.support())).density
    assert hellinger(density, truth) < 0.003
    far = np.clip([-1e9, -1e3, 1e3, 1e9], *(np.array(truth.support()) + np.array([1e-9, -1e-9])))
    assert np.isfinite(density.logpdf(far)).all()


@cases("gap", [10, 100, 1000])
def test_separate_clusters(gap):
    cluster = ind.quantiles(stats.norm, 200)
    density = do.estimate(np.concatenate([cluster - gap, cluster, cluster + gap])).density
    assert density.pdf([-gap, 0, gap]) == approx(stats.norm.pdf(0) / 3, rel=0.3)


@cases("outlier", [30, 1e3, 1e6, -1e12])
def test_a_far_outlier_leaves_the_bulk_alone(outlier):
    density = do.estimate(np.append(ind.quantiles(stats.norm, 200), outlier)).density
    assert hellinger(density, stats.norm) < 0.02
    assert np.isfinite(density.logpdf(outlier))


@cases(("truth", "on_edge"), [(stats.expon(), [0]), (stats.uniform(), [0, 1])])
def test_data_on_an_edge(truth, on_edge):
    x = np.append(ind.quantiles(truth, 200), on_edge)
    assert do.estimate(x, do.Support(*truth.support())).density.pdf(on_edge) == approx(1, rel=0.2)


@cases("n", [200, 20_000])
@cases(
    ("truth", "step"),
    [(stats.norm(), 0.1), (stats.norm(), 1), (stats.expon(), 0.5), (stats.expon(), 1)],
)
def test_rounding_makes_no_spike(truth, step, n):
    x = step * (ind.quantiles(truth, n) / step).round()
    density = do.estimate(x, do.Support(*truth.support())).density
    at = np.array([0, 0.5, 1, 1.5])
    assert density.pdf(at) == approx(truth.pdf(at), rel=0.2)


@cases(
    "x",
    [
        5 * (ind.quantiles(stats.expon, 1000) / 5).round(),
        np.floor(ind.quantiles(stats.expon(scale=0.4), 1000)),
        np.repeat([1, 2], [50, 50]),
        np.repeat([1, 2], [95, 5]),
        np.repeat([1, 2, 3], [5, 90, 5]),
    ],
    ids=["rounded", "floored", "even", "uneven", "narrow"],
)
def test_coarse_values_are_no_point_mass(x):
    density = do.estimate(x, HALF).density
    assert density.pdf(np.unique(x)).max() * np.diff(np.unique(x)).min() < 10


@cases("step", [1, 1e-6])
def test_heaps_make_no_spike(step):
    truth = stats.norm(40, 10)
    x = step * (ind.quantiles(truth, 3000) / step).round()
    x[::3] = 5 * (x[::3] / 5).round()
    at = np.arange(25, 56)
    assert do.estimate(x).density.pdf(at) == approx(truth.pdf(at), rel=0.1)


MISSES = [
    (do.Decreasing(), lambda d: np.diff(d.pdf(GRID)).max()),
    (do.Convex(), lambda d: -np.diff(d.pdf(GRID), 2).min()),
    (do.LogConcave(), lambda d: np.diff(d.logpdf(GRID), 2).max()),
    (do.Unimodal(), lambda d: ind.unimodality_defect(d.pdf(GRID))),
    (do.Unimodal(4), lambda d: d.pdf(GRID).max() - d.pdf(4)),
    (do.Mean() == 2.5, lambda d: abs(expect(d, lambda x: x) - 2.5)),
    (do.Variance() <= 1, lambda d: expect(d, np.square) - expect(d, lambda x: x) ** 2 - 1),
    (do.Moment(2) >= 20, lambda d: 1 - expect(d, np.square) / 20),
    (do.Probability(0, 1) >= 0.3, lambda d: 0.3 - ind.probability(d, 0, 1)),
    (do.Quantile(0.5) == 2, lambda d: abs(ind.probability(d, 0, 2) - 0.5)),
    (do.StopLoss(5) <= 0.02, lambda d: expect(d, lambda x: np.maximum(x - 5, 0), [5]) - 0.02),
    (do.TailMean(0.9) <= 5, lambda d: d.ppf(0.9 + (np.arange(2000) + 0.5) / 20_000).mean() - 5),
    (do.Entropy() >= 2.2, lambda d: 2.2 + expect(d, d.logpdf)),
    (do.Pdf() <= 0.15, lambda d: d.pdf(GRID).max() - 0.15),
    (do.LogPdf(1) >= -0.5, lambda d: -0.5 - (np.diff(d.logpdf(GRID)) / np.diff(GRID)).min()),
    (do.FisherInformation() <= 0.3, lambda d: 400 * np.sum(np.diff(d.pdf(GRID) ** 0.5) ** 2) - 0.3),
    (do.Roughness(1) <= 0.01, lambda d: 100 * np.sum(np.diff(d.pdf(GRID)) ** 2) - 0.01),
    (do.TotalVariation() <= 0.3, lambda d: np.abs(np.diff(d.pdf(GRID))).sum() - 0.3),
]


@cases(("constraint", "miss"), MISSES, ids=[str(c) for c, _ in MISSES])
@cases("x", [GAMMA, 2 * np.exp(NORMAL[:60])], ids=["light", "heavy"])
def test_a_constraint_is_honoured(x, constraint, miss):
    density = do.estimate(x, HALF, constraint).density
    assert miss(density) < 1e-6
    assert np.isfinite(density.logpdf(GRID)).all()


@cases("known", [[], [do.Support(-10, 16)], [do.Unimodal()]], ids=str)
@cases("x", [GAMMA, 3 + ind.quantiles(stats.t(2), 60)], ids=["skewed", "heavy"])
def test_symmetry(x, known):
    density = do.estimate(x, do.Symmetric(3), *known).density
    assert density.pdf(3 + GRID) == approx(density.pdf(3 - GRID), abs=1e-7)


@cases(
    ("truth", "n", "seed"),
    [(stats.gamma(0.3), 25, 40), (stats.pareto(1), 25, 43), (stats.pareto(1), 2000, 52)],
)
def test_log_concavity_that_the_data_deny(truth, n, seed):
    x, shape = truth.rvs(n, random_state=np.random.default_rng(seed)), do.LogConcave()
    fit = do.estimate(x, do.Support(*truth.support()), shape)
    assert np.diff(fit.density.logpdf(1 + GRID), 2).max() < 1e-6
    assert fit.disagreement(shape) > 2


def test_a_conflict_is_infeasible():
    with pytest.raises(do.InfeasibleError):
        do.estimate(GAMMA / 20, UNIT, do.Decreasing(), do.Mean() >= 0.6)


LIVES = ind.quantiles(stats.gamma(3), 500)
SAMPLES = {
    "censored": do.Sample(LIVES.clip(max=5), np.where(LIVES > 5, np.inf, LIVES)),
    "binned": do.Sample.binned(
        [0, 1, 2, 4, 7, np.inf], np.histogram(LIVES, [0, 1, 2, 4, 7, 99])[0]
    ),
    "rounded": do.Sample.rounded(LIVES.round(), 1),
    "truncated": do.Sample(LIVES[LIVES > 1], window=(1, np.inf)),
}


@cases("sample", SAMPLES.values(), ids=SAMPLES)
def test_samples(sample):
    fit, at = do.estimate(sample, HALF), [1.5, 2, 3, 5]
    assert fit.density.sf(at) == approx(stats.gamma(3).sf(at), abs=0.05)
    assert "optimal" in fit.summary()


@cases("known", [[], [do.LogConcave()], [do.Mean() == 3]], ids=str)
def test_counts(known):
    density, k = (
        do.estimate(ind.quantiles(stats.poisson(3), 300), COUNTS, *known).density,
        np.arange(200),
    )
    assert density.pmf(k) == approx(stats.poisson(3).pmf(k), abs=0.02)
    assert density.pmf(k).sum() == approx(1)
    assert np.isfinite(density.logpmf(k)).all()


@cases(
    ("x", "points"),
    [
        ([1, 2, 2, 3], range(1, 7)),
        ([3], range(1, 7)),
        ([0, 1, 1], [0, 1]),
        ([1, 2, 2, 10], [1, 2, 5, 10, 50]),
        ([4, 5, 5, 6] * 20, range(60)),
    ],
)
def test_unseen_points_keep_some_probability(x, points):
    density = do.estimate(x, do.Support(points=list(points))).density
    assert density.pmf(list(points)).sum() == approx(1)
    assert np.isfinite(density.logpmf(list(points))).all()


def test_the_summary_gives_choices_and_disagreement():
    true, false = do.LogConcave(), do.Mean() <= 2
    fit = do.estimate(LIVES.round(1), HALF, true, false)
    assert fit.disagreement(true) < 2 < 5 < fit.disagreement(false)
    for words in "coordinates", "smoothing", "tails", "rounding to 0.1", "none", "strong":
        assert words in fit.summary()
    with pytest.raises(ValueError):
        fit.disagreement(do.Decreasing())


@cases(
    ("x", "known"),
    [
        (NORMAL, []),
        (np.exp(NORMAL), [HALF]),
        (GAMMA, [HALF, do.Mean() == 2]),
        (GAMMA.round(), [COUNTS]),
        ([2.5], [do.Variance() == 1]),
    ],
)
def test_the_problem_solved_again_gives_the_same_fit(x, known):
    fit = do.estimate(x, *known)
    again, at = fit.problem.solve(), fit.density.ppf(LEVELS)
    assert again.density.pdf(at) == approx(fit.density.pdf(at), rel=1e-4)
    assert again.value == approx(fit.value, abs=1e-6)


@cases("seed", range(12))
@cases("truth", [stats.gamma(0.3), stats.expon(), stats.pareto(1)], ids=["pole", "light", "heavy"])
def test_a_trace_of_a_far_tail_in_the_pilot_does_not_move_the_bulk(truth, seed):
    x = truth.rvs([2, 5, 25][seed % 3], random_state=np.random.default_rng(seed))
    density = do.estimate(x, do.Support(*truth.support())).density
    assert density.cdf(x.max()) > 0.4
    assert density.cdf(x.min()) < 0.6


@pytest.mark.parametrize(
    ("law", "seed"),
    [
        (stats.gamma(0.4), 73),
        (stats.gamma(0.2), 60),
        (stats.weibull_min(0.3), 4),
        (stats.beta(0.2, 2), 2),
    ],
)
def test_a_steep_pole_at_an_end_is_followed(law, seed):
    x = law.rvs(300, random_state=np.random.default_rng(seed))
    fit = do.estimate(x, do.Support(*law.support()))
    assert stats.kstest(x, fit.density.cdf).pvalue > 0.1
    assert do.distance(fit, law, "hellinger") < 0.1


@cases("support, spread", [(COUNTS, 0), (HALF, 1)])
def test_a_mean_above_the_samples_is_met_by_the_bulk(support, spread):
    rng = np.random.default_rng(0)
    x = rng.poisson(8, 200) + spread * rng.random(200)
    known = do.Mean() == x.mean() + 0.9
    fit = do.estimate(x, support, known)
    assert fit.density.median() > np.median(x) - spread / 2
    assert fit.density.std() == approx(x.std(), rel=0.2)
    # That of a normal location, at four and a half standard errors.
    assert fit.disagreement(known) == approx(200 * 0.9**2 / (2 * x.var()), rel=0.25)


def test_no_replicate_meets_a_known_mean_with_far_mass():
    x = np.random.default_rng(0).poisson(8, 60)
    fit = do.estimate(x, COUNTS, do.Mean() == x.mean() - 0.01)
    error = fit.bootstrap(20, rng=0).standard_error(do.Variance())
    assert error == approx(x.var() * np.sqrt(2 / 60), rel=0.5)


@pytest.mark.parametrize(
    "law", [stats.zipf(1.8), stats.nbinom(0.3, 0.001), stats.betabinom(1000, 0.3, 0.3)]
)
def test_counts_over_a_wide_range_keep_their_first_points(law):
    x, first = law.rvs(20_000, random_state=0), law.support()[0] + np.arange(4)
    density = do.estimate(x, do.Support(*law.support(), step=1)).density
    assert density.pmf(first) == approx(law.pmf(first), abs=0.01)


def test_points_over_many_decades_keep_their_shares():
    points, counts = [0, 1, 2, 5, 10, 100, 1e3, 1e4, 1e6], np.array([3, 2, 2, 3, 1, 2, 1, 1, 1])
    fit = do.estimate(do.Sample(points, weights=1000 * counts), do.Support(points=points))
    assert fit.density.pmf(points) == approx(counts / 16, abs=0.005)


@pytest.mark.parametrize("share", [0.3, 0.7])
@pytest.mark.parametrize("step", [None, 1])
def test_many_zeros_among_rounded_values_or_counts_keep_their_share(share, step):
    rng = np.random.default_rng(0)
    x = np.round(rng.gamma(3, 100, 2000)) * (rng.random(2000) > share)
    fit = do.estimate(x if step else do.Sample.rounded(x, 1), do.Support(0, np.inf, step=step))
    assert fit.density.cdf([0.5, 300]) == approx([np.mean(x == 0), np.mean(x <= 300)], abs=0.02)


def test_ties_are_rounded_within_their_windows():
    rng, law = np.random.default_rng(0), stats.gamma(3)
    x, entry = law.rvs(20_000, random_state=rng), rng.integers(0, 5, 20_000)
    sample = do.Sample(np.round(x[x > entry]), window=(entry[x > entry], np.inf))
    density = do.estimate(sample, do.Support(0, np.inf)).density
    assert density.cdf([1, 2, 3, 5]) == approx(law.cdf([1, 2, 3, 5]), abs=0.02)


def test_a_row_censored_at_the_start_of_the_support_says_nothing():
    x, half = np.random.default_rng(0).gamma(3, size=200), do.Support(0, np.inf)
    density = do.estimate(do.Sample(np.append(x, 0), np.append(x, np.inf)), half).density
    assert density.cdf(x) == approx(do.estimate(x, half).density.cdf(x), abs=1e-3)


def test_many_narrow_windows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=25_000)
    start = x - 0.1 * rng.random(x.size)
    density = do.estimate(do.Sample(x, window=(start, start + 0.1))).density
    assert density.cdf([-1, 0, 1]) == approx(stats.norm.cdf([-1, 0, 1]), abs=0.15)


def test_counts_that_are_mostly_zero_have_a_standard_error():
    x = np.repeat([0, 1, 2], [900, 90, 10])
    fit = do.estimate(x, do.Support(0, np.inf, step=1))
    assert fit.standard_error(do.Mean()) == approx(stats.sem(x), rel=0.1)


def test_standard_errors_on_uneven_points():
    points = [0, 0.1, 0.3, 7, 100]
    x = np.repeat(points, 400)
    fit = do.estimate(x, do.Support(points=points))
    assert fit.standard_error(do.Mean(), "delta") == approx(stats.sem(x), rel=0.1)
