"""Far tails, large offsets, ends and zeros, where a grid can miss what matters."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do
from dens_opt.grid.measured import Measured
from dens_opt.grid.model import Grid
from dens_opt.searches.dispatch import nominal_space
from tests import independent as ind

UNIT = do.Support(0, 1)


def solve(basis, x, *known):
    return do.Problem(basis, do.LogLikelihood(x), known).solve()


def test_an_infinite_end_may_be_a_numpy_number():
    assert do.Support(0, np.float64("inf"), step=1).interval == (0, np.inf)


def test_a_point_that_the_span_misses_by_rounding_keeps_its_mass():
    known = do.Support(0, 0.3, step=0.1)
    density = do.Problem(do.Fourier(terms=2, span=(0, 0.3)), do.Entropy(), known).solve().density
    assert density.pmf([0, 0.1, 0.2, 0.3]) == approx(0.25)


def test_a_range_of_modes_round_one_point_allows_no_dip():
    known = do.Support(0, 2, step=1), do.Unimodal((0.7, 1.3))
    fit = solve(do.Spline(), [0, 0, 0, 2, 2], *known)
    assert fit.density.pmf([0, 1, 2]) == approx([0.6, 0.2, 0.2], abs=1e-6)


def test_a_grid_that_is_long_on_one_side_does_not_hide_the_other_tail():
    space = nominal_space(
        do.LogSpline(), do.Problem(do.LogSpline(), do.LogLikelihood([0, 1, 2]), [])
    )
    short, long = space.edges, np.append(space.edges, 4.0 ** np.arange(1, 50))
    masses = [Measured(space, Grid(edges), space.start).mass() for edges in (short, long)]
    assert masses[1] == approx(masses[0], rel=1e-9)


def test_a_tail_that_must_flatten_does_not_stop_the_steps():
    x = ind.quantiles(stats.beta(4, 4), 500)
    fit = solve(do.LogSpline(cells=10, span=(0, 1)), x, do.Probability(-np.inf, -0.3) >= 0.01)
    assert fit.density.cdf(-0.3) > 0.01 - 1e-8
    assert fit.value > stats.beta(4, 4).logpdf(x).mean() - 0.02


def test_a_variance_alone_does_not_place_the_basis_at_zero():
    known = [do.Quantile(0.5) == 1e6, do.Variance() <= 1]
    normal = do.LogLinear([lambda x: x - 1e6, lambda x: (x - 1e6) ** 2])
    assert do.Problem(normal, do.Entropy(), known).solve().value == approx(stats.norm.entropy())


def test_a_peak_under_a_ceiling_is_not_called_unbounded():
    fit = solve(do.LogSpline(cells=40, span=(0, 1)), [0.47], UNIT, do.Pdf() <= 4.6)
    assert fit.value == approx(np.log(4.6), abs=1e-6)


def test_the_l2_distance_to_a_reference_with_longer_tails_is_finite():
    density = solve(do.LogLinear([lambda x: x**4]), [-0.1, 0.1]).density
    wide = stats.norm(0, 0.2)
    x = np.linspace(-3, 3, 60_001)
    expected = np.trapezoid((density.pdf(x) - wide.pdf(x)) ** 2, x) ** 0.5
    assert density.evaluate(do.Distance(wide, "l2")) == approx(expected)


@pytest.mark.parametrize("end", [1, 3])
def test_a_log_concave_broken_line_may_leave_zero_inside_its_span(end):
    tent = stats.triang(0.5, 0.25, 0.5)
    x = ind.quantiles(tent, 100)
    fit = solve(do.Spline(cells=4 * end, degree=1), x, do.Support(0, end), do.LogConcave())
    assert fit.value == approx(tent.logpdf(x).mean(), abs=1e-6)


@pytest.mark.parametrize("terms", [2, 5])
def test_log_concave_cosines_vanish_at_their_flat_ends(terms):
    x = ind.quantiles(stats.cosine(0.5, 0.5 / np.pi), 200)
    fit = solve(do.Fourier(terms=terms), x, UNIT, do.LogConcave())
    assert fit.value > np.log(1 - np.cos(2 * np.pi * x)).mean() - 1e-7
    assert np.diff(fit.density.logpdf(np.linspace(0.01, 0.99, 500)), 2).max() < 1e-8


def test_rounded_zeros_suit_a_coordinate_that_is_singular_there():
    rounded = do.Sample.rounded(ind.quantiles(stats.lognorm(1), 400).round(), 1)
    fit = solve(do.LogSpline(coordinate="log"), rounded, do.Support(0, np.inf))
    assert fit.density.cdf(0.5) == approx(stats.lognorm(1).cdf(0.5), abs=0.01)


def test_a_normal_class_on_a_half_line_ends_at_the_exponential_for_overdispersed_data():
    x = ind.quantiles(stats.gamma(0.5), 100)
    fit = solve(do.LogLinear([lambda x: x, lambda x: x**2]), x, do.Support(0, np.inf))
    assert fit.value == approx(-np.log(x.mean()) - 1, abs=1e-6)


def test_a_spike_that_has_not_reached_its_ceiling_is_not_called_unbounded():
    x, basis = (
        np.append(0, ind.quantiles(stats.uniform(0.5, 0.5), 400)),
        do.LogSpline(cells=8, degree=2, span=(0, 1)),
    )
    with pytest.raises(do.UnboundedError):
        solve(basis, x, UNIT)
    assert solve(basis, x, UNIT, do.Pdf() <= 100).density.pdf(0) == approx(100)


def test_a_long_grid_does_not_hide_the_tail_of_a_reference():
    density = solve(do.LogLinear([lambda x: x]), [1.0], do.Support(0, np.inf)).density
    space, reference = density._space, stats.norm()
    model = Measured(
        space, Grid(np.append(space.edges, 4.0 ** np.arange(1, 50))), density._coefficients
    )
    found = do.Distance(reference, "l2").express(model).offset[0]
    assert found**2 == approx(0.5 + 0.5 / np.sqrt(np.pi) - 2 * np.exp(0.5) * reference.sf(1))
