"""`gdlab --homework`: the sheets, the key and the seed."""

import html
import re
from ast import literal_eval
from pathlib import Path

import pytest

from gdlab.cli import main
from gdlab.course.homework import KEY_FILE, SEED_FILE, SHEETS_FILE
from gdlab.exercises import get_papers


@pytest.fixture(autouse=True)
def change_to_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_homework(names, *options):
    """Return the HTML of each sheet."""
    Path("names.txt").write_text("\n".join(names), "utf-8")
    main(["--homework", "names.txt", *options])
    return read_sections(SHEETS_FILE)


def read_sections(file_name):
    return re.findall("(?s)<section.*?</section>", Path(file_name).read_text("utf-8"))


@pytest.mark.slow
def test_the_key_answers_each_sheet(capsys):
    sheets = run_homework(["Ana", "Bo"])
    assert "starting with Ana; Bo" in capsys.readouterr().out
    meanings, *keys = read_sections(KEY_FILE)
    papers = [paper for paper in get_papers().values() if paper.lesson is not None]
    for sheet, key in zip(sheets, keys, strict=True):
        seed = int(re.search(r"Seed (\d+)", key)[1])
        assert str(seed) not in sheet and "<b>" not in sheet
        for paper, row in zip(papers, key.replace("−", "-").split("<tr>")[2:], strict=True):
            variant = paper.create_variant(seed)
            text = html.unescape(re.sub("</?code>", "`", sheet)).replace("\xa0", " ")
            assert variant.question in text
            assert variant.check(literal_eval(re.search("<b>(.*?)</b>", row)[1])).passed
            wrong = re.findall(r'"wrong">(.*?) <i>(.*?)</i>', row)
            assert len(wrong) == len(variant.mistakes)
            for values, label in wrong:
                assert f"<i>{label}</i>" in meanings
                for value in values.split(" or "):
                    assert variant.check(literal_eval(value)).mistake == label.replace(" ", "_")


def test_only_the_seed_reproduces_a_sheet():
    sheets = run_homework(["Ana"])
    seed = Path(SEED_FILE).read_text("utf-8").split()[0]
    Path(SEED_FILE).unlink()
    assert run_homework(["Ana"]) != sheets
    assert run_homework(["Ana"], "--seed", seed) == sheets
    assert len(list(Path("gdlab-earlier").glob("*seed*"))) == 1


def test_added_names_change_no_sheet_even_with_one_question():
    first = run_homework([f"Old {n}" for n in range(30)], "--lessons", "10", "--seed", "1")
    names = [f"{group} {n}" for group in ("New", "Old") for n in range(30)]
    second = run_homework(names, "--lessons", "10")
    assert second[30:] == first
    assert len({sheet.partition("<table>")[2] for sheet in second}) == 60


def test_earlier_sheets_and_keys_are_kept(capsys):
    written = set()
    for lessons in ("1", "2", "2", "3"):
        run_homework(["Ana"], "--lessons", lessons)
        written |= {Path(name).read_bytes() for name in (SHEETS_FILE, KEY_FILE)}
    assert sorted(path.read_bytes() for path in Path().rglob("*.html")) == sorted(written)
    announced = re.findall(r"kept as (.*)", capsys.readouterr().out)
    assert sorted(map(Path, announced)) == sorted(Path("gdlab-earlier").iterdir())
    main(["--quiz", "moodle", "--lessons", "1", "--variants", "1"])  # replaces nothing
    assert "replaced" not in capsys.readouterr().out


def test_own_exercises_are_included_and_all_text_stays_text(own_exercises, capsys):
    (sheet,) = run_homework(["<script> & `co`"], *own_exercises)
    assert "&lt;script&gt; &amp; `co`" in sheet and "Is &lt;b&gt; *2*" in sheet
    assert "Double &lt;it&gt;." in read_sections(KEY_FILE)[0]
    assert "Left out own_choice, own_unasked" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--lessons four", "such as 4"),
        ("--lessons 99", "No selected exercise"),
        ("extra", "does not take extra"),
        ("--exercises names.txt", "NameError"),
        ("--name-column 3", "not one column"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(options, message):
    with pytest.raises(SystemExit, match=message):
        run_homework(["Ana"], *options.split())
    assert [path.name for path in Path().iterdir()] == ["names.txt"]
