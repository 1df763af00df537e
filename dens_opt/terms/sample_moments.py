"""Moments taken from a sample."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import inputs
from ..arrays import Interval
from ..grid.model import Facts
from ..grid.requirement import Requirement
from ..grid.space import Space
from ..observations import require_inside
from .moments import Expectation
from .term import Constraint, Term


class SampleMoments(Constraint):
    """E g(X) equals the sample's mean of g, for each function g. Its dual is an array.

    tolerance: how far each may differ, in the units of g; one number, or one for each function.
    """

    def __init__(self, x: Any, functions: Any, tolerance: Any = 0) -> None:
        self.sample = inputs.vector(x, "the sample").copy()
        listed = [functions] if callable(functions) else list(functions)
        if not listed:
            raise ValueError("SampleMoments needs at least one function")
        widths = inputs.vector(tolerance, "tolerance")
        if widths.size not in (1, len(listed)) or widths.min() < 0:
            raise ValueError(
                f"tolerance must be one number or {len(listed)}, none negative, not {tolerance}"
            )
        self.bounds = tuple(
            self._bound(Expectation(g), width)
            for g, width in zip(listed, np.broadcast_to(widths, len(listed)), strict=True)
        )

    @np.errstate(all="ignore")
    def _bound(self, expectation: Expectation, width: float) -> Any:
        values = inputs.call(expectation.g, self.sample)
        if not np.isfinite(values).all():
            raise ValueError(
                f"{inputs.show(expectation.g)} is infinite at the observation "
                f"{inputs.show(self.sample[~np.isfinite(values)][0])}"
            )
        return expectation.between(values.mean() - width, values.mean() + width)

    def children(self) -> tuple[Term, ...]:
        return tuple(bound.functional for bound in self.bounds)

    def landmarks(self, facts: Facts) -> list[float]:
        return np.quantile(self.sample, [0.16, 0.84]).tolist()

    def require_within(self, interval: Interval, name: str) -> None:
        require_inside(np.sort(self.sample), interval, name)

    def requirements(self, space: Space) -> list[Requirement]:
        return [
            replace(requirement, part=part)
            for part, bound in enumerate(self.bounds)
            for requirement in bound.requirements(space)
        ]

    def __repr__(self) -> str:
        return f"{len(self.bounds)} moments of a sample of {self.sample.size}"
