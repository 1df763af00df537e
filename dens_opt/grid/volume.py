"""Volume in two or three dimensions: standard variables that follow the data, and their rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np

from ..arrays import Array, Box
from . import quadrature
from .measure import Units

# log dx/dy, less that of the scale. It is taken from y, since x loses its digits near an end.
_STRETCHES: dict[str, Callable[[Array], Array]] = {
    "log": lambda y: y,
    "asinh": lambda y: np.logaddexp(y, -y) - np.log(2),
    "logit": lambda y: -np.logaddexp(0, y) - np.logaddexp(0, -y),
}
COORDINATES = ("identity", *_STRETCHES)


class Mesh(tuple[Array, ...]):
    """Points along each axis, which stand for all their combinations."""

    __slots__ = ()

    @staticmethod
    def union(meshes: Iterable[Mesh]) -> Mesh:
        return Mesh(np.unique(np.concatenate(each)) for each in zip(*meshes, strict=True))

    @property
    def size(self) -> int:
        return sum(self.shape)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(each.size for each in self)

    def points(self) -> Array:
        return np.stack(np.meshgrid(*self, indexing="ij", copy=False)).reshape(len(self), -1).T

    def rule(self, unit_rules: list[tuple[Array, Array]]) -> tuple[Mesh, Array]:
        """The nodes, and their weights as an array of the nodes' shape."""
        nodes, weights = zip(*map(quadrature.rule, self, unit_rules), strict=True)
        return Mesh(nodes), reduce(np.multiply.outer, weights)


@dataclass(frozen=True, eq=False)
class Volume:
    """Each x has a coordinate y of its own, and y = centre + shear @ z.

    The shear is triangular when the axes are taken in `order`. Only an axis whose y has no bound
    leans on others, so the support is a box in z too.
    """

    support: Box
    coordinates: tuple[Any, ...]
    centre: Array
    shear: Array
    order: tuple[int, ...]

    scale = 1.0
    """Derivatives are taken along directions in z, which carry their own scales."""

    @property
    def dimension(self) -> int:
        return len(self.order)

    @cached_property
    def height(self) -> float:
        """h divided by the density of x. Weights carry the rest of dx/dz."""
        scales = [abs(each.scale) for each in self.coordinates]
        return float(np.prod(scales * self.shear.diagonal()))

    @property
    def curved(self) -> bool:
        return any(each.name != "identity" for each in self.coordinates)

    @property
    def gauss(self) -> tuple[Array, Array]:
        return quadrature.gauss(8 - self.dimension)

    @property
    def lobatto(self) -> tuple[Array, Array]:
        return quadrature.lobatto(8 - self.dimension)

    @cached_property
    def domain(self) -> Box:
        """The support, in z."""
        lower, upper = self.offsets(np.array(self.support)) / self.shear.diagonal()
        return lower, upper

    def offsets(self, x: Array) -> Array:
        """y - centre, for rows of x."""
        columns = (each.forward(x[:, k]) for k, each in enumerate(self.coordinates))
        return np.column_stack(list(columns)) - self.centre

    def standard(self, x: Array) -> Array:
        return self.offsets(x).clip(-1e150, 1e150) @ self._unshear.T  # whose square is finite

    def user(self, z: Array) -> Array:
        y = self._y(z)
        return np.stack([each.inverse(y[k]) for k, each in enumerate(self.coordinates)]).T

    def inside(self, z: Array) -> Array:
        """x, kept off the support's sides, where users' functions may be singular."""
        lower, upper = self.support
        return np.clip(self.user(z), np.nextafter(lower, upper), np.nextafter(upper, lower))

    def log_stretch(self, z: Array) -> Array:
        """log dx/dz, less log height."""
        total = np.zeros(len(z))
        for each, y in zip(self.coordinates, self._y(z), strict=True) if self.curved else ():
            if each.name != "identity":
                total += _STRETCHES[each.name](np.sign(each.scale) * y)
        return total.clip(-600, 600)

    def _y(self, z: Array) -> Array:
        return self.shear @ z[:, : self.dimension].T + self.centre[:, None]

    @cached_property
    def _unshear(self) -> Array:
        return np.linalg.inv(self.shear)

    def direction(self, axis: int) -> Array:
        """∂z/∂x along an axis that has no coordinate."""
        return self._unshear[:, axis] / self.coordinates[axis].scale

    def units(self, axis: int) -> Units:
        """A centre and a scale for one x alone."""
        steps = np.linalg.norm(self.shear[axis]) * np.array([-0.5, 0, 0.5])
        below, middle, above = self.coordinates[axis].inverse(self.centre[axis] + steps)
        return Units(float(middle), float(above - below))

    def rule(self, edges: Mesh, unit_rules: Any = None) -> tuple[Mesh, Array]:
        nodes, weights = edges.rule(unit_rules or [self.gauss] * self.dimension)
        if not self.curved:
            return nodes, weights.ravel()
        return nodes, weights.ravel() * np.exp(self.log_stretch(nodes.points()))

    def boxes(self, edges: Mesh, lower: Array, upper: Array) -> tuple[Array, Array, Array]:
        """Rules for rows of `offsets`, one axis within another: nodes, weights and rows.

        Where the two limits of an axis are equal, it is a section, and the weights are per unit y.
        """
        z, weights, row = np.zeros(lower.shape), np.ones(len(lower)), np.arange(len(lower))
        for level, axis in enumerate(self.order):
            slopes, own = self.shear[axis], edges[axis]
            first, last = ((end[row, axis] - z @ slopes) / slopes[axis] for end in (lower, upper))
            if (lower[:, axis] == upper[:, axis]).all() and np.isfinite(lower[:, axis]).all():
                z[:, axis] = first
                weights = weights / slopes[axis] * (first >= own[0]) * (first <= own[-1])
                continue
            cuts = [np.broadcast_to(own, (len(z), own.size))]
            cuts += self._crossings(edges, level, z, lower[row], upper[row])
            ends = (end[:, None].clip(own[0], own[-1]) for end in (first, last))
            cut = np.sort(np.hstack(cuts), axis=1).clip(*ends)
            parent, cell = (np.diff(cut, axis=1) > 0).nonzero()
            starts, widths = cut[parent, cell], cut[parent, cell + 1] - cut[parent, cell]
            nodes, shares = self.gauss
            parent = np.repeat(parent, nodes.size)
            z, row = z[parent], row[parent]
            z[:, axis] = (starts[:, None] + np.outer(widths, nodes)).ravel()
            weights = weights[parent] * np.outer(widths, shares).ravel()
        return z, weights * np.exp(self.log_stretch(z)), row

    def _crossings(self, edges: Mesh, level: int, z: Array, *limits: Array) -> list[Array]:
        """Where, along this level's axis, a limit of a later axis passes that axis's edges."""
        axis, found = self.order[level], []
        for later in self.order[level + 1 :]:
            slopes = self.shear[later]
            rest = np.linalg.norm(slopes[list(self.order[level + 1 :])])
            # In three dimensions these cuts multiply, so a limit that moves slowly goes without.
            if abs(slopes[axis]) > (1e-9 if self.dimension == 2 else 0.5) * rest:
                ends = limits[: 1 + (limits[0][:, later] != limits[1][:, later]).any()]
                found += [
                    ((end[:, later] - z @ slopes)[:, None] - rest * edges[later]) / slopes[axis]
                    for end in ends
                    if np.isfinite(end[:, later]).any()
                ]
        return found
