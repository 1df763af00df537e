"""The density, its logarithm and its distribution function, bounded at every x."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from .. import inputs
from ..arrays import LINE, Array, Interval, overlap
from ..grid import quadrature
from ..grid.local import ONE
from ..grid.measured import Measured
from ..grid.model import Facts, Model
from ..grid.peaks import cell_points, peaks
from ..grid.requirement import Requirement, Rows, curve_cells
from ..grid.space import Space
from ..inputs import primed, show, show_interval
from ..lattice import Lattice
from ..program.expression import Expression, apply, constant
from ..program.integrands import EXP
from .functional import Functional, checked_bounds, is_open, show_bounds
from .moments import Probability
from .term import Constraint, Term, require_overlap, require_smoothness

Limit = float | Callable[..., Any]

POINTS_PER_CELL = 9
FIRST_TAIL_CELLS = 4
RESOLVED = 1e-9  # where a linear basis gives less than this, its logarithm is only noise


class Regional(Term):
    """A term that can be limited to a part of the support."""

    region: Interval = LINE

    def on(self, a: float, b: float) -> Self:
        """The same, for a ≤ x ≤ b only."""
        region = overlap(self.region, inputs.interval((a, b), f"the range of {self}"))
        return self._with(region=inputs.interval(region, f"the range of {self}"))

    def _where(self) -> str:
        return "" if self.region == LINE else f" on {show_interval(self.region)}"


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

    def at(self, x: float) -> Functional:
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

    def at(self, x: float) -> Functional:
        return Probability(-np.inf, x)

    def formula(self, x: str) -> str:
        return f"F({x})"


class Value(Functional):
    """A curve at one point."""

    def __init__(self, curve: Curve, x: float) -> None:
        self.curve, self.x = curve, inputs.number(x, f"the point of {curve}")

    def express(self, model: Model) -> Expression:
        z = self._standard(model)
        if not z.size:
            return constant(-np.inf if isinstance(self.curve, LogPdf) else 0.0)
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
        lower, upper = model.space.support
        lattice = model.space.lattice
        held = lower <= self.x <= upper and (not lattice or lattice.holds(np.array(self.x)))
        inside = [self.x] if held else []
        return model.higher_side(model.units.standard(np.array(inside)))

    def landmarks(self, facts: Facts) -> list[float]:
        return [self.x]

    def __repr__(self) -> str:
        return self.curve.formula(show(self.x))


class CurveBound(Constraint):
    """lower(x) ≤ curve(x) ≤ upper(x) at every x of the curve's range."""

    def __init__(self, curve: Curve, lower: Limit, upper: Limit) -> None:
        self.curve, self.of_logarithm = curve, isinstance(curve, LogPdf)
        low, high = checked_bounds(
            curve, -np.inf if callable(lower) else lower, np.inf if callable(upper) else upper
        )
        self.lower: Limit = lower if callable(lower) else low
        self.upper: Limit = upper if callable(upper) else high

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

    def branches(self, model: Measured) -> list[Constraint]:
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


def everywhere(
    owner: Term, curve: Curve, region: Interval, limit: Limit, sign: int, space: Space
) -> list[Requirement]:
    """sign · (curve - limit) ≤ 0 on the region."""
    order = curve.derivative
    lower, upper = space.within(region)
    if space.lattice and order in (1, 2) and limit == 0:
        return _differences(curve, _lattice_points(space, region, order), sign, space.lattice)
    if order == space.degree + 1 and order <= 2 and limit == 0 and not space.spare_degrees:
        joints = space.joints[(space.joints > lower) & (space.joints < upper)]
        jumps = _jumps(curve, joints, sign) if joints.size else []
        if not space.curved:
            return jumps
    else:
        jumps = []
        require_smoothness(owner, space, order, shape=limit == 0)
    edges = quadrature.restrict(curve_cells(space, FIRST_TAIL_CELLS), (lower, upper))
    if lower >= upper:
        return []
    size = curve.size(space, 0.0 if callable(limit) else limit)

    def rows(model: Model, z: Array) -> Rows:
        bound = (
            inputs.call(limit, space.measure.inside(z))
            if callable(limit)
            else np.full(z.size, limit)
        )
        found = curve.excess(model, z, bound)
        found = _relieved(replace(found, size=size), space, z, order)
        return found if sign > 0 else found.flipped()

    if space.lattice:
        points = _lattice_points(space, region, 0)
        return [Requirement(rows, points)] if points.size else []
    if not edges.size:
        edges = quadrature.restrict(curve_cells(space), (lower, upper))
    # A straight piece is worst at one of its ends.
    count = 2 if order >= space.degree - 1 and not space.curved else POINTS_PER_CELL
    points = cell_points(edges, count)
    if order < space.degree:
        points = np.append(points[:, :-1], points[-1, -1])
    return [Requirement(rows, points.ravel(), (lower, upper)), *jumps]


def _relieved(rows: Rows, space: Space, z: Array, order: int) -> Rows:
    """A short cell magnifies the rounding error of a derivative, so its rows count for less."""
    factors = np.diff(space.edges) ** order / 1e-5
    if factors.min() >= 1:
        return rows
    factors = np.minimum(factors, 1)[np.searchsorted(space.edges[1:-1], z, "right")]
    slope = rows.slope + np.zeros(z.size) if rows.slope.is_constant else rows.slope
    return replace(rows, excess=rows.excess * factors, slope=slope * factors)


def _jumps(curve: Curve, joints: Array, sign: int) -> list[Requirement]:
    """One order above a spline's degree, the derivative is a point mass at each joint.

    It has the sign of the jump of the spline's last derivative, under either link.
    """
    order = curve.derivative - 1

    def rows(model: Model, z: Array) -> Rows:
        jump = model.at(z).linear(order) - model.at(np.nextafter(z, -np.inf)).linear(order)
        slope = curve.excess(model, z, np.zeros(z.size)).slope * model.units.scale
        found = _relieved(Rows(jump, slope), model.space, z, order)
        found = _relieved(found, model.space, np.nextafter(z, -np.inf), order)
        return found if sign > 0 else found.flipped()

    return [Requirement(rows, joints)]


def _lattice_points(space: Space, region: Interval, order: int) -> Array:
    """Those that have `order` successors in the region; far along a tail, ever fewer of them."""
    assert space.lattice
    first, last = space.lattice.indices(overlap(region, space.support))
    start, stop = space.lattice.indices(tuple(space.units.user(space.edges[[0, -1]])))
    tail = np.append(np.arange(1, 200), np.geomspace(200, 1e5, 30).round())
    index = np.concatenate([start - tail[::-1], np.arange(start, stop + 1), stop + tail])
    return space.units.standard(
        space.lattice.point(index[(index >= first) & (index <= last - order)])
    )


def _differences(curve: Curve, points: Array, sign: int, lattice: Lattice) -> list[Requirement]:
    """On a lattice, a shape is the sign of a difference, or of a second divided difference."""

    def rows(model: Model, z: Array) -> Rows:
        index = lattice.nearest(model.units.user(z))
        x = [lattice.point(index + k) for k in range(curve.derivative + 1)]
        at = [model.at(model.units.standard(each)) for each in x]
        if curve.derivative == 1:
            change = at[1].linear() - at[0].linear()
        else:
            values = [each.logpdf() if isinstance(curve, LogPdf) else each.pdf() for each in at]
            share = (x[1] - x[0]) / (x[2] - x[0])
            change = 2 * (values[0] * (1 - share) + values[2] * share - values[1])
        logs = model.space.log if curve.derivative == 1 else isinstance(curve, LogPdf)
        slope = constant(model.height)
        if logs:
            slope = ONE if curve.derivative == 2 else apply(EXP, -at[0].logpdf()) * model.height
        found = Rows(change, slope)
        return found if sign > 0 else found.flipped()

    return [Requirement(rows, points)] if points.size else []
