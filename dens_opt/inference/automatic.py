"""Fits that choose their own smoothing or knots, as functions of their data."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array
from ..bases.basis import Basis
from ..bases.bsplines import SplineSpace
from ..results.density import Density
from ..searches.dispatch import best_result, discretized, nominal_space
from ..searches.smoothing import Pilot
from ..solve.search import search
from ..terms.functional import Sum
from ..terms.likelihood import LogLikelihood
from ..terms.statement import Statement
from .estimator import Estimator, Solved
from .response import Response
from .sources import Censored, Changes, Exact, Source, Weighted, sources_of

# A resample cannot reach beyond the data, as the next observation may. So each side gets half an
# observation more, as in Jeffreys's interval, at these quantiles of what the pilot has there.
UNSEEN, UNSEEN_AT = 0.5, np.array([1 / 6, 1 / 2, 5 / 6])
MAX_PROBES = 800


class Piloted(Weighted):
    """The data of an `estimate`, which reach its last step through the pilot's weights."""

    def __init__(self, pilot: Pilot, likelihood: LogLikelihood, stand_in: LogLikelihood) -> None:
        assert stand_in.observations
        self.pilot, self.stand_in, self.nodes = pilot, stand_in, stand_in.observations
        self.users = [stand_in]
        sample, exact = likelihood.sample, likelihood.observations
        self._rows: Exact | Censored | None = None
        # The pilot's counts show neither how unequal weights are, nor whose window is whose.
        if sample and not (sample.rows.counted and sample.windows.lower.size < 2):
            self._rows = Censored(likelihood)
        elif exact and not sample and not exact.counted:
            self._rows = Exact(exact, [likelihood])
        counts = pilot.average.counts[pilot.average.counts > 0]
        rows = self._rows
        super().__init__(
            *((rows.state, rows.counts) if rows else (counts, counts)), pilot.evidence.size
        )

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

    def terms(self, states: Array) -> list[Changes]:
        return [
            {self.stand_in: self.stand_in._with(observations=self.nodes.reweighted(weights))}
            for weights in self._weights(states)
        ]

    def _weights(self, states: Array) -> Array:
        """Of the nodes: their own, times the change in the pilot's density."""
        average, x = self.pilot.average, self.pilot.probes(self.nodes.values)
        if self._rows:
            likelihoods: list[Any] = [each.popitem()[1] for each in self._rows.terms(states)]
            heights = np.array([self.pilot.again(each).pdf(x.ravel()) for each in likelihoods])
        else:
            unseen = self._unseen[: states.shape[1] - self.state.size]
            counts = np.tile(np.append(average.counts, np.ones(unseen.size)), (len(states), 1))
            counts[:, counts[0] > 0] = states * self.size
            heights = average.reweighted(counts, unseen, x.ravel())
        now, before = (
            h.reshape(-1, *x.shape).sum(axis=-1) + 1e-300 for h in (heights, average.pdf(x.ravel()))
        )
        weights = self.nodes.weights * np.clip(now / before, 1e-6, 1e6)
        return weights / weights.sum(axis=1, keepdims=True)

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


class Automatic(Estimator):
    """Each replicate weighs the pilot's coordinates and smoothness anew, and projects it."""

    def __init__(
        self, pilot: Pilot, likelihood: LogLikelihood, statement: Statement, density: Density
    ) -> None:
        super().__init__(statement, density)
        self.pilot, self.data = pilot, likelihood

    @cached_property
    def sources(self) -> list[Source]:
        stand_in = self.statement.objective
        assert isinstance(stand_in, LogLikelihood)
        others = sources_of(self.statement.filled({stand_in: Sum(())}), self.base.grid)
        return [Piloted(self.pilot, self.data, stand_in), *others]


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
