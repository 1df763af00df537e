"""Gauss rules on cells, and the adaptive choice of the cells.

SciPy's adaptive integrators return a number; a program needs the cells that gave it.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import legendre

from ..arrays import Array, Interval

ORDER = 8
TOLERANCE = 1e-11
MAX_DEPTH = 240
MAX_OPEN_CELLS = 2000
TAIL_GROWTH = 4.0 ** np.arange(1, 52) - 1


@cache
def gauss(order: int) -> tuple[Array, Array]:
    nodes, weights = legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2


@cache
def lobatto(order: int) -> tuple[Array, Array]:
    """As exact as Gauss, with the opposite error. Its ends see a jump that Gauss would miss."""
    polynomial = legendre.Legendre.basis(order)
    nodes = np.concatenate([[-1], polynomial.deriv().roots().real, [1]])
    weights = 1 / (order * (order + 1) * polynomial(nodes) ** 2)
    return np.clip((nodes + 1) / 2, 1e-11, 1 - 1e-11), weights


GAUSS, LOBATTO = gauss(ORDER), lobatto(ORDER)
_BOTH = np.concatenate([GAUSS[0], LOBATTO[0]])


def rule(edges: Array, unit_rule: tuple[Array, Array] = GAUSS) -> tuple[Array, Array]:
    """The nodes and weights of all cells, in order."""
    widths = (edges[1:] - edges[:-1])[:, None]
    return (edges[:-1, None] + widths * unit_rule[0]).ravel(), (widths * unit_rule[1]).ravel()


def between(
    f: Callable[[Array], Array], lower: Array, upper: Array, unit_rule: tuple[Array, Array] = GAUSS
) -> Array:
    """The Gauss integral of f from each `lower` to its `upper`."""
    widths = upper - lower
    nodes = lower[:, None] + widths[:, None] * unit_rule[0]
    return f(nodes.ravel()).reshape(nodes.shape) @ unit_rule[1] * widths


def subdivide(edges: Array, pieces: int) -> Array:
    inner = edges[:-1, None] + (edges[1:] - edges[:-1])[:, None] * (np.arange(pieces) / pieces)
    return np.append(inner.ravel(), edges[-1])


def restrict(edges: Array, limits: Interval) -> Array:
    """The cells between the limits, cut there. No edges at all if there are none."""
    lower, upper = max(limits[0], edges[0]), min(limits[1], edges[-1])
    if lower >= upper:
        return np.empty(0)
    return np.concatenate([[lower], edges[(edges > lower) & (edges < upper)], [upper]])


def with_tails(edges: Array, domain: Interval, cells: int = TAIL_GROWTH.size) -> Array:
    """The edges, continued towards the ends of the domain by cells that grow fourfold."""
    if edges[0] <= domain[0] and edges[-1] >= domain[1]:
        return edges
    steps = TAIL_GROWTH[:cells] * (edges[-1] - edges[0]) / 16
    return restrict(np.concatenate([edges[0] - steps[::-1], edges, edges[-1] + steps]), domain)


def adapt(
    f: Callable[[Array], Array],
    edges: Array,
    floor: float | None = None,
    noise: float = 0.0,
    least: float = 0.0,
) -> tuple[Array, Array]:
    """Halve cells until Gauss integrates f on each. Returns the edges and each cell's integral.

    The error of a cell is held to a share of the whole integral of |f|. With `floor` it is held
    to a share of the cell's own integral, or to `floor` times its width, as far tails need.
    `noise` is the relative rounding error of f, which no halving removes, and an error below
    `least` does not count. A cell that holds a pole gets an infinite integral.
    """
    lower, upper = edges[:-1], edges[1:]
    starts, integrals, settled_size = [], [], 0.0
    for depth in range(MAX_DEPTH + 1):
        widths = upper - lower
        nodes = lower[:, None] + widths[:, None] * _BOTH
        nodes[:, ORDER] = np.maximum(nodes[:, ORDER], np.nextafter(lower, upper))
        nodes[:, -1] = np.minimum(nodes[:, -1], np.nextafter(upper, lower))
        values = f(nodes.ravel()).reshape(nodes.shape)
        sums = values[:, :ORDER] @ GAUSS[1] * widths
        error = np.abs(sums - values[:, ORDER:] @ LOBATTO[1] * widths)
        sizes = np.abs(values[:, :ORDER]) @ GAUSS[1] * widths
        whole = settled_size + sizes.sum()
        allowed = TOLERANCE * whole if floor is None else TOLERANCE * sizes + floor * widths
        allowed = allowed + noise * sizes + least
        rough = ~(error <= allowed)
        if depth:
            last = rough & ((widths <= 16 * np.spacing(np.abs(lower))) | (depth == MAX_DEPTH))
            sums[last & (sizes > 1e-4 * whole)] *= np.inf
            rough &= ~last
        if not np.isfinite(whole) or rough.sum() > MAX_OPEN_CELLS:
            rough[:] = False
        starts.append(lower[~rough])
        integrals.append(sums[~rough])
        if not rough.any():
            break
        settled_size += sizes[~rough].sum()
        middle = (lower[rough] + upper[rough]) / 2
        # Singularities sit at an end of the support, which is at zero if it can be.
        middle[(lower[rough] == 0) & (depth > 3)] /= 8
        lower, upper = np.append(lower[rough], middle), np.append(middle, upper[rough])
    if depth == 0:
        return edges, integrals[0]
    all_starts = np.concatenate(starts)
    order = np.argsort(all_starts)
    return np.append(all_starts[order], edges[-1]), np.concatenate(integrals)[order]
