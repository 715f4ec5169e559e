import csv
import io
import json
import random
import re
import struct
import zipfile
import zlib
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from coursework import LESSON_4, LESSON_9, answer_exercise, create_verdict_output, read_old_lesson
from gdlab.cli import main
from gdlab.course import list_lessons, render_lesson_copy
from gdlab.course.records import locate_exercises
from gdlab.course.report import collect_learners
from gdlab.course.submissions import Submissions
from gdlab.exercises import LOG_NAME


def serialize(notebook):
    return nbformat.writes(notebook).encode()


FOUR, NINE = serialize(read_old_lesson(4)), serialize(read_old_lesson(9))


@pytest.fixture(autouse=True)
def change_to_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def create_zip(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def write_submissions(files):
    for name, data in files.items():
        Path("class", name).parent.mkdir(parents=True, exist_ok=True)
        Path("class", name).write_bytes(data)
    return Path("class")


def run_report(files, *options):
    return read_report(write_submissions(files), *options)


def read_report(source, *options):
    main(["--report", str(source), *options])
    with open("gdlab-report.csv", encoding="utf-8-sig", newline="") as file:
        records = list(csv.DictReader(file))
    rows = {row["learner"]: row for row in records}
    assert len(rows) == len(records)
    return rows, Path("gdlab-report.html").read_text("utf-8")


PEOPLE = ["Ana María", "s2027004", "田中", "김민준"]
BLACKBOARD_TIME = "2027-01-05-10-00-00"


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize(
    ("four", "nine"),
    [
        (f"NAME/{LESSON_4}", f"NAME/{LESSON_9}"),
        (f"all/NAME/gd-course/{LESSON_4}", "all/NAME/mine.ipynb"),
        ("NAME/final.ipynb", "NAME/other/draft.ipynb"),
        (f"lesson 4/NAME/{LESSON_4}", f"lesson 9/NAME/{LESSON_9}"),
        ("week1/NAME.ipynb", "week2/NAME.ipynb"),
        (f"NAME_{LESSON_4}", "09_your_own_data - NAME.ipynb"),
        (f"Copy of {LESSON_4[:-6]} - NAME.ipynb", "NAME your own data.IPYNB.txt"),
        (f"submitted/NAME/ps4/{LESSON_4}", "submitted/NAME/ps9/work.ipynb"),
        (f"NAME_ID_45678_{LESSON_4}", "NAME_LATE_ID_45699_x-1.ipynb"),
        (f"hw1/NAME_ID_45678_{LESSON_4}", f"hw2/NAME_ID_45699_{LESSON_9}"),
        ("a/NAME_1ID_assignsubmission_file/a.ipynb", "b/NAME_2ID_assignsubmission_file_a.ipynb"),
        (
            f"HW_1_NAME_attempt_{BLACKBOARD_TIME}_a.ipynb",
            f"HW_2_NAME_poging_{BLACKBOARD_TIME}_a.ipynb",
        ),
    ],
)
def test_each_learner_gets_one_row(four, nine, as_zip):
    files = {
        path.replace("NAME", person).replace("ID", str(number)): data
        for number, person in enumerate(PEOPLE)
        for path, data in [(four, FOUR), (nine, NINE)]
    }
    source = write_submissions({"a.zip": create_zip(files)} if as_zip else files)
    rows, _ = read_report(source / "a.zip" if as_zip else source)
    assert sorted(rows) == sorted(PEOPLE)
    assert all(list(row.values()).count("open") == 8 for row in rows.values())


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (
            [f"HW1_{x}_kim_attempt_{BLACKBOARD_TIME}_a" for x in ("jisoo", "minji")],
            "jisoo_kim minji_kim",
        ),
        ([f"HW1_minji_kim_attempt_{BLACKBOARD_TIME}_a"], "minji_kim"),
        (["a/doe_7_51_x", "a/lee_8_52_x", "b/doe_7_61_y", "b/leeann_8_62_y"], "doe lee"),
        (["anon_Ab3xZ_500123_a", "anon_Qr5tY_500124_a"], "Ab3xZ Qr5tY"),
        (["ana/@", "bo/@", "bo/@_old", "bo/@ (1)"], "ana bo"),
        (["ana/@", "bo/first", "bo/second", "bo/third"], "ana bo"),
        (["ana/a", "cy/a", "bo/first", "bo/second"], "ana bo cy"),
        (["ana/gd-course/old", "ana/gd-course/older", "bo/gd-course/a"], "ana bo"),
        (["ana", "ana-Copy1", "Ana_@", "bo"], "Ana bo"),
        (["gd-course/@"], "class"),
        (["ana/final"], "ana"),
    ],
)
def test_copies_and_downloads_do_not_multiply_learners(paths, expected):
    rows, _ = run_report({f"{path.replace('@', LESSON_4[:-6])}.ipynb": FOUR for path in paths})
    assert list(rows) == expected.split()


@pytest.mark.parametrize(
    ("paths", "is_listed"),
    [
        (["student_3", "student_4", "student_5"], False),
        (["hw_4_1_ana", "hw_4_1_bo"], False),
        (["class_2027_1001_ana", "class_2027_1002_bo"], False),
        (["kim_1_501_a", "kim_2_502_a"], False),
        (["Kim_1_assignsubmission_file/a", "Kim_2_assignsubmission_file/a"], True),
        (["@", "@ (1)", "@ (2)"], True),
        (["a/kim", "a/lee", "b/kim", "b/lee"], True),
        (["all/kim", "all/lee", "late"], True),
        (["ana", "ana (1)", "bo"], True),
        (["ana/a", "ana (1)/a"], True),
        (["gd-course/a", "gd-course (1)/@", "gd-course (2)/@"], True),
    ],
)
def test_different_learners_are_never_merged_and_doubts_are_listed(paths, is_listed):
    files = {f"{path.replace('@', LESSON_4[:-6])}.ipynb": FOUR for path in paths}
    learners = collect_learners(Submissions(write_submissions(files)), [])
    assert len(learners) == len(paths)
    assert any(learner.notes for learner in learners) == is_listed


@pytest.mark.parametrize("others", [[], ["ana/@"], ["ana/a", "cy/a"], ["ana"]])
@pytest.mark.parametrize(
    "copies",
    [
        ["@", "@_old", "@ (1)"],
        ["@", "draft", "final"],
        ["@", "old/@", "older/@"],
        ["@-Copy1", "a", "b"],
    ],
)
def test_a_directory_with_the_original_and_its_copies_is_one_learner(copies, others):
    paths = [*others, *(f"bo/{name}" for name in copies)]
    rows, _ = run_report({f"{path.replace('@', LESSON_4[:-6])}.ipynb": FOUR for path in paths})
    assert len(rows) == len(others) + 1 and rows["bo"]["note"] == "has several copies of a lesson"


def test_a_sole_directory_of_a_few_named_copies_is_noted_and_the_roster_decides():
    files = {f"bo/{name}.ipynb": FOUR for name in ("first", "second", "third")}
    rows, _ = run_report(files)
    assert [row["note"] for row in rows.values()] == [
        "bo was read as a directory of several learners"
    ] * 3
    Path("roster.txt").write_text("Bo")
    assert list(run_report(files, "--roster", "roster.txt")[0]) == ["Bo"]


def test_a_zipped_directory_is_read_as_the_directory_itself():
    files = dict.fromkeys(["ana.ipynb", "bo.ipynb", LESSON_4], FOUR)
    Path("class.zip").write_bytes(create_zip({f"class/{name}": FOUR for name in files}))
    assert read_report("class.zip")[0] == run_report(files)[0]
    assert list(run_report(files)[0]) == ["(no name)", "ana", "bo"]


@pytest.mark.parametrize("text", ["image/png;base64,AB", 'image/png": "A\\', "image/a;base64,é\n"])
def test_text_that_resembles_an_image_leaves_a_notebook_readable(text):
    notebook = answer_exercise(read_old_lesson(4), "step_by_hand", [-0.1, 2.7])
    notebook.cells[0].source = [f"{text}{end}" for end in ("", '"', "\\", '\\"', "é", "\n")]
    for ensure_ascii in (True, False):
        rows, _ = run_report(
            {"ana.ipynb": json.dumps(notebook, ensure_ascii=ensure_ascii).encode()}
        )
        assert rows["ana"]["step_by_hand"] == "done"


ROSTER = """Student,ID,SIS User ID,SIS Login ID,Section
    Points Possible,,,,
"García, Ana",11,20231,agarcia,A
"Kim, Minji",12,20232,minji_kim,A
"Kim, Jisoo",13,20233,kim,A
"""


@pytest.mark.parametrize(
    "path",
    [
        "garciaana_11_500_a",
        "renamed_11_500_a",
        "Ana García_12_assignsubmission_file/a",
        f"HW_agarcia_attempt_{BLACKBOARD_TIME}_a",
        "week1/20231",
        "HW12 ana-garcia final",
        "agarcia/gd-course/a",
    ],
)
def test_the_roster_identifies_a_learner_and_lists_those_without_work(path):
    Path("roster.csv").write_text(ROSTER, "utf-8")
    files = {f"{path}.ipynb": FOUR, "hw_minji_kim.ipynb": NINE, "stranger.ipynb": FOUR}
    rows, _ = run_report(files, "--roster", "roster.csv")
    columns = ("id", "step", "worst_row", "note")
    assert {name: [row[column] for column in columns] for name, row in rows.items()} == {
        "García, Ana": ["11", "open", "", ""],
        "Kim, Jisoo": ["13", "", "", ""],
        "Kim, Minji": ["12", "", "open", ""],
        "stranger": ["", "open", "", "not in the roster"],
    }


def test_gradescope_names_come_from_its_metadata():
    metadata = "".join(
        f"submission_{n}:\n  :submitters:\n  - :name: {name}\n    :sid: '0{n}'\n"
        for n, name in enumerate(["Ana", "Bo"])
    )
    files = {f"export/submission_{n}/a.ipynb": FOUR for n in range(2)}
    rows, _ = run_report(files | {"export/submission_metadata.yml": metadata.encode()})
    assert {name: row["id"] for name, row in rows.items()} == {"Ana": "00", "Bo": "01"}


def test_totals_solved_editions_logs_and_private_files(capsys):
    lesson = next(path for path in list_lessons() if path.name == LESSON_4)
    log = json.dumps(create_verdict_output("step_by_hand", [-0.1, 2.7]).metadata.gdlab).encode()
    rows, page = run_report(
        {
            f"ana/work/{LESSON_4}": FOUR,
            f"ana/work/{LOG_NAME}": log,
            "ana/work/quickstart.ipynb": serialize(new_notebook()),
            "ana/secret.pdf": b"",
            "ana/secret.ipynb": serialize(new_notebook()),
            "ana/secret/damaged.ipynb": b"{",
            f"bo/{LESSON_4}": render_lesson_copy(lesson, solved=True),
        }
    )
    summary = {name: (row["total"], row["solved_edition"]) for name, row in rows.items()}
    assert summary == {"ana": ("1", ""), "bo": ("0", "yes")}
    assert "Unrelated files: 2." in page and re.search("solved edition.*: bo", page)
    assert "secret" not in page + capsys.readouterr().out


def test_a_new_report_keeps_what_a_teacher_wrote_in_the_earlier_one():
    run_report({f"ana/{LESSON_4}": FOUR, f"bo/{LESSON_4}": FOUR})
    main(["--report", "."])
    assert not Path("gdlab-earlier").exists()
    for marks in (b"ana,A", b"ana,B"):
        Path("gdlab-report.csv").write_bytes(marks)
        main(["--report", "."])
    assert [path.read_bytes() for path in sorted(Path().glob("*/*.csv"))] == [b"ana,A", b"ana,B"]
    assert "Unreadable" not in Path("gdlab-report.html").read_text("utf-8")


def test_a_zip_for_each_learner_without_what_jupyter_and_we_leave_there():
    done = serialize(answer_exercise(read_old_lesson(4), "step_by_hand", [-0.1, 2.7]))
    extras = [".ipynb_checkpoints/a.ipynb", "before-update/a.ipynb", "__MACOSX/a", "glossary.md"]
    one = create_zip(
        {f"gd-course/{LESSON_4}": FOUR} | {f"gd-course/{name}": done for name in extras}
    )
    two = create_zip({LESSON_4: FOUR, "04_gradient_descent-Copy1.ipynb": done, LESSON_9: NINE})
    rows, page = run_report({"all.zip": create_zip({"ana.zip": one, "bo.zip": two})})
    assert [row["step_by_hand"] for row in rows.values()] == ["open", "done"]
    assert [row["worst_row"] for row in rows.values()] == ["", "open"]
    assert list(rows) == ["ana", "bo"] and "Unreadable" not in page


@pytest.mark.parametrize(
    ("encoding", "has_unicode_path", "is_readable"),
    [("utf-8", False, True), ("cp949", True, True), ("cp949", False, False)],
)
def test_zip_names_without_the_utf8_flag(encoding, has_unicode_path, is_readable):
    file, raw_name = io.BytesIO(), "김민준.ipynb".encode(encoding)
    with zipfile.ZipFile(file, "w") as archive:
        info = zipfile.ZipInfo("X" * len(raw_name))
        if has_unicode_path:
            field = struct.pack("<BL", 1, zlib.crc32(raw_name)) + "김민준.ipynb".encode()
            info.extra = struct.pack("<HH", 0x7075, len(field)) + field
        archive.writestr(info, FOUR)
    Path("a.zip").write_bytes(file.getvalue().replace(b"X" * len(raw_name), raw_name))
    rows, page = read_report("a.zip")
    assert ("김민준" in rows) == is_readable == ("does not declare" not in page)
    assert Path("gdlab-report.csv").read_bytes().startswith(b"\xef\xbb\xbf")


def test_the_commonest_mistake_is_first_and_an_inherited_one_counts_once():
    inherited = answer_exercise(
        read_old_lesson(4), "gradient", lambda X, y, theta: X.T @ (X @ theta - y)
    )
    answer_exercise(inherited, "step", lambda X, y, theta, lr: theta - lr * X.T @ (X @ theta - y))
    corrected = answer_exercise(read_old_lesson(4), "step_by_hand", [-0.1, 2.7], ["uphill"])
    still = answer_exercise(read_old_lesson(4), "step_by_hand", [0.1, 3.3], ["uphill"])
    rows, page = run_report(
        {f"{i}.ipynb": serialize(each) for i, each in enumerate([inherited, corrected, still])}
    )
    ranking = re.findall(r"<b>(\d)</b> of 3.*?<b>(.*?)</b> in <code>(\w+)", page, re.DOTALL)
    assert ranking == [("2", "uphill", "step_by_hand"), ("1", "no mean", "gradient")]
    assert [row["step_by_hand"] for row in rows.values()] == ["open", "done", "tried"]
    assert locate_exercises()["gradient"].title.startswith("3.") and "self-reported" in page
    assert locate_exercises()["gradient"].title in page.partition("<h2>Exercises")[0]


def test_a_mistake_is_counted_out_of_those_who_submitted_its_exercise():
    wrong = serialize(answer_exercise(read_old_lesson(4), "step_by_hand", [0.1, 3.3]))
    Path("roster.txt").write_text("ana\nbo\ncy\ndee")
    files = {"ana.ipynb": wrong, "bo.ipynb": FOUR, "cy.ipynb": NINE}
    rows, page = run_report(files, "--roster", "roster.txt")
    assert len(rows) == 4 and re.findall(r"<b>(\d)</b> of (\d)", page) == [("1", "2")]


def test_a_teachers_own_exercise_appears_and_all_text_stays_text():
    output = create_verdict_output("step_by_hand", [0.1, 3.3], message="Mind the <script> `units`.")
    output.metadata.gdlab.update(exercise="=quiz<script>", mistake="<script>")
    notebook = new_notebook(cells=[new_code_cell("open('ran', 'w')", outputs=[output])])
    files = {"=1+1<script>.ipynb": serialize(notebook), "<script>.ipynb": b"", "b.ipynb": FOUR}
    rows, page = run_report({"a.zip": create_zip(files)})
    assert rows["'=1+1<script>"]["'=quiz<script>"] == "tried" and not Path("ran").exists()
    assert "Mind the &lt;script&gt; <code>units</code>." in page and "<script" not in page


def test_unreadable_files_are_listed_and_skipped():
    deep = create_zip({"a.ipynb": FOUR})
    for _ in range(3):
        deep = create_zip({"a.zip": deep})
    many = [new_code_cell(f'check("q{i}", 1)') for i in range(201)]
    bad = {
        "cut.ipynb": FOUR[:999],
        "huge.ipynb": FOUR + b" " * 50_000_000,
        "nested.ipynb": b"[" * 100_000,
        "many.ipynb": serialize(new_notebook(cells=many)),
        "cut.zip": create_zip({"a.ipynb": FOUR})[:999],
        "deep.zip": deep,
    }
    rows, page = run_report(bad | {"ana.ipynb": FOUR})
    assert list(rows) == ["ana"] and all(f"class/{name}" in page for name in bad)


@pytest.mark.slow
def test_no_damage_to_a_notebook_stops_the_report():
    notebook = answer_exercise(read_old_lesson(4), "step_by_hand", [0.1, 3.3], ["no_mean"])
    notebook.cells = notebook.cells[15:16]
    notebook.metadata.gdlab = {"cells": {}, "text": ""}
    rng, files = random.Random(0), {}
    for i in range(400):
        node = corrupted = json.loads(serialize(notebook))
        while True:
            key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (node[key] and isinstance(node[key], dict | list)) or rng.random() < 0.15:
                break
            node = node[key]
        node[key] = rng.choice([None, 1, "\ud800", [], [None], {}, {"a": []}])
        files[f"n{i}.ipynb"] = json.dumps(corrupted).encode()
    rows, page = run_report(files)
    unrelated_count = int(re.search(r"Unrelated files: (\d+)", page)[1])
    assert len(rows) + page.count(">class/n") + unrelated_count == 400
