"""The way numbers, functions and formulas print."""

from typing import Any

import numpy as np

from .arrays import Box, Interval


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
