"""Checks on what users pass in, and the way their numbers and functions print."""

import inspect
import numbers
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from .arrays import MAX_DIMENSION, Array, Box, Interval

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


def call(user_function: Callable[..., Any], x: Array) -> Array:
    """A user's function at each x, whether it was written for arrays or for single points."""
    values = np.asarray((_at_rows if x.ndim == 2 else _at_numbers)(user_function, x), dtype=float)
    if not values.shape:
        values = np.full(len(x), values)
    if values.shape != x.shape[:1]:
        raise ValueError(
            f"the function {show(user_function)} must give one number for each x: "
            f"it gave shape {values.shape} for {len(x)} points"
        )
    if (
        np.isnan(values).any()
        and (undefined := np.isnan(values) & ~np.isnan(x.T).reshape(-1, len(x)).any(0)).any()
    ):
        raise ValueError(
            f"the function {show(user_function)} is NaN at x = {show_point(x[undefined][0], 6)}; "
            "define it there, or state a Support that leaves that point out"
        )
    return values


def _at_numbers(user_function: Callable[..., Any], x: Array) -> Any:
    try:
        return user_function(x)
    except (TypeError, ValueError):
        return [_at_one(user_function, point) for point in x.tolist()]


def _at_rows(user_function: Callable[..., Any], x: Array) -> Any:
    """It may take the rows, a column for each argument, the columns, or one point at a time."""
    rows, parameters = x, inspect.signature(user_function).parameters.values()
    needed = [p for p in parameters if p.default is p.empty and p.kind < p.VAR_POSITIONAL]
    apart = len(needed) == x.shape[1]
    if len(x) == x.shape[1]:  # The shape of the answer could not tell rows from columns.
        rows = np.vstack([x, x[:1]])
    for arguments in [rows.T] if apart else [[rows], [rows.T]]:
        with suppress(TypeError, ValueError, IndexError):
            if np.shape(values := user_function(*arguments)) == (len(rows),):
                return values[: len(x)]
    return [_at_one(user_function, *(point if apart else [point])) for point in x]


def _at_one(user_function: Callable[..., Any], *x: Any) -> Any:
    try:
        return user_function(*x)
    except OverflowError:  # `math.exp` raises where NumPy's gives infinity.
        return np.inf


def show(value: Any, digits: int = 10) -> str:
    """A number or a function as it reads in a formula."""
    if callable(value):
        name = getattr(value, "__name__", "g")
        return name if name.isidentifier() else "g"
    return f"{value + 0.0:.{digits}g}".replace("inf", "∞")


def show_interval(ends: Interval, digits: int = 10) -> str:
    left = "(" if np.isinf(ends[0]) else "["
    right = ")" if np.isinf(ends[1]) else "]"
    return f"{left}{show(ends[0], digits)}, {show(ends[1], digits)}{right}"


def show_box(corners: Box, digits: int = 10) -> str:
    return " × ".join(show_interval(ends, digits) for ends in np.reshape(corners, (2, -1)).T)


def show_point(x: Any, digits: int = 10) -> str:
    return f"({', '.join(show(each, digits) for each in x)})" if np.ndim(x) else show(x, digits)


def variable(axis: int | None) -> str:
    return "X" if axis is None else f"X{'₀₁₂'[axis]}"


def show_sum(terms: list[tuple[float, str]], digits: int = 10) -> str:
    """Σ weight · name, where an empty name stands for 1."""
    text = ""
    for weight, name in terms:
        size = show(abs(weight), digits)
        text += f" {'-' if weight < 0 else '+'} " + (
            name if size == "1" and name else f"{size} {name}".strip()
        )
    return text[3:] if text[:2] == " +" else "-" + text[3:] if text else "0"


def raised(power: int) -> str:
    return "" if power == 1 else str(power).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))


def primed(symbol: str, order: int) -> str:
    return symbol + "'" * order
