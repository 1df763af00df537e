"""Data as users hold them, and arguments that make no sense."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do
from tests.examples import solved

VALUES = [7, 1, 3, 3, 12, 5, 2, 9, 3, 5]


def value(data, weights=None):
    known = [do.Support(0, 15), do.LogConcave()]
    return do.Problem(do.LogSpline(), do.LogLikelihood(data, weights), known).solve().value


@pytest.mark.parametrize(
    "hold",
    [
        list,
        tuple,
        sorted,
        np.uint8,
        np.float32,
        lambda x: np.array(x, dtype=object),
        lambda x: np.array(x, dtype=float)[::-1, None],
        lambda x: pd.Series(x, index=range(100, 110)),
        lambda x: pd.Series(x, dtype="Int64"),
        lambda x: pd.DataFrame({"x": x}),
    ],
)
def test_every_container_gives_the_same_fit(hold):
    assert value(hold(VALUES)) == value(np.array(VALUES, dtype=float))


@pytest.mark.parametrize("factor", [1, 1e-300, 1e300])
def test_only_the_ratios_of_weights_matter(factor):
    counts = pd.Series(VALUES).value_counts()
    assert value(counts.index, factor * counts) == approx(value(VALUES), abs=1e-9)


def test_a_row_of_weight_zero_counts_for_nothing():
    assert value([*VALUES, 99], [1] * 10 + [0]) == approx(value(VALUES), abs=1e-9)


def test_the_users_arrays_are_neither_changed_nor_kept():
    data, weights = np.array([3.0, 1.0, 2.0]), np.array([1.0, 2.0, 3.0])
    likelihood = do.LogLikelihood(data, weights)
    assert (data.tolist(), weights.tolist()) == ([3, 1, 2], [1, 2, 3])
    fit = solved("Spline", "likelihood")
    expected = np.average(fit.density.logpdf(data), weights=weights)
    data[:], weights[:] = 0.5, 1
    assert fit.evaluate(likelihood) == approx(expected)


@pytest.mark.parametrize("g", [math.cos, lambda x: 1 if x > 1.3 else 0, lambda x: 2])
def test_a_function_of_one_number_serves_as_well_as_one_of_arrays(g):
    density = solved("Spline", "likelihood").density
    assert density.expect(g) == approx(density.expect(np.vectorize(g)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: do.LogLikelihood([1, None]), "NaN|missing"),
        (lambda: do.LogLikelihood(pd.Series([1, None], dtype="Int64")), "NaN|missing"),
        (lambda: do.LogLikelihood(np.ma.masked_equal([1, 2], 2)), "masked"),
        (lambda: do.LogLikelihood([1, 2], weights=[1]), "1 weights for 2"),
        (lambda: do.LogLikelihood([1, 2], weights=[0, 0]), "all zero"),
        (lambda: do.LogLikelihood([1, 2], weights=[1, np.nan]), "weights.*NaN"),
        (lambda: do.Mean() <= np.nan, "NaN"),
        (lambda: do.Mean() == np.inf, "∞"),
        (lambda: do.Mean().between(2, 1), "lower bound 2"),
        (lambda: do.Moment(1.5), "whole number"),
        (lambda: do.Probability(2, 1), "Probability"),
        (lambda: do.Quantile(95), "between 0 and 1"),
        (lambda: do.Pdf(-1), "derivative"),
        (lambda: do.Roughness(order=-1), "order"),
        (lambda: do.Decreasing().on(2, 1), "empty"),
        (lambda: do.Unimodal(mode=np.nan), "mode is NaN"),
        (lambda: solved("Spline", "likelihood", do.Pdf() <= (lambda x: np.sqrt(x - 1))), "NaN at"),
    ],
)
def test_a_bad_value_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: do.LogLikelihood(["1", "2"]), "real numbers"),
        (lambda: do.LogLikelihood([1j]), "real numbers"),
        (lambda: do.LogLikelihood(pd.date_range("2020", periods=3)), "real numbers"),
        (lambda: do.LogLikelihood({1, 2}), "set"),
        (lambda: do.Expectation(2), "function"),
        (lambda: do.Problem(do.Entropy(), do.Spline()), "basis"),
        (lambda: do.Problem(do.Spline(), VALUES), "LogLikelihood"),
        (lambda: do.Problem(do.Spline(), do.Entropy(), [do.Mean()]), "not a constraint"),
        (lambda: do.Problem(do.Spline(), do.Entropy(), [do.Decreasing]), r"Decreasing\(\)"),
        (lambda: do.Problem(do.Spline(), do.Entropy(), [True]), "constraint"),
    ],
)
def test_a_bad_type_is_named(make, message):
    with pytest.raises(TypeError, match=message):
        make()


def test_a_discrete_distribution_as_data_makes_the_fit_discrete():
    fit = do.Problem(
        do.LogSpline(), do.LogLikelihood(stats.poisson(3)), do.Support(0, np.inf)
    ).solve()
    assert fit.density.pmf([0, 3]) == pytest.approx(stats.poisson(3).pmf([0, 3]), rel=1e-2)
