"""The best and the worst case over all distributions."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..extremal.mixture import Mixture
from ..extremal.worst_case import worst_case
from ..grid.statistic import Statistic
from ..solve.conflict import no_distribution
from ..terms.functional import Functional
from ..terms.quantiles import Quantile
from ..terms.statement import Statement
from ..terms.term import Constraint


@dataclass(frozen=True)
class Bounds:
    """The range of a functional. It unpacks as `lower, upper`.

    A certificate is a function q(x), made of the constrained functions, whose expectation the
    constraints hold to the bound. That of `upper` lies above the functional's own function at every
    x or, under a shape, on average over each of the shape's components; that of `lower` lies below.
    For a quantile it bounds the probability beyond the end. An infinite end has none.

    A distribution attains its end. It is None where mass would have to escape to infinity.
    """

    lower: float
    upper: float
    lower_certificate: Statistic | None = field(repr=False)
    upper_certificate: Statistic | None = field(repr=False)
    lower_distribution: Mixture | None = field(repr=False)
    upper_distribution: Mixture | None = field(repr=False)

    def __iter__(self) -> Iterator[float]:
        return iter((self.lower, self.upper))


@np.errstate(all="ignore")
def bounds(functional: Functional, *constraints: Constraint) -> Bounds:
    """The infimum and supremum of a functional over all distributions that satisfy the constraints.

    The functional is a probability, expectation, variance, quantile or tail mean. The constraints
    are a `Support`, bounds on such functionals, and `Increasing`, `Decreasing`, `Convex` or
    `Unimodal`. Both ends err outward.
    """
    statement = Statement(functional, constraints)
    if statement.dimension > 1:
        raise ValueError("bounds works in one dimension only: optimize within a basis with Problem")
    greatest = worst_case(statement, 1)
    if not greatest.feasible:
        raise no_distribution(statement)
    least = worst_case(statement, -1)
    lower, upper = np.clip([-least.value, greatest.value], *functional.limits(statement.support()))
    flip = 1 if isinstance(functional, Quantile) else -1
    return Bounds(
        float(lower) + 0.0,  # not -0.0
        float(upper),
        least.certificate and least.certificate * flip,
        greatest.certificate,
        least.distribution,
        greatest.distribution,
    )
