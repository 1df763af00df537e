"""Estimate a probability density from everything you know."""

from .bases.fourier import Fourier
from .bases.functions import FunctionBasis
from .bases.kernel import Kernel
from .bases.loglinear import LogLinear
from .bases.spline import LogSpline, Spline
from .bases.wavelet import Wavelet
from .densities.density import Density
from .densities.joint import JointDensity
from .densities.saving import load
from .errors import ConvergenceError, InfeasibleError, UnboundedError
from .inference.bootstrap import Bootstrap
from .problem import Problem
from .recipes.bounds import Bounds, bounds
from .recipes.distance import distance
from .recipes.estimate import Estimate, estimate
from .recipes.maxent import maxent
from .recipes.study import study
from .results.duals import Measure
from .results.exponential_fit import ExponentialFit
from .results.fit import Fit
from .results.study import Study
from .sample import Sample
from .terms.auto import auto
from .terms.curves import Cdf, LogPdf, Pdf
from .terms.dependence import Covariance, CrossMoment, Marginal
from .terms.distance import Distance
from .terms.entropy import Entropy
from .terms.functional import Functional
from .terms.likelihood import LogLikelihood
from .terms.moments import Expectation, Laplace, Mean, Moment, Probability, StopLoss, Variance
from .terms.quantiles import Quantile, TailMean
from .terms.sample_moments import EstimatedMoments, SampleMoments
from .terms.shapes import Convex, Decreasing, Increasing, LogConcave, Unimodal
from .terms.smoothness import FisherInformation, Roughness, TotalVariation
from .terms.support import Support
from .terms.symmetry import Symmetric
from .terms.term import Constraint

__version__ = "0.1.0"

__all__ = [
    "Bootstrap",
    "Bounds",
    "Cdf",
    "Constraint",
    "ConvergenceError",
    "Convex",
    "Covariance",
    "CrossMoment",
    "Decreasing",
    "Density",
    "Distance",
    "Entropy",
    "Estimate",
    "EstimatedMoments",
    "Expectation",
    "ExponentialFit",
    "FisherInformation",
    "Fit",
    "Fourier",
    "FunctionBasis",
    "Functional",
    "Increasing",
    "InfeasibleError",
    "JointDensity",
    "Kernel",
    "Laplace",
    "LogConcave",
    "LogLikelihood",
    "LogLinear",
    "LogPdf",
    "LogSpline",
    "Marginal",
    "Mean",
    "Measure",
    "Moment",
    "Pdf",
    "Probability",
    "Problem",
    "Quantile",
    "Roughness",
    "Sample",
    "SampleMoments",
    "Spline",
    "StopLoss",
    "Study",
    "Support",
    "Symmetric",
    "TailMean",
    "TotalVariation",
    "UnboundedError",
    "Unimodal",
    "Variance",
    "Wavelet",
    "auto",
    "bounds",
    "distance",
    "estimate",
    "load",
    "maxent",
    "study",
]
