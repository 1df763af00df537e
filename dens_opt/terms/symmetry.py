"""Symmetry about a given point."""

from dataclasses import replace

import numpy as np
from scipy.linalg import qr

from .. import inputs
from ..arrays import LINE, Array, Interval, dense, overlap
from ..grid import quadrature
from ..grid.model import Facts, Model
from ..grid.requirement import Requirement, Rows, curve_cells
from ..grid.space import Space
from ..notation import show, show_interval
from .term import Constraint, Regional


class Symmetric(Regional, Constraint):
    """h(center + t) = h(center - t). Linear in every basis.

    The support shrinks to its symmetric part, and default knots and spans are mirrored. With
    `.on(a, b)` it holds where both points lie in that range.
    """

    def __init__(self, center: float) -> None:
        self.center = inputs.number(center, "the center")

    def mirrored(self, interval: Interval) -> Interval:
        return overlap(interval, (2 * self.center - interval[1], 2 * self.center - interval[0]))

    def narrowed(self, support: Interval) -> Interval:
        if self.region != LINE or (
            np.isfinite(support).all()
            and np.allclose(np.mean(support), self.center, rtol=1e-14, atol=1e-14 * np.ptp(support))
        ):
            return support
        return self.mirrored(support)

    def facts(self, known: Facts) -> Facts:
        return replace(known, center=self.center)

    def landmarks(self, facts: Facts) -> list[float]:
        return [self.center]

    def requirements(self, space: Space) -> list[Requirement]:
        lower, upper = self.mirrored(overlap(self.region, space.support))
        lopsided = not np.allclose(space.within((lower, upper)), space.domain, rtol=0, atol=1e-7)
        if lower >= upper or (self.region == LINE and lopsided):
            raise ValueError(
                f"{self.name} cannot hold where the density lives, {show_interval(space.support)}: "
                "give the basis a span that is symmetric too"
            )
        middle = space.units.standard(self.center)
        edges = curve_cells(space, 3)
        # Mirrored knots agree only to rounding, and a step may differ in the sliver between them.
        edges = np.unique(np.append(edges, 2 * middle - edges).round(7))
        edges = quadrature.restrict(edges, (middle, space.units.standard(upper)))
        z, weights = space.measure.rule(edges)
        z = z[weights > 1e-7]
        if space.lattice and not space.lattice.holds(space.units.user(2 * middle - z)).all():
            raise ValueError(f"{self.name} needs a discrete support that is symmetric too")

        right, left = (np.c_[dense(space.design(y)), space.offset(y)] for y in (z, 2 * middle - z))
        # Beside a large offset, the center and the knots are only known to the spacing of floats.
        blur = np.spacing(abs(self.center)) / space.units.scale / np.diff(space.edges).min()
        noise, sizes = 1e-8 + 100 * blur, np.abs(right[:, :-1]).max(axis=1, keepdims=True)
        # As many points as there are independent conditions make it hold at all the others.
        triangle, order = qr(((right - left) / sizes).T, mode="r", pivoting=True)
        chosen = np.sort(order[: np.count_nonzero(np.abs(triangle.diagonal()) > noise)])
        if not chosen.size:
            return []
        matrix = _without_noise((right - left)[chosen], noise)

        def rows(model: Model, z: Array) -> Rows:
            return Rows(model.affine(matrix[:, :-1]) + matrix[:, -1])

        return [Requirement(rows, z[chosen], equality=True)]

    def __repr__(self) -> str:
        return f"h symmetric about {show(self.center)}{self._where()}"


def _without_noise(rows: Array, noise: float) -> Array:
    """Or the huge coefficient of an emptying cell would tilt the pairs beside it."""
    pivots = rows[:, qr(rows, mode="r", pivoting=True)[1][: len(rows)]]
    reduced = np.linalg.solve(pivots, rows)
    return np.asarray(pivots @ np.where(np.abs(reduced) > noise, reduced, 0))
