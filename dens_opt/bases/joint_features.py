"""Exponential families in several dimensions: log h = log base + Σ u g, for given functions g."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.polynomial import polynomial
from scipy.linalg import qr, solve_triangular

from ..arrays import Array, Matrix
from ..errors import UnboundedError
from ..grid.joint_measured import JointMeasured
from ..grid.joint_space import JointSpace
from ..grid.model import Grid
from ..grid.volume import Mesh
from ..notation import show_box
from .joint_setting import JointSetting

DEPENDENT = 1e-10  # the share of a feature, beyond the others, that is only rounding
_STENCIL = np.arange(-3.0, 4)

Function = Callable[[Array], Array]


class JointFeatureSpace(JointSpace):
    """The constant and the features, recombined to be orthonormal under a normal density."""

    def __init__(
        self, features: Sequence[Function], bases: Sequence[Function], setting: JointSetting
    ) -> None:
        """`bases` are logarithms, which add up."""
        volume, mean, covariance = setting.volume()
        edges = []
        for axis, (lower, upper) in enumerate(np.transpose(volume.domain)):
            named = volume.coordinates[axis].forward(setting.marks[axis]) - volume.centre[axis]
            cuts = named / volume.shear[axis, axis] if setting.aligned else []
            edges.append(
                np.unique(np.append(mean[axis] + np.array([-3, 0, 3]), cuts).clip(lower, upper))
            )
        super().__init__(volume, Mesh(edges), mean, log=True)
        self.features, self.bases = tuple(features), tuple(bases)
        nodes, weights = volume.rule(self.first_cells())
        z = nodes.points()
        squares = np.vecdot((z - mean) @ np.linalg.inv(covariance), z - mean)
        masses = np.exp(-squares / 2) * weights
        some = np.flatnonzero(masses > 1e-9 * masses.max())
        z, squares, roots = z[some], squares[some], np.sqrt(masses[some] / masses[some].sum())
        self._orthonormalize(z, roots)
        self.row_entries = self.constant.size
        self.description = (
            f"exponential family with {len(features)} feature{'s' * (len(features) != 1)} on "
            f"{show_box(self.support)}"
        )
        design, offset = self.design(z) * roots[:, None], self.offset(z).clip(-50) * roots
        shapes = -squares / 2 * roots - offset, 0 * offset, -np.abs(z - mean).sum(axis=1) * roots
        self.start = self._integrable([shape @ design for shape in shapes])

    def _orthonormalize(self, z: Array, roots: Array) -> None:
        self._levels = roots**2 @ self._raw(z)
        self._levels[0] = 0
        values = roots[:, None] * (self._raw(z) - self._levels)
        sizes = np.linalg.norm(values, axis=0) + 1e-4 * np.abs(self._levels) + 1e-300
        sizes[0] /= 2  # so that pivoting leaves the constant first
        triangle, order = qr(values / sizes, mode="r", pivoting=True)
        rank = int(np.count_nonzero(np.abs(triangle.diagonal()) > DEPENDENT))
        triangle = triangle[:rank, :rank] * np.sign(triangle.diagonal()[:rank, None])
        self._transform = np.zeros((sizes.size, rank))
        self._transform[order[:rank]] = solve_triangular(triangle, np.eye(rank))
        self._transform /= sizes[:, None]
        self.constant = np.eye(rank)[0]

    def _integrable(self, starts: list[Array]) -> Array:
        for start in starts:
            if np.isfinite(JointMeasured(self, Grid(self.first_cells()), start).mass()):
                return start
        raise UnboundedError(
            f"no member of the {self.description} with finite mass was found, so the mass can "
            "spread without limit: bound a moment such as Variance(axis=k) on each open axis, or "
            "state a finite Support"
        )

    def _raw(self, z: Array) -> Array:
        x = self.units.inside(z)
        return np.array([np.ones(len(z)), *(g(x) for g in self.features)]).T

    def design(self, z: Array, derivative: int = 0) -> Matrix:
        return self._along(lambda z: (self._raw(z) - self._levels) @ self._transform, z, derivative)

    def offset(self, z: Array, derivative: int = 0) -> Array:
        def logs(z: Array) -> Array:
            return sum((base(self.units.inside(z)) for base in self.bases), np.zeros(len(z)))

        return self._along(logs, z, derivative)

    def evaluate(self, coefficients: Array, z: Array, derivative: int = 0) -> Array:
        values = partial(self._combined, self._transform @ coefficients)
        return self._along(values, z, derivative) + self.offset(z, derivative)

    def _combined(self, weights: Array, z: Array) -> Array:
        return (self._raw(z) - self._levels) @ weights

    def _along(self, f: Function, points: Array, derivative: int) -> Array:
        """Derivatives by seven-point differences, which shorten near a side of the support."""
        z, directions = np.hsplit(points, [self.dimension])
        if not derivative:
            return f(z)
        lower, upper = self.domain
        room = np.minimum(z - lower, upper - z).min(axis=1, keepdims=True)
        steps = np.clip(room / 20, 1e-3, 0.05 * (1 + np.abs(z).max(axis=1, keepdims=True)))
        reach = 3.1 * steps * np.abs(directions)
        z = z.clip(lower + reach, upper - reach)
        weights = polynomial.polyder(np.linalg.inv(polynomial.polyvander(_STENCIL, 6)), derivative)[
            0
        ]
        total: Any = sum(
            w * f(z + k * steps * directions) for w, k in zip(weights, _STENCIL, strict=True)
        )
        return (total.T / steps[:, 0] ** derivative).T
