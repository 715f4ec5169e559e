"""The cells and explorers of one page. Its public methods are the requests that a page can make.

Each request carries all that the learner has typed, and each run starts from the lesson's own
variables. So Stop can terminate Python at any moment, and nothing is lost.
"""

import pickle
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from typing import Any

from gdlab.widgets import Explorer
from tools.site.runtime.cell import Cell, SavedCell, SavedCells
from tools.site.runtime.dependencies import DependencyGraph
from tools.site.runtime.execution import (
    Namespace,
    OutputCapture,
    create_error_output,
    create_namespace,
    evaluate_source,
    execute_cell,
)
from tools.site.runtime.markup import Output, render_explorer, render_outputs

type Response = dict[str, Any]  # JSON

UNAVAILABLE_VARIABLE = "It needs a library that this page lacks. Download the course to use it."
UNAVAILABLE_MODULE = (
    "This page has only numpy and Python's standard library. Remove the lines that use it."
)


@dataclass
class Page:
    cells: list[Cell] = field(default_factory=list)  # every code cell, in the lesson's order
    explorer_calls: dict[str, bytes] = field(default_factory=dict)  # class, args and kwargs
    explorers: dict[str, Explorer] = field(default_factory=dict)
    send_progress: Callable[[str], None] | None = None

    def run_cell(self, key: str, saved: SavedCells) -> Response:
        """Run a cell after the earlier ones that it needs.

        Return the `result` to save for it, and the `inputKeys` of every cell.
        """
        graph, index = self.build_graph(saved), self.find_index(key)
        result = self.compute_result(graph, index, saved, self.create_namespace(saved))
        input_keys = {cell.key: graph.list_input_keys(i) for i, cell in enumerate(self.cells)}
        return {"result": result, "inputKeys": input_keys}

    def update_explorer(
        self, key: str, events: list[dict[str, Any]], saved: SavedCells | None = None
    ) -> Response:
        """Pass `events` to an explorer. With `saved`, create it anew first."""
        if saved is not None:
            self.explorers[key] = self.create_explorer(key, saved)
        return self.explorers[key].respond(events)

    def create_explorer(self, key: str, saved: SavedCells) -> Explorer:
        """Create the lesson's explorer, or the one that the cell gave when it last ran."""
        if "ran" not in saved.get(key, {}):
            explorer_class, args, kwargs = pickle.loads(self.explorer_calls[key])
            explorer: Explorer = explorer_class(*args, **kwargs)
            return explorer
        edits = saved[key].get("inputs", {}) | {key: saved[key]["ran"]}
        graph, index = DependencyGraph(self.cells, edits), self.find_index(key)
        namespace = self.create_namespace(saved)
        last_value = self._execute(graph, index, saved, namespace, OutputCapture())
        if last_value is None:
            raise ValueError(f"The cell {key!r} does not end in an explorer.")
        return last_value

    def create_namespace(self, saved: SavedCells) -> Namespace:
        return create_namespace()

    def find_index(self, key: str) -> int:
        return [cell.key for cell in self.cells].index(key)

    def build_graph(self, saved: SavedCells) -> DependencyGraph:
        edits = {key: entry["text"] for key, entry in saved.items() if "text" in entry}
        return DependencyGraph(self.cells, edits)

    def compute_result(
        self, graph: DependencyGraph, index: int, saved: SavedCells, namespace: Namespace
    ) -> SavedCell:
        """Run the cell at `index` in `namespace`, and turn an exception into an output."""
        capture, explorer = OutputCapture(self._report_progress), None
        try:
            explorer = self._execute(graph, index, saved, namespace, capture)
            outputs = capture.outputs
        except (Exception, SystemExit) as error:
            outputs = [*capture.outputs, self.describe_error(error, graph, index)]
        html = render_outputs(outputs)
        if explorer is not None:
            still = explorer.still()
            html += render_explorer(self.cells[index].key, still.html())
            capture.display(still)
        return {
            "ran": graph.texts[index],
            "inputs": self.collect_inputs(graph, index),
            "html": html,
            "outputs": capture.outputs if explorer is not None else outputs,
        }

    def collect_inputs(self, graph: DependencyGraph, index: int) -> dict[str, str]:
        edited = filter(graph.is_edited, sorted(graph.ancestors[index]))
        return {self.cells[ancestor].key: graph.texts[ancestor] for ancestor in edited}

    def describe_error(self, error: BaseException, graph: DependencyGraph, index: int) -> Output:
        if isinstance(error, NameError) and error.name in graph.writers[index]:
            if self.cells[graph.writers[index][error.name]].control is None:
                error.add_note(UNAVAILABLE_VARIABLE)
        elif isinstance(error, ModuleNotFoundError):
            error.name = None  # or formatting it would try to import the parent package
            error.__notes__ = [UNAVAILABLE_MODULE]  # replaces Pyodide's advice, which fails here
        return create_error_output(error, {cell.title for cell in self.cells})

    def run_prerequisite(
        self, graph: DependencyGraph, index: int, saved: SavedCells, namespace: Namespace
    ) -> None:
        """Run an earlier cell without a frontend, so that `watch` neither draws nor pauses."""
        cell = self.cells[index]
        with redirect_stdout(OutputCapture()):
            evaluate_source(cell.format_code(graph.texts[index]), cell.title, namespace)

    def _execute(
        self,
        graph: DependencyGraph,
        index: int,
        saved: SavedCells,
        namespace: Namespace,
        capture: OutputCapture,
    ) -> Explorer | None:
        origins: dict[str, int] = {}  # the cell whose value of each name is in `namespace`
        for prerequisite in graph.find_prerequisites(index):
            self._load_variables(graph.writers[prerequisite], origins, namespace)
            self.run_prerequisite(graph, prerequisite, saved, namespace)
            origins |= dict.fromkeys(graph.written[prerequisite], prerequisite)
        self._load_variables(graph.writers[index], origins, namespace)
        for name, writer in sorted(origins.items()):
            if name in self.cells[writer].pickles and _is_outdated(graph, writer):
                capture.write(
                    f"`{name}` keeps its value from the lesson and ignores your changes, because "
                    "the cell that computes it cannot run on this page.\n"
                )
        cell, text = self.cells[index], graph.texts[index]
        cell.check_readable(text)
        return execute_cell(cell.format_source(text), cell.title, namespace, capture)

    def _load_variables(
        self, writers: Mapping[str, int], origins: dict[str, int], namespace: Namespace
    ) -> None:
        """Put the stored value of each name in `writers` into `namespace`, unless it is there."""
        missing = {name: writer for name, writer in writers.items() if origins.get(name) != writer}
        origins |= missing
        for name, writer in missing.items():
            namespace.pop(name, None)
            if name in self.cells[writer].pickles:
                namespace[name] = pickle.loads(self.cells[writer].pickles[name])
        for writer in sorted(set(missing.values())):  # in order, for base classes and defaults
            for name, source in self.cells[writer].definitions.items():
                if missing.get(name) == writer:
                    evaluate_source(source, f"The lesson's {name}", namespace)

    def _report_progress(self, outputs: list[Output]) -> None:
        if self.send_progress:
            self.send_progress(render_outputs(outputs))


def _is_outdated(graph: DependencyGraph, index: int) -> bool:
    return graph.cells[index].control is None and graph.is_changed(index)
