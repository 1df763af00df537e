"""Where the mass of a joint density is likely to be, from its data or its constraints."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..bases.basis import Setting
from ..bases.joint_setting import JointSetting
from ..grid.model import Facts
from ..terms.statement import Statement

PROBES = 40


def joint_setting_of(statement: Statement) -> JointSetting:
    dimension, terms, facts = statement.dimension, list(statement.walk()), statement.facts()
    support, means = facts.support, dict(facts.means)
    own = [Facts(tuple(ends), means.get(k)) for k, ends in enumerate(np.transpose(support))]
    marks = tuple(
        np.array([x for term in terms for x in term.marks(axis, own[axis])])
        for axis in range(dimension)
    )
    data = statement.data() if statement.data().size else statement.outline()
    data = data.reshape(-1, dimension)
    if len(data):
        mean, covariance = data.mean(axis=0), np.cov(data.T, bias=True)
    else:
        extents = np.array(
            [Setting(f.support, np.empty(0), x).extent() for f, x in zip(own, marks, strict=True)]
        )
        mean, covariance = _from_moments(
            statement, extents.mean(axis=1), np.ptp(extents, axis=1) / 2
        )
    setting = JointSetting(support, data, mean.clip(*support), covariance, marks)
    aligned, least = any(term.aligned for term in terms), max(term.least_cells for term in terms)
    return replace(setting, aligned=aligned, least_cells=least)


def _from_moments(statement: Statement, centre: Array, scale: Array) -> tuple[Array, Array]:
    """As near to the given ones as the bounds on quadratic functions allow."""
    dimension, known = centre.size, dict(statement.facts().means)
    u = np.random.default_rng(0).uniform(-1, 1, (PROBES, dimension))  # points in general position
    i, j = np.triu_indices(dimension)
    monomials, rows = np.column_stack([np.ones(PROBES), u, u[:, i] * u[:, j]]), []
    for bound in (bound for constraint in statement.constraints for bound in constraint.bounds):
        ends = [end for end in (bound.lower, bound.upper) if np.isfinite(end)]
        g = bound.functional.feature(lambda axis: known.get(axis, centre[axis]))
        if g is None or not ends or not np.isfinite(values := g(centre + scale * u)).all():
            continue
        row = np.linalg.lstsq(monomials, values - np.mean(ends))[0]
        if np.abs(monomials @ row - values + np.mean(ends)).max() < 1e-6 * np.ptp(values):
            rows.append(row / np.linalg.norm(row[1:]))
    constant, linear, square = np.hsplit(
        np.reshape(rows, (-1, monomials.shape[1])), [1, 1 + dimension]
    )
    first = np.abs(square).max(axis=1, initial=0) < 1e-6
    mean = np.linalg.lstsq(linear[first], -constant[first, 0], rcond=1e-6)[0]
    misses = constant[:, 0] + linear @ mean + square @ (mean[i] * mean[j] + (i == j))
    covariance = np.eye(dimension)
    covariance[i, j] += np.linalg.lstsq(square[~first], -misses[~first], rcond=1e-6)[0]
    covariance[j, i] = covariance[i, j]
    # Far along a power tail, a shear by mere rounding would carry the mass off the mesh.
    covariance[covariance**2 < 1e-12 * np.outer(*[covariance.diagonal()] * 2)] = 0
    if not np.linalg.eigvalsh(covariance)[0] > 0:
        covariance = np.diag(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
    return centre + scale * mean, covariance * scale * scale[:, None]
