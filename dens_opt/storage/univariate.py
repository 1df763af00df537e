"""The record of the kind "univariate", and the space that it is read back into."""

import numpy as np

from ..arrays import Array, Interval, Matrix
from ..bases.coordinates import NAMES, Coordinate, CoordinateSpace
from ..grid.measure import Units
from ..grid.space import Space
from ..lattice import Lattice
from .file import Record
from .parts import Pieces, part_from, part_record, total
from .translate import parts_of, x_at

KIND = "univariate"


class SavedSpace(Space):
    """The multiples of one function, the saved curve."""

    constant = start = np.ones(1)

    def __init__(self, record: Record, units: Units, support: Interval) -> None:
        self.units, self.support, self.description = units, support, str(record["description"])
        self.log = {"identity": False, "log": True}[record["link"]]
        self.of_v, self.of_x = (list(map(part_from, record[key])) for key in ("of_v", "of_x"))
        hints = record["hints"]
        self.edges, self.joints = (np.array(hints[name], float) for name in ("edges", "joints"))
        self.degree, self._noise = float(record["degree"]), float(hints["noise"])

    def design(self, z: Array, derivative: int = 0) -> Matrix:
        values = total(self.of_v, z, derivative)
        for part in self.of_x:
            values += part(x_at(self, z), derivative) * self.units.scale**derivative
        return values[:, None]

    def noise(self, coefficients: Array) -> float:
        return self._noise


@np.errstate(all="ignore")
def to_record(space: Space, coefficients: Array, cells: Array) -> Record:
    inner, coordinate, lattice = space, None, space.lattice
    if isinstance(space, CoordinateSpace):
        inner, map_ = space._inner, space._coordinate
        coordinate = {"name": map_.name, "sign": map_.scale, **_units_record(inner.units)}
    if isinstance(inner, SavedSpace):
        of_v, of_x = inner.of_v, inner.of_x
    else:
        of_v, of_x = parts_of(inner, coefficients, cells)
    return {
        "kind": KIND,
        "description": space.description,
        "support": space.support,
        **_units_record(space.units),
        "lattice": lattice
        and {"anchor": lattice.anchor, "step": lattice.spacing, "points": lattice.listed},
        "coordinate": coordinate,
        "link": "log" if space.log else "identity",
        "degree": space.degree,
        "of_v": list(map(part_record, of_v)),
        "of_x": list(map(part_record, of_x)),
        "hints": {
            "cells": cells,
            "edges": inner.edges,
            "joints": inner.joints,
            "noise": space.noise(coefficients),
        },
    }


@np.errstate(all="ignore")
def from_record(record: Record) -> tuple[Space, Array, Array]:
    """A space, the density's coefficients in it, and cells to integrate on."""
    lower, upper = map(float, record["support"])
    units, support = _units_from(record), (lower, upper)
    space: Space = SavedSpace(record, units, support)
    if given := record["coordinate"]:
        name = NAMES[NAMES.index(given["name"])]
        coordinate = Coordinate(name, units.origin, given["sign"] * units.scale)
        first, last = coordinate.forward(np.array(support))
        inner = SavedSpace(record, _units_from(given), (first, last))
        space = CoordinateSpace(inner, coordinate, support)
        space.description = inner.description
    if given := record["lattice"]:
        listed = None if given["points"] is None else np.array(given["points"], float)
        space = space.on(Lattice(float(given["anchor"]), float(given["step"]), listed))
    cells = np.array(record["hints"]["cells"], float)
    space.evaluate(space.start, cells)  # Parts of the wrong shape fail now, and not on first use.
    return space, space.start, cells


def _units_record(units: Units) -> Record:
    return {"origin": units.origin, "scale": units.scale}


def _units_from(record: Record) -> Units:
    return Units(float(record["origin"]), float(record["scale"]))


def of_pieces(
    pieces: Pieces, log: bool, coordinate: Coordinate, support: Interval, description: str
) -> tuple[Space, Array, Array]:
    """As `from_record`, for the density of a coordinate of x, or its logarithm."""
    units, edges = Units(coordinate.origin, abs(coordinate.scale)), pieces.starts[1:]
    inner = {"name": coordinate.name, "sign": np.sign(coordinate.scale), "origin": 0, "scale": 1}
    cells = coordinate.in_units(units).inverse(edges).clip(*units.standard(np.array(support)))
    return from_record(
        {
            "description": description,
            "support": support,
            **_units_record(units),
            "lattice": None,
            "coordinate": None if coordinate.name == "identity" else inner,
            "link": "log" if log else "identity",
            "degree": np.inf,
            "of_v": [part_record(pieces)],
            "of_x": [],
            "hints": {"cells": np.unique(cells), "edges": edges, "joints": [], "noise": 1e-13},
        }
    )
