"""Plots of what constraints cost: their duals, and the optimal value as a bound moves."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..arrays import Array, overlap
from ..calling import call
from ..densities.density import Density
from ..densities.discrete import DiscreteDensity
from ..errors import FAILURES, ConvergenceError, InfeasibleError, UnboundedError
from ..terms.curves import CurveBound, Pdf
from ..terms.functional import Bound, is_open
from ..terms.term import Constraint
from .canvas import DATA_COLOR, below_poles, finished, grid, literal, view
from .duals import Dual, Measure
from .summary import priced

DUAL_COLOR = "C3"
VERDICTS = {
    InfeasibleError: "infeasible",
    UnboundedError: "unbounded",
    ConvergenceError: "unsolved",
}


def prices_plot(ax: Any, constraints: Sequence[Constraint], duals: Sequence[Dual]) -> Any:
    rows = priced(constraints, duals)
    prices = [float(price) + 0.0 for _, price in rows]
    bars = ax.barh(-np.arange(len(rows)), prices, 0.6, color=DUAL_COLOR)
    ax.bar_label(bars, [f"{price:.3g}" for price in prices], padding=3)
    ax.set_yticks(-np.arange(len(rows)), [literal(part) for part, _ in rows])
    ax.axvline(0, color=DATA_COLOR, linewidth=1)
    ax.use_sticky_edges = False
    ax.margins(x=0.3, y=0.6 / len(rows) ** 2 + 0.05)
    return finished(ax, "d(optimal value) / d(bound)", "")


def measure_plot(ax: Any, density: Density, constraint: Constraint, dual: Measure) -> Any:
    """The curve that the constraint holds, with the dual's weights on a second y axis."""
    bounded = isinstance(constraint, CurveBound)
    curve = constraint.curve if isinstance(constraint, CurveBound) else Pdf()
    lower, upper = view(density, None)
    near = dual.points.clip(lower - (upper - lower), upper + (upper - lower))
    seen = near == dual.points
    points, weights = dual.points[seen], dual.weights[seen]
    x = grid(density, (points.min(initial=lower), points.max(initial=upper)))
    y = _values(density, curve, x)
    discrete = isinstance(density, DiscreteDensity)
    kept = np.isfinite(y) if discrete else below_poles(x, y)
    ax.plot(x[kept], y[kept], marker="." * discrete, label=curve.formula("x"))
    if isinstance(constraint, CurveBound):
        _draw_limits(ax, constraint, x)
    where = "binds" if seen.all() else f"binds (also {(~seen).sum()} points out of view)"
    heights = _values(density, curve, points)
    marks = {"marker": "o", "markersize": 4, "linestyle": "none", "color": DUAL_COLOR}
    ax.plot(points, heights, **marks, label=where if dual.points.size else "does not bind")
    if points.size:
        _draw_weights(ax, *_gathered(points, weights, np.ptp(x) / 500), dual.total)
    ax.set_title(literal(constraint))
    return finished(ax, "x", curve.formula("x") if bounded or not discrete else "probability")


@np.errstate(all="ignore")
def _values(density: Density, curve: Any, x: Array) -> Array:
    model = density._model()
    return curve.values(model, model.units.standard(x)).offset if x.size else x


@np.errstate(all="ignore")
def _draw_limits(ax: Any, constraint: CurveBound, x: Array) -> None:
    """A bound that goes far from the curve is cut off."""
    lower, upper = overlap(constraint.curve.region, (x[0], x[-1]))
    x = np.unique(x.clip(lower, upper)) if lower < upper else np.empty(0)
    bottom, top = ax.get_ylim()
    limits = [limit for limit in (constraint.lower, constraint.upper) if not is_open(limit)]
    for limit, label in zip(limits, ("bound", None), strict=False):
        y = np.full(x.size, limit)
        if callable(limit):
            y = call(limit, x)
            y = np.where((y > 2 * bottom - top) & (y < 2 * top - bottom), y, np.nan)
        ax.plot(x, y, color=DATA_COLOR, linestyle="--", linewidth=1, label=label)


def _gathered(points: Array, weights: Array, apart: float) -> tuple[Array, Array]:
    """A refined grid splits one contact among neighbours, whose stems would hide each other."""
    starts = np.flatnonzero(np.diff(points, prepend=-np.inf) > apart)
    return points[starts], np.add.reduceat(weights, starts)


def _draw_weights(ax: Any, points: Array, weights: Array, total: float) -> None:
    twin = ax.twinx()
    twin.vlines(points, 0, weights, DUAL_COLOR, linewidth=2, alpha=0.5)
    lower, upper = min(weights.min(), 0), max(weights.max(), 0)
    if lower < 0:
        twin.axhline(0, color=DUAL_COLOR, linewidth=0.5, alpha=0.5)
    # The weights keep to the lower part, under the curve.
    twin.set_ylim(lower, lower + 2.5 * (upper - lower))
    # The legend avoids only what is on its own axes, so they get unseen marks on the stems.
    ax.plot(points, np.full(points.size, 0.12), ls="none", transform=ax.get_xaxis_transform())
    twin.set_ylabel(f"dual weight (total {total:.3g})", color=DUAL_COLOR)
    twin.tick_params(axis="y", colors=DUAL_COLOR)


def movable(
    constraint: Constraint, density: Density, dual: Any
) -> tuple[float, float, Callable[[float], Constraint]]:
    """The bound that binds harder, the slope in it, and the constraint with it elsewhere."""
    if not isinstance(constraint, Bound | CurveBound) or any(
        map(callable, (constraint.lower, constraint.upper))
    ):
        raise ValueError(
            f"{constraint.name} has no single number to move: pass a bound such as Mean() <= 2 or "
            "Pdf() <= 1"
        )
    lower: Any = constraint.lower
    upper: Any = constraint.upper
    subject = constraint.functional if isinstance(constraint, Bound) else constraint.curve
    if slope := float(dual):  # Raising an upper bound can only help.
        rises = slope > 0
    elif isinstance(constraint, Bound) and np.isfinite(upper - lower):
        rises = density.evaluate(constraint.functional) >= (lower + upper) / 2
    else:
        rises = np.isfinite(upper)

    if isinstance(dual, Measure) and lower != upper:  # A curve can touch both of its bounds.
        slope = float(dual.weights[(dual.weights > 0) == rises].sum())

    def moved(bound: float) -> Constraint:
        ends = (bound, bound) if lower == upper else (lower, bound) if rises else (bound, upper)
        if ends[0] > ends[1]:
            raise InfeasibleError("the bounds cross")
        return subject.between(*ends)

    return upper if rises else lower, slope, moved


def value_plot(
    ax: Any,
    value_at: Callable[[float], float],
    bounds: Array,
    tangent: tuple[float, float, float],
    name: str,
) -> Any:
    """`tangent` is the fit's own bound, its value and its dual."""
    at, value, slope = tangent
    bounds, failed = np.union1d(bounds, at), {}
    values = np.where(bounds == at, value, np.nan)
    for index in np.flatnonzero(bounds != at):
        try:
            values[index] = value_at(bounds[index])
        except FAILURES as error:
            proven = getattr(error, "proven", True)
            failed[bounds[index]] = VERDICTS[type(error) if proven else ConvergenceError]
    ax.plot(bounds, values, marker=".", label="optimal value")
    # The tangent stays within the height of the curve, however steep it is.
    height = np.nanmax(values) - np.nanmin(values)
    reach = min(0.4 * np.ptp(bounds), 0.3 * height / abs(slope) if slope and height else np.inf)
    x = np.clip([at - reach, at, at + reach], bounds[0], bounds[-1])
    look = {"color": DUAL_COLOR, "linewidth": 1, "marker": "o", "markevery": [1]}
    ax.plot(x, value + slope * (x - at), **look, label=f"this fit, with slope {slope + 0.0:.3g}")
    if height < 1e-7 * (1 + abs(value)):  # A flat curve would show only its rounding.
        ax.update_datalim([(at, value + way * 0.01 * (1 + abs(value))) for way in (-1, 1)])
        ax.autoscale_view()
    for why, marker in zip(VERDICTS.values(), "x^s", strict=True):
        if where := [bound for bound in failed if failed[bound] == why]:
            look = {"color": DATA_COLOR, "transform": ax.get_xaxis_transform(), "label": why}
            ax.plot(where, np.full(len(where), 0.03), marker, **look)
    return finished(ax, f"the bound in {name}", "optimal value")
