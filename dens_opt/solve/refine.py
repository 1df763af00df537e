"""Solve on a grid, check off the grid, refine, and repeat."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..errors import ConvergenceError
from ..grid.requirement import TOLERANCE
from ..program.program import Outcome, Program, Solution
from .diagnosis import infeasible, raise_if_impossible, raise_if_unbounded
from .discretization import Check, Discretization

Solver = Callable[[Program, Array, Solution | None], Solution]

MAX_ROUNDS = 60
MAX_CELLS = 20_000
ACCURATE = 1e-9
# Once refining no longer helps, a result passes within the documented limits.
PATIENCE, PASSABLE_VIOLATION, PASSABLE_ERROR = 3, 1e-7, 1e-7
ENORMOUS = 1e10  # coefficients


@dataclass(frozen=True)
class Result:
    """A solution that has passed the check."""

    discretization: Discretization
    solution: Solution
    check: Check
    proven: bool

    @property
    def prices(self) -> list[Array]:
        """The multipliers of each condition, in the objective's own units."""
        problem = self.discretization
        return problem.program.split(self.solution.multipliers * problem.value.unit)

    @property
    def gap(self) -> float:
        problem = self.discretization
        # A floor costs what the multipliers of its rows, which come second, say.
        held_up = problem.floor and problem.floor * self.prices[1].sum()
        return (self.solution.gap + self.check.error) * problem.value.unit + held_up


def refine(discretization: Discretization, solver: Solver) -> Result:
    raise_if_impossible(discretization)
    solution, start, setbacks = None, discretization.guess, 0
    passed: list[Result] = []
    history: list[Solution] = []
    for _ in range(MAX_ROUNDS):
        if discretization.grid.edges.size > MAX_CELLS:
            break
        program = discretization.program
        solution = solver(program, discretization.guess, solution)
        history.append(solution)
        if solution.outcome is Outcome.UNFINISHED:
            raise_if_unbounded(discretization, history)
        if solution.beyond is not None:
            moved = replace(discretization, guess=solution.coefficients)
            discretization = moved.covering(solution.beyond)
            continue
        check = discretization.check(solution)
        if solution.outcome is Outcome.INFEASIBLE and not check.error > 1e-6 * solution.price:
            error = infeasible(discretization, solution)
            if error.proven or len(history) == 1 or setbacks == PATIENCE:
                raise error
            # A coarse grid may have let a local search into a trap; the finer one may not.
            discretization, solution = replace(check.finer, guess=start), None
            setbacks += 1
            continue
        # A cell that is emptying never gets there: its result counts, with its gap.
        emptying = solution.size > ENORMOUS and solution.gap < 1e-3
        solved = emptying or (solution.outcome is Outcome.SOLVED and solution.gap < 1e-6)
        if solved and check.violation <= PASSABLE_VIOLATION and check.error <= PASSABLE_ERROR:
            proven = program.certifies(solution.multipliers)
            proven &= not (discretization.model.guessed or discretization.floor)
            passed.append(Result(discretization, solution, check, proven))
            if len(passed) > PATIENCE or (check.violation <= TOLERANCE and check.error <= ACCURATE):
                break
        if solution.outcome is Outcome.FAILED:
            if not check.error > ACCURATE or not np.isfinite(check.coefficients).all():
                break
            solution = None
        if np.isfinite(check.coefficients).all():
            discretization = check.finer
        else:
            discretization = replace(discretization, grid=check.finer.grid)
    if passed:
        return passed[-1]
    raise ConvergenceError(
        f"no density that passes the check was found in {discretization.space.description}. "
        "Constraints that barely hold together can cause this, as can a basis with far more "
        "functions than the data determine: try wider bounds, fewer cells or a smoothness bound"
    )
