"""What all plots share: their axes, where to draw a curve, and how labels are kept as text."""

from typing import Any

import numpy as np

from ..arrays import Array, Interval
from ..densities.density import Density
from ..densities.discrete import DiscreteDensity
from .empirical import Empirical

POINTS = 600  # on a curve
DATA_COLOR = "0.3"

Style = dict[str, Any]


def axes(ax: Any) -> Any:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def finished(ax: Any, xlabel: str, ylabel: str) -> Any:
    ax.set(xlabel=literal(xlabel), ylabel=literal(ylabel))
    if len(ax.get_legend_handles_labels()[0]) > 1:
        ax.legend(fontsize="small", edgecolor="none")
    return ax


def styled(defaults: Style, style: Style) -> Style:
    """matplotlib refuses a property that is given under two names, such as ls and linestyle."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    return defaults | normalize_kwargs(style, Line2D)


def literal(text: object) -> str:
    """matplotlib would read what lies between dollar signs as mathematics."""
    return str(text).replace("$", r"\$")


def view(density: Density, data: Empirical | None) -> Interval:
    """The bulk and the data, without a long tail that would squeeze the rest into a sliver."""
    shown = np.append(density.ppf([0.001, 0.999]), data.extent if data else [])
    low, high = density.ppf([0.05, 0.95])
    if high > low:
        shown = shown.clip(low - (high - low), high + (high - low))
    margin = 0.05 * np.ptp(shown)
    if isinstance(density, DiscreteDensity):
        margin = max(margin, density.lattice.spacing)
    lower, upper = np.clip([shown.min() - margin, shown.max() + margin], *density.support())
    return lower, upper


def grid(density: Density, limits: Interval) -> Array:
    """Points that follow the mass too, and lie on both sides of each jump; or a lattice's own."""
    if isinstance(density, DiscreteDensity):
        first, last = density.lattice.indices(limits)
        return density.lattice.point(np.unique(np.linspace(first, last, POINTS).round()))
    space, hair = density._space, 1e-7 * (limits[1] - limits[0])
    joints = space.units.user(space.joints if space.degree <= 1 else np.empty(0))
    bulk = density.ppf(np.linspace(0.001, 0.999, POINTS // 3))
    x = np.concatenate([np.linspace(*limits, POINTS), bulk, joints - hair, joints + hair])
    return np.unique(x.clip(*limits))


def below_poles(x: Array, y: Array) -> Array:
    """Which points to draw, so that a pole at an end does not flatten the rest of the curve."""
    inner = np.abs(x - (x[0] + x[-1]) / 2) <= 0.495 * (x[-1] - x[0])
    return np.abs(y) <= 2 * np.abs(y[inner & np.isfinite(y)]).max(initial=0)
