"""Data flows one way: no layer imports a later one."""

import ast
from pathlib import Path

import pytest

import dens_opt

ROOT = Path(dens_opt.__file__).parent
LAYERS = [
    {"arrays", "errors", "notation"},
    {"calling", "inputs", "lattice", "observations", "parallel", "reference", "sample"},
    {"program"},
    {"grid"},
    {"bases", "terms"},
    {"extremal", "pilot", "storage"},
    {"solve"},
    {"searches"},
    {"densities"},
    {"inference"},
    {"results"},
    {"problem"},
    {"recipes"},
    {"__init__", "extend", "sklearn"},
]
RANK = {name: rank for rank, layer in enumerate(LAYERS) for name in layer}


@pytest.mark.parametrize("name", sorted(RANK))
def test_a_layer_imports_no_later_one(name):
    for path in [*ROOT.glob(f"{name}.py"), *ROOT.glob(f"{name}/*.py")]:
        depth = len(path.relative_to(ROOT).parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == depth and node.module:
                assert RANK[node.module.split(".")[0]] <= RANK[name], (path.name, node.module)


def test_every_part_of_the_package_has_a_layer():
    assert {
        path.relative_to(ROOT).parts[0].removesuffix(".py") for path in ROOT.rglob("*.py")
    } == set(RANK)
