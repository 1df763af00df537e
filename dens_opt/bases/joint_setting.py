"""What a basis is told about a problem in several dimensions, and the volume that follows."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Box
from ..grid.volume import Volume
from .coordinates import Coordinate

NEAR = 10  # deviations, within which an end of the support is the origin
FLAT = 1e-7  # the share of a column's spread, beyond the other columns, that is only rounding


@dataclass(frozen=True)
class JointSetting:
    support: Box
    data: Array
    """The distinct observations, as rows; there may be none."""
    mean: Array
    covariance: Array
    """Both of the data or, without any, as the constraints suggest."""
    marks: tuple[Array, ...]
    """For each axis, the values that the constraints name."""
    aligned: bool = False
    """Whether a term needs the standard variables to run along the axes."""
    least_cells: int = 1

    @property
    def dimension(self) -> int:
        return self.mean.size

    def volume(
        self, names: tuple[str, ...] = (), aligned: bool = False
    ) -> tuple[Volume, Array, Array]:
        """In these coordinates, whitened as far as the support and the terms allow.

        Also the mean and the covariance of z.
        """
        for axis in np.flatnonzero(self.covariance.diagonal() == 0):
            raise ValueError(f"column {axis} of the data is constant, so they have no density")
        coordinates = tuple(
            self._coordinate(k, name) for k, name in enumerate(names or self._plain)
        )
        mean, covariance = self._moments(coordinates)
        ends = np.array(
            [c.forward(e) for c, e in zip(coordinates, np.transpose(self.support), strict=True)]
        )
        bounded = np.isfinite(ends).any(axis=1) | aligned | self.aligned
        order = np.argsort(~bounded, kind="stable")
        deviations = np.sqrt(covariance.diagonal())
        correlations = covariance / deviations / deviations[:, None]
        if not np.linalg.eigvalsh(np.nan_to_num(correlations))[0] > FLAT**2:
            raise ValueError(
                "the data lie on a line or a plane, or have too few distinct rows, so they have no "
                f"density in {self.dimension} dimensions: leave out a column that the others "
                "determine"
            )
        shear, fixed = np.diag(deviations), int(np.count_nonzero(bounded))
        for level, axis in enumerate(order[fixed:], fixed):
            before = order[:level]
            slopes = np.linalg.solve(covariance[np.ix_(before, before)], covariance[before, axis])
            shear[axis] = slopes @ shear[before]
            shear[axis, axis] = np.sqrt(covariance[axis, axis] - slopes @ covariance[before, axis])
        centre = np.where(ends[:, 0] == 0, 0, mean)
        unshear = np.linalg.inv(shear)
        volume = Volume(self.support, coordinates, centre, shear, tuple(order.tolist()))
        return volume, unshear @ (mean - centre), unshear @ covariance @ unshear.T

    @property
    def _plain(self) -> tuple[str, ...]:
        return ("identity",) * self.dimension

    def _coordinate(self, axis: int, name: str) -> Coordinate:
        lower, upper = self.support[0][axis], self.support[1][axis]
        centre, spread = self.mean[axis], np.sqrt(self.covariance[axis, axis]) or 1.0
        if name == "identity":
            return Coordinate(name, lower if centre - lower < NEAR * spread else centre, spread)
        if not len(self.data):
            raise ValueError("in several dimensions a coordinate needs data to place it")
        low, centre, high = np.quantile(self.data[:, axis], [0.25, 0.5, 0.75])
        found = Coordinate.fitting(name, (lower, upper), centre, (high - low) / 1.35 or spread)
        if not np.isfinite(found.forward(self.data[:, axis])).all():
            raise ValueError(
                f'the coordinate "{name}" cannot take data on a side of the support, where it is '
                'singular: use "identity" or "asinh"'
            )
        return found

    def _moments(self, coordinates: tuple[Coordinate, ...]) -> tuple[Array, Array]:
        if all(each.name == "identity" for each in coordinates):
            origins, scales = np.array([(each.origin, each.scale) for each in coordinates]).T
            return (self.mean - origins) / scales, self.covariance / scales / scales[:, None]
        y = np.array([each.forward(x) for each, x in zip(coordinates, self.data.T, strict=True)])
        return y.mean(axis=1), np.atleast_2d(np.cov(y, bias=True))
