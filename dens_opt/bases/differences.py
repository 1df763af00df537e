"""Derivatives of a user's function, by nine-point differences that stay inside the support."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial import polynomial

from ..arrays import Array, Interval
from ..grid.measure import Function, Units
from ..grid.space import NEAREST
from .breaks import STENCIL, Break

SHORT = 1e-4  # in z: a step below this loses digits to rounding
_INTERPOLATION = np.linalg.inv(np.vander(STENCIL, increasing=True))


def differentiate(
    g: Function, z: Array, order: int, units: Units, domain: Interval, breaks: Sequence[Break]
) -> Array:
    """g takes x, and the derivative is in z. No difference reaches across a break.

    Beside an end, a function that is singular there needs steps that shrink with the room, and
    a smooth one needs long steps. The long ones stand unless the short ones refute them.
    """

    def estimate(z: Array, steps: Array, ends: Array) -> tuple[Array, Array, Array]:
        """The derivative, whether g bends abruptly there, and a generous bound on the rounding."""
        # Beside a large offset, the points are evenly spaced only if each is a float.
        size = abs(units.origin) + units.scale * (np.abs(z) + 10 * steps)
        grain = np.spacing(2 * size)
        strides = np.ceil(steps * units.scale / grain) * grain
        steps = strides / units.scale
        centres = np.clip(z, ends[0] + 6 * steps, ends[1] - 6 * steps)
        middles = np.ceil(units.user(centres) / grain) * grain
        values = g((middles[:, None] + strides[:, None] * STENCIL).ravel()).reshape(z.size, -1)
        at = (z - units.standard(middles)) / steps
        rounding = 1e-12 * np.abs(values).max(axis=1) * (1 + np.abs(at)) ** 4
        difference, abrupt, error = _difference(values, at, order, steps)
        return difference / steps**order, abrupt, (rounding + error) / steps**order

    places, _, doubts = np.reshape(breaks, (-1, 3)).T
    pieces = np.array([[domain[0], *(places + doubts)], [*(places - doubts), domain[1]]])
    ends = pieces[:, np.searchsorted(places, z, "right")]
    steps = np.clip(np.minimum(z - ends[0], ends[1] - z) / 50, SHORT, 5e-3 * (1 + np.abs(z)))
    steps = np.minimum(steps, np.abs(ends[1] - ends[0]) / 13)
    result, abrupt, _ = estimate(z, steps, ends)
    if abrupt.any():
        result[abrupt] = estimate(z[abrupt], steps[abrupt].clip(max=SHORT), ends[:, abrupt])[0]
    fitting = np.minimum(z - domain[0], domain[1] - z) / 50
    if (near := fitting < SHORT).any():
        closer, _, rounding = estimate(z[near], fitting[near].clip(NEAREST), ends[:, near])
        refutes = (closer != 0) & (np.abs(closer - result[near]) > rounding)
        result[near] = np.where(refutes, closer, result[near])
    return result


def _difference(values: Array, at: Array, order: int, steps: Array) -> tuple[Array, ...]:
    """Of each row, `at` so many steps from its middle; whether it is abrupt; and its error.

    A shape must not be misled by its sign. So what is only rounding error, or overflow, is zero.
    And where the function bends abruptly, as Huber's does, three points stand in for the nine,
    which would ring.
    """
    weights = polynomial.polyval(at, polynomial.polyder(_INTERPOLATION, order)).T
    found = (weights * (values - values[:, 4:5])).sum(axis=1)
    sizes, bends = np.abs(values).max(axis=1), np.diff(values, 2)
    ripple = np.abs(np.diff(bends, 4)).max(axis=1)
    noise = np.minimum(ripple, 1e-12 * (sizes + np.ptp(values, axis=1) / steps)) + 2e-16 * sizes
    abrupt = (ripple > noise) & (ripple > 0.1 * np.abs(bends).max(axis=1))
    if order <= 2 and abrupt.any():
        plain = bends if order == 2 else (values[:, 2:] - values[:, :-2]) / 2
        found[abrupt] = plain[abrupt, np.round(at[abrupt]).clip(-3, 3).astype(int) + 3]
    error = noise * np.abs(weights).sum(axis=1)
    return np.where(np.abs(found) > error, found, 0), abrupt, error
