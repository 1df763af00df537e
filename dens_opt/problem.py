"""A basis, an objective and constraints."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from .bases.basis import Basis
from .errors import FAILURES
from .results.fit import Fit
from .results.latex import typeset_problem
from .searches.dispatch import best_result
from .searches.failure import explained
from .searches.smoothing import filled
from .terms.functional import Functional
from .terms.statement import Statement
from .terms.term import Constraint

if TYPE_CHECKING:
    from .results.cvxpy_form import CvxpyForm


class Problem(Statement):
    """Maximize `objective` over the densities of `basis` that satisfy `constraints`."""

    def __init__(
        self,
        basis: Basis,
        objective: Functional,
        constraints: Iterable[Constraint] | Constraint = (),
    ) -> None:
        if not isinstance(basis, Basis):
            raise TypeError(f"the basis must be one such as Spline() or LogSpline(), not {basis!r}")
        super().__init__(objective, constraints)
        self.basis = basis

    @np.errstate(all="ignore")
    def solve(self, solver: str | None = None) -> Fit:
        """A checked density, by Newton steps or through the cvxpy solver of this name.

        Raises `InfeasibleError`, `UnboundedError` or `ConvergenceError` if there is none.
        """
        problem = filled(self.basis, self)
        try:
            return Fit._of(problem, best_result(self.basis, problem, solver))
        except FAILURES as error:
            raise explained(self.basis, problem, error) from None

    @np.errstate(all="ignore")
    def to_cvxpy(self) -> CvxpyForm:
        """The same problem in cvxpy, on the grid that solving it needed.

        Raises `ValueError` if it is not convex, and names the term.
        """
        from .results.cvxpy_form import hand_over

        return hand_over(self.basis, filled(self.basis, self))

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{'over':12}{self.basis}"

    def _repr_latex_(self) -> str:
        return typeset_problem(self, self.basis)
