"""The record of the kind "tensor": a density in two or three dimensions."""

from typing import Any

import numpy as np

from ..arrays import Array
from ..bases.coordinates import Coordinate
from ..bases.tensor import Splines, TensorSpace
from ..grid.joint_requirement import samples_of
from ..grid.volume import COORDINATES, Mesh, Volume
from .file import Record

KIND = "tensor"
HIGHEST_DEGREE = 8


@np.errstate(all="ignore")
def to_record(space: Any, coefficients: Array, cells: Mesh) -> Record:
    description, volume = space.description, space.units
    if not isinstance(space, TensorSpace):
        space, coefficients = _as_polynomial(space, coefficients, cells)
    arrays = [part.array(own) for part, own in space.by_part(coefficients)]
    axes = zip(volume.coordinates, space.splines, strict=True)
    return {
        "kind": KIND,
        "description": description,
        "support": space.support,
        "link": "log" if space.log else "identity",
        "axes": [
            {
                "coordinate": c.name,
                "origin": c.origin,
                "scale": c.scale,
                "edges": s.edges,
                "flat": s.flat,
            }
            for c, s in axes
        ],
        "centre": volume.centre,
        "shear": volume.shear,
        "order": volume.order,
        "degree": space.degree,
        "spline": arrays[0][np.ix_(*(each.members for each in space.splines))],
        "polynomial": arrays[1] if space.log else None,
        "hints": {"cells": cells, "middle": space.middle},
    }


@np.errstate(all="ignore")
def from_record(record: Record) -> tuple[TensorSpace, Array, Any]:
    axes, log = record["axes"], {"identity": False, "log": True}[record["link"]]
    volume = Volume(
        tuple(map(tuple, np.array(record["support"], float).tolist())),
        tuple(
            Coordinate(
                COORDINATES[COORDINATES.index(a["coordinate"])],
                float(a["origin"]),
                float(a["scale"]),
            )
            for a in axes
        ),
        np.array(record["centre"], float),
        np.array(record["shear"], float),
        tuple(record["order"]),
    )
    splines = [
        Splines(np.array(a["edges"], float), record["degree"], tuple(a["flat"])) for a in axes
    ]
    middle = np.array(record["hints"]["middle"], float)
    polynomial = np.array(record["polynomial"] or [], float)
    space = TensorSpace(volume, splines, middle, log, max(len(polynomial) - 1, 1))
    space.description = str(record["description"])
    firsts = (np.unique(each.members, return_index=True)[1] for each in splines)
    arrays = np.array(record["spline"], float)[np.ix_(*firsts)], polynomial
    coefficients = np.concatenate(
        [a.flat[part.kept] for a, part in zip(arrays, space.parts, strict=False)]
    )
    # Parts of the wrong shape fail now, and not on first use.
    space.evaluate(coefficients, middle[None])
    return space, coefficients, Mesh(np.array(each, float) for each in record["hints"]["cells"])


def _as_polynomial(space: Any, coefficients: Array, cells: Mesh) -> tuple[TensorSpace, Array]:
    """An exponential family whose logarithm is a polynomial, wherever it has mass."""
    z = samples_of(
        Mesh(each[np.linspace(0, each.size - 1, 7).astype(int)] for each in cells), 4
    ).points()
    logs = space.evaluate(coefficients, z)
    ones = [Splines(middle + np.arange(-1.0, 2), 3, (True, True)) for middle in space.middle]
    for degree in range(1, HIGHEST_DEGREE + 1) if np.isfinite(logs).all() else ():
        candidate = TensorSpace(space.units, ones, space.middle, True, degree)
        design = candidate.design(z) / (1 + np.abs(logs[:, None]))
        sizes = np.abs(design).max(axis=0)
        found = np.linalg.lstsq(design / sizes, logs / (1 + np.abs(logs)))[0]
        # Rounding must not rule the tails.
        found = np.where(np.abs(found) > 1e-12, found, 0) / sizes
        if np.allclose(candidate.evaluate(found, z), logs, rtol=1e-11, atol=1e-10):
            return candidate, found
    raise ValueError(
        "in several dimensions, an exponential family can be saved only if its logarithm is a "
        "polynomial: pickle it, or save the fit of a LogSpline to LogLikelihood(density)"
    )
