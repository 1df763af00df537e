"""From a basis and a statement to the best checked result."""

from functools import partial
from typing import Any

import numpy as np

from ..arrays import Array
from ..bases.basis import Basis, Setting
from ..bases.fourier import CosineSpace, Fourier
from ..bases.spline import LogSpline, Spline
from ..grid.space import Space
from ..solve.discretization import Discretization
from ..solve.refine import Result
from ..solve.search import search
from ..terms.statement import Statement
from .frequencies import best_frequencies
from .joint_setting import joint_setting_of
from .knot_family import Knots
from .knots import best_knots

NOMINAL_KNOTS = 100


def best_result(basis: Basis, statement: Statement, solver: str | None) -> Result:
    def solve(space: Space, statement: Statement) -> Result:
        return search(discretized(basis, space, statement), solver)

    if statement.dimension > 1:
        return solve(nominal_space(basis, statement), statement)
    setting = setting_of(statement)
    if isinstance(basis, Spline | LogSpline) and basis.searched:
        return best_knots(basis, statement, setting, solve)
    space = basis.space(setting)
    if isinstance(basis, Fourier) and isinstance(space, CosineSpace) and basis.searched:
        return best_frequencies(space, partial(solve, statement=statement))
    return solve(space, statement)


def nominal_space(basis: Basis, statement: Statement, used: Any = ()) -> Space:
    """The basis's space or, if that is searched for, one that has the `used` knots and more."""
    if statement.dimension > 1:
        return basis.joint_space(joint_setting_of(statement))
    setting = setting_of(statement)
    if isinstance(basis, Spline | LogSpline) and basis.searched:
        some = setting.data[:: 1 + setting.data.size // NOMINAL_KNOTS]
        return Knots.of(basis, statement, setting).space(np.append(some, used))
    return basis.space(setting)


def discretized(basis: Basis, space: Space, statement: Statement) -> Discretization:
    statement.require_within(space.support, f"the span of {basis},", space.lattice)
    return Discretization.first(space, statement)


def setting_of(statement: Statement) -> Setting:
    support, data, center = statement.support(), statement.data(), statement.facts().center
    if (outline := statement.outline()).size:
        data = np.union1d(data, outline.clip(*support))
    landmarks = statement.all_landmarks() if data.size < 2 else np.empty(0)
    if center is not None:
        data, landmarks = (mirrored(x, center).clip(*support) for x in (data, landmarks))
    return Setting(support, data, landmarks, statement.lattice(), statement.data())


def mirrored(x: Array, center: float) -> Array:
    """x with its mirror image, in order, without the near twins that rounding makes."""
    distances = np.unique(np.abs(x - center))
    distinct = distances[np.diff(distances, prepend=-1) > 1e-9 * distances.max(initial=0)]
    return np.union1d(center - distinct, center + distinct)
