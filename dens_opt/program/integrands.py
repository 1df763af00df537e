"""The smooth functions that programs are made of: value, derivatives and cvxpy form, side by side.

Each acts elementwise. A conic form takes the cvxpy module, a list to which it may add cones, and
its arguments, so that importing this file does not import cvxpy.
"""

from collections.abc import Callable
from dataclasses import dataclass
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


def _floored(h: Array) -> Array:
    return np.maximum(h, 0) + NEGLIGIBLE


def _square_over_cone(cp: Any, cones: list[Any], a: Any, h: Any) -> Any:
    # cvxpy's quad_over_lin takes only a scalar denominator.
    bound = cp.Variable(h.shape, name="square_over")
    cones.append(cp.SOC(bound + h, cp.vstack([2 * a, bound - h]), axis=0))
    return bound


IDENTITY = Integrand(value=lambda a: a, slopes=lambda a: (1.0,), bends=lambda a: {})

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

ABS = Integrand(
    value=np.abs,
    slopes=lambda a: (np.sign(a),),
    bends=lambda a: {},
    curvature=1,
    conic=lambda cp, cones, a: cp.abs(a),
)


def _at_largest(a: Array) -> Array:
    return np.sign(a) * (np.arange(a.size) == np.abs(a).argmax())


# Zero but at the largest |a|, so that its plain sum is max |a|. It has no other use.
LARGEST = Integrand(
    value=lambda a: a * _at_largest(a),
    slopes=lambda a: (_at_largest(a),),
    bends=lambda a: {},
    curvature=1,
    conic=lambda cp, cones, a: cp.norm_inf(a) * np.full(a.size, 1 / a.size),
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
