"""The smooth functions that programs are made of: value, derivatives and cvxpy form, side by side.

Each acts elementwise. A conic form takes the cvxpy module, a list to which it may add cones, and
its arguments, so that importing this file does not import cvxpy.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Array

# A linear basis cannot tell a density below this from zero, in units where 1 is typical.
NEGLIGIBLE = 1e-15


@dataclass(frozen=True, eq=False)
class Integrand:
    value: Callable[..., Array]
    slopes: Callable[..., tuple[Any, ...]]
    """The first derivative in each argument."""
    bends: Callable[..., dict[tuple[int, int], Any]]
    """The second derivatives (i, j) with i <= j that are not zero."""
    curvature: int = 0
    """1 if convex, -1 if concave, else 0."""
    conic: Callable[..., Any] | None = None
    positive: int | None = None
    """The argument that must stay above zero."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Largest(Integrand):
    """Zero but at the largest a of each group, so that its plain sum adds up those maxima."""

    groups: Array
    """Runs of rows, numbered from 0."""


def _floored(h: Array) -> Array:
    return np.maximum(h, 0) + NEGLIGIBLE


def _square_over_cone(cp: Any, cones: list[Any], a: Any, h: Any) -> Any:
    # cvxpy's quad_over_lin takes only a scalar denominator.
    bound = cp.Variable(h.shape, name="square_over")
    cones.append(cp.SOC(bound + h, cp.vstack([2 * a, bound - h]), axis=0))
    return bound


IDENTITY = Integrand(value=lambda a: a, slopes=lambda a: (1.0,), bends=lambda a: {})

# The one that is not elementwise: its slopes are those of the terms, which `Point` adds up.
RUNNING_SUM = replace(IDENTITY, value=np.cumsum)

EXP = Integrand(
    value=np.exp,
    slopes=lambda s: (np.exp(s),),
    bends=lambda s: {(0, 0): np.exp(s)},
    curvature=1,
    conic=lambda cp, cones, s: cp.exp(s),
)

LOG = Integrand(
    value=lambda h: np.log(np.maximum(h, 0)),
    slopes=lambda h: (1 / h,),
    bends=lambda h: {(0, 0): -1 / h**2},
    curvature=-1,
    conic=lambda cp, cones, h: cp.log(h),
    positive=0,
)

ENTROPY = Integrand(
    value=lambda h: -h * np.log(_floored(h)),
    slopes=lambda h: (-1 - np.log(_floored(h)),),
    bends=lambda h: {(0, 0): -1 / _floored(h)},
    curvature=-1,
    conic=lambda cp, cones, h: cp.entr(h),
    positive=0,
)

ENTROPY_OF_LOG = Integrand(
    value=lambda s: -np.exp(s) * np.maximum(s, -1e300),
    slopes=lambda s: (-np.exp(s) * np.maximum(s + 1, -1e300),),
    bends=lambda s: {(0, 0): -np.exp(s) * np.maximum(s + 2, -1e300)},
)

SQUARE = Integrand(
    value=np.square,
    slopes=lambda a: (2 * a,),
    bends=lambda a: {(0, 0): 2.0},
    curvature=1,
    conic=lambda cp, cones, a: cp.square(a),
)

SQUARE_OVER = Integrand(
    value=lambda a, h: a**2 / _floored(h),
    slopes=lambda a, h: (2 * a / _floored(h), -((a / _floored(h)) ** 2)),
    bends=lambda a, h: {
        (0, 0): 2 / _floored(h),
        (0, 1): -2 * a / _floored(h) ** 2,
        (1, 1): 2 * a**2 / _floored(h) ** 3,
    },
    curvature=1,
    conic=_square_over_cone,
    positive=1,
)

SQRT = Integrand(
    value=lambda h: np.sqrt(np.maximum(h, 0)),
    slopes=lambda h: (0.5 / np.sqrt(_floored(h)),),
    bends=lambda h: {(0, 0): -0.25 / _floored(h) ** 1.5},
    curvature=-1,
    conic=lambda cp, cones, h: cp.sqrt(h),
    positive=0,
)


def largest(groups: Array) -> Largest:
    sizes = np.bincount(groups)

    def tops(a: Array) -> Array:
        return np.bincount(np.lexsort((a, groups))[sizes.cumsum() - 1], minlength=a.size) * 1.0

    def conic(cp: Any, cones: list[Any], a: Any) -> Any:
        bounds = cp.Variable(sizes.size, name="largest")[groups]
        cones.append(a <= bounds)
        return cp.multiply(bounds, 1 / sizes[groups])

    return Largest(
        lambda a: a * tops(a), lambda a: (tops(a),), lambda a: {}, 1, conic, groups=groups
    )


PRODUCT = Integrand(value=np.multiply, slopes=lambda a, b: (b, a), bends=lambda a, b: {(0, 1): 1.0})

RECIPROCAL = Integrand(
    value=lambda h: 1 / _floored(h),
    slopes=lambda h: (-1 / _floored(h) ** 2,),
    bends=lambda h: {(0, 0): 2 / _floored(h) ** 3},
    curvature=1,
    conic=lambda cp, cones, h: cp.inv_pos(h),
    positive=0,
)
