"""Changes of variable y = T(x), and log splines in them.

A tail that is exponential in log x or asinh x is a power of x.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from math import comb, factorial

import numpy as np
from scipy.special import expit

from ..arrays import Array, Interval, Matrix, scale_rows
from ..grid.measure import Units
from ..grid.space import NEAREST, Space
from ..notation import show, show_interval

NAMES = ("identity", "log", "asinh", "logit", "sqrt", "cbrt")
_ROOTS = {"identity": 1.0, "sqrt": 1 / 2, "cbrt": 1 / 3}


@dataclass(frozen=True)
class Coordinate:
    """A function of t = (x - origin) / scale that rises with x.

    With a negative scale, t runs back from an upper end. "logit" takes t from 0 to 1.
    """

    name: str
    origin: float = 0.0
    scale: float = 1.0

    @staticmethod
    def fitting(name: str, support: Interval, centre: float, spread: float) -> Coordinate:
        """Placed at the support's finite end, or else at the centre of the mass."""
        lower, upper = support
        if name in ("identity", "asinh"):
            return Coordinate(name, centre, spread)
        if name == "logit" and np.isfinite(upper - lower):
            return Coordinate(name, lower, upper - lower)
        if name != "logit" and np.isfinite(support).any():
            end = lower if np.isfinite(lower) else upper
            return Coordinate(name, end, centre - end or spread * (1 if end == lower else -1))
        raise ValueError(
            f'the coordinate "{name}" needs a Support with {"two" if name == "logit" else "a"} '
            f'finite end{"s" * (name == "logit")}, not {show_interval(support)}; "asinh" needs none'
        )

    def forward(self, x: Array) -> Array:
        t = (x - self.origin) / self.scale
        if self.name in _ROOTS:
            y = t ** _ROOTS[self.name]
        else:
            y = np.arcsinh(t) if self.name == "asinh" else np.log(t)
        return np.sign(self.scale) * (y - np.log1p(-t) if self.name == "logit" else y)

    def inverse(self, y: Array) -> Array:
        y = np.sign(self.scale) * y
        inverses = {"asinh": np.sinh, "log": np.exp, "logit": expit}
        t = y ** (1 / _ROOTS[self.name]) if self.name in _ROOTS else inverses[self.name](y)
        return self.origin + self.scale * t

    def log_slope(self, x: Array, derivative: int = 0) -> Array:
        """log T', which is Σ power · log |t - pole| plus a constant, or a derivative of it."""
        t, root = (x - self.origin) / self.scale, _ROOTS.get(self.name, 1.0)
        poles: dict[str, list[tuple[complex, float]]] = {
            "identity": [],
            "log": [(0, -1)],
            "logit": [(0, -1), (1, -1)],
            "asinh": [(1j, -1)],
        }
        total = np.full(t.shape, 0.0 if derivative else np.log(root / abs(self.scale)))
        for pole, power in poles.get(self.name, [(0, root - 1)]):
            if derivative:
                falling = (-1 / ((t - pole) * self.scale)) ** derivative
                total -= power * factorial(derivative - 1) * falling.real
            else:
                total += power * np.log(np.abs(t - pole))
        return total

    def in_units(self, units: Units) -> Coordinate:
        return Coordinate(self.name, units.standard(self.origin), self.scale / units.scale)

    def __repr__(self) -> str:
        if self.name == "identity":
            return "x"
        shifted = f"(x {'-' if self.origin > 0 else '+'} {show(abs(self.origin), 6)})"
        return f"{self.name}({shifted if self.origin else 'x'} / {show(self.scale, 4)})"


class CoordinateSpace(Space):
    """The densities of x whose T(x) has a density in `inner`."""

    log = True

    def __init__(self, inner: Space, coordinate: Coordinate, support: Interval) -> None:
        self._inner, self.support = inner, support
        self.units = Units(coordinate.origin, abs(coordinate.scale))
        self._coordinate = coordinate.in_units(self.units)
        self.edges = self._coordinate.inverse(inner.units.user(inner.edges)).clip(*self.domain)
        self.joints, self.degree, self.curved = self.edges[1:-1], inner.degree, True
        self.constant, self.start = inner.constant, inner.start
        self.restrictions = inner.restrictions
        self.description = f"{inner.description}, in the coordinate {coordinate}"
        self._singular = coordinate.name not in ("identity", "asinh")

    def other_starts(self) -> Iterable[Array]:
        return self._inner.other_starts()

    def normalize(self, coefficients: Array, mass: float) -> Array:
        return self._inner.normalize(coefficients, mass)

    def widths(self, z: Array) -> Array:
        if not self._singular:
            return super().widths(z)
        to_ends = np.abs(self._regular(z, 1)[:, None] - self.domain).min(axis=1)
        return np.minimum(super().widths(z), to_ends / 10)

    def design(self, z: Array, derivative: int = 0) -> Matrix:
        y, factors = self._chain(z, derivative)
        first, *rest = (scale_rows(f, self._inner.design(y, k)) for k, f in factors.items())
        return sum(rest, first)

    def offset(self, z: Array, derivative: int = 0) -> Array:
        return self._coordinate.log_slope(self._regular(z, derivative), derivative)

    def evaluate(self, coefficients: Array, z: Array, derivative: int = 0) -> Array:
        y, factors = self._chain(z, derivative)
        values = (f * self._inner.evaluate(coefficients, y, k) for k, f in factors.items())
        return sum(values, self.offset(z, derivative))

    def _regular(self, z: Array, derivative: int) -> Array:
        """Off the ends, where T is singular; far enough that no derivative overflows."""
        if not self._singular:
            return z
        gap = NEAREST if derivative else 1e-300
        lower, upper = self.domain
        return np.clip(
            z,
            max(lower + gap, np.nextafter(lower, upper)),
            min(upper - gap, np.nextafter(upper, lower)),
        )

    def _chain(self, z: Array, order: int) -> tuple[Array, dict[int, Array]]:
        """y in the inner units, and the factor of each inner derivative, by Faà di Bruno's rule."""
        z, units = self._regular(z, order), self._inner.units
        y = units.standard(self._coordinate.forward(z))
        if order == 0:
            return y, {0: np.ones(z.size)}
        # At a joint, rounding in T must not move a point to the other piece.
        cell = np.searchsorted(self.joints, z, "right")
        pieces = np.concatenate([[-np.inf], self._inner.joints, [np.inf]])
        y = np.clip(y, pieces[cell], np.nextafter(pieces[cell + 1], -np.inf))
        logs = [self._coordinate.log_slope(z, k) for k in range(order)]
        slopes = [np.exp(logs[0]) / units.scale]
        for k in range(1, order):
            slopes.append(
                np.sum([comb(k - 1, j) * logs[j + 1] * slopes[k - 1 - j] for j in range(k)], 0)
            )
        bell = {(0, 0): np.ones(z.size)}
        for n in range(1, order + 1):
            for k in range(1, n + 1):
                parts = (
                    comb(n - 1, i) * slopes[i] * bell.get((n - 1 - i, k - 1), 0)
                    for i in range(n - k + 1)
                )
                bell[n, k] = sum(parts, np.zeros(z.size))
        return y, {k: bell[order, k] for k in range(1, order + 1)}
