"""`estimate` and `maxent` in several dimensions: the bases that they choose."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import LinearConstraint, milp

from ..arrays import Array
from ..bases.basis import Basis, Setting
from ..bases.joint_features import JointFeatureSpace
from ..bases.spline import LogSpline
from ..densities.density import Density
from ..errors import ConvergenceError, InfeasibleError
from ..grid.joint_requirement import samples_of
from ..grid.space import Space
from ..notation import show_box
from ..pilot.joint import Smoothing, joint_pilot
from ..problem import Problem
from ..results.fit import Fit
from ..searches.joint_setting import joint_setting_of
from ..terms.dependence import Marginal
from ..terms.entropy import Entropy
from ..terms.likelihood import LogLikelihood
from ..terms.moments import Mean, Probability, StopLoss
from ..terms.statement import Statement
from ..terms.term import Constraint

KEPT_BEND = 0.7  # of the pilot's quadratic, in a coordinate
CELLS = {2: (6, 10), 3: (3, 4)}  # of the splines that `maxent` compares


@dataclass(frozen=True, repr=False, eq=False)
class Placed(Basis):
    """A basis that a recipe has already laid out."""

    placed: Any

    def _laid_out(self, setting: Setting) -> Space:
        return self.joint_space(setting)

    def joint_space(self, setting: Any) -> Space:
        if setting.support != self.placed.support:
            raise ValueError(f"{self} was chosen for the Support {show_box(self.placed.support)}")
        return self.placed

    def __repr__(self) -> str:
        return self.placed.description


def joint_projection(likelihood: LogLikelihood, statement: Statement) -> tuple[Problem, Smoothing]:
    assert likelihood.observations
    plain = any(term.differentiates for term in statement.walk())
    pilot = joint_pilot(likelihood.observations, joint_setting_of(statement), plain)
    space = pilot.space
    nodes, weights = space.units.rule(space.first_cells())
    logs = space.on_mesh(pilot.coefficients, nodes) + np.log(weights)
    kept = logs > logs.max() - 25
    stand_in = LogLikelihood(
        space.units.inside(nodes.points()[kept]), np.exp(logs[kept] - logs.max())
    )
    space.start = _allowed(space, pilot.coefficients)
    if space.curved:
        # Or a moment would be met by a speck of mass far out along a power tail.
        own, limits = space.restrictions @ space.start, space.restriction_limits
        space.restriction_limits = np.where(limits == 0, KEPT_BEND * own, limits)
    return Problem(Placed(space), stand_in, statement.constraints), pilot


def _allowed(space: Any, coefficients: Array) -> Array:
    """As far from the space's own start towards these as its restrictions let it go."""
    room = space.restriction_limits - space.restrictions @ space.start
    needed = space.restrictions @ (coefficients - space.start)
    share = np.min(0.98 * room / needed, where=needed > room, initial=1)
    return space.start + share * (coefficients - space.start)


def in_joint_splines(statement: Statement, _pilot: Density | None) -> Fit:
    coarse, fine = (
        Problem(LogSpline(cells=cells), statement.objective, statement.constraints).solve()
        for cells in CELLS[statement.dimension]
    )
    return replace(fine, gap=fine.gap + abs(fine.value - coarse.value))


def is_joint_moment(constraint: Constraint) -> bool:
    return bool(constraint.bounds) and all(b.functional.feature(float) for b in constraint.bounds)


def joint_exact(statement: Statement) -> Fit:
    """A stationary point within the family has the form of the maximum, so it is the maximum."""
    entropy, terms = statement.objective, list(statement.walk())
    assert isinstance(entropy, Entropy)
    setting, known = joint_setting_of(statement), dict(statement.facts().means)
    asked: dict[int, float] = {}

    def mean(axis: int) -> float:
        return known[axis] if axis in known else asked.setdefault(axis, setting.mean[axis])

    functionals = [b.functional for constraint in statement.constraints for b in constraint.bounds]
    features: list[Any] = [each.feature(mean) for each in functionals]
    features += [(Mean(axis) - centre).feature(mean) for axis, centre in list(asked.items())]
    bases: list[Callable[[Array], Array]] = [t.logpdf for t in terms if isinstance(t, Marginal)]
    bases = [entropy.prior.logpdf] if entropy.prior else bases
    kinks = any(isinstance(term, Probability | StopLoss) for term in terms)
    space = JointFeatureSpace(features, bases, replace(setting, aligned=kinks))
    try:
        fit = Problem(Placed(space), entropy, statement.constraints).solve()
    except ConvergenceError:
        if asked or _atoms_can(statement, space, features):
            raise ConvergenceError(
                f"no maximum was found in the {space.description}. On an unbounded support the "
                "supremum is often not attained: state a finite Support, or bound each Variance"
            ) from None
        conflict = statement.beyond_support()
        raise InfeasibleError(
            f"no distribution was found that satisfies {' and '.join(map(str, conflict))}",
            conflict,
            proven=False,
        ) from None
    return replace(fit, status="locally_optimal" if asked else "optimal")


def _atoms_can(statement: Statement, space: JointFeatureSpace, features: list[Any]) -> bool:
    """Whether masses on a mesh meet the bounds. In search of what none can, a density collapses."""
    x = space.units.inside(samples_of(space.first_cells(), 7 - space.dimension).points())
    bounds = [(b.lower, b.upper) for constraint in statement.constraints for b in constraint.bounds]
    rows, ends = np.array([np.ones(len(x)), *(g(x) for g in features)]), np.array([(1, 1), *bounds])
    sizes = np.abs(rows).max(axis=1, keepdims=True) + 1e-300
    return bool(
        milp(np.zeros(len(x)), constraints=LinearConstraint(rows / sizes, *(ends / sizes).T)).status
        != 2
    )
