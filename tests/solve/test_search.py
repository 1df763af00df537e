"""The search for an unknown mode."""

import numpy as np
import pytest
from pytest import approx

import dens_opt as do
from tests import independent as ind
from tests.examples import BASES, DATA, SUPPORT, solved


@pytest.mark.parametrize("basis", BASES)
def test_no_given_mode_beats_the_search(basis):
    found = solved(basis, "likelihood", do.Unimodal())
    x = ind.points(found.density)
    modes = [*np.linspace(0, 4, 17), x[found.density.pdf(x).argmax()]]
    scan = [solved(basis, "likelihood", do.Unimodal(mode)).value for mode in modes]
    assert found.value == approx(max(scan), abs=1e-6)
    assert found.status == "optimal"


@pytest.mark.parametrize("basis", BASES)
def test_a_range_confines_the_mode(basis):
    found = solved(basis, "likelihood", do.Unimodal(mode=(2.5, 3.5)))
    scan = [solved(basis, "likelihood", do.Unimodal(mode)).value for mode in (2.5, 2.8, 3.5)]
    x = ind.points(found.density)
    heights = found.density.pdf(x)
    assert found.value >= max(scan) - 1e-6
    assert heights[(x >= 2.5 - 1e-4) & (x <= 3.5)].max() == approx(heights.max(), rel=1e-7)
    assert ind.unimodality_defect(heights) <= 1e-7


@pytest.mark.parametrize("degree", [0, 1, 2])
def test_the_search_serves_splines_of_low_degree(degree):
    def solve(mode):
        known = [SUPPORT, do.Unimodal(mode)]
        return do.Problem(do.Spline(cells=8, degree=degree), do.LogLikelihood(DATA), known).solve()

    found = solve(None)
    assert found.value >= max(solve(mode).value for mode in np.arange(0, 4.1, 0.25)) - 1e-6
    assert ind.unimodality_defect(found.density.pdf(ind.points(found.density))) <= 1e-7


def test_two_required_humps_clash_with_every_mode():
    shape = do.Unimodal()
    humps = [do.Probability(0, 1) >= 0.45, do.Probability(3, 4) >= 0.45]
    with pytest.raises(do.InfeasibleError) as caught:
        solved("Spline", "likelihood", shape, *humps)
    assert set(caught.value.conflict) == {shape, *humps}
