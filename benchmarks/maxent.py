"""`maxent` beside scipy-maxentropy, from power moments on [0, 1].

docs/benchmarks.md gives the method and the figures.
"""

import warnings
from functools import partial

import numpy as np
from scipy import special, stats
from scipy_maxentropy.maxentropy import Model
from timing import header, race, row

import dens_opt as do

COUNTS = (4, 6, 8, 10, 12)
TRUTHS = {
    "Ramp": stats.beta(2, 1).pdf,
    "Beta(2, 5)": stats.beta(2, 5).pdf,
    "Two humps": lambda x: (stats.beta.pdf(x, 3, 9) + stats.beta.pdf(x, 12, 4)) / 2,
}


def gauss(nodes):
    x, weights = special.roots_legendre(nodes)
    return (x + 1) / 2, weights / 2


GRID, GRID_WEIGHTS = gauss(200)
CHECK, CHECK_WEIGHTS = gauss(500)


def moments(pdf, count):
    """Of order 0 to `count`, by a rule that neither side uses."""
    return np.vander(CHECK, count + 1, increasing=True).T @ (CHECK_WEIGHTS * pdf(CHECK))


def ours(targets):
    known = (do.Moment(k) == value for k, value in enumerate(targets, 1))
    return do.maxent(do.Support(0, 1), *known).density.pdf


def theirs(targets):
    """BFGS with no tolerance, so that it stops only when it can get no further."""
    model = Model([partial(pow, exp=k) for k in range(1, len(targets) + 1)], GRID)
    model.priorlogprobs = np.log(GRID_WEIGHTS)
    model.tol, model.maxiter = 0, 10_000
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.fit(targets, algorithm="BFGS")
    exponent = np.polynomial.Polynomial([-model.lognormconst(), *model.params])
    return lambda x: np.exp(exponent(x))


def main():
    header("truth", "moments", "ms", "speed-up", "worst residual")
    for name, truth in TRUTHS.items():
        for count in COUNTS:
            targets = moments(truth, count)
            seconds, results = race([ours, theirs], [targets[1:]], repeats=5)
            residuals = [np.abs(moments(pdf, count) - targets).max() for (pdf,) in results]
            row(
                name,
                count,
                " / ".join(f"{1e3 * each:.1f}" for each in seconds),
                f"{seconds[1] / seconds[0]:.1f}",
                " / ".join(f"{each:.0e}" for each in residuals),
            )


if __name__ == "__main__":
    main()
