"""Fits that choose their own smoothing or knots, as functions of their data."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array
from ..bases.basis import Basis
from ..bases.bsplines import SplineSpace
from ..densities.density import Density
from ..pilot.joint import Smoothing
from ..searches.dispatch import best_result, discretized, nominal_space
from ..searches.pilot import Pilot
from ..solve.search import search
from ..terms.functional import Functional, Sum, weight_in
from ..terms.likelihood import LogLikelihood
from ..terms.statement import Statement
from .estimator import Estimator, Solved
from .response import Response
from .sources import Censored, Changes, Exact, Source, Weighted, sources_of

# A resample cannot reach beyond the data, as the next observation may. So each side gets half an
# observation more, as in Jeffreys's interval, at these quantiles of what the pilot has there.
UNSEEN, UNSEEN_AT = 0.5, np.array([1 / 6, 1 / 2, 5 / 6])
MAX_PROBES = 800


def stand_in_of(objective: Functional) -> LogLikelihood:
    """The likelihood of the pilot, in the objective of an `estimate`'s last step."""
    return next(term for term in objective.walk() if isinstance(term, LogLikelihood))


class ThroughPilot(Weighted):
    """The data of an `estimate`, which reach its last step as the weights of some nodes."""

    def __init__(self, weights: Array, counts: Array, size: float, objective: Functional) -> None:
        super().__init__(weights, counts, size)
        stand_in = stand_in_of(objective)
        # The rest of the objective keeps the pilot as it was, so the nodes move for both.
        self._power = 1 / weight_in(objective, stand_in)
        assert stand_in.observations
        self.stand_in, self.nodes, self.users = stand_in, stand_in.observations, [stand_in]

    @abstractmethod
    def _ratios(self, states: Array) -> Array:
        """For each state, the change in the pilot's density at each node."""

    def _weights(self, states: Array) -> Array:
        weights = self.nodes.weights * np.clip(self._ratios(states) ** self._power, 1e-6, 1e6)
        return weights / weights.sum(axis=1, keepdims=True)

    def terms(self, states: Array) -> list[Changes]:
        return [
            {self.stand_in: self.stand_in._with(observations=self.nodes.reweighted(weights))}
            for weights in self._weights(states)
        ]

    @cached_property
    def _jacobian(self) -> tuple[Array, Array]:
        """Of the nodes' weights in the state, by differences over groups of neighbouring rows."""
        group = np.arange(self.state.size) * min(MAX_PROBES, self.state.size) // self.state.size
        shares, counts = np.bincount(group, self.state), np.bincount(group, self.counts)
        steps, slopes = 0.5 / np.sqrt(np.maximum(counts, 1)), []
        for some in np.array_split(np.arange(shares.size), 1 + shares.size // 25):
            moves = (group == some[:, None]) * steps[some, None]
            states = self.state * (1 + np.vstack([moves, -moves]))
            up, down = np.split(self._weights(states / states.sum(axis=1, keepdims=True)), 2)
            slopes.append((up - down) / (2 * steps * shares)[some, None])
        return np.vstack(slopes), group

    def slopes(self, response: Response, statement: Statement) -> Array:
        jacobian, group = self._jacobian
        return (jacobian @ Exact(self.nodes, [self.stand_in]).slopes(response, statement))[group]


class Piloted(ThroughPilot):
    def __init__(self, pilot: Pilot, likelihood: LogLikelihood, objective: Functional) -> None:
        self.pilot = pilot
        sample, exact = likelihood.sample, likelihood.observations
        self._rows: Exact | Censored | None = None
        # The pilot's counts show neither how unequal weights are, nor whose window is whose.
        if sample and not (sample.rows.counted and sample.windows.lower.size < 2):
            self._rows = Censored(sample, [likelihood])
        elif exact and not sample and not exact.counted:
            self._rows = Exact(exact, [likelihood])
        counts = pilot.average.counts[pilot.average.counts > 0]
        weights, counts = (self._rows.state, self._rows.counts) if self._rows else (counts, counts)
        super().__init__(weights, counts, pilot.size, objective)

    @property
    def is_differentiable(self) -> bool:
        """At a bearable cost: each row of its own takes two whole pilots."""
        return self._rows is None or self.state.size <= 200

    @cached_property
    def _unseen(self) -> Array:
        x, cdf = self.pilot.average.table
        below, above = np.interp(self.pilot.evidence.outline()[0][[0, -1]], x, cdf)
        levels = np.append(below * UNSEEN_AT, 1 - (1 - above) * UNSEEN_AT)
        return np.interp(levels.clip(1e-7, 1 - 1e-7), cdf, x)

    def draws(self, rng: np.random.Generator, count: int) -> Array:
        """With further columns for the unseen."""
        if self._rows or not self.pilot.evidence.x.size:
            return super().draws(rng, count)
        counts = np.append(self.counts, np.full(self._unseen.size, UNSEEN / UNSEEN_AT.size))
        return rng.dirichlet(counts, count)

    def _ratios(self, states: Array) -> Array:
        average, reading = self.pilot.average, self.pilot.reading(self.nodes.values)
        if self._rows:
            likelihoods: list[Any] = [each.popitem()[1] for each in self._rows.terms(states)]
            heights = np.array([self.pilot.again(each).read(reading) for each in likelihoods])
        else:
            unseen = self._unseen[: states.shape[1] - self.state.size]
            counts = np.tile(np.append(average.counts, np.ones(unseen.size)), (len(states), 1))
            counts[:, counts[0] > 0] = states * self.size
            heights = average.reweighted(counts, unseen, reading)
        return (heights + 1e-300) / (average.read(reading) + 1e-300)


class JointlyPiloted(ThroughPilot):
    def __init__(self, pilot: Smoothing, objective: Functional) -> None:
        super().__init__(pilot.counts, pilot.counts, pilot.size, objective)
        self.pilot = pilot

    @cached_property
    def _design(self) -> Array:
        return self.pilot.space.design(self.pilot.space.units.standard(self.nodes.values))

    def _ratios(self, states: Array) -> Array:
        changes = self.pilot.reweighted(states * self.size) - self.pilot.coefficients
        return np.exp(self._design @ changes.T).T

    def slopes(self, response: Response, statement: Statement) -> Array:
        if not self.is_differentiable:
            raise ValueError(f'past {MAX_PROBES} rows, a joint estimate needs method="bootstrap"')
        return super().slopes(response, statement)

    @property
    def is_differentiable(self) -> bool:
        """Rows that are next in order are not near in space, so none can be grouped."""
        return self.state.size <= MAX_PROBES


class Automatic(Estimator):
    """Each replicate weighs the pilot's coordinates and smoothness anew, and projects it."""

    def __init__(
        self, source: Callable[[Functional], Source], statement: Statement, density: Density
    ) -> None:
        """`source` makes the data's source from the objective, which has their stand-in."""
        super().__init__(statement, density)
        self.source = source

    @cached_property
    def sources(self) -> list[Source]:
        objective = self.statement.objective
        rest = self.statement.filled({stand_in_of(objective): Sum(())})
        return [self.source(objective), *sources_of(rest, self.base.grid)]


class KnotsAtData(Estimator):
    """Resampling its own data is inconsistent (Kosorok, 2008), so it draws from a smooth fit."""

    irregular = "the knots were chosen from the data"

    def __init__(self, basis: Basis, statement: Statement, density: Density) -> None:
        super().__init__(statement, density)
        self.basis = basis

    @cached_property
    def peak(self) -> Solved:
        """With knots to spare, for a profile to use."""
        fitted = self.density._space
        assert isinstance(fitted, SplineSpace)
        space = nominal_space(self.basis, self.statement, fitted.knots)
        return Solved.of(search(discretized(self.basis, space, self.statement), None))

    @property
    def resamples(self) -> bool:
        likelihood = self.likelihood
        return bool(likelihood and not likelihood.sample and not self.statement.lattice())

    @property
    def default(self) -> str:
        return "bootstrap" if self.resamples else "profile"

    @cached_property
    def truth(self) -> Density:
        if not self.resamples or self.likelihood is None:
            raise ValueError(
                f"the bootstrap of {self.basis} needs the likelihood of exact, continuous data "
                'with whole weights: use method="profile"'
            )
        pilot = Pilot.of(self.likelihood, self.statement)
        statement = Statement(LogLikelihood(pilot.x, pilot.weights), self.statement.constraints)
        return Solved.of(best_result(pilot.basis, statement, None)).density

    def resampled(self, rng: np.random.Generator, count: int) -> list[Statement]:
        draws = (self.truth.rvs(round(self.size), rng) for _ in range(count))
        return [self.statement.filled({self.likelihood: LogLikelihood(x)}) for x in draws]

    def refit(self, statement: Statement, near: Solved) -> tuple[Solved, Solved]:
        return Solved.of(best_result(self.basis, statement, None)), near
