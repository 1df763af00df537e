"""The ways a well-formed problem can fail. Bad input raises `ValueError` or `TypeError`."""

from collections.abc import Sequence
from typing import Any


class InfeasibleError(Exception):
    """No density satisfies the constraints.

    `conflict` is a minimal set of the user's own constraint objects that clash, given the support.
    Where no distribution at all meets them, `certificate` is a function of x that is never negative
    and whose expectation they force below zero. `proven` is False if the problem
    is not convex, so that only a local search has failed.
    """

    def __init__(
        self,
        message: str,
        conflict: Sequence[Any] = (),
        proven: bool = True,
        certificate: Any = None,
    ) -> None:
        super().__init__(message)
        self.conflict, self.proven, self.certificate = list(conflict), proven, certificate


class UnboundedError(Exception):
    """The objective grows without limit, or only as mass escapes to infinity."""


class ConvergenceError(Exception):
    """The solvers stopped before they found a density that passes the check."""


FAILURES = (InfeasibleError, UnboundedError, ConvergenceError)
