"""Random constraints that a given density satisfies, each with its independent check."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

import dens_opt as do
from tests.fuzz.truths import pick

TOLERANCE = 2e-6  # The product allows 1e-7, in units of its own.
DIFFERENCES = 1e-2  # how far a functional that is measured on the grid may be off


@dataclass(frozen=True)
class Quantity:
    """A functional, whose value in x is `shift + factor * measure(gauge)`."""

    term: do.Functional
    measure: Callable
    factor: float = 1.0
    shift: float = 0.0
    side: int = 0
    """1 if it only makes sense to bound it above, and -1 below."""
    error: float = 0.0
    """Relative, of `measure`."""


@dataclass(frozen=True)
class Known:
    constraint: do.Constraint
    miss: Callable
    """By how much a gauge's density misses it, relative to its size."""


def moment(rng, truth, gauge):
    """An expectation, a variance or a tail mean."""
    frame, s = truth.frame, truth.frame.scale
    k, rate, p = pick(rng, [2, 3, 4]), rng.uniform(0.5, 4), pick(rng, [0.5, 0.9, 0.99])
    a, b = (frame.t(frame.x(gauge.quantile(q))) for q in np.sort(rng.uniform(0.02, 0.98, 2)))
    a, b = pick(rng, [(a, b), (-np.inf, b), (a, np.inf)]) if a < b else (-np.inf, b)
    knee = a if np.isfinite(a) else b

    def tail_mean(g):
        q = g.quantile(p)
        return q + g.expect(lambda t: np.maximum(t - q, 0), [q]) / (1 - p)

    def wave(t):
        return np.cos(rate * t.clip(-2, 2))

    options = [
        (4, Quantity(do.Mean(), _mean, s, frame.offset)),
        (2, Quantity(do.Moment(k, frame.offset), lambda g: g.expect(lambda t: t**k), s**k)),
        (3, Quantity(do.Variance(), _variance, s**2)),
        (3, Quantity(do.Probability(frame.x(a), frame.x(b)), lambda g: g.probability(a, b))),
        (1, Quantity(do.TailMean(p), tail_mean, s, frame.offset)),
        (1, Quantity(do.Expectation(lambda x: wave(frame.t(x))), lambda g: g.expect(wave))),
        (
            1,
            Quantity(
                do.StopLoss(frame.x(knee)),
                lambda g: g.expect(lambda t: np.maximum(t - knee, 0), [knee]),
                s,
            ),
        ),
        (
            frame.offset == 0 and frame.support[0] == 0,
            Quantity(do.Laplace(rate / s), lambda g: g.expect(lambda t: np.exp(-rate * t))),
        ),
    ]
    return pick(rng, [option for _, option in options], [weight for weight, _ in options])


def _mean(gauge):
    return gauge.expect(lambda t: t)


def _variance(gauge):
    mean = _mean(gauge)
    return gauge.expect(lambda t: (t - mean) ** 2)


def spread(truth, k=2):
    """An even moment about the middle."""
    term = do.Moment(k, truth.frame.x(0.5))
    return Quantity(term, lambda g: g.expect(lambda t: (t - 0.5) ** k), truth.frame.scale**k, 0, 1)


def smoothness(rng, truth, gauge):
    frame, s = truth.frame, truth.frame.scale
    if has_pole(truth):
        return None
    options = [(do.TotalVariation(), lambda g: np.abs(np.diff(g.heights)).sum(), 1 / frame.height)]
    # Where a density reaches zero with a slope, its Fisher information is infinite.
    positive = truth.log or gauge.heights.min() > 1e-3
    if truth.smooth and positive:
        options += [(do.FisherInformation(), lambda g: 4 * g.energy(g.heights**0.5, 1), s**-2)] * 2
    k = int(rng.integers(1, 4))
    if k <= truth.smooth:
        options += [(do.Roughness(k), lambda g: g.energy(g.heights, k), s ** (-2 * k - 1))] * 2
    if k <= truth.smooth and positive and not truth.coordinate and (frame.finite or k == 3):
        logs = do.Roughness(k, log=True), lambda g: g.energy(g.logs, k), s ** (1 - 2 * k)
        options += [logs] * (3 if truth.log else 1)
    return Quantity(*pick(rng, options), side=1, error=DIFFERENCES)


def has_pole(truth):
    return truth.coordinate in ("sqrt", "cbrt")


def entropy(rng, truth):
    frame = truth.frame

    def plain(g):
        return g.integral(lambda t: special.entr(g.pdf(t)))

    if frame.discrete or rng.random() < 0.7:
        return Quantity(do.Entropy(), plain, 1, np.log(frame.height), -1)
    in_x, in_t = _normal(rng, frame)
    return Quantity(do.Entropy(in_x), lambda g: plain(g) + g.expect(in_t.logpdf), side=-1)


class _Normal:
    """SciPy's frozen one takes too long for each call."""

    def __init__(self, mean, deviation):
        self.mean, self.deviation = mean, deviation

    def logpdf(self, t):
        z = (t - self.mean) / self.deviation
        return -z * z / 2 - np.log(self.deviation * np.sqrt(2 * np.pi))

    def pdf(self, t):
        return np.exp(self.logpdf(t))

    def cdf(self, t):
        return special.ndtr((t - self.mean) / self.deviation)

    def sf(self, t):
        return special.ndtr((self.mean - t) / self.deviation)


def _normal(rng, frame):
    mean, deviation = frame.t(frame.x(rng.uniform(0.2, 0.8))), rng.uniform(0.1, 0.4)
    return stats.norm(frame.x(mean), frame.scale * deviation), _Normal(mean, deviation)


def distance(rng, truth, gauge):
    frame, s = truth.frame, truth.frame.scale
    reference, normal = _normal(rng, frame)
    total = gauge.integral(normal.pdf)

    def r(t):
        return normal.pdf(t) / total

    def apart(g, t):
        return np.abs(np.where(t < 0.5, g.cdf(t) - normal.cdf(t), g.sf(t) - normal.sf(t)))

    def kl(g):
        return g.expect(lambda t: g.logpdf(t) - normal.logpdf(t)) + np.log(total)

    def highest(g):
        beyond = np.array(frame.support)
        return max(np.abs(g.heights - r(g.grid)).max(), r(beyond).max())

    metrics = {
        "l1": (lambda g: g.integral(lambda t: np.abs(g.pdf(t) - r(t))), 1, 0),
        "hellinger": (
            lambda g: abs(1 - g.integral(lambda t: (g.pdf(t) * r(t)) ** 0.5)) ** 0.5,
            1,
            0,
        ),
        "kl": (kl, 1, 0),
    }
    if frame.discrete:
        reference = lambda x: r(frame.t(x))  # noqa: E731
    else:
        metrics["kolmogorov"] = lambda g: apart(g, g.grid).max(), 1, DIFFERENCES
        metrics["wasserstein"] = lambda g: g.integral(lambda t: apart(g, t)), s, 0
    if not frame.discrete and not has_pole(truth):
        metrics["l2"] = lambda g: g.integral(lambda t: (g.pdf(t) - r(t)) ** 2) ** 0.5, s**-0.5, 0
        metrics["sup"] = highest, 1 / s, DIFFERENCES
    metric = pick(rng, metrics)
    measure, factor, error = metrics[metric]
    return Quantity(do.Distance(reference, metric), measure, factor, side=1, error=error)


def bounded(rng, quantity, gauge):
    """An equality, a band or one side; a fifth of the inequalities touch the density."""
    value = float(quantity.measure(gauge))
    size = abs(value) + 1e-3 if quantity.side > 0 else min(abs(value) + 1e-3, 0.3)
    slack = size * 10 ** rng.uniform(-4, 0, 2) * (rng.random() < 0.8)
    slack += 10 * quantity.error * size
    way = quantity.side or pick(rng, [1, -1, "band", "equal"])
    lower = -np.inf if way == 1 else value - slack[0] * (way != "equal")
    upper = np.inf if way == -1 else value + slack[1] * (way != "equal")
    return between(quantity, lower, upper, max(abs(value), 1))


def between(quantity, lower, upper, size=1.0):
    def miss(gauge):
        found = quantity.measure(gauge)
        # An infinite moment meets an open end.
        return np.fmax(lower - found, found - upper).max() / size

    ends = quantity.shift + quantity.factor * np.array([lower, upper])
    return Known(quantity.term.between(*ends), miss)


def quantile(rng, truth, gauge):
    frame, p = truth.frame, pick(rng, [0.01, 0.1, 0.5, 0.75, 0.99])
    q = gauge.quantile(p)
    slack = pick(rng, [0, 10 ** rng.uniform(-4, -1)])
    lower, upper = pick(rng, [(q - slack, q + slack), (-np.inf, q + slack), (q - slack, np.inf)])

    def miss(g):
        return max(g.cdf(lower - 1e-6 * frame.discrete) - p, p - g.cdf(upper))

    return Known(do.Quantile(p).between(frame.x(lower), frame.x(upper)), miss)


def sample_moments(rng, truth, gauge):
    """Those of a sample, with the tolerances that let the density in."""
    frame, t = truth.frame, gauge.draw(rng, 50)
    t, powers = frame.t(frame.x(t)), range(1, pick(rng, [2, 3, 5]))

    def errors(g):
        return np.abs([g.expect(lambda u, k=k: u**k) - np.mean(t**k) for k in powers])

    widths = errors(gauge) * rng.uniform(1, 1.5)
    functions = [lambda x, k=k: frame.t(x) ** k for k in powers]
    constraint = do.SampleMoments(frame.x(t), functions, widths)
    return Known(constraint, lambda g: (errors(g) - widths).max())


def _region(rng, truth, share):
    """The whole support or, in this share of the draws, a part of [0, 1]."""
    if rng.random() >= share:
        return -np.inf, np.inf
    start = rng.uniform(0, 0.6)
    return start, start + rng.uniform(0.35, 0.4)


def _on(term, frame, region):
    return term if np.isinf(region[0]) else term.on(*frame.x(np.array(region)))


def _within(gauge, values, order, region):
    (left, right), slopes = gauge.derivative(values, order)
    return slopes[(left >= region[0]) & (right <= region[1])]


def ceiling(rng, truth, gauge):
    top = gauge.heights.max() * (1.01 + 10 ** rng.uniform(-2, 0.5))
    return Known(do.Pdf() <= top / truth.frame.height, lambda g: g.heights.max() / top - 1)


def curve(rng, truth, gauge):
    """A bound at every x on the density, its logarithm, a derivative or the cdf."""
    frame, way = truth.frame, pick(rng, ["derivative", "envelope", "cdf", "point"], [5, 1, 1, 1])
    slack = 10 ** rng.uniform(-3, -0.5)
    if way == "cdf":
        sign = pick(rng, [1, -1])

        def limit(x):
            return gauge.cdf(frame.t(x)) + sign * slack

        bound = do.Cdf() <= limit if sign > 0 else do.Cdf() >= limit
        t = gauge.grid[::7]
        return Known(bound, lambda g: (sign * (g.cdf(t) - gauge.cdf(t)) - slack).max())
    if way == "point":
        t = frame.t(frame.x(np.array([gauge.quantile(rng.uniform(0.05, 0.95))])))
        at = Quantity(do.Pdf().at(frame.x(t[0])), lambda g: g.pdf(t)[0], 1 / frame.height)
        return bounded(rng, at, gauge)
    if has_pole(truth):
        return None
    if way == "envelope":
        # A tent over the density.
        peak, tilt = rng.random(), rng.uniform(0, 3)
        tent = 1 / (1 + tilt * np.abs(gauge.grid - peak))
        top = (gauge.heights / tent).max() * (1.01 + slack)
        bound = do.Pdf() <= (lambda x: top / frame.height / (1 + tilt * np.abs(frame.t(x) - peak)))
        return Known(bound, lambda g: (g.heights / top - tent).max())
    order, logs = min(pick(rng, [0, 0, 1, 2]), truth.smooth), rng.random() < 0.5
    region = _region(rng, truth, 0.4 if frame.finite and not truth.coordinate else 1)
    if not truth.log and logs and _within(gauge, gauge.heights, 0, region).min(initial=1) < 1e-2:
        logs = False

    def values(g):
        return _within(g, g.logs if logs else g.heights, order, region)

    if not (own := values(gauge)).size:
        return None
    size = np.abs(own).max() + 1
    margin = size * (slack + (0.1 if order else 0.01))
    lower, upper = own.min() - margin, own.max() + margin
    lower, upper = pick(rng, [(lower, upper), (-np.inf, upper), (lower, np.inf)])
    ends = np.array([lower, upper]) / frame.scale**order
    ends = ends - np.log(frame.height) * (order == 0) if logs else ends / frame.height
    term = _on((do.LogPdf if logs else do.Pdf)(order), frame, region)

    def miss(g):
        found = np.maximum(lower - values(g), values(g) - upper)
        if logs and order and not truth.log:
            found = _weighted(g, found, order, region)
        elif logs and order:  # Far down a cliff, differences of log h are its rounding errors.
            depths = np.abs(_within(g, g.logs, 0, region))[: found.size]
            found -= 1e-14 * depths / np.diff(g.grid).min() ** order
        return np.nanmax(found, initial=0) / size / 10**order

    return Known(term.between(*ends), miss)


def _weighted(gauge, excess, order, region):
    """The logarithm of almost nothing is rounding error, so it counts by the density."""
    heights = _within(gauge, gauge.heights, 0, region)
    least = np.min([heights[k : heights.size - order + k] for k in range(order + 1)], axis=0)
    return np.where(least > 1e-7, excess * least.clip(0, 1), 0)


def _rise(values):
    return (values - np.minimum.accumulate(values)).max(initial=0)


def _dip(values, first=0, last=None):
    """The least by which they fail to rise and then fall, with their peak between two places."""
    falls = np.maximum.accumulate(np.maximum.accumulate(values) - values)
    rises = np.maximum.accumulate(np.maximum.accumulate(values[::-1]) - values[::-1])[::-1]
    return np.maximum(falls, rises)[first:last].min()


def shape(rng, truth, gauge):
    """One of the shapes that the density has, if it has any."""
    frame, region = truth.frame, _region(rng, truth, 0.2)
    t = _within(gauge, gauge.grid, 0, region)
    if t.size < 3:
        return None
    logs = np.nan_to_num(_within(gauge, gauge.logs, 0, region), neginf=-1e300)
    top = t[logs >= logs.max() - 1e-13]
    mode = top[top.size // 2]

    def heights(g):
        return _within(g, g.heights, 0, region) / g.heights.max()

    def bends(g, values):
        # Those of a discrete distribution are compared as plain differences.
        return _within(g, values, 2, region) * (np.diff(t).min() ** 2 if frame.discrete else 1e-2)

    def unimodal(lower, upper):
        first, last = np.searchsorted(t, [lower, upper])
        return lambda g: _dip(heights(g), max(first - 1, 0), last + 1)

    def log_concave(g):
        return max(_weighted(g, bends(g, g.logs), 2, region).max(), _dip(heights(g)))

    options = []
    if _rise(logs) < 1e-12:
        options += [(do.Decreasing(), lambda g: _rise(heights(g)))] * 3
    if _rise(-logs) < 1e-12:
        options += [(do.Increasing(), lambda g: _rise(-heights(g)))] * 3
    if _dip(logs) < 1e-12:
        near = mode - rng.uniform(0.01, 0.3), mode + rng.uniform(0.01, 0.3)
        options += [(do.Unimodal(), unimodal(-np.inf, np.inf))] * 2
        options += [(do.Unimodal(frame.x(np.array(near))), unimodal(*near))]
        if (exact := _mode(truth, gauge, mode, t)) is not None:
            options += [(do.Unimodal(frame.x(exact)), unimodal(exact, exact))] * 2
    bendable = frame.discrete or truth.smooth >= 1
    own = bends(gauge, gauge.logs)
    concave = _dip(logs) < 1e-12 and (own[np.isfinite(own)] < 1e-9).all()
    if bendable and concave and not (truth.coordinate and np.isinf(region[0])):
        options += [(do.LogConcave(), log_concave)] * 3
    own = bends(gauge, gauge.heights) / (_within(gauge, gauge.heights, 0, region)[1:-1] + 1e-300)
    if bendable and (own > -1e-9).all() and not (truth.flat_ends and np.isinf(region[0])):
        options += [(do.Convex(), lambda g: -bends(g, g.heights / g.heights.max()).min())] * 2
    options = [Known(_on(term, frame, region), miss) for term, miss in options]

    def lopsided(g):
        t = g.grid if frame.discrete else g.grid[:-1] + np.diff(g.grid) / np.e  # off any step
        heights = g.pdf(t), g.heights[::-1] if frame.discrete else g.pdf(1 - t)
        return np.abs(heights[0] - heights[1]).max() / g.heights.max()

    mirrored = np.allclose(gauge.grid, 1 - gauge.grid[::-1], atol=1e-8, rtol=1e-8)
    if mirrored and lopsided(gauge) < 1e-7 and not truth.basis.searched:
        options += [Known(do.Symmetric(frame.x(0.5)), lopsided)] * 4
    return pick(rng, options) if options else None


def _mode(truth, gauge, near, t):
    """To rounding error, except at the corner of a broken line, which rounding would miss."""
    if truth.frame.discrete or (truth.smooth == 0 and isinstance(truth.basis, do.Spline)):
        return near
    if truth.smooth < 2 or near in t[[0, -1]]:
        return None
    for step in 1e-4, 1e-5, 1e-5:
        left, middle, right = truth.shape(near + step * np.array([-1, 0, 1]))
        if not left + right - 2 * middle < -1e-2 * step**2:
            return None
        near -= step / 2 * (right - left) / (left + right - 2 * middle)
    return near


def contradiction(rng, truth, gauge):
    """Constraints that no distribution on the support satisfies, by a margin of 0.001 to 0.3."""
    frame, gap = truth.frame, 10 ** rng.uniform(-3, -0.5)
    quantity, share = moment(rng, truth, gauge), rng.uniform(0.1, 0.6)
    value, reach = quantity.measure(gauge), rng.uniform(0.1, 0.4)
    disjoint = between(quantity, -np.inf, value), between(quantity, value + gap, np.inf)
    beyond = do.Probability(frame.x(0.5 + reach), np.inf) >= share + gap
    options = [
        [known.constraint for known in disjoint],
        [do.Probability(-np.inf, frame.x(0.5)) >= 1 - share, beyond],
        [spread(truth).term <= share * (reach * frame.scale) ** 2, beyond],  # Chebyshev
    ]
    if frame.finite and not frame.discrete:
        options += [
            [do.Pdf() <= (1 - gap) / frame.scale],
            [do.Entropy() >= np.log(frame.scale) + gap],
            [do.Decreasing(), do.Mean() >= frame.x(0.5 + gap)],
        ]
    return pick(rng, options)
