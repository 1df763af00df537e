"""A bound at every x, as rows at points: of a derivative, of its jumps, or of differences."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..arrays import Array, Interval, overlap
from ..calling import call
from ..grid import quadrature
from ..grid.local import ONE
from ..grid.model import Model
from ..grid.peaks import cell_points
from ..grid.requirement import Requirement, Rows, curve_cells
from ..grid.space import Space
from ..lattice import Lattice
from ..program.expression import apply, constant
from ..program.integrands import EXP
from .joint_imposing import everywhere_jointly
from .term import Term, require_smoothness

if TYPE_CHECKING:
    from .curves import Curve

POINTS_PER_CELL = 9
FIRST_TAIL_CELLS = 4
Limit = float | Callable[..., Any]


def everywhere(
    owner: Term, curve: Curve, region: Interval, limit: Limit, sign: int, space: Space
) -> list[Requirement]:
    """sign · (curve - limit) ≤ 0 on the region."""
    if space.dimension > 1:
        return everywhere_jointly(owner, curve, region, limit, sign, space)
    order = curve.derivative
    lower, upper = space.within(region)
    if (
        space.curved
        and curve.of_logarithm
        and (order, sign, limit) == (2, 1, 0)
        and np.isinf(upper - lower)
    ):
        raise ValueError(
            f"{owner.name} means nothing in the {space.description}, whose tails are never "
            "log-concave: use LogSpline() without a coordinate"
        )
    if space.lattice and order in (1, 2) and limit == 0:
        return _differences(curve, _lattice_points(space, region, order), sign, space.lattice)
    if order == space.degree + 1 and order <= 2 and limit == 0 and not space.spare_degrees:
        joints = space.joints[(space.joints > lower) & (space.joints < upper)]
        jumps = _jumps(curve, joints, sign) if joints.size else []
        if space.polynomial:
            return jumps
    else:
        jumps = []
        require_smoothness(owner, space, order, shape=limit == 0)
    edges = quadrature.restrict(curve_cells(space, FIRST_TAIL_CELLS), (lower, upper))
    if lower >= upper:
        return []
    size = curve.size(space, 0.0 if callable(limit) else limit)

    def rows(model: Model, z: Array) -> Rows:
        bound = call(limit, space.measure.inside(z)) if callable(limit) else np.full(z.size, limit)
        found = curve.excess(model, z, bound)
        found = _relieved(replace(found, size=size), space, z, order)
        return found if sign > 0 else found.flipped()

    if space.lattice:
        points = _lattice_points(space, region, 0)
        return [Requirement(rows, points)] if points.size else []
    if not edges.size:
        edges = quadrature.restrict(curve_cells(space), (lower, upper))
    # A straight piece is worst at one of its ends.
    count = 2 if order >= space.degree - 1 and space.polynomial else POINTS_PER_CELL
    # A wavelet has many cells for each of its functions.
    count = min(count, 2 + 4 * POINTS_PER_CELL * space.start.size // (3 * edges.size))
    points = cell_points(edges, count)
    if order < space.degree:
        points = np.append(points[:, :-1], points[-1, -1])
    steep = curve.of_logarithm and order > 1 and not space.log
    return [Requirement(rows, points.ravel(), (lower, upper), steep=steep), *jumps]


def _relieved(rows: Rows, space: Space, z: Array, order: int) -> Rows:
    """A short cell magnifies the rounding error of a derivative, so its rows count for less."""
    if not order or (factors := np.minimum(space.widths(z) ** order / 1e-5, 1)).min() == 1:
        return rows
    slope = rows.slope + np.zeros(z.size) if rows.slope.is_constant else rows.slope
    return replace(rows, excess=rows.excess * factors, slope=slope * factors)


def _jumps(curve: Curve, joints: Array, sign: int) -> list[Requirement]:
    """One order above a spline's degree, the derivative is a point mass at each joint.

    It has the sign of the jump of the spline's last derivative, under either link.
    """
    order = curve.derivative - 1

    def rows(model: Model, z: Array) -> Rows:
        jump = model.at(z).linear(order) - model.at(np.nextafter(z, -np.inf)).linear(order)
        slope = curve.excess(model, z, np.zeros(z.size)).slope * model.units.scale
        found = _relieved(Rows(jump, slope), model.space, z, order)
        found = _relieved(found, model.space, np.nextafter(z, -np.inf), order)
        return found if sign > 0 else found.flipped()

    return [Requirement(rows, joints)]


def _lattice_points(space: Space, region: Interval, order: int) -> Array:
    """Those that have `order` successors in the region; far along a tail, ever fewer of them."""
    assert space.lattice
    first, last = space.lattice.indices(overlap(region, space.support))
    start, stop = space.lattice.indices(tuple(space.units.user(space.edges[[0, -1]])))
    # A spline's tail is a parabola, which hides nothing between them; other functions can.
    near = 200 if space.polynomial else 5000
    tail = np.append(np.arange(1, near), np.geomspace(near, 1e5, 30).round())
    index = np.concatenate([start - tail[::-1], np.arange(start, stop + 1), stop + tail])
    index = np.unique(index.clip(first, last - order)) if first <= last - order else index[:0]
    return space.measure.place(space.lattice.point(index))


def _differences(curve: Curve, points: Array, sign: int, lattice: Lattice) -> list[Requirement]:
    """On a lattice, a shape is the sign of a difference, or of a second divided difference."""

    def rows(model: Model, z: Array) -> Rows:
        index = lattice.nearest(model.units.user(z))
        x = [lattice.point(index + k) for k in range(curve.derivative + 1)]
        at = [model.at(model.measure.place(each)) for each in x]
        if curve.derivative == 1:
            change = at[1].linear() - at[0].linear()
        else:
            values = [each.logpdf() if curve.of_logarithm else each.pdf() for each in at]
            share = (x[1] - x[0]) / (x[2] - x[0])
            change = 2 * (values[0] * (1 - share) + values[2] * share - values[1])
        logs = model.space.log if curve.derivative == 1 else curve.of_logarithm
        slope = constant(model.height)
        if logs:
            slope = ONE if curve.derivative == 2 else apply(EXP, -at[0].logpdf()) * model.height
        # Far along a tail a difference is mostly rounding, and the nearer ones decide it anyway.
        beyond = np.abs(z - z.clip(*model.space.edges[[0, -1]]))
        beyond *= model.height if model.space.polynomial else 1
        found = Rows(change / (1 + beyond**2), (slope + np.zeros(z.size)) / (1 + beyond**2))
        return found if sign > 0 else found.flipped()

    return [Requirement(rows, points)] if points.size else []
