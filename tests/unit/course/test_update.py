import io
import json
import os
import random
import shutil
import subprocess
import sys
from contextlib import suppress

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_raw_cell

from coursework import (
    FORMAT_1,
    FORMAT_2,
    LESSON_4,
    LESSON_9,
    answer_exercise,
    find_exercise_cell,
    read_old_lesson,
    rewrite_lesson,
    save_notebook,
)
from gdlab import get_bundled_directory
from gdlab.cli import main
from gdlab.course import (
    add_manifest,
    format1,
    get_exercise_name,
    lessons,
    notebooks,
    progress,
    read_notebook_progress,
    records,
    render_lesson_copy,
    update,
)
from gdlab.course.merge import EDIT_NOTE, RESTORE_COMMENT, SAVE_COMMENT
from gdlab.course.notebooks import hash_cell
from paths import FIXTURES

MY_FILE = 'path = "flats.csv"\ntarget = "price"\nfeatures = ["area"]\n'
MY_FILE += "table, y = read_xy(path, target, features)"


@pytest.fixture
def directory(tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path / "runtime"))
    (tmp_path / "mine").mkdir()
    return tmp_path / "mine"


@pytest.fixture
def install_release(tmp_path, monkeypatch):
    """Make these notebooks, by lesson number, the course that is installed."""
    shutil.copytree(
        get_bundled_directory("docs"), tmp_path / "docs", ignore=shutil.ignore_patterns("pictures")
    )
    for module in (lessons, notebooks):
        monkeypatch.setattr(module, "get_bundled_directory", lambda name: tmp_path / name)
    for module, name in [(records, "locate_exercises"), (format1, "collect_published_hashes")]:
        monkeypatch.setattr(module, name, getattr(module, name).__wrapped__)  # without the cache

    def install(release):
        for number, notebook in release.items():
            save_notebook(notebook, tmp_path / "notebooks" / FORMAT_1[number].name)
        return release

    return install


@pytest.fixture
def run_gdlab(directory, capsys):
    def run_command(*options):
        main([str(directory), "--copy-only", *options])
        return capsys.readouterr().out

    return run_command


def read_sources(notebook):
    notebook = notebook if isinstance(notebook, dict) else nbformat.read(notebook, 4)
    return [cell.source for cell in notebook.cells]


def snapshot_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_the_released_hashes_describe_the_released_lessons():
    for path in FORMAT_1:
        cells = nbformat.read(path, 4).cells
        assert format1.list_released_hashes(path.name)[0] == {
            cell.id: hash_cell(cell) for cell in cells
        }
        exercise_ids = {cell.id for cell in cells if get_exercise_name(cell)}
        assert set(format1.SOLUTION_HASHES.get(path.name, {})) == exercise_ids
    for path in FORMAT_2:
        saved = json.loads(path.read_bytes())["metadata"]["gdlab"]["cells"]
        assert saved in format1.list_released_hashes(path.name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("release", "dropped_keys"),
    [(FORMAT_1, []), (FORMAT_2, []), (FORMAT_2, ["metadata"]), (FORMAT_2, ["nbformat"])],
    ids=["format 1", "format 2", "no manifest", "no nbformat key"],
)
def test_lessons_that_were_only_run_become_todays_lessons(
    directory, run_gdlab, release, dropped_keys
):
    for path in release:
        notebook = json.loads(path.read_bytes())
        notebook["cells"].append(new_code_cell(""))  # as Shift + Enter leaves at the end
        for cell in notebook["cells"]:
            cell["source"] = "".join(cell["source"]).replace("\n", "\r\n") + "\n"
        notebook = {key: value for key, value in notebook.items() if key not in dropped_keys}
        (directory / path.name).write_text(json.dumps(notebook))
    assert "yours" not in run_gdlab("--update")
    for lesson in lessons.list_lessons():
        cells = json.loads((directory / lesson.name).read_bytes())["cells"]
        expected = json.loads(render_lesson_copy(lesson))["metadata"]["gdlab"]["cells"]
        assert {
            cell["id"]: hash_cell(cell) for cell in cells if "".join(cell["source"]).strip()
        } == expected
    assert "newer text" not in run_gdlab()


def test_a_current_lesson_without_its_manifest_is_not_outdated(directory, run_gdlab):
    run_gdlab()
    notebook = answer_exercise(nbformat.read(directory / LESSON_4, 4), "step_by_hand", [1, 2])
    del notebook.metadata["gdlab"]
    save_notebook(notebook, directory / LESSON_4)
    assert "no newer text" in run_gdlab("--update")


@pytest.mark.parametrize("has_manifest", [True, False])
@pytest.mark.parametrize("fixture", ["format2", "format3"])
def test_a_worked_lesson_is_read_and_updated_whole(
    directory, install_release, run_gdlab, fixture, has_manifest
):
    saved = FIXTURES / fixture / FORMAT_1[1].name
    notebook = nbformat.read(saved, 4)
    published = notebook.metadata.gdlab.cells
    own_sources = [
        cell.source for cell in notebook.cells if hash_cell(cell) != published.get(cell.id)
    ]
    if not has_manifest:
        del notebook.metadata["gdlab"]
    copy = save_notebook(notebook, directory / saved.name)
    lesson = nbformat.read(get_bundled_directory("notebooks") / saved.name, 4)
    install_release({1: rewrite_lesson(lesson, 0)})  # the version number stays the same
    assert "with 2 answers and 1 other cell of yours" in run_gdlab("--update")
    assert [text for text in read_sources(copy) if text not in read_sources(lesson)] == own_sources
    assert len(read_sources(copy)) == len(lesson.cells) + 1
    for path in (saved, copy):
        found = read_notebook_progress(io.BytesIO(path.read_bytes()))
        assert list(found.states.values()) == ["done", "open", "tried"]
        assert ("residuals_by_hand", "sign_flipped") in found.mistakes


def test_a_format_3_log_counts_without_the_notebooks_outputs(directory, run_gdlab):
    shutil.copy(FIXTURES / "format3" / "gdlab-attempts.jsonl", directory)
    run_gdlab()
    result = progress(directory)
    assert list(result.notebooks[FORMAT_1[1].name].states.values()) == ["done", "open", "tried"]
    assert ("residuals_by_hand", "sign_flipped") in result.mistakes()


def test_a_plain_start_tells_of_newer_text_and_changes_nothing(
    directory, install_release, run_gdlab
):
    shutil.copy(FORMAT_1[4], directory)
    install_release({4: read_old_lesson(4)})
    assert "newer text" not in run_gdlab()
    install_release({4: rewrite_lesson(read_old_lesson(4), 0)})
    before = snapshot_files(directory)
    assert "newer text for 1 " in run_gdlab() and snapshot_files(directory) == before


@pytest.mark.parametrize("number", [0, 4, 9])
def test_no_work_is_lost_and_no_old_text_stays_through_three_editions(
    directory, install_release, run_gdlab, number
):
    rng, path = random.Random(number), directory / FORMAT_1[number].name
    save_notebook(read_old_lesson(number), path)
    for edition in range(3):
        notebook = nbformat.read(path, 4)
        for cell in notebook.cells:
            if rng.random() < (0.5 if get_exercise_name(cell) else 0.08):
                cell.source = f"# mine {rng.random()}\n{cell.source}"
        for _ in range(6):
            new = rng.choice([new_code_cell, new_markdown_cell, new_raw_cell])
            cell = new(f"print(X, y)  # mine {rng.random()}")
            notebook.cells.insert(rng.randint(0, len(notebook.cells)), cell)
        notebook.cells.pop(rng.randrange(len(notebook.cells)))
        before = save_notebook(notebook, path).read_bytes()
        new = install_release({number: rewrite_lesson(read_old_lesson(number), edition)})[number]
        run_gdlab("--update")

        assert (directory / f"before-update/{path.stem}_{edition + 1}.ipynb").read_bytes() == before
        merged = json.loads(path.read_bytes())
        assert len({cell["id"] for cell in merged["cells"]}) == len(merged["cells"])
        nbformat.validate(merged)
        after = read_sources(path)
        mine = [text for text in after if "# mine" in text]
        assert sorted(mine) == sorted(text for text in read_sources(notebook) if "# mine" in text)
        notes = (EDIT_NOTE, "*Your next cell", SAVE_COMMENT, RESTORE_COMMENT)
        ours = [text for text in after if text not in mine and not text.startswith(notes)]
        missing = [text for text in read_sources(new) if text not in ours]
        assert ours == [text for text in read_sources(new) if text not in missing]
        assert all('check("' in text or any(text in each for each in mine) for text in missing)
        settled = snapshot_files(directory)
        assert "updated" not in run_gdlab("--update") and snapshot_files(directory) == settled


@pytest.mark.parametrize("format_1", [True, False])
def test_answers_replace_the_blanks_with_their_verdicts(
    directory, install_release, run_gdlab, format_1
):
    notebook = answer_exercise(read_old_lesson(4), "step_by_hand", [0.1, 3.3], format_1=format_1)
    cell = find_exercise_cell(notebook, "step")
    cell.source = 'def my_step(X, y, theta, lr):\n    return helper(X)\n\n\ncheck("step", my_step)'
    notebook.cells.insert(notebook.cells.index(cell), new_code_cell("helper = len"))
    notebook.metadata.authors = [{"name": "Ana"}]
    save_notebook(notebook, directory / LESSON_4)
    new = read_old_lesson(4)
    new.cells.insert(12, new.cells.pop(19))  # the exercises change places
    install_release({4: rewrite_lesson(new, 1)})
    before = progress(directory)
    assert "with 2 answers and 1 other cell of yours" in run_gdlab("--update")
    merged = nbformat.read(directory / LESSON_4, 4)
    assert read_sources(merged)[read_sources(merged).index(cell.source) - 1] == "helper = len"
    assert len(merged.cells) == len(new.cells) + 1 and merged.metadata.authors[0].name == "Ana"
    after = progress(directory)
    assert after.notebooks[LESSON_4].states == before.notebooks[LESSON_4].states
    assert after.mistakes() == [("step_by_hand", "uphill")]


def test_mistakes_survive_when_the_dots_were_put_back(directory, install_release, run_gdlab):
    notebook = read_old_lesson(4)
    blank = find_exercise_cell(notebook, "step_by_hand").source
    save_notebook(
        answer_exercise(notebook, "step_by_hand", ..., ["uphill"], source=blank),
        directory / LESSON_4,
    )
    new = install_release({4: rewrite_lesson(read_old_lesson(4), 2)})[4]
    run_gdlab("--update")
    assert read_sources(directory / LESSON_4) == read_sources(new)
    assert progress(directory).mistakes() == [("step_by_hand", "uphill")]


@pytest.mark.slow
def test_their_own_file_still_counts_after_each_update(directory, install_release, run_gdlab):
    notebook = read_old_lesson(9)
    notebook.cells[3].source = MY_FILE
    save_notebook(notebook, directory / LESSON_9)
    for edition in range(4):
        new = read_old_lesson(9)
        new.cells[3].metadata.tags = ["settings"]
        new.cells[3].source += "\nlen(table)" * edition
        new.cells[0].source += "!"
        install_release({9: new})
        run_gdlab("--update")
        after = read_sources(directory / LESSON_9)
        readers = [text for text in after if "= read_xy(" in text]
        assert readers[-1] == MY_FILE and not any(SAVE_COMMENT in text for text in after)
        assert after.count(EDIT_NOTE) == len(readers) - 1 == min(edition, 1)


def create_lesson(*texts):
    """Return a lesson of code cells. A cell's id is its text's first letter."""
    notebook = new_notebook(cells=[new_code_cell(text, id=text[0]) for text in texts])
    add_manifest(notebook)
    return notebook


BLANK, ANSWER = 'a = ...\ncheck("step", a)', 'a = x\ncheck("step", a)'
RENAMED = 'b = ...\ncheck("step", b)'


@pytest.mark.parametrize(
    ("theirs", "new", "expected", "warning"),
    [
        (["x = 1", "+x", "z = 2", BLANK], ["z = 2", "x = 3"], ["z = 2", "x = 3", "+x"], ""),
        (["x = 1", "+x", "z = 2", BLANK], ["z = 2"], ["raw +x", "z = 2"], "'+x' uses x"),
        (["x = 1", "z = 2", ANSWER], ["z = 2"], ["z = 2", f"raw {ANSWER}"], "kept as text"),
        (["x = 1", "z = x", BLANK], ["x = 2", "z = 3"], ["x = 2", "z = 3", "raw z = x"], "uses x"),
        (["x = 1", "z = 5", BLANK], ["x = 2", "z = 2"], ["x = 2", "z = 5"], ""),
        (["x = 1", "z = 2", ANSWER], ["z = 2", BLANK], ["z = 2", ANSWER], "step uses x"),
        (
            ["x = 1", "z = 2", ANSWER],
            ["x = 1", RENAMED, "-b"],
            ["x = 1", RENAMED, ANSWER, "-b"],
            "",
        ),
    ],
    ids=["later", "no variable", "no exercise", "changed", "unchanged", "answer", "renamed"],
)
def test_cell_placement(directory, install_release, run_gdlab, theirs, new, expected, warning):
    notebook = create_lesson("x = 1", "z = 2", BLANK)
    for index, text in enumerate(theirs):
        if text.startswith("+"):
            notebook.cells.insert(index, new_code_cell())
        notebook.cells[index].source = text
    save_notebook(notebook, directory / LESSON_4)
    install_release({4: create_lesson(*new)})
    assert warning in run_gdlab("--update")
    cells = nbformat.read(directory / LESSON_4, 4).cells
    prefixes = {"code": "", "raw": "raw "}
    assert [prefixes[c.cell_type] + c.source for c in cells if c.cell_type in prefixes] == expected


@pytest.mark.parametrize("position", ["added", "edited", "answer"])
@pytest.mark.parametrize(
    "code", ["x = [9]", "x[0] = 9", "x += [9]", "del x", "sum = 9", "math = 9", "x = 9; 1 / 0"]
)
def test_carried_code_leaves_the_lessons_variables_unchanged(
    directory, install_release, run_gdlab, code, position
):
    notebook = create_lesson("import math", "x = [1, 2]", BLANK)
    if position == "added":
        notebook.cells.insert(2, new_code_cell(code))
    else:
        cell = notebook.cells[1 if position == "edited" else 2]
        cell.source = f"{cell.source}\n{code}"
    save_notebook(notebook, directory / LESSON_4)
    for factor in (1, 2):  # the second update starts from the result of the first
        last = f"result = {factor} * math.floor(sum(x))"
        install_release({4: create_lesson("import math", "x = [1, 2]", BLANK, last)})
        run_gdlab("--update")
        namespace, cells = {"check": lambda *_: None}, nbformat.read(directory / LESSON_4, 4).cells
        for cell in filter(lambda cell: cell.cell_type == "code", cells):
            with suppress(Exception if "raises-exception" in cell.metadata.get("tags", []) else ()):
                exec(cell.source, namespace)
        assert namespace["result"] == 3 * factor
        assert sum(cell.source.endswith(code) for cell in cells) == 1
        assert sum(cell.source.startswith(SAVE_COMMENT) for cell in cells) == 1


def test_cells_without_ids_are_known_by_their_text(directory, install_release, run_gdlab):
    notebook = answer_exercise(read_old_lesson(4), "step_by_hand", [1, 2])
    notebook.nbformat_minor = 4
    for cell in notebook.cells:
        del cell["id"]
    save_notebook(notebook, directory / LESSON_4)
    new = install_release({4: rewrite_lesson(read_old_lesson(4), 3)})[4]
    assert "with 1 answer of yours" in run_gdlab("--update")
    assert len(read_sources(directory / LESSON_4)) == len(new.cells)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.slow
def test_a_solved_edition_stays_solved_and_one_lucky_lesson_is_not_one(
    directory, install_release, run_gdlab, monkeypatch, count
):
    for number in range(3):
        notebook = read_old_lesson(number)
        if number < count:
            add_manifest(notebook)
            lessons.insert_solutions(notebook)
            cells = {cell.id: hash_cell(cell) for cell in notebook.cells if get_exercise_name(cell)}
            monkeypatch.setitem(format1.SOLUTION_HASHES, FORMAT_1[number].name, cells)
            del notebook.metadata["gdlab"]
        save_notebook(notebook, directory / FORMAT_1[number].name)
    for edition in range(2):
        new = {number: rewrite_lesson(read_old_lesson(number), edition) for number in range(3)}
        new[0].cells.append(
            new_code_cell(find_exercise_cell(read_old_lesson(4), "step_by_hand").source)
        )
        install_release(new)
        assert ("yours" in run_gdlab("--update")) == (count == 1)
        merged = nbformat.read(directory / FORMAT_1[0].name, 4)
        assert "..." not in find_exercise_cell(merged, "first_prediction").source
        assert ("..." in find_exercise_cell(merged, "step_by_hand").source) == (count == 1)


@pytest.mark.parametrize(
    "content",
    [b"", b"my work", b"[]", b'{"cells": [1]}', nbformat.writes(new_notebook()).encode()],
    ids=range(5),
)
def test_a_file_that_is_not_the_lesson_is_left_alone(
    directory, install_release, run_gdlab, content
):
    (directory / LESSON_4).write_bytes(content)
    install_release({4: read_old_lesson(4)})
    assert "cannot be read as this lesson" in run_gdlab("--update")
    assert (directory / LESSON_4).read_bytes() == content


@pytest.mark.parametrize("later", [{"format": 4}, {"release": "100.0"}])
def test_a_copy_from_a_later_release_is_not_put_back(directory, install_release, run_gdlab, later):
    notebook = create_lesson("x = 2")
    notebook.metadata.gdlab.update(later)
    before = save_notebook(notebook, directory / LESSON_4).read_bytes()
    install_release({4: create_lesson("x = 1")})
    assert "newer" not in run_gdlab() and "no newer text" in run_gdlab("--update")
    assert (directory / LESSON_4).read_bytes() == before


def test_a_save_during_the_update_is_not_overwritten(
    directory, install_release, run_gdlab, monkeypatch
):
    path = save_notebook(read_old_lesson(4), directory / LESSON_4)
    install_release({4: rewrite_lesson(read_old_lesson(4), 0)})
    monkeypatch.setattr(update, "has_running_kernel", lambda _: not path.write_bytes(b"just saved"))
    assert "saved during the update" in run_gdlab("--update") and path.read_bytes() == b"just saved"


def test_the_glossary_is_updated_unless_they_wrote_in_it(directory, install_release, run_gdlab):
    install_release({4: create_lesson("x = 1")})
    run_gdlab()
    ours, theirs = directory.parent / "docs/glossary.md", directory / "glossary.md"
    ours.write_text("# Second")
    assert "updated glossary.md" in run_gdlab("--update") and "Second" in theirs.read_text("utf-8")
    ours.write_text("# Third")
    for text in (theirs.read_text("utf-8") + "mine", "mine\n" + theirs.read_text("utf-8")):
        theirs.write_text(text, "utf-8")
        assert "updated " not in run_gdlab("--update") and theirs.read_text("utf-8") == text


def test_an_update_keeps_where_they_left_off_and_who_may_read(
    directory, install_release, run_gdlab
):
    save_notebook(answer_exercise(read_old_lesson(9), "cure_the_arch", "b"), directory / LESSON_9)
    os.utime(directory / LESSON_9, (1e9, 1e9))
    path = save_notebook(
        answer_exercise(read_old_lesson(4), "step_by_hand", [1, 2]), directory / LESSON_4
    )
    path.chmod(0o600)
    mode = path.stat().st_mode
    install_release({number: rewrite_lesson(read_old_lesson(number), 0) for number in (4, 9)})
    run_gdlab("--update")
    assert progress(directory).next() == (LESSON_4, "step_by_hand")
    assert path.stat().st_mode == next(directory.glob("before-update/04*")).stat().st_mode == mode


KILL_SCRIPT = """
import itertools, os, shutil, sys
from pathlib import Path
from gdlab.cli import main
from gdlab.course import files, lessons, notebooks

root = Path(sys.argv[1])
lessons.get_bundled_directory = notebooks.get_bundled_directory = lambda name: root / name
main([str(shutil.copytree(root / "mine", root / "whole")), "--update", "--copy-only"])
for stop in itertools.count():
    directory = shutil.copytree(root / "mine", root / f"killed{stop}")
    if os.fork() == 0:
        lines = itertools.count()
        def trace(frame, *_):
            if frame.f_code.co_filename == files.__file__:
                return os._exit(9) if next(lines) == stop else trace
        sys.settrace(trace)
        main([str(directory), "--update", "--copy-only"])
        os._exit(0)
    if os.wait()[1] == 0:
        break
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_line_of_any_write_loses_nothing(directory, install_release):
    notebook = create_lesson("x = 1", BLANK)
    notebook.cells[1].source = ANSWER
    before = save_notebook(notebook, directory / LESSON_4).read_bytes()
    install_release({4: create_lesson("x = 2", BLANK), 9: create_lesson("z = 1")})
    root = directory.parent
    subprocess.run([sys.executable, "-c", KILL_SCRIPT, root], check=True, capture_output=True)
    expected = {
        path.relative_to(root / "whole"): text
        for path, text in snapshot_files(root / "whole").items()
    }
    assert len(list(root.glob("killed*"))) > 40
    for killed in root.glob("killed*"):
        if (killed / LESSON_4).read_bytes() != before:
            assert read_sources(killed / LESSON_4) == ["x = 2", ANSWER]
            assert next(killed.glob("before-update/04*")).read_bytes() == before
        main([str(killed), "--update", "--copy-only"])
        assert {
            path.relative_to(killed): text for path, text in snapshot_files(killed).items()
        } == expected
