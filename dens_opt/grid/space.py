"""A basis once it is laid out on a support: a finite family of functions in standard units."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from ..arrays import Array, Interval, Matrix, dense, overlap
from ..lattice import Lattice
from ..reference import Reference
from . import quadrature
from .measure import Count, Length, Units

LEAST_CELLS = 12
NEAREST = 1e-40  # to a singular end, in z: any nearer and a derivative could overflow


class Space(ABC):
    """The functions s(z) = Σ u φ(z). The density of z is exp(s) if `log`, else s itself."""

    log: bool
    units: Units
    support: Interval
    """Where the density lives, in x."""
    edges: Array
    """Of finite cells on which s is smooth, in z. Beyond them lie the tails."""
    constant: Array
    """The coefficients of s = 1."""
    start: Array
    """The coefficients of a positive, integrable density, of any mass."""
    description: str
    degree: float = np.inf
    """The order of the derivative that jumps at `joints`."""
    spare_degrees: int = 0
    """How many of its derivatives only come from the way the functions are held."""
    curved: bool = False
    """Whether it is laid out in another coordinate than x."""
    joints: Array = np.empty(0)
    base: Reference | None = None
    """A user's density whose logarithm is part of s."""
    sizes: Array | float = 1.0
    """What each of the basis's own functions has been divided by."""
    restrictions: Array | None = None
    """Rows R of the space's own conditions, R u <= restriction_limits."""
    restriction_limits: Array | float = 0.0
    dimension = 1

    lattice: Lattice | None = None
    """The points of a discrete support."""

    def on(self, lattice: Lattice | None) -> Self:
        """The same functions, as densities of this lattice's points."""
        if lattice is self.lattice:
            return self
        space = copy(self)
        space.lattice = lattice
        vars(space).pop("measure", None)
        return space

    @cached_property
    def measure(self) -> Length:
        if self.lattice is None:
            return Length(self.units, self.support)
        return Count(self.units, self.support, self.lattice)

    @abstractmethod
    def design(self, z: Array, derivative: int = 0) -> Matrix:
        """The derivative of each φ (columns) at each z (rows), from the right at a jump."""

    def offset(self, z: Array, derivative: int = 0) -> Array:
        """The part of s that has no coefficient."""
        return np.zeros(z.size)

    def noise(self, coefficients: Array) -> float:
        """The relative rounding error of the density, where it is more than a few digits."""
        return 0.0

    def require_resolved(self, coefficients: Array) -> None:
        """Raise `ValueError` if this density has mass where floats cannot follow the functions."""
        return None

    def widths(self, z: Array) -> Array:
        """The distance over which the functions change, at each z."""
        return np.diff(self.edges)[np.searchsorted(self.edges[1:-1], z, "right")]

    def first_cells(self) -> Array:
        return quadrature.subdivide(self.edges, -(-LEAST_CELLS // (self.edges.size - 1)))

    def other_starts(self) -> Iterable[Array]:
        """Where a local search may begin if it gets nowhere from `start`."""
        return []

    def evaluate(self, coefficients: Array, z: Array, derivative: int = 0) -> Array:
        return self.design(z, derivative) @ coefficients

    @property
    def domain(self) -> Interval:
        """The support, in z."""
        return self.units.standard(self.support[0]), self.units.standard(self.support[1])

    @property
    def polynomial(self) -> bool:
        """Whether s is a polynomial of its degree between its joints."""
        return bool(np.isfinite(self.degree)) and not self.curved

    @property
    def may_have_power_tails(self) -> bool:
        return self.curved or (not self.polynomial and self.dimension == 1)

    def holds(self, x: Array) -> Array:
        """Whether the density lives at each x."""
        within = (x >= self.support[0]) & (x <= self.support[1])
        return within & self.lattice.holds(x) if self.lattice else within

    def within(self, region: Interval) -> Interval:
        """The part of the support that lies in a region of x, in z."""
        lower, upper = overlap(region, self.support)
        return self.units.standard(lower), self.units.standard(upper)

    def pdf(self, coefficients: Array, z: Array) -> Array:
        values = self.evaluate(coefficients, z)
        return np.exp(values) if self.log else np.maximum(values, 0)

    def logpdf(self, coefficients: Array, z: Array) -> Array:
        values = self.evaluate(coefficients, z)
        return values if self.log else np.log(np.maximum(values, 0))

    def normalize(self, coefficients: Array, mass: float) -> Array:
        return coefficients - np.log(mass) * self.constant if self.log else coefficients / mass

    def higher_side(self, coefficients: Array, z: Array) -> Array:
        """z, moved a hair to the left where a step density falls: it takes its larger value."""
        if self.degree > 0 or self.lattice:
            return z
        left = np.maximum(np.nextafter(z, -np.inf), self.domain[0])
        falls = self.evaluate(coefficients, left) > self.evaluate(coefficients, z)
        return np.where(falls, left, z)

    def is_flat_at(self, z: Array) -> bool:
        """Whether every function of the space has zero slope at these points."""
        return bool(np.abs(dense(self.design(z, 1))).max() < 1e-9)
