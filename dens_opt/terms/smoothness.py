"""Measures of how rough a density is."""

import operator
from collections.abc import Iterable
from functools import partial, reduce
from typing import Any

import numpy as np

from .. import inputs
from ..arrays import Array
from ..grid.local import Local
from ..grid.model import Model
from ..grid.requirement import Requirement, Rows
from ..grid.space import Space
from ..notation import primed
from ..program.expression import Expression, apply, constant, largest_sizes
from ..program.integrands import SQUARE
from .functional import Functional
from .term import ANY_DIMENSION, require_smoothness


def _total(expressions: Iterable[Expression]) -> Expression:
    return reduce(operator.add, expressions)


class FisherInformation(Functional):
    """∫ h'² / h, over the interior of the support: a jump at an end costs nothing.

    Convex in a linear basis. A normal density has 1 / variance. In several dimensions it is
    ∫ |∇h|² / h, the trace of the information matrix.
    """

    positive, differentiates, dimensions = True, True, ANY_DIMENSION

    def express(self, model: Model) -> Expression:
        require_smoothness(self, model.space, 1)

        def along(weight: float, parts: Any) -> Expression:
            return weight * model.integral(lambda at: at.along(parts[0][1]).fisher())

        return _total(along(*each) for each in model.derivatives(1))

    def __repr__(self) -> str:
        return "I(h)"


class Roughness(Functional):
    """∫ (the `order`-th derivative of h)², or of log h if `log`.

    That of h is convex in a linear basis, that of log h in a log basis. On an unbounded support
    the second is finite only if the tails have no such derivative, so order 2 gives exponential
    tails and order 3 allows normal ones.

    In several dimensions it sums all the partial derivatives of that order, as a thin plate does,
    and that of log h is taken over the span.
    """

    positive, differentiates, dimensions = True, True, ANY_DIMENSION

    def __init__(self, order: int = 2, log: bool = False) -> None:
        self.order = inputs.whole(order, "the order of a Roughness", 1, 5)
        self.log = self.of_logarithm = bool(log)

    def express(self, model: Model) -> Expression:
        require_smoothness(self, model.space, self.order)

        integral = model.integral_over_span if self.log else model.integral

        def curve(at: Local) -> Expression:
            return at.logpdf(self.order) if self.log else at.pdf(self.order)

        def squared(parts: Any, at: Local) -> Expression:
            return apply(SQUARE, _total(share * curve(at.along(way)) for share, way in parts))

        each = (w * integral(partial(squared, parts)) for w, parts in model.derivatives(self.order))
        return _total(each) * model.height ** (2 * self.log - 1)

    def requirements(self, space: Space) -> list[Requirement]:
        if not self.log or self.order > 2 or space.curved or space.dimension > 1:
            return []
        if not (ends := space.edges[[0, -1]][np.isinf(space.domain)]).size:
            return []
        if self.order == 1:
            raise ValueError(
                f"{self.name} is infinite for every density on an unbounded support: "
                "use order=2 or 3, FisherInformation(), or a finite Support"
            )

        def straight_tails(model: Model, z: Array) -> Rows:
            return Rows(model.at(ends).logpdf(2))

        return [Requirement(straight_tails, equality=True)]

    def __repr__(self) -> str:
        return f"∫ {primed('(log h)' if self.log else 'h', self.order)}²"


class TotalVariation(Functional):
    """∫ |h'|, with the heights of any steps, over the interior of the support.

    Convex in a linear basis. As a penalty it favours flat stretches and few modes.
    """

    positive = True

    def express(self, model: Model) -> Expression:
        space = model.space
        if space.lattice:
            return model.absolute(self, partial(_step_to_next, model))
        total = (
            model.absolute(self, lambda at: at.pdf(1))
            if space.degree or space.log
            else constant(0.0)
        )
        if space.degree == 0 and (z := space.joints).size:
            steps = model.at(z).pdf() - model.at(np.nextafter(z, -np.inf)).pdf()
            total += largest_sizes(steps, np.arange(z.size))
        return total / model.height

    def __repr__(self) -> str:
        return "∫ |h'|"


def _step_to_next(model: Model, at: Local) -> Expression:
    lattice, units = model.space.lattice, model.units
    assert lattice
    index = lattice.nearest(units.user(at.z))
    following = np.minimum(index + 1, lattice.indices(model.space.support)[1])
    # Far along a tail, the nodes lie between the points.
    between = at.z - model.measure.place(lattice.point(index))
    return model.at(model.measure.place(lattice.point(following)) + between).pdf() - at.pdf()
