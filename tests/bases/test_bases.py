import numpy as np
import pytest
from pytest import approx
from scipy import stats

import dens_opt as do
from tests import independent as ind
from tests.examples import DATA, EDGES, SUPPORT

LIKELIHOOD = do.LogLikelihood(DATA)


def fitted(basis, *known, objective=LIKELIHOOD):
    return do.Problem(basis, objective, known).solve().density


@pytest.mark.parametrize(
    "support", [(-np.inf, np.inf), (0, np.inf), (-np.inf, 4), (-10, 10)], ids=str
)
@pytest.mark.parametrize("basis", [do.Spline(), do.LogSpline(), do.Fourier()], ids=str)
def test_every_basis_has_working_defaults(basis, support):
    density = fitted(basis, do.Support(*support))
    assert ind.mass(density) == approx(1, abs=1e-8)
    assert stats.kstest(DATA, density.cdf).statistic < 0.15


@pytest.mark.parametrize("kind", [do.Spline, do.LogSpline])
def test_steps_give_the_histogram(kind):
    knots = [0, 0.5, 1.5, 3, 4]
    density = fitted(kind(degree=0, knots=knots), SUPPORT)
    heights = np.histogram(DATA, knots, density=True)[0]
    assert density.pdf([0.2, 1, 2, 3.5]) == approx(heights, abs=1e-6)
    assert density.pdf(knots[1:-1]) == approx(np.maximum(heights[1:], heights[:-1]), abs=1e-6)


@pytest.mark.parametrize("degree", range(1, 6))
@pytest.mark.parametrize(("kind", "curve"), [(do.Spline, "pdf"), (do.LogSpline, "logpdf")])
def test_each_cell_holds_a_polynomial_of_the_given_degree(kind, curve, degree):
    density = fitted(kind(cells=8, degree=degree, span=(0, 4)), SUPPORT)
    pieces = ind.piecewise(getattr(density, curve), EDGES)
    assert max(piece.trim(1e-11).degree() for piece in pieces) == degree


@pytest.mark.parametrize(
    ("basis", "waves"),
    [(do.Fourier(terms=3), [0, 1, 2, 3]), (do.Fourier(frequencies=[0.5, 2.5]), [0, 0.5, 2.5])],
)
def test_fourier_is_a_series_of_the_given_cosines(basis, waves):
    heights = fitted(basis, SUPPORT).pdf(DATA)
    cosines = np.cos(np.outer(DATA, waves) * np.pi / 4)
    assert cosines @ np.linalg.lstsq(cosines, heights)[0] == approx(heights)


@pytest.mark.parametrize("kind", [do.Spline, do.Fourier])
def test_a_linear_basis_lives_on_its_span(kind):
    density = fitted(kind(span=(-1, 5)))
    assert density.support() == (-1, 5)
    assert density.pdf([-1.001, 5.001]).tolist() == [0, 0]
    with pytest.raises(ValueError, match="outside the span"):
        fitted(kind(span=(1, 2)))
    with pytest.raises(ValueError, match="span"):
        fitted(kind(), do.Mean() == 0, objective=do.Entropy())


def test_a_wild_outlier_does_not_make_a_spline_unbounded():
    data = np.append(DATA, 1e9)
    density = fitted(do.Spline(), objective=do.LogLikelihood(data))
    assert density.cdf(10) == approx(120 / 121, abs=0.01)


def test_a_log_spline_has_tails_beyond_its_data():
    density = fitted(do.LogSpline())
    assert density.support() == (-np.inf, np.inf)
    assert np.isfinite(density.logpdf([-1e4, 1e4])).all()


def test_a_log_spline_matches_the_samples_mean():
    assert fitted(do.LogSpline()).mean() == approx(DATA.mean(), rel=1e-7)


@pytest.mark.parametrize("kind", [do.Spline, do.LogSpline, do.Fourier])
def test_the_most_entropy_on_an_interval_is_uniform(kind):
    assert fitted(kind(), SUPPORT, objective=do.Entropy()).pdf(EDGES) == approx(0.25, abs=1e-6)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: do.Spline(cells=0), "cells"),
        (lambda: do.Spline(cells=2.5), "cells"),
        (lambda: do.Spline(cells=10**9), "cells"),
        (lambda: do.Spline(degree=-1), "degree"),
        (lambda: do.Spline(cells=3, knots=[1, 2]), "not both"),
        (lambda: do.LogSpline(knots=[1, np.nan]), "knots.*NaN"),
        (lambda: do.Spline(span=(0, np.inf)), "span.*finite"),
        (lambda: do.Fourier(terms=0), "terms"),
        (lambda: do.Fourier(frequencies=[-1, 2]), "frequencies"),
        (lambda: fitted(do.LogSpline(degree=0)), "finite Support"),
        (lambda: fitted(do.Spline(span=(5, 6)), SUPPORT), "outside the support"),
    ],
)
def test_a_bad_choice_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
