"""Properties of the notebooks that nbval does not check, and proof that it checks the rest."""

import copy
import os
import re
import shutil
import subprocess
import symtable
import sys
from collections import Counter

import nbformat
import pytest

from gdlab.course import get_exercise_name, render_lesson_copy
from gdlab.exercises import EXERCISES
from paths import ROOT
from tools.lessons.refresh import LESSONS, NOTEBOOKS, execute, refresh_notebook
from tools.lessons.tags import format_new_terms

each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def get_code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def get_tags(cell):
    return cell.metadata.get("tags", [])


def get_output_text(cell):
    """Return what nbval compares: streams, and the text form of every other output."""
    return [output.get("text") or output.data.get("text/plain") for output in cell.outputs]


def was_run_in_order(notebook):
    execution_counts = [cell.execution_count for cell in get_code_cells(notebook)]
    return execution_counts == list(range(1, len(execution_counts) + 1))


def find_ambiguous_variables(sources):
    """Return the global names that several cells assign and another cell only reads."""
    assignment_counts, read_names = Counter(), set()
    for source in sources:
        scopes = [symtable.symtable(source, "cell", "exec")]
        assigned_names = {
            symbol.get_name()
            for symbol in scopes[0].get_symbols()
            if symbol.is_local() and not symbol.is_comp_iter()
        }
        assignment_counts.update(assigned_names)
        while scopes:
            scope = scopes.pop()
            scopes += scope.get_children()
            read_names |= {
                symbol.get_name()
                for symbol in scope.get_symbols()
                if symbol.is_global() and not symbol.is_comp_iter()
            } - assigned_names
    return {name for name in read_names if assignment_counts[name] > 1}


@each_notebook
def test_notebook_is_saved_with_outputs_and_is_self_contained(path):
    notebook = nbformat.read(path, 4)
    assert was_run_in_order(notebook), "run -m tools.lessons.refresh"
    assert path.stat().st_size < 1_000_000
    for cell in notebook.cells:
        assert not re.search(r"sys\.path|https?://|NBVAL", cell.source)
        for link in re.findall(r"\]\(([\w./-]+\.(?:ipynb|md))[)#]", cell.source):
            assert (path.parent / link).exists()
        for output in cell.get("outputs", []):
            assert output.output_type != "error" and output.get("name") != "stderr"


@each_lesson
def test_lesson_has_slide_types_and_figure_descriptions(path):
    for cell in nbformat.read(path, 4).cells:
        assert cell.metadata.slideshow.slide_type
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                assert re.search(r'alt="[^"]{20}', output.data["text/html"])


@each_lesson
def test_terms_cell_matches_the_glossary(path):
    (cell,) = (cell for cell in nbformat.read(path, 4).cells if "terms" in get_tags(cell))
    assert cell.source == format_new_terms(LESSONS.index(path)), "run -m tools.lessons.refresh"


@each_lesson
def test_variable_shared_between_cells_is_assigned_in_one_cell(path):
    sources = [cell.source for cell in get_code_cells(nbformat.read(path, 4))]
    assert find_ambiguous_variables(sources) == set()


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        (["x = 1", "print(x)", "x = 2"], {"x"}),
        (["x = 1", "def f():\n    return x", "for x in (1, 2):\n    pass"], {"x"}),
        (["x = 1", "print(x)", "[x for x in (1, 2)]", "def f(x):\n    return x"], set()),
        (["for i in (1, 2):\n    print(i)", "for i in (3, 4):\n    print(i)"], set()),
    ],
)
def test_ambiguous_variables_are_detected(sources, expected):
    assert find_ambiguous_variables(sources) == expected


@pytest.mark.slow
@each_notebook
def test_solved_edition_passes_and_repeats_its_outputs_in_reverse_order(path, tmp_path):
    """One kernel runs the solved edition, then each cell again from the last to the first."""
    notebook = nbformat.reads(render_lesson_copy(path, solved=True), 4)
    cells = get_code_cells(notebook)
    repeated_cells = copy.deepcopy(cells)
    for cell in repeated_cells:
        cell.id = f"repeat-{cell.id}"
    notebook.cells += reversed(repeated_cells)
    execute(notebook, tmp_path)

    saved_cells = get_code_cells(nbformat.read(path, 4))
    assert any(map(get_exercise_name, cells)) == (path in LESSONS)
    for saved, first, repeated in zip(saved_cells, cells, repeated_cells, strict=True):
        if get_exercise_name(first):
            assert get_output_text(first)[-1].startswith("✓ Correct"), first.source
        # The saved lesson is unsolved, so a cell that uses an answer has another output there.
        uses_answer = re.search(r"\bcheck\(|\bmy_\w", first.source)
        expected = get_output_text(first if uses_answer else saved)
        assert get_output_text(repeated) == expected, first.source


def test_every_exercise_is_set_in_a_lesson():
    cells = [cell for path in LESSONS for cell in get_code_cells(nbformat.read(path, 4))]
    assert set(filter(None, map(get_exercise_name, cells))) == set(EXERCISES)


@pytest.mark.slow
def test_refreshing_an_unchanged_lesson_changes_no_byte(tmp_path):
    path = LESSONS[1].copy_into(tmp_path)
    refresh_notebook(path)  # pixels may differ from those of the machine that saved it
    expected = path.read_bytes()
    assert not refresh_notebook(path) and path.read_bytes() == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new"),
    [("{slope:.2f}", "{slope * 1.001:.2f}"), ("lr=0.1,", "lr=0.11,")],
    ids=["a number", "a plotted line"],
)
def test_nbval_fails_on_a_change(tmp_path, old, new):
    text = LESSONS[0].read_text(encoding="utf-8")
    assert old in text
    (tmp_path / "changed.ipynb").write_text(text.replace(old, new), encoding="utf-8")
    shutil.copy(ROOT / "conftest.py", tmp_path)
    command = [sys.executable, "-m", "pytest", "-q", "--nbval", "--nbval-current-env"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert re.search(r"\b1 failed, \d+ passed", result.stdout)


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments",
    [["-m", "pytest", "--collect-only", LESSONS[0]], ["-c", "import tools.lessons.refresh"]],
    ids=["nbval", "refresh"],
)
def test_font_cache_is_built_before_the_first_kernel_starts(tmp_path, arguments):
    environment = os.environ | {"MPLCONFIGDIR": str(tmp_path)}
    subprocess.check_output([sys.executable, *arguments], cwd=ROOT, env=environment)
    assert list(tmp_path.glob("fontlist*.json"))


def test_lesson_saved_without_running_is_detected():
    notebook = nbformat.read(LESSONS[0], 4)
    get_code_cells(notebook)[-1].update(execution_count=None, outputs=[])
    assert not was_run_in_order(notebook)
