"""Solve on a grid, check off the grid, refine, and repeat."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..errors import ConvergenceError, InfeasibleError, UnboundedError
from ..grid import quadrature
from ..grid.requirement import TOLERANCE
from ..program.program import Outcome, Program, Solution
from .discretization import Check, Discretization

Solver = Callable[[Program, Array, Solution | None], Solution]

MAX_ROUNDS = 60
MAX_CELLS = 20_000
ACCURATE = 1e-9
# Once refining no longer helps, a result passes within the documented limits.
PATIENCE, PASSABLE_VIOLATION, PASSABLE_ERROR = 3, 1e-7, 1e-7
HUGE, ENORMOUS = 1e6, 1e10  # coefficients
FAR = 1e5  # spans


@dataclass(frozen=True)
class Result:
    """A solution that has passed the check."""

    discretization: Discretization
    solution: Solution
    check: Check
    proven: bool

    @property
    def gap(self) -> float:
        return (self.solution.gap + self.check.error) * self.discretization.value.unit


def refine(discretization: Discretization, solver: Solver) -> Result:
    solution, near_misses = None, 0
    growth: list[tuple[float, float]] = []
    for _ in range(MAX_ROUNDS):
        if discretization.grid.edges.size > MAX_CELLS:
            break
        program = discretization.program
        solution = solver(program, discretization.guess, solution)
        size = float(np.abs(solution.coefficients).max())
        growth.append((size, solution.gap))
        if solution.outcome is Outcome.UNFINISHED:
            _raise_if_unbounded(discretization, solution, growth)
        if solution.beyond is not None:
            moved = replace(discretization, guess=solution.coefficients)
            discretization = moved.covering(solution.beyond)
            continue
        check = discretization.check(solution)
        if solution.outcome is Outcome.INFEASIBLE and not check.error > 1e-6 * solution.price:
            raise _infeasible(discretization, solution)
        # A cell that is emptying never gets there: its result counts, with its gap.
        solved = solution.outcome is Outcome.SOLVED or size > ENORMOUS
        if solved and check.violation <= PASSABLE_VIOLATION and check.error <= PASSABLE_ERROR:
            near_misses += 1
            if near_misses > PATIENCE or (check.violation <= TOLERANCE and check.error <= ACCURATE):
                proven = program.certifies(solution.multipliers)
                return Result(
                    discretization, solution, check, proven and not discretization.model.guessed
                )
        if solution.outcome is Outcome.FAILED:
            if not check.error > ACCURATE or not np.isfinite(check.coefficients).all():
                break
            solution = None
        if np.isfinite(check.coefficients).all():
            discretization = check.finer
        else:
            discretization = replace(discretization, grid=check.finer.grid)
    raise ConvergenceError(
        f"no density that passes the check was found in {discretization.space.description}. "
        "Constraints that barely hold together can cause this, as can a basis with far more "
        "functions than the data determine: try wider bounds, fewer cells or a smoothness bound"
    )


def _infeasible(discretization: Discretization, solution: Solution) -> InfeasibleError:
    """Name the constraints that carry the certificate."""
    multipliers = discretization.program.split(np.abs(solution.multipliers) / solution.price)
    owners = {
        each.owner
        for each, weights in zip(discretization.imposed, multipliers, strict=True)
        if each.owner is not None and weights.sum() > 1e-7
    }
    conflict = [discretization.constraints[owner] for owner in sorted(owners)]
    proven = discretization.program.certifies(solution.multipliers, weight=0)
    return InfeasibleError(
        f"{'there is' if proven else 'a local search found'} no density in "
        f"{discretization.space.description} that satisfies {' and '.join(map(str, conflict))}",
        conflict,
        proven,
    )


def _raise_if_unbounded(
    discretization: Discretization, solution: Solution, growth: list[tuple[float, float]]
) -> None:
    """Tell a value that rises for ever from one that levels off.

    While a spike sharpens, or mass moves off, each step gains as much as the last.
    """
    space, edges = discretization.space, discretization.grid.edges
    z, weights = quadrature.rule(edges)
    pdf = space.pdf(solution.coefficients, z)
    far = np.abs(z - space.edges.mean()) > FAR * np.ptp(space.edges)
    if (pdf * weights)[far].sum() > 1e-3 and np.isinf(space.support).any():
        raise UnboundedError(
            f"{discretization.objective} keeps rising as the mass moves off to infinity: "
            "state a finite Support, or bound a moment such as Variance()"
        )
    size, gap = growth[-1]
    earlier = [old_gap for old_size, old_gap in growth if old_size <= size / 300]
    if size > HUGE and earlier and gap > max(earlier[-1] / 2, 1e-8):
        raise UnboundedError(
            f"{discretization.objective} has no maximum in {space.description}: it grows without "
            f"limit as the density piles up at x = {space.units.user(z[pdf.argmax()]):.4g}. Add a "
            "smoothness bound such as FisherInformation() <= c or LogPdf(2).between(-c, c), add "
            "a shape such as Decreasing() or LogConcave(), or use fewer cells"
        )
