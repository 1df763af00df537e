"""The local maxima of a function that is smooth on each of some cells."""

from collections.abc import Callable

import numpy as np

from ..arrays import Array

SAMPLES = 17
ZOOM = np.linspace(0, 1, 33)


def cell_points(edges: Array, count: int) -> Array:
    """Equally spaced points, a row for each cell; the last stops a hair short of the next cell."""
    points = edges[:-1, None] + (edges[1:] - edges[:-1])[:, None] * (np.arange(count) / (count - 1))
    points[:, -1] = np.nextafter(edges[1:], -np.inf)
    return points


def peaks(
    f: Callable[[Array], Array], edges: Array, above: float, precision: float, share: float = 0.01
) -> tuple[Array, Array]:
    """The places and heights of the peaks of f that exceed `above`.

    Every sampled peak that could hide such a height is zoomed in on, until its height is known
    to `precision`, or to a `share` of its excess over `above`.
    """
    z = cell_points(edges, SAMPLES)
    values = f(z.ravel()).reshape(z.shape)
    padded = np.full((z.shape[0], SAMPLES + 2), -np.inf)
    padded[:, 1:-1] = values
    rows, columns = ((values > padded[:, :-2]) & (values >= padded[:, 2:])).nonzero()
    places, heights = [], []
    while True:
        middle = np.minimum(np.maximum(columns, 1), z.shape[1] - 2)
        # A parabola through three samples peaks less than their second difference above them.
        bend = 2 * values[rows, middle] - values[rows, middle - 1] - values[rows, middle + 1]
        doubt = np.abs(np.where(np.isfinite(bend), bend, 0))
        place, height = z[rows, columns], values[rows, columns]
        left, right = z[rows, np.maximum(columns - 1, 0)], z[rows, middle + 1]
        unsure = (height + doubt > above) & (
            doubt > np.maximum(precision, (height - above) * share)
        )
        unsure &= right - left > 64 * np.spacing(np.abs(place) + 1e-3)
        found = ~unsure & (height > above)
        places.append(place[found])
        heights.append(height[found])
        if not unsure.any():
            return np.concatenate(places), np.concatenate(heights)
        left, right = left[unsure, None], right[unsure, None]
        z = np.minimum(left + (right - left) * ZOOM, right)
        values = f(z.ravel()).reshape(z.shape)
        rows, columns = np.arange(z.shape[0]), values.argmax(axis=1)
