"""Marginal and conditional densities, tabulated as polynomial pieces in the axis's coordinate y."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np

from ..arrays import Array
from ..grid import quadrature
from ..grid.measured import Measured
from ..grid.model import Grid
from ..grid.volume import Mesh
from ..notation import show_point, variable
from ..storage import univariate
from ..storage.parts import Pieces
from .density import Density

NODES = 2 * quadrature.gauss(10)[0] - 1
TOLERANCE = {2: 1e-9, 3: 1e-6}  # of a piece's last terms
HALVINGS = 6
DEAD = 60.0  # below the highest logarithm, a tail goes on straight


@np.errstate(all="ignore")
def marginal(model: Any, axis: int) -> Density:
    space, volume, edges = model.space, model.measure, _widened(model, 2)
    slopes = volume.shear[axis]

    def heights(y: Array) -> Array:
        lower, upper = (
            np.tile(end, (y.size, 1)) for end in volume.offsets(np.array(volume.support))
        )
        lower[:, axis] = upper[:, axis] = y - volume.centre[axis]
        z, weights, row = volume.boxes(edges, lower, upper)
        return np.bincount(row, weights * space.pdf(model.coefficients, z), y.size)

    def curve(y: Array) -> Array:
        values = np.concatenate([heights(each) for each in np.array_split(y, 1 + y.size // 40)])
        return np.log(values) if space.log else values

    corners = np.array(list(product(*(each[[0, -1]] for each in edges)))) @ slopes
    cuts = slopes @ space.middle + np.linalg.norm(slopes) * (edges[axis] - space.middle[axis])
    cuts = np.union1d(corners, cuts.clip(corners.min(), corners.max())) + volume.centre[axis]
    return _tabulated(model, axis, curve, cuts, f"the marginal of {variable(axis)}")


@np.errstate(all="ignore")
def conditional(model: Any, axis: int, others: Array) -> Density:
    space, volume = model.space, model.measure
    x = np.insert(others, axis, volume.units(axis).origin)[None]
    way, offsets = np.linalg.inv(volume.shear)[:, axis], volume.offsets(x)[0]
    start = volume.standard(x)[0] - (offsets[axis] + volume.centre[axis]) * way
    crossed = [
        (e - start[k]) / way[k] for k, e in enumerate(_widened(model, 6)) if abs(way[k]) > 1e-9
    ]
    cuts = np.unique(np.concatenate(crossed).clip(max(map(min, crossed)), min(map(max, crossed))))

    def curve(y: Array) -> Array:
        z = start + np.outer(y, way)
        return space.evaluate(model.coefficients, z) + volume.log_stretch(z)

    middle = volume.inside((start + np.median(cuts) * way)[None])
    middle[0, np.arange(space.dimension) != axis] = others
    alive = space.log or curve(quadrature.rule(cuts)[0]).max(initial=0) > 0
    if cuts.size < 2 or not (np.isfinite(start).all() and space.holds(middle)[0] and alive):
        raise ValueError(
            f"the density is zero where the other coordinates are {show_point(others)}"
        )
    return _tabulated(model, axis, curve, cuts, f"{variable(axis)} given {show_point(others, 7)}")


def _widened(model: Any, cells: int) -> Mesh:
    ends = np.transpose(model.space.domain)
    return Mesh(
        quadrature.with_tails(e, own, cells) for e, own in zip(model.edges, ends, strict=True)
    )


def _tabulated(
    model: Any, axis: int, curve: Callable[[Array], Array], cuts: Array, name: str
) -> Density:
    """`curve` is the density of y, or its logarithm, up to a constant."""
    space, coordinate = model.space, model.measure.coordinates[axis]
    cuts = cuts[np.append(True, np.diff(cuts) > 1e-12 * (np.abs(cuts[1:]) + np.abs(cuts[:-1])))]
    cuts, values = _pieces(curve, cuts, space.log, TOLERANCE[space.dimension])
    rows = np.linalg.solve(np.vander(NODES, increasing=True), values.T).T
    centres, radii = (cuts[1:] + cuts[:-1]) / 2, np.diff(cuts) / 2
    ends = np.transpose(space.support)[axis]
    if not space.log:
        ends = coordinate.inverse(cuts[[0, -1]]).clip(*ends)

    def density(rows: Array) -> Density:
        tails = np.zeros((2, NODES.size))
        for tail, end, side in zip(tails, (0, -1), (-1, 1), strict=True):
            own = np.polynomial.Polynomial(rows[end])
            tail[:2] = own(side), side * min(side * own.deriv()(side) / radii[end], -1e-3)
        pieces = Pieces(
            np.append(-np.inf, cuts),
            np.full(cuts.size + 1, np.inf),
            np.concatenate([cuts[:1], centres, cuts[-1:]]),
            np.concatenate([[1], radii, [1]]),
            np.vstack([tails[0], rows, tails[1]]),
        )
        text = f"{name} under a {space.description}"
        return Density(*univariate.of_pieces(pieces, space.log, coordinate, tuple(ends), text))

    rough = density(rows)
    mass = Measured(rough._space, Grid(rough._edges), rough._coefficients).mass()
    return density(rows - np.log(mass) * np.eye(NODES.size)[0] if space.log else rows / mass)


def _pieces(
    curve: Callable[[Array], Array], cuts: Array, log: bool, tolerance: float
) -> tuple[Array, Array]:
    """Cells on which polynomials fit the curve, and its values at their nodes."""
    last_terms = np.linalg.inv(np.polynomial.legendre.legvander(NODES, NODES.size - 1))[-2:]
    lower, upper, top = cuts[:-1], cuts[1:], -np.inf
    starts, found = [], []
    for halving in range(HALVINGS + 1):
        y = (lower + upper)[:, None] / 2 + np.outer(upper - lower, NODES / 2)
        values = curve(y.ravel()).reshape(y.shape)
        top = max(top, values.max())
        misfits = np.nan_to_num(np.abs(values @ last_terms.T).sum(axis=1), nan=np.inf)
        # Far below the peak, only a rough logarithm is needed.
        allowed = np.exp((top - values.max(axis=1)) / 2).clip(1, 1e6) if log else top
        rough = (misfits > tolerance * allowed) & (halving < HALVINGS)
        rough &= (values.max(axis=1) > top - DEAD) | (not log)
        starts.append(lower[~rough])
        found.append(values[~rough])
        middle = (lower + upper)[rough] / 2
        lower, upper = np.append(lower[rough], middle), np.append(middle, upper[rough])
        if not rough.any():
            break
    order = np.argsort(np.concatenate(starts))
    cuts, values = np.append(np.concatenate(starts)[order], cuts[-1]), np.vstack(found)[order]
    if not log:
        return cuts, values
    values[~np.isfinite(values).all(axis=1)] = top - 800
    first, last = np.flatnonzero(values.max(axis=1) > top - DEAD)[[0, -1]]
    return cuts[first : last + 2], values[first : last + 1] - top
