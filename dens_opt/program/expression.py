"""Vector functions of the coefficients u: an affine part plus weighted integrands."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import Array, Matrix, dense, scale_columns, scale_rows, widened
from .integrands import IDENTITY, PRODUCT, RUNNING_SUM, SQRT, SQUARE, Integrand, largest


@dataclass(eq=False, slots=True)
class Atom:
    """An integrand applied elementwise to expressions.

    With `rebuild`, the arguments are made anew at each u. That expresses a function known only
    through its expansion round u, such as a quantile.
    """

    integrand: Integrand
    arguments: tuple[Expression, ...]
    rebuild: Callable[[Array], tuple[Expression, ...]] | None = None
    norm_of: Expression | None = None
    """A vector whose Euclidean norm this is. The arguments alone would hide that it is convex."""

    @property
    def curvature(self) -> int:
        if self.norm_of is not None:
            return int(not self.norm_of.parts)
        affine = not any(argument.parts for argument in self.arguments)
        return self.integrand.curvature if affine else 0

    def is_convex_under(self, weights: Matrix) -> bool:
        weights = weights.data if sparse.issparse(weights) else weights
        return not weights.any() or bool(self.curvature and (self.curvature * weights >= 0).all())


@dataclass(eq=False, slots=True)
class Expression:
    """offset + matrix @ u + Σ weights @ atom(u), where 1-D weights stand for a diagonal matrix.

    Expressions add, subtract and multiply with numbers, arrays and each other, row by row.
    With no matrix and no parts it is plain numbers, and stays so under every operation: the same
    code that builds a program also measures a finished density.

    `unit` is the size of a typical change in the value. Multiplying by a number scales it.
    """

    offset: Array
    matrix: Matrix | None = None
    parts: tuple[tuple[Matrix, Atom], ...] = ()
    unit: float = 1.0

    __array_ufunc__ = None

    @staticmethod
    def rebuilt(expansion: Callable[[Array], Expression]) -> Expression:
        """The scalar that agrees to second order with `expansion(u)` at every u."""
        atom = Atom(IDENTITY, (), lambda u: (expansion(u),))
        return Expression(np.zeros(1), None, ((np.ones(1), atom),))

    @property
    def is_constant(self) -> bool:
        return self.matrix is None and not self.parts

    @property
    def is_convex(self) -> bool:
        """Whether every row is convex by the signs of its weights. False proves nothing."""
        return all(atom.is_convex_under(weights) for weights, atom in self.parts)

    def atoms(self) -> Iterator[Atom]:
        for _, atom in self.parts:
            yield atom
            for argument in atom.arguments:
                yield from argument.atoms()

    def __add__(self, other: Expression | Array | float) -> Expression:
        if not isinstance(other, Expression):
            return Expression(self.offset + other, self.matrix, self.parts, self.unit)
        if self.matrix is None or other.matrix is None:
            matrix = other.matrix if self.matrix is None else self.matrix
        else:
            matrix = widened(self.matrix, other.matrix.shape[1]) + widened(
                other.matrix, self.matrix.shape[1]
            )
        # A likelihood or entropy, whose unit is 1, sets the scale however it is penalized.
        unit = 1.0 if 1 in (self.unit, other.unit) else max(self.unit, other.unit)
        return Expression(self.offset + other.offset, matrix, self.parts + other.parts, unit)

    def __mul__(self, other: Expression | Array | float) -> Expression:
        if isinstance(other, Expression):
            return apply(PRODUCT, self, other)
        if isinstance(other, np.ndarray):
            matrix = None if self.matrix is None else scale_rows(other, self.matrix)
            parts = tuple(
                (w * other if w.ndim == 1 else scale_rows(other, w), atom) for w, atom in self.parts
            )
            return Expression(self.offset * other, matrix, parts, self.unit)
        matrix = None if self.matrix is None else self.matrix * other
        parts = tuple((w * other, atom) for w, atom in self.parts)
        return Expression(self.offset * other, matrix, parts, self.unit * abs(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Expression:
        return self * -1.0

    def __sub__(self, other: Expression | Array | float) -> Expression:
        return self + -other

    def __rsub__(self, other: Array | float) -> Expression:
        return -self + other

    def __truediv__(self, other: Array | float) -> Expression:
        return self * (1 / other)

    def combine(self, mixing: Matrix) -> Expression:
        """`mixing @ self`."""
        matrix = None if self.matrix is None else mixing @ self.matrix
        large = sparse.issparse(mixing) and mixing.shape[0] * mixing.shape[1] > 20_000
        if self.parts:
            mixing = sparse.csr_array(mixing) if large else dense(mixing)
        parts = tuple((_mixed(mixing, w), atom) for w, atom in self.parts)
        return Expression(mixing @ self.offset, matrix, parts, self.unit)

    def total(self, weights: Array) -> Expression:
        return self.combine(weights[None, :])

    def appended(self, value: float) -> Expression:
        """With one more row, which is this constant."""
        rows = self.offset.size
        longer = self.combine(sparse.eye_array(rows + 1, rows, format="csr"))
        return longer + np.append(np.zeros(rows), value)

    def cumulative(self) -> Expression:
        if self.parts:
            return apply(RUNNING_SUM, self)
        matrix = None if self.matrix is None else dense(self.matrix).cumsum(axis=0)
        return Expression(self.offset.cumsum(), matrix, (), self.unit)


def _mixed(mixing: Matrix, weights: Matrix) -> Matrix:
    if weights.ndim == 2:
        return mixing @ weights
    return scale_columns(mixing, weights)


def constant(values: Any) -> Expression:
    return Expression(np.atleast_1d(np.asarray(values, dtype=float)))


def apply(integrand: Integrand, *arguments: Expression) -> Expression:
    if all(argument.is_constant for argument in arguments):
        return Expression(integrand.value(*(argument.offset for argument in arguments)))
    rows = arguments[0].offset.size
    return Expression(np.zeros(rows), None, ((np.ones(rows), Atom(integrand, arguments)),))


def maxima(values: Expression, groups: Array) -> Expression:
    """The sum of the largest value of each group of rows."""
    return apply(largest(groups), values).total(np.ones(groups.size))


def largest_sizes(values: Expression, groups: Array) -> Expression:
    """The same for their absolute values."""
    both = sparse.kron(sparse.eye_array(groups.size), [[1.0], [-1.0]], format="csr")
    return maxima(values.combine(both), np.repeat(groups, 2))


def norm(vector: Expression, rest: float) -> Expression:
    """√(Σ vector² + rest)."""
    whole = vector.appended(np.sqrt(rest))
    atom = Atom(
        replace(SQRT, positive=None),
        (apply(SQUARE, whole).total(np.ones(whole.offset.size)),),
        norm_of=whole,
    )
    return Expression(np.zeros(1), None, ((np.ones(1), atom),))


def atom_weights(terms: list[tuple[Array, Expression]]) -> dict[Atom, Array]:
    """The weight of each atom in Σ multipliers · expression."""
    merged: dict[Atom, Array] = {}
    for multipliers, expression in terms:
        for weights, atom in expression.parts:
            share = multipliers * weights if weights.ndim == 1 else multipliers @ weights
            merged[atom] = merged.get(atom, 0) + share
    return merged
