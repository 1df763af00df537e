"""The space of B-splines on given knots, with optional tails."""

from math import factorial

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from ..arrays import Array, Interval, Matrix, dense
from ..grid.space import Space, Units
from ..inputs import show_interval

SPARSE_FROM = 90  # functions; below this, dense matrices are faster
TAIL_DEGREE = 2


class SplineSpace(Space):
    """Splines on `knots`, which include both ends of the span.

    Where the support reaches beyond the span, s continues as its Taylor polynomial of degree at
    most 2, which may not bend upwards: an exponential or a normal tail.
    """

    def __init__(
        self, name: str, knots: Array, degree: int, log: bool, support: Interval, units: Units
    ) -> None:
        self.log, self.support, self.units = log, support, units
        self.degree = self._degree = degree
        self.edges = units.standard(knots)
        self._knots = np.pad(self.edges, degree, mode="edge")
        self._size = knots.size + degree - 1
        self.constant = self.start = np.ones(self._size)
        self._has_tail = np.array([support[0] < knots[0], support[1] > knots[-1]])
        self._tail_ends = self.edges[[0, -1]][self._has_tail]
        self.joints = self.edges[1:-1]
        # Only degree + 1 neighbouring B-splines are alive at a point, so sums of every
        # (degree + 1)th one give them all, and their derivatives, in one evaluation.
        self._combs = np.eye(degree + 1)[np.arange(self._size) % (degree + 1)]
        if self._tail_ends.size and degree >= TAIL_DEGREE:
            bends = dense(self.design(self._tail_ends, TAIL_DEGREE))
            self.restrictions = bends / np.abs(bends).max(axis=1, keepdims=True)
        self.description = (
            f"{name} of degree {degree}, {knots.size - 1} cell{'s' * (knots.size > 2)} "
            f"on {show_interval((knots[0], knots[-1]))}"
            + ("", ", with one tail", ", with two tails")[self._tail_ends.size]
        )

    @property
    def sites(self) -> Array:
        """Where each coefficient acts: those of a concave function give a concave spline."""
        if self._degree == 0:
            return (self.edges[:-1] + self.edges[1:]) / 2
        return np.convolve(self._knots[1:-1], np.ones(self._degree) / self._degree, "valid")

    def other_starts(self) -> list[Array]:
        if self.log:
            return [self.start / 5, self.start * 3]
        place = (self.sites - self.edges[0]) / np.ptp(self.edges)
        return [np.exp(-8 * (place - peak) ** 2) for peak in (0.5, 0.2, 0.8)]

    def design(self, z: Array, derivative: int = 0) -> Matrix:
        width = self._degree + 1
        values = self._continued(self._combs, z, derivative, np.inf)
        first = np.searchsorted(self.edges[1:-1], z, "right")[:, None]
        columns = first + (np.arange(width) - first) % width
        if self._size >= SPARSE_FROM:
            layout = (values.ravel(), columns.ravel(), np.arange(z.size + 1) * width)
            return sparse.csr_array(layout, shape=(z.size, self._size)).sorted_indices()
        matrix = np.zeros((z.size, self._size))
        matrix[np.arange(z.size)[:, None], columns] = values
        return matrix

    def evaluate(self, coefficients: Array, z: Array, derivative: int = 0) -> Array:
        # A tail that bends upwards by a rounding error would not be integrable.
        return self._continued(coefficients, z, derivative, 0.0)

    def _continued(self, coefficients: Array, z: Array, order: int, most_bend: float) -> Array:
        if order > self._degree:
            return np.zeros(z.shape + coefficients.shape[1:])
        spline = BSpline.construct_fast(self._knots, coefficients, self._degree)
        values = spline(z, order)
        if not self._tail_ends.size:
            return values
        outside = np.flatnonzero((z < self.edges[0]) | (z > self.edges[-1]))
        if outside.size:
            ends, side = self.edges[[0, -1]], (z[outside] > self.edges[0]).astype(int)
            distance = (z[outside] - ends[side]).reshape((-1,) + (1,) * (values.ndim - 1))
            values[outside] = 0
            for k in range(order, min(self._degree, TAIL_DEGREE) + 1):
                at_ends = np.minimum(spline(ends, k), most_bend if k == TAIL_DEGREE else np.inf)
                values[outside] += at_ends[side] * distance ** (k - order) / factorial(k - order)
        return values
