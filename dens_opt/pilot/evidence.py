"""The data as a pilot needs them: few points, with ties read as rounding."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy  # which loads ndimage only when it is used

from ..arrays import Array, Interval
from ..grid.blocks import Blocks
from ..lattice import Lattice
from ..notation import show
from ..sample import Intervals, Sample
from ..terms.likelihood import LogLikelihood

MAX_INTERVALS = 400


@dataclass(frozen=True)
class Evidence:
    """Exact values and intervals, with their counts. A window has a negative count."""

    x: Array
    counts: Array
    intervals: Array
    """Rows (lower, upper, count)."""
    size: float
    rounding: float = 0.0
    """The step to which ties show the data to be rounded, if they do."""

    @staticmethod
    def of(likelihood: LogLikelihood, support: Interval, lattice: Lattice | None) -> Evidence:
        sample, exact = likelihood.sample and likelihood.sample.on(lattice), likelihood.observations
        size = sample.size if sample else exact.size if exact else 0
        rows, step = [np.empty((0, 3))], 0.0
        x = counts = np.empty(0)
        if exact is not None:
            x, counts = exact.values, exact.weights * size * (sample.exact_share if sample else 1)
            if lattice:
                index = lattice.nearest(x)
                rows.append(
                    np.column_stack([lattice.border(index - 1), lattice.border(index), counts])
                )
                x = counts = np.empty(0)
            elif has_ties(counts, size):
                counts, rounded, step = untied(x, counts, size)
                rows += [_around(x, half, spread, sample) for half, spread in rounded]
                x, counts = x[counts > 0], counts[counts > 0]
        for part, sign in ((sample.censored, 1), (sample.windows, -1)) if sample else ():
            rows.append(np.column_stack([part.lower, part.upper, sign * size * part.weights]))
        intervals = np.concatenate(rows)
        intervals[:, :2] = intervals[:, :2].clip(*support)
        # A row that spans an unbounded support says nothing, and has no place in the outline.
        intervals = intervals[
            (intervals[:, :2] != support).any(axis=1) | np.isfinite(support).all()
        ]
        return Evidence(*_compressed(x, counts), intervals, size, step)

    def outline(self) -> tuple[Array, Array]:
        """A value and a count for each row, in order: an interval's middle, or its finite end."""
        lower, upper, counts = self.intervals[self.intervals[:, 2] > 0].T
        middle = np.where(
            np.isinf(upper), lower, np.where(np.isinf(lower), upper, (lower + upper) / 2)
        )
        x, counts = np.append(self.x, middle), np.append(self.counts, counts)
        order = np.argsort(x)
        order = order[np.isfinite(x[order])]
        return x[order], counts[order]


def has_ties(counts: Array, size: float) -> bool:
    return bool(counts.size > 1 and counts.max() > 1.5 and size > 1.02 * counts.size)


def untied(x: Array, counts: Array, size: float) -> tuple[Array, list[tuple[float, Array]], float]:
    """The counts that stay exact, the others with how far they were rounded, and the step.

    A heap is a value far more frequent than its neighbours: its excess was rounded more coarsely.
    """
    usual = scipy.ndimage.median_filter(counts, 5, mode="mirror")
    heaps = np.flatnonzero((counts > 1.5 * usual + 3 * np.sqrt(usual)) & (counts >= 4))
    top, (second, first) = int(counts.argmax()), np.sort(counts)[-2:]
    # Very coarse rounding also piles up one value, but leaves the rest piled up next to it.
    beside = counts[max(top - 1, 0) : top + 2].sum() - first
    if first >= max(0.05 * size, 10, 8 * second) and beside < (counts.sum() - first) / 2:
        raise ValueError(
            f"{first / size:.0%} of the data are exactly {show(x[top])}: a point mass, which no "
            f"density describes. Estimate the density of the other values, x[x != {show(x[top])}], "
            "and give that value its share as a probability; if the data are rounded, use "
            "Sample.rounded"
        )
    rounded, step = [], 0.0
    if heaps.size > 2:
        excess = np.bincount(heaps, (counts - usual)[heaps], x.size)
        rounded.append((float(np.median(np.diff(x[heaps]))) / 2, excess))
        counts = counts - excess
    if counts[counts > 1.5].sum() > 0.3 * counts.sum():
        gaps = np.diff(x)
        step = float(np.quantile(gaps, 0.25, method="lower"))
        rounded.append((step / 2, counts))
        counts = np.zeros(x.size)
    return counts, rounded, step


def _around(x: Array, half: float, counts: Array, sample: Sample | None) -> Array:
    """The intervals that these counts were rounded from, each cut to the window of its row.

    One that reached beyond its window could seem to have a probability over 1, without limit.
    """
    lower, upper = x - half, x + half
    if sample and sample.windows.lower.size:
        exact = sample.rows.lower == sample.rows.upper
        values, _, a, b, weights = (column[exact] for column in sample.rows[:5])
        which = np.searchsorted(x[:-1], values)
        shares = weights / np.bincount(which, weights)[which]
        cut = Intervals(lower[which].clip(a, b), upper[which].clip(a, b), counts[which] * shares)
        lower, upper, counts = cut.lower, cut.upper, cut.weights
    return np.column_stack([lower, upper, counts])[counts > 0]


def _compressed(x: Array, counts: Array) -> tuple[Array, Array]:
    """Blocks by rank, ever smaller towards the ends and cut at wide gaps, each as a Gauss rule."""
    if x.size <= 500:
        return x, counts
    ends = np.geomspace(1, x.size / 2, 24).astype(int)
    ranks = np.concatenate([ends, x.size - 1 - ends, np.arange(0, x.size, x.size // 48)])
    edges = np.append(x[ranks], np.linspace(x[ends[8]], x[-1 - ends[8]], 40))
    blocks = Blocks.of(x - x[x.size // 2], counts, np.nextafter(edges - x[x.size // 2], np.inf))
    nodes, weights, _ = blocks.rule
    return np.clip(nodes + x[x.size // 2], x[0], x[-1]), weights
