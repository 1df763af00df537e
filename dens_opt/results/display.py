"""How a fit shows itself: as tables and as plots."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import inputs
from ..densities.density import Density
from ..densities.joint import JointDensity
from ..terms.likelihood import LogLikelihood
from ..terms.term import Constraint, Term
from .canvas import axes
from .duals import Dual, Measure
from .empirical import Empirical, likelihoods
from .plot import Band, cdf_plot, density_plot, hazard_plot, qq_plot
from .plot_duality import measure_plot, movable, prices_plot, value_plot
from .plot_joint import contour_plot
from .summary import Table, as_html, as_text, tables


class Display:
    """The part of `Fit` that is for reading and looking at.

    Each plot draws on the matplotlib axes `ax`, or on new ones, and returns them. `data` is True
    for the fit's own, False for none, or other observations. `style` goes to the fit's line.
    """

    density: Density
    value: float
    status: str
    gap: float
    violation: float
    problem: Any
    band: Callable[..., Any]
    dual: Callable[..., Any]
    _duals: tuple[Dual, ...]
    _estimator: Any

    def summary(self) -> str:
        """The problem, its status, and each constraint with its value, slack and price."""
        return as_text(self._tables())

    def _repr_html_(self) -> str:
        return as_html(self._tables())

    def _tables(self) -> list[Table]:
        results = {
            "status": self.status,
            "primal value": f"{self.value:.10g}",
            "dual value": f"{self.value + self.gap:.10g}" + " (local)" * (self.status != "optimal"),
            "gap": f"{self.gap:.1e}",
            "violation": f"{self.violation:.1e}",
        }
        return tables(self.problem, self.density, self._duals, results)

    def _data_terms(self) -> list[Term]:
        """The terms among which the observations are found."""
        return list(self.problem.walk())

    def plot(
        self, ax: Any = None, band: Any = False, data: Any = True, pair: Any = (0, 1), **style: Any
    ) -> Any:
        """The density over a histogram of its data; in several dimensions, contours over dots.

        band: True, a level, or a dict of the keywords of `band`, to shade a confidence band.
        pair: the two axes of a joint density to show.
        """
        if isinstance(self.density, JointDensity):
            if self._shading(band):
                raise ValueError("a band cannot be shaded in several dimensions")
            return contour_plot(axes(ax), self.density, self._rows(data), pair, style)
        shading, observed = self._shading(band), self._empirical(data)
        return density_plot(axes(ax), self.density, observed, shading, style)

    def plot_cdf(self, ax: Any = None, data: Any = True, **style: Any) -> Any:
        """The distribution function, beside that of the data."""
        observed = self._empirical(data)
        return cdf_plot(axes(ax), self.density, observed, style)

    def plot_qq(self, ax: Any = None, data: Any = True, **style: Any) -> Any:
        """The data's quantiles against the fit's."""
        if (observed := self._empirical(data)) is None:
            raise ValueError("a quantile-quantile plot needs observations: pass them as data=")
        return qq_plot(axes(ax), self.density, observed, style)

    def plot_hazard(self, ax: Any = None, data: Any = True, **style: Any) -> Any:
        """The hazard, over the data's mean hazard in each bin."""
        observed = self._empirical(data)
        return hazard_plot(axes(ax), self.density, observed, style)

    def plot_dual(self, constraint: Constraint | None = None, ax: Any = None) -> Any:
        """Where a curve bound or a shape binds, and how hard.

        For another constraint, or by default for all, a bar for each price.
        """
        constraints = self.problem.beyond_support() if constraint is None else [constraint]
        if not constraints:
            raise ValueError("this problem has no constraint with a dual")
        duals = [self.dual(each) for each in constraints]
        if constraint is not None and isinstance(duals[0], Measure) and self.density.dim == 1:
            return measure_plot(axes(ax), self.density, constraint, duals[0])
        return prices_plot(axes(ax), constraints, duals)

    def plot_value(self, constraint: Constraint, bounds: Any, ax: Any = None) -> Any:
        """The optimal value with the constraint's bound at each of `bounds`, a solve for each.

        The tangent at this fit has the dual as its slope. Of `.between`, the side that binds moves.
        """
        dual, known = self.dual(constraint), self.problem.constraints
        bounds = inputs.vector(bounds, "bounds")
        stated = next(c for c in known if c is constraint or c.stands_for is constraint)
        at, slope, moved = movable(stated, self.density, dual)

        def value_at(bound: float) -> float:
            return self._value_under([moved(bound) if c is stated else c for c in known])

        return value_plot(axes(ax), value_at, bounds, (at, self.value, slope), str(stated))

    @np.errstate(all="ignore")
    def _value_under(self, constraints: list[Constraint]) -> float:
        """The optimal value of the same problem with other constraints."""
        problem = self.problem
        return type(problem)(problem.basis, problem.objective, constraints).solve().value

    def _empirical(self, data: Any) -> Empirical | None:
        self._require_one_dimension()
        return Empirical.of(terms, self.density) if (terms := self._shown(data)) else None

    def _rows(self, data: Any) -> Any:
        found = (term.observations for term in likelihoods(self._shown(data)))
        return np.vstack(
            [np.empty((0, self.density.dim)), *(each.values for each in found if each)]
        )

    def _shown(self, data: Any) -> list[Term]:
        if data is False or data is None:
            return []
        if data is True:
            return self._data_terms()
        if self.density.dim not in (given := LogLikelihood(data)).dimensions:
            raise ValueError(f"data must have as many columns as the density: {self.density.dim}")
        return [given]

    def _require_one_dimension(self) -> None:
        if self.density.dim > 1:
            raise ValueError("this plot has no meaning in several dimensions: use plot()")

    def _shading(self, band: Any) -> Band | None:
        if band is False or band is None:
            return None
        if not isinstance(band, dict):
            band = {} if band is True else {"level": inputs.level(band, "the level of the band")}
        kind = "simultaneous" if band.get("simultaneous") else "pointwise"
        method = band.get("method")
        slow = method == "profile" if method else not self._estimator.resamples
        label = f"{100 * band.get('level', 0.95):g}% {kind} band"
        return Band(partial(self.band, **band), label, slow)
