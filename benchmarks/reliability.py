"""Solve thousands of random problems, and judge each result independently.

docs/reliability.md gives the method and the figures. The time limit needs a Unix.
"""

import argparse
import signal
import sys
import time
from collections import Counter
from pathlib import Path

import cvxpy  # noqa: F401  (so that no problem is charged for importing it)
import numpy as np
from timing import header, row

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.fuzz.cases import RIGHT, draw_case

LATE = "stopped at the time limit"


class Late(BaseException):
    """Not an `Exception`, so that nothing on the way takes it for a solver's failure."""


def stop(*_):
    raise Late


def judged(seed, limit):
    """The verdict, its details, and the processor seconds that solving took."""
    case, seconds = draw_case(seed), []

    def solve(problem):
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, limit)
        try:
            return problem.solve()
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            seconds.append(time.process_time() - start)

    try:
        verdict, details = case.verdict(solve)
    except Late:
        verdict, details = LATE, ""
    return verdict, details, sum(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seeds", nargs="*", type=int, default=range(100_000, 105_000))
    parser.add_argument("--limit", type=float, default=5, help="processor seconds for each")
    options = parser.parse_args()
    signal.signal(signal.SIGPROF, stop)
    verdicts, times = Counter(), []
    for seed in options.seeds:
        verdict, details, seconds = judged(seed, options.limit)
        verdicts[f"{verdict}, {details}" if verdict in RIGHT and details else verdict] += 1
        times.append(seconds)
        if verdict not in RIGHT:
            print(f"seed {seed}, {seconds:.1f} s: {verdict} {details[:100]!r}", flush=True)
    header("verdict", "problems", "share")
    for verdict, count in verdicts.most_common():
        row(verdict, f"{count:,}", f"{count / len(times):.2%}")
    header("share of problems", "take at most, ms")
    for share in 0.5, 0.75, 0.9, 0.95:
        row(f"{share:.0%}", f"{1e3 * np.quantile(times, share):,.0f}")


if __name__ == "__main__":
    main()
