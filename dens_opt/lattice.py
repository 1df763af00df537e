"""The points of a discrete support, numbered in increasing order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array, Interval

FUZZ = 1e-6  # of the spacing: 3 * 0.1 is on the lattice of step 0.1
# Further than this along an infinite lattice, a sum is taken as the integral that it approaches.
WINDOW = 1 << 15


@dataclass(frozen=True, eq=False)
class Lattice:
    """The `listed` points, or else anchor + i * spacing for every whole i."""

    anchor: float
    spacing: float
    """For listed points, the smallest one."""
    listed: Array | None = None

    @staticmethod
    def of(points: Array) -> "Lattice":
        """From distinct points in increasing order."""
        return Lattice(float(points[0]), float(np.diff(points).min()), points)

    @cached_property
    def fuzz(self) -> float:
        """How far rounding may put x from its point. Far from zero, floats are coarse."""
        size = abs(self.anchor) if self.listed is None else np.abs(self.listed[[0, -1]]).max()
        return float(np.clip(2 * np.spacing(size), FUZZ * self.spacing, self.spacing / 16))

    def point(self, index: Any) -> Array:
        """Listed points go on evenly beyond their ends, so that each has two neighbours."""
        if self.listed is None:
            return self.anchor + self.spacing * np.asarray(index, dtype=float)
        inside = np.clip(index, 0, self.listed.size - 1).astype(int)
        return self.listed[inside] + self.spacing * (index - inside)

    def floor(self, x: Any) -> Array:
        """The index of the last point at or below x."""
        if self.listed is None:
            return np.floor((x - self.anchor + self.fuzz) / self.spacing)
        return np.searchsorted(self.listed, x + self.fuzz, "right") - 1.0

    def indices(self, interval: Interval) -> Interval:
        """Of the first and the last point in the interval; either may be infinite."""
        first = self.floor(interval[0] - 2 * self.fuzz) + 1
        return float(first), float(self.floor(interval[1]))

    def points(self, interval: Interval) -> Array:
        first, last = self.indices(interval)
        return self.point(np.arange(first, last + 1))

    def border(self, index: Any) -> Array:
        """Halfway from a point to the next."""
        return (self.point(index) + self.point(index + 1)) / 2

    def nearest(self, x: Any) -> Array:
        """The index of the nearest point."""
        below = self.floor(x)
        return below + (x > self.border(below))

    def holds(self, x: Array) -> Array:
        return np.abs(self.point(self.nearest(x)) - x) <= self.fuzz
