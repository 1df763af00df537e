"""Far tails, large offsets, ends and zeros, where a grid can miss what matters."""

import numpy as np
from pytest import approx

import dens_opt as do

UNIT = do.Support(0, 1)


def solve(basis, x, *known):
    return do.Problem(basis, do.LogLikelihood(x), known).solve()


def test_an_infinite_end_may_be_a_numpy_number():
    assert do.Support(0, np.float64("inf"), step=1).interval == (0, np.inf)


def test_a_point_that_the_span_misses_by_rounding_keeps_its_mass():
    known = do.Support(0, 0.3, step=0.1)
    density = do.Problem(do.Fourier(terms=2, span=(0, 0.3)), do.Entropy(), known).solve().density
    assert density.pmf([0, 0.1, 0.2, 0.3]) == approx(0.25)
