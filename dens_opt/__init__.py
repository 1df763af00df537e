"""Estimate a probability density from everything you know."""

from .bases.fourier import Fourier
from .bases.spline import LogSpline, Spline
from .errors import ConvergenceError, InfeasibleError, UnboundedError
from .problem import Problem
from .results.density import Density
from .results.duals import Measure
from .results.fit import Fit
from .terms.curves import Cdf, LogPdf, Pdf
from .terms.fit import Entropy, LogLikelihood
from .terms.functional import Functional
from .terms.moments import Expectation, Mean, Moment, Probability, Variance
from .terms.quantiles import Quantile
from .terms.shapes import Convex, Decreasing, Increasing, LogConcave, Unimodal
from .terms.smoothness import FisherInformation, Roughness
from .terms.support import Support
from .terms.term import Constraint

__version__ = "0.1.0"

__all__ = [
    "Cdf",
    "Constraint",
    "ConvergenceError",
    "Convex",
    "Decreasing",
    "Density",
    "Entropy",
    "Expectation",
    "FisherInformation",
    "Fit",
    "Fourier",
    "Functional",
    "Increasing",
    "InfeasibleError",
    "LogConcave",
    "LogLikelihood",
    "LogPdf",
    "LogSpline",
    "Mean",
    "Measure",
    "Moment",
    "Pdf",
    "Probability",
    "Problem",
    "Quantile",
    "Roughness",
    "Spline",
    "Support",
    "UnboundedError",
    "Unimodal",
    "Variance",
]
