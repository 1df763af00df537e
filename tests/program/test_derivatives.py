"""Jacobians and Hessians against differences, and cvxpy forms against values."""

import cvxpy as cp
import numpy as np
import pytest
from pytest import approx
from scipy import sparse

from dens_opt.arrays import dense
from dens_opt.program import integrands
from dens_opt.program.expression import Expression, apply, constant
from dens_opt.program.integrands import ENTROPY, EXP, LOG, RECIPROCAL, SQUARE, SQUARE_OVER
from dens_opt.program.point import Point

RNG = np.random.default_rng(0)
U, A, B, MIX = RNG.random(3), RNG.random((4, 3)), RNG.random((4, 3)), RNG.normal(size=(2, 4))

FORMULAS = {
    "affine": lambda a, b: 1 - a / 2 + b * np.arange(4.0),
    "exp": lambda a, b: apply(EXP, a),
    "log": lambda a, b: apply(LOG, a) - b,
    "entropy": lambda a, b: apply(ENTROPY, a).total(MIX[0]),
    "square": lambda a, b: apply(SQUARE, a - b).cumulative(),
    "square over": lambda a, b: apply(SQUARE_OVER, a, b).combine(MIX) * np.array([2.0, -1.0]),
    "reciprocal": lambda a, b: apply(RECIPROCAL, a) * np.arange(4.0),
    "product": lambda a, b: a * b,
    "shared atom": lambda a, b: (e := apply(EXP, a)) * e + e,
    "nested": lambda a, b: apply(LOG, apply(SQUARE, (apply(EXP, a) * b).combine(MIX))),
}


def differences(f, step=1e-6):
    return np.column_stack([(f(U + e) - f(U - e)) / (2 * step) for e in step * np.eye(U.size)])


@pytest.mark.parametrize("matrix", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("name", FORMULAS)
def test_an_expression_agrees_with_plain_numbers_and_their_differences(name, matrix):
    formula = FORMULAS[name]
    expression = formula(Expression(np.ones(4), matrix(A)), Expression(np.ones(4), matrix(B)))
    weights = np.linspace(-1, 2, expression.offset.size)

    def plain(u):
        return formula(constant(1 + A @ u), constant(1 + B @ u)).offset

    def gradient(u):
        return weights @ dense(Point(u).jacobian(expression))

    point = Point(U)
    assert point.value(expression) == approx(plain(U))
    assert dense(point.jacobian(expression)) == approx(differences(plain), rel=1e-6, abs=1e-7)
    hessian = point.hessian([(weights, expression)])
    assert hessian == approx(differences(gradient), rel=1e-6, abs=1e-7)


@pytest.mark.parametrize("name", ["EXP", "LOG", "ENTROPY", "SQUARE", "SQUARE_OVER", "RECIPROCAL"])
def test_a_cvxpy_form_has_the_integrands_value_and_curvature(name):
    integrand, cones = getattr(integrands, name), []
    values = (A[:, 0], B[:, 0]) if integrand is SQUARE_OVER else (A[:, 0],)
    variables = [cp.Variable(4) for _ in values]
    form = integrand.conic(cp, cones, *variables)
    fixed = [variable == value for variable, value in zip(variables, values, strict=True)]
    cp.Problem(cp.Minimize(integrand.curvature * cp.sum(form)), cones + fixed).solve("CLARABEL")
    assert form.value == approx(integrand.value(*values), abs=1e-6)


def test_convexity_follows_the_signs_of_the_weights():
    a = Expression(np.ones(4), A)
    assert (apply(EXP, a) - apply(LOG, a) + a).is_convex
    assert not (-apply(EXP, a)).is_convex
    assert not apply(SQUARE, apply(LOG, a)).is_convex
