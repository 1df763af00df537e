"""Checks on what users pass in, and the way their numbers and functions print."""

import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import Array, Interval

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
    """A user's function at each x, whether it was written for arrays or for single numbers."""
    try:
        result = user_function(x)
    except (TypeError, ValueError):
        result = [_at_one(user_function, point) for point in x.tolist()]
    values = np.asarray(result, dtype=float)
    if values.shape not in (x.shape, ()):
        raise ValueError(
            f"the function {show(user_function)} must give one number for each x: "
            f"it gave shape {values.shape} for {x.size} points"
        )
    values = np.broadcast_to(values, x.shape)
    if np.isnan(values).any() and (undefined := np.isnan(values) & ~np.isnan(x)).any():
        raise ValueError(
            f"the function {show(user_function)} is NaN at x = {x[undefined][0]:.6g}; "
            "define it there, or state a Support that leaves that point out"
        )
    return values


def _at_one(user_function: Callable[..., Any], x: float) -> Any:
    try:
        return user_function(x)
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
