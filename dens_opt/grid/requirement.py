"""One side of a constraint, in the form that the grid imposes and checks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ..arrays import Array, Interval
from ..program.expression import Expression
from . import quadrature
from .local import ONE
from .measured import Measured
from .model import Model
from .peaks import peaks
from .places import clustered
from .space import Space

TOLERANCE = 1e-8
WORTH_ADDING = TOLERANCE / 1000
CLUSTER, ALL_CLUSTERS = 48, 1000  # points
TAIL_CELLS = 12  # which reach a million times the span


@dataclass(frozen=True)
class Rows:
    """`excess` must be at most zero. It falls by `slope` for each unit that the bound rises.

    The slope turns a multiplier into a dual, in the user's units and direction.
    """

    excess: Expression
    slope: Expression = ONE
    size: float = 1.0
    """What a violation is relative to."""
    scrutiny: Array | float = 1.0
    """How much a violation at each point counts in the check."""

    def flipped(self) -> Rows:
        return Rows(-self.excess, -self.slope, self.size, self.scrutiny)


@dataclass(frozen=True, eq=False)
class Requirement:
    rows: Callable[[Model, Array], Rows]
    """The rows at given points z, or the one row of a functional, which ignores them."""
    points: Array = field(default_factory=lambda: np.empty(0))
    """Where it is imposed at first."""
    region: Interval | None = None
    """Where it must hold between those points too, in z."""
    equality: bool = False
    sign: int = 1
    """-1 for a lower bound."""
    part: int = 0
    """Which bound it belongs to, of a constraint that has several."""
    margin: float = 0.0
    """By how much it is to hold at its points."""
    steep: bool = False
    """Whether it is about derivatives of log h in a linear basis, which are wild near a zero."""

    def holds(self, model: Measured, tolerance: float = TOLERANCE) -> bool:
        if self.points.size:
            return not self.violations(model, tolerance)[0].size
        rows = self.rows(model, self.points)
        excess = np.abs(rows.excess.offset) if self.equality else rows.excess.offset
        return bool((excess <= tolerance * rows.size).all())

    def violations(self, model: Measured, above: float = TOLERANCE) -> tuple[Array, Array]:
        """The places where a curve is locally worst, and by how much it fails there."""

        def relative(z: Array) -> Array:
            rows = self.rows(model, z)
            # Rounding errors grow with the distance along a tail.
            excess = rows.excess.offset * rows.scrutiny / (rows.size * (1 + np.abs(z) / 1e3))
            return np.where(rows.scrutiny > 0, excess, -np.inf)

        if self.region is None:
            heights = np.abs(relative(self.points)) if self.equality else relative(self.points)
            return self.points[heights > above], heights[heights > above]
        edges = np.union1d(curve_cells(model.space), model.grid.edges)
        if self.steep:
            pdf = partial(model.space.pdf, model.coefficients)
            edges = quadrature.adapt(lambda z: np.log(pdf(z) + 1e-9), edges, noise=1e-6)[0]
        return peaks(relative, quadrature.restrict(edges, self.region), above, TOLERANCE / 1e4)

    def exchange(
        self, points: Array, lasting: Array, binding: Array, places: Array, heights: Array
    ) -> tuple[Array, Array]:
        """The next points, and those of them that are to stay.

        Each place joins with a cluster between its neighbours, since the worst point moves. Of
        earlier clusters, only the points that bind and their neighbours stay.
        """
        places = places[heights >= max(WORTH_ADDING, heights.max() / 1e4)]
        near = np.convolve(binding, np.ones(3))[1:-1] > 0
        lasting = np.unique(np.concatenate([lasting, points[near], places]))
        count = np.clip(ALL_CLUSTERS // places.size, 6, CLUSTER)
        return np.union1d(lasting, clustered(points, places, count)), lasting


def curve_cells(space: Space, tail_cells: int = TAIL_CELLS) -> Array:
    return quadrature.with_tails(space.edges, space.domain, tail_cells)
