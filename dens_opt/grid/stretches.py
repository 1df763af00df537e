"""∫ |f| as a sum of maxima, which a program can hold with few new variables.

If f changes sign once on a stretch (a, b), then ∫ |f| is the greatest |∫ₐʳ f - ∫ᵣᵇ f| over all r.
With more changes, or with only some places r, that is too little and never too much.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Array, Interval, Matrix
from . import quadrature
from .places import clustered
from .space import Space

CLUSTER = 16  # places
NEIGHBOURS = 1  # of a root on each side, that stay


@dataclass(frozen=True)
class Stretches:
    borders: Array
    places: Array
    """Where f may change its sign."""
    lasting: Array
    """The places that stay when others are added."""

    @staticmethod
    def first(space: Space) -> Stretches:
        """About one for each coefficient, since f can seldom change sign more often."""
        edges = space.first_cells()
        borders = edges[:: max(edges.size // max(space.start.size, 12), 1)]
        places = quadrature.subdivide(np.union1d(borders, edges[-1]), 4)
        return Stretches(borders, places, places)

    def within(self, ends: Interval) -> Array:
        """The limits of the pieces into which the borders and places cut an interval."""
        return quadrature.restrict(np.unique(np.r_[self.borders, self.places, ends]), ends)

    def signs(self, limits: Array) -> tuple[Matrix, Array]:
        """For a change after each piece, the signs within its stretch, and which that is."""
        cuts = np.isin(limits[1:-1], self.borders)
        stretch = np.append(0, cuts.cumsum())
        firsts = np.flatnonzero(np.append(True, cuts))
        counts = np.bincount(stretch)[stretch]
        starts = np.append(0, counts.cumsum())
        pieces = np.arange(starts[-1]) + np.repeat(firsts[stretch] - starts[:-1], counts)
        entries = np.where(pieces <= np.repeat(np.arange(stretch.size), counts), 1.0, -1.0)
        return sparse.csr_array((entries, pieces, starts)), stretch

    def fitting(self, roots: Array, edges: Array) -> Stretches:
        """With a stretch for each of these roots, and places round them, since they move."""
        shared = np.diff(np.searchsorted(self.borders, roots)) == 0
        borders = np.union1d(self.borders, ((roots[:-1] + roots[1:]) / 2)[shared])
        known = np.union1d(self.places, borders)
        near = np.searchsorted(known, roots)[:, None] + np.arange(-NEIGHBOURS, NEIGHBOURS)
        lasting = np.unique(
            np.concatenate([self.lasting, roots, known.take(near.ravel(), mode="clip")])
        )
        added = clustered(np.union1d(known, edges), roots, CLUSTER)
        return Stretches(borders, np.union1d(lasting, added), lasting)
