"""The curve s of each kind of space, as parts. Only users' own functions are approximated."""

from functools import partial

import numpy as np

from ..arrays import Array, dense
from ..bases.bsplines import SplineSpace
from ..bases.features import FeatureSpace
from ..bases.fourier import CosineSpace
from ..bases.kernel import KernelSpace
from ..bases.tails import TailedSpace
from ..bases.wavelet import WaveletSpace
from ..grid import cumulative
from ..grid.measure import LENGTH
from ..grid.space import Space
from ..grid.statistic import Opaque, Power
from ..terms.moments import decay
from .parts import Bells, Cosines, Exponential, Part, Pieces, Spline, total
from .tabulate import Function, Target, tabulate


def parts_of(space: Space, u: Array, cells: Array) -> tuple[list[Part], list[Part]]:
    """Those that are functions of the standard variable, and those that are functions of x."""
    if isinstance(space, FeatureSpace):
        return _features(space, u, cells)
    return [_part(space, u, cells)], []


def x_at(space: Space, z: Array) -> Array:
    """Where users' functions are taken: off the ends of an interval, or on a lattice's points."""
    x, lattice = space.measure.inside(z), space.lattice
    return lattice.point(lattice.nearest(x)) if lattice else x


def _part(space: Space, u: Array, cells: Array) -> Part:
    match space:
        case SplineSpace():
            return _spline(space, u)
        case WaveletSpace():
            return _spline(space._fine, space._members @ u)
        case TailedSpace():
            value, slope, bend = space._taylor @ u
            tails = np.column_stack([value, slope, np.minimum(bend, 0) / 2])
            return _spline(space._spline, space._to_spline @ u, tails)
        case CosineSpace():
            return Cosines(space._rates, u)
        case KernelSpace():
            return Bells(space.centers * LENGTH, space.width * LENGTH, u)

    def summands(z: Array) -> Array:
        return np.column_stack([dense(space.design(z)) * u, space.offset(z)])

    witnesses = _witnesses(space, u, cells)
    return tabulate(Target(summands, np.zeros_like, space.log, 1, space.domain, None, witnesses))


def _witnesses(space: Space, u: Array, cells: Array) -> Array:
    """The nodes that integrate the density: on a lattice, every point that has mass."""
    fine = space.measure.adapt(partial(space.pdf, u), cumulative.reach(space, u, cells))[0]
    return space.measure.rule(fine)[0]


def _spline(space: SplineSpace, u: Array, tails: Array | None = None) -> Spline:
    return Spline(space._knots, space.degree, u, np.empty(0) if tails is None else tails)


def _features(space: FeatureSpace, u: Array, cells: Array) -> tuple[list[Part], list[Part]]:
    weights, units = space.transform @ u, space.units
    parts: list[Part] = [Pieces.polynomial(-np.inf, space._middle, weights[: space._powers])]
    of_x: list[Part] = []
    unknown: list[tuple[float, Function]] = [(1.0, space.base.logpdf)] if space.base else []
    for weight, piece in zip(weights[space._powers :], space._others, strict=True):
        if not weight:
            continue
        if not isinstance(piece, Opaque):
            parts.append(_truncated(space, piece, weight))
        elif isinstance(piece.g, partial) and piece.g.func is decay:
            of_x.append(Exponential(weight, -piece.g.args[0]))
        else:
            unknown.append((weight, piece))

    if not unknown:
        return parts, of_x

    def summands(x: Array) -> Array:
        return np.column_stack([weight * _where_defined(g, x) for weight, g in unknown])

    def rest(x: Array) -> Array:
        return total(parts, units.standard(x)) + total(of_x, x)

    witnesses = x_at(space, _witnesses(space, u, cells))
    target = Target(summands, rest, True, units.scale, space.support, space.lattice, witnesses)
    return parts, [*of_x, tabulate(target)]


def _truncated(space: FeatureSpace, piece: Power, weight: float) -> Pieces:
    at = space.units.standard(piece.about)
    closed = space.lattice or piece.about < space.support[1]
    start = float(space.measure.cut(at)) if closed else np.nextafter(at, np.inf)
    top = weight * space.units.scale**piece.k
    return Pieces.polynomial(start, at, np.append(np.zeros(piece.k), top))


def _where_defined(g: Function, x: Array) -> Array:
    """NaN where g fails, as it may far beyond the density's mass, by overflowing."""
    try:
        return g(x)
    except (ArithmeticError, ValueError):
        if x.size == 1:
            return np.full(1, np.nan)
        return np.concatenate([_where_defined(g, half) for half in np.array_split(x, 2)])
