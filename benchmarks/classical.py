"""The exact log-concave and Grenander estimates, beside R's logcondens and fdrtool.

Needs Rscript with both packages: on Debian, `apt-get install r-cran-logcondens r-cran-fdrtool`.
"""

import time

import numpy as np
from r import r_function, timed
from timing import header, row

import dens_opt as do

# Each is a package, the fit that is timed, and its answer.
LOG_CONCAVE = "logcondens", "f <- activeSetLogCon(x)", "sum(f$w * f$phi)"
GRENANDER = (
    "fdrtool",
    'f <- gcmlcm(c(0, sort(x)), (0:length(x)) / length(x), type = "lcm")',
    "c(f$x.knots[-1], f$slope.knots)",
)


def in_r(job, x, repeats):
    package, fit, answer = job
    with r_function([package], "x", timed(fit, answer)) as call:
        call(x[:200])
        results = np.array([call(x) for _ in range(repeats)])
    return np.median(results[:, 0]), results[0, 1:]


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
    log_concave()
    grenander()


if __name__ == "__main__":
    main()
