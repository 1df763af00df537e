"""The space of B-splines on given knots."""

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from ..arrays import SPARSE_FROM, Array, Matrix
from ..grid.measure import Units
from ..grid.space import Space
from ..notation import show_interval


class SplineSpace(Space):
    """Splines on `knots`, which include both ends of the span."""

    degree: int

    def __init__(self, knots: Array, degree: int, log: bool, units: Units) -> None:
        self.log, self.units, self.support = log, units, (float(knots[0]), float(knots[-1]))
        self.degree = degree
        if degree:  # Between knots that only rounding tells apart, a spline could jump unseen.
            gaps = np.diff(knots)
            apart = np.minimum(gaps[:-1], knots[-1] - knots[1:-1]) > 1e-7 * np.median(gaps)
            knots = knots[np.concatenate([[True], apart, [True]])]
        self.knots, self.edges = knots, units.standard(knots)
        self.joints = self.edges[1:-1]
        self._knots = np.pad(self.edges, degree, mode="edge")
        self._size = knots.size + degree - 1
        self.constant = self.start = np.ones(self._size)
        # Only degree + 1 neighbouring B-splines are alive at a point, so sums of every
        # (degree + 1)th one give them all, and their derivatives, in one evaluation.
        self._combs = np.eye(degree + 1)[np.arange(self._size) % (degree + 1)]
        self.description = (
            f"{'Log' * log}Spline of degree {degree}, {knots.size - 1} "
            f"cell{'s' * (knots.size > 2)} on {show_interval(self.support, digits=7)}"
        )

    @property
    def sites(self) -> Array:
        """Where each coefficient acts: those of a concave function give a concave spline."""
        if self.degree == 0:
            return (self.edges[:-1] + self.edges[1:]) / 2
        return np.convolve(self._knots[1:-1], np.ones(self.degree) / self.degree, "valid")

    def other_starts(self) -> list[Array]:
        if self.log:
            return [self.start / 5, self.start * 3]
        place = (self.sites - self.edges[0]) / np.ptp(self.edges)
        return [np.exp(-8 * (place - peak) ** 2) for peak in (0.5, 0.2, 0.8)]

    def design(self, z: Array, derivative: int = 0) -> Matrix:
        width = self.degree + 1
        values = self.evaluate(self._combs, z, derivative)
        first = np.searchsorted(self.joints, z, "right")[:, None]
        columns = first + (np.arange(width) - first) % width
        if self._size >= SPARSE_FROM:
            layout = (values.ravel(), columns.ravel(), np.arange(z.size + 1) * width)
            return sparse.csr_array(layout, shape=(z.size, self._size)).sorted_indices()
        matrix = np.zeros((z.size, self._size))
        matrix[np.arange(z.size)[:, None], columns] = values
        return matrix

    def evaluate(self, coefficients: Array, z: Array, derivative: int = 0) -> Array:
        if derivative > self.degree:
            return np.zeros(z.shape + coefficients.shape[1:])
        return BSpline.construct_fast(self._knots, coefficients, self.degree)(z, derivative)
