"""Checks of a fit that use only its `pdf` and `logpdf`, with SciPy's quadrature and differences."""

import warnings
from itertools import pairwise

import numpy as np
from scipy import integrate

POINTS = 100_000


def quantiles(distribution, n):
    return distribution.ppf((np.arange(n) + 0.5) / n)


def bulk(density, tail=1e-14):
    lower, upper = density.support()
    return (
        lower if np.isfinite(lower) else density.ppf(tail),
        upper if np.isfinite(upper) else density.isf(tail),
    )


def points(density):
    return np.linspace(*bulk(density), POINTS)


def quad(f, density, breaks=()):
    lower, upper = bulk(density, 1e-30)
    cuts = np.unique([lower, upper, *breaks, *density.ppf([1e-6, 0.01, 0.2, 0.5, 0.8, 0.99])])
    with warnings.catch_warnings():
        # It warns when it cannot prove 1e-11, which is far more than any test asks.
        warnings.simplefilter("ignore", integrate.IntegrationWarning)
        return sum(
            integrate.quad(f, a, b, epsabs=1e-12, epsrel=1e-11, limit=200)[0]
            for a, b in pairwise(cuts)
        )


def expect(density, g, breaks=()):
    return quad(lambda x: g(x) * density.pdf(x), density, breaks)


def mass(density, breaks=()):
    return expect(density, lambda x: 1.0, breaks)


def derivative(curve, x, order):
    """Divided differences, each a mean of the true derivative, so they obey the same bounds."""
    return np.diff(curve(x), order) / (x[1] - x[0]) ** order
