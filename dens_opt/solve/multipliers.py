"""The multipliers of bounds on expectations, with the functions that they price."""

import numpy as np

from ..grid.measured import Measured
from ..grid.statistic import Statistic
from .refine import Result


def bound_slopes(result: Result, model: Measured) -> list[tuple[float, Statistic]]:
    """Pairs (λ, g) such that the Lagrangian pays Σ λ E g(X)."""
    problem, found = result.discretization, []
    for each, rows, prices in zip(problem.imposed, problem.rows, result.prices, strict=True):
        if each.owner is None or each.points.size or not prices.any():
            continue
        requirement = each.requirement
        bound = problem.constraints[each.owner].bounds[requirement.part]
        limits = (bound.lower, np.inf) if requirement.sign < 0 else (-np.inf, bound.upper)
        (moment,) = bound.functional.as_moment(
            *limits, lambda anchor: float(anchor.express(model).offset[0])
        )
        found.append((requirement.sign * float(prices[0]) / rows.size, moment.statistic))
    return found
