"""The Attouch-Wets distance between the hypographs of two densities.

    dl = ∫ exp(-ρ) sup over |p| ≤ ρ of |ψ(d(p, hypo f)) - ψ(d(p, hypo g))| dρ,  ψ = (2/π) arctan

A density is zero outside its support, and the plane has Euclid's norm.
"""

import numpy as np
from scipy.spatial import KDTree

from ..arrays import Array
from ..grid import quadrature
from ..grid.peaks import cell_points
from .density import Density
from .discrete import DiscreteDensity

FAR = 30.0  # beyond this radius the weight is under 1e-13
RADII = FAR * np.linspace(0, 1, 201) ** 2
ANGLES, ZOOM = np.linspace(0, np.pi, 61), np.linspace(-1, 1, 9)
STEP = 0.004  # along the graph, near the origin


class _Hypograph:
    def __init__(self, density: Density) -> None:
        if isinstance(density, DiscreteDensity) or np.ndim(density.support()[0]):
            raise ValueError('"hypo" compares continuous densities in one dimension')
        self.density, model = density, density._model()
        x = model.units.user(cell_points(quadrature.subdivide(model.edges, 4), 17))
        ends = np.array(density.support())
        beside = np.nextafter(ends, [-np.inf, np.inf])
        x = np.concatenate([x.ravel(), ends, beside, np.sinh(np.linspace(-5, 5, 2001))])
        x = np.unique(x.clip(-2 * FAR, 2 * FAR))
        corners = np.column_stack([x, np.minimum(density.pdf(x), 2 * FAR)])
        lengths = np.append(
            0, np.linalg.norm(np.diff(np.arcsinh(corners), axis=0), axis=1).cumsum()
        )
        along = np.union1d(lengths, np.arange(0, lengths[-1], STEP))
        # Only a steep stretch needs points between its corners, and it is straight.
        self.graph = np.column_stack([np.interp(along, lengths, each) for each in corners.T])
        self._tree = KDTree(self.graph, compact_nodes=False)

    def seen_from(self, points: Array) -> Array:
        """ψ of the distance from each point: to the nearest corner, or to a side beside it."""
        distances, nearest = self._tree.query(points)
        for way in -1, 1:
            corner = self.graph[nearest]
            side = self.graph[np.clip(nearest + way, 0, len(self.graph) - 1)] - corner
            share = np.vecdot(points - corner, side) / (np.vecdot(side, side) + 1e-300)
            foot = corner + share.clip(0, 1)[:, None] * side
            distances = np.minimum(distances, np.linalg.norm(points - foot, axis=1))
        below = points[:, 1] <= self.density.pdf(points[:, 0])
        return np.where(below, 0, 2 / np.pi * np.arctan(distances))


def attouch_wets(f: Density, g: Density) -> float:
    """The supremum over a disc is sought on its rim and along both graphs."""
    first, second = _Hypograph(f), _Hypograph(g)

    def gaps(points: Array) -> Array:
        return np.abs(first.seen_from(points) - second.seen_from(points))

    angles, width = np.tile(ANGLES, (RADII.size, 1)), ANGLES[1]
    for _ in range(4):
        rim = RADII[:, None, None] * np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        on_rims = gaps(rim.reshape(-1, 2)).reshape(angles.shape)
        angles = angles[np.arange(RADII.size), on_rims.argmax(axis=1), None] + width * ZOOM
        width /= 4
    graphs = np.vstack([first.graph, second.graph])
    radii = np.append(RADII, np.linalg.norm(graphs, axis=1))
    order = np.argsort(radii)
    greatest = np.maximum.accumulate(np.append(on_rims.max(axis=1), gaps(graphs))[order])
    at_rims = np.interp(RADII, radii[order], greatest)
    # The integral of exp(-ρ) times a broken line.
    slopes = np.diff(at_rims) / np.diff(RADII)
    return float(at_rims[0] - slopes @ np.diff(np.exp(-RADII)))
