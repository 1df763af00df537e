"""Plots of a fitted distribution beside its data."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Interval
from ..densities.density import Density
from ..densities.discrete import DiscreteDensity
from .canvas import DATA_COLOR, Style, below_poles, finished, grid, styled, view
from .empirical import Empirical

RUG = 300  # ticks at most
STEMS = 60  # points of a lattice at most; more are joined into a line
BINS = 60
MARKERS = 1000
AT_RISK = 2.5  # observations that must outlive a bin for its hazard to be drawn
SLOW_BAND = 40  # points


class Band(NamedTuple):
    ends: Callable[[Array], tuple[Array, Array]]
    label: str
    slow: bool
    """Whether each point takes solves of its own."""


def density_plot(
    ax: Any, density: Density, data: Empirical | None, band: Band | None, style: Style
) -> Any:
    limits, discrete = view(density, data), isinstance(density, DiscreteDensity)
    x, y, color = _curve(ax, density, density.pdf, limits, style)
    stems = _has_stems(density, x)
    if band:
        _shade(ax, band, x, 3 * y.max(), stems, color)
    elif not stems and not data:
        ax.fill_between(x, y, color=color, alpha=0.12, linewidth=0)
    if data and stems and not data.grouped:
        _bars(ax, x, np.subtract(*_either_side(density, data, x)), _label(data, np.array(limits)))
    elif data and (edges := _bins(density, data, limits)).size > 1:
        _histogram(
            ax, edges, np.diff(data.cdf(edges)) / _widths(density, edges), _label(data, edges)
        )
    if data and not discrete and data.exact.size <= RUG:
        ticks = data.exact[(data.exact >= limits[0]) & (data.exact <= limits[1])]
        ax.vlines(ticks, 0, 0.025, DATA_COLOR, transform=ax.get_xaxis_transform(), linewidth=0.7)
    return finished(ax, "x", "probability" if discrete else "density")


def cdf_plot(ax: Any, density: Density, data: Empirical | None, style: Style) -> Any:
    lower, upper = limits = view(density, data)
    x = grid(density, limits)
    if isinstance(density, DiscreteDensity):
        style = styled({"drawstyle": "steps-post"}, style)
        x = np.concatenate([[x[0] - 0.03 * (upper - lower)], x, [x[-1] + 0.03 * (upper - lower)]])
    ax.plot(x, density.cdf(x), **{"label": "fit", **style})
    if data and data.grouped and data.ends.size <= BINS:
        ends = data.ends[(data.ends >= lower) & (data.ends <= upper)]
        _markers(ax, ends, data.cdf(ends), color=DATA_COLOR, label="data")
    elif data:
        # Beyond a last row that is censored, the data say nothing.
        last = x[-1] if data.levels[-1] > 1 - 1e-9 else min(data.extent[1], x[-1])
        first, at = max(x[0], data.start), data.points[:: 1 + data.points.size // (5 * MARKERS)]
        at = np.concatenate([[first], at[(at >= first) & (at < last)], [last]])
        levels = np.append(data.cdf(np.nextafter(first, -np.inf)), data.cdf(at[1:]))
        ax.step(at, levels, where="post", color=DATA_COLOR, linewidth=1, zorder=1.5, label="data")
    return finished(ax, "x", "P(X ≤ x)")


def qq_plot(ax: Any, density: Density, data: Empirical, style: Style) -> Any:
    """An exact value stands at the middle of its step, and an interval's upper end at the top."""
    exact = np.isin(data.points, data.exact)
    levels = data.levels[1:] - exact * data.masses / 2
    # The iteration leaves traces of mass on intervals that the estimate itself would leave empty.
    massive = np.where(
        exact, data.masses > 0, (data.masses > 0.05 / data.size) & (levels < 1 - 1e-9)
    )
    kept = np.flatnonzero(massive)
    if kept.size > MARKERS:  # Thinned in the middle, and whole in the tails.
        ranks = (kept.size - 1) * np.sin(np.linspace(0, np.pi / 2, MARKERS)) ** 2
        kept = kept[np.unique(ranks.round().astype(int))]
    fitted, observed = density.ppf(levels[kept]), data.points[kept]
    _markers(ax, fitted, observed, **style)
    both = np.append(fitted, observed)
    if both.size:
        ends = [both.min(), both.max()]
        ax.plot(ends, ends, color=DATA_COLOR, linewidth=1, zorder=1.5)
        low, high = density.ppf([0.25, 0.75])
        if np.ptp(both) > 30 * (high - low) > 0:
            _compress(ax, ends[0], high - low)
    return finished(ax, "quantile of the fit", "quantile of the data")


def hazard_plot(ax: Any, density: Density, data: Empirical | None, style: Style) -> Any:
    lower, upper = view(density, data)
    # The hazard has a pole where a support ends, and little data lie beyond these quantiles.
    limits = lower, min(upper, density.isf(0.01 if np.isinf(density.support()[1]) else 0.05))
    x, _, _ = _curve(ax, density, density.hazard, limits, style)
    discrete = isinstance(density, DiscreteDensity)
    if data and _has_stems(density, x) and not data.grouped:
        after, before = _either_side(density, data, x)
        alive = (before < 1 - 1e-9) & (x <= data.extent[1])
        _bars(ax, x[alive], (after - before)[alive] / (1 - before[alive]), "data")
    elif data:
        edges = _bins(density, data, limits)
        edges = edges[(1 - data.cdf(edges)) * data.size >= AT_RISK]
        if edges.size > 1:
            rates = -np.diff(np.log1p(-data.cdf(edges))) / _widths(density, edges)
            _histogram(ax, edges, -np.expm1(-rates) if discrete else rates, "data")
    return finished(ax, "x", "hazard")


def _curve(
    ax: Any, density: Density, f: Callable[[Array], Array], limits: Interval, style: Style
) -> tuple[Array, Array, Any]:
    """Draws f up from zero, and returns the points drawn and their color."""
    x = grid(density, limits)
    y, stems = f(x), _has_stems(density, x)
    if not isinstance(density, DiscreteDensity):
        kept = below_poles(x, y)
        x, y = x[kept], y[kept]
    look = {"marker": "o", "linestyle": "none"} if stems else {}
    (line,) = ax.plot(x, y, **styled({"label": "fit", **look}, style))
    if stems:
        ax.vlines(x, 0, y, line.get_color(), linewidth=1.2)
        if (x == np.rint(x)).all():
            ax.locator_params("x", integer=True)
    # Unlike a fixed limit, this leaves room for curves that are added later.
    ax.update_datalim([(x[0], 0)])
    line.sticky_edges.y.append(0)
    return x, y, line.get_color()


def _shade(ax: Any, band: Band, x: Array, top: float, stems: bool, color: Any) -> None:
    if band.slow and not stems:
        x = np.unique(x[np.linspace(0, x.size - 1, SLOW_BAND).round().astype(int)])
    lower, upper = band.ends(x)
    upper = np.minimum(upper, top)  # Beside a pole it can be infinite, or dwarf the curve.
    if stems:
        ax.vlines(x, lower, upper, color, linewidth=8, alpha=0.3, label=band.label)
    else:
        ax.fill_between(x, lower, upper, color=color, alpha=0.25, linewidth=0, label=band.label)


def _either_side(density: Any, data: Empirical, x: Array) -> tuple[Array, Array]:
    """The data's distribution function just above and below a lattice's points, past rounding."""
    margin = density.lattice.spacing / 4
    return data.cdf(x + margin), data.cdf(x - margin)


def _has_stems(density: Density, x: Array) -> bool:
    lattice = getattr(density, "lattice", None)
    return lattice is not None and (x.size <= STEMS or lattice.listed is not None)


def _bins(density: Density, data: Empirical, limits: Interval) -> Array:
    """Freedman and Diaconis's widths, with edges that cut no interval and fall between ties."""
    lower, upper = max(limits[0], data.extent[0]), min(limits[1], data.extent[1])
    if upper <= lower:
        return np.empty(0)
    width = 2 * np.ptp(density.ppf([0.25, 0.75])) / np.cbrt(data.size)
    width = np.clip(width, (upper - lower) / BINS, (upper - lower) / 6)
    if data.grouped:
        ends = data.ends[(data.ends >= lower) & (data.ends <= upper)]
        # Where each row has ends of its own, the estimate is much rougher than a histogram.
        wanted = np.append(np.arange(lower, upper - width, 2 * width), upper)
        return ends if ends.size <= BINS else np.unique(ends[np.searchsorted(ends[:-1], wanted)])
    lattice, start = getattr(density, "lattice", None), data.points[data.points >= lower][:1]
    step = lattice.spacing if lattice else _step(data, width)
    width, first = np.ceil(width / step - 1e-6) * step, start.min(initial=upper) - step / 2
    edges = first + width * np.arange(np.floor((upper - first) / width) + 2)
    # Bins stop where the support, truncation or censoring does. A value on the first edge counts.
    least, most = density.support() + np.array([-0.5, 0.5]) * step * bool(lattice)
    most = most if data.levels[-1] > 1 - 1e-9 else min(most, data.extent[1] + step / 2)
    edges = np.unique(edges.clip(np.nextafter(max(least, data.start), -np.inf), most))
    sliver = edges.size > 2 and edges[-1] - edges[-2] < 0.45 * width
    return np.delete(edges, -2) if sliver else edges


def _step(data: Empirical, width: float) -> float:
    """The spacing of rounded values. For others it is too small to matter."""
    least = np.diff(data.points).min(initial=np.inf)
    tied = data.size > 3 * data.points.size > 3
    return max(least if tied else min(least, width), 1e-6 * width)


def _widths(density: Density, edges: Array) -> Array:
    """Of the bins (a, b]: their lengths, or their numbers of points."""
    if isinstance(density, DiscreteDensity):
        return np.maximum(np.diff(density.lattice.floor(edges)), 1)
    return np.diff(edges)


def _histogram(ax: Any, edges: Array, heights: Array, label: str) -> None:
    ax.stairs(heights, edges, fill=True, color="0.87", zorder=0, label=label)


def _bars(ax: Any, x: Array, heights: Array, label: str) -> None:
    width = 0.7 * np.diff(x).min() if x.size > 1 else 0.7
    ax.bar(x, heights, width, color="0.87", zorder=0, label=label)


def _label(data: Empirical, x: Array) -> str:
    beyond = data.masses[(data.points < x[0]) | (data.points > x[-1])].sum()
    return f"data ({beyond:.0%} off the plot)" if beyond > 0.005 else "data"


def _markers(ax: Any, x: Array, y: Array, **style: Any) -> None:
    ax.plot(x, y, **styled({"marker": "o", "markersize": 3.5, "linestyle": "none"}, style))


def _compress(ax: Any, least: float, spread: float) -> None:
    """Both axes alike, so that a heavy tail fits and the diagonal stays straight."""
    if least > 0:
        ax.set(xscale="log", yscale="log")
        return
    ax.set_xscale("asinh", linear_width=spread)
    ax.set_yscale("asinh", linear_width=spread)
    # Few enough powers of ten that their labels stay apart.
    low, high = np.ceil(np.log10([2 * spread, np.abs(ax.get_xlim()).max()]))
    powers = 10 ** np.arange(low, high, np.ceil(max(high - low, 1) / 3))
    ticks = np.concatenate([-powers[::-1], [0], powers])
    ticks = ticks[(ticks >= ax.get_xlim()[0]) & (ticks <= ax.get_xlim()[1])]
    ax.set(xticks=ticks, yticks=ticks)
