"""The pilot density, in a log spline that the solver can work with."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Interval
from ..bases.coordinates import Coordinate
from ..bases.spline import LogSpline, graded
from ..grid import quadrature
from ..grid.measured import Measured
from ..grid.model import Grid
from ..lattice import Lattice
from ..pilot.average import Average, Reading
from ..pilot.evidence import Evidence
from ..pilot.family import RULE
from ..solve.discretization import Discretization
from ..solve.refine import Result
from ..solve.search import search
from ..terms.likelihood import LogLikelihood
from ..terms.statement import Statement
from ..terms.support import Support
from .dispatch import setting_of


@dataclass(frozen=True)
class Pilot:
    """The average, with a log spline that can hold it and weighted points that stand for it."""

    average: Average
    evidence: Evidence
    basis: LogSpline
    x: Array
    weights: Array
    lattice: Lattice | None

    @staticmethod
    def of(likelihood: LogLikelihood, statement: Statement) -> Pilot:
        support, lattice = statement.support(), statement.lattice()
        if lattice:
            first, last = lattice.indices(support)
            support = tuple(
                np.where(np.isinf(support), support, lattice.border(np.array([first - 1, last])))
            )
        evidence = Evidence.of(likelihood, support, lattice)
        average = Average(evidence, support)
        x, cdf = average.table
        # With few data the average keeps a trace of every tail, which is no reason to adopt one.
        believed = average.coordinate_shares().get("identity", 0) < 0.5 or evidence.size >= 200
        heavy = believed and _has_long_tail(x, cdf)
        # No power tail is log-concave, or keeps a bound on the bend of its logarithm.
        free = not any(term.of_logarithm for term in statement.walk()) and not lattice
        heavy &= free
        units = average.units
        coordinate = Coordinate("asinh" if heavy else "identity", units.origin, units.scale)
        if free and statement.facts().center is None and _has_steep_pole(x, cdf, support):
            name = "logit" if np.isfinite(support).all() else "log"
            coordinate = Coordinate.fitting(name, support, units.origin, units.scale)
        knots = _knots(coordinate, average, support, evidence.size)
        basis = LogSpline(
            knots=knots,
            span=(knots[0], knots[-1]),
            coordinate=None if coordinate.name == "identity" else coordinate,
        )
        y, tail = coordinate.forward(knots), np.geomspace(1e-9, 1e-3, 7)
        beyond = coordinate.forward(np.interp(np.append(tail, 1 - tail), cdf, x).clip(*support))
        beyond = beyond[np.isfinite(beyond)]
        # A trace of mass much further out would decide a whole tail of the projection.
        beyond = beyond.clip(y[0] - np.ptp(y), y[-1] + np.ptp(y))
        y, weights = quadrature.rule(np.union1d(y, beyond), RULE)
        nodes = coordinate.inverse(y)
        off_the_ends = np.isfinite(coordinate.log_slope(nodes))
        nodes, weights = nodes[off_the_ends], weights[off_the_ends]
        weights *= average.pdf(nodes) / np.exp(coordinate.log_slope(nodes))
        # A trace of weight everywhere keeps every cell's fit finite.
        weights += 1e-10 * weights.max()
        return Pilot(average, evidence, basis, nodes.clip(*support), weights, lattice)

    @property
    def size(self) -> float:
        return self.evidence.size

    def again(self, likelihood: LogLikelihood) -> Average:
        """The average for other data."""
        support = self.average.support
        return Average(Evidence.of(likelihood, support, self.lattice), support)

    def reading(self, x: Array) -> Reading:
        """What each x stands for: its density, or on a lattice the mass between its borders."""
        if not self.lattice:
            return lambda family, rows, units: family.pdf(rows, units.standard(x)) / units.scale
        borders = self.lattice.border(self.lattice.nearest(x)[:, None] - [1, 0]).ravel()
        borders = borders.clip(*self.average.support)
        return lambda family, rows, units: family.masses(rows, units.standard(borders))[:, ::2]

    def projected(self, support: Interval) -> Result:
        statement = Statement(LogLikelihood(self.x, self.weights), [Support(*support)])
        space = self.basis.space(setting_of(statement))
        # The least squares fit of the logarithm is nearly the answer.
        z, roots = space.units.standard(self.x), (self.weights / self.weights.max()) ** 0.25
        logs = np.log(self.average.pdf(self.x) * space.units.scale + 1e-300) - space.offset(z)
        roots *= logs > -600
        start = np.linalg.lstsq(roots[:, None] * space.design(z), roots * logs, rcond=1e-9)[0]
        if space.restrictions is not None:
            start -= np.maximum(space.restrictions @ start, 0) @ space.restrictions
        if 0.5 < Measured(space, Grid(space.edges), start).mass() < 2:
            space.start = start
        return search(Discretization.first(space, statement), None)


def _has_long_tail(x: Array, cdf: Array) -> bool:
    """In an exponential tail, each tenfold fall takes the same distance."""
    tails = np.array([1e-1, 1e-2, 1e-3, 1e-4])
    steps = np.abs(np.diff(np.interp([tails, 1 - tails], cdf, x), axis=1))
    return bool((steps[:, 2] > 2 * steps[:, 0]).any())


def _has_steep_pole(x: Array, cdf: Array, support: Interval) -> bool:
    """Then a spline in x would need knots over too many decades."""
    outer, inner = np.abs(np.interp([[0.01, 0.99], [0.3, 0.7]], cdf, x) - support)
    return bool((outer < 2e-4 * inner).any())


def _knots(coordinate: Coordinate, average: Average, support: Interval, size: float) -> Array:
    """Spread by mass, its log odds, distance and bend, so that bulk, tails and valleys get some."""
    (x, cdf), near = average.table, average.near
    tail = min(1e-3, 0.5 / size)
    reached = np.isfinite(coordinate.forward(np.array(support)))
    within = x[(x > support[0]) & (x < support[1])][[0, -1]]
    lower, upper = np.where(
        near & reached, support, np.interp([tail, 1 - tail], cdf, x).clip(*within)
    )
    inside = (x > lower) & (x < upper)
    y = coordinate.forward(np.concatenate([[lower], x[inside], [upper]]))
    p = np.concatenate([[0], cdf[inside], [1]]).clip(tail, 1 - tail)
    measures = np.array([p, np.log(p / (1 - p)), y])
    mixed = ((measures - measures[:, :1]) / np.ptp(measures, axis=1, keepdims=True)).mean(axis=0)
    even = np.linspace(0, 1, 121)
    y = np.interp(even, mixed, y)
    middles = (y[1:] + y[:-1]) / 2
    pdf = average.pdf(coordinate.inverse(middles)) + 1e-300
    turns = np.abs(np.diff(np.diff(np.log(pdf)) / np.diff(middles))) * np.diff(y)[1:-1]
    bends = np.append(0, np.pad(np.sqrt(turns + 1e-4) * (pdf[1:-1] / pdf.max()) ** 0.1, 1).cumsum())
    cells = int(np.clip(7 * size**0.2, 14, 56))
    shares = 0.7 * even + 0.3 * bends / bends[-1]
    inner = coordinate.inverse(graded(np.interp(np.linspace(0, 1, cells + 1), shares, y))[1:-1])
    return np.concatenate([[lower], inner, [upper]])
