"""Contours of a joint density, over its data."""

from typing import Any

import numpy as np
from scipy.interpolate import interpn

from ..arrays import Array
from ..densities.joint import JointDensity
from ..grid.condensing import blended_knots
from ..grid.volume import Mesh
from ..notation import variable
from .canvas import DATA_COLOR, Style, finished

SHARES = np.array([0.99, 0.9, 0.75, 0.5, 0.25])  # of the mass, within each contour
MOST_DOTS, DRAWS = 2000, 20_000


def contour_plot(ax: Any, density: JointDensity, data: Array, pair: Any, style: Style) -> Any:
    """In three dimensions, of the pair's own density, with the third summed out."""
    if len(set(pair)) != 2 or not set(pair) <= set(range(density.dim)):
        raise ValueError(f"pair must be two of the density's {density.dim} axes, not {pair!r}")
    dots = data.reshape(-1, density.dim)
    dots = dots[np.random.default_rng(0).permutation(len(dots))[:MOST_DOTS]]
    draws = density.rvs(DRAWS, rng=0)
    mesh = _mesh(density, np.vstack([draws, dots]))
    x, y = (mesh[axis] for axis in pair)
    heights = np.moveaxis(density.pdf(mesh.points()).reshape(mesh.shape), pair, (0, 1))
    at_draws = density.pdf(draws)
    for third in set(range(density.dim)) - set(pair):
        heights = np.trapezoid(heights, mesh[third])
        at_draws = interpn((x, y), heights, draws[:, list(pair)], bounds_error=False, fill_value=0)
    # A contour that holds a share of the mass is at the height that this share of draws exceeds.
    # On a plateau no height holds just that share, so the contour passes above it and holds less.
    levels = np.quantile(at_draws, 1 - SHARES) * (1 + 1e-6)
    shares, first = np.unique((at_draws > levels[:, None]).mean(axis=1), return_index=True)
    labels = {v: f"{s:.0%}" for v, s in zip(levels[first], shares, strict=True) if v > 0}
    options = {"colors": style.get("color", "C0"), "linewidths": 1.2}
    lines = ax.contour(
        x,
        y,
        heights.T,
        sorted(labels),
        **options | {k: v for k, v in style.items() if k not in ("color", "label")},
    )
    ax.clabel(lines, fmt=labels, fontsize="x-small")
    size = float(np.clip(1500 / max(len(dots), 1), 2, 14))
    ax.scatter(*dots[:, list(pair)].T, size, DATA_COLOR, alpha=0.6, linewidths=0, zorder=1)
    ax.set(xlim=x[[0, -1]], ylim=y[[0, -1]])
    return finished(ax, *(variable(axis).lower() for axis in pair))


def _mesh(density: JointDensity, points: Array) -> Mesh:
    """It follows the mass, and leaves out a tail that would squeeze the rest into a sliver."""
    least, low, high, most = np.quantile(points, [0.001, 0.05, 0.95, 0.999], axis=0)
    ends = np.clip([least, most], low - 1.5 * (high - low), high + 1.5 * (high - low))
    ends = (ends + np.c_[[-0.08, 0.08]] * np.ptp(ends, axis=0)).clip(*density.support())
    cells = (250, 70)[density.dim - 2]
    return Mesh(
        np.unique(blended_knots(x, tuple(span), cells))
        for x, span in zip(points.T, ends.T, strict=True)
    )
