import re
import shlex
import subprocess
import sys
from pathlib import Path

import jupyterlab.labapp
import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from coursework import LESSON_4, answer_exercise, read_old_lesson, save_notebook
from gdlab.cli import READER_KEYWORD, format_reader_flag, main
from gdlab.course import (
    lessons,
    list_lessons,
    notebooks,
    prepare_course,
    progress,
    render_lesson_copy,
)
from gdlab.exercises import LOG_NAME

LESSONS = list_lessons()


@pytest.fixture(autouse=True)
def isolate_directory_and_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JUPYTER_CONFIG_PATH", "")


def test_it_adds_what_is_missing_and_keeps_what_is_there(tmp_path, capsys):
    mine = tmp_path / LESSONS[0].name
    mine.write_text("my work")
    main([str(tmp_path), "--copy-only"])
    stdout = capsys.readouterr().out
    assert mine.read_text("utf-8") == "my work"
    assert f"kept   {mine.name}" in stdout and f"added  {LESSONS[2].name}" in stdout
    assert (tmp_path / LESSONS[2].name).read_bytes() == render_lesson_copy(LESSONS[2])
    assert (tmp_path / "glossary.md").read_text(encoding="utf-8").startswith("# Glossary")
    assert len(list(tmp_path.iterdir())) == len(LESSONS) + 2 and (tmp_path / LOG_NAME).exists()
    assert {path.stat().st_mode for path in tmp_path.iterdir()} == {mine.stat().st_mode}


@pytest.mark.slow
def test_a_copy_is_laid_out_as_jupyter_saves_it_without_loading_nbformat(tmp_path):
    script = "import sys, gdlab.cli; gdlab.cli.main(); sys.exit('nbformat' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, tmp_path, "--copy-only"], check=True)
    for path in tmp_path.glob("*.ipynb"):
        assert path.read_text("utf-8") == nbformat.writes(nbformat.read(path, 4)) + "\n"


@pytest.mark.slow
def test_an_unwritable_directory_gets_one_line(tmp_path):
    (tmp_path / "file").touch()
    command = [
        sys.executable,
        "-c",
        "from gdlab.cli import READER_KEYWORD, format_reader_flag, main; main()",
        tmp_path / "file/course",
    ]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1
    assert "cannot write" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "directory", "ip"),
    [
        ([], "gd-course", ["--ip=127.0.0.1"]),
        (["--port", "9000"], "gd-course", ["--ip=127.0.0.1"]),
        (["my class", "--no-browser", "--ip=localhost"], "my class", ["--ip=localhost"]),
    ],
)
def test_other_options_go_to_jupyterlab(tmp_path, monkeypatch, arguments, directory, ip):
    lab_arguments = []
    monkeypatch.setattr(jupyterlab.labapp, "main", lambda argv: lab_arguments.extend(argv))
    main(arguments)
    assert (tmp_path / directory / LESSONS[0].name).exists()
    assert set(arguments) - {directory} <= set(lab_arguments)
    assert [option for option in lab_arguments if option.startswith("--ip")] == ip


@pytest.mark.parametrize(
    "arguments",
    [
        "--no-browser class",
        "--no-browser --port 18733 mine",
        "--port=18733 mine",
        "--debug mine",
        "-y mine",
        "my class",
        "--progress",
        "--report nowhere",
        "--report .",
        "--report my class",
        "--roster names.txt",
        "--quiz moodle --solved",
        "--quiz moodle --progress",
        "--quiz moodle --variants 0",
        "--quiz paper",
        "--homework missing.txt",
        "--animate missing.csv",
        "--animate missing.csv --x a --y b",
    ],
)
def test_a_wrong_command_gets_one_line_and_writes_nothing(tmp_path, arguments):
    with pytest.raises(SystemExit, match=r"^gdlab: .*\.$"):
        main(arguments.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows guesses a home directory for any name")
@pytest.mark.parametrize("before", [[], ["--report"], ["--progress"]])
def test_an_unknown_home_directory_gets_one_line(before):
    with pytest.raises(SystemExit, match="home directory"):
        main([*before, "~nobody9/c"])


@pytest.mark.slow
def test_it_opens_where_they_left_off(tmp_path, monkeypatch):
    lab_arguments = []
    monkeypatch.setattr(jupyterlab.labapp, "main", lambda argv: lab_arguments.append(argv[-1]))
    main([str(tmp_path)])
    save_notebook(answer_exercise(read_old_lesson(4), "step_by_hand", [1, 2]), tmp_path / LESSON_4)
    main([str(tmp_path)])
    assert [option.split("/")[-1] for option in lab_arguments] == ["quickstart.ipynb", LESSON_4]


def test_progress_only_prints_even_from_inside_the_directory(tmp_path, capsys):
    save_notebook(
        answer_exercise(read_old_lesson(4), "step_by_hand", [-0.1, 2.7]), tmp_path / LESSON_4
    )
    main(["--progress"])
    assert "done:  step_by_hand" in capsys.readouterr().out
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("directory", [[], ["mistyped"]])
def test_an_update_of_the_wrong_directory_does_not_say_that_all_is_up_to_date(directory, capsys):
    main([*directory, "--update", "--copy-only"])
    stdout = capsys.readouterr().out
    assert "There were no lessons" in stdout and "no newer text" not in stdout


@pytest.mark.parametrize("has_log", [True, False])
@pytest.mark.parametrize("arguments", [[], ["--update"], ["mine"]])
@pytest.mark.slow
def test_inside_a_course_directory_it_makes_no_nested_copy(
    tmp_path, monkeypatch, has_log, arguments
):
    main(["mine", "--copy-only"])
    before = sorted(tmp_path.rglob("*"))
    if not has_log:
        Path("mine", LOG_NAME).unlink()
    monkeypatch.chdir("mine")
    main([*arguments, "--copy-only"])
    assert sorted(tmp_path.rglob("*")) == before


def test_a_copy_hides_spoilers_and_links_its_own_glossary(tmp_path, monkeypatch):
    outputs = [new_output("stream", text="42")]
    cells = [
        new_markdown_cell("[term](../docs/glossary.md#cost)"),
        new_code_cell("print(42)", outputs=outputs, metadata={"tags": ["spoiler"]}),
        new_code_cell('check("step", step)', outputs=outputs),
    ]
    lesson = save_notebook(new_notebook(cells=cells), tmp_path / "source" / LESSON_4)
    for module in (lessons, notebooks):
        monkeypatch.setattr(module, "list_lessons", lambda: [lesson])
    lessons.copy_lessons("mine")
    link, spoiler, other = nbformat.read(Path("mine", LESSON_4), 4).cells
    assert link.source == "[term](glossary.md#cost)"
    assert (spoiler.outputs, spoiler.execution_count, other.outputs) == ([], None, outputs)
    assert progress("mine").notebooks[LESSON_4].states == {"step": "open"}
    assert "no newer text" in " ".join(prepare_course(Path("mine"), update=True))


ANIMATE = ["--animate", "flats.csv", "--x", "area", "--y", "price"]
TABLE = "area,price\n" + "".join(f"{x},{3 * x + 10}\n" for x in range(20, 60))


@pytest.mark.slow
def test_animate_prints_the_equation_and_keeps_an_earlier_file(capsys):
    Path("flats.csv").write_text(TABLE)
    Path("gdlab-fit.gif").write_bytes(b"earlier work")
    main([*ANIMATE, "--every", "50"])
    intercept, slope = re.search(r"price = (\S+) \+ (\S+) × area", capsys.readouterr().out).groups()
    assert (float(intercept), float(slope)) == pytest.approx((10, 3), rel=0.01)
    assert Path("gdlab-fit.gif").read_bytes().startswith(b"GIF89a")
    assert Path("gdlab-earlier/gdlab-fit_1.gif").read_bytes() == b"earlier work"


@pytest.mark.parametrize(
    ("content", "flag"),
    [
        (f"{TABLE}70,about 9\n".encode(), "--errors"),
        (f"{TABLE}70,-999\n".encode(), "--missing"),
        (f"{TABLE}70,-999\n".encode(), "--no-check-codes"),
        (b"area;price\n20;1.234\n30;2.345\n40;3.111\n", "--decimal"),
    ],
)
@pytest.mark.slow
def test_the_readers_remedy_can_be_typed_on_the_command_line(content, flag):
    Path("flats.csv").write_bytes(content)
    with pytest.raises(SystemExit) as error:
        main([*ANIMATE, "--output", "fit.svg"])
    assert "=" not in str(error.value)
    arguments = re.search(rf"{flag}(?<=codes)\S*|{flag} \S+", str(error.value))[0]
    main([*ANIMATE, "--output", "new/fit.svg", *shlex.split(arguments)])
    assert Path("new/fit.svg").exists()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ('Pass decimal="." or decimal=",". Then', 'Pass --decimal "." or --decimal "," . Then'),
        ('Pass sep="\t".', 'Pass --sep "\\t"'),
        ("Pass skip_lines=[2, 40], adding", 'Pass --skip-lines "2" "40" , adding'),
        ("Pass categorical=['a b', 'in $'].", "Pass --categorical \"a b\" 'in $'"),
        ("Pass check_codes=False.", "Pass --no-check-codes"),
        ("List it in missing=[...]. Check sep=.", "List it in --missing. Check --sep."),
    ],
)
def test_no_punctuation_touches_a_flags_value(message, expected):
    assert READER_KEYWORD.sub(format_reader_flag, message) == expected


@pytest.mark.slow
def test_animate_labels_dates_as_decimal_years(capsys):
    Path("flats.csv").write_text("day,kg\n" + "".join(f"2026-01-{x},{x}\n" for x in range(13, 30)))
    main(["--animate", "flats.csv", "--x", "day", "--y", "kg", "--output", "fit.svg"])
    assert capsys.readouterr().out.rstrip().endswith("day (decimal years)")
    assert "day (decimal years)" in Path("fit.svg").read_text("utf-8")


@pytest.mark.parametrize("options", ["--x size", "--x price", "--every 0", "--output flats.csv"])
def test_bad_animate_input_gets_one_line_and_writes_nothing(options):
    Path("flats.csv").write_text(TABLE)
    with pytest.raises(SystemExit, match=r"^gdlab: .*$"):
        main([*ANIMATE, *options.split()])
    assert [path.name for path in Path().iterdir()] == ["flats.csv"]
