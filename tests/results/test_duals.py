"""A dual is the slope of the optimal value in the bound."""

import numpy as np
import pytest
from pytest import approx

import dens_opt as do
from tests.examples import BASES, DATA, SUPPORT, problem, solved

FUNCTIONALS = {
    "mean equal": (lambda b: do.Mean() == b, 1.5),
    "mean reflected": (lambda b: b >= do.Mean(), 1.5),
    "lower side": (lambda b: do.Mean().between(b, 3), 2.1),
    "upper side": (lambda b: do.Mean().between(1, b), 1.5),
    "scaled sum": (lambda b: 3 - 10 * do.Moment(2) >= b, -30),
    "variance": (lambda b: do.Variance() <= b, 0.8),
    "probability": (lambda b: do.Probability(1.7, 2.3) >= b, 0.2),
    "low quantile": (lambda b: do.Quantile(0.2) >= b, 1.2),
    "high quantile": (lambda b: do.Quantile(0.9) <= b, 2.7),
    "fisher": (lambda b: do.FisherInformation() <= b, 1),
    "roughness": (lambda b: do.Roughness() <= b, 1),
    "pdf at": (lambda b: do.Pdf().at(2) >= b, 0.35),
    "log pdf at": (lambda b: do.LogPdf().at(2) >= b, -1),
}
CURVES = {
    "pdf": (lambda b: do.Pdf() <= b, 0.4),
    "slope": (lambda b: do.Pdf(1) >= b, -0.3),
    "log pdf": (lambda b: do.LogPdf() >= b, -2),
    "log slope": (lambda b: do.LogPdf(1) <= b, 1),
    "curvature": (lambda b: do.LogPdf(2) >= b, -2),
    "cdf": (lambda b: do.Cdf().on(0, 1.5) <= b, 0.3),
}


def difference(basis, make, bound, step=1e-3):
    above, below = (solved(basis, "likelihood", make(bound + s)).value for s in (step, -step))
    return (above - below) / (2 * step)


def dual(basis, constraint):
    return solved(basis, "likelihood", constraint).dual(constraint)


@pytest.mark.parametrize("kind", FUNCTIONALS)
@pytest.mark.parametrize("basis", ["Spline", "LogSpline"])
def test_the_dual_of_a_functional_is_a_number(basis, kind):
    make, bound = FUNCTIONALS[kind]
    price = dual(basis, make(bound))
    assert isinstance(price, float)
    assert price == approx(difference(basis, make, bound), rel=1e-3)


@pytest.mark.parametrize("kind", CURVES)
@pytest.mark.parametrize("basis", ["Spline", "LogSpline"])
def test_the_dual_of_a_curve_is_a_measure(basis, kind):
    make, bound = CURVES[kind]
    measure = dual(basis, make(bound))
    assert isinstance(measure, do.Measure)
    assert measure.total == approx(measure.weights.sum())
    assert measure.total == approx(difference(basis, make, bound), rel=1e-3)


@pytest.mark.parametrize("basis", BASES)
def test_a_measure_says_where_the_bound_binds_and_how_hard(basis):
    cap = do.Pdf() <= 0.3
    fit = solved(basis, "likelihood", cap)
    measure = fit.dual(cap)
    tilted = difference(basis, lambda t: do.Pdf() <= (lambda x: 0.3 + t * x), 0, step=1e-4)
    assert measure.weights @ measure.points == approx(tilted, rel=1e-3)
    assert measure.weights @ (0.3 - fit.density.pdf(measure.points)) == approx(0, abs=1e-7)
    assert measure.weights.min() > 0


@pytest.mark.parametrize("basis", ["Spline", "LogSpline"])
def test_the_dual_of_a_shape_prices_its_derivative(basis):
    relaxed = difference(basis, lambda b: do.Pdf(1).on(1.2, 4) <= b, 0, step=1e-4)
    assert dual(basis, do.Decreasing().on(1.2, 4)).total == approx(relaxed, rel=1e-3)


@pytest.mark.parametrize("basis", BASES)
def test_a_constraint_that_does_not_bind_costs_nothing(basis):
    mean, cap = do.Mean() <= 3.5, do.Pdf() <= 5
    fit = solved(basis, "likelihood", mean, cap)
    assert fit.dual(mean) == 0
    assert fit.dual(cap).points.size == fit.dual(cap).total == 0


@pytest.mark.parametrize(
    "constraint",
    [do.Mean() == 1.5, do.Mean() == 2.1, do.FisherInformation() <= 1, do.Pdf() <= 0.4],
    ids=str,
)
def test_both_routes_give_the_same_dual(constraint):
    conic = problem("Spline", "likelihood", constraint).solve(solver="CLARABEL")
    assert float(conic.dual(constraint)) == approx(float(dual("Spline", constraint)), rel=1e-3)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_a_dual_is_in_the_users_units(scale):
    mean = do.Mean() <= 1.5 * scale
    known = [do.Support(0, 4 * scale), mean]
    fit = do.Problem(BASES["Spline"], 7 * do.LogLikelihood(DATA * scale), known).solve()
    assert fit.dual(mean) * scale == approx(7 * dual("Spline", do.Mean() <= 1.5), rel=1e-5)


def test_the_dual_of_an_exponentials_mean_is_its_rate():
    mean = do.Mean() == 2
    fit = do.Problem(do.LogSpline(), do.Entropy(), [do.Support(0, np.inf), mean]).solve()
    assert fit.dual(mean) == approx(0.5, rel=1e-6)


@pytest.mark.parametrize(
    ("asked", "message"), [(do.Mean() <= 1, "not a constraint of this"), (SUPPORT, "no dual")]
)
def test_only_the_problems_own_bounds_have_duals(asked, message):
    with pytest.raises(ValueError, match=message):
        solved("Spline", "likelihood").dual(asked)
