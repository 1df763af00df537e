"""Checks of a fit that use only its `pdf` and `logpdf`, with SciPy's quadrature and differences."""

import warnings
from functools import partial
from itertools import pairwise

import numpy as np
from scipy import integrate, special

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


def variance(density, breaks=()):
    mean = expect(density, lambda x: x, breaks)
    return expect(density, lambda x: (x - mean) ** 2, breaks)


def probability(density, a, b, breaks=()):
    return expect(density, lambda x: a < x <= b, (*breaks, a, b))


def entropy(density, breaks=()):
    return quad(lambda x: special.entr(density.pdf(x)), density, breaks)


def cdf(density, x):
    """At each of many equally spaced points, the first of which has no mass below it."""
    return integrate.cumulative_simpson(density.pdf(x), x=x, initial=0)


def derivative(curve, lower, upper, order, step=2e-3):
    """Divided differences, each a mean of the true derivative, so they obey the same bounds."""
    x = np.linspace(lower, upper - order * step, POINTS)
    shifted = [curve(np.minimum(x + k * step, upper)) for k in range(order + 1)]
    return np.diff(shifted, order, axis=0)[0] / step**order


def piecewise(curve, edges):
    """Chebyshev interpolants of a curve that is smooth between the edges, to differentiate."""
    return [np.polynomial.Chebyshev.interpolate(curve, 24, cell) for cell in pairwise(edges)]


def integral_over(pieces, integrand):
    """The integral of integrand(piece, x)."""
    return sum(integrate.quad(partial(integrand, p), *p.domain, epsabs=1e-11)[0] for p in pieces)


def fisher(density, edges):
    return integral_over(piecewise(density.pdf, edges), lambda h, x: h.deriv()(x) ** 2 / h(x))


def roughness(curve, edges, order=2):
    return integral_over([p.deriv(order) for p in piecewise(curve, edges)], lambda p, x: p(x) ** 2)


def unimodality_defect(heights):
    """How far the heights fall before their peak or rise after it, relative to the peak."""
    peak = heights.argmax()
    flanks = heights[: peak + 1], heights[peak:][::-1]
    return max((np.maximum.accumulate(flank) - flank).max() for flank in flanks) / heights[peak]
