"""A density that the user supplies: a SciPy distribution, a `Density` or a function."""

import inspect
from functools import cached_property
from typing import Any

import numpy as np

from . import inputs
from .arrays import LINE, MAX_DIMENSION, Array, Box, Interval, overlap
from .calling import call
from .lattice import WINDOW, Lattice
from .notation import show_point


class Reference:
    def __init__(self, source: Any, name: str) -> None:
        self.source, self.name = source, name
        if isinstance(source, type):
            raise TypeError(f"{name} is a class: write {source.__name__}(...)")
        self.is_distribution = is_distribution(source)
        if not self.is_distribution and not callable(source):
            raise TypeError(
                f"{name} must be a SciPy distribution, a Density or a function of x, "
                f"not {type(source).__name__}"
            )
        self.support: Box = LINE
        if hasattr(source, "support"):
            checked = inputs.box if hasattr(source, "dim") else inputs.interval
            self.support = checked(source.support(), f"the support of {name}")
        self.dimension = getattr(source, "dim", 1)
        inputs.require_dimension(self.dimension, name)
        self.discrete = hasattr(source, "lattice") or (
            hasattr(source, "logpmf") and not _has_density(source)
        )

    def logpdf(self, x: Array) -> Array:
        if self.is_distribution:
            return call(self._log_height, x)
        values = call(self.source, x)
        if (values < 0).any():
            raise ValueError(f"{self.name} is negative at x = {show_point(x[values < 0][0], 6)}")
        return np.log(values)

    @np.errstate(all="ignore")
    def _log_height(self, x: Array) -> Array:
        """SciPy's formulas can fail at an end: a lognormal's is NaN at 0, or infinite beside it."""
        if x.ndim == 2:
            return np.reshape(self.source.logpdf(x), len(x))
        x = np.copysign(np.where(x == 0, 0, np.maximum(np.abs(x), np.finfo(float).tiny)), x)
        values = self._log_mass(x) if self.discrete else self.source.logpdf(x)
        return np.where(np.isnan(values) & np.isin(x, self.support), -np.inf, values)

    def _log_mass(self, x: Array) -> Array:
        """Far along a tail, sums are taken as integrals, which need values between the points."""
        values, lattice = np.array(self.source.logpmf(x), dtype=float), self.lattice
        assert lattice
        start = next((end for end in self.support if np.isfinite(end)), lattice.anchor)
        far = np.isfinite(x) & (np.abs(x - start) > (WINDOW - 2) * lattice.spacing)
        if np.isinf(self.support).any() and (far := far & (values == -np.inf)).any():
            left, right = lattice.point(lattice.floor(x[far]) + np.arange(2)[:, None])
            share = ((x[far] - left) / lattice.spacing).clip(1e-300, 1 - 1e-16)
            values[far] = (1 - share) * self.source.logpmf(left) + share * self.source.logpmf(right)
        return values

    def pdf(self, x: Array) -> Array:
        return np.exp(self.logpdf(x))

    @np.errstate(all="ignore")
    def cdf(self, x: Array) -> Array:
        return np.asarray(self.source.cdf(x), dtype=float)

    @np.errstate(all="ignore")
    def sf(self, x: Array) -> Array:
        above = self.source.sf if hasattr(self.source, "sf") else self.source.ccdf
        return np.asarray(above(x), dtype=float)

    def mass_outside(self, interval: Interval) -> float:
        if overlap(self.support, interval) == self.support:
            return 0.0
        ends = np.array([np.nextafter(interval[0], -np.inf), interval[1]])
        return float(self.cdf(ends)[0] + self.sf(ends)[1])

    @cached_property
    def lattice(self) -> Lattice | None:
        """The points of a discrete distribution. SciPy's are a unit apart unless it lists them."""
        if not self.discrete or hasattr(self.source, "lattice"):
            return getattr(self.source, "lattice", None)
        listed = getattr(getattr(self.source, "dist", self.source), "xk", None)
        if listed is None:
            return Lattice(float(self.source.median()), 1.0)
        return Lattice.of(listed + (self.support[0] - listed[0]))

    @np.errstate(all="ignore")
    def quantiles(self, p: Array) -> Array:
        """Nothing, for a bare function."""
        if not self.is_distribution:
            return np.empty(0)
        inverse = self.source.ppf if hasattr(self.source, "ppf") else self.source.icdf
        return np.asarray(inverse(p), dtype=float)

    @property
    def dimensions(self) -> range:
        """Those that it can be a density in. A bare function may take points of any size."""
        return range(
            self.dimension, 1 + (self.dimension if self.is_distribution else MAX_DIMENSION)
        )

    def outline(self) -> Array | None:
        """In several dimensions, some points that show where its mass is."""
        return draw(self.source, 500, np.random.default_rng(0)) if self.dimension > 1 else None


def is_distribution(source: Any) -> bool:
    """SciPy's multivariate distributions tell their dimension, and not their support."""
    return callable(getattr(source, "support", None)) or (
        hasattr(source, "dim") and hasattr(source, "logpdf")
    )


def draw(source: Any, count: int, rng: np.random.Generator) -> Array:
    """SciPy's two kinds of distribution and `Density` each spell it in their own way."""
    if hasattr(source, "sample"):
        return source.sample(count, rng=rng)
    keyword = "rng" if "rng" in inspect.signature(source.rvs).parameters else "random_state"
    return source.rvs(size=count, **{keyword: rng})


@np.errstate(all="ignore")
def _has_density(source: Any) -> bool:
    """SciPy's newer distributions have both methods; a discrete one's density is infinite."""
    return hasattr(source, "logpdf") and bool(source.logpdf(source.median()) < np.inf)
