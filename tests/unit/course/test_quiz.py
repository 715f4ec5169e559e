"""`gdlab --quiz`, read back as the platforms' formats specify."""

import html
import re
import sys
import zipfile
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest

from gdlab.cli import main
from gdlab.course.homework import CONVENTIONS
from gdlab.exercises import EXERCISES, Choice, Paper


@pytest.fixture(autouse=True)
def change_to_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def export_moodle(*options):
    main(["--quiz", "moodle", "--seed", "0", *options])
    return ElementTree.parse("gdlab-quiz.xml").getroot()


def export_canvas(*options):
    pytest.importorskip("text2qti")
    main(["--quiz", "canvas", "--seed", "0", *options])
    with zipfile.ZipFile("gdlab-quiz.zip") as archive:
        (name,) = (name for name in archive.namelist() if re.search(r"/text2qti.*\.xml", name))
        return ElementTree.fromstring(archive.read(name))


def strip_html(text):
    return html.unescape(re.sub("<[^>]+>", "", re.sub("</?code>", "`", text)))


def find_variant(title, text):
    """Return the paper variant that a question asks, and the index of the number it asks for."""
    name, number = re.search(r"(\w+)(?:, number (\d+))?(?:, variant \d+)?$", title).groups()
    variants = map(EXERCISES[name].create_variant, range(100))
    return next(x for x in variants if x.question in strip_html(text)), int(number or 1) - 1


def grade_in_moodle(question, response):
    """Return the fraction and feedback of the first answer within tolerance, as Moodle does."""
    for answer in question.iter("answer"):
        if abs(response - float(answer.findtext("text"))) <= float(answer.findtext("tolerance")):
            return answer.get("fraction"), strip_html(answer.findtext("feedback/text"))
    return "0", ""


@pytest.mark.slow
def test_in_moodle_every_known_wrong_number_gets_its_mistake():
    questions = export_moodle("--variants", "3").findall("question[@type='numerical']")
    counts = Counter(question.findtext("name/text").rpartition(",")[0] for question in questions)
    papers = [x for x in EXERCISES.values() if isinstance(x, Paper) and x.lesson is not None]
    assert all(counts[x.name] + counts[f"{x.name}, number 1"] == 3 for x in papers)
    for question in questions:
        variant, index = find_variant(*map(question.findtext, ("name/text", "questiontext/text")))
        correct = variant.answer.flat[index]
        assert grade_in_moodle(question, variant.round_value(correct))[0] == "100"
        for mistake in variant.mistakes:
            for example in filter(lambda x: np.shape(x) == variant.answer.shape, mistake.examples):
                if abs(example.flat[index] - correct) > 2 * variant.within:
                    fraction, feedback = grade_in_moodle(
                        question, variant.round_value(example).flat[index]
                    )
                    assert fraction == "0" and mistake.message in feedback


def test_every_choice_is_exported_without_notebook_instructions():
    questions = export_moodle("--variants", "1").findall("question[@type='multichoice']")
    choices = [x for x in EXERCISES.values() if isinstance(x, Choice) and x.lesson is not None]
    for question, choice in zip(questions, choices, strict=True):
        answers, text = question.findall("answer"), question.findtext("questiontext/text")
        assert [x.get("fraction") for x in answers] == ["100"] + ["0"] * (len(choice.letters) - 1)
        assert strip_html(answers[0].findtext("feedback/text")) == choice.why
        assert "?" in text and not re.search(r"Exercise \d|a letter|JupyterLab|\$|\*\*", text)


@pytest.mark.slow
def test_canvas_accepts_the_right_number_and_no_known_wrong_one():
    root = export_canvas("--variants", "2")
    assert {each.text for each in root.iterfind(".//{*}selection_number")} == {"1"}
    items = [item for item in root.iterfind(".//{*}item") if item.find(".//{*}vargte") is not None]
    assert len(items) > 40
    for item in items:
        variant, index = find_variant(item.get("title"), item.findtext(".//{*}mattext"))
        low, high = (float(item.findtext(f".//{{*}}{tag}")) for tag in ("vargte", "varlte"))
        assert low <= variant.round_value(variant.answer).flat[index] <= high
        assert high - low == pytest.approx(2 * max(variant.within, 1e-4), rel=0.05)


@pytest.mark.parametrize(
    ("export", "path"),
    [
        (export_moodle, "question/questiontext/text"),
        (export_canvas, ".//{*}presentation/{*}material/{*}mattext"),
    ],
)
def test_each_numerical_question_of_the_course_states_its_conventions(export, path):
    texts = [each.text for each in export("--lessons", "1-2", "--variants", "1").iterfind(path)]
    numerical = [strip_html(text) for text in texts if "as a decimal" in text]
    assert numerical and all(CONVENTIONS in text for text in numerical)


def test_own_exercises_stay_text_in_moodle(own_exercises, capsys):
    root = export_moodle(*own_exercises, "--variants", "100")
    *papers, choice = (each.text for each in root.iterfind("question/questiontext/text"))
    assert len(set(papers)) == len(papers) > 40 and r"\(x\)" in choice
    assert re.match(r"Is <b> \*2\* \$\d+ or \$1\?", strip_html(papers[0]))
    assert CONVENTIONS not in strip_html(papers[0])
    assert "Left out own_unasked." in capsys.readouterr().out


def test_own_exercises_stay_text_in_canvas(own_exercises):
    root = export_canvas(*own_exercises, "--variants", "1")
    paper, choice = (item.findtext(".//{*}mattext") for item in root.iterfind(".//{*}item"))
    assert re.match(r"Is <b> \*2\* \$\d+ or \$1\?", strip_html(paper))
    assert "equation_images/x" in choice


def test_without_a_seed_nobody_can_export_the_same_bank(tmp_path):
    for _ in range(2):
        main(["--quiz", "moodle", "--lessons", "2", "--variants", "10"])
    assert len({path.read_bytes() for path in tmp_path.rglob("*.xml")}) == 2


def test_canvas_without_text2qti_names_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "text2qti.config", None)
    with pytest.raises(SystemExit, match="text2qti"):
        main(["--quiz", "canvas", "--lessons", "0"])
