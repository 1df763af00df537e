"""What every term offers, and what every constraint adds."""

from __future__ import annotations

from abc import ABCMeta, abstractmethod
from collections.abc import Iterator
from copy import copy
from functools import cached_property
from inspect import Signature, signature
from typing import Any, NoReturn, Self

import numpy as np

from .. import inputs
from ..arrays import LINE, MAX_DIMENSION, Array, Box, Interval, overlap
from ..grid.measured import Measured
from ..grid.model import Facts
from ..grid.requirement import TOLERANCE, Requirement
from ..grid.space import Space
from ..lattice import Lattice
from ..notation import show_box, show_interval
from ..reference import Reference

MAX_CONSTRAINTS = 400
ANY_DIMENSION = range(1, MAX_DIMENSION + 1)
GIVE_AXIS = "give it axis="


def exactly(dimension: int) -> range:
    return range(dimension, dimension + 1)


def checked_axis(axis: Any) -> Any:
    return None if axis is None else inputs.whole(axis, "axis", 0, MAX_DIMENSION - 1)


class _Frozen(ABCMeta):
    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        term = super().__call__(*arguments, **keywords)
        term.__dict__["_frozen"] = True
        return term

    @property
    def __signature__(cls) -> Signature:
        """Or help and editors would show that of `__call__`."""
        own = list(signature(cls.__init__).parameters.values())[1:]  # type: ignore[misc]
        return Signature([each for each in own if each.kind is each.POSITIONAL_OR_KEYWORD])


class Term(metaclass=_Frozen):
    """Its attributes are set once, when it is made, so that problems can share it."""

    __array_ufunc__ = None  # so that `np.float64(2) * term` reaches the term

    of_logarithm = False
    """Whether it is simplest in a log basis."""
    axis: int | None = None
    """In several dimensions, the coordinate that it speaks of."""
    aligned = False
    """Whether a joint basis must run along the axes for it, and may not follow the data's."""
    differentiates = False
    """Whether it takes derivatives in x, which a joint basis in other coordinates lacks."""
    least_cells = 1
    """That a joint basis needs along each axis to meet it."""
    advice = ""
    """What to do instead, where it has no meaning in several dimensions."""

    @cached_property
    def dimensions(self) -> range:
        """Those in which it has a meaning."""
        return exactly(1) if self.axis is None else range(self.axis + 1, MAX_DIMENSION + 1)

    @abstractmethod
    def __repr__(self) -> str:
        """The term as mathematics."""

    def __setattr__(self, name: str, value: Any) -> None:
        if "_frozen" in self.__dict__:
            raise AttributeError(f"{self} cannot be changed; make a new term")
        super().__setattr__(name, value)

    @property
    def name(self) -> str:
        """The term for a message: its class and its formula."""
        return f"{type(self).__name__} ({self})"

    def _with(self, **changes: Any) -> Self:
        changed = copy(self)
        changed.__dict__.update(changes)
        return changed

    def filled(self, values: dict[Any, Any]) -> Any:
        """With the terms within it replaced: open ones by numbers, and others by terms."""
        return values.get(self, self)

    def children(self) -> tuple[Term, ...]:
        return ()

    def walk(self) -> Iterator[Term]:
        yield self
        for child in self.children():
            yield from child.walk()

    def logarithms(self) -> list[Reference]:
        """The users' densities whose logarithms it takes."""
        return []

    def domain(self) -> tuple[Interval, Lattice | None]:
        """Where the term confines the distribution to."""
        return LINE, None

    def data(self) -> Array | None:
        """The distinct observations behind this term, in increasing order."""
        return None

    def outline(self) -> Array | None:
        """Values that place a basis as data would, such as the ends of censored observations."""
        return None

    def require_within(self, interval: Interval, name: str, lattice: Lattice | None) -> None:
        """Raise `ValueError` if the term has observations, other than `data`, outside."""
        return None

    def notes(self, support: Interval) -> list[str]:
        """What a summary should warn of."""
        return []

    def landmarks(self, facts: Facts) -> list[float]:
        """Values of x that the term names. They place a basis that has no data to go by."""
        return []

    def marks(self, axis: int, facts: Facts) -> list[float]:
        """In several dimensions, its landmarks along this axis."""
        return self.landmarks(facts) if axis == self.axis else []

    def side(self, support: Box) -> Interval:
        """Of the support, along its axis."""
        return support if not np.ndim(support[0]) else tuple(end[self.axis] for end in support)

    def requirements(self, space: Space) -> list[Requirement]:
        """What must hold for the term to be satisfied, or, for a functional, to be finite.

        Raises `ValueError` if the term means nothing in this space.
        """
        return []


class Constraint(Term):
    stands_for: Constraint | None = None
    """The user's constraint, if this is that one with its open bound chosen."""
    bounds: tuple[Any, ...] = ()
    """The bounds on functionals that it consists of, if it does."""

    def narrowed(self, support: Interval) -> Interval:
        """The part of the support on which this constraint lets the density be positive."""
        return support

    def facts(self, known: Facts) -> Facts:
        """`known`, with what this constraint settles."""
        return known

    @property
    def is_union(self) -> bool:
        """Whether it is a union of convex constraints, of which `requirements` is a relaxation."""
        return False

    def cases(self, space: Space) -> list[Constraint]:
        """Narrower constraints that together allow all that this one does, to be solved apart."""
        return [self]

    def branches(self, model: Measured, tolerance: float = TOLERANCE) -> list[Constraint]:
        """For a union: nothing if the density satisfies it, and otherwise narrower constraints.

        Together they allow all that this one does, and none of them allows this density.
        """
        return []


class Regional(Term):
    """A term that can be limited to a part of the support."""

    region: Interval = LINE

    def on(self, a: float, b: float) -> Self:
        """The same, for a ≤ x ≤ b only."""
        region = overlap(self.region, inputs.interval((a, b), f"the range of {self}"))
        return self._with(region=inputs.interval(region, f"the range of {self}"))

    def _where(self) -> str:
        return "" if self.region == LINE else f" on {show_interval(self.region)}"


def refuse_truth(bound: Constraint) -> NoReturn:
    raise TypeError(
        f"the constraint {bound} is neither true nor false. A chain such as a <= F <= b would lose "
        "one of its halves: write F.between(a, b), and list constraints in place of joining them "
        "with `and`"
    )


def require_overlap(term: Term, region: Interval, space: Space) -> None:
    if region == LINE:
        return
    lower, upper = overlap(region, term.side(space.support))
    if lower > upper or (lower == upper and not space.lattice):
        raise ValueError(
            f"the range of {term.name} lies outside {show_box(space.support)}, where the "
            "density lives"
        )


def require_smoothness(term: Term, space: Space, order: int, shape: bool = False) -> None:
    """Refuse a term that needs a derivative which this space lacks. A shape needs one fewer."""
    if order and space.lattice:
        raise ValueError(
            f"{term.name} means nothing on a discrete support, which has no derivatives: use a "
            "shape such as Unimodal() or LogConcave(), or a basis with fewer cells"
        )
    if order and space.curved and space.dimension > 1:
        raise ValueError(f"in several dimensions {term.name} needs a basis without a coordinate")
    if order > space.degree - space.spare_degrees * (not shape):
        raise ValueError(
            f"{term.name} means nothing in the {space.description}, which is not smooth enough: "
            f"use Spline(degree={order}) or LogSpline(degree={order}), or a higher degree"
        )


def dimension_of(whole: Term) -> int:
    """The least in which all its terms have a meaning."""
    dimension = max(term.dimensions.start for term in whole.walk())
    require_meaning(whole, dimension)
    return dimension


def require_meaning(whole: Term, dimension: int) -> None:
    for term in whole.walk():
        if dimension not in term.dimensions:
            advice = f": {term.advice}" * bool(term.advice and term.dimensions == exactly(1))
            plural = "s" * (dimension > 1)
            raise ValueError(f"{term.name} has no meaning in {dimension} dimension{plural}{advice}")
