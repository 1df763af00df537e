"""Standard errors, intervals and bands, each by a method that is valid for the fit."""

import warnings
from typing import Any

import numpy as np

from .. import inputs
from ..arrays import Array, Interval
from ..terms.curves import Pdf
from ..terms.functional import Functional, checked_functional
from ..terms.quantiles import Quantile
from . import delta
from .bootstrap import REPLICATES, bootstrap, enough_for
from .estimator import Estimator
from .profile import profile

METHODS = ("delta", "bootstrap", "profile")
FOR_ENVELOPE = 2.5  # times as many replicates
MAX_POINTS = 100_000


def standard_error(estimator: Estimator, functional: Functional, method: Any, rng: Any) -> float:
    checked_functional(functional)
    if method is None:
        regular = estimator.is_regular and not _steps(estimator, [functional])
        method = "delta" if regular else "bootstrap"
    if _checked(method, METHODS[:2], estimator, [functional]) == "bootstrap":
        return bootstrap(estimator, REPLICATES, rng, None).standard_error(functional)
    if not np.isfinite(estimator.density.evaluate(functional)):
        return np.inf
    return float(np.linalg.norm(delta.noise(estimator, [functional])))


def interval(
    estimator: Estimator, functional: Functional, level: float, method: Any, rng: Any
) -> Interval:
    checked_functional(functional)
    level = inputs.level(level, "level")
    if method is None:
        method = "bootstrap" if _steps(estimator, [functional]) else estimator.default
    if _checked(method, METHODS, estimator, [functional]) == "bootstrap":
        return bootstrap(estimator, enough_for(level), rng, None).interval(functional, level)
    lower, upper = _ends(estimator, [functional], level, method, False, rng)[0].tolist()
    return lower, upper


def band(
    estimator: Estimator, x: Any, level: float, method: Any, simultaneous: bool, rng: Any
) -> tuple[Any, Any]:
    level, shape = inputs.level(level, "level"), np.shape(estimator.density.pdf(x))
    points = inputs.vector(np.ravel(x), "x").reshape(-1, *np.shape(x)[len(shape) :])
    inputs.whole(len(points), "the number of points of a band", 1, MAX_POINTS)
    if method is None:
        counted = estimator.statement.lattice() and estimator.likelihood
        method = "bootstrap" if estimator.resamples and not counted else "profile"
    if _checked(method, METHODS, estimator, []) == "bootstrap":
        count = round(enough_for(level) * (FOR_ENVELOPE if simultaneous else 1))
        return bootstrap(estimator, count, rng, None).band(x, level, simultaneous)
    heights = [Pdf().at(point) for point in points]
    lower, upper = _ends(estimator, heights, level, method, simultaneous, rng).T
    return lower.reshape(shape)[()], upper.reshape(shape)[()]


def _ends(
    estimator: Estimator,
    functionals: list[Functional],
    level: float,
    method: str,
    simultaneous: bool,
    rng: Any,
) -> Array:
    """A row (lower, upper) for each functional. One whose value is infinite has its whole range."""
    density = estimator.density
    ends = np.array([functional.limits(density.support()) for functional in functionals], float)
    values = np.array([density.evaluate(functional) for functional in functionals])
    finite = np.isfinite(values)
    if not (asked := [each for each, kept in zip(functionals, finite, strict=True) if kept]):
        return ends
    if method == "profile":
        ends[finite] = [profile(estimator, each, level, simultaneous) for each in asked]
        return ends
    margins = delta.margins(estimator, asked, level, simultaneous, rng)
    found = values[finite, None] + margins[:, None] * [-1, 1]
    ends[finite] = found.clip(ends[finite, :1], ends[finite, 1:])
    return ends


def _steps(estimator: Estimator, functionals: list[Functional]) -> bool:
    terms = (term for functional in functionals for term in functional.walk())
    return bool(estimator.statement.lattice()) and any(isinstance(t, Quantile) for t in terms)


def _checked(
    method: Any, methods: tuple[str, ...], estimator: Estimator, functionals: list[Functional]
) -> str:
    if method not in methods:
        raise ValueError(f"method must be one of {', '.join(methods)} or None, not {method!r}")
    if method != "bootstrap" and _steps(estimator, functionals):
        raise ValueError('a discrete quantile moves in steps, and needs method="bootstrap"')
    if method == "delta" and (why := delta.objection(estimator)):
        warnings.warn(
            f"the delta method is not valid here, since {why}: leave the method out",
            RuntimeWarning,
            stacklevel=5,
        )
    return str(method)
