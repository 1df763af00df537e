"""The examples that users read all run."""

import re
import runpy
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def _headless_in_a_temporary_folder(tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if b"```python" in page.read_bytes()], ids=lambda p: p.name
)
def test_the_examples_of_a_page_run_in_order(page):
    text, namespace = page.read_text(encoding="utf-8"), {}
    for block in BLOCK.finditer(text):
        # Blank lines in front make a traceback point at the page's own line.
        source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(source, page, "exec"), namespace)
    assert namespace


def test_the_quickstart_solves_both_ways_and_saves_its_plot(capsys):
    names = runpy.run_path(str(ROOT / "notebooks" / "quickstart.py"))
    fit = names["fit"]
    assert names["days"].size == 62
    assert fit.status == "optimal"
    assert fit.dual(names["mean"]) < 0
    assert names["form"].problem.value == pytest.approx(fit.value, abs=1e-6)
    assert fit.summary() in capsys.readouterr().out
    assert Path("quickstart.png").read_bytes().startswith(b"\x89PNG")
