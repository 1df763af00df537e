"""Moments that come from data: taken from a sample, or given with their covariance."""

from dataclasses import replace
from functools import reduce
from typing import Any, Self

import numpy as np

from .. import inputs
from ..arrays import Array, Interval
from ..calling import call
from ..grid.model import Facts
from ..grid.requirement import Requirement
from ..grid.space import Space
from ..grid.statistic import Opaque, Power
from ..lattice import Lattice
from ..notation import show, show_point
from ..observations import Observations, require_inside
from .functional import Functional
from .moments import MEAN, Expectation
from .term import ANY_DIMENSION, MAX_CONSTRAINTS, Constraint, Term, exactly


class Moments(Constraint):
    """Each functional lies within its width of its value. The dual is an array."""

    dimensions = ANY_DIMENSION

    def __init__(self, functionals: list[Functional], values: Array, tolerance: Any) -> None:
        widths = inputs.vector(tolerance, "tolerance")
        if widths.size not in (1, values.size) or widths.min() < 0:
            raise ValueError(
                f"tolerance must be one number or {values.size}, none negative, not {tolerance}"
            )
        self.functionals, self.widths = tuple(functionals), np.broadcast_to(widths, values.size)
        self.values, self.bounds = values, self._around(values)

    def _around(self, values: Array) -> tuple[Any, ...]:
        ends = zip(self.functionals, values - self.widths, values + self.widths, strict=True)
        return tuple(functional.between(lower, upper) for functional, lower, upper in ends)

    def moved(self, values: Array) -> Self:
        return self._with(values=values, bounds=self._around(values))

    def children(self) -> tuple[Term, ...]:
        return self.functionals

    def requirements(self, space: Space) -> list[Requirement]:
        return [
            replace(requirement, part=part)
            for part, bound in enumerate(self.bounds)
            for requirement in bound.requirements(space)
        ]


class SampleMoments(Moments):
    """E g(X) equals the sample's mean of g, for each function g. Its dual is an array.

    tolerance: how far each may differ, in the units of g; one number, or one for each function.
    """

    def __init__(self, x: Any, functions: Any, tolerance: Any = 0) -> None:
        self.sample = inputs.points(x, "the sample").copy()
        self.observations = data = Observations(self.sample)
        self.dimensions = exactly(data.dimension)
        self.functionals = tuple(map(Expectation, _listed(functions, "functions of SampleMoments")))
        means = [data.weights @ _at_sample(each, data.values) for each in self.functionals]
        super().__init__(list(self.functionals), np.array(means), tolerance)
        for each, mean in zip(self.functionals, means, strict=True):
            if len(means) > 1 and data.dimension == 1:
                _require_digits(each, mean, data.values)

    def functions_at(self, x: Array) -> Array:
        return np.column_stack([_at_sample(each, x) for each in self.functionals])

    def landmarks(self, facts: Facts) -> list[float]:
        return np.quantile(self.sample, [0.16, 0.84]).tolist()

    def outline(self) -> Array | None:
        return self.observations.values if self.sample.ndim > 1 else None

    def require_within(self, interval: Interval, name: str, lattice: Lattice | None) -> None:
        require_inside(self.observations.values, interval, name)

    def __repr__(self) -> str:
        return f"{len(self.bounds)} moments of a sample of {len(self.sample)}"


class EstimatedMoments(Moments):
    """Each functional equals its value, which is an estimate. Its dual is an array.

    functionals: expectations, such as `Moment(2)` or `Laplace(0.5)`, or a `Variance()`.
    covariance: that of the values. For the means of a sample, it is the sample's divided by n.
    tolerance: as in `SampleMoments`.
    """

    def __init__(self, functionals: Any, values: Any, covariance: Any, tolerance: Any = 0) -> None:
        listed = _listed(functionals, "functionals of EstimatedMoments")
        for each in listed:
            if not isinstance(each, Functional) or not (
                each.statistic(_only_the_mean) or each.feature(float)
            ):
                raise TypeError(f"EstimatedMoments takes expectations such as Mean(), not {each!r}")
        values = inputs.vector(values, "values").copy()
        if values.size != len(listed):
            raise ValueError(f"there are {values.size} values for {len(listed)} functionals")
        self.root = _root(covariance, values.size)
        """R such that the covariance is RᵀR."""
        super().__init__(listed, values, tolerance)

    def facts(self, known: Facts) -> Facts:
        return reduce(lambda facts, bound: bound.facts(facts), self.bounds, known)

    def landmarks(self, facts: Facts) -> list[float]:
        return [x for bound in self.bounds for x in bound.landmarks(facts)]

    def marks(self, axis: int, facts: Facts) -> list[float]:
        return [x for bound in self.bounds for x in bound.marks(axis, facts)]

    def __repr__(self) -> str:
        return f"{len(self.bounds)} estimated moment{'s' * (len(self.bounds) > 1)}"


def _listed(items: Any, name: str) -> list[Any]:
    listed = [items] if callable(items) or isinstance(items, Functional) else list(items)
    inputs.whole(len(listed), f"the number of {name}", 1, MAX_CONSTRAINTS)
    return listed


@np.errstate(all="ignore")
def _at_sample(expectation: Any, x: Array) -> Array:
    values = call(expectation.g, x)
    if not np.isfinite(values).all():
        raise ValueError(
            f"{show(expectation.g)} is infinite at the observation "
            f"{show_point(x[~np.isfinite(values)][0])}"
        )
    return values


def _require_digits(expectation: Any, mean: Any, x: Array) -> None:
    """Far from zero, the mean of a power is rounded by more than the spread adds to it."""
    with np.errstate(all="ignore"):
        piece = Opaque(expectation.g).as_power(x[:: 1 + x.size // 50])
    if (
        isinstance(piece, Power)
        and piece.k <= 4
        and 0 < 1e-4 * x.std() ** piece.k < np.spacing(abs(mean))
    ):
        raise ValueError(
            f"the sample lies so far from zero that floats round its spread out of {piece}: "
            f"take powers of x - {show(x.mean(), 12)}"
        )


def _only_the_mean(anchor: Functional) -> float:
    if anchor is not MEAN:
        raise TypeError(f"EstimatedMoments cannot take a functional of {anchor}: use StopLoss(k)")
    return 0.0


def _root(covariance: Any, size: int) -> Array:
    matrix = inputs.vector(np.ravel(covariance), "the covariance")
    if matrix.size != size * size:
        raise ValueError(f"the covariance must be {size} by {size}, not {np.shape(covariance)}")
    matrix = matrix.reshape(size, size)
    scales = np.sqrt(np.abs(matrix.diagonal())) + 1e-150
    correlations = matrix / scales / scales[:, None]
    variances, axes = np.linalg.eigh(correlations)
    if variances[0] < -1e-6 or np.abs(correlations - correlations.T).max() > 1e-6:
        raise ValueError("the covariance must be symmetric and positive semidefinite")
    return np.sqrt(np.maximum(variances, 0))[:, None] * axes.T * scales
