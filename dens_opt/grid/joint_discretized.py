"""A joint density with unknown coefficients, on a fixed mesh."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import LINE, Array
from ..errors import ConvergenceError
from ..observations import Observations
from ..program.expression import Expression
from . import quadrature
from .discretized import Discretized
from .joint_measured import SEEN
from .joint_model import JointModel
from .local import Local
from .model import Pointwise
from .volume import Mesh

MAX_ENTRIES = 70_000_000  # of the design matrix
LEFT_OUT = 2e-12  # of the mass and the second moments
PRUNED_FROM = 5_000_000  # entries
MAX_NODES = 400_000


class JointDiscretized(JointModel, Discretized):
    def _first_rule(self) -> tuple[Array, Array]:
        """Without the nodes at which no density that has come up has any mass."""
        nodes, weights = self.measure.rule(self.grid.edges)
        z, small = nodes.points(), weights.size * max(self.space.row_entries, 100) < PRUNED_FROM
        kept = (
            np.full(weights.size, True)
            if small or not self.space.log
            else self._held(nodes, weights)
        )
        if np.count_nonzero(kept) > (most := min(MAX_ENTRIES // self.space.row_entries, MAX_NODES)):
            raise ConvergenceError(
                f"{np.count_nonzero(kept):,} nodes are needed to integrate in "
                f"{self.space.description}, which is over the limit of "
                f"{most:,}: use fewer cells, smooth functions, a coordinate for "
                "heavy tails or, "
                "for strongly correlated data, a Support that leaves an axis unbounded"
            )
        return z[kept], weights[kept]

    def _held(self, nodes: Mesh, weights: Array) -> Array:
        """A far node can hold next to no mass, and much of a moment.

        Each is judged by itself, since an infinite moment would outweigh all of the mass.
        """
        x, kept = self.units.user(nodes.points()).T, np.full(weights.size, False)
        squares = sum(
            self.measure.units(k).standard(x[k]).clip(-1e30, 1e30) ** 2 for k in range(len(x))
        )
        for seen in [self.coefficients, *self.grid.places.get(SEEN, ())]:
            masses = np.exp(self.space.on_mesh(seen, nodes)) * weights
            for shares in masses, masses * (1 + squares):
                ordered = np.sort(shares)
                kept |= ~(
                    shares < ordered[np.searchsorted(ordered.cumsum(), LEFT_OUT * shares.sum())]
                )
        return kept

    def _rule(self, limits: Any) -> tuple[Local, Array]:
        return (self._nodes, self._weights) if limits is LINE else self._in_box(self.edges, limits)

    def integral_over_span(self, integrand: Pointwise) -> Expression:
        nodes, weights = self.measure.rule(self.space.edges)
        return integrand(self.at(nodes.points())).total(weights)

    def average(self, data: Observations, integrand: Pointwise) -> Expression:
        summary = self._summary(data, integrand)
        if self.space.log:
            return summary
        z, weights = summary
        total = integrand(self.at(z)).total(weights)
        if len(z) == len(data):
            return total
        # What the fewer points miss hardly depends on the coefficients, so the guess tells it.
        exact = self._summed(data, integrand, self.coefficients)
        return total + (exact - integrand(self._local(z, self.coefficients)).total(weights)).offset

    @cached_property
    def _second_rule(self) -> Any:
        wider = (
            np.insert(e[[0, -1]] + np.ptp(e) * np.array([-0.3, 0.3]), 1, e) for e in self.edges
        )
        edges = Mesh(map(quadrature.restrict, wider, np.transpose(self.space.domain)))
        return self.measure.rule(edges, [self.measure.lobatto] * len(edges))

    def _second_mass(self, coefficients: Array) -> float:
        nodes, weights = self._second_rule
        return float(np.exp(self.space.on_mesh(coefficients, nodes)) @ weights)
