"""Tail probabilities and quantiles of a density with known coefficients, in standard units."""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from ..arrays import Array
from . import quadrature
from .space import Space

SMALLEST = 1e-280  # probabilities below this are computed as logarithms
UNDERFLOW = -750.0
_GRADED = quadrature.rule(np.append(0, 2.0 ** np.arange(-90, 1)))


def reach(space: Space, coefficients: Array, edges: Array) -> Array:
    """The edges, continued into each tail for as long as the density is above zero."""
    far = quadrature.with_tails(edges, space.domain)
    if far is edges:
        return edges
    alive = ~(space.logpdf(coefficients, far) < UNDERFLOW) | (far > edges[0]) & (far < edges[-1])
    places = np.append(np.flatnonzero(alive), np.searchsorted(far, edges[0]) + 1)
    return far[max(places.min() - 1, 0) : places.max() + 2]


class LowerTail:
    """The mass to the left of a point, to full relative precision however small it is.

    The upper tail is the lower tail of the mirror image, so neither is found by subtraction.
    """

    def __init__(
        self,
        pdf: Callable[[Array], Array],
        logpdf: Callable[[Array], Array],
        edges: Array,
        masses: Array,
        end: float,
    ) -> None:
        self._pdf, self._logpdf, self._edges, self._end = pdf, logpdf, edges, end
        self._before = np.append(0, np.cumsum(masses))

    def mass(self, z: Array) -> Array:
        z = np.clip(z, self._edges[0], self._edges[-1])
        cell = np.searchsorted(self._edges[1:-1], z, "right")
        below = self._before[cell] + quadrature.between(self._pdf, self._edges[cell], z)
        return np.minimum(below / self._before[-1], 1)

    def log_mass(self, z: Array) -> Array:
        mass = self.mass(z)
        result = np.log(mass)
        for i in np.flatnonzero((mass < SMALLEST) & (z > self._end)):
            # This far out the mass sits just left of z, at a distance that the grading finds.
            length = min(z[i] - self._end, 1e6 * (1 + abs(z[i])))
            logs = self._logpdf(z[i] - length * _GRADED[0]) + np.log(length * _GRADED[1])
            result[i] = logsumexp(logs)
        return result

    def quantile(self, p: Array) -> Array:
        """Newton's method within the right cell, with bisection where it strays."""
        target = p * self._before[-1]
        cell = np.searchsorted(self._before[1:-1], target, "left")
        left, lower, upper = self._edges[cell], self._edges[cell], self._edges[cell + 1]
        wanted = target - self._before[cell]
        z = lower + (upper - lower) * wanted / (self._before[cell + 1] - self._before[cell])
        todo = np.flatnonzero(p > 0)
        for _ in range(200):
            if not todo.size:
                break
            at = z[todo]
            excess = quadrature.between(self._pdf, left[todo], at) - wanted[todo]
            lower[todo] = below = np.where(excess < 0, at, lower[todo])
            upper[todo] = above = np.where(excess < 0, upper[todo], at)
            newton = at - excess / self._pdf(at)
            trusted = (newton >= below) & (newton <= above)
            z[todo] = moved = np.where(trusted, newton, (below + above) / 2)
            # A Newton step squares the error, so one from 1e-8 is the last.
            close = trusted & (np.abs(excess) <= 1e-8 * wanted[todo])
            todo = todo[~close & (moved != at)]
        return np.where(p > 0, z, self._end)


def tails(space: Space, coefficients: Array, edges: Array) -> tuple[LowerTail, LowerTail]:
    """The lower tail of z, and that of -z."""

    def pdf(z: Array) -> Array:
        return space.pdf(coefficients, z)

    def logpdf(z: Array) -> Array:
        return space.logpdf(coefficients, z)

    noise = 1e-300 if space.log else 1e-15 * np.abs(coefficients).sum()
    edges, masses = quadrature.adapt(pdf, reach(space, coefficients, edges), floor=noise)
    lower, upper = space.domain
    return (
        LowerTail(pdf, logpdf, edges, masses, lower),
        LowerTail(lambda z: pdf(-z), lambda z: logpdf(-z), -edges[::-1], masses[::-1], -upper),
    )
