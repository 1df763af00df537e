"""The best place of one unknown: a scan with rough solves, then a closer look at its peaks."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar

from ..arrays import Array
from ..lattice import Lattice
from .columns import Extreme
from .region import Region

MARGIN = 1e-6  # relative; more than a search can leave
HUGE = 1e100
REMOTE = 1e3  # scales


class Scan:
    def __init__(
        self,
        solve: Callable[[float, bool], Extreme],
        grid: Array,
        region: Region,
        exact: bool,
        lattice: Lattice | None,
    ) -> None:
        """With a `lattice`, the unknown is one of its points."""
        self.solve, self.region, self.exact, self.lattice = solve, region, exact, lattice
        self.grid = grid = np.unique(lattice.point(lattice.nearest(grid))) if lattice else grid
        self.seen: dict[float, Extreme] = {}
        self.scores = np.array([_score(solve(x, False)) for x in grid])
        near = np.abs(grid - np.mean(region.core)) <= 5 * region.scale
        central = self.scores[near & (np.abs(self.scores) < HUGE)]
        self.variety = np.ptp(central) if central.size else np.inf
        """How much the value varies; unlike its size, that does not grow with an offset of x."""

    def best(self) -> Extreme:
        for peak in self._peaks():
            self._climb(peak)
        place = max(self.seen, key=lambda x: _score(self.seen[x]))
        if not self.seen[place].feasible:  # Its certificate is for this place alone.
            return Extreme(-np.inf, self.seen[place].shortfall)
        return self._outward(self._followed(place))

    def _peaks(self) -> Array:
        """The few that may turn out highest."""
        scores, padded = self.scores, np.pad(self.scores, 1, constant_values=-np.inf)
        peaks = np.flatnonzero((scores > padded[:-2]) & (scores >= padded[2:]))
        peaks = peaks[np.argsort(-scores[peaks])][: 3 if self.exact else 1]
        return peaks[scores[peaks] >= scores.max() - 0.2 * abs(scores.max())]

    def _climb(self, peak: int) -> None:
        height = self.scores[peak]
        tolerance = 1e-7 * min(abs(height), self.variety) + 1e-9
        level = np.flatnonzero(np.abs(self.scores - height) <= tolerance)
        if level.size > 3 and height > -HUGE:  # A plateau has no peak to find.
            self._loss(self.grid[level[level.size // 2]])
        elif self._loss(self.grid[peak]) > -HUGE:
            self._close_in(self.grid[peak])

    def _close_in(self, x: float) -> None:
        """Between the neighbours of x, and on beyond one of them if the best lies there."""
        grid, apart = self.grid, 1e-3 * self.region.scale
        left = grid[max(int(np.searchsorted(grid, x - apart)) - 1, 0)]
        right = grid[min(int(np.searchsorted(grid, x + apart)), grid.size - 1)]
        best = least(self._loss, left, right, (right - left) * (1e-7 if self.exact else 1e-2))
        for end in (left, right) if self.exact else ():
            if abs(best - end) < apart and end not in self.seen and self._loss(end) < self._loss(x):
                self._close_in(end)

    def _loss(self, x: float) -> float:
        if lattice := self.lattice:
            x = float(lattice.point(lattice.nearest(x)))
        if x not in self.seen:
            self.seen[x] = self.solve(x, self.exact)
        return -_score(self.seen[x])

    def _followed(self, place: float) -> Extreme:
        """A best place far out stands for infinity, where the value is infinite or not attained."""
        found, middle = self.seen[place], float(np.mean(self.region.core))
        if not self.exact or abs(place - middle) <= REMOTE * self.region.scale:
            return found
        nearer = self.solve(middle + (place - middle) / 8, True)
        rising = nearer.feasible and found.value > nearer.value + 0.01 * abs(nearer.value)
        if rising and found.value > self.region.scale:
            return Extreme(np.inf)
        return replace(found, distribution=None)

    def _outward(self, found: Extreme) -> Extreme:
        if not np.isfinite(found.value):
            return found
        spread = max(abs(each.value - found.value) for each in self.seen.values() if each.feasible)
        margin = MARGIN * min(abs(found.value), max(spread, self.variety))
        return replace(found, value=found.value + margin)


def least(loss: Callable[[float], float], lower: float, upper: float, tolerance: float) -> float:
    """Where the loss is least. Brent's tolerance is relative, so his argument starts at 0."""
    found = minimize_scalar(
        lambda d: loss(lower + d), bounds=(0, upper - lower), options={"xatol": tolerance}
    )
    return float(lower + found.x)


def _score(found: Extreme) -> float:
    return min(found.value, HUGE) if found.feasible else -HUGE * (1 + found.shortfall)
