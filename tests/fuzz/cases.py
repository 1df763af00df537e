"""A random problem for each seed, and the verdict on what the product makes of it.

docs/reliability.md says what is drawn.
"""

import operator
import warnings
from dataclasses import dataclass
from functools import partial

import numpy as np

import dens_opt as do
from tests.fuzz import knowledge
from tests.fuzz.gauge import Gauge
from tests.fuzz.knowledge import TOLERANCE, Known
from tests.fuzz.objectives import Objective, draw_objective
from tests.fuzz.truths import Truth, draw_truth, pick

SOLVED = "solved"
REFUSED = "rightly infeasible"
RIGHT = (SOLVED, REFUSED)
# Honest, but no answer.
GAVE_UP = "ConvergenceError"
LOCAL = "local optimum below the floor"
ESCAPED = "UnboundedError that may be right"
# Faults.
WRONG = "wrong answer"
WRONG_INFEASIBLE = "wrong InfeasibleError"
WRONG_UNBOUNDED = "wrong UnboundedError"
CRASHED = "other exception or warning"


@dataclass(frozen=True)
class Case:
    truth: Truth
    gauge: Gauge
    objective: Objective
    known: list[Known]
    contradiction: list[do.Constraint]

    @property
    def mass_may_escape(self):
        """Censoring or a constraint can ask for mass in an open tail that no datum holds back."""
        held = not _needs_guards(self.truth, self.objective) and not self.contradiction
        return held and not self.truth.frame.finite

    def problem(self):
        known = [each.constraint for each in self.known]
        constraints = [self.truth.support(), *known, *self.contradiction]
        return do.Problem(self.truth.basis, self.objective.term, constraints)

    def work(self):
        return self.problem().solve()

    def verdict(self, run=operator.call):
        """One of the names above, and the details. `run` calls the work, and may time it."""
        try:
            with warnings.catch_warnings(action="error"):
                fit = run(self.work)
        except do.InfeasibleError as error:
            return (REFUSED, "") if self.contradiction else (WRONG_INFEASIBLE, str(error))
        except do.UnboundedError as error:
            return (ESCAPED if self.mass_may_escape else WRONG_UNBOUNDED), str(error)
        except do.ConvergenceError as error:
            return GAVE_UP, str(error)
        except Exception as error:
            return CRASHED, repr(error)
        return (WRONG, "it is infeasible") if self.contradiction else self._judged(fit)

    @np.errstate(all="ignore")
    def _judged(self, fit):
        frame, values = self.truth.frame, self.objective.values
        breaks = np.append(self.truth.knots, values[:: 1 + values.size // 2000])
        # The fit's quantiles and cells only say where to look, so that no narrow hump is missed.
        levels = np.geomspace(1e-12, 0.5, 40)
        cells = fit.density._units.user(fit.density._edges)
        hints = frame.t(np.concatenate([fit.density.ppf(levels), fit.density.isf(levels), cells]))
        gauge = Gauge(fit.density.logpdf, frame, np.append(breaks, hints))
        tolerance = TOLERANCE + 100 * (frame.blur + gauge.doubt)
        if not abs(gauge.mass - 1) <= tolerance:
            return WRONG, f"the mass is {gauge.mass}"
        for known in self.known:
            if not (miss := known.miss(gauge)) <= tolerance:
                return WRONG, f"{known.constraint} is missed by {miss:.3g}"
        value, allowed = self.objective.value(gauge)
        if not frame.discrete and any(part.error for _, part in self.objective.parts):
            allowed += 5 * abs(value - self.objective.value(gauge.coarser())[0])
        if not abs(fit.value - value) <= allowed + tolerance:
            return WRONG, f"the value is {value}, not {fit.value}"
        floor, allowed = self.objective.value(self.gauge)
        if not fit.value + fit.gap >= floor - allowed - tolerance:
            verdict = WRONG if fit.status == "optimal" else LOCAL
            return verdict, f"the value {fit.value} is below the floor {floor}"
        return SOLVED, fit.status


@np.errstate(all="ignore")
def draw_case(seed):
    rng = np.random.default_rng(seed)
    truth = draw_truth(rng)
    while not np.isfinite((gauge := truth.gauge()).mass):  # It is zero at all of a few points.
        truth = draw_truth(rng)
    objective = draw_objective(rng, truth, gauge)
    known = [*objective.needs, *_guards(rng, truth, gauge, objective)]

    def bound(quantity, rng, truth, gauge):
        found = quantity(rng, truth, gauge)
        return found and knowledge.bounded(rng, found, gauge)

    kinds = {
        knowledge.shape: 32,
        partial(bound, knowledge.moment): 28,
        knowledge.curve: 14,
        partial(bound, knowledge.smoothness): 10,
        knowledge.quantile: 6,
        partial(bound, knowledge.distance): 5,
        partial(bound, lambda rng, truth, _: knowledge.entropy(rng, truth)): 3,
        knowledge.sample_moments: 2,
    }
    for _ in range(pick(rng, range(7), [1, 4, 5, 4, 3, 1, 1])):
        known.append(pick(rng, kinds, kinds.values())(rng, truth, gauge))
    contradiction = knowledge.contradiction(rng, truth, gauge) if rng.random() < 0.1 else []
    return Case(truth, gauge, objective, [each for each in known if each], contradiction)


def _needs_guards(truth, objective):
    """A log spline can pile up without limit on a value that has its cell nearly to itself."""
    counts = np.bincount(np.searchsorted(truth.knots, objective.values))
    lonely = truth.knots.size > 2 and ((counts > 0) & (counts <= truth.smooth)).any()
    return truth.log and (lonely or objective.values.size <= 2 * truth.peaks)


def _guards(rng, truth, gauge, objective):
    """What keeps the supremum finite in a log basis: no spike, and no mass that runs away."""
    if not _needs_guards(truth, objective):
        return []
    guards = []
    if not truth.frame.discrete and objective.label not in ("entropy", "distribution"):
        guards.append(knowledge.ceiling(rng, truth, gauge))
    if not truth.frame.finite:
        spread = knowledge.spread(truth, 6 if objective.label == "moment" else 2)
        guards.append(knowledge.bounded(rng, spread, gauge))
    return guards
