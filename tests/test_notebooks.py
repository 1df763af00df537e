"""The notebooks run, pass their own assertions, and are stored ready to read."""

import re
from pathlib import Path

import nbformat
import pytest

from notebooks.refresh import executed

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
LOCAL_PATH = re.compile(r"(?<![\w<])/(home|root|tmp|usr|Users|var|work)/|site-packages|[A-Z]:\\")

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def assert_fit_to_show(notebook):
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    for output in outputs:
        assert output.output_type != "error"
        assert output.get("name") != "stderr", output.text  # warnings and progress bars
        text = output.get("text") or output.data["text/plain"]
        assert not LOCAL_PATH.search(text)
        assert " at 0x" not in text


@each_notebook
def test_a_notebook_runs_cleanly(path):
    assert_fit_to_show(executed(path))


@each_notebook
def test_a_notebook_is_stored_after_one_clean_run(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert_fit_to_show(notebook)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    assert path.stat().st_size < 600_000
