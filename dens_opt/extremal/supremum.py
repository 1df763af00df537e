"""The supremum over all mixtures, whatever the range and the units of one linear program."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ..errors import ConvergenceError
from ..grid.statistic import Opaque, Statistic
from ..terms.functional import MomentBound
from .columns import FAR, OVERFLOW, PRICE, Columns, Extreme
from .region import Region


def rough_supremum(
    region: Region, objective: Statistic, bounds: Sequence[MomentBound], mode: float | None
) -> Extreme:
    """An estimate from the first components alone; infinite where it takes more to tell."""
    columns = Columns(region, objective, bounds, mode, FAR / 10)
    found = columns.solve(exact=False)
    modest = abs(found.value - columns.levels[0]) < 1e-3 * PRICE * columns.spreads[0]
    if modest or (found.feasible and found.value < np.inf):
        return found
    # Missing a bound may have paid.
    anything = Columns(region, Statistic(), bounds, mode, FAR / 10).solve(exact=False)
    return Extreme(np.inf) if anything.feasible else anything


def supremum(
    region: Region, objective: Statistic, bounds: Sequence[MomentBound], mode: float | None
) -> Extreme:
    """A user's function may reach its bound only very far out, or very near an end."""
    found = _within(FAR, region, objective, bounds, mode)
    opaque = any(isinstance(p, Opaque) for bound in bounds for _, p in bound.statistic.terms)
    if found.feasible or not opaque:
        return found
    for far in (FAR**2, FAR**4):
        with suppress(ConvergenceError):
            if (further := _within(far, region, objective, bounds, mode)).feasible:
                return further
    return found


def _within(
    far: float,
    region: Region,
    objective: Statistic,
    bounds: Sequence[MomentBound],
    mode: float | None,
) -> Extreme:
    """No cut-off decides it: a value that leans on the furthest components is solved for again."""
    columns = partial(Columns, region, objective, bounds, mode, far=far)
    first = columns()
    found = first.solve()
    if found.value == np.inf and first.has_ceiling():
        # The objective dwarfs what holds it back. Too coarse a unit would lose it instead.
        for coarse in first.coarser():
            columns = partial(columns, coarse=coarse)
            first = columns()
            if (found := first.solve()).value < np.inf:
                break
    price = PRICE
    if objective.terms and not (found.feasible and found.value < np.inf):
        # Where missing a bound pays, the result says nothing of whether it can be met.
        if not (anything := Columns(region, Statistic(), bounds, mode, far).solve()).feasible:
            return replace(anything, value=-np.inf)
        while not found.feasible and price < 1e15:
            found = first.solve(price=(price := 1e4 * price))
    if not found.feasible or np.isinf(found.value):
        return found
    if found.value > 1e-20 * OVERFLOW:  # It rests on values that were cut off.
        return Extreme(np.inf)
    if found.idle and objective.terms:  # They shrink far components until the mass is lost.
        rest = [bound for k, bound in enumerate(bounds) if k not in found.idle]
        freed = supremum(region, objective, rest, mode)
        kept = freed.value <= found.value + 1e-6 * found.unit and not found.remote
        return replace(freed, distribution=found.distribution if kept else None)
    if not (found.remote or first.opaque):
        return found
    further = columns(far=far**2).solve(price=price).value
    size = first.spreads[0] + abs(found.value - first.levels[0])
    step, shrink = max(further - found.value, 0), np.inf
    if 1e-8 * size < step <= 1e-3 * size:
        shrink = (found.value - columns(far=far**0.5).solve(price=price).value) / step
    # Little mass on a logarithm gains little, but towards a finite limit the steps would shrink.
    if step > 1e-3 * size or 0.1 < shrink < 1.5:
        # It may only be slow to reach a limit, as E √X is, which fewer bounds can show.
        rest = [_without_poles(bound, region) for bound in bounds]
        if all(new is old for new, old in zip(rest, bounds, strict=True)):
            rest = []
        free = supremum(region, objective, rest, mode) if bounds else Extreme(np.inf)
        return replace(free, distribution=None)
    to_come = step / (shrink - 1) if shrink > 1 else 0
    found = replace(found, value=found.value + step + to_come)
    if not found.remote:
        return found
    near = columns(far=1e3).solve()
    attained = (
        near.feasible and not near.remote and near.value >= found.value - 1e-7 * first.spreads[0]
    )
    return replace(found, distribution=near.distribution if attained else None)


def _without_poles(bound: MomentBound, region: Region) -> MomentBound:
    """Without a side that ever less mass can meet, at an end where the function is infinite."""
    with suppress(ArithmeticError, ValueError):
        values = bound.statistic(np.array([end for end in region.support if np.isfinite(end)]))
        if np.inf in values and bound.lower > -np.inf:
            return bound._replace(lower=-np.inf)
        if -np.inf in values and bound.upper < np.inf:
            return bound._replace(upper=np.inf)
    return bound
