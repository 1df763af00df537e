"""The time of `estimate` beside gibbus and logspline, on the same normal samples in one run.

Needs gibbus, and Rscript with logspline, which is timed inside R.
"""

import subprocess
import tempfile
from pathlib import Path

import gibbus
import numpy as np
from timing import header, race, row

import dens_opt as do

SIZES, LARGEST_IN_R, SAMPLES = (100, 1000, 10_000, 100_000, 1_000_000), 100_000, 5
SCRIPT = """
library(logspline)
samples <- matrix(readBin("input", "double", {n} * {count}), {n})
for (i in 1:5) logspline(samples[1:100, 1])  # warm up
seconds <- apply(samples, 2, function(x) {{
    start <- Sys.time()
    logspline(x)
    as.double(Sys.time() - start, units = "secs")
}})
writeBin(median(seconds), "output")
"""


def logspline_seconds(samples):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        samples.tofile(folder / "input")
        (folder / "time.R").write_text(SCRIPT.format(count=len(samples), n=samples.shape[1]))
        subprocess.run(["Rscript", "time.R"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return np.fromfile(folder / "output")[0]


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
