"""Run a solved lesson, to find the cells that a page can run and the variables that they need.

A page has numpy but not pandas, matplotlib or scikit-learn, so it cannot run a lesson from the
top. Instead, each cell carries the values that it computed here.
"""

import ast
import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from nbformat import NotebookNode

import gdlab
from gdlab.course import get_exercise_name
from gdlab.exercises import Choice, Code, Session, get_exercise, use_session
from gdlab.widgets import Explorer
from tools.site.assets import is_page_module
from tools.site.runtime.cell import Cell, SavedCells
from tools.site.runtime.dependencies import DependencyGraph
from tools.site.runtime.execution import OutputCapture, create_namespace, execute_cell
from tools.site.runtime.lesson import LessonPage
from tools.site.runtime.markup import Output

MAX_UNUSED_BYTES = 100_000  # of a variable that is stored although no runnable cell reads it
MAX_USED_BYTES = 3_000_000  # above this, a page runs the cell again if it can
HEAVY_MODULES = {"matplotlib", "pandas", "scipy", "seaborn", "sklearn"}
HEAVY_MODULES |= {f"gdlab.{name}" for name in ("animation", "estimator", "plots", "tables")}


@dataclass
class Lesson:
    path: Path
    notebook: NotebookNode
    page: LessonPage = field(default_factory=LessonPage)
    # By cell id: the outputs once the exercises are solved, and the HTML of an explorer's still.
    solved_outputs: dict[str, list[Output]] = field(default_factory=dict)
    stills: dict[str, str] = field(default_factory=dict)
    blocked_ids: set[str] = field(default_factory=set)  # cells that need an answer but cannot run

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def has_deck(self) -> bool:
        return any(get_slide_type(cell) == "slide" for cell in self.notebook.cells)

    def get_page_cell(self, notebook_cell: NotebookNode) -> Cell:
        return next(cell for cell in self.page.cells if cell.id == notebook_cell.id)


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def get_slide_type(cell: NotebookNode) -> str:
    return str(cell.metadata.get("slideshow", {}).get("slide_type", "-"))


def capture_lesson(path: Path) -> Lesson:
    """Run the lesson at `path`. Exit with a message if a page could not run an exercise."""
    lesson = Lesson(path, nbformat.read(path, 4))
    with TemporaryDirectory() as directory, chdir(directory), plt.rc_context():
        plt.switch_backend("agg")
        recorder = LessonRecorder(lesson)
        for cell in lesson.notebook.cells:
            if cell.cell_type == "code":
                recorder.record_cell(cell)
                plt.close("all")
    _drop_unused_values(lesson.page)
    return lesson


class LessonRecorder:
    """Runs each cell twice: with every library, and then as a page would."""

    def __init__(self, lesson: Lesson) -> None:
        self.lesson, self.page = lesson, lesson.page
        self.namespace = create_namespace()
        self.session = Session()
        self.answers: SavedCells = {}

    def record_cell(self, notebook_cell: NotebookNode) -> None:
        cell = create_page_cell(notebook_cell)
        self.page.cells.append(cell)
        if cell.exercise:
            self.answers[cell.key] = {"text": format_correct_answer(cell)}
        graph = self.page.build_graph(self.answers)
        index = len(self.page.cells) - 1
        read_names = set(graph.writers[index])
        needs_answer = any(self.page.cells[each].exercise for each in graph.ancestors[index])
        uses_pandas = any(_is_pandas_column(self.namespace.get(name)) for name in read_names)

        has_figure = any("image/png" in output.get("data", {}) for output in notebook_cell.outputs)
        if has_figure and not graph.written[index] and "widgets" not in read_names:
            cell.control = None  # it only draws, which is slow
        else:
            pickles_before = self._pickle_variables(read_names)
            capture = OutputCapture()
            with use_session(self.session):
                source = cell.format_source(graph.texts[index])
                explorer = execute_cell(source, cell.title, self.namespace, capture)
            self.lesson.solved_outputs[cell.id] = capture.outputs
            pickles_after = self._pickle_variables(set(pickles_before))
            cell.mutated = {name for name, _ in pickles_after.items() - pickles_before.items()}
            self._store_variables(cell, graph.written[index] | cell.mutated)
            if has_tag(notebook_cell, "notebook-only") or not ast.parse(source).body:
                cell.control = None
            elif reason := self._find_obstacle(index, uses_pandas):
                if cell.exercise:
                    sys.exit(f"{self.lesson.name}: {cell.exercise} needs more than numpy: {reason}")
                cell.control = None
            if explorer is not None and not needs_answer:
                self._record_explorer(cell, explorer)
        if needs_answer and not cell.control:
            self.lesson.blocked_ids.add(cell.id)

    def _pickle_variables(self, names: set[str]) -> dict[str, bytes]:
        pickles = {}
        for name in sorted(names & set(self.namespace)):
            with suppress(pickle.PicklingError, TypeError, AttributeError):
                pickles[name] = pickle_for_page(self.namespace[name])
        return pickles

    def _store_variables(self, cell: Cell, names: set[str]) -> None:
        for node in ast.parse(cell.format_code(cell.initial_text)).body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                cell.definitions[node.name] = ast.unparse(node)
        pickles = self._pickle_variables(names - set(cell.definitions))
        with hide_heavy_modules():
            for name, content in pickles.items():
                with suppress(ImportError):
                    pickle.loads(content)
                    cell.pickles[name] = content

    def _find_obstacle(self, index: int, uses_pandas: bool) -> str | None:
        """Run the cell as a page would. Return why it does not work there, or None."""
        cell, namespace = self.page.cells[index], create_namespace()
        graph = self.page.build_graph(self.answers)
        with hide_heavy_modules(), use_session(Session()):
            outputs = self.page.compute_result(graph, index, self.answers, namespace)["outputs"]
        for output in outputs:
            if output["output_type"] == "error":
                return "\n".join(output["traceback"])
        # A page has an array in place of a pandas column, and some methods differ, such as std.
        if uses_pandas and not cell.exercise:
            expected = _list_texts(self.lesson.solved_outputs[cell.id])
            if _list_texts(outputs)[: len(expected)] != expected or any(
                _is_different(namespace.get(name), self.namespace[name]) for name in cell.pickles
            ):
                return "It gives another result with an array in place of a pandas column."
        return None

    def _record_explorer(self, cell: Cell, explorer: Explorer) -> None:
        """Store the arguments of the cell's last call, from which a page creates the explorer."""
        statement = ast.parse(cell.initial_text).body[-1]
        if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)):
            sys.exit(f"{self.lesson.name}: end this cell with a call:\n{cell.initial_text}")
        statement.value.func = ast.Name("record_call")
        recorder = {"record_call": lambda *args, **kwargs: (type(explorer), args, kwargs)}
        call = eval(ast.unparse(statement), self.namespace | recorder)
        self.page.explorer_calls[cell.key] = pickle_for_page(call)
        self.lesson.stills[cell.id] = explorer.still().html()


def create_page_cell(notebook_cell: NotebookNode) -> Cell:
    """Choose the cell's control: buttons for a choice, a field for numbers, or else an editor."""
    source = notebook_cell.source
    name = get_exercise_name(notebook_cell)
    if not name:
        return Cell(notebook_cell.id, source)
    exercise = get_exercise(name)
    *statements, last = ast.parse(source).body
    check_call: Any = last  # check("name", variable)
    text = "\n".join(source.splitlines()[: last.lineno - 1]).strip()
    cell = Cell(notebook_cell.id, text, "editor", name, check_call.value.args[1].id)
    is_placeholder = list(map(ast.unparse, statements)) == [f"{cell.variable} = ..."]
    if isinstance(exercise, Choice):
        cell.control, cell.initial_text = "buttons", ""
    elif is_placeholder and not isinstance(exercise, Code):
        cell.control, cell.initial_text = "field", ""
        cell.value_count = int(np.size(exercise.answer))
    return cell


def format_correct_answer(cell: Cell) -> str:
    """Return what to put in the control of an exercise's cell."""
    exercise = get_exercise(cell.exercise)
    if isinstance(exercise, Choice):
        return str(exercise.answer)
    if cell.control == "field":
        return exercise.format_answer()
    return exercise.format_assignment(cell.variable)


def _drop_unused_values(page: LessonPage) -> None:
    graph = DependencyGraph(page.cells, {})
    used = {
        (name, writer)
        for cell, writers in zip(page.cells, graph.writers, strict=True)
        if cell.control
        for name, writer in writers.items()
    }
    for index, cell in enumerate(page.cells):
        cell.pickles = {
            name: content
            for name, content in cell.pickles.items()
            if len(content) <= MAX_UNUSED_BYTES
            or ((name, index) in used and (len(content) <= MAX_USED_BYTES or not cell.control))
        }


def _list_texts(outputs: list[Output]) -> list[str]:
    return [output.get("text") or output["data"].get("text/plain", "") for output in outputs]


def _is_pandas_column(value: object) -> bool:
    return isinstance(value, pd.Series | pd.Index)


def _is_different(actual: Any, expected: Any) -> bool:
    """Return True if `expected` holds floats, and `actual` does not hold the same."""
    if not isinstance(expected, np.ndarray | pd.Series | float):
        return False
    actual, expected = np.asarray(actual), np.asarray(expected)
    return expected.dtype == float and not (
        actual.shape == expected.shape and np.allclose(actual, expected, atol=0, equal_nan=True)
    )


class PagePickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            return import_module, (value.__name__,)
        if _is_pandas_column(value):
            return value.to_numpy(copy=True).__reduce__()
        if isinstance(value, Artist | pd.DataFrame):  # slow to pickle, and of no use in a page
            raise pickle.PicklingError
        return NotImplemented


def pickle_for_page(value: object) -> bytes:
    file = io.BytesIO()
    PagePickler(file, protocol=5).dump(value)
    return file.getvalue()


@contextmanager
def hide_heavy_modules() -> Iterator[None]:
    """Make the import of a module that a page lacks raise ModuleNotFoundError, as it does there."""
    names = [name for name in {*sys.modules, *HEAVY_MODULES} if not is_page_module(name)]
    hidden = {name: sys.modules[name] for name in names if name in sys.modules}
    # `from gdlab import plots` looks for an attribute before it looks in sys.modules.
    attributes = {name: value for name, value in vars(gdlab).items() if f"gdlab.{name}" in hidden}
    for name in attributes:
        delattr(gdlab, name)
    sys.modules.update(dict.fromkeys(names))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in names:
            del sys.modules[name]
        sys.modules.update(hidden)
        vars(gdlab).update(attributes)
