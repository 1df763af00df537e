"""What a term or a basis of your own is written with. See docs/extending.md."""

from .bases.functions import FunctionBasis
from .grid.local import Local
from .grid.model import Model
from .grid.requirement import Rows
from .program.expression import Expression, apply
from .program.integrands import EXP, LOG, SQRT, SQUARE, SQUARE_OVER, Integrand
from .terms.curves import Curve
from .terms.functional import Functional

__all__ = [
    "EXP",
    "LOG",
    "SQRT",
    "SQUARE",
    "SQUARE_OVER",
    "Curve",
    "Expression",
    "FunctionBasis",
    "Functional",
    "Integrand",
    "Local",
    "Model",
    "Rows",
    "apply",
]
