"""What installing and importing the package promise."""

import subprocess
import sys
from importlib import resources
from pathlib import Path

SOLVE = """
import sys
import dens_opt as do

known = [do.Support(0, 10), do.Decreasing()]
do.Problem(do.Spline(), do.LogLikelihood([1, 2, 3, 5, 8]), known).solve().summary()
print(*sys.modules)
"""


def test_solving_loads_neither_cvxpy_nor_matplotlib():
    root = Path(__file__).parents[1]
    loaded = subprocess.check_output([sys.executable, "-c", SOLVE], cwd=root, text=True).split()
    assert {"dens_opt", "cvxpy", "matplotlib"}.intersection(loaded) == {"dens_opt"}


def test_the_package_is_marked_as_typed():
    assert resources.files("dens_opt").joinpath("py.typed").is_file()
