"""The supremum of a functional over all distributions that satisfy a statement's constraints."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy.optimize import brentq

from ..arrays import Array, Interval, overlap
from ..grid.statistic import Statistic
from ..terms.functional import Functional, MomentBound, Sum
from ..terms.moment_problem import moment_bounds, open_anchors
from ..terms.moments import MEAN
from ..terms.quantiles import Quantile, TailMean
from ..terms.statement import Statement
from .columns import Extreme
from .region import Region
from .scan import MARGIN, REMOTE, Scan
from .supremum import rough_supremum, supremum

MODE, PIVOT = "mode", "pivot"
Values = dict[object, float]  # of the mode and of each anchor
Solve = Callable[[Statistic, list[MomentBound]], Extreme]
Task = Callable[[Solve, Values, bool], Extreme]

MAX_SEARCHED = 2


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
        near = region.around(values.get(MEAN))
        if isinstance(functional, Quantile):
            marks = np.append(unknowns.marks, list(values.values()))
            return _quantile(
                lambda t: solve(_beyond(t, way), []), functional.p, way, near, marks, exact
            )
        if direct and isinstance(functional, TailMean):
            return _greatest_tail_mean(solve, functional, near, exact)
        g = functional.statistic(values.__getitem__)
        assert g is not None
        return solve(g * way, [])

    found, searched = None, any(lower < upper for _, (lower, upper) in unknown)
    if direct and searched:
        found = _by_pivots(unknowns, extreme, functional, way)
        if not found and isinstance(functional, Quantile):
            beyond = partial(unknowns.at_pivot, functional, way)
            found = _quantile(beyond, functional.p, way, region, unknowns.marks, True)
    found = found or unknowns.best(extreme, True, way * functional.limits(region.support)[way > 0])
    found = replace(found, value=found.value + MARGIN * found.unit * searched)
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
        region = self.region.around(values.get(MEAN))

        def solve(g: Statistic, more: list[MomentBound]) -> Extreme:
            solver = supremum if exact else rough_supremum
            return solver(region, g, bounds + more, values.get(MODE))

        found = task(solve, values, exact)
        return replace(found, at=values | found.at)

    def best(
        self, task: Task, exact: bool, ceiling: float, values: Values | None = None
    ) -> Extreme:
        """Over those that have no value yet, one within the other."""
        given = self.known if values is None else values
        for name, (lower, upper) in self.ranges:
            if name not in given and lower < upper:
                region = self.region.around(given.get(MEAN))
                grid = np.append(region.places(), _sides(self.marks, region))
                grid = np.unique(grid.clip(*overlap((lower, upper), region.support)))
                solve = partial(self._placed, task, ceiling, given, name)
                lattice = None if name is MEAN else region.lattice
                return Scan(solve, region, exact, lattice).best(grid, ceiling)
            given = {name: lower} | given
        return self.at(task, given, exact)

    def at_pivot(self, functional: Functional, way: int, t: float, exact: bool = True) -> Extreme:
        """The most mass beyond t, or the greatest value of a tail mean's bound at t."""
        g, marked = functional.statistic(lambda _: t), copy(self)
        marked.marks = np.append(self.marks, t)
        ceiling = np.inf if g else 1.0
        return marked.best(lambda solve, *_: solve(g or _beyond(t, way), []), exact, ceiling)

    def _placed(
        self, task: Task, ceiling: float, values: Values, name: object, x: float, exact: bool
    ) -> Extreme:
        return self.best(task, exact, ceiling, values | {name: x})


def _by_pivots(unknowns: _Unknowns, task: Task, functional: Functional, way: int) -> Extreme | None:
    """A quantile or a tail mean without a search within a search; None if that does not settle.

    At a fixed t, one expectation shows which unknowns beat the best so far, and they give a new t.
    """
    region, best, gain = unknowns.region, None, np.inf
    pivot = middle = float(np.mean(region.core))
    margin = MARGIN * region.scale
    while True:
        rival = unknowns.at_pivot(functional, way, pivot, best is not None)
        if not rival.at or max(abs(x - middle) for x in rival.at.values()) > REMOTE * region.scale:
            return None
        if best and isinstance(functional, Quantile):
            if rival.value <= (1 - functional.p if way > 0 else functional.p):
                return best if region.lattice else replace(best, value=way * pivot)
        elif best and rival.value <= best.value + 10 * margin:  # It is a bound whatever t is.
            return replace(best, value=rival.value, unit=rival.unit)
        found = unknowns.at(task, rival.at, True)
        if not np.isfinite(found.value):
            return found if found.value > 0 else None
        if best:
            gain, last = found.value - best.value, gain
            if not margin / 10 < gain < last / 3:  # As where an atom follows t, it only creeps.
                return None
        best, pivot = found, found.at.get(PIVOT, way * (found.value + 2 * margin))


def _beyond(x: float, way: int) -> Statistic:
    return Statistic.above(x) if way > 0 else Statistic.above(x) * -1 + 1


def _pinned(anchor: Functional, value: float, region: Region) -> list[MomentBound]:
    return anchor.as_moment(*anchor.sides(value, value, region.lattice), lambda _: np.nan) or []


def _sides(marks: Array, region: Region) -> Array:
    """A value can jump at a step, since an atom may lie on either side of it."""
    return np.append(marks, marks + 1e-9 * region.scale)


def _quantile(
    beyond: Callable[[float], Extreme],
    p: float,
    way: int,
    region: Region,
    marks: Array,
    exact: bool,
) -> Extreme:
    """The greatest way · quantile: the last t at which the most mass `beyond` it is enough."""
    needed = 1 - p if way > 0 else p
    seen: dict[float, Extreme] = {}
    lattice = region.lattice

    def spare(t: float) -> float:
        # Every t between the same two discrete points has the same mass beyond it.
        x = float(lattice.border(lattice.floor(way * t))) if lattice else way * t
        seen[t] = solved(x)
        return min(seen[t].value, 1) - needed

    solved = cache(beyond)
    marks = np.append(marks - 1e-9 * region.scale, _sides(marks, region)).clip(*region.support)
    grid = np.unique(way * np.append(region.grid(4, 1e6, 4), marks))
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
    end = min(t for t in seen if spare(t) <= 0)
    within = max((t for t in seen if t < end), default=end)
    if seen[within].faint:  # The program, and not a constraint, has kept the mass from going on.
        return Extreme(np.inf)
    certificate = seen[end].certificate
    if lattice:
        end = way * float(lattice.point(lattice.nearest(way * end)))
    unit = 0.0 if lattice else region.scale
    return replace(seen[within], value=end, unit=unit, certificate=certificate)


def _greatest_tail_mean(solve: Solve, functional: TailMean, region: Region, exact: bool) -> Extreme:
    """By the minimax theorem, the least over t of a bound that holds for every t."""

    def bound(t: float, more: list[MomentBound]) -> Extreme:
        return solve(functional.statistic(lambda _: t), more)

    def negated(t: float, _: bool) -> Extreme:
        return replace(found := bound(t, []), value=-found.value, at={PIVOT: t})

    if not (first := bound(float(np.mean(region.core)), [])).feasible or np.isinf(first.value):
        return first
    t = Scan(negated, region, exact, None).best(region.grid(2, 1e2, 10), np.inf).at[PIVOT]
    found = replace(bound(t, []), at={PIVOT: t})
    if not exact:
        return found
    attaining = bound(t, _pinned(functional.quantile, t, region))
    attained = attaining.feasible and attaining.value >= found.value - 1e-5 * region.scale
    return replace(found, distribution=attaining.distribution if attained else None)
