import os
import re
import subprocess
import sys

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from coursework import (
    FORMAT_1,
    FORMAT_2,
    LESSON_4,
    LESSON_9,
    answer_exercise,
    create_verdict_output,
    find_exercise_cell,
    read_old_lesson,
    save_notebook,
)
from gdlab.course import copy_lessons, progress
from gdlab.exercises import EXERCISES, LOG_NAME


def read_states(directory, name=LESSON_4):
    return progress(directory).notebooks[name].states


@pytest.mark.parametrize("edition", ["format 1", "today's", "solved"])
@pytest.mark.slow
def test_in_untouched_lessons_all_is_open(tmp_path, edition):
    if edition == "format 1":
        for number, path in enumerate(FORMAT_1):
            save_notebook(read_old_lesson(number), tmp_path / path.name)
    else:
        copy_lessons(tmp_path, solved=edition == "solved")
    result = progress(tmp_path)
    assert {state for each in result.notebooks.values() for state in each.states.values()} == {
        "open"
    }
    assert result.next()[0] == FORMAT_1[0].name and not result.mistakes()


@pytest.mark.parametrize("format_1", [True, False])
def test_done_tried_and_open(tmp_path, format_1):
    notebook = answer_exercise(read_old_lesson(4), "step_by_hand", [-0.1, 2.7], format_1=format_1)
    answer_exercise(notebook, "gradient", lambda X, y, theta: theta**2, format_1=format_1)
    find_exercise_cell(
        notebook, "step"
    ).source = 'def my_step(\ncheck("step", my_step)'  # never run
    save_notebook(notebook, tmp_path / LESSON_4)
    expected = {"step_by_hand": "done", "gradient": "tried", "step": "tried", "history": "open"}
    assert read_states(tmp_path) == expected
    assert (
        f'href="{os.path.relpath(tmp_path)}'.replace("\\", "/") in progress(tmp_path)._repr_html_()
    )
    assert f"Next: gradient in {tmp_path / LESSON_4}" in repr(progress(tmp_path))


def test_format_1_words_give_the_mistake_and_where_it_belongs(tmp_path):
    notebook = read_old_lesson(4)
    find_exercise_cell(notebook, "step").outputs[0].data["text/plain"] = [
        "✗ Not yet. Your gradient is 7 times too large, and there are 7 rows: you summed ",
        "where the formula averages.\n",
        "It is off by a constant factor as well.",
    ]
    save_notebook(notebook, tmp_path / LESSON_4)
    assert progress(tmp_path).mistakes() == [("gradient", "no_mean")]


def test_earlier_attempts_count_and_the_recurring_mistake_comes_first(tmp_path):
    notebook = answer_exercise(
        read_old_lesson(4), "step_by_hand", [-0.1, 2.7], ["uphill", "no_mean"]
    )
    answer_exercise(notebook, "step", EXERCISES["step"].answer, ["uphill", "rate_twice"])
    save_notebook(notebook, tmp_path / LESSON_4)
    assert [name for _, name in progress(tmp_path).mistakes()] == [
        "uphill",
        "uphill",
        "rate_twice",
        "no_mean",
    ]
    assert re.search(r"first:\n- In `step` .also in `step_by_hand`", repr(progress(tmp_path)))


def test_practice_adds_mistakes_and_leaves_the_lessons_as_they_are(tmp_path):
    outputs = [
        create_verdict_output("step_by_hand", value, practice=True, seed=3)
        for value in ([0.1, 3.3], [-0.1, 2.7])
    ]
    save_notebook(new_notebook(cells=[new_code_cell(outputs=outputs)]), tmp_path / "Untitled.ipynb")
    save_notebook(read_old_lesson(4), tmp_path / LESSON_4)
    assert list(progress(tmp_path).notebooks) == [LESSON_4]
    assert progress(tmp_path).mistakes() == [("step_by_hand", "uphill")]


def test_next_follows_the_lesson_last_worked_in(tmp_path):
    save_notebook(read_old_lesson(1), tmp_path / FORMAT_1[1].name)
    save_notebook(answer_exercise(read_old_lesson(9), "cure_the_arch", "b"), tmp_path / LESSON_9)
    os.utime(tmp_path / LESSON_9, (1e9, 1e9))
    assert progress(tmp_path).next() == (LESSON_9, "slope_in_new_units")
    finished = new_notebook(
        cells=[new_code_cell(outputs=[create_verdict_output("step", EXERCISES["step"].answer)])]
    )
    save_notebook(finished, tmp_path / "00_finished.ipynb")
    assert progress(tmp_path).next()[0] == FORMAT_1[1].name


def test_odd_files_are_named_and_text_stays_text(tmp_path):
    notebook = read_old_lesson(4)
    notebook.cells[0].source = "# <img src=x>"
    save_notebook(notebook, tmp_path / LESSON_4)
    (tmp_path / "a&b.ipynb").write_bytes(b"{")
    html = progress(tmp_path)._repr_html_()
    assert "<img" not in html and "a&amp;b.ipynb is left out" in html


@pytest.mark.slow
def test_reading_does_not_load_nbformat(tmp_path):
    save_notebook(read_old_lesson(4), tmp_path / LESSON_4)
    code = "import sys, gdlab.cli; gdlab.cli.main(['--progress'])\n"
    code += "sys.exit('nbformat' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)


def test_a_directory_without_lessons(tmp_path):
    with pytest.raises(ValueError, match="No lesson"):
        progress(tmp_path)


@pytest.mark.parametrize("format_1", [True, False])
def test_saved_verdicts_survive_the_loss_of_their_outputs(tmp_path, format_1):
    notebook = answer_exercise(read_old_lesson(4), "step_by_hand", [-0.1, 2.7], format_1=format_1)
    answer_exercise(notebook, "gradient", lambda X, y, t: X.T @ (X @ t - y), ["sign_flipped"])
    save_notebook(notebook, tmp_path / LESSON_4)
    copy_lessons(tmp_path)
    before, log = progress(tmp_path), (tmp_path / LOG_NAME).read_bytes()
    copy_lessons(tmp_path)
    assert (tmp_path / LOG_NAME).read_bytes() == log
    save_notebook(read_old_lesson(4), tmp_path / LESSON_4)
    assert read_states(tmp_path) == before.notebooks[LESSON_4].states
    assert progress(tmp_path).mistakes() == before.mistakes() != []
    assert read_states(tmp_path)["step_by_hand"] == "done"


@pytest.mark.slow
def test_checks_count_without_a_saved_notebook_and_so_does_the_review_test(tmp_path):
    copy_lessons(tmp_path)
    code = """from gdlab.exercises import check, practice
check("step_by_hand", [0.1, 3.3])
print(check("step_by_hand", [-0.1, 2.7]))
for question in [practice("cost_by_hand", seed=5), practice("residuals_by_hand")]:
    question.check(question.answer)"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)
    states = progress(tmp_path).total.states
    assert {name for name in states if states[name] != "open"} == {
        "step_by_hand",
        "test_cost_by_hand",
    }
    assert read_states(tmp_path, FORMAT_2[14].name)["test_cost_by_hand"] == "done"
    assert progress(tmp_path).mistakes() == [("step_by_hand", "uphill")]


def test_the_review_test_counts_in_a_notebook_alone(tmp_path):
    notebook = read_old_lesson(14, FORMAT_2)
    cell = next(cell for cell in notebook.cells if 'practice("step_by_hand"' in cell.source)
    cell.outputs = [create_verdict_output("step_by_hand", [-0.1, 2.7], practice=True, seed=1)]
    save_notebook(notebook, tmp_path / "review.ipynb")
    states = read_states(tmp_path, "review.ipynb")
    assert [name for name in states if states[name] != "open"] == ["test_step_by_hand"]


@pytest.mark.slow
def test_a_solved_edition_gets_no_log(tmp_path):
    copy_lessons(tmp_path, solved=True)
    (tmp_path / "quickstart.ipynb").unlink()
    copy_lessons(tmp_path)
    assert not (tmp_path / LOG_NAME).exists()
