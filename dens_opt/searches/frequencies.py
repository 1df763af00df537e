"""Wets's adaptive wave numbers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from ..arrays import Array
from ..bases.fourier import CosineSpace
from ..errors import ConvergenceError, InfeasibleError
from ..grid.space import Space
from ..program.point import Point
from ..solve.refine import Result

BELOW, ABOVE = 0.7, 0.2  # how far from its whole number a wave may go: they never meet
STEP = 1e-6


def best_frequencies(whole: CosineSpace, solve: Callable[[Space], Result]) -> Result:
    """A local search from the whole wave numbers, and from those that are half a wave longer."""
    results: list[Result] = []
    failures: list[Exception] = []

    def loss(waves: Array) -> tuple[float, Array]:
        result = solve(whole.with_waves(waves))
        results.append(result)
        unit = results[0].discretization.value.unit
        return -result.check.value / unit, -np.nan_to_num(
            _slopes(result, waves), posinf=0, neginf=0
        ) / unit

    numbers = whole.waves[1:]
    limits = np.column_stack([numbers - BELOW, numbers + ABOVE])
    for start in numbers, numbers - 0.5:
        try:
            minimize(loss, start, jac=True, bounds=limits, options={"maxfun": 25, "ftol": 1e-6})
        except (InfeasibleError, ConvergenceError, ValueError) as error:
            failures.append(error)
    if not results:
        raise failures[-1]
    return replace(max(results, key=lambda result: result.check.value), proven=False)


def _slopes(result: Result, waves: Array) -> Array:
    """By the envelope theorem, those of the Lagrangian at the solution's coefficients."""
    grid, weights = result.discretization, result.prices
    assert isinstance(grid.space, CosineSpace)

    def lagrangian(space: Space) -> float:
        moved, point = replace(grid, space=space), Point(result.check.coefficients)
        prices = (
            w[w != 0] @ point.value(rows.excess)[w != 0] / own.size
            for w, rows, own in zip(weights, moved.rows, grid.rows, strict=True)
        )
        return float(point.value(moved.value)[0] - sum(prices))

    nudged = (grid.space.with_waves(waves + STEP * axis) for axis in np.eye(waves.size))
    return (np.array([lagrangian(space) for space in nudged]) - lagrangian(grid.space)) / STEP
