"""Where the density lives."""

from typing import Any

import numpy as np

from .. import inputs
from ..arrays import LINE, Interval
from ..inputs import show
from ..lattice import FUZZ, Lattice
from .term import Constraint

MAX_POINTS = 1_000_000


class Support(Constraint):
    """The distribution has no mass elsewhere.

    `Support(a, b)` is an interval, either end of which may be infinite; the default is the line.
    `Support(a, b, step=s)` is a, a + s, ... (counted from b if a is infinite, and from 0 if both
    are), and `Support(points=[...])` any finite set. These two make the distribution discrete.
    """

    def __init__(
        self, a: float = -np.inf, b: float = np.inf, step: float | None = None, points: Any = None
    ) -> None:
        ends = inputs.interval((a, b), "the Support")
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
            ends = lower, max(b, upper) if abs(upper - b) <= FUZZ * lattice.spacing else upper
        self.interval, self.lattice = ends, lattice

    def domain(self) -> tuple[Interval, Lattice | None]:
        return self.interval, self.lattice

    def __repr__(self) -> str:
        if self.lattice is None:
            return f"X in {inputs.show_interval(self.interval)}"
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
