"""The functions that a saved curve is a sum of. Their fields are the keys of the file format.

Each is called with points v and the order of a derivative.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.polynomial import polynomial
from scipy.interpolate import BSpline
from scipy.special import eval_hermitenorm

from ..arrays import Array
from .file import Record


@dataclass(frozen=True, eq=False)
class Spline:
    """B-splines. `tails` is empty, or a polynomial in the distance from each end knot."""

    knots: Array
    degree: Any
    coefficients: Array
    tails: Array

    def __call__(self, v: Array, derivative: int) -> Array:
        spline = BSpline(self.knots, self.coefficients, int(self.degree))
        values = spline(v, derivative)
        for tail, side, end in zip(self.tails, (-1, 1), self.knots[[0, -1]], strict=False):
            beyond = side * (v - end) > 0
            values[beyond] = _horner(v[beyond] - end, polynomial.polyder(tail, derivative))
        return values


@dataclass(frozen=True, eq=False)
class Pieces:
    """From each start to the next, a polynomial in t = (w - center) / radius. Zero before them.

    w is v, or log |v - pole| where the pole is finite. `coefficients` has a row for each piece.
    """

    starts: Array
    poles: Array
    centers: Array
    radii: Array
    coefficients: Array

    @staticmethod
    def polynomial(start: float, center: float, coefficients: Array) -> "Pieces":
        starts, poles, centers, radii = np.array([[start], [np.inf], [center], [1.0]])
        return Pieces(starts, poles, centers, radii, coefficients[None])

    def __call__(self, v: Array, derivative: int) -> Array:
        index = np.searchsorted(self.starts, v, "right") - 1
        logs, distance = np.isfinite(self.poles[index]), v - self.poles[index]
        radii, rows = self.radii[index], self.coefficients[index].T
        t = (np.where(logs, np.log(np.abs(distance)), v) - self.centers[index]) / radii
        for k in range(derivative):
            # The derivative of f(log d) / dᵏ is (f' - k f) / dᵏ⁺¹.
            slopes = np.roll(rows * np.arange(len(rows))[:, None], -1, axis=0) / radii
            rows = np.nan_to_num(slopes - k * logs * rows)
        values = _horner(t, rows) / np.where(logs, distance, 1) ** derivative
        return np.where(index < 0, 0, values)


@dataclass(frozen=True, eq=False)
class Cosines:
    """Σ weight · cos(rate · v)."""

    rates: Array
    weights: Array

    def __call__(self, v: Array, derivative: int) -> Array:
        waves = np.cos(v[:, None] * self.rates + derivative * np.pi / 2)
        return waves @ (self.weights * self.rates**derivative)


@dataclass(frozen=True, eq=False)
class Bells:
    """Σ weight · exp(-((v - center) / width)² / 2)."""

    centers: Array
    width: Any
    weights: Array

    def __call__(self, v: Array, derivative: int) -> Array:
        u = (self.centers - v[:, None]) / self.width
        bells = np.exp(-u * u / 2) * eval_hermitenorm(derivative, u)
        return bells @ self.weights / self.width**derivative


@dataclass(frozen=True, eq=False)
class Exponential:
    """weight · exp(rate · v)."""

    weight: Any
    rate: Any

    def __call__(self, v: Array, derivative: int) -> Array:
        return self.weight * np.exp(self.rate * v) * self.rate**derivative


Part: TypeAlias = Spline | Pieces | Cosines | Bells | Exponential
FORMS: dict[str, type[Part]] = {
    "spline": Spline,
    "pieces": Pieces,
    "cosines": Cosines,
    "bells": Bells,
    "exponential": Exponential,
}


def total(parts: list[Part], v: Array, derivative: int = 0) -> Array:
    return sum((part(v, derivative) for part in parts), np.zeros(v.size))


def part_record(part: Part) -> Record:
    return {"form": next(name for name, form in FORMS.items() if type(part) is form), **vars(part)}


def part_from(record: Record) -> Part:
    numbers = {name: np.array(each, float) for name, each in record.items() if name != "form"}
    return FORMS[record["form"]](**numbers)


def _horner(t: Array, coefficients: Array) -> Array:
    """One polynomial, or a column for each t. An infinite t gives NaN, so t is kept finite."""
    return polynomial.polyval(np.nan_to_num(t), coefficients, tensor=False)
