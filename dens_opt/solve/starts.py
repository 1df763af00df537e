"""Where a local search begins, the most promising start first."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from ..arrays import Array, dense, overlap
from ..errors import FAILURES
from ..grid.measured import Measured
from ..terms.functional import NOTHING
from ..terms.statement import Statement
from ..terms.term import Constraint
from .discretization import Discretization
from .local_model import Iterate
from .newton import newton
from .refine import finished, refine

FLOORS = (1e-5, 1e-3)
FEW = 60  # coefficients, up to which many starts are cheap
WILD = 1e3  # a violation, as of a moment under too heavy a tail, that steps only whittle down

Relaxations = dict[tuple[Constraint, ...], Array | None]
"""The solution, if any, under each set of convex constraints that has been tried."""


class Hints(NamedTuple):
    """What a search has learnt on other branches."""

    relaxations: Relaxations
    near: Sequence[Array] = ()
    """Solutions that nearly meet this branch's constraints."""


def starts(first: Discretization, hints: Hints) -> Iterator[Discretization]:
    others = map(first.starting_at, first.space.other_starts())
    relaxed = map(first.starting_at, _relaxed(first, hints.relaxations))
    if not first.program.nonconvex:
        yield from chain([first], others)
        return
    # Unless a shape is what is not convex, a log basis seldom needs the relaxed solve.
    plain = first.space.log and not any(term.differentiates for term in first.nonconvex())
    if plain and _violation(first) < WILD:
        yield from chain([first], others, relaxed)
    else:
        # Near zero the logarithm of a linear basis is wild. A local search does best from a start
        # that is nearly feasible, and next best above a floor.
        best, *rest = sorted(
            [*map(first.starting_at, hints.near), *relaxed, first, *others], key=_violation
        )
        wild = not first.space.log and any(term.of_logarithm for term in first.statement.walk())
        yield from chain([best], map(best.above, FLOORS if wild else ()), rest)
    if first.space.dimension == 1:
        yield from map(first.starting_at, _feasible(first))


def _violation(start: Discretization) -> float:
    return float(
        np.nan_to_num(max(Iterate(start.program, start.guess).violation, 1e-2), nan=np.inf)
    )


def _relaxed(first: Discretization, relaxations: Relaxations) -> Iterator[Array]:
    """A start at the solution under the convex constraints alone, if there is one."""
    nonconvex = first.nonconvex()
    if first.space.log and any(term is first.objective for term in nonconvex):
        return
    convex = tuple(c for c in first.constraints if not any(c is term for term in nonconvex))
    if convex not in relaxations and len(convex) < len(first.constraints):
        relaxations[convex] = None
        try:
            relaxations[convex] = finished(refine(first.under(convex), newton)).check.coefficients
        except FAILURES as error:
            if getattr(error, "proven", False):
                raise
    if (found := relaxations.get(convex)) is not None:
        yield 0.99 * found + 0.01 * first.guess


def _feasible(first: Discretization) -> Iterator[Array]:
    """A density that meets the constraints, sought with no objective to pull it into a trap."""
    aimless = first.restated(Statement(NOTHING, first.constraints))
    humps = sorted(map(aimless.starting_at, _humps(first)), key=_violation)
    for hump in humps if first.guess.size <= FEW else humps[:2]:
        with suppress(*FAILURES):
            yield finished(refine(hump, newton, tether=False)).check.coefficients


def _humps(first: Discretization) -> Iterator[Array]:
    """Wide and narrow ones, across the span and all that the terms name."""
    space = first.space
    marks = np.append(space.edges, space.units.standard(first.statement.all_landmarks()))
    lower, upper = overlap((marks.min(), marks.max()), space.domain)
    z = space.measure.rule(np.union1d(space.edges, np.linspace(lower, upper, 9)))[0]
    places, widths = np.transpose(list(product((0.15, 0.5, 0.85), (0.1, 0.3))))
    logs = 1 - np.hypot(1, ((z[:, None] - lower) / (upper - lower) - places) / widths)
    targets = (logs if space.log else np.exp(logs)) - space.offset(z)[:, None]
    for hump in np.linalg.lstsq(dense(space.design(z)), targets, rcond=1e-8)[0].T:
        hump = space.normalize(hump, 1.0)
        positive = space.log or space.evaluate(hump, z).min() > 0
        if positive and 0 < Measured(space, first.grid, hump).mass() < np.inf:
            yield hump
