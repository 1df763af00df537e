"""The error that tells the user most, found by solving smaller problems."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..bases.basis import Basis
from ..bases.spline import LogSpline, Spline
from ..errors import ConvergenceError, InfeasibleError
from ..grid.space import Space
from ..solve import conflict
from ..solve.discretization import Discretization
from ..solve.search import search
from ..terms.functional import NOTHING, Functional
from ..terms.statement import Statement
from ..terms.term import Constraint
from .dispatch import nominal_space, setting_of

RICH_CELLS = 80


def explained(basis: Basis, statement: Statement, error: Exception) -> Exception:
    """Mass also runs off, or a solver stalls, in search of what does not exist."""
    if statement.dimension > 1:
        return error
    anywhere = conflict.feasibility(statement)
    if anywhere is not None and not anywhere.feasible:
        return conflict.no_distribution(statement)
    if not isinstance(error, InfeasibleError) and (notes := statement.notes(statement.support())):
        error = type(error)(f"{error}. {' '.join(notes)}")
    if isinstance(error, ConvergenceError):
        return error
    space = nominal_space(basis, statement)
    in_basis = partial(_optimum, statement, space)
    if not isinstance(error, InfeasibleError):
        if not conflict.clashes(statement.constraints, in_basis):
            return error
        error = InfeasibleError("", statement.constraints, proven=False)
    setting = setting_of(statement)
    marks = np.append(statement.all_landmarks(), setting.extent())
    rich = (LogSpline if np.isinf(setting.support).any() else Spline)(cells=RICH_CELLS)
    richer = partial(
        _optimum, statement, rich.space(replace(setting, data=np.empty(0), landmarks=marks))
    )
    return conflict.in_basis(
        statement, error, space.description, in_basis, richer, anywhere is not None
    )


def _optimum(
    statement: Statement, space: Space, objective: Functional, constraints: Sequence[Constraint]
) -> float:
    if objective is NOTHING and not space.log and statement.data().size:
        objective = statement.objective  # A likelihood is a constraint too: no zero at a datum.
    supports = statement.supports()
    first = Discretization.first(space, Statement(objective, [*supports, *constraints]))
    return search(first, None).check.value
