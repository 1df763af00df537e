"""Maximum entropy."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.optimize import root

from ..arrays import Array
from ..bases.basis import Setting
from ..bases.loglinear import LogLinear
from ..densities.density import Density
from ..densities.discrete import DiscreteDensity
from ..densities.kinds import density_of
from ..errors import FAILURES, ConvergenceError, InfeasibleError, UnboundedError
from ..problem import Problem
from ..results.duals import idle, of_bounds
from ..results.exponential_fit import EntropyFit, ExponentialFit
from ..results.fit import Fit
from ..solve import conflict
from ..solve.exponential import Family, exponential_family
from ..terms.entropy import Entropy
from ..terms.functional import Bound, Functional, MomentBound
from ..terms.moment_problem import is_moment, moment_bounds, open_anchors
from ..terms.sample_moments import SampleMoments
from ..terms.statement import Statement
from ..terms.term import Constraint
from .joint import in_joint_splines, is_joint_moment, joint_exact
from .settle import CELLS, in_one_spline, settle


@np.errstate(all="ignore")
def maxent(*constraints: Constraint, prior: Any = None) -> Fit:
    """The density of greatest entropy, or the nearest to a prior, that satisfies the constraints.

    With bounds on expectations alone the answer is exact: an `ExponentialFit`. With shapes, curves
    or smoothness bounds it is a spline, refined until the entropy settles.
    """
    return _greatest(Statement(Entropy(prior), constraints), _settled)


def _settled(statement: Statement, pilot: Density | None) -> Fit:
    return EntropyFit._extending(settle(statement, pilot), _for_resampling)


def _for_resampling(statement: Statement) -> Density:
    """A spline need not be finer than the sampling error can show."""
    sizes = [c.sample.size for c in statement.constraints if isinstance(c, SampleMoments)]
    cells = int(np.clip(8 * max(sizes, default=1e4) ** 0.2, 16, 128))
    return _greatest(statement, partial(in_one_spline, cells=cells)).density


def _greatest(statement: Statement, in_splines: Callable[[Statement, Density | None], Fit]) -> Fit:
    """Exact, in the exponential family of the constrained functions, if the rest then holds."""
    in_family: Callable[[Statement], Fit] = _exact
    is_feature: Callable[[Constraint], bool] = is_moment
    if statement.dimension > 1:
        in_family, is_feature, in_splines = joint_exact, is_joint_moment, in_joint_splines
    entropy = statement.objective
    others = [c for c in statement.beyond_support() if not is_feature(c)]
    relaxed = Statement(entropy, [c for c in statement.constraints if c not in others])
    try:
        exact = in_family(relaxed)
    except (UnboundedError, ConvergenceError) as cause:
        if not others:
            raise
        try:
            return in_splines(statement, None)
        except ConvergenceError as error:
            raise ConvergenceError(f"{error}. Under the moments alone, {cause}") from None
    if not others:
        return exact
    if not all(exact.density._satisfies(constraint) for constraint in others):
        return in_splines(statement, exact.density)
    return exact._idling(Problem(exact.problem.basis, entropy, statement.constraints))


def _exact(statement: Statement) -> ExponentialFit:
    entropy = statement.objective
    assert isinstance(entropy, Entropy)
    setting = Setting(
        statement.support(), statement.data(), statement.all_landmarks(), statement.lattice()
    )
    anchors = open_anchors(statement)

    @cache
    def feasible() -> bool:
        found = conflict.feasibility(statement)
        return found is None or found.feasible

    def solve(values: Array) -> tuple[list[tuple[Bound, MomentBound]], Family]:
        known = dict(zip(anchors, values.tolist(), strict=True))
        moments = moment_bounds(statement, known.__getitem__)
        moments = [(bound, m) for bound, m in moments if np.isfinite([m.lower, m.upper]).any()]
        placed = replace(setting, landmarks=np.append(setting.landmarks, values))
        return moments, exponential_family([m for _, m in moments], placed, entropy.prior, feasible)

    def starts() -> Iterator[Array]:
        lower, upper = setting.extent()
        for share in (0.5, 0.2, 0.8, 0.02, 0.98):
            yield np.full(len(anchors), lower + share * (upper - lower))
        if feasible():  # The general solver moves the anchors with the density, but is slower.
            with suppress(*FAILURES):
                density = in_one_spline(statement, None, CELLS[0]).density
                yield np.array([density.evaluate(anchor) for anchor in anchors])

    try:
        moments, family = solve(_fixed_point(solve, anchors, setting, starts()))
    except (InfeasibleError, ConvergenceError) as error:
        if not feasible():
            raise conflict.no_distribution(statement) from None
        if isinstance(error, ConvergenceError):
            raise
        raise conflict.only_atoms(statement) from None
    density = _density(family)
    slopes: dict[Bound, float] = {}
    for (bound, moment), multiplier in zip(moments, family.multipliers, strict=True):
        slopes[bound] = slopes.get(bound, 0.0) + _slope(moment, multiplier, density)
    duals = tuple(
        of_bounds(c, np.array([slopes.get(bound, 0.0) for bound in c.bounds]))
        if c.bounds
        else idle(c)
        for c in statement.constraints
    )
    basis = LogLinear([m.statistic for _, m in moments], entropy.prior and entropy.prior.source)
    return ExponentialFit(
        density,
        family.entropy,
        "locally_optimal" if anchors else "optimal",
        family.gap,
        family.violation,
        family.coefficients,
        Problem(basis, entropy, statement.constraints),
        duals,
        _for_resampling,
        family.multipliers,
        family.log_partition,
        tuple(moment for _, moment in moments),
        setting,
    )


def _density(family: Family) -> Density:
    return density_of(family.space, family.coefficients, family.edges)


def _fixed_point(
    solve: Any, anchors: list[Functional], setting: Setting, starts: Iterable[Array]
) -> Array:
    """Values of the anchors that the density solved with them reproduces."""
    lower, upper = setting.extent()
    middle, width = (lower + upper) / 2, upper - lower
    if not anchors:
        return np.empty(0)

    def drift(offsets: Array) -> Array:
        density = _density(solve(middle + width * offsets)[1])
        values = np.array([density.evaluate(anchor) for anchor in anchors])
        return (values - middle) / width - offsets

    for start in starts:
        offsets = (start - middle) / width
        try:
            for _ in range(4):
                offsets += (moved := drift(offsets))
            if np.abs(moved).max() > 1e-10:
                offsets = root(drift, offsets, options={"xtol": 1e-11, "eps": 1e-12, "factor": 1}).x
            if np.abs(drift(offsets)).max() <= 1e-8:
                return middle + width * offsets
        except (InfeasibleError, ConvergenceError):
            continue
    raise ConvergenceError(
        f"no consistent value of {' and '.join(map(str, anchors))} was found, on which a Variance "
        "or TailMean depends: state it as a constraint"
    )


def _slope(moment: MomentBound, multiplier: float, density: Density) -> float:
    """Moving a quantile's bound moves a step of the density, and ln Z by the step's height."""
    if moment.moves is None:
        return float(multiplier)
    if isinstance(density, DiscreteDensity):
        return 0.0
    return float(density.pdf(moment.moves) * -np.expm1(-abs(multiplier)) * np.sign(multiplier))
