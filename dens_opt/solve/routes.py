"""The order in which solvers and starting points are tried."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from ..arrays import Array
from ..errors import ConvergenceError, InfeasibleError, UnboundedError
from ..terms.term import Constraint
from .discretization import Discretization
from .local_model import Iterate
from .newton import newton
from .refine import Result, Solver, refine

FLOORS = (1e-5, 1e-3)

Relaxations = dict[tuple[Constraint, ...], Array | None]
"""The solution, if any, under each set of convex constraints that has been tried."""


def solve(
    discretization: Discretization, solver: str | None, relaxations: Relaxations | None = None
) -> Result:
    """The first result that passes the check, unless a local search has not left its start."""
    stuck: Result | None = None
    failures: list[Exception] = []
    for start, route, local in _attempts(
        discretization, solver, {} if relaxations is None else relaxations
    ):
        try:
            result = refine(start, route, tether=local)
        except (ConvergenceError, InfeasibleError) as error:
            if isinstance(error, InfeasibleError) and error.proven:
                raise
            failures.append(error)
            continue
        if stuck is not None:
            return max(stuck, result, key=lambda each: each.check.value)
        if result.proven or not np.allclose(result.check.coefficients, start.guess, atol=1e-3):
            return result
        stuck = result
    if stuck is not None:
        return stuck
    raise max(failures, key=lambda error: isinstance(error, InfeasibleError))


def _starts(first: Discretization, relaxations: Relaxations) -> Iterator[Discretization]:
    def at(guess: Array) -> Discretization:
        return first if guess is first.guess else first.starting_at(guess)

    def violation(guess: Array) -> float:
        return max(Iterate(first.program, guess).violation, 1e-2)

    # Unless a shape is what is not convex, a log basis seldom needs the relaxed solve.
    if not first.program.nonconvex() or (
        first.space.log and not any(term.differentiates for term in first.nonconvex())
    ):
        yield first
        yield from map(at, first.space.other_starts())
        yield from map(at, _relaxed(first, relaxations))
        return
    # Near zero the logarithm of a linear basis is wild. A local search does best from a start that
    # is nearly feasible, and next best above a floor.
    guesses = [*_relaxed(first, relaxations), first.guess, *first.space.other_starts()]
    guesses.sort(key=violation)
    yield (best := at(guesses[0]))
    yield from map(best.above, () if first.space.log else FLOORS)
    yield from map(at, guesses[1:])


def _relaxed(first: Discretization, relaxations: Relaxations) -> list[Array]:
    """A start at the solution under the convex constraints alone, if there is one."""
    nonconvex = first.nonconvex()
    convex = tuple(c for c in first.constraints if not any(c is term for term in nonconvex))
    if convex not in relaxations and len(convex) < len(first.constraints):
        relaxations[convex] = None
        with suppress(ConvergenceError, UnboundedError):
            relaxations[convex] = refine(first.under(convex), newton).check.coefficients
    found = relaxations.get(convex)
    return [] if found is None else [0.99 * found + 0.01 * first.guess]


def _attempts(
    first: Discretization, solver: str | None, relaxations: Relaxations
) -> Iterator[tuple[Discretization, Solver, bool]]:
    """Each start, with a solver and whether that works by steps from it."""
    if solver is None:
        yield from ((start, newton, True) for start in _starts(first, relaxations))
        # A mesh has too many nodes for a conic solver to be worth trying unasked.
        if first.space.dimension > 1 or first.program.nonconvex():
            return
    from . import conic  # cvxpy takes a second to import, so only when it is needed

    name = conic.checked_solver("CLARABEL" if solver is None else solver)
    if not first.program.nonconvex():
        yield first, partial(conic.whole, solver=name), False
    if solver is not None:
        steps = partial(newton, method=conic.stepwise(name))
        yield from ((start, steps, True) for start in _starts(first, relaxations))
