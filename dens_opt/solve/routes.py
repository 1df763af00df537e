"""The order in which solvers and starting points are tried."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from ..errors import ConvergenceError, InfeasibleError, UnboundedError
from .discretization import Discretization
from .newton import newton
from .refine import Result, Solver, refine

FLOORS = (1e-5, 1e-3)


def solve(discretization: Discretization, solver: str | None) -> Result:
    """The first result that passes the check, unless a local search has not left its start."""
    stuck: Result | None = None
    failures: list[Exception] = []
    for start, route in _attempts(discretization, solver):
        try:
            result = refine(start, route)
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


def _starts(first: Discretization) -> Iterator[Discretization]:
    if not first.space.log and (nonconvex := first.nonconvex()):
        convex = [c for c in first.constraints if not any(c is term for term in nonconvex)]
        if len(convex) < len(first.constraints) and first.program.nonconvex():
            with suppress(ConvergenceError, UnboundedError):
                relaxed = refine(first.under(convex), newton).check.coefficients
                yield first.starting_at(0.99 * relaxed + 0.01 * first.guess)
    yield first
    yield from map(first.starting_at, first.space.other_starts())
    if not first.space.log and first.program.nonconvex():
        # Near zero the logarithm of a linear basis is wild, and may be all that is in the way.
        yield from map(first.above, FLOORS)


def _attempts(first: Discretization, solver: str | None) -> Iterator[tuple[Discretization, Solver]]:
    if solver is None:
        yield from ((start, newton) for start in _starts(first))
        if first.program.nonconvex():
            return
    from . import conic  # cvxpy takes a second to import, so only when it is needed

    name = conic.checked_solver("CLARABEL" if solver is None else solver)
    if not first.program.nonconvex():
        yield first, partial(conic.whole, solver=name)
    if solver is not None:
        steps = partial(newton, method=conic.stepwise(name))
        yield from ((start, steps) for start in _starts(first))
