"""A joint density's own methods, against the normal and against quadrature of its pdf."""

import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import integrate, stats

import dens_opt as do
from dens_opt.sklearn import DensityEstimator

SAVED = Path(__file__).parents[1] / "storage" / "version1_joint"
COVARIANCE = np.array([[1, 1.6, -0.3], [1.6, 4, 0.2], [-0.3, 0.2, 1]])
X = np.random.default_rng(0).gamma(3, size=(120, 2)) @ [[1, 0.6], [0, 1]]
QUADRANT = do.Support([0, 0], np.inf)
KINDS = {
    "sheared": lambda: do.Problem(do.LogSpline(cells=3), do.LogLikelihood(X)),
    "coordinates": lambda: do.Problem(
        do.LogSpline(cells=2, coordinate=("asinh", "log")), do.LogLikelihood(X), [QUADRANT]
    ),
    "linear": lambda: do.Problem(do.Spline(cells=2), do.LogLikelihood(X)),
    "steps": lambda: do.Problem(
        do.Spline(cells=(2, 3), degree=0), do.LogLikelihood(X), [do.Support([0, 0], [12, 18])]
    ),
}


@cache
def fitted(kind):
    return KINDS[kind]().solve()


@cache
def normal(dimension):
    truth = stats.multivariate_normal(np.arange(dimension), COVARIANCE[:dimension, :dimension])
    return do.maxent(prior=truth).density, truth


@pytest.mark.parametrize("dimension", [2, 3])
def test_a_normal_has_its_moments_probabilities_and_sections(dimension):
    (density, truth), t = normal(dimension), np.array([-2, 0.5, 4])
    assert density.mean() == pytest.approx(truth.mean, abs=1e-6)
    assert density.cov() == pytest.approx(truth.cov, abs=1e-6)
    assert density.mode() == pytest.approx(truth.mean, abs=1e-5)
    assert density.entropy() == pytest.approx(truth.entropy(), abs=1e-6)
    angles = np.arcsin(
        (truth.cov / np.outer(density.std(), density.std()))[np.triu_indices(dimension, 1)]
    )
    orthant = 2.0**-dimension + angles.sum() / (2 ** (dimension - 1) * np.pi)
    assert [density.cdf(truth.mean), density.sf(truth.mean)] == pytest.approx(
        [orthant] * 2, abs=1e-6
    )
    assert density.marginal(1).cdf(t) == pytest.approx(stats.norm(1, 2).cdf(t), rel=1e-5)
    precision, given = np.linalg.inv(truth.cov), truth.mean[1:] + 1.5
    expected = stats.norm(-1.5 * precision[0, 1:].sum() / precision[0, 0], precision[0, 0] ** -0.5)
    assert density.conditional(0, given).logpdf(t) == pytest.approx(expected.logpdf(t))


@pytest.mark.parametrize("kind", KINDS)
def test_sections_are_ordinary_densities_that_agree_with_the_pdf(kind):
    density = fitted(kind).density
    marginal, conditional = density.marginal(1), density.conditional(0, 5.0)
    t = np.linspace(-20, 60, 160_001) + 1e-7
    line = density.pdf(np.column_stack([t, np.full(t.size, 5.0)]))
    tolerance = 1e-7 if kind == "sheared" else 1e-4  # The others jump, which the trapezoid misses.
    assert marginal.pdf(5.0) == pytest.approx(integrate.trapezoid(line, t), rel=tolerance)
    assert conditional.pdf(t[::999]) * marginal.pdf(5.0) == pytest.approx(line[::999], abs=1e-7)
    assert marginal.mean() == pytest.approx(density.mean()[1])
    assert density.cdf([np.inf, marginal.ppf(0.3)]) == pytest.approx(0.3)
    assert type(marginal) is type(conditional) is do.Density


@pytest.mark.parametrize("kind", KINDS)
def test_draws_follow_the_distribution_function(kind):
    density = fitted(kind).density
    draws, corners = density.rvs(200_000, rng=0), X[:8]
    shares = (draws[:, None] <= corners).all(axis=2).mean(axis=0)
    assert shares == pytest.approx(density.cdf(corners), abs=0.005)
    assert density.rvs(rng=1).shape == (2,) and density.rvs((3, 4), rng=1).shape == (3, 4, 2)


@cache
def beside_a_normal(law):
    """The law on the first axis, and an independent normal on the second."""
    support = do.Support([law.support()[0], -np.inf], np.inf)
    return do.maxent(support, prior=lambda x: law.pdf(x[:, 0]) * stats.norm.pdf(x[:, 1])).density


CAUCHY = stats.cauchy()


@pytest.mark.parametrize(
    ("law", "functional", "expected"),
    [
        (stats.pareto(2.5), do.Variance(0), 20 / 9),
        (stats.pareto(1.5), do.Mean(0), 3),
        (stats.pareto(2), do.Variance(0), np.inf),
        (CAUCHY, do.Mean(0), np.nan),
        (CAUCHY, do.StopLoss(1, axis=0), np.inf),
        (stats.gamma(0.7), do.Mean(0), 0.7),
    ],
)
def test_a_power_tail_or_a_pole_has_its_true_moments(law, functional, expected):
    assert beside_a_normal(law).evaluate(functional) == pytest.approx(expected, nan_ok=True)


def test_the_chance_that_a_sum_exceeds_a_value_has_four_digits():
    density, truth = normal(2)
    expected = stats.norm(truth.mean.sum(), truth.cov.sum() ** 0.5).sf(5)
    assert density.expect(lambda x, y: x + y > 5) == pytest.approx(expected, rel=2e-4)


def test_points_keep_their_shape_and_the_sides_are_no_trouble():
    density = fitted("coordinates").density
    assert density.pdf(np.ones((4, 5, 2))).shape == (4, 5) and np.ndim(density.pdf([1, 2])) == 0
    assert density.pdf([[1, 0], [-1, 1], [np.inf, 1]]).tolist() == [0, 0, 0]
    assert density.cdf([[0, 5], [np.inf, np.inf]]) == pytest.approx([0, 1])
    assert np.isnan(density.pdf([1, np.nan]))
    for job, words in (
        (lambda: density.pdf([1, 2, 3]), "last axis"),
        (lambda: density.ppf(0.5), "marginal"),
        (lambda: density.conditional(0, -1), "zero"),
        (lambda: density.evaluate(do.Mean()), "axis="),
    ):
        with pytest.raises(ValueError, match=words):
            job()


@pytest.mark.parametrize("kind", [*KINDS, "normal"])
def test_every_kind_is_saved_and_pickled(kind, tmp_path):
    density = normal(2)[0] if kind == "normal" else fitted(kind).density
    for original in density, density.marginal(1):
        original.save(tmp_path / "saved.json")
        x = original.rvs(50, rng=0)
        for again in do.load(tmp_path / "saved.json"), pickle.loads(pickle.dumps(original)):
            assert again.pdf(x) == pytest.approx(original.pdf(x), rel=1e-9)
            assert again.mean() == pytest.approx(original.mean(), abs=1e-8)


def test_files_of_version_1_still_open():
    expected = np.loadtxt(SAVED / "expected.txt")
    for kind, heights in zip([*KINDS, "normal"], expected[:, 2:].T, strict=True):
        assert do.load(SAVED / f"{kind}.json").pdf(expected[:, :2]) == pytest.approx(
            heights, rel=1e-12
        )


def test_a_family_that_no_file_can_hold_says_so(tmp_path):
    fit = do.maxent(do.Support([0, 0], [1, 1]), do.Probability([0, 0], [0.3, 0.5]) == 0.4)
    with pytest.raises(ValueError, match="polynomial"):
        fit.density.save(tmp_path / "saved.json")


@pytest.mark.parametrize("kind", ["sheared", "coordinates"])
def test_each_contour_holds_the_share_on_its_label(kind):
    fit = fitted(kind)
    lines, dots = fit.plot(Figure().subplots()).collections
    heights = fit.density.pdf(fit.density.rvs(20_000, rng=1))
    shares = (heights[:, None] > lines.levels).mean(axis=0)
    assert shares == pytest.approx([0.99, 0.9, 0.75, 0.5, 0.25], abs=0.015)
    assert len(dots.get_offsets()) == len(X)


def test_a_contour_round_a_plateau_is_labelled_with_what_it_holds():
    fit = do.maxent(do.Support([0, 0], 1), do.Probability([0.2, 0.2], [0.6, 0.6]) == 0.6)
    assert {text.get_text() for text in fit.plot(Figure().subplots()).texts} == {"60%"}


def test_the_dots_are_those_of_every_likelihood():
    both = do.LogLikelihood(X[:50]) + do.LogLikelihood(X[50:])
    fit, ax = do.Problem(do.Spline(cells=1), both).solve(), Figure().subplots()
    assert len(fit.plot(ax).collections[-1].get_offsets()) == len(X)
    with pytest.raises(ValueError, match="columns"):
        fit.plot(ax, data=X[:, 0])


def test_the_scikit_learn_estimator_takes_two_columns():
    model = DensityEstimator(QUADRANT).fit(X, sample_weight=np.arange(120) % 2 + 1)
    assert model.score_samples(X) == pytest.approx(model.density_.logpdf(X))
    assert model.sample(7, 0).shape == (7, 2)
