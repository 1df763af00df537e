"""Gaussian priors on the coefficients of a family, from parametric to rough.

Slopes, bends and wiggles are of the log density, in standard deviations of the coordinate.
"""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array
from .family import Family
from .posterior import Candidates, log_determinants

SLOPE, BEND, BEND_MEAN = 1.5, 0.4, -0.35
POWER, POWER_MEAN = 1.5, 1.5
WIGGLES = {3: (0.0, 1.0, 3.0, 10.0, 40.0), 2: (0.0, 1.0, 3.0, 12.0), 1: (0.0, 0.7)}
"""For each order of derivative, its sizes. Zero leaves a polynomial."""
LOCAL_WIGGLES, UNEVEN = (1.0, 3.0, 10.0), 10
ORDER_COST, WIGGLE_COST = {3: 0.0, 2: -0.5, 1: -0.5}, 0.8  # nats
PINNED = 1e7  # a precision that holds a coefficient at its prior mean
STIFFEST = 1e12  # precision; on cells short enough for more, rounding would decide the evidence

Prior = tuple[Array, Array, Array, float, float]


def priors(family: Family, cost: float) -> Candidates:
    """Each goes with the powers at the ends free, and with them held at zero."""
    own, frees = (
        Candidates(*map(np.array, zip(*_of_spline(family), strict=True))),
        {0, len(family.ends)},
    )
    loose = np.tile([np.arange(2) < free for free in frees], (len(own.scores), 1))
    found = own.rows(np.repeat(np.arange(len(own.scores)), len(frees)))
    found.precisions[:, [-2, -1], [-2, -1]] += np.where(loose, POWER**-2, PINNED)
    found.means[:, -2:] += POWER_MEAN * loose
    return found._replace(scores=found.scores - cost + log_determinants(found.precisions) / 2)


def _of_spline(family: Family) -> Iterator[Prior]:
    rows, polynomials = family.trend()
    closed = family.knots[[0, -1]] == family.range
    hill = polynomials @ [0, 0, -0.4]
    for order in (3, 2, 1) if closed.all() else (3, 2):
        roughness = family.roughness(order)
        stiffness = np.abs(roughness).max()
        trend = rows[:order].T @ (rows[:order] / np.array([[1], [SLOPE], [BEND]])[:order] ** 2)
        downhill = int(closed[1]) - int(closed[0])
        mean = polynomials @ [0, downhill * (order == 2), BEND_MEAN * (order == 3)]
        for step, wiggle in enumerate(WIGGLES[order]):
            if wiggle and stiffness > STIFFEST * wiggle**2:
                continue
            if wiggle or order == 3 or closed.any():  # A straight line needs an end to fall from.
                weight = wiggle**-2 if wiggle else 1e3 * PINNED / stiffness
                score = -ORDER_COST[order] - WIGGLE_COST * step
                yield (
                    trend + weight * roughness,
                    mean,
                    mean if closed.any() else hill,
                    score,
                    wiggle,
                )
    widths = np.diff(family.knots)
    if widths.max() > UNEVEN * widths.min():
        # Clusters far narrower than the gaps between them are rough only on their own scale.
        for wiggle in LOCAL_WIGGLES:
            precision = rows[:2].T @ rows[:2] / 1e4 + family.unevenness() / wiggle**2
            yield precision, 0 * hill, hill, 0.0, wiggle
