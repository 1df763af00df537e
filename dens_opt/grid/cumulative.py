"""Tail probabilities and quantiles of a density with known coefficients, in standard units."""

from __future__ import annotations

from copy import copy
from functools import cached_property, partial

import numpy as np
from scipy.special import logsumexp

from ..arrays import Array
from . import quadrature
from .measure import Function
from .peaks import peaks
from .space import Space

SMALLEST = 1e-280  # probabilities below this are computed as logarithms
UNDERFLOW, NEGLIGIBLE = -750.0, -60.0  # logarithms of a density
STEEP = 100  # a coefficient from which a hump can be too narrow for a cell's nodes
MANY, PIECES = 4000, 128  # points, for which each cell is cut into so many


def reach(space: Space, coefficients: Array, edges: Array) -> Array:
    """The edges, continued into each tail for as long as the density is above zero."""
    logpdf = partial(space.logpdf, coefficients)
    if space.log and not space.lattice and np.abs(coefficients).max() > STEEP:
        edges = np.union1d(edges, _spikes(logpdf, space.edges, edges))
    near = quadrature.with_tails(space.edges, space.domain)
    if near is space.edges:
        return edges
    # A grid that is long on one side has first steps that would leap over the other tail.
    far, step = quadrature.with_tails(edges, space.domain), np.ptp(edges) / 64
    skipped = (near < edges[0]) & (near > edges[0] - step) | (near > edges[-1]) & (
        near < edges[-1] + step
    )
    far = np.union1d(far, near[skipped])
    if space.log and not (space.polynomial or space.curved):  # Only a spline's tails cannot turn.
        far = np.union1d(far, _humps_beyond(logpdf, near, space.edges))
    alive = ~(space.logpdf(coefficients, far) < UNDERFLOW) | (far > edges[0]) & (far < edges[-1])
    places = np.append(np.flatnonzero(alive), np.searchsorted(far, edges[0]) + 1)
    return far[max(places.min() - 1, 0) : places.max() + 2]


def _spikes(logpdf: Function, cells: Array, edges: Array) -> Array:
    """The tops that stand far above the edges on both sides, as one can in an emptying cell."""
    tops, heights = peaks(logpdf, cells, NEGLIGIBLE, 0.1)
    beside = edges.take(np.searchsorted(edges, tops) + np.array([[-1], [0]]), mode="clip")
    return tops[heights > logpdf(beside.ravel()).reshape(beside.shape).max(axis=0) + 10]


def _humps_beyond(logpdf: Function, cells: Array, edges: Array) -> Array:
    """The tops of humps outside the edges. The logarithm shows one however narrow it is."""
    z = quadrature.subdivide(cells[np.abs(cells) < 1e9], 8)
    rises = np.diff(logpdf(z)) > 0
    turns = np.flatnonzero(rises[:-1] & ~rises[1:])
    outside = turns[(z[turns] < edges[0]) | (z[turns + 2] > edges[-1])][:10]
    tops = (peaks(logpdf, z[[k, k + 2]], NEGLIGIBLE, 0.1)[0] for k in outside)
    return np.concatenate([z[:0], *tops])


class LowerTail:
    """The mass to the left of a point, to full relative precision however small it is.

    The upper tail is the lower tail of the mirror image, so neither is found by subtraction.
    """

    def __init__(
        self,
        space: Space,
        coefficients: Array,
        way: int,
        pdf: Function,
        edges: Array,
        masses: Array,
    ) -> None:
        """With `way` -1, everything is of -z."""
        self._space, self._coefficients, self._way = space, coefficients, way
        self._spread, self._edges = pdf, way * edges[::way]
        self._rule = quadrature.GAUSS
        self._end = way * space.domain[way < 0]
        self._before = np.append(0, np.cumsum(masses[::way]))

    def _pdf(self, z: Array) -> Array:
        return self._spread(self._way * z)

    def _for(self, count: int) -> LowerTail:
        """For many points, a table so fine that a short rule and fewer steps suffice."""
        return self._fine if count > MANY > self._edges.size else self

    @cached_property
    def _fine(self) -> LowerTail:
        fine = copy(self)
        fine._edges, fine._rule = quadrature.subdivide(self._edges, PIECES), quadrature.gauss(3)
        masses = quadrature.between(self._pdf, fine._edges[:-1], fine._edges[1:])
        fine._before = np.append(0, np.cumsum(masses))
        return fine

    def mass(self, z: Array) -> Array:
        return self._for(z.size)._mass(z)

    def quantile(self, p: Array) -> Array:
        return self._for(p.size)._quantile(p)

    def _mass(self, z: Array) -> Array:
        z = np.clip(z, self._edges[0], self._edges[-1])
        cell = np.searchsorted(self._edges[1:-1], z, "right")
        below = self._before[cell] + quadrature.between(self._pdf, self._edges[cell], z, self._rule)
        return np.minimum(below / self._before[-1], 1)

    def log_mass(self, z: Array) -> Array:
        mass = self.mass(z)
        result = np.log(mass)
        for i in np.flatnonzero((mass < SMALLEST) & (z > self._end)):
            nodes, weights = self._space.measure.approach(self._way * z[i], self._way * self._end)
            result[i] = logsumexp(self._space.logpdf(self._coefficients, nodes) + np.log(weights))
        return result

    def _quantile(self, p: Array) -> Array:
        """Newton's method within the right cell, with bisection where it strays."""
        # A step of a discrete distribution that reaches p but for rounding does reach it.
        target = p * self._before[-1] * (1 - 1e-11 * self._way * bool(self._space.lattice))
        cell = np.searchsorted(self._before[1:-1], target, "left")
        left, lower, upper = self._edges[cell], self._edges[cell], self._edges[cell + 1]
        wanted = target - self._before[cell]
        z = lower + (upper - lower) * wanted / (self._before[cell + 1] - self._before[cell])
        todo = np.flatnonzero(p > 0)
        for _ in range(200):
            if not todo.size:
                break
            at = z[todo]
            excess = quadrature.between(self._pdf, left[todo], at, self._rule) - wanted[todo]
            lower[todo] = below = np.where(excess < 0, at, lower[todo])
            upper[todo] = above = np.where(excess < 0, upper[todo], at)
            newton = at - excess / self._pdf(at)
            trusted = (newton >= below) & (newton <= above)
            z[todo] = moved = np.where(trusted, newton, (below + above) / 2)
            # A Newton step squares the error, so one from 1e-8 is the last.
            close = trusted & (np.abs(excess) <= 1e-8 * wanted[todo])
            todo = todo[~close & (np.abs(moved - at) > 0)]
        return np.where(p > 0, z, self._end)


def tails(
    space: Space, coefficients: Array, edges: Array, least: float = 0.0
) -> tuple[LowerTail, LowerTail]:
    """The lower tail of z, and that of -z. An error in mass below `least` does not count."""
    table = space.measure.spread(
        partial(space.pdf, coefficients),
        reach(space, coefficients, edges),
        floor=1e-300 if space.log else 1e-15 * np.abs(coefficients).sum(),
        noise=space.noise(coefficients),
        least=least,
    )
    return LowerTail(space, coefficients, 1, *table), LowerTail(space, coefficients, -1, *table)
