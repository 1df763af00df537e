"""Checks on what users pass in."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import MAX_DIMENSION, Array, Box, Interval
from .notation import show

REPLACE = "remove or replace them"


def number(value: Any, name: str, *, infinite: bool = False) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {type(value).__name__}")
    result = float(value)
    if np.isnan(result):
        raise ValueError(f"{name} is NaN")
    if np.isinf(result) and not infinite:
        raise ValueError(f"{name} must be finite, not {result}")
    return result


def whole(value: Any, name: str, least: int, most: int) -> int:
    result = number(value, name)
    if not result.is_integer() or not least <= result <= most:
        raise ValueError(f"{name} must be a whole number from {least} to {most}, not {value}")
    return int(result)


def level(value: Any, name: str) -> float:
    result = number(value, name)
    if not 0 < result < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value}")
    return result


def interval(ends: Any, name: str, *, infinite: bool = True) -> Interval:
    if np.shape(ends) != (2,):
        raise TypeError(f"{name} must be a pair of numbers (lower, upper), not {ends!r}")
    lower, upper = (number(end, f"an end of {name}", infinite=infinite) for end in ends)
    if not lower < upper:
        raise ValueError(
            f"{name} is empty: its lower end {show(lower)} must be below "
            f"its upper end {show(upper)}"
        )
    return lower, upper


def box(corners: Any, name: str, *, infinite: bool = True) -> Box:
    """An interval or, in several dimensions, two corners. A number stands for a whole corner."""
    if (
        not isinstance(corners, tuple | list | np.ndarray)
        or len(corners) != 2
        or not any(map(np.ndim, corners))
    ):
        return interval(corners, name, infinite=infinite)
    sizes = {np.size(corner) for corner in corners if np.ndim(corner)}
    if len(sizes) > 1 or max(map(np.ndim, corners)) > 1:
        raise ValueError(f"the corners of {name} must be two lists of equally many numbers")
    require_dimension(sizes.pop(), name)
    sides = [interval(ends, name, infinite=infinite) for ends in np.broadcast(*corners)]
    return sides[0] if len(sides) == 1 else tuple(zip(*sides, strict=True))


def require_dimension(count: int, name: str) -> None:
    if not 1 <= count <= MAX_DIMENSION:
        raise ValueError(f"{name} has {count} dimensions, and the limit is {MAX_DIMENSION}")


def points(values: Any, name: str) -> Array:
    """A `vector` or, for two or three columns, an array with a row for each point."""
    array = np.asanyarray(values)
    if array.ndim != 2 or array.shape[1] < 2:
        return vector(values if array.ndim == 0 else array, name)
    require_dimension(
        array.shape[1], f"{name}, with a row for each point and of shape {array.shape},"
    )
    return np.column_stack(
        [vector(each, f"column {k} of {name}") for k, each in enumerate(array.T)]
    )


def vector(values: Any, name: str, *, infinite: bool = False) -> Array:
    """One column of real numbers as float64. It may share memory with `values`."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries; remove or fill them")
    array = np.asarray(values)
    if array.dtype.kind == "O" and array.ndim == 0:
        raise TypeError(f"{name} must be a list or array of numbers, not {type(values).__name__}")
    text = array.dtype.kind == "O" and any(isinstance(item, str) for item in array.flat)
    if text or array.dtype.kind not in "biufO":
        raise TypeError(f"{name} must hold real numbers, not {'text' if text else array.dtype}")
    if array.size == 0:
        raise ValueError(f"{name} is empty")
    if array.ndim > 2 or (array.ndim == 2 and array.shape[1] != 1):
        raise ValueError(f"{name} must be one column of numbers, not of shape {array.shape}")
    try:
        array = array.astype(float, copy=False).ravel()
    except TypeError as error:
        raise ValueError(f"{name} has a missing or non-numeric entry: {error}") from None
    bad = np.isnan(array) if infinite else ~np.isfinite(array)
    if bad.any():
        first = int(bad.argmax())
        what = "NaN" if np.isnan(array[first]) else "an infinite value"
        raise ValueError(
            f"{name} has {what} at position {first} ({bad.sum()} of {array.size} entries are "
            f"not finite); {REPLACE}"
        )
    return array


def function(value: Any, name: str) -> Callable[..., Any]:
    if not callable(value):
        raise TypeError(f"{name} must be a function of x, not {type(value).__name__}")
    return value
