"""A density that the user supplies: a SciPy distribution, a `Density` or a function."""

from typing import Any

import numpy as np

from . import inputs
from .arrays import LINE, Array, Interval


class Reference:
    def __init__(self, source: Any, name: str) -> None:
        self.source = source
        self.discrete = hasattr(source, "logpmf") and not _has_density(source)
        self.is_distribution = hasattr(source, "logpdf") or self.discrete
        if not self.is_distribution and not callable(source):
            raise TypeError(
                f"{name} must be a SciPy distribution, a Density or a function of x, "
                f"not {type(source).__name__}"
            )
        self.name = name
        self.support: Interval = LINE
        if self.is_distribution:
            self.support = inputs.interval(source.support(), f"the support of {name}")

    def logpdf(self, x: Array) -> Array:
        if self.is_distribution:
            return inputs.call(self.source.logpmf if self.discrete else self.source.logpdf, x)
        values = inputs.call(self.source, x)
        if (values < 0).any():
            raise ValueError(f"{self.name} is negative at x = {x[values < 0][0]:.6g}")
        return np.log(values)

    def pdf(self, x: Array) -> Array:
        return np.exp(self.logpdf(x))

    def quantiles(self, p: Array) -> Array:
        """Nothing, for a bare function."""
        if not self.is_distribution:
            return np.empty(0)
        inverse = self.source.ppf if hasattr(self.source, "ppf") else self.source.icdf
        return np.asarray(inverse(p), dtype=float)


def _has_density(source: Any) -> bool:
    """SciPy's newer distributions have both methods; a discrete one's density is infinite."""
    return hasattr(source, "logpdf") and bool(source.logpdf(source.median()) < np.inf)
