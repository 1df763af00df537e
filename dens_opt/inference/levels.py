"""From a confidence level to a number of standard errors."""

import numpy as np
from scipy import special

# A variance estimated from n values of kurtosis k has 2n / (k - 1) degrees of freedom. A small
# sample understates its kurtosis just when it understates its spread, so k is taken to be that of
# an exponential, 9.
FREEDOM = 1 / 4


def radius(level: float, size: float = np.inf) -> float:
    """For a standard error that is estimated from so many observations."""
    if np.isinf(size):
        return float(special.ndtri((1 + level) / 2))
    return float(special.stdtrit(max(FREEDOM * size, 1), (1 + level) / 2))


def tail(radius: float) -> float:
    return float(special.ndtr(-radius))


def joint_radius(level: float, dimensions: int) -> float:
    """Scheffé's, which holds in all directions at once."""
    return float(np.sqrt(special.chdtri(dimensions, 1 - level)))
