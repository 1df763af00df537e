"""Wets's three experiments, each over many samples where he shows one.

He gives neither the lognormal's parameters nor the sizes of his bases, so these are our choices.
A fit that fails is counted and left out; a ratio compares the samples on which both succeeded.
"""

import warnings

import numpy as np
from scipy import stats
from timing import header, row
from truths import Truth

import dens_opt as do

REPLICATES = 30
EXPONENTIAL = Truth("exponential", stats.expon(), [do.Decreasing()])
LOGNORMAL = Truth("lognormal(0.5)", stats.lognorm(0.5), [do.Unimodal()])
NORMAL = Truth("normal(10,1)", stats.norm(10, 1), [do.LogConcave()])
EXPERIMENTS = [  # truth, observations, the features of its parametric class
    *((EXPONENTIAL, n, [lambda x: x]) for n in (200, 5, 1)),
    (LOGNORMAL, 25, [np.log, lambda x: np.log(x) ** 2]),
    (NORMAL, 5, [lambda x: x, np.square]),
]


def kernel(x):
    """A Gaussian kernel estimate with Silverman's rule, as R's density() has by default.

    R has no rule for one observation; this takes the scale to be its size, as R does for ties.
    """
    scale = min(x.std(ddof=1), stats.iqr(x) / 1.34) if x.size > 1 else abs(x[0])
    return lambda at: stats.norm.pdf(at[:, None], x, 0.9 * scale * x.size**-0.2).mean(axis=1)


def variants(truth, n, features):
    """Each variant's name, and its function from a sample to a density."""
    support, size = do.Support(*truth.support), 6 if n > 25 else 3

    def solve(basis, *shape):
        return lambda x: (
            do.Problem(basis, do.LogLikelihood(x), [support, *shape]).solve().density.pdf
        )

    fourier, spline = do.Fourier(size), do.LogSpline(cells=size)
    return {
        "kernel": kernel,
        "Fourier, support only": solve(fourier),
        "Fourier, adaptive wave numbers": solve(do.Fourier(size, frequencies="adaptive")),
        "Fourier, with the shape": solve(fourier, *truth.shape),
        "LogSpline, support only": solve(spline),
        "LogSpline, with the shape": solve(spline, *truth.shape),
        "parametric": solve(do.LogLinear(features)),
        "estimate, support only": lambda x: do.estimate(x, support).density.pdf,
        "estimate, with the shape": lambda x: do.estimate(x, support, *truth.shape).density.pdf,
    }


def squared_error(truth, method, x):
    try:
        with warnings.catch_warnings(action="ignore"):
            return truth.errors(method(x))[1]
    except (ValueError, do.ConvergenceError, do.InfeasibleError, do.UnboundedError):
        return np.nan


def main():
    for truth, n, features in EXPERIMENTS:
        samples = [truth.sample(n, i) for i in range(REPLICATES)]
        base = np.array([squared_error(truth, kernel, x) for x in samples])
        title = f"{truth.name}, n = {n}: integrated squared error"
        header(title, "mean", "median", "mean / kernel's", "median / kernel's", "failed")
        for name, method in variants(truth, n, features).items():
            errors = np.array([squared_error(truth, method, x) for x in samples])
            good, cells = np.isfinite(errors), ["–"] * 4
            if good.any():
                own, its = ([np.mean(e[good]), np.median(e[good])] for e in (errors, base))
                cells = [f"{value:.3g}" for value in (*own, *np.divide(own, its))]
            row(name, *cells, np.sum(~good))


if __name__ == "__main__":
    main()
