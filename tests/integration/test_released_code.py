"""Learners hold copies of released lessons and examples, so that code must keep running."""

import shutil
import subprocess
import sys

import nbformat
import pytest

from gdlab.course import get_exercise_name
from paths import FIXTURES, ROOT
from tools.lessons.refresh import execute

NOTEBOOKS = sorted(FIXTURES.glob("format*/**/*.ipynb"))
EXAMPLES = sorted(FIXTURES.glob("examples/*/*.py"))


def get_id(path):
    return f"{path.parent.name}-{path.stem}"


def get_verdict_symbols(notebook):
    cells = filter(get_exercise_name, notebook.cells)
    return [cell.outputs[-1].data["text/plain"][0] for cell in cells]


def test_every_released_lesson_is_frozen():
    directories = [path.parent.name for path in NOTEBOOKS]
    assert (directories.count("format1"), directories.count("0.3.0")) == (12, 15)


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=get_id)
def test_released_lesson_runs_with_the_same_verdicts(path, tmp_path):
    notebook = execute(nbformat.read(path, 4), tmp_path)  # raises at the first error
    assert get_verdict_symbols(notebook) == get_verdict_symbols(nbformat.read(path, 4)) != []


@pytest.mark.slow
@pytest.mark.parametrize("path", EXAMPLES, ids=get_id)
def test_released_example_runs(path, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    result = subprocess.run([sys.executable, path], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
