"""The last step of `estimate`: the density nearest to the pilot that meets the constraints."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..bases.spline import SATURATED, LogSpline, graded
from ..errors import FAILURES
from ..grid.quadrature import subdivide
from ..lattice import Lattice
from ..observations import Observations
from ..problem import Problem
from ..results.fit import Fit
from ..searches.dispatch import mirrored
from ..searches.pilot import Pilot
from ..searches.smoothing import open_terms_of
from ..terms.entropy import Entropy
from ..terms.likelihood import LogLikelihood
from ..terms.moments import Expectation, Moment, StopLoss, Variance
from ..terms.quantiles import TailMean
from ..terms.statement import Statement
from ..terms.support import Support

TAIL_BORNE = Expectation, Moment, Variance, StopLoss, TailMean


def projected(pilot: Pilot, statement: Statement) -> Fit:
    support = statement.support()
    smooth = Fit._of(Statement(statement.objective, [Support(*support)]), pilot.projected(support))
    # The pilot has the automatic smoothness already, so an open bound takes the pilot's value.
    bounds = {term: smooth.evaluate(term.functional) for term in open_terms_of(statement)}
    constraints = statement.filled(bounds).constraints
    problem = Problem(
        _symmetric(pilot.basis, statement), LogLikelihood(smooth.density), constraints
    )
    if problem.beyond_support():
        return nearest(problem)
    # With nothing more to satisfy, the pilot is its own projection.
    return replace(smooth, problem=problem, _duals=smooth._duals * len(constraints))


def on_lattice(pilot: Pilot, statement: Statement, lattice: Lattice) -> Fit:
    """Each point takes the pilot's mass between its two borders.

    A cubic needs several points in each cell. With fewer, the logarithm is a finer broken line.
    """
    support = statement.support()
    reach = pilot.x[[0, -1]] + lattice.spacing * np.array([-1, 1])
    edges = graded(np.union1d(pilot.basis.knots, reach)).clip(*support)
    degree, split = (3, 1) if np.diff(lattice.nearest(pilot.basis.knots)).min() > 3 else (1, 3)
    knots, points = (
        lattice.point(np.unique(lattice.nearest(subdivide(edges, pieces))))
        for pieces in (split, 48)
    )
    # Where the points are too many, one stands for its neighbours too.
    outer = lattice.border(lattice.nearest(points[[0, -1]]) - [1, 0])
    masses = pilot.average.masses(np.insert(outer, 1, (points[1:] + points[:-1]) / 2))
    kept = masses > 1e-6 * masses.max()
    points, knots = points[kept], np.intersect1d(knots, points[kept])
    few = np.ptp(lattice.indices(support)) <= SATURATED or knots.size < 3
    basis = LogSpline() if few else _symmetric(LogSpline(degree=degree, knots=knots), statement)
    # As mere weights, masses with one dominant point would be worth under two observations.
    counts = Observations.counting(points, pilot.size * masses[kept] / masses[kept].sum())
    likelihood = LogLikelihood(points)._with(observations=counts)
    return nearest(Problem(basis, likelihood, statement.constraints))


def nearest(problem: Problem) -> Fit:
    """A likelihood lets a trace of far mass make up a moment, and is then not proven optimal."""
    fit = problem.solve()
    with suppress(*FAILURES):
        if fit.status != "optimal" and (guarded := both_ways(problem)) is not problem:
            return guarded.solve()
    return fit


def both_ways(problem: Problem) -> Problem:
    """The divergence in the other direction charges for far mass. Near the pilot the two agree."""
    terms = (term for constraint in problem.constraints for term in constraint.walk())
    likelihood, borne = problem.objective, any(isinstance(term, TAIL_BORNE) for term in terms)
    if not (borne and isinstance(likelihood, LogLikelihood)):
        return problem
    pilot = Problem(problem.basis, likelihood, problem.supports()).solve().density
    return Problem(problem.basis, (likelihood + Entropy(pilot)) / 2, problem.constraints)


def _symmetric(basis: LogSpline, statement: Statement) -> LogSpline:
    """Under symmetry the knots and the coordinate must be symmetric too."""
    if (center := statement.facts().center) is None:
        return basis
    distances = np.sort(np.abs(basis.knots - center))[::-2]
    distances = distances[distances > 1e-3 * np.median(distances)]
    knots = mirrored(center + distances, center).clip(*statement.support())
    coordinate = basis.coordinate and replace(basis.coordinate, origin=center)
    return replace(basis, knots=knots, span=(knots.min(), knots.max()), coordinate=coordinate)
