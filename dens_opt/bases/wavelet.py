"""Wets's wavelet basis, on the filters of PyWavelets."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.interpolate import BSpline, make_interp_spline

from .. import inputs
from ..arrays import Array, Interval, Matrix
from ..grid.measure import Units
from ..grid.space import Space
from ..notation import show_interval
from .basis import Basis, Setting, checked_span, default_size, linear_span
from .bsplines import SplineSpace

MAX_LEVEL = 7
CASCADE = 4  # steps
# The vanishing moments from which a Daubechies scaling function has 1, 2 and 3 derivatives.
SMOOTH_FROM = (3, 6, 9)


@dataclass(frozen=True, repr=False, eq=False)
class Wavelet(Basis):
    """The density is a wavelet series up to `level`, on a finite span. Needs the extra `wavelet`.

    A wavelet has no formula: each function is four steps of its cascade, joined into a spline.
    The same terms are convex as in `Spline`, where the wavelet is smooth enough for them.

    name: an orthogonal wavelet: "haar", "db2" and on, "sym2" and on, "coif1" and on.
    level: the finest functions are 2^level to the span.
    span: (a, b). By default the support, with a margin round the data on an open side.
    """

    name: str = "db6"
    level: int | None = None
    span: Interval | None = None

    def __post_init__(self) -> None:
        self._wavelet()
        if self.level is not None:
            self._set("level", inputs.whole(self.level, "level", 0, MAX_LEVEL))
        self._set("span", checked_span(self.span))

    def _wavelet(self) -> Any:
        try:
            import pywt
        except ImportError as error:
            raise ImportError(
                "Wavelet needs PyWavelets: install dens_opt's extra `wavelet`"
            ) from error
        if self.name not in [n for f in ("haar", "db", "sym", "coif") for n in pywt.wavelist(f)]:
            raise ValueError(
                f'name must be an orthogonal wavelet such as "haar" or "db4", not {self.name!r}'
            )
        return pywt.Wavelet(self.name)

    def _laid_out(self, setting: Setting) -> Space:
        span, wavelet = linear_span(self, self.span, setting), self._wavelet()
        level = int(np.log2(default_size(setting, span))) if self.level is None else self.level
        units, moments = Units.across(span), wavelet.vanishing_moments_psi
        space: Space = SplineSpace(np.linspace(*span, 2**level + 1), 0, False, units)
        if moments > 1:
            smoothness = int(np.searchsorted(SMOOTH_FROM, moments, "right"))
            fine = SplineSpace(
                np.linspace(*span, 2 ** (level + CASCADE) + 1), smoothness + 1, False, units
            )
            space = WaveletSpace(fine, _scaling_functions(wavelet, level, fine))
        space.description = f"Wavelet {self.name}, level {level} on {show_interval(span, 7)}"
        return space


def _scaling_functions(wavelet: Any, level: int, fine: SplineSpace) -> Array:
    """The coefficients, in the fine spline, of every shift that reaches into the span."""
    values = np.ones(1)
    for _ in range(CASCADE):
        values = np.convolve(np.kron(values, [1, 0])[:-1], np.sqrt(2) * np.array(wavelet.rec_lo))
    degree, cells, stride = fine.degree, fine.edges.size - 1, 2**CASCADE
    rows = np.arange(cells + degree)[:, None] - stride * np.arange(
        1 - wavelet.rec_len, 2**level + 1
    )
    shifts = np.where((rows >= 0) & (rows < values.size), values[rows.clip(0, values.size - 1)], 0)
    # These weigh B-splines on evenly spaced knots, which run on past the span's ends.
    knots = np.arange(-degree, cells + degree + 1) * np.ptp(fine.edges) / cells
    even = BSpline(knots, shifts[:, shifts.any(axis=0)], degree)
    return make_interp_spline(
        fine.sites, even(fine.sites), degree, np.pad(fine.edges, degree, "edge"), check_finite=False
    ).c


class WaveletSpace(Space):
    """Orthonormal combinations of some splines: those cut by an end are nearly dependent."""

    log = False
    spare_degrees = 1

    def __init__(self, fine: SplineSpace, members: Array) -> None:
        self._fine, self.units, self.support = fine, fine.units, fine.support
        self.edges, self.joints, self.degree = fine.edges, fine.joints, fine.degree
        vectors, sizes, _ = np.linalg.svd(members / np.linalg.norm(members, axis=0), False)
        self._members = vectors[:, sizes > 1e-10 * sizes[0]] * np.sqrt(len(members))
        self.constant = self.start = self._members.mean(axis=0)

    def design(self, z: Array, derivative: int = 0) -> Matrix:
        return self._fine.design(z, derivative) @ self._members

    def evaluate(self, coefficients: Array, z: Array, derivative: int = 0) -> Array:
        return self._fine.evaluate(self._members @ coefficients, z, derivative)
