"""Wets's kernel basis."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import eval_hermitenorm

from .. import inputs
from ..arrays import Array, Interval
from ..grid.space import Space
from .basis import Basis, Setting, default_size, linear_span, span_in_support
from .functions import FunctionSpace

MAX_CENTERS = 1000
REACH = 6  # bandwidths, beyond which a kernel holds a billionth of its mass
CACHED = 1 << 14  # entries of a matrix


@dataclass(frozen=True, repr=False, eq=False)
class Kernel(Basis):
    """The density is a combination of normal kernels of one width, on a finite span.

    Their weights are fitted. The same terms are convex as in `Spline`.

    centers: where the kernels sit. By default a bandwidth apart, and on past the span's ends, so
        that the density need not sag there; their weights may then be negative. Centers that you
        give, such as the data, may lie close together, and make a mixture: no weight is negative.
    bandwidth: their standard deviation. By default it follows from the data or the centers.
    """

    centers: Any = None
    bandwidth: float | None = None

    def __post_init__(self) -> None:
        if self.centers is not None:
            self._set("centers", np.unique(inputs.vector(self.centers, "centers")))
            inputs.whole(self.centers.size, "the number of centers", 1, MAX_CENTERS)
        if self.bandwidth is not None and inputs.number(self.bandwidth, "bandwidth") <= 0:
            raise ValueError(f"bandwidth must be positive, not {self.bandwidth}")

    def _laid_out(self, setting: Setting) -> Space:
        centers, width, span = (
            self._on_grid(setting) if self.centers is None else self._as_given(setting)
        )
        length = span[1] - span[0]
        cells = inputs.whole(np.ceil(length / width), "the span in bandwidths", 1, 4 * MAX_CENTERS)
        space = KernelSpace(centers, width, span, max(cells, 8))
        if self.centers is not None:
            space.restrictions = -np.eye(centers.size)
            space.constant = space.start = np.full(centers.size, 1 / centers.size)
        return space

    def _on_grid(self, setting: Setting) -> tuple[Array, float, Interval]:
        span = linear_span(self, None, setting)
        length = span[1] - span[0]
        width = self.bandwidth or length / default_size(setting, span)
        gaps = inputs.whole(
            np.ceil(length / width - 1e-9), "the span in bandwidths", 1, MAX_CENTERS
        )
        return span[0] + length / gaps * np.arange(-2, gaps + 3), width, span

    def _as_given(self, setting: Setting) -> tuple[Array, float, Interval]:
        centers = self.centers
        if self.bandwidth is None and centers.size == 1:
            raise ValueError("a Kernel with one center needs a bandwidth")
        width = self.bandwidth or float(
            np.ptp(centers) / min(centers.size - 1, 2 * centers.size**0.4)
        )
        span = centers[0] - REACH * width, centers[-1] + REACH * width
        return centers, width, span_in_support(self, span, setting)


class KernelSpace(FunctionSpace):
    def __init__(self, centers: Array, width: float, span: Interval, cells: int) -> None:
        length = span[1] - span[0]
        self.centers, self.width = (centers - span[0]) / length, width / length
        """As shares of the span."""
        kernels = partial(_kernels, self.centers, self.width)
        super().__init__(kernels, span, f"Kernel of bandwidth {width:.4g}", cells=cells)

    def evaluate(self, coefficients: Array, z: Array, derivative: int = 0) -> Array:
        """A few rows of the design matrix at a time, which then stay in the processor's cache."""
        parts = np.array_split(z, 1 + z.size * self.centers.size // CACHED)
        return np.concatenate([self.design(part, derivative) @ coefficients for part in parts])


def _kernels(centers: Array, width: float, t: Array, derivative: int) -> Array:
    u = (t[:, None] - centers) / width
    bells = np.exp(-u * u / 2)
    return bells * eval_hermitenorm(derivative, -u) / width**derivative if derivative else bells
