"""Derivatives of a user's function, by nine-point differences that stay inside the support."""

import numpy as np
from numpy.polynomial import polynomial

from ..arrays import Array, Interval
from ..grid.measure import Function, Units
from ..grid.space import NEAREST

SHORT = 1e-4  # in z: a step below this loses digits to rounding
_STENCIL = np.arange(-4.0, 5)
_INTERPOLATION = np.linalg.inv(np.vander(_STENCIL, increasing=True))


def differentiate(g: Function, z: Array, order: int, units: Units, domain: Interval) -> Array:
    """g takes x, and the derivative is in z.

    Beside an end, a function that is singular there needs steps that shrink with the room, and
    a smooth one needs long steps. The long ones stand unless the short ones refute them.
    """

    def estimate(z: Array, steps: Array) -> tuple[Array, Array]:
        """The derivative, and a generous bound on its rounding error."""
        # Beside a large offset, the points are evenly spaced only if each is a float.
        size = abs(units.origin) + units.scale * (np.abs(z) + 10 * steps)
        grain = np.spacing(2 * size)
        strides = np.ceil(steps * units.scale / grain) * grain
        steps = strides / units.scale
        centres = np.clip(z, domain[0] + 6 * steps, domain[1] - 6 * steps)
        middles = np.ceil(units.user(centres) / grain) * grain
        values = g((middles[:, None] + strides[:, None] * _STENCIL).ravel()).reshape(z.size, -1)
        slopes = polynomial.polyder(_INTERPOLATION @ values.T, order)
        at = (z - units.standard(middles)) / steps
        rounding = 1e-12 * np.abs(values).max(axis=1) * (1 + np.abs(at)) ** 4
        return polynomial.polyval(at, slopes, tensor=False) / steps**order, rounding / steps**order

    fitting = np.minimum(z - domain[0], domain[1] - z) / 50
    result = estimate(z, np.clip(fitting, SHORT, 5e-3 * (1 + np.abs(z))))[0]
    if (near := fitting < SHORT).any():
        closer, rounding = estimate(z[near], np.maximum(fitting[near], NEAREST))
        result[near] = np.where(np.abs(closer - result[near]) > rounding, closer, result[near])
    return result
