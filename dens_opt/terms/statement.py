"""An objective with its constraints, checked against each other."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any, Self

import numpy as np

from ..arrays import LINE, Array, Box, Interval, overlap
from ..errors import InfeasibleError
from ..grid.model import Facts
from ..lattice import Lattice
from ..notation import show
from ..observations import require_inside
from .curves import Curve
from .functional import Functional
from .support import Support
from .term import ANY_DIMENSION, MAX_CONSTRAINTS, Constraint, Term, dimension_of


class Statement(Term):
    """Maximize `objective` subject to `constraints`."""

    dimensions = ANY_DIMENSION

    def __init__(
        self, objective: Functional, constraints: Iterable[Constraint] | Constraint
    ) -> None:
        if not isinstance(objective, Functional):
            raise TypeError(
                "the objective must be a functional such as LogLikelihood(data) or Entropy(), "
                f"not {type(objective).__name__}"
            )
        listed = list(constraints) if isinstance(constraints, Iterable) else [constraints]
        if len(listed) > MAX_CONSTRAINTS:
            raise ValueError(f"{len(listed)} constraints are over the limit of {MAX_CONSTRAINTS}")
        self.objective = objective
        self.constraints = tuple(dict.fromkeys(map(_checked, listed)))
        self.dimension = dimension_of(self)
        lattice = self.lattice()
        self.require_within(self.support(), "the support", lattice)
        if lattice and not (held := lattice.holds(self.data())).all():
            raise ValueError(
                f"the data has {show(self.data()[~held][0])}, which is not a point of the discrete "
                "support"
            )

    def children(self) -> tuple[Term, ...]:
        return (self.objective, *self.constraints)

    def filled(self, values: dict[Any, Any]) -> Self:
        constraints = tuple(constraint.filled(values) for constraint in self.constraints)
        return self._with(objective=self.objective.filled(values), constraints=constraints)

    def supports(self) -> list[Support]:
        return [c for c in self.constraints if isinstance(c, Support)]

    def beyond_support(self) -> list[Constraint]:
        """Every constraint that is not a `Support`."""
        return [c for c in self.constraints if not isinstance(c, Support)]

    def _stated(self) -> Interval:
        return reduce(overlap, (term.domain()[0] for term in self.walk()), LINE)

    def _terms(self) -> list[Term]:
        return [term for child in self.children() for term in child.walk()]

    def _box(self) -> Box:
        lower, upper = np.repeat([[-np.inf], [np.inf]], self.dimension, axis=1)
        for term in self.walk():
            (a, b), side = term.domain()[0], slice(None) if term.axis is None else term.axis
            lower[side], upper[side] = np.maximum(lower[side], a), np.minimum(upper[side], b)
        if (lower >= upper).any():
            stated = [c for c in self.constraints if c.domain()[0] != LINE]
            raise InfeasibleError(f"no box is left for the support by {stated}", stated)
        return tuple(lower.tolist()), tuple(upper.tolist())

    def support(self) -> Box:
        if self.dimension > 1:
            return self._box()
        lower, upper = self._stated()
        for constraint in self.constraints:
            a, b = constraint.narrowed((lower, upper))
            # One discrete point can hold all the mass, but a basis needs a stretch.
            if not (a == b and self.lattice()):
                lower, upper = a, b
        if lower >= upper:
            stated = [
                c
                for c in self.constraints
                if isinstance(c, Support) or c.narrowed(self._stated()) != self._stated()
            ]
            names = " and ".join(map(str, stated))
            raise InfeasibleError(f"no interval is left for the support by {names}", stated)
        return lower, upper

    def lattice(self) -> Lattice | None:
        """That of the Support, or else that of a discrete prior."""
        stated = [support.lattice for support in self.supports() if support.lattice]
        if len(stated) > 1:
            raise ValueError("a problem can have only one discrete Support")
        return next(
            (found for term in reversed(list(self.walk())) if (found := term.domain()[1])), None
        )

    def facts(self) -> Facts:
        return reduce(
            lambda known, constraint: constraint.facts(known),
            self.constraints,
            Facts(self.support()),
        )

    def data(self) -> Array:
        return _pooled(term.data() for term in self._terms())

    def outline(self) -> Array:
        return _pooled(term.outline() for term in self._terms())

    def notes(self, support: Interval) -> list[str]:
        return [note for term in self._terms() for note in term.notes(support)]

    def all_landmarks(self) -> Array:
        """Terms that give only a width, such as a variance, are placed by the others."""

        def found(near: float) -> Array:
            facts = replace(self.facts(), near=near)
            marks = np.array([x for term in self.walk() for x in term.landmarks(facts)])
            return marks[~np.isnan(marks)]

        placed = np.append(found(np.nan), self.data()[:1])
        return found(float(np.median(placed)) if placed.size else 0.0)

    def require_within(self, interval: Interval, name: str, lattice: Lattice | None) -> None:
        for term in self._terms():
            term.require_within(interval, name, lattice)
        require_inside(self.data(), interval, name)

    def __repr__(self) -> str:
        lines = [f"maximize    {self.objective}"]
        lines += [f"{'' if i else 'subject to':12}{c}" for i, c in enumerate(self.constraints)]
        return "\n".join(lines)


def _pooled(parts: Iterable[Array | None]) -> Array:
    found = [part for part in parts if part is not None]
    if not found:
        return np.empty(0)
    return reduce(np.union1d if found[0].ndim == 1 else lambda a, b: np.vstack([a, b]), found)


def _checked(constraint: object) -> Constraint:
    if isinstance(constraint, Constraint):
        return constraint
    if isinstance(constraint, Functional | Curve):
        raise TypeError(
            f"{constraint.name} is not a constraint: bound it with <=, >=, == or .between"
        )
    if isinstance(constraint, type) and issubclass(constraint, Constraint):
        raise TypeError(f"{constraint.__name__} is a class: write {constraint.__name__}()")
    raise TypeError(
        f"a constraint must be a term such as Decreasing() or Mean() <= 2, not {constraint!r}"
    )
