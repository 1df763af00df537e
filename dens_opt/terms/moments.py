"""Expectations and probabilities. All but the variance are linear in a linear basis."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import inputs
from ..arrays import LINE, Array, Interval
from ..grid.model import Facts, Model
from ..grid.statistic import UNIT, Opaque, Power, Statistic
from ..inputs import raised, show
from ..program.expression import Expression, apply, constant
from ..program.integrands import SQUARE
from .functional import Anchors, Functional

MAX_MOMENT = 64
SCALES = np.geomspace(1e-12, 1e12, 385)


class Expectation(Functional):
    """E g(X), for a function g of one number or of an array. Kinks and jumps are found."""

    def __init__(self, g: Callable[..., Any]) -> None:
        self.g = inputs.function(g, "g")

    def express(self, model: Model) -> Expression:
        return model.expectation(lambda at: inputs.call(self.g, at.x))

    def statistic(self, anchors: Anchors) -> Statistic:
        return Statistic.of(Opaque(self.g))

    def locate(self, value: float, facts: Facts) -> list[float]:
        """Where g crosses the value, if it does so only once or twice."""
        lower, upper = facts.support
        anchor = float(np.clip(0, lower, upper))
        x = anchor + np.concatenate([-SCALES[::-1], SCALES])
        x = x[(x > lower) & (x < upper)]
        crossings = x[1:][np.diff(inputs.call(self.g, x) > value)] if x.size else x
        return crossings.tolist() if crossings.size <= 2 else []

    def __repr__(self) -> str:
        return f"E {show(self.g)}(X)"


class Laplace(Expectation):
    """E exp(-αX), the Laplace transform at α."""

    positive = True

    def __init__(self, alpha: float) -> None:
        self.alpha = inputs.number(alpha, "alpha")
        super().__init__(partial(_decay, self.alpha))

    def limits(self, support: Interval) -> Interval:
        with np.errstate(all="ignore"):
            lower, upper = np.sort(self.g(np.array(support))).tolist() if self.alpha else (1, 1)
        return lower, upper

    def statistic(self, anchors: Anchors) -> Statistic:
        return Statistic.of(Opaque(self.g, f"exp({show(-self.alpha)} x)"))

    def __repr__(self) -> str:
        return f"E exp({show(-self.alpha)} X)"


def _decay(alpha: float, x: Array) -> Array:
    return np.exp(-alpha * x)


class Moment(Functional):
    """E (X - about)ᵏ, for a whole number k."""

    def __init__(self, k: int, about: float = 0) -> None:
        self.k = inputs.whole(k, "the order k", 1, MAX_MOMENT)
        self.about = inputs.number(about, "about")
        self.positive = self.k % 2 == 0

    def express(self, model: Model) -> Expression:
        shift, scale = model.units.origin - self.about, model.units.scale
        if self.k == 1:
            return model.expectation(lambda at: at.z) * scale + shift
        return model.expectation(lambda at: (shift + scale * at.z) ** self.k)

    def statistic(self, anchors: Anchors) -> Statistic:
        return Statistic.of(Power(self.k, self.about))

    def limits(self, support: Interval) -> Interval:
        extremes = np.append(support, np.clip(self.about, *support))
        with np.errstate(over="ignore"):
            powers = (extremes - self.about) ** self.k
        return float(powers.min()), float(powers.max())

    def given(self, value: float, known: Facts) -> Facts:
        return replace(known, mean=value + self.about) if self.k == 1 else known

    def locate(self, value: float, facts: Facts) -> list[float]:
        if self.k == 1:
            return [self.about + value]
        if self.k > 2:
            return [] if self.k % 2 else _around(self.about, max(value, 0) ** (2 / self.k))
        centre = self.about if facts.mean is None else facts.mean
        return _around(centre, value - (centre - self.about) ** 2)

    def __repr__(self) -> str:
        if not self.about:
            return f"E X{raised(self.k)}"
        return f"E (X {'-' if self.about > 0 else '+'} {show(abs(self.about))}){raised(self.k)}"


def _around(centre: float, variance: float) -> list[float]:
    deviation = float(np.sqrt(max(variance, 0)))
    return [centre - deviation, centre + deviation]


class Mean(Moment):
    """E X."""

    def __init__(self) -> None:
        super().__init__(1)


MEAN = Mean()


class Variance(Functional):
    """E (X - E X)².

    Concave in a linear basis, so a lower bound is convex. Beside `Mean() == m` it is linear.
    """

    positive = True

    def express(self, model: Model) -> Expression:
        if model.facts.mean is not None:
            return Moment(2, about=model.facts.mean).express(model)
        centre = model.centre
        mean = model.expectation(lambda at: at.z - centre)
        spread = model.expectation(lambda at: (at.z - centre) ** 2)
        if spread.is_constant and not np.isfinite(spread.offset[0]):
            return constant(np.inf)
        return replace(spread - apply(SQUARE, mean), unit=spread.unit) * model.units.scale**2

    def limits(self, support: Interval) -> Interval:
        return 0.0, ((support[1] - support[0]) / 2) ** 2

    def statistic(self, anchors: Anchors) -> Statistic:
        return Statistic.of(Power(2, anchors(MEAN)))

    def locate(self, value: float, facts: Facts) -> list[float]:
        return _around(
            float(np.clip(0, *facts.support)) if facts.mean is None else facts.mean, value
        )

    def __repr__(self) -> str:
        return "Var X"


class Probability(Functional):
    """P(a < X ≤ b). Either end may be infinite."""

    positive = True

    def __init__(self, a: float, b: float) -> None:
        self.a, self.b = inputs.interval((a, b), "the interval of a Probability")

    def express(self, model: Model) -> Expression:
        limits = model.units.standard(self.a), model.units.standard(self.b)
        return model.integral(lambda at: at.pdf(), limits)

    def confines(self, lower: float) -> Interval:
        return (self.a, self.b) if lower == 1 else LINE

    def limits(self, support: Interval) -> Interval:
        return 0.0, 1.0

    def statistic(self, anchors: Anchors) -> Statistic:
        above = Statistic.of(UNIT) if np.isinf(self.a) else Statistic.above(self.a)
        return above if np.isinf(self.b) else above + Statistic.above(self.b) * -1

    def landmarks(self, facts: Facts) -> list[float]:
        return [end for end in (self.a, self.b) if np.isfinite(end)]

    def __repr__(self) -> str:
        if np.isinf(self.b):
            return f"P(X > {show(self.a)})"
        lower = "" if np.isinf(self.a) else f"{show(self.a)} < "
        return f"P({lower}X ≤ {show(self.b)})"


class StopLoss(Functional):
    """E max(X - k, 0): the premium of insurance with retention k, or a call with strike k."""

    positive = True

    def __init__(self, k: float) -> None:
        self.k = inputs.number(k, "the retention k")

    def express(self, model: Model) -> Expression:
        z = model.units.standard(self.k)
        return model.expectation(lambda at: at.z - z, (z, np.inf)) * model.units.scale

    def statistic(self, anchors: Anchors) -> Statistic:
        return Statistic.of(Power(1, self.k, truncated=True))

    def landmarks(self, facts: Facts) -> list[float]:
        return [self.k]

    def locate(self, value: float, facts: Facts) -> list[float]:
        return [self.k + value]

    def __repr__(self) -> str:
        return f"E {str(Power(1, self.k, truncated=True)).upper()}"
