"""The distance between two densities."""

from typing import Any

import numpy as np

from ..densities.density import Density
from ..densities.hypographs import attouch_wets
from ..reference import Reference
from ..results.fit import Fit
from ..terms.distance import METRICS, Distance
from .maxent import maxent

METRIC_NAMES = (*METRICS, "hypo")


@np.errstate(all="ignore")
def distance(f: Any, g: Any, metric: str) -> float:
    """Each of f and g is a `Fit`, a `Density`, a SciPy distribution, or a function of x.

    metric: one of those of `Distance`, where "kl" is KL(f ‖ g); or "hypo", the Attouch-Wets
        distance between the hypographs, which depends on the origin and the unit of x.
    """
    if metric not in METRIC_NAMES:
        raise ValueError(f"metric must be one of {', '.join(METRIC_NAMES)}, not {metric!r}")
    f, g = (each.density if isinstance(each, Fit) else each for each in (f, g))
    if metric == "hypo":
        return attouch_wets(_as_density(f), _as_density(g))
    if metric != "kl" and _rank(g) > _rank(f):
        f, g = g, f
    return _as_density(f).evaluate(Distance(g if _rank(g) else _as_density(g), metric))


def _rank(source: Any) -> int:
    """How much is known of where its mass lies."""
    return isinstance(source, Density) + Reference(source, "a density").is_distribution


def _as_density(source: Any) -> Density:
    """With no constraint, the density nearest to a prior is the prior."""
    if isinstance(source, Density):
        return source
    fit = maxent(prior=source)
    if abs(fit.value) > 1e-6:
        raise ValueError(
            f"a function must have mass 1 to be a density, and this one has {np.exp(fit.value):.7g}"
        )
    return fit.density
