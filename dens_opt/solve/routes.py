"""The order in which solvers and starting points are tried."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ..errors import ConvergenceError, InfeasibleError
from .discretization import Discretization
from .newton import MAX_PRICE, newton
from .refine import Drafts, Result, Solver, finished, refine
from .starts import FEW, Hints, starts

HARD = 0.5  # the multipliers of bounds that pull the density far from where the objective wants it


def solve(discretization: Discretization, solver: str | None) -> Result:
    return finished(solving(discretization, solver, Hints({})))


def solving(discretization: Discretization, solver: str | None, hints: Hints) -> Drafts[Result]:
    """The first result that passes the check or, where that is in doubt, the best of a few."""
    results: list[Result] = []
    failures: list[Exception] = []
    wanted = 0
    for start, route, local in _attempts(discretization, solver, hints):
        work = refine(start, route, tether=local)
        try:
            # A search would take the drafts of a later, poorer start for the best there is.
            results.append(_rival(work, results) if results else (yield from work))
        except (ConvergenceError, InfeasibleError) as error:
            if isinstance(error, InfeasibleError) and error.proven:
                raise
            failures.append(error)
            continue
        wanted = wanted or _results_wanted(results[0], start)
        # Two different optima suggest that there are more.
        several = np.ptp([each.check.value for each in results]) > 1e-4 * start.value.unit
        if results[-1].proven or len(results) >= wanted * (1 + several):
            break
    if results:
        return max(results, key=lambda each: (each.proven, each.check.value))
    raise max(failures, key=lambda error: isinstance(error, InfeasibleError))


def _rival(work: Drafts[Result], results: list[Result]) -> Result:
    """A further start is given up once it struggles below the best: it seldom ends above it."""
    best = max(each.check.value for each in results)
    try:
        while not (draft := next(work)).struggles or draft.check.value > best:
            pass
    except StopIteration as end:
        return end.value
    raise ConvergenceError("this start is no rival")


def _results_wanted(result: Result, start: Discretization) -> int:
    """A start may be a saddle, and a bound that is not convex may be met on either of two sides."""
    problem, coefficients = result.discretization, result.check.coefficients
    multipliers = problem.program.split(np.abs(result.solution.multipliers))
    bounds = (i for i in problem.program.nonconvex if i and not problem.imposed[i].points.size)
    hard = sum(multipliers[i].sum() for i in bounds) > HARD
    # Ceilings on log h can press so hard that mass would rather be lost, which is not convex.
    pressed = problem.space.log and result.solution.multipliers[0] < 0
    hard |= pressed and 0 not in problem.program.nonconvex
    # The least variance, say, is at a corner, and a linear basis has many.
    cornered = not (problem.space.log or problem.statement.data().size) and any(
        term is problem.objective for term in problem.nonconvex()
    )
    blocked = result.solution.price >= MAX_PRICE
    if coefficients.size <= FEW and (hard or cornered or blocked):
        return 8 if coefficients.size <= FEW // 4 else 4
    return 1 + np.allclose(coefficients, start.guess, atol=1e-3)


def _attempts(
    first: Discretization, solver: str | None, hints: Hints
) -> Iterator[tuple[Discretization, Solver, bool]]:
    """Each start, with a solver and whether that works by steps from it."""
    if solver is None:
        yield from ((start, newton, True) for start in starts(first, hints))
        # A mesh has too many nodes for a conic solver to be worth trying unasked.
        if first.space.dimension > 1 or first.program.nonconvex:
            return
    from . import conic  # cvxpy takes a second to import, so only when it is needed

    name = conic.checked_solver("CLARABEL" if solver is None else solver)
    if not first.program.nonconvex:
        yield first, partial(conic.whole, solver=name), False
    if solver is not None:
        steps = partial(newton, method=conic.stepwise(name))
        yield from ((start, steps, True) for start in starts(first, hints))
