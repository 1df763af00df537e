"""A fitted distribution on a lattice."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..lattice import Lattice
from .density import Density, elementwise


class DiscreteDensity(Density):
    """A distribution on a lattice. `pmf` and `pdf` are the same, and zero between points."""

    def pdf(self, x: Any) -> Any:
        return np.exp(self.logpdf(x))

    def logpdf(self, x: Any) -> Any:
        lattice, density = self.lattice, super().logpdf

        def on_points(x: Array) -> Array:
            finite = np.where(np.isfinite(x), x, lattice.anchor)
            nearest = lattice.point(lattice.nearest(finite))
            # An end of the span may miss its point by rounding.
            inside = np.clip(nearest, *self.support())
            held = lattice.holds(finite) & (np.abs(inside - nearest) <= lattice.fuzz)
            values = density(np.where(held & (x == finite), inside, np.inf))
            return np.where(np.isnan(x), np.nan, values)

        return elementwise(x, on_points)

    pmf, logpmf = pdf, logpdf

    @property
    def lattice(self) -> Lattice:
        assert self._space.lattice
        return self._space.lattice

    def hazard(self, x: Any) -> Any:
        """P(X = x) / P(X ≥ x)."""
        with np.errstate(invalid="ignore"):
            return np.exp(self.logpdf(x) - np.logaddexp(self.logpdf(x), self.logsf(x)))

    @np.errstate(all="ignore")
    def mode(self) -> float:
        z = self._space.measure.rule(self._model().edges)[0]
        return float(self._point(z[self._space.evaluate(self._coefficients, z).argmax()]))

    def to_scipy(self) -> Any:
        """The same distribution as one of SciPy's newer kind, if its points are whole numbers."""
        from .scipy_form import discrete

        return discrete(self)

    def _quantile(self, below: Array, above: Array) -> Array:
        x = super()._quantile(below, above)
        finite = np.isfinite(x)
        x[finite] = self._point(self._units.standard(x[finite]))
        return x

    def _point(self, z: Array) -> Array:
        lattice = self.lattice
        index = lattice.nearest(self._units.user(z))
        return lattice.point(np.clip(index, *lattice.indices(self.support())))
