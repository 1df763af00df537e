"""Simulation studies: truths × estimators × sample sizes × replicates."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from .. import inputs, parallel
from ..reference import draw
from ..results.fit import Fit
from ..results.study import Row, Study
from .distance import METRIC_NAMES, distance

MAX_FITS, MAX_SIZE = 10**7, 10**8
BATCH = 5  # replicates that go to a worker together

Metric = Callable[[Any, Any], float]


def study(
    truths: Mapping[str, Any],
    estimators: Mapping[str, Callable[[Any], Any]],
    sizes: Iterable[int],
    replicates: int = 100,
    metrics: str | Iterable[str] | Mapping[str, Metric] = "hellinger",
    rng: Any = None,
    n_jobs: int | None = None,
) -> Study:
    """Fit every estimator to the same samples from every truth, and measure each error.

    truths: by name, SciPy distributions or `Density` objects.
    estimators: by name, functions from a sample to a `Fit` or anything that the metrics take.
    metrics: names from `distance`; or, by name, functions of the estimate and the truth.
    n_jobs: joblib's. The results do not depend on it.
    """
    for name, given in ("truths", truths), ("estimators", estimators):
        if not isinstance(given, Mapping) or not given:
            raise TypeError(f"{name} must be a dict that gives at least one a name")
    for name, truth in truths.items():
        if not (hasattr(truth, "rvs") or hasattr(truth, "sample")):
            raise TypeError(f"the truth {name!r} must be a distribution that can be drawn from")
    for name, estimator in estimators.items():
        inputs.function(estimator, f"the estimator {name!r}")
    listed = [inputs.whole(n, "a sample size", 1, MAX_SIZE) for n in inputs.vector(sizes, "sizes")]
    replicates = inputs.whole(replicates, "replicates", 1, MAX_FITS)
    cells = [(name, n) for name in truths for n in dict.fromkeys(listed)]
    total = len(cells) * replicates * len(estimators)
    inputs.whole(total, "the number of fits in a study", 1, MAX_FITS)
    measures, tasks = _measures(metrics), []
    for (name, n), seed in zip(cells, parallel.seeds(rng, len(cells)), strict=True):
        numbered = list(enumerate(seed.spawn(replicates)))
        tasks += [
            (name, truths[name], n, numbered[first : first + BATCH], estimators, measures)
            for first in range(0, replicates, BATCH)
        ]
    rows = parallel.run(_batch, tasks, total * len(measures), n_jobs, "study")
    found = Study(rows)
    if failures := found.failures:
        warnings.warn(
            f"{len(failures)} of {len(rows)} measurements failed, and have NaN in the table. The "
            f"first, of {failures[0]['estimator']}: {failures[0]['failure']}",
            RuntimeWarning,
            stacklevel=2,
        )
    return found


def _measures(metrics: str | Iterable[str] | Mapping[str, Metric]) -> dict[str, Metric]:
    if isinstance(metrics, Mapping) and metrics:
        return {
            name: inputs.function(each, f"the metric {name!r}") for name, each in metrics.items()
        }
    names = [metrics] if isinstance(metrics, str) else list(metrics)
    if not names or not set(names) <= set(METRIC_NAMES):
        raise ValueError(f"metrics must be among {', '.join(METRIC_NAMES)}, not {metrics!r}")
    return {name: partial(distance, metric=name) for name in names}


def _batch(
    name: str,
    truth: Any,
    n: int,
    replicates: list[tuple[int, np.random.SeedSequence]],
    estimators: Mapping[str, Callable[[Any], Any]],
    measures: dict[str, Metric],
) -> list[Row]:
    rows = []
    for replicate, seed in replicates:
        sample = draw(truth, n, np.random.default_rng(seed))
        for label, estimator in estimators.items():
            start = time.perf_counter()
            fit, failure = _attempt(estimator, sample.copy())
            seconds = time.perf_counter() - start
            estimate = fit.density if isinstance(fit, Fit) else fit
            for metric, measure in measures.items():
                error, why = (
                    (np.nan, failure) if failure else _attempt(_error, measure, estimate, truth)
                )
                rows.append(
                    Row(
                        truth=name,
                        estimator=label,
                        n=n,
                        replicate=replicate,
                        metric=metric,
                        error=np.nan if why else error,
                        seconds=seconds,
                        failure=why,
                    )
                )
    return rows


def _error(measure: Metric, estimate: Any, truth: Any) -> float:
    return inputs.number(np.asarray(measure(estimate, truth)).squeeze(), "the error", infinite=True)


def _attempt(job: Callable[..., Any], *arguments: Any) -> tuple[Any, str]:
    """Any estimator may be under study, so any exception is a result."""
    try:
        return job(*arguments), ""
    except Exception as error:
        return None, f"{type(error).__name__}: {error}"
