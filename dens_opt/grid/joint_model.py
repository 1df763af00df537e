"""What the two kinds of model share in several dimensions, and their view along one axis."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import LINE, Array
from ..observations import Observations
from ..program.expression import Expression, constant
from .condensing import condensed
from .joint_space import partials
from .local import Local
from .model import Derivative, Facts, Model, Pointwise
from .volume import Mesh

CHUNK = 1 << 13  # observations handled at a time, which bounds the memory used
MOST_LOGARITHMS = 10_000  # in the likelihood of a linear basis


class JointModel(Model):
    """Limits of integration are boxes of x, which a shear keeps from being boxes of z."""

    space: Any
    measure: Any

    def along(self, axis: int | None) -> Any:
        return self if axis is None else Along(self, axis)

    def limits(self, lower: Any, upper: Any) -> Any:
        return np.array([lower, upper], float).clip(*self.measure.support)

    def higher_side(self, z: Array) -> Array:
        return z

    def derivatives(self, order: int) -> list[Derivative]:
        """Each mixed one is a combination of derivatives along a few directions."""
        axes = np.array([self.measure.direction(axis) for axis in range(self.space.dimension)])
        lengths = np.linalg.norm(axes, axis=1)
        orders, counts = map(np.array, zip(*partials(len(axes), order), strict=True))
        mixing = np.linalg.inv(counts * ((orders[:, None] / order) ** orders).prod(axis=2))
        directions = orders / order @ (axes / lengths[:, None])
        return [
            Derivative(
                float(count * np.prod(lengths ** (2 * own))),
                [(float(c), v) for c, v in zip(row, directions, strict=True) if abs(c) > 1e-9],
            )
            for own, count, row in zip(orders, counts, mixing, strict=True)
        ]

    def _in_box(self, edges: Mesh, limits: Array) -> tuple[Local, Array]:
        """A last node without weight stands for the rest of the support, where integrands are 0."""
        lower, upper = self.measure.offsets(limits)[:, None]
        z, weights, _ = self.measure.boxes(edges, lower, upper)
        weights = weights * (limits[0] < limits[1]).all()
        return self.at(np.vstack([z, self.space.middle])), np.append(weights, 0)

    def _summary(self, data: Observations, integrand: Pointwise) -> Any:
        """All that a program needs of the data: in a log basis, one row; else, fewer points."""
        if data in self.grid.blocks:
            return self.grid.blocks[data]
        if self.space.log:
            return self._summed(data, integrand, None)
        return condensed(self.units.standard(data.values), data.weights, MOST_LOGARITHMS)

    def _summed(self, data: Observations, integrand: Pointwise, known: Array | None) -> Expression:
        total, z = constant(0.0), self.units.standard(data.values)
        if not self.space.holds(data.values).all():
            return constant(-np.inf)
        for start in range(0, len(z), CHUNK):
            part = slice(start, start + CHUNK)
            total += integrand(self._local(z[part], known)).total(data.weights[part])
        return total


@dataclass(frozen=True)
class _OneColumn:
    z: Array
    x: Array


class Along:
    """The expectations of one coordinate, offered as a model in one dimension offers them."""

    def __init__(self, model: JointModel, axis: int) -> None:
        self._model, self._axis, self.units = model, axis, model.measure.units(axis)
        self.facts = Facts(mean=dict(model.facts.means).get(axis))

    @cached_property
    def centre(self) -> float:
        return float(
            self.units.standard(self._model.units.user(self._model.space.middle[None]))[
                0, self._axis
            ]
        )

    def limits(self, lower: float, upper: float) -> Any:
        return self.units.standard(lower), self.units.standard(upper)

    def expectation(self, g: Callable[[Any], Array], limits: Any = LINE) -> Expression:
        def of_column(at: Local) -> Array:
            x = at.x[:, self._axis]
            return g(_OneColumn(self.units.standard(x), x))

        return self._model.expectation(of_column, self._box(limits))

    def integral(self, integrand: Pointwise, limits: Any = LINE) -> Expression:
        """Of an integrand of the whole density, between limits on this axis."""
        return self._model.integral(integrand, self._box(limits))

    def _box(self, limits: Any) -> Any:
        if limits is LINE:
            return LINE
        ends = np.array(self._model.measure.support)
        ends[:, self._axis] = self.units.user(np.array(limits))
        return self._model.limits(*ends)
