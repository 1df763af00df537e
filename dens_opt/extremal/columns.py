"""The greatest expectation over a region, by a linear program to which components are added.

Its dual is a certificate: a combination of the constrained functions that lies above the
objective's. What that still misses between the components tried is added to the bound.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from ..arrays import Array
from ..errors import ConvergenceError
from ..grid import quadrature
from ..grid.peaks import peaks
from ..grid.places import clustered
from ..grid.statistic import Opaque, Power, Statistic
from ..terms.functional import MomentBound
from .linear import maximize
from .mixture import ATOM, Component, Family, Mixture
from .region import Region

FAR = 1e9  # scales
TOLERANCE = 1e-9
PRICE = 1e5  # of a missed bound, which relaxes the program and so errs outward
MAX_ROUNDS = 25
OVERFLOW = 1e200


@dataclass(frozen=True)
class Extreme:
    value: float
    """An upper bound on the supremum; -inf if nothing satisfies the bounds."""
    shortfall: float = 0.0
    """By how much the bounds are missed at best, relative to their scales."""
    certificate: Statistic | None = None
    distribution: Mixture | None = None
    remote: bool = False
    """Whether it leans on the furthest components that were tried."""
    at: dict[object, float] = field(default_factory=dict)
    """The unknowns that were searched for, where it was found."""
    unit: float = 0.0
    """What the value's errors are relative to."""
    faint: bool = False
    """Whether its mass lies so far out that the program can barely tell it from none."""
    idle: tuple[int, ...] = ()
    """The bounds that have no price, and that far mass would meet with huge room to spare."""

    @property
    def feasible(self) -> bool:
        return self.shortfall <= TOLERANCE


class Columns:
    def __init__(
        self,
        region: Region,
        objective: Statistic,
        bounds: Sequence[MomentBound],
        mode: float | None,
        far: float = FAR,
        coarse: float = 1.0,
    ) -> None:
        self.region, self.mode, self.far = region, mode, far
        self.statistics = [objective, *(bound.statistic for bound in bounds)]
        pieces = [piece for each in self.statistics for _, piece in each.terms]
        self.opaque = [piece for piece in pieces if isinstance(piece, Opaque)]
        degree = max((piece.k for piece in pieces if isinstance(piece, Power)), default=0)
        self.order = quadrature.ORDER if self.opaque else min((degree + 3) // 2, quadrature.ORDER)
        """Of a Gauss rule that is exact for the powers, even under a triangle."""
        # Users' functions may be singular at an end, so they are evaluated just inside it.
        ends = np.array(region.support)
        inset = np.maximum(
            region.scale / far, np.spacing(np.abs(np.where(np.isinf(ends), 0, ends)))
        )
        self.inner = ends + inset * [1, -1] * bool(self.opaque and not region.lattice)
        self.at_ends = self._at_ends()
        sample = self._raw(np.linspace(*region.core, 41)[1:-1])
        self.levels = np.median(sample, axis=1)
        self.spreads = np.abs(sample - self.levels[:, None]).mean(axis=1)
        # A power that starts beyond the core is flat on it.
        self.spreads = np.maximum(
            self.spreads, [_size(g, region.scale) / 30 for g in self.statistics]
        )
        self.spreads[self.spreads == 0] = 1
        limits = np.reshape([(bound.lower, bound.upper) for bound in bounds], (-1, 2))
        # A steep function is huge on most of the core, and its bound must not drown in that.
        room = np.minimum(
            limits[:, 1] - sample[1:].min(axis=1), sample[1:].max(axis=1) - limits[:, 0]
        )
        steep = np.flatnonzero((room > 0) & (1e4 * room < self.spreads[1:]))
        self.levels[1 + steep] = self.levels[1 + steep].clip(*limits[steep].T)
        self.spreads[1 + steep] = 1e4 * room[steep]
        # A bound far from all the values on the core must still be a number that HiGHS takes.
        away = np.abs(self.levels[1:].clip(*limits.T) - self.levels[1:])
        self.spreads[1:] = np.maximum(self.spreads[1:], away / 1e9)
        self.limits = (limits - self.levels[1:, None]) / self.spreads[1:, None]
        self.edges = self._edges()
        self.spreads[0] *= coarse
        self.families = [f for f in region.families(mode) if self._cells(f).size]

    def _raw(self, x: Array) -> Array:
        inside = x.clip(*self.inner)
        values = np.array([g(self._snapped(inside, g)) for g in self.statistics])
        for end, own in self.at_ends.items():
            values[:, x == end] = own[:, None]
        return values.clip(-OVERFLOW, OVERFLOW)

    def _at_ends(self) -> dict[float, Array]:
        """An atom may lie on an end itself, if every function has a value there."""
        found = {}
        for end in np.setdiff1d(self.region.support, self.inner).tolist():
            with suppress(ArithmeticError, ValueError):
                values = np.concatenate([g(np.array([end])) for g in self.statistics])
                if np.isfinite(values).all():
                    found[end] = values
        return found

    def _snapped(self, x: Array, g: Statistic) -> Array:
        """A discrete point that only rounding moves off a step of g is on it."""
        if lattice := self.region.lattice:
            for step in g.breaks:
                x = np.where(np.abs(x - step) <= lattice.fuzz, step, x)
        return x

    def _functions(self, x: Array) -> Array:
        return (self._raw(x) - self.levels[:, None]) / self.spreads[:, None]

    def has_ceiling(self) -> bool:
        """Whether the objective neither overflows nor gains at an infinite end."""
        values = self._raw(self.edges)[0]
        outermost = values[[0, -1]][np.isinf(self.region.support)]
        return bool(values.max() < OVERFLOW and (outermost <= self.levels[0]).all())

    def coarser(self) -> Array:
        """Factors for the objective's unit, up to one at which no value dwarfs the mass."""
        last = max(np.abs(self._functions(self.edges)[0]).max() / 1e4, 1)
        return np.geomspace(1, last, int(np.log10(last) / 5) + 2)[1:]

    def _edges(self) -> Array:
        edges = self.region.grid(40, self.far, 2)
        for g in self.opaque if not self.region.lattice else ():
            edges = np.append(edges, self.region.kinks(g, tuple(self.inner)))
        breaks = np.array([x for statistic in self.statistics for x in statistic.breaks])
        edges = np.concatenate([edges, breaks, np.nextafter(breaks, np.inf)])
        return np.unique(np.clip(edges, *self.region.support))

    def _cells(self, family: Family) -> Array:
        """The edges within the family's range. A component next to its anchor is an atom."""
        lower, upper = family.ends
        gap = max(1e-12 * self.region.scale, 1e3 * np.spacing(abs(family.anchor)))
        lower, upper = (
            lower + gap * (lower == family.anchor),
            upper - gap * (upper == family.anchor),
        )
        return (
            np.array([lower]) if lower == upper else quadrature.restrict(self.edges, (lower, upper))
        )

    def _columns(self, family: Family, t: Array) -> Array:
        """Mass, objective and bounded functions. A far component is scaled down to a direction."""
        means = family.means(self._functions, t, self.edges, self.order)
        columns = np.vstack([np.ones(t.size), means])
        if self._shaped_lattice:
            return columns
        columns /= np.abs(columns).max(axis=0)
        # HiGHS drops entries under 1e-9. A bounded objective must vanish with the mass, not after.
        columns[1, (columns[0] < 2e-9) & (np.abs(columns[1]) < 1e-7)] = 0
        return columns

    @property
    def _shaped_lattice(self) -> bool:
        return bool(self.region.lattice) and (self.mode is not None or self.region.convex)

    def solve(self, exact: bool = True, price: float = PRICE) -> Extreme:
        """Unless `exact`, only on the first components, which gives an estimate and no bound."""
        if not self.families:
            return Extreme(-np.inf, 1.0)
        ends = [self._first(family) for family in self.families]
        price = price if self.statistics[0].terms else 1.0
        duals = []
        for left in reversed(range(MAX_ROUNDS)):
            matrix = np.hstack(
                [self._columns(*each) for each in zip(self.families, ends, strict=True)]
            )
            solved = self._linear_program(matrix, ends[0], price)
            if isinstance(solved, Extreme):
                return solved
            weights, prices, value, shortfall = solved
            duals.append(np.append(value, prices))
            if not left:  # Prices that are not unique circle round the valid ones.
                mean = np.mean(duals[MAX_ROUNDS // 2 :], axis=0)
                value, prices = mean[0], mean[1:]
            better = (
                [self._better(f, prices) for f in self.families]
                if exact and not self._shaped_lattice
                else []
            )
            missed = max((gains.max(initial=0) for _, gains in better), default=0.0)
            added = [np.setdiff1d(t, old) for (t, _), old in zip(better, ends, strict=False)]
            if missed <= TOLERANCE * max(1, np.abs(prices).max() / 1e3) or not any(
                t.size for t in added
            ):
                break
            ends = [self._with(old, new) for old, new in zip(ends, added, strict=True)]
        else:
            raise ConvergenceError("the bound did not settle: try fewer moments, or wider bands")
        outward = (missed + TOLERANCE * (1e-3 if self.region.lattice else 0.2)) * max(
            weights.sum(), 1
        )
        outward += np.spacing(np.abs(prices).sum())  # Huge prices cancel in the value.
        return self._extreme(
            ends, weights * matrix[0], weights, prices, value + outward, shortfall, outward
        )

    def _first(self, family: Family) -> Array:
        if not self.region.lattice:
            return self._cells(family)
        points = self.region.lattice_points(self.edges)
        return (
            points
            if self._shaped_lattice
            else np.unique(points[np.searchsorted(points[:-1], self.edges)])
        )

    def _with(self, ends: Array, places: Array) -> Array:
        """Each place joins with a cluster round it, since the best place moves."""
        return np.union1d(ends, self._possible(clustered(ends, places, 11)))

    def _possible(self, t: Array) -> Array:
        lattice = self.region.lattice
        return lattice.point(lattice.nearest(t)) if lattice else t

    def _better(self, family: Family, prices: Array) -> tuple[Array, Array]:
        """The components that gain most at these prices, and their gains."""

        def gain(t: Array) -> Array:
            return prices @ self._columns(family, self._possible(t))

        cells, t, gains = self._cells(family), np.empty(0), np.empty(0)
        if cells.size > 1 and not (self.region.lattice and np.isfinite(self.region.support).all()):
            t, gains = peaks(gain, cells, TOLERANCE / 10, TOLERANCE / 10)
            best = np.argsort(-gains)[: 4 * len(self.statistics)]
            t, gains = self._possible(t[best]), gains[best]
        if self.region.lattice:  # Where it can be afforded, every point is tried.
            points = self.region.lattice_points(self.edges)
            each = np.pad(gain(points), 1, constant_values=-np.inf)
            best = (each[1:-1] > np.maximum(each[:-2], 0)) & (each[1:-1] >= each[2:])
            t, gains = np.append(t, points[best]), np.append(gains, each[1:-1][best])
        return t, gains

    def _linear_program(
        self, matrix: Array, x: Array, price: float
    ) -> tuple[Array, Array, float, float] | Extreme:
        """Weights, the prices of the matrix's rows, value and shortfall; or else the verdict."""
        signs = np.tile([-1.0, 1.0], len(self.limits))
        sides = np.flatnonzero(np.isfinite(self.limits.ravel()))
        rows = np.vstack([matrix[0], signs[sides, None] * matrix[2 + sides // 2]])
        rows = np.column_stack([rows, np.append(0, -np.ones(sides.size))])
        upper = np.append(1, (signs * self.limits.ravel())[sides])
        if self._shaped_lattice:
            shape = self.region.differences(x, self.mode)
            shape.resize(shape.shape[0], x.size + 1)
            rows = sparse.vstack([rows, shape], format="csr")
            upper = np.append(upper, np.zeros(shape.shape[0]))
        lower = np.append(1, np.full(upper.size - 1, -np.inf))
        value, weights, duals = maximize(np.append(matrix[1], -price), rows, lower, upper)
        if np.isinf(value):
            return Extreme(value, float(value < 0))
        prices = np.zeros(len(matrix))
        prices[:2] = -duals[0], 1
        np.add.at(prices, 2 + sides // 2, -signs[sides] * duals[1 : 1 + sides.size])
        shortfall = max(float(weights[-1]), 0.0)
        # The value is the dual's, for the bounds as far as they are met.
        return weights[:-1], prices, duals @ upper + shortfall * np.abs(prices[2:]).sum(), shortfall

    def _extreme(
        self,
        ends: list[Array],
        masses: Array,
        weights: Array,
        prices: Array,
        value: float,
        shortfall: float,
        outward: float,
    ) -> Extreme:
        scale, level = self.spreads[0], self.levels[0]
        certificate = Statistic() + (level + scale * (outward - prices[0]))
        for k, statistic in enumerate(self.statistics[1:], 1):
            certificate += (statistic + -self.levels[k]) * (
                -prices[k + 1] * scale / self.spreads[k]
            )
        families = [family for family, t in zip(self.families, ends, strict=True) for _ in t]
        t, used = np.concatenate(ends), np.flatnonzero(weights > 1e-10)
        remote = np.abs(t[used] - np.mean(self.region.core)) > np.sqrt(self.far) * self.region.scale
        remote &= np.isinf(
            np.array(self.region.support)[(t[used] > self.region.core[1]).astype(int)]
        )
        mixture = Mixture([self._component(families[i], t[i], masses[i]) for i in used])
        return Extreme(
            level + scale * value,
            shortfall,
            certificate,
            mixture,
            bool(remote.any()),
            unit=scale / 10,
            faint=bool(weights.sum() > 1e7),
            idle=self._idle(prices[2:]),
        )

    def _idle(self, prices: Array) -> tuple[int, ...]:
        far = self._functions(self.edges[[0, -1]])[1:]
        roomy = np.isinf(self.limits) & (np.column_stack([-far.min(axis=1), far.max(axis=1)]) > 1e4)
        return tuple(np.flatnonzero(roomy.any(axis=1) & (np.abs(prices) <= TOLERANCE)).tolist())

    def _component(self, family: Family, t: float, mass: float) -> Component:
        if family.kind == ATOM or abs(t - family.anchor) < 1e-9 * self.region.scale:
            return Component(float(mass), ATOM, float(t), float(t))
        return Component(float(mass), family.kind, family.anchor, float(t))


def _size(g: Statistic, scale: float) -> float:
    return sum(abs(w) * scale**p.k for w, p in g.terms if isinstance(p, Power) and p.truncated)
