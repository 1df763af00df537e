"""A log spline continued beyond its span."""

import numpy as np
from scipy import sparse

from ..arrays import Array, Interval, Matrix, dense
from ..grid.space import Space
from .bsplines import SplineSpace


class TailedSpace(Space):
    """Beyond the span, s goes on as its Taylor polynomial of degree 2, which may not bend upwards.

    So a tail is exponential or normal, and cannot hide a second hump far away. The bend of each
    tail replaces the outermost coefficient: far out it outweighs everything else, and as a
    difference of coefficients it would drown the slope in rounding errors.
    """

    log = True

    def __init__(self, spline: SplineSpace, support: Interval) -> None:
        self._spline, self.support, self.units = spline, support, spline.units
        self.edges, self.joints, self.degree = spline.edges, spline.joints, spline.degree
        self._ends, size = spline.edges[[0, -1]], spline.constant.size
        tailed = np.not_equal(support, spline.support)
        value, slope, bend = (dense(spline.design(self._ends, order)) for order in range(3))
        scales = np.abs(bend).max(axis=1)
        # A single parabola has one bend for both of its tails.
        places = np.array([0, -1 if size > 3 else 0])
        own = tailed & (scales > 0)
        from_spline = np.eye(size)
        from_spline[places[own]] = bend[own] / scales[own, None]
        self._to_spline = np.linalg.inv(from_spline)
        self.constant = np.ones(size)
        self.constant[places[own]] = 0
        self.start = from_spline @ spline.start
        self._taylor = np.stack(
            [
                value @ self._to_spline,
                slope @ self._to_spline,
                np.eye(size)[places] * scales[:, None],
            ]
        )
        if own.any():
            self.restrictions = np.eye(size)[np.unique(places[own])]
        self.description = f"{spline.description}, with {'two tails' if tailed.all() else 'a tail'}"

    def other_starts(self) -> list[Array]:
        return [self.start / 5, self.start * 3, self.start * 10, self.start / 200]

    def normalize(self, coefficients: Array, mass: float) -> Array:
        """A tail that bends upwards by a rounding error is made straight."""
        coefficients = super().normalize(coefficients, mass)
        return np.where(self.constant == 0, np.minimum(coefficients, 0), coefficients)

    def design(self, z: Array, derivative: int = 0) -> Matrix:
        inner = self._spline.design(np.clip(z, *self._ends), derivative)
        outside, powers, side = self._powers(z, derivative)
        tails = np.einsum("km,kmn->mn", powers, self._taylor[:, side])
        if isinstance(inner, np.ndarray):
            matrix = inner @ self._to_spline
            matrix[outside] = tails
            return matrix
        order = np.arange(z.size)
        order[outside] = z.size + np.arange(outside.size)
        rows = [inner @ sparse.csr_array(self._to_spline), sparse.csr_array(tails)]
        return sparse.vstack(rows, format="csr")[order]

    def evaluate(self, coefficients: Array, z: Array, derivative: int = 0) -> Array:
        values = self._spline.evaluate(self._to_spline @ coefficients, z, derivative)
        outside, powers, side = self._powers(z, derivative)
        if outside.size:
            taylor = self._taylor @ coefficients
            taylor[2] = np.minimum(taylor[2], 0)  # or a rounding error would make the mass infinite
            values[outside] = (powers * taylor[:, side]).sum(axis=0)
        return values

    def _powers(self, z: Array, derivative: int) -> tuple[Array, Array, Array]:
        """The points in a tail, the derivatives of 1, t and t²/2 there, and the side of each."""
        outside = ((z < self._ends[0]) | (z > self._ends[1])).nonzero()[0]
        side = (z[outside] > self._ends[0]).astype(int)
        t = (z[outside] - self._ends[side]).clip(-1e150, 1e150)  # so that its square is finite
        powers = np.zeros((derivative + 3, t.size))
        powers[derivative], powers[derivative + 1], powers[derivative + 2] = 1, t, t * t / 2
        return outside, powers[:3], side
