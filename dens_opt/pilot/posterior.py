"""The posterior modes and Laplace evidences of many priors on one family, all at once.

These are small, smooth and unconstrained, so plain Newton steps on a stack of matrices serve.
"""

import numpy as np

from ..arrays import Array
from .family import Family

MAX_STEPS = 40
CONVERGED = 0.02  # nats; the step that finds this is still taken
HOPELESS = 9.0  # nats behind the best


class Likelihood:
    def __init__(self, family: Family) -> None:
        self.family, self.design = family, family.design
        self.size = family.exact.sum() + family.counts.sum()

    def at(self, coefficients: Array) -> tuple[Array, Array, Array]:
        """For each row: the log-likelihood, the mass at each node, and the log normalizer."""
        family, logs = self.family, coefficients @ self.design.T
        top = logs.max(axis=1)
        masses = np.exp(logs - top[:, None]) * family.weights
        totals = masses.sum(axis=1)
        masses /= totals[:, None]
        normalizers = top + np.log(totals)
        value = coefficients @ family.sums - family.exact.sum() * normalizers + family.constant
        if family.counts.size:
            value += np.log(masses @ family.masks.T) @ family.counts
        return value, masses, normalizers

    def derivatives(self, masses: Array) -> tuple[Array, Array]:
        """The gradients, and the informations."""
        family, design = self.family, self.design
        means, net = masses @ design, self.size * masses
        information = -self.size * means[:, :, None] * means[:, None, :]
        if family.counts.size:
            held = masses @ family.masks.T
            net = net - masses * ((family.counts / held) @ family.masks)
            within = family.masks @ (masses[:, :, None] * design) / held[:, :, None]
            information += within.transpose(0, 2, 1) * family.counts @ within
        information += design.T * net[:, None, :] @ design
        if family.counts.size:
            # With censoring or truncation the likelihood need not be concave.
            values, vectors = np.linalg.eigh(information)
            information = vectors * np.abs(values)[:, None, :] @ vectors.transpose(0, 2, 1)
        return family.sums - net @ design, information


def modes(
    family: Family, precisions: Array, means: Array, starts: Array, scores: Array, rival: float
) -> tuple[Array, Array]:
    """Normalized coefficients, and `scores` plus the log evidence, for each prior.

    A prior is given up, with score -inf, once it is clear that it cannot come near the best or
    near `rival`.
    """
    likelihood, coefficients = Likelihood(family), starts.copy()
    scores = scores + _log_determinants(precisions) / 2
    found, open_ = np.full(scores.size, -np.inf), np.arange(scores.size)

    def posterior(rows: Array, trial: Array) -> tuple[Array, Array, Array]:
        value, masses, _ = likelihood.at(trial)
        pull = (precisions[rows] @ (trial - means[rows])[:, :, None])[:, :, 0]
        return value - (pull * (trial - means[rows])).sum(axis=1) / 2, masses, pull

    value, masses, pull = posterior(open_, coefficients)
    for _ in range(MAX_STEPS):
        gradient, information = likelihood.derivatives(masses)
        gradient, information = gradient - pull, information + precisions[open_]
        steps = np.linalg.solve(information, gradient[:, :, None])[:, :, 0]
        gains = (steps * gradient).sum(axis=1) / 2
        evidence = value + scores[open_] - _log_determinants(information) / 2
        found[open_] = np.nan_to_num(evidence, nan=-np.inf, neginf=-np.inf)
        for _ in range(25):
            trial = coefficients[open_] + steps
            reached, masses, pull = posterior(open_, trial)
            if not (worse := ~(reached >= value - 1e-6)).any():
                break
            steps[worse] *= 0.35
        coefficients[open_], found[open_] = trial, found[open_] + np.nan_to_num(reached - value)
        going = (
            (gains > CONVERGED)
            & ~worse
            & (evidence + 4 * gains + HOPELESS > max(found.max(), rival))
        )
        if not going.any():
            break
        open_, value, masses, pull = open_[going], reached[going], masses[going], pull[going]
    coefficients[:, :-2] -= likelihood.at(coefficients)[2][:, None]
    return coefficients, found


def _log_determinants(matrices: Array) -> Array:
    return np.linalg.slogdet(matrices)[1]
