"""Exponential families: log h = log base + Σ u g, for given functions g."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from functools import cache, cached_property, partial
from itertools import compress
from math import comb

import numpy as np
from numpy.polynomial import polynomial
from scipy.linalg import solve_triangular

from ..arrays import Array, Interval, Matrix, overlap
from ..grid import quadrature
from ..grid.measure import Function, Units
from ..grid.references import hidden_cells, is_fading
from ..grid.space import NEAREST, Space
from ..grid.statistic import UNIT, Opaque, Piece, Power, Statistic
from ..lattice import Lattice
from ..notation import show, show_interval
from ..reference import Reference
from .breaks import Break, breaks
from .differences import differentiate

CELLS = 12
MOST_UNSEEN = 1e-4  # of the mass, between a pole and the float beside it
DEPENDENT = 4e-15  # the share of a feature, beyond those before it, that is only rounding


class FeatureSpace(Space):
    """The constant and the statistics, recombined to be orthonormal.

    Powers of x are held as powers of a centred variable, so that however nearly dependent they
    are, their combinations are smooth to rounding error.
    """

    log, polynomial = True, False

    def __init__(
        self,
        statistics: Sequence[Statistic],
        support: Interval,
        core: Interval,
        base: Reference | None,
        lattice: Lattice | None,
    ) -> None:
        self.support, self.base, self.lattice = support, base, lattice
        if lattice:  # On too few points the features would seem dependent.
            index = np.add(lattice.indices(core), np.array([-1, 1]) * len(statistics))
            core = overlap(tuple(lattice.point(index).tolist()), support)
        middle, radius = (core[0] + core[1]) / 2, (core[1] - core[0]) / 2
        # A feature can be singular at an end, which z resolves finely only if it is zero there.
        near = [end for end in support if abs(end - middle) <= 4 * radius]
        self.units = Units(min(near, key=abs, default=middle), radius)
        self._middle = self.units.standard(middle)
        probes = cache(partial(self._probes, core))
        statistics = [Statistic.of(UNIT), *(each.recognized(probes) for each in statistics)]
        pieces = list(dict.fromkeys(piece for each in statistics for _, piece in each.terms))
        self._others = [p for p in pieces if isinstance(p, Opaque) or p.truncated]
        self._powers = 1 + max(p.k for p in pieces if isinstance(p, Power) and not p.truncated)
        self.mixing = np.zeros((self._powers + len(self._others), len(statistics)))
        """Column k is feature k in terms of the primitives."""
        for column, statistic in zip(self.mixing.T, statistics, strict=True):
            for weight, piece in statistic.terms:
                column += weight * self._in_primitives(piece, middle)
        self.transform = self.mixing
        """The same for the functions of the space."""
        even = self.units.standard(np.linspace(*core, CELLS + 1))
        self._breaks = self._found_breaks(even)
        self.joints = np.unique([each.place for each in self._breaks])
        self.degree = min((each.order for each in self._breaks), default=np.inf)
        clear = (np.abs(even[:, None] - self.joints) > 1e-3).all(axis=1)
        self.edges = np.union1d(even[clear | np.isin(even, self.domain)], self.joints)
        self.constant = self.start = np.eye(len(statistics))[0]
        self.description = (
            f"exponential family with {len(statistics) - 1} feature{'s' * (len(statistics) != 2)} "
            f"on {show_interval(support)}"
        )

    def _found_breaks(self, core: Array) -> list[Break]:
        """Where a feature or the base is not smooth, in order."""
        lower, upper = self.support
        stated = [
            Break(self.units.standard(piece.about), piece.k)
            for piece in self._others
            if isinstance(piece, Power) and lower < piece.about < upper
        ]
        unknown: list[Function] = [piece for piece in self._others if isinstance(piece, Opaque)]
        unknown += [self.base.logpdf] if self.base else []
        found = breaks(unknown, self.measure, core) if unknown and not self.lattice else []
        near = [each.place for each in stated]
        return sorted(stated + [b._replace(place=_snapped(b, near)) for b in self._inner(found)])

    def _inner(self, found: list[Break]) -> list[Break]:
        """Without those where the base underflows, begins or ends. Those of a hole in it stay."""
        beside = np.add.outer([each.place for each in found], [-1e-6, 1e-6])
        logs = self.offset(beside.ravel()).reshape(beside.shape)
        alive = beside[(logs > -np.inf) & ~is_fading(logs)]
        inside = (beside >= alive.min(initial=np.inf)) & (beside <= alive.max(initial=-np.inf))
        return list(compress(found, (inside & ~is_fading(logs)).all(axis=1)))

    def first_cells(self) -> Array:
        if not self.base:
            return self.edges
        far = quadrature.with_tails(self.edges, self.domain, 12)
        known = np.union1d(self.edges, hidden_cells(self.base, self, far))
        return np.union1d(known, far[(far > known[0]) & (far < known[-1])])

    def _probes(self, core: Interval) -> Array:
        edges = self.units.standard(np.linspace(*core, CELLS + 1))
        return self.measure.inside(
            quadrature.rule(quadrature.with_tails(edges, self.domain, 20))[0]
        )

    def _in_primitives(self, piece: Piece, middle: float) -> Array:
        column = np.zeros(len(self.mixing))
        if isinstance(piece, Opaque) or piece.truncated:
            column[self._powers + self._others.index(piece)] = 1
        else:
            shift, k = middle - piece.about, piece.k
            column[: k + 1] = [
                comb(k, j) * shift ** (k - j) * self.units.scale**j for j in range(k + 1)
            ]
        return column

    def orthonormal(self, z: Array, masses: Array) -> tuple[FeatureSpace, Array, Array]:
        """The space made orthonormal under these masses, without its dependent features.

        Also which features stay, and R such that all the features are the new functions @ R.
        """
        values = np.sqrt(masses / masses.sum())[:, None] * self.features(z)
        sizes, kept = np.linalg.norm(values, axis=0), np.arange(values.shape[1])
        noise = DEPENDENT * sizes
        if any(isinstance(piece, Opaque) for piece in self._others):
            # A user's function sees x, which far from zero is coarser than z.
            spreads = np.linalg.norm(values - np.outer(values[:, 0], values[:, 0] @ values), axis=0)
            noise += 4 * np.spacing(abs(self.units.origin)) / self.units.scale * spreads
        while True:
            q, r = np.linalg.qr(values[:, kept])
            weak = np.flatnonzero(np.abs(r.diagonal()) <= noise[kept[: len(r)]])
            if not weak.size:
                break
            kept = np.delete(kept, weak[0])
        kept, signs = kept[: len(r)], np.sign(r.diagonal())
        factors = (q * signs).T @ values
        factors[:, kept] = r[:, : len(r)] * signs[:, None]
        space = copy(self)
        space.transform = solve_triangular(
            factors[:, kept], self.mixing[:, kept].T, trans="T", check_finite=False
        ).T
        space.constant = space.start = np.eye(kept.size)[0]
        return space, kept, factors

    def design(self, z: Array, derivative: int = 0) -> Matrix:
        return self._primitives(z, derivative) @ self.transform

    def features(self, z: Array) -> Array:
        """The constant and the statistics themselves (columns)."""
        return self._primitives(z, 0) @ self.mixing

    def offset(self, z: Array, derivative: int = 0) -> Array:
        if self.base is None:
            return np.zeros(z.size)
        return self._opaque(self.base.logpdf, z, derivative)

    def evaluate(self, coefficients: Array, z: Array, derivative: int = 0) -> Array:
        weights = self.transform @ coefficients
        # Horner's rule overflows to the right infinity, where a sum of powers would give NaN.
        powers = weights[: self._powers]
        powers = np.asarray(polynomial.polyder(powers, derivative)) if derivative else powers
        values = polynomial.polyval(z - self._middle, powers) + self.offset(z, derivative)
        overflown = np.zeros(z.shape, bool)
        for weight, piece in zip(weights[self._powers :], self._others, strict=True):
            if weight:
                values += weight * (part := self._other(piece, z, derivative))
                overflown |= np.isinf(part)
        # Far out, features overflow with opposite signs where no mass is left.
        return np.where(overflown & np.isnan(values) & (derivative == 0), -np.inf, values)

    def noise(self, coefficients: Array) -> float:
        # The base sees x, which far from zero is coarser than z.
        blur = 4 * float(np.spacing(abs(self.units.origin))) / self.units.scale * bool(self.base)
        if not self._others:
            return blur + 1e-16 * float(np.abs(self.transform @ coefficients).sum())
        sizes = np.abs(self._primitives(quadrature.rule(self.edges[[0, -1]])[0], 0)).max(axis=0)
        return blur + 1e-16 * float(sizes @ np.abs(self.transform @ coefficients))

    def require_resolved(self, coefficients: Array) -> None:
        """Features see x, so a pole stops growing at the last float before its end."""
        for end, inward in zip(self.support, (1, -1), strict=True):
            if end and self.units.standard(end) in self._singular_ends:
                gaps = abs(np.spacing(end)) * np.array([1, 1024])
                z = self.units.standard(end + inward * gaps)
                near, far = self.pdf(coefficients, z) * gaps / self.units.scale
                power = max(np.log(far / near) / np.log(1024), 1e-9)
                if near * (1 / power - 1) > MOST_UNSEEN:
                    raise ValueError(
                        f"the density has a pole at x = {show(end)} that is too steep for floats "
                        "to follow: shift or mirror x so that this end of the support is 0"
                    )

    def within(self, region: Interval) -> Interval:
        """A range that ends where a break may lie is meant to end on it."""
        ends = np.array(super().within(region))
        for each in self._breaks:
            ends[np.abs(ends - each.place) < each.doubt] = each.place
        return ends[0], ends[1]

    def widths(self, z: Array) -> Array:
        room = np.abs(z[:, None] - self._singular_ends).min(axis=1, initial=np.inf)
        widths = np.minimum(super().widths(z), np.maximum(room, NEAREST) / 10)
        return np.where(self._is_lost(z), 0, widths)

    def _is_lost(self, z: Array) -> Array:
        """Where the base may be underflowing, its logarithm is a staircase and then a cliff."""
        logs = self.offset(z)
        return (logs == -np.inf) | is_fading(logs)

    @cached_property
    def _singular_ends(self) -> Array:
        """Those at which a feature, or the base, bends without limit."""
        ends = np.array([end for end in self.domain if np.isfinite(end) and not self.lattice])
        if not ends.size:
            return ends
        bends = np.abs(np.column_stack([self._primitives(ends, 2), self.offset(ends, 2)]))
        sizes = np.abs(np.append(self._primitives(self.edges[1:2], 2), 1))
        return ends[~(bends < 1e6 * np.maximum(sizes, 1)).all(axis=1)]

    def _primitives(self, z: Array, derivative: int) -> Array:
        powers: Array = np.vander(z - self._middle, self._powers, increasing=True)
        if derivative:
            slopes = polynomial.polyder(np.eye(self._powers), derivative)
            powers = powers[:, : len(slopes)] @ slopes
        return np.column_stack([powers, *(self._other(p, z, derivative) for p in self._others)])

    def _other(self, piece: Piece, z: Array, derivative: int) -> Array:
        if isinstance(piece, Opaque):
            return self._opaque(piece, z, derivative)
        at = self.units.standard(piece.about)
        # On the upper end of an interval a step has no width to stand on.
        on = z >= self.measure.cut(at) if self.lattice or piece.about < self.support[1] else z > at
        return (
            on
            * (z - at) ** max(piece.k - derivative, 0)
            * (self.units.scale**piece.k)
            * (derivative <= piece.k)
        )

    def _opaque(self, g: Callable[[Array], Array], z: Array, derivative: int) -> Array:
        if derivative:
            return differentiate(g, z, derivative, self.units, self.domain, self._breaks)
        return g(self.measure.inside(z))


def _snapped(found: Break, places: Sequence[float]) -> float:
    return next((z for z in places if abs(z - found.place) < found.doubt), found.place)
