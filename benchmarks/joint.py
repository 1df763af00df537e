"""`estimate` in two dimensions beside R's ks, and the memory of large joint fits.

Needs Rscript with ks: on Debian, `apt-get install r-cran-ks`.
"""

import multiprocessing
import resource
import time
from functools import cached_property

import numpy as np
from r import r_function, timed
from scipy import stats
from timing import header, row

import dens_opt as do

SIZES, REPLICATES = (20, 200, 1000), 10
KS = "kde(matrix(x, ncol = 2, byrow = TRUE), eval.points = matrix(at, ncol = 2, byrow = TRUE))"


class Copulas:
    """A mixture of (weight, correlation, first marginal, second marginal), each a normal copula."""

    def __init__(self, *parts):
        self.weights, self.parts = [part[0] for part in parts], [part[1:] for part in parts]
        ends = np.array([[law.support() for law in part[1:]] for part in self.parts])
        self.box = ends[:, :, 0].min(axis=0), ends[:, :, 1].max(axis=0)

    def _placed(self, u):
        for rho, first, second in self.parts:
            scores = u[:, 0], rho * u[:, 0] + np.sqrt(1 - rho**2) * u[:, 1]
            levels = stats.norm.cdf(scores).clip(1e-15, 1 - 1e-15)
            yield np.column_stack([first.ppf(levels[0]), second.ppf(levels[1])])

    def rvs(self, size, random_state):
        draws = np.array(list(self._placed(random_state.normal(size=(size, 2)))))
        return draws[random_state.choice(len(draws), size, p=self.weights), np.arange(size)]

    def pdf(self, x):
        total = 0
        for weight, (rho, first, second) in zip(self.weights, self.parts, strict=True):
            levels = np.clip([first.cdf(x[:, 0]), second.cdf(x[:, 1])], 1e-15, 1 - 1e-15)
            a, b = stats.norm.ppf(levels)
            copula = stats.norm.pdf(b, rho * a, np.sqrt(1 - rho**2)) / stats.norm.pdf(b)
            total += weight * copula * first.pdf(x[:, 0]) * second.pdf(x[:, 1])
        return total

    @cached_property
    def rule(self):
        """Nodes, and weights w such that ∫√(f g) = Σ w √g: a trapezoid rule in normal scores."""
        u = np.linspace(-5, 5, 51)
        u = np.column_stack([each.ravel() for each in np.meshgrid(u, u)])
        u = u[np.hypot(*u.T) < 5.2]
        masses = np.exp(-(u**2).sum(axis=1) / 2)
        nodes = np.vstack(list(self._placed(u)))
        return nodes, np.kron(self.weights, masses / masses.sum()) / np.sqrt(self.pdf(nodes))


N = stats.norm
TRUTHS = {
    "normal, correlation 0.9": Copulas((1, 0.9, N(), N(100, 20))),
    "skewed: gamma and lognormal": Copulas((1, 0.5, stats.gamma(2), stats.lognorm(0.6))),
    "skewed: two Gumbels": Copulas((1, -0.6, stats.gumbel_r(), stats.gumbel_r())),
    "exponential and normal": Copulas((1, 0.4, stats.expon(), N())),
    "bounded: two betas": Copulas((1, 0.6, stats.beta(2, 5), stats.beta(3, 1.5))),
    "bounded: uniform": Copulas((1, 0, stats.uniform(), stats.uniform())),
    "heavy: two t(4)": Copulas((1, 0.5, stats.t(4), stats.t(4))),
    "two modes, apart": Copulas(
        (0.6, 0.3, N(-1.5, 0.6), N(-1, 0.7)), (0.4, -0.4, N(1.5, 0.7), N(1.5, 0.6))
    ),
    "two modes, touching": Copulas(
        (0.5, 0, N(-1, 2 / 3), N(0, 2 / 3)), (0.5, 0, N(1, 2 / 3), N(0, 2 / 3))
    ),
}


def hellinger(heights, truth):
    return 1 - truth.rule[1] @ np.sqrt(np.maximum(heights, 0))


def accuracy():
    header("truth", *(f"n = {n:,}" for n in SIZES), "failed")
    ratios = []
    with r_function(["ks"], "x, at", f"{KS}$estimate") as ks:
        for seed, (name, truth) in enumerate(TRUTHS.items()):
            nodes, support = truth.rule[0], do.Support(*truth.box)
            methods = {
                "ours": lambda x, at=nodes, box=support: do.estimate(x, box).density.pdf(at),
                "ks": lambda x, at=nodes: ks(x, at),
            }
            found = do.study({name: truth}, methods, SIZES, REPLICATES, {"error": hellinger}, seed)
            errors = {(m["estimator"], m["n"]): 1000 * m["error"] for m in found.means}
            cells = (f"{errors['ours', n]:.1f} / {errors['ks', n]:.1f}" for n in SIZES)
            row(name, *cells, len(found.failures))
            ratios.append([errors["ks", n] / errors["ours", n] for n in SIZES])
    means = (f"{each:.2f}" for each in stats.gmean(ratios))
    row(f"ks / dens_opt: {stats.gmean(ratios, axis=None):.2f} in all", *means, "")


def speed(n=1000):
    header("truth", "ms", "speed-up")
    with r_function(["ks"], "x", timed("kde(matrix(x, ncol = 2, byrow = TRUE))")) as ks:
        for name, truth in list(TRUTHS.items())[::2]:
            pairs = []
            for seed in range(4):
                x, start = truth.rvs(n, np.random.default_rng(seed)), time.perf_counter()
                do.estimate(x, do.Support(*truth.box))
                pairs.append((time.perf_counter() - start, ks(x)[0]))
            ours, theirs = np.median(pairs[1:], axis=0)
            row(name, f"{1e3 * ours:.0f} / {1e3 * theirs:.0f}", f"{theirs / ours:.1f}")


def peak(name, shape):
    x, start = np.random.default_rng(0).gamma(5, size=shape).cumsum(axis=1), time.perf_counter()
    if name == "estimate":
        do.estimate(x)
    else:
        do.Problem(getattr(do, name)(), do.LogLikelihood(x)).solve()
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def memory():
    header("fit", "data", "seconds", "peak of the process, GiB")
    for shape in (1_000_000, 2), (10_000, 3):
        for name in "estimate", "LogSpline", "Spline":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                seconds, size = pool.apply(peak, (name, shape))
            row(f"`{name}`", f"{shape[0]:,} × {shape[1]}", f"{seconds:.1f}", f"{size:.2f}")


if __name__ == "__main__":
    accuracy()
    speed()
    memory()
