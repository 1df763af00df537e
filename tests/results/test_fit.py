import pickle

import matplotlib
import pytest
from matplotlib import pyplot as plt
from pytest import approx

import dens_opt as do
from tests.examples import BASES, OBJECTIVES, solved

matplotlib.use("Agg")

KNOWN = do.Mean() <= 1.5, do.Variance() >= 0.1, do.Unimodal(mode=1.2), do.Pdf() <= 5


@pytest.mark.parametrize("basis", BASES)
def test_the_summary_shows_the_basis_the_status_and_each_constraint(basis):
    fit = solved(basis, "likelihood", *KNOWN)
    for part in (basis, "[0, 4]", fit.status, OBJECTIVES["likelihood"], *KNOWN):
        assert str(part) in fit.summary()


def test_a_fit_cannot_be_changed():
    fit = solved("Spline", "likelihood")
    with pytest.raises(AttributeError):
        fit.value = 0
    with pytest.raises(ValueError, match="read-only"):
        fit.coefficients[0] = 0


def test_a_fit_survives_pickling():
    fit = solved("Spline", "likelihood", *KNOWN)
    assert pickle.loads(pickle.dumps(fit)).summary() == fit.summary()


def test_only_a_functional_has_a_value():
    with pytest.raises(TypeError, match="functional"):
        solved("Spline", "likelihood").evaluate(do.Pdf())


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_plot_draws_the_pdf_on_new_or_given_axes(objective):
    fit = solved("LogSpline", objective)
    ax = fit.plot()
    x, y = ax.lines[0].get_data()
    assert y == approx(fit.density.pdf(x))
    assert fit.plot(ax) is ax
    plt.close(ax.figure)
