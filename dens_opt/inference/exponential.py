"""The sample dependence of an exact maximum-entropy density, after Gzyl."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..arrays import Array
from ..bases.features import FeatureSpace
from ..densities.density import Density
from ..grid.measured import Measured
from ..grid.model import Grid, Model
from ..grid.statistic import Statistic
from ..program.expression import Expression
from ..program.program import Outcome, Solution
from ..solve.dual import Dual
from ..solve.newton import newton
from ..solve.search import search
from ..terms.functional import Functional, MomentBound
from ..terms.moment_problem import is_moment, moment_bounds, open_anchors
from ..terms.statement import Statement
from . import delta
from .estimator import Estimator, Solved, accepted, from_model


@dataclass(frozen=True)
class OnDual(Solved):
    """With the dual that gave it. Other moments change nothing but that program's objective."""

    dual: Dual
    moments: list[MomentBound]
    dual_solution: Solution


class Exponential(Estimator):
    def __init__(
        self, statement: Statement, density: Density, again: Callable[[Statement], Density]
    ) -> None:
        super().__init__(statement, density)
        self.again = again

    @cached_property
    def base(self) -> Solved:
        if isinstance(self.density._space, FeatureSpace):
            return self._exact(self.statement, self.density)
        return Solved.of(
            search(from_model(self.statement, self.again(self.statement)._model()), None)
        )

    def _exact(self, statement: Statement, density: Density) -> Solved:
        space, coefficients = density._space, density._coefficients
        assert isinstance(space, FeatureSpace)
        moments = [] if open_anchors(statement) else _moments(statement)
        if space.mixing.shape[1] != len(moments) + 1:
            return self._within(statement, density._model())
        limits = np.array([(1.0, 1.0), *((each.lower, each.upper) for each in moments)])
        dual = Dual(space, limits, density._edges, partial(space.evaluate, coefficients))
        solution = dual.solve(np.zeros(len(limits)))
        model = Measured(dual.space, Grid(dual.edges), solution.coefficients[: dual.size])
        found = self._within(statement, model.normalized())
        return OnDual(found.grid, statement, found.solution, found.model, dual, moments, solution)

    def _within(self, statement: Statement, model: Measured) -> Solved:
        """The other constraints hold of themselves, so they have no say in a small change."""
        unpriced = Solution(Outcome.SOLVED, model.coefficients, np.empty(0))
        grid = from_model(statement, model)
        kept = [e for e in grid.imposed if e.owner is None or is_moment(grid.constraints[e.owner])]
        return Solved(replace(grid, imposed=tuple(kept)), statement, unpriced, model)

    def warm(self, statement: Statement, near: Solved) -> Solved | None:
        if not isinstance(near.model.space, FeatureSpace):
            return super().warm(statement, near)
        moments = _moments(statement)
        if not isinstance(near, OnDual) or _features(moments) != _features(near.moments):
            return None
        dual, shifts = near.dual, _places(moments) - _places(near.moments)
        gain = dual.gain + shifts @ dual.to_raw[1:]
        program = replace(dual.program, objective=Expression(np.zeros(1), gain[None]))
        before = near.dual_solution
        solution = newton(program, before.coefficients, before, precision=self.precision)
        solution = replace(
            solution, coefficients=solution.coefficients[: dual.size], multipliers=np.empty(0)
        )
        found = accepted(near.grid, statement, solution)
        others = (each for each in statement.beyond_support() if not is_moment(each))
        return found if found and all(found.density._satisfies(c) for c in others) else None

    def cold(self, statement: Statement, near: Solved) -> Solved:
        density = self.again(statement)
        if isinstance(density._space, FeatureSpace):
            return self._exact(statement, density)
        return super().cold(statement, replace(near, model=density._model()))

    def chebyshev(self, functional: Functional, deviation: float) -> float:
        """In features that are orthonormal under the density, the C⁻¹ metric is Euclid's."""
        base = self.base
        z, weights = base.model.measure.rule(base.model.edges)
        masses, design = weights * base.model.at(z).pdf().offset, base.model.space.design(z)
        root = np.linalg.qr(np.sqrt(masses)[:, None] * design).R
        gradient = base.response([functional]).gradients[:, 0]
        reach = np.square(np.linalg.solve(root.T, gradient)[1:]).sum()
        spread = np.square(delta.noise(self, [_Combination(row) for row in root[1:]])).sum()
        return float(max(1 - reach * spread / deviation**2, 0))


class _Combination(Functional):
    def __init__(self, row: Array) -> None:
        self.row = row

    def express(self, model: Model) -> Expression:
        return model.affine(self.row[None])

    def __repr__(self) -> str:
        return "a combination of the multipliers"


def _moments(statement: Statement) -> list[MomentBound]:
    """In the solver's order, with equalities first."""
    found = (m for _, m in moment_bounds(statement, lambda _: np.nan))
    bounded = (m for m in found if np.isfinite(m.lower) or np.isfinite(m.upper))
    return sorted(bounded, key=lambda each: each.lower < each.upper)


def _features(moments: list[MomentBound]) -> list[Statistic]:
    return [moment.statistic for moment in moments]


def _places(moments: list[MomentBound]) -> Array:
    return np.array([m.lower if np.isfinite(m.lower) else m.upper for m in moments])


def jacobian_root(density: Density, features: list[Any], binding: Array) -> tuple[Array, Array]:
    """The features' means, and M such that C⁻¹ = M Mᵀ, with rows of zeros for those with slack."""
    model = density._model()
    z, weights = model.measure.rule(model.edges)
    masses = weights * model.at(z).pdf().offset
    x, masses = model.at(z[masses > 0]).x, masses[masses > 0]
    values = np.reshape([g(x) for g in features], (-1, x.size))
    means = values @ masses / masses.sum()
    spread = (values.T - means) * np.sqrt(masses)[:, None] * binding
    sizes = np.linalg.norm(spread, axis=0) + 1e-300
    return means, np.linalg.pinv(spread / sizes, rtol=1e-13) / sizes[:, None] * binding[:, None]
