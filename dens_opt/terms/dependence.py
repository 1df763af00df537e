"""Terms that only a joint density has: covariances and given marginals."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

import numpy as np
from scipy.special import eval_legendre

from .. import inputs
from ..arrays import MAX_DIMENSION, Array, Interval
from ..grid.model import Facts, Model
from ..lattice import Lattice
from ..notation import raised, variable
from ..program.expression import Expression
from ..reference import Reference
from .functional import Functional, Means
from .moments import MAX_MOMENT, Expectation, Mean, Moment
from .sample_moments import Moments
from .term import checked_axis, exactly

MAX_TERMS = 20


class Covariance(Functional):
    """E (Xᵢ - E Xᵢ)(Xⱼ - E Xⱼ). Beside a stated mean of each, it is linear in a linear basis."""

    def __init__(self, i: int = 0, j: int = 1) -> None:
        self.axes = checked_axis(i), checked_axis(j)
        self.dimensions = range(max(*self.axes, 1) + 1, MAX_DIMENSION + 1)

    def express(self, model: Model) -> Expression:
        views = [model.along(axis) for axis in self.axes]
        known = [view.facts.mean for view in views]
        about = [
            view.units.user(view.centre) if m is None else m
            for view, m in zip(views, known, strict=True)
        ]
        product = model.expectation(lambda at: _product(self.axes, about, at.x))
        if any(mean is not None for mean in known):
            return product
        first, second = (
            Moment(1, c, axis=k).express(model) for k, c in zip(self.axes, about, strict=True)
        )
        scale = views[0].units.scale * views[1].units.scale
        return (
            product / scale - (first / views[0].units.scale) * (second / views[1].units.scale)
        ) * scale

    def feature(self, means: Means) -> Callable[[Array], Array]:
        return partial(_product, self.axes, [means(axis) for axis in self.axes])

    def __repr__(self) -> str:
        return f"Cov({', '.join(map(variable, self.axes))})"


class CrossMoment(Expectation):
    """E Π Xᵢ^kᵢ, with a whole power kᵢ for each axis: `CrossMoment([1, 1])` is E X₀X₁."""

    def __init__(self, powers: Any) -> None:
        listed = inputs.vector(powers, "the powers")
        inputs.require_dimension(listed.size, "a CrossMoment")
        self.powers = tuple(inputs.whole(k, "a power", 0, MAX_MOMENT) for k in listed)
        self.g, self.dimensions = partial(_monomial, self.powers), exactly(listed.size)

    def __repr__(self) -> str:
        named = (variable(axis) + raised(k) for axis, k in enumerate(self.powers) if k)
        return f"E {' '.join(named) or 1}"


def _monomial(powers: tuple[int, ...], x: Array) -> Array:
    return prod(column**k for column, k in zip(np.atleast_2d(x.T), powers, strict=True))  # type: ignore[return-value]


def _product(axes: tuple[int, ...], about: list[float], x: Array) -> Array:
    return (x[:, axes[0]] - about[0]) * (x[:, axes[1]] - about[1])


class Marginal(Moments):
    """X along this axis has the reference distribution, as far as so many moments can tell.

    No finite basis meets a whole marginal. With R its distribution function, R(X) gets the first
    `terms` moments of a uniform variable; if its tails are exponential or lighter, X gets its mean
    and variance too. `maxent` starts from the reference itself, so it is exact for marginals alone.

    reference: a continuous SciPy distribution or a `Density`.
    """

    def __init__(self, reference: Any, axis: int, terms: int = 6) -> None:
        self.reference, self.axis = Reference(reference, "the marginal"), checked_axis(axis)
        if (
            not self.reference.is_distribution
            or self.reference.discrete
            or self.reference.dimension > 1
        ):
            raise TypeError("a Marginal must be a continuous distribution of one variable")
        self.dimensions = range(max(self.axis, 1) + 1, MAX_DIMENSION + 1)
        self.least_cells = inputs.whole(terms, "terms", 1, MAX_TERMS)
        moments: dict[Functional, float] = {
            Expectation(_Legendre(self.reference, k), axis): 0.0
            for k in range(1, self.least_cells + 1)
        }
        if _has_light_tail(self.reference):
            mean = float(reference.mean())
            variance = float(
                reference.moment(2, "central") if hasattr(reference, "icdf") else reference.var()
            )
            moments |= {Mean(axis): mean, Moment(2, mean, axis): variance}
        super().__init__(list(moments), np.array(list(moments.values())), 0)

    def domain(self) -> tuple[Interval, Lattice | None]:
        return self.reference.support, None

    def landmarks(self, facts: Facts) -> list[float]:
        return self.reference.quantiles(np.array([0.16, 0.84])).tolist()

    def logpdf(self, x: Array) -> Array:
        return self.reference.logpdf(x[:, self.axis])

    def __repr__(self) -> str:
        return f"{variable(self.axis)} has the given marginal"


def _has_light_tail(reference: Reference) -> bool:
    """In an exponential tail, each thousandfold fall takes the same distance."""
    tails = np.array([1e-3, 1e-6, 1e-9, 1e-12])
    steps = np.abs(np.diff(reference.quantiles(np.array([tails, 1 - tails])), axis=1))
    return bool(np.isinf(reference.support).any() and (steps[:, 2] <= 1.3 * steps[:, 0]).all())


class _Legendre:
    def __init__(self, reference: Reference, degree: int) -> None:
        self.reference, self.degree, self.__name__ = reference, degree, f"legendre{degree}"

    def __call__(self, x: Array) -> Array:
        distinct, place = np.unique(x, return_inverse=True)  # A mesh repeats each value often.
        return eval_legendre(self.degree, 2 * self.reference.cdf(distinct) - 1)[place]
