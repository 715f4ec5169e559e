"""The Python behind the site's pages, without a browser."""

import io
import json
import random
import time

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from paths import FIXTURES

pytest.importorskip("myst_nb", reason="the site needs the `site` dependency group")

from gdlab.course import read_notebook_progress
from gdlab.exercises import Question, get_exercise, get_papers
from gdlab.tables import read_xy
from tools.site import pages, slides, website
from tools.site.capture import capture_lesson
from tools.site.runtime.cell import Cell
from tools.site.runtime.execution import MAX_OUTPUT_COUNT, MAX_TEXT_LENGTH, TRUNCATION_NOTE
from tools.site.runtime.lesson import LessonPage
from tools.site.runtime.playground import MAX_ROW_COUNT, POINTS_KEY
from tools.site.runtime.variables import find_names

SOURCES = {
    "imports": "import numpy as np\nimport gd\nfrom gdlab import plots, widgets\n"
    "from gdlab.datasets import load\nfrom gdlab.exercises import check, practice\n"
    "from gdlab.live import watch",
    "size": "size = 1",
    "data": 'birds = load("penguins").dropna()\nmass = birds["body_mass_g"]\nlimit = 5 * size\n'
    "def double(value):\n    return 2 * size * value",
    "spread": "spread = mass.std()",
    "mean": "print(round(mass.mean()))",
    "paper": 'my_theta = ...\n\ncheck("step_by_hand", my_theta)',
    "resize": "size = 10",
    "gradient": 'def my_gradient(X, y, theta):\n    ...\n\n\ncheck("gradient", my_gradient)',
    "step": 'def my_step(X, y, theta, lr):\n    ...\n\n\ncheck("step", my_step)',
    "scratch": "print(double(1))",
    "draws": "plots.data(mass, mass * my_theta[1])",
    "explorer": "widgets.line(gd.add_intercept([1, 2, size]), [3, 6, 6])",
    "seed": "seed = 1",
    "asks": 'question = practice("step_by_hand", seed=seed)',
    "answers": "print(question.seed)",
}
GRADIENT = "def my_gradient(X, y, theta):\n    return X.T @ (X @ theta - y) / len(y)"
SUMMED_GRADIENT = GRADIENT.removesuffix(" / len(y)")
STEP = "def my_step(X, y, theta, lr):\n    return theta - lr * my_gradient(X, y, theta)"
OPEN = [{"type": "open"}]


def capture_cells(directory, cells, name="lesson"):
    path = directory / f"{name}.ipynb"
    nbformat.write(new_notebook(cells=cells), path)
    return capture_lesson(path)


def capture_sources(directory, sources):
    return capture_cells(directory, [new_code_cell(text, id=key) for key, text in sources.items()])


class Browser:
    """Keeps results and mistakes between requests as JSON, as web/cells.js does."""

    def __init__(self, lesson):
        self.lesson, self.saved, self.mistakes = lesson, {}, {}

    def edit(self, **texts):
        for key, text in texts.items():
            self.saved[key] = self.saved.get(key, {}) | {"text": text}
        return self

    def run(self, key, text=None):
        if text is not None:
            self.edit(**{key: text})
        response = self.lesson.page.run_cell(key, self.saved, self.mistakes)
        response = json.loads(json.dumps(response))
        self.saved[key] = self.saved.get(key, {}) | response["result"]
        self.mistakes = response["mistakes"]
        return response["result"]

    def download(self):
        text = nbformat.writes(self.lesson.notebook)
        filled = self.lesson.page.fill_notebook(text, self.saved, self.mistakes)
        nbformat.validate(nbformat.reads(filled, 4))
        return filled

    def read_progress(self):
        return read_notebook_progress(io.BytesIO(self.download().encode()))


def get_text(result):
    return "".join(output.get("text", "") for output in result["outputs"])


def get_status(result):
    return result["outputs"][-1]["metadata"]["gdlab"]["status"]


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    return capture_sources(tmp_path_factory.mktemp("lesson"), SOURCES)


@pytest.fixture
def browser(lesson):
    return Browser(lesson)


def test_every_cell_that_gives_the_same_result_on_numpy_alone_is_runnable(lesson):
    not_runnable = [cell.id for cell in lesson.page.cells if not cell.control]
    assert not_runnable == ["imports", "data", "spread", "draws"]  # pandas' std divides by m - 1
    assert lesson.blocked_ids == {"draws"}


def test_a_cell_has_the_variables_of_its_own_position(browser):
    assert get_text(browser.run("mean", "print(double(1), type(mass).__name__)")) == "2 ndarray\n"
    assert get_text(browser.run("scratch")) == "20\n"
    assert "Download the course" in browser.run("scratch", "birds")["html"]
    assert "Download the course" not in browser.run("scratch", "typo")["html"]


def test_an_edit_reaches_a_later_cell_through_a_function_and_is_recorded_as_its_input(browser):
    result = browser.edit(resize="size = 7", seed="seed = 2").run("scratch")
    assert get_text(result) == "14\n"
    assert result["inputs"] == {"resize": "size = 7"}


def test_a_value_that_cannot_follow_an_edit_is_named(browser):
    assert get_text(browser.run("scratch", "print(limit)")) == "5\n"
    text = get_text(browser.edit(size="size = 3").run("scratch"))
    assert text.startswith("`limit` keeps its value") and text.endswith("5\n")


STATEMENTS = [
    "{0} = np.arange(3.0) + {n}",
    "{0} = {1} * 2 + {n}",
    "{0} += {n}",
    "{0}[1] = {n}",
    "{0} = rng.normal(size=3)",
    "rng = np.random.default_rng({n})",
    "def f():\n    return {1} + {n}",
    "f = lambda: {1} - {n}",
    "{0} = f()",
    "for i in range(2):\n    {0} = {1} + i",
]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(10))
def test_an_edited_lesson_gives_what_running_it_from_the_top_gives(seed, tmp_path):
    rng = random.Random(seed)
    templates = [(rng.choice(STATEMENTS), rng.choices("abc", k=2)) for _ in range(10)]
    sources = {
        "start": "import numpy as np\nrng = np.random.default_rng(0)\n"
        "a, b, c = np.zeros(3), np.ones(3), np.full(3, 2.0)\ndef f():\n    return a + 1",
        **{f"cell{i}": text.format(*names, n=1) for i, (text, names) in enumerate(templates)},
        "end": "result = repr([a, b, c, f()])\nprint(result, end='')",
    }
    browser = Browser(capture_sources(tmp_path, sources))
    for index in rng.sample(range(10), 4):
        text, names = templates[index]
        sources[f"cell{index}"] = edit = text.format(*names, n=rng.randrange(2, 99))
        namespace = {}
        exec("\n".join(sources.values()), namespace)
        assert get_text(browser.edit(**{f"cell{index}": edit}).run("end")) == namespace["result"]


@pytest.mark.parametrize(
    "source, read, written",
    [
        ("x = 1\nprint(x)", {"print"}, {"x"}),
        ("x = x + 1", {"x"}, {"x"}),
        ("for i in rows:\n    total += i", {"rows", "total"}, {"i", "total"}),
        ("theta[0] = 1", {"theta"}, {"theta"}),
        ("def f(x):\n    x[0] = g(y)", {"g", "y"}, {"f"}),
        ("def f(:", set(), set()),
    ],
)
def test_a_name_is_read_only_if_it_is_used_before_it_is_assigned(source, read, written):
    assert find_names(source)[:2] == (read, written)


def test_instances_keep_their_class_between_cells(tmp_path):
    sources = {"a": "class Value:\n    pass", "b": "v = Value()", "c": "print(type(v) is Value)"}
    assert get_text(Browser(capture_sources(tmp_path, sources)).run("c")) == "True\n"


def test_an_explorer_follows_an_edit(lesson, browser):
    original = lesson.page.update_explorer("explorer", OPEN, {})
    assert "gd-explorer" in browser.edit(resize="size = 3").run("explorer")["html"]
    assert lesson.page.update_explorer("explorer", OPEN, browser.saved) != original
    browser.edit(resize="size = 10").run("explorer")
    assert lesson.page.update_explorer("explorer", OPEN, browser.saved) == original


@pytest.mark.parametrize(
    "text", ["-0.1, 2.7", "-0.1 2.7", "[-0.1  2.7]", " −0.1，２.７ ", "(−1/10, 3 − 3 × 0.1)"]
)
def test_numbers_may_be_typed_as_they_are_printed(browser, text):
    assert get_status(browser.run("step_by_hand", text)) == "correct"


@pytest.mark.parametrize("text", ["-0.1; 2.7", "a b", "2.7 and so on", "1/0", "50%", "[1, 2"])
def test_an_unreadable_number_gets_advice_and_no_traceback(lesson, browser, text):
    for response in [
        browser.run("step_by_hand", text),
        lesson.page.check_question("step_by_hand", 1, text),
    ]:
        assert "2 numbers with commas" in response["html"] and "Error" not in response["html"]
    assert text in browser.download()


def test_only_the_earlier_answers_that_a_cell_uses_can_break_it(browser):
    browser.edit(step_by_hand="1/0", gradient=GRADIENT)
    assert get_status(browser.run("step", STEP)) == "correct"
    [error] = browser.edit(gradient="def my_gradient(:").run("step")["outputs"]
    assert error["ename"] == "SyntaxError" and "my_gradient" in error["traceback"][-1]


def test_the_question_follows_the_seed_although_its_cell_was_not_run_again(browser):
    browser.run("asks")
    assert get_text(browser.edit(seed="seed = 2").run("answers")) == "2\n"


def test_a_random_question_stays_until_it_is_answered(browser):
    first = browser.run("asks", "question = practice()")["questions"]
    assert browser.run("asks")["questions"] == first
    assert get_text(browser.run("answers")) == f"{first['question'][1]}\n"
    answered = browser.run("asks", "question = practice()\nquestion.check(question.answer)")
    assert answered["questions"] == first and get_status(answered) == "correct"
    assert browser.run("asks", "question = practice()")["questions"] != first


def test_a_random_question_ends_when_a_later_cell_answers_it(browser):
    first = browser.run("asks", "question = practice()")["questions"]
    assert get_status(browser.run("answers", "question.check(question.answer)")) == "correct"
    assert browser.run("asks")["questions"] != first


@pytest.mark.parametrize("name", get_papers())
def test_the_practice_form_names_no_call_that_it_cannot_run(name):
    page = LessonPage([Cell("id", "", "field", name, "answer")])
    for text in ["...", "98765", "[98765, 4321]", "[98765, 4321, 1]"]:
        html = page.check_question(name, 1, text)["html"]
        assert "Correct" not in html and "hint(" not in html and "solution(" not in html


def test_an_earlier_cell_runs_again_without_its_pauses_and_output(browser, monkeypatch):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    loop = "watcher = watch([1, 2], [3, 4], every=1, pause=1)\nwatcher(slope=2)\nprint('a')"
    result = browser.edit(scratch=loop).run("answers", "print(watcher.run.theta)")
    assert get_text(result) == "[2.]\n" and pauses == []
    browser.run("scratch")
    assert pauses == [1]


def test_long_output_keeps_its_end(browser):
    text = get_text(browser.run("scratch", "for i in range(10**5):\n    print('step', i)"))
    assert text.startswith(TRUNCATION_NOTE) and len(text) <= MAX_TEXT_LENGTH + len(TRUNCATION_NOTE)
    lines = text.splitlines()[1:]
    assert lines == [f"step {i}" for i in range(10**5 - len(lines), 10**5)]
    result = browser.run("scratch", "for i in range(10**4):\n    display(i)\n    print(i)\n1 / 0")
    assert len(result["outputs"]) <= MAX_OUTPUT_COUNT + 2
    assert result["outputs"][-2]["text"] == "9999\n"
    assert result["outputs"][-1]["ename"] == "ZeroDivisionError"


@pytest.mark.parametrize(
    "source, advice",
    [
        ("lr = float(input('rate? '))", "Write the value in the code"),
        ("see = watch([1, 2], [3, 4])\nfor i in range(3):\n    pass", "inside your loop"),
        ("import no_such_module", "only numpy"),
    ],
)
def test_code_that_cannot_work_on_a_page_gets_advice(browser, source, advice):
    assert advice in browser.run("scratch", source)["html"]


@pytest.mark.parametrize("change", ["edit", "reset", "syntax error", "correct"])
def test_mistakes_stay_in_the_download_whatever_follows_them(browser, change):
    browser.run("gradient", SUMMED_GRADIENT)
    if change == "edit":
        browser.edit(gradient=GRADIENT)
    elif change == "reset":
        browser.saved["gradient"] = {}
    else:
        browser.run("gradient", GRADIENT if change == "correct" else "def (")
    progress = browser.read_progress()
    assert list(progress.mistakes) == [("gradient", "no_mean")]
    assert progress.states["gradient"] == ("done" if change == "correct" else "tried")


def test_practice_mistakes_stay_in_the_download_after_another_run(browser):
    mistake = Question("step_by_hand", 1).paper.mistakes[0]
    browser.run("answers", f"question.check({np.ravel(mistake.examples[0]).tolist()})")
    browser.run("answers", "print(1)")
    browser.edit(answers="print(2)")
    assert list(browser.read_progress().mistakes) == [("step_by_hand", mistake.name)]


def test_a_verdict_is_downloaded_only_with_the_answer_that_earned_it(browser):
    browser.run("gradient", GRADIENT)
    assert browser.read_progress().states["gradient"] == "done"
    browser.edit(gradient=GRADIENT + " * 2")
    assert browser.read_progress().states["gradient"] != "done"
    assert json.dumps(GRADIENT + " * 2")[1:-1] in browser.download()


def test_the_download_does_not_blame_a_helper_that_has_been_corrected(browser):
    blame = browser.edit(gradient=SUMMED_GRADIENT).run("step", STEP)["outputs"][-1]
    message = json.dumps(blame["data"]["text/plain"], ensure_ascii=False)
    assert message in browser.download()
    assert message not in browser.edit(gradient=GRADIENT).download()


def read_saved_by_0_3_0():
    items = json.loads((FIXTURES / "site/0.3.0.json").read_bytes())
    return {key.split(" ", 2)[2]: json.loads(value) for key, value in items.items()}


def test_answers_saved_by_0_3_0_are_downloaded_and_checked(browser):
    items = read_saved_by_0_3_0()
    names = ["gradient", "step", "step_by_hand"]
    browser.saved = {name: items[f"04_gradient_descent {name}"] for name in names}
    browser.mistakes = items["mistakes"]
    progress = browser.read_progress()
    assert progress.states == {"gradient": "done", "step": "tried", "step_by_hand": "done"}
    assert set(progress.mistakes) == {("gradient", "no_mean"), ("step", "uphill")}
    assert get_status(browser.run("gradient")) == "correct"
    assert browser.mistakes == items["mistakes"]


@pytest.fixture
def playground():
    return pages.create_playground_page()


def test_points_saved_by_0_3_0_are_restored(playground):
    saved = {POINTS_KEY: {"pasted": read_saved_by_0_3_0()["columns used"]}}
    explorer = playground.create_explorer(POINTS_KEY, saved)
    assert explorer.points.tolist() == [[1, 75], [2, 87], [3, 95]]


@pytest.mark.parametrize(
    "text, options, expected_y",
    [
        ('a,b\n1,"150,000"\n2,"1,250,000"\n3,900', "", [150_000, 1_250_000, 900]),
        ("a\tb\n1\t150,000\n2\t180,000\n3\t210,000", 'decimal="."', [150_000, 180_000, 210_000]),
        ("a;b\n1;1,5\n2;2,25\n3;4", "", [1.5, 2.25, 4]),
        ("a\tb\n1\t50%\n2\t62%\n3\t71%", "", [50, 62, 71]),
        ("a,b\n1,$150\n2,$170\n3,$260", "", [150, 170, 260]),
        ("a,b\n1,3\n2,\n3,6\n4,8", "", [3, 6, 8]),
        ("a,b\n1,3\n2,ask\n3,6\n4,8", 'errors="drop"', [3, 6, 8]),
    ],
)
def test_the_playground_reads_a_table_as_read_xy_does(
    playground, text, options, expected_y, tmp_path
):
    (path := tmp_path / "table.csv").write_text(text, encoding="utf-8")
    X, y = read_xy(path, "b", "a", **eval(f"dict({options})"))
    dataset = playground.read_table(text, None, options)["entry"]["dataset"]
    assert dataset == {"names": ["a", "b"], "rows": np.column_stack([X, y]).tolist()}
    assert y.tolist() == expected_y


def test_the_playground_offers_every_column_and_chooses_numeric_ones(playground):
    text = "city,area,rooms,price\nAyr,50,2,100\nEly,70,3,150\nRye,90,5,170"
    response = playground.read_table(text, None, "")
    assert (response["names"], response["columns"]) == (["city", "area", "rooms", "price"], [1, 2])
    assert playground.read_table(text, [3, 1], "")["entry"]["dataset"]["rows"][0] == [100, 50]
    refusal = playground.read_table(text, [0, 1], "")
    assert "entry" not in refusal and refusal["names"] == response["names"]


@pytest.mark.parametrize(
    "text, options",
    [(text, "") for text in ["", "x\n1\n2", "x,y\n1,2", "x,y\n1,2\n1,3", "x,y\n1,2\n2,<b>\n3,5"]]
    + [("1,2\n2,4\n" * MAX_ROW_COUNT, "")]
    + [("x,y\n1,2\n2,5", each) for each in ["drop", "sheet=1", "errors=drop", "sep=1", "a=)+("]],
    ids=lambda text: text[:16],
)
def test_the_playground_refuses_a_bad_table_or_option(playground, text, options):
    response = playground.read_table(text, None, options)
    assert "entry" not in response
    assert 'class="error"' in response["html"] and "<b>" not in response["html"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_playground_decodes_unicode_files(playground, encoding):
    content = "온도,€\n1,2\n".encode(encoding).decode("latin-1")
    assert playground.decode_file(content) == {"text": "온도,€\n1,2\n"}
    assert "UTF-8" in playground.decode_file("caf\xe9,y\n1,2\n")["html"]


def test_the_playground_restores_its_state_and_the_loop_uses_its_points(playground):
    playground.update_explorer(POINTS_KEY, OPEN, {})
    events = [{"type": "click", "target": "add_point"}, {"type": "set", "target": "lr", "index": 3}]
    changes = json.loads(json.dumps(playground.update_explorer(POINTS_KEY, events)["changes"]))
    saved = {POINTS_KEY: changes, "loop": {"text": "print(len(x))"}}
    restarted = pages.create_playground_page()
    assert restarted.export_picture(saved) == playground.explorers[POINTS_KEY].still().svg()
    result = restarted.run_cell("loop", saved)["result"]
    assert get_text(result) == "9\n" and result["inputs"] == {POINTS_KEY: changes["text"]}


def create_text_cell(text, *tags, slide_type="slide"):
    metadata = {"tags": list(tags), "slideshow": {"slide_type": slide_type}}
    return new_markdown_cell(text, metadata=metadata)


def test_tags_and_not_prose_decide_what_a_page_and_a_deck_leave_out(tmp_path):
    hidden_code = new_code_cell("secret = 2", metadata={"tags": ["notebook-only"]})
    cells = [
        create_text_cell("# Title"),
        create_text_cell("Restart the kernel.", "notebook-only"),
        create_text_cell("> **Coming back to this lesson?** A letter in quotes."),
        hidden_code,
        new_code_cell("print(secret)", id="uses"),
    ]
    lesson = capture_cells(tmp_path, cells)
    [deck] = slides.list_decks([lesson])
    for html in (pages.render_lesson(lesson).decode(), str(slides.split_slides(deck))):
        assert "A letter in quotes" in html
        assert "Restart the" not in html and ">2<" not in html
    assert get_text(Browser(lesson).run("uses")) == "2\n"


def test_a_lecture_deck_has_the_tagged_cells_of_every_lesson_in_order(tmp_path):
    first = [create_text_cell("# A"), create_text_cell("one", "lecture-1", slide_type="skip")]
    second = [create_text_cell("two", "lecture-1", slide_type="-"), create_text_cell("# B")]
    lessons = [capture_cells(tmp_path, first, "a"), capture_cells(tmp_path, second, "b")]
    decks = slides.list_decks(lessons)
    assert [deck.name for deck in decks] == ["lecture-1", "a", "b"]
    steps = [slide.steps for slide in slides.split_slides(decks[0])]
    assert steps == [["<p>one</p>\n"], ["<p>two</p>\n"]]


def test_an_exercise_that_needs_more_than_numpy_fails_the_build(tmp_path, monkeypatch):
    answer = "import pandas\nmy_gradient = gd.gradient"
    monkeypatch.setattr(get_exercise("gradient"), "format_assignment", lambda _variable: answer)
    with pytest.raises(SystemExit, match="gradient needs more than numpy"):
        capture_sources(tmp_path, {key: SOURCES[key] for key in ("imports", "gradient")})


def test_on_a_phone_a_reason_goes_under_its_step():
    wide = r"\begin{aligned} a &= b && \text{one} \\ &= c && \text{two} \end{aligned}"
    lines = pages.stack_equation(wide).split(r"\\")
    assert ["text" in line for line in lines] == [False, True, False, True]


def test_only_the_projects_own_files_are_published(tmp_path):
    names = ["README.md", "gdlab-report.csv", "data/marks.csv", "gd-course/01_hypothesis.ipynb"]
    for name in names:
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "source" / name).touch()
    website.copy_project(tmp_path / "source", tmp_path / "copy")
    assert [path.name for path in (tmp_path / "copy").rglob("*")] == ["README.md"]
