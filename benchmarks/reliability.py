"""Solve thousands of random problems, and judge each result independently.

docs/reliability.md gives the method and the figures. The time limit needs a Unix.
"""

import argparse
import signal
import sys
import time
from collections import Counter
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import cvxpy  # noqa: F401  (so that no problem is charged for importing it)
import numpy as np
from timing import header, row

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.fuzz.cases import RIGHT, draw_case
from tests.fuzz.recipes import draw_recipe

LATE = "stopped at the time limit"
DRAWS = {"problems": (draw_case, 5000), "recipes": (draw_recipe, 1000)}
FIRST_SEED = 600_000


class Late(BaseException):
    """Not an `Exception`, so that nothing on the way takes it for a solver's failure."""


def stop(*_):
    raise Late


def judged(draw, limit, seed):
    """The verdict, its details, and the processor seconds that solving took."""
    case, seconds = draw(seed), []

    def timed(work):
        start = time.process_time()
        signal.signal(signal.SIGPROF, stop)
        signal.setitimer(signal.ITIMER_PROF, limit)
        try:
            return work()
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            seconds.append(time.process_time() - start)

    try:
        verdict, details = case.verdict(timed)
    except Late:
        verdict, details = LATE, ""
    return verdict, details, sum(seconds)


def report(kind, seeds, limit):
    draw, count = DRAWS[kind]
    seeds = seeds or range(FIRST_SEED, FIRST_SEED + count)
    verdicts, times = Counter(), []
    with Pool() as pool:
        for seed, (verdict, details, seconds) in zip(
            seeds, pool.imap(partial(judged, draw, limit), seeds), strict=True
        ):
            right = verdict in RIGHT
            verdicts[f"{verdict}, {details}" if right and details else verdict] += 1
            times.append(seconds if right else np.inf)
            if not right or seconds > 5:
                print(f"seed {seed}, {seconds:.1f} s: {verdict} {details[:100]!r}", flush=True)
    header("verdict", kind, "share")
    for verdict, count in verdicts.most_common():
        row(verdict, f"{count:,}", f"{count / len(times):.2%}")
    header("right within, s", f"share of {kind}")
    for seconds in 0.01, 0.1, 1, 5, 20, limit:
        row(f"{seconds:g}", f"{np.mean(np.less_equal(times, seconds)):.2%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", nargs="?", choices=DRAWS)
    parser.add_argument("seeds", nargs="*", type=int)
    parser.add_argument("--limit", type=float, default=60, help="processor seconds for each")
    options = parser.parse_args()
    for kind in [options.kind] if options.kind else DRAWS:
        report(kind, options.seeds, options.limit)


if __name__ == "__main__":
    main()
