"""A bound at every point in several dimensions, as rows at points with directions."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, Interval
from ..calling import call
from ..grid import quadrature
from ..grid.joint_requirement import JointRequirement, samples_of
from ..grid.joint_space import directed
from ..grid.measured import Measured
from ..grid.model import Model
from ..grid.requirement import Requirement, Rows
from ..grid.volume import Mesh
from .term import Term, require_smoothness

if TYPE_CHECKING:
    from .curves import Curve

MARGINS = (1e-6, 1e-5, 1e-3)  # for each order of derivative, in standard units
TAIL = np.array([0.3, 1.5, 10, 1e3])  # spans beyond the span


def everywhere_jointly(
    owner: Term, curve: Curve, region: Interval, limit: Any, sign: int, space: Any
) -> list[Requirement]:
    """sign · (curve - limit) ≤ 0, with any derivative and the region along the owner's axis.

    Without an axis, a second derivative is bounded in every direction.
    """
    order, axis, volume = curve.derivative, owner.axis, space.units
    require_smoothness(owner, space, order)
    if curve.of_logarithm and order and not space.log:
        raise ValueError(
            f"{owner.name} is not convex in the {space.description}, and in several dimensions no "
            "search is made: use LogSpline()"
        )
    any_way = axis is None and order > 0
    # The Hessian of a tensor spline is the same all along a tail.
    edges = _cells(space, TAIL[:1] if any_way and np.isfinite(space.degree) else TAIL, axis, region)
    way = volume.direction(axis) if order and axis is not None else np.ones(space.dimension)
    length = np.linalg.norm(way) if not any_way else 1.0

    def rows(model: Model, points: Array) -> Rows:
        z = points[:, : space.dimension]
        bound = call(limit, volume.inside(z)) if callable(limit) else np.full(len(z), limit)
        found = curve.excess(model, points, bound)
        # Rounding errors, and the slope of a tail, grow with the distance.
        relief = 1 / np.maximum(np.abs(z - space.middle).max(axis=1) / 10, 1)
        slope = (found.slope + np.zeros(len(z))) if found.slope.is_constant else found.slope
        found = replace(found, excess=found.excess * relief, slope=slope * (relief / length**order))
        return found if sign > 0 else found.flipped()

    def worst(model: Measured, z: Array) -> tuple[Array, Array]:
        if any_way:
            bends, directions = np.linalg.eigh(sign * space.hessians(model.coefficients, z))
            return bends[:, -1], directed(z, directions[:, :, -1])
        points = directed(z, way / length)
        return np.nan_to_num(rows(model, points).excess.offset, nan=-np.inf), points

    z = samples_of(
        edges, 5 - space.dimension + (not any_way), both_sides=order == space.degree
    ).points()
    ways = _spread(space.dimension) if any_way else [way / length]
    points = np.vstack([directed(z, each) for each in ways])
    return [
        JointRequirement(
            rows,
            points,
            edges,
            margin=MARGINS[min(order, 2) - (order == 2 and not any_way)],
            worst=worst,
        )
    ]


def _cells(space: Any, tail: Array, axis: int | None, region: Interval) -> Mesh:
    limits, volume = np.transpose(space.domain), space.units
    if axis is not None:
        ends = volume.coordinates[axis].forward(np.array(region)) - volume.centre[axis]
        limits[axis] = np.clip(ends / volume.shear[axis, axis], *limits[axis])
    wider = (
        np.concatenate([e[0] - np.ptp(e) * tail[::-1], e, e[-1] + np.ptp(e) * tail])
        for e in space.edges
    )
    return Mesh(map(quadrature.restrict, wider, limits))


def _spread(dimension: int) -> list[Array]:
    """The axes, and the diagonals between them."""
    axes, pairs = np.eye(dimension), combinations_with_replacement(range(dimension), 2)
    ways = [axes[i] + sign * axes[j] for i, j in pairs for sign in (1, -1)[: 1 + (i != j)]]
    return [each / np.linalg.norm(each) for each in ways]
