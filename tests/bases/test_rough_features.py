"""Shapes and smoothness in exponential families whose features are straight, kinked or stepped."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do
from tests import independent as ind

X = ind.quantiles(stats.laplace(), 40)
WIDE = do.Support(-9, 9)
CONVEX = {
    "straight": [lambda x: x / 3 - 5],
    "straight, with cancellation": [lambda x: np.log(np.exp(x / 9))],
    "Laplace": [np.abs],
    "skewed Laplace": [lambda x: x, lambda x: np.maximum(x - 0.3, 0)],
    "Huber": [lambda x: np.where(abs(x) < 1, x * x / 2, abs(x) - 0.5)],
    "cusp": [lambda x: np.abs(x) ** 1.5],
    "half a cube": [lambda x: np.maximum(x - 1, 0) ** 3],
}


def fitted(features, *known, x=X, base=None):
    return do.Problem(do.LogLinear(features, base), do.LogLikelihood(x), known).solve()


@pytest.mark.parametrize("shape", [do.LogConcave(), do.Unimodal()])
@pytest.mark.parametrize("name", CONVEX)
def test_a_shape_that_the_fit_already_has_costs_nothing(name, shape):
    free, shaped = (fitted(CONVEX[name], WIDE, *more, x=X + 0.2) for more in ([], [shape]))
    assert shaped.value == approx(free.value, abs=1e-8)


@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (0.3, 1), (1e-2, 1e-9), (-4e9, 1e9)])
def test_a_laplace_density_has_its_mode_and_its_information(origin, unit):
    kink, x = [lambda x: np.abs(x - origin)], origin + unit * X
    fit = fitted(kink, do.Unimodal(origin), do.LogConcave(), x=x)
    assert unit**2 * fit.evaluate(do.FisherInformation()) == approx(
        np.abs(X).mean() ** -2, rel=1e-4
    )


def test_a_kink_that_bends_upwards_is_not_log_concave():
    apart = np.append(X - 6, X + 6).clip(-9, 9)
    assert fitted([np.abs], WIDE, x=apart).value > -np.log(18) + 0.01
    assert fitted([np.abs], WIDE, do.LogConcave(), x=apart).value == approx(-np.log(18))


def test_a_shape_holds_between_the_kinks_too():
    features, ends = [np.abs, lambda x: x * x], np.array([-8.9, -8.5, 0, 0.1, 0.1, 8.6, 8.8])
    logs = fitted(features, WIDE, do.LogConcave(), x=ends).density.logpdf(np.linspace(-9, 9, 101))
    assert np.diff(logs, 2).max() < 1e-8


def test_a_step_counts_in_a_shape_and_in_the_total_variation():
    step, x, unit = [lambda x: 1.0 * (x > 0.5)], [0.1, 0.6, 0.7, 0.9], do.Support(0, 1)
    rising = fitted(step, unit, do.Increasing(), x=x)
    assert rising.density.pdf([0.2, 0.8]) == approx([0.5, 1.5])
    assert rising.evaluate(do.TotalVariation()) == approx(1)
    assert fitted(step, unit, do.Decreasing(), x=x).value == approx(0, abs=1e-8)
    with pytest.raises(ValueError, match="not smooth enough"):
        rising.evaluate(do.FisherInformation())


def test_a_kink_of_the_base_is_found():
    free, shaped = (
        fitted([lambda x: x], *more, x=X + 0.4, base=stats.laplace())
        for more in ([], [do.LogConcave()])
    )
    assert shaped.value == approx(free.value, abs=1e-8)


def test_maxent_stays_exact_if_its_steps_have_the_shape():
    known = do.Support(0, 1), do.Probability(0, 0.3) == 0.45
    assert do.maxent(*known, do.Decreasing()).density.pdf([0.1, 0.9]) == approx([1.5, 0.55 / 0.7])
    tilted = do.maxent(*known, do.Mean() == 0.42, do.Decreasing())
    assert np.diff(tilted.density.pdf(np.linspace(0, 1, 1001))).max() < 1e-6


def test_a_step_on_the_end_of_the_support_is_no_jump():
    assert do.maxent(do.Support(0, 1), do.Probability(0, 0.4) == 0.2).density.pdf(0) == approx(0.5)


HOLED = stats.rv_histogram(([5, 3, 0, 1], [0, 1, 2, 3, 4.0]))()


def test_the_steps_into_and_out_of_a_hole_count_as_variation():
    density = do.maxent(do.Mean() == HOLED.mean(), prior=HOLED).density
    assert density.evaluate(do.TotalVariation()) == pytest.approx(6 / 9)


@pytest.mark.parametrize("shape", [do.Decreasing(), do.Unimodal()])
def test_a_density_that_comes_back_after_a_hole_has_two_modes(shape):
    basis, data = do.LogLinear([lambda x: x], base=HOLED), do.LogLikelihood([0.2, 0.5, 1.4, 3.5])
    with pytest.raises(do.InfeasibleError):
        do.Problem(basis, data, [do.Support(0, 4), shape]).solve()


def test_a_narrow_prior_among_timestamps_is_tilted():
    density = do.maxent(do.Mean() == 1e9 + 1, prior=stats.norm(1e9, 2)).density
    assert density.std() == pytest.approx(2)
