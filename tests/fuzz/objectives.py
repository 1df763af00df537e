"""Random objectives and their data, each with its independent value."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import stats

import dens_opt as do
from tests.fuzz import knowledge
from tests.fuzz.knowledge import Known, Quantity
from tests.fuzz.truths import pick

MOST = 1_000_000
MOST_OWN_INTERVALS = 1000  # rows that are censored each in its own way
MOST_KNOTS = 1500


@dataclass(frozen=True)
class Objective:
    parts: list[tuple[float, Quantity]]
    """Each weight is in the units of t."""
    label: str
    values: np.ndarray = field(default_factory=lambda: np.empty(0))
    """The distinct exact observations, as values of t."""
    needs: tuple[Known, ...] = ()

    @property
    def term(self):
        terms = [q.term if w == q.factor else w / q.factor * q.term for w, q in self.parts]
        return sum(terms[1:], terms[0])

    def value(self, gauge):
        """In the product's units, and by how much that may be off."""
        found = [(w * q.measure(gauge), w / q.factor * q.shift, q.error) for w, q in self.parts]
        allowed = sum(
            knowledge.TOLERANCE * max(abs(value), 1) + 5 * error * abs(value) + 1e-15 * abs(shift)
            for value, shift, error in found
        )
        return sum(value + shift for value, shift, _ in found), allowed


def draw_objective(rng, truth, gauge):
    kinds = {_likelihood: 72, _entropy: 14, _closeness: 6, _moment: 5, _projection: 3}
    needs_data = truth.basis.searched or knowledge.has_pole(truth)
    objective = (_likelihood if needs_data else pick(rng, kinds, kinds.values()))(rng, truth, gauge)
    if rng.random() < 0.2 and (penalty := knowledge.smoothness(rng, truth, gauge)):
        weight = 10 ** rng.uniform(-3, 0) / (penalty.measure(gauge) + 1)
        objective = replace(objective, parts=[*objective.parts, (-weight, penalty)])
    return objective


def _entropy(rng, truth, gauge):
    return Objective([(1, knowledge.entropy(rng, truth))], "entropy")


def _closeness(rng, truth, gauge):
    return Objective([(-1, knowledge.distance(rng, truth, gauge))], "distance")


def _moment(rng, truth, gauge):
    return Objective([(pick(rng, [1, -1]), knowledge.moment(rng, truth, gauge))], "moment")


def _projection(rng, truth, gauge):
    frame = truth.frame
    if frame.discrete or not gauge.logs.min() > (-np.inf if truth.log else -14):
        return _likelihood(rng, truth, gauge)
    a, b = rng.uniform(2, 6, 2)
    term = do.LogLikelihood(stats.beta(a, b, frame.offset, frame.scale))

    def measure(g):
        def weighted(t):
            weights = stats.beta.pdf(t, a, b)
            return np.where(weights > 1e-30, weights * np.maximum(g.logpdf(t), -1e300), 0)

        return g.integral(weighted)

    return Objective([(1, Quantity(term, measure, 1, -np.log(frame.scale)))], "distribution")


def _sample(rng, truth, gauge):
    """From the density or from a beta law, perhaps with ties, outliers and the support's ends."""
    frame = truth.frame
    at_data = isinstance(truth.basis, do.Spline | do.LogSpline) and truth.basis.searched
    most = MOST_KNOTS if at_data else MOST
    size = min(int(most ** (1.02 * rng.random() ** 2)), most)
    t = gauge.draw(rng, size) if rng.random() < 0.6 else rng.beta(*rng.uniform(0.7, 6, 2), size)
    if rng.random() < 0.15:
        t = t.round(pick(rng, [1, 2, 3]))
    if rng.random() < 0.15:
        far = 0.5 + rng.choice([-1, 1], 3) * 10 ** rng.uniform(-0.3, 2, 3)
        t[:3] = far.clip(*frame.support)[:size]
    if knowledge.has_pole(truth):  # No ceiling can stop a spike here, so the data must.
        places = np.arange(0.1, truth.knots.size - 1, 1 / 8)
        t = np.append(t[t < 1], np.interp(places, np.arange(truth.knots.size), truth.knots))
    if frame.discrete:
        t = frame.points[np.searchsorted(frame.points[:-1], t)]
    t = frame.t(frame.x(t))
    # The density must allow each value, and some bases refuse data on an end.
    allowed = gauge.logpdf(t) > (-np.inf if truth.log else np.log(1e-6))
    if truth.coordinate or truth.basis.searched:
        allowed &= (t > frame.support[0] + 1e-6) & (t < frame.support[1] - 1e-6)
    return t[allowed] if allowed.any() else np.array([gauge.quantile(0.5)])


def _likelihood(rng, truth, gauge):
    frame, t = truth.frame, _sample(rng, truth, gauge)
    ways = {"exact": 70, "weighted": 8, "censored": 8, "intervals": 4, "binned": 6, "truncated": 4}
    way = "exact" if knowledge.has_pole(truth) else pick(rng, ways, ways.values())
    if way not in ("exact", "weighted"):  # The probability of an interval must not underflow.
        t = np.where(gauge.logpdf(t) > -200, t, gauge.quantile(0.5))
    lower = upper = t = t[:MOST_OWN_INTERVALS] if way == "intervals" else t
    weights = rng.lognormal(0, 2, t.size) if way == "weighted" else None
    window, needs = None, ()
    # On a discrete support an interval's ends lie between points.
    step = np.diff(frame.points).min() / 2 if frame.discrete else 0
    if way == "censored":
        limit = gauge.quantile(rng.uniform(0.5, 0.95)) - step
        lower, upper = np.minimum(t, limit), np.where(t > limit, np.inf, t)
    elif way == "intervals":
        widths = rng.uniform(0.01, 0.2, (2, t.size)) * (rng.random(t.size) < 0.6)
        lower, upper = t - widths[0], t + widths[1]
    elif way == "binned":
        width = pick(rng, [0.013, 0.053, 0.21])
        lower = np.floor((t + 0.0051) / width) * width - 0.0051
        upper = lower + width
    elif way == "truncated":
        start = min(gauge.quantile(rng.uniform(0.05, 0.5)) - step, t.max() - 1e-3)
        lower = upper = t[t > start]
        window = frame.x(start), np.inf
        # Without this, all the mass may go where it is never seen.
        seen = Quantity(do.Probability(*window), lambda g: g.sf(start))
        needs = (knowledge.between(seen, float(gauge.sf(start)) * 0.8, np.inf),)
    exact = lower == upper
    x = frame.x(lower[exact]).clip(*frame.x(np.array(frame.support)))
    rows, counts = np.unique(lower[~exact] + 1j * upper[~exact].clip(max=1e200), return_counts=True)

    def measure(g):
        logs = g.logpdf_of_x(x) - np.log(frame.height)
        if weights is not None:
            return np.average(logs, weights=weights)
        total = logs.sum() + counts @ np.log(g.probability(rows.real, rows.imag))
        return total / lower.size - (np.log(g.sf(start)) if window else 0)

    if way in ("exact", "weighted"):
        term = do.LogLikelihood(x, weights)
    else:
        term = do.LogLikelihood(do.Sample(frame.x(lower), frame.x(upper), window=window))
    label = f"{way} data, n = {lower.size}"
    return Objective([(1, Quantity(term, measure))], label, np.unique(lower[exact]), needs)
