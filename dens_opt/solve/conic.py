"""The cvxpy route. Importing this file imports cvxpy."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np
from scipy import sparse

from ..arrays import Array
from ..program.expression import Atom, Expression
from ..program.point import Point
from ..program.program import Outcome, Program, Solution
from .quadratic import Method, Quadratic, Step, on_few_rows, without_idle

# The check asks for more digits than these solvers give by default.
# Clarabel's "inaccurate" is set to mean its usual accuracy.
_TOLERANCES = ("tol_gap_abs", "tol_gap_rel", "tol_feas")
SETTINGS: dict[str, list[dict[str, Any]]] = {
    "CLARABEL": [
        dict.fromkeys(_TOLERANCES, tight) | {f"reduced_{name}": 1e-8 for name in _TOLERANCES}
        for tight in (1e-11, 1e-8)
    ],
    "SCS": [{"eps": 1e-10, "max_iters": 20_000}],
    # OSQP gets its last digits by polishing, which cvxpy asks for, and only once it has converged.
    "OSQP": [{"eps_abs": 1e-6, "eps_rel": 1e-6, "max_iter": 20_000}],
}


def checked_solver(name: Any) -> str:
    if not isinstance(name, str) or name.upper() not in cp.installed_solvers():
        raise ValueError(f"solver must be one of cvxpy's {cp.installed_solvers()}, not {name!r}")
    return name.upper()


@dataclass(frozen=True)
class Conic:
    """A convex program in cvxpy. In a log basis its mass is relaxed to at most 1."""

    program: Program
    coefficients: cp.Variable
    problem: cp.Problem
    conditions: list[tuple[Array, Any]]
    """For each condition of the program, its finite rows and their cvxpy constraint."""

    @staticmethod
    def of(
        program: Program, coefficients: cp.Variable, scale: float = 1, shift: float = 0
    ) -> "Conic":
        """The objective is `shift + scale * program.objective`."""
        cones: list[Any] = []
        atoms: dict[Atom, Any] = {}

        def translate(expression: Expression, rows: Array) -> Any:
            result = cp.Constant(expression.offset[rows])
            if expression.matrix is not None:
                result += sparse.csr_array(expression.matrix[rows]) @ coefficients
            for weights, atom in expression.parts:
                if atom not in atoms and (vector := atom.norm_of) is not None:
                    atoms[atom] = cp.hstack(
                        [cp.norm(translate(vector, np.arange(vector.offset.size)))]
                    )
                if atom not in atoms:
                    inner = (translate(a, np.arange(a.offset.size)) for a in atom.arguments)
                    atoms[atom] = atom.integrand.conic(cp, cones, *inner)  # type: ignore[misc]
                if weights.ndim == 1:
                    result += cp.multiply(weights[rows], atoms[atom][rows])
                else:
                    result += weights[rows] @ atoms[atom]
            return result

        conditions = []
        for condition in program.conditions:
            rows = np.flatnonzero(condition.expression.offset > -np.inf)
            left = translate(condition.expression, rows)
            # With the constant on the right, the dual of an equality has the sign of that of <=.
            exact = condition.equality and not condition.expression.parts
            conditions.append((rows, left == 0 if exact else left <= 0))
        objective = cp.sum(translate(program.objective * scale + shift, np.arange(1)))
        constraints = [constraint for rows, constraint in conditions if rows.size]
        problem = cp.Problem(cp.Maximize(objective), constraints + cones)
        return Conic(program, coefficients, problem, conditions)

    def solution(self, scale: float = 1) -> Solution:
        """What cvxpy's last solve left in the variable and the constraints."""
        coefficients, point = self.coefficients.value, Point(self.coefficients.value)
        multipliers, gap = [], 0.0
        for condition, (rows, constraint) in zip(
            self.program.conditions, self.conditions, strict=True
        ):
            duals = np.zeros(condition.expression.offset.size)
            duals[rows] = 0 if constraint.dual_value is None else constraint.dual_value / scale
            slack = -point.value(condition.expression)
            gap += float(np.abs(duals[rows] * slack[rows]).sum())
            multipliers.append(np.where(condition.equality | (duals > slack), duals, 0))
        return Solution(Outcome.SOLVED, coefficients, np.concatenate(multipliers), gap)


def run(problem: cp.Problem, solver: str) -> str:
    """Solve quietly, since the result is checked afterwards. Returns cvxpy's status.

    These are the stages of `problem.solve` without its warnings, which no thread can filter
    for itself alone.
    """
    for settings in SETTINGS.get(solver, [{}]):
        with suppress(cp.SolverError):
            data, chain, inverse = problem.get_problem_data(solver, solver_opts=dict(settings))
            raw = chain.solve_via_data(problem, data, solver_opts=dict(settings))
            solution = chain.invert(raw, inverse)
            if solution.status != cp.SOLVER_ERROR:
                problem.unpack(solution)
                return str(solution.status)
    return str(cp.SOLVER_ERROR)


def whole(
    program: Program,
    start: Array,
    previous: Solution | None,
    solver: str,
    variable: cp.Variable | None = None,
    added: Sequence[Any] = (),
) -> Solution:
    """Hand a convex program to the solver at once, with any constraints added on `variable`."""
    conic = Conic.of(program, cp.Variable(start.size) if variable is None else variable)
    status = run(cp.Problem(conic.problem.objective, [*conic.problem.constraints, *added]), solver)
    if status == cp.OPTIMAL or (status == cp.OPTIMAL_INACCURATE and solver == cp.CLARABEL):
        solution = conic.solution()
        found = program.normalize(solution.coefficients, program.mass(solution.coefficients))
        if not program.resolves(found):
            return replace(solution, outcome=Outcome.UNFINISHED, coefficients=start, beyond=found)
        # A relaxed mass below 1 leaves a solution that normalizing spoils; the check tells.
        return replace(solution, coefficients=found)
    return Solution(Outcome.FAILED, start, np.zeros(sum(program.row_counts)))


def stepwise(solver: str) -> Method:
    """Hand each Newton step to the solver."""
    try:
        cp.Problem(cp.Minimize(cp.square(cp.Variable()))).get_problem_data(solver)
    except cp.SolverError:
        raise ValueError(
            f"{solver} did not solve this problem at once, and cannot take the quadratic steps "
            'that come next: use "CLARABEL", or leave out the solver'
        ) from None

    def method(problem: Quadratic) -> Step | None:
        step, rows = cp.Variable(problem.gradient.size), sparse.csr_array(problem.rows)
        exact, loose = np.flatnonzero(problem.equalities), np.flatnonzero(~problem.equalities)
        constraints = [rows[exact] @ step - problem.limits[exact] == 0]
        if loose.size:
            constraints.append(rows[loose] @ step <= problem.limits[loose])
        curvature = cp.quad_form(step, sparse.csc_array(problem.hessian), assume_PSD=True)
        model = cp.Problem(cp.Minimize(curvature / 2 + problem.gradient @ step), constraints)
        if run(model, solver) not in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            return None
        multipliers = np.empty(problem.limits.size)
        multipliers[np.append(exact, loose)] = np.hstack([c.dual_value for c in constraints])
        return step.value, without_idle(problem, step.value, multipliers)

    return partial(on_few_rows, method)
