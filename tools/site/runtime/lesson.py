"""A lesson's page: exercises, practice questions and the notebook to download."""

import html
import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gdlab.exercises import (
    AttemptRecord,
    Paper,
    Question,
    Session,
    check,
    choose_question,
    read_cell_records,
    use_session,
)
from tools.site.runtime.cell import Cell, SavedCell, SavedCells
from tools.site.runtime.dependencies import DependencyGraph
from tools.site.runtime.execution import (
    Namespace,
    OutputCapture,
    create_display_output,
    create_namespace,
    evaluate_source,
)
from tools.site.runtime.markup import Output, render_hints, render_markdown, render_outputs
from tools.site.runtime.page import Page, Response

type SavedMistakes = dict[str, list[Any]]  # from Session.export_mistakes, for the whole course

NOT_CHECKED = "Run this cell to check this answer."


@dataclass
class LessonPage(Page):
    def run_cell(
        self, key: str, saved: SavedCells, mistakes: SavedMistakes | None = None
    ) -> Response:
        """Run a cell as Page does, and also return the learner's `mistakes` so far."""
        with use_session(Session(mistakes=mistakes or {})) as session:
            finished = {tuple(q) for entry in saved.values() for q in entry.get("finished", [])}
            for name, seed, kept_for in saved.get(key, {}).get("unfinished", []):
                if (name, seed) not in finished:  # a later cell may have answered it
                    Question(name, seed, kept_for=kept_for).remember()
            return super().run_cell(key, saved) | {"mistakes": session.export_mistakes()}

    def ask_question(self, key: str) -> Response:
        """Return the paper exercise `key` with new numbers."""
        question = choose_question(key)
        hints = render_hints(question.paper.hints, render_paper_solution(question.paper))
        return {"seed": question.seed, "question": html.escape(question.text), "hints": hints}

    def check_question(self, key: str, seed: int, text: str) -> Response:
        """Check `text` as the answer to the paper exercise `key` with the numbers of `seed`."""
        cell = replace(self.cells[self.find_index(key)], control="field")
        namespace, capture = create_namespace() | {"np": np}, OutputCapture()
        try:
            cell.check_readable(text)
            evaluate_source(cell.format_code(text), cell.title, namespace)
        except Exception:
            return {"html": render_outputs([_describe_unreadable_field(cell, text)])}
        with use_session(Session()):
            question = Question(key, seed)
            verdict = question.check(namespace[cell.variable])
        # This form has no `question` variable. Its hints are folded under it.
        message = verdict.message.replace(question.paper.format_call("hint"), "a hint")
        capture.display(replace(verdict, message=message))
        return {"html": render_outputs(capture.outputs)}

    def fill_notebook(self, text: str, saved: SavedCells, mistakes: SavedMistakes) -> str:
        """Return the notebook file `text` with the learner's code, results and mistakes in it."""
        notebook = json.loads(text)
        notebook_cells = {cell.get("id"): cell for cell in notebook["cells"]}
        graph = self.build_graph(saved)
        for index, cell in enumerate(self.cells):
            entry = saved.get(cell.key, {})
            if not cell.control or not (entry or cell.exercise in mistakes):
                continue
            if graph.is_edited(index):
                notebook_cells[cell.id]["source"] = cell.format_source(graph.texts[index])
            # As in JupyterLab, an edit of an earlier cell does not take a correct verdict away.
            is_current = self._is_current(graph, index, entry)
            is_passed = any(record.status == "correct" for record in read_cell_records(entry))
            is_kept = is_current or (is_passed and _has_run_text(entry, graph.texts[index]))
            outputs = _collect_history(entry)
            if cell.exercise in mistakes:
                with use_session(Session(mistakes=mistakes)):
                    record = check(cell.exercise, ...).to_record().to_json()
                outputs = [create_display_output({}, {"gdlab": record})]
            if is_kept:
                outputs += entry["outputs"]
            elif outputs:
                outputs[-1] = outputs[-1] | {"data": {"text/plain": NOT_CHECKED}}
            notebook_cells[cell.id]["outputs"] = outputs
        return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"

    def compute_result(
        self, graph: DependencyGraph, index: int, saved: SavedCells, namespace: Namespace
    ) -> SavedCell:
        result = super().compute_result(graph, index, saved, namespace)
        values = {name: namespace.get(name) for name in graph.written[index]}
        questions = {name: value for name, value in values.items() if isinstance(value, Question)}
        return result | {
            "history": _collect_history(saved.get(self.cells[index].key, {})),
            "questions": {name: (each.name, each.seed) for name, each in questions.items()},
            "finished": [
                (value.name, value.seed)
                for value in namespace.values()
                if isinstance(value, Question) and value.is_finished
            ],
            "unfinished": [
                (question.name, question.seed, question.kept_for)
                for question in questions.values()
                if not question.is_finished
            ],
        }

    def run_prerequisite(
        self, graph: DependencyGraph, index: int, saved: SavedCells, namespace: Namespace
    ) -> None:
        with use_session(Session()):  # running it again is not another attempt
            super().run_prerequisite(graph, index, saved, namespace)
        # `practice()` may have chosen a question other than the one that the page shows.
        entry = saved.get(self.cells[index].key, {})
        if self._is_current(graph, index, entry):
            for variable, (name, seed) in entry.get("questions", {}).items():
                namespace[variable] = Question(name, seed)

    def describe_error(self, error: BaseException, graph: DependencyGraph, index: int) -> Output:
        if self.cells[index].control == "field":
            return _describe_unreadable_field(self.cells[index], graph.texts[index])
        return super().describe_error(error, graph, index)

    def _is_current(self, graph: DependencyGraph, index: int, entry: SavedCell) -> bool:
        has_same_inputs = entry.get("inputs", {}) == self.collect_inputs(graph, index)
        return _has_run_text(entry, graph.texts[index]) and has_same_inputs


def render_paper_solution(paper: Paper) -> str:
    return render_markdown(f"`{paper.format_answer()}`\n\n{paper.why}")


def _has_run_text(entry: SavedCell, text: str) -> bool:
    return "ran" in entry and entry["ran"].strip() == text.strip()


def _collect_history(entry: SavedCell) -> list[Output]:
    """Return outputs that hold every mistake recorded in `entry`, and no verdict."""
    outputs = [*entry.get("history", []), *entry.get("outputs", [])]
    records: dict[str, AttemptRecord] = {}
    for record in read_cell_records({"outputs": outputs}):
        if record.mistakes:
            previous = records.get(record.exercise, record)
            earlier = tuple(previous.mistakes | record.mistakes)
            records[record.exercise] = replace(
                record, status="not attempted", mistake=None, message="", earlier=earlier
            )
    return [create_display_output({}, {"gdlab": each.to_json()}) for each in records.values()]


def _describe_unreadable_field(cell: Cell, text: str) -> Output:
    expected = "one number, such as -1.5 or 3/4"
    if cell.value_count > 1:
        expected = f"{cell.value_count} numbers with commas between them, such as -1.5, 3/4"
    message = f'"{text}" could not be read. Type {expected}.'
    return create_display_output({"text/plain": message})
