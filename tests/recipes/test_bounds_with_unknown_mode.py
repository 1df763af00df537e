"""Quantiles and tail means over all unimodal distributions, against their closed forms."""

import numpy as np
import pytest
from pytest import approx

import dens_opt as do
from dens_opt.extremal.worst_case import worst_case
from dens_opt.terms.statement import Statement

KNOWN = [do.Mean() == 0, do.Variance() == 1, do.Unimodal()]


@pytest.mark.parametrize(
    ("functional", "expected"),
    [(do.Quantile(0.95), np.sqrt(4 / 0.45 - 1)), (do.TailMean(0.95), np.sqrt(8 / 0.45 - 1))],
    ids=["quantile", "tail mean"],
)
@np.errstate(all="ignore")
def test_the_greatest_value_errs_outward_by_little(functional, expected):
    found = worst_case(Statement(functional, KNOWN), 1).value
    assert found >= expected and found == approx(expected, rel=1e-5)


def test_the_quantile_under_a_tail_mean_is_a_point_of_a_discrete_support():
    # The best has 0.95 at 2 and 0.05 at 3.
    known = do.Support(0, 7, step=1), do.TailMean(0.9) <= 2.5
    assert do.bounds(do.Mean(), *known).upper == approx(2.05, abs=1e-4)


def test_the_least_upper_quantile_has_an_atom_at_the_mode():
    # An atom, and beyond it a uniform with a mass of 0.05.
    assert do.bounds(do.Quantile(0.95), *KNOWN).lower == approx(-np.sqrt(0.15 / 3.85), abs=1e-5)
