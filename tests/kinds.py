"""A fit of every kind: each basis, coordinate and tail, lattices, priors and users' functions.

The functions have names, so that the fits pickle.
"""

import math
from functools import cache, partial

import numpy as np
from scipy import stats

import dens_opt as do
from dens_opt.extend import FunctionBasis

X = stats.gamma(3).ppf((np.arange(60) + 0.5) / 60)
HEAVY = stats.t(2).ppf((np.arange(80) + 0.5) / 80)
COUNTS = stats.poisson(4).ppf((np.arange(60) + 0.5) / 60)
POSITIVE, BOX, WHOLE = do.Support(0, np.inf), do.Support(0, 12), do.Support(0, np.inf, step=1)


class Polynomials(FunctionBasis):
    def functions(self, t, derivative):
        members = (np.polynomial.Legendre.basis(k, domain=[0, 1]) for k in range(7))
        return np.column_stack([p.deriv(derivative)(t) for p in members])


class LogPolynomials(Polynomials):
    log = True


def identity(x):
    return x


def log_below_one(x):
    return np.log(1 - x)


def log_above_tenth(x):
    return np.log(x - 0.1)


def log_below_seven_tenths(x):
    return np.log(0.7 - x)


def log_square(x):
    return np.log1p(x * x)


def cusp(x):
    return np.sqrt(np.abs(x - 1))


def kink(x):
    return np.abs(x - 1.3)


def jump(x):
    return 1.0 * (x > 2)


def is_seven(x):
    return 1.0 * (x == 7)


def parity(x):
    return x % 2


def bell(x):
    return np.exp(-x * x / 2)


def holed(x):
    return 1.0 * (np.abs(x - 5) > 1)


def hump(x):
    """NaN far beyond the mass, where the square overflows."""
    return x * x * np.exp(-x)


def likely(basis, *constraints, data=X):
    return do.Problem(basis, do.LogLikelihood(data), constraints).solve()


def with_prior(prior, *constraints):
    """The prior may be the name of another kind."""
    return lambda: do.maxent(*constraints, prior=fit(prior).density if prior in BUILT_IN else prior)


def decay(alpha, x):
    return np.exp(-alpha * x)


def laplace_moments():
    alphas = 1.5 / np.arange(1, 9)
    return do.maxent(POSITIVE, *(do.Laplace(a) == np.exp(-a * X).mean() for a in alphas))


def means(*pairs):
    return [do.Expectation(g) == value for g, value in pairs]


BUILT_IN = {
    "steps": partial(likely, do.Spline(cells=6, degree=0), BOX),
    "cubic": partial(likely, do.Spline(cells=6), BOX),
    "grenander": partial(likely, do.Spline(degree=0, knots="data"), POSITIVE, do.Decreasing()),
    "log-concave": partial(likely, do.LogSpline(degree=1, knots="data"), do.LogConcave()),
    "log steps": partial(likely, do.LogSpline(cells=4, degree=0), BOX),
    "two tails": partial(likely, do.LogSpline()),
    "one tail": partial(likely, do.LogSpline(), POSITIVE),
    "fourier": partial(likely, do.Fourier(terms=6), BOX),
    "adaptive": partial(likely, do.Fourier(terms=3, frequencies="adaptive"), BOX),
    "wavelet": partial(likely, do.Wavelet("db4", level=1), BOX),
    "haar": partial(likely, do.Wavelet("haar", level=2), BOX),
    "kernel": partial(likely, do.Kernel(), BOX),
    "mixture": partial(likely, do.Kernel(centers=X[::8], bandwidth=0.9)),
    **{
        name: partial(likely, do.LogSpline(coordinate=name), POSITIVE)
        for name in ("log", "sqrt", "cbrt")
    },
    "mirrored log": partial(likely, do.LogSpline(coordinate="log"), do.Support(-np.inf, 12)),
    "logit": partial(likely, do.LogSpline(coordinate="logit"), BOX),
    "asinh": partial(likely, do.LogSpline(coordinate="asinh"), data=HEAVY),
    "estimate": partial(do.estimate, X, POSITIVE, do.Mean() <= 2.8),
    "censored": partial(do.estimate, do.Sample(X.clip(0, 5), np.where(X > 5, np.inf, X)), POSITIVE),
    "far away": partial(do.estimate, 1e9 + X),
    "normal": partial(do.maxent, do.Mean() == 3, do.Variance() == 4),
    "broken": partial(
        do.maxent, POSITIVE, do.Mean() == 2, do.Probability(1, 2) == 0.4, do.StopLoss(4) == 0.2
    ),
    "laplace": laplace_moments,
    "two laplace": partial(do.maxent, BOX, do.Laplace(1) == 1 / 8, do.Laplace(0.5) == 0.3),
    "shaped maxent": partial(do.maxent, do.Support(0, 1), do.Mean() == 0.4, do.Pdf() <= 1.4),
    "die": partial(do.maxent, do.Support(1, 6, step=1), do.Mean() == 4.5),
    "geometric": partial(do.maxent, WHOLE, do.Mean() == 3, do.Probability(4, np.inf) == 0.3),
    "listed": partial(do.maxent, do.Support(points=[0.1, 0.5, 2, 7]), do.Mean() == 2),
    "counts": partial(do.estimate, COUNTS, WHOLE),
    "counts in asinh": partial(likely, do.LogSpline(coordinate="asinh"), WHOLE, data=COUNTS),
}
USERS = {
    "own basis": partial(likely, Polynomials(), BOX),
    "own log basis": partial(likely, LogPolynomials(), BOX),
    "gamma": partial(likely, do.LogLinear([identity, np.log]), POSITIVE),
    "pole": partial(do.maxent, POSITIVE, do.Mean() == 0.5, *means((np.log, -1.9))),
    "beta": partial(do.maxent, do.Support(0, 1), *means((np.log, -1.2), (log_below_one, -0.9))),
    "shifted beta": partial(
        do.maxent,
        do.Support(0.1, 0.7),
        *means((log_above_tenth, -1.6), (log_below_seven_tenths, -1.4)),
    ),
    "student": partial(do.maxent, *means((log_square, 0.6))),
    "kink": partial(do.maxent, *means((kink, 1))),
    "jump": partial(do.maxent, POSITIVE, do.Mean() == 2, *means((jump, 0.5))),
    "waves": partial(do.maxent, do.Mean() == 0, do.Moment(2) == 1, *means((np.sin, 0.1))),
    "scalar function": partial(do.maxent, do.Moment(2) == 1, *means((math.atan, 0.3))),
    "overflow": partial(do.maxent, POSITIVE, do.Mean() == 2, *means((hump, 0.35))),
    "cusp": partial(do.maxent, do.Support(0, 3), *means((cusp, 0.7))),
    "own laplace": partial(
        do.maxent,
        POSITIVE,
        *means(*((partial(decay, a), (1 + a) ** -3.0) for a in (1.5, 0.75, 0.5, 0.3))),
        do.Mean() <= 3,
    ),
    "sample moments": lambda: do.maxent(POSITIVE, do.SampleMoments(X, [identity, np.sqrt])),
    "normal prior": with_prior(stats.norm(1, 2), do.Mean() == 3),
    "lognormal prior": with_prior(stats.lognorm(0.5), do.Mean() == 1),
    "cauchy prior": with_prior(stats.cauchy(), do.Probability(0, np.inf) == 0.7),
    "new prior": with_prior(stats.truncate(stats.Normal(), -1, 3), do.Mean() == 1),
    "function prior": with_prior(bell, do.Mean() == 1),
    "holed prior": with_prior(holed, do.Support(0, 10), do.Mean() == 4),
    "density prior": with_prior("cubic", do.Mean() == 3.5),
    "estimate prior": with_prior("estimate", do.Mean() == 2.5),
    "poisson prior": with_prior(stats.poisson(3), do.Mean() == 4),
    "spike": partial(do.maxent, WHOLE, do.Mean() == 20, *means((is_seven, 0.2))),
    "parity": partial(do.maxent, WHOLE, do.Mean() == 3, *means((parity, 0.2))),
    "tenths": partial(do.maxent, do.Support(0.1, 5, step=0.1), *means((np.log, 0.3))),
}
KINDS = BUILT_IN | USERS


@cache
def fit(name):
    return KINDS[name]()


def points(density):
    """The bulk, round numbers where jumps are, both far tails and the approach to each end."""
    tail = np.geomspace(1e-250, 0.01, 60)
    bulk = density.ppf(np.linspace(0.001, 0.999, 301))
    steps = np.geomspace(1e-280, 1e100, 400)
    ends = [end + way * steps for end in (*density.support(), 0.0) for way in (-1, 1)]
    round_numbers = np.arange(-40, 400) / 2
    x = np.concatenate([bulk, density.ppf(tail), density.isf(tail), round_numbers, *ends])
    return np.unique(np.append(x[np.isfinite(x)], density.support()))
