"""What a density is a density of: length, or the count of a lattice's points. All in z."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, Interval
from ..lattice import WINDOW, Lattice
from . import places, quadrature

Function = Callable[[Array], Array]

LENGTH = 4.0  # of a finite span, in standard units
_GRADED = quadrature.rule(np.append(0, 2.0 ** np.arange(-90, 1)))


@dataclass(frozen=True)
class Units:
    """x = origin + scale * z. Everything between the terms and the results works in z."""

    origin: float
    scale: float

    @staticmethod
    def across(span: Interval) -> "Units":
        """Those in which the span runs from 0 to LENGTH."""
        return Units(span[0], (span[1] - span[0]) / LENGTH)

    def standard(self, x: Any) -> Any:
        z = x - self.origin
        z /= self.scale
        return z

    def user(self, z: Any) -> Any:
        return self.origin + self.scale * z


class Length:
    def __init__(self, units: Units, support: Interval) -> None:
        self.units, self.support = units, support
        self.height = units.scale
        """The density of z, divided by that of x."""

    def rule(
        self, edges: Array, unit_rule: tuple[Array, Array] = quadrature.GAUSS
    ) -> tuple[Array, Array]:
        return quadrature.rule(edges, unit_rule)

    def adapt(self, f: Function, edges: Array, **accuracy: float) -> tuple[Array, Array]:
        return quadrature.adapt(f, edges, **accuracy)

    def sign_changes(self, f: Function, edges: Array) -> Array:
        return places.sign_changes(f, edges)

    def place(self, x: Array) -> Array:
        """The z of each x that can be observed."""
        return self.units.standard(x)

    def cut(self, z: Any) -> Any:
        """A limit of integration that has the same mass at or below it as z, and none on it."""
        return z

    def inside(self, z: Array) -> Array:
        """x, kept off the support's ends, where users' functions may be singular."""
        lower, upper = self.support
        return np.clip(self.units.user(z), np.nextafter(lower, upper), np.nextafter(upper, lower))

    def spread(
        self, pdf: Function, edges: Array, **accuracy: float
    ) -> tuple[Function, Array, Array]:
        """A density of length with the same mass between cuts; its cells; and their masses."""
        return pdf, *self.adapt(pdf, edges, **accuracy)

    def approach(self, z: float, end: float) -> tuple[Array, Array]:
        """A rule from z towards `end`, for a density that falls fast, at an unknown rate."""
        length = np.clip(end - z, -1e6 * (1 + abs(z)), 1e6 * (1 + abs(z)))
        return z + length * _GRADED[0], abs(length) * _GRADED[1]


class Count(Length):
    def __init__(self, units: Units, support: Interval, lattice: Lattice) -> None:
        super().__init__(units, support)
        self.lattice, self.height = lattice, units.scale / lattice.spacing
        self._first, self._last = lattice.indices(support)
        if lattice.listed is not None:
            self.height = units.scale * lattice.listed.size / np.ptp(lattice.listed)
        first, last = self._first, self._last
        if np.isinf(last - first):
            middle = np.clip(lattice.floor(units.origin), first, last)
            first = middle - WINDOW if np.isinf(first) else first
            last = middle + WINDOW if np.isinf(last) else last
        self._window = tuple(units.standard(lattice.border(np.array([first - 1, last]))))

    def rule(
        self, edges: Array, unit_rule: tuple[Array, Array] = quadrature.GAUSS
    ) -> tuple[Array, Array]:
        left, counted, right = self._parts(edges)
        z = self._points(counted)
        rules = quadrature.rule(left), (z, np.full(z.size, 1 / self.height)), quadrature.rule(right)
        nodes, weights = (np.concatenate(part) for part in zip(*rules, strict=True))
        return nodes, weights

    def adapt(self, f: Function, edges: Array, **accuracy: float) -> tuple[Array, Array]:
        left, counted, right = self._parts(edges)
        parts = [quadrature.adapt(f, left, **accuracy)] if left.size else []
        if counted.size:
            z = self._points(counted)
            cell = np.searchsorted(counted[1:-1], z, "right")
            parts.append((counted, np.bincount(cell, f(z), counted.size - 1) / self.height))
        parts += [quadrature.adapt(f, right, **accuracy)] if right.size else []
        all_edges, sums = (np.concatenate(part) for part in zip(*parts, strict=True))
        for far in (left, right) if np.isinf(self._last - self._first) else ():
            self._require_smooth(f, far, np.abs(sums).sum())
        return np.unique(all_edges), sums

    def _require_smooth(self, f: Function, edges: Array, whole: float) -> None:
        """An integral stands for a sum only if f is like its mean over the points nearby."""
        z, weights = quadrature.rule(edges) if edges.size else (edges, edges)
        index = self.lattice.nearest(self.units.user(z))[:, None] + np.arange(-7, 8)
        if not (near := np.abs(index[:, 0]) < 1e12).any():
            return
        around = f(self.place(self.lattice.point(index[near].ravel()))).reshape(-1, index.shape[1])
        summed, integrated = weights[near] * around.mean(axis=1), weights[near] * f(z[near])
        if abs((summed - integrated).sum()) > 0.02 * np.abs(summed).sum() + 1e-7 * max(whole, 1e-3):
            raise ValueError(
                f"a function changes from point to point where there is still mass, beyond the "
                f"{WINDOW:,} points that are summed one by one: state a finite Support"
            )

    def sign_changes(self, f: Function, edges: Array) -> Array:
        z = self.rule(edges)[0]
        values = f(z)
        clear = np.abs(values) > 1e-13
        return self.cut(z[clear][np.flatnonzero(np.diff(values[clear] > 0))])

    def place(self, x: Array) -> Array:
        """One z for each point: a function that nearly vanishes there could tell two apart."""
        return self.units.standard(self.lattice.point(self.lattice.nearest(x)).clip(*self.support))

    def cut(self, z: Any) -> Any:
        border = self.lattice.border(self.lattice.floor(self.units.user(np.asarray(z))))
        return np.where(np.isinf(z), z, self.units.standard(border))

    def inside(self, z: Array) -> Array:
        x = self.units.user(z)
        index = np.clip(self.lattice.nearest(x), self._first, self._last)
        return np.where(self._counted(z), self.lattice.point(index), x)

    def spread(
        self, pdf: Function, edges: Array, **accuracy: float
    ) -> tuple[Function, Array, Array]:
        def histogram(z: Array) -> Array:
            index = self.lattice.nearest(self.units.user(z))
            width = self.units.standard(self.lattice.border(np.array([index - 1, index])))
            steps = pdf(self.place(self.units.user(z))) / self.height
            return np.where(self._counted(z), steps / (width[1] - width[0]), pdf(z))

        left, counted, right = self._parts(edges)
        z = self._points(counted)
        index = self.lattice.nearest(self.units.user(z))
        borders = self.units.standard(self.lattice.border(np.append(index[:1] - 1, index)))
        return histogram, *self.adapt(pdf, np.unique(np.concatenate([left, borders, right])))

    def approach(self, z: float, end: float) -> tuple[Array, Array]:
        way = np.sign(end - z)
        index = self.lattice.floor(self.units.user(z)) + (way > 0) + way * np.arange(WINDOW)
        index = index[(index >= self._first) & (index <= self._last)]
        return self.place(self.lattice.point(index)), np.full(index.size, 1 / self.height)

    def _counted(self, z: Array) -> Array:
        return (z >= self._window[0]) & (z <= self._window[1])

    def _parts(self, edges: Array) -> list[Array]:
        lower, upper = self._window
        limits = (-np.inf, lower), (lower, upper), (upper, np.inf)
        return [quadrature.restrict(edges, part) for part in limits]

    def _points(self, edges: Array) -> Array:
        if not edges.size:
            return edges
        lower, upper = np.clip(self.units.user(edges[[0, -1]]), *self.support)
        return self.units.standard(self.lattice.points((lower, upper)).clip(*self.support))
