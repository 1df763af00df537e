"""Data as it really comes: censored, binned, rounded or truncated."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from . import inputs
from .arrays import Array, Interval
from .lattice import Lattice
from .notation import show, show_interval
from .observations import Observations, are_counts, checked_weights, worth

MAX_INTERVALS = 500_000


class Intervals:
    """Distinct intervals (lower, upper], each with the sum of its rows' weights."""

    def __init__(self, lower: Array, upper: Array, weights: Array) -> None:
        order = np.lexsort((upper, lower))
        lower, upper = lower[order], upper[order]
        new = np.append(True, (lower[1:] != lower[:-1]) | (upper[1:] != upper[:-1]))[: order.size]
        self.lower, self.upper = lower[new], upper[new]
        self.weights = np.bincount(np.cumsum(new) - 1, weights[order])
        if self.lower.size > MAX_INTERVALS:
            raise ValueError(
                f"{self.lower.size} distinct intervals are over the limit of {MAX_INTERVALS}: "
                "round their ends"
            )


class Rows(NamedTuple):
    """The rows that have weight, each with its window (a, b)."""

    lower: Array
    upper: Array
    a: Array
    b: Array
    weights: Array
    counted: bool

    @property
    def counts(self) -> Array:
        return self.weights if self.counted else np.ones(self.weights.size)


class Sample:
    """Observations that are known to lie in (lower, upper], or exactly where the two are equal.

    lower, upper: use -inf and inf for open ends. Without `upper`, all are exact.
    weights: one for each row. Whole ones count observations; of others, only the ratios matter.
    window: (a, b), if a row could be seen only when a ≤ X ≤ b, as above a deductible. Each end is
        one number for all rows, or one for each.
    """

    joint: Observations | None = None
    """The observations, if they have several columns. Only weights can go with those."""
    _snapped: tuple[Lattice, Sample] | None = None

    def __init__(
        self, lower: Any, upper: Any = None, weights: Any = None, window: Any = None
    ) -> None:
        if np.shape(lower)[1:] > (1,):
            if upper is not None or window is not None:
                raise ValueError("censoring and truncation have no meaning in several dimensions")
            self.joint, self.count = Observations(lower, weights), len(lower)
            return
        lower = _ends(lower, "lower") if upper is not None else inputs.vector(lower, "the data")
        upper = lower if upper is None else _ends(upper, "upper", lower.size)
        _refuse((lower > upper) | (lower == np.inf) | (upper == -np.inf), lower, upper, "is empty")
        weights = np.ones(lower.size) if weights is None else checked_weights(weights, lower.size)
        a, b = _window(window, lower.size)
        _refuse(a >= b, a, b, "is an empty window")
        exact = lower == upper
        unseen = np.where(exact, (lower < a) | (upper > b), (upper <= a) | (lower >= b))
        _refuse(unseen, lower, upper, "lies outside its window, so it could not have been seen")
        self.size, kept = worth(weights), weights > 0
        self.rows = Rows(
            lower[kept], upper[kept], a[kept], b[kept], weights[kept], are_counts(weights)
        )
        given, weights = weights, weights / weights.max()
        weights /= weights.sum()
        counted = weights > 0
        censored, truncated = ~exact & counted, (np.isfinite(a) | np.isfinite(b)) & counted
        self.count = lower.size
        self.exact_share = float(weights[exact].sum())
        exact &= counted
        self.exact = Observations(lower[exact], given[exact]) if exact.any() else None
        self.censored = Intervals(
            np.maximum(lower, a)[censored], np.minimum(upper, b)[censored], weights[censored]
        )
        self.windows = Intervals(a[truncated], b[truncated], weights[truncated])
        self._always_visible = bool((counted & ~truncated).any())

    @staticmethod
    def binned(edges: Any, counts: Any) -> Sample:
        """`counts[k]` observations lie between `edges[k]` and `edges[k + 1]`."""
        edges, counts = _ends(edges, "edges"), inputs.vector(counts, "counts")
        if edges.size != counts.size + 1 or not (edges[1:] > edges[:-1]).all():
            raise ValueError(
                f"{counts.size} counts need {counts.size + 1} edges in increasing order, and "
                f"{edges.size} were given"
            )
        return Sample(edges[:-1], edges[1:], counts)

    @staticmethod
    def rounded(values: Any, step: float) -> Sample:
        """Each value was rounded to the nearest multiple of `step`."""
        values, half = inputs.vector(values, "the data"), inputs.number(step, "step") / 2
        if half <= 0:
            raise ValueError(f"step must be positive, not {step}")
        distinct, counts = np.unique(values, return_counts=True)
        lower, upper = distinct - half, distinct + half
        # Neighbours share an end exactly, whatever the rounding of the sums.
        touching = np.abs(lower[1:] - upper[:-1]) <= 1e-4 * half
        lower[1:][touching] = upper[:-1][touching]
        return Sample(lower, upper, counts)

    def reweighted(self, weights: Array) -> Sample:
        """With other weights for `rows`, and still worth as many observations."""
        changed = Sample(*self.rows[:2], weights, self.rows[2:4])
        changed.size = self.size
        return changed

    def on(self, lattice: Lattice | None) -> Sample:
        """The same data with every end halfway between points, so that none holds mass."""
        if lattice is None or self.is_plain:
            return self
        if self._snapped is None or self._snapped[0] is not lattice:
            self._snapped = lattice, self._between(lattice)
        return self._snapped[1]

    def _between(self, lattice: Lattice) -> Sample:
        def after(x: Array) -> Array:
            finite = np.isfinite(x)
            return np.where(finite, lattice.border(lattice.floor(np.where(finite, x, 0))), x)

        lower, upper, a, b, weights, _ = self.rows
        exact = lower == upper
        _refuse(~exact & (after(lower) == after(upper)), lower, upper, "holds no point")
        ends = (np.where(exact, end, after(end)) for end in (lower, upper))
        # A window is closed, so it holds the point at its lower end.
        changed = Sample(next(ends), next(ends), weights, (after(a - 2 * lattice.fuzz), after(b)))
        changed.size = self.size
        return changed

    @property
    def is_plain(self) -> bool:
        return not self.censored.lower.size and not self.windows.lower.size

    def endpoints(self) -> Array:
        ends = np.append(self.censored.lower, self.censored.upper)
        return np.unique(ends[np.isfinite(ends)])

    def require_within(self, interval: Interval, name: str, lattice: Lattice | None) -> None:
        lower, upper = self.censored.lower, self.censored.upper
        hair = lattice.fuzz if lattice else 0  # Its first point has mass, so a row may end there.
        outside = np.flatnonzero((upper <= interval[0] - hair) | (lower >= interval[1]))
        if outside.size:
            raise ValueError(
                f"the data has a value between {show(lower[outside[0]])} and "
                f"{show(upper[outside[0]])}, "
                f"outside {name} {show_interval(interval)}: widen it, or correct the data"
            )

    def unidentified(self, support: Interval) -> list[str]:
        """The parts of the distribution that these data say nothing about."""
        notes = []
        if hidden := self._hidden(support):
            where = " or ".join(map(show_interval, hidden))
            notes.append(
                f"the mass in {where}, where truncation hides every observation (leave it out of "
                "the Support to fit the rest)"
            )
        exact = np.empty(0) if self.exact is None else self.exact.values
        seen = np.append(self.endpoints(), exact[:: max(exact.size - 1, 1)])
        if seen.size and self.censored.upper.max(initial=-np.inf) >= support[1] > seen.max():
            notes.append(
                f"the shape above {show(seen.max())}, where censoring leaves only the mass"
            )
        if seen.size and self.censored.lower.min(initial=np.inf) <= support[0] < seen.min():
            notes.append(
                f"the shape below {show(seen.min())}, where censoring leaves only the mass"
            )
        if self.exact is None and seen.size > 1:
            widest = int(np.diff(seen).argmax())
            notes.append(
                "the shape between neighbouring ends of the intervals, the widest stretch being "
                f"{show_interval((seen[widest], seen[widest + 1]))}"
            )
        return notes

    def _hidden(self, support: Interval) -> list[Interval]:
        if self._always_visible:
            return []
        starts = np.append(support[0], np.maximum.accumulate(self.windows.upper)).clip(*support)
        stops = np.append(self.windows.lower, support[1]).clip(*support)
        return list(
            zip(starts[starts < stops].tolist(), stops[starts < stops].tolist(), strict=True)
        )

    def __repr__(self) -> str:
        if self.joint:
            return f"<Sample of {self.count} rows in {self.joint.dimension} dimensions>"
        truncated = ", truncated" * bool(self.windows.lower.size)
        return f"<Sample of {self.count} rows, {1 - self.exact_share:.0%} censored{truncated}>"


def _ends(values: Any, name: str, count: int | None = None) -> Array:
    try:
        ends = inputs.vector(values, name, infinite=True)
    except ValueError as error:
        advice = "write an open end as -inf or inf"
        raise ValueError(str(error).replace(inputs.REPLACE, advice)) from None
    if count is not None and ends.size != count and np.ndim(values):
        raise ValueError(f"{name} has {ends.size} entries for {count} rows")
    return ends if count is None else np.broadcast_to(ends, count)


def _window(window: Any, count: int) -> tuple[Array, Array]:
    if window is None:
        window = -np.inf, np.inf
    if not isinstance(window, tuple | list | np.ndarray) or len(window) != 2:
        raise TypeError("window must be a pair (a, b), each a number or one number for each row")
    return _ends(window[0], "the window's lower end", count), _ends(
        window[1], "the window's upper end", count
    )


def _refuse(bad: Array, lower: Array, upper: Array, why: str) -> None:
    if bad.any():
        row = int(bad.argmax())
        raise ValueError(f"row {row}, from {show(lower[row])} to {show(upper[row])}, {why}")
