"""Solve on a grid, check off the grid, refine, and repeat."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
from scipy import sparse

from ..arrays import Array
from ..errors import ConvergenceError, UnboundedError
from ..grid.requirement import TOLERANCE
from ..program.expression import Expression, apply
from ..program.integrands import SQUARE
from ..program.point import Point
from ..program.program import Outcome, Program, Solution
from .diagnosis import infeasible, raise_if_impossible, raise_if_unbounded
from .discretization import Check, Discretization
from .walls import holds_tails

Solver = Callable[[Program, Array, Solution | None], Solution]
T = TypeVar("T")

MAX_ROUNDS = 60
MAX_CELLS = 20_000
ACCURATE = 1e-9
# Once refining no longer helps, a result passes within the documented limits.
PATIENCE, PASSABLE_VIOLATION, PASSABLE_ERROR = 3, 1e-7, 1e-7
MODERATE, ENORMOUS = 1e6, 1e10  # coefficients
SHEER = 5e11  # a coefficient whose cliff can fall between the end of a cell and its nearest node
SMALL_GAP, WIDEST_GAP = 1e-3, 5e-2
TETHERS = ((1e9, 1e-2), (1e6, 1e-2), (1e5, 1.0))  # the largest coefficient, and the stiffness


@dataclass(frozen=True)
class Draft:
    """One round on the way to a result, from which a search may see that it needs no more."""

    discretization: Discretization
    solution: Solution
    check: Check

    @property
    def ceiling(self) -> float:
        """More points can only lower the grid's value, and finer cells move it by the error."""
        value, doubt = (
            self.discretization.value,
            self.solution.gap + self.solution.forgone + 2 * self.check.error,
        )
        return float(Point(self.solution.coefficients).value(value)[0] + doubt * value.unit)

    @property
    def struggles(self) -> bool:
        """Whether the solver stopped short, other than for growing coefficients."""
        growing = 10 * np.abs(self.discretization.guess).max() < self.solution.size <= ENORMOUS
        return self.solution.outcome is not Outcome.SOLVED and not growing

    @property
    def is_certified(self) -> bool:
        problem, solution = self.discretization, self.solution
        exact = not (problem.model.guessed or problem.floor)
        return (
            exact
            and solution.gap + solution.forgone < SMALL_GAP
            and problem.program.certifies(solution.multipliers)
        )


@dataclass(frozen=True)
class Result(Draft):
    """A solution that has passed the check."""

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
        return (
            self.solution.gap + self.solution.forgone + self.check.error
        ) * problem.value.unit + held_up


Drafts = Generator[Draft, None, T]


def finished(work: Drafts[T]) -> T:
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value


def refine(discretization: Discretization, solver: Solver, tether: bool = True) -> Drafts[Result]:
    """If the solver gets nowhere, it is tethered to where it has been, and the gap says so.

    That happens where the supremum is not attained, as when a cell empties or a tail flattens.
    """
    raise_if_impossible(discretization)
    result, reached = yield from _rounds(discretization.within_walls(), solver)
    tried = set()
    for size, stiffness in TETHERS if tether and result is None else ():
        anchors = [each for each in reached if np.abs(each.guess).max() < size]
        if anchors and (len(anchors), stiffness) not in tried:
            tried.add((len(anchors), stiffness))
            tethered = partial(_tethered, solver, anchors[-1].guess, stiffness)
            if result := (yield from _rounds(anchors[-1], tethered))[0]:
                break
    if result is None:
        raise ConvergenceError(
            f"no density that passes the check was found in {discretization.space.description}. "
            "Constraints that barely hold together can cause this, as can a basis with far more "
            "functions than the data determine: try wider bounds, fewer cells or a smoothness bound"
        )
    return result


def _rounds(
    discretization: Discretization, solver: Solver
) -> Drafts[tuple[Result | None, list[Discretization]]]:
    """The last result that passed, and the problems on the way to it."""
    solution, start, reached = None, discretization.guess, []
    setbacks, missed, trap = 0.0, np.inf, np.inf
    passed: list[Result] = []
    history: list[Solution] = []
    for _ in range(MAX_ROUNDS):
        if discretization.grid.edges.size > MAX_CELLS or setbacks >= PATIENCE:
            break
        solution = solver(discretization.program, discretization.guess, solution)
        history.append(solution)
        if solution.outcome is Outcome.UNFINISHED:
            _raise_if_unbounded(discretization, history)
        if solution.beyond is not None:
            discretization = discretization.covering(solution)
            setbacks += solution.size > ENORMOUS
            continue
        check = discretization.check(solution)
        yield (draft := Draft(discretization, solution, check))
        finer = check.finer.grid.edges.size > discretization.grid.edges.size
        if solution.outcome in (Outcome.INFEASIBLE, Outcome.STUCK):
            if finer and check.error > 1e-6 * solution.price:
                discretization = check.finer
                continue
            error = infeasible(discretization, solution)
            error.proven &= solution.outcome is Outcome.INFEASIBLE
            again, trap = abs(check.violation - trap) < 0.01 * trap, check.violation
            setbacks += 1
            if error.proven or len(history) == 1 or again or setbacks >= PATIENCE:
                raise error
            # A coarse grid may have let a local search into a trap; the finer one may not.
            discretization, solution = replace(check.finer, guess=start), None
            continue
        accurate = check.violation <= TOLERANCE and check.error <= ACCURATE
        if result := _passing(draft):
            passed.append(result)
            if len(passed) > PATIENCE or accurate:
                break
        elif accurate and solution.outcome is Outcome.SOLVED and solution.gap >= WIDEST_GAP:
            break
        else:
            missed, before = max(check.violation, check.error, solution.gap), missed
            setbacks += draft.struggles + 0.5 * (not missed < before / 2)
        if np.isfinite(check.value + check.violation + check.error):
            reached.append(replace(discretization, guess=check.coefficients))
        discretization = check.finer
        if solution.outcome is Outcome.FAILED:
            if not (finer and check.error > ACCURATE):
                break
            solution = None
    return passed[-1] if passed else None, reached


def _passing(draft: Draft) -> Result | None:
    discretization, solution, check = draft.discretization, draft.solution, draft.check
    # A cell that is emptying never gets there: its result counts, with its gap.
    spent = solution.size > ENORMOUS or solution.outcome is Outcome.FAILED
    emptying = solution.size > MODERATE and solution.gap < (SMALL_GAP if spent else PASSABLE_ERROR)
    solved = emptying or (solution.outcome is Outcome.SOLVED and solution.gap < WIDEST_GAP)
    if not (solved and check.violation <= PASSABLE_VIOLATION and check.error <= PASSABLE_ERROR):
        return None
    if solution.size > SHEER or _is_misscaled(discretization, check.finer):
        return None
    return Result(discretization, solution, check, draft.is_certified)


def _is_misscaled(before: Discretization, after: Discretization) -> bool:
    """A miss is relative to the size of its row at the guess, whose tails may be far heavier."""
    return before.space.log and any(
        rows.size > 100 * each.requirement.rows(after.model, each.points).size
        for each, rows in zip(before.imposed, before.rows, strict=True)
        if each.owner is not None and not each.points.size
    )


def _tethered(
    solver: Solver,
    anchor: Array,
    stiffness: float,
    program: Program,
    start: Array,
    previous: Solution | None,
) -> Solution:
    """Solve with a spring on each coefficient. Their pull measures what is left to gain."""
    extent = 1 + np.abs(anchor)
    strain = Expression(-anchor / extent, sparse.diags_array(1 / extent, format="csr"))
    energy = apply(SQUARE, strain).total(np.full(anchor.size, stiffness / 2))
    found = solver(replace(program, objective=program.objective - energy), start, previous)
    pull = stiffness * np.abs((found.coefficients - anchor) / extent).sum()
    return replace(found, gap=found.gap + 10 * pull)


def _raise_if_unbounded(discretization: Discretization, history: list[Solution]) -> None:
    """A density that breaks the constraints, between the grid's points too, shows nothing."""
    try:
        raise_if_unbounded(discretization, history)
    except UnboundedError:
        violation = discretization.check(history[-1]).violation
        # Infinite mass cannot be checked, but it breaks any bound on a moment.
        if np.isnan(violation) and holds_tails(discretization.space, discretization.statement):
            return
        if not violation > 1e-3:
            raise
