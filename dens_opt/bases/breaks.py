"""Where a function that is known only by its values has a jump or a kink."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..grid import quadrature
from ..grid.measure import Function, Length

NARROW = 1e-4  # in z: the widest cell that a break leaves round itself
ASKEW = 0.0871234  # the share of a cell by which edges move, since a break on an edge is not seen
STENCIL = np.arange(-4.0, 5)


class Break(NamedTuple):
    place: float
    """In z. At a jump, the first float after it."""
    order: int
    """Of the derivative that jumps."""
    doubt: float = 0.0
    """How far off the place may be."""


def breaks(functions: Sequence[Function], measure: Length, core: Array) -> list[Break]:
    """Of functions of x, within four times the core's width of it."""
    units, middle = measure.units, measure.inside(quadrature.rule(core[[0, -1]])[0])
    sizes = [np.abs(np.nan_to_num(g(middle), posinf=0, neginf=0)).max() or 1 for g in functions]
    weights = np.log(3 + np.arange(len(functions)))  # unequal, so that no two breaks cancel

    def blend(z: Array) -> Array:
        values = np.column_stack([g(measure.inside(z)) for g in functions])
        return np.arctan(values / sizes) @ weights

    # A singular end is no break, and would take long to close in on.
    inner = units.standard(measure.support[0]) + 1e-3, units.standard(measure.support[1]) - 1e-3
    edges = quadrature.restrict(quadrature.with_tails(core, inner, 3), inner)
    edges[1:-1] += ASKEW * np.diff(edges)[1:]
    return _found(blend, edges, float(np.spacing(abs(units.origin))) / units.scale)


def _found(f: Function, edges: Array, blur: float) -> list[Break]:
    """Adaptive quadrature closes in on a break. Differences there go as a low power of the step."""
    fine = quadrature.adapt(f, edges, floor=1e-13 + 30 * blur)[0]
    widths = np.diff(fine)
    beside = np.pad(widths, 1)
    narrowest = (widths < NARROW) & (widths <= 1.5 * np.minimum(beside[:-2], beside[2:]))
    # Halving leaves such cells in pairs.
    runs = fine[np.flatnonzero(np.diff(narrowest, prepend=False, append=False))].reshape(-1, 2)
    if not runs.size:
        return []
    places, doubts = runs.mean(axis=1), np.ptp(runs, axis=1)
    steps = np.maximum(30 * doubts, 1e-6 + 1e3 * blur)
    near, far = (_bump(f, places, size * steps, edges) for size in (1, 4))
    powers = np.log(far / near) / np.log(4)
    real = (near > 1e-13 + 100 * blur) & (np.diff(places, prepend=-np.inf) > steps)
    jumps, kinks = (real & (np.abs(powers - order) < 0.1) for order in (0, 1))
    return [
        *(Break(_jump(f, *run), 0, 1e-12 + 4 * blur) for run in runs[jumps]),
        *(Break(z, 1, doubt + 1e-9) for z, doubt in zip(places[kinks], doubts[kinks], strict=True)),
    ]


def _bump(f: Function, places: Array, steps: Array, edges: Array) -> Array:
    z = (places[:, None] + steps[:, None] * STENCIL).clip(edges[0], edges[-1])
    bumps = np.abs(np.diff(f(z.ravel()).reshape(z.shape), 6)).max(axis=1)
    return np.where((z[:, 0] > edges[0]) & (z[:, -1] < edges[-1]), bumps, np.nan)


def _jump(f: Function, lower: float, upper: float) -> float:
    while np.nextafter(lower, upper) < upper:
        z = np.linspace(lower, upper, 1025)
        lower, upper = z[np.abs(np.diff(f(z))).argmax() + np.arange(2)]
    return upper
