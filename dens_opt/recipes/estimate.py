"""A density from data and whatever else is known, with every choice made automatically."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..arrays import Array
from ..bases.spline import LogSpline
from ..errors import ConvergenceError, InfeasibleError, UnboundedError
from ..inference.automatic import Automatic, JointlyPiloted, Piloted, stand_in_of
from ..inference.estimator import Estimator
from ..notation import show
from ..pilot.joint import Smoothing
from ..problem import Problem
from ..results.fit import Fit
from ..results.summary import Heading, Table
from ..searches.pilot import Pilot
from ..terms.likelihood import LogLikelihood
from ..terms.moments import Mean
from ..terms.statement import Statement
from ..terms.term import Constraint, Term
from .joint import joint_projection
from .maxent import maxent
from .projection import both_ways, nearest, on_lattice, projected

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
            nearest(Problem(basis, objective, ground + more)).evaluate(objective)
            for more in ([], [constraint])
        )
        return max((self._pilot.size if self._pilot else 1) * (free - bound), 0.0)

    @cached_property
    def _estimator(self) -> Estimator:
        if not (pilot := self._pilot):
            raise ValueError("the data have one value, which shows no spread")
        problem = both_ways(self.problem)  # Any replicate may need that.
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
            nearest(problem), _joint_choices(smoothing), likelihood, smoothing
        )
    exact, ends = statement.data(), np.array(statement.support())
    seen = np.union1d(np.append(exact[:1], exact[-1:]), statement.outline())
    lattice = statement.lattice()
    if np.union1d(seen, ends[np.isfinite(ends)]).size < 2 and not lattice:
        fit = _from_one_value(statement, seen)
        return Estimate._extending(fit, {"pilot": "none: one value"}, likelihood, None)
    pilot = Pilot.of(likelihood, statement)
    fit = on_lattice(pilot, statement, lattice) if lattice else projected(pilot, statement)
    return Estimate._extending(fit, _choices(pilot), likelihood, pilot)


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
