"""The likelihood of data."""

from typing import Any

import numpy as np

from ..arrays import Array, Interval
from ..grid.model import Model
from ..observations import Observations
from ..program.expression import Expression, apply, constant
from ..program.integrands import LOG
from ..reference import Reference
from ..sample import Intervals, Sample
from .functional import Functional

QUANTILES = (np.arange(200) + 0.5) / 200  # that stand for a density when a basis is placed


class LogLikelihood(Functional):
    """The weighted mean of log h(xᵢ). Concave in every basis.

    data: an array, list or pandas column of observations; a `Sample`; or a distribution, under
        which log h is then averaged. A censored row counts with the log of its probability, which
        is concave in a linear basis. Truncation is concave in none.
    weights: one for each observation; only their ratios matter.
    """

    def __init__(self, data: Any, weights: Any = None) -> None:
        self.sample = data if isinstance(data, Sample) else None
        self.truth = (
            Reference(data, "the data") if callable(getattr(data, "support", None)) else None
        )
        if (self.sample or self.truth) and weights is not None:
            raise ValueError("weights go with plain observations, or into the Sample")
        self.observations = self.sample.exact if self.sample else None
        if not self.sample and not self.truth:
            self.observations = Observations(data, weights)

    def data(self) -> Array | None:
        return None if self.observations is None else self.observations.values

    def outline(self) -> Array | None:
        if self.truth:
            return np.unique(self.truth.quantiles(QUANTILES))
        return self.sample.endpoints() if self.sample and not self.sample.is_plain else None

    def require_within(self, interval: Interval, name: str) -> None:
        if self.sample:
            self.sample.require_within(interval, name)
        if self.truth and (beyond := self.truth.mass_outside(interval)) > 1e-9:
            raise ValueError(
                f"the data's distribution has mass {beyond:.2g} outside {name}: widen it"
            )

    def notes(self, support: Interval) -> list[str]:
        parts = self.sample.unidentified(support) if self.sample else []
        return [f"The data do not identify {part}." for part in parts]

    def express(self, model: Model) -> Expression:
        total, shift = constant(0.0), np.log(model.height)
        if truth := self.truth:
            return (
                model.integral_everywhere(
                    lambda at: _weighted(at.logpdf(), truth.pdf(at.x) * model.height)
                )
                - shift
            )
        if self.observations is not None:
            total = model.average(self.observations, lambda at: at.logpdf()) - shift
        if not self.sample:
            return total
        total = total.total(np.array([self.sample.exact_share]))
        # A window is closed, which matters where there are atoms.
        opening = 0.5 * lattice.spacing if (lattice := model.space.lattice) else 0.0
        return (
            total
            + _log_mass(model, self.sample.censored)
            - _log_mass(model, self.sample.windows, opening)
        )

    def __repr__(self) -> str:
        if self.sample and not self.sample.is_plain:
            return "mean log P(observation)"
        return "E log h(Y)" if self.truth else "mean log h(xᵢ)"


def _weighted(logs: Expression, weights: Array) -> Expression:
    return (
        constant(np.where(weights > 0, logs.offset * weights, 0))
        if logs.is_constant
        else logs * weights
    )


def _log_mass(model: Model, intervals: Intervals, opening: float = 0.0) -> Expression:
    if not intervals.lower.size:
        return constant(0.0)
    limits = model.units.standard(intervals.lower - opening), model.units.standard(intervals.upper)
    return apply(LOG, model.probabilities(*limits, relative=True)).total(intervals.weights)
