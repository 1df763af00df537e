"""Products of splines, one along each axis. A log density has a polynomial as well."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial, reduce
from math import prod
from typing import Any

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from ..arrays import Array, Matrix, stack
from ..grid.joint_space import JointSpace, partials
from ..grid.volume import Mesh, Volume

SPARSE_FROM = 400  # functions; below this, dense matrices are faster
CHUNK = 1 << 13  # points handled at a time, which bounds the memory used


@dataclass(frozen=True, eq=False)
class Splines:
    """The B-splines along one axis. At a `flat` end they level off smoothly, and stay level."""

    edges: Array
    degree: int
    flat: tuple[bool, bool] = (False, False)

    @property
    def size(self) -> int:
        return self.edges.size + self.degree - 1 - max(self.degree - 1, 0) * sum(self.flat)

    @property
    def knots(self) -> Array:
        return np.pad(self.edges, self.degree, "edge")

    @property
    def members(self) -> Array:
        """Which function each B-spline is a part of. The first few add up to a level end."""
        merged = max(self.degree - 1, 0) * self.flat[0]
        return (np.arange(self.edges.size + self.degree - 1) - merged).clip(0, self.size - 1)

    def __call__(self, t: Array, derivative: int) -> Array:
        if derivative > self.degree:
            return np.zeros((t.size, self.size))
        inner = t.clip(*np.where(self.flat, self.edges[[0, -1]], [-np.inf, np.inf]))
        spline = BSpline.construct_fast(self.knots, np.eye(self.size)[self.members], self.degree)
        return spline(inner, derivative) * (inner == t)[:, None] if derivative else spline(inner)


@dataclass(frozen=True)
class Powers:
    """1, t, t², ..."""

    size: int

    def __call__(self, t: Array, derivative: int) -> Array:
        values = np.vander(t, self.size, increasing=True)
        for _ in range(derivative):
            values = np.roll(values, 1, axis=1) * np.arange(self.size)
        return values


@dataclass(frozen=True, eq=False)
class Products:
    """Of one function from each factor: the `kept` ones, by their place among all."""

    factors: tuple[Any, ...]
    kept: Array

    @staticmethod
    def whole(factors: list[Splines]) -> Products:
        return Products(tuple(factors), np.arange(prod(each.size for each in factors)))

    @staticmethod
    def polynomial(dimension: int, degree: int) -> Products:
        """Without the constant."""
        totals = np.indices((degree + 1,) * dimension).sum(axis=0).ravel()
        return Products(
            (Powers(degree + 1),) * dimension, np.flatnonzero((totals > 0) & (totals <= degree))
        )

    @property
    def indices(self) -> Array:
        """A row for each kept product, with its function in each factor."""
        return np.column_stack(np.unravel_index(self.kept, [each.size for each in self.factors]))

    def array(self, coefficients: Array) -> Array:
        full = np.zeros([each.size for each in self.factors])
        full.flat[self.kept] = coefficients
        return full

    def design(self, values: list[Array]) -> Array:
        return reduce(np.multiply, (v[:, i] for v, i in zip(values, self.indices.T, strict=True)))

    def evaluate(self, coefficients: Array, values: list[Array]) -> Array:
        result = values[0] @ self.array(coefficients).reshape(self.factors[0].size, -1)
        for each in values[1:]:
            result = np.einsum("nab,na->nb", result.reshape(*each.shape, -1), each)
        return result[:, 0]

    def on_mesh(self, coefficients: Array, nodes: Mesh) -> Array:
        result = self.array(coefficients)
        for factor, t in zip(self.factors, nodes, strict=True):
            result = np.tensordot(result, factor(t, 0), (0, 1))
        return result.ravel()


class TensorSpace(JointSpace):
    """The coefficients are those of the splines, and then those of the polynomial."""

    def __init__(
        self, volume: Volume, splines: list[Splines], middle: Array, log: bool, polynomial: int = 2
    ) -> None:
        super().__init__(volume, Mesh(each.edges for each in splines), middle, log)
        self.splines, self.degree = splines, splines[0].degree
        self.parts = [Products.whole(splines), Products.polynomial(len(splines), polynomial)][
            : 1 + log
        ]
        self._split = count = self.parts[0].kept.size
        self.constant = self.start = 1.0 * (np.arange(sum(p.kept.size for p in self.parts)) < count)
        alive = (self.degree + 1) ** self.dimension + self.constant.size - count
        self.row_entries = self.constant.size if count < SPARSE_FROM else 2 * alive

    def design(self, z: Array, derivative: int = 0) -> Matrix:
        def rows(z: Array) -> Matrix:
            blocks = [
                sum(
                    share[:, None] * part.design(v) for share, v in self._terms(part, z, derivative)
                )
                for part in self.parts
            ]
            return (
                np.hstack(blocks)
                if self._split < SPARSE_FROM
                else sparse.csr_array(np.hstack(blocks))
            )

        return stack([rows(each) for each in np.array_split(z, 1 + len(z) // CHUNK)])

    def evaluate(self, coefficients: Array, z: Array, derivative: int = 0) -> Array:
        def values(z: Array) -> Array:
            terms = (
                share * part.evaluate(own, v)
                for part, own in self.by_part(coefficients)
                for share, v in self._terms(part, z, derivative)
            )
            return sum(terms, self.offset(z, derivative))

        return np.concatenate(
            [np.empty(0), *(values(z[k : k + CHUNK]) for k in range(0, len(z), CHUNK))]
        )

    def on_mesh(self, coefficients: Array, nodes: Mesh) -> Array:
        total: Any = sum(part.on_mesh(own, nodes) for part, own in self.by_part(coefficients))
        return total + self.offset(nodes.points()) if self.curved else total

    def hessians(self, coefficients: Array, z: Array) -> Array:
        found = np.zeros((len(z), self.dimension, self.dimension))
        for part, own in self.by_part(coefficients):
            factors = _remembered(part, z)
            for orders, _ in partials(self.dimension, 2):
                i, j = np.repeat(range(self.dimension), orders)
                found[:, i, j] += part.evaluate(
                    own, [f(k) for f, k in zip(factors, orders, strict=True)]
                )
                found[:, j, i] = found[:, i, j]
        return found

    def by_part(self, coefficients: Array) -> Any:
        return zip(self.parts, np.split(coefficients, [self._split]), strict=False)

    def _terms(self, part: Products, z: Array, derivative: int) -> list[tuple[Array, list[Array]]]:
        """Each partial derivative's share in the directional one, with its factors' values."""
        factors = _remembered(part, z)
        directions = z[:, self.dimension :] if derivative else np.ones((1, self.dimension))
        shares = [
            (count * (directions**k).prod(axis=1), k)
            for k, count in partials(self.dimension, derivative)
        ]
        return [
            (share, [f(k) for f, k in zip(factors, orders, strict=True)])
            for share, orders in shares
            if share.any()
        ]


def _remembered(part: Products, z: Array) -> list[Any]:
    return [cache(partial(factor, z[:, axis])) for axis, factor in enumerate(part.factors)]
