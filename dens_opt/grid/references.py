"""What can go unseen in a density that the user supplies: a narrow or remote hump, or underflow."""

import numpy as np

from ..arrays import Array
from ..notation import show
from ..reference import Reference
from . import quadrature
from .cumulative import UNDERFLOW
from .space import Space

MISSED = 1e-6  # of the mass, in one cell
FAINT = -600.0  # a logarithm near which floats run out


def hidden_cells(reference: Reference, space: Space, edges: Array) -> Array:
    """More edges, round any mass that its cdf shows and quadrature on these cells would miss."""
    if not reference.is_distribution or space.lattice:
        return np.empty(0)

    def pdf(z: Array) -> Array:
        return reference.pdf(space.measure.inside(z)) * space.measure.height

    hidden = np.empty((0, 2))
    for _ in range(12):
        edges, masses = quadrature.adapt(pdf, edges, noise=MISSED / 10, least=MISSED / 1e3)
        missed = np.diff(reference.cdf(space.units.user(edges))) - masses > MISSED
        cells = np.column_stack([edges[:-1], edges[1:]])[missed & (np.diff(edges) > 1e-9)]
        if not cells.size:
            break
        hidden = np.vstack([hidden, cells])
        edges = np.union1d(edges, np.linspace(cells[:, 0], cells[:, 1], 17))
    return edges[((edges >= hidden[:, :1]) & (edges <= hidden[:, 1:])).any(axis=0)]


def is_fading(logs: Array) -> Array:
    """Whether a formula that gave these logarithms may be about to underflow."""
    return (logs > UNDERFLOW) & (logs < FAINT)


def require_no_underflow(reference: Reference, space: Space, z: Array, masses: Array) -> None:
    """Where its formula underflows, its logarithm is lost, so these masses must not lie there."""
    x = space.measure.inside(z)
    logs = reference.logpdf(x)
    if not masses[logs < FAINT].sum() > 1e-9:
        return
    for k in np.flatnonzero(np.diff(logs == -np.inf)):
        ends = z[k : k + 2]
        for _ in range(3):
            between = np.linspace(ends[0], ends[1], 1025)
            logs = reference.logpdf(space.measure.inside(between))
            ends = between[np.diff(logs == -np.inf).argmax() + np.arange(2)]
        if is_fading(logs).any():
            raise ValueError(
                f"{reference.name} underflows to zero at x = {show(space.units.user(ends[0]), 4)}, "
                "where the density still has mass: give a distribution whose logpdf is exact "
                "there, or state a Support that ends before"
            )
