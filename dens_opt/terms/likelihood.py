"""The likelihood of data."""

from typing import Any

import numpy as np

from ..arrays import LINE, Array, Interval
from ..grid.model import Model
from ..lattice import Lattice
from ..observations import Observations, require_inside
from ..program.expression import Expression, apply, constant
from ..program.integrands import LOG
from ..reference import Reference, is_distribution
from ..sample import Sample
from .functional import Functional
from .term import exactly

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
        self.truth = Reference(data, "the data") if is_distribution(data) else None
        if (self.sample or self.truth) and weights is not None:
            raise ValueError("weights go with plain observations, or into the Sample")
        self.observations: Observations | None = None
        if self.sample and self.sample.joint:
            self.observations, self.sample = self.sample.joint, None
        elif self.sample:
            self.observations = self.sample.exact
        elif not self.truth:
            self.observations = Observations(data, weights)
        source = self.truth or self.observations
        self.dimensions = exactly(source.dimension if source else 1)

    def domain(self) -> tuple[Interval, Lattice | None]:
        return LINE, self.truth.lattice if self.truth else None

    def data(self) -> Array | None:
        return None if self.observations is None else self.observations.values

    def outline(self) -> Array | None:
        if self.truth and self.truth.dimension > 1:
            return self.truth.outline()
        if self.truth:
            return np.unique(self.truth.quantiles(QUANTILES))
        return self.sample.endpoints() if self.sample and not self.sample.is_plain else None

    def require_within(self, interval: Interval, name: str, lattice: Lattice | None) -> None:
        if self.sample:
            self.sample.require_within(interval, name, lattice)
        if self.truth and (outline := self.truth.outline()) is not None:
            require_inside(outline, interval, name)
        elif self.truth and (beyond := self.truth.mass_outside(interval)) > 1e-9:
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
        sample = self.sample.on(model.space.lattice)
        for part, sign in (sample.censored, 1), (sample.windows, -1):
            if part.lower.size:
                total += _log_masses(model, part.lower, part.upper, sign).total(part.weights)
        return total

    def by_row(self, model: Model) -> list[tuple[Array, Expression]]:
        """The parts of each row's log-likelihood, up to a constant, each with its rows."""
        assert self.sample
        lower, upper, a, b, *_ = self.sample.on(model.space.lattice).rows
        exact, windowed = lower == upper, np.isfinite(a) | np.isfinite(b)
        z = model.higher_side(model.units.standard(lower[exact]))
        intervals = (~exact, np.maximum(lower, a), np.minimum(upper, b), 1), (windowed, a, b, -1)
        return [(exact, model.at(z).logpdf())] * bool(z.size) + [
            (rows, _log_masses(model, first[rows], last[rows], sign))
            for rows, first, last, sign in intervals
            if rows.any()
        ]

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


def _log_masses(model: Model, lower: Array, upper: Array, sign: int) -> Expression:
    """Of intervals or, negated, of windows."""
    limits = model.units.standard(lower), model.units.standard(upper)
    return sign * apply(LOG, model.probabilities(*limits, relative=True))
