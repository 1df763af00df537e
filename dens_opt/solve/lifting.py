"""Absolute values and maxima, traded for new variables that bound them.

A quadratic model cannot see a kink; with t >= a and t >= -a it does not have to.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from ..arrays import Array
from ..program.expression import Atom, Expression
from ..program.integrands import ABS, LARGEST
from ..program.point import Point
from ..program.program import Condition, Program


def lifted(program: Program, size: int) -> Program:
    """The same program with more variables after the first `size`, and more conditions."""
    signed = [
        (-1, program.objective),
        *((1 - c.equality, c.expression) for c in program.conditions),
    ]
    kinks = list(
        dict.fromkeys(atom for sign, e in signed for w, atom in e.parts if _lifts(sign, w, atom))
    )
    if not kinks:
        return program
    rows = [atom.arguments[0].offset.size for atom in kinks]
    columns = [np.arange(n) * (atom.integrand is ABS) for atom, n in zip(kinks, rows, strict=True)]
    starts = size + np.cumsum([0, *(each[-1] + 1 for each in columns)])
    # A variable stands for its row's whole share, or a wide cell would dwarf every other price.
    shares = {
        atom: np.abs(w).max(axis=0) if atom.integrand is ABS else np.ones(w.shape[-1])
        for sign, e in signed
        for w, atom in e.parts
        if _lifts(sign, w, atom)
    }
    bounded = {atom: atom.arguments[0] * shares[atom] for atom in kinks}
    ceilings = {
        atom: Expression(
            np.zeros(n),
            sparse.csr_array((np.ones(n), (np.arange(n), start + each)), (n, starts[-1])),
        )
        for atom, n, start, each in zip(kinks, rows, starts, columns, strict=False)
    }

    def substituted(sign: int, expression: Expression) -> Expression:
        result = replace(
            expression, parts=tuple(p for p in expression.parts if not _lifts(sign, *p))
        )
        for weights, atom in expression.parts:
            if _lifts(sign, weights, atom):
                share = 1 / shares[atom] if atom.integrand is ABS else 1 / weights.shape[-1]
                result += ceilings[atom].combine(weights * share)
        return result

    def normalize(variables: Array, mass: float) -> Array:
        """Each bound is reset to what it bounds, so that every iterate has its true value."""
        point = Point(program.normalize(variables[:size], mass))
        sizes = [np.abs(point.value(bounded[atom])) for atom in kinks]
        tight = [s if a.integrand is ABS else [s.max()] for a, s in zip(kinks, sizes, strict=True)]
        return np.concatenate([point.coefficients, *tight])

    conditions = [
        replace(c, expression=substituted(1 - c.equality, c.expression)) for c in program.conditions
    ]
    conditions += [
        Condition(sign * bounded[atom] - ceiling, elastic=False)
        for atom, ceiling in ceilings.items()
        for sign in (1.0, -1.0)
    ]
    return Program(
        substituted(-1, program.objective),
        conditions,
        normalize,
        lambda variables: program.resolves(variables[:size]),
        auxiliary=int(starts[-1] - size),
        walls=program.walls,
    )


def _lifts(sign: int, weights: Array, atom: Atom) -> bool:
    """Only what is pushed down can be replaced by a bound from above."""
    return (
        atom.integrand in (ABS, LARGEST) and weights.ndim == 2 and bool((sign * weights > 0).all())
    )
