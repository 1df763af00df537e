"""Distributions that attain bounds: mixtures of atoms, uniforms and triangles.

Every distribution is a mixture of atoms; every unimodal one of uniforms that end at its mode
(Khinchine); every convex one of triangles that peak at an end of its support.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array, Interval
from ..grid import quadrature
from ..grid.statistic import Opaque
from ..notation import show

ATOM, UNIFORM, TRIANGLE = range(3)
Functions = Callable[[Array], Array]  # a row of values for each of several functions


@dataclass(frozen=True)
class Family:
    """Components of one kind between `anchor` and a free end t, all on one side of it."""

    kind: int
    anchor: float
    ends: Interval
    """The range of t."""

    def means(
        self, functions: Functions, t: Array, edges: Array, order: int = quadrature.ORDER
    ) -> Array:
        """The expectation of each function (rows) under each component (columns)."""
        if self.kind == ATOM:
            return functions(t)
        way = 1 if t[0] > self.anchor else -1
        lengths, cuts = way * (t - self.anchor), way * (edges - self.anchor)
        cuts = np.union1d(np.append(0, lengths), cuts[(cuts > 0) & (cuts < lengths.max())])
        distances, weights = quadrature.rule(cuts, quadrature.gauss(order))
        weighted = functions(self.anchor + way * distances) * weights
        last = np.searchsorted(cuts, lengths) * order - 1
        flat = weighted.cumsum(axis=1)[:, last] / lengths
        if self.kind == UNIFORM:
            return flat
        return 2 * (flat - (weighted * distances).cumsum(axis=1)[:, last] / lengths**2)


@dataclass(frozen=True)
class Component:
    weight: float
    kind: int
    start: float
    """An atom's place, one end of a uniform, or a triangle's peak."""
    stop: float

    def cdf(self, x: Array) -> Array:
        if self.kind == ATOM:
            return (x >= self.start).astype(float)
        beyond = np.clip((self.stop - x) / (self.stop - self.start), 0, 1) ** self.kind
        return 1 - beyond if self.stop > self.start else beyond

    def __str__(self) -> str:
        start, stop = show(self.start, 6), show(self.stop, 6)
        names = (
            f"atom at {start}",
            f"uniform from {start} to {stop}",
            f"triangle from {start} down to {stop}",
        )
        return f"{self.weight:.6g} × {names[self.kind]}"


class Mixture:
    """A distribution that may have atoms. `components` lists its parts."""

    def __init__(self, components: Sequence[Component]) -> None:
        self.components = sorted(components, key=lambda each: (each.start, each.stop))

    @property
    def atoms(self) -> tuple[Array, Array]:
        """Their places and their masses."""
        atoms = [each for each in self.components if each.kind == ATOM]
        return np.array([a.start for a in atoms]), np.array([a.weight for a in atoms])

    def cdf(self, x: Any) -> Any:
        points = np.asarray(x, dtype=float)
        return np.sum([each.weight * each.cdf(points) for each in self.components], axis=0)[()]

    def sf(self, x: Any) -> Any:
        return 1 - self.cdf(x)

    def expect(self, g: Callable[..., Any]) -> float:
        total, function = 0.0, Opaque(g)
        for each in self.components:
            ends = np.sort([each.start, each.stop])
            edges = (
                ends
                if each.kind == ATOM
                else quadrature.adapt(function, np.linspace(ends[0], ends[1], 33))[0]
            )
            family = Family(each.kind, each.start, (each.stop, each.stop))
            means = family.means(lambda x: function(x)[None], np.array([each.stop]), edges)
            total += each.weight * float(means[0, 0])
        return total

    def mean(self) -> float:
        return self.expect(lambda x: x)

    def __repr__(self) -> str:
        return " + ".join(map(str, self.components))
