"""A random call of `maxent`, `bounds` or `estimate`, or a classical fit, for each seed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import stats

import dens_opt as do
from tests.fuzz import knowledge
from tests.fuzz.cases import SOLVED, WRONG, Case
from tests.fuzz.knowledge import TOLERANCE, Quantity
from tests.fuzz.objectives import Objective
from tests.fuzz.truths import draw_truth, pick

NO_OBJECTIVE = Objective([], "none")


@dataclass(frozen=True)
class Recipe(Case):
    call: Callable
    """It takes the constraints."""

    mass_may_escape = False

    def work(self):
        known = [each.constraint for each in self.known]
        return self.call(self.truth.support(), *known, *self.contradiction)


class Maxent(Recipe):
    """The constraints hold, the value is the entropy, and the truth's is no greater."""


class Estimate(Recipe):
    """The constraints hold, and the mass is 1."""

    def _judged(self, fit):
        return super()._judged(replace(fit, value=0.0))


class Bounds(Recipe):
    """The truth's value lies between the ends."""

    @np.errstate(all="ignore")
    def _judged(self, found):
        quantity = self.objective.parts[0][1]
        value = float(quantity.measure(self.gauge))
        lower, upper = ((end - quantity.shift) / quantity.factor for end in found)
        allowed = (TOLERANCE + 100 * self.truth.frame.blur) * max(abs(value), 1)
        if not lower - allowed <= value <= upper + allowed:
            return WRONG, f"{value} is outside [{lower}, {upper}]"
        return SOLVED, "bounds"


@dataclass(frozen=True)
class Classical(Recipe):
    """The fit is SciPy's maximum likelihood estimate."""

    support: tuple[float, float]
    best: object
    x: np.ndarray

    def work(self):
        return self.call(do.Support(*self.support))

    def _judged(self, fit):
        value = self.best.logpdf(self.x).mean()
        if not -TOLERANCE <= value - fit.value <= fit.gap + TOLERANCE:
            return WRONG, f"the value is {value}, not {fit.value}"
        miss = np.abs(fit.density.cdf(self.x) - self.best.cdf(self.x)).max()
        if not miss <= np.sqrt((fit.gap + TOLERANCE) / 2):  # Pinsker's inequality
            return WRONG, f"the cdf is missed by {miss:.3g}"
        return SOLVED, fit.status


@np.errstate(all="ignore")
def draw_recipe(seed):
    rng = np.random.default_rng(seed)
    kinds = {_maxent: 30, _bounds: 30, _estimate: 25, _classical: 15}
    return pick(rng, kinds, kinds.values())(rng)


def _truth(rng):
    while True:
        truth = replace(draw_truth(rng), stated=None, flat_ends=False)
        if np.isfinite((gauge := truth.gauge()).mass):
            return truth, gauge


def _bound(quantity, rng, truth, gauge):
    found = quantity(rng, truth, gauge)
    return found and knowledge.bounded(rng, found, gauge)


MOMENTS = {
    partial(_bound, knowledge.moment): 50,
    knowledge.quantile: 9,
    knowledge.sample_moments: 3,
}
SHAPES = {knowledge.shape: 24}
OTHERS = {
    knowledge.curve: 8,
    partial(_bound, knowledge.smoothness): 4,
    partial(_bound, knowledge.distance): 2,
}


def _known(rng, truth, gauge, kinds):
    count = pick(rng, range(6), [1, 4, 5, 4, 2, 1])
    drawn = (pick(rng, kinds, kinds.values())(rng, truth, gauge) for _ in range(count))
    return [each for each in drawn if each]


def _clash(rng, truth, gauge):
    return knowledge.contradiction(rng, truth, gauge) if rng.random() < 0.1 else []


def _terms(constraints):
    return [term for constraint in constraints for term in constraint.walk()]


def _maxent(rng):
    truth, gauge = _truth(rng)
    known = _known(rng, truth, gauge, MOMENTS | SHAPES | OTHERS)
    if not truth.frame.finite:  # The supremum is attained if the highest power is bounded above.
        terms = _terms(each.constraint for each in known)
        high = any(
            isinstance(term, do.Variance | do.SampleMoments) or getattr(term, "k", 0) in (2, 3, 4)
            for term in terms
        )
        known.append(knowledge.bounded(rng, knowledge.spread(truth, 6 if high else 2), gauge))
    entropy = knowledge.entropy(rng, truth)
    call = partial(do.maxent, prior=entropy.term.prior and entropy.term.prior.source)
    objective = Objective([(1, entropy)], "entropy")
    return Maxent(truth, gauge, objective, known, _clash(rng, truth, gauge), call)


def _bounds(rng):
    while True:
        truth, gauge = _truth(rng)
        frame, p = truth.frame, pick(rng, [0.01, 0.1, 0.5, 0.75, 0.99])
        quantile = Quantity(do.Quantile(p), lambda g, p=p: g.quantile(p), frame.scale, frame.offset)
        quantity = quantile if rng.random() < 0.15 else knowledge.moment(rng, truth, gauge)
        known = _known(rng, truth, gauge, MOMENTS | SHAPES)
        clash = _clash(rng, truth, gauge)
        terms = _terms([quantity.term, *(each.constraint for each in known)])
        if not frame.finite and do.Expectation in map(type, terms):  # Its g is only sampled.
            known.append(knowledge.bounded(rng, knowledge.spread(truth), gauge))
        if _bounds_takes(frame, quantity.term, [each.constraint for each in known] + clash):
            objective = Objective([(1, quantity)], "bounds")
            return Bounds(truth, gauge, objective, known, clash, partial(do.bounds, quantity.term))


def _bounds_takes(frame, functional, constraints):
    """One whole shape at most, not on infinitely many points, and at most two unknowns."""
    terms = _terms([functional, *constraints])
    shapes = [c for c in constraints if not c.bounds]
    whole = do.Increasing, do.Decreasing, do.Convex, do.Unimodal
    unknowns = {term.p for term in terms if isinstance(term, do.TailMean)}
    unknowns |= {type(term) for term in terms if isinstance(term, do.Variance | do.Unimodal)}
    return (
        all(type(c) in whole and np.isinf(c.region).all() for c in shapes)
        and len(shapes) <= (frame.finite or not frame.discrete)
        and not any(isinstance(term, do.Entropy) for term in terms)
        and len(unknowns) <= 2
    )


def _estimate(rng):
    truth, gauge = _truth(rng)
    frame, t = truth.frame, gauge.draw(rng, int(5 * 20_000 ** (rng.random() ** 2)))
    ways = {"exact": 70, "tied": 8, "rounded": 6, "censored": 8, "weighted": 8}
    way = "exact" if frame.discrete else pick(rng, ways, ways.values())
    step = np.subtract(*np.quantile(t, [0.75, 0.25])) * 10 ** rng.uniform(-2.5, -0.7)
    if way in ("tied", "rounded"):
        t = ((np.floor(t / step) + 0.5) * step).clip(*frame.support)
    data = x = frame.x(t)
    if way == "rounded":
        data = do.Sample.rounded(x, step * frame.scale)
    elif way == "censored":
        limit = np.quantile(x, rng.uniform(0.5, 0.95))
        data = do.Sample(np.minimum(x, limit), np.where(x > limit, np.inf, x))
    elif way == "weighted":
        data = do.Sample(x, weights=rng.lognormal(0, 1, x.size))
    known = _known(rng, truth, gauge, MOMENTS | {knowledge.shape: 60} | OTHERS)
    clash = _clash(rng, truth, gauge)
    return Estimate(truth, gauge, NO_OBJECTIVE, known, clash, partial(do.estimate, data))


def _classical(rng):
    scale = 10 ** rng.uniform(-9, 9) if rng.random() < 0.6 else 1.0
    a, b = 10 ** rng.uniform(-0.7, 1.7, 2)
    half, placed = (0, np.inf), {"floc": 0}
    family, shapes, features, support, fixed = pick(
        rng,
        [
            (stats.gamma, [a], [lambda x: x, np.log], half, placed),
            (stats.invgauss, [1 / a], [lambda x: x, lambda x: 1 / x], half, placed),
            (stats.lognorm, [0.8 * a**-0.5], [np.log, lambda x: np.log(x) ** 2], half, placed),
            (stats.pareto, [a + 0.3], [np.log], (scale, np.inf), placed | {"fscale": scale}),
            # Floats cannot follow a steep pole at an upper end.
            (
                stats.beta,
                [a, b + 0.5],
                [np.log, lambda x: np.log(scale - x)],
                (0, scale),
                placed | {"fscale": scale},
            ),
        ],
    )
    size = int(5 * 20_000 ** (rng.random() ** 2))
    x = family.rvs(*shapes, scale=scale, size=size, random_state=rng)
    x = x[(x > support[0]) & (x < support[1])]
    basis = do.LogLinear(features, (lambda x: x**-1.5) if family is stats.invgauss else None)

    def call(support):
        return do.Problem(basis, do.LogLikelihood(x), [support]).solve()

    best = family(*family.fit(x, **fixed))
    return Classical(None, None, NO_OBJECTIVE, [], [], call, support, best, x)
