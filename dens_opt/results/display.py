"""How a fit shows itself: as tables and as plots."""

from typing import Any

import numpy as np

from ..terms.term import Term
from .density import Density
from .duals import Dual
from .plot import plot_density
from .summary import Table, as_html, as_text, tables


class Display:
    """The part of `Fit` that is for reading and looking at."""

    density: Density
    value: float
    status: str
    gap: float
    violation: float
    problem: Any
    _duals: tuple[Dual, ...]

    def summary(self) -> str:
        """The problem, its status, and each constraint with its value, slack and price."""
        return as_text(self._tables())

    def _repr_html_(self) -> str:
        return as_html(self._tables())

    def _tables(self) -> list[Table]:
        results = {
            "status": self.status,
            "primal value": f"{self.value:.10g}",
            "dual value": f"{self.value + self.gap:.10g}" + " (local)" * (self.status != "optimal"),
            "gap": f"{self.gap:.1e}",
            "violation": f"{self.violation:.1e}",
        }
        return tables(self.problem, self.density, self._duals, results)

    def _data_terms(self) -> list[Term]:
        """The terms among which the observations are found."""
        return list(self.problem.walk())

    def plot(self, ax: Any = None) -> Any:
        """Draw the density over its data, on matplotlib axes, and return them."""
        found = (term.data() for term in self._data_terms())
        return plot_density(
            self.density, next((x for x in found if x is not None), np.empty(0)), ax
        )
