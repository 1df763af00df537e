"""Shapes: the sign of a derivative at every x. The dual of each is a measure."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from .. import inputs
from ..arrays import LINE, Interval, overlap
from ..grid.measured import Measured
from ..grid.model import Facts
from ..grid.requirement import TOLERANCE, Requirement, Rows
from ..grid.space import Space
from ..notation import show, show_interval, variable
from .curves import RESOLVED, Curve, LogPdf, Pdf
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

    def branches(self, model: Measured, tolerance: float = TOLERANCE) -> list[Constraint]:
        free = overlap(self.modes, self.region)
        if free[0] >= free[1]:
            return []
        # A step at either end of the range belongs to neither flank, so it counts here.
        hair = 1e-9 * model.units.scale + 4 * np.spacing(abs(model.units.origin))
        free = free[0] - hair, free[1] + hair
        if lattice := model.space.lattice:  # So does a step between the points on either side.
            index = np.add(lattice.indices(overlap(self.modes, model.space.support)), [-1, 1])
            free = tuple(lattice.point(index).tolist())
        free = overlap(free, self.region)
        falls, rises = (
            [
                z
                for r in shape.on(*free)._rows(model.space)
                for z in r.violations(model, tolerance)[0]
            ]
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
    alive: Interval = LINE
    """In a linear basis: the stretch beyond which this branch vanishes, within its range."""
    positive: tuple[float, ...] = ()
    """For a broken line: places at which this branch does not vanish."""

    def __init__(self) -> None:
        super().__init__()

    @property
    def dimensions(self) -> range:
        return ANY_DIMENSION if self.region == LINE else exactly(1)

    @property
    def is_union(self) -> bool:
        return False

    def requirements(self, space: Space) -> list[Requirement]:
        if space.dimension > 1:
            return everywhere(self, LogPdf(2), LINE, 0.0, 1, space)
        found = super().requirements(space)
        for dead in (-np.inf, self.alive[0]), (self.alive[1], np.inf):
            lower, upper = overlap(overlap(dead, self.region), space.support)
            if lower == upper and np.isfinite(lower):
                end = space.units.standard(np.array([lower]))
                found.append(Requirement(lambda model, z: Rows(model.at(z).pdf()), end, None, True))
            found += everywhere(self, Pdf(), (lower, upper), 0.0, 1, space) if lower < upper else []
        # At a zero, log h has no derivative to bound.
        hair = np.diff(space.edges).min() * space.units.scale / 25
        bent = self.alive[0] + hair, self.alive[1] - hair
        if _is_broken_line(space):
            if not self.positive:
                return found
            bent = min(self.positive) - hair, max(self.positive) + hair
        return found + everywhere(self, LogPdf(2), overlap(bent, self.region), 0.0, 1, space)

    def cases(self, space: Space) -> list[Constraint]:
        """At an end where every function is flat, the density either peaks or vanishes."""
        found = [self]
        if not (space.log or space.lattice or np.isfinite(space.degree)) and self.modes == LINE:
            for side, end in enumerate(space.support):
                inside = self.region[0] <= end <= self.region[1]
                if inside and space.is_flat_at(np.array([space.domain[side]])):
                    found = [
                        case
                        for each in found
                        for case in (each._ending(side, end), each._peaking(side, end))
                    ]
        return list(found)

    def branches(self, model: Measured, tolerance: float = TOLERANCE) -> list[Constraint]:
        """A broken line may bend upwards only where it leaves zero."""
        space = model.space
        if _is_broken_line(space):
            bends = everywhere(self, LogPdf(2), self.region, 0.0, 1, space)
            z = np.concatenate([[], *(each.violations(model, tolerance)[0] for each in bends)])
            x = model.units.user(z[space.pdf(model.coefficients, z) > RESOLVED])
            before = x < min(self.positive, default=np.inf)
            after = x > max(self.positive, default=np.inf)
            if before.any() or after.any():
                place = float(x.max() if after.any() else x.min())
                ended = [self._ending(side, place) for side in (0, 1)]
                ended = [each for each in ended if each._has_room()]
                return [*ended, self._with(positive=(*self.positive, place))]
        return [] if space.log else super().branches(model, tolerance)

    def _ending(self, side: int, x: float) -> Self:
        return self._with(alive=overlap(self.alive, (-np.inf, x) if side else (x, np.inf)))

    def _peaking(self, side: int, x: float) -> Self:
        return self._with(modes=(x, self.modes[1]) if side else (self.modes[0], x))

    def _has_room(self) -> bool:
        return all(self.alive[0] < x < self.alive[1] for x in self.positive)

    def __repr__(self) -> str:
        return f"h log-concave{self._where()}"


def _is_broken_line(space: Space) -> bool:
    return space.degree == 1 and not (space.log or space.lattice or space.spare_degrees)


def _middle(space: Space, lower: float, upper: float) -> float:
    if lattice := space.lattice:
        first, last = lattice.nearest(space.units.user(np.array([lower, upper])))
        return float(space.units.standard(lattice.point(np.ceil((first + last) / 2))))
    inner = space.edges[(space.edges > lower) & (space.edges < upper)]
    return float(inner[inner.size // 2]) if inner.size else (lower + upper) / 2
