"""Where the density lives."""

from typing import Any

import numpy as np

from .. import inputs
from ..arrays import LINE, Interval
from ..lattice import FUZZ, Lattice
from ..notation import show, show_box
from .term import ANY_DIMENSION, Constraint, exactly

MAX_POINTS = 1_000_000


class Support(Constraint):
    """The distribution has no mass elsewhere.

    `Support(a, b)` is an interval, either end of which may be infinite; the default is the line.
    `Support(a, b, step=s)` is a, a + s, ... (counted from b if a is infinite, and from 0 if both
    are), and `Support(points=[...])` any finite set. These two make the distribution discrete.
    `Support([a1, a2], [b1, b2])` is a box.
    """

    advice = "give the corners of a box, as in Support([a1, a2], [b1, b2])"

    def __init__(
        self, a: Any = -np.inf, b: Any = np.inf, step: float | None = None, points: Any = None
    ) -> None:
        ends = inputs.box((a, b), "the Support")
        if np.ndim(ends[0]) and (step is not None or points is not None):
            raise ValueError("a discrete Support has no meaning in several dimensions")
        if points is not None and (step is not None or ends != LINE):
            raise ValueError("give a Support either its points, or its ends and step, not both")
        lattice = None
        if points is not None:
            listed = np.unique(inputs.vector(points, "the points of the Support"))
            inputs.whole(listed.size, "the number of points of a Support", 2, MAX_POINTS)
            lattice = Lattice.of(listed)
        elif step is not None:
            lattice = _evenly_spaced(ends, inputs.number(step, "step"))
        if lattice is not None:
            lower, upper = lattice.point(np.array(lattice.indices(ends))).tolist()
            near = abs(upper - ends[1]) <= lattice.fuzz
            ends = lower, max(ends[1], upper) if near else upper
        self.interval, self.lattice = ends, lattice
        self.dimensions = (
            ANY_DIMENSION if ends == LINE and not lattice else exactly(np.size(ends[0]))
        )

    def domain(self) -> tuple[Interval, Lattice | None]:
        return self.interval, self.lattice

    def __repr__(self) -> str:
        if self.lattice is None:
            return f"X in {show_box(self.interval)}"
        first, last = self.lattice.indices(self.interval)
        if last - first < 7:
            return f"X in {{{', '.join(map(show, self.lattice.points(self.interval)))}}}"
        start = first if np.isfinite(first) else min(last - 1, 0)
        names = ["…"] * (start > first) + [
            show(x) for x in self.lattice.point(start + np.arange(2))
        ]
        names += ["…"] * (start + 1 < last) + [show(self.interval[1])] * (start + 1 < last < np.inf)
        return f"X in {{{', '.join(names)}}}"


def _evenly_spaced(ends: Interval, step: float) -> Lattice:
    if step <= 0:
        raise ValueError(f"the step of a Support must be positive, not {show(step)}")
    if np.isfinite(steps := (ends[1] - ends[0]) / step):
        inputs.whole(int(steps + FUZZ) + 1, "the number of points of a Support", 2, MAX_POINTS)
    return Lattice(next((end for end in ends if np.isfinite(end)), 0.0), step)
