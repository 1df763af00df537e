"""The class of density that suits a space."""

from ..arrays import Array
from ..grid.space import Space
from .density import Density
from .discrete import DiscreteDensity
from .joint import JointDensity


def density_of(space: Space, coefficients: Array, edges: Array) -> Density:
    kind = JointDensity if space.dimension > 1 else DiscreteDensity if space.lattice else Density
    return kind(space, coefficients, edges)
