"""Penalty weights and bounds that are left for the data to choose."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..grid.measured import Measured
from ..grid.model import Model
from ..program.expression import Expression
from .functional import Bound, Functional
from .term import Constraint, Term


class Auto:
    """An open number: `LogLikelihood(x) - auto * Roughness()`, or `FisherInformation() <= auto`."""

    def __mul__(self, functional: Functional) -> Functional:
        return OpenPenalty(functional)

    def __ge__(self, functional: Functional) -> Constraint:
        return OpenBound(functional)

    __rmul__ = __mul__
    is_open = True

    def __repr__(self) -> str:
        return "auto"


auto = Auto()


class _Open(Term):
    def __init__(self, functional: Functional) -> None:
        if not isinstance(functional, Functional) or not functional.positive:
            raise TypeError(f"auto goes with a penalty such as Roughness(), not with {functional}")
        self.functional = functional

    def children(self) -> tuple[Term, ...]:
        return (self.functional,)

    def typical(self, pilot: Measured) -> float:
        """The pilot's value, kept within sight of what a density of its spread has."""
        value = self.functional.express(pilot)
        return float(
            np.clip(np.nan_to_num(value.offset[0], posinf=0), 0.1 * value.unit, 1e4 * value.unit)
        )


class OpenPenalty(_Open, Functional):
    leeway = 8.0

    def first_guess(self, pilot: Measured, size: float) -> float:
        return 1 / (size * self.typical(pilot))

    def filled(self, values: dict[Any, float]) -> Functional:
        return values[self] * self.functional

    def express(self, model: Model) -> Expression:
        raise ValueError(f"{self} has no value until Problem.solve has chosen its weight")

    def __repr__(self) -> str:
        return f"auto · {self.functional}"


class OpenBound(_Open, Constraint):
    leeway = 2.0

    def first_guess(self, pilot: Measured, size: float) -> float:
        return self.typical(pilot)

    def filled(self, values: dict[Any, float]) -> Constraint:
        return Bound(self.functional, upper=values[self])._with(stands_for=self)

    def __repr__(self) -> str:
        return f"{self.functional} ≤ auto"
