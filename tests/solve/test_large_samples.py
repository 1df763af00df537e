"""Large samples are compressed, and the fit must still be that of the exact sums."""

import numpy as np
import pytest
from pytest import approx

import dens_opt as do

RNG = np.random.default_rng(0)
SAMPLES = {
    "gamma": RNG.gamma(3, size=50_000),
    "a gap": np.append(RNG.uniform(0, 1, 25_000), RNG.uniform(3, 4, 25_000)),
    "an outlier": np.append(RNG.normal(size=50_000), 15),
}
WEIGHTS = RNG.exponential(size=50_000)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("basis", [do.Spline(), do.LogSpline(), do.Fourier()], ids=str)
def test_the_value_is_the_exact_mean(basis, name):
    fit = do.Problem(basis, do.LogLikelihood(SAMPLES[name])).solve()
    assert fit.value == approx(fit.density.logpdf(SAMPLES[name]).mean(), abs=1e-7)


def test_weighted_steps_give_the_exact_histogram():
    x = SAMPLES["gamma"]
    heights, edges = np.histogram(x, 5, weights=WEIGHTS, density=True)
    basis = do.Spline(degree=0, knots=edges)
    density = do.Problem(basis, do.LogLikelihood(x, WEIGHTS)).solve().density
    assert density.pdf((edges[1:] + edges[:-1]) / 2) == approx(heights, rel=1e-4)


def test_a_broken_line_meets_the_exact_optimality_conditions():
    x, knots = SAMPLES["gamma"], np.array([0, 1, 2, 4, 7, 11, 25])
    density = do.Problem(do.Spline(degree=1, knots=knots), do.LogLikelihood(x)).solve().density
    for hat in np.eye(knots.size)[density.pdf(knots) > 1e-6]:
        score = np.mean(np.interp(x, knots, hat) / density.pdf(x))
        assert score == approx(np.trapezoid(hat, knots), rel=1e-4)
