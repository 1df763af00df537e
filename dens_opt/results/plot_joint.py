"""Contours of a joint density, over its data."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..grid.volume import Mesh
from ..inputs import variable
from .canvas import DATA_COLOR, Style, finished
from .joint import JointDensity

SHARES = np.array([0.99, 0.9, 0.75, 0.5, 0.25])  # of the mass, within each contour
MOST_DOTS = 2000


def contour_plot(ax: Any, density: JointDensity, data: Array, pair: Any, style: Style) -> Any:
    """In three dimensions, of the pair's own density, with the third summed out."""
    if len(set(pair)) != 2 or not set(pair) <= set(range(density.dim)):
        raise ValueError(f"pair must be two of the density's {density.dim} axes, not {pair!r}")
    dots = data.reshape(-1, density.dim)
    dots = dots[np.random.default_rng(0).permutation(len(dots))[:MOST_DOTS]]
    draws = density.rvs(4000, rng=0)
    lower, upper = np.quantile(np.vstack([draws, dots]), [0.002, 0.998], axis=0)
    lower, upper = (np.array([lower, upper]) + np.c_[[-0.12, 0.12]] * (upper - lower)).clip(
        *density.support()
    )
    mesh = Mesh(np.linspace(lower, upper, (250, 70)[density.dim - 2]).T)
    heights = density.pdf(mesh.points()).reshape(mesh.shape)
    heights = np.moveaxis(heights, pair, (1, 0)).reshape(*mesh.shape[:2], -1).sum(axis=2)
    x, y = (mesh[axis] for axis in pair)
    ordered = np.sort(heights.ravel())[::-1]
    masses = (
        ordered.cumsum() / ordered.sum() * ((draws >= lower) & (draws <= upper)).all(axis=1).mean()
    )
    levels, first = np.unique(np.interp(SHARES, masses, ordered), return_index=True)
    options = {"colors": style.get("color", "C0"), "linewidths": 1.2}
    lines = ax.contour(
        x,
        y,
        heights,
        levels,
        **options | {k: v for k, v in style.items() if k not in ("color", "label")},
    )
    ax.clabel(
        lines,
        fmt={v: f"{s:.0%}" for v, s in zip(levels, SHARES[first], strict=True)},
        fontsize="x-small",
    )
    size = float(np.clip(1500 / max(len(dots), 1), 2, 14))
    ax.scatter(*dots[:, list(pair)].T, size, DATA_COLOR, alpha=0.6, linewidths=0, zorder=1)
    ax.set(xlim=x[[0, -1]], ylim=y[[0, -1]])
    return finished(ax, *(variable(axis).lower() for axis in pair))
