"""What the data say alone: their nonparametric distribution function, to draw beside a fit."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ..arrays import LINE, Array
from ..densities.density import Density
from ..observations import Observations
from ..sample import Intervals
from ..terms.likelihood import LogLikelihood
from ..terms.sample_moments import SampleMoments
from ..terms.term import Term

TOLERANCE = 1e-7  # of a step of the iteration, in probability
MAX_STEPS = 5000
MAX_WORK = 50_000_000  # steps times rows


@dataclass(frozen=True, eq=False)
class Empirical:
    """The weighted empirical distribution; Kaplan and Meier's or Turnbull's for a `Sample`.

    The mass of an interval sits at its upper end.
    """

    points: Array
    levels: Array
    """The distribution function before the first point, and then at each."""
    exact: Array
    """The distinct values that were observed exactly."""
    ends: Array
    """The finite ends of the censored rows."""
    grouped: bool
    """Whether no row is exact, so that the levels are known only at `ends`."""
    start: float
    """Below this, truncation hides everything."""
    size: float

    @staticmethod
    def of(terms: Iterable[Term], density: Density) -> Empirical | None:
        """The density supplies the mass that truncation hides from every row."""
        exact, censored, windows, size = _pooled(list(terms))
        points = np.union1d(exact[0], censored[1][np.isfinite(censored[1])])
        if not points.size:
            return None
        levels = 1 - _survival(points, exact, censored, windows)
        start, stop = LINE
        if windows[2].sum() > size * (1 - 1e-9):
            start, stop = windows[0].min(), windows[1].max()
            atom = density.pmf(start) if hasattr(density, "pmf") else 0
            below, within = density.cdf(start) - atom, density.cdf(stop)
            levels = below + (within - below) * levels
        ends = np.unique(censored[:2])
        values = np.unique(exact[0])
        return Empirical(
            points, levels, values, ends[np.isfinite(ends)], not values.size, start, size
        )

    @property
    def masses(self) -> Array:
        return np.diff(self.levels)

    @property
    def extent(self) -> Array:
        """The least and the greatest finite value that the data name."""
        named = np.append(self.points, self.ends)
        return np.array([named.min(), named.max()])

    def cdf(self, x: Array) -> Array:
        return self.levels[np.searchsorted(self.points, x, "right")]


def likelihoods(terms: list[Term]) -> list[LogLikelihood]:
    """Those of the data to show: the terms' own, or else those of their sample moments."""
    own = [t for t in terms if isinstance(t, LogLikelihood) and not t.truth]
    return own or [LogLikelihood(t.sample) for t in terms if isinstance(t, SampleMoments)]


def _pooled(terms: list[Term]) -> tuple[Array, Array, Array, float]:
    """Exact values, censored rows and windows, each above their weights; and the total weight."""
    exact, censored, windows = [np.empty((2, 0))], [np.empty((3, 0))], [np.empty((3, 0))]
    total = 0.0
    for term in likelihoods(terms):
        sample, seen = term.sample, term.observations
        source = sample or seen
        assert source is not None
        total += source.size
        if seen is not None:
            exact.append(_values(seen, source.size * (sample.exact_share if sample else 1)))
        if sample:
            censored.append(_rows(sample.censored, sample.size))
            windows.append(_rows(sample.windows, sample.size))
    return np.hstack(exact), np.hstack(censored), np.hstack(windows), total


def _values(seen: Observations, weight: float) -> Array:
    return np.array([seen.values, weight * seen.weights])


def _rows(intervals: Intervals, weight: float) -> Array:
    return np.array([intervals.lower, intervals.upper, weight * intervals.weights])


def _survival(points: Array, exact: Array, censored: Array, windows: Array) -> Array:
    """Before each point and after the last, by the EM algorithm on the hazards.

    Its first step is the product-limit estimate. Only intervals with an upper end, and windows
    with one, need more: the first are shared among their points, and each of the second stands
    for unseen rows that outlived it.
    """
    count = points.size

    def after(x: Array) -> Array:
        return np.searchsorted(points, x, "right")

    def sums(index: Array, weights: Array) -> Array:
        return np.bincount(index, weights, count + 1)

    open_ended = np.isinf(censored[1])
    lower, upper, weights = censored[:, ~open_ended]
    first, stop = after(lower), after(upper)
    opens, closes = np.searchsorted(points, windows[0]), after(windows[1])
    known = sums(np.searchsorted(points, exact[0]), exact[1])[:-1]
    lost = sums(after(censored[0, open_ended]), censored[2, open_ended])
    survival, bounded = np.linspace(1, 0, count + 1), np.isfinite(windows[1])
    rows = count + first.size + opens.size
    for _ in range(min(MAX_STEPS, MAX_WORK // rows + 1) if first.size or bounded.any() else 1):
        shares = weights / np.maximum(survival[first] - survival[stop], 1e-12)
        events = (
            known - np.diff(survival) * (sums(first, shares) - sums(stop, shares)).cumsum()[:-1]
        )
        beyond = np.where(bounded, survival[closes], 0)
        unseen = windows[2] * beyond / np.maximum(survival[opens] - beyond, 1e-12)
        leaving = lost + sums(closes, unseen) - sums(opens, windows[2] + unseen)
        at_risk = (events + leaving[1:])[::-1].cumsum()[::-1]
        hazards = np.clip(events / np.maximum(at_risk, 1e-300), 0, 1)
        previous, survival = survival, np.append(1, (1 - hazards).cumprod())
        if np.abs(survival - previous).max() < TOLERANCE:
            break
    return survival
