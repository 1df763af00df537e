"""Where a function changes sign, and points round such places for a later, nearby function."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array
from .peaks import SAMPLES, cell_points, peaks


def sign_changes(f: Callable[[Array], Array], edges: Array) -> Array:
    """Between samples of opposite sign that are more than rounding errors.

    Each cell judges its own rounding, so that a pole in one hides nothing in the others.
    """
    # An optimum tends to graze zero, and may cross it for less than a sample's width.
    tops = [peaks(g, edges, 1e-10, 1e-10, share=0.5)[0] for g in (f, lambda z: -f(z))]
    z = cell_points(np.unique(np.concatenate([edges, *tops])), SAMPLES)
    values = f(z.ravel()).reshape(z.shape)
    sizes = np.abs(values)
    clear = sizes > 1e-10 * sizes.max(axis=1, where=np.isfinite(sizes), initial=1, keepdims=True)
    z, positive = z[clear], values[clear] > 0
    changes = np.flatnonzero(positive[1:] != positive[:-1])
    left, right, rising = z[changes], z[changes + 1], positive[changes + 1]
    for _ in range(5 if changes.size else 0):
        inner = np.linspace(left, right, 33, axis=1)
        past = (f(inner.ravel()).reshape(inner.shape) > 0) == rising[:, None]
        first, rows = np.maximum(past.argmax(axis=1), 1), np.arange(changes.size)
        left, right = inner[rows, first - 1], inner[rows, first]
    return right


def clustered(points: Array, places: Array, count: int) -> Array:
    """The places, each with evenly spaced points between its neighbours among `points`."""
    after = np.searchsorted(points, places)
    left = np.minimum(points[np.maximum(after - 1, 0)], places)
    right = np.maximum(points[np.minimum(after, points.size - 1)], places)
    return np.append(
        places, left[:, None] + (right - left)[:, None] * (np.arange(1, count) / count)
    )
