"""A random basis and a density that it can represent, which is built here with SciPy alone."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special
from scipy.interpolate import BSpline

import dens_opt as do
from dens_opt.bases.coordinates import Coordinate
from tests.fuzz.gauge import LATTICE_TAIL, Frame, Gauge

UNIT, HALF, LEFT, LINE = (0.0, 1.0), (0.0, np.inf), (-np.inf, 1.0), (-np.inf, np.inf)
WAVELETS = {"haar": 0, "db2": 0, "db4": 1, "sym5": 1, "db6": 2, "coif3": 2, "db9": 3}


def pick(rng, options, weights=None):
    options = list(options)
    shares = None if weights is None else np.divide(list(weights), sum(weights))
    return options[rng.choice(len(options), p=shares)]


@dataclass(frozen=True)
class Truth:
    basis: do.Spline
    frame: Frame
    shape: Callable
    """log h(t), up to a constant."""
    log: bool = False
    smooth: int = 5
    """How many derivatives terms may ask for."""
    peaks: float = 0
    """How many spikes the basis could sharpen without limit."""
    knots: np.ndarray = field(default_factory=lambda: np.empty(0))
    stated: tuple[float, float] | None = None
    """The Support, where it is wider than a linear basis's span."""
    coordinate: str | None = None
    flat_ends: bool = False

    def gauge(self):
        ends = self.frame.x(np.array(self.frame.support))

        def logpdf(x, shift=0.0):
            t = self.frame.t(x).clip(*self.frame.support)
            return np.where((x >= ends[0]) & (x <= ends[1]), self.shape(t) - shift, -np.inf)

        top = logpdf(self.frame.x(np.linspace(0.01, 0.99, 99))).max()
        top = top if np.isfinite(top) else 0.0
        mass = Gauge(lambda x: logpdf(x, top), self.frame, self.knots).mass
        return Gauge(lambda x: logpdf(x, top + np.log(mass)), self.frame, self.knots)

    def support(self):
        frame = self.frame
        if not frame.discrete:
            return do.Support(*frame.x(np.array(self.stated or frame.support)))
        if np.ptp(np.diff(frame.points)) > 1e-9:
            return do.Support(points=frame.x(frame.points))
        return do.Support(
            *frame.x(np.array(frame.support)).tolist(), step=frame.scale * frame.points[1]
        )


def draw_truth(rng):
    scale = 10 ** rng.uniform(-9, 9) if rng.random() < 0.8 else 1.0
    offset = pick(rng, [0, 0, 1, -1]) * scale * 10 ** rng.uniform(-1, 7)
    family = pick(rng, FAMILIES, FAMILIES.values())
    frame = Frame(offset, scale, UNIT)
    if family not in (_in_coordinate, _at_data) and rng.random() < 0.15:
        count = pick(rng, [3, 6, 12, 30, 100, 700])
        points = np.linspace(0, 1, count)
        if rng.random() < 0.3:
            points[1:-1] += rng.uniform(-0.4, 0.4, count - 2) / count
        frame = replace(frame, points=points)
    truth = family(rng, frame)
    return replace(truth, smooth=0) if frame.discrete else truth


def _profile(rng, sites):
    """Non-negative coefficients, whose shape a B-spline inherits."""
    peak = pick(rng, [0, 1, 0.5, rng.random(), rng.random()])
    distance = np.abs(sites - peak)
    nearest = distance <= distance.min() + 1e-12
    profiles = {
        "bell": np.exp(-0.5 * (distance / rng.uniform(0.12, 0.6)) ** 2),
        "cusp": np.exp(-distance * rng.uniform(1, 8)),
        "heavy": 1 / (1 + (distance * rng.uniform(2, 12)) ** 2),
        "bowl": 0.05 + distance**2,
        "waves": 1.1 + np.cos(distance * rng.uniform(6, 20)),
        "rough": rng.gamma(2, size=sites.size),
        "zeros": np.maximum(1 - distance / rng.uniform(0.2, 0.8), nearest * 0.1),
    }
    return pick(rng, profiles.values(), [4, 2, 2, 1, 1, 1, 2])


def _sites(edges, degree):
    if not degree:
        return (edges[1:] + edges[:-1]) / 2
    return np.convolve(np.pad(edges, degree - 1, "edge"), np.ones(degree) / degree, "valid")


def _spline(rng, edges, degree):
    edges = np.asarray(edges, float)
    return BSpline(np.pad(edges, degree, "edge"), _profile(rng, _sites(edges, degree)), degree)


def _logarithm(h):
    return lambda t: np.log(np.maximum(h(t), 0))


def _log_spline(rng, edges, degree, support, steep=3.0):
    """It goes on beyond [0, 1] by its Taylor polynomial of degree 2, and falls on open sides."""
    edges, ends = np.asarray(edges, float), np.array(UNIT)
    sites, is_open = _sites(edges, degree), np.isinf(support)
    logs = np.log(_profile(rng, sites) + 1e-4)
    centre = 0.5 if is_open.all() else float(is_open[0])
    for pull in 0, *2.0 ** np.arange(30):
        s = BSpline(np.pad(edges, degree, "edge"), logs - pull * (sites - centre) ** 2, degree)
        slopes, bends = (s(ends, k) if k <= degree else np.zeros(2) for k in (1, 2))
        if ((slopes * [1, -1] >= steep) & (bends <= 0))[is_open].all():
            break
        logs = logs / 2

    def shape(t):
        side, beyond = (t > 1).astype(int), (t - t.clip(0, 1)).clip(-1e100, 1e100)
        return s(t.clip(0, 1)) + beyond * (slopes[side] + beyond * bends[side] / 2)

    return shape


def _layout(rng, frame):
    """Keywords for a spline, and knots that it is sure to have."""
    cells = pick(rng, [2, 4, 8, 12, 20, 40, 80, 200], [1, 2, 3, 3, 3, 2, 1, 0.3])
    way = pick(rng, ["default", "cells", "knots"], [3, 4, 2])
    if way == "default":
        return {}, np.array(UNIT)
    edges = np.linspace(0, 1, cells + 1)
    if way == "cells":
        return {"cells": cells}, edges
    edges[1:] = np.cumsum(widths := rng.uniform(0.15, 1, cells)) / widths.sum()
    edges[-1] = 1
    return {"knots": frame.x(edges[1:-1])}, edges


def _span(frame):
    return frame.x(0.0), frame.x(1.0)


def _stated(rng, frame):
    return UNIT if frame.discrete else pick(rng, [UNIT, HALF, LINE], [4, 1, 1])


def _opened(rng, frame):
    if not frame.discrete:
        return replace(frame, support=pick(rng, [UNIT, HALF, LEFT, LINE], [4, 3, 1, 3]))
    if rng.random() < 0.6:
        return frame
    return replace(frame, support=HALF, points=np.arange(LATTICE_TAIL) / min(frame.points.size, 40))


def _linear_spline(rng, frame):
    degree, (layout, edges) = pick(rng, range(6), [2, 2, 2, 6, 1, 1]), _layout(rng, frame)
    basis = do.Spline(degree=degree, span=_span(frame), **layout)
    shape = _logarithm(_spline(rng, edges, degree))
    return Truth(basis, frame, shape, smooth=degree, knots=edges, stated=_stated(rng, frame))


def _exponential_spline(rng, frame):
    frame, (layout, edges) = _opened(rng, frame), _layout(rng, frame)
    degree = pick(rng, range(6), [frame.finite, 2, 2, 6, 1, 0.5])
    # Whatever its knots and span, a log spline holds the polynomials that its tails do.
    own = degree if layout else min(degree, 1 if frame.discrete else 2)
    if own == 1 and frame.support == LINE and not layout:
        degree = own = 2
    basis = do.LogSpline(degree=degree, span=_span(frame) if layout else None, **layout)
    peaks = (edges.size if layout else 8) * (degree + 1) / 2
    shape = _log_spline(rng, edges, own, frame.support)
    return Truth(basis, frame, shape, True, degree, peaks, edges)


def _in_coordinate(rng, frame):
    name = pick(rng, ["log", "asinh", "logit", "sqrt", "cbrt"], [3, 3, 2, 1, 1])
    # u runs from 0 to 1 over the span; then come its inverse and the log of its slope.
    support, forward, inverse, log_slope = {
        "log": (HALF, lambda t: 1 + np.log(t) / 3, lambda u: np.exp(3 * u - 3), _minus_log),
        "asinh": (
            LINE,
            lambda t: 0.5 + np.arcsinh(4 * t - 2) / 3,
            lambda u: 0.5 + np.sinh(3 * u - 1.5) / 4,
            lambda t: -np.log(np.hypot(1, 4 * t - 2)),
        ),
        "logit": (
            UNIT,
            lambda t: 0.5 + special.logit(t) / 4,
            lambda u: special.expit(4 * u - 2),
            lambda t: _minus_log(t * (1 - t)),
        ),
        "sqrt": (HALF, np.sqrt, np.square, lambda t: _minus_log(t) / 2),
        "cbrt": (HALF, np.cbrt, lambda u: u**3, lambda t: _minus_log(t) * 2 / 3),
    }[name]
    root = name.endswith("rt")
    # Beside a large offset, no float x comes near enough to a pole to measure it.
    frame = replace(frame, support=support, offset=0.0 if root else frame.offset)
    degree, edges = pick(rng, [1, 2, 3, 3]), np.linspace(0, 1, pick(rng, [2, 4, 8, 16]) + 1)
    inner = _log_spline(rng, edges, degree, HALF if root else LINE, steep=24)
    knots = frame.x(inverse(edges))
    basis = do.LogSpline(
        degree=degree,
        knots=knots[1:-1],
        span=(knots[0], knots[-1]),
        # By name, "asinh" would be placed by the data, which are drawn later.
        coordinate=Coordinate(name, frame.x(0.5), frame.scale / 4) if name == "asinh" else name,
    )

    def shape(t):
        t = t.clip(support[0] + 1e-300, np.nextafter(support[1], 0))
        return inner(forward(t)) + log_slope(t)

    peaks = edges.size * (degree + 1) / 2
    return Truth(basis, frame, shape, True, degree, peaks, inverse(edges), coordinate=name)


def _minus_log(t):
    return -np.log(t)


def _at_data(rng, frame):
    degree, log = pick(rng, [(0, False), (1, False), (1, True)])
    basis = (do.LogSpline if log else do.Spline)(degree=degree, knots="data", span=_span(frame))
    shape = _log_spline(rng, UNIT, 1, UNIT) if log else _logarithm(_spline(rng, UNIT, degree))
    return Truth(basis, frame, shape, log, degree, np.inf if log else 0)


def _fourier(rng, frame):
    way = pick(rng, ["terms", "default", "listed", "adaptive"], [12, 4, 2, 1])
    terms = pick(rng, [2, 5, 10, 20, 40], [1, 2, 2, 2, 2]) if way == "terms" else 4
    waves = np.arange(1, terms + 1) - rng.uniform(0.1, 0.6, terms)
    keywords = {
        "terms": {"terms": terms},
        "default": {},
        "listed": {"frequencies": waves},
        "adaptive": {"terms": terms, "frequencies": "adaptive"},
    }[way]
    basis, stated = do.Fourier(span=_span(frame), **keywords), _stated(rng, frame)
    if way == "listed":
        u = rng.dirichlet(np.full(terms, 0.3)) * rng.choice([-0.95, 0.95], terms)
        shape = _logarithm(lambda t: 1 + np.cos(np.pi * np.multiply.outer(t, waves)) @ u)
        return Truth(basis, frame, shape, stated=stated)
    # A polynomial in sin²(πt/2) is a cosine series; a single term of it is log-concave.
    polynomial = _spline(rng, UNIT, min(terms, pick(rng, [2, 4, 8, 12])))
    if rng.random() < 0.25:
        polynomial.c[:] = np.arange(polynomial.c.size) == polynomial.c.argmax()
    shape = _logarithm(lambda t: polynomial(np.sin(np.pi * t / 2) ** 2))
    return Truth(basis, frame, shape, stated=stated, flat_ends=True)


def _wavelet(rng, frame):
    name, level = pick(rng, WAVELETS), pick(rng, [None, 1, 2, 3, 4, 5], [3, 1, 2, 3, 2, 0.5])
    basis = do.Wavelet(name, level=level, span=_span(frame))
    # Wavelets hold the polynomials below their number of vanishing moments.
    degree = {"haar": 0, "db2": 1}.get(name, 3)
    edges = np.linspace(0, 1, 2 ** (level or 0) + 1) if name == "haar" else np.array(UNIT)
    shape = _logarithm(_spline(rng, edges, degree))
    return Truth(basis, frame, shape, False, WAVELETS[name], 0, edges, _stated(rng, frame))


def _kernel(rng, frame):
    gaps = pick(rng, [3, 6, 12, 25])
    centers, given = np.linspace(0, 1, gaps + 1), rng.random() < 0.5
    if given:
        centers = np.sort(np.append(rng.random(2 * gaps), UNIT))
    weights = _profile(rng, centers)
    # A hair wider, or rounding could add a kernel and move all the others.
    width = 1 / gaps * (1 + 1e-7)
    basis = do.Kernel(frame.x(centers) if given else None, frame.scale * width)

    def shape(t):
        return np.log(np.exp(-0.5 * (np.subtract.outer(t, centers) / width) ** 2) @ weights)

    return Truth(basis, frame, shape)


def _log_linear(rng, frame):
    frame = _opened(rng, frame)
    degree = pick(rng, [1, 2, 3, 4, 6]) if frame.finite else pick(rng, [2, 2, 4])
    features = [lambda x, k=k: frame.t(x) ** k for k in range(1, degree + 1)]
    shape = _log_spline(rng, UNIT, degree if frame.finite else 2, frame.support)
    return Truth(do.LogLinear(features), frame, shape, True, 2, degree)


FAMILIES = {
    _linear_spline: 28,
    _exponential_spline: 26,
    _fourier: 14,
    _in_coordinate: 7,
    _wavelet: 7,
    _kernel: 7,
    _log_linear: 7,
    _at_data: 4,
}
