"""The distributions that a support and shapes allow, as families of components."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
from scipy import sparse

from ..arrays import LINE, Array, Interval, Matrix, overlap
from ..bases.basis import Setting
from ..grid import quadrature
from ..grid.statistic import Opaque
from ..lattice import Lattice
from ..terms.functional import Sum
from ..terms.moment_problem import is_moment
from ..terms.moments import Moment
from ..terms.shapes import Convex, Decreasing, Increasing, Unimodal
from ..terms.statement import Statement
from ..terms.support import Support
from ..terms.term import Constraint
from .mixture import ATOM, TRIANGLE, UNIFORM, Family

SHAPED_POINTS = 3000


def is_taken(constraint: Constraint) -> bool:
    shape = type(constraint) in (Increasing, Decreasing, Convex, Unimodal)
    whole = shape and getattr(constraint, "region", None) == LINE
    return whole or isinstance(constraint, Support) or is_moment(constraint)


@dataclass(frozen=True)
class Region:
    support: Interval
    lattice: Lattice | None
    core: Interval
    """Where most of the mass is likely to be."""
    modes: Interval | None
    """The range of the mode, if there has to be one."""
    convex: bool
    _kinks: dict[tuple[Opaque, Interval], Array] = field(default_factory=dict)

    @staticmethod
    def of(statement: Statement) -> Region:
        for constraint in statement.constraints:
            if not is_taken(constraint):
                raise ValueError(
                    f"bounds cannot take {constraint.name}: it takes Support, bounds on moments, "
                    "probabilities, quantiles and tail means, and Increasing, Decreasing, Convex "
                    "and Unimodal on the whole support. Optimize within a basis with Problem"
                )
        support, lattice, constraints = (
            statement.support(),
            statement.lattice(),
            statement.constraints,
        )
        shaped = {c: modes for c in constraints if (modes := _modes(c, support))}
        modes = reduce(overlap, shaped.values(), support) if shaped else None
        convex = any(isinstance(c, Convex) for c in constraints)
        if modes and (modes[0] > modes[1] or (convex and modes not in [(e, e) for e in support])):
            names = " with ".join([c.name for c in shaped] + ["Convex"] * convex)
            raise ValueError(f"bounds cannot combine {names} on this support: state one shape")
        if lattice and (modes or convex) and not np.ptp(lattice.indices(support)) < SHAPED_POINTS:
            raise ValueError(f"bounds takes a shape on at most {SHAPED_POINTS} discrete points")
        # A shape that holds the mass to an end places the terms that give only a width.
        ends = [end for end in support if np.isfinite(end) and (convex or modes == (end, end))]
        marks = Statement(Sum(()), [*constraints, *map(Unimodal, ends)]).all_landmarks()
        if np.unique(marks).size < 2:
            marks = np.append(statement.all_landmarks(), _roots(constraints))
        return Region(support, lattice, Setting(support, np.empty(0), marks).core(), modes, convex)

    @property
    def scale(self) -> float:
        return (self.core[1] - self.core[0]) / 5

    def around(self, mean: float | None) -> Region:
        """With the core moved, if need be, so that it holds the mean well inside."""
        if mean is None:
            return self
        lower, upper = self.core
        shift = mean - np.clip(mean, lower + self.scale, upper - self.scale)
        shift = float(np.clip(shift, self.support[0] - lower, self.support[1] - upper))
        return replace(self, core=(lower + shift, upper + shift))

    def grid(self, cells: int, far: float, ratio: float) -> Array:
        """Even in the core, and growing by `ratio` beyond it, to `far` scales."""
        steps = self.scale * (ratio ** np.arange(1, np.log(far) / np.log(ratio) + 1) - 1)
        x = np.concatenate(
            [self.core[0] - steps, np.linspace(*self.core, cells + 1), self.core[1] + steps]
        )
        x = np.append(np.clip(x, *self.support), [end for end in self.support if np.isfinite(end)])
        return np.unique(x)

    def places(self) -> Array:
        """Where the search for an unknown begins: the core, and the rest of a finite support."""
        finite = np.isfinite(self.support).all()
        rest = np.linspace(*self.support, 21) if finite else np.empty(0)
        return np.append(self.grid(20, 5e3, 8), rest[(rest < self.core[0]) | (rest > self.core[1])])

    def kinks(self, g: Opaque, limits: Interval) -> Array:
        """Edges at the kinks and jumps of g, however fast it grows. A search asks many times."""
        if (g, limits) not in self._kinks:
            edges = quadrature.restrict(self.grid(40, 1e3, 2), limits)
            finer = quadrature.adapt(lambda x: np.arcsinh(g(x)), edges, floor=1e-12)[0]
            self._kinks[g, limits] = finer
        return self._kinks[g, limits]

    def families(self, mode: float | None) -> list[Family]:
        lower, upper = self.support
        if self.lattice or (mode is None and not self.convex):
            return [Family(ATOM, np.nan, self.support)]
        if not self.convex:
            assert mode is not None
            sides = [Family(UNIFORM, mode, ends) for ends in ((lower, mode), (mode, upper))]
            return [side for side in sides if np.isfinite(mode) and side.ends[0] < side.ends[1]]
        peaks = [end for end in self.support if np.isfinite(end) and mode in (None, end)]
        flat = [Family(UNIFORM, lower, (upper, upper))] if np.isfinite(upper - lower) else []
        return [Family(TRIANGLE, peak, self.support) for peak in peaks] + flat

    def lattice_points(self, edges: Array) -> Array:
        """All of a finite lattice; of an infinite one, those near the core or an edge."""
        assert self.lattice
        first, last = self.lattice.indices(self.support)
        if np.isfinite(last - first):
            return self.lattice.points(self.support)
        middle = self.lattice.floor(np.mean(self.core))
        near = (self.lattice.floor(edges)[:, None] + np.arange(-1, 3)).ravel()
        return self.lattice.point(
            np.unique(np.append(middle + np.arange(-2e4, 2e4), near).clip(first, last))
        )

    def differences(self, x: Array, mode: float | None) -> Matrix:
        """Rows D of the shape of a discrete distribution on the points x: D @ masses <= 0."""
        steps = sparse.eye_array(x.size - 1, x.size, k=1) - sparse.eye_array(x.size - 1, x.size)
        signs = np.zeros(x.size - 1) if mode is None else (x[:-1] >= mode) - 1.0 * (x[1:] <= mode)
        slopes = sparse.csr_array(sparse.diags_array(np.diff(x).min() / np.diff(x)) @ steps)
        bends = [slopes[:-1] - slopes[1:]] * self.convex
        return sparse.vstack([sparse.diags_array(signs) @ steps, *bends], format="csr")


def _roots(constraints: Sequence[Constraint]) -> list[float]:
    """Atoms that meet the bounds on moments. An odd one tells no more of where the mass is."""
    return [
        moment.about + np.sign(end) * abs(end) ** (1 / moment.k)
        for bound in (bound for constraint in constraints for bound in constraint.bounds)
        if isinstance(moment := bound.functional, Moment)
        for end in (bound.lower, bound.upper)
        if np.isfinite(end)
    ]


def _modes(constraint: Constraint, support: Interval) -> Interval | None:
    if isinstance(constraint, Increasing | Decreasing):
        return (support[isinstance(constraint, Increasing)],) * 2
    return constraint.modes if isinstance(constraint, Unimodal) else None
