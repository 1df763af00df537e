"""Why a problem has no solution, in the user's terms."""

import numpy as np

from ..arrays import Array
from ..errors import InfeasibleError, UnboundedError
from ..grid.models import measured
from ..notation import show
from ..program.point import Point
from ..program.program import Solution
from .discretization import Discretization

HUGE = 1e6  # coefficients
FAR = 1e3  # spans


def infeasible(discretization: Discretization, solution: Solution) -> InfeasibleError:
    """Name the constraints that carry the certificate."""
    multipliers = discretization.program.split(np.abs(solution.multipliers) / solution.price)
    owners = {
        each.owner
        for each, weights in zip(discretization.imposed, multipliers, strict=True)
        if each.owner is not None and weights.sum() > 1e-7
    }
    conflict = [discretization.constraints[owner] for owner in sorted(owners)]
    proven = (
        discretization.program.certifies(solution.multipliers, weight=0)
        and not discretization.floor
        # A margin may be all that is in the way.
        and discretization.cost_of_margins(multipliers) < _shortfall(discretization, solution) / 2
    )
    return InfeasibleError(
        f"{'there is' if proven else 'a local search found'} no density in "
        f"{discretization.space.description} that satisfies {' and '.join(map(str, conflict))}",
        conflict,
        proven,
    )


def _shortfall(discretization: Discretization, solution: Solution) -> float:
    point = Point(solution.coefficients)
    return max(
        np.abs(point.value(c.expression)).max() if c.equality else point.value(c.expression).max()
        for c in discretization.program.conditions
    )


def raise_if_impossible(discretization: Discretization) -> None:
    """A row that no coefficients can mend: a zero of an exponential, or mass off the support."""
    for each, rows in zip(discretization.imposed, discretization.rows, strict=True):
        excess = rows.excess.offset
        if rows.excess.is_constant:
            broken = (np.abs(excess) if each.requirement.equality else excess) > 1e-12 * rows.size
        else:
            broken = excess == np.inf
        if each.owner is not None and broken.any():
            owner = discretization.constraints[each.owner]
            raise InfeasibleError(f"no density of the basis can satisfy {owner.name}", [owner])


def raise_if_unbounded(discretization: Discretization, history: list[Solution]) -> None:
    """Tell a value that rises for ever from one that levels off.

    While a spike sharpens, or mass moves off, each step gains as much as the one before.
    """
    space, last = discretization.space, history[-1]
    earlier = [solution for solution in history if solution.size <= last.size / 300]
    gain = last.gap / max(last.damping, 1)
    undiminished = (
        last.size > HUGE
        and earlier
        and gain > max(earlier[-1].gap / 2, 1e-8)
        and not _rise(discretization, earlier[-1], last) < gain / 10
    )
    model = measured(space, discretization.grid, last.coefficients)
    far = FAR**4 if space.may_have_power_tails else FAR
    if model.mass_beyond(10 if undiminished else far) > 0.01:
        if discretization.value.is_constant:
            raise InfeasibleError("", discretization.constraints, proven=False)
        raise UnboundedError(
            f"{discretization.objective} keeps rising as the mass moves off to infinity: "
            "state a finite Support, or bound a moment such as Variance()"
        )
    spike = _spike(discretization, history)
    if spike is not None and not _is_capped(discretization, last.coefficients, spike):
        # Neither log-concavity nor fewer cells keep it from piling up at the only observation.
        others = ", add a shape such as Decreasing() or LogConcave(), or use fewer cells"
        raise UnboundedError(
            f"{discretization.objective} has no maximum in {space.description}: it grows without "
            f"limit as the density piles up at x = {show(spike)}. Add a smoothness bound such as "
            "FisherInformation() <= c or LogPdf(2).between(-c, c)"
            + (
                others
                if discretization.statement.data().size > 1
                else ", or a shape that does not peak there"
            )
        )
    soaring = undiminished and gain > 0.1 and space.log and not discretization.statement.data().size
    limitless = discretization.objective.limits(space.support)[1] == np.inf
    if soaring and limitless and _is_above_start(discretization, last):
        raise UnboundedError(
            f"{discretization.objective} has no maximum in {space.description}: it grows without "
            "limit. Add a smoothness bound such as FisherInformation() <= c"
        )


def _rise(discretization: Discretization, before: Solution, after: Solution) -> float:
    """Of the value, in its own unit. A step's model can promise what the steps never gain."""
    first, second = (discretization.measured_value(each.coefficients) for each in (before, after))
    return (second - first) / discretization.value.unit


def _is_above_start(discretization: Discretization, solution: Solution) -> bool:
    """The way back from a step gone astray is a long climb too."""
    space = discretization.space
    start = measured(space, discretization.grid, space.start).normalized().coefficients
    value = discretization.measured_value
    return not value(solution.coefficients) < value(start)


def _is_capped(discretization: Discretization, coefficients: Array, x: float) -> bool:
    """Whether a bound at every point would stop the density from rising for ever at x."""
    space = discretization.space
    z = np.array([space.units.standard(x)])
    now, taller = (
        measured(space, discretization.grid, space.normalize(coefficients, mass))
        for mass in (1.0, 1e-30)
    )
    for each in (imposed.requirement for imposed in discretization.imposed):
        if each.region and each.region[0] <= z[0] <= each.region[1]:
            before, after = (each.rows(model, z).excess.offset[0] for model in (now, taller))
            # A ceiling's row is log h less a constant.
            if after > 0 and abs(after - before - np.log(1e30)) < 1e-3:
                return True
    return False


def _spike(discretization: Discretization, history: list[Solution]) -> float | None:
    """An observation with a peak to itself, far narrower than its cell and still rising."""
    coefficients = history[-1].coefficients
    space, data = discretization.space, discretization.statement.data()
    if (
        not space.log
        or space.lattice
        or data.ndim > 1
        or not data.size
        or np.abs(coefficients).max() < 1e3
    ):
        return None
    z, widths = space.units.standard(data), np.diff(space.edges)
    gaps = np.diff(z, prepend=-np.inf, append=np.inf)
    cell = widths[np.searchsorted(space.edges[1:-1], z)]
    radius = np.minimum(np.minimum(gaps[:-1], gaps[1:]), cell) / 200
    alone = np.flatnonzero(radius > 1e-6 * cell)
    sides = z[alone, None] + radius[alone, None] * [-1, 1]
    beside = space.logpdf(coefficients, sides.ravel()).reshape(sides.shape)
    beside[(sides < space.domain[0]) | (sides > space.domain[1])] = -np.inf
    drops = space.logpdf(coefficients, z[alone]) - beside.max(axis=1)
    for earlier in history[-2:-1]:
        rises = space.logpdf(coefficients, z[alone]) - space.logpdf(earlier.coefficients, z[alone])
        drops[rises < 0.3] = 0
    return float(data[alone[drops.argmax()]]) if (drops > 5).any() else None
