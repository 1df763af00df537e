"""A basis, an objective and constraints."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from .bases.basis import Basis, Setting
from .bases.spline import LogSpline, Spline
from .errors import ConvergenceError, InfeasibleError, UnboundedError
from .grid.space import Space
from .results.fit import Fit
from .solve import conflict, routes
from .solve.discretization import Discretization
from .solve.search import search
from .terms.functional import Functional
from .terms.statement import Statement
from .terms.support import Support
from .terms.term import Constraint, Term

if TYPE_CHECKING:
    from .results.cvxpy_form import CvxpyForm

RICH_CELLS = 80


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
        try:
            return Fit.of(self, search(self._discretization(), solver))
        except InfeasibleError as error:
            raise self._explained(error) from None
        except (UnboundedError, ConvergenceError) as error:
            # Mass also runs off, or a solver stalls, in search of what does not exist.
            anywhere = conflict.feasibility(self)
            if anywhere is not None and not anywhere.feasible:
                raise conflict.no_distribution(self) from None
            in_basis = partial(self._optimum, self._space(self.basis, self._setting()))
            if isinstance(error, UnboundedError) and conflict.clashes(self.constraints, in_basis):
                raise self._explained(InfeasibleError("", self.constraints, proven=False)) from None
            raise

    def _explained(self, error: InfeasibleError) -> InfeasibleError:
        setting = self._setting()
        marks = np.append(self.all_landmarks(), setting.extent())
        rich = (LogSpline if np.isinf(self.support()).any() else Spline)(cells=RICH_CELLS)
        richer = self._space(rich, replace(setting, data=np.empty(0), landmarks=marks))
        space = self._space(self.basis, setting)
        optima = partial(self._optimum, space), partial(self._optimum, richer)
        return conflict.explain(self, error, space.description, *optima)

    def _optimum(
        self, space: Space, objective: Functional, constraints: Sequence[Constraint]
    ) -> float:
        if objective is conflict.NOTHING and not space.log and self.data().size:
            objective = self.objective  # A likelihood is a constraint too: no zero at a datum.
        supports = [c for c in self.constraints if isinstance(c, Support)]
        first = Discretization.first(space, Statement(objective, [*supports, *constraints]))
        return search(first, None).check.value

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

    def _setting(self) -> Setting:
        data = self.data()
        landmarks = self.all_landmarks() if data.size < 2 else np.empty(0)
        return Setting(self.support(), data, landmarks, self.lattice())

    @staticmethod
    def _space(basis: Basis, setting: Setting) -> Space:
        space = basis.space(setting)
        space.lattice = setting.lattice
        return space

    def _discretization(self) -> Discretization:
        space = self._space(self.basis, self._setting())
        self.require_data_within(space.support, f"the span of {self.basis},")
        return Discretization.first(space, self)

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{'over':12}{self.basis}"
