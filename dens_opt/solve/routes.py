"""The order in which solvers are tried."""

from collections.abc import Iterator
from functools import partial

from ..errors import ConvergenceError
from .discretization import Discretization
from .newton import newton
from .refine import Result, Solver, refine


def solve(discretization: Discretization, solver: str | None) -> Result:
    """The first result that passes the check."""
    for route in _routes(solver):
        try:
            return refine(discretization, route)
        except ConvergenceError as error:
            failure = error
    raise failure


def _routes(solver: str | None) -> Iterator[Solver]:
    if solver is None:
        yield newton
    from . import conic  # cvxpy takes a second to import, so only when it is needed

    name = conic.checked_solver("CLARABEL" if solver is None else solver)
    yield partial(conic.whole, solver=name)
    if solver is not None:
        yield partial(newton, method=conic.stepwise(name))
