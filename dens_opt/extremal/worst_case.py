"""The supremum of a functional over all distributions that satisfy a statement's constraints."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from ..arrays import Array, Interval, overlap
from ..grid.statistic import Statistic
from ..terms.functional import Functional, MomentBound, Sum
from ..terms.moment_problem import moment_bounds, open_anchors
from ..terms.moments import MEAN
from ..terms.quantiles import Quantile, TailMean
from ..terms.statement import Statement
from .columns import Columns, Extreme, supremum
from .region import Region

MODE = "mode"
Values = dict[object, float]  # of the mode and of each anchor
Solve = Callable[[Statistic, list[MomentBound]], Extreme]

MAX_SEARCHED = 2
SEARCH_MARGIN = 1e-6  # relative; more than a search can leave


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

    def at(values: Values, exact: bool) -> Extreme:
        bounds = [moment for _, moment in moment_bounds(statement, values.__getitem__)]
        bounds += [m for a in anchors for m in _pinned(a, values[a], region)]

        def solve(g: Statistic, more: list[MomentBound]) -> Extreme:
            problem = region, g, bounds + more, values.get(MODE)
            return supremum(*problem) if exact else Columns(*problem, 1e8).solve(exact=False)

        if isinstance(functional, Quantile):
            return _quantile(solve, functional.p, way, region, exact)
        if direct and isinstance(functional, TailMean):
            return _greatest_tail_mean(solve, functional, region, exact)
        g = functional.statistic(values.__getitem__)
        assert g is not None
        return solve(g * way, [])

    marks = statement.all_landmarks()

    def best(values: Values, left: list[tuple[object, Interval]], exact: bool) -> Extreme:
        if not left:
            return at(values, exact)
        name, (lower, upper) = left[0]
        if lower == upper:
            return best(values | {name: lower}, left[1:], exact)
        return _search(
            lambda x, exact: best(values | {name: x}, left[1:], exact),
            _candidates(region, overlap((lower, upper), region.support), marks),
            region,
            exact,
        )

    # With nothing to maximize, any distribution that a rough solve finds is an answer.
    nothing = isinstance(objective, Sum) and not objective.terms
    if not (nothing and (found := best(known, unknown, False)).feasible):
        found = best(known, unknown, True)
    certificate = found.certificate and found.certificate * abs(weight) + sign * shift
    return replace(found, value=found.value * abs(weight) + sign * shift, certificate=certificate)


def _pinned(anchor: Functional, value: float, region: Region) -> list[MomentBound]:
    return anchor.as_moment(*anchor.sides(value, value, region.lattice), lambda _: np.nan) or []


def _candidates(region: Region, limits: Interval, marks: Array) -> Array:
    """A mode on either side of a step can put an atom there."""
    x = np.concatenate([region.grid(20, 5e3, 8), marks, marks + 1e-9 * region.scale])
    return np.unique(np.clip(x, *limits))


def _search(
    solve: Callable[[float, bool], Extreme], grid: Array, region: Region, exact: bool
) -> Extreme:
    """Scan with rough solves, then close in on the best few peaks with exact ones."""
    seen: dict[float, Extreme] = {}

    def score(found: Extreme) -> float:
        return min(found.value, 1e100) if found.feasible else -1e100 * (1 + found.shortfall)

    def loss(x: float) -> float:
        if region.lattice and region.modes:
            x = float(region.lattice.point(region.lattice.nearest(x)))
        if x not in seen:
            seen[x] = solve(x, exact)
        return -score(seen[x])

    near = np.abs(grid - np.mean(region.core)) <= 5 * region.scale
    rough = [solve(x, False) for x in grid]
    scores = np.array([score(each) for each in rough])
    # How much the value varies; unlike its size, that does not grow with an offset of x.
    variety = (
        np.ptp(central) if (central := scores[(np.abs(scores) < 1e100) & near]).size else np.inf
    )
    padded = np.pad(scores, 1, constant_values=-np.inf)
    tops = np.flatnonzero((scores > padded[:-2]) & (scores >= padded[2:]))
    tops = tops[np.argsort(-scores[tops])][: 3 if exact else 1]
    apart = 1e-3 * region.scale

    def close_in(x: float) -> None:
        left = grid[max(int(np.searchsorted(grid, x - apart)) - 1, 0)]
        right = grid[min(int(np.searchsorted(grid, x + apart)), grid.size - 1)]
        # Measured from the left end, since Brent's tolerance is relative to the argument.
        options = {"xatol": (right - left) * (1e-7 if exact else 1e-2)}
        best = (
            left
            + minimize_scalar(lambda d: loss(left + d), bounds=(0, right - left), options=options).x
        )
        for end in left, right:
            if exact and abs(best - end) < apart and end not in seen and loss(end) < loss(x):
                close_in(end)

    for top in tops[scores[tops] >= scores.max() - 0.2 * abs(scores.max())]:
        level = np.flatnonzero(
            np.abs(scores - scores[top]) <= 1e-7 * min(abs(scores[top]), variety) + 1e-9
        )
        if level.size > 3 and rough[top].feasible:  # A plateau has no peak to find.
            loss(grid[level[level.size // 2]])
        elif loss(grid[top]) > -1e100:
            close_in(grid[top])
    place = max(seen, key=lambda x: score(seen[x]))
    found = seen[place]
    if not found.feasible:
        return Extreme(-np.inf, found.shortfall)  # Its certificate is for this place alone.
    if abs(place - np.mean(region.core)) > 1e3 * region.scale and exact:
        nearer = solve(float(np.mean(region.core) + (place - np.mean(region.core)) / 8), True)
        still_rising = nearer.feasible and found.value > nearer.value + 0.01 * abs(nearer.value)
        found = (
            Extreme(np.inf)
            if still_rising and found.value > region.scale
            else replace(found, distribution=None)
        )
    spread = max((abs(e.value - found.value) for e in seen.values() if e.feasible), default=0)
    margin = SEARCH_MARGIN * min(abs(found.value), max(spread, variety))
    return replace(found, value=found.value + margin) if np.isfinite(found.value) else found


def _quantile(solve: Solve, p: float, way: int, region: Region, exact: bool) -> Extreme:
    """The greatest way · quantile: the last t beyond which enough mass can still be put."""
    needed, seen = 1 - p if way > 0 else p, {}

    def spare(t: float) -> float:
        above = Statistic.above(way * t)
        seen[t] = solve(above if way > 0 else above * -1 + 1, [])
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
    options = {"xatol": region.scale * (1e-8 if exact else 1e-2)}
    t = (
        lower
        + minimize_scalar(
            lambda d: bound(lower + d, []).value, bounds=(0, upper - lower), options=options
        ).x
    )
    found = bound(t, [])
    if not exact:
        return found
    attaining = bound(t, _pinned(functional.quantile, t, region))
    attained = attaining.feasible and attaining.value >= found.value - 1e-5 * region.scale
    return replace(found, distribution=attaining.distribution if attained else None)
