"""A density as one of SciPy's newer random variables."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from ..terms.moments import Moment

if TYPE_CHECKING:
    from .density import Density
    from .discrete import DiscreteDensity


class Fitted:
    """A density under the names that `make_distribution` asks for. SciPy prints this name."""

    __make_distribution_version__ = "1.16.0"
    parameters = ()

    def __init__(self, density: Density) -> None:
        self._density = density
        self.support = {"endpoints": density.support(), "inclusive": (True, True)}
        self.pdf, self.logpdf, self.entropy = density.pdf, density.logpdf, density.entropy
        self.cdf, self.logcdf, self.icdf = density.cdf, density.logcdf, density.ppf
        self.ccdf, self.logccdf, self.iccdf = density.sf, density.logsf, density.isf
        self.median, self.mode = density.median, density.mode

    def moment(self, order: int, kind: str) -> float | None:
        return _moment(self._density, order, kind)


def _moment(density: Density, order: int, kind: str) -> float | None:
    """SciPy would take central moments from raw ones, which cancel far from zero."""
    if kind == "raw" or order == 0:
        return density.moment(int(order))
    if kind == "central" and np.isfinite(mean := density.mean()):
        return density.evaluate(Moment(int(order), about=mean))
    return None


def continuous(density: Density) -> Any:
    return stats.make_distribution(Fitted(density))()


def discrete(density: DiscreteDensity) -> Any:
    """SciPy's discrete random variables live on the whole numbers."""
    lattice = density.lattice
    points = lattice.point(np.arange(2)) if lattice.listed is None else lattice.listed
    if (points != np.rint(points)).any():
        raise ValueError(
            "SciPy's discrete random variables take only whole numbers, and this one takes "
            f"{points[points != np.rint(points)][0]:g}: use the Density itself, or rescale the data"
        )

    class Fitted(stats.rv_discrete):
        _pmf, _logpmf, _cdf, _sf = density.pmf, density.logpmf, density.cdf, density.sf
        _logcdf, _logsf, _ppf, _isf = density.logcdf, density.logsf, density.ppf, density.isf
        _munp, _entropy = density.moment, density.entropy

        def _shape_info(self) -> list[Any]:
            return []

    lower, upper = density.support()
    kind = stats.make_distribution(Fitted(a=lower, b=upper, name="fitted", shapes=None))
    # SciPy passes on no central moments from this older kind, and no mode. Its own search misses
    # one at an end.
    kind._moment_central_formula = lambda self, order: _moment(density, order, "central")
    kind.mode = lambda self, *, method=None: np.float64(density.mode())
    return kind()
