"""Wets's cosine basis."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebval

from .. import inputs
from ..arrays import Array, Interval, Matrix
from ..grid.measure import LENGTH, Units
from ..grid.space import Space
from ..notation import show_interval
from .basis import Basis, Setting, checked_span, default_size, linear_span

MAX_TERMS = 300
MANY = 16_000  # points, from which a recurrence is worth its few lost digits


@dataclass(frozen=True, repr=False, eq=False)
class Fourier(Basis):
    """The density is a cosine series on a finite span [a, b], and zero outside it.

        h(x) = u₀ + Σ uₖ cos(wₖ π (x - a) / (b - a))

    Cosines are not periodic over the span, so mass at one end does not wrap round to the other.
    The same terms are convex as in `Spline`.

    terms: the number of cosines, with wave numbers wₖ = 1, 2, ...
    frequencies: the wave numbers themselves, which need not be whole; or "adaptive", to search
        near the whole ones for the best, as Wets does.
    span: (a, b). By default the support, with a margin round the data on an open side.
    """

    terms: int | None = None
    frequencies: Any = None
    span: Interval | None = None

    def __post_init__(self) -> None:
        if self.searched and self.frequencies != "adaptive":
            raise ValueError(f'frequencies must be numbers or "adaptive", not {self.frequencies!r}')
        listed = self.frequencies is not None and not self.searched
        if self.terms is not None and listed:
            raise ValueError("give either terms or frequencies, not both")
        if self.terms is not None:
            self._set("terms", inputs.whole(self.terms, "terms", 1, MAX_TERMS))
        if listed:
            waves = np.unique(inputs.vector(self.frequencies, "frequencies"))
            if waves[0] < 0 or not 0 < waves[-1] <= MAX_TERMS or waves.size > MAX_TERMS:
                raise ValueError(
                    f"frequencies must be at most {MAX_TERMS} wave numbers between 0 and "
                    f"{MAX_TERMS}, not {waves.size} from {waves[0]:g} to {waves[-1]:g}"
                )
            self._set("frequencies", waves)
        self._set("span", checked_span(self.span))

    @property
    def searched(self) -> bool:
        return isinstance(self.frequencies, str)

    def _laid_out(self, setting: Setting) -> Space:
        span = linear_span(self, self.span, setting)
        if self.frequencies is not None and not self.searched:
            return CosineSpace(np.union1d(0.0, self.frequencies), span)
        return CosineSpace(np.arange((self.terms or default_size(setting, span)) + 1.0), span)


class CosineSpace(Space):
    log = False

    def __init__(self, waves: Array, span: Interval) -> None:
        self.support, self.units = span, Units.across(span)
        self.waves, self._rates = waves, waves * np.pi / LENGTH
        self.edges = np.linspace(*self.domain, max(8, int(waves[-1])) + 1)
        self.constant = self.start = np.eye(waves.size)[0]
        self.description = f"Fourier, {waves.size - 1} cosines on {show_interval(span, 7)}"

    def with_waves(self, waves: Array) -> "CosineSpace":
        space = CosineSpace(np.append(0, waves), self.support).on(self.lattice)
        space.description += f", wave numbers {', '.join(f'{wave:.3g}' for wave in waves)}"
        return space

    def other_starts(self) -> Iterator[Array]:
        """Log-concave bells that vanish at the ends, as flat ends demand."""
        z = np.linspace(*self.domain, 4 * self.edges.size)
        half = z * np.pi / (2 * LENGTH)
        n = 2 if self.waves.size > 2 else 1
        bells = np.column_stack(
            [np.sin(half) ** a * np.cos(half) ** b for a, b in ((n, n), (0, 2 * n), (2 * n, 0))]
        )
        fitted = np.linalg.lstsq(self.design(z), bells, rcond=1e-8)[0].T
        for u in fitted:
            yield u + (1e-12 - 2 * min(self.evaluate(u, z).min(), 0)) * self.constant

    def evaluate(self, coefficients: Array, z: Array, derivative: int = 0) -> Array:
        """Whole-number cosines are Chebyshev polynomials of the first, which spares the others."""
        if derivative or z.size < MANY or (self.waves != np.arange(self.waves.size)).any():
            return super().evaluate(coefficients, z, derivative)
        return np.asarray(chebval(np.cos(z * self._rates[1]), coefficients))

    def design(self, z: Array, derivative: int = 0) -> Matrix:
        wave = np.sin if derivative % 2 else np.cos
        sign = -1 if derivative % 4 in (1, 2) else 1
        return wave(z[:, None] * self._rates) * (sign * self._rates**derivative)
