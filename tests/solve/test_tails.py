"""On an unbounded support, constraints hold in the tails too."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do
from dens_opt.bases.coordinates import Coordinate
from dens_opt.grid.measured import Measured
from dens_opt.grid.model import Grid
from tests import independent as ind

DATA = ind.quantiles(stats.gamma(3), 200)
each_support = pytest.mark.parametrize("support", [do.Support(), do.Support(0, np.inf)], ids=str)


def fitted(*known):
    return do.Problem(do.LogSpline(), do.LogLikelihood(DATA), known).solve().density


@each_support
@pytest.mark.parametrize(
    ("constraint", "measure", "bound"),
    [
        (do.Mean() >= 3.5, lambda d: ind.expect(d, lambda x: x), 3.5),
        (do.Variance() <= 2, ind.variance, 2),
        (do.Probability(15, np.inf) >= 0.01, lambda d: ind.probability(d, 15, 1e3), 0.01),
        (do.Quantile(0.999) <= 9, lambda d: ind.probability(d, 9, 1e3), 0.001),
    ],
    ids=["mean", "variance", "probability", "quantile"],
)
def test_a_bound_counts_the_mass_beyond_the_data(support, constraint, measure, bound):
    density = fitted(support, constraint)
    assert ind.mass(density) == approx(1, abs=1e-8)
    assert measure(density) == approx(bound, rel=1e-7)


@each_support
def test_a_curvature_bound_holds_far_beyond_the_data(support):
    density = fitted(support, do.LogPdf(2).between(-0.5, 0))
    bends = ind.derivative(density.logpdf, max(density.support()[0], -100), 100, 2, step=0.05)
    assert bends.min() >= -0.5 * (1 + 1e-7)
    assert bends.max() <= 1e-7


@pytest.mark.parametrize(
    "shape", [do.LogConcave(), do.Unimodal(mode=3), do.LogPdf(1) >= -0.5], ids=str
)
@each_support
def test_both_routes_agree_where_there_are_tails(support, shape):
    problem = do.Problem(do.LogSpline(), do.LogLikelihood(DATA), [support, shape])
    assert problem.solve(solver="CLARABEL").value == approx(problem.solve().value, abs=1e-6)


@pytest.mark.parametrize("index", [0.5, 0.9, 1.5])
def test_a_pareto_class_fits_however_heavy_the_tail_and_prices_a_layer(index):
    y = 1 + np.random.default_rng(0).pareto(index, 500)
    fit = do.Problem(do.LogLinear([np.log]), do.LogLikelihood(y), [do.Support(1, np.inf)]).solve()
    fitted = 1 / np.log(y).mean()
    assert fit.density.sf(10) == pytest.approx(10**-fitted)
    layer = (50 ** (1 - fitted) - 20 ** (1 - fitted)) / (1 - fitted)
    assert fit.evaluate(do.StopLoss(20) - do.StopLoss(50)) == pytest.approx(layer, rel=1e-6)


@pytest.mark.parametrize("power", [2, 4, 8])
@pytest.mark.parametrize(
    "basis",
    [do.LogSpline(cells=1, degree=1, coordinate=Coordinate("log", 0, 1)), do.LogLinear([np.log])],
)
def test_the_gap_covers_the_margin_by_which_a_power_tail_outruns_a_moment(basis, power):
    x = ind.quantiles(stats.pareto(1.5), 30)
    known = [do.Support(1, np.inf), do.Moment(power) <= 1e6]
    fit = do.Problem(basis, do.LogLikelihood(x), known).solve()
    best = stats.pareto(power / (1 - 1e-6)).logpdf(x).mean()
    assert fit.value < best <= fit.value + fit.gap
    assert fit.status == "locally_optimal"


@pytest.mark.parametrize("far", [300, 5000])
def test_a_narrow_hump_of_a_family_far_from_the_data_counts(far):
    twins = do.LogLinear([lambda x: (x * (x - far) / far) ** 2])
    fit = do.Problem(twins, do.LogLikelihood(ind.quantiles(stats.norm(), 50))).solve()
    assert fit.density.mean() == approx(far / 2, rel=1e-6)


def test_no_mass_is_left_where_features_overflow():
    quartic = do.LogLinear([lambda x, k=k: np.abs(x) ** k * np.sign(x) ** k for k in (1, 2, 3, 4)])
    fit = do.Problem(quartic, do.LogLikelihood(ind.quantiles(stats.beta(2, 3), 50))).solve()
    assert fit.density.pdf([-1e200, 1e200]).tolist() == [0, 0]


def test_a_far_hump_inside_a_long_cell_counts():
    far = 5000
    twins = do.LogLinear([lambda x: (x * (x - far) / far) ** 2])
    density = do.Problem(twins, do.LogLikelihood(ind.quantiles(stats.norm(), 50))).solve().density
    space = density._space
    long = Measured(space, Grid(np.append(space.edges, 1e7)), density._coefficients)
    assert long.mass() == approx(1)


def test_a_spike_between_the_nodes_of_a_cell_counts():
    fit = do.Problem(do.LogSpline(cells=2, degree=2), do.Entropy(), [do.Support(0, 1)]).solve()
    space = fit.density._space
    z = np.linspace(*space.domain, 9)
    spike = np.linalg.lstsq(space.design(z), -1e7 * (z - 0.3137) ** 2)[0]
    assert Measured(space, Grid(space.edges), spike).mass() == approx(np.sqrt(np.pi / 1e7))
