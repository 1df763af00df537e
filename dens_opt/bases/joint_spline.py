"""Where tensor-product splines are placed, and what keeps a log spline a density.

Tails that are linear along each axis cannot be both log-concave and correlated. So log h is one
quadratic on the whole support, plus a spline that levels off beyond the data.
"""

from math import prod
from typing import Any

import numpy as np

from ..arrays import Array, Box
from ..grid.condensing import blended_knots
from ..grid.volume import COORDINATES, Volume
from ..notation import show_box
from .basis import MARGIN
from .joint_setting import JointSetting
from .tensor import Splines, TensorSpace

MAX_FUNCTIONS = 1500
MOST_BY_DEFAULT = {2: 10, 3: 4}  # cells along an axis
REACH = 3.0  # deviations that a span without data covers
# The corners of a box seldom hold data. This far from the middle one, a coefficient has emptied
# its cell for every purpose, and further would only make cliffs for the quadrature.
DEPTH = 30.0


def tensor_space(basis: Any, setting: JointSetting, log: bool) -> TensorSpace:
    """For a `Spline` or a `LogSpline`."""
    if basis.knots is not None:
        raise ValueError(f"{basis} takes knots in one dimension only: give it cells= and span=")
    cells = _each(basis, "cells", basis.cells or _default_cells(setting), setting.dimension)
    names = _each(
        basis, "coordinates", getattr(basis, "coordinate", None) or "identity", len(cells)
    )
    if not set(names) <= set(COORDINATES):
        raise ValueError(f"in several dimensions a coordinate is one of {', '.join(COORDINATES)}")
    if (count := prod(each + basis.degree for each in cells)) > MAX_FUNCTIONS:
        raise ValueError(
            f"{basis} has {count:,} functions in {len(cells)} dimensions, which is over the limit "
            f"of {MAX_FUNCTIONS:,}: use fewer cells"
        )
    volume, mean, covariance = setting.volume(names, aligned=basis.span is not None)
    z = volume.standard(setting.data)
    spans, flats = _spans(basis, setting, volume, z, mean, log)
    equal = basis.span or not len(z) or (basis.cells and not log)
    splines = [
        _splines(None if equal else column, span, count, flat, basis.degree)
        for column, span, count, flat in zip(z.T, spans, cells, flats, strict=True)
    ]
    space = TensorSpace(volume, splines, mean, log)
    if log:
        space.start = np.append(
            0 * space.start[space.constant > 0], _normal(space, mean, covariance)
        )
        space.restrictions, space.restriction_limits = _restrictions(space, covariance)
    elif not _is_sheared(volume):
        given = np.clip(basis.span, *setting.support) if basis.span else np.array(setting.support)
        space.support = tuple(
            map(tuple, np.where(np.isinf(given), volume.user(spans.T), given).tolist())
        )
    space.description = (
        f"{'Log' * log}Spline of degree {basis.degree}, {' × '.join(map(str, cells))} cells"
        + _where(space, spans, names)
    )
    return space


def _each(basis: Any, what: str, given: Any, dimension: int) -> tuple[Any, ...]:
    if isinstance(given, tuple) and len(given) != dimension:
        raise ValueError(
            f"{basis} has {what} for {len(given)} axes, and the problem has {dimension}"
        )
    return given if isinstance(given, tuple) else (given,) * dimension


def _default_cells(setting: JointSetting) -> int:
    most, count = MOST_BY_DEFAULT[setting.dimension], len(setting.data)
    wanted = round(0.9 * count ** (1 / (setting.dimension + 2))) if count else most // 2 + 1
    return int(np.clip(wanted - 1, setting.least_cells, max(most, setting.least_cells)))


def _spans(
    basis: Any, setting: JointSetting, volume: Volume, z: Array, mean: Array, log: bool
) -> tuple[Array, Array]:
    """For each axis, its two ends in z, and whether the spline levels off beyond each."""
    domain = np.array(volume.domain)
    if basis.span is not None:
        if np.shape(basis.span) != domain.shape:
            raise ValueError(
                f"the span of {basis} must be two corners with {len(mean)} numbers each"
            )
        span = volume.standard(np.clip(basis.span, *setting.support))
        if not (np.isfinite(span).all() and (span[0] < span[1]).all()):
            raise ValueError(f"the span of {basis} must lie inside {show_box(setting.support)}")
        return span.T, (span != domain).T & log
    if not (log or len(z) or np.isfinite(domain).all()):
        raise ValueError(
            f"{basis} lives on a finite box, and there is no data to place it: give it "
            "span=([a1, a2], [b1, b2]), state a finite Support, or use LogSpline(), which has tails"
        )
    core = (
        np.array([z.min(0), z.max(0)]) if len(z) else (mean + REACH * np.c_[[-1, 1]]).clip(*domain)
    )
    width = core[1] - core[0]
    if log:
        near = np.abs(domain - core) <= width / 2
        return np.where(near, domain, core).T, ~near.T
    margins = np.c_[[-1, 1]] * width * max(MARGIN, 1 / max(len(z), 1))
    return np.where(np.isfinite(domain), domain, core + margins).T, np.zeros((len(mean), 2), bool)


def _splines(values: Array | None, span: Array, cells: int, flat: Array, degree: int) -> Splines:
    """A side that levels off gets one more cell to do it in."""
    edges = (
        np.linspace(span[0], span[1], cells + 1)
        if values is None
        else blended_knots(values, tuple(span), cells)
    )
    padded = np.concatenate([2 * edges[:1] - edges[1], edges, 2 * edges[-1:] - edges[-2]])
    return Splines(padded[1 - flat[0] : padded.size - 1 + flat[1]], degree, tuple(flat.tolist()))


def _normal(space: TensorSpace, mean: Array, covariance: Array) -> Array:
    """The polynomial's coefficients for a normal density."""
    precision, powers = np.linalg.inv(covariance), space.parts[1].indices
    # A monomial with these powers p has the coefficient that p·P·p holds beyond its squares.
    bends = np.einsum("ki,ij,kj->k", powers, precision, powers) - powers @ precision.diagonal()
    return np.where(
        powers.sum(axis=1) == 1, powers @ precision @ mean, -bends / 2 / powers.max(axis=1)
    )


def _restrictions(space: TensorSpace, covariance: Array) -> tuple[Array, Array]:
    count, size = int(np.count_nonzero(space.constant)), space.constant.size
    depths = np.eye(count, size) / DEPTH
    depths = np.delete(depths - depths[count // 2], count // 2, axis=0)
    tails = np.pad(_falling_tails(space, covariance), ((0, 0), (count, 0)))
    return np.vstack([depths, -depths, tails]), np.repeat([1.0, 0.0], [2 * len(depths), len(tails)])


def _falling_tails(space: TensorSpace, covariance: Array) -> Array:
    """The quadratic bends down in each of some open directions, by enough to cover the others."""
    powers = space.parts[1].indices
    open_ = np.flatnonzero([any(each.flat) for each in space.splines])
    if not open_.size:
        return np.empty((0, len(powers)))
    root = np.zeros((open_.size, space.dimension))
    root[:, open_] = np.linalg.cholesky(covariance[np.ix_(open_, open_)]).T

    def bends(directions: Array) -> Array:
        return (directions[:, None] ** powers).prod(axis=2) * (powers.sum(axis=1) == 2)

    directions, spacing = hemisphere(open_.size, (1, 48, 150)[open_.size - 1])
    return bends(directions @ root) - spacing**2 * bends(root).sum(axis=0)


def hemisphere(dimension: int, count: int) -> tuple[Array, float]:
    """Evenly spread directions, and the angle within which any other lies of one of them."""
    steps = np.arange(count)
    if dimension < 3:
        angles, spacing = np.pi * steps / count, (dimension - 1) * np.pi / 2 / count
        return np.column_stack([np.cos(angles), np.sin(angles)])[:, :dimension], spacing
    heights, angles = (steps + 0.5) / count, steps * np.pi * (3 - np.sqrt(5))
    radii, spacing = np.sqrt(1 - heights**2), 2.2 / np.sqrt(count)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights]), spacing


def _is_sheared(volume: Volume) -> bool:
    return int(np.count_nonzero(volume.shear)) > volume.dimension


def _where(space: TensorSpace, spans: Array, names: tuple[str, ...]) -> str:
    volume = space.units
    corners: Box = tuple(volume.user(spans.T))
    where = " along the data's own axes" if _is_sheared(volume) else f" on {show_box(corners, 7)}"
    tails = ", with tails" * any(any(each.flat) for each in space.splines)
    return where + tails + f", in the coordinates {', '.join(names)}" * space.curved
