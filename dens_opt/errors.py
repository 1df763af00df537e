"""The ways a well-formed problem can fail. Bad input raises `ValueError` or `TypeError`."""

from collections.abc import Sequence
from typing import Any


class InfeasibleError(Exception):
    """No density satisfies the constraints.

    `conflict` holds the user's own constraint objects that clash. `proven` is False if the problem
    is not convex, so that only a local search has failed.
    """

    def __init__(self, message: str, conflict: Sequence[Any] = (), proven: bool = True) -> None:
        super().__init__(message)
        self.conflict, self.proven = list(conflict), proven


class UnboundedError(Exception):
    """The objective grows without limit, or only as mass escapes to infinity."""


class ConvergenceError(Exception):
    """The solvers stopped before they found a density that passes the check."""
