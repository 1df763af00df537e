"""The result of a solve."""

from dataclasses import dataclass, field
from typing import Any, Literal

from ..arrays import Array
from ..solve.refine import Result
from ..terms.functional import Functional
from ..terms.statement import Statement
from ..terms.support import Support
from ..terms.term import Constraint
from .density import Density
from .discrete import density_of
from .display import Display
from .duals import Dual, duals


@dataclass(frozen=True, eq=False)
class Fit(Display):
    """A density that has passed the check, and what the solve learnt about it."""

    density: Density
    value: float
    """The objective at the density."""
    status: Literal["optimal", "locally_optimal"]
    """"optimal" only with a proof that no density of the basis is better by more than `gap`."""
    gap: float
    """An estimate of how much the value could still rise, in the objective's units."""
    violation: float
    """The worst relative violation of any constraint, between the grid's points too."""
    coefficients: Array = field(repr=False)
    """u, for the basis functions of the standardized variable."""
    problem: Any = field(repr=False)
    """The `Problem` that was solved."""
    _duals: tuple[Dual, ...] = field(repr=False)

    @staticmethod
    def of(problem: Statement, result: Result) -> "Fit":
        check = result.check
        coefficients = check.coefficients.copy()
        coefficients.flags.writeable = False
        return Fit(
            density_of(result.discretization.space, coefficients, check.finer.grid.edges),
            check.value,
            "optimal" if result.proven else "locally_optimal",
            result.gap,
            check.violation,
            coefficients,
            problem,
            tuple(duals(result)),
        )

    def dual(self, constraint: Constraint) -> Any:
        """d(optimal value) / d(bound), in the user's units, whichever way the bound was written.

        A number for a bound on a functional (of the side that binds, for `.between`), an array
        for `SampleMoments`, and a `Measure` for a constraint that holds at every x.
        """
        if isinstance(constraint, Support):
            raise ValueError(f"{constraint.name} defines the basis's domain, and has no dual")
        for stated, dual in zip(self.problem.constraints, self._duals, strict=True):
            if stated is constraint or stated.stands_for is constraint:
                return dual
        raise ValueError(
            f"{constraint} is not a constraint of this problem: pass the very object that the "
            "problem was given"
        )

    def evaluate(self, functional: Functional) -> float:
        """The value of any functional at the fitted density."""
        return self.density.evaluate(functional)
