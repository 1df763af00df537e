"""Branch and bound over constraints that are unions of convex ones, such as an unknown mode."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from operator import is_

import numpy as np

from ..arrays import Array
from ..errors import ConvergenceError, InfeasibleError, UnboundedError
from ..grid.measured import Measured
from ..terms.term import Constraint
from . import routes
from .discretization import Discretization
from .newton import newton
from .refine import Result

MAX_SOLVES = 500
TIE = 1e-9  # A branch that is no better than this is not worth solving.

Node = Sequence[Constraint]


@dataclass(order=True)
class _Branch:
    loss: float
    """Minus the value of its relaxation or, until that is solved, of its parent's."""
    node: Node = field(compare=False)
    proven: bool = field(compare=False)
    """Whether that value is sure to bound it."""
    result: Result | None = field(default=None, compare=False)


def search(first: Discretization, solver: str | None) -> Result:
    """Best bound first, so the first relaxation whose solution satisfies everything is the best."""
    cases = product(*(constraint.cases(first.space) for constraint in first.constraints))
    queue = [_Branch(-np.inf, node, True) for node in cases]
    failures: list[tuple[Node, Exception]] = []
    relaxations: routes.Relaxations = {}
    solves = 0
    while queue and solves < MAX_SOLVES:
        best = heapq.heappop(queue)
        if best.result is None:
            solves += 1
            same = all(map(is_, best.node, first.constraints))
            try:
                found = _solved(
                    first if same else first.under(best.node), best, solver, relaxations
                )
            except (InfeasibleError, ConvergenceError) as error:
                failures.append((best.node, error))
                continue
        elif not (found := _children(best, best.result)):
            rivals = [*queue, *(error for _, error in failures)]
            proven = best.proven and all(getattr(rival, "proven", False) for rival in rivals)
            return replace(best.result, proven=proven)
        for branch in found:
            heapq.heappush(queue, branch)
    if queue:
        raise ConvergenceError(f"the search did not end within {MAX_SOLVES} solves: give the mode")
    raise _combined(first.constraints, failures)


def _solved(
    problem: Discretization, branch: _Branch, solver: str | None, relaxations: routes.Relaxations
) -> list[_Branch]:
    """The branch with its result or, if it runs away to what they rule out, its own branches."""
    try:
        result = routes.solve(problem, solver, relaxations)
    except (ConvergenceError, UnboundedError):
        if any(constraint.is_union for constraint in problem.constraints) and (
            nodes := _branches(problem, newton(problem.program, problem.guess).coefficients)
        ):
            return [replace(branch, node=node) for node in nodes]
        raise
    return [_Branch(-result.check.value, branch.node, result.proven, result)]


def _children(branch: _Branch, result: Result) -> list[_Branch]:
    loss = branch.loss + TIE * result.discretization.value.unit
    nodes = _branches(result.discretization, result.check.coefficients)
    return [_Branch(loss, node, branch.proven) for node in nodes]


def _branches(problem: Discretization, coefficients: Array) -> list[Node]:
    model = Measured(problem.space, problem.grid, coefficients)
    for place, constraint in enumerate(problem.constraints):
        if branches := constraint.branches(model):
            before, after = problem.constraints[:place], problem.constraints[place + 1 :]
            return [(*before, branch, *after) for branch in branches]
    return []


def _combined(constraints: Node, failures: list[tuple[Node, Exception]]) -> Exception:
    """Why no branch has a solution."""
    clashes = [(node, error) for node, error in failures if isinstance(error, InfeasibleError)]
    if len(failures) == 1 or len(clashes) < len(failures):
        return min((error for _, error in failures), key=lambda e: isinstance(e, InfeasibleError))
    conflict = [
        constraint
        for place, constraint in enumerate(constraints)
        if any(node[place] in error.conflict for node, error in clashes)
    ]
    proven = all(error.proven for _, error in clashes)
    return InfeasibleError(f"no density was found that satisfies {conflict}", conflict, proven)
