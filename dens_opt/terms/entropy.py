"""Entropy, and closeness to a prior."""

from typing import Any

import numpy as np

from ..arrays import LINE, Array, Interval
from ..grid.model import Facts, Model
from ..lattice import Lattice
from ..program.expression import Expression, constant
from ..reference import Reference
from .functional import Functional
from .moments import Probability
from .term import ANY_DIMENSION

LOG_OF_ZERO = -1e4  # stands for a prior that is zero, and leaves no mass there


class Entropy(Functional):
    """-∫ h log h; with a prior q, -∫ h log(h / q). Concave in a linear basis.

    prior: a SciPy distribution, a `Density` or a function, which need not have mass 1. The
        density keeps to its support.
    """

    def __init__(self, prior: Any = None) -> None:
        self.prior = None if prior is None else Reference(prior, "the prior")
        self.dimensions = ANY_DIMENSION if self.prior is None else self.prior.dimensions

    def express(self, model: Model) -> Expression:
        entropy = model.integral(lambda at: at.entropy()) + np.log(model.height)
        if (prior := self.prior) is None:
            return entropy

        if entropy.is_constant and np.isfinite(prior.support).any():
            opening = lattice.spacing / 2 if (lattice := model.space.lattice) else 0
            inside = Probability(np.subtract(prior.support[0], opening), prior.support[1])
            # An open tail has mass beyond any end, however little.
            open_ended = np.isinf(model.space.support) & np.isfinite(prior.support)
            if open_ended.any() or inside.express(model).offset[0] < 1 - 1e-8:
                return constant(-np.inf)

        def log_prior(x: Array) -> Array:
            return np.nan_to_num(prior.logpdf(x), neginf=LOG_OF_ZERO)

        return entropy + model.expectation(lambda at: log_prior(at.x))

    def limits(self, support: Interval) -> Interval:
        return -np.inf, 0.0 if self.prior and self.prior.is_distribution else np.inf

    def logarithms(self) -> list[Reference]:
        return [] if self.prior is None else [self.prior]

    def domain(self) -> tuple[Interval, Lattice | None]:
        if self.prior is None:
            return LINE, None
        return self.prior.support, self.prior.lattice

    def outline(self) -> Array | None:
        return None if self.prior is None else self.prior.outline()

    def landmarks(self, facts: Facts) -> list[float]:
        return [] if self.prior is None else self.prior.quantiles(np.array([0.16, 0.84])).tolist()

    def __repr__(self) -> str:
        return "H(h)" if self.prior is None else "-KL(h ‖ prior)"
