"""Observations, checked once and held in one canonical form."""

from typing import Any

import numpy as np

from . import inputs
from .arrays import Array, Interval


class Observations:
    """Distinct values in increasing order, with positive weights that sum to 1.

    Ties are merged into weights, so repeated and weighted values are the same data.
    """

    def __init__(self, data: Any, weights: Any = None) -> None:
        values = inputs.vector(data, "the data")
        self.size = float(values.size)
        """How many observations these are worth."""
        if weights is None:
            values = np.sort(values)
        else:
            weights = checked_weights(weights, values.size)
            self.size = worth(weights)
            order = np.argsort(values)
            order = order[(weights > 0)[order]]
            values, weights = values[order], weights[order]
            del order  # With millions of rows, each live array counts.
            weights /= weights.max()
        self.values, self.weights = _merge_ties(values, weights)

    def __len__(self) -> int:
        return self.values.size


def require_inside(values: Array, interval: Interval, name: str) -> None:
    """For values in increasing order."""
    first, last = (
        np.searchsorted(values, interval[0]),
        np.searchsorted(values, interval[1], "right"),
    )
    outside = np.append(values[:first], values[last:])
    if outside.size:
        listed = ", ".join(map(inputs.show, outside[:5].tolist()))
        more = f" and {outside.size - 5} more values" if outside.size > 5 else ""
        raise ValueError(
            f"the data has {listed}{more} outside {name} {inputs.show_interval(interval)}: "
            "widen it, or correct the data"
        )


def worth(weights: Array) -> float:
    """Whole weights are counts; others are worth Kish's effective sample size."""
    if (weights == np.rint(weights)).all():
        return float(weights.sum())
    largest = weights.max()
    return float((weights.sum() / largest) ** 2 / np.square(weights / largest).sum())


def checked_weights(weights: Any, count: int) -> Array:
    array = inputs.vector(weights, "weights")
    if array.size != count:
        raise ValueError(f"there are {array.size} weights for {count} observations")
    if array.min() < 0:
        raise ValueError(
            f"weights must not be negative: position {array.argmin()} has {array.min():g}"
        )
    if array.max() == 0:
        raise ValueError("the weights are all zero")
    return array


def _merge_ties(values: Array, weights: Array | None) -> tuple[Array, Array]:
    new = np.concatenate([[True], values[1:] != values[:-1]])
    if new.all() and weights is None:
        return values, np.broadcast_to(1 / values.size, values.shape)
    if weights is None:
        weights = np.broadcast_to(1.0, values.shape)
    if not new.all():
        weights = np.add.reduceat(weights, np.flatnonzero(new))
        values = values[new]
    weights /= weights.sum()
    return values, weights
