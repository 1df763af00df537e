"""The density as terms see it: either unknown on a fixed grid, or known and measured exactly."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..arrays import LINE, Array, Interval
from ..observations import Observations
from ..program.expression import Expression, constant
from ..reference import Reference
from . import quadrature
from .blocks import Blocks
from .local import LinearLocal, Local, LogLocal
from .peaks import cell_points
from .space import Space
from .stretches import Stretches

Pointwise = Callable[[Local], Expression]


@dataclass(frozen=True)
class Grid:
    """The cells of the quadrature, in z, and the blocks of each set of observations."""

    edges: Any
    """In several dimensions, a `Mesh`."""
    blocks: dict[Observations, Any] = field(default_factory=dict)
    places: dict[object, Any] = field(default_factory=dict)
    """Further points, at the kinks or peaks of one term."""


@dataclass(frozen=True)
class Facts:
    """What the constraints settle in advance, which keeps some terms convex."""

    support: Interval = LINE
    mean: float | None = None
    center: float | None = None
    """Of symmetry."""
    near: float = 0.0
    """Some x that the mass is likely to be near."""
    rising: tuple[Interval, ...] = ()
    falling: tuple[Interval, ...] = ()
    means: tuple[tuple[int, float], ...] = ()
    """In several dimensions: axes, each with its mean."""


class Derivative(NamedTuple):
    """A partial derivative in x is √weight · Σ share · (the derivative along a direction in z)."""

    weight: float
    parts: list[tuple[float, Array | None]]


class Model(ABC):
    """The density h of the standard variable z = (x - origin) / scale.

    A term builds its value from these methods once, and gets both a program and its check.
    """

    def __init__(self, space: Space, grid: Grid, coefficients: Array, facts: Facts) -> None:
        self.space, self.units, self.grid = space, space.units, grid
        self.coefficients, self.facts = coefficients, facts
        self.measure, self.height = space.measure, space.measure.height

    @abstractmethod
    def at(self, z: Array) -> Local: ...

    @abstractmethod
    def integral(self, integrand: Pointwise, limits: Interval = LINE) -> Expression:
        """∫ integrand dz between limits in z."""

    @abstractmethod
    def expectation(self, g: Callable[[Local], Array], limits: Interval = LINE) -> Expression:
        """∫ g h dz between limits in z."""

    @abstractmethod
    def average(self, data: Observations, integrand: Pointwise) -> Expression:
        """The weighted mean of the integrand over the observations."""

    @abstractmethod
    def absolute(self, key: object, integrand: Pointwise) -> Expression:
        """∫ |integrand| dz. The grid keeps its kinks under `key`, usually the term."""

    @abstractmethod
    def supremum(self, key: object, curve: Pointwise, least: float = 0.0) -> Expression:
        """sup |curve|, or `least` if that is more."""

    @abstractmethod
    def at_quantile(self, p: float, expansion: Callable[[float], Expression]) -> Expression:
        """A function of the p-quantile, from its expansion to second order round a given z."""

    @property
    @abstractmethod
    def edges(self) -> Any:
        """Of cells that resolve the density."""

    @abstractmethod
    def higher_side(self, z: Array) -> Array:
        """z, moved a hair to the left where a step density falls: it takes its larger value."""

    @abstractmethod
    def affine(self, matrix: Array) -> Expression:
        """matrix @ coefficients."""

    @cached_property
    def centre(self) -> float:
        """A z near the mean, about which moments keep their digits."""
        z, weights = self.measure.rule(self.edges)
        mean = np.average(z, weights=weights * self.space.pdf(self.coefficients, z))
        return float(np.clip(mean, *self.space.edges[[0, -1]]))  # in case there is no mean

    def attend(self, reference: Reference) -> None:  # noqa: B027
        """Say that integrals will involve it. A fixed grid has nothing to do about that."""

    def along(self, axis: int | None) -> Any:
        """What a term of one coordinate works with."""
        return self

    def limits(self, lower: Any, upper: Any) -> Any:
        """Of integration, from two values of x."""
        return self.units.standard(lower), self.units.standard(upper)

    def derivatives(self, order: int) -> list[Derivative]:
        """All of this order. Their weighted squares add up to the square of the whole."""
        return [Derivative(self.units.scale ** (-2 * order), [(1.0, None)])]

    def integral_over_span(self, integrand: Pointwise) -> Expression:
        """∫ integrand dz, for one that lives on along the tails of a joint density."""
        return self.integral(integrand)

    def integral_everywhere(self, integrand: Pointwise) -> Expression:
        """∫ integrand dz, for one that may live on where the density has died out."""
        return self.integral(integrand)

    def cdf(self, z: Array) -> Expression:
        return self.probabilities(np.full(z.size, -np.inf), z)

    def probabilities(self, lower: Array, upper: Array, relative: bool = False) -> Expression:
        """Of each interval (lower, upper]; if `relative`, to full precision however small."""
        limits = self.measure.cut(np.array([lower, upper]))
        edges = self._resolving(limits) if relative else self.edges
        lower, upper = limits = limits.clip(edges[0], edges[-1])
        edges = np.union1d(edges, limits) if self.space.lattice else edges
        first, last = np.searchsorted(edges, lower), np.searchsorted(edges, upper, "right") - 1
        whole = first <= last
        result = self._between_edges(edges, first * whole, last * whole)
        stubs = (
            (lower, np.where(whole, edges[first], upper)),
            (np.where(whole, edges[last], upper), upper),
        )
        for start, stop in stubs:
            for node, weight in zip(*quadrature.GAUSS, strict=True) if (start < stop).any() else ():
                result += self.at(start + node * (stop - start)).pdf() * (weight * (stop - start))
        return result

    def _between_edges(self, edges: Array, first: Array, last: Array) -> Expression:
        """Differences of sums from the nearer end, so that a far tail keeps its digits."""
        used, ends = np.unique(np.r_[last, first, 0, edges.size - 1], return_inverse=True)
        masses = self._integrals(lambda at: at.pdf(), edges, edges[used])
        cells, rows, ends = used.size - 1, np.tile(np.arange(first.size), 2), ends[:-2]
        leftward, signs = edges[first] < self.centre, np.repeat([1.0, -1.0], first.size)
        result = constant(np.zeros(first.size))
        for way, taken, places in (1, leftward, ends), (-1, ~leftward, cells - ends):
            order = sparse.eye_array(cells + 1, cells, k=-1, format="csr")[:, ::way]
            sums = masses.combine(order).cumulative()
            chosen = sparse.csr_array(
                (way * signs * np.tile(taken, 2), (rows, places)), (first.size, cells + 1)
            )
            result += sums.combine(chosen)
        return result

    def _integrals(self, integrand: Pointwise, edges: Array, limits: Array) -> Expression:
        """From each limit to the next. The limits are among the edges, and include both ends."""
        nodes, weights = self.measure.rule(edges)
        starts = np.r_[0, np.searchsorted(nodes, limits[1:-1]), nodes.size]
        layout = weights, np.arange(nodes.size), starts
        return integrand(self.at(nodes)).combine(
            sparse.csr_array(layout, (starts.size - 1, nodes.size))
        )

    def _resolving(self, limits: Array) -> Array:
        """Edges of cells that resolve the density within each of these intervals."""
        return self.edges

    def _stretches(self, key: object) -> Stretches:
        return self.grid.places.get(key) or Stretches.first(self.space)

    def _peak_points(self, key: object) -> Array:
        if self.space.lattice:
            return self.measure.rule(self.edges)[0]
        return np.union1d(cell_points(self.grid.edges, 4), self.grid.places.get(key, ()))

    def _local(self, z: Array, coefficients: Array | None) -> Local:
        return (LogLocal if self.space.log else LinearLocal)(self.space, z, coefficients)

    def _blocks(self, data: Observations) -> Blocks:
        if data in self.grid.blocks:
            return self.grid.blocks[data]
        edges = quadrature.subdivide(self.space.edges, 4)
        return Blocks.of(self.measure.place(data.values), data.weights, edges)
