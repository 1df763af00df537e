"""Where the density lives."""

import numpy as np

from .. import inputs
from .term import Constraint


class Support(Constraint):
    """The density is zero outside [a, b]. Either end may be infinite; the default is the line."""

    def __init__(self, a: float = -np.inf, b: float = np.inf) -> None:
        self.interval = inputs.interval((a, b), "the Support")

    def __repr__(self) -> str:
        return f"X in {inputs.show_interval(self.interval)}"
