"""Fits to resampled data, and the intervals that they give."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import inputs, parallel
from ..arrays import Array, Interval
from ..densities.density import Density
from ..errors import FAILURES, ConvergenceError
from ..terms.functional import Functional, checked_functional
from .estimator import Estimator
from .levels import radius, tail

REPLICATES, MAX_REPLICATES = 400, 100_000
BATCH = 25  # replicates that share a seed and a worker
BATCH_ENTRIES = 10**7  # of their weights at most


class Bootstrap:
    """Fits to resampled data. One set of them answers any number of questions.

    `densities` holds those that were solved, and `failures` the error of each that was not.
    """

    def __init__(
        self,
        outcomes: list[Density | Exception],
        fitted: Density,
        truth: Density | None,
        size: float,
    ) -> None:
        """With a `truth`, the data were drawn from that and not from the sample."""
        self.densities = [each for each in outcomes if isinstance(each, Density)]
        self.failures = [each for each in outcomes if isinstance(each, Exception)]
        self._fitted, self._truth, self._size = fitted, truth, size
        if not self.failures:
            return
        kinds = Counter(type(error).__name__ for error in self.failures)
        report = (
            f"{len(self.failures)} of {len(outcomes)} bootstrap replicates failed "
            f"({', '.join(f'{count} {kind}' for kind, count in kinds.items())}), so the others "
            f"may vary too little. The first: {self.failures[0]}"
        )
        if len(self.failures) > len(outcomes) / 2:
            raise ConvergenceError(report)
        warnings.warn(report, RuntimeWarning, stacklevel=2)

    def __repr__(self) -> str:
        return f"<Bootstrap: {len(self.densities)} replicates, {len(self.failures)} failed>"

    def values(self, functional: Functional) -> Array:
        """The functional at each replicate."""
        checked_functional(functional)
        return np.array([density.evaluate(functional) for density in self.densities])

    def standard_error(self, functional: Functional) -> float:
        values = self.values(functional)
        return float(values.std(ddof=1)) if np.isfinite(values).all() else np.inf

    def interval(self, functional: Functional, level: float = 0.95) -> Interval:
        checked_functional(functional)
        values = self._plausible(lambda density: density.evaluate(functional))
        # A fit with knots at the data ends where they do, and the truth need not.
        limits = functional.limits((self._truth or self._fitted).support())
        if np.isnan(values).any():  # A mean that does not exist could be anything.
            return limits
        lower, upper = _ends(values, self._rank(level)).clip(*limits).tolist()
        return lower, upper

    def band(self, x: Any, level: float = 0.95, simultaneous: bool = False) -> tuple[Any, Any]:
        values, rank = self._plausible(lambda density: density.pdf(x)), self._rank(level)
        if simultaneous:
            # Myllymäki and others' rank envelope, from which only so many curves stray anywhere.
            # A new curve must get past the replicate of its own rank, so it needs one rank more.
            depths = np.sort(_depths(values.reshape(len(values), -1)))
            rank = min(max(int(depths[2 * rank - 1]) - 1, 1), rank)
        lower, upper = np.maximum(_ends(values, rank), 0)
        return lower, upper

    @np.errstate(invalid="ignore")
    def _plausible(self, measure: Callable[[Density], Any]) -> Array:
        values = np.array([measure(density) for density in self.densities])
        if self._truth is None:
            return values
        return np.asarray(measure(self._fitted) + measure(self._truth) - values)

    def _rank(self, level: float) -> int:
        """Of the replicate at which an interval begins."""
        count = len(self.densities) + 1
        if count * (1 - inputs.level(level, "level")) < 2 - 1e-9:
            raise ValueError(
                f"level {level:g} needs at least {round(2 / (1 - level)) - 1} replicates, and "
                f"there are {count - 1}"
            )
        return max(round(count * tail(radius(level, self._size))), 1)


def _ends(values: Array, rank: int) -> Array:
    return np.sort(values, axis=0)[[rank - 1, -rank]]


def _depths(curves: Array) -> Array:
    """The most extreme rank that each row has in any column. Ties take their inner rank."""
    depths = np.full(len(curves), len(curves) // 2)
    for column in curves.T:
        ordered = np.sort(column)
        below = np.searchsorted(ordered, column, "right")
        above = column.size - np.searchsorted(ordered, column, "left")
        depths = np.minimum(depths, np.minimum(below, above))
    return depths


def enough_for(level: float) -> int:
    return min(max(REPLICATES, round(10 / (1 - level))), MAX_REPLICATES)


def bootstrap(estimator: Estimator, replicates: int, rng: Any, n_jobs: int | None) -> Bootstrap:
    replicates = inputs.whole(replicates, "replicates", 2, MAX_REPLICATES)
    rows = sum(source.state.size for source in estimator.sources)
    batch = int(np.clip(BATCH_ENTRIES // rows, 1, BATCH))
    counts = np.diff(np.append(np.arange(0, replicates, batch), replicates)).tolist()
    tasks = [
        (estimator, *each) for each in zip(parallel.seeds(rng, len(counts)), counts, strict=True)
    ]
    outcomes = parallel.run(_batch, tasks, replicates, n_jobs, "bootstrap")
    return Bootstrap(outcomes, estimator.density, estimator.truth, estimator.size)


@np.errstate(all="ignore")
def _batch(
    estimator: Estimator, seed: np.random.SeedSequence, count: int
) -> list[Density | Exception]:
    outcomes: list[Density | Exception] = []
    near = estimator.start
    for statement in estimator.resampled(np.random.default_rng(seed), count):
        try:
            found, near = estimator.refit(statement, near)
            outcomes.append(found.density)
        except FAILURES as error:
            outcomes.append(error.with_traceback(None))
    return outcomes
