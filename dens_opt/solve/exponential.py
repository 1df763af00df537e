"""Maximum entropy under bounds on expectations, solved exactly through its dual.

The answer is h = prior · exp(-Σ λ g) / Z(λ), where λ minimizes ln Z(λ) + λ · d. The dual is solved
in orthonormal features, on a stretch of the support that grows until nothing lies beyond it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import rel_entr, softmax

from ..arrays import Array
from ..bases.basis import Setting
from ..bases.features import FeatureSpace
from ..errors import FAILURES, ConvergenceError, InfeasibleError, UnboundedError
from ..grid import quadrature
from ..grid.local import Local
from ..grid.measured import Measured
from ..grid.model import Grid
from ..program.program import Outcome, Solution
from ..reference import Reference
from ..terms.functional import MomentBound
from .dual import Dual
from .refine import PASSABLE_VIOLATION

MAX_ROUNDS = 80
MAX_CELLS = 4000
TOLERANCE = 1e-9
RUNAWAY = 1e4  # coefficients of orthonormal features
FAR = 1e12  # cores
REMOTE = 1e4  # a divergence from the prior
COLLAPSING, COLLAPSED = -7.0, -20.0  # log widths, in standard units, on the way to a point mass


@dataclass(frozen=True)
class Family:
    """The member of the exponential family that meets the bounds."""

    space: FeatureSpace
    coefficients: Array
    edges: Array
    multipliers: Array
    """λ, one for each bound."""
    entropy: float
    log_partition: float
    gap: float
    violation: float

    def expect(self, g: Callable[[Array], Array]) -> float:
        model = Measured(self.space, Grid(self.edges), self.coefficients)
        return float(model.expectation(lambda at: g(at.x)).offset[0])


def exponential_family(
    bounds: Sequence[MomentBound],
    setting: Setting,
    prior: Reference | None,
    feasible: Callable[[], bool],
) -> Family:
    """`feasible` says whether any distribution meets the bounds; it is asked only in trouble."""
    # Of features that depend on each other the later ones go, so equalities come first.
    order = sorted(range(len(bounds)), key=lambda k: bounds[k].lower < bounds[k].upper)
    found = _Solver([bounds[k] for k in order], setting, prior, feasible).run()
    return replace(found, multipliers=found.multipliers[np.argsort(order).astype(int)])


@dataclass(frozen=True)
class _State:
    """Where a round starts."""

    edges: Array
    logs: Callable[[Array], Array]
    multipliers: Array


class _Solver:
    def __init__(
        self,
        bounds: list[MomentBound],
        setting: Setting,
        prior: Reference | None,
        feasible: Callable[[], bool],
    ) -> None:
        self.bounds, self.setting, self.prior, self.feasible = bounds, setting, prior, feasible
        statistics = [bound.statistic for bound in bounds]
        self.raw = FeatureSpace(statistics, setting.support, setting.core(), prior, setting.lattice)
        self.limits = np.array([(1.0, 1.0), *((bound.lower, bound.upper) for bound in bounds)])
        self.stalls = 0
        self.entropies: list[float] = []
        """On each stretch that mass escaped from."""

    def run(self) -> Family:
        """Each round ends with a finer grid, a wider one, the answer or an error."""
        state = self._afresh(self.raw.first_cells())
        for _ in range(MAX_ROUNDS):
            dual = Dual(self.raw, self.limits, state.edges, state.logs)
            solution = dual.solve(state.multipliers)
            coefficients = solution.coefficients[: dual.size]
            logs = partial(dual.space.evaluate, coefficients)
            state = _State(state.edges, logs, -dual.to_raw @ solution.coefficients)
            width = dual.log_width(coefficients)
            if solution.outcome is Outcome.SOLVED:
                following = self._after_solved(dual, solution, state)
            else:
                following = self._after_unsolved(dual, solution, state, width)
            if isinstance(following, Family):
                return following
            if following is None:
                break
            state = following
        # A prior is itself narrow in standard units, if the bounds lie far from it.
        if width <= COLLAPSING + min(self._prior_width(), 0):
            raise InfeasibleError("the density collapses to atoms")
        if self.prior and dual.gain @ solution.coefficients > REMOTE:
            raise ConvergenceError(
                "the exponential family could not be solved. The bounds lie too far from the "
                "prior, for its width: give a prior that is wider, or nearer to them"
            )
        levelled = len(self.entropies) > 2 and np.ptp(self.entropies[-2:]) < 1e-3
        cause = (
            "A trace of mass far out in a tail makes up the highest moment, as where the kurtosis "
            "is over 3 and the skewness near 0"
            if levelled
            else "The moments lie very near the edge of what is possible"
        )
        raise ConvergenceError(
            f"the exponential family could not be solved to full precision. {cause}: state a "
            "finite Support, fewer moments, or bands with .between"
        )

    def _prior_width(self) -> float:
        """As `Dual.log_width`, before any bound has moved the density."""
        z, weights = self.raw.measure.rule(self.raw.first_cells())
        masses = softmax(self.raw.offset(z) + np.log(weights))
        return float(-rel_entr(masses, weights).sum())

    def _afresh(self, edges: Array) -> _State:
        return _State(edges, self.raw.offset, np.zeros(len(self.limits)))

    def _after_unsolved(
        self, dual: Dual, solution: Solution, state: _State, width: float
    ) -> _State | None:
        """Go on while the grid can follow, and otherwise start again on a longer stretch."""
        followed = True
        if solution.beyond is not None:
            wanted = partial(dual.space.pdf, solution.beyond[: dual.size])
            edges = dual.space.measure.adapt(wanted, state.edges, noise=1e-6)[0]
            followed = state.edges.size < edges.size < MAX_CELLS
            state = replace(state, edges=edges) if followed else state
            if followed and width > COLLAPSING:
                return state
        if not self.feasible():
            raise InfeasibleError("no distribution meets the bounds")
        # No density is narrower than a lattice's point, so there the coefficients show a collapse.
        # The constant's does not: far out in a prior's tail it only makes up for the prior.
        size = np.abs(solution.coefficients[1:]).max(initial=0)
        collapsed = size > RUNAWAY if self.raw.lattice else width <= COLLAPSED
        if followed and not collapsed and solution.outcome is Outcome.UNFINISHED:
            return state
        wider = self._wider(state.edges)
        if wider.size == state.edges.size or np.ptp(state.edges) > 1e6:
            return None
        return self._afresh(wider)

    def _after_solved(
        self, dual: Dual, solution: Solution, state: _State
    ) -> Family | _State | None:
        """The answer, unless the grid was too coarse for it or mass lies beyond the stretch."""
        coefficients = solution.coefficients[: dual.size]
        entropy = -float(dual.gain @ solution.coefficients)
        model = Measured(dual.space, Grid(state.edges), coefficients)
        if not (abs(model.mass() - 1) < 0.5 and np.isfinite(_spread(model))):
            return self._after_escape(state, entropy)
        finer = model.refined().edges
        family = self._checked(dual, solution, finer, state.multipliers, entropy)
        if family.violation <= TOLERANCE:
            return family
        self.stalls += finer.size == state.edges.size or dual.space.noise(coefficients) > TOLERANCE
        if self.stalls <= 3:
            return replace(state, edges=finer)
        # Huge multipliers that cancel leave rounding errors in the density, which no grid removes.
        passable = min(dual.space.noise(coefficients), PASSABLE_VIOLATION)
        return family if family.violation <= passable else None

    def _after_escape(self, state: _State, entropy: float) -> Family | _State | None:
        """Widen the stretch, until the entropy is seen to level off or to rise for ever."""
        if np.isinf(self.raw.support).any():
            if not self.entropies and (found := self._on_face()):
                return found
            self.entropies.append(entropy)
            if np.ptp(state.edges) > FAR:
                if self.entropies[-1] - self.entropies[-2] < 1e-3:
                    return None
                raise UnboundedError(
                    "the entropy is infinite: it rises without limit as the mass spreads out. "
                    "State a finite Support, or bound a moment such as Variance()"
                )
        edges = self._wider(state.edges)
        z, weights = self.raw.measure.rule(edges)
        contained = np.exp(state.logs(z)) @ weights < 10
        return replace(state, edges=edges) if contained else self._afresh(edges)

    def _wider(self, edges: Array) -> Array:
        """Three times as far on each side, and ever more once that has not been enough."""
        width = edges[-1] - edges[0]
        steps = width * (2.0 ** np.arange(-2, 2 + np.log2(max(width / 300, 1))))
        wider = np.concatenate([edges[0] - steps[::-1], edges, edges[-1] + steps])
        return quadrature.restrict(wider, self.raw.domain)

    def _checked(
        self, dual: Dual, solution: Solution, edges: Array, multipliers: Array, entropy: float
    ) -> Family:
        """The moments of the user's own functions, on the finer grid."""
        space, coefficients = dual.space, solution.coefficients[: dual.size]
        z, weights = space.measure.rule(quadrature.subdivide(edges, 2))
        masses = space.pdf(coefficients, z) * weights
        z, masses = z[masses > 0], masses[masses > 0]
        values = space.features(z)
        mass, masses = masses.sum(), masses / masses.sum()
        means = masses @ values
        misses = np.maximum(self.limits[:, 0] - means, means - self.limits[:, 1])
        # Each must hold relative to its feature's spread, as far as rounding lets it.
        sizes = masses @ np.abs(values - means) + 1e-5 * (masses @ np.abs(values)) + 1e-300
        # A bound at the very end of a feature's range, such as a probability of 0, is a limit.
        extremes = np.column_stack([values.min(axis=0), values.max(axis=0)])
        at_end = np.isclose(self.limits, extremes[:, ::-1], rtol=1e-12, atol=1e-12).any(axis=1)
        sizes = np.where(at_end, sizes + np.ptp(extremes, axis=1), sizes)
        sizes[0] = 1
        # Residuals of nearly dependent features can all be tiny while the density is wrong.
        before = np.exp(dual.design @ coefficients + dual.offset) @ dual.design
        moved = np.abs(mass * masses @ space.design(z) - before).max()
        slack = (self.limits[:, 0] < self.limits[:, 1]) & (misses < -1e-7 * sizes)
        multipliers = np.where(slack & (np.abs(multipliers) * sizes < 1e-6), 0, multipliers)
        misses = np.where(slack & (multipliers != 0), -misses, misses)  # A priced bound must bind.
        return Family(
            space,
            space.normalize(coefficients, mass),
            edges,
            multipliers[1:],
            float(entropy + np.log(space.measure.height)),
            float(multipliers[0] + np.log(space.measure.height)),
            solution.gap,
            float(max((misses / sizes).max(), moved - 100 * space.noise(coefficients), 0)),
        )

    def _on_face(self) -> Family | None:
        """The answer if the fastest-growing feature has multiplier 0, at the domain's edge.

        Then the other bounds settle the density. If it misses this one on the side that a
        vanishing mass far away can make up for, the supremum is approached and never attained.
        """
        if not self.bounds:
            return None
        ends = np.array([-1.0, 1.0])[np.isinf(self.raw.support)]
        near, far = (self.raw.features(distance * ends)[:, 1:] for distance in (1e3, 1e6))
        growth = np.nan_to_num(np.abs(far) / (np.abs(near) + 1e-300), nan=np.inf).max(axis=0)
        top = int(growth.argmax())
        if growth[top] < 1.01:
            return None
        rest = self.bounds[:top] + self.bounds[top + 1 :]
        try:
            found = _Solver(rest, self.setting, self.prior, lambda: True).run()
        except FAILURES:
            return None
        bound, value = self.bounds[top], found.expect(self.bounds[top].statistic)
        size = found.expect(lambda x: np.abs(bound.statistic(x) - value))
        missing = float(np.clip(value, bound.lower, bound.upper)) - value
        if abs(missing) <= TOLERANCE * size < np.inf:
            return replace(found, multipliers=np.insert(found.multipliers, top, 0))
        if not (missing * far[:, top] <= 0).all() and self.feasible():
            raise UnboundedError(
                f"the supremum {round(found.entropy, 9) + 0:.7g} of the entropy is not attained: "
                f"the density that meets the other constraints misses that on E {bound.statistic}, "
                "and the rest is made up by ever less mass, ever further out. State a finite "
                "Support, or bound a higher moment"
            )
        return None


def _spread(model: Measured) -> float:
    """Measuring it finds a grid on which every feature is integrated."""

    def squares(at: Local) -> Array:
        functions = model.space.design(at.z)
        return np.sqrt((functions**2).sum(axis=1)) + functions.sum(axis=1) / 10

    return float(model.expectation(squares).offset[0])
