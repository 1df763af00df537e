"""The density, its logarithm and its distribution function, bounded at every x."""

from __future__ import annotations

from abc import abstractmethod
from typing import Any

import numpy as np

from .. import inputs
from ..arrays import LINE, Array, Interval
from ..grid import quadrature
from ..grid.measured import Measured
from ..grid.model import Facts, Model
from ..grid.peaks import peaks
from ..grid.requirement import TOLERANCE, Requirement, Rows
from ..grid.space import Space
from ..notation import primed, show_point
from ..program.expression import Expression, constant
from .functional import Functional, checked_bounds, is_open, show_bounds
from .imposing import Limit, everywhere
from .moments import Probability
from .term import (
    ANY_DIMENSION,
    Constraint,
    Regional,
    exactly,
    refuse_truth,
    require_meaning,
    require_overlap,
    require_smoothness,
)

RESOLVED = 1e-9  # where a linear basis gives less than this, its logarithm is only noise


class Curve(Regional):
    """A function of x that is computed from the density.

    Comparing it with a number or a function gives a constraint at every x of the support, whose
    dual is a measure. `.on(a, b)` limits the range, and `.at(x)` gives a functional.
    """

    derivative = 0

    @abstractmethod
    def values(self, model: Model, z: Array) -> Expression:
        """The curve in the user's units, at points in standard units."""

    @abstractmethod
    def excess(self, model: Model, z: Array, bound: Array) -> Rows:
        """Rows with the sign of the curve less the bound."""

    @abstractmethod
    def formula(self, x: str) -> str: ...

    def size(self, space: Space, bound: float) -> float:
        """What a violation of this bound is relative to."""
        return 1.0

    def at(self, x: Any) -> Functional:
        return Value(self, x)

    def between(self, lower: Limit, upper: Limit) -> CurveBound:
        return CurveBound(self, lower, upper)

    def __le__(self, upper: Limit) -> CurveBound:
        return CurveBound(self, -np.inf, upper)

    def __ge__(self, lower: Limit) -> CurveBound:
        return CurveBound(self, lower, np.inf)

    def __eq__(self, value: Any) -> CurveBound:  # type: ignore[override]
        return CurveBound(self, value, value)

    __lt__ = __gt__ = __ne__ = Functional.__lt__  # type: ignore[assignment]
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return self.formula("x") + self._where()


class _Derivative(Curve):
    def __init__(self, derivative: int = 0) -> None:
        self.derivative = inputs.whole(derivative, "derivative", 0, 5)
        self.dimensions = exactly(1) if self.derivative else ANY_DIMENSION

    @abstractmethod
    def per_standard(self, space: Space) -> float:
        """The user's units for each standard unit."""

    def size(self, space: Space, bound: float) -> float:
        return max(1.0, abs(bound) / self.per_standard(space) if self.derivative else 0)


class Pdf(_Derivative):
    """h, or a derivative of it. Linear in a linear basis.

    In a log basis, bounds on h itself and on the sign of h' are linear too.
    """

    def per_standard(self, space: Space) -> float:
        return space.units.scale**-self.derivative / space.measure.height

    def values(self, model: Model, z: Array) -> Expression:
        return model.at(z).pdf(self.derivative) * self.per_standard(model.space)

    def excess(self, model: Model, z: Array, bound: Array) -> Rows:
        unit = self.per_standard(model.space)
        excess, slope = model.at(z).pdf_excess(self.derivative, bound / unit)
        # A small bound is to be met in relative terms.
        small = np.where(bound == 0, 1, np.abs(bound / unit) * _known(slope))
        return Rows(excess, slope / unit, scrutiny=1 / np.fmin(np.maximum(small, 1e-2), 1))

    def formula(self, x: str) -> str:
        return f"{primed('h', self.derivative)}({x})"


class LogPdf(_Derivative):
    """log h, or a derivative of it. Linear in a log basis.

    In a linear basis, bounds on log h and on its slope are linear, and a lower bound on its
    second derivative is convex. Wets's curvature bound is `LogPdf(2).between(-k, k)`.
    """

    of_logarithm = True

    def per_standard(self, space: Space) -> float:
        return space.units.scale**-self.derivative

    def values(self, model: Model, z: Array) -> Expression:
        logs = model.at(z).logpdf(self.derivative)
        return logs * self.per_standard(model.space) - self._shift(model)

    def excess(self, model: Model, z: Array, bound: Array) -> Rows:
        unit = self.per_standard(model.space)
        excess, slope = model.at(z).logpdf_excess(
            self.derivative, (bound + self._shift(model)) / unit
        )
        density = _known(slope)
        scrutiny = ((density > RESOLVED) | (self.derivative == 0)) / np.clip(density, 1e-2, 1)
        return Rows(excess, slope / unit, scrutiny=scrutiny)

    def _shift(self, model: Model) -> float:
        return 0.0 if self.derivative else float(np.log(model.height))

    def formula(self, x: str) -> str:
        return f"{primed('(log h)', self.derivative) if self.derivative else 'log h'}({x})"


def _known(slope: Expression) -> Array:
    """Its values in a check. In a program, which has no use for them, ones."""
    return slope.offset if slope.is_constant else np.ones(1)


class Cdf(Curve):
    """F(x) = P(X ≤ x). Linear in a linear basis."""

    def values(self, model: Model, z: Array) -> Expression:
        return model.cdf(z)

    def excess(self, model: Model, z: Array, bound: Array) -> Rows:
        return Rows(model.cdf(z) - bound)

    def at(self, x: Any) -> Functional:
        return Probability(-np.inf, x)

    def formula(self, x: str) -> str:
        return f"F({x})"


class Value(Functional):
    """A curve at one point."""

    def __init__(self, curve: Curve, x: Any) -> None:
        name, self.curve = f"the point of {curve}", curve
        self.x: Any = inputs.points([x], name)[0] if np.ndim(x) else inputs.number(x, name)
        self.dimensions = exactly(np.size(self.x))
        require_meaning(curve, np.size(self.x))

    def express(self, model: Model) -> Expression:
        z = self._standard(model)
        if not z.size:
            return constant(-np.inf if self.curve.of_logarithm else 0.0)
        return self.curve.values(model, z)

    def excess(self, model: Model, bound: float) -> Rows:
        z = self._standard(model)
        if not z.size:
            return super().excess(model, bound)
        rows = self.curve.excess(model, z, np.array([bound]))
        return Rows(rows.excess, rows.slope, self.curve.size(model.space, bound))

    def _standard(self, model: Model) -> Array:
        """The point, or no point if it lies outside the support."""
        require_smoothness(self.curve, model.space, self.curve.derivative)
        x = np.array([self.x])
        return model.higher_side(model.units.standard(x[model.space.holds(x)]))

    def limits(self, support: Interval) -> Interval:
        return (0.0, np.inf) if isinstance(self.curve, Pdf) and not self.curve.derivative else LINE

    def landmarks(self, facts: Facts) -> list[float]:
        return [self.x]

    def __repr__(self) -> str:
        return self.curve.formula(show_point(self.x).strip("()"))


class CurveBound(Constraint):
    """lower(x) ≤ curve(x) ≤ upper(x) at every x of the curve's range."""

    def __init__(self, curve: Curve, lower: Limit, upper: Limit) -> None:
        self.curve, self.of_logarithm = curve, curve.of_logarithm
        self.dimensions = curve.dimensions if curve.region == LINE else exactly(1)
        low, high = checked_bounds(
            curve, -np.inf if callable(lower) else lower, np.inf if callable(upper) else upper
        )
        self.lower: Limit = lower if callable(lower) else low
        self.upper: Limit = upper if callable(upper) else high

    __bool__ = refuse_truth

    @property
    def name(self) -> str:
        return f"{type(self.curve).__name__} ({self})"

    def on(self, a: float, b: float) -> CurveBound:
        return CurveBound(self.curve.on(a, b), self.lower, self.upper)

    def requirements(self, space: Space) -> list[Requirement]:
        require_overlap(self, self.curve.region, space)
        sides = ((self.lower, -1), (self.upper, 1))
        return [
            requirement
            for limit, sign in sides
            if not is_open(limit)
            for requirement in everywhere(self, self.curve, self.curve.region, limit, sign, space)
        ]

    def branches(self, model: Measured, tolerance: float = TOLERANCE) -> list[Constraint]:
        """A ceiling on (log h)'' forbids a hole, which in a linear basis no single point shows."""
        space, curve = model.space, self.curve
        if space.log or not self.of_logarithm or curve.derivative != 2 or not is_open(self.lower):
            return []
        edges = quadrature.restrict(model.edges, space.within(curve.region))
        dips, _ = peaks(lambda z: -model.at(z).pdf().offset, edges, -1e-4, 1e-6)
        if not (np.abs(model.cdf(dips).offset - 0.5) < 0.5 - 1e-6).any():
            return []
        steepest = 10 / (np.diff(space.edges).min() * model.units.scale) ** 2
        return [CurveBound(curve, -steepest, self.upper)]

    def __repr__(self) -> str:
        return show_bounds(self.curve.formula("x"), self.lower, self.upper) + self.curve._where()
