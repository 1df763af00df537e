"""The two classical objectives."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..grid.model import Model
from ..program.expression import Expression
from ..sample import Observations
from .functional import Functional


class LogLikelihood(Functional):
    """The weighted mean of log h(xᵢ). Concave in every basis.

    data: an array, list or pandas column of observations.
    weights: one for each observation; only their ratios matter.
    """

    def __init__(self, data: Any, weights: Any = None) -> None:
        self.observations = Observations(data, weights)

    def data(self) -> Array:
        return self.observations.values

    def express(self, model: Model) -> Expression:
        return model.average(self.observations, lambda at: at.logpdf()) - np.log(model.units.scale)

    def __repr__(self) -> str:
        return "mean log h(xᵢ)"


class Entropy(Functional):
    """-∫ h log h. Concave in a linear basis."""

    def express(self, model: Model) -> Expression:
        return model.integral(lambda at: at.entropy()) + np.log(model.units.scale)

    def __repr__(self) -> str:
        return "H(h)"
