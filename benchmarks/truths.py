"""Known densities to estimate, in two halves of like difficulty: one for tuning, one held out."""

import zlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import stats

import dens_opt as do


class Mixture:
    """A mixture of (weight, law) pairs."""

    def __init__(self, *parts):
        self.weights, self.laws = zip(*parts, strict=True)

    def support(self):
        ends = [law.support() for law in self.laws]
        return np.min(ends), np.max(ends)

    def pdf(self, x):
        return sum(w * law.pdf(x) for w, law in zip(self.weights, self.laws, strict=True))

    def rvs(self, size, random_state):
        draws = [law.rvs(size=size, random_state=random_state) for law in self.laws]
        return np.choose(random_state.choice(len(draws), size, p=self.weights), draws)


@dataclass
class Truth:
    name: str
    law: object
    shape: list = field(default_factory=list)  # true shape constraints

    @property
    def support(self):
        return tuple(map(float, self.law.support()))

    def sample(self, n, replicate):
        rng = np.random.default_rng([zlib.crc32(self.name.encode()), n, replicate])
        return self.law.rvs(size=n, random_state=rng)

    @cached_property
    def quadrature(self):
        """Gauss nodes and weights on the whole line. Cells follow the quantiles of each part of
        the law, end at its jumps, and widen geometrically away from its ends."""
        laws = getattr(self.law, "laws", [self.law])
        tail = np.geomspace(1e-7, 0.02, 100 // len(laws))
        levels = np.r_[0, tail, np.linspace(0, 1, 240 // len(laws) + 1)[1:-1], 1 - tail, 1]
        edges = np.concatenate([law.ppf(levels) for law in laws])
        edges = edges[np.isfinite(edges)]
        steps = np.ptp(laws[0].ppf([0.25, 0.75])) * np.geomspace(1e-3, 1e3, 35)
        edges = np.unique(np.r_[edges.min() - steps, edges, edges.max() + steps])
        nodes, weights = np.polynomial.legendre.leggauss(4)
        half = np.diff(edges)[:, None] / 2
        return (edges[:-1, None] + half * (nodes + 1)).ravel(), (half * weights).ravel()

    @cached_property
    def heights(self):
        with np.errstate(all="ignore"):
            return self.law.pdf(self.quadrature[0])

    def errors(self, pdf):
        """The squared Hellinger distance and the integrated squared error of a density."""
        (nodes, weights), f = self.quadrature, self.heights
        g = np.maximum(pdf(nodes), 0)
        return float(1 - weights @ np.sqrt(f * g)), float(weights @ (f - g) ** 2)


def normals(*parts):
    return Mixture(*((weight, stats.norm(mean, sd)) for weight, mean, sd in parts))


TUNING = [
    Truth("exponential", stats.expon(), [do.Decreasing()]),
    Truth("lognormal(0.5)", stats.lognorm(0.5), [do.Unimodal()]),
    Truth("normal(10,1)", stats.norm(10, 1), [do.LogConcave()]),
    Truth("beta(2,5)", stats.beta(2, 5), [do.LogConcave()]),
    Truth("t(4)", stats.t(4), [do.Unimodal()]),
    Truth("bimodal", normals((0.5, -1, 2 / 3), (0.5, 1, 2 / 3))),
    Truth("laplace", stats.laplace(), [do.LogConcave()]),
    Truth("lomax(1.5)", stats.lomax(1.5), [do.Decreasing()]),
    Truth("step", Mixture((0.6, stats.uniform()), (0.4, stats.uniform(0, 0.3))), [do.Decreasing()]),
    Truth("two gammas", Mixture((0.6, stats.gamma(2)), (0.4, stats.gamma(40, scale=0.2)))),
    Truth("weibull(4)", stats.weibull_min(4), [do.LogConcave()]),
]
HELD_OUT = [
    Truth("half-normal", stats.halfnorm(), [do.Decreasing()]),
    Truth("lognormal(1)", stats.lognorm(1), [do.Unimodal()]),
    Truth("gumbel", stats.gumbel_r(), [do.LogConcave()]),
    Truth("gamma(2)", stats.gamma(2), [do.LogConcave()]),
    Truth("cauchy", stats.cauchy(), [do.Unimodal()]),
    Truth("trimodal", normals((0.4, -3, 0.8), (0.35, 0, 0.6), (0.25, 3, 0.7))),
    Truth("triangular", stats.triang(0.25), [do.LogConcave()]),
    Truth("log-logistic(2)", stats.fisk(2), [do.Unimodal()]),
    Truth("ledge", Mixture((0.6, stats.expon()), (0.4, stats.uniform())), [do.Decreasing()]),
    Truth("two betas", Mixture((0.6, stats.beta(3, 9)), (0.4, stats.beta(12, 4)))),
    Truth("beta(3,1)", stats.beta(3, 1), [do.Increasing()]),
]
