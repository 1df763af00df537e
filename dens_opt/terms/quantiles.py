"""Functionals of a quantile."""

import numpy as np

from .. import inputs
from ..grid.model import Facts, Model
from ..grid.requirement import Rows
from ..inputs import show
from ..program.expression import Expression, apply
from ..program.integrands import RECIPROCAL, SQUARE
from .functional import Functional
from .moments import Probability


class Quantile(Functional):
    """The x at which the distribution function reaches p.

    A bound on it is a bound on a probability, so it is linear in a linear basis. As an objective,
    or in a sum such as an interquartile range, it is not convex.
    """

    def __init__(self, p: float) -> None:
        self.p = inputs.level(p, "the level p of a Quantile")

    def express(self, model: Model) -> Expression:
        def expansion(z: float) -> Expression:
            at = model.at(np.array([z]))
            inverse = apply(RECIPROCAL, at.pdf())
            step = (self.p - model.integral(lambda at: at.pdf(), (-np.inf, z))) * inverse
            return z + step - 0.5 * at.pdf(1) * inverse * apply(SQUARE, step)

        return model.at_quantile(self.p, expansion) * model.units.scale + model.units.origin

    def excess(self, model: Model, bound: float) -> Rows:
        lower, upper = model.space.support
        z = np.array([model.units.standard(float(np.clip(bound, lower, upper)))])
        slope = model.at(z).pdf() / model.units.scale
        # The smaller tail keeps its digits.
        if self.p < 0.5:
            return Rows(self.p - Probability(-np.inf, bound).express(model), slope, self.p)
        return Rows(Probability(bound, np.inf).express(model) - (1 - self.p), slope, 1 - self.p)

    def locate(self, value: float, facts: Facts) -> list[float]:
        return [value]

    def __repr__(self) -> str:
        return f"Q({show(self.p)})"
