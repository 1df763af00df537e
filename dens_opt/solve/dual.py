"""The dual of maximum entropy under bounds on expectations, as a program."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from ..arrays import Array
from ..bases.features import FeatureSpace
from ..grid import quadrature
from ..program.expression import Expression, apply
from ..program.integrands import EXP
from ..program.program import Condition, Program, Solution
from .newton import newton


class Dual:
    """The dual on one grid, in features that are orthonormal under the current density.

    Its variables are the coefficients of those features, then the multipliers of bands on features
    that depend on the others, then a bound on the cost of each two-sided band.
    """

    def __init__(
        self, raw: FeatureSpace, limits: Array, edges: Array, logs: Callable[[Array], Array]
    ) -> None:
        """`limits` has a row (lower, upper) for each feature, the constant first."""
        self.edges, self.limits = edges, limits
        z, self.weights = raw.measure.rule(edges)
        shape = logs(z) + np.log(self.weights)
        masses = np.exp(shape - shape.max())
        self.space, kept, factors = raw.orthonormal(
            z, masses + 1e-20 * self.weights / self.weights.sum()
        )
        self.size = kept.size
        self.design, self.offset = self.space.design(z), self.space.offset(z) + np.log(self.weights)
        self.start = self.design.T @ (masses / masses.sum() * np.nan_to_num(shape - self.offset))
        bands = np.flatnonzero(limits[:, 0] < limits[:, 1])
        spare = np.setdiff1d(bands, kept)
        self.two_sided = bands[np.isfinite(limits[bands]).all(axis=1)]
        self.one_sided = np.setdiff1d(bands, self.two_sided)
        self.extra = spare.size + self.two_sided.size
        inverse = solve_triangular(factors[:, kept], np.eye(self.size), check_finite=False)
        self.to_raw = np.zeros((len(limits), self.size + self.extra))
        """The variables' share in the coefficient of each feature, which is -λ."""
        self.to_raw[kept, : self.size] = inverse
        columns = self.size + np.arange(spare.size)
        middle = np.nanmean(np.where(np.isfinite(limits), limits, np.nan), axis=1)
        # A feature can be constant on the whole support, as a step beyond its end is.
        means, spreads = factors[0, spare], np.linalg.norm(factors[1:, spare], axis=0)
        norms = np.maximum(spreads, np.abs(middle[spare] - means) + 1e-9 * np.abs(means))
        norms[norms == 0] = 1
        self.to_raw[kept[:, None], columns] = -inverse @ factors[:, spare] / norms
        self.to_raw[spare, columns] = 1 / norms
        self.gain = middle @ self.to_raw
        # A triangular solve keeps the moments to rounding error; the inverse would not.
        self.gain[: self.size] = solve_triangular(
            factors[:, kept], middle[kept], trans="T", check_finite=False
        )
        self.gain[self.size + spare.size :] = -1

    @cached_property
    def program(self) -> Program:
        """Maximize the mean of log h that the bounds imply, with mass 1."""
        logs = Expression(self.offset, np.pad(self.design, ((0, 0), (0, self.extra))))
        conditions = [Condition(apply(EXP, logs).total(np.ones(self.offset.size)) - 1, True, False)]
        signs = np.where(np.isinf(self.limits[self.one_sided, 0]), 1, -1)[:, None]
        costs = np.eye(self.gain.size)[self.gain.size - self.two_sided.size :]
        halves = (
            np.ptp(self.limits[self.two_sided], axis=1)[:, None] / 2 * self.to_raw[self.two_sided]
        )
        rows = np.vstack([signs * self.to_raw[self.one_sided], halves - costs, -halves - costs])
        if rows.size:
            rows /= np.abs(rows).max(axis=1, keepdims=True) + 1e-300
            conditions.append(Condition(Expression(np.zeros(len(rows)), rows), elastic=False))
        objective = Expression(np.zeros(1), self.gain[None])
        return Program(objective, conditions, self._normalized, self._resolves)

    def _normalized(self, variables: Array, mass: float) -> Array:
        return np.append(variables[0] - np.log(mass), variables[1:])

    @cached_property
    def _second_rule(self) -> tuple[Array, Array]:
        z, weights = self.space.measure.rule(self.edges, quadrature.LOBATTO)
        return self.space.design(z), self.space.offset(z) + np.log(weights)

    def _resolves(self, variables: Array) -> bool:
        design, offset = self._second_rule
        return bool(abs(np.exp(design @ variables[: self.size] + offset).sum() - 1) < 1e-2)

    def log_width(self, coefficients: Array) -> float:
        """The density's own entropy, which unlike that relative to a prior tells of a collapse."""
        logs = self.design @ coefficients + self.offset
        return -float(np.exp(logs) @ np.maximum(logs - np.log(self.weights), -1e300))

    def solve(self, multipliers: Array) -> Solution:
        """From the current density, whose multipliers these are."""
        start = np.append(self.start, np.zeros(self.extra))
        start[self.gain.size - self.two_sided.size :] = (
            np.abs(multipliers[self.two_sided]) * np.ptp(self.limits[self.two_sided], axis=1) / 2
        )
        start[0] -= (self.design @ self.start + self.offset).max()
        # The moments miss by the root of what the value does.
        return newton(self.program, start, precision=1e-16)
