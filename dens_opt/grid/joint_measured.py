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
FAR = 1e4  # the width of a mesh beyond which a tail shows its law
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
        if not np.isfinite(total):  # The tail that diverges may or may not lie in the box.
            return self.integral(lambda at: integrand(at) * inside(at.x, limits), unit=unit)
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
        wholes: list[float] = []  # after each widening far out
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
                errors = gauss - lobatto
                own = _halved(own, np.abs(errors) > allowed, sweep)
                # Along a slanting jump the slabs err either way, and add up as noise does.
                error += abs(errors.sum()) + np.linalg.norm(errors)
                finer.append(
                    self._widened(own, axis, edges[axis], sizes, allowed) if widens else own
                )
            grown = Mesh(finer)
            if widens and (grown.size == edges.size or sweep < 3):
                self._needed.append(grown)
            if grown.size == edges.size:
                return edges, float(values.sum())
            far = any(
                np.ptp(new) > max(np.ptp(old), FAR) for new, old in zip(grown, edges, strict=True)
            )
            wholes = [*wholes, whole] if far else []
            if _is_undying(wholes):
                return edges, _infinite(edges, grown, values)
            error += _remainder(wholes)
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
        z, inner = probes.points(), (slice(PROBES.size, -PROBES.size),) * len(edges)
        logs = self.space.on_mesh(self.coefficients, probes) + self.measure.log_stretch(z)
        beyond = ~inside(z, np.array([each[[0, -1]] for each in edges]).T)
        # Along a side with a pole the density is high however far out, and yet it falls.
        nearest = np.pad(logs.reshape(probes.shape)[inner], PROBES.size, mode="edge").ravel()
        return bool((logs > np.maximum(nearest, np.log(1e-6 * mass)))[beyond].any())


def _along(values: Array, axis: int) -> Array:
    return values.sum(axis=tuple(k for k in range(values.ndim) if k != axis))


def _halved(edges: Array, rough: Array, sweep: int) -> Array:
    lower, upper = edges[:-1][rough], edges[1:][rough]
    # Singularities sit at an end of the support, which is at zero if it can be.
    return np.union1d(edges, (lower + upper) / np.where((lower == 0) & (sweep > 1), 8, 2))


def _is_undying(wholes: list[float]) -> bool:
    """Whether each widening adds no less than the one before, and shows no sign of slowing."""
    if len(wholes) < 4 or not wholes[-1] > 1.001 * wholes[-2]:
        return False
    before, last = np.diff(np.log(np.diff(wholes[-4:])))
    return bool(last > max(before, 0) - 1e-3)


def _remainder(wholes: list[float]) -> float:
    """What further widening would add, if the gains went on as a geometric series."""
    if len(wholes) < 3:
        return 0.0
    before, last = np.abs(np.diff(wholes[-3:]))
    return float(last**2 / max(before - last, 1e-3 * last) if last else 0)


def _infinite(edges: Mesh, grown: Mesh, values: Array) -> float:
    """With the sign of the sides that are still growing, and NaN if they differ."""
    ends = np.array(
        [
            _along(values, axis)[end]
            for axis, (old, new) in enumerate(zip(edges, grown, strict=True))
            for end in (0, -1)
            if new[end] != old[end]
        ]
    )
    return float((ends[np.abs(ends) > 1e-3 * np.abs(ends).max()] * np.inf).sum())
