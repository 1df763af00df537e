"""The density and its derivatives at given points, under either link."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from math import comb
from typing import Self

import numpy as np

from ..arrays import Array
from ..program.expression import Expression, apply, constant
from ..program.integrands import (
    ENTROPY,
    ENTROPY_OF_LOG,
    EXP,
    LOG,
    RECIPROCAL,
    SQRT,
    SQUARE,
    SQUARE_OVER,
)
from .joint_space import directed
from .space import Space


class Local(ABC):
    """Expressions for the density h of the standard variable, at the points `z`.

    Each link gives a quantity in the form that keeps it convex, if any does.
    """

    def __init__(self, space: Space, z: Array, coefficients: Array | None) -> None:
        self.space, self.z, self._coefficients = space, z, coefficients
        self._known: dict[tuple[str, int], Expression] = {}

    @cached_property
    def x(self) -> Array:
        return self.space.measure.inside(self.z)

    @abstractmethod
    def pdf(self, derivative: int = 0) -> Expression: ...

    @abstractmethod
    def logpdf(self, derivative: int = 0) -> Expression: ...

    @abstractmethod
    def entropy(self) -> Expression:
        """-h log h."""

    @abstractmethod
    def root(self) -> Expression:
        """√h."""

    @abstractmethod
    def fisher(self) -> Expression:
        """h'² / h."""

    @abstractmethod
    def pdf_excess(self, derivative: int, bound: Array) -> tuple[Expression, Expression]:
        """A row with the sign of pdf(derivative) - bound, and its fall for each unit of bound."""

    @abstractmethod
    def logpdf_excess(self, derivative: int, bound: Array) -> tuple[Expression, Expression]:
        """The same for logpdf(derivative)."""

    def linear(self, derivative: int = 0) -> Expression:
        """The derivative of Σ u φ."""

        def build() -> Expression:
            if self._coefficients is None:
                return Expression(
                    self.space.offset(self.z, derivative), self.space.design(self.z, derivative)
                )
            return Expression(self.space.evaluate(self._coefficients, self.z, derivative))

        return self._once("linear", derivative, build)

    def knowing(self, values: Array) -> Self:
        """With the values of Σ u φ, found in some faster way."""
        self._known["linear", 0] = Expression(values)
        return self

    def along(self, direction: Array | None) -> Self:
        """In several dimensions, the same points with derivatives taken in this direction."""
        if direction is None:
            return self
        self.pdf()
        turned = type(self)(self.space, directed(self.z, direction), self._coefficients)
        turned._known = {
            key: self._known[key] for key in [("linear", 0), ("pdf", 0)] if key in self._known
        }
        return turned

    def _once(self, name: str, order: int, build: Callable[[], Expression]) -> Expression:
        """Terms that ask for the same quantity share its atoms."""
        if (name, order) not in self._known:
            self._known[name, order] = build()
        return self._known[name, order]


ONE = constant(1.0)


class LinearLocal(Local):
    """h = Σ u φ."""

    def pdf(self, derivative: int = 0) -> Expression:
        return self.linear(derivative)

    def logpdf(self, derivative: int = 0) -> Expression:
        if derivative == 0:
            return self._once("log", 0, lambda: apply(LOG, self.pdf()))
        inverse = self._once("inverse", 0, lambda: apply(RECIPROCAL, self.pdf()))
        return self._once("log", derivative, lambda: self._h_times_log(derivative) * inverse)

    def entropy(self) -> Expression:
        return self._once("entropy", 0, lambda: apply(ENTROPY, self.pdf()))

    def root(self) -> Expression:
        return apply(SQRT, self.pdf())

    def fisher(self) -> Expression:
        return self._once("fisher", 0, lambda: apply(SQUARE_OVER, self.pdf(1), self.pdf()))

    def pdf_excess(self, derivative: int, bound: Array) -> tuple[Expression, Expression]:
        return self.pdf(derivative) - bound, ONE

    def logpdf_excess(self, derivative: int, bound: Array) -> tuple[Expression, Expression]:
        if derivative == 0:
            return self.pdf() - np.exp(bound), constant(np.exp(bound))
        return self._h_times_log(derivative) - self.pdf() * bound, self.pdf()

    def _h_times_log(self, order: int) -> Expression:
        """h (log h)^(order), by Leibniz's rule on h' = h (log h)'."""
        if order == 2:
            return self.pdf(2) - self.fisher()
        result = self.pdf(order)
        for j in range(1, order):
            result -= comb(order - 1, j) * self.pdf(j) * self.logpdf(order - j)
        return result


class LogLocal(Local):
    """h = exp Σ u φ."""

    def pdf(self, derivative: int = 0) -> Expression:
        if derivative == 0:
            return self._once("pdf", 0, lambda: apply(EXP, self.logpdf()))
        return self._once("pdf", derivative, lambda: self.pdf() * self._relative(derivative))

    def logpdf(self, derivative: int = 0) -> Expression:
        return self.linear(derivative)

    def entropy(self) -> Expression:
        return self._once("entropy", 0, lambda: apply(ENTROPY_OF_LOG, self.logpdf()))

    def root(self) -> Expression:
        return apply(EXP, self.logpdf() / 2)

    def fisher(self) -> Expression:
        return self._once("fisher", 0, lambda: self.pdf() * apply(SQUARE, self.logpdf(1)))

    def pdf_excess(self, derivative: int, bound: Array) -> tuple[Expression, Expression]:
        if derivative == 0:
            # Below the smallest normal number a bound has lost its digits, and counts as zero.
            bound = np.where(bound < np.finfo(float).tiny, 0, bound)
            return self.logpdf() - np.log(bound), constant(1 / bound)
        if not bound.any():
            return self._relative(derivative), apply(EXP, -self.logpdf())
        return self.pdf(derivative) - bound, ONE

    def logpdf_excess(self, derivative: int, bound: Array) -> tuple[Expression, Expression]:
        return self.logpdf(derivative) - bound, ONE

    def _relative(self, order: int) -> Expression:
        """h^(order) / h, by Leibniz's rule on h' = h (log h)'."""
        if order == 2:
            return self.logpdf(2) + apply(SQUARE, self.logpdf(1))
        result = self.logpdf(order)
        for j in range(1, order):
            result += comb(order - 1, j) * self._relative(j) * self.logpdf(order - j)
        return result
