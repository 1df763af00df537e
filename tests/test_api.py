"""docs/api.md misses no public name, and what it shows is real.

An entry is a code span in the first column of a table. Under a heading that is a class's name, it
is a member of that class.
"""

import inspect
import re
from functools import reduce
from pathlib import Path
from types import SimpleNamespace

import pytest

import dens_opt as do
from dens_opt import extend
from dens_opt.sklearn import DensityEstimator

PAGE = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
EXPORTS = {name: getattr(module, name) for module in (do, extend) for name in module.__all__}


def entries():
    """(owner, name, signature), with "" for no owner or no signature."""
    owner = ""
    for line in PAGE.splitlines():
        if line.startswith("#"):
            owner = "".join(re.findall(r"^#+ `(\w+)`$", line))
        elif line.startswith("| `"):
            for name, signature in re.findall(r"`([\w.]+)(\(.*?\))?`", line.split(" | ")[0]):
                yield owner, name, signature


ENTRIES = list(entries())


@pytest.fixture(scope="module")
def problem():
    return do.Problem(do.Spline(cells=4), do.Entropy(), [do.Support(0, 1), do.Pdf() <= 2])


@pytest.fixture(scope="module")
def results(problem):
    """One of each kind, since a class does not show the attributes of its instances."""
    x, half_line = [0.5, 1, 1.5, 4, 8], do.Support(0, float("inf"))
    fit = problem.solve()
    exponential = do.maxent(half_line, do.SampleMoments(x, [lambda x: x]))
    bounds = do.bounds(do.Probability(0.5, 1), do.Support(0, 1), do.Mean() == 0.2)
    found = [
        fit,
        fit.density,
        fit.dual(problem.constraints[1]),
        problem.to_cvxpy(),
        do.estimate(x, half_line),
        do.maxent(do.Support(1, 6, step=1)).density,
        exponential,
        do.maxent(do.Support([0, 0], [1, 1])).density,
        exponential.bootstrap(40, rng=0),
        bounds,
        bounds.upper_distribution,
        bounds.upper_distribution.components[0],
        do.Study([]),
    ]
    return {type(each).__name__: each for each in found}


def listed(owner):
    return {name for each, name, _ in ENTRIES if each == owner}


def plain_signature(function):
    """As a user would write it: without self or annotations."""
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare)).replace("'", '"')


def test_every_export_is_listed():
    assert not set(EXPORTS) - listed("") - {owner for owner, _, _ in ENTRIES}


def test_every_public_member_of_a_result_is_listed(results):
    missing = []
    for kind, result in results.items():
        shown = set().union(*(listed(base.__name__) for base in type(result).__mro__))
        missing += [
            f"{kind}.{name}" for name in dir(result) if name[0] != "_" and name not in shown
        ]
    assert not missing


def test_every_entry_exists_with_the_signature_shown(problem, results):
    names = SimpleNamespace(**EXPORTS, DensityEstimator=DensityEstimator)
    owners = vars(names) | results
    owners |= {"": names, "Problem": problem, "InfeasibleError": do.InfeasibleError("")}
    wrong = []
    for owner, name, shown in ENTRIES:
        found = reduce(getattr, name.split("."), owners[owner])
        if shown and shown != (real := plain_signature(found)):
            wrong.append(f"{owner} {name}{shown} is really {name}{real}")
    assert not wrong
