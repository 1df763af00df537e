"""New variables, for what a quadratic model would miss or be slowed by.

It cannot see the kink of max(a, b); with t >= a and t >= b it does not have to. And the square of
a mean fills the whole Hessian, where that of t = mean takes one entry. The square of a derivative
on short cells drowns all other curvature in rounding errors, where the derivative does not.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from ..arrays import SPARSE_FROM, Array, dense
from ..program.expression import Atom, Expression, apply
from ..program.integrands import SQUARE, Largest
from ..program.point import Point
from ..program.program import Condition, Program
from .quadratic import SMALL

STIFF = 1e10  # a curvature beside which one of size 1 keeps too few digits


@dataclass(frozen=True)
class _Lift:
    """A variable for the largest of each group of rows."""

    rows: Expression
    groups: Array
    variables: Expression
    """That of each row."""
    share: float
    """The rows are this multiple of the atom's argument."""

    def tight(self, point: Point) -> Array:
        firsts = np.flatnonzero(np.diff(self.groups, prepend=-1))
        return np.maximum.reduceat(point.value(self.rows), firsts)


def lifted(program: Program, size: int) -> Program:
    """The same program with more variables after the first `size`, and more conditions."""
    objective = _condensed(program.objective)
    signed = [(-1, objective), *((1 - c.equality, c.expression) for c in program.conditions)]
    # A variable stands for its group's whole share, so that its price is like any other.
    shares = {
        atom: float(np.abs(weights).max()) if _is_kinked(atom) else 1.0
        for sign, expression in signed
        for weights, atom in expression.parts
        if _lifts(sign, weights, atom, size)
    }
    if not shares:
        return program
    groups = [
        getattr(atom.integrand, "groups", np.arange(atom.arguments[0].offset.size))
        for atom in shares
    ]
    starts = size + np.cumsum([0, *(each[-1] + 1 for each in groups)])
    identity = sparse.eye_array(starts[-1], format="csr")
    identity = identity if starts[-1] >= SPARSE_FROM else identity.toarray()
    lifts = {
        atom: _Lift(
            atom.arguments[0] * share,
            each,
            Expression(np.zeros(each.size), identity[start + each]),
            share,
        )
        for (atom, share), each, start in zip(shares.items(), groups, starts, strict=False)
    }

    def substituted(sign: int, expression: Expression) -> Expression:
        kept = tuple(part for part in expression.parts if not _lifts(sign, *part, size))
        result = replace(expression, parts=kept)
        for weights, atom in expression.parts:
            if not _lifts(sign, weights, atom, size):
                continue
            lift = lifts[atom]
            if _is_kinked(atom):
                rows = np.bincount(lift.groups)[lift.groups]
                result += lift.variables.combine(weights / (lift.share * rows))
            else:
                moved = weights, replace(atom, arguments=(lift.variables,))
                result = replace(result, parts=(*result.parts, moved))
        return result

    def normalize(values: Array, mass: float) -> Array:
        """Each variable is reset to what it stands for, so every iterate has its true value."""
        point = Point(program.normalize(values[:size], mass))
        return np.concatenate([point.coefficients, *(each.tight(point) for each in lifts.values())])

    conditions = [
        replace(c, expression=substituted(1 - c.equality, c.expression)) for c in program.conditions
    ]
    conditions += [
        Condition(lift.rows - lift.variables, equality=not _is_kinked(atom), elastic=False)
        for atom, lift in lifts.items()
    ]
    return Program(
        substituted(-1, objective),
        conditions,
        normalize,
        lambda values: program.resolves(values[:size]),
        auxiliary=int(starts[-1] - size),
        walls=program.walls,
    )


def _is_kinked(atom: Atom) -> bool:
    return isinstance(atom.integrand, Largest)


def _lifts(sign: int, weights: Array, atom: Atom, size: int) -> bool:
    """Only a maximum that is pushed down can be replaced by a bound from above."""
    if _is_kinked(atom):
        return weights.ndim == 2 and bool((sign * weights > 0).all())
    return (sign < 0 and _is_stiff(weights, atom)) or (
        size >= SPARSE_FROM and [a.offset.size for a in atom.arguments] == [1]
    )


def _is_stiff(weights: Array, atom: Atom) -> bool:
    """Whether it is a sum of squares with a huge curvature, and few enough variables to lift."""
    if atom.integrand is not SQUARE or weights.shape[:-1] != (1,) or atom.arguments[0].parts:
        return False
    if (matrix := atom.arguments[0].matrix) is None or matrix.shape[1] > SMALL // 2:
        return False
    return bool(abs(weights).max() * abs(matrix).max() ** 2 > STIFF)


def _condensed(expression: Expression) -> Expression:
    """With each stiff sum as one of hardly more squares than there are coefficients."""
    if not (stiff := [part for part in expression.parts if _is_stiff(*part)]):
        return expression
    result = replace(expression, parts=tuple(p for p in expression.parts if not _is_stiff(*p)))
    for weights, atom in stiff:
        weights, rows = dense(weights).T, atom.arguments[0]
        system = np.sqrt(np.abs(weights)) * np.column_stack([dense(rows.matrix), rows.offset])
        triangle: Any = np.linalg.qr(system, mode="r")
        squares = apply(SQUARE, Expression(triangle[:, -1], triangle[:, :-1]))
        result += squares.total(np.full(len(triangle), np.sign(weights.sum())))
    return result
