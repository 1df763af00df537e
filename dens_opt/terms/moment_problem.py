"""A statement's bounds on functionals, read as bounds on expectations."""

from collections.abc import Iterable

from .functional import Anchors, Bound, Functional, MomentBound
from .moments import MEAN
from .statement import Statement
from .term import Constraint


def is_moment(constraint: Constraint) -> bool:
    """Whether it is a bound on expectations, perhaps once its anchors are known."""
    return bool(constraint.bounds) and all(
        bound.functional.as_moment(bound.lower, bound.upper, lambda _: 0.0) is not None
        for bound in constraint.bounds
    )


def moment_bounds(statement: Statement, anchors: Anchors) -> list[tuple[Bound, MomentBound]]:
    """Each with the user's bound that it comes from."""
    lattice, mean = statement.lattice(), statement.facts().mean

    def known(functional: Functional) -> float:
        return mean if functional is MEAN and mean is not None else anchors(functional)

    return [
        (bound, moment)
        for constraint in statement.constraints
        for bound in constraint.bounds
        for moment in bound.functional.as_moment(
            *bound.functional.sides(bound.lower, bound.upper, lattice), known
        )
        or ()
    ]


def open_anchors(statement: Statement, more: Iterable[Functional] = ()) -> list[Functional]:
    """The numbers that must be known before the bounds, and `more`, are expectations."""
    asked: dict[Functional, float] = {}
    moment_bounds(statement, lambda functional: asked.setdefault(functional, 0.0))
    for functional in more:
        functional.statistic(lambda anchor: asked.setdefault(anchor, 0.0))
    return [each for each in asked if each is not MEAN or statement.facts().mean is None]
