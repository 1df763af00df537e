"""New variables, for what a quadratic model would miss or be slowed by.

It cannot see the kink of max(a, b); with t >= a and t >= b it does not have to. And the square of
a mean fills the whole Hessian, where that of t = mean takes one entry.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ..arrays import SPARSE_FROM, Array
from ..program.expression import Atom, Expression
from ..program.integrands import Largest
from ..program.point import Point
from ..program.program import Condition, Program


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
    signed = [
        (-1, program.objective),
        *((1 - c.equality, c.expression) for c in program.conditions),
    ]
    # A variable stands for its group's whole share, so that its price is like any other.
    shares = {
        atom: float(np.abs(weights).max()) if _is_kinked(atom) else 1.0
        for sign, expression in signed
        for weights, atom in expression.parts
        if _lifts(sign, weights, atom, size)
    }
    if not shares:
        return program
    groups = [getattr(atom.integrand, "groups", np.zeros(1, int)) for atom in shares]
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
        substituted(-1, program.objective),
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
    return size >= SPARSE_FROM and [a.offset.size for a in atom.arguments] == [1]
