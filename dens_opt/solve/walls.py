"""What must stay positive for a density to have finite mass and moments, beyond the grid."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from ..grid.discretized import Discretized
from ..grid.space import Space
from ..program.point import Point
from ..program.program import Wall
from ..terms.moment_problem import moment_bounds
from ..terms.statement import Statement

# The share by which a power tail outruns a bounded power. It leaves under 1e-9 of that moment
# beyond 1e308, where the power overflows.
MARGIN = 0.03
FAR_PAIR = np.array([1e6, 4e6])  # spans, between which a tail shows its law


def falling_tails(model: Discretized, statement: Statement) -> Iterator[Wall]:
    """How fast the mass dies out far along each open tail. A joint basis sees to that itself."""
    space = model.space
    if space.dimension > 1:
        return
    ends = model.edges[[0, -1]]
    for end, way in zip(ends, (-1, 1), strict=True):
        if np.isinf(space.domain[way > 0]):
            far = end + way * np.ptp(ends) * FAR_PAIR
            yield from _fall(model, statement, far)
            # Only a spline keeps its own tails from turning.
            if not (space.polynomial or space.curved):
                yield from _fall(model, statement, far * 1e8, rounding=1e-11)
        elif space.curved:  # A coordinate can stretch the way to a finite end into a tail.
            last = space.domain[way > 0]
            near = last - way * max(8 * np.spacing(abs(last)), 1e-290) * np.array([4.0, 1.0])
            yield Wall(model.at(near).logpdf().total(np.array([1.0, -1.0])) + np.log(4), 0.0)


def holds_tails(space: Space, statement: Statement) -> bool:
    """Whether a bounded function grows along each open tail, so that mass cannot run off."""
    if space.dimension > 1:
        return False
    ways = np.array([-1, 1])[np.isinf(space.domain)]
    far = np.ptp(space.edges) * FAR_PAIR
    return all(_growth(statement, space.units.user(way * far)) > 0 for way in ways)


def _fall(
    model: Discretized, statement: Statement, z: Array, rounding: float = 0.0
) -> Iterator[Wall]:
    growth = _growth(statement, model.units.user(z)) if model.space.may_have_power_tails else 0.0
    margin = MARGIN * max(growth, 4 * np.log(4)) if growth else 0.0
    fall = model.at(z).logpdf().total(np.array([1.0, -1.0])) - (np.log(4) + growth + margin)
    fall -= rounding * abs(fall.matrix).sum()
    if np.isfinite(Point(model.coefficients).value(fall)).all():
        yield Wall(fall, margin)


def _growth(statement: Statement, x: Array) -> float:
    """The most that a bounded function grows between the two x, as a logarithm."""
    logs = [0.0]
    for _, (g, lower, upper, _) in moment_bounds(statement, lambda _: 0.0):
        near, far = g(x)
        if np.isfinite(upper if far > 0 else lower) and abs(far) > abs(near) > 0:
            logs.append(np.log(abs(far / near)))
    return max(logs)
