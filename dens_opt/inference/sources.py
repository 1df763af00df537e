"""The data behind a fit, as independent sources of chance."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy.optimize import brentq

from ..arrays import Array
from ..observations import Observations
from ..sample import Sample
from ..solve.discretization import Discretization
from ..terms.likelihood import LogLikelihood
from ..terms.sample_moments import EstimatedMoments, SampleMoments
from ..terms.statement import Statement
from ..terms.term import Term
from .response import Response

CONDENSED_FROM = 2000  # distinct values

Changes = dict[Term, Term]


class Source(ABC):
    """A vector of numbers that chance has produced, and the terms that are made from it."""

    state: Array
    users: list[Term]
    counted = False
    """Whether its weights count observations."""
    size: float = np.inf
    """How many observations it is worth, if its spread is estimated from them."""

    @property
    def is_differentiable(self) -> bool:
        return True

    @abstractmethod
    def draws(self, rng: np.random.Generator, count: int) -> Array:
        """Rows that vary round the state as it varies round the truth."""

    @abstractmethod
    def terms(self, states: Array) -> list[Changes]:
        """For each row, what the terms become."""

    @abstractmethod
    def slopes(self, response: Response, statement: Statement) -> Array:
        """Of each functional (columns) in each entry of the state."""

    @abstractmethod
    def noise(self, slopes: Array) -> Array:
        """N such that NᵀN is the covariance of `state @ slopes`."""

    @abstractmethod
    def furthest(self, slope: Array, radius: float) -> Array:
        """The state with the greatest `state @ slope` within so many standard deviations."""


class Normal(Source):
    """Moments that come with their covariance."""

    def __init__(self, term: EstimatedMoments) -> None:
        self.term, self.state, self.users = term, term.values, [term]

    def draws(self, rng: np.random.Generator, count: int) -> Array:
        return self.state + rng.standard_normal((count, self.state.size)) @ self.term.root

    def terms(self, states: Array) -> list[Changes]:
        return [{self.term: self.term.moved(values)} for values in states]

    def slopes(self, response: Response, statement: Statement) -> Array:
        return response.to_bounds(statement.constraints.index(self.term))

    def noise(self, slopes: Array) -> Array:
        return self.term.root @ slopes

    def furthest(self, slope: Array, radius: float) -> Array:
        pull = self.noise(slope)
        return self.state + radius * pull @ self.term.root / (np.linalg.norm(pull) or 1)


class Weighted(Source):
    """Rows of data. The state is their weights, and `counts` the observations behind each.

    A draw gives each observation a random weight (Rubin's bootstrap). Unlike drawing rows, that
    makes no ties and empties no cell, so a replicate is as well posed as the fit.
    """

    def __init__(self, weights: Array, counts: Array, size: float) -> None:
        self.state, self.counts, self.size = weights / weights.sum(), counts, size
        if size < 2:
            raise ValueError(
                f"the data are worth {size:.3g} observations, and it takes 2 to show any spread"
            )

    def draws(self, rng: np.random.Generator, count: int) -> Array:
        weights = rng.standard_gamma(self.counts, (count, self.counts.size))
        weights *= self.state / self.counts
        return weights / weights.sum(axis=1, keepdims=True)

    def noise(self, slopes: Array) -> Array:
        spreads = self.state / np.sqrt(self.counts * (1 - 1 / self.size))
        return ((slopes - self.state @ slopes).T * spreads).T

    def furthest(self, slope: Array, radius: float) -> Array:
        """Within Owen's empirical likelihood region."""
        slope = slope - slope.max()  # The weights sum to 1, so an offset moves nothing.
        if not (spread := np.linalg.norm(self.noise(slope))) > 1e-9 * np.abs(slope).max() > 0:
            return self.state
        pull = (slope - self.state @ slope) * self.state / (self.counts * spread)

        def factors(log_room: float) -> Array:
            tilted = 1 / (np.exp(log_room) + 1 - pull / pull.max())
            return tilted / (self.state @ tilted)

        def excess(log_room: float) -> float:
            ratios = factors(log_room)
            return 2 * self.counts @ (ratios - 1 - np.log(ratios)) - radius**2

        return self.state * factors(brentq(excess, -30, 40) if excess(-30) > 0 else -30)


class Exact(Weighted):
    """Exact observations, which a likelihood and sample moments may share."""

    def __init__(self, data: Observations, users: list[Term]) -> None:
        super().__init__(data.weights, data.counts, data.size)
        self.data, self.users, self.counted = data, users, data.counted
        self.likelihoods = [term for term in users if isinstance(term, LogLikelihood)]
        self._moments = [term for term in users if isinstance(term, SampleMoments)]

    @cached_property
    def moments(self) -> dict[SampleMoments, Array]:
        """Each term's functions (columns) at each observation."""
        return {term: term.functions_at(self.data.values) for term in self._moments}

    def terms(self, states: Array) -> list[Changes]:
        return [self._terms(weights) for weights in states]

    def _terms(self, weights: Array) -> Changes:
        data = self.data.reweighted(weights)
        changes: Changes = {term: term._with(observations=data) for term in self.likelihoods}
        return changes | {term: term.moved(weights @ g) for term, g in self.moments.items()}

    def slopes(self, response: Response, statement: Statement) -> Array:
        model, parts = response.model, []
        for term in self.likelihoods:
            z = model.higher_side(model.units.standard(self.data.values))
            parts.append(
                response.to_weights(_current(term, response, statement), model.at(z).logpdf())
            )
        for moments, values in self.moments.items():
            parts.append(values @ response.to_bounds(statement.constraints.index(moments)))
        return np.sum(parts, axis=0)


class Censored(Weighted):
    """The rows of a `Sample`, each with its own window."""

    def __init__(self, sample: Sample, users: list[Term]) -> None:
        super().__init__(sample.rows.weights, sample.rows.counts, sample.size)
        self.sample, self.users, self.counted = sample, users, sample.rows.counted

    def terms(self, states: Array) -> list[Changes]:
        samples = map(self.sample.reweighted, states)
        return [{term: LogLikelihood(sample) for term in self.users} for sample in samples]

    def slopes(self, response: Response, statement: Statement) -> Array:
        parts = [
            (rows, response.to_weights(_current(term, response, statement), logs))
            for term in self.users
            for rows, logs in LogLikelihood(self.sample).by_row(response.model)
        ]
        total = np.zeros((self.state.size, parts[0][1].shape[1]))
        for rows, slopes in parts:
            total[rows] += slopes
        return total


def _current(likelihood: Term, response: Response, statement: Statement) -> Term:
    """What stands in the likelihood's place in the problem that responds."""
    now = dict(zip(statement.objective.walk(), response.problem.objective.walk(), strict=True))
    if likelihood not in now:
        raise ValueError('a likelihood within a constraint needs method="bootstrap"')
    return now[likelihood]


def sources_of(statement: Statement, problem: Discretization) -> list[Source]:
    """Terms that were given the same observations share one source."""
    found: list[Source] = []
    shared: dict[tuple[bytes, ...], tuple[Observations | Sample, list[Term]]] = {}
    for term in dict.fromkeys(statement.walk()):
        if isinstance(term, EstimatedMoments):
            found.append(Normal(term))
        elif isinstance(term, LogLikelihood) and (sample := term.sample) and not sample.is_plain:
            columns = sample.rows[:5]
            shared.setdefault(tuple(c.tobytes() for c in columns), (sample, []))[1].append(term)
        elif isinstance(term, LogLikelihood | SampleMoments) and (data := term.observations):
            key = data.values.tobytes(), data.weights.round(14).tobytes()
            shared.setdefault(key, (data, []))[1].append(term)
    return found + [_source(data, users, problem) for data, users in shared.values()]


def _source(data: Observations | Sample, users: list[Term], problem: Discretization) -> Source:
    if isinstance(data, Sample):
        return Censored(data, users)
    alone = len(users) == 1 and data in problem.grid.blocks and data.counted and data.dimension == 1
    return Exact(_condensed(data, problem) if alone and len(data) > CONDENSED_FROM else data, users)


def _condensed(data: Observations, problem: Discretization) -> Observations:
    """A Gauss rule of the data has their means and covariances, so it resamples as they do."""
    z, weights, _ = problem.grid.blocks[data].rule
    x = problem.space.units.user(z).clip(data.values[0], data.values[-1])
    return Observations.counting(x, weights * data.size)
