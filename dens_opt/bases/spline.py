"""Splines for the density and for its logarithm."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import inputs
from ..arrays import Array, Interval, overlap
from ..grid.measure import Units
from ..grid.space import Space
from .basis import Basis, Setting, linear_span, span_in_support
from .bsplines import SplineSpace
from .coordinates import NAMES, Coordinate, CoordinateSpace
from .joint_setting import JointSetting
from .joint_spline import tensor_space
from .tails import TailedSpace

MAX_CELLS = 2000
MAX_DEGREE = 5
SATURATED = 500  # points
CELLS_WITHOUT_DATA = 24


@dataclass(frozen=True, repr=False, eq=False)
class _Piecewise(Basis):
    cells: Any = None
    degree: int = 3
    knots: Any = None
    span: Any = None

    def __post_init__(self) -> None:
        if self.cells is not None and self.knots is not None:
            raise ValueError("give either cells or knots, not both")
        if self.cells is not None:
            listed = np.ravel(self.cells).tolist() if np.ndim(self.cells) else [self.cells]
            cells = tuple(inputs.whole(each, "cells", 1, MAX_CELLS) for each in listed)
            self._set("cells", cells if len(cells) > 1 else cells[0])
        if self.searched and self.knots != "data":
            raise ValueError(f'knots must be numbers or "data", not {self.knots!r}')
        if self.knots is not None and not self.searched:
            self._set("knots", np.unique(inputs.vector(self.knots, "knots")))
            inputs.whole(self.knots.size, "the number of knots", 1, MAX_CELLS + 1)
        self._set("degree", inputs.whole(self.degree, "degree", 0, MAX_DEGREE))
        if self.span is not None:
            self._set("span", inputs.box(self.span, "span", infinite=False))

    def joint_space(self, setting: JointSetting) -> Space:
        return tensor_space(self, setting, log=isinstance(self, LogSpline))

    def _require_one_axis(self) -> None:
        choices = self.cells, self.span and self.span[0], getattr(self, "coordinate", None)
        if any(isinstance(each, tuple) for each in choices):
            raise ValueError(f"{self} has several axes, and the problem has one dimension")

    @property
    def searched(self) -> bool:
        return isinstance(self.knots, str)

    def _edges(self, inner: Array, span: Interval) -> Array:
        return np.concatenate([span[:1], inner[(inner > span[0]) & (inner < span[1])], span[1:]])

    def _saturated(self, span: Interval, setting: Setting) -> Space | None:
        """By default each point of a small discrete support has a probability of its own."""
        lattice = setting.lattice
        if not lattice or self.cells or self.knots is not None:
            return None
        first, last = lattice.indices(span)
        if not 1 <= last - first <= SATURATED:
            return None
        return replace(self, degree=1, knots=lattice.points(span))._laid_out(setting)

    def _equal_knots(self, span: Interval) -> Array:
        return np.linspace(*span, (self.cells or CELLS_WITHOUT_DATA) + 1)[1:-1]

    def _data_knots(self, data: Array, least: int) -> Array:
        """Equally many distinct values in each cell, so that ties draw no knots to themselves."""
        shares = np.linspace(0, 1, (self.cells or _default_cells(data, least)) + 1)[1:-1]
        if not self.cells:
            shares = np.sin(shares * np.pi / 2) ** 2  # The tails are long, and need more knots.
        ranks = shares * (data.size - 1)
        below = ranks.astype(int)
        return np.unique(data[below] + (ranks - below) * (data[below + 1] - data[below]))


def _default_cells(data: Array, least: int) -> int:
    return max(least, min(data.size // 6, round(2 * data.size**0.2)))


class Spline(_Piecewise):
    """The density is a spline: h = Σ u φ, on a finite span, and zero outside it.

    Moments, probabilities, monotone shapes, Fisher information and entropy are all convex here.

    cells: the number of equal cells. With neither `cells` nor `knots`, the knots follow the data.
    degree: 0 for steps, 1 for broken lines, up to 5.
    knots: where the pieces meet, or "data". With `Decreasing` or `Increasing`, "data" gives
        Grenander's estimate at degree 0 and, with `Convex` too, the convex one at degree 1.
    span: (a, b). By default the support, with a margin round the data on an open side.

    In several dimensions it is a tensor product. `cells` may then list a number for each axis, and
    `span` is two corners.
    """

    def _laid_out(self, setting: Setting) -> Space:
        self._require_one_axis()
        span = linear_span(self, self.span or self._span_of_knots(setting), setting)
        data = setting.data
        if saturated := self._saturated(span, setting):
            return saturated
        if self.knots is not None:
            inner = self.knots
        elif self.cells or data.size < 2:
            inner = self._equal_knots(span)
        else:
            inner = graded(self._edges(self._data_knots(data, 4), span))
        return SplineSpace(self._edges(inner, span), self.degree, False, Units.across(span))

    def _span_of_knots(self, setting: Setting) -> Interval | None:
        """Knots that enclose the data also say where the open sides of the support end."""
        if self.knots is None:
            return None
        lower, upper = np.where(np.isinf(setting.support), self.knots[[0, -1]], setting.support)
        enclosed = ((setting.data >= lower) & (setting.data <= upper)).all()
        return (float(lower), float(upper)) if enclosed and lower < upper else None


def graded(edges: Array) -> Array:
    """More knots, until no cell is over four times its neighbour: a polynomial cannot decay."""
    for _ in range(40):
        widths = np.diff(edges)
        before, after = np.append(np.inf, widths[:-1]), np.append(widths[1:], np.inf)
        long = widths > 4 * np.minimum(before, after)
        if not long.any():
            break
        added = np.where(before < after, edges[:-1] + 2 * before, edges[1:] - 2 * after)
        edges = np.union1d(edges, added[long])
    return edges


@dataclass(frozen=True, repr=False, eq=False)
class LogSpline(_Piecewise):
    """The log density is a spline: h = exp Σ u φ, Wets's exponential spline.

    Likelihood, log-concavity, monotone shapes and bounds on `LogPdf` are convex here. Beyond its
    span, log h goes on to the support's ends as a concave polynomial of degree at most 2.

    cells: the number of cells. They hold equally many distinct observations, or are equally wide
        if `span` is given or there is no data.
    degree: 0 for steps (on a finite support), up to 5.
    knots: where the pieces meet, or "data", which leaves no tails. With `LogConcave` and
        degree 1, "data" gives the classical log-concave estimate.
    span: (a, b). By default the data's range, stretched to an end of the support that is near.
    coordinate: "log", "asinh", "logit", "sqrt" or "cbrt", to make the log density of that function
        of x a spline. The first two give power tails. Knots and span are still values of x.

    In several dimensions it is a tensor product, plus a quadratic that gives the tails. `cells` and
    `coordinate` may then list one for each axis, and `span` is two corners.
    """

    coordinate: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.coordinate, list):
            self._set("coordinate", tuple(self.coordinate))
        named = self.coordinate if isinstance(self.coordinate, tuple) else [self.coordinate]
        if not all(each is None or isinstance(each, Coordinate) or each in NAMES for each in named):
            raise ValueError(
                f"coordinate must be one of {', '.join(NAMES)}, not {self.coordinate!r}"
            )
        if self.coordinate is not None and (self.searched or self.degree == 0):
            raise ValueError('a coordinate needs degree 1 or more, and cannot go with knots="data"')

    def _laid_out(self, setting: Setting) -> Space:
        self._require_one_axis()
        if self.coordinate in (None, "identity"):
            return self._in_x(setting)
        coordinate, data = self.coordinate, setting.data
        if isinstance(coordinate, str):
            marks = data if data.size > 3 else np.array(setting.extent())
            low, centre, high = np.quantile(marks, [0.25, 0.5, 0.75])
            coordinate = Coordinate.fitting(
                coordinate, setting.support, float(centre), float(high - low) / 1.35
            )

        def forward(x: Any) -> Any:
            y = coordinate.forward(np.clip(x, *setting.support))
            return y[np.isfinite(y)]

        support = tuple(coordinate.forward(np.array(setting.support)).tolist())
        exact = data if setting.exact is None else setting.exact
        if exact.size and not np.isfinite(coordinate.log_slope(exact[[0, -1]])).all():
            raise ValueError(
                f"{self} cannot take data on an end of the support, where its coordinate is "
                'singular: use coordinate="asinh", or Sample.rounded'
            )
        inner = replace(
            self,
            coordinate=None,
            knots=None if self.knots is None else forward(self.knots),
            span=self.span and tuple(forward(self.span)),
        )._in_x(Setting(support, forward(data), forward(setting.landmarks)))
        return CoordinateSpace(inner, coordinate, setting.support)

    def _in_x(self, setting: Setting) -> Space:
        if self.degree == 0 and np.isinf(setting.support).any():
            raise ValueError(
                f"{self} has flat tails, which have infinite mass on an unbounded support: state "
                "a finite Support, or use degree=1 or Spline(degree=0)"
            )
        data, core = setting.data, self._core(setting)
        span = core if self.span else _stretched(core, setting.support)
        if saturated := self._saturated(setting.support, setting) or self._saturated(span, setting):
            return saturated
        if self.knots is not None:
            inner = self.knots
        elif self.span or data.size < 2:
            inner = self._equal_knots(span)
        else:
            inner = self._data_knots(data, 2 if self.degree < 2 else 1)
        centre, spread = _centre_and_spread(data, core)
        units = Units(span[0] if span[0] == setting.support[0] else centre, spread)
        spline = SplineSpace(self._edges(inner, span), self.degree, True, units)
        spline.start = _hill(spline.sites, units.standard(centre), np.isinf(setting.support))
        return spline if span == setting.support else TailedSpace(spline, setting.support)

    def _core(self, setting: Setting) -> Interval:
        if self.span:
            return span_in_support(self, self.span, setting)
        lower, upper = setting.core()
        if self.knots is not None:
            lower, upper = min(lower, self.knots[0]), max(upper, self.knots[-1])
        return overlap((lower, upper), setting.support)


def _stretched(core: Interval, support: Interval) -> Interval:
    """The end pieces run on to an end of the support that is within twice the core's width."""
    near = np.abs(np.subtract(support, core)) <= 2 * (core[1] - core[0])
    lower, upper = np.where(near, support, core).tolist()
    return lower, upper


def _centre_and_spread(data: Array, core: Interval) -> tuple[float, float]:
    if data.size < 2:
        return (core[0] + core[1]) / 2, (core[1] - core[0]) / 6
    return float(data[data.size // 2]), spread_of(data)


def spread_of(data: Array) -> float:
    """Roughly the mean distance from the median, for values in increasing order."""
    return float(np.abs(data[:: 1 + data.size // 1000] - data[data.size // 2]).mean())


def _hill(sites: Array, peak: float, open_sides: Array) -> Array:
    """The coefficients of a concave start that falls away on each open side."""
    if sites.size > 2:
        peak = np.clip(peak, sites[1], sites[-2])
    elif open_sides.all():
        raise ValueError("a LogSpline of degree 1 needs at least 2 cells on the whole line")
    elif open_sides.any():
        peak = sites[-1] if open_sides[0] else sites[0]
    return -np.hypot(1, sites - peak)
