"""A condition at every point of a box, and the search for the points where it fails."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import scipy  # which loads ndimage only when it is used

from ..arrays import Array
from .measured import Measured
from .peaks import cell_points
from .requirement import TOLERANCE, Requirement
from .volume import Mesh

SAMPLES = {2: 96, 3: 32}  # along each axis
MOST_PEAKS, MOST_POINTS, ZOOMS = 300, 3000, 10


@dataclass(frozen=True, eq=False)
class JointRequirement(Requirement):
    """`region` is a mesh, on whose cells the condition is smooth.

    In several dimensions a condition can bind along whole curves, which no few points pin down. So
    the points keep a margin, and the exchange ends once that covers what happens between them.
    """

    region: Any = None
    worst: Callable[[Measured, Array], tuple[Array, Array]] | None = None
    """At each z, the greatest excess of its rows, and the point (with a direction) that has it."""

    def violations(self, model: Measured, above: float = TOLERANCE) -> tuple[Array, Array]:
        """If there are any, also the places that have used up half of the margin."""
        assert self.worst
        worst, least = self.worst, -self.margin / 2
        samples = self._samples
        z = samples.points()
        heights, points = worst(model, z)
        tops = _crests(heights.reshape(samples.shape), least)
        steps = Mesh(np.gradient(each) for each in samples).points()[tops]
        places = maximize(lambda z: worst(model, z)[0], z[tops], steps, self.region, ZOOMS)
        peaks, at_peaks = worst(model, places)
        if not peaks.max() > above:
            return points[:0], heights[:0]
        others = np.flatnonzero(heights > least)
        others = others[:: 1 + 3 * others.size // MOST_PEAKS]
        near = np.argsort(-peaks)[: np.count_nonzero(peaks > least)]
        # Searches that end at the same peak would add the same row.
        near = near[
            np.unique((places[near] / steps.min(axis=0) * 8).round(), axis=0, return_index=True)[1]
        ]
        return np.vstack([at_peaks[near], points[others]]), np.append(peaks[near], heights[others])

    @cached_property
    def _samples(self) -> Mesh:
        count = SAMPLES[len(self.region)]
        return Mesh(
            samples_of(Mesh([each]), max(count // (each.size - 1), 4) + 1)[0]
            for each in self.region
        )

    def exchange(
        self, points: Array, lasting: Array, binding: Array, places: Array, heights: Array
    ) -> tuple[Array, Array]:
        recent = np.arange(len(points)) >= len(points) - MOST_POINTS
        kept = recent | binding | (np.arange(len(points)) < len(lasting))
        return np.vstack([points[kept], places]), lasting


def _crests(heights: Array, least: float) -> Array:
    """Samples that may hide a height above `least`. A ridge can run between them all its length."""
    hidden, crest = np.zeros(heights.shape), np.zeros(heights.shape, bool)
    for axis in range(heights.ndim):
        crest |= heights >= scipy.ndimage.maximum_filter1d(heights, 3, axis)
        # A parabola through three samples peaks less than their second difference above them.
        hidden += (
            np.abs(
                np.nan_to_num(
                    scipy.ndimage.correlate1d(heights, [1, -2, 1], axis), posinf=0, neginf=0
                )
            )
            / 4
        )
    found = np.flatnonzero(crest & (heights + hidden > least))
    found = found[np.argsort(-heights.flat[found])]
    rest = found[MOST_PEAKS // 2 :]
    return np.union1d(
        heights.argmax(), np.append(found[: MOST_PEAKS // 2], rest[:: 1 + rest.size // MOST_PEAKS])
    )


def samples_of(edges: Mesh, count: int, both_sides: bool = False) -> Mesh:
    """So many along each cell. On `both_sides` of an edge, if the function jumps there."""
    inner = slice(None if both_sides else -1)
    return Mesh(np.union1d(cell_points(each, count)[:, inner], each[-1]) for each in edges)


def maximize(f: Callable[[Array], Array], z: Array, steps: Array, edges: Mesh, zooms: int) -> Array:
    """From each row, a pattern search within the mesh. It needs no slopes, so kinks are no bar."""
    pattern = np.array(list(product((0, -1, 1), repeat=z.shape[1])))
    lower, upper = np.array([each[[0, -1]] for each in edges]).T
    for _ in range(zooms):
        steps = steps * 0.55
        trials = (z[:, None] + steps[:, None] * pattern).clip(lower, upper)
        best = f(trials.reshape(-1, z.shape[1])).reshape(trials.shape[:2]).argmax(axis=1)
        z = trials[np.arange(len(z)), best]
    return z
