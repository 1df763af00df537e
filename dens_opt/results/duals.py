"""Multipliers, turned into slopes of the optimal value in the user's units."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..program.point import Point
from ..solve.refine import Result
from ..terms.functional import Bound
from ..terms.term import Constraint


@dataclass(frozen=True, eq=False)
class Measure:
    """The dual of a constraint that holds at every x: where it binds, and how hard.

    Raising the bound by a small δ(x) raises the optimal value by Σ weights · δ(points).
    """

    points: Array
    weights: Array

    @property
    def total(self) -> float:
        """The slope of the optimal value when the bound rises equally everywhere."""
        return float(self.weights.sum())

    def __float__(self) -> float:
        return self.total


Dual = float | Array | Measure


def duals(result: Result) -> list[Dual]:
    """One for each constraint, in order."""
    problem, point = result.discretization, Point(result.check.coefficients)
    totals = [np.zeros(len(constraint.bounds)) for constraint in problem.constraints]
    nowhere = np.empty(0 if problem.space.dimension == 1 else (0, problem.space.dimension))
    points: list[list[Array]] = [[nowhere] for _ in problem.constraints]
    weights: list[list[Array]] = [[np.empty(0)] for _ in problem.constraints]
    for each, rows, prices in zip(problem.imposed, problem.rows, result.prices, strict=True):
        if each.owner is None or not prices.any():
            continue
        binds = prices != 0
        slopes = (prices * point.value(rows.slope) / rows.size)[binds]
        if each.points.size:
            points[each.owner].append(problem.space.units.user(each.points[binds]))
            weights[each.owner].append(slopes)
        else:
            totals[each.owner][each.requirement.part] += slopes.sum()
    return [
        of_bounds(constraint, total) if constraint.bounds else _measure(x, w)
        for constraint, total, x, w in zip(
            problem.constraints, totals, points, weights, strict=True
        )
    ]


def of_bounds(constraint: Constraint, slopes: Array) -> Dual:
    return float(slopes[0]) if isinstance(constraint, Bound) else slopes


def idle(constraint: Constraint) -> Dual:
    if constraint.bounds:
        return of_bounds(constraint, np.zeros(len(constraint.bounds)))
    return Measure(np.empty(0), np.empty(0))


def _measure(points: list[Array], weights: list[Array]) -> Measure:
    distinct, place = np.unique(np.concatenate(points), return_inverse=True, axis=0)
    return Measure(distinct, np.bincount(place.ravel(), np.concatenate(weights), len(distinct)))
