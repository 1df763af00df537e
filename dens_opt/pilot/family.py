"""Log splines in one coordinate, with Gaussian priors that range from rigid to rough."""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.interpolate import BSpline

from ..arrays import Array, Interval
from ..bases.coordinates import Coordinate
from ..bases.spline import graded
from ..grid import quadrature
from .evidence import MAX_INTERVALS, Evidence

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(3)
RULE = (_NODES + 1) / 2, _WEIGHTS / 2

# Distances are in standard deviations of the data's coordinate.
PAD = 1.5  # of the knots beyond the data; from there the log density goes on straight
TAIL = np.array([0.5, 1.2, 2.5, 5, 9, 16])
EDGE = 8.0 ** -np.arange(1, 12)  # of a cell at an end of the support, which may hold a singularity
DEPTH = 1e-4  # of the nearest value's distance from an end


class Tally(NamedTuple):
    """All that a family needs of the data: a row for each weighting of them."""

    sums: Array
    """Of the functions, over the exact values."""
    exact: Array
    constant: Array
    counts: Array
    """Of the intervals."""

    def rows(self, chosen: Array) -> Tally:
        return Tally(*(part[chosen] for part in self))


class Family:
    """log density of y = spline(y) + Σ α log(distance to an end of the support).

    The powers α let it vanish or peak at an end, as gamma and beta densities do.
    """

    def __init__(
        self,
        coordinate: Coordinate,
        ends: list[float],
        support: Interval,
        data: Evidence,
        cells: int,
    ) -> None:
        """`ends` are those that get a power. Everything here has been put in standard units."""
        self.coordinate, self.ends = coordinate, ends
        x, counts = data.outline()
        y = coordinate.forward(x)
        self.middle = float(np.average(y, weights=counts))
        self.spread = (
            float(np.sqrt(np.average((y - self.middle) ** 2, weights=counts))) if np.ptp(y) else 1.0
        )
        y, self.range = self._y(x), self._range(np.array(support), x, data)
        pad = PAD * (1 + 4 / data.size)
        span = np.clip([y[0] - pad, y[-1] + pad], *self.range)
        span = np.where(np.abs(span - self.range) < 0.5, self.range, span)
        # Knots follow the data where they are dense, and never leave a long stretch bare.
        sites = np.concatenate([span[:1], y, span[1:]])
        shares = np.concatenate([[0], (counts.cumsum() - counts / 2) / counts.sum(), [1]])
        places = np.union1d(np.linspace(span[0], span[1], 50), y)
        # Rounded data would draw all the knots to their few values.
        shares = shares if data.x.size else np.interp(sites, span, [0, 1])
        mixed = np.interp(places, sites, shares) + 1.5 * (places - span[0]) / np.ptp(span)
        self.knots = graded(np.interp(np.linspace(0, 2.5, cells + 1), mixed, places))
        self.spline = BSpline.construct_fast(
            np.pad(self.knots, 3, mode="edge"), np.eye(self.knots.size + 2, self.knots.size + 4), 3
        )
        """With two columns of zeros, where the powers go."""
        self._on_knots = quadrature.rule(self.knots, RULE)
        self._ends, self._end_slopes = self._y(np.array(ends)), self.spline(self.knots[[0, -1]], 1)
        self.edges = self._edges(y)
        self.nodes, self.weights = quadrature.rule(self.edges, RULE)
        self.borders = self.edges[0] + np.append(0, self.weights.cumsum())
        """Of the stretches of y that the nodes stand for."""
        self.design = self.functions(self.nodes)
        self.constant = np.append(np.ones(self.knots.size + 2), [0, 0])
        """The coefficients of the function 1."""
        self._take(data)

    def _range(self, support: Array, outline: Array, data: Evidence) -> Array:
        """Of y. A logarithm stops short of an end that an interval reaches.

        Nothing shows where in it the mass lies, so that could drift nearer than floats can follow.
        """
        whole, rows = self._y(support), data.intervals[data.intervals[:, 2] > 0, :2]
        short = np.isinf(whole) & np.isfinite(support) & (rows == support).any(axis=0)
        return np.where(short, self._y(support + DEPTH * (outline[[0, -1]] - support)), whole)

    def _y(self, x: Array) -> Array:
        return (self.coordinate.forward(x) - self.middle) / self.spread

    def x(self, y: Array) -> Array:
        return self.coordinate.inverse(self.middle + self.spread * y)

    def _edges(self, y: Array) -> Array:
        """Towards an end they go on past the nearest value, or a pole would escape the mass."""
        knots, steps = self.knots, np.diff(self.knots).mean() * EDGE
        edges = np.concatenate([knots[0] - TAIL, knots, knots[-1] + TAIL]).clip(*self.range)
        near_ends = [
            end
            + np.sign(-end) * steps[: max(np.count_nonzero(steps > np.abs(y - end).min() / 64), 4)]
            for end in self._ends
        ]
        return np.unique(np.concatenate([edges, *near_ends]).clip(*self.range))

    def functions(self, y: Array) -> Array:
        inside = y.clip(self.knots[0], self.knots[-1])
        slopes = self._end_slopes[(y > inside).astype(int)]
        values = self.spline(inside) + (y - inside)[:, None] * slopes
        for column, end in zip(values.T[-2:], self._ends, strict=False):
            column[:] = np.log(np.abs(y - end) + 1e-12)
        return values

    def _take(self, data: Evidence) -> None:
        """The functions at the exact values, and the share of each node that an interval holds."""
        lower, upper = self._y(data.intervals[:, :2].T).clip(self.edges[0], self.edges[-1])
        counts = data.intervals[:, 2]
        first, last = np.interp([lower, upper], self.borders, np.arange(self.borders.size))
        # An interval much narrower than the nodes' spacing is as good as its middle.
        narrow = (last - first < 1) & (counts > 0)
        middles = self._terms((lower + upper)[narrow] / 2, np.log((upper - lower)[narrow] + 1e-300))
        self._exact = np.append(np.ones(data.x.size, bool), narrow)
        self._exact_terms = np.vstack([self._terms_at(data.x), middles])
        limits, counts = np.column_stack([first, last])[~narrow], counts[~narrow]
        self._merged = np.arange(len(limits))
        for fineness in 8, 2, 0.5:
            if self._merged.max(initial=0) >= MAX_INTERVALS:
                keys = (limits * fineness).round() @ [8 * self.borders.size, 1] + 1
                self._merged = np.unique(keys * np.sign(counts), return_inverse=True)[1]
        # Each group has its mean ends: rounded ones would misstate the width of a narrow window.
        sums = [np.bincount(self._merged, counts * each) for each in (*limits.T, 1)]
        limits = np.column_stack(sums[:2]) / sums[2][:, None]
        node = np.arange(self.nodes.size)
        self.masks = (np.minimum(limits[:, 1:], node + 1) - np.maximum(limits[:, :1], node)).clip(
            1e-200
        )

    def _terms(self, y: Array, constants: Array) -> Array:
        return np.column_stack([self.functions(y), np.ones(y.size), constants])

    def _terms_at(self, x: Array) -> Array:
        return self._terms(self._y(x), self.coordinate.log_slope(x) - np.log(self.spread))

    def tally(self, counts: Array, further: Array) -> Tally:
        """From rows of counts: of the exact values, the intervals, and some further values."""
        counts, more = np.hsplit(counts, [self._exact.size])
        totals = counts[:, self._exact] @ self._exact_terms
        if further.size:
            totals += more @ self._terms_at(further)
        merged = np.zeros((len(counts), len(self.masks)))
        np.add.at(merged.T, self._merged, counts[:, ~self._exact].T)
        return Tally(totals[:, :-2], totals[:, -2], totals[:, -1], merged)

    def gram(self, weights: Array) -> Array:
        """Σ weight · φ φᵀ over the nodes, for each row of weights."""
        return self.design.T * weights[:, None, :] @ self.design

    def roughness(self, order: int) -> Array:
        """The matrix of ∫ (derivative of this order)², over the knots."""
        y, weights = self._on_knots
        rows = self.spline(y, order)
        return rows.T @ (weights[:, None] * rows)

    def unevenness(self) -> Array:
        """The matrix of Σ (second differences of the coefficients)², whatever the cells' widths."""
        size = self.knots.size + 2
        rows = np.diff(np.eye(size, size + 2), 2, axis=0)
        return rows.T @ rows

    def trend(self) -> tuple[Array, Array]:
        """Rows that give the spline's level, slope and bend near the data; and the reverse."""
        y, weights = self._on_knots
        values, powers = self.spline(y), np.vander(y, 3, increasing=True)
        weighted = powers.T * (weights * np.exp(-y * y / 2))
        rows = np.linalg.solve(weighted @ powers, weighted @ values)
        knots = self.spline.t[1:-1]
        a, b, c = knots[:-2], knots[1:-1], knots[2:]
        polynomials = np.column_stack(
            [np.ones(a.size), (a + b + c) / 3, (a * b + a * c + b * c) / 3]
        )
        return rows, np.vstack([polynomials, np.zeros((2, 3))])

    def resolves(self, coefficients: Array) -> Array:
        """For each normalized row, whether a second rule finds mass 1 too."""
        design, weights = self._second_rule
        return np.abs(np.exp(coefficients @ design.T) @ weights - 1) < 0.1

    @cached_property
    def _second_rule(self) -> tuple[Array, Array]:
        y, weights = quadrature.rule(self.edges)
        return self.functions(y), weights

    def pdf(self, coefficients: Array, x: Array) -> Array:
        """A row for each normalized row of coefficients."""
        y = self._y(x)
        inside = (y >= self.edges[0]) & (y <= self.edges[-1])
        logs = coefficients @ self.functions(y.clip(self.edges[0], self.edges[-1])).T
        return np.where(inside, np.exp(logs + self.coordinate.log_slope(x)) / self.spread, 0)

    def masses(self, coefficients: Array, x: Array) -> Array:
        """The same for the masses between neighbours. In y, floats can follow any pole."""
        borders = self._y(x).clip(self.edges[0], self.edges[-1])
        edges = np.union1d(borders, self.edges)
        y, weights = quadrature.rule(edges, RULE)
        parts = np.exp(coefficients @ self.functions(y).T) * weights
        below = np.pad(parts.cumsum(axis=1), ((0, 0), (1, 0)))
        return np.diff(below[:, np.searchsorted(y, borders)])
