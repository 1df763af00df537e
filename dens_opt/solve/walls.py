"""What must stay positive for a density to have finite mass and moments, beyond the grid."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from ..grid.discretized import Discretized
from ..program.expression import Expression
from ..program.point import Point
from ..terms.moment_problem import moment_bounds
from ..terms.statement import Statement


def falling_tails(model: Discretized, statement: Statement) -> Iterator[Expression]:
    """How fast the mass dies out far along each open tail. A joint basis sees to that itself."""
    space = model.space
    if space.dimension > 1:
        return
    ends = model.edges[[0, -1]]
    for end, way in zip(ends, (-1, 1), strict=True):
        if np.isinf(space.domain[way > 0]):
            far = end + way * np.ptp(ends) * np.array([1e6, 4e6])
            yield from _fall(model, statement, far)
            if np.isinf(space.degree):  # Only a spline keeps its own tails from turning.
                yield from _fall(model, statement, far * 1e8, rounding=1e-11)


def _fall(
    model: Discretized, statement: Statement, z: Array, rounding: float = 0.0
) -> Iterator[Expression]:
    fall = model.at(z).logpdf().total(np.array([1.0, -1.0])) - np.log(4)
    fall -= _growth(statement, model.units.user(z)) if model.space.curved else 0
    fall -= rounding * abs(fall.matrix).sum()
    if np.isfinite(Point(model.coefficients).value(fall)).all():
        yield fall


def _growth(statement: Statement, x: Array) -> float:
    """A power tail must also outrun each bounded function, by enough for floats to show it."""
    logs = [0.0]
    for _, (g, lower, upper, _) in moment_bounds(statement, lambda _: 0.0):
        near, far = g(x)
        if np.isfinite(upper if far > 0 else lower) and abs(far) > abs(near) > 0:
            logs.append(np.log(abs(far / near)) + 0.12 * np.log(4))
    return max(logs)
