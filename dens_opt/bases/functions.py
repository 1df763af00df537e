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
        name, t = type(self).__name__, np.linspace(0, 1, 101)
        probe = np.asarray(self.functions(t, 0), dtype=float)
        if probe.ndim != 2 or len(probe) != t.size:
            raise ValueError(
                f"{name} must give a row for each point and a column for each function: it gave "
                f"shape {probe.shape} for {t.size} points"
            )
        # The solver supposes functions of about size 1, so others are scaled by thousands.
        largest = np.abs(np.nan_to_num(probe, posinf=0, neginf=0)).max(axis=0)
        sizes = 1e3 ** np.round(np.log10(np.where(largest > 0, largest, 1)) / 3)
        cells = max(8, probe.shape[1])
        return FunctionSpace(self.functions, span, name, cells, self.log, sizes)


class FunctionSpace(Space):
    def __init__(
        self,
        functions: Callable[[Array, int], Array],
        span: Interval,
        name: str,
        cells: int,
        log: bool = False,
        sizes: Array | float = 1.0,
    ) -> None:
        self._functions, self.log, self.support = functions, log, span
        self.units, self.sizes = Units.across(span), sizes
        self.edges = np.linspace(*self.domain, cells + 1)
        values = self.design(quadrature.rule(self.edges)[0])
        self.constant = self.start = np.linalg.lstsq(values, np.ones(len(values)), rcond=1e-9)[0]
        flat = values @ self.constant
        if not log and flat.min() < 0.01 and values.min() >= 0:
            self.constant = self.start = np.ones(values.shape[1]) / values.sum(axis=1).max()
        elif (np.abs(flat - 1).max() > 1e-9) if log else (flat.min() <= 0):
            raise ValueError(
                f"the functions of {name} cannot make a "
                f"{'constant' if log else 'positive density'}: add the function 1"
            )
        self.description = f"{name}, {values.shape[1]} functions on {show_interval(span, 7)}"

    def design(self, z: Array, derivative: int = 0) -> Matrix:
        values = np.asarray(self._functions(z / LENGTH, derivative), dtype=float)
        return values / (self.sizes * LENGTH**derivative)
