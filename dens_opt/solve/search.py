"""Branch and bound over constraints that are unions of convex ones, such as an unknown mode."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import product
from operator import is_

import numpy as np

from ..arrays import Array
from ..errors import ConvergenceError, InfeasibleError, UnboundedError
from ..grid.measured import Measured
from ..grid.requirement import TOLERANCE
from ..program.program import Outcome
from ..terms.term import Constraint
from . import conflict, routes
from .discretization import Discretization
from .newton import MAX_PRICE, newton
from .refine import Draft, Drafts, Result
from .starts import Hints, Relaxations

MAX_SOLVES = 500
TIE = 1e-9  # A branch that is no better than this is not worth solving.
ROUGH = 1e-2  # the violation and the error below which a draft says something of the result
SETTLED = 1e-4  # a gap
STRAINED = 1e6  # a price of violation that constraints seldom need if they can hold together
TRAPS = 3  # after which a branch waits until no other is left

Node = Sequence[Constraint]


@dataclass(order=True)
class _Branch:
    loss: float
    """Minus a ceiling on its value: at first its parent's, and at last its relaxation's value."""
    node: Node = field(compare=False)
    proven: bool = field(compare=False)
    """Whether that ceiling is sure."""
    work: Drafts[Result | list[Node]] = field(compare=False)
    latest: Draft | None = field(default=None, compare=False)
    """What it can be split by."""
    traps: int = field(default=0, compare=False)


def search(first: Discretization, solver: str | None) -> Result:
    """Best bound first, so the first relaxation whose solution satisfies everything is the best.

    Only the leading branch is refined, a round at a time, so most are split or left while rough.
    """
    return _Search(first, solver).run()


class _Search:
    def __init__(self, first: Discretization, solver: str | None) -> None:
        self.first, self.solver, self.count = first, solver, 0
        self.queue: list[_Branch] = []
        self.failures: list[tuple[Node, Exception]] = []
        self.relaxations: Relaxations = {}
        self.require_possible = cache(
            partial(conflict.require_possible, first.statement, first.space.support)
        )

    def run(self) -> Result:
        first = self.first
        self._add(product(*(each.cases(first.space) for each in first.constraints)), -np.inf, True)
        while self.queue:
            best = heapq.heappop(self.queue)
            if best.latest and (nodes := _children(best.latest)):
                loss = best.loss + TIE * first.value.unit
                self._add(nodes, loss, best.proven, [best.latest.check.coefficients])
            elif isinstance(best.latest, Result):
                rivals = [*self.queue, *(error for _, error in self.failures)]
                proven = best.proven and all(getattr(rival, "proven", False) for rival in rivals)
                return replace(best.latest, proven=proven)
            else:
                self._advance(best)
        raise _combined(first.constraints, self.failures)

    def _add(
        self, nodes: Iterable[Node], loss: float, proven: bool, near: Sequence[Array] = ()
    ) -> None:
        for node in nodes:
            heapq.heappush(self.queue, _Branch(loss, node, proven, self._work(node, near)))

    def _work(self, node: Node, near: Sequence[Array]) -> Drafts[Result | list[Node]]:
        """Towards its result or, if it runs away to what they rule out, its own branches."""
        same = all(map(is_, node, self.first.constraints))
        problem, self.count = self.first if same else self.first.under(node), self.count + 1
        try:
            return (yield from routes.solving(problem, self.solver, Hints(self.relaxations, near)))
        except (ConvergenceError, UnboundedError):
            if any(constraint.is_union for constraint in node) and (
                nodes := _branches(problem, newton(problem.program, problem.guess).coefficients)
            ):
                return nodes
            raise

    def _advance(self, branch: _Branch) -> None:
        if self.count > MAX_SOLVES:
            raise ConvergenceError(
                f"the search did not end within {MAX_SOLVES} solves: give the mode"
            )
        try:
            found: Draft | list[Node] = next(branch.work)
        except StopIteration as end:
            found = end.value
        except (InfeasibleError, ConvergenceError) as error:
            self.failures.append((branch.node, error))
            return
        if isinstance(found, list):
            self._add(found, branch.loss, branch.proven)
        else:
            heapq.heappush(self.queue, self._after(branch, found))

    def _after(self, branch: _Branch, found: Draft) -> _Branch:
        if isinstance(found, Result):
            return replace(branch, loss=-found.check.value, proven=found.proven, latest=found)
        outcome, branch = found.solution.outcome, replace(branch, latest=None)
        if outcome is Outcome.STUCK or found.solution.price >= STRAINED:
            self.require_possible()
        if outcome in (Outcome.INFEASIBLE, Outcome.STUCK):
            branch = replace(branch, traps=branch.traps + (not found.discretization.floor))
            return branch if branch.traps < TRAPS else replace(branch, loss=np.inf, proven=False)
        if not (found.check.violation < ROUGH and found.check.error < ROUGH):
            return branch
        # While a cell empties, the value has settled many rounds before the coefficients do.
        settled = outcome is Outcome.SOLVED or found.solution.gap < SETTLED
        if settled and found.solution.price < MAX_PRICE:
            branch = replace(branch, loss=-found.ceiling, proven=found.is_certified)
        return replace(branch, latest=found)


def _children(found: Draft) -> list[Node]:
    """A draft is split only for what is plainly more than its own roughness."""
    check = found.check
    tolerance = TOLERANCE if isinstance(found, Result) else max(100 * check.violation, ROUGH)
    return _branches(check.finer, check.coefficients, tolerance)


def _branches(
    problem: Discretization, coefficients: Array, tolerance: float = TOLERANCE
) -> list[Node]:
    model = Measured(problem.space, problem.grid, coefficients)
    for place, constraint in enumerate(problem.constraints):
        if branches := constraint.branches(model, tolerance):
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
