"""The average of log splines, weighted by how probable the data make each."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from ..arrays import Array, Interval
from ..bases.coordinates import Coordinate
from ..grid.measure import Units
from .evidence import Evidence
from .family import Family
from .posterior import FULL, ROUGH, Candidates, Effort, modes
from .priors import priors

# In nats of prior weight.
POLE = 2.0  # what a density must earn before it may be infinite at an end
COST = {"asinh": 0.5, "log": 0.3, "logit": 1.0, "shifted": 1.0}  # of each coordinate
CONTENDING = 1e-5  # the share from which a member can win in a resample
STEEPEST = -0.7  # power at an end; a steeper pole is left to a logarithmic coordinate
CELLS = 5
NEAR = 2.0  # ranges of the data, within which an end of the support shapes the density

Reading = Callable[[Family, Array, Units], Array]
"""Numbers that are linear in the density, for each row of a family's coefficients."""


@dataclass(frozen=True)
class Member:
    """The fits in one coordinate, and their shares of the average."""

    family: Family
    coefficients: Array
    shares: Array
    wiggles: Array


class Average:
    """A density of x, known by its values and, roughly, by its quantiles."""

    def __init__(self, data: Evidence, support: Interval) -> None:
        self.support, (x, counts) = support, data.outline()
        low, centre, high = np.interp(
            [0.25, 0.5, 0.75], (counts.cumsum() - counts / 2) / counts.sum(), x
        )
        to_end = np.abs(np.array(support) - centre).min()
        self.units = Units(float(centre), float((high - low) / 1.35 or np.ptp(x) or to_end))
        standard = self.units.standard
        limits = standard(np.array(support))
        intervals = np.column_stack([standard(data.intervals[:, :2]), data.intervals[:, 2]])
        data = replace(
            data, x=_off_the_ends(standard(data.x), standard(x), limits), intervals=intervals
        )
        x = data.outline()[0]
        self.near = np.abs(limits - x[[0, -1]]) <= NEAR * max(np.ptp(x), 1) * (1 + 5 / data.size)
        cells = int(np.clip(CELLS * data.size**0.22, 8, 40))
        # Within an interval nothing shows a pole, so rounding may not pass for one.
        self._pole = POLE if data.x.size else np.inf
        self.counts = np.append(data.counts, data.intervals[:, 2])
        field = [
            (family := Family(coordinate, ends, tuple(limits), data, cells), priors(family, cost))
            for cost, coordinate, ends in _coordinates(limits, self.near)
        ]
        self.members, self._contenders = [], []
        weighed = self._weighed(field, self.counts[None], np.empty(0), FULL)
        for (family, own), ((fitted,), (shares,)) in zip(field, weighed, strict=True):
            if (kept := shares > 1e-4).any():
                self.members.append(Member(family, fitted[kept], shares[kept], own.wiggles[kept]))
            if (kept := shares > CONTENDING).any():
                self._contenders.append((family, own._replace(starts=fitted).rows(kept)))

    def _weighed(
        self, field: list[tuple[Family, Candidates]], counts: Array, further: Array, effort: Effort
    ) -> list[tuple[Array, Array]]:
        """For each family, the coefficients and shares of its priors under each row of counts."""
        fits, best = [], np.full(len(counts), -np.inf)
        for family, own in field:
            coefficients, scores = modes(family, family.tally(counts, further), own, best, effort)
            scores[~family.resolves(coefficients)] = -np.inf
            scores[(coefficients[..., -2:] < STEEPEST).any(axis=-1)] = -np.inf
            scores[(coefficients[..., -2:] < -0.05).any(axis=-1)] -= self._pole
            fits.append((coefficients, scores))
            best = np.maximum(best, scores.max(axis=1))
        total = logsumexp(np.hstack([scores for _, scores in fits]), axis=1, keepdims=True)
        return [(coefficients, np.exp(scores - total)) for coefficients, scores in fits]

    def reweighted(self, counts: Array, further: Array, reading: Reading) -> Array:
        """The reading for each row of other counts, with every share found anew."""
        parts = []
        weighed = self._weighed(self._contenders, counts, self.units.standard(further), ROUGH)
        for (family, _), (coefficients, shares) in zip(self._contenders, weighed, strict=True):
            kept = shares > 1e-3
            mixing = (kept.nonzero()[0] == np.arange(len(counts))[:, None]) * shares[kept]
            parts.append(mixing @ reading(family, coefficients[kept], self.units))
        return np.sum(parts, axis=0)

    def read(self, reading: Reading) -> Array:
        parts = [m.shares @ reading(m.family, m.coefficients, self.units) for m in self.members]
        return np.sum(parts, axis=0)

    def pdf(self, x: Array) -> Array:
        z = self.units.standard(x)
        return self.read(lambda family, rows, units: family.pdf(rows, z) / units.scale)

    def masses(self, borders: Array) -> Array:
        """Between neighbouring borders, more exactly than `table` has them."""
        z = self.units.standard(borders.clip(*self.support))
        return self.read(lambda family, rows, _: family.masses(rows, z))

    @cached_property
    def table(self) -> tuple[Array, Array]:
        """Increasing values of x, and the distribution function at each."""
        tables = []
        for member in self.members:
            family = member.family
            masses = member.shares @ np.exp(member.coefficients @ family.design.T) * family.weights
            borders = family.borders.clip(*family.range)
            tables.append((family.x(borders), np.append(0, masses.cumsum())))
        z = np.unique(np.concatenate([z for z, _ in tables]))
        cdf = np.sum([np.interp(z, *table) for table in tables], axis=0)
        return self.units.user(z), cdf / cdf[-1]

    def coordinate_shares(self) -> dict[str, float]:
        shares: dict[str, float] = {}
        for member in self.members:
            name = member.family.coordinate.name
            shares[name] = shares.get(name, 0.0) + float(member.shares.sum())
        return shares

    def rigid_share(self) -> float:
        """That of the parametric members, whose spline is a parabola or less."""
        return float(sum(member.shares[member.wiggles == 0].sum() for member in self.members))


def _off_the_ends(z: Array, outline: Array, limits: Array) -> Array:
    """A value on an end of the support moves half way to the next, where logarithms are finite."""
    inner = outline[(outline > limits[0]) & (outline < limits[1])]
    first, last = inner[[0, -1]] if inner.size else np.full(2, limits.mean())
    return np.where(
        z <= limits[0], (limits[0] + first) / 2, np.where(z >= limits[1], (limits[1] + last) / 2, z)
    )


def _coordinates(limits: Array, near: Array) -> list[tuple[float, Coordinate, list[float]]]:
    """Each with its cost, and the ends at which it takes a power."""
    ends = limits[near].tolist()
    found = [(0.0, Coordinate("identity"), ends)]
    if len(ends) == 2:
        return [*found, (COST["logit"], Coordinate("logit", ends[0], ends[1] - ends[0]), [])]
    for end in ends:
        found.append((COST["log"], Coordinate("log", end, -end), []))
        if abs(end) < 3:
            return [*found, (COST["shifted"], Coordinate("log", 2 * end, -end), [end])]
    return [*found, (COST["asinh"], Coordinate("asinh"), [])]
