"""How often default 95% intervals and bands hold the truth.

Each row is a way to fit and a density to draw from. For `maxent` the target is the maximum-entropy
density of the true moments. Name rows, as in `intervals.py 0 3`, to run only those.
"""

import sys
import warnings

import numpy as np
from scipy import stats
from timing import header, row

import dens_opt as do

SIZES, SAMPLES = (50, 500), 500
BAND_SAMPLES = (100, 30, 100, 100)  # for each row
REPLICATES = 199  # for intervals, where the default of 400 would take twice as long
HALF_LINE = do.Support(0, np.inf)
POWERS = [lambda x: x, lambda x: x * x]


def by_maxent(law, functions, *known):
    target = do.maxent(*known, *(do.Expectation(g) == law.expect(g) for g in functions)).density
    return law, lambda x: do.maxent(*known, do.SampleMoments(x, functions)), target


def by_estimate(law, *known):
    return law, lambda x: do.estimate(x, *known), law


ROWS = {
    "`maxent` of x and log x; lognormal(0.5)": by_maxent(
        stats.lognorm(0.5), [POWERS[0], np.log], HALF_LINE
    ),
    "`maxent` of x and x², decreasing; beta(1, 3)": by_maxent(
        stats.beta(1, 3), POWERS, do.Support(0, 1), do.Decreasing()
    ),
    "`estimate`; Weibull(1.5)": by_estimate(stats.weibull_min(1.5), HALF_LINE),
    "`estimate`, log-concave; logistic": by_estimate(stats.logistic(), do.LogConcave()),
}


def intervals(fit, functionals, rng):
    """Where the default is the bootstrap, one set of replicates serves all the functionals."""
    if isinstance(fit, do.Estimate):
        return list(map(fit.bootstrap(REPLICATES, rng).interval, functionals))
    return [fit.interval(functional, rng=rng) for functional in functionals]


def measure(law, method, target, n, band_samples, rng):
    tail = float(target.ppf(0.9))
    functionals = [do.Mean(), do.Probability(tail, np.inf), do.Quantile(0.9)]
    truths, x = [target.mean(), 0.1, tail], target.ppf(np.linspace(0.05, 0.95, 19))
    held, pointwise, simultaneous, failed = [], [], [], 0
    for sample in range(SAMPLES):
        try:
            fit = method(law.rvs(n, random_state=rng))
            ends = np.array(intervals(fit, functionals, rng))
        except (do.InfeasibleError, do.UnboundedError, do.ConvergenceError):
            failed += 1
            held.append([False] * 3)
            continue
        held.append((ends[:, 0] <= truths) & (truths <= ends[:, 1]))
        if sample < band_samples:
            replicates, heights = fit.bootstrap(1000, rng), target.pdf(x)
            for found, joint in (pointwise, False), (simultaneous, True):
                lower, upper = replicates.band(x, simultaneous=joint)
                found.append((lower <= heights) & (heights <= upper))
    shares = [*np.mean(held, axis=0), np.mean(pointwise), np.all(simultaneous, axis=1).mean()]
    return *(f"{100 * share:.1f}" for share in shares), failed


def main():
    warnings.simplefilter("ignore", RuntimeWarning)
    chosen = [int(word) for word in sys.argv[1:]] or range(len(ROWS))
    names = "mean", "tail probability", "quantile", "pointwise band", "simultaneous band"
    header("fit; truth", "n", *names, "no fit")
    for place, (name, case) in enumerate(ROWS.items()):
        for n in SIZES if place in chosen else ():
            row(name, n, *measure(*case, n, BAND_SAMPLES[place], np.random.default_rng([place, n])))


if __name__ == "__main__":
    main()
