"""What a basis is told about a problem, and where it places itself."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from .. import inputs
from ..arrays import Array, Interval, overlap
from ..grid.space import Space
from ..lattice import Lattice
from ..notation import show_interval

SIZE_WITHOUT_DATA = 16
MARGIN = 0.15  # of the data's range, on each open side of a linear basis


@dataclass(frozen=True)
class Setting:
    support: Interval
    data: Array
    """The distinct observations, in increasing order; there may be none."""
    landmarks: Array
    """Values of x that the constraints name, such as the bound on a mean."""

    lattice: Lattice | None = None
    exact: Array | None = None
    """The observations alone, where `data` also holds the ends of censored ones."""

    def core(self) -> Interval:
        """The data's range or, without data, a stretch that should hold most of the mass."""
        lower, upper = self.extent()
        if self.data.size:
            return lower, upper
        if not self.landmarks.size and np.isfinite(self.support).all():
            return self.support
        # Constraints name the middle of a distribution; data show its whole range.
        return overlap((lower - 2 * (upper - lower), upper + 2 * (upper - lower)), self.support)

    def extent(self) -> Interval:
        """A finite stretch of the support that shows where the mass is, and on what scale."""
        ends = np.array(self.support)
        marks = np.clip(self.landmarks, *ends)
        known = self.data[[0, -1]] if self.data.size else marks
        finite = ends[np.isfinite(ends)]
        nearest = finite[np.argsort(np.abs(finite - known[0]))[:1]] if known.size else finite
        for more in (known, marks, nearest, finite):
            known = np.append(known, more)
            if known.size and np.ptp(known) > 0:
                return float(known.min()), float(known.max())
        # A single point carries no scale but its own size.
        centre = float(known[0]) if known.size else 0.0
        radius = abs(centre) or 1.0
        return overlap((centre - radius, centre + radius), self.support)


@dataclass(frozen=True, repr=False, eq=False)
class Basis(ABC):
    """A family of densities. It holds only the user's choices, so problems can share it."""

    def space(self, setting: Setting) -> Space:
        """The functions of this basis for one problem."""
        return self._laid_out(setting).on(setting.lattice)

    @abstractmethod
    def _laid_out(self, setting: Setting) -> Space:
        """The functions, at every x of their span."""

    def joint_space(self, setting: Any) -> Space:
        """The space in several dimensions, from a `JointSetting`."""
        raise ValueError(f"{self} works in one dimension only: use LogSpline() or Spline()")

    @property
    def searched(self) -> bool:
        """Whether its functions are searched for, and not fixed by `space`."""
        return False

    def __repr__(self) -> str:
        chosen = (
            f"{field.name}={_brief(value)}"
            for field in fields(self)
            if (value := getattr(self, field.name)) is not field.default
        )
        return f"{type(self).__name__}({', '.join(chosen)})"

    def _set(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)


def _brief(value: Any) -> str:
    return f"<{len(value)} values>" if isinstance(value, np.ndarray) else repr(value)


def checked_span(span: Any) -> Interval | None:
    return None if span is None else inputs.interval(span, "span", infinite=False)


def span_in_support(basis: Basis, span: Interval, setting: Setting) -> Interval:
    lower, upper = overlap(span, setting.support)
    if lower >= upper:
        raise ValueError(
            f"the span of {basis} lies outside the support {show_interval(setting.support)}"
        )
    return lower, upper


def default_size(setting: Setting, span: Interval) -> int:
    """How many evenly spread functions the data can bear."""
    if setting.data.size < 2:
        return SIZE_WITHOUT_DATA
    # Data that fill only part of the span need proportionally narrower ones.
    stretch = (span[1] - span[0]) / (setting.data[-1] - setting.data[0])
    return int(np.clip(round(2.5 * setting.data.size**0.2 * stretch), 4, 60))


def linear_span(basis: Basis, span: Interval | None, setting: Setting) -> Interval:
    """The span if given, else the support, with a margin round the data on each open side."""
    if span is not None:
        return span_in_support(basis, span, setting)
    lower, upper = setting.support
    if np.isfinite([lower, upper]).all():
        return lower, upper
    if not setting.data.size:
        raise ValueError(
            f"{basis} lives on a finite interval, and there is no data to place it: give it "
            "span=(a, b), state a finite Support, or use LogSpline(), which has tails"
        )
    known = np.array(setting.extent())
    # Few observations say little about how far the density reaches.
    margin = np.ptp(known) * max(MARGIN, 1 / setting.data.size)
    return (
        lower if np.isfinite(lower) else float(known.min() - margin),
        upper if np.isfinite(upper) else float(known.max() + margin),
    )
