"""The finite problem that every solver is given, and what a solver returns."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Matrix
from .expression import Expression, atom_weights
from .integrands import EXP
from .point import Point


@dataclass(frozen=True)
class Condition:
    """expression <= 0, or == 0, scaled so that 1 is a large violation.

    A row whose offset is -inf always holds.
    """

    expression: Expression
    equality: bool = False
    elastic: bool = True
    """Whether a solver may give way on it while it looks for a feasible point."""


class Wall(NamedTuple):
    """What no step may take below zero, although nothing in the program would warn a step of it."""

    room: Expression
    margin: float
    """By how much it stands short of what the problem allows."""


@dataclass(frozen=True)
class Program:
    """Maximize `objective` under `conditions`, of which the first says that the mass is 1."""

    objective: Expression
    conditions: list[Condition]
    normalize: Callable[[Array, float], Array]
    """The coefficients that give the same shape with mass 1, from those with the given mass."""
    resolves: Callable[[Array], bool]
    """Whether the grid is still fine enough for these coefficients to mean anything."""
    auxiliary: int = 0
    """How many of the last variables are not coefficients."""
    walls: tuple[Wall, ...] = ()

    @cached_property
    def row_counts(self) -> list[int]:
        return [condition.expression.offset.size for condition in self.conditions]

    @cached_property
    def equalities(self) -> Array:
        return np.repeat([condition.equality for condition in self.conditions], self.row_counts)

    @cached_property
    def elastic(self) -> Array:
        return np.repeat([condition.elastic for condition in self.conditions], self.row_counts)

    @cached_property
    def positives(self) -> list[Expression]:
        """The arguments that must stay above zero for the program to be defined."""
        expressions = [self.objective, *(condition.expression for condition in self.conditions)]
        found = (
            atom.arguments[atom.integrand.positive]
            for expression in expressions
            for atom in expression.atoms()
            if atom.integrand.positive is not None
        )
        return list(dict.fromkeys(found))

    @cached_property
    def curved(self) -> Array:
        """The rows that a linear model misses. Normalizing takes care of the mass."""
        curved = [bool(condition.expression.parts) for condition in self.conditions]
        return np.repeat([False, *curved[1:]], self.row_counts)

    @cached_property
    def bowed(self) -> Array:
        """The curved rows that are convex inequalities."""
        convex = [not each.equality and each.expression.is_convex for each in self.conditions]
        return self.curved & np.repeat(convex, self.row_counts)

    @cached_property
    def nonconvex(self) -> list[int]:
        """The conditions that are not convex, with 0 standing for the objective.

        Where the mass is curved it is relaxed to at most 1, which is sound only if nothing else
        is made of the same exponentials.
        """
        conditions = [Condition(-self.objective), *self.conditions[1:]]
        return [
            place
            for place, condition in enumerate(conditions)
            if not condition.expression.is_convex
            or (condition.equality and condition.expression.parts)
            or any(atom.integrand is EXP for atom in condition.expression.atoms())
        ]

    def mass(self, coefficients: Array) -> float:
        return float(Point(coefficients).value(self.conditions[0].expression)[0]) + 1

    def split(self, rows: Array) -> list[Array]:
        """One array for each condition, from one entry for each row."""
        ends = np.cumsum(self.row_counts).tolist()
        return [rows[end - count : end] for end, count in zip(ends, self.row_counts, strict=True)]

    def lagrangian(self, multipliers: Array, weight: float = 1.0) -> list[tuple[Array, Expression]]:
        """The terms of multipliers · conditions - weight · objective."""
        expressions = (condition.expression for condition in self.conditions)
        terms = zip(self.split(multipliers), expressions, strict=True)
        return [(np.array([-weight]), self.objective), *terms]

    def certifies(self, multipliers: Array, weight: float = 1.0) -> bool:
        """Whether the Lagrangian is convex, so that a stationary point is a global optimum.

        This covers convex programs, relaxations that came out tight, and non-convex conditions
        that do not bind. With `weight` 0 it certifies infeasibility instead.
        """
        merged = atom_weights(self.lagrangian(multipliers, weight))
        return all(atom.is_convex_under(weights) for atom, weights in merged.items())


class Outcome(Enum):
    SOLVED = auto()
    INFEASIBLE = auto()
    STUCK = auto()
    """Short of feasible, with no sign that the conditions clash."""
    UNFINISHED = auto()
    """Still improving; worth another round on a finer grid."""
    FAILED = auto()


@dataclass(frozen=True)
class Solution:
    outcome: Outcome
    coefficients: Array
    multipliers: Array
    """One for each row: the gain in the objective for each unit by which the row is relaxed."""
    gap: float = np.inf
    hessian: Matrix | None = None
    """Of the Lagrangian; it lets a solve on a finer grid start where this one stopped."""
    price: float = 1.0
    """What the solver was paying for each unit of violation."""
    damping: float = 0.0
    beyond: Array | None = None
    """Coefficients that the solver wanted next and the grid could not resolve."""
    forgone: float = 0.0
    """What the margins of the walls cost, to first order."""

    @property
    def size(self) -> float:
        return float(np.abs(self.coefficients).max())
