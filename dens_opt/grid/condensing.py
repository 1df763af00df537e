"""Many points in several dimensions, replaced by fewer with the same local moments."""

import numpy as np

from ..arrays import Array


def condensed(z: Array, weights: Array, most: int) -> tuple[Array, Array]:
    """Each crowded bin becomes 2d points that have its mean and covariance."""
    count, dimension = z.shape
    if count <= most:
        return z, weights
    cells = int((most / (2 * dimension)) ** (1 / dimension))
    places = [np.searchsorted(_cuts(column, cells), column) for column in z.T]
    bins = np.ravel_multi_index(places, (cells,) * dimension)
    crowded = np.bincount(bins) > 2 * dimension
    kept = ~crowded[bins]
    alone, own = z[kept], weights[kept]
    z, weights, bins = z[~kept], weights[~kept], (crowded.cumsum() - 1)[bins[~kept]]
    masses = np.bincount(bins, weights)

    def means(columns: Array) -> Array:
        return np.array([np.bincount(bins, weights * each) for each in columns]).T / masses[:, None]

    centres = means(z.T)
    gaps = (z - centres[bins]).T
    variances, axes = np.linalg.eigh(np.stack([means(each * gaps) for each in gaps], axis=1))
    steps = axes.mT * np.sqrt(dimension * np.maximum(variances, 0))[:, :, None]
    points = (centres[:, None] + np.concatenate([steps, -steps], axis=1)).reshape(-1, dimension)
    shares = np.repeat(masses / (2 * dimension), 2 * dimension)
    return np.vstack([alone, points.clip(z.min(axis=0), z.max(axis=0))]), np.append(own, shares)


def _cuts(values: Array, cells: int) -> Array:
    return blended_knots(values, (values.min(), values.max()), cells)[1:-1]


def blended_knots(values: Array, span: tuple[float, float], cells: int) -> Array:
    """Half way between equal cells and cells that hold equally many values."""
    levels = np.linspace(0, 1, 41)
    x = np.quantile(values[:: 1 + values.size // 20_000], levels).clip(*span)
    x[[0, -1]] = span
    mixed = levels + (x - span[0]) / (span[1] - span[0])
    return np.interp(np.linspace(0, 2, cells + 1), mixed, x)
