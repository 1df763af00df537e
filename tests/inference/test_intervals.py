"""Profile and bootstrap intervals, against independent computations."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import dens_opt as do

HALF_LINE = do.Support(0, np.inf)
X = np.random.default_rng(0).gamma(3, size=80)
FALLING = np.random.default_rng(0).exponential(size=150)
LIKELIHOOD, MOMENTS = do.LogLikelihood(X), do.SampleMoments(X, [lambda x: x, np.log])
TAIL = do.Probability(6, np.inf)


def roots(f, lower, centre, upper):
    return optimize.brentq(f, lower, centre), optimize.brentq(f, centre, upper)


def test_the_profile_of_an_exponential_is_the_likelihood_ratio_interval():
    fit, mean = do.Problem(do.LogLinear([lambda x: x]), LIKELIHOOD, [HALF_LINE]).solve(), X.mean()

    def excess(m):
        return 2 * X.size * (np.log(m / mean) + mean / m - 1) - stats.chi2(1).ppf(0.9)

    ends = np.array(roots(excess, 1, mean, 9))
    assert fit.interval(do.Mean(), 0.9, "profile") == pytest.approx(ends)
    assert fit.interval(TAIL, 0.9, "profile") == pytest.approx(np.exp(-6 / ends))
    assert fit.interval(do.Quantile(0.5), 0.9, "profile") == pytest.approx(ends * np.log(2))
    assert fit.band(0, 0.9, "profile") == pytest.approx(1 / ends[::-1])


def test_the_profile_of_a_censored_quantile_survives_steps_of_infinite_mass():
    sample = do.LogLikelihood(do.Sample(X.clip(0, 5), np.where(X > 5, np.inf, X)))
    gammas = do.LogLinear([lambda x: x, np.log])
    fit = do.Problem(gammas, sample, [HALF_LINE]).solve()
    for end in fit.interval(do.Quantile(0.9), method="profile"):
        held = do.Problem(gammas, sample, [HALF_LINE, do.Quantile(0.9) == end]).solve()
        assert 2 * X.size * (fit.value - held.value) == pytest.approx(3.841459, rel=1e-4)


def test_the_profile_of_sample_moments_is_owens_empirical_likelihood():
    def excess(mean):
        gaps = X - mean
        limits = -0.999 / gaps.max(), -0.999 / gaps.min()
        tilt = optimize.brentq(lambda t: np.sum(gaps / (1 + t * gaps)), *limits)
        return 2 * np.log1p(tilt * gaps).sum() - stats.t(X.size / 4).ppf(0.975) ** 2

    expected = roots(excess, 2, X.mean(), 4)
    assert do.maxent(HALF_LINE, MOMENTS).interval(do.Mean()) == pytest.approx(expected, rel=1e-5)


def test_the_profile_of_estimated_moments_is_over_their_ellipse():
    fit = do.maxent(do.EstimatedMoments([do.Mean(), do.Variance()], [3, 4], np.diag([0.04, 0.5])))
    angles = np.linspace(0, 2 * np.pi, 10_000)
    mean, variance = 3 + 0.392 * np.cos(angles), 4 + 1.96 * np.sqrt(0.5) * np.sin(angles)
    tails = stats.norm(mean, np.sqrt(variance)).sf(6)
    assert fit.interval(TAIL) == pytest.approx((tails.min(), tails.max()), rel=2e-3)


def test_a_profile_sees_past_the_slack_of_a_band():
    x = FALLING / FALLING.mean() * 1.02
    fit = do.maxent(do.SampleMoments(x, lambda x: x, tolerance=0.05), prior=stats.expon())
    lower, upper = fit.interval(do.Mean(), method="profile")
    assert fit.density.mean() == pytest.approx(1)
    assert lower < 0.96 and upper > 1.1


FITS = {
    "maxent": lambda: do.maxent(HALF_LINE, MOMENTS),
    "log spline": lambda: do.Problem(do.LogSpline(), LIKELIHOOD, [HALF_LINE]).solve(),
    "spline": lambda: do.Problem(
        do.Spline(cells=8), LIKELIHOOD, [do.Support(0, 14), do.Unimodal(2)]
    ).solve(),
    "knots at the data": lambda: do.Problem(
        do.LogSpline(degree=1, knots="data"), LIKELIHOOD, [do.LogConcave()]
    ).solve(),
    "estimate": lambda: do.estimate(X, HALF_LINE),
    "estimate with a shape": lambda: do.estimate(X, HALF_LINE, do.Unimodal()),
    "estimate of rounded data": lambda: do.estimate(do.Sample.rounded(X.round(), 1), HALF_LINE),
    "estimate of counts": lambda: do.estimate(X.round(), do.Support(0, np.inf, step=1)),
    "estimate with weights": lambda: do.estimate(do.Sample(X, weights=np.full(80, 0.3)), HALF_LINE),
    "likelihood as a constraint": lambda: do.Problem(
        do.LogLinear([lambda x: x, np.log]),
        0.01 * do.Entropy() + LIKELIHOOD,
        [LIKELIHOOD >= -9, HALF_LINE],
    ).solve(),
}


@pytest.mark.parametrize("name", FITS)
def test_the_bootstrap_of_a_mean_has_the_samples_spread(name):
    replicates, x = FITS[name]().bootstrap(100, rng=0), X.round() if "counts" in name else X
    assert len(replicates.densities) == 100 and not replicates.failures
    assert replicates.standard_error(do.Mean()) == pytest.approx(stats.sem(X), rel=0.25)
    expected = stats.norm(x.mean(), stats.sem(x)).interval(0.8)
    assert replicates.interval(do.Mean(), 0.8) == pytest.approx(expected, abs=0.6 * stats.sem(X))


@pytest.mark.parametrize("name", list(FITS)[:7])
def test_a_profile_of_the_mean_is_near_students_interval(name):
    expected = stats.t(79, X.mean(), stats.sem(X)).interval(0.95)
    found = FITS[name]().interval(do.Mean(), method="profile")
    assert found == pytest.approx(expected, abs=0.7 * stats.sem(X))


@pytest.mark.parametrize("end", [7, 14], ids=["full cells", "empty cells"])
def test_a_replicate_is_the_fit_to_its_weights(end):
    def problem(weights=None):
        known = [do.Support(0, end), do.Decreasing().on(3, end), do.Mean() <= 3]
        return do.Problem(do.LogSpline(cells=6, span=(0, end)), do.LogLikelihood(x, weights), known)

    x, grid = np.sort(X), np.linspace(0, 6.5, 30)
    estimator = problem().solve()._estimator
    for weights in np.random.default_rng(1).dirichlet(np.ones(80), 5):
        with np.errstate(all="ignore"):
            (statement,) = estimator.statements([weights[None]])
            warm = estimator.refit(statement, estimator.start)[0].density
        assert warm.pdf(grid) == pytest.approx(problem(weights).solve().density.pdf(grid), abs=1e-3)


def test_resampling_an_estimate_chooses_its_smoothing_anew():
    x = np.sort(np.random.default_rng(3).normal(size=60) + np.repeat([-1.2, 1.2], 30))
    pilot, grid = do.estimate(x)._pilot, np.linspace(-3, 3, 25)
    apart = np.where(np.abs(x) < 0.7, 0.2, 1.0)
    for counts in apart, 1.4 - apart:
        counts = counts * 60 / counts.sum()
        with np.errstate(all="ignore"):
            quick = pilot.average.reweighted(counts[None], np.empty(0), pilot.reading(grid))[0]
        cold = do.estimate(do.Sample(x, weights=counts))
        assert np.abs(quick - cold.density.pdf(grid)).max() < 0.04
        assert np.abs(quick - pilot.average.pdf(grid)).max() > 0.05


def test_replicates_search_for_the_mode_anew():
    known = [do.Support(0, 14), do.Unimodal()]
    fit = do.Problem(do.Spline(cells=14, degree=1), LIKELIHOOD, known).solve()
    densities = fit.bootstrap(20, rng=0).densities
    assert len({round(density.mode()) for density in densities}) > 1
    for density in densities:
        signs = np.sign(np.diff(density.pdf(np.arange(15))).round(5))
        assert (np.diff(signs[signs != 0]) <= 0).all()


def test_grenander_is_resampled_from_a_smooth_fit_and_covers():
    def holds(seed):
        x = do.LogLikelihood(np.random.default_rng(seed).exponential(size=200))
        steps = do.Spline(degree=0, knots="data")
        replicates = do.Problem(steps, x, [HALF_LINE, do.Decreasing()]).solve().bootstrap(39, seed)
        assert len({density.support() for density in replicates.densities}) == 39
        lower, upper = replicates.band([0.5, 1, 1.5], 0.9)
        return (lower < stats.expon.pdf([0.5, 1, 1.5])) & (stats.expon.pdf([0.5, 1, 1.5]) < upper)

    assert 0.8 <= np.mean([holds(seed) for seed in range(25)]) < 1


@pytest.mark.parametrize("method", [None, "delta", "profile"])
def test_intervals_keep_to_the_range_of_what_they_bound(method):
    fit, rare = (
        do.maxent(HALF_LINE, do.SampleMoments(X[:8], [lambda x: x, np.log])),
        do.Probability(12, np.inf),
    )
    lower, upper = fit.interval(rare, method=method, rng=0)
    assert 0 <= lower < fit.evaluate(rare) < upper <= 1
    assert fit.interval(1 - rare, method=method, rng=0) == pytest.approx((1 - upper, 1 - lower))
    lower, upper = fit.band([-1, 12], method=method, rng=0)
    assert lower[0] == upper[0] == 0 <= lower[1] < upper[1]


@pytest.mark.parametrize("method", [None, "profile"])
def test_intervals_keep_to_a_stated_bound(method):
    fit = do.estimate(X, HALF_LINE, do.Mean() <= 2.8)
    lower, upper = fit.interval(do.Mean(), method=method, rng=0)
    assert 2.3 < lower < 2.75 and upper == pytest.approx(2.8, abs=1e-5)


def test_a_simultaneous_band_holds_whole_replicates():
    fit, x = FITS["maxent"](), np.linspace(-1, 9, 41)
    replicates = fit.bootstrap(500, rng=0)
    fresh = np.array([density.pdf(x) for density in fit.bootstrap(500, rng=1).densities])
    shares = [
        ((lower <= fresh) & (fresh <= upper)).all(axis=1).mean()
        for lower, upper in (replicates.band(x, 0.8, joint) for joint in (False, True))
    ]
    assert shares[0] < 0.65 and 0.75 < shares[1] < 0.88


def test_failed_replicates_are_counted_and_reported():
    # On the half line these two moments have a maximum only while the spread is under the mean.
    x = (FALLING + 0.1) ** 1.02
    fit = do.maxent(HALF_LINE, do.SampleMoments(x, [lambda x: x, np.square]))
    with pytest.warns(RuntimeWarning, match=r"\d+ of 50 bootstrap replicates failed .*Unbounded"):
        replicates = fit.bootstrap(50, rng=0)
    assert replicates.failures and len(replicates.failures) + len(replicates.densities) == 50


def test_a_discrete_quantile_is_resampled():
    fit = do.maxent(do.Support(0, np.inf, step=1), do.SampleMoments(X.round(), lambda x: x))
    lower, upper = fit.interval(do.Quantile(0.9), rng=0)
    assert lower < upper and lower.is_integer() and upper.is_integer()
    with pytest.raises(ValueError, match="moves in steps"):
        fit.interval(do.Quantile(0.9), method="delta")


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.floats(-8, 8), st.floats(-1e3, 1e3))
def test_an_interval_moves_with_the_unit_and_the_origin(power, shift):
    def interval(x):
        return np.array(do.estimate(x).bootstrap(39, rng=0).interval(do.Quantile(0.75)))

    scale = 10.0**power
    assert interval(scale * (X + shift)) / scale - shift == pytest.approx(interval(X), abs=1e-3)


def test_a_fit_still_pickles_after_it_has_been_asked():
    fit = FITS["estimate"]()
    ends = fit.interval(TAIL, 0.5, "profile")
    assert pickle.loads(pickle.dumps(fit)).interval(TAIL, 0.5, "profile") == ends


@pytest.mark.parametrize(
    ("ask", "error", "words"),
    [
        (lambda fit: fit.interval(TAIL, 95), ValueError, "level"),
        (lambda fit: fit.interval(TAIL, method="jackknife"), ValueError, "delta, bootstrap"),
        (lambda fit: fit.standard_error(do.Mean), TypeError, "functional"),
        (lambda fit: fit.band([1, np.nan]), ValueError, "NaN"),
        (lambda fit: fit.bootstrap(10**9), ValueError, "replicates"),
        (lambda fit: fit.bootstrap(20).interval(TAIL, 0.99), ValueError, "199 replicates"),
        (lambda _: do.maxent(HALF_LINE, do.Mean() == 2).interval(TAIL), ValueError, "from data"),
        (lambda _: do.estimate([2.5], HALF_LINE).interval(TAIL), ValueError, "spread"),
        (lambda _: do.EstimatedMoments([do.Mean()], [1], [[-1]]), ValueError, "semidefinite"),
        (lambda _: do.EstimatedMoments([do.Mean()], [1], np.eye(2)), ValueError, "1 by 1"),
        (lambda _: do.EstimatedMoments([do.Entropy()], [1], 1), TypeError, "expectations"),
    ],
)
def test_bad_questions_name_their_cause(ask, error, words):
    with pytest.raises(error, match=words):
        ask(FITS["maxent"]())


def test_changes_made_in_cvxpy_are_not_resampled_away():
    import cvxpy as cp

    form = do.Problem(do.Spline(cells=5), LIKELIHOOD, [do.Support(0, 14)]).to_cvxpy()
    u = form.coefficients
    extended = cp.Problem(form.problem.objective, [*form.problem.constraints, u[0] == u[1]])
    extended.solve(solver="CLARABEL")
    with pytest.raises(ValueError, match="cvxpy"):
        form.fit(extended).interval(do.Mean())


@pytest.mark.parametrize("basis", [do.Spline(), do.LogSpline()], ids=repr)
def test_a_category_that_was_not_seen_is_not_ruled_out(basis):
    rolls = do.LogLikelihood([1, 1, 2, 2, 2, 3, 3, 1, 2, 4])
    fit = do.Problem(basis, rolls, [do.Support(1, 6, step=1)]).solve()
    expected = 0, 1 - np.exp(-3.841459 / 20)
    assert fit.interval(do.Probability(4.5, 6)) == pytest.approx(expected, abs=1e-4)
    assert fit.band(5) == pytest.approx(expected, abs=1e-4)


def test_replicates_keep_an_equality_whatever_their_tails():
    fit = do.estimate(np.random.default_rng(0).gamma(3, size=100), HALF_LINE, do.Mean() == 3)
    assert fit.bootstrap(60, rng=0).values(do.Mean()) == pytest.approx(3, abs=1e-3)


def test_an_empirical_profile_keeps_its_width_far_from_zero():
    def interval(origin):
        moments = do.SampleMoments(X + origin, [lambda x: x])
        return np.subtract(do.maxent(do.Support(origin), moments).interval(do.Mean()), origin)

    assert interval(1.7e9) == pytest.approx(interval(0), rel=1e-5)


@pytest.mark.parametrize("x", [40, 55, 70])
def test_a_profile_follows_a_far_tail(x):
    fit = do.Problem(do.LogLinear([lambda x: x]), LIKELIHOOD, [HALF_LINE]).solve()
    means = np.array(fit.interval(do.Mean(), method="profile"))
    tail, ends = do.Probability(x, np.inf), np.exp(-x / means)
    assert fit.interval(tail, method="profile") == pytest.approx(ends, rel=1e-3, abs=0)
    assert fit.interval(-tail, method="profile") == pytest.approx(-ends[::-1], rel=1e-3, abs=0)
    assert fit.band(x, method="profile") == pytest.approx(ends / means, rel=1e-3, abs=0)
    below = fit.interval(do.Cdf().at(x), method="profile")
    assert 1 - below[0] == pytest.approx(ends[1], rel=1e-3, abs=0)


@pytest.mark.parametrize("x", [5, 15])
def test_a_tail_that_the_fit_all_but_lacks_is_not_ruled_out(x):
    data = do.LogLikelihood(np.random.default_rng(0).normal(size=200)[100:])
    basis, tail = do.LogSpline(cells=5), do.Probability(x, np.inf)
    fit = do.Problem(basis, data, [do.LogConcave()]).solve()
    held = do.Problem(basis, data, [do.LogConcave(), tail >= fit.interval(tail)[1]]).solve()
    assert 200 * (fit.value - held.value) == pytest.approx(3.841459, rel=1e-3)


def test_a_profile_that_reaches_an_infinite_mean_is_open_above():
    support, x = do.Support(1, np.inf), np.exp(0.9 * FALLING / FALLING.mean())
    fit = do.maxent(support, do.SampleMoments(x, [np.log]))
    least = fit.interval(do.Expectation(np.log))[0]
    assert fit.interval(do.Mean()) == pytest.approx((1 / (1 - least), np.inf), rel=1e-5)


def test_a_likelihood_profile_that_cannot_find_an_end_leaves_it_open():
    fit = do.Problem(do.LogLinear([lambda x: x]), LIKELIHOOD, [HALF_LINE]).solve()
    least, greatest = fit.interval(do.Mean(), method="profile")
    rate = 1.05 / greatest  # E exp(rate X) is finite at the fit, and not in all of the region.
    with pytest.warns(RuntimeWarning, match="left open"):
        found = fit.interval(do.Laplace(-rate), method="profile")
    assert found == pytest.approx((1 / (1 - rate * least), np.inf), rel=1e-5)


def test_a_quantile_under_knots_at_the_data_may_lie_beyond_them():
    basis, known = do.Spline(degree=0, knots="data"), [HALF_LINE, do.Decreasing()]
    fit = do.Problem(basis, do.LogLikelihood(FALLING), known).solve()
    lower, upper = fit.bootstrap(40, rng=0).interval(do.Quantile(0.9999))
    assert lower < upper and upper > max(FALLING.max(), stats.expon.ppf(0.9999))
