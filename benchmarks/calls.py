"""The time of each kind of public call, on a small input and on a large one."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats
from timing import header, race, row

import dens_opt as do

SMALL, LARGE = 100, 1_000_000
BOX, HALF_LINE = do.Support(0, 12), do.Support(0, np.inf)
TRUTH = stats.weibull_min(1.7, scale=2.2)


def sample(n):
    return TRUTH.rvs(n, random_state=np.random.default_rng(n))


def solving(basis, *known, objective=do.LogLikelihood):
    return lambda x: do.Problem(basis, objective(x), known).solve()


def censored(x):
    return do.LogLikelihood(do.Sample(x.clip(0, 3), np.where(x > 3, np.inf, x)))


def penalized(x):
    return do.LogLikelihood(x) - do.auto * do.Roughness()


FITS = {
    "`Spline()`": solving(do.Spline(), BOX),
    "`LogSpline()`": solving(do.LogSpline(), HALF_LINE),
    '`LogSpline(coordinate="log")`': solving(do.LogSpline(coordinate="log"), HALF_LINE),
    "`Fourier()`": solving(do.Fourier(), BOX),
    "`Wavelet()`": solving(do.Wavelet(), BOX),
    "`Kernel()`": solving(do.Kernel(), BOX),
    "`LogLinear` of x and log x": solving(do.LogLinear([lambda x: x, np.log]), HALF_LINE),
    "`Spline`, `Decreasing`": solving(do.Spline(), BOX, do.Decreasing()),
    "`Spline`, `Convex` above 3": solving(do.Spline(), BOX, do.Convex().on(3, 12)),
    "`Spline`, `Unimodal()`": solving(do.Spline(cells=20), BOX, do.Unimodal()),
    "`Spline`, `Symmetric`": solving(do.Spline(), do.Support(-8, 12), do.Symmetric(2)),
    "`Spline`, `FisherInformation`": solving(do.Spline(), BOX, do.FisherInformation() <= 0.5),
    "`Spline`, `TotalVariation`": solving(do.Spline(), BOX, do.TotalVariation() <= 0.5),
    "`Spline`, `Cdf`": solving(do.Spline(), BOX, do.Cdf() <= stats.uniform(0, 4).cdf),
    "`Spline`, `Distance`": solving(do.Spline(), BOX, do.Distance(stats.gamma(3), "l1") <= 0.3),
    "`Spline`, `auto * Roughness()`": solving(do.Spline(), BOX, objective=penalized),
    "`LogSpline`, `LogConcave`": solving(do.LogSpline(), HALF_LINE, do.LogConcave()),
    "`LogSpline`, `Unimodal()`": solving(do.LogSpline(cells=12), HALF_LINE, do.Unimodal()),
    "`LogSpline`, `Mean`, `Quantile`": solving(
        do.LogSpline(), HALF_LINE, do.Mean() == 2.1, do.Quantile(0.9) <= 3.5
    ),
    "`LogSpline`, `TailMean`": solving(do.LogSpline(), HALF_LINE, do.TailMean(0.9) <= 4),
    "`LogSpline`, censored": solving(do.LogSpline(), HALF_LINE, objective=censored),
    "Log-concave, knots at the data": solving(
        do.LogSpline(degree=1, knots="data"), do.LogConcave()
    ),
    "`estimate`": lambda x: do.estimate(x, HALF_LINE),
    "`estimate`, `Unimodal()`": lambda x: do.estimate(x, HALF_LINE, do.Unimodal()),
    "`estimate`, two columns": lambda x: do.estimate(x.reshape(-1, 2)),
    "`maxent`, `SampleMoments`": lambda x: do.maxent(
        HALF_LINE, do.SampleMoments(x, [np.sqrt, np.log])
    ),
}


def asked(fit):
    tail, x = do.Probability(4, np.inf), np.linspace(0.1, 6, 50)
    return {
        "`standard_error`": lambda: fit.standard_error(tail, "delta"),
        "`interval`, profile": lambda: fit.interval(tail, method="profile"),
        "`interval`, bootstrap": lambda: fit.interval(tail, method="bootstrap", rng=0),
        "`band`": lambda: fit.band(x, rng=0),
        "`summary`": fit.summary,
    }


def evaluations(density):
    return {
        "`pdf`": density.pdf,
        "`cdf`": density.cdf,
        "`ppf`": lambda x: density.ppf(x / 12),
        "`rvs`": lambda x: density.rvs(np.shape(x), rng=0),
    }


def milliseconds(job, argument=None, repeats=3):
    found = 1000 * race([job], [argument], repeats)[0][0]
    return f"{found:,.0f}" if found >= 10 else f"{found:.2g}"


def main():
    small, large = sample(SMALL), sample(LARGE)
    header("fit, ms", f"n = {SMALL}", f"n = {LARGE:,}")
    for name, job in FITS.items():
        row(name, milliseconds(job, small, 5), milliseconds(job, large, 1))
    questions = [asked(FITS["`LogSpline()`"](x)) for x in (small, large)]
    for name in questions[0]:
        row(name, *(milliseconds(lambda _, f=each[name]: f(), repeats=1) for each in questions))
    header("call, ms", "one point", f"{LARGE:,} points")
    density = do.estimate(small, HALF_LINE).density
    for name, job in evaluations(density).items():
        row(name, milliseconds(job, 1.5, 200), milliseconds(job, large, 1))
    moments, tail = (do.Mean() == 0, do.Variance() == 1), do.Probability(3, np.inf)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "density.json")
        others = {
            "`mean`": lambda _: density.mean(),
            "`distance`, Hellinger": lambda _: do.distance(density, TRUTH, "hellinger"),
            "`distance`, hypo": lambda _: do.distance(density, TRUTH, "hypo"),
            "`save` and `load`": lambda _: density.save(path) or do.load(path),
            "`bounds` on a probability": lambda _: do.bounds(tail, *moments),
            "The same, `Unimodal()`": lambda _: do.bounds(tail, *moments, do.Unimodal()),
            "`bounds` on a quantile": lambda _: do.bounds(do.Quantile(0.95), *moments),
        }
        for module in "dens_opt", "scipy.stats":
            command = [sys.executable, "-c", f"import {module}"]
            others[f"Python's start and `import {module}`"] = lambda _, c=command: subprocess.run(c)
        header("call", "ms")
        for name, job in others.items():
            row(name, milliseconds(job))


if __name__ == "__main__":
    main()
