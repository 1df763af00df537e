"""Run the notebooks that are named on the command line, and store their outputs."""

import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parents[1]


def executed(path):
    """The notebook with fresh outputs, from this checkout's package in an empty folder."""
    notebook = nbformat.read(path, as_version=4)
    environment = os.environ | {"PYTHONPATH": str(ROOT), "TQDM_DISABLE": "1"}
    client = NotebookClient(notebook, record_timing=False, coalesce_streams=True)
    with tempfile.TemporaryDirectory() as folder:
        return client.execute(cwd=folder, env=environment)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        nbformat.write(executed(name), name)
