"""Terms add, scale, compare and print, and never change."""

import numpy as np
import pytest
from pytest import approx

import dens_opt as do
from tests.examples import BASES, DATA, SUPPORT, solved

MEAN, SQUARE = do.Mean(), do.Moment(2)


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: a + b,
        lambda a, b: a - 0.5 * b + 3,
        lambda a, b: 2 - (a + b) / 4,
        lambda a, b: -(a - b) * 2,
        lambda a, b: np.float64(2) * a + np.int64(1),
        lambda a, b: sum([a, b, a]),
        lambda a, b: 0 * a + 1,
    ],
)
def test_functionals_combine_as_their_values_do(formula):
    value = solved("Spline", "likelihood").evaluate
    assert value(formula(MEAN, SQUARE)) == approx(formula(value(MEAN), value(SQUARE)))


@pytest.mark.parametrize(
    ("term", "text"),
    [
        (do.Mean().between(30, 50), "30 ≤ E X ≤ 50"),
        (2 >= do.Mean(), "E X ≤ 2"),
        (np.float64(2) <= do.Mean(), "E X ≥ 2"),
        (do.Moment(3, about=-1) == 0, "E (X + 1)³ = 0"),
        (do.Variance() - 2 * do.Mean() + 1, "Var X - 2 E X + 1"),
        (-do.FisherInformation(), "-I(h)"),
        (do.Entropy() - 0.1 * do.Roughness(), "H(h) - 0.1 ∫ h''²"),
        (do.Expectation(np.cos), "E cos(X)"),
        (do.Probability(1, 2), "P(1 < X ≤ 2)"),
        (do.Probability(3, np.inf), "P(X > 3)"),
        (do.Quantile(0.9), "Q(0.9)"),
        (do.LogPdf(2).between(-1, 1), "-1 ≤ (log h)''(x) ≤ 1"),
        (do.Pdf().on(0, 1) <= np.exp, "h(x) ≤ exp(x) on [0, 1]"),
        (do.Pdf(1).at(2), "h'(2)"),
        (do.Support(0, np.inf), "X in [0, ∞)"),
        (do.Decreasing().on(1, 2), "h decreasing on [1, 2]"),
        (do.Unimodal(mode=10), "h unimodal, mode at 10"),
    ],
    ids=str,
)
def test_terms_print_as_mathematics(term, text):
    assert repr(term) == str(term) == text


@pytest.mark.parametrize("term", [do.Mean(), do.Pdf(), do.Mean() + do.Variance()], ids=str)
def test_a_chained_comparison_points_to_between(term):
    with pytest.raises(TypeError, match="between"):
        _ = 1 <= term <= 2


@pytest.mark.parametrize(
    "make",
    [
        lambda: MEAN < 1,
        lambda: MEAN != 1,
        lambda: do.Pdf() > 0,
        lambda: MEAN + "1",
        lambda: MEAN <= "1",
        lambda: (MEAN <= 1) and (SQUARE <= 1),
    ],
)
def test_an_operation_with_no_meaning_is_a_type_error(make):
    with pytest.raises(TypeError):
        make()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: MEAN**2, "power of E X .* Moment"),
        (lambda: 2**MEAN, "power of E X"),
        (lambda: abs(MEAN - 1), "absolute value of E X - 1 .*between"),
        (lambda: MEAN * SQUARE, "product of E X .* Expectation"),
        (lambda: MEAN / SQUARE, r"quotient of E X .* F <= c \* G"),
        (lambda: np.float64(1) / MEAN, "reciprocal of E X .* F >= 1 / c"),
    ],
)
def test_a_nonlinear_operation_names_a_remedy(make, words):
    with pytest.raises(TypeError, match=words):
        make()


@pytest.mark.parametrize(
    ("thing", "attribute"),
    [
        (do.Moment(2), "k"),
        (do.Mean() <= 1, "upper"),
        (do.Decreasing(), "region"),
        (do.Cdf(), "region"),
        (do.Spline(), "cells"),
    ],
    ids=str,
)
def test_terms_and_bases_cannot_be_changed(thing, attribute):
    with pytest.raises(AttributeError):
        setattr(thing, attribute, 3)


def test_limiting_a_shape_leaves_the_original_alone():
    shape = do.Decreasing()
    assert str(shape.on(0, 3).on(1, 5)) == "h decreasing on [1, 3]"
    assert str(shape) == "h decreasing"


def test_terms_are_reused_across_problems():
    mean, likelihood = do.Mean() == 1.5, do.LogLikelihood(DATA)
    first, other, again = (
        do.Problem(BASES[basis], likelihood, [SUPPORT, mean]).solve()
        for basis in ("Spline", "LogSpline", "Spline")
    )
    assert other.value != first.value
    assert (again.value, again.dual(mean)) == (first.value, first.dual(mean))


def test_two_functionals_compare_with_each_other():
    fit = solved("Spline", "likelihood", do.Probability(2, 4) >= do.Probability(0, 2))
    assert fit.density.cdf(2) == approx(0.5, rel=1e-7)


@pytest.mark.parametrize("basis", BASES)
def test_a_bound_and_a_penalty_at_its_price_give_the_same_fit(basis):
    bound = do.Roughness() <= 1
    bounded = solved(basis, "likelihood", bound)
    objective = do.LogLikelihood(DATA) - bounded.dual(bound) * do.Roughness()
    penalized = do.Problem(BASES[basis], objective, [SUPPORT]).solve()
    assert penalized.density.pdf(DATA) == approx(bounded.density.pdf(DATA), abs=1e-4)


@pytest.mark.parametrize(
    ("objective", "best"),
    [(do.Mean(), 2), (do.Quantile(0.5), 2), (do.Probability(3, 4), 0.25), (-do.Pdf().at(0), -0.25)],
    ids=str,
)
def test_any_functional_is_an_objective(objective, best):
    fit = do.Problem(do.Spline(cells=6), objective, [SUPPORT, do.Decreasing()]).solve()
    assert fit.value == approx(best, abs=1e-6)


def test_an_optional_shape_can_be_tested_with_if():
    assert [str(shape) for shape in (do.Decreasing(), None) if shape] == ["h decreasing"]
