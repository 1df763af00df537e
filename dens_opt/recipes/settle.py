"""Maximum entropy under shapes and curves: splines of ever more cells, until the value settles."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, Interval
from ..bases.basis import Basis, Setting
from ..bases.spline import LogSpline, Spline
from ..densities.density import Density
from ..errors import FAILURES, ConvergenceError, UnboundedError
from ..problem import Problem
from ..reference import Reference
from ..results.fit import Fit
from ..searches.dispatch import best_result, mirrored
from ..searches.failure import explained
from ..solve import conflict
from ..terms.curves import CurveBound, Value
from ..terms.entropy import Entropy
from ..terms.moment_problem import moment_bounds
from ..terms.shapes import LogConcave, Unimodal
from ..terms.smoothness import FisherInformation, Roughness
from ..terms.statement import Statement
from ..terms.term import Regional

CELLS = (16, 32, 64, 128)
SETTLED = 1e-6
MAX_JUMPS = 64  # of a prior; each takes four knots


def settle(statement: Statement, pilot: Density | None) -> Fit:
    """`pilot` meets the bounds on expectations, and shows where the mass is.

    The last change in value is added to the result's gap.
    """
    anywhere = conflict.feasibility(statement)
    if anywhere is not None and not anywhere.feasible:
        raise conflict.no_distribution(statement)
    best: Fit | None = None
    for cells in CELLS:
        basis = _basis(statement, pilot, cells)
        problem = Problem(basis, statement.objective, statement.constraints)
        try:
            fit = Fit._of(problem, best_result(basis, problem, None))
        except FAILURES as error:
            if best is not None and not isinstance(error, UnboundedError):
                break
            if cells > CELLS[0] or isinstance(error, UnboundedError):
                raise explained(basis, problem, error) from None
            continue
        change = np.inf if best is None else abs(fit.value - best.value)
        better = fit if best is None or fit.value > best.value else best
        best, pilot = replace(better, gap=fit.gap + change), fit.density
        if change <= SETTLED:
            break
    if best is None or not best.gap <= 1e-2:
        raise ConvergenceError(
            "the entropy did not settle as the basis grew: solve a Problem in a basis of your "
            "choice"
        )
    return best


def in_one_spline(statement: Statement, pilot: Density | None, cells: int) -> Fit:
    """One such fit, whose gap does not count what more cells would gain."""
    return Fit._of(statement, best_result(_basis(statement, pilot, cells), statement, None))


def _basis(statement: Statement, pilot: Density | None, cells: int) -> Basis:
    """A `Spline` where it makes the problem convex; a `LogSpline` for tails and log shapes."""
    support, lattice = statement.support(), statement.lattice()
    setting = Setting(support, statement.data(), statement.all_landmarks(), lattice)
    lower, upper = setting.core() if pilot is None else pilot.ppf([1e-7, 1 - 1e-7])
    fills = 3 * (upper - lower) >= support[1] - support[0]
    logs = any(term.of_logarithm for term in statement.walk())
    kind = Spline if fills and not logs else LogSpline
    if fills:
        lower, upper = support
    if lattice:
        first, last = lattice.indices((lower, upper))
        index = np.unique(np.linspace(first, last, int(min(last - first, 8 * cells)) + 1).round())
        return kind(degree=1, knots=lattice.point(index), span=(lower, upper))
    knots = np.linspace(lower, upper, cells + 1)
    if pilot is not None:
        # Half of the knots follow the mass.
        x = np.linspace(lower, upper, 2001)
        knots = np.interp(np.linspace(0, 2, cells + 1), pilot.cdf(x) + np.linspace(0, 1, x.size), x)
    knots = knots[1:-1]
    if not any(isinstance(term, FisherInformation | Roughness) for term in statement.walk()):
        knots = _with_breaks(knots, statement, (lower, upper), (upper - lower) / cells)
    if (center := statement.facts().center) is not None:
        radius = min(max(center - lower, upper - center), support[1] - center)
        lower, upper = center - radius, center + radius
        knots = mirrored(knots[knots > center + 1e-3 * radius / cells], center)
    return kind(knots=knots, span=(lower, upper))


def _with_breaks(knots: Array, statement: Statement, span: Interval, width: float) -> Array:
    """Short cells let the answer jump or bend at a mode, or where a constraint or prior does."""
    places = [x for _, m in moment_bounds(statement, lambda _: np.nan) for x in m.statistic.breaks]
    for term in statement.walk():
        limited = term.curve if isinstance(term, CurveBound) else term
        places += limited.region if isinstance(limited, Regional) else []
        places += term.landmarks(statement.facts()) if isinstance(term, Unimodal | Value) else []
    may_jump = not any(isinstance(term, LogConcave) for term in statement.walk())
    if may_jump and isinstance(statement.objective, Entropy) and statement.objective.prior:
        places += _jumps(statement.objective.prior, span).tolist()
    breaks = np.unique([x for x in places if np.isfinite(x)])
    short = (breaks[:, None] + width * 1e-3 * np.array([-1.5, -0.5, 0.5, 1.5])).ravel()
    clear = (np.abs(knots[:, None] - breaks) > width / 20).all(axis=1)
    return np.append(knots[clear], short)


def _jumps(prior: Reference, span: Interval) -> Array:
    """The greatest jumps, as a histogram has: the steps that halving an interval leaves whole."""
    x = np.linspace(*span, 4003)[1:-1]
    left, right = x[:-1], x[1:]
    low, high = prior.pdf(left), prior.pdf(right)
    before = np.abs(high - low)
    for _ in range(20):
        value = prior.pdf(middle := (left + right) / 2)
        first = np.abs(value - low) > np.abs(high - value)
        left, low = np.where(first, [left, low], [middle, value])
        right, high = np.where(first, [middle, value], [right, high])
    steps = np.abs(high - low)
    steps[~((steps > before / 2) & (steps > 1e-4 * np.maximum(low, high)))] = 0
    greatest = np.argsort(-steps)[:MAX_JUMPS]
    return right[greatest[steps[greatest] > 0]]
