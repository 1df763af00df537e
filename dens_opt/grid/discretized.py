"""A density with unknown coefficients, on a fixed grid: what a program is built from."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import LINE, Array, Interval
from ..observations import Observations
from ..program.expression import Expression, constant, largest_sizes
from . import quadrature
from .local import Local
from .measured import Measured
from .model import Facts, Grid, Model, Pointwise
from .space import Space


class Discretized(Model):
    """Unknown coefficients on a fixed grid. `coefficients` is the best guess so far."""

    def __init__(self, space: Space, grid: Grid, coefficients: Array, facts: Facts) -> None:
        super().__init__(space, grid, coefficients, facts)
        self.guessed = False
        """Whether the program itself depends on the guess, so that its optimum is only local."""
        nodes, self._weights = self._first_rule()
        self._nodes = self.at(nodes)

    def _first_rule(self) -> tuple[Array, Array]:
        return self.measure.rule(self.grid.edges)

    def resolves(self, coefficients: Array) -> bool:
        """An exponential can hide mass between the nodes or beyond them; a second rule sees it."""
        return not self.space.log or abs(self._second_mass(coefficients) - 1) < 1e-3

    @cached_property
    def _second_rule(self) -> tuple[Array, Array]:
        edges = self.grid.edges
        beyond = edges[[0, -1]] + (edges[-1] - edges[0]) * np.array([-1, 1])
        edges = quadrature.restrict(np.insert(beyond, 1, edges), self.space.domain)
        nodes, weights = self.measure.rule(edges, quadrature.LOBATTO)
        # Further out, single points show a tail that has stopped falling.
        far = quadrature.with_tails(self.space.edges, self.space.domain)
        far = far[(far < edges[0]) | (far > edges[-1])]
        widths = np.abs(far - far.clip(edges[0], edges[-1])) / 2
        return np.append(nodes, far), np.append(weights, widths)

    def _second_mass(self, coefficients: Array) -> float:
        nodes, weights = self._second_rule
        return float(self.space.pdf(coefficients, nodes) @ weights)

    @property
    def edges(self) -> Any:
        return self.grid.edges

    def at(self, z: Array) -> Local:
        return self._local(z, None)

    def integral(self, integrand: Pointwise, limits: Interval = LINE) -> Expression:
        nodes, weights = self._rule(limits)
        return integrand(nodes).total(weights)

    def expectation(self, g: Callable[[Local], Array], limits: Interval = LINE) -> Expression:
        nodes, weights = self._rule(limits)
        values = g(nodes)
        # Where g overflows, the density has underflowed, or else the check will find out.
        values = np.where((weights > 0) & ~(np.abs(weights * values) > 1e290), values, 0)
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
            known = Measured(self.space, self.grid, coefficients[: self.coefficients.size])
            # A trial step may have infinite mass, and is then turned down.
            return constant(np.nan) if np.isnan(z := known.quantile(p)) else expansion(z)

        return Expression.rebuilt(expand)

    def absolute(self, key: object, integrand: Pointwise) -> Expression:
        stretches = self._stretches(key)
        limits = stretches.within((self.edges[0], self.edges[-1]))
        signs, groups = stretches.signs(limits)
        pieces = self._integrals(integrand, np.union1d(self.edges, limits), limits)
        return largest_sizes(pieces.combine(signs), groups)

    def supremum(self, key: object, curve: Pointwise, least: float = 0.0) -> Expression:
        values = curve(self.at(self._peak_points(key))).appended(least)
        return largest_sizes(values, np.zeros(values.offset.size, int))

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
