"""Penalty weights and bounds that are left open."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do

X, AT = np.random.default_rng(0).normal(size=60), np.linspace(-3, 3, 61)
FORMS = {
    "roughness": (do.Spline, lambda fit: (fit - do.auto * do.Roughness(), [])),
    "log": (do.LogSpline, lambda fit: (fit - do.Roughness(3, log=True) * do.auto, [])),
    "fisher": (do.Spline, lambda fit: (fit, [do.FisherInformation() <= do.auto])),
}
forms = pytest.mark.parametrize(("basis", "form"), FORMS.values(), ids=FORMS)


def solve(basis, form, unit=1):
    objective, known = form(do.LogLikelihood(unit * X))
    return do.Problem(basis(cells=16), objective, [do.Support(-4 * unit, 4 * unit), *known]).solve()


def error(fit):
    return np.mean((fit.density.pdf(AT) - stats.norm.pdf(AT)) ** 2)


@forms
def test_the_choice_smooths_in_any_unit_and_is_kept(basis, form):
    fit = solve(basis, form)
    assert error(fit) < error(solve(basis, lambda fit: (fit, []))) / 2
    assert 1e3 * solve(basis, form, 1e3).density.pdf(1e3 * AT) == approx(
        fit.density.pdf(AT), abs=1e-4
    )
    assert fit.problem.solve().value == approx(fit.value, abs=1e-6)
    assert "auto" not in str(fit.problem.objective)


def test_an_open_bound_has_a_price():
    bound = do.FisherInformation() <= do.auto
    assert solve(do.Spline, lambda fit: (fit, [bound])).dual(bound) > 0


def test_an_open_bound_in_estimate():
    fit = do.estimate(X, do.FisherInformation() <= do.auto)
    assert error(fit) < 1e-3
    assert "optimal" in fit.summary()


def test_refusals():
    with pytest.raises(TypeError, match="penalty"):
        do.auto * do.Mean()
    with pytest.raises(ValueError, match="LogLikelihood"):
        solve(do.Spline, lambda _: (do.Entropy() - do.auto * do.Roughness(), []))
