"""Users' functions, however they were written, as functions of arrays."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from .arrays import Array
from .notation import show, show_point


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
