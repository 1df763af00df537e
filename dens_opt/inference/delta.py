"""The delta method: functionals as linear functions of the data."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..terms.functional import Functional
from .estimator import Estimator
from .levels import radius

SIMULATIONS = 10_000


def objection(estimator: Estimator) -> str:
    """Why the delta method is not valid here; nothing if it is."""
    binding = (f"{each.name} binds" for each in estimator.inequalities() if each is not None)
    return estimator.irregular or next(binding, "")


def noise(estimator: Estimator, functionals: list[Functional]) -> Array:
    """N such that NᵀN is the covariance of the functionals."""
    slopes = estimator.slopes(estimator.base, functionals)
    return np.vstack([s.noise(each) for s, each in zip(estimator.sources, slopes, strict=True)])


def margins(
    estimator: Estimator, functionals: list[Functional], level: float, simultaneous: bool, rng: Any
) -> Array:
    """Half the width of each interval."""
    factor = noise(estimator, functionals)
    errors = np.linalg.norm(factor, axis=0)
    if not simultaneous:
        return radius(level) * errors
    _, sizes, shapes = np.linalg.svd(factor / np.where(errors > 0, errors, 1), full_matrices=False)
    shapes = (sizes[:, None] * shapes)[sizes >= 1e-6 * sizes[0]]
    draws = np.random.default_rng(rng).standard_normal((SIMULATIONS, len(shapes)))
    largest = [np.abs(part @ shapes).max(axis=1) for part in np.array_split(draws, 20)]
    return max(np.quantile(largest, level), radius(level)) * errors
