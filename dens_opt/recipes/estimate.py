"""A density from data and whatever else is known, with every choice made automatically."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..arrays import Array
from ..bases.spline import SATURATED, LogSpline, graded
from ..errors import FAILURES, ConvergenceError, InfeasibleError, UnboundedError
from ..grid.quadrature import subdivide
from ..inference.automatic import Automatic, JointlyPiloted, Piloted, stand_in_of
from ..inference.estimator import Estimator
from ..lattice import Lattice
from ..notation import show
from ..observations import Observations
from ..pilot.joint import Smoothing
from ..problem import Problem
from ..results.fit import Fit
from ..results.summary import Heading, Table
from ..searches.dispatch import mirrored
from ..searches.pilot import Pilot
from ..searches.smoothing import open_terms_of
from ..terms.entropy import Entropy
from ..terms.likelihood import LogLikelihood
from ..terms.moments import Expectation, Mean, Moment, StopLoss, Variance
from ..terms.quantiles import TailMean
from ..terms.statement import Statement
from ..terms.support import Support
from ..terms.term import Constraint, Term
from .joint import joint_projection
from .maxent import maxent

TAIL_BORNE = Expectation, Moment, Variance, StopLoss, TailMean
VERDICTS = ((2.0, "none"), (5.0, "some"), (np.inf, "strong"))  # up to so many nats


@dataclass(frozen=True, eq=False)
class Estimate(Fit):
    """A fit whose `problem` is the last step: the projection of a pilot onto the constraints."""

    choices: dict[str, str] = field(repr=False)
    _likelihood: LogLikelihood = field(repr=False)
    _pilot: Pilot | Smoothing | None = field(repr=False)

    def disagreement(self, constraint: Constraint) -> float:
        """The log-likelihood, in nats over the whole sample, that this constraint alone costs.

        It is measured on the pilot, so noise in the data counts little. Over 5 is strong.
        """
        self.dual(constraint)
        basis, objective = self.problem.basis, self.problem.objective
        objective = stand_in_of(objective) if self._pilot else objective
        ground = self.problem.supports()
        free, bound = (
            _nearest(Problem(basis, objective, ground + more)).evaluate(objective)
            for more in ([], [constraint])
        )
        return max((self._pilot.size if self._pilot else 1) * (free - bound), 0.0)

    @cached_property
    def _estimator(self) -> Estimator:
        if not (pilot := self._pilot):
            raise ValueError("the data have one value, which shows no spread")
        problem = _both_ways(self.problem)  # Any replicate may need that.
        if isinstance(pilot, Smoothing):
            return Automatic(partial(JointlyPiloted, pilot), problem, self.density)
        objective = problem.objective
        if not pilot.lattice:
            nodes = LogLikelihood(pilot.x, pilot.weights)
            objective = objective.filled({stand_in_of(objective): nodes})
        statement = Statement(objective, self.problem.constraints)
        return Automatic(partial(Piloted, pilot, self._likelihood), statement, self.density)

    def _tables(self) -> list[Table]:
        """That of a `Fit`, with what was chosen and what each constraint costs."""
        chosen: Table = [
            *self.choices.items(),
            ("data", f"{self._likelihood} = {self.evaluate(self._likelihood):.7g}"),
        ]
        rows: Table = [Heading(("constraint", "cost in nats", "disagreement"))]
        for constraint in self.problem.constraints:
            # A Support has no cost, and a single value has no fit without its constraints.
            with suppress(ValueError, ConvergenceError, UnboundedError):
                cost = self.disagreement(constraint)
                rows.append(
                    (
                        str(constraint),
                        f"{cost:.2f}",
                        next(w for most, w in VERDICTS if cost <= most),
                    )
                )
        notes: Table = [(note,) for note in self._likelihood.notes(self.problem.support())]
        return [*super()._tables(), chosen, rows if len(rows) > 1 else [], notes]

    def _data_terms(self) -> list[Term]:
        return [self._likelihood]


@np.errstate(all="ignore")
def estimate(data: Any, *constraints: Constraint) -> Estimate:
    """Estimate a density, choosing the basis, coordinate, tails and smoothing from the data.

    data: an array, list or pandas column, or a `Sample`; or rows of two or three columns.
    constraints: anything that is known. State the `Support` at least.

    A pilot is averaged over log splines of every smoothness in several coordinates. The result is
    the density nearest to it, in Kullback and Leibler's sense, that satisfies the constraints.
    """
    likelihood = LogLikelihood(data)
    if likelihood.truth:
        raise TypeError("estimate takes observations or a Sample, not a distribution")
    statement = Statement(likelihood, constraints)
    if statement.dimension > 1:
        problem, smoothing = joint_projection(likelihood, statement)
        return Estimate._extending(
            _nearest(problem), _joint_choices(smoothing), likelihood, smoothing
        )
    exact, ends = statement.data(), np.array(statement.support())
    seen = np.union1d(np.append(exact[:1], exact[-1:]), statement.outline())
    lattice = statement.lattice()
    if np.union1d(seen, ends[np.isfinite(ends)]).size < 2 and not lattice:
        fit = _from_one_value(statement, seen)
        return Estimate._extending(fit, {"pilot": "none: one value"}, likelihood, None)
    pilot = Pilot.of(likelihood, statement)
    fit = _on_lattice(pilot, statement, lattice) if lattice else _projected(pilot, statement)
    return Estimate._extending(fit, _choices(pilot), likelihood, pilot)


def _projected(pilot: Pilot, statement: Statement) -> Fit:
    support = statement.support()
    smooth = Fit._of(Statement(statement.objective, [Support(*support)]), pilot.projected(support))
    # The pilot has the automatic smoothness already, so an open bound takes the pilot's value.
    bounds = {term: smooth.evaluate(term.functional) for term in open_terms_of(statement)}
    constraints = statement.filled(bounds).constraints
    problem = Problem(
        _symmetric(pilot.basis, statement), LogLikelihood(smooth.density), constraints
    )
    if problem.beyond_support():
        return _nearest(problem)
    # With nothing more to satisfy, the pilot is its own projection.
    return replace(smooth, problem=problem, _duals=smooth._duals * len(constraints))


def _on_lattice(pilot: Pilot, statement: Statement, lattice: Lattice) -> Fit:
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
    return _nearest(Problem(basis, likelihood, statement.constraints))


def _nearest(problem: Problem) -> Fit:
    """A likelihood lets a trace of far mass make up a moment, and is then not proven optimal."""
    fit = problem.solve()
    with suppress(*FAILURES):
        if fit.status != "optimal" and (guarded := _both_ways(problem)) is not problem:
            return guarded.solve()
    return fit


def _both_ways(problem: Problem) -> Problem:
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


def _from_one_value(statement: Statement, known: Array) -> Fit:
    """The data give a place and no scale, so the constraints must."""
    with suppress(UnboundedError, InfeasibleError, ConvergenceError):
        return maxent(
            *statement.constraints, *[Mean() == x for x in known if statement.facts().mean is None]
        )
    with suppress(UnboundedError):
        if known.size:
            return Problem(LogSpline(), statement.objective, statement.constraints).solve()
    raise ValueError(
        f"the data have only {'the one value ' + show(known[0]) if known.size else 'open ends'}, "
        "which says nothing of their spread. Add a Support with a finite end elsewhere, a "
        "Variance() == v, or a smoothness bound such as FisherInformation() <= c"
    )


def _choices(pilot: Pilot) -> dict[str, str]:
    shares = sorted(pilot.average.coordinate_shares().items(), key=lambda item: -item[1])
    choices = {
        "pilot": "Y, an average of log splines, which is projected onto the constraints",
        "coordinates": ", ".join(f"{name} {share:.0%}" for name, share in shares if share >= 0.005),
        "smoothing": f"{pilot.average.rigid_share():.0%} parametric, the rest splines",
        "tails": "up to powers of x" if pilot.basis.coordinate else "exponential or lighter",
    }
    if step := pilot.evidence.rounding:
        choices["ties"] = f"read as rounding to {show(step, 6)}"
    return choices


def _joint_choices(pilot: Smoothing) -> dict[str, str]:
    return {
        "pilot": "an average of log splines, which is projected onto the constraints",
        "coordinates": ", ".join(each.name for each in pilot.space.units.coordinates),
        "smoothing": f"{pilot.shares[pilot.wiggles == 0].sum():.0%} parametric, the rest splines",
    }
