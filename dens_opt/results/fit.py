"""The result of a solve."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from ..arrays import Array, Interval
from ..bases.spline import LogSpline, Spline
from ..densities.density import Density
from ..densities.kinds import density_of
from ..inference import questions
from ..inference.automatic import KnotsAtData
from ..inference.bootstrap import REPLICATES, Bootstrap, bootstrap
from ..inference.estimator import Estimator
from ..solve.refine import Result
from ..terms.functional import Functional
from ..terms.statement import Statement
from ..terms.support import Support
from ..terms.term import Constraint
from .display import Display
from .duals import Dual, duals, idle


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

    def __post_init__(self) -> None:
        density = self.density
        density._require_logarithms(self.problem, density._space.base)
        density._space.require_resolved(density._coefficients)

    @classmethod
    def _of(cls, problem: Statement, result: Result) -> Self:
        check = result.check
        space = result.discretization.space
        coefficients = check.coefficients / space.sizes
        coefficients.flags.writeable = False
        return cls(
            density_of(space, check.coefficients.copy(), check.finer.grid.edges),
            check.value,
            "optimal" if result.proven else "locally_optimal",
            result.gap + result.discretization.cost_of_margins(result.prices),
            check.violation,
            coefficients,
            problem,
            tuple(duals(result)),
        )

    @classmethod
    def _extending(cls, fit: "Fit", *more: Any) -> Self:
        return cls(*(getattr(fit, each.name) for each in fields(Fit)), *more)

    def _idling(self, problem: Statement) -> Self:
        """As the fit of a problem with further constraints, which it meets at no price."""
        known = dict(zip(self.problem.constraints, self._duals, strict=True))
        duals = tuple(known[c] if c in known else idle(c) for c in problem.constraints)
        return replace(self, problem=problem, _duals=duals)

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

    @np.errstate(all="ignore")
    def standard_error(
        self, functional: Functional, method: str | None = None, rng: Any = None
    ) -> float:
        """How much the functional's value varies from sample to sample.

        method: "delta" or "bootstrap". By default the first, unless an inequality binds.
        """
        return questions.standard_error(self._estimator, functional, method, rng)

    @np.errstate(all="ignore")
    def interval(
        self,
        functional: Functional,
        level: float = 0.95,
        method: str | None = None,
        rng: Any = None,
    ) -> Interval:
        """A confidence interval (lower, upper), within the range that the functional can have.

        method: "delta", "bootstrap" or "profile". The default is valid for this fit.
        """
        return questions.interval(self._estimator, functional, level, method, rng)

    @np.errstate(all="ignore")
    def band(
        self,
        x: Any,
        level: float = 0.95,
        method: str | None = None,
        simultaneous: bool = False,
        rng: Any = None,
    ) -> tuple[Any, Any]:
        """Confidence limits (lower, upper) for the pdf: at each x alone, or at all of them."""
        return questions.band(self._estimator, x, level, method, simultaneous, rng)

    @np.errstate(all="ignore")
    def bootstrap(
        self, replicates: int = REPLICATES, rng: Any = None, n_jobs: int | None = None
    ) -> Bootstrap:
        """Fits to resampled data, to ask for several intervals and bands. `n_jobs` is joblib's."""
        return bootstrap(self._estimator, replicates, rng, n_jobs)

    @cached_property
    def _estimator(self) -> Estimator:
        basis = self.problem.basis
        if isinstance(basis, Spline | LogSpline) and basis.searched:
            return KnotsAtData(basis, self.problem, self.density)
        return Estimator(self.problem, self.density)
