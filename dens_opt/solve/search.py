"""Branch and bound over constraints that are unions of convex ones, such as an unknown mode."""

import heapq
import itertools
from collections.abc import Sequence
from dataclasses import replace

from ..errors import ConvergenceError, InfeasibleError
from ..grid.measured import Measured
from ..terms.term import Constraint
from . import routes
from .discretization import Discretization
from .refine import Result

MAX_NODES = 500


def search(first: Discretization, solver: str | None) -> Result:
    """Best bound first, so the first relaxation whose solution satisfies everything is the best."""
    constraints = first.constraints
    queue: list[tuple[float, int, Result]] = []
    order, proven = itertools.count(), True
    nodes: list[Sequence[Constraint]] = [constraints]
    clashing: set[int] = set()
    while next(order) < MAX_NODES:
        for node in nodes:
            try:
                result = routes.solve(first.under(node), solver)
            except InfeasibleError as error:
                if node is constraints:
                    raise
                proven &= error.proven
                clashing |= {place for place, c in enumerate(node) if c in error.conflict}
            else:
                heapq.heappush(queue, (-result.check.value, next(order), result))
        if not queue:
            conflict = [constraints[place] for place in sorted(clashing)]
            raise InfeasibleError(
                f"no density was found that satisfies {conflict}", conflict, proven
            )
        result = heapq.heappop(queue)[2]
        nodes = _branches(result)
        if not nodes:
            proven &= all(other.proven for _, _, other in queue)
            return replace(result, proven=proven and result.proven)
    raise ConvergenceError(f"the search did not end within {MAX_NODES} solves: give the mode")


def _branches(result: Result) -> list[Sequence[Constraint]]:
    problem = result.discretization
    model = Measured(problem.space, problem.grid, result.check.coefficients)
    for place, constraint in enumerate(problem.constraints):
        if branches := constraint.branches(model):
            before, after = problem.constraints[:place], problem.constraints[place + 1 :]
            return [(*before, branch, *after) for branch in branches]
    return []
