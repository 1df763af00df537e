"""The time of `estimate` beside gibbus and logspline, on the same normal samples in one run.

Needs gibbus, and Rscript with logspline, which is timed inside R.
"""

import gibbus
import numpy as np
from r import r_function, timed
from timing import header, race, row

import dens_opt as do

SIZES, LARGEST_IN_R, SAMPLES = (100, 1000, 10_000, 100_000, 1_000_000), 100_000, 5


def logspline_seconds(samples):
    with r_function(["logspline"], "x", timed("logspline(x)")) as call:
        for _ in range(5):
            call(samples[0, :100])
        return np.median([call(x)[0] for x in samples])


def main():
    header("n", "estimate, ms", "gibbus, ms", "ratio", "logspline, ms", "ratio")
    for n in SIZES:
        samples = np.random.default_rng(n).normal(size=(SAMPLES, n))
        jobs = [do.estimate, lambda x: gibbus.Distribution().fit(x)]
        (ours, *peers), _ = race(jobs, samples, repeats=3 if n <= 10_000 else 1)
        if n <= LARGEST_IN_R:
            peers.append(logspline_seconds(samples))
        cells = [cell for peer in peers for cell in (f"{1000 * peer:,.1f}", f"{peer / ours:.2f}")]
        row(f"{n:,}", f"{1000 * ours:,.1f}", *cells, *["–"] * (4 - len(cells)))


if __name__ == "__main__":
    main()
