import os
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

# A test run in the background would hand down an ignored Ctrl-C, which a terminal does not.
SCRIPT = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
from loclearn_lib.cli import main
sys.exit(main())
"""
COMMAND = [sys.executable, "-c", SCRIPT]


class Project:
    """A folder as `loclearn init` leaves it, with notebooks of a few lines."""

    def __init__(self, root):
        self.root, self.report = root, root / "reports" / "demo"
        for folder in ("notebooks", "params/voc07"):
            (root / folder).mkdir(parents=True)

    def chapter(self, file, *code, parameters=""):
        cells = [new_markdown_cell(f"# Title of {file[3:]}\n\nA summary with $x^2$.")]
        cells.append(
            new_code_cell(f"out = 'results'\n{parameters}", metadata={"tags": ["parameters"]})
        )
        notebook = new_notebook(cells=[*cells, *map(new_code_cell, code)])
        nbformat.write(notebook, self.root / "notebooks" / f"{file}.ipynb")

    def start(self, *arguments, **environment):
        return subprocess.Popen(
            [*COMMAND, *map(str, arguments)],
            cwd=self.root,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments, **environment):
        process = self.start(*arguments, **environment)
        out, errors = process.communicate(timeout=1200)
        return process.returncode, out, errors

    def snapshot(self):
        return {path: path.read_bytes() for path in self.report.rglob("*") if path.is_file()}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "mon étude")
