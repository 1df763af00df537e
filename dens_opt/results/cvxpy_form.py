"""A problem handed over to cvxpy, and the way back to a `Fit`."""

from dataclasses import replace
from typing import NoReturn

import cvxpy as cp
import numpy as np

from ..arrays import Array, dense
from ..bases.basis import Basis, Setting
from ..bases.spline import LogSpline, Spline
from ..errors import ConvergenceError, InfeasibleError, UnboundedError
from ..grid.model import Model
from ..program.expression import Expression, apply
from ..program.integrands import SQUARE
from ..program.point import Point
from ..program.program import Outcome, Solution
from ..searches.dispatch import best_result, discretized, nominal_space
from ..solve import conic, routes
from ..solve.discretization import Discretization
from ..solve.refine import Result
from ..terms.functional import Functional
from ..terms.statement import Statement
from ..terms.term import ANY_DIMENSION, Term
from .fit import Fit

REFINEMENTS = 3
NEAR = 1e-6  # to the optimal value, in its unit
LARGEST_REPAIR = 1e-2  # of the largest coefficient


def hand_over(basis: Basis, statement: Statement) -> "CvxpyForm":
    first = discretized(basis, nominal_space(basis, statement), statement)
    if nonconvex := first.nonconvex():
        raise ValueError(_why_not_convex(nonconvex[0], basis, first))
    try:
        result = best_result(basis, statement, None)
    except (InfeasibleError, UnboundedError):
        # A problem without a solution is worth reading too, for cvxpy's certificate.
        return CvxpyForm(statement, first, None)
    if first.space.log and result.solution.multipliers[0] < -1e-9:
        raise ValueError(
            f"the mass is not convex in {basis}, and with these terms relaxing it to at most 1 is "
            "not exact: use Spline(), where it is linear, or call solve()"
        )
    return CvxpyForm(statement, result.discretization, result)


def _why_not_convex(term: Term, basis: Basis, first: Discretization) -> str:
    space = first.space
    said = f"{term.name} is not convex in {basis}, so cvxpy cannot take the problem whole"
    if space.dimension > 1:
        return f"{said}. solve() handles it as it is"
    span = tuple(space.units.user(space.edges[[0, -1]]))
    other = (Spline if space.log else LogSpline)(span=span)
    statement = Statement(first.objective, first.statement.beyond_support())
    elsewhere = Discretization.first(
        other.space(Setting(span, np.empty(0), np.empty(0))), statement
    )
    remedy = f"it would be in {type(other).__name__}()"
    if any(term is each for each in elsewhere.nonconvex()):
        remedy = "nor is it in any other basis, Spline() or LogSpline()"
    return f"{said}; {remedy}. solve() handles it as it is"


class CvxpyForm:
    """`problem` is a `cvxpy.Problem` in the variable `coefficients`, to read, extend and solve.

    Its value is in the user's units. In a log basis the mass is relaxed to at most 1.
    """

    def __init__(
        self, statement: Statement, discretization: Discretization, optimum: Result | None
    ) -> None:
        self._statement, self._discretization, self._optimum = statement, discretization, optimum
        value = discretization.value
        self.coefficients = cp.Variable(discretization.guess.size, name="u")
        self._conic = conic.Conic.of(
            discretization.program, self.coefficients, value.unit, float(value.offset[0])
        )
        self.problem = self._conic.problem

    @np.errstate(all="ignore")
    def fit(self, problem: cp.Problem | None = None) -> Fit:
        """The `Fit` of the solution that cvxpy left in `coefficients`.

        problem: the problem that you solved, if you added constraints. They are then kept while
            the grid is refined. Without it, a solution that fails between the grid's points moves
            to the nearest one that holds, which can disturb added constraints by as much.
        """
        solved = self.problem if problem is None else problem
        if self.coefficients.value is None or (problem is not None and problem.status is None):
            raise ValueError(
                "the coefficients have no value: solve the cvxpy problem first, and see that its "
                "status is optimal"
            )
        own = {constraint.id for constraint in self._conic.problem.constraints}
        if not own <= {constraint.id for constraint in solved.constraints}:
            raise ValueError(
                "a Fit meets all of the problem's constraints, so keep those of `.problem`: to "
                "drop one, leave it out of the Problem"
            )
        added = [constraint for constraint in solved.constraints if constraint.id not in own]
        grid, optimum = self._discretization, self._optimum
        solution = self._conic.solution(grid.value.unit)
        best = optimum.check.value if optimum else np.nan
        if added and solved.objective is self._conic.problem.objective:
            name = solved.solver_stats.solver_name
            for _ in range(REFINEMENTS):
                finer = grid.check(solution).finer
                again = conic.whole(
                    finer.program, finer.guess, None, name, self.coefficients, added
                )
                if again.outcome is not Outcome.SOLVED:
                    break
                grid, solution = finer, again
            best = _value(grid, solution)
        force = _outside_force(grid, solution)
        if optimum and not added and abs(best - _value(grid, solution)) <= NEAR * grid.value.unit:
            # The problem's own optimum has its own prices, whatever multiple of it cvxpy was given.
            solution, force = replace(solution, multipliers=optimum.solution.multipliers), 0 * force
        result = _repaired(grid, solution, force, best)
        return (Fit if result.proven and not added else _Extended)._of(self._statement, result)


class _Extended(Fit):
    @property
    def _estimator(self) -> NoReturn:
        raise ValueError(
            "this fit depends on changes made in cvxpy, which cannot be repeated for other data: "
            "write them as terms"
        )


def _value(grid: Discretization, solution: Solution) -> float:
    return float(Point(solution.coefficients).value(grid.value)[0])


def _repaired(grid: Discretization, solution: Solution, force: Array, best: float) -> Result:
    """The nearest density that passes the check; optimal if its value is near `best`."""
    found, constraints = solution.coefficients, grid.constraints
    if np.abs(force).max() > 1e-4:
        constraints += (_Along(force, found) == 0,)
    nearest = Discretization.first(grid.space, Statement(-_Distance(found), constraints))
    start = grid.program.normalize(found, grid.program.mass(found))
    start = 0.999 * start + 0.001 * nearest.guess
    check = routes.solve(replace(nearest, guess=start), None).check
    if np.abs(check.coefficients - found).max() > LARGEST_REPAIR * np.abs(found).max():
        raise ConvergenceError(
            "cvxpy's solution is far from any density that satisfies the constraints (its mass "
            f"is {grid.program.mass(found):.6g}): if you added constraints, pass your problem "
            "to fit(), and in a log basis add only those that leave the mass at 1"
        )
    value = grid.measured_value(check.coefficients)
    shortfall = abs(best - value) / grid.value.unit
    proven = bool(shortfall <= NEAR)
    solution = replace(solution, gap=max(solution.gap, shortfall))
    return Result(grid, solution, replace(check, value=value), proven)


def _outside_force(grid: Discretization, solution: Solution) -> Array:
    """What added constraints contribute to the optimality conditions."""
    point = Point(solution.coefficients)
    terms = grid.program.lagrangian(solution.multipliers)
    return np.sum([weights @ dense(point.jacobian(each)) for weights, each in terms], axis=0)


class _Distance(Functional):
    dimensions = ANY_DIMENSION

    def __init__(self, target: Array) -> None:
        self.target = target

    def express(self, model: Model) -> Expression:
        moves = model.affine(np.eye(self.target.size)) - self.target
        return apply(SQUARE, moves).total(np.ones(self.target.size))

    def __repr__(self) -> str:
        return "the distance from cvxpy's solution"


class _Along(Functional):
    dimensions = ANY_DIMENSION

    def __init__(self, direction: Array, target: Array) -> None:
        self.direction, self.target = direction / np.abs(direction).max(), target

    def express(self, model: Model) -> Expression:
        return model.affine(self.direction[None, :]) - float(self.direction @ self.target)

    def __repr__(self) -> str:
        return "the added cvxpy constraints"
