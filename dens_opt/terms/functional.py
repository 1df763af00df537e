"""Numbers computed from the density, their algebra, and bounds on them."""

from __future__ import annotations

import numbers
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .. import inputs
from ..arrays import LINE, Array, Interval, overlap
from ..grid.model import Facts, Model
from ..grid.requirement import Requirement, Rows
from ..grid.space import Space
from ..grid.statistic import Statistic
from ..lattice import Lattice
from ..notation import show, show_sum
from ..program.expression import Expression
from .term import ANY_DIMENSION, Constraint, Term, refuse_truth

Anchors = Callable[["Functional"], float]
Means = Callable[[int], float]

REMEDIES = {
    "product": "write Expectation(g) for the mean of a product",
    "quotient": "write F <= c * G for F / G <= c with G positive",
    "reciprocal": "write F >= 1 / c for 1 / F <= c with F positive",
    "power": "write Moment(k) for the mean of a power, or F <= c**2 for F**0.5 <= c",
    "absolute value": "write F.between(-c, c) for abs(F) <= c",
}


class MomentBound(NamedTuple):
    """lower <= E statistic(X) <= upper."""

    statistic: Statistic
    lower: float
    upper: float
    moves: float | None = None
    """If the user's bound is not on the expectation but the place of the statistic's step: that."""


class Functional(Term):
    """A number computed from the density.

    Functionals add, subtract and scale. Each serves as an objective, a penalty, a constraint
    (`<=`, `>=`, `==`, `.between`) or a question to a result (`fit.evaluate`).
    """

    positive = False
    """Whether it is never negative, so that a tiny bound is to be met in relative terms."""

    @abstractmethod
    def express(self, model: Model) -> Expression:
        """The value in the user's units, from the density in standard units."""

    def excess(self, model: Model, bound: float) -> Rows:
        """A row with the sign of the value less the bound."""
        excess = self.express(model) - bound
        if self.positive and 0 < bound < excess.unit:
            return Rows(excess, size=bound)
        return Rows(excess, size=max(excess.unit, abs(float(excess.offset[0]))))

    def limits(self, support: Interval) -> Interval:
        """Bounds that it keeps for every distribution on the support."""
        return 0.0 if self.positive else -np.inf, np.inf

    def confines(self, lower: float) -> Interval:
        """Where all the mass must lie if the functional is at least this."""
        return LINE

    def sides(self, lower: float, upper: float, lattice: Lattice | None) -> Interval:
        """The bounds to hand to `excess`, where the functional moves in steps."""
        return lower, upper

    def statistic(self, anchors: Anchors) -> Statistic | None:
        """g such that the functional is E g(X), or None if there is none.

        A functional that becomes one once a number of the distribution is known, as a variance
        does with the mean, asks `anchors` for it.
        """
        return None

    def feature(self, means: Means) -> Callable[[Array], Array] | None:
        """The same in several dimensions: a function of rows, which may ask for an axis's mean."""
        axis = self.axis
        g = None if axis is None else self.statistic(lambda _: means(axis))
        return g and partial(_of_column, g, axis or 0)

    def as_moment(self, lower: float, upper: float, anchors: Anchors) -> list[MomentBound] | None:
        """Bounds on the functional as bounds on expectations, over all distributions."""
        g = self.statistic(anchors)
        return None if g is None else [MomentBound(g, lower, upper)]

    def locate(self, value: float, facts: Facts) -> list[float]:
        """Values of x that a density with this value of the functional is likely to cover."""
        return []

    def given(self, value: float, known: Facts) -> Facts:
        """`known`, with what follows from the functional being exactly this value."""
        return known

    def between(self, lower: float, upper: float) -> Bound:
        return Bound(self, lower, upper)

    def __le__(self, other: Any) -> Bound:
        if _is_auto(other):
            return NotImplemented
        return Bound(self - other, upper=0) if _is_functional(other) else Bound(self, upper=other)

    def __ge__(self, other: Functional | float) -> Bound:
        return Bound(self - other, lower=0) if _is_functional(other) else Bound(self, lower=other)

    def __eq__(self, other: Any) -> Bound:  # type: ignore[override]
        return Bound(self - other, 0, 0) if _is_functional(other) else Bound(self, other, other)

    def __lt__(self, other: Any) -> Bound:
        raise TypeError(f"a strict bound on {self} has no optimum: use <=, >= or ==")

    __gt__ = __ne__ = __lt__  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __add__(self, other: Functional | float) -> Functional:
        left = _as_sum(self)
        if isinstance(other, Functional):
            right = _as_sum(other)
            return Sum(left.terms + right.terms, left.constant + right.constant)
        return Sum(left.terms, left.constant + inputs.number(other, f"what is added to {self}"))

    def __mul__(self, factor: Any) -> Functional:
        if _is_auto(factor):
            return NotImplemented
        if _is_functional(factor):
            self._refuse("product")
        factor, whole = inputs.number(factor, f"the factor of {self}"), _as_sum(self)
        return Sum(tuple((factor * w, term) for w, term in whole.terms), factor * whole.constant)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Functional:
        return self * -1

    def __sub__(self, other: Functional | float) -> Functional:
        return self + -other

    def __rsub__(self, other: float) -> Functional:
        return -self + other

    def __truediv__(self, divisor: float) -> Functional:
        if _is_functional(divisor):
            self._refuse("quotient")
        return self * (1 / inputs.number(divisor, f"the divisor of {self}"))

    def __rtruediv__(self, dividend: Any) -> NoReturn:
        self._refuse("reciprocal")

    def __pow__(self, exponent: Any) -> NoReturn:
        self._refuse("power")

    __rpow__ = __pow__

    def __abs__(self) -> NoReturn:
        self._refuse("absolute value")

    def _refuse(self, operation: str) -> NoReturn:
        raise TypeError(
            f"the {operation} of {self} is not a functional, since those only add, subtract and "
            f"scale: {REMEDIES[operation]}, or compute with the number from fit.evaluate"
        )


def _of_column(g: Statistic, axis: int, x: Array) -> Array:
    return g(x[:, axis])


def _combined(terms: list[tuple[float, Any]], constant: float, x: Array) -> Array:
    return sum((weight * g(x) for weight, g in terms), np.full(len(x), constant))


def _is_auto(value: Any) -> bool:
    return not isinstance(value, Term) and hasattr(value, "is_open")


def _is_functional(value: Any) -> bool:
    return isinstance(value, Functional)


class Sum(Functional):
    """constant + Σ weight · term."""

    def __init__(self, terms: tuple[tuple[float, Functional], ...], constant: float = 0.0) -> None:
        self.terms = tuple((weight, term) for weight, term in terms if weight)
        self.constant, self.dimensions = constant, ANY_DIMENSION
        self.axis = self.terms[0][1].axis if len(self.terms) == 1 else None

    def children(self) -> tuple[Term, ...]:
        return tuple(term for _, term in self.terms)

    def filled(self, values: dict[Any, Any]) -> Functional:
        return sum((w * term.filled(values) for w, term in self.terms), Sum((), self.constant))

    def limits(self, support: Interval) -> Interval:
        ends = [sorted(weight * end for end in term.limits(support)) for weight, term in self.terms]
        lower, upper = np.sum([*ends, [self.constant] * 2], axis=0).tolist()
        return lower, upper

    def express(self, model: Model) -> Expression:
        if not self.terms:
            return Expression(np.array([self.constant]))
        first, *rest = (weight * term.express(model) for weight, term in self.terms)
        total = sum(rest, first) + self.constant
        if total.is_constant and np.isnan(total.offset[0]) and model.space.dimension == 1:
            # Infinite expectations can cancel, as those of a layer do under a very heavy tail.
            g = self.statistic(lambda anchor: float(anchor.express(model).offset[0]))
            return total if g is None else model.expectation(lambda at: g(at.x))
        return total

    def statistic(self, anchors: Anchors) -> Statistic | None:
        total = Statistic() + self.constant
        for weight, term in self.terms:
            if (g := term.statistic(anchors)) is None:
                return None
            total += g * weight
        return total

    def feature(self, means: Means) -> Callable[[Array], Array] | None:
        parts = [(weight, term.feature(means)) for weight, term in self.terms]
        return (
            None if any(g is None for _, g in parts) else partial(_combined, parts, self.constant)
        )

    def locate(self, value: float, facts: Facts) -> list[float]:
        if len(self.terms) != 1:
            return []
        return self.terms[0][1].locate((value - self.constant) / self.terms[0][0], facts)

    def __repr__(self) -> str:
        named = [(weight, str(term)) for weight, term in self.terms]
        named = [(-w, name[1:]) if name.startswith("-") else (w, name) for w, name in named]
        return show_sum(named + [(self.constant, "")] * bool(self.constant))


NOTHING = Sum(())


def _as_sum(functional: Functional) -> Sum:
    return functional if isinstance(functional, Sum) else Sum(((1.0, functional),))


def weight_in(functional: Functional, term: Term) -> float:
    return sum(weight for weight, each in _as_sum(functional).terms if each is term)


def checked_functional(functional: Any) -> Functional:
    if not isinstance(functional, Functional):
        raise TypeError(
            f"this needs a functional such as Mean() or Pdf().at(0), not {functional!r}"
        )
    return functional


class Bound(Constraint):
    """lower <= F <= upper. Its dual is the slope of the optimal value in the side that binds."""

    def __init__(self, functional: Functional, lower: Any = -np.inf, upper: Any = np.inf) -> None:
        self.functional, self.bounds = functional, (self,)
        self.axis, self.dimensions = functional.axis, ANY_DIMENSION
        self.lower, self.upper = checked_bounds(functional, lower, upper)

    __bool__ = refuse_truth

    @property
    def name(self) -> str:
        kinds = (t for t in self.functional.walk() if not isinstance(t, Sum))
        return f"{', '.join(type(kind).__name__ for kind in kinds)} ({self})"

    def children(self) -> tuple[Term, ...]:
        return (self.functional,)

    def filled(self, values: dict[Any, Any]) -> Constraint:
        if not any(term in values for term in self.functional.walk()):
            return self
        return Bound(self.functional.filled(values), self.lower, self.upper)._with(stands_for=self)

    def narrowed(self, support: Interval) -> Interval:
        return overlap(support, self.functional.confines(self.lower))

    def facts(self, known: Facts) -> Facts:
        return self.functional.given(self.lower, known) if self.lower == self.upper else known

    def landmarks(self, facts: Facts) -> list[float]:
        ends = [end for end in (self.lower, self.upper) if np.isfinite(end)]
        return [x for end in ends for x in self.functional.locate(end, facts)]

    def requirements(self, space: Space) -> list[Requirement]:
        lower, upper = self.functional.sides(self.lower, self.upper, space.lattice)

        def at_most(model: Model, z: Array) -> Rows:
            return self.functional.excess(model, upper)

        def at_least(model: Model, z: Array) -> Rows:
            return self.functional.excess(model, lower).flipped()

        if lower == upper:
            return [Requirement(at_most, equality=True)]
        sides = ((at_least, lower, -1), (at_most, upper, 1))
        return [Requirement(rows, sign=sign) for rows, end, sign in sides if np.isfinite(end)]

    def __repr__(self) -> str:
        return show_bounds(str(self.functional), self.lower, self.upper)


def checked_bounds(term: Term, lower: Any, upper: Any) -> tuple[float, float]:
    lower, upper = (inputs.number(b, f"a bound on {term}", infinite=True) for b in (lower, upper))
    if lower > upper or lower == np.inf or upper == -np.inf:
        raise ValueError(
            f"no value of {term} lies between the lower bound {show(lower)} "
            f"and the upper bound {show(upper)}"
        )
    return lower, upper


def is_open(bound: Any) -> bool:
    return isinstance(bound, numbers.Real) and bool(np.isinf(float(bound)))


def show_bounds(subject: str, lower: Any, upper: Any) -> str:
    low, high = (show(b) + "(x)" * callable(b) for b in (lower, upper))
    if is_open(lower):
        return f"{subject} ≤ {high}"
    if is_open(upper):
        return f"{subject} ≥ {low}"
    return f"{subject} = {low}" if lower == upper else f"{low} ≤ {subject} ≤ {high}"
