"""The posterior modes and Laplace evidences of many priors on one family, all at once.

These are small, smooth and unconstrained, so plain Newton steps on a stack of matrices serve.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from .family import Family, Tally

MAX_STEPS = 40


class Effort(NamedTuple):
    """In nats."""

    converged: float
    """The step that finds so little to gain is still taken."""
    hopeless: float
    """So far behind the best, a prior is given up."""


FULL, ROUGH = Effort(0.02, 9.0), Effort(0.3, 4.5)


class Candidates(NamedTuple):
    """Gaussian priors, stacked, each with a point to start from."""

    precisions: Array
    means: Array
    starts: Array
    scores: Array
    """The log of the prior's weight, times its normalizing constant."""
    wiggles: Array

    def rows(self, chosen: Array) -> Candidates:
        return Candidates(*(part[chosen] for part in self))


def likelihood(family: Family, data: Tally, coefficients: Array) -> tuple[Array, Array, Array]:
    """For each row: the log-likelihood, the mass at each node, and the log normalizer."""
    masses = coefficients @ family.design.T
    top = masses.max(axis=1)
    masses -= top[:, None]
    np.exp(masses, out=masses)
    masses *= family.weights
    totals = masses.sum(axis=1)
    masses /= totals[:, None]
    normalizers = top + np.log(totals)
    value = np.vecdot(coefficients, data.sums) - data.exact * normalizers + data.constant
    if data.counts.size:
        value += np.vecdot(np.log(masses @ family.masks.T), data.counts)
    return value, masses, normalizers


def derivatives(family: Family, data: Tally, masses: Array) -> tuple[Array, Array]:
    """The gradients, and the informations."""
    design, sizes = family.design, (data.exact + data.counts.sum(axis=1))[:, None]
    means, net = masses @ design, sizes * masses
    information = (-sizes * means)[:, :, None] * means[:, None, :]
    if data.counts.size:
        held = masses @ family.masks.T
        net = net - masses * ((data.counts / held) @ family.masks)
        within = family.masks @ (masses[:, :, None] * design) / held[:, :, None]
        information += within.mT * data.counts[:, None, :] @ within
    information += family.gram(net)
    if data.counts.size:
        # With censoring or truncation the likelihood need not be concave.
        values, vectors = np.linalg.eigh(information)
        information = vectors * np.abs(values)[:, None, :] @ vectors.mT
    return data.sums - net @ design, information


def modes(
    family: Family, data: Tally, priors: Candidates, rivals: Array, effort: Effort = FULL
) -> tuple[Array, Array]:
    """Normalized coefficients, and score plus log evidence, for each row of data and each prior.

    A prior is given up once it is clear that it cannot come near the best for that row of data,
    or near the row's rival.
    """
    shape = len(data.exact), len(priors.scores)
    sample, prior = np.indices(shape).reshape(2, -1)
    coefficients, found = priors.starts[prior], np.full(prior.size, -np.inf)
    open_, tally, own = np.arange(prior.size), data.rows(sample), priors.rows(prior)

    def posterior(trial: Array) -> tuple[Array, Array, Array, Array]:
        value, masses, normalizers = likelihood(family, tally, trial)
        pull = (own.precisions @ (trial - own.means)[:, :, None])[:, :, 0]
        return value - np.vecdot(pull, trial - own.means) / 2, masses, pull, normalizers

    value, masses, pull, levels = posterior(coefficients)
    for _ in range(MAX_STEPS):
        gradient, information = derivatives(family, tally, masses)
        gradient -= pull
        information += own.precisions
        steps = np.linalg.solve(information, gradient[:, :, None])[:, :, 0]
        gains = np.vecdot(steps, gradient) / 2
        evidence = value + own.scores - log_determinants(information) / 2
        for _ in range(25):
            trial = coefficients[open_] + steps
            reached, masses, pull, levels[open_] = posterior(trial)
            if not (worse := ~(reached >= value - 1e-6)).any():
                break
            steps[worse] *= 0.35
        coefficients[open_] = trial
        found[open_] = np.nan_to_num(evidence, nan=-np.inf, neginf=-np.inf)
        found[open_] += np.nan_to_num(reached - value)
        best = np.maximum(found.reshape(shape).max(axis=1), rivals)[sample[open_]]
        going = (gains > effort.converged) & ~worse
        going &= evidence + 4 * gains + effort.hopeless > best
        if not going.any():
            break
        open_, value, masses, pull = open_[going], reached[going], masses[going], pull[going]
        tally, own = tally.rows(going), own.rows(going)
    coefficients -= levels[:, None] * family.constant
    return coefficients.reshape(*shape, -1), found.reshape(shape)


def log_determinants(matrices: Array) -> Array:
    return np.linalg.slogdet(matrices)[1]
