"""Estimate a probability density from everything you know."""

from .bases.fourier import Fourier
from .bases.loglinear import LogLinear
from .bases.spline import LogSpline, Spline
from .errors import ConvergenceError, InfeasibleError, UnboundedError
from .problem import Problem
from .recipes.bounds import Bounds, bounds
from .recipes.maxent import ExponentialFit, maxent
from .results.density import Density
from .results.duals import Measure
from .results.fit import Fit
from .terms.curves import Cdf, LogPdf, Pdf
from .terms.fit import Entropy, LogLikelihood
from .terms.functional import Functional
from .terms.moments import Expectation, Laplace, Mean, Moment, Probability, StopLoss, Variance
from .terms.quantiles import Quantile, TailMean
from .terms.sample_moments import SampleMoments
from .terms.shapes import Convex, Decreasing, Increasing, LogConcave, Unimodal
from .terms.smoothness import FisherInformation, Roughness
from .terms.support import Support
from .terms.term import Constraint

__version__ = "0.1.0"

__all__ = [
    "Bounds",
    "Cdf",
    "Constraint",
    "ConvergenceError",
    "Convex",
    "Decreasing",
    "Density",
    "Entropy",
    "Expectation",
    "ExponentialFit",
    "FisherInformation",
    "Fit",
    "Fourier",
    "Functional",
    "Increasing",
    "InfeasibleError",
    "Laplace",
    "LogConcave",
    "LogLikelihood",
    "LogLinear",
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
    "SampleMoments",
    "Spline",
    "StopLoss",
    "Support",
    "TailMean",
    "UnboundedError",
    "Unimodal",
    "Variance",
    "bounds",
    "maxent",
]
