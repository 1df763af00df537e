"""The best place of one unknown: a scan with rough solves, then a closer look where there is hope.

Between two places, the lines through their outer neighbours show how high the value may rise. That
finds a smooth peak or a corner in a few steps. The same lines through the shortfall find where the
bounds can no longer be met, and narrow stretches where they can.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..lattice import Lattice
from .columns import TOLERANCE, Extreme
from .region import Region

MARGIN = 1e-6  # relative; more than a search can leave
ROUGH = 1e-3  # about what a rough solve misses
SURVEYED = 0.02  # scales; how near the edge of what can be met is always looked at
REMOTE = 1e3  # scales
MAX_STEPS = 120


class Scan:
    def __init__(
        self,
        solve: Callable[[float, bool], Extreme],
        region: Region,
        exact: bool,
        lattice: Lattice | None,
    ) -> None:
        """With a `lattice`, the unknown is one of its points."""
        self.solve, self.region, self.exact, self.lattice = solve, region, exact, lattice
        self.middle = float(np.mean(region.core))
        self.seen: dict[float, Extreme] = {}
        self.settled: dict[float, Extreme] = {}
        """Those that were solved as exactly as asked."""

    def best(self, grid: Array, ceiling: float) -> Extreme:
        """No value exceeds the `ceiling`, so one that reaches it ends the search."""
        if lattice := self.lattice:
            grid = np.unique(lattice.point(lattice.nearest(grid)))
        for x in self._central_first(grid).tolist():
            if self._reaches(x, False, ceiling):
                return self.seen[x]
        for _ in range(MAX_STEPS):
            if not (step := self._next()):
                break
            if self._reaches(*step, ceiling):
                return self.seen[step[0]]
        if (top := self._top()) == -np.inf:  # A certificate is for its own place alone.
            return Extreme(-np.inf, min(each.shortfall for each in self.settled.values()))
        size = self._size()
        near = [x for x, each in self.settled.items() if _value(each) >= top - MARGIN / 100 * size]
        place = float(self._central_first(np.array(near))[0])
        return self._followed(place, replace(self.seen[place], value=top, unit=size))

    def _central_first(self, x: Array) -> Array:
        return x[np.argsort(np.abs(x - self.middle))]

    def _reaches(self, x: float, exact: bool, ceiling: float) -> bool:
        """Solve at x, and say whether the value reaches the ceiling."""
        self.seen[x] = self.solve(x, exact)
        reached = _value(self.seen[x]) >= ceiling
        if exact != self.exact:
            return reached and self._reaches(x, True, ceiling)
        self.settled[x] = self.seen[x]
        return reached

    def _top(self) -> float:
        return max(map(_value, self.settled.values()), default=-np.inf)

    def _size(self) -> float:
        """Of the best value, or of how the values vary: that does not grow with an offset of x."""
        found = {x: each for x, each in self.seen.items() if np.isfinite(_value(each))}
        if not found:
            return 0.0
        best, reach = max(found.values(), key=_value), 5 * self.region.scale
        central = [each.value for x, each in found.items() if abs(x - self.middle) <= reach]
        return max(min(abs(best.value), float(np.ptp([best.value, *central]))), best.unit)

    def _next(self) -> tuple[float, bool] | None:
        """Where to solve, in the gap with the most hope, and whether exactly."""
        x = np.array(sorted(self.seen))
        rough = np.array([place not in self.settled for place in x])
        values = np.array([_value(self.seen[place]) for place in x])
        shortfalls = np.array([self.seen[place].shortfall for place in x])
        tolerance = (MARGIN / 10 if self.exact else ROUGH) * self._size()
        hopes, shares = _hopes(x, values, shortfalls, rough[:-1] | rough[1:], tolerance)
        inner, met = self._within(x[:-1], x[1:], shares), values > -np.inf
        wide = np.diff(x) > SURVEYED * self.region.scale
        hopes[wide & (met[:-1] != met[1:])] = np.inf
        hopes[np.isnan(inner)] = np.maximum(values[:-1], values[1:])[np.isnan(inner)]
        if not hopes.max(initial=-np.inf) > self._top() + tolerance:
            best = values.argmax() if met.any() else shortfalls.argmin()
            return (float(x[best]), True) if rough[best] and self._top() == -np.inf else None
        ties = np.flatnonzero(hopes >= hopes.max() - tolerance / 10)
        order = -np.diff(x) if hopes.max() == np.inf else np.abs(x - self.middle)
        gap = ties[order[ties].argmin()]
        if hopes[gap] == np.inf and wide[gap] and rough[gap : gap + 2].all():
            return float(inner[gap]), False
        ends = [k for k in (gap, gap + 1) if rough[k]]
        return float(x[max(ends, key=lambda k: values[k])] if ends else inner[gap]), self.exact

    def _within(self, left: Array, right: Array, shares: Array) -> Array:
        """Places so far along the gaps; nan where there is no room for one."""
        inner = left + shares * (right - left)
        if lattice := self.lattice:
            first, last = lattice.nearest(left) + 1, lattice.nearest(right) - 1
            inner = lattice.point(np.clip(lattice.nearest(inner), first, last))
        wide = right - left > (2e-9 if self.exact else ROUGH) * self.region.scale
        return np.where(wide & (left < inner) & (inner < right), inner, np.nan)

    def _followed(self, place: float, found: Extreme) -> Extreme:
        """A best place far out stands for infinity, where the value is infinite or not attained."""
        if not self.exact or abs(place - self.middle) <= REMOTE * self.region.scale:
            return found
        near, far = (
            _value(self.solve(self.middle + (place - self.middle) / k, True)) for k in (64, 8)
        )
        # Towards a finite limit, the steps shrink.
        if found.value - far > max(0.9 * (far - near), 0.01 * self._size()):
            return Extreme(np.inf)
        return replace(found, distribution=None)


def _value(found: Extreme) -> float:
    return found.value if found.feasible else -np.inf


def _hopes(
    x: Array, values: Array, shortfalls: Array, rough: Array, tolerance: float
) -> tuple[Array, Array]:
    """For each gap, the value that it may hold, and how far along it to look."""
    met = values > -np.inf
    hopes, shares, _ = _tents(x, np.where(met, values, np.nan), tolerance)
    slack = np.where(met, 0, -shortfalls)
    _, lowest, rises = _tents(x, slack, TOLERANCE)
    # A dip of the shortfall may reach zero. With nothing met, its depth guides another search.
    dips = ~(rises <= TOLERANCE).any(axis=0)
    depths = np.fmax(slack[:-1] + rises[0], slack[1:] + rises[1])
    dips &= ~(depths < 0.8 * slack.max() - TOLERANCE - ROUGH * rough)
    neither = ~met[:-1] & ~met[1:]
    hopes[neither] = np.where(dips, np.inf, -np.inf)[neither]
    # Where one end alone is met: how far from it the shortfall comes down to zero.
    roots = np.where(met[1:], 1 + slack[:-1] / rises[0], 1 + slack[1:] / rises[1])
    roots = np.where((roots > -0.5) & (roots < 1), np.abs(roots), 0.5)
    roots = np.where(met[1:], 1 - roots, roots)
    shares = np.where(neither, lowest, np.where(met[:-1] == met[1:], shares, roots))
    return hopes, shares.clip(0.03, 0.97)


def _tents(x: Array, y: Array, noise: float) -> tuple[Array, Array, Array]:
    """Over each gap, the top of the lines that enter it from both sides, and how far along it is.

    Third come the rises of those lines across the gap. A y of nan is not known.
    """
    widths, steps, last = np.diff(x), np.diff(y), x.size - 1
    # A neighbour that is very close would give a slope of noise.
    before = np.searchsorted(x, x[:-1] - widths / 50).clip(1) - 1
    after = np.searchsorted(x, x[1:] + widths / 50, "right").clip(max=last)
    rises = widths * np.array(
        [(y[:-1] - y[before]) / (x[:-1] - x[before]), (y[1:] - y[after]) / (x[after] - x[1:])]
    )
    # A line that passes under the far end bounds nothing.
    least = np.array([steps, -steps])
    up, back = np.where(rises < least - noise, np.nan, np.where(rises < least, least, rises))
    shares = np.nan_to_num((steps + back) / (up + back), nan=0.5)
    # A corner with hollow sides is higher than its lines meet.
    left, right = np.maximum(up, 1.25 * up), np.maximum(back, 1.25 * back)
    tops = y[:-1] + left * (steps + right) / (left + right)
    tops = np.where(np.isnan(tops), np.fmax(y[:-1] + up, y[1:] + back), tops)
    tops = np.fmax(tops, np.fmax(y[:-1], y[1:]))
    tops[np.isnan(rises).all(axis=0)] = np.inf
    return tops, shares, rises
