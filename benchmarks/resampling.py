"""The time of a bootstrap replicate, beside a cold fit and beside one of gibbus's replicates."""

import gibbus
import numpy as np
from timing import header, race, row

import dens_opt as do

REPLICATES, PEER_REPLICATES, GRID = 200, 20, np.linspace(0.1, 10, 50)
HALF_LINE = do.Support(0, np.inf)


def likelihood(basis, *known):
    return lambda x: do.Problem(basis, do.LogLikelihood(x), known).solve()


FITS = {
    "`estimate`": lambda x: do.estimate(x, HALF_LINE),
    "`estimate`, log-concave": lambda x: do.estimate(x, HALF_LINE, do.LogConcave()),
    "`maxent` of x and log x": lambda x: do.maxent(
        HALF_LINE, do.SampleMoments(x, [lambda x: x, np.log])
    ),
    "Log-concave `LogSpline`": likelihood(do.LogSpline(), HALF_LINE, do.LogConcave()),
    "`Spline`, mode at 2": likelihood(do.Spline(), HALF_LINE, do.Unimodal(2)),
    "`Spline`, mode unknown": likelihood(do.Spline(), HALF_LINE, do.Unimodal()),
}


def by_gibbus(x):
    fit, options = gibbus.Distribution().fit(x, support=(0, np.inf)), {"support": (0, np.inf)}
    return lambda _: fit.bootstrap_bands(x, GRID, n_resamples=PEER_REPLICATES, fit_kwargs=options)


def main():
    header("fit", "n", "cold fit, ms", "replicate, ms", "replicate / cold", "gibbus / replicate")
    for n in 100, 10_000:
        x = np.random.default_rng(n).gamma(3, size=n)
        for name, method in FITS.items():
            fit = method(x)
            jobs = [
                method,
                lambda _, fit=fit: fit.bootstrap(REPLICATES, 0).band(GRID),
                by_gibbus(x),
            ]
            (cold, ours, theirs), _ = race(jobs, [x])
            ours, theirs = ours / REPLICATES, theirs / PEER_REPLICATES
            cells = f"{1e3 * cold:.1f}", f"{1e3 * ours:.2f}", f"{ours / cold:.2f}"
            row(name, f"{n:,}", *cells, f"{theirs / ours:.1f}")


if __name__ == "__main__":
    main()
