"""The exact log-concave and Grenander estimates, beside R's logcondens and fdrtool.

Needs Rscript with both packages: on Debian, `apt-get install r-cran-logcondens r-cran-fdrtool`.
"""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import header, row

import dens_opt as do

# Each job defines fit() and answer(). Only fit() is timed, after a warm-up on 200 values.
LOG_CONCAVE = """
fit <- function(x) logcondens::activeSetLogCon(x)
answer <- function(f) sum(f$w * f$phi)
"""
GRENANDER = """
fit <- function(x) fdrtool::gcmlcm(c(0, sort(x)), (0:length(x)) / length(x), type = "lcm")
answer <- function(f) c(f$x.knots[-1], f$slope.knots)
"""
DRIVER = """
args <- commandArgs(TRUE)
x <- readBin(args[1], "double", file.size(args[1]) / 8)
invisible(fit(x[1:200]))
seconds <- numeric(as.integer(args[2]))
for (k in seq_along(seconds)) {
  start <- Sys.time()
  f <- fit(x)
  seconds[k] <- as.numeric(Sys.time() - start, units = "secs")
}
cat(sprintf("%.17g", c(median(seconds), answer(f))))
"""


def in_r(job, x, repeats):
    with tempfile.TemporaryDirectory() as folder:
        script, data = Path(folder, "job.R"), Path(folder, "x.bin")
        script.write_text(job + DRIVER)
        x.tofile(data)
        printed = subprocess.check_output(["Rscript", script, data, str(repeats)], text=True)
    numbers = np.array(printed.split(), dtype=float)
    return numbers[0], numbers[1:]


def in_python(basis, constraints, x, repeats):
    do.Problem(basis, do.LogLikelihood(x[:200]), constraints).solve()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        fit = do.Problem(basis, do.LogLikelihood(x), constraints).solve()
        seconds.append(time.perf_counter() - start)
    return np.median(seconds), fit


def speed(ours, theirs, target):
    ours, theirs = np.array(ours), np.array(theirs)
    times = f"{1e3 * np.median(ours):.1f} / {1e3 * np.median(theirs):.1f}"
    return times, f"{np.median(theirs / ours):.1f}", str(target)


def log_concave():
    header("n", "ms", "speed-up", "target", "least lead", "greatest lead")
    basis = do.LogSpline(degree=1, knots="data")
    for n, target, repeats in (1_000, 2, 5), (10_000, 10, 3), (100_000, 40, 1):
        ours, theirs, leads = [], [], []
        for seed in range(3):
            x = np.random.default_rng(seed).normal(size=n)
            seconds, fit = in_python(basis, [do.LogConcave()], x, repeats)
            r_seconds, (value,) = in_r(LOG_CONCAVE, x, repeats)
            ours.append(seconds)
            theirs.append(r_seconds)
            leads.append(fit.density.logpdf(x).mean() - value)
        row(f"{n:,}", *speed(ours, theirs, target), f"{min(leads):.0e}", f"{max(leads):.0e}")


def grenander(n=1_000_000):
    header("n", "ms", "speed-up", "target", "heights differ by")
    basis, known = do.Spline(degree=0, knots="data"), [do.Support(0, np.inf), do.Decreasing()]
    ours, theirs, errors = [], [], []
    for seed in range(3):
        x = np.random.default_rng(seed).exponential(size=n)
        seconds, fit = in_python(basis, known, x, 3)
        r_seconds, answer = in_r(GRENANDER, x, 3)
        knots, heights = answer.reshape(2, -1)
        ours.append(seconds)
        theirs.append(r_seconds)
        errors.append(np.abs(fit.density.pdf(x) / heights[np.searchsorted(knots, x)] - 1).max())
    row(f"{n:,}", *speed(ours, theirs, 1), f"{max(errors):.0e}")


def main():
    probe = ["Rscript", "-e", "library(logcondens); library(fdrtool)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        print("Skipped.", __doc__.splitlines()[-1])
        return
    log_concave()
    grenander()


if __name__ == "__main__":
    main()
