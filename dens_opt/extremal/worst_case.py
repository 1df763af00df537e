"""The supremum of a functional over all distributions that satisfy a statement's constraints."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.optimize import brentq

from ..arrays import Array, Interval, overlap
from ..grid.statistic import Statistic
from ..terms.functional import Functional, MomentBound, Sum
from ..terms.moment_problem import moment_bounds, open_anchors
from ..terms.moments import MEAN
from ..terms.quantiles import Quantile, TailMean
from ..terms.statement import Statement
from .columns import Columns, Extreme, supremum
from .region import Region
from .scan import MARGIN, REMOTE, Scan, least

MODE, PIVOT = "mode", "pivot"
Values = dict[object, float]  # of the mode and of each anchor
Solve = Callable[[Statistic, list[MomentBound]], Extreme]
Task = Callable[[Solve, Values, bool], Extreme]

MAX_SEARCHED = 2
MAX_PIVOTS = 8


def worst_case(statement: Statement, sign: int, most_searched: int = MAX_SEARCHED) -> Extreme:
    """The supremum of sign · objective.

    The linear program needs the mode, and any anchors, to be known. Those that are not are
    searched for, one within the other.
    """
    region, objective = Region.of(statement), statement.objective
    weight, functional, shift = 1.0, objective, 0.0
    if isinstance(objective, Sum) and len(objective.terms) == 1:
        (weight, functional), shift = objective.terms[0], objective.constant
    way = sign * int(np.sign(weight))
    direct = isinstance(functional, Quantile) or (isinstance(functional, TailMean) and way > 0)
    if not direct and functional.statistic(lambda _: 0.0) is None:
        raise ValueError(
            f"bounds cannot bound {functional.name}: it takes a probability, an expectation, a "
            "variance, a quantile or a tail mean. Optimize within a basis with Problem"
        )
    anchors = open_anchors(statement, [] if direct else [functional])
    known: Values = {} if (mean := statement.facts().mean) is None else {MEAN: mean}
    unknown: list[tuple[object, Interval]] = [(anchor, region.support) for anchor in anchors]
    if region.modes:
        unknown.append((MODE, region.modes))
    if sum(lower < upper for _, (lower, upper) in unknown) > most_searched:
        raise ValueError(
            f"bounds can search for at most {most_searched} unknowns among the mode, the mean "
            "under a variance and the quantile under a tail mean: state one of them"
        )

    unknowns = _Unknowns(statement, region, anchors, known, unknown)

    def extreme(solve: Solve, values: Values, exact: bool) -> Extreme:
        if isinstance(functional, Quantile):
            return _quantile(solve, functional.p, way, region, exact)
        if direct and isinstance(functional, TailMean):
            return _greatest_tail_mean(solve, functional, region, exact)
        g = functional.statistic(values.__getitem__)
        assert g is not None
        return solve(g * way, [])

    found = None
    if isinstance(objective, Sum) and not objective.terms:
        # With nothing to maximize, any distribution that a rough solve finds is an answer.
        found = rough if (rough := unknowns.best(extreme, False)).feasible else None
    elif direct and any(lower < upper for _, (lower, upper) in unknown):
        found = _by_pivots(unknowns, extreme, functional, way)
    found = found or unknowns.best(extreme, True)
    certificate = found.certificate and found.certificate * abs(weight) + sign * shift
    return replace(found, value=found.value * abs(weight) + sign * shift, certificate=certificate)


class _Unknowns:
    """The mode and the anchors, which the linear program needs to be given."""

    def __init__(
        self,
        statement: Statement,
        region: Region,
        anchors: list[Functional],
        known: Values,
        ranges: list[tuple[object, Interval]],
    ) -> None:
        self.statement, self.region, self.anchors = statement, region, anchors
        self.known, self.ranges, self.marks = known, ranges, statement.all_landmarks()

    def at(self, task: Task, values: Values, exact: bool) -> Extreme:
        bounds = [moment for _, moment in moment_bounds(self.statement, values.__getitem__)]
        bounds += [m for a in self.anchors for m in _pinned(a, values[a], self.region)]

        def solve(g: Statistic, more: list[MomentBound]) -> Extreme:
            problem = self.region, g, bounds + more, values.get(MODE)
            return supremum(*problem) if exact else Columns(*problem, 1e8).solve(exact=False)

        found = task(solve, values, exact)
        return replace(found, at=values | found.at)

    def best(self, task: Task, exact: bool, values: Values | None = None) -> Extreme:
        """Over those that have no value yet, one within the other."""
        given = self.known if values is None else values
        for name, (lower, upper) in self.ranges:
            if name not in given and lower < upper:
                limits = overlap((lower, upper), self.region.support)
                grid = _candidates(self.region, limits, self.marks)
                solve = partial(self._placed, task, given, name)
                lattice = None if name is MEAN else self.region.lattice
                return Scan(solve, grid, self.region, exact, lattice).best()
            given = {name: lower} | given
        return self.at(task, given, exact)

    def _placed(self, task: Task, values: Values, name: object, x: float, exact: bool) -> Extreme:
        return self.best(task, exact, values | {name: x})


def _by_pivots(unknowns: _Unknowns, task: Task, functional: Functional, way: int) -> Extreme | None:
    """A quantile or a tail mean without a search within a search; None if that does not settle.

    At a fixed t, one expectation shows which unknowns beat the best so far, and they give a new t.
    """
    region, best = unknowns.region, None
    pivot = middle = float(np.mean(region.core))
    tail_mean = isinstance(functional, TailMean)

    def expectation(t: float, solve: Solve, values: Values, exact: bool) -> Extreme:
        return solve(functional.statistic(lambda _: t) or _beyond(t, way), [])

    for _ in range(MAX_PIVOTS):
        rival = unknowns.best(partial(expectation, pivot), best is not None)
        if not rival.at or max(abs(x - middle) for x in rival.at.values()) > REMOTE * region.scale:
            return None
        if best is not None and abs(rival.at.get(MODE, np.inf) - pivot) < 1e-6 * region.scale:
            return None  # An atom at the mode follows t, which then only creeps.
        found = unknowns.at(task, rival.at, True)
        if not np.isfinite(found.value):
            return found if found.value > 0 else None
        if best is not None and found.value <= best.value + 0.1 * MARGIN * region.scale:
            # A tail mean's expectation bounds it whatever t is, but may not come down to it.
            value = rival.value if tail_mean else best.value + MARGIN * region.scale
            settled = value <= best.value + 10 * MARGIN * region.scale
            return replace(best, value=value) if settled else None
        best, pivot = found, found.at.get(PIVOT, way * found.value)
    return None


def _beyond(x: float, way: int) -> Statistic:
    return Statistic.above(x) if way > 0 else Statistic.above(x) * -1 + 1


def _pinned(anchor: Functional, value: float, region: Region) -> list[MomentBound]:
    return anchor.as_moment(*anchor.sides(value, value, region.lattice), lambda _: np.nan) or []


def _candidates(region: Region, limits: Interval, marks: Array) -> Array:
    """A mode on either side of a step can put an atom there."""
    x = np.concatenate([region.grid(20, 5e3, 8), marks, marks + 1e-9 * region.scale])
    return np.unique(np.clip(x, *limits))


def _quantile(solve: Solve, p: float, way: int, region: Region, exact: bool) -> Extreme:
    """The greatest way · quantile: the last t beyond which enough mass can still be put."""
    needed, seen = 1 - p if way > 0 else p, {}

    def spare(t: float) -> float:
        seen[t] = solve(_beyond(way * t, way), [])
        return seen[t].value - needed

    grid = np.sort(way * region.grid(4, 1e6, 4))
    grid = np.append(grid[0] - 1e-9 * region.scale, grid)
    low, high = 0, grid.size
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if spare(grid[middle]) > 0 else (low, middle)
        if not seen[grid[middle]].feasible:
            return seen[grid[middle]]
    if high == grid.size:
        end = way * region.support[way > 0]
        return replace(seen[grid[low]], value=end) if np.isfinite(end) else Extreme(np.inf)
    if spare(grid[low]) > 0:
        brentq(spare, grid[low], grid[high], xtol=region.scale * (1e-9 if exact else 1e-3))
    beyond = min(t for t in seen if seen[t].value <= needed)
    within = max((t for t in seen if t < beyond), default=beyond)
    if lattice := region.lattice:
        beyond = way * float(lattice.point(lattice.nearest(way * beyond)))
    return replace(
        seen[within],
        value=beyond,
        certificate=seen[min(t for t in seen if t > within or t == beyond)].certificate,
    )


def _greatest_tail_mean(solve: Solve, functional: TailMean, region: Region, exact: bool) -> Extreme:
    """By the minimax theorem, the least over t of a bound that holds for every t."""

    def bound(t: float, more: list[MomentBound]) -> Extreme:
        return solve(functional.statistic(lambda _: t), more)

    quantile = _quantile(solve, functional.p, 1, region, False)
    if not quantile.feasible or np.isinf(quantile.value):
        return quantile
    first = bound(quantile.value, [])
    if np.isinf(first.value):
        return first
    # The best t is a quantile of the worst distribution, so no more than the greatest quantile.
    upper = quantile.value + 0.05 * region.scale
    lower = max(region.support[0], region.core[0] - (upper - region.core[0]))
    t = least(lambda t: bound(t, []).value, lower, upper, region.scale * (1e-8 if exact else 1e-2))
    found = replace(bound(t, []), at={PIVOT: t})
    if not exact:
        return found
    attaining = bound(t, _pinned(functional.quantile, t, region))
    attained = attaining.feasible and attaining.value >= found.value - 1e-5 * region.scale
    return replace(found, distribution=attaining.distribution if attained else None)
