"""`LogSpline(coordinate=...)`, against closed forms and finite differences."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do
from tests import independent as ind

HALF = do.Support(0, np.inf)
X = ind.quantiles(stats.gamma(3), 200)
coordinates = pytest.mark.parametrize(
    ("name", "support"),
    [*[(name, HALF) for name in ("log", "asinh", "sqrt", "cbrt")], ("logit", do.Support(0, 12))],
)


def fit(x, name, *known, **options):
    return do.Problem(do.LogSpline(coordinate=name, **options), do.LogLikelihood(x), known).solve()


@pytest.mark.parametrize("unit", [1, 1e-6, -1e6])
def test_a_parabola_in_the_logarithm_is_lognormal(unit):
    support = HALF if unit > 0 else do.Support(-np.inf, 0)
    density = fit(unit * X, "log", support, cells=1, degree=2).density
    truth, at = stats.lognorm(np.log(X).std(), scale=stats.gmean(X)), np.array([0.01, 1, 5, 100])
    assert density.logpdf(unit * at) + np.log(abs(unit)) == approx(truth.logpdf(at), rel=1e-5)


def test_a_parabola_in_the_logit_is_johnsons_sb():
    y, at = np.log(X / (12 - X)), [0.01, 1, 5, 11.9]
    density = fit(X, "logit", do.Support(0, 12), cells=1, degree=2).density
    truth = stats.johnsonsb(-y.mean() / y.std(), 1 / y.std(), scale=12)
    assert density.logpdf(at) == approx(truth.logpdf(at), rel=1e-5)


@pytest.mark.parametrize(("name", "power"), [("sqrt", 1 / 2), ("cbrt", 1 / 3)])
def test_a_line_in_a_root_is_weibull(name, power):
    density, at = fit(X, name, HALF, cells=1, degree=1).density, [0.01, 1, 100]
    truth = stats.weibull_min(power, scale=np.mean(X**power) ** (1 / power))
    assert density.sf(at) == approx(truth.sf(at), rel=1e-5)


@pytest.mark.parametrize("name", ["log", "asinh"])
def test_pareto_tails(name):
    x = ind.quantiles(stats.pareto(1.5), 2000)
    density = fit(x, name, do.Support(1, np.inf), degree=1).density
    assert np.diff(density.logsf([1e6, 1e7])) / np.log(10) == approx(-1.5, rel=0.1)
    assert density.isf(density.sf(1e6)) == approx(1e6)
    assert density.var() == np.inf


@coordinates
@pytest.mark.parametrize("order", [1, 2, 3])
def test_derivatives(name, support, order):
    result, step = fit(X, name, support, knots=[2, 4]), 2e-3
    for at in 1, 3, 6:
        stencil = at + step * (np.arange(order + 1) - order / 2)
        for curve, f in (do.Pdf, result.density.pdf), (do.LogPdf, result.density.logpdf):
            expected = np.diff(f(stencil), order)[0] / step**order
            assert result.evaluate(curve(order).at(at)) == approx(expected, rel=1e-3, abs=1e-5)


@coordinates
def test_shapes_and_moments_are_those_of_x(name, support):
    density = fit(X, name, support, do.Decreasing(), do.Mean() == 2.5).density
    assert np.diff(density.logpdf(np.geomspace(1e-4, 11.99, 2000))).max() < 1e-6
    assert ind.expect(density, lambda x: x) == approx(2.5, rel=1e-5)


@pytest.mark.parametrize(
    ("x", "name", "known", "cause"),
    [
        (X, "exp", [], "must be one of"),
        (X, "log", [], "finite end"),
        (X, "logit", [HALF], "two finite ends"),
        ([0, 1, 2, 3], "log", [HALF], "on an end"),
    ],
)
def test_refusals(x, name, known, cause):
    with pytest.raises(ValueError, match=cause):
        fit(x, name, *known)
