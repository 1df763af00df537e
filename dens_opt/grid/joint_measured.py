"""A joint density with known coefficients, integrated on a mesh that adapts along each axis."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from ..arrays import LINE, Array
from ..errors import ConvergenceError
from ..observations import Observations, inside
from ..program.expression import Expression, constant
from ..program.point import Point
from . import quadrature
from .joint_model import JointModel
from .local import Local
from .measured import ROUNDING_SQUARED, Measured
from .model import Grid, Pointwise
from .volume import Mesh

SEEN = "the coefficients that the grid was made for"
MAX_NODES, MAX_SWEEPS = 2_500_000, 60
ROUGHEST = 1e-3  # the error that an integrand with a slanting jump may leave
PROBES = np.array([0.2, 0.5, 1.5, 5, 30, 1e3])  # widths of the mesh, beyond it


class JointMeasured(JointModel, Measured):
    _known: tuple[Mesh, dict[int, tuple[Local, Array]]] | None = None

    @cached_property
    def _cells(self) -> Any:
        edges, mass = self._adapted(lambda at: at.pdf(), self.grid.edges)
        return edges, np.array([np.inf if self._escapes(edges, mass) else mass])

    def mass(self) -> float:
        return float(self._cells[1][0])

    def mass_beyond(self, spans: float) -> float:
        nodes, weights = self.measure.rule(self.grid.edges)
        lower, upper = np.array([each[[0, -1]] for each in self.space.edges]).T
        reach = np.where(np.isinf(self.space.domain), spans * (upper - lower), np.inf)
        far = ~inside(nodes.points(), (lower - reach[0], upper + reach[1]))
        return float(weights[far] @ np.exp(self.space.on_mesh(self.coefficients, nodes)[far]))

    def refined(self) -> Grid:
        seen: Any = [self.coefficients, *self.grid.places.get(SEEN, ())[:2]]
        edges: Any = Mesh.union(self._needed)
        return Grid(edges, self._needed_blocks, {SEEN: seen})

    def integral(self, integrand: Pointwise, limits: Any = LINE, unit: float = 1.0) -> Expression:
        edges = Mesh.union([self.edges, self._needed[-1]])
        edges, total = self._adapted(integrand, edges, unit=unit)
        if limits is LINE:
            return constant(total)
        at, weights = self._in_box(edges, limits)
        return integrand(at).total(weights)

    def integral_everywhere(self, integrand: Pointwise) -> Expression:
        return self.integral(integrand)

    def integral_over_span(self, integrand: Pointwise) -> Expression:
        return constant(self._adapted(integrand, self.space.edges, widens=False)[1])

    def expectation(self, g: Callable[[Local], Array], limits: Any = LINE) -> Expression:
        def weighted(at: Local) -> Expression:
            heights = np.maximum(at.pdf().offset, 0)
            return Expression(np.where(heights > 0, heights * g(at), 0))

        return self.integral(weighted, limits, unit=0.0)

    def average(self, data: Observations, integrand: Pointwise) -> Expression:
        summary = self._needed_blocks[data] = self._summary(data, integrand)
        if self.space.log:
            return constant(Point(self.coefficients).value(summary))
        return self._summed(data, integrand, self.coefficients)

    def _values(self, integrand: Pointwise, edges: Mesh, axis: int) -> Array:
        """Times the weights: Lobatto's along one axis, if it names one, and Gauss's elsewhere."""
        if self._known is None or not all(map(np.array_equal, self._known[0], edges)):
            self._known = edges, {}
        if axis not in (known := self._known[1]):
            rules = [
                self.measure.lobatto if k == axis else self.measure.gauss for k in range(len(edges))
            ]
            nodes, weights = self.measure.rule(edges, rules)
            at = self.at(nodes.points()).knowing(self.space.on_mesh(self.coefficients, nodes))
            known[axis] = at, weights.reshape(nodes.shape)
        at, weights = known[axis]
        return integrand(at).offset.reshape(weights.shape) * weights

    def _adapted(
        self, integrand: Pointwise, edges: Mesh, widens: bool = True, unit: float = 1.0
    ) -> tuple[Mesh, float]:
        """Halve the slabs on which two rules disagree, and widen until the integrand has died."""
        for sweep in range(MAX_SWEEPS + 1):
            values = self._values(integrand, edges, -1)
            sizes = np.abs(values)
            if not np.isfinite(whole := sizes.sum()):
                return edges, float(values.sum())
            allowed = self.space.tolerance * whole + ROUNDING_SQUARED * unit
            finer, error = [], 0.0
            for axis, own in enumerate(edges):
                rules = values, self._values(integrand, edges, axis)
                gauss, lobatto = (
                    _along(each, axis).reshape(own.size - 1, -1).sum(1) for each in rules
                )
                errors = np.abs(gauss - lobatto)
                own, error = _halved(own, errors > allowed, sweep), error + errors.sum()
                finer.append(
                    self._widened(own, axis, edges[axis], sizes, allowed) if widens else own
                )
            grown = Mesh(finer)
            if widens and (grown.size == edges.size or sweep < 3):
                self._needed.append(grown)
            if grown.size == edges.size:
                return edges, float(values.sum())
            if _is_undying(edges, sizes):
                return edges, float(values.sum() * np.inf)
            if prod(grown.shape) * self.measure.gauss[0].size ** len(edges) > MAX_NODES:
                break
            edges = grown
        if not error <= ROUGHEST * whole:
            raise ConvergenceError(
                f"an integral in {self.space.description} did not settle on {MAX_NODES:,} nodes: "
                "its integrand is too narrow, too rough or too heavy in its tails"
            )
        self.unresolved = max(self.unresolved, error / whole)
        return edges, float(values.sum())

    def _widened(
        self, edges: Array, axis: int, before: Array, sizes: Array, allowed: float
    ) -> Array:
        """By two cells on each side where the integrand is still alive."""
        outer = np.diff(before)[[0, -1]] * self.measure.gauss[1][0]
        alive = _along(sizes, axis)[[0, -1]] / outer * np.ptp(edges) / 16 > allowed / 10
        steps = np.ptp(edges) * np.array([0.12, 0.3] if np.ptp(edges) < 100 else [1, 4])
        wider = np.concatenate(
            [edges[0] - steps[::-1] * alive[0], edges, edges[-1] + steps * alive[1]]
        )
        return quadrature.restrict(np.unique(wider), np.transpose(self.space.domain)[axis])

    def _escapes(self, edges: Mesh, mass: float) -> bool:
        """Whether the density rises again far beyond the mesh."""
        if not self.space.log:
            return False
        probes = Mesh(
            np.concatenate([e[0] - np.ptp(e) * PROBES, e, e[-1] + np.ptp(e) * PROBES]).clip(*ends)
            for e, ends in zip(edges, np.transpose(self.space.domain), strict=True)
        )
        z = probes.points()
        logs = self.space.on_mesh(self.coefficients, probes) + self.measure.log_stretch(z)
        beyond = ~inside(z, np.array([each[[0, -1]] for each in edges]).T)
        return bool((logs[beyond] > np.log(1e-6 * mass)).any())


def _along(values: Array, axis: int) -> Array:
    return values.sum(axis=tuple(k for k in range(values.ndim) if k != axis))


def _halved(edges: Array, rough: Array, sweep: int) -> Array:
    lower, upper = edges[:-1][rough], edges[1:][rough]
    # Singularities sit at an end of the support, which is at zero if it can be.
    return np.union1d(edges, (lower + upper) / np.where((lower == 0) & (sweep > 1), 8, 2))


def _is_undying(edges: Mesh, sizes: Array) -> bool:
    shares = ((own, _along(sizes, axis) / sizes.sum()) for axis, own in enumerate(edges))
    return any(
        np.ptp(own) > 1e6 and each[:8].sum() + each[-8:].sum() > 1e-2 for own, each in shares
    )
