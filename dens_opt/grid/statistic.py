"""Functions of x whose expectations are constrained, with as much structure as is known."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from ..calling import call
from ..notation import raised, show, show_sum


@dataclass(frozen=True)
class Power:
    """(x - about)ᵏ; if `truncated`, zero unless x > about."""

    k: int
    about: float = 0.0
    truncated: bool = False

    def __call__(self, x: Array) -> Array:
        values = (x - self.about) ** self.k
        return np.where(x > self.about, values, 0.0) if self.truncated else values

    def __str__(self) -> str:
        if self.k == 0:
            return f"[x > {show(self.about)}]" if self.truncated else ""
        base = (
            f"(x {'-' if self.about > 0 else '+'} {show(abs(self.about))})" if self.about else "x"
        )
        return base + "₊" * self.truncated + raised(self.k)


@dataclass(frozen=True)
class Opaque:
    """A function known only by its values."""

    g: Callable[..., Any]
    formula: str = ""

    def __call__(self, x: Array) -> Array:
        return call(self.g, x)

    def as_power(self, x: Array) -> Piece:
        values, logs = self(x), np.log(np.abs(x))
        k = np.round(np.median(np.log(np.abs(values)) / logs))
        exact = 1 <= k <= 64 and np.allclose(values, x**k, rtol=1e-14, atol=1e-300)
        return Power(int(k)) if exact else self

    def __str__(self) -> str:
        return self.formula or f"{show(self.g)}(x)"


Piece = Power | Opaque
UNIT = Power(0)


@dataclass(frozen=True, repr=False)
class Statistic:
    """Σ weight · piece(x)."""

    terms: tuple[tuple[float, Piece], ...] = ()

    @staticmethod
    def of(piece: Piece) -> Statistic:
        return Statistic(((1.0, piece),))

    @staticmethod
    def above(x: float) -> Statistic:
        """The step whose expectation is P(X > x)."""
        return Statistic.of(Power(0, x, truncated=True))

    def __call__(self, x: Any) -> Array:
        points = np.asarray(x, dtype=float)
        flat = points.ravel()
        total = sum((weight * piece(flat) for weight, piece in self.terms), np.zeros(flat.size))
        return total.reshape(points.shape)

    def __add__(self, other: Statistic | float) -> Statistic:
        added = other.terms if isinstance(other, Statistic) else ((other, UNIT),)
        weights: dict[Piece, float] = {}
        for weight, piece in self.terms + added:
            weights[piece] = weights.get(piece, 0) + weight
        return Statistic(tuple((weight, piece) for piece, weight in weights.items() if weight))

    def __mul__(self, factor: float) -> Statistic:
        return Statistic(tuple((factor * weight, piece) for weight, piece in self.terms))

    def recognized(self, probes: Callable[[], Array]) -> Statistic:
        """With each function that is a plain power of x at all the probes held as that power."""
        return Statistic(
            tuple((w, p.as_power(probes()) if isinstance(p, Opaque) else p) for w, p in self.terms)
        )

    @property
    def breaks(self) -> list[float]:
        return [p.about for _, p in self.terms if isinstance(p, Power) and p.truncated]

    def __repr__(self) -> str:
        largest = max((abs(weight) for weight, _ in self.terms), default=0)
        kept = [(w, str(piece)) for w, piece in self.terms if abs(w) > 1e-7 * largest]
        return show_sum(kept, digits=7)
