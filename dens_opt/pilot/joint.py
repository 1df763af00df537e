"""The pilot in several dimensions: one tensor log spline, averaged over degrees of smoothness.

Each axis first chooses its coordinate, by the evidence of its own column.
"""

from __future__ import annotations

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from scipy.linalg import block_diag
from scipy.special import softmax

from ..arrays import Array
from ..bases.joint_setting import JointSetting
from ..bases.spline import LogSpline
from ..bases.tensor import Splines, TensorSpace
from ..grid.condensing import condensed
from ..grid.quadrature import gauss
from ..observations import Observations
from .evidence import has_ties, untied
from .family import Tally
from .posterior import FULL, ROUGH, Candidates, Effort, log_determinants, modes

# Sizes are of the log density, and lengths are in standard deviations.
SLOPE, BEND, BEND_SHARE = 1.5, 0.4, 0.8
ALONG_AXES = ((0.0, 1.0, 0.0), (0.8, 2.0, 0.7), (3.0, 2.0, 1.4), (3.0, 0.9, 2.0))
JOINTLY = ((1.0, 2.0, 1.4), (3.0, 2.5, 1.8), (3.0, 1.2, 2.2), (8.0, 2.0, 2.5), (8.0, 1.0, 3.0))
"""Each is the size of the spline, the length over which it changes, and its cost in nats."""
COST = {"identity": 0.0, "asinh": 1.0, "log": 0.0, "logit": 0.0}
NEAR = 2.0  # ranges of the data, within which an end of the support shapes the density
MOST_POINTS = 20_000
_SPREAD = (np.outer(np.arange(13), [1, 5, 3]) % 13 + 0.5) / 13  # a lattice rule on the unit cube


class TensorFamily:
    """What `modes` needs of a tensor log spline, on a coarse mesh."""

    def __init__(self, space: TensorSpace) -> None:
        self.space, self.constant = space, space.constant
        self.nodes, weights = space.first_cells().rule([gauss(3)] * space.dimension)
        self.weights, self.design = weights.ravel(), _dense_design(space, self.nodes.points())
        self._second_rule = space.units.rule(space.first_cells())
        factors = zip(*(part.factors for part in space.parts), self.nodes, strict=True)
        values = [np.hstack([splines(t, 0), powers(t, 0)]) for splines, powers, t in factors]
        self._pairs = [(v[:, :, None] * v[:, None, :]).reshape(len(v), -1) for v in values]
        sizes = [each.size for each in space.splines]
        indices = np.vstack([space.parts[0].indices, space.parts[1].indices + sizes]).T
        pairs = [i[:, None] * v.shape[1] + i for i, v in zip(indices, values, strict=True)]
        self._places = np.ravel_multi_index(pairs, [each.shape[1] for each in self._pairs])

    def gram(self, weights: Array) -> Array:
        """One axis at a time, which is far less work than over all the nodes at once."""
        result = weights.reshape(-1, *self.nodes.shape)
        for pairs in self._pairs:
            result = np.tensordot(result, pairs, (1, 0))
        return result.reshape(len(weights), -1)[:, self._places]

    def resolves(self, coefficients: Array) -> bool:
        """A spike between the nodes would cost no mass; a second rule sees it."""
        nodes, weights = self._second_rule
        return bool(abs(np.exp(self.space.on_mesh(coefficients, nodes)) @ weights - 1) < 0.1)

    def priors(self) -> Candidates:
        space, kinds = self.space, [(each, False) for each in ALONG_AXES]
        kinds += [(each, True) for each in JOINTLY] * (space.dimension > 1)
        degrees = space.parts[1].indices.sum(axis=1)
        trend = np.diag(np.where(degrees == 1, SLOPE, BEND) ** -2.0)
        precisions = np.array(
            [
                block_diag(np.linalg.inv(_covariance(space.splines, size, length, joint)), trend)
                for (size, length, _), joint in kinds
            ]
        )
        sizes, _, costs = np.transpose([each for each, _ in kinds])
        means = np.tile(BEND_SHARE * space.start, (len(kinds), 1))
        return Candidates(precisions, means, means, log_determinants(precisions) / 2 - costs, sizes)


def _dense_design(space: TensorSpace, z: Array) -> Array:
    return np.hstack(
        [
            part.design([f(t, 0) for f, t in zip(part.factors, z.T, strict=True)])
            for part in space.parts
        ]
    )


def _covariance(splines: list[Splines], size: float, length: float, joint: bool) -> Array:
    """Matérn's, between the coefficients: a sum over the axes, or their product."""
    kernels = []
    for each in splines:
        sites = np.convolve(each.knots[1:-1], np.ones(each.degree) / each.degree, "valid")
        sites = np.bincount(each.members, sites) / np.bincount(each.members)
        r = np.sqrt(5) * np.abs(sites[:, None] - sites) / length
        kernels.append((1 + r + r * r / 3) * np.exp(-r))
    ones = [np.ones_like(each) for each in kernels]
    alone = sum(
        reduce(np.kron, [*ones[:k], each, *ones[k + 1 :]]) for k, each in enumerate(kernels)
    )
    shape = reduce(np.kron, kernels) + alone / 2 if joint else alone
    return 1 + size**2 * shape + (1e-6 + 1e-4 * size**2) * np.eye(len(shape))  # type: ignore[arg-type]


class Smoothing:
    """The fits of one family under each of its priors. A row counts at each of its places."""

    def __init__(
        self,
        setting: JointSetting,
        names: tuple[str, ...],
        cells: int,
        places: Array,
        counts: Array,
    ) -> None:
        space: Any = LogSpline(cells=cells, coordinate=names).joint_space(setting)
        self.space, self.family, self.counts = space, TensorFamily(space), counts
        self.size = float(counts.sum())
        self._terms = sum(map(self._terms_at, places)) / len(places)
        own = self.family.priors()
        (fitted,), (self.scores,) = self._modes(own, counts[None], FULL)
        self.shares, self.wiggles = softmax(self.scores), own.wiggles
        self.coefficients = self.shares @ fitted
        self._contenders = own._replace(starts=fitted).rows(self.shares > 1e-5)

    def _terms_at(self, x: Array) -> Array:
        z = self.space.units.standard(x)
        constants = self.space.offset(z) - np.log(self.space.units.height)
        return np.column_stack([_dense_design(self.space, z), np.ones(len(z)), constants])

    def _modes(self, priors: Candidates, counts: Array, effort: Effort) -> tuple[Array, Array]:
        totals = counts @ self._terms
        data = Tally(totals[:, :-2], totals[:, -2], totals[:, -1], np.empty((len(counts), 0)))
        family: Any = self.family
        fitted, scores = modes(family, data, priors, np.full(len(counts), -np.inf), effort)
        resolved = np.reshape([family.resolves(u) for each in fitted for u in each], scores.shape)
        # The stiffest prior, which comes first, always has its say.
        return fitted, np.where(resolved | (np.arange(scores.shape[1]) == 0), scores, -np.inf)

    def reweighted(self, counts: Array) -> Array:
        """The coefficients for each row of other counts, with every share found anew."""
        found = (self._modes(self._contenders, each[None], ROUGH) for each in counts)
        return np.array([softmax(scores[0]) @ fitted[0] for fitted, scores in found])


def joint_pilot(data: Observations, setting: JointSetting, plain: bool) -> Smoothing:
    """`plain` keeps every axis in x."""
    setting.volume()  # which refuses data that have no density
    x, counts = condensed(data.values, data.weights * data.size, MOST_POINTS)
    places = _unrounded(x, data, setting)
    if len(places) > 1:
        rows = np.vstack([*places, setting.data.min(axis=0), setting.data.max(axis=0)])
        setting = replace(setting, data=rows, covariance=np.cov(rows.T, bias=True))
    names = tuple(
        "identity" if plain else _coordinate(setting, axis, places[:, :, axis], counts)
        for axis in range(data.dimension)
    )
    wanted = 3 * data.size**0.17 - 1 if data.dimension == 2 else 1.8 * data.size**0.12
    cells = np.clip(round(wanted), *((4, 14) if data.dimension == 2 else (3, 5)))
    return Smoothing(setting, names, max(int(cells), setting.least_cells), places, counts)


def _unrounded(x: Array, data: Observations, setting: JointSetting) -> Array:
    """Places for each row, which fill its cell if ties show a column to be rounded."""
    steps = np.zeros(data.dimension)
    for axis, column in enumerate(data.values.T):
        own = Observations.counting(column, data.weights * data.size)
        try:
            steps[axis] = (
                untied(own.values, own.counts, own.size)[2] if has_ties(own.counts, own.size) else 0
            )
        except ValueError as error:
            raise ValueError(f"in column {axis}, {error}") from None
    if not steps.any():
        return x[None]
    lower, upper = (np.clip(x + side * steps / 2, *setting.support) for side in (-1, 1))
    return lower + (upper - lower) * _SPREAD[:, None, : data.dimension]


def _coordinate(setting: JointSetting, axis: int, x: Array, counts: Array) -> str:
    own = slice(axis, axis + 1)
    ends, extremes = np.transpose(setting.support)[axis], np.quantile(setting.data[:, axis], [0, 1])
    column = replace(
        setting,
        support=tuple(ends[:, None].tolist()),
        data=np.append(x, extremes)[:, None],
        mean=setting.mean[own],
        covariance=setting.covariance[own, own],
    )
    near = np.abs(ends - extremes) <= NEAR * np.ptp(extremes)
    other = "logit" if np.isfinite(ends).all() else "log"
    names = "identity", other if near.any() and (ends != extremes).all() else "asinh"
    evidences = [
        np.logaddexp.reduce(Smoothing(column, (name,), 8, x[..., None], counts).scores) - COST[name]
        for name in names
    ]
    return names[int(np.argmax(evidences))]
