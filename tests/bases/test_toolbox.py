"""Wavelets, kernels and adaptive cosines, under each constraint that they allow."""

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

import dens_opt as do
from tests import independent as ind

X, SUPPORT = ind.quantiles(stats.gamma(3), 60), do.Support(0, 12)
GRID = np.linspace(0, 12, 48_001)
SMOOTH = [do.Kernel(), do.Wavelet(level=2), do.Fourier(terms=3, frequencies="adaptive")]
ROUGH = [do.Wavelet("haar", level=3), do.Wavelet("db2", level=2)]
MIXTURE = do.Kernel(centers=np.arange(-3, 13), bandwidth=1.2)
objectives = pytest.mark.parametrize("objective", [do.LogLikelihood(X), do.Entropy()], ids=str)


def integral(values):
    return integrate.trapezoid(values, GRID)


def solved(basis, objective, *known):
    fit = do.Problem(basis, objective, [SUPPORT, *known]).solve()
    return fit, fit.density.pdf(GRID)


@objectives
@pytest.mark.parametrize("basis", [*SMOOTH, *ROUGH, MIXTURE], ids=range(6))
def test_a_decreasing_fit_with_a_mean(basis, objective):
    fit, h = solved(basis, objective, do.Decreasing(), do.Mean() == 4)
    assert (h - np.minimum.accumulate(h)).max() <= 1e-7
    assert h.min() >= 0
    mean = 12 - integral(fit.density.cdf(GRID))
    assert (fit.density.cdf(12), mean) == approx((1, 4), abs=1e-6)
    assert fit.density.cdf(GRID[1:]) == approx(integrate.cumulative_trapezoid(h, GRID), abs=5e-5)


@objectives
@pytest.mark.parametrize("basis", SMOOTH, ids=str)
@pytest.mark.parametrize("order", [1, 2])
def test_smoothness_bounds_bind(basis, objective, order):
    term, bound = (do.FisherInformation(), 0.07) if order == 1 else (do.Roughness(), 2e-4)
    fit, h = solved(basis, objective, term <= bound, do.Mean() == 4, do.Pdf().at(0) <= 0.15)
    slope = np.gradient(h, GRID, edge_order=2)
    squared = slope**2 / h if order == 1 else np.gradient(slope, GRID, edge_order=2) ** 2
    assert integral(squared) == approx(fit.evaluate(term), rel=1e-4)
    assert fit.evaluate(term) <= bound * (1 + 1e-7)


@pytest.mark.parametrize("basis", SMOOTH[:2], ids=str)
def test_convex_and_unimodal(basis):
    _, h = solved(basis, do.LogLikelihood(X), do.Convex())
    assert np.diff(h[::100], 2).min() >= -1e-8
    _, h = solved(basis, do.LogLikelihood(X), do.Unimodal(4))
    assert max(ind.unimodality_defect(h), 1 - h[16_000] / h.max()) <= 1e-7


@pytest.mark.parametrize(
    ("name", "term"),
    [("haar", do.FisherInformation()), ("db2", do.Roughness()), ("db4", do.Roughness(3))],
    ids=str,
)
def test_a_rough_wavelet_refuses_by_name(name, term):
    with pytest.raises(ValueError, match=name):
        solved(do.Wavelet(name), do.LogLikelihood(X), term <= 1)


def test_haar_is_the_histogram():
    fit, _ = solved(do.Wavelet("haar", level=2), do.LogLikelihood(X))
    heights = np.histogram(X, 4, (0, 12), density=True)[0]
    assert fit.density.pdf([1, 4, 7, 10]) == approx(heights, abs=1e-7)


def test_given_centers_make_a_mixture():
    fit, _ = solved(do.Kernel(centers=[3], bandwidth=2), do.LogLikelihood(X))
    assert fit.density.pdf(X) == approx(stats.truncnorm(-1.5, 4.5, 3, 2).pdf(X))


def test_adaptive_cosines_find_a_wave_number_that_is_not_whole():
    x = np.linspace(0, 12, 2001)[1::2]
    likelihood = do.LogLikelihood(x, 1 + 0.8 * np.cos(0.7 * np.pi * x / 12))
    fit, h = solved(do.Fourier(terms=1, frequencies="adaptive"), likelihood)
    assert h == approx(solved(do.Fourier(frequencies=[0.7]), likelihood)[1], abs=1e-4)
    assert fit.status == "locally_optimal"


@pytest.mark.parametrize(
    ("basis", "given"),
    [
        (do.Wavelet, {"name": "morl"}),
        (do.Wavelet, {"level": 8}),
        (do.Kernel, {"bandwidth": 0}),
        (do.Kernel, {"centers": [1, np.nan]}),
        (do.Fourier, {"frequencies": "best"}),
        (do.Spline, {"knots": "all"}),
    ],
)
def test_a_bad_argument_is_named(basis, given):
    with pytest.raises(ValueError, match=next(iter(given))):
        basis(**given)
