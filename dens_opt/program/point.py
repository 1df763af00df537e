"""Values and derivatives of expressions at one vector of coefficients."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ..arrays import SPARSE_FROM, Array, Matrix, dense, scale_columns, scale_rows, widened
from .expression import Atom, Expression, atom_weights
from .integrands import RUNNING_SUM


class Point:
    """Evaluates each atom once, however many expressions share it."""

    def __init__(self, coefficients: Array) -> None:
        self.coefficients = coefficients
        self._atoms: dict[Atom, tuple[tuple[Expression, ...], list[Array], Array]] = {}
        self._jacobians: dict[Expression, Matrix] = {}

    def value(self, expression: Expression) -> Array:
        result = expression.offset
        if expression.matrix is not None:
            result = result + expression.matrix @ self.coefficients[: expression.matrix.shape[1]]
        for weights, atom in expression.parts:
            values = self._evaluated(atom)[2]
            result = result + (weights * values if weights.ndim == 1 else weights @ values)
        return result

    def jacobian(self, expression: Expression) -> Matrix:
        if expression not in self._jacobians:
            self._jacobians[expression] = self._jacobian(expression)
        return self._jacobians[expression]

    def _jacobian(self, expression: Expression) -> Matrix:
        result = (
            None
            if expression.matrix is None
            else widened(expression.matrix, self.coefficients.size)
        )
        for weights, atom in expression.parts:
            arguments, values, _ = self._evaluated(atom)
            for argument, slope in zip(arguments, atom.integrand.slopes(*values), strict=True):
                inner, outer = self.jacobian(argument), scale_columns(weights, slope)
                if atom.integrand is RUNNING_SUM:
                    inner = dense(inner).cumsum(axis=0)
                share = scale_rows(outer, inner) if weights.ndim == 1 else outer @ inner
                result = share if result is None else result + share
        if result is None:
            return np.zeros((expression.offset.size, self.coefficients.size))
        return result

    def hessian(self, terms: list[tuple[Array, Expression]]) -> Array:
        """The Hessian of Σ multipliers · expression."""
        return dense(self.curvature(terms))

    def curvature(self, terms: list[tuple[Array, Expression]]) -> Matrix:
        """The same, left sparse if it is large and all its parts are."""
        size, blocks = self.coefficients.size, list(self._blocks(terms))
        if size >= SPARSE_FROM and all(map(sparse.issparse, blocks)):
            return sum(blocks, sparse.csr_array((size, size)))
        return sum(map(dense, blocks), np.zeros((size, size)))

    def _blocks(self, terms: list[tuple[Array, Expression]]) -> Iterator[Matrix]:
        nested = []
        for atom, weights in atom_weights(terms).items():
            if not weights.any():
                continue
            arguments, values, _ = self._evaluated(atom)
            for (i, j), bend in atom.integrand.bends(*values).items():
                left, right = self.jacobian(arguments[i]), self.jacobian(arguments[j])
                block = left.T @ scale_rows(weights * bend, right)
                yield block if i == j else block + block.T
            if any(argument.parts for argument in arguments):
                if atom.integrand is RUNNING_SUM:
                    weights = weights[::-1].cumsum()[::-1]
                slopes = atom.integrand.slopes(*values)
                nested += [(weights * s, a) for s, a in zip(slopes, arguments, strict=True)]
        if nested:
            yield from self._blocks(nested)

    def _evaluated(self, atom: Atom) -> tuple[tuple[Expression, ...], list[Array], Array]:
        if atom not in self._atoms:
            arguments = atom.rebuild(self.coefficients) if atom.rebuild else atom.arguments
            values = [self.value(argument) for argument in arguments]
            self._atoms[atom] = arguments, values, atom.integrand.value(*values)
        return self._atoms[atom]
