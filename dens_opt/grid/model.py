"""The density as terms see it: either unknown on a fixed grid, or known and measured exactly."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from ..arrays import LINE, Array, Interval
from ..program.expression import Expression, constant
from ..observations import Observations
from . import cumulative, quadrature
from .blocks import Blocks
from .local import LinearLocal, Local, LogLocal
from .space import Space

ROUNDING_SQUARED = 1e-25  # what the roughness of a flat density comes to

Pointwise = Callable[[Local], Expression]


@dataclass(frozen=True)
class Grid:
    """The cells of the quadrature, in z, and the blocks of each set of observations."""

    edges: Array
    blocks: dict[Observations, Blocks] = field(default_factory=dict)


@dataclass(frozen=True)
class Facts:
    """What the constraints settle in advance, which keeps some terms convex."""

    support: Interval = LINE
    mean: float | None = None
    rising: tuple[Interval, ...] = ()
    falling: tuple[Interval, ...] = ()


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
    def at_quantile(self, p: float, expansion: Callable[[float], Expression]) -> Expression:
        """A function of the p-quantile, from its expansion to second order round a given z."""

    @property
    @abstractmethod
    def edges(self) -> Array:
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
        return float(np.average(z, weights=weights * self.space.pdf(self.coefficients, z)))

    def cdf(self, z: Array) -> Expression:
        z = np.clip(self.measure.cut(z), self.edges[0], self.edges[-1])
        edges = np.union1d(self.edges, z)
        nodes, weights = self.measure.rule(edges)
        # Row k sums the cell that ends at edge k.
        rows = 1 + np.searchsorted(edges[1:-1], nodes, "right")
        cells = sparse.csr_array((weights, (rows, np.arange(nodes.size))), (edges.size, nodes.size))
        chosen = sparse.eye_array(edges.size, format="csr")[np.searchsorted(edges, z)]
        return self.at(nodes).pdf().combine(cells).cumulative().combine(chosen)

    def _local(self, z: Array, coefficients: Array | None) -> Local:
        return (LogLocal if self.space.log else LinearLocal)(self.space, z, coefficients)

    def _blocks(self, data: Observations) -> Blocks:
        if data in self.grid.blocks:
            return self.grid.blocks[data]
        edges = quadrature.subdivide(self.space.edges, 4)
        return Blocks.of(self.units.standard(data.values), data.weights, edges)


class Discretized(Model):
    """Unknown coefficients on a fixed grid. `coefficients` is the best guess so far."""

    def __init__(self, space: Space, grid: Grid, coefficients: Array, facts: Facts) -> None:
        super().__init__(space, grid, coefficients, facts)
        self.guessed = False
        """Whether the program itself depends on the guess, so that its optimum is only local."""
        nodes, self._weights = self.measure.rule(grid.edges)
        self._nodes = self.at(nodes)

    @property
    def edges(self) -> Array:
        return self.grid.edges

    def at(self, z: Array) -> Local:
        return self._local(z, None)

    def integral(self, integrand: Pointwise, limits: Interval = LINE) -> Expression:
        nodes, weights = self._rule(limits)
        return integrand(nodes).total(weights)

    def expectation(self, g: Callable[[Local], Array], limits: Interval = LINE) -> Expression:
        nodes, weights = self._rule(limits)
        values = np.where(weights > 0, g(nodes), 0)
        # The mass is 1, so a large constant part of g can be taken out before it swamps the rest.
        level = float(np.clip(0, values.min(), values.max()))
        unit = float(
            np.abs(values - level) @ (weights * self.space.pdf(self.coefficients, nodes.z))
        )
        unit = max(unit, 1e-6 * abs(level)) or 1.0
        return nodes.pdf().total(weights * (values - level) / unit) * unit + level

    def average(self, data: Observations, integrand: Pointwise) -> Expression:
        z, weights, _ = self._blocks(data).rule
        return integrand(self.at(self.higher_side(z))).total(weights)

    def at_quantile(self, p: float, expansion: Callable[[float], Expression]) -> Expression:
        def expand(coefficients: Array) -> Expression:
            return expansion(Measured(self.space, self.grid, coefficients).quantile(p))

        return Expression.rebuilt(expand)

    def affine(self, matrix: Array) -> Expression:
        return Expression(np.zeros(len(matrix)), matrix)

    def _rule(self, limits: Interval) -> tuple[Local, Array]:
        nodes, weights = self._nodes, self._weights
        if limits == LINE:
            return nodes, weights
        limits = self.measure.cut(np.array(limits))
        edges = np.union1d(self.edges, np.clip(limits, self.edges[0], self.edges[-1]))
        if edges.size > self.edges.size:
            z, weights = self.measure.rule(edges)
            nodes = self.at(z)
        return nodes, weights * ((nodes.z > limits[0]) & (nodes.z < limits[1]))

    def higher_side(self, z: Array) -> Array:
        """At a step, a stated shape tells which side is higher; failing that, the guess does."""
        if self.space.degree > 0 or self.space.lattice:
            return z

        def covered(regions: tuple[Interval, ...]) -> Array:
            ends = np.reshape([self.space.within(region) for region in regions], (-1, 2, 1))
            return np.asarray(((z > ends[:, 0]) & (z < ends[:, 1])).any(axis=0))

        falls, rises = covered(self.facts.falling), covered(self.facts.rising)
        self.guessed |= bool(np.isin(z[~falls & ~rises], self.space.joints).any())
        guessed = np.where(rises, z, self.space.higher_side(self.coefficients, z))
        return np.where(falls, np.nextafter(z, -np.inf), guessed)


class Measured(Model):
    """Known coefficients. Integrals are adaptive, and `refined` is the grid that they needed."""

    def __init__(self, space: Space, grid: Grid, coefficients: Array) -> None:
        super().__init__(space, grid, coefficients, Facts())
        self._needed = [grid.edges]
        self._needed_blocks = dict(grid.blocks)

    @cached_property
    def _cells(self) -> tuple[Array, Array]:
        far = cumulative.reach(self.space, self.coefficients, self.grid.edges)
        return self._adapt(lambda z: self.space.pdf(self.coefficients, z), far)

    @property
    def edges(self) -> Array:
        return self._cells[0]

    def normalized(self) -> Measured:
        mass = self.mass()
        model = Measured(self.space, self.grid, self.space.normalize(self.coefficients, mass))
        model._cells, model._needed = (self._cells[0], self._cells[1] / mass), self._needed
        return model

    def _adapt(
        self, f: Callable[[Array], Array], edges: Array, whole: bool = True
    ) -> tuple[Array, Array]:
        return self.measure.adapt(f, edges, noise=self._noise, least=ROUNDING_SQUARED * whole)

    @cached_property
    def _noise(self) -> float:
        return self.space.noise(self.coefficients)

    def mass(self) -> float:
        return self._total(lambda at: at.pdf(), LINE, self.edges, *self._cells)

    def refined(self) -> Grid:
        return Grid(np.unique(np.concatenate(self._needed)), self._needed_blocks)

    def at(self, z: Array) -> Local:
        return self._local(z, self.coefficients)

    def integral(self, integrand: Pointwise, limits: Interval = LINE) -> Expression:
        edges = quadrature.restrict(self.edges, self.measure.cut(np.array(limits)))
        if not edges.size:
            return constant(0.0)
        coarse = edges
        edges, cells = self._adapt(lambda z: integrand(self.at(z)).offset, edges, limits == LINE)
        return constant(self._total(integrand, limits, coarse, edges, cells))

    def _total(
        self, integrand: Pointwise, limits: Interval, coarse: Array, edges: Array, cells: Array
    ) -> float:
        """The sum of the cells. Those that matter to it join the refined grid."""
        sizes = np.abs(cells)
        matter = np.flatnonzero(~(sizes <= 1e-14 * sizes.sum()))
        if matter.size and not sizes.sum() < 1e-15:
            self._needed.append(edges[matter[0] : matter[-1] + 2])
        open_ends = np.isinf(self.space.domain) & np.isinf(limits)
        if not open_ends.any():
            return float(cells.sum())
        outer = coarse[[1, -2]]
        last = np.array([cells[edges[1:] <= outer[0]].sum(), cells[edges[:-1] >= outer[1]].sum()])
        # What has not died out where the density has, or at the largest z, never will.
        undying = open_ends & (np.abs(last) > 1e-7 * max(sizes.sum(), 1e-6))
        undying &= np.abs(integrand(self.at(edges[[0, -1]])).offset) > 1e-200
        return float(cells.sum() + (last[undying] * np.inf).sum())

    def expectation(self, g: Callable[[Local], Array], limits: Interval = LINE) -> Expression:
        def weighted(at: Local) -> Expression:
            values = self.space.pdf(self.coefficients, at.z)
            alive = values > 0  # g may overflow where the density has underflowed.
            values[alive] *= g(self.at(at.z[alive]))
            return Expression(values)

        return self.integral(weighted, limits)

    def average(self, data: Observations, integrand: Pointwise) -> Expression:
        def f(z: Array) -> Array:
            return integrand(self.at(self.higher_side(z))).offset

        lower, upper = self.space.support
        if data.values[0] < lower or data.values[-1] > upper:
            return constant(-np.inf)
        if self.space.lattice and not self.space.lattice.holds(data.values).all():
            return constant(-np.inf)
        blocks = self._needed_blocks.get(data) or self._blocks(data)
        total, self._needed_blocks[data] = blocks.measure(f)
        return constant(total)

    def at_quantile(self, p: float, expansion: Callable[[float], Expression]) -> Expression:
        return expansion(self.quantile(p))

    def higher_side(self, z: Array) -> Array:
        return self.space.higher_side(self.coefficients, z)

    def affine(self, matrix: Array) -> Expression:
        return Expression(matrix @ self.coefficients)

    def quantile(self, p: float) -> float:
        lower, _ = cumulative.tails(self.space, self.coefficients, self.grid.edges)
        z = lower.quantile(np.array([p]))
        return float((self.units.standard(self.measure.inside(z)) if self.space.lattice else z)[0])
