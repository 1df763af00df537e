"""A fitted density, with the methods of a frozen SciPy distribution."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array, Interval
from ..grid import cumulative
from ..grid.measured import Measured
from ..grid.model import Grid
from ..grid.models import measured
from ..grid.peaks import peaks
from ..grid.references import require_no_underflow
from ..grid.space import Space
from ..reference import Reference
from ..storage import file, univariate
from ..terms.entropy import Entropy
from ..terms.functional import Functional, checked_functional
from ..terms.moments import Expectation, Mean, Moment, Variance
from ..terms.term import Constraint, Term, require_meaning

CHUNK = 1 << 14  # points handled at a time, which bounds the memory used


class Density:
    """A probability density. Its methods take a number or an array, and return the same shape."""

    def __init__(self, space: Space, coefficients: Array, edges: Array) -> None:
        self._space, self._coefficients, self._edges = space, coefficients, edges
        self._units, self.description, self.dim = space.units, space.description, space.dimension

    def __repr__(self) -> str:
        return f"<Density: {self._space.description}>"

    def __getstate__(self) -> dict[str, Any]:
        return without_caches(self)

    def support(self) -> Interval:
        return self._space.support

    def pdf(self, x: Any) -> Any:
        return self._at(
            x, lambda z: self._height(self._space.pdf, z) / self._space.measure.height, 0, 0
        )

    def logpdf(self, x: Any) -> Any:
        shift = np.log(self._space.measure.height)
        return self._at(x, lambda z: self._height(self._space.logpdf, z) - shift, -np.inf, -np.inf)

    def cdf(self, x: Any) -> Any:
        return self._at(x, lambda z: self._tails[0].mass(self._cut(z)), 0, 1)

    def sf(self, x: Any) -> Any:
        return self._at(x, lambda z: self._tails[1].mass(-self._cut(z)), 1, 0)

    def logcdf(self, x: Any) -> Any:
        return self._at(x, lambda z: _log_mass(*self._tails, self._cut(z)), -np.inf, 0)

    def logsf(self, x: Any) -> Any:
        return self._at(x, lambda z: _log_mass(*self._tails[::-1], -self._cut(z)), 0, -np.inf)

    def hazard(self, x: Any) -> Any:
        """pdf / sf."""
        with np.errstate(all="ignore"):
            logsf, scale = self.logsf(x), self._units.scale
            # Far out both logarithms are too large to subtract, and the ratio is the log's slope.
            far = (logsf < -1e8) & (logsf > -np.inf) & self._space.log
            slope = (
                self._at(x, lambda z: self._model().at(z).logpdf(1).offset, 0, 0)
                if far.any()
                else 0
            )
            return np.where(far, -slope / scale, np.exp(self.logpdf(x) - logsf))[()]

    def ppf(self, q: Any) -> Any:
        """The inverse of `cdf`; NaN outside [0, 1], as in SciPy."""
        return elementwise(q, lambda p: self._quantile(p, 1 - p))

    def isf(self, q: Any) -> Any:
        return elementwise(q, lambda p: self._quantile(1 - p, p))

    def rvs(self, size: Any = None, rng: Any = None) -> Any:
        """Random draws. `rng` is a seed or a `numpy.random.Generator`."""
        return self.ppf(np.maximum(np.random.default_rng(rng).random(size), 2.0**-54))

    def median(self) -> float:
        return float(self.ppf(0.5))

    def interval(self, confidence: Any) -> tuple[Any, Any]:
        """The central interval that holds this probability."""
        tail = (1 - np.asarray(confidence, dtype=float)) / 2
        return self.ppf(tail), self.isf(tail)

    def mean(self) -> float:
        return self.evaluate(Mean())

    def var(self) -> float:
        return self.evaluate(Variance())

    def std(self) -> float:
        return float(np.sqrt(self.var()))

    def moment(self, k: int) -> float:
        """E Xᵏ."""
        return 1.0 if k == 0 else self.evaluate(Moment(k))

    def entropy(self) -> float:
        return self.evaluate(Entropy())

    def expect(self, g: Callable[..., Any]) -> float:
        """E g(X)."""
        return self.evaluate(Expectation(g))

    @np.errstate(all="ignore")
    def evaluate(self, functional: Functional) -> float:
        """The value of any functional at this density."""
        require_meaning(checked_functional(functional), self.dim)
        self._require_logarithms(functional)
        return float(functional.express(self._model()).offset[0])

    @np.errstate(all="ignore")
    def _require_logarithms(self, whole: Term, *more: Reference | None) -> None:
        space, references = self._space, [r for term in whole.walk() for r in term.logarithms()]
        references += filter(None, more)
        for reference in references if self.dim == 1 else ():
            z, weights = space.measure.rule(self._model().edges)
            require_no_underflow(reference, space, z, weights * space.pdf(self._coefficients, z))

    @np.errstate(all="ignore")
    def _satisfies(self, constraint: Constraint) -> bool:
        """Whether the constraint is known to hold, to the tolerance of the check."""
        model = self._model()
        try:
            return all(
                r.holds(model) for r in constraint.requirements(self._space)
            ) and not constraint.branches(model)
        except ValueError:
            return False

    @np.errstate(all="ignore")
    def mode(self) -> float:
        """Where the density is highest."""
        space, edges = self._space, self._model().edges
        places, heights = peaks(
            lambda z: space.evaluate(self._coefficients, z), edges, -1e300, 1e-15, share=0
        )
        return float(space.measure.inside(places[heights.argmax()]))

    def to_scipy(self) -> Any:
        """The same distribution as one of SciPy's newer kind, for `truncate` and `Mixture`."""
        from .scipy_form import continuous  # scipy.stats is slow to import.

        return continuous(self)

    def save(self, path: file.FilePath) -> None:
        """Write a JSON file that `dens_opt.load` reads, in this release and in all later ones."""
        file.write(path, self._record())

    def _record(self) -> file.Record:
        return univariate.to_record(self._space, self._coefficients, self._edges)

    def _model(self) -> Measured:
        return measured(self._space, Grid(self._edges), self._coefficients)

    @cached_property
    @np.errstate(all="ignore")
    def _tails(self) -> tuple[cumulative.LowerTail, cumulative.LowerTail]:
        return cumulative.tails(self._space, self._coefficients, self._edges)

    def _cut(self, z: Array) -> Array:
        return self._space.measure.cut(z)

    def _height(self, curve: Callable[[Array, Array], Array], z: Array) -> Array:
        return curve(self._coefficients, self._space.higher_side(self._coefficients, z))

    def _at(self, x: Any, f: Callable[[Array], Array], below: float, above: float) -> Any:
        """f of z on the support, and the given constants on either side of it."""
        lower, upper = self.support()

        def everywhere(x: Array) -> Array:
            inside = (x >= lower) & (x <= upper) & np.isfinite(x)
            result = np.where(x <= lower, below, np.where(x >= upper, above, np.nan))
            result[inside] = f(self._units.standard(x[inside]))
            return result

        return elementwise(x, everywhere)

    def _quantile(self, below: Array, above: Array) -> Array:
        """From whichever tail is smaller, since that one is known to more digits."""
        z = np.full(below.size, np.nan)
        left, right = (below >= 0) & (below <= above), (above >= 0) & (above < below)
        z[left] = self._tails[0].quantile(below[left])
        z[right] = -self._tails[1].quantile(above[right])
        return np.clip(self._units.user(z), *self.support())


def without_caches(holder: object) -> dict[str, Any]:
    """Its attributes, less the cached properties, whose names its class has too."""
    return {name: value for name, value in vars(holder).items() if not hasattr(type(holder), name)}


def _log_mass(tail: cumulative.LowerTail, opposite: cumulative.LowerTail, z: Array) -> Array:
    result = tail.log_mass(z)
    most = result > -0.5
    result[most] = np.log1p(-opposite.mass(-z[most]))
    return result


@np.errstate(all="ignore")
def elementwise(values: Any, f: Callable[[Array], Array]) -> Any:
    array = np.asarray(values, dtype=float)
    flat, result = array.ravel(), np.empty(array.size)
    for start in range(0, flat.size, CHUNK):
        result[start : start + CHUNK] = f(flat[start : start + CHUNK])
    return result.reshape(array.shape)[()]
