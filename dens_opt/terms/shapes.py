"""Shapes: the sign of a derivative at every x. The dual of each is a measure."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import inputs
from ..arrays import LINE, Interval, overlap
from ..grid.measured import Measured
from ..grid.model import Facts
from ..grid.requirement import Requirement
from ..grid.space import Space
from ..inputs import show, show_interval, variable
from .curves import Curve, LogPdf, Pdf
from .imposing import everywhere
from .term import (
    ANY_DIMENSION,
    GIVE_AXIS,
    Constraint,
    Regional,
    checked_axis,
    exactly,
    require_overlap,
)


class _Sign(Regional, Constraint):
    curve: Curve
    sign: int
    word: str
    aligned, differentiates, advice = True, True, GIVE_AXIS

    def __init__(self, axis: int | None = None) -> None:
        self.axis = checked_axis(axis)

    def requirements(self, space: Space) -> list[Requirement]:
        require_overlap(self, self.region, space)
        return self._rows(space)

    def _rows(self, space: Space) -> list[Requirement]:
        return everywhere(self, self.curve, self.region, 0.0, self.sign, space)

    def __repr__(self) -> str:
        return (
            f"h {self.word}"
            + f" in {variable(self.axis).lower()}" * (self.axis is not None)
            + self._where()
        )


class Increasing(_Sign):
    """h' ≥ 0. Linear in every basis."""

    curve, sign, word = Pdf(1), -1, "increasing"

    def facts(self, known: Facts) -> Facts:
        return replace(known, rising=(*known.rising, self.region))


class Decreasing(_Sign):
    """h' ≤ 0. Linear in every basis."""

    curve, sign, word = Pdf(1), 1, "decreasing"

    def facts(self, known: Facts) -> Facts:
        return replace(known, falling=(*known.falling, self.region))


class Convex(_Sign):
    """h'' ≥ 0. Linear in a linear basis."""

    curve, sign, word = Pdf(2), -1, "convex"

    def requirements(self, space: Space) -> list[Requirement]:
        cosines = not (space.log or space.lattice or np.isfinite(space.degree))
        if not (cosines and space.is_flat_at(np.array(space.within(self.region)))):
            return super().requirements(space)
        raise ValueError(
            f"{self.name} means nothing in {space.description}: whole-number cosines have zero "
            "slope at both ends, so only the uniform density is convex. Use Spline(), or "
            "Fourier(frequencies=...) with wave numbers that are not whole"
        )


class Unimodal(Regional, Constraint):
    """h rises up to its mode and falls after it. Linear in every basis if the mode is given.

    mode: a number, an interval (a, b) that holds it, or None. Unless it is a number, branch and
        bound finds the best mode.
    """

    advice = "use LogConcave()"

    def __init__(self, mode: Any = None) -> None:
        if mode is None:
            self.modes: Interval = LINE
        elif np.ndim(mode):
            self.modes = inputs.interval(mode, "the range of the mode")
        else:
            self.modes = (inputs.number(mode, "the mode"),) * 2

    def _flanks(self) -> list[_Sign]:
        regions = (-np.inf, self.modes[0]), (self.modes[1], np.inf)
        cut = (overlap(region, self.region) for region in regions)
        shapes = zip((Increasing(), Decreasing()), cut, strict=True)
        return [shape.on(a, b) for shape, (a, b) in shapes if a < b]

    def facts(self, known: Facts) -> Facts:
        for flank in self._flanks():
            known = flank.facts(known)
        return known

    def landmarks(self, facts: Facts) -> list[float]:
        return [end for end in self.modes if np.isfinite(end)]

    def requirements(self, space: Space) -> list[Requirement]:
        require_overlap(self, self.region, space)
        if self.modes[1] < space.support[0] or self.modes[0] > space.support[1]:
            raise ValueError(
                f"the mode of {self.name} lies outside {show_interval(space.support)}, "
                "where the density lives"
            )
        return [found for flank in self._flanks() for found in flank._rows(space)]

    @property
    def is_union(self) -> bool:
        return self.modes[0] < self.modes[1]

    def branches(self, model: Measured) -> list[Constraint]:
        free = overlap(self.modes, self.region)
        if free[0] >= free[1]:
            return []
        # A step at either end of the range belongs to neither flank, so it counts here.
        hair = 1e-9 * model.units.scale + 4 * np.spacing(abs(model.units.origin))
        free = overlap((free[0] - hair, free[1] + hair), self.region)
        falls, rises = (
            [z for r in shape.on(*free)._rows(model.space) for z in r.violations(model)[0]]
            for shape in (Increasing(), Decreasing())
        )
        if not falls or not rises or max(rises) < min(falls):
            return []
        # Wherever the mode lies, it rules out either the first fall or the last rise.
        split = model.units.user(_middle(model.space, min(falls), max(rises)))
        halves = (self.modes[0], split), (split, self.modes[1])
        return [self._with(modes=half) for half in halves]

    def __repr__(self) -> str:
        lower, upper = self.modes
        mode = f"at {show(lower)}" if lower == upper else f"in {show_interval(self.modes)}"
        return f"h unimodal{self._where()}" + ("" if self.modes == LINE else f", mode {mode}")


class LogConcave(Unimodal):
    """(log h)'' ≤ 0, which is what Wets calls unimodal. Linear in a log basis.

    It rules out tails heavier than exponential; `Unimodal` does not. In a linear basis two humps
    with a zero between them pass at every single point, so there the mode is searched for too.

    In several dimensions, the Hessian of log h has no positive eigenvalue anywhere.
    """

    of_logarithm, differentiates, advice = True, True, "leave out .on"

    def __init__(self) -> None:
        super().__init__()

    @property
    def dimensions(self) -> range:
        return ANY_DIMENSION if self.region == LINE else exactly(1)

    @property
    def is_union(self) -> bool:
        return False

    def requirements(self, space: Space) -> list[Requirement]:
        flanks = [] if self.modes == LINE else super().requirements(space)
        require_overlap(self, self.region, space)
        return flanks + everywhere(self, LogPdf(2), self.region, 0.0, 1, space)

    def branches(self, model: Measured) -> list[Constraint]:
        return [] if model.space.log else super().branches(model)

    def __repr__(self) -> str:
        return f"h log-concave{self._where()}"


def _middle(space: Space, lower: float, upper: float) -> float:
    if lattice := space.lattice:
        first, last = lattice.nearest(space.units.user(np.array([lower, upper])))
        return float(space.units.standard(lattice.point(np.ceil((first + last) / 2))))
    inner = space.edges[(space.edges > lower) & (space.edges < upper)]
    return float(inner[inner.size // 2]) if inner.size else (lower + upper) / 2
