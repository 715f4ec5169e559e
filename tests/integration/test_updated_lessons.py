"""After `gdlab --update` from each released format, Run All reaches the end of each lesson."""

import copy
import random
import re

import nbformat
import pytest
from jupyter_client import KernelManager
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell

from coursework import FORMAT_1, FORMAT_2, save_notebook
from gdlab.cli import main
from gdlab.course import (
    add_manifest,
    format1,
    get_exercise_name,
    list_lessons,
    render_lesson_copy,
)
from gdlab.course.lessons import insert_solutions
from gdlab.course.merge import find_cell_variables
from gdlab.course.notebooks import get_tags, hash_cell

pytestmark = pytest.mark.slow

LESSONS = {path.name: path for path in list_lessons()}
MARK = "# Mine."


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """Share one kernel, because starting one takes as long as running a lesson."""
    manager = KernelManager()
    manager.start_kernel(cwd=tmp_path_factory.mktemp("kernel"))
    yield manager
    manager.shutdown_kernel(now=True)


def read_solved(path):
    notebook = nbformat.read(path, 4)
    add_manifest(notebook)
    insert_solutions(notebook)
    return notebook


def read_worked(path, settings_ids):
    """Answer every exercise, change numbers in other cells, and overwrite their variables."""
    notebook, cells, rng = nbformat.read(path, 4), [], random.Random(path.name)
    for cell, solved in zip(notebook.cells, read_solved(path).cells, strict=True):
        cells.append(cell)
        if get_exercise_name(cell):
            cell.source = f"{MARK}\n{solved.source}"
        elif cell.cell_type == "code" and cell.id not in settings_ids:
            variables = find_cell_variables(cell)
            if cell.source.startswith("feature = 0") or rng.random() < 0.3:
                cell.source = re.sub(r"(?m)(?<== )\d+$", "1", cell.source) + f"\n{MARK}"
            if (names := variables.defined - variables.imported) and rng.random() < 0.3:
                cells.append(new_code_cell(f"{' = '.join(sorted(names))} = None\n1 / 0  {MARK}"))
    notebook.cells = cells
    return notebook


def read_stdout(cell):
    return "".join(output.text for output in cell.outputs if output.get("name") == "stdout")


@pytest.mark.parametrize("path", FORMAT_1 + FORMAT_2, ids=lambda p: f"{p.parent.name}-{p.stem}")
def test_a_worked_and_edited_lesson_runs_with_the_lessons_own_results(tmp_path, kernel, path):
    lesson = nbformat.read(LESSONS[path.name], 4)
    old = read_worked(path, {cell.id for cell in lesson.cells if "settings" in get_tags(cell)})
    save_notebook(old, tmp_path / path.name)
    main([str(tmp_path), "--update", "--copy-only"])
    updated = nbformat.read(tmp_path / path.name, 4)
    nbformat.validate(copy.deepcopy(updated))
    own_sources = [sorted(c.source for c in x.cells if MARK in c.source) for x in (old, updated)]
    assert own_sources[0] == own_sources[1]

    updated.cells.insert(0, new_code_cell("%reset -f"))
    client = NotebookClient(updated, km=kernel, store_widget_state=False)
    client.execute()  # stops at an error, except in a cell tagged raises-exception
    client.kc.stop_channels()

    saved_cells = {cell.id: cell for cell in lesson.cells if cell.cell_type == "code"}
    answer_variables = set()
    for cell in updated.cells:
        variables = find_cell_variables(cell)
        if get_exercise_name(cell) or variables.needed & answer_variables:
            answer_variables |= variables.defined
            if get_exercise_name(cell) and MARK in cell.source:
                assert cell.outputs[-1].metadata.gdlab.status == "correct", cell.source
        elif cell.id in saved_cells and MARK not in cell.source and "practice(" not in cell.source:
            assert read_stdout(cell) == read_stdout(saved_cells[cell.id]), cell.source


@pytest.mark.parametrize("release", [FORMAT_1, FORMAT_2], ids=["format1", "0.3.0"])
def test_a_solved_edition_becomes_the_new_solved_edition(tmp_path, monkeypatch, release):
    """test_lessons.py runs that edition."""
    for path in release:
        notebook = read_solved(path)
        if release is FORMAT_1:  # as if release 0.1.0 had had today's reference answers
            hashes = {
                cell.id: hash_cell(cell) for cell in notebook.cells if get_exercise_name(cell)
            }
            monkeypatch.setitem(format1.SOLUTION_HASHES, path.name, hashes)
            del notebook.metadata["gdlab"]
        save_notebook(notebook, tmp_path / path.name)
    main([str(tmp_path), "--update", "--copy-only"])
    for path in release:
        assert (tmp_path / path.name).read_bytes() == render_lesson_copy(LESSONS[path.name], True)
