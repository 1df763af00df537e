"""Every release must open these files. Add to them, and never write them again.

The expected values are those of the densities before they were saved.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.polynomial.polynomial import polyval
from pytest import approx
from scipy.interpolate import BSpline

import dens_opt as do

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "version1_expected.json").read_text())
each_file = pytest.mark.parametrize("path", sorted(HERE.glob("version1/*")), ids=lambda p: p.stem)

COORDINATES = {  # f, and its slope
    "log": (np.log, lambda t: 1 / t),
    "asinh": (np.arcsinh, lambda t: 1 / np.hypot(1, t)),
    "logit": (lambda t: np.log(t / (1 - t)), lambda t: 1 / (t * (1 - t))),
    "sqrt": (np.sqrt, lambda t: t ** (-1 / 2) / 2),
    "cbrt": (np.cbrt, lambda t: t ** (-2 / 3) / 3),
}


@each_file
def test_a_file_of_version_1_gives_its_values(path):
    density, expected = do.load(path), EXPECTED[path.stem]
    assert density.pdf(expected["x"]) == approx(expected["pdf"], rel=1e-9, abs=0)
    assert density.cdf(expected["x"]) == approx(expected["cdf"], rel=1e-9, abs=0)
    assert density.mean() == approx(expected["mean"])
    assert density.entropy() == approx(expected["entropy"])


@each_file
def test_the_documented_formulas_give_the_same_values(path):
    record, expected = json.loads(path.read_text())["density"], EXPECTED[path.stem]
    assert [pdf(record, x) for x in expected["x"]] == approx(expected["pdf"], rel=1e-9, abs=0)


def test_no_file_is_missing():
    assert {path.stem for path in HERE.glob("version1/*")} == set(EXPECTED)


def pdf(record, x):
    """By docs/saving.md, without the package."""
    v, factor = (x - record["origin"]) / record["scale"], 1 / record["scale"]
    if given := record["coordinate"]:
        (f, slope), t = COORDINATES[given["name"]], given["sign"] * v
        v, factor = (given["sign"] * f(t) - given["origin"]) / given["scale"], factor * slope(t)
    if given := record["lattice"]:
        points = given["points"]
        factor *= np.ptp(points) / len(points) if points else given["step"]
    sides = [v, np.nextafter(v, -np.inf)] if record["degree"] == 0 and not given else [v]
    s = max(sum(value(part, side) for part in record["of_v"]) for side in sides)
    s += sum(value(part, x) for part in record["of_x"])
    return factor * (np.exp(s) if record["link"] == "log" else max(s, 0))


def value(part, v):
    p = {name: np.array(each, float) for name, each in part.items() if name != "form"}
    match part["form"]:
        case "spline":
            if p["tails"].size and not p["knots"][0] <= v <= p["knots"][-1]:
                side = 0 if v < p["knots"][0] else -1
                return polyval(v - p["knots"][side], p["tails"][side])
            return BSpline(p["knots"], p["coefficients"], part["degree"])(v)
        case "pieces":
            if (i := np.count_nonzero(p["starts"] <= v) - 1) < 0:
                return 0
            w = np.log(abs(v - p["poles"][i])) if np.isfinite(p["poles"][i]) else v
            return polyval((w - p["centers"][i]) / p["radii"][i], p["coefficients"][i])
        case "cosines":
            return p["weights"] @ np.cos(p["rates"] * v)
        case "bells":
            return p["weights"] @ np.exp(-(((v - p["centers"]) / p["width"]) ** 2) / 2)
    return p["weight"] * np.exp(p["rate"] * v)
