"""An exact maximum-entropy density: its multipliers, and how they depend on the moments."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .. import inputs
from ..arrays import Array
from ..bases.basis import Setting
from ..bases.features import FeatureSpace
from ..densities.density import Density
from ..grid.measured import Measured
from ..grid.model import Grid
from ..inference import delta
from ..inference.exponential import Exponential, jacobian_root
from ..terms.functional import Functional, MomentBound, checked_functional
from ..terms.moments import Expectation
from ..terms.statement import Statement
from ..terms.term import Constraint
from .fit import Fit


@dataclass(frozen=True, eq=False)
class EntropyFit(Fit):
    """A result of `maxent`. With other data, a shape may call for a spline or cease to."""

    _again: Callable[[Statement], Density] = field(repr=False)

    @cached_property
    def _estimator(self) -> Exponential:
        return Exponential(self.problem, self.density, self._again)

    @np.errstate(all="ignore")
    def _value_under(self, constraints: list[Constraint]) -> float:
        """The basis depends on the bounds, so it is chosen anew."""
        entropy = self.problem.objective
        return self._again(Statement(entropy, constraints)).evaluate(entropy)


@dataclass(frozen=True, eq=False)
class ExponentialFit(EntropyFit):
    """A fit of the form h(x) = prior(x) · exp(-Σ λₖ gₖ(x)) / Z."""

    multipliers: Array = field(repr=False)
    """λ, in the order of the constraints. Each is also the dual of its bound on E gₖ(X)."""
    log_partition: float = field(repr=False)
    """ln Z."""
    _moments: tuple[MomentBound, ...] = field(repr=False)
    _setting: Setting = field(repr=False)

    @property
    def features(self) -> list[Any]:
        """The functions gₖ."""
        return [moment.statistic for moment in self._moments]

    @np.errstate(all="ignore")
    def dual_function(self, multipliers: Any) -> float:
        """ln Z(λ) + λ · d: never below the entropy, and equal to it at `multipliers`.

        For a band, d is the upper end where λ is positive and the lower end where it is negative.
        """
        given = self._one_each(multipliers, "multipliers")
        ends = [
            m.upper if each > 0 else m.lower for m, each in zip(self._moments, given, strict=True)
        ]
        setting, prior = self._setting, self.problem.objective.prior
        space = FeatureSpace(self.features, setting.support, setting.core(), prior, setting.lattice)
        coefficients, edges = -np.append(0, given), self.density._edges
        peak = space.evaluate(coefficients, space.measure.rule(edges)[0]).max()
        mass = Measured(space, Grid(edges), coefficients - peak * space.constant).mass()
        log_partition = (
            np.log(np.nan_to_num(mass, nan=np.inf, posinf=np.inf) * space.measure.height) + peak
        )
        return float(log_partition + given @ np.where(given == 0, 0, ends))

    @property
    def jacobian(self) -> Array:
        """D = ∂λ/∂d = -C⁻¹, where C is the covariance of the features under the fitted density.

        A feature whose bound has slack has a row and a column of zeros.
        """
        root = self._jacobian_root[1]
        return -root @ root.T

    @property
    @np.errstate(all="ignore")
    def moment_covariance(self) -> Array:
        """That of the fitted moments d, from sample to sample: Σ / N, with Σ from the data."""
        factor = delta.noise(self._estimator, [Expectation(g) for g in self.features])
        return factor.T @ factor

    @np.errstate(all="ignore")
    def change(self, x: Any, shift: Any) -> Any:
        """The first-order change of h(x) when the moments move: -h(x) (g(x) - d)ᵀ D shift."""
        (means, root), heights = self._jacobian_root, np.asarray(self.density.pdf(x))
        tilts = root @ (root.T @ self._one_each(shift, "shifts"))
        points, changes = np.asarray(x, dtype=float)[heights > 0], np.array(heights * 0)
        values = np.reshape([g(points) for g in self.features], (means.size, points.size))
        changes[heights > 0] = heights[heights > 0] * ((values.T - means) @ tilts)
        return changes[()]

    @np.errstate(all="ignore")
    def chebyshev(self, functional: Functional, deviation: float) -> float:
        """Gzyl's lower bound on the chance that the functional errs by at most `deviation`.

        It is 1 - cᵀC⁻¹c · tr(C⁻¹Σ) / (N deviation²), where c is the covariance of the features with
        the functional's function. It holds to first order, and needs no normal approximation.
        """
        if inputs.number(deviation, "the deviation") <= 0:
            raise ValueError(f"the deviation must be positive, not {deviation}")
        return self._estimator.chebyshev(checked_functional(functional), deviation)

    @cached_property
    @np.errstate(all="ignore")
    def _jacobian_root(self) -> tuple[Array, Array]:
        fixed = np.array([moment.lower == moment.upper for moment in self._moments], bool)
        return jacobian_root(self.density, self.features, fixed | (self.multipliers != 0))

    def _one_each(self, values: Any, name: str) -> Array:
        given = inputs.vector(values, f"the {name}") if np.size(values) else np.empty(0)
        if given.size != len(self._moments):
            raise ValueError(f"there are {len(self._moments)} {name}, not {given.size}")
        return given
