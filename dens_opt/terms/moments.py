"""Expectations and probabilities. All but the variance are linear in a linear basis."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from .. import inputs
from ..arrays import LINE, Array, Interval
from ..calling import call
from ..grid.model import Facts, Model
from ..grid.statistic import UNIT, Opaque, Power, Statistic
from ..notation import raised, show, variable
from ..program.expression import Expression, apply, constant
from ..program.integrands import SQUARE
from .functional import Anchors, Functional, Means
from .term import ANY_DIMENSION, GIVE_AXIS, checked_axis, exactly

MAX_MOMENT = 64
SCALES = np.geomspace(1e-12, 1e12, 385)


class Expectation(Functional):
    """E g(X), for a function g of one number or of an array. Kinks and jumps are found.

    In several dimensions g takes an array with a row for each point, or one argument for each
    coordinate; with `axis`, it takes that coordinate alone.
    """

    def __init__(self, g: Callable[..., Any], axis: int | None = None) -> None:
        self.g, self.axis = inputs.function(g, "g"), checked_axis(axis)
        self.dimensions = ANY_DIMENSION[self.axis :]

    def express(self, model: Model) -> Expression:
        return model.along(self.axis).expectation(lambda at: call(self.g, at.x))

    def feature(self, means: Means) -> Callable[[Array], Array] | None:
        return partial(call, self.g) if self.axis is None else super().feature(means)

    def statistic(self, anchors: Anchors) -> Statistic:
        return Statistic.of(Opaque(self.g))

    def locate(self, value: float, facts: Facts) -> list[float]:
        """Where g crosses the value, if it does so only once or twice."""
        lower, upper = facts.support
        anchor = float(np.clip(facts.near, lower, upper))
        x = anchor + np.concatenate([-SCALES[::-1], SCALES])
        x = x[(x > lower) & (x < upper)]
        crossings = x[1:][np.diff(call(self.g, x) > value)] if x.size else x
        return crossings.tolist() if crossings.size <= 2 else []

    def __repr__(self) -> str:
        return f"E {show(self.g)}({variable(self.axis)})"


class Laplace(Expectation):
    """E exp(-αX), the Laplace transform at α."""

    positive, advice = True, GIVE_AXIS

    def __init__(self, alpha: float, axis: int | None = None) -> None:
        self.alpha = inputs.number(alpha, "alpha")
        self.g, self.axis = partial(decay, self.alpha), checked_axis(axis)

    def limits(self, support: Interval) -> Interval:
        with np.errstate(all="ignore"):
            lower, upper = (
                np.sort(self.g(np.array(self.side(support)))).tolist() if self.alpha else (1, 1)
            )
        return lower, upper

    def statistic(self, anchors: Anchors) -> Statistic:
        return Statistic.of(Opaque(self.g, f"exp({show(-self.alpha)} x)"))

    def __repr__(self) -> str:
        return f"E exp({show(-self.alpha)} {variable(self.axis)})"


def decay(alpha: float, x: Array) -> Array:
    return np.exp(-alpha * x)


class Moment(Functional):
    """E (X - about)ᵏ, for a whole number k."""

    advice = GIVE_AXIS

    def __init__(self, k: int, about: float = 0, axis: int | None = None) -> None:
        self.axis = checked_axis(axis)
        self.k = inputs.whole(k, "the order k", 1, MAX_MOMENT)
        self.about = inputs.number(about, "about")
        self.positive = self.k % 2 == 0

    def express(self, model: Model) -> Expression:
        model = model.along(self.axis)
        shift, scale = model.units.origin - self.about, model.units.scale
        if self.k == 1:
            return model.expectation(lambda at: at.z) * scale + shift
        return model.expectation(lambda at: (shift + scale * at.z) ** self.k)

    def statistic(self, anchors: Anchors) -> Statistic:
        return Statistic.of(Power(self.k, self.about))

    def limits(self, support: Interval) -> Interval:
        extremes = np.append(self.side(support), np.clip(self.about, *self.side(support)))
        with np.errstate(over="ignore"):
            powers = (extremes - self.about) ** self.k
        return float(powers.min()), float(powers.max())

    def given(self, value: float, known: Facts) -> Facts:
        if self.k > 1:
            return known
        mean = value + self.about
        if np.ndim(known.support[0]):
            return replace(known, means=(*known.means, (self.axis or 0, mean)))
        return replace(known, mean=mean)

    def locate(self, value: float, facts: Facts) -> list[float]:
        if self.k == 1:
            return [self.about + value]
        if self.k > 2:
            return [] if self.k % 2 else _around(self.about, max(value, 0) ** (2 / self.k))
        centre = self.about if facts.mean is None else facts.mean
        return _around(centre, value - (centre - self.about) ** 2)

    def __repr__(self) -> str:
        x = variable(self.axis)
        if not self.about:
            return f"E {x}{raised(self.k)}"
        return f"E ({x} {'-' if self.about > 0 else '+'} {show(abs(self.about))}){raised(self.k)}"


def _around(centre: float, variance: float) -> list[float]:
    deviation = float(np.sqrt(max(variance, 0)))
    return [centre - deviation, centre + deviation]


class Mean(Moment):
    """E X."""

    def __init__(self, axis: int | None = None) -> None:
        super().__init__(1, axis=axis)


MEAN = Mean()


class Variance(Functional):
    """E (X - E X)².

    Concave in a linear basis, so a lower bound is convex. Beside `Mean() == m` it is linear.
    """

    positive, advice = True, GIVE_AXIS

    def __init__(self, axis: int | None = None) -> None:
        self.axis = checked_axis(axis)

    def express(self, model: Model) -> Expression:
        if (known := model.along(self.axis).facts.mean) is not None:
            return Moment(2, known, self.axis).express(model)
        model = model.along(self.axis)
        centre = model.centre
        mean = model.expectation(lambda at: at.z - centre)
        spread = model.expectation(lambda at: (at.z - centre) ** 2)
        if spread.is_constant and not np.isfinite(spread.offset[0]):
            return constant(np.inf)
        return replace(spread - apply(SQUARE, mean), unit=spread.unit) * model.units.scale**2

    def limits(self, support: Interval) -> Interval:
        return 0.0, float(np.ptp(self.side(support)) / 2) ** 2

    def statistic(self, anchors: Anchors) -> Statistic:
        return Statistic.of(Power(2, anchors(MEAN)))

    def locate(self, value: float, facts: Facts) -> list[float]:
        return _around(
            float(np.clip(facts.near, *facts.support)) if facts.mean is None else facts.mean, value
        )

    def __repr__(self) -> str:
        return f"Var {variable(self.axis)}"


class Probability(Functional):
    """P(a < X ≤ b). Either end may be infinite. In several dimensions, a and b are corners."""

    positive, advice = True, f"{GIVE_AXIS}, or the corners of a box"

    def __init__(self, a: Any, b: Any, axis: int | None = None) -> None:
        self.a, self.b = inputs.box((a, b), "the interval of a Probability")
        self.axis = checked_axis(axis)
        if np.ndim(self.a):
            if axis is not None:
                raise ValueError("give a Probability either an axis or the corners of a box")
            self.dimensions = exactly(len(self.a))

    def express(self, model: Model) -> Expression:
        model = model.along(self.axis)
        return model.integral(lambda at: at.pdf(), model.limits(self.a, self.b))

    def feature(self, means: Means) -> Callable[[Array], Array] | None:
        return partial(_within, self.a, self.b) if np.ndim(self.a) else super().feature(means)

    def marks(self, axis: int, facts: Facts) -> list[float]:
        own = Probability(self.a[axis], self.b[axis]) if np.ndim(self.a) else None
        return own.landmarks(facts) if own else super().marks(axis, facts)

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
        sides = (
            enumerate(zip(self.a, self.b, strict=True))
            if np.ndim(self.a)
            else [(self.axis, (self.a, self.b))]
        )
        return f"P({', '.join(_event(variable(axis), *ends) for axis, ends in sides)})"


def _event(x: str, a: float, b: float) -> str:
    if np.isinf(b):
        return f"{x} > {show(a)}"
    return f"{show(a)} < " * bool(np.isfinite(a)) + f"{x} ≤ {show(b)}"


def _within(lower: Any, upper: Any, x: Array) -> Array:
    return ((x > lower) & (x <= upper)).all(axis=1).astype(float)


class StopLoss(Functional):
    """E max(X - k, 0): the premium of insurance with retention k, or a call with strike k."""

    positive, advice = True, GIVE_AXIS

    def __init__(self, k: float, axis: int | None = None) -> None:
        self.k, self.axis = inputs.number(k, "the retention k"), checked_axis(axis)

    def express(self, model: Model) -> Expression:
        model = model.along(self.axis)
        z = model.units.standard(self.k)
        return model.expectation(lambda at: at.z - z, (z, np.inf)) * model.units.scale

    def statistic(self, anchors: Anchors) -> Statistic:
        return Statistic.of(Power(1, self.k, truncated=True))

    def landmarks(self, facts: Facts) -> list[float]:
        return [self.k]

    def locate(self, value: float, facts: Facts) -> list[float]:
        return [self.k + value]

    def __repr__(self) -> str:
        return f"E {str(Power(1, self.k, truncated=True)).replace('x', variable(self.axis))}"
