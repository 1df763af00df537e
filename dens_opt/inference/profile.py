"""The least and the greatest value of a functional over a likelihood region."""

import warnings
from dataclasses import replace

import numpy as np

from ..arrays import Array, Interval
from ..errors import FAILURES, UnboundedError
from ..grid.model import Model
from ..grid.models import measured
from ..program.expression import Expression, apply
from ..program.integrands import LOG
from ..solve.discretization import Discretization
from ..solve.search import search
from ..terms.functional import Functional, Sum, weight_in
from ..terms.moments import Probability
from ..terms.statement import Statement
from ..terms.term import Term
from .estimator import Estimator, Solved
from .levels import joint_radius, radius
from .sources import Exact, Normal

MAX_TURNS = 10
SUNK = 15.0
SMALL = 1e-3  # of a functional's unit: below this, its logarithm is searched
FINEST = 1e-18  # of that unit: the grid resolves no smaller integral, so a lower end below it is 0
UNDERFLOW = 1e-150  # of that unit: the bend of a logarithm, 1 / F², overflows below this
SETTLED = 0.003  # of the way from the fit to the end


def profile(
    estimator: Estimator, functional: Functional, level: float, simultaneous: bool = False
) -> Interval:
    """The region is the likelihood's own if the fit maximizes one, and else the empirical one."""
    likelihood = estimator.likelihood
    reach = radius(level, np.inf if likelihood else estimator.size)
    if simultaneous:
        reach *= joint_radius(level, estimator.freedom) / radius(level)
    greatest = _in_likelihood if likelihood else _in_empirical
    limits, centre = (
        functional.limits(estimator.density.support()),
        estimator.base.value(functional),
    )

    def end(sign: int) -> float:
        try:
            return sign * greatest(estimator, sign * functional, reach)
        except FAILURES as error:
            warnings.warn(
                "an end of the interval is left open, since the search for it in the likelihood "
                f"region met a problem with no fit: {error}",
                RuntimeWarning,
                stacklevel=2,
            )
            return sign * np.inf

    lower, upper = (np.clip([min(end(-1), centre), max(end(1), centre)], *limits) + 0.0).tolist()
    return lower, upper


def _in_likelihood(estimator: Estimator, functional: Functional, reach: float) -> float:
    """A functional that is a constant plus or minus something small is searched through that."""
    peak, support = estimator.peak, estimator.density.support()
    whole = functional.filled(_complements(functional, peak)) + 0
    assert isinstance(whole, Sum)
    for sign in (1, -1) if peak.model.space.log else ():
        part = sign * Sum(whole.terms)
        if part.limits(support)[0] == 0 and _size(part, peak.model) < SMALL:
            end = _greatest_small if sign > 0 else _least_small
            return whole.constant + sign * end(estimator, part, reach)
    return _greatest(estimator, functional, reach)


def _complements(functional: Functional, peak: Solved) -> dict[Term, Functional]:
    """Each probability that is nearly 1, as 1 less its tails."""
    found: dict[Term, Functional] = {}
    for term in functional.walk():
        if isinstance(term, Probability) and not np.ndim(term.a):
            sides = [(a, b) for a, b in [(-np.inf, term.a), (term.b, np.inf)] if a < b]
            tails = sum((Probability(a, b, term.axis) for a, b in sides), Sum(()))
            if peak.value(tails) < SMALL:
                found[term] = 1 - tails
    return found


def _size(functional: Functional, model: Model) -> float:
    value = functional.express(model)
    return float(value.offset[0]) / value.unit


def _greatest_small(estimator: Estimator, functional: Functional, reach: float) -> float:
    model = estimator.peak.model
    afresh = _size(functional, model) < UNDERFLOW
    if (
        afresh
        and _size(functional, measured(model.space, model.grid, model.space.start)) < UNDERFLOW
    ):
        return _greatest(estimator, functional, reach)  # It may be 0 for every density.
    return float(np.exp(_greatest(estimator, _Logarithm(functional), reach, afresh)))


def _least_small(estimator: Estimator, functional: Functional, reach: float) -> float:
    """A floor keeps the logarithm finite where the end is 0."""
    at_peak = functional.express(estimator.peak.model)
    floor = max(1e-9 * at_peak.offset[0], FINEST * at_peak.unit)
    if at_peak.offset[0] <= floor:
        return 0.0
    return float(np.exp(-_greatest(estimator, -_Logarithm(functional + floor), reach)) - 2 * floor)


def _greatest(
    estimator: Estimator, functional: Functional, reach: float, afresh: bool = False
) -> float:
    assert estimator.likelihood
    objective, peak = estimator.statement.objective, estimator.peak
    drop = weight_in(objective, estimator.likelihood) * reach**2 / (2 * estimator.size)
    region = objective >= peak.value(objective) - drop
    statement = Statement(functional, [*estimator.statement.constraints, region])
    space, start = peak.model.space, peak.model.coefficients
    # A logarithm that has sunk this far shows no slope by which to climb back.
    start = space.start if afresh or (space.log and np.ptp(start) > SUNK) else start
    try:
        return search(Discretization.first(space, statement, start), None).check.value
    except UnboundedError:
        return np.inf


class _Logarithm(Functional):
    """A far tail varies by factors, and its own slope is too small for a solver to follow."""

    def __init__(self, functional: Functional) -> None:
        self.functional, self.dimensions = functional, functional.dimensions

    def children(self) -> tuple[Term, ...]:
        return (self.functional,)

    def express(self, model: Model) -> Expression:
        return replace(apply(LOG, self.functional.express(model)), unit=1.0)

    def __repr__(self) -> str:
        return f"log({self.functional})"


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

    starts = [turn(estimator.base), *map(furthest, _axes(estimator))]
    best, at = max(((each.value(functional), each) for each in starts), key=lambda p: p[0])
    for _ in range(MAX_TURNS):
        if best == np.inf:
            break
        at = turn(at)
        gain = at.value(functional) - best
        best += max(gain, 0)
        if not gain > SETTLED * (best - centre):
            break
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
