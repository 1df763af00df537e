"""Many observations replaced by a few: a Gauss rule for each block of neighbouring values."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from ..arrays import Array

NODES = 4  # exact for polynomials up to degree 7
UNCOMPRESSED = 500  # fewer observations than this are cheaper as they are
CHUNK = 1 << 15  # observations handled at a time, which bounds the memory used
TOLERANCE = 1e-11


@dataclass(frozen=True)
class Blocks:
    """Sorted values z with weights; block k holds those from `cuts[k]` up to `cuts[k + 1]`."""

    z: Array
    weights: Array
    cuts: Array

    @staticmethod
    def of(z: Array, weights: Array, edges: Array) -> Blocks:
        """Blocks that no edge divides. A value on an edge is alone, as either side may claim it."""
        every = 1 if z.size <= UNCOMPRESSED else CHUNK
        cuts = [np.append(np.arange(0, z.size, every), z.size)]
        cuts += [np.searchsorted(z, edges, "left"), np.searchsorted(z, edges, "right")]
        return Blocks(z, weights, np.unique(np.concatenate(cuts)))

    @cached_property
    def rule(self) -> tuple[Array, Array, Array]:
        """Nodes, their weights, and the block of each."""
        if self.cuts.size > self.z.size:
            return self.z, self.weights, np.arange(self.z.size)
        rules = [_gauss_rules(*chunk) for chunk in self._chunks()]
        nodes, weights = (np.concatenate(part) for part in zip(*rules, strict=True))
        # Rounding leaves a trace of weight on the spare nodes of a block with few values.
        real = weights > 1e-20 * weights.sum(axis=1, keepdims=True)
        return nodes[real], weights[real], real.nonzero()[0]

    def measure(self, f: Callable[[Array], Array]) -> tuple[float, Blocks]:
        """The exact weighted sum of f, and blocks divided wherever their rule misses it."""
        if self.cuts.size > self.z.size:
            return float(self.weights @ f(self.z)), self
        sums = [np.add.reduceat(w * f(z), cuts[:-1]) for z, w, cuts in self._chunks()]
        exact = np.concatenate(sums)
        nodes, weights, block = self.rule
        rough = ~(np.abs(np.bincount(block, weights * f(nodes)) - exact) <= TOLERANCE)
        if not rough.any():
            return float(exact.sum()), self
        first, last = self.cuts[:-1][rough], self.cuts[1:][rough] - 1
        quarters = self.z[first, None] + np.outer(self.z[last] - self.z[first], [0.25, 0.5, 0.75])
        by_value = np.searchsorted(self.z, quarters.ravel(), "right")
        # Beside a pole, nearly all of a block's values lie in one quarter of it.
        by_rank = first[:, None] + np.outer(last - first, [1, 7]) // 8
        cuts = reduce(np.union1d, [self.cuts, by_value, by_rank])
        return float(exact.sum()), Blocks(self.z, self.weights, cuts)

    def _chunks(self) -> Iterator[tuple[Array, Array, Array]]:
        for start in range(0, self.z.size, CHUNK):
            stop = start + CHUNK
            cuts = self.cuts[(self.cuts >= start) & (self.cuts <= stop)] - start
            yield self.z[start:stop], self.weights[start:stop], cuts


def _gauss_rules(z: Array, weights: Array, cuts: Array) -> tuple[Array, Array]:
    """Stieltjes's recurrence and Golub and Welsch's eigenproblem, for all blocks at once."""
    first, counts = cuts[:-1], np.diff(cuts)
    lowest, widths = z[first], z[cuts[1:] - 1] - z[first]
    t = (z - np.repeat(lowest, counts)) / np.repeat(np.where(widths > 0, widths, 1), counts)
    masses = np.add.reduceat(weights, first)
    current = np.sqrt(weights / np.repeat(masses, counts))
    behind = np.zeros_like(z)
    jacobi = np.zeros((first.size, NODES, NODES))
    for k in range(NODES):
        moved = t * current
        jacobi[:, k, k] = np.add.reduceat(moved * current, first)
        if k + 1 < NODES:
            moved -= np.repeat(jacobi[:, k, k], counts) * current + behind
            norms = np.sqrt(np.add.reduceat(moved * moved, first))
            jacobi[:, k + 1, k] = norms
            spread = np.repeat(np.maximum(norms, 1e-150), counts)
            behind, current = spread * current, moved / spread
    roots, vectors = np.linalg.eigh(jacobi)
    nodes = lowest[:, None] + widths[:, None] * np.clip(roots, 0, 1)
    return nodes, masses[:, None] * vectors[:, 0, :] ** 2
