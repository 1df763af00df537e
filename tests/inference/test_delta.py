"""Standard errors against closed forms, and against refits with one weight changed."""

import numpy as np
import pytest
from scipy import stats

import dens_opt as do

HALF_LINE = do.Support(0, np.inf)
X = np.random.default_rng(0).gamma(3, size=60)
ERROR = X.std(ddof=1) / np.sqrt(X.size)


def identity(x):
    return x


@pytest.mark.parametrize("scale", [1, 1e-6, 1e6])
def test_the_standard_error_of_the_density_at_zero_follows_the_corrected_theorem(scale):
    x = stats.expon.ppf((np.arange(100) + 0.5) / 100)
    x = scale * (2 + 2 * (x - x.mean()) / x.std(ddof=1)).clip(1e-9)
    fit = do.maxent(HALF_LINE, do.SampleMoments(x, [identity]))
    assert fit.standard_error(do.Pdf().at(0)) * scale == pytest.approx(0.050, abs=5e-4)


def test_the_covariance_comes_from_the_sample_and_not_from_the_family():
    fit = do.maxent(HALF_LINE, do.SampleMoments(X, [identity]))
    assert fit.standard_error(do.Mean()) == pytest.approx(ERROR)
    assert fit.standard_error(do.Quantile(0.9)) == pytest.approx(ERROR * np.log(10))
    assert fit.standard_error(do.TailMean(0.9)) == pytest.approx(ERROR * (1 + np.log(10)))
    assert fit.standard_error(do.Entropy()) == pytest.approx(ERROR / X.mean())
    ends = fit.interval(do.Mean(), 0.9, "delta")
    assert ends == pytest.approx(stats.norm(X.mean(), ERROR).interval(0.9))


def test_moments_of_one_sample_are_correlated_however_they_are_grouped():
    together = do.maxent(HALF_LINE, do.SampleMoments(X, [identity, np.log]))
    apart = do.maxent(HALF_LINE, do.SampleMoments(X, identity), do.SampleMoments(X[::-1], np.log))
    covariance = np.cov(X, np.log(X)) / X.size
    known = do.EstimatedMoments(
        [do.Mean(), do.Expectation(np.log)], [X.mean(), np.log(X).mean()], covariance
    )
    for fit in together, apart, do.maxent(HALF_LINE, known):
        assert fit.moment_covariance == pytest.approx(covariance)
        assert fit.standard_error(do.Variance()) == pytest.approx(
            together.standard_error(do.Variance())
        )


def test_a_normal_from_an_estimated_mean_and_variance():
    known = do.EstimatedMoments([do.Mean(), do.Variance()], [3, 4], [[0.04, 0.01], [0.01, 0.3]])
    slopes = np.array([1, stats.norm.ppf(0.9) / 4])
    expected = np.sqrt(slopes @ [[0.04, 0.01], [0.01, 0.3]] @ slopes)
    assert do.maxent(known).standard_error(do.Quantile(0.9)) == pytest.approx(expected)


def test_the_jacobian_and_the_change_of_the_density_match_differences():
    def solve(moments):
        return do.maxent(HALF_LINE, do.Mean() == moments[0], do.Expectation(np.log) == moments[1])

    centre, x, steps = np.array([3, 0.9]), np.array([-1, 0.5, 2, 7]), 1e-4 * np.eye(2)
    fit, pairs = solve(centre), [(solve(centre + s), solve(centre - s)) for s in steps]
    for step, column, (up, down) in zip(steps, fit.jacobian.T, pairs, strict=True):
        assert column == pytest.approx((up.multipliers - down.multipliers) / 2e-4, rel=1e-5)
        change = (up.density.pdf(x) - down.density.pdf(x)) / 2
        assert fit.change(x, step) == pytest.approx(change, rel=1e-4)


def test_a_bound_with_slack_has_no_part_in_the_jacobian():
    fit = do.maxent(HALF_LINE, do.Mean() == 2, do.Moment(2) <= 100)
    assert fit.jacobian == pytest.approx(np.array([[-1 / 4, 0], [0, 0]]))


def test_the_chebyshev_bound_is_the_corollary_in_the_inverse_metric():
    fit = do.maxent(do.SampleMoments(X, [identity, np.square]))
    mean, variance = X.mean(), X.var()
    inverse = np.linalg.inv(
        variance * np.array([[1, 2 * mean], [2 * mean, 4 * mean**2 + 2 * variance]])
    )
    height = stats.norm(mean, X.std()).pdf(5)
    covariances = variance * height * np.array([1, 5 + mean])
    spread = np.trace(inverse @ np.cov(X, X**2)) / X.size
    expected = 1 - covariances @ inverse @ covariances * spread / 0.15**2
    assert 0.3 < expected < 1
    assert fit.chebyshev(do.Probability(5, np.inf), 0.15) == pytest.approx(expected)
    assert fit.chebyshev(do.Probability(5, np.inf), 1e-3) == 0


def test_nearly_dependent_moments_keep_their_standard_errors():
    x = np.random.default_rng(1).gamma(3, size=2000)
    functions = [lambda x, k=k: np.exp(-1.5 * x / k) for k in range(1, 7)]
    fit = do.maxent(HALF_LINE, do.SampleMoments(x, functions), prior=stats.expon())
    expected = functions[3](x).std(ddof=1) / np.sqrt(x.size)
    assert fit.standard_error(do.Laplace(1.5 / 4)) == pytest.approx(expected, rel=1e-4)


ROWS = X[:25]
DEDUCTIBLES = np.linspace(0, 0.9, 25) * ROWS.min()
GAMMAS, BOX = do.LogLinear([identity, np.log]), do.Support(0, 12)
FITS = {
    "parametric": lambda w: do.Problem(GAMMAS, do.LogLikelihood(ROWS, w), [HALF_LINE]),
    "penalized": lambda w: do.Problem(
        do.LogSpline(cells=5, span=(0, 12)),
        3 * do.LogLikelihood(ROWS, w) - 0.5 * do.Roughness(log=True),
        [BOX, do.Mean() == 3],
    ),
    "censored and truncated": lambda w: do.Problem(
        GAMMAS,
        do.LogLikelihood(
            do.Sample(ROWS.clip(0, 4), np.where(ROWS > 4, np.inf, ROWS), w, (DEDUCTIBLES, np.inf))
        ),
        [HALF_LINE],
    ),
}


@pytest.mark.parametrize("name", FITS)
def test_the_delta_method_is_the_infinitesimal_jackknife(name):
    functional, step = do.Probability(4, np.inf), 0.02

    def value(weights):
        return FITS[name](weights).solve().evaluate(functional)

    slopes = [(value(1 + step * e) - value(1 - step * e)) / (2 * step) for e in np.eye(ROWS.size)]
    expected = np.linalg.norm(slopes) * np.sqrt(ROWS.size / (ROWS.size - 1))
    fit = FITS[name](np.ones(ROWS.size)).solve()
    assert fit.standard_error(functional) == pytest.approx(expected, rel=1e-3)


def exponential(*data):
    return do.Problem(do.LogLinear([identity]), do.LogLikelihood(*data), [HALF_LINE]).solve()


def test_whole_weights_count_and_others_only_matter():
    counts, weights = np.arange(60) % 4 + 1, X / 7
    assert exponential(X, counts).standard_error(do.Mean()) == pytest.approx(
        exponential(np.repeat(X, counts)).standard_error(do.Mean())
    )
    x = X.round()
    shares = weights / weights.sum()
    expected = np.linalg.norm(shares * (x - shares @ x)) / np.sqrt(1 - shares @ shares)
    assert exponential(x, weights).standard_error(do.Mean()) == pytest.approx(expected)


def test_a_large_sample_is_condensed_without_changing_its_spread():
    x = np.random.default_rng(2).gamma(3, size=50_000)
    assert exponential(x).standard_error(do.Mean()) == pytest.approx(stats.sem(x))
    assert do.estimate(x, HALF_LINE).standard_error(do.Mean(), "delta") == pytest.approx(
        stats.sem(x), rel=0.02
    )


def test_a_simultaneous_band_in_one_parameter_is_the_pointwise_one():
    fit, x = exponential(X), np.array([[0, 1], [5, -1]])
    rate = 1 / X.mean()
    margin = 1.959964 * ERROR * np.abs(rate**2 * (1 - rate * x) * np.exp(-rate * x)) * (x >= 0)
    for simultaneous, tolerance in (False, 1e-6), (True, 0.03):
        lower, upper = fit.band(x, method="delta", simultaneous=simultaneous, rng=0)
        assert (upper - lower) / 2 == pytest.approx(margin, rel=tolerance)


def test_the_delta_method_warns_where_an_inequality_binds_and_is_not_the_default():
    bound = do.Mean() <= X.mean() - 0.2 * ERROR
    fit = do.Problem(do.LogLinear([identity]), do.LogLikelihood(X), [HALF_LINE, bound]).solve()
    with pytest.warns(RuntimeWarning, match="Mean .* binds"):
        assert fit.standard_error(do.Mean(), "delta") == pytest.approx(0, abs=1e-9)
    assert 0.3 * ERROR < fit.standard_error(do.Mean(), rng=0) < 0.7 * ERROR


def gamma_error(objective, *constraints):
    problem = do.Problem(do.LogLinear([lambda x: x, np.log]), objective, [HALF_LINE, *constraints])
    return problem.solve().standard_error(do.Probability(5, np.inf))


def test_a_sample_that_two_terms_share_is_not_counted_twice():
    x = np.random.default_rng(0).gamma(3, size=50)
    squares = do.SampleMoments(x, [np.square])
    plain = gamma_error(do.LogLikelihood(x), squares)
    assert gamma_error(do.LogLikelihood(do.Sample(x)), squares) == pytest.approx(plain)
    for sample in do.Sample(x), do.Sample.rounded(np.rint(x), 1):
        once = gamma_error(do.LogLikelihood(sample))
        twice = gamma_error(do.LogLikelihood(sample) + do.LogLikelihood(sample))
        assert twice == pytest.approx(once)


def test_counts_are_known_through_rounding_and_not_by_being_huge():
    def error(counts):
        return gamma_error(do.LogLikelihood(do.Sample.binned([0, 1, 2, 4, np.inf], counts)))

    counts = np.array([7, 29, 44, 20])
    assert (counts / 100 * 100 != counts).any()
    assert error(counts / 100 * 100) == pytest.approx(error(counts))
    assert error(counts * 1e20) == pytest.approx(error(counts / 100))
