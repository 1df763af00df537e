"""A density with known coefficients, measured to full precision: what a check is made with."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..arrays import LINE, Array, Interval
from ..observations import Observations
from ..program.expression import Expression, constant
from ..reference import Reference
from . import cumulative, quadrature
from .local import Local
from .model import Facts, Grid, Model, Pointwise
from .peaks import peaks
from .places import clustered
from .references import hidden_cells
from .space import Space

ROUNDING_SQUARED = 1e-25  # what the roughness of a flat density comes to


class Measured(Model):
    """Known coefficients. Integrals are adaptive, and `refined` is the grid that they needed."""

    def __init__(self, space: Space, grid: Grid, coefficients: Array) -> None:
        super().__init__(space, grid, coefficients, Facts())
        self.unresolved = 0.0
        """The relative error that a limit on the size of the grid has left in an integral."""
        self._needed: list[Any] = [grid.edges]
        self._needed_blocks, self._needed_places = dict(grid.blocks), dict(grid.places)

    @cached_property
    def _cells(self) -> tuple[Array, Array]:
        far = cumulative.reach(self.space, self.coefficients, self.grid.edges)
        return self._adapt(lambda z: self.space.pdf(self.coefficients, z), far, 0.0)

    @cached_property
    def edges(self) -> Any:
        return self._cells[0]

    def attend(self, reference: Reference) -> None:
        if (
            self.space.dimension == 1
            and (more := hidden_cells(reference, self.space, self.edges)).size
        ):
            self.edges = np.union1d(self.edges, more)
            self._needed.append(more)

    def normalized(self) -> Measured:
        mass = self.mass()
        model = type(self)(self.space, self.grid, self.space.normalize(self.coefficients, mass))
        model._cells, model._needed = (self._cells[0], self._cells[1] / mass), self._needed
        model.unresolved = self.unresolved
        return model

    def _adapt(
        self, f: Callable[[Array], Array], edges: Array, least: float
    ) -> tuple[Array, Array]:
        return self.measure.adapt(f, edges, noise=self._noise, least=least)

    @cached_property
    def _noise(self) -> float:
        # Users' functions take x, which beside a large offset tells nearby z apart only so well.
        blur = np.spacing(abs(self.units.origin)) / self.units.scale
        return self.space.noise(self.coefficients) + float(blur)

    def mass(self) -> float:
        return self._total(lambda at: at.pdf(), LINE, self._cells[0], *self._cells, 1.0)

    def mass_beyond(self, spans: float) -> float:
        """That which lies so far outside the span, on an open side."""
        space, (z, weights) = self.space, self.measure.rule(self.edges)
        beyond = np.column_stack([space.edges[0] - z, z - space.edges[-1]])[
            :, np.isinf(space.support)
        ]
        far = beyond.max(axis=1, initial=0) > spans * np.ptp(space.edges)
        return float(weights[far] @ space.pdf(self.coefficients, z[far]))

    def refined(self) -> Grid:
        return Grid(
            np.unique(np.concatenate(self._needed)), self._needed_blocks, self._needed_places
        )

    def at(self, z: Array) -> Local:
        return self._local(z, self.coefficients)

    def integral(
        self, integrand: Pointwise, limits: Interval = LINE, unit: float = 1.0
    ) -> Expression:
        """What is tiny beside the `unit` is taken for rounding error."""
        edges = quadrature.restrict(self.edges, self.measure.cut(np.array(limits)))
        return self._integral(integrand, limits, edges, unit) if edges.size else constant(0.0)

    def integral_everywhere(self, integrand: Pointwise) -> Expression:
        far = np.union1d(self.edges, quadrature.with_tails(self.space.edges, self.space.domain))
        return self._integral(integrand, LINE, far, 1.0)

    def _integral(
        self, integrand: Pointwise, limits: Interval, coarse: Array, unit: float
    ) -> Expression:
        least = ROUNDING_SQUARED * unit * (limits == LINE)
        edges, cells = self._adapt(lambda z: integrand(self.at(z)).offset, coarse, least)
        return constant(self._total(integrand, limits, coarse, edges, cells, unit))

    def _total(
        self,
        integrand: Pointwise,
        limits: Interval,
        coarse: Array,
        edges: Array,
        cells: Array,
        unit: float,
    ) -> float:
        """The sum of the cells. Those that matter to it join the refined grid."""
        sizes = np.abs(cells)
        matter = np.flatnonzero(~(sizes < 1e-14 * sizes.sum()))
        if matter.size and not sizes.sum() <= 1e-15 * unit:
            self._need(edges, matter)
        open_ends = np.isinf(self.space.domain) & np.isinf(limits)
        if not open_ends.any():
            return float(cells.sum())
        outer = coarse[[1, -2]]
        last = np.array([cells[edges[1:] <= outer[0]].sum(), cells[edges[:-1] >= outer[1]].sum()])
        # Some integrands have not died out where the density has, or at the largest z.
        undying = open_ends & (np.abs(last) > 1e-7 * max(sizes.sum(), 1e-6 * unit))
        undying &= np.abs(integrand(self.at(edges[[0, -1]])).offset) > 1e-200
        remainders = [_remainder(edges, cells, side) for side in (0, 1) if undying[side]]
        return float(cells.sum() + sum(remainders))

    def expectation(self, g: Callable[[Local], Array], limits: Interval = LINE) -> Expression:
        def weighted(at: Local) -> Expression:
            values = self.space.pdf(self.coefficients, at.z)
            alive = values > 0  # g may overflow where the density has underflowed.
            values[alive] *= g(self.at(at.z[alive]))
            return Expression(values)

        # g may have any unit, but in a far tail there is too little mass to matter.
        return self.integral(weighted, limits, unit=float(limits != LINE))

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

    def absolute(self, key: object, integrand: Pointwise) -> Expression:
        def f(z: Array) -> Array:
            return integrand(self.at(z)).offset

        def clear(z: Array) -> Array:
            """Where two densities agree, their difference is rounding, with signs without end."""
            values = f(z)
            return values - values.clip(-self._noise, self._noise)

        edges = self.measure.adapt(f, self.edges, least=1e-13 + self._noise / 100)[0]
        # The grid must resolve f too, as where a reference has a kink.
        self._needed.append(quadrature.restrict(edges, tuple(self.grid.edges[[0, -1]])))
        roots = self.measure.sign_changes(clear, edges)
        self._needed_places[key] = self._stretches(key).fitting(roots, edges)
        z, weights = self.measure.rule(np.union1d(edges, roots))
        return constant(np.abs(f(z)) @ weights)

    def supremum(self, key: object, curve: Pointwise, least: float = 0.0) -> Expression:
        def f(z: Array) -> Array:
            return np.abs(curve(self.at(z)).offset)

        known = self._peak_points(key)
        highest = max(least, f(known).max())
        if self.space.lattice:
            return constant(highest)
        tops, heights = peaks(f, self.edges, 0.9 * highest + 1e-13, 1e-13, share=1e-10)
        self._needed_places[key] = np.append(
            self.grid.places.get(key, ()), clustered(known, tops, 16)
        )
        return constant(heights.max(initial=highest))

    def _resolving(self, limits: Array) -> Array:
        pdf = partial(self.space.pdf, self.coefficients)
        least = max(self.probabilities(limits[0], limits[1]).offset.min(), 1e-280)
        floor = 1e-11 * least / np.ptp(self.edges) + 1e-15 * (not self.space.log)
        # Down the cliff beside an emptying cell, log h is rounded as its coefficients are.
        noise = self._noise + min(1e-15 * np.abs(self.coefficients).max(), 1e-5) * self.space.log
        edges, cells = self.measure.adapt(pdf, self.edges, floor=floor, noise=noise)
        matter = np.flatnonzero(~(cells <= 1e-13 * least))
        self._need(edges, matter)
        return edges

    def _need(self, edges: Array, cells: Array) -> None:
        """These join the grid with all between them and it: one long cell could hide a hump."""
        known = self.grid.edges
        lower, upper = min(edges[cells[0]], known[-1]), max(edges[cells[-1] + 1], known[0])
        self._needed.append(edges[(edges >= lower) & (edges <= upper)])

    def affine(self, matrix: Array) -> Expression:
        return Expression(matrix @ self.coefficients)

    def quantile(self, p: float) -> float:
        least = quadrature.TOLERANCE * min(p, 1 - p)
        lower, _ = cumulative.tails(self.space, self.coefficients, self.grid.edges, least)
        z = lower.quantile(np.array([p]))
        return float((self.units.standard(self.measure.inside(z)) if self.space.lattice else z)[0])


def _remainder(edges: Array, cells: Array, side: int) -> float:
    """Beyond the last cell: a geometric series if the integrand falls as a power, else infinite."""
    shares = (edges[1:] + edges[:-1]) / (2 * edges[-side])
    last, before, first = (
        cells[(shares > 4.0**-k) & (shares < 4.0 ** (1 - k))].sum() for k in (1, 2, 3)
    )
    ratio = last / before
    power = 0 < ratio < 1 - 1e-6 and abs(ratio * first / before - 1) < 1e-3
    return float(last * ratio / (1 - ratio) if power else last * np.inf)
