"""Knots at the data: the classical shape-constrained estimates, exactly.

Few of the possible knots are needed. Each round solves with some, and adds those at which a new
step or kink would raise the Lagrangian; cumulative sums give that gain at every place at once.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.interpolate import PPoly
from scipy.optimize import isotonic_regression

from ..arrays import LINE, Array
from ..bases.basis import Setting
from ..bases.bsplines import SplineSpace
from ..bases.spline import MAX_CELLS, LogSpline, Spline
from ..errors import ConvergenceError, InfeasibleError
from ..grid import quadrature
from ..grid.measured import Measured
from ..observations import Observations
from ..solve.multipliers import bound_slopes
from ..solve.refine import Result
from ..terms.likelihood import LogLikelihood
from ..terms.moment_problem import is_moment
from ..terms.shapes import Convex, Decreasing, Increasing, LogConcave
from ..terms.statement import Statement
from .knot_family import Knots, shapes_of, spike_error

FIRST_KNOTS = 32
MAX_ROUNDS = 60
TOLERANCE = 1e-9
CLOSEST = 3e-5  # Moving a kink by this share of the scale gains only its square.

Solve = Callable[[SplineSpace, Statement], Result]


def best_knots(
    basis: Spline | LogSpline, statement: Statement, setting: Setting, solve: Solve
) -> Result:
    knots = Knots.of(basis, statement, setting)
    side = _side(knots, statement)
    if side is None:
        if setting.data.size > MAX_CELLS:
            raise ValueError(
                f"{basis} takes at most {MAX_CELLS} distinct values, not {setting.data.size}, "
                "unless the problem is the likelihood of exact data, with bounds on expectations, "
                "under Decreasing or Increasing (degree 0), one of these with Convex (Spline, "
                "degree 1) or LogConcave (LogSpline, degree 1). Give it cells= instead"
            )
        return solve(knots.space(setting.data), statement)
    return _Search(knots, statement, side, solve).run()


def _side(knots: Knots, statement: Statement) -> int | None:
    """-1 if a new knot changes the spline to its left, 1 if to its right; None if neither serves.

    The side is chosen to leave alone the end at which another condition may bind.
    """
    objective, shapes = statement.objective, shapes_of(statement)
    others = [c for c in statement.beyond_support() if not is_moment(c)]
    plain = isinstance(objective, LogLikelihood) and objective.outline() is None
    whole = all(getattr(c, "region", None) == LINE for c in others)
    if not (plain and whole) or statement.lattice() or statement.facts().center is not None:
        return None
    needed = {0: set(), 1: {LogConcave if knots.log else Convex}}.get(knots.degree)
    sides: dict[frozenset[type], int] = {frozenset({Decreasing}): -1, frozenset({Increasing}): 1}
    if knots.log and knots.degree == 1:
        sides = {shape: -side for shape, side in sides.items()} | {frozenset(): 1}
    return (
        sides.get(frozenset(shapes - needed)) if needed is not None and needed <= shapes else None
    )


class _Search:
    def __init__(self, knots: Knots, statement: Statement, side: int, solve: Solve) -> None:
        assert isinstance(statement.objective, LogLikelihood) and statement.objective.observations
        self.knots, self.statement, self.side, self.solve = knots, statement, side, solve
        self.data: Observations = statement.objective.observations
        self.z = knots.units.standard(self.data.values)
        self.concave = knots.log and knots.degree == 1
        highest = knots.span[side > 0]
        if not self.concave and highest == self.data.values[-(side > 0)]:
            raise spike_error(highest)

    def run(self) -> Result:
        inner, best, gain = self._first(), None, np.inf
        for _ in range(MAX_ROUNDS):
            space = self._started(self.knots.space(inner), best)
            try:
                result = self.solve(space, self._condensed(space))
            except InfeasibleError:
                if best is not None or inner.size >= min(self.z.size, 500):
                    raise
                inner = np.union1d(inner, self._evenly(4 * inner.size + 32))
                continue
            if best is not None and (won := result.check.value - best.check.value) < TOLERANCE / 10:
                # Every promising knot was on offer and none helped, so the gain was rounding.
                if won < -1e-7:
                    break
                return _within(best, min(gain, 10 * abs(won)))
            best, (places, gain) = result, self._better(result)
            used = self._used(space, result.check.coefficients)
            if gain <= TOLERANCE or not (new := self._around(places, used)).size:
                return _within(best, gain if self.concave else min(gain, CLOSEST**2))
            inner = np.union1d(used, new)
        raise ConvergenceError("the search for knots did not settle: give the basis cells= instead")

    def _started(self, space: SplineSpace, best: Result | None) -> SplineSpace:
        if best is not None:
            values = best.discretization.space.evaluate(best.check.coefficients, space.sites)
            space.start = values if space.log else np.maximum(values, 0) + 1e-6
        elif self.knots.degree == 0:
            cuts = self._cuts(space)
            masses = np.add.reduceat(np.append(self.data.weights, 0), cuts[:-1]) * (
                np.diff(cuts) > 0
            )
            heights = (masses + 1e-15) / np.diff(space.edges)
            space.start = np.log(heights) if space.log else heights
        elif self.concave:
            space.start = -np.hypot(1, space.sites - self.z[self.z.size // 2])
        return space

    def _evenly(self, count: int) -> Array:
        return self.data.values[np.linspace(0, self.z.size - 1, count).round().astype(int)]

    def _first(self) -> Array:
        x = self.data.values
        if self.knots.degree:
            far = self.knots.span[self.side < 0]
            beyond = np.linspace(x[-(self.side < 0)], far, 8) if not self.concave else x[:0]
            return np.union1d(self._evenly(FIRST_KNOTS), beyond)
        # Pooling adjacent violators gives the steps that are right if nothing else binds.
        x, weights = x[:: -self.side], self.data.weights[:: -self.side]
        widths = np.abs(np.diff(x, prepend=self.knots.span[self.side > 0]))
        blocks = isotonic_regression(weights / widths, weights=widths, increasing=False).blocks
        return np.sort(x[blocks[1:] - 1])

    def _cuts(self, space: SplineSpace) -> Array:
        """Where each cell's observations begin. One on a step belongs to its higher side."""
        inner = np.searchsorted(self.z, space.joints, "right" if self.side < 0 else "left")
        return np.concatenate([[0], inner, [self.z.size]])

    def _condensed(self, space: SplineSpace) -> Statement:
        """Where log h is straight within each cell, the mean of the cell's data stands for them."""
        if self.knots.degree and not self.knots.log:
            return self.statement
        cuts = self._cuts(space)
        filled = np.flatnonzero(np.diff(cuts))
        weights = np.add.reduceat(self.data.weights, cuts[filled])
        z = (space.edges[filled] + space.edges[filled + 1]) / 2
        if self.knots.degree:
            z = np.add.reduceat(self.data.weights * self.z, cuts[filled]) / weights
        x = np.clip(space.units.user(z), *self.knots.span)
        return Statement(LogLikelihood(x, weights), self.statement.constraints)

    def _used(self, space: SplineSpace, coefficients: Array) -> Array:
        """The knots at which the solution steps or bends."""
        pieces = space.evaluate(
            coefficients, (space.edges[:-1] + space.edges[1:]) / 2, self.knots.degree
        )
        changes = np.abs(np.diff(pieces))
        return space.knots[1:-1][changes > 1e-8 * (1e-3 + np.abs(pieces[1:]))]

    def _around(self, places: Array, used: Array) -> Array:
        """The best place moves once it is a knot, so its neighbourhood joins too."""
        distances = np.abs(places[:, None] - np.append(used, self.knots.span)).min(axis=1)
        bends_anywhere = self.knots.degree and not self.knots.log
        scale = (
            np.abs(places - self.knots.span[self.side > 0])
            if bends_anywhere
            else self.knots.units.scale
        )
        apart = distances > CLOSEST * scale * self.knots.degree
        near = places[apart, None] + distances[apart, None] * np.array([-0.4, 0, 0.4])
        if bends_anywhere:
            return near.ravel()
        return np.append(
            places[apart], self.data.values[np.searchsorted(self.data.values[:-1], near)]
        )

    def _better(self, result: Result) -> tuple[Array, float]:
        """The best new knot in each cell, and the greatest gain of any."""
        space, side, degree = result.discretization.space, self.side, self.knots.degree
        assert isinstance(space, SplineSpace)
        coefficients, cuts = result.check.coefficients, self._cuts(space)
        pull = self.data.weights
        if not (space.log and degree):
            heights = space.pdf(coefficients, self.z if degree else space.sites)
            pull = pull / (heights if degree else np.repeat(heights, np.diff(cuts)))
        # From here on t is the distance from the end of the span that a new knot changes.
        end, way = space.edges[-(side > 0)], -side
        t, pull = way * (self.z[::way] - end), pull[::way]
        cost = _cost(result, end, way, weighted=space.log and degree > 0)
        sums = np.cumsum(pull)
        if degree == 0:
            gains = (sums - cost.antiderivative()(t)) / t
        elif self.concave:
            gains = cost.antiderivative(2)(t) - np.append(0, np.cumsum(sums[:-1] * np.diff(t)))
        else:
            t, gains = _between_data(t, sums, cost)
        places = (
            space.units.user(end + way * t)[::way]
            if degree and not self.concave
            else self.data.values
        )
        gains = gains[::way]
        starts = np.unique(np.append(0, np.searchsorted(places[:-1], space.knots[1:-1])))
        tops = np.maximum.reduceat(gains, starts)
        stops = np.append(starts[1:], gains.size)
        best = [
            a + gains[a:b].argmax()
            for a, b, top in zip(starts, stops, tops, strict=True)
            if top > TOLERANCE
        ]
        return places[best], float(tops.max())


def _within(result: Result, gap: float) -> Result:
    return replace(result, solution=replace(result.solution, gap=result.solution.gap + max(gap, 0)))


def _cost(result: Result, end: float, way: int, weighted: bool) -> PPoly:
    """The price of more density at each distance from the end; times h, if `weighted`."""
    problem, coefficients = result.discretization, result.check.coefficients
    model = Measured(problem.space, result.check.finer.grid, coefficients)
    prices = bound_slopes(result, model)
    breaks = problem.space.units.standard(np.array([x for _, g in prices for x in g.breaks]))
    edges = np.union1d(
        model.grid.edges, np.append(breaks, problem.space.edges).clip(*problem.space.domain)
    )
    edges = np.unique(way * (edges - end))
    t, weights = quadrature.rule(edges)
    at = model.at(end + way * t)
    pdf, values = at.pdf().offset, sum((price * g(at.x) for price, g in prices), np.zeros(t.size))
    # Rescaling the density gains 1, which fixes the price of its mass.
    values = (1 + values - weights @ (pdf * values)) * (pdf if weighted else 1)
    powers = np.linalg.solve(np.vander(quadrature.GAUSS[0]), values.reshape(-1, quadrature.ORDER).T)
    return PPoly(powers / np.diff(edges) ** np.arange(quadrature.ORDER)[::-1, None], edges)


def _between_data(t: Array, sums: Array, cost: PPoly) -> tuple[Array, Array]:
    """A convex density bends between observations: in each gap, the best place and its gain."""
    edges = np.append(t, np.linspace(t[-1], cost.x[-1], 17)[1:])
    sums = np.append(sums, np.full(15, sums[-1]))
    paid = cost.antiderivative()(edges)
    share = np.nan_to_num((sums - paid[:-1]) / np.diff(paid)).clip(0, 1)
    places = edges[:-1] + share * np.diff(edges)
    won = np.append(0, np.cumsum(sums * np.diff(edges)))[:-1] + sums * (places - edges[:-1])
    return places, (won - cost.antiderivative(2)(places)) / (places**2 / 2)
