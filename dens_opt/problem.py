"""A basis, an objective and constraints."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .bases.basis import Basis, Setting
from .bases.spline import LogSpline, Spline
from .errors import InfeasibleError, UnboundedError
from .grid.space import Space
from .results.fit import Fit
from .solve import routes
from .solve.discretization import Discretization
from .solve.refine import Result
from .solve.search import search
from .terms.functional import Functional
from .terms.statement import Statement
from .terms.support import Support
from .terms.term import Constraint, Term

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
        return Fit.of(self, self._result(solver))

    @np.errstate(all="ignore")
    def to_cvxpy(self) -> CvxpyForm:
        """The same problem in cvxpy, on the grid that solving it needed.

        Raises `ValueError` if it is not convex, and names the term.
        """
        from .results.cvxpy_form import CvxpyForm

        first = self._discretization()
        if nonconvex := first.nonconvex():
            raise ValueError(self._why_not_convex(nonconvex[0], first.space))
        try:
            result = routes.solve(first, None)
        except (InfeasibleError, UnboundedError):
            # A problem without a solution is worth reading too, for cvxpy's certificate.
            return CvxpyForm(self, first, np.nan)
        if first.space.log and result.solution.multipliers[0] < -1e-9:
            raise ValueError(
                f"the mass is not convex in {self.basis}, and with these terms relaxing it to at "
                "most 1 is not exact: use Spline(), where it is linear, or call solve()"
            )
        return CvxpyForm(self, result.discretization, result.check.value)

    def _why_not_convex(self, term: Term, space: Space) -> str:
        span = tuple(space.units.user(space.edges[[0, -1]]))
        other = (Spline if space.log else LogSpline)(span=span)
        terms = self.objective, [c for c in self.constraints if not isinstance(c, Support)]
        setting = Setting(span, np.empty(0), np.empty(0))
        elsewhere = Discretization.first(other.space(setting), Statement(*terms)).nonconvex()
        remedy = f"it would be in {type(other).__name__}()"
        if any(term is each for each in elsewhere):
            remedy = "nor is it in any other basis, Spline() or LogSpline()"
        return (
            f"{term.name} is not convex in {self.basis}, so cvxpy cannot take the problem whole; "
            f"{remedy}. solve() handles it as it is"
        )

    def _discretization(self) -> Discretization:
        data = self.data()
        landmarks = self.all_landmarks() if data.size < 2 else np.empty(0)
        space = self.basis.space(Setting(self.support(), data, landmarks, self.lattice()))
        space.lattice = self.lattice()
        self.require_data_within(space.support, f"the span of {self.basis},")
        return Discretization.first(space, self)

    def _result(self, solver: str | None) -> Result:
        first = self._discretization()

        def solve(constraints: Sequence[Constraint]) -> Result:
            return routes.solve(first.under(constraints), solver)

        return search(self.constraints, solve)

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{'over':12}{self.basis}"
