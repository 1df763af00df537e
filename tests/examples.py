"""One density with two humps on [0, 4], and the problems that several test files pose about it."""

from functools import cache

import numpy as np

import dens_opt as do

EDGES = np.linspace(0, 4, 9)
SUPPORT = do.Support(0, 4)


def log_humps(x):
    humps = 0.5 * np.exp(-3.1 * (x - 1.1) ** 2) + 0.34 * np.exp(-4.1 * (x - 2.9) ** 2)
    return np.log(humps + 0.05)


_x = np.linspace(0, 4, 4001)
_mass = np.exp(log_humps(_x)).cumsum()
DATA = np.interp((np.arange(120) + 0.5) / 120, _mass / _mass[-1], _x)

BASES = {
    "Spline": do.Spline(cells=8),
    "LogSpline": do.LogSpline(cells=8, span=(0, 4)),
    "Fourier": do.Fourier(terms=8),
}
# Both pull towards the two humps, so that the same constraints bind under each.
OBJECTIVES = {
    "likelihood": do.LogLikelihood(DATA),
    "entropy": do.Entropy() + do.Expectation(log_humps),
}


def problem(basis, objective, *constraints):
    return do.Problem(BASES[basis], OBJECTIVES[objective], [SUPPORT, *constraints])


@cache
def solved(basis, objective, *constraints):
    return problem(basis, objective, *constraints).solve()


def powers(*values):
    """E X, E X², ... equal these."""
    return [do.Moment(k) == value for k, value in enumerate(values, 1)]
