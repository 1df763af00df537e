"""An objective with its constraints, checked against each other."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from ..arrays import LINE, Array, Interval, overlap
from ..errors import InfeasibleError
from ..grid.model import Facts
from ..inputs import show, show_interval
from ..lattice import Lattice
from .curves import Curve
from .functional import Functional
from .support import Support
from .term import Constraint, Term

MAX_CONSTRAINTS = 400


class Statement(Term):
    """Maximize `objective` subject to `constraints`."""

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
        self.require_data_within(self.support(), "the support")
        if (lattice := self.lattice()) and not (held := lattice.holds(self.data())).all():
            raise ValueError(
                f"the data has {show(self.data()[~held][0])}, which is not a point of the discrete "
                "support"
            )

    def children(self) -> tuple[Term, ...]:
        return (self.objective, *self.constraints)

    def support(self) -> Interval:
        lower, upper = reduce(overlap, (term.domain()[0] for term in self.walk()), LINE)
        if lower >= upper:
            stated = [c for c in self.constraints if isinstance(c, Support)]
            names = " and ".join(str(term) for term in self.walk() if term.domain()[0] != LINE)
            raise InfeasibleError(f"the supports of {names} have no interval in common", stated)
        return lower, upper

    def lattice(self) -> Lattice | None:
        """That of the Support, or else that of a discrete prior."""
        stated = [c.lattice for c in self.constraints if isinstance(c, Support) and c.lattice]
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
        terms = (term for child in self.children() for term in child.walk())
        found = [data for term in terms if (data := term.data()) is not None]
        return reduce(np.union1d, found) if found else np.empty(0)

    def all_landmarks(self) -> Array:
        facts = self.facts()
        return np.array([x for term in self.walk() for x in term.landmarks(facts)])

    def require_data_within(self, interval: Interval, name: str) -> None:
        data = self.data()
        below, within = (
            np.searchsorted(data, interval[0]),
            np.searchsorted(data, interval[1], "right"),
        )
        outside = np.append(data[:below], data[within:])
        if outside.size:
            listed = ", ".join(map(show, outside[:5].tolist()))
            more = f" and {outside.size - 5} more values" if outside.size > 5 else ""
            raise ValueError(
                f"the data has {listed}{more} outside {name} {show_interval(interval)}: "
                "widen it, or correct the data"
            )

    def __repr__(self) -> str:
        lines = [f"maximize    {self.objective}"]
        lines += [f"{'' if i else 'subject to':12}{c}" for i, c in enumerate(self.constraints)]
        return "\n".join(lines)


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
