"""The models of a space, in its own number of dimensions."""

from ..arrays import Array
from .discretized import Discretized
from .joint_discretized import JointDiscretized
from .joint_measured import JointMeasured
from .measured import Measured
from .model import Facts, Grid
from .space import Space


def measured(space: Space, grid: Grid, coefficients: Array) -> Measured:
    return (Measured if space.dimension == 1 else JointMeasured)(space, grid, coefficients)


def discretized(space: Space, grid: Grid, guess: Array, facts: Facts) -> Discretized:
    return (Discretized if space.dimension == 1 else JointDiscretized)(space, grid, guess, facts)
