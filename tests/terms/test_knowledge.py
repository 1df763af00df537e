"""Distances, total variation, symmetry, partial shapes and dominance."""

from functools import cache

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, special, stats

import dens_opt as do
from tests import independent as ind

X, SUPPORT = ind.quantiles(stats.gamma(3), 60), do.Support(0, 12)
GRID, REFERENCE = np.linspace(0, 12, 24_001), stats.norm(5, 3)
LINEAR, LOG = do.Spline(cells=5), do.LogSpline(cells=3)
METRICS = "l1", "l2", "sup", "hellinger", "kl", "kolmogorov", "wasserstein"
TERMS = [*(do.Distance(REFERENCE, metric) for metric in METRICS), do.TotalVariation()]
both_links = pytest.mark.parametrize("basis", [LINEAR, LOG], ids=["linear", "log"])


def solved(basis, *known, penalty=0, solver=None):
    return do.Problem(basis, do.LogLikelihood(X) - penalty, [SUPPORT, *known]).solve(solver)


free = cache(solved)


def distance(h, r, metric, lower, upper):
    if metric in ("sup", "kolmogorov"):
        x, curve = np.append(GRID, [-1e-12, 12 + 1e-12]), "pdf" if metric == "sup" else "cdf"
        return np.abs(getattr(h, curve)(x) - getattr(r, curve)(x)).max()
    integrand = {
        "l1": lambda x: abs(h.pdf(x) - r.pdf(x)),
        "l2": lambda x: (h.pdf(x) - r.pdf(x)) ** 2,
        "hellinger": lambda x: np.sqrt(h.pdf(x) * r.pdf(x)),
        "kl": lambda x: special.rel_entr(h.pdf(x), r.pdf(x)),
        "wasserstein": lambda x: abs(h.cdf(x) - r.cdf(x)),
    }[metric]
    edges = np.linspace(lower, upper, 100 * (upper - lower) + 1)[:, None]
    cells = integrate.fixed_quad(lambda t: integrand(edges[:-1] + t / 100), 0, 1, n=8)[0]
    total = cells.sum() / 100
    return np.sqrt(total) if metric == "l2" else np.sqrt(1 - total) if metric[0] == "h" else total


@both_links
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", ["scipy", "density", "function"])
def test_the_value_of_a_distance(basis, metric, kind):
    fit, r, limits = free(basis), REFERENCE, (-20, 30)
    if kind == "density":
        r = do.maxent(do.Mean() == 5, do.Variance() == 9).density
    if kind == "function":
        r, limits = stats.truncnorm(-5 / 3, 7 / 3, 5, 3), (0, 12)
    term = do.Distance((lambda x: r.pdf(x)) if kind == "function" else r, metric)
    assert fit.evaluate(term) == approx(distance(fit.density, r, metric, *limits), rel=1e-6)


@both_links
@pytest.mark.parametrize("term", TERMS, ids=[*METRICS, "variation"])
def test_a_bound_binds_at_its_price_and_equals_a_penalty(basis, term):
    level = 0.75 * free(basis).evaluate(term)
    bounds = [term <= level * share for share in (0.999, 1, 1.001)]
    less, fit, more = (solved(basis, bound) for bound in bounds)
    assert fit.evaluate(term) == approx(level, rel=1e-6)
    price = fit.dual(bounds[1])
    assert price == approx((more.value - less.value) / (0.002 * level), rel=2e-3)
    assert solved(basis, penalty=price * term).value == approx(fit.value - price * level, abs=1e-6)
    if basis is LINEAR:
        assert fit.status == "optimal"
        assert solved(basis, bounds[1], solver="CLARABEL").value == approx(fit.value, abs=1e-6)


def test_an_unknown_metric_is_named():
    with pytest.raises(ValueError, match=r"wasserstein.*'l3'"):
        do.Distance(REFERENCE, "l3")


@pytest.mark.parametrize("basis", [LINEAR, LOG, do.Spline(cells=6, degree=0)], ids=str)
def test_total_variation_counts_slopes_and_steps(basis):
    heights = solved(basis, do.TotalVariation() <= 0.2).density.pdf(GRID)
    assert np.abs(np.diff(heights)).sum() == approx(0.2, rel=1e-6)


@pytest.mark.parametrize(
    "basis", [do.Spline(), do.LogSpline(), do.Fourier(), do.Kernel(), do.Wavelet()], ids=str
)
def test_symmetry(basis):
    density = do.Problem(basis, do.LogLikelihood(X), [do.Symmetric(3)]).solve().density
    assert density.pdf(3 + GRID) == approx(density.pdf(3 - GRID), abs=1e-7)
    assert density.mean() == approx(3, abs=1e-6)


@both_links
def test_shapes_on_a_part_leave_the_rest_free(basis):
    h = solved(basis, do.Increasing().on(0, 4)).density.pdf
    assert np.diff(h(GRID[GRID <= 4])).min() >= -1e-10
    assert h(8) < h(4) / 2
    h = solved(basis, do.Symmetric(1).on(0, 2)).density.pdf
    assert h(GRID / 12) == approx(h(2 - GRID / 12), abs=1e-7)


@both_links
def test_a_mode_within_an_interval(basis):
    fit = solved(basis, do.Unimodal((4, 6)))
    assert fit.value == approx(solved(basis, do.Unimodal(4)).value, abs=1e-6)
    assert ind.unimodality_defect(fit.density.pdf(GRID)) <= 1e-7


@both_links
def test_stochastic_dominance(basis):
    dominated = stats.truncexpon(3, scale=4)
    fit = solved(basis, do.Cdf() <= dominated.cdf)
    assert (fit.density.cdf(GRID) - dominated.cdf(GRID)).max() <= 1e-7
    assert fit.value < free(basis).value - 1e-3


@both_links
@pytest.mark.parametrize(
    ("reference", "metric"), [(stats.uniform(0, 5), "kl"), (stats.cauchy(3), "wasserstein")]
)
def test_no_bound_on_an_infinite_distance_is_met(basis, reference, metric):
    with pytest.raises((ValueError, do.InfeasibleError)):
        solved(basis, do.Distance(reference, metric) <= 100)
