"""Timing that stays fair on a busy machine."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np


def race(
    jobs: Sequence[Callable[[Any], Any]], samples: Sequence[Any], repeats: int = 3
) -> tuple[list[float], list[list[Any]]]:
    """Each job's median seconds, and its result on each sample. Jobs take turns, once warm."""
    for job in jobs:
        job(samples[0])
    seconds = np.empty((len(jobs), len(samples), repeats))
    results = [[None] * len(samples) for _ in jobs]
    for sample, repeat, job in np.ndindex(len(samples), repeats, len(jobs)):
        start = time.perf_counter()
        results[job][sample] = jobs[job](samples[sample])
        seconds[job, sample, repeat] = time.perf_counter() - start
    return np.median(seconds, axis=(1, 2)).tolist(), results


def row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))
