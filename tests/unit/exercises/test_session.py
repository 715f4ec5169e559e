"""Recording attempts: the log, the outputs' metadata, restarts, and cells that are run again."""

import json
import sys

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook, new_output

import gd
from gdlab.display import use_frontend
from gdlab.exercises import (
    LOG_NAME,
    AttemptRecord,
    Session,
    check,
    describe_mistake,
    get_session,
    practice,
    read_attempt_log,
    read_cell_records,
    source,
    use_session,
)
from paths import FIXTURES


@pytest.fixture
def log(tmp_path):
    (tmp_path / LOG_NAME).touch()
    return tmp_path / LOG_NAME


def get_names(keys):
    return [key.name for key in keys]


def test_nothing_is_written_where_there_is_no_log(tmp_path, log, monkeypatch):
    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path / "other")
    check("chain_rule_by_hand", 14), practice().solution()
    assert not list((tmp_path / "other").iterdir()) and log.read_bytes() == b""


def test_each_attempt_is_appended_and_a_blank_is_not(log):
    for answer in (..., 14, 1234):
        check("chain_rule_by_hand", answer)
    before = log.read_bytes()
    check("chain_rule_by_hand", 70)
    assert log.read_bytes().startswith(before)
    records = read_attempt_log(log.read_bytes())
    assert [(each.status, each.mistake, each.state) for each in records] == [
        ("mistake", "inside_forgotten", "tried"),
        ("wrong", None, "tried"),
        ("correct", None, "done"),
    ]
    assert json.loads(before.splitlines()[0])["version"] == 3 and records[0].time


@pytest.mark.parametrize(
    "damage",
    [b'{"version": 3, "exer', b"\xff\x00\n", b"[]\n", b'{"exercise": 1, "status": "wrong"}\n'],
)
def test_a_damaged_line_loses_no_other(log, damage):
    check("chain_rule_by_hand", 14)
    log.write_bytes(log.read_bytes() + damage)
    check("chain_rule_by_hand", 70)
    assert [each.state for each in read_attempt_log(log.read_bytes())] == ["tried", "done"]


def test_a_log_that_cannot_be_written_is_reported_and_the_verdict_stands(log, monkeypatch, capsys):
    def refuse(path, record):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("gdlab.exercises.session.append_attempt", refuse)
    assert check("chain_rule_by_hand", 70).passed and "No space" in capsys.readouterr().err


def test_history_survives_a_restart_through_the_log_alone(log):
    check("chain_rule_by_hand", 14)
    with use_session(Session()):
        assert get_names(check("chain_rule_by_hand", 70).earlier) == ["inside_forgotten"]
        assert practice().name == "chain_rule_by_hand"


@pytest.mark.parametrize("editor", ["jupyter", "vscode"])
def test_history_survives_through_the_open_notebook_alone(editor, tmp_path, monkeypatch):
    check("chain_rule_by_hand", 14)
    data, metadata = check("chain_rule_by_hand", 5)._repr_mimebundle_()
    cell = new_code_cell(outputs=[new_output("display_data", data, metadata=metadata)])
    nbformat.write(new_notebook(cells=[cell]), path := tmp_path / "lesson.ipynb")
    if editor == "jupyter":
        monkeypatch.setenv("JPY_SESSION_NAME", str(path))
    else:
        monkeypatch.setattr(sys.modules["__main__"], "__vsc_ipynb_file__", str(path), raising=False)
    with use_session(Session()):
        earlier = check("chain_rule_by_hand", 70).earlier
    assert get_names(earlier) == ["inside_forgotten", "outside_forgotten"]


def test_the_log_beside_the_notebook_is_used_after_a_change_of_directory(log, monkeypatch):
    monkeypatch.setenv("JPY_SESSION_NAME", str(log.with_name("03.ipynb")))
    monkeypatch.chdir(log.parent.parent)
    check("chain_rule_by_hand", 70)
    assert [each.notebook for each in read_attempt_log(log.read_bytes())] == ["03.ipynb"]


def test_other_notebooks_choose_the_question_and_damaged_ones_are_skipped(tmp_path):
    record = {"version": 2, "exercise": "step", "status": "mistake", "mistake": "uphill"}
    cell = new_code_cell(outputs=[new_output("display_data", {}, metadata={"gdlab": record})])
    nbformat.write(new_notebook(cells=[cell]), tmp_path / "lesson.ipynb")
    (tmp_path / "damaged.ipynb").write_text('{"cells": [1')
    assert practice().name == "step_by_hand"


def test_every_released_format_2_record_is_read():
    paths = (FIXTURES / "format2").rglob("*.ipynb")
    cells = [cell for path in paths for cell in json.loads(path.read_bytes())["cells"]]
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    records = [record for cell in cells for record in read_cell_records(cell)]
    assert len(records) == sum("gdlab" in each.get("metadata", {}) for each in outputs) > 50
    assert all(AttemptRecord.from_json(each.to_json()) == each for each in records)


def test_a_renamed_mistake_is_read_under_its_new_name():
    saved = {"exercise": "worst_row", "status": "mistake", "mistake": "never_updated"}
    (key,) = AttemptRecord.from_json(saved | {"earlier": [saved]}).mistakes
    assert key.name == "variable_not_updated" and describe_mistake(key)
    session = Session({"worst_row": [["never_updated", None]], "step": [["no_mean", "gradient"]]})
    assert session.export_mistakes() == {
        "worst_row": [["variable_not_updated", None]],
        "step": [["no_mean", "gradient"]],
    }


def test_source_shows_the_code_under_the_decorator():
    assert "def cost(" in source(gd.cost).code and "r**2" in source(gd.cost).code


class FakeFrontend:
    def __init__(self):
        self.callbacks = []
        self.call_after_cell = self.callbacks.append

    def show(self, bundle, metadata=None):
        pass

    def run_cell(self, cell):
        with use_frontend(self):
            result = cell()
            while self.callbacks:
                self.callbacks.pop()()
        return result


@pytest.mark.slow
def test_run_all_does_not_hold_an_old_answer_against_new_numbers():
    run_cell = FakeFrontend().run_cell
    for _ in range(15):
        first = run_cell(lambda: practice("cost_by_hand"))
        assert run_cell(lambda: practice("cost_by_hand")) == first
        assert run_cell(lambda q=first: q.check(q.answer)).passed
        second = run_cell(lambda: practice("cost_by_hand"))
        for _ in range(2):
            assert run_cell(lambda q=second, a=first.answer: q.check(a)).status == "not attempted"
        run_cell(lambda q=second: q.check(q.answer))
    assert not any(record.mistakes for record in get_session().records)
    assert len({*run_cell(lambda: [practice(), practice()])}) == 2


def test_a_left_over_solution_call_waits_for_an_attempt_at_the_retake(log):
    def run_test_cell(seed, answer):
        def cell():
            question = practice("cost_by_hand", seed)
            question.check(answer)
            return question.solution()

        return FakeFrontend().run_cell(cell).code

    assert run_test_cell(1, ...) and run_test_cell(1, 99)
    with use_session(Session()):
        assert [run_test_cell(2, answer) for answer in (..., 99, 99)] == [""] * 3
        assert run_test_cell(2, 98)


def run_in_new_kernel(directory, *sources):
    setup = "from gdlab.exercises import check, hint, practice"
    notebook = new_notebook(cells=[new_code_cell(each) for each in [setup, *sources]])
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": directory}}).execute()
    return notebook.cells[1:]


@pytest.mark.slow
def test_a_kernel_records_whatever_else_the_cell_does(tmp_path, log):
    call = 'check("chain_rule_by_hand", {})'.format
    test_cell = "question = practice('cost_by_hand', seed=1)\nquestion.check(99)\nquestion.hint()"
    cells = run_in_new_kernel(
        tmp_path,
        f"{call(14)}\nhint('chain_rule_by_hand')",
        f"print({call(5)})",
        f"verdict = {call(70)}",
        call(70),
        test_cell,
        "practice('step_by_hand')",
    )
    records = [read_cell_records(cell) for cell in cells]
    assert [len(each) for each in records] == [1, 1, 1, 1, 2, 1]
    assert [len(each[0].earlier) for each in records[:4]] == [0, 1, 2, 2]
    for cell in (cells[0], cells[4]):
        verdict, hint = (output.data["text/plain"] for output in cell.outputs[-2:])
        assert "Not yet" in verdict and "Hint 1" in hint
    assert "question =" in cells[5].outputs[-1].data["text/plain"]
    logged = read_attempt_log(log.read_bytes())
    assert [(each.state, each.seed, each.kept_for) for each in logged[3:5]] == [
        ("done", None, None),
        ("tried", 1, None),
    ]
    (restarted,) = run_in_new_kernel(tmp_path, "question = practice('step_by_hand')")
    assert read_cell_records(restarted)[0].seed == records[5][0].seed
