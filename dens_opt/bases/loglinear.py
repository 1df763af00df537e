"""A parametric exponential class."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import inputs
from ..arrays import Array
from ..grid.measured import Measured
from ..grid.model import Grid
from ..grid.space import Space
from ..grid.statistic import Opaque, Statistic
from ..notation import show, show_interval
from ..reference import Reference
from .basis import Basis, Setting
from .features import FeatureSpace

MAX_FEATURES = 100
SIZES = (-1, 1, -2, 2, -4, 4, -16, 16)  # of the coefficients that a start is sought among


@dataclass(frozen=True, repr=False, eq=False)
class LogLinear(Basis):
    """h(x) = base(x) · exp(u₀ + Σ uₖ gₖ(x)), on the whole support.

    `[lambda x: x]` on [0, ∞) gives the exponential distributions, and `[lambda x: x, np.log]` the
    gamma ones. The same terms are convex as in `LogSpline`.

    features: the functions gₖ. Shapes and smoothness differentiate them numerically.
    base: a SciPy distribution, a `Density` or a function; 1 by default.
    """

    features: Any
    base: Any = None

    def __post_init__(self) -> None:
        listed = [self.features] if callable(self.features) else list(self.features)
        inputs.whole(len(listed), "the number of features", 0, MAX_FEATURES)
        self._set("features", tuple(inputs.function(g, "a feature") for g in listed))

    def _laid_out(self, setting: Setting) -> Space:
        statistics = [
            g if isinstance(g, Statistic) else Statistic.of(Opaque(g)) for g in self.features
        ]
        base = None if self.base is None else Reference(self.base, "the base")
        raw = FeatureSpace(statistics, setting.support, setting.core(), base, setting.lattice)
        z, masses = raw.measure.rule(raw.edges)
        space = raw.orthonormal(z, masses)[0]
        if setting.data.size:  # Spread evenly over their range, the mass would favour a flat tail.
            z = space.units.standard(setting.data[:: 1 + setting.data.size // 200])
            masses = np.ones(z.size)
        space.start = self._integrable(space, z, masses)
        return space

    def _integrable(self, space: FeatureSpace, z: Array, masses: Array) -> Array:
        """The mean of members along each axis that have finite mass, which then has it too."""

        def fit(coefficients: Array) -> float:
            mass = Measured(space, Grid(space.edges), coefficients).mass()
            score = np.average(space.design(z) @ coefficients, weights=masses) - np.log(mass)
            return float(score) if np.isfinite(score) else -np.inf

        axes = np.eye(space.constant.size)
        if np.isfinite(space.support).all() and fit(axes[0]) > -np.inf:
            return axes[0]
        best = [max((size * axis for size in SIZES), key=fit) for axis in axes]
        if found := [coefficients for coefficients in best if fit(coefficients) > -np.inf]:
            return np.mean(found, axis=0)
        raise ValueError(
            f"no member of {self} with finite mass on {show_interval(space.support)} was "
            "found: add a feature that grows in each open tail, or state a finite Support"
        )

    def __repr__(self) -> str:
        names = (str(g) if isinstance(g, Statistic) else show(g) for g in self.features)
        return f"LogLinear([{', '.join(names)}])"
