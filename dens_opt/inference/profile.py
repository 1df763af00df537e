"""The least and the greatest value of a functional over a likelihood region."""

import warnings
from collections.abc import Callable

import numpy as np

from ..arrays import Array, Interval
from ..errors import FAILURES, UnboundedError
from ..solve.discretization import Discretization
from ..solve.search import search
from ..terms.functional import Functional, weight_in
from ..terms.statement import Statement
from .estimator import Estimator, Solved
from .levels import joint_radius, radius
from .sources import Exact, Normal

MAX_TURNS = 10
SUNK = 15.0
SETTLED = 0.003  # of the way from the fit to the end


def profile(
    estimator: Estimator, functional: Functional, level: float, simultaneous: bool = False
) -> Interval:
    """The region is the likelihood's own if the fit maximizes one, and else the empirical one."""
    likelihood = estimator.likelihood
    reach = radius(level, np.inf if likelihood else estimator.size)
    if simultaneous:
        reach *= joint_radius(level, estimator.freedom) / radius(level)
    greatest: Callable[..., float] = _in_likelihood if likelihood else _in_empirical
    limits, centre = (
        functional.limits(estimator.density.support()),
        estimator.base.value(functional),
    )
    ends = np.array(
        [-greatest(estimator, -functional, reach), greatest(estimator, functional, reach)]
    )
    lower, upper = np.clip([min(ends[0], centre), max(ends[1], centre)], *limits).tolist()
    return lower, upper


def _in_likelihood(estimator: Estimator, functional: Functional, reach: float) -> float:
    assert estimator.likelihood
    objective, peak = estimator.statement.objective, estimator.peak
    drop = weight_in(objective, estimator.likelihood) * reach**2 / (2 * estimator.size)
    region = objective >= peak.value(objective) - drop
    statement = Statement(functional, [*estimator.statement.constraints, region])
    space, start = peak.model.space, peak.model.coefficients
    # A logarithm that has sunk this far shows no slope by which to climb back.
    start = space.start if space.log and np.ptp(start) > SUNK else start
    try:
        return search(Discretization.first(space, statement, start), None).check.value
    except UnboundedError:
        return np.inf


def _in_empirical(estimator: Estimator, functional: Functional, reach: float) -> float:
    """Each turn moves to the region's furthest point along the slope, and solves there."""
    centre, near = estimator.base.value(functional), estimator.start

    def furthest(slopes: list[Array]) -> Solved:
        pairs = list(zip(estimator.sources, slopes, strict=True))
        spreads = np.array([np.linalg.norm(source.noise(slope)) for source, slope in pairs])
        shares = spreads / (np.linalg.norm(spreads) or 1)
        states = [
            s.furthest(slope, reach * k)[None] for (s, slope), k in zip(pairs, shares, strict=True)
        ]
        return estimator.refit(estimator.statements(states)[0], near)[0]

    def turn(at: Solved) -> Solved:
        return furthest([slopes[:, 0] for slopes in estimator.slopes(at, [functional])])

    try:
        starts = [turn(estimator.base), *map(furthest, _axes(estimator))]
        best, at = max(((each.value(functional), each) for each in starts), key=lambda p: p[0])
        for _ in range(MAX_TURNS):
            at = turn(at)
            gain = at.value(functional) - best
            best += max(gain, 0)
            if not gain > SETTLED * (best - centre):
                break
    except FAILURES as error:
        warnings.warn(
            f"an end of the interval is left open, since some data in the likelihood region have "
            f"no fit: {error}",
            RuntimeWarning,
            stacklevel=2,
        )
        return np.inf
    return best


def _axes(estimator: Estimator) -> list[list[Array]]:
    """Behind a band's slack the slope is zero, so each moment is tried up and down too."""
    if not estimator.has_bands:
        return []
    found = []
    for place, source in enumerate(estimator.sources):
        axes = list(np.eye(source.state.size)) if isinstance(source, Normal) else []
        if isinstance(source, Exact):
            axes = [axis for values in source.moments.values() for axis in values.T]
        for axis in [*axes, *np.negative(axes)]:
            slopes = [np.zeros(each.state.size) for each in estimator.sources]
            found.append([*slopes[:place], axis, *slopes[place + 1 :]])
    return found
