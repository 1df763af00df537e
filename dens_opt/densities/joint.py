"""A fitted density in two or three dimensions."""

from collections.abc import Callable
from functools import cached_property
from itertools import combinations
from typing import Any, NoReturn

import numpy as np
import scipy  # which loads ndimage only when it is used

from .. import inputs
from ..arrays import Array
from ..grid import quadrature
from ..grid.joint_requirement import maximize, samples_of
from ..grid.volume import Mesh
from ..storage import file, tensor
from ..terms.dependence import Covariance, CrossMoment
from ..terms.moments import Mean, Variance
from . import sections
from .density import Density

ENVELOPE = 1.1  # over the highest corner of a small box
MOST_BOXES = 300_000


class JointDensity(Density):
    """Its methods take points along the last axis of an array, as SciPy's multivariate ones do."""

    _space: Any
    _edges: Any

    def pdf(self, x: Any) -> Any:
        return np.exp(self.logpdf(x))

    def logpdf(self, x: Any) -> Any:
        space = self._space

        def logs(x: Array) -> Array:
            held = space.holds(x)
            z = space.units.standard(x[held])
            result = np.full(len(x), -np.inf)
            result[held] = space.logpdf(self._coefficients, z) - np.log(space.units.height)
            return result

        return self._at_rows(x, logs, 1 << 16)

    def cdf(self, x: Any) -> Any:
        """P(X ≤ x), in every coordinate at once."""
        return self._at_rows(x, lambda x: self._mass(np.full(x.shape, -np.inf), x), self._batch)

    def sf(self, x: Any) -> Any:
        """P(X > x), in every coordinate at once."""
        return self._at_rows(x, lambda x: self._mass(x, np.full(x.shape, np.inf)), self._batch)

    @np.errstate(divide="ignore")
    def logcdf(self, x: Any) -> Any:
        return np.log(self.cdf(x))

    @np.errstate(divide="ignore")
    def logsf(self, x: Any) -> Any:
        return np.log(self.sf(x))

    @np.errstate(all="ignore")
    def rvs(self, size: Any = None, rng: Any = None) -> Any:
        """Random draws, by rejection within small boxes. The last axis holds the coordinates."""
        rng, shape = np.random.default_rng(rng), np.broadcast_shapes(() if size is None else size)
        (edges, heights, shares), wanted = self._envelope, int(np.prod(shape))
        found = [np.empty((0, self.dim))]
        while (missing := wanted - sum(map(len, found))) > 0:
            box = np.searchsorted(shares, rng.random(min(2 * missing + 10, 1 << 18)))
            places = zip(edges, np.unravel_index(box, heights.shape), strict=True)
            z = np.column_stack([rng.uniform(each[k], each[k + 1]) for each, k in places])
            found.append(z[rng.random(len(z)) * heights.flat[box] < self._of_z(z)])
        return self._space.units.inside(np.vstack(found)[:wanted]).reshape(*shape, self.dim)

    def mean(self) -> Any:
        return np.array([self.evaluate(Mean(axis)) for axis in range(self.dim)])

    def var(self) -> Any:
        return np.array([self.evaluate(Variance(axis)) for axis in range(self.dim)])

    def std(self) -> Any:
        return np.sqrt(self.var())

    def cov(self) -> Array:
        matrix = np.diag(self.var())
        for i, j in combinations(range(self.dim), 2):
            matrix[i, j] = matrix[j, i] = self.evaluate(Covariance(i, j))
        return matrix

    def moment(self, k: Any) -> float:
        """E Π Xᵢ^kᵢ, for a list of powers."""
        return self.evaluate(CrossMoment(k))

    @np.errstate(all="ignore")
    def mode(self) -> Any:
        space, samples = self._space, samples_of(self._edges, 7)
        heights = space.on_mesh(self._coefficients, samples).reshape(samples.shape)
        tops = np.flatnonzero(heights >= scipy.ndimage.maximum_filter(heights, 3, mode="nearest"))
        tops = tops[np.argsort(-heights.flat[tops])[:10]]
        z, steps = samples.points()[tops], Mesh(map(np.gradient, samples)).points()[tops]
        for _ in range(8):  # A narrow ridge takes more than one descent.
            z = maximize(
                lambda z: space.evaluate(self._coefficients, z), z, 2 * steps, self._edges, 30
            )
        return space.units.inside(z)[space.evaluate(self._coefficients, z).argmax()]

    def marginal(self, axis: int) -> Density:
        """The density of this coordinate alone."""
        return sections.marginal(self._model(), self._axis(axis))

    def conditional(self, axis: int, given: Any) -> Density:
        """The density of this coordinate, given the values of the others in their order."""
        others = inputs.vector(given, "given")
        if others.size != self.dim - 1:
            raise ValueError(
                f"given must hold the other {self.dim - 1} coordinates, not {others.size}"
            )
        return sections.conditional(self._model(), self._axis(axis), others)

    def _ordered(self, *arguments: Any) -> NoReturn:
        raise ValueError(f"this has no meaning in {self.dim} dimensions: ask marginal(axis) for it")

    ppf = isf = median = interval = hazard = to_scipy = _ordered  # type: ignore[assignment]

    def _axis(self, axis: int) -> int:
        return inputs.whole(axis, "axis", -self.dim, self.dim - 1) % self.dim

    def _record(self) -> file.Record:
        return tensor.to_record(self._space, self._coefficients, self._edges)

    @property
    def _batch(self) -> int:
        return max(3_000_000 // int(np.prod(np.multiply(self._edges.shape, 10))), 1)

    def _mass(self, lower: Array, upper: Array) -> Array:
        volume = self._space.units
        lower, upper = (np.clip(each, *volume.support) for each in (lower, upper))
        masses, some = np.zeros(len(lower)), (lower < upper).all(axis=1)
        if some.any():
            z, weights, row = volume.boxes(
                self._edges, *map(volume.offsets, (lower[some], upper[some]))
            )
            masses[some] = np.bincount(
                row, weights * self._space.pdf(self._coefficients, z), some.sum()
            )
        return np.minimum(masses, 1)

    def _of_z(self, z: Array) -> Array:
        return self._space.pdf(self._coefficients, z) * np.exp(self._space.units.log_stretch(z))

    @cached_property
    def _envelope(self) -> tuple[Mesh, Array, Array]:
        """Small boxes, a height above the density in each, and their cumulative shares."""
        pieces = max(
            int((MOST_BOXES / self.dim**2 / np.prod(self._edges.shape)) ** (1 / self.dim)), 2
        )
        edges = Mesh(quadrature.subdivide(each, pieces) for each in self._edges)
        corners, _ = edges.rule([(np.array([1e-6, 1 - 1e-6]), np.ones(2))] * self.dim)
        heights = self._of_z(corners.points()).reshape([k for n in edges.shape for k in (n - 1, 2)])
        heights = ENVELOPE * heights.max(axis=tuple(range(1, 2 * self.dim, 2)))
        shares = np.cumsum(heights * edges.rule([(np.zeros(1), np.ones(1))] * self.dim)[1])
        return edges, heights, shares / shares[-1]

    @np.errstate(all="ignore")
    def _at_rows(self, x: Any, f: Callable[[Array], Array], batch: int) -> Any:
        array = np.asarray(x, dtype=float)
        if array.shape[-1:] != (self.dim,):
            raise ValueError(
                f"the points must lie along the last axis, {self.dim} numbers each, not in an "
                f"array of shape {array.shape}"
            )
        rows = array.reshape(-1, self.dim)
        result, known = np.full(len(rows), np.nan), np.flatnonzero(~np.isnan(rows).any(axis=1))
        for start in range(0, known.size, batch):
            result[known[start : start + batch]] = f(rows[known[start : start + batch]])
        return result.reshape(array.shape[:-1])[()]
