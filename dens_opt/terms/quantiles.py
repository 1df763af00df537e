"""Functionals of a quantile."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from .. import inputs
from ..arrays import Interval
from ..errors import InfeasibleError
from ..grid.model import Facts, Model
from ..grid.requirement import Rows
from ..grid.statistic import Power, Statistic
from ..lattice import Lattice
from ..notation import show, show_interval
from ..program.expression import Expression, apply, constant, maxima
from ..program.integrands import RECIPROCAL, SQUARE, SQUARE_OVER
from .functional import Anchors, Functional, MomentBound
from .moments import Probability


class Quantile(Functional):
    """The x at which the distribution function reaches p.

    A bound on it is a bound on a probability, so it is linear in a linear basis. As an objective,
    or in a sum such as an interquartile range, it is not convex.
    """

    advice = "bound a Probability with axis=, or ask density.marginal(axis)"

    def __init__(self, p: float) -> None:
        self.p = inputs.level(p, "the level p of a Quantile")
        # Where the distribution function is flat at p, a hair either way decides the quantile.
        self._margin = 4e-9 * min(self.p, 1 - self.p)

    def express(self, model: Model) -> Expression:
        def expansion(z: float) -> Expression:
            if model.space.lattice:
                return constant(z)
            at = model.at(np.array([z]))
            inverse = apply(RECIPROCAL, at.pdf())
            step = (self.p - model.integral(lambda at: at.pdf(), (-np.inf, z))) * inverse
            return z + step - 0.5 * at.pdf(1) * inverse * apply(SQUARE, step)

        return model.at_quantile(self.p, expansion) * model.units.scale + model.units.origin

    def excess(self, model: Model, bound: float) -> Rows:
        lower, upper = model.space.support
        z = np.array([model.units.standard(float(np.clip(bound, lower, upper)))])
        slope = model.at(z).pdf() * (0 if model.space.lattice else 1 / model.height)
        # The smaller tail keeps its digits.
        p, lattice = self.p, model.space.lattice
        if lattice:
            p += self._margin if lattice.holds(np.array(bound)) else -self._margin
        if p < 0.5:
            return Rows(p - Probability(-np.inf, bound).express(model), slope, p)
        return Rows(Probability(bound, np.inf).express(model) - (1 - p), slope, 1 - p)

    def sides(self, lower: float, upper: float, lattice: Lattice | None) -> Interval:
        """With atoms, the quantile is at least q if the mass strictly below q is at most p."""
        if lattice is None or np.isinf(lower):
            return lower, upper
        first, last = lattice.indices((lower, upper))
        if first > last:  # The two sides would clash by no more than their margins.
            raise InfeasibleError(
                f"{self} cannot lie in {show_interval((lower, upper))}, which holds no point of "
                "the discrete support"
            )
        return float(lattice.border(first - 1)), upper

    def as_moment(self, lower: float, upper: float, anchors: Anchors) -> list[MomentBound]:
        tail = 1 - self.p
        if lower == upper:
            return [MomentBound(Statistic.above(upper), tail, tail, upper)]
        sides = (
            MomentBound(Statistic.above(lower), tail + self._margin, np.inf, lower),
            MomentBound(Statistic.above(upper), -np.inf, tail - self._margin, upper),
        )
        return [side for side, end in zip(sides, (lower, upper), strict=True) if np.isfinite(end)]

    def limits(self, support: Interval) -> Interval:
        return support

    def locate(self, value: float, facts: Facts) -> list[float]:
        return [value]

    def __repr__(self) -> str:
        return f"Q({show(self.p)})"


@lru_cache
def _shared_quantile(p: float) -> Quantile:
    """Tail means of one level have one unknown between them."""
    return Quantile(p)


class TailMean(Functional):
    """The mean of the upper 1 - p of the distribution: expected shortfall.

    It is the least value of t + E max(X - t, 0) / (1 - p), which the p-quantile attains. Where it
    binds the status is that of a local search, except for a lower bound on a discrete support.
    """

    advice = "bound a StopLoss with axis=, or ask density.marginal(axis)"

    def __init__(self, p: float) -> None:
        self.p = inputs.level(p, "the level p of a TailMean")
        self.quantile = _shared_quantile(self.p)

    def express(self, model: Model) -> Expression:
        tail = 1 - self.p

        def expansion(z: float) -> Expression:
            value = z + model.expectation(lambda at: at.z - z, (z, np.inf)) / tail
            miss = model.integral(lambda at: at.pdf(), (z, np.inf)) - tail
            return value - apply(SQUARE_OVER, miss, model.at(np.array([z])).pdf()) / (2 * tail)

        found = self._least(model) if model.space.lattice else model.at_quantile(self.p, expansion)
        return found * model.units.scale + model.units.origin

    def _least(self, model: Model) -> Expression:
        """Over the points of a discrete support, where the quantile jumps and leaves a kink."""
        z, weights = model.measure.rule(model.edges)
        backwards = sparse.eye_array(z.size, format="csr")[::-1]
        reached = (model.at(z[::-1]).pdf() * weights[::-1]).cumulative().combine(backwards)
        passed = (reached * np.diff(z, prepend=z[0])).cumulative()
        excess = model.expectation(lambda at: at.z - z[0]) / (1 - self.p)
        return excess - maxima(passed / (1 - self.p) - z, np.zeros(z.size, int))

    def statistic(self, anchors: Anchors) -> Statistic:
        t = anchors(self.quantile)
        return Statistic.of(Power(1, t, truncated=True)) * (1 / (1 - self.p)) + t

    def limits(self, support: Interval) -> Interval:
        return support

    def locate(self, value: float, facts: Facts) -> list[float]:
        return [value]

    def __repr__(self) -> str:
        return f"E[X | X > {self.quantile}]"
