"""The splines that `knots="data"` stands for: their span, units and possible knots."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import LINE, Array, Interval
from ..bases.basis import Setting
from ..bases.bsplines import SplineSpace
from ..bases.spline import LogSpline, Spline, spread_of
from ..errors import UnboundedError
from ..grid.measure import Units
from ..lattice import Lattice
from ..notation import show
from ..terms.likelihood import LogLikelihood
from ..terms.shapes import Decreasing, Increasing
from ..terms.statement import Statement


@dataclass(frozen=True)
class Knots:
    """The splines of one degree and link on any knots within a span."""

    degree: int
    log: bool
    span: Interval
    units: Units
    lattice: Lattice | None

    @staticmethod
    def of(basis: Spline | LogSpline, statement: Statement, setting: Setting) -> Knots:
        data, log = setting.data, isinstance(basis, LogSpline)
        if not data.size:
            raise ValueError(f"{basis} needs data to put its knots at")
        support, shapes = np.array(basis.span or setting.support), shapes_of(statement)
        peaks = np.array([Decreasing in shapes, Increasing in shapes])
        # A log spline lives on the data's range, but a monotone one must start where it is highest.
        reaches = np.isfinite(support) & (peaks | (not log) | bool(basis.span))
        span = np.where(reaches, support.clip(*setting.support), data[[0, -1]])
        # A line must come down to zero, and an open-ended row needs room beyond its end.
        room = ~reaches & ~peaks & ((not log and basis.degree > 0) | _open_ended(statement))
        span = (span + room * [-2, 2] * np.ptp(span)).clip(*setting.support)
        if span[0] == span[1]:
            raise spike_error(span[0])
        spread = spread_of(data)
        scale = spread if log and spread else np.ptp(span) / 4
        units = Units(float(span[0]), float(scale))
        return Knots(basis.degree, log, tuple(span.tolist()), units, setting.lattice)

    def space(self, inner: Array) -> SplineSpace:
        inner = inner[(inner > self.span[0]) & (inner < self.span[1])]
        knots = np.union1d(inner, self.span)
        return SplineSpace(knots, self.degree, self.log, self.units).on(self.lattice)


def shapes_of(statement: Statement) -> set[type]:
    return {type(c) for c in statement.constraints if getattr(c, "region", None) == LINE}


def _open_ended(statement: Statement) -> Array:
    samples = [
        t.sample.censored for t in statement.walk() if isinstance(t, LogLikelihood) and t.sample
    ]
    return np.array(
        [
            any(np.isinf(s.lower).any() for s in samples),
            any(np.isinf(s.upper).any() for s in samples),
        ]
    )


def spike_error(x: float) -> UnboundedError:
    return UnboundedError(
        f"the likelihood has no maximum: with knots at the data, the density can pile up without "
        f"limit at the observation {show(x)}. If the data are rounded, say so with "
        "Sample.rounded(values, step); otherwise use a basis with fixed cells"
    )
