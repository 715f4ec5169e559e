"""Build learners' notebooks and rewritten lessons for the tests of gdlab.course."""

import random

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from gdlab.course import get_exercise_name
from gdlab.exercises import get_exercise
from paths import FIXTURES

FORMAT_1 = sorted((FIXTURES / "format1").glob("*.ipynb"))
FORMAT_2 = sorted((FIXTURES / "format2" / "0.3.0").glob("*.ipynb"))
LESSON_4, LESSON_9 = FORMAT_1[4].name, FORMAT_1[9].name


def read_old_lesson(number, release=FORMAT_1):
    return nbformat.read(release[number], 4)


def save_notebook(notebook, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)
    return path


def find_exercise_cell(notebook, exercise):
    return next(cell for cell in notebook.cells if get_exercise_name(cell) == exercise)


def create_verdict_output(exercise, value, earlier=(), format_1=False, **fields):
    """Return the output of `check(exercise, value)` as format 2, or format 1, saved it."""
    verdict = get_exercise(exercise).check(value)
    data = {"text/plain": repr(verdict), "text/html": verdict._repr_html_()}
    record = {
        "version": 2,
        "exercise": exercise,
        "status": verdict.status,
        "mistake": verdict.mistake,
        "message": verdict.message,
        "inherited_from": verdict.inherited_from,
        "earlier": [{"mistake": name, "inherited_from": None} for name in earlier],
    }
    metadata = {} if format_1 else {"gdlab": record | fields}
    return new_output("execute_result", data, metadata=metadata, execution_count=1)


def answer_exercise(notebook, exercise, value, earlier=(), format_1=False, source=None):
    """Type `value`, or `source`, into the exercise's cell, and save its verdict."""
    cell = find_exercise_cell(notebook, exercise)
    cell.source = source or cell.source.replace("...", repr(value))
    cell.outputs = [create_verdict_output(exercise, value, earlier, format_1)]
    return notebook


def rewrite_lesson(notebook, seed):
    """Replace most prose, comment the code, add cells, and give some cells new ids."""
    rng, cells = random.Random(seed), []
    for cell in notebook.cells:
        if rng.random() < 0.3:
            cells.append(new_markdown_cell(f"A new paragraph, number {rng.random()}."))
        if rng.random() < 0.1:
            cells.append(new_code_cell(f"extra_{len(cells)} = 1"))
        if cell.cell_type == "code" and rng.random() < 0.6:
            cell.source = f"# Edition {seed}.\n{cell.source}"
        elif cell.cell_type == "markdown" and rng.random() < 0.9:
            cell.source = f"Edition {seed}, paragraph {rng.random()}."
        if rng.random() < 0.2:
            cell.id = f"new-{seed}-{len(cells)}"
        cells.append(cell)
    notebook.cells = cells
    return notebook
