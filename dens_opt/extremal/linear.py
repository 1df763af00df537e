"""A linear program, handed straight to HiGHS: `linprog` takes five times as long to set one up."""

from typing import NamedTuple

import highspy
import numpy as np

from ..arrays import Array, Matrix
from ..errors import ConvergenceError

Status = highspy.HighsModelStatus
DUAL, PRIMAL = 1, 4  # simplex methods
# HiGHS now and then gives up at its tightest; a looser dual still yields a valid bound.
ATTEMPTS = ((1e-10, DUAL), (1e-9, PRIMAL), (1e-7, DUAL), (1e-7, PRIMAL))


class Optimum(NamedTuple):
    value: float
    """Infinite if the program is unbounded or infeasible, and the rest is then empty."""
    weights: Array = np.empty(0)
    prices: Array = np.empty(0)


def maximize(gains: Array, rows: Matrix, lower: Array, upper: Array) -> Optimum:
    """The greatest gains · w over w >= 0 with lower <= rows @ w <= upper."""
    for tolerance, method in ATTEMPTS:
        highs = highspy.Highs()
        highs.setOptionValue("output_flag", False)
        highs.setOptionValue("presolve", "off")
        highs.setOptionValue("simplex_strategy", method)
        highs.setOptionValue("primal_feasibility_tolerance", tolerance)
        highs.setOptionValue("dual_feasibility_tolerance", tolerance)
        highs.addVars(gains.size, np.zeros(gains.size), np.full(gains.size, np.inf))
        highs.changeColsCost(gains.size, np.arange(gains.size), -gains)
        highs.addRows(lower.size, lower, upper, *_compressed(rows))
        highs.run()
        if (status := highs.getModelStatus()) == Status.kOptimal:
            solution = highs.getSolution()
            weights, prices = np.array(solution.col_value), -np.array(solution.row_dual)
            return Optimum(-highs.getObjectiveValue(), weights, prices)
        if status == Status.kUnbounded:
            return Optimum(np.inf)
    if status == Status.kInfeasible:
        return Optimum(-np.inf)
    raise ConvergenceError(
        f"the linear program of a bound failed: {highs.modelStatusToString(status)}"
    )


def _compressed(rows: Matrix) -> tuple[int, Array, Array, Array]:
    """The count of entries, where each row starts, and their columns and values."""
    if isinstance(rows, np.ndarray):
        height, width = rows.shape
        return rows.size, np.arange(height) * width, np.arange(rows.size) % width, rows.ravel()
    return rows.nnz, rows.indptr[:-1], rows.indices, rows.data
