"""A basis that is laid out in two or three dimensions."""

from functools import cached_property
from itertools import combinations_with_replacement
from math import factorial, prod
from typing import Any

import numpy as np

from ..arrays import Array
from ..observations import inside
from . import quadrature
from .space import Space
from .volume import Mesh, Volume

CELL, REACH = 1.5, 7.0  # the widest first cell, and how far the first cells go, in deviations


class JointSpace(Space):
    """Points are rows. For a derivative, a row goes on with the direction to take it in."""

    units: Any
    edges: Any
    support: Any
    row_entries: int
    """The memory that a row of the design matrix takes, in numbers."""

    def __init__(self, volume: Volume, edges: Mesh, middle: Array, log: bool) -> None:
        """`middle` is where the mass is expected, in z."""
        self.units, self.support, self.dimension = volume, volume.support, volume.dimension
        self.edges, self.middle, self.log, self.curved = edges, middle, log, volume.curved

    @property
    def tolerance(self) -> float:
        """Of an integral, in each slab of cells. Splines in three dimensions afford the least."""
        return 2e-10 if self.dimension < 3 else 2e-7 if np.isfinite(self.degree) else 2e-8

    @cached_property
    def measure(self) -> Any:
        return self.units

    @property
    def domain(self) -> Any:
        if self.log:
            return self.units.domain
        return tuple(np.array([each[end] for each in self.edges]) for end in (0, -1))

    def holds(self, x: Array) -> Array:
        """Under a shear, the span of a linear basis is less than a box of x."""
        held, (lower, upper) = inside(x, self.support) & np.isfinite(x).all(axis=1), self.domain
        return (
            held
            if self.log
            else held & inside(self.units.standard(x), (lower - 1e-9, upper + 1e-9))
        )

    def first_cells(self) -> Any:
        def along(own: Array, middle: float, lower: float, upper: float) -> Array:
            ends = min(own[0], middle - REACH), max(own[-1], middle + REACH)
            edges = quadrature.restrict(np.union1d(own, ends), (lower, upper))
            pieces = np.ceil(np.diff(edges) / CELL - 0.1).clip(1, 6).astype(int)
            cuts = map(np.linspace, edges[:-1], edges[1:], pieces + 1)
            return np.unique(np.concatenate(list(cuts)))

        return Mesh(map(along, self.edges, self.middle, *self.domain))

    def offset(self, z: Array, derivative: int = 0) -> Array:
        return np.zeros(len(z)) if derivative else -self.units.log_stretch(z)

    def on_mesh(self, coefficients: Array, nodes: Mesh) -> Array:
        return self.evaluate(coefficients, nodes.points())

    def hessians(self, coefficients: Array, z: Array) -> Array:
        """Of s, from its second derivatives along the axes and the diagonals between them."""
        axes = np.eye(self.dimension)
        along = np.empty((len(z), self.dimension, self.dimension))
        for i, j in combinations_with_replacement(range(self.dimension), 2):
            points = directed(z, (axes[i] + axes[j]) / 2)
            along[:, i, j] = along[:, j, i] = self.evaluate(coefficients, points, 2)
        own = along.diagonal(axis1=1, axis2=2)
        return 2 * along - (own[:, :, None] + own[:, None, :]) / 2


def directed(z: Array, directions: Array) -> Array:
    return np.hstack([z, np.broadcast_to(directions, z.shape)])


def partials(dimension: int, order: int) -> list[tuple[tuple[int, ...], int]]:
    """The orders along each axis that add up to `order`, each with its multinomial coefficient."""
    choices = combinations_with_replacement(range(dimension), order)
    found = (tuple(each.count(axis) for axis in range(dimension)) for each in choices)
    return [(each, factorial(order) // prod(map(factorial, each))) for each in found]
