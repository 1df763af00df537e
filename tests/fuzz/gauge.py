"""Measure a density from its `logpdf` alone, with NumPy and SciPy.

Everything is in t = (x - offset) / scale, in which the mass lies near [0, 1].
"""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from math import factorial

import numpy as np
from scipy import optimize, special

_NODES, _WEIGHTS = special.roots_sh_legendre(12)
_FAR = 2.0 ** np.append(np.arange(-3, 12), np.arange(12, 200, 3))
_TAIL = 0.05 * np.expm1(np.arange(1, 2000) * 0.005)
LATTICE_TAIL = 20_000  # points


@dataclass(frozen=True)
class Frame:
    """The units of a problem, and where its densities live."""

    offset: float
    scale: float
    support: tuple[float, float]
    points: np.ndarray | None = None
    """Of a discrete support; of an infinite one, the first `LATTICE_TAIL`."""

    def x(self, t):
        return self.offset + self.scale * t

    def t(self, x):
        return (x - self.offset) / self.scale

    @property
    def discrete(self):
        return self.points is not None

    @property
    def finite(self):
        return bool(np.isfinite(self.support).all())

    @property
    def height(self):
        """The density of t, divided by that of x."""
        return 1.0 if self.discrete else self.scale

    @property
    def blur(self):
        """How finely a float x can tell values of t apart."""
        return np.spacing(abs(self.offset) + self.scale) / self.scale


class Gauge:
    def __init__(self, logpdf, frame, breaks=()):
        """`logpdf` takes x. `breaks` are values of t at which it may jump, bend or peak."""
        self._logpdf, self.frame = logpdf, frame
        self.doubt = 0.0
        """The mass that the quadrature could not settle, as at a pole."""
        if not frame.discrete:
            edges = np.concatenate([-_FAR, np.linspace(0, 1, 65), 1 + _FAR, breaks])
            edges = np.unique(edges[np.isfinite(edges)])
            self.edges, masses, self.doubt = self._adapt(lambda t: self.pdf(t), edges)
        else:
            self.edges, self._counts = self._summed_points()
            masses = self.pdf(self.edges) * self._counts
        self._below = np.append(0, masses.cumsum())
        self._above = np.append(masses[::-1].cumsum()[::-1], 0)
        self.mass = self._below[-1]

    def _summed_points(self):
        """And how many each stands for: beyond the frame's, ever fewer stand for ever more."""
        points, step = self.frame.points, self.frame.points[1]
        if self.frame.finite or not self.pdf(points[-1:])[0] > 1e-100:
            return points, np.ones(points.size)
        index = np.union1d(np.arange(points.size), np.geomspace(points.size, 1e10, 50_000).round())
        return index * step, np.gradient(index)

    def logpdf(self, t):
        return self.logpdf_of_x(self.frame.x(t))

    def logpdf_of_x(self, x):
        return self._logpdf(x) + np.log(self.frame.height)

    def pdf(self, t):
        return np.exp(self.logpdf(t))

    def _adapt(self, f, edges):
        """Halve each cell until its halves agree with it, and its ends hide nothing."""
        lower, upper, done, doubt = edges[:-1], edges[1:], [], 0.0
        whole = _gauss(f, lower, upper)
        allowed = max(1e-13, self.frame.blur / 10) * max(np.abs(whole).sum(), 1e-3)
        for _ in range(300):
            middle = (lower + upper) / 2
            left, right = _gauss(f, lower, middle), _gauss(f, middle, upper)
            hair = np.maximum((upper - lower) * 1e-9, self.frame.blur * (self.frame.offset != 0))
            error = np.abs(left + right - whole) + _hidden(f, lower, middle, hair)
            error += _hidden(f, middle, upper, hair)
            rough = error > allowed
            finest = upper - lower < 64 * self._spacing(middle)
            doubt += error[rough & finest].sum()
            rough &= ~finest
            if not rough.any() or rough.sum() > 20_000:
                break
            done.append((lower[~rough], (left + right)[~rough]))
            lower, upper, whole = (
                np.append(a[rough], b[rough])
                for a, b in ((lower, middle), (middle, upper), (left, right))
            )
        else:
            left, right = whole, 0
        starts, cells = map(np.concatenate, zip(*done, (lower, left + right), strict=True))
        order = starts.argsort()
        return np.append(starts[order], edges[-1]), cells[order], doubt

    def _spacing(self, t):
        return np.spacing(np.abs(self.frame.x(t))) / self.frame.scale + np.spacing(np.abs(t))

    def integral(self, f, breaks=()):
        """∫ f(t) dt over the whole line, or the sum over a discrete support."""
        if self.frame.discrete:
            return f(self.edges) @ self._counts
        return self._adapt(f, np.union1d(self.edges, breaks))[1].sum()

    def expect(self, g, breaks=()):
        def weighted(t):
            h = self.pdf(t)
            return np.where(h > 0, h * g(t), 0)

        return self.integral(weighted, breaks)

    def cdf(self, t):
        return self._tail(np.asarray(t, float), upper=False)

    def sf(self, t):
        return self._tail(np.asarray(t, float), upper=True)

    def _tail(self, t, upper):
        sums = self._above if upper else self._below
        if self.frame.discrete:
            return sums[np.searchsorted(self.edges, t + 4 * self.frame.blur, "right")]
        flat = t.ravel().clip(self.edges[0], self.edges[-1])
        cell = np.searchsorted(self.edges[1:-1], flat, "right") + upper
        return (sums[cell] + np.abs(_gauss(self.pdf, self.edges[cell], flat))).reshape(t.shape)

    def probability(self, a, b):
        """Of (a, b], from the nearer tail."""
        return np.where(self.cdf(a) < 0.5, self.cdf(b) - self.cdf(a), self.sf(a) - self.sf(b))

    def quantile(self, p):
        cell = np.searchsorted(self._below[1:-1], p)
        if self.frame.discrete:
            return self.edges[cell]
        ends = self.edges[[max(cell - 1, 0), min(cell + 2, self.edges.size - 1)]]
        return optimize.brentq(lambda t: self.cdf(t) - p, *ends, xtol=1e-15)

    def draw(self, rng, size):
        """Roughly from the density: within each of many cells, uniformly."""
        if self.frame.discrete:
            return self.edges[np.searchsorted(self._below[1:-1], rng.random(size))]
        return np.interp(rng.random(size), self.cdf(self.grid), self.grid)

    @cached_property
    def grid(self):
        """Where curves are compared: 4,001 points on [0, 1], and 2,000 along each open tail."""
        if self.frame.discrete:
            return self.frame.points
        lower, upper = self.frame.support
        t = np.concatenate([-_TAIL[::-1], np.linspace(0, 1, 4001), 1 + _TAIL])
        t = t[(t >= lower) & (t <= upper)].clip(lower + 1e-7, upper - 1e-7)
        return self.frame.t(self.frame.x(t))

    def coarser(self):
        """With every other point of the grid, which shows how far differences are to be trusted."""
        other = copy(self)
        other.grid, other.logs, other.heights = self.grid[::2], self.logs[::2], self.heights[::2]
        return other

    @cached_property
    def logs(self):
        return self.logpdf(self.grid)

    @cached_property
    def heights(self):
        return np.exp(self.logs)

    def derivative(self, values, order, stride=1):
        """Places and divided differences, each of which is a mean of the true derivative."""
        t, values = self.grid[::stride], values[::stride]
        for k in range(1, order + 1):
            values = np.diff(values) / (t[k:] - t[:-k])
        return (t[: t.size - order], t[order:]), values * factorial(order)

    def energy(self, values, order):
        """∫ of a squared derivative. Differences give a little less than the truth."""
        (left, right), slopes = self.derivative(values, order, stride=1 + 3 * (order > 2))
        return slopes**2 @ (right - left) / order


def _gauss(f, lower, upper):
    nodes = lower[:, None] + (upper - lower)[:, None] * _NODES
    return f(nodes.ravel()).reshape(nodes.shape) @ _WEIGHTS * (upper - lower)


def _hidden(f, lower, upper, hair):
    """What a jump or a spike between an end and the outermost nodes could hold."""
    step = (upper - lower) * _NODES[0] / 3
    k = np.arange(5)[:, None]
    t = np.concatenate([lower + hair + k * step, upper - hair - k * step], axis=1)
    fourth = np.abs(np.diff(f(t.ravel()).reshape(t.shape), 4, axis=0))
    return fourth.reshape(2, -1).sum(axis=0) * step
