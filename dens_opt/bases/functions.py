"""Bases given by a few smooth functions on a finite span: the easy way to write one."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from ..arrays import Array, Interval, Matrix
from ..grid import quadrature
from ..grid.measure import LENGTH, Units
from ..grid.space import Space
from ..notation import show_interval
from .basis import Basis, Setting, checked_span, linear_span


class FunctionBasis(Basis):
    """Subclass it and write `functions`. The density is their combination, or its exponential."""

    span: Interval | None = None
    log = False
    """Whether the combination is log h. The functions must then be able to make a constant."""

    @abstractmethod
    def functions(self, t: Array, derivative: int) -> Array:
        """A derivative of each function (columns) at each t, which runs from 0 to 1 on the span."""

    def _laid_out(self, setting: Setting) -> Space:
        span = linear_span(self, checked_span(self.span), setting)
        return FunctionSpace(self.functions, span, type(self).__name__, self.log)


class FunctionSpace(Space):
    def __init__(
        self,
        functions: Callable[[Array, int], Array],
        span: Interval,
        name: str,
        log: bool = False,
        cells: int | None = None,
    ) -> None:
        self._functions, self.log, self.support = functions, log, span
        self.units = Units.across(span)
        probe = np.asarray(functions(np.linspace(0, 1, 7), 0))
        if probe.ndim != 2 or len(probe) != 7:
            raise ValueError(
                f"{name} must give a row for each point and a column for each function: it gave "
                f"shape {probe.shape} for 7 points"
            )
        self.edges = np.linspace(*self.domain, (cells or max(8, probe.shape[1])) + 1)
        values = self.design(quadrature.rule(self.edges)[0])
        self.constant = self.start = np.linalg.lstsq(values, np.ones(len(values)), rcond=1e-9)[0]
        flat = values @ self.constant
        if not log and flat.min() < 0.01 and values.min() >= 0:
            self.constant = self.start = np.ones(probe.shape[1]) / values.sum(axis=1).max()
        elif (np.abs(flat - 1).max() > 1e-9) if log else (flat.min() <= 0):
            raise ValueError(
                f"the functions of {name} cannot make a "
                f"{'constant' if log else 'positive density'}: add the function 1"
            )
        self.description = f"{name}, {probe.shape[1]} functions on {show_interval(span, 7)}"

    def design(self, z: Array, derivative: int = 0) -> Matrix:
        return np.asarray(self._functions(z / LENGTH, derivative), dtype=float) / LENGTH**derivative
