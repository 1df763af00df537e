"""Observations, checked once and held in one canonical form."""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np

from . import inputs
from .arrays import Array, Box
from .notation import show_box, show_point


class Observations:
    """Distinct values, or rows, in increasing order, with positive weights that sum to 1.

    Ties are merged into weights, so repeated and weighted values are the same data.
    """

    def __init__(self, data: Any, weights: Any = None) -> None:
        values = inputs.points(data, "the data")
        self.size = float(len(values))
        """How many observations these are worth."""
        self.counted = True
        """Whether the weights count observations, or only say how much each matters."""
        self._counts: Array | None = None
        if weights is None:
            values = np.sort(values) if values.ndim == 1 else values[_order(values)]
        else:
            weights = checked_weights(weights, len(values))
            self.size, self.counted = worth(weights), are_counts(weights)
            order = _order(values)
            order = order[(weights > 0)[order]]
            values, weights = values[order], weights[order]
            del order  # With millions of rows, each live array counts.
            weights /= weights.max()
            if not self.counted and not (new := _is_new(values)).all():
                sums = np.add.reduceat([weights, weights**2], np.flatnonzero(new), axis=1)
                self._counts = sums[0] ** 2 / np.maximum(sums[1], 1e-300)
        self.values, self.weights = _merge_ties(values, weights)

    @staticmethod
    def counting(values: Array, counts: Array) -> Observations:
        """With counts that need not be whole."""
        found = Observations(values, counts)
        found.size, found.counted = float(counts.sum()), True
        return found

    @property
    def counts(self) -> Array:
        """How many independent observations each value is worth."""
        if self.counted:
            return self.weights * self.size
        return np.ones(len(self)) if self._counts is None else np.maximum(self._counts, 1)

    def reweighted(self, weights: Array) -> Observations:
        changed = copy(self)
        changed.weights = weights
        return changed

    def __len__(self) -> int:
        return len(self.values)

    @property
    def dimension(self) -> int:
        return self.values[0].size


def _order(values: Array) -> Array:
    return np.argsort(values) if values.ndim == 1 else np.lexsort(values.T[::-1])


def _is_new(values: Array) -> Array:
    differs = values[1:] != values[:-1]
    return np.concatenate([[True], differs if values.ndim == 1 else differs.any(axis=1)])


def inside(rows: Array, box: Box) -> Array:
    return np.asarray(((rows >= box[0]) & (rows <= box[1])).all(axis=1))


def require_inside(values: Array, box: Box, name: str) -> None:
    """For values in increasing order."""
    if values.ndim == 2 or not values.size:
        outside = values[~inside(values, box)] if values.size else values
    else:
        first, last = np.searchsorted(values, box[0]), np.searchsorted(values, box[1], "right")
        outside = np.append(values[:first], values[last:])
    if outside.size:
        listed = ", ".join(map(show_point, outside[:5]))
        more = f" and {len(outside) - 5} more values" if len(outside) > 5 else ""
        raise ValueError(
            f"the data has {listed}{more} outside {name} {show_box(box)}: "
            "widen it, or correct the data"
        )


def are_counts(weights: Array) -> bool:
    """Whole but for rounding, as 0.29 * 100 is. Floats past 2⁵³ are whole whatever they mean."""
    fractions = np.abs(weights - np.rint(weights))
    return bool(
        weights.max() <= 2**53 and fractions.max() < 1e-6 and (fractions <= 1e-12 * weights).all()
    )


def worth(weights: Array) -> float:
    """Whole weights are counts; others are worth Kish's effective sample size."""
    if are_counts(weights):
        return float(np.rint(weights.sum()))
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
    new = _is_new(values)
    if new.all() and weights is None:
        return values, np.broadcast_to(1 / new.size, new.shape)
    if weights is None:
        weights = np.broadcast_to(1.0, new.shape)
    if not new.all():
        weights = np.add.reduceat(weights, np.flatnonzero(new))
        values = values[new]
    weights /= weights.sum()
    return values, weights
