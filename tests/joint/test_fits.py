"""Fits in two and three dimensions, checked from their pdf alone."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, ndimage, stats

import dens_opt as do

INF = np.inf
SQUARE, QUADRANT = do.Support([0, 0], [1, 1]), do.Support([0, 0], [INF, INF])
BETAS = np.random.default_rng(0).beta(2, 3, size=(150, 2))


def normal(n, rho, seed=0, dimension=2):
    covariance = np.eye(dimension) * (1 - rho) + rho
    return np.random.default_rng(seed).multivariate_normal(np.zeros(dimension), covariance, n)


def table(density, lower, upper, count=401):
    axes = np.linspace(lower, upper, count).T
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    return axes, points, density.pdf(points)


def integral(axes, values):
    for axis in axes:
        values = integrate.simpson(values, x=axis, axis=0)
    return values


def second_moments(mean, covariance):
    pairs = [(i, j) for i in range(len(mean)) for j in range(i + 1)]
    return [do.Mean(axis=i) == value for i, value in enumerate(mean)] + [
        (do.Covariance(i, j) if i > j else do.Variance(axis=i)) == covariance[i, j]
        for i, j in pairs
    ]


@pytest.mark.parametrize(
    ("mean", "scales", "correlations"),
    [
        ([1, 2], [1, 3], [[1, 0.9], [0.9, 1]]),
        ([1e7, 2e-6], [1e2, 1e-6], [[1, -0.9999], [-0.9999, 1]]),
        ([1, 2, 0], [1, 1, 2], [[1, 0.9, 0.3], [0.9, 1, 0.2], [0.3, 0.2, 1]]),
    ],
)
def test_maximum_entropy_with_means_and_a_covariance_is_the_normal(mean, scales, correlations):
    fit = do.maxent(*second_moments(mean, np.outer(scales, scales) * correlations))
    standard = stats.multivariate_normal(cov=correlations)
    u = 2 * standard.rvs(50, random_state=0)
    expected = standard.logpdf(u) - np.log(scales).sum()
    assert fit.density.logpdf(mean + u * scales) == pytest.approx(expected, abs=1e-6)
    assert fit.value == pytest.approx(standard.entropy() + np.log(scales).sum(), abs=1e-6)
    assert fit.status == "optimal"


@pytest.mark.parametrize(
    "product",
    [
        do.CrossMoment([1, 1]),
        do.Expectation(lambda x: x[:, 0] * x[:, 1]),
        do.Expectation(lambda x: x[0] * x[1]),
        do.Expectation(lambda x, y: x * y),
    ],
)
def test_a_cross_moment_can_be_written_in_any_way_and_has_its_price(product):
    cross = product == 0.5
    squares = [do.Moment(2, axis=k) == 1 for k in (0, 1)]
    fit = do.maxent(*squares, cross)
    assert fit.density.cov() == pytest.approx(np.array([[1, 0.5], [0.5, 1]]))
    assert fit.dual(cross) == pytest.approx(-0.5 / (1 - 0.25))


@pytest.mark.parametrize(
    "laws",
    [
        (stats.gamma(2.5), stats.t(5)),
        (stats.beta(2, 3), stats.norm(1e3, 0.01)),
        (stats.cauchy(), stats.norm()),
    ],
)
def test_maximum_entropy_with_marginals_alone_is_their_product(laws):
    fit = do.maxent(*(do.Marginal(law, axis) for axis, law in enumerate(laws)))
    x = np.column_stack([law.rvs(40, random_state=seed) for seed, law in enumerate(laws)])
    assert fit.density.pdf(x) == pytest.approx(
        laws[0].pdf(x[:, 0]) * laws[1].pdf(x[:, 1]), rel=1e-6
    )


@pytest.mark.parametrize("basis", [do.Spline(cells=2), do.LogSpline(cells=2)], ids=repr)
def test_a_stop_loss_premium_can_be_bounded(basis):
    premium = do.StopLoss(0, axis=1) <= 0.35
    fit = do.Problem(basis, do.LogLikelihood(normal(100, 0.5)), [premium]).solve()
    assert fit.density.marginal(1).evaluate(do.StopLoss(0)) == pytest.approx(0.35)


def test_normal_marginals_with_a_covariance_are_jointly_normal():
    known = do.Marginal(stats.norm(), 0), do.Marginal(stats.norm(1, 2), 1), do.Covariance() == 1.6
    truth, x = stats.multivariate_normal([0, 1], [[1, 1.6], [1.6, 4]]), normal(20, 0.8)
    assert do.maxent(*known).density.pdf(x) == pytest.approx(truth.pdf(x), rel=1e-5)


def test_a_box_probability_gives_two_levels_and_a_prior_is_tilted():
    fit = do.maxent(SQUARE, do.Probability([0, 0], [0.3, 0.5]) == 0.4)
    assert fit.density.pdf([[0.1, 0.1], [0.4, 0.1]]) == pytest.approx([0.4 / 0.15, 0.6 / 0.85])
    prior = stats.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]])
    assert do.maxent(do.Mean(axis=0) == 1, prior=prior).density.mean() == pytest.approx([1, 0.5])


def test_sample_moments_of_rows_have_standard_errors():
    x = normal(80, 0.6)
    functions = [lambda a, b, i=i, j=j: a**i * b**j for i, j in np.ndindex(3, 3) if 0 < i + j < 3]
    fit = do.maxent(do.SampleMoments(x, functions))
    assert fit.density.cov() == pytest.approx(np.cov(x.T, bias=True))
    assert fit.standard_error(do.Mean(axis=1)) == pytest.approx(stats.sem(x[:, 1]))


@pytest.mark.parametrize(
    "solve",
    [
        lambda: do.Problem(
            do.LogSpline(), do.LogLikelihood(normal(15, 0.5)), [do.LogConcave()]
        ).solve(),
        lambda: do.Problem(
            do.LogSpline(cells=4), do.LogLikelihood(normal(20, 0.5, 1)), [do.LogConcave()]
        ).solve(),
        lambda: do.estimate(
            normal(20, 0.5, 2) + [[3, 0]] * (np.arange(20) % 2)[:, None], do.LogConcave()
        ),
    ],
)
def test_a_log_concave_fit_is_so_along_random_lines_and_has_mass_one(solve):
    fit, rng = solve(), np.random.default_rng(0)
    starts, ways = 2 * rng.normal(size=(2, 400, 1, 2))
    logs = fit.density.logpdf(starts + np.linspace(-3, 3, 301)[:, None] * ways)
    assert np.diff(logs, 2).max() < 1e-10
    axes, _, heights = table(fit.density, [-14, -14], [14, 14], 1401)
    assert integral(axes, heights) == pytest.approx(1, abs=1e-6)
    assert fit.status == "optimal" and fit.gap < 1e-3


def test_log_concavity_holds_in_three_dimensions():
    x = normal(60, 0.3, dimension=3) ** 3
    fit = do.Problem(do.LogSpline(), do.LogLikelihood(x), [do.LogConcave()]).solve()
    starts, ways = 3 * np.random.default_rng(0).normal(size=(2, 300, 1, 3))
    assert (
        np.diff(fit.density.logpdf(starts + np.linspace(-3, 3, 201)[:, None] * ways), 2).max()
        < 1e-10
    )
    assert fit.density.mean() == pytest.approx(x.mean(axis=0), abs=1e-6)


@pytest.mark.parametrize("basis", [do.Spline(cells=3), do.LogSpline(cells=3)], ids=repr)
def test_shapes_moments_and_boxes_hold_in_both_bases(basis):
    mean, box = do.Mean(axis=1) == 0.45, do.Probability([0.5, 0.5], [1, 1]) >= 0.2
    fit = do.Problem(
        basis, do.LogLikelihood(BETAS), [SQUARE, do.Decreasing(axis=0), mean, box]
    ).solve()
    axes, points, heights = table(fit.density, [0, 0], [1, 1])
    assert np.diff(heights, axis=0).max() <= 0 <= heights.min()
    assert integral(axes, heights) == pytest.approx(1, abs=1e-7)
    assert integral(axes, heights * points[..., 1]) == pytest.approx(0.45, abs=1e-7)
    assert integral(axes[:, 200:], heights[200:, 200:]) == pytest.approx(0.2, abs=1e-7)
    assert fit.value == pytest.approx(fit.density.logpdf(BETAS).mean())
    assert "binds at points from (" in fit.summary()


def test_a_monotone_shape_holds_far_along_the_tails():
    x = np.random.default_rng(1).exponential(size=(80, 2))
    known = [QUADRANT, do.Decreasing(axis=0), do.Decreasing(axis=1)]
    density = do.Problem(do.LogSpline(), do.LogLikelihood(x), known).solve().density
    far = np.append(0, np.geomspace(1e-3, 1e3, 300))
    logs = density.logpdf(np.stack(np.meshgrid(far, far), axis=-1))
    assert max(np.diff(logs, axis=axis).max() for axis in (0, 1)) <= 0


def test_the_two_routes_agree_and_a_dual_is_a_slope():
    def problem(bound):
        return do.Problem(
            do.Spline(cells=2), do.LogLikelihood(BETAS), [SQUARE, do.Mean(axis=0) == bound]
        )

    fit = problem(0.5).solve()
    assert problem(0.5).solve("CLARABEL").value == pytest.approx(fit.value, abs=1e-5)
    slope = (problem(0.505).solve().value - problem(0.495).solve().value) / 0.01
    assert fit.dual(fit.problem.constraints[1]) == pytest.approx(slope, rel=5e-3)


def test_smoothness_of_a_normal_has_its_closed_form():
    covariance = np.array([[4, 0.15], [0.15, 0.01]])
    precision, truth = np.linalg.inv(covariance), stats.multivariate_normal([0, 0], covariance)
    height = 1 / (4 * np.pi * np.sqrt(np.linalg.det(covariance)))
    bends = height * (np.trace(precision) ** 2 + 2 * np.trace(precision @ precision)) / 4
    spline = do.Problem(do.LogSpline(cells=2), do.LogLikelihood(truth)).solve()
    for fit in spline, do.maxent(*second_moments([0, 0], covariance)):
        assert fit.evaluate(do.FisherInformation()) == pytest.approx(np.trace(precision), rel=1e-5)
        assert fit.evaluate(do.Roughness(1)) == pytest.approx(
            height * np.trace(precision) / 2, rel=1e-5
        )
        assert fit.evaluate(do.Roughness(2)) == pytest.approx(bends, rel=1e-5)
        assert do.distance(fit, truth, "hellinger") < 1e-4


def test_smoothness_bounds_and_penalties_act():
    likelihood, bound = do.LogLikelihood(BETAS), do.FisherInformation() <= 10
    fit = do.Problem(do.Spline(cells=3), likelihood, [SQUARE, bound]).solve()
    axes, _, heights = table(fit.density, [0, 0], [1, 1], 801)
    slopes = np.gradient(heights, *axes, edge_order=2)
    assert integral(axes, np.square(slopes).sum(axis=0) / heights) == pytest.approx(10, rel=1e-3)
    x = normal(50, 0.5) ** 3
    stiff = do.Problem(
        do.LogSpline(cells=3), do.LogLikelihood(x) - 1e5 * do.Roughness(3, log=True)
    ).solve()
    assert stiff.value == pytest.approx(
        -stats.multivariate_normal(cov=np.cov(x.T, bias=True)).entropy(), abs=0.02
    )


def test_a_given_marginal_shapes_a_fit_to_data():
    law = stats.norm(0.3, 1.2)
    fit = do.Problem(
        do.LogSpline(), do.LogLikelihood(normal(100, 0.5)), [do.Marginal(law, 1)]
    ).solve()
    assert do.distance(fit.density.marginal(1), law, "kolmogorov") < 0.01


def test_estimate_finds_both_of_two_clusters():
    x = normal(260, 0.3) * [0.35, 6] + np.where(np.arange(260)[:, None] < 95, [2, 54], [4.3, 80])
    _, points, heights = table(do.estimate(x).density, [1, 35], [6, 100], 101)
    tops = (heights == ndimage.maximum_filter(heights, 9)) & (heights > 0.2 * heights.max())
    assert np.abs((points[tops] - [[2, 54], [4.3, 80]]) / [0.35, 6]).max() < 0.6


@pytest.mark.parametrize(
    ("rho", "support"), [(0.99999, []), (0.99, [do.Support([-5, -5], [INF, INF])])]
)
def test_strongly_correlated_data_work_by_default(rho, support):
    x, truth = normal(300, rho), stats.multivariate_normal(cov=[[1, rho], [rho, 1]])
    fresh = normal(2000, rho, seed=1)
    for fit in (
        do.estimate(x, *support),
        do.Problem(do.LogSpline(), do.LogLikelihood(x), support).solve(),
    ):
        assert (truth.logpdf(fresh) - fit.density.logpdf(fresh)).mean() < 0.1


@settings(max_examples=6, deadline=None, derandomize=True)
@given(st.floats(-9, 9), st.floats(-9, 9), st.floats(-1e4, 1e4))
def test_a_fit_moves_with_each_axis(first, second, shift):
    x, scales = np.exp(normal(60, 0.7) / 2), 10.0 ** np.array([first, second])
    moved = do.estimate((x + shift) * scales, do.Support(shift * scales, INF)).density
    expected = do.estimate(x, QUADRANT).density.pdf(x)
    assert moved.pdf((x + shift) * scales) * scales.prod() == pytest.approx(expected, rel=1e-5)


def test_data_as_users_hold_them_give_the_same_fit():
    rows, counts = (10 * normal(40, 0.5)).round(), np.arange(40) % 3 + 1
    x = np.repeat(rows, counts, axis=0)
    expected = do.estimate(x).density.pdf(rows)
    frame = pd.DataFrame(x[::-1].astype(int))
    for data in x.tolist(), x.astype(np.float32), frame, do.Sample(rows, weights=counts):
        assert do.estimate(data).density.pdf(rows) == pytest.approx(expected, rel=1e-6)


def test_a_linear_basis_condenses_many_points_and_reports_their_own_likelihood():
    x = np.random.default_rng(0).beta(2, 2, size=(30_000, 2))
    fit = do.Problem(do.Spline(cells=1, degree=2), do.LogLikelihood(x), [SQUARE]).solve()
    assert fit.value == pytest.approx(fit.density.logpdf(x).mean(), abs=1e-9)
    assert fit.value > stats.beta(2, 2).logpdf(x).sum(axis=1).mean()
    assert fit.density.pdf([0.5, 0.5]) == pytest.approx(2.25, rel=0.02)


def test_an_estimate_has_intervals_and_bands():
    x = normal(60, 0.5)
    fit = do.estimate(x)
    assert fit.standard_error(do.Mean(axis=0), "delta") == pytest.approx(
        stats.sem(x[:, 0]), rel=0.05
    )
    lower, upper = fit.bootstrap(39, rng=0).band(x[:3], 0.9)
    assert (lower < fit.density.pdf(x[:3])).all() and (fit.density.pdf(x[:3]) < upper).all()


def solved(basis, *constraints, x=BETAS):
    return do.Problem(basis, do.LogLikelihood(x), constraints).solve()


@pytest.mark.parametrize(
    ("job", "words"),
    [
        (lambda: do.estimate(np.ones((9, 4))), "4 dimensions, and the limit is 3"),
        (lambda: do.estimate(BETAS.T), "row for each point"),
        (lambda: do.estimate([[1, 2], [np.nan, 3]]), "column 0 .* NaN"),
        (lambda: do.estimate(BETAS[:, :1] * [1, 2]), "lie on a line"),
        (lambda: do.estimate(BETAS * [1, 0]), "column 1 .* constant"),
        (
            lambda: do.estimate(BETAS + 0.5, SQUARE),
            r"\(.*\) .*outside the support \[0, 1\] × \[0, 1\]",
        ),
        (lambda: do.estimate(BETAS, do.Support(0, 1)), "corners of a box"),
        (lambda: do.estimate(BETAS, do.Mean() == 1), "no meaning in 2 dimensions: give it axis="),
        (lambda: do.estimate(BETAS, do.Decreasing()), "give it axis="),
        (lambda: do.estimate(BETAS, do.Mean(axis=2) == 1), "no meaning in 3 dimensions"),
        (lambda: do.estimate(BETAS, do.Unimodal()), "use LogConcave"),
        (lambda: do.estimate(BETAS, do.Quantile(0.5) <= 1), "marginal"),
        (lambda: do.estimate(BETAS, do.TotalVariation() <= 1), "no meaning"),
        (lambda: do.bounds(do.Mean(axis=0), SQUARE), "one dimension"),
        (lambda: do.Sample(BETAS, BETAS + 1), "censoring"),
        (lambda: solved(do.Fourier()), "one dimension only"),
        (lambda: solved(do.LogSpline(cells=1000)), "over the limit"),
        (lambda: solved(do.Spline(cells=(2, 3, 4))), "3 axes"),
        (lambda: solved(do.Spline(span=([0, 0], [0.5, 0.5]))), "outside the span"),
        (lambda: solved(do.Spline(), do.LogConcave()), "use LogSpline"),
        (lambda: solved(do.LogSpline(coordinate="asinh"), do.LogConcave()), "without a coordinate"),
    ],
)
def test_what_has_no_meaning_or_is_too_large_says_so(job, words):
    with pytest.raises(ValueError, match=words):
        job()


def test_failures_have_their_own_errors():
    with pytest.raises(do.UnboundedError, match="Variance"):
        do.maxent(do.Mean(axis=0) == 0, do.Variance(axis=0) == 1, do.Mean(axis=1) == 0)
    shape, mean = do.Decreasing(axis=0), do.Mean(axis=0) >= 0.6
    with pytest.raises(do.InfeasibleError) as caught:
        solved(do.Spline(cells=2), SQUARE, shape, do.Mean(axis=1) <= 0.9, mean)
    assert caught.value.conflict == [shape, mean] and caught.value.proven


def test_ties_in_a_column_are_rounding_and_a_point_mass_is_refused():
    x = normal(200, 0.6)
    for column in x[:, 0].round(), 1.0 * (x[:, 0] > 0):
        rows = np.column_stack([column, x[:, 1]])
        density = do.estimate(rows).density
        assert density.mean() == pytest.approx(rows.mean(axis=0), abs=0.03)
        marginal = density.marginal(0)
        assert marginal.pdf(0.5) > 0.5 * marginal.pdf([0, 1]).min()
    with pytest.raises(ValueError, match=r"column 0, .* exactly 0: a point mass"):
        do.estimate(np.maximum(x, [0, -9]), do.Support([0, -INF], INF))


@pytest.mark.parametrize("seed", [0, 1])
def test_the_mean_of_skewed_data_can_be_raised(seed):
    x = np.exp(normal(100, 0.6, seed) / 2)
    wanted = 1.15 * x[:, 0].mean()
    marginal = do.estimate(x, QUADRANT, do.Mean(axis=0) == wanted).density.marginal(0)
    assert marginal.mean() == pytest.approx(wanted)


def test_known_means_do_not_inflate_the_spread_of_an_estimate():
    x = np.random.default_rng(2).normal(size=(20, 2))
    x += -0.4 - x.mean(axis=0)
    fit = do.estimate(x, do.Mean(axis=0) == 0, do.Mean(axis=1) == 0)
    assert np.sqrt(fit.density.cov().diagonal()) == pytest.approx(x.std(axis=0), rel=0.5)
