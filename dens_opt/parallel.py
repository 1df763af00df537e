"""Independent random tasks, through joblib and with a progress bar."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

Outcome = TypeVar("Outcome")

QUIET = 2  # seconds before the progress bar appears


def seeds(rng: Any, count: int) -> list[np.random.SeedSequence]:
    """One for each task, so that no result depends on which worker runs it, or when."""
    return np.random.SeedSequence(np.random.default_rng(rng).integers(2**63, size=2)).spawn(count)


def run(
    task: Callable[..., list[Outcome]],
    arguments: Sequence[tuple[Any, ...]],
    total: int,
    n_jobs: int | None,
    label: str,
) -> list[Outcome]:
    """All the outcomes, in order. `joblib.parallel_config` chooses the workers by default."""
    from joblib import Parallel, delayed  # Importing it takes longer than many fits do.
    from tqdm import tqdm

    outcomes: list[Outcome] = []
    with tqdm(total=total, desc=label, delay=QUIET, leave=False) as bar:
        calls = (delayed(task)(*each) for each in arguments)
        for batch in Parallel(n_jobs, return_as="generator")(calls):
            outcomes += batch
            bar.update(len(batch))
    return outcomes
