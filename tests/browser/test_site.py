"""The site as a reader and a learner use it."""

import json
import pickle
import re
import shutil
import subprocess
import sys
from urllib.parse import urlsplit
from urllib.request import url2pathname, urlopen
from xml.etree import ElementTree
from zipfile import ZipFile

import nbformat
import pytest
from bs4 import BeautifulSoup
from hosted import build_site_once, open_page, serve_site

from gdlab.course import get_exercise_name, list_lessons, read_notebook_progress, render_lesson_copy
from gdlab.exercises import get_exercise
from paths import FIXTURES, ROOT
from tools.site import website
from tools.site.capture import format_correct_answer, has_tag
from tools.site.runtime.variables import find_names

pytestmark = pytest.mark.slow

LESSONS = list_lessons()
MANUAL = ["README", "CONTRIBUTING", "data/README", "playground", "download"]
MANUAL += [f"docs/{path.stem}" for path in sorted(ROOT.glob("docs/*.md"))]
PHONE_WIDTH = 390
LESSON_4 = "notebooks/04_gradient_descent.html"
LESSON_4_PATH = ROOT / "notebooks/04_gradient_descent.ipynb"
SUMMED_GRADIENT = "def my_gradient(X, y, theta):\n    return X.T @ (X @ theta - y)"
STEP = "def my_step(X, y, theta, lr):\n    return theta - lr * my_gradient(X, y, theta)"

# The contrast of an element's text with the nearest background behind it, as WCAG defines it.
CONTRAST_RATIO = """(element) => {
  const getLuminance = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((c) => ((c / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  let ancestor = element;
  while (getComputedStyle(ancestor).backgroundColor.endsWith(", 0)"))
    ancestor = ancestor.parentElement;
  const ratio = getLuminance(getComputedStyle(element).color)
    / getLuminance(getComputedStyle(ancestor).backgroundColor);
  return Math.max(ratio, 1 / ratio);
}"""


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):  # `browser` first: without one, skip before building
    return build_site_once(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="module")
def base_url(site):
    with serve_site(site) as url:
        yield url


@pytest.fixture
def page(browser, base_url):
    with open_page(browser, base_url) as page:
        yield page


@pytest.fixture
def phone(browser, base_url):
    with open_page(browser, base_url, PHONE_WIDTH, 800, has_touch=True) as page:
        yield page


def read_page(site, name):
    return pickle.loads((site / f"assets/pages/{name}.bin").read_bytes())


def find_form(page, key):
    return page.locator(f"form[data-key='{key}']")


def find_writer(page, site, lesson_name, variable):
    """Return the form of the lesson's first cell that assigns `variable`."""
    cells = read_page(site, lesson_name).cells
    key = next(cell.key for cell in cells if variable in find_names(cell.initial_text).written)
    return find_form(page, key)


def submit_cell(form, text=None):
    control = form.get_attribute("data-control")
    if control == "buttons":
        form.locator(f"[value='{text}']").check()
    elif text is None:
        form.locator("[type=submit]").click()
    else:
        form.locator("input[name=answer], .cm-content").fill(text)
        form.page.keyboard.press("Enter" if control == "field" else "Shift+Enter")


def wait_for_result(form):
    form.and_(form.page.locator("[aria-busy=false]")).wait_for()
    return form.locator(".gd-outputs").inner_text()


def run_cell(form, text=None):
    submit_cell(form, text)
    return wait_for_result(form)


def download_notebook(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download notebook").click()
    return download.value.path()


def read_progress(page):
    path = download_notebook(page)
    nbformat.validate(nbformat.read(path, 4))
    with path.open("rb") as file:
        return read_notebook_progress(file)


def move_explorer(explorer, control=None):
    """Press a key on `control`, by default the first slider or handle, and wait for a change."""
    explorer.scroll_into_view_if_needed()
    explorer.locator(".gdlab-panels").wait_for()
    before = explorer.inner_html()
    (control or explorer.locator("input, [data-handle][tabindex]").first).press("ArrowRight")
    has_changed = "([explorer, before]) => explorer.innerHTML !== before"
    explorer.page.wait_for_function(has_changed, arg=[explorer.element_handle(), before])


def assert_fits_phone(page):
    page.evaluate("window.MathJax?.startup?.promise")
    assert page.locator("article .math:not(:has(svg))").count() == 0
    assert page.locator("[data-mjx-error], mjx-container [fill=red]").count() == 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth && image.alt)")
    page.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE_WIDTH
    # The theme hides what overflows the article, which would cut it off without a scroll bar.
    assert page.locator("article.bd-article").evaluate("a => a.scrollWidth <= a.clientWidth")
    too_wide = "all => all.filter(m => m.scrollWidth > m.clientWidth + 1).map(m => m.textContent)"
    assert page.eval_on_selector_all("div.math, div.math mjx-container", too_wide) == []
    scales = "all => all.map(image => image.clientWidth / image.getAttribute('width'))"
    assert min(page.eval_on_selector_all(".gd-picture img", scales), default=1) > 0.5


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_is_read_and_worked_on_a_phone(lesson, site, phone):
    cells = [cell for cell in nbformat.read(lesson, 4).cells if not has_tag(cell, "notebook-only")]
    prose = "".join(cell.source for cell in cells if cell.cell_type == "markdown")
    exercises = [name for cell in cells if (name := get_exercise_name(cell))]
    phone.goto(f"notebooks/{lesson.stem}.html")
    assert phone.locator("section > details:not([open])").count() == prose.count("<details")
    assert phone.locator(".gd-cell").count() == sum(cell.cell_type == "code" for cell in cells)
    drawing_count = sum(has_tag(cell, "hide-input") for cell in cells)
    assert phone.locator("details.gd-drawing:not([open])").count() == drawing_count
    assert phone.locator("[data-spoiler][open], .gd-stale").count() == 0
    assert_fits_phone(phone)

    explorers = phone.locator(".gd-explorer").all()
    assert len(explorers) == len(read_page(site, lesson.stem).explorer_calls)
    for explorer in explorers:
        move_explorer(explorer)
    for cell in read_page(site, lesson.stem).cells:
        if cell.control:
            form = find_form(phone, cell.key)
            result = run_cell(form, format_correct_answer(cell) if cell.exercise else None)
            assert result.startswith("✓") or not cell.exercise, result
            assert form.locator(".error, .gd-stale").count() == 0, result
    states = read_progress(phone).states  # lesson 14's also has its test questions
    assert {name: states[name] for name in exercises} == dict.fromkeys(exercises, "done")


def test_mistakes_are_named_and_nothing_is_lost_by_stop_or_reload(page):
    page.goto(LESSON_4)
    gradient, step = find_form(page, "gradient"), find_form(page, "step")
    assert run_cell(gradient, SUMMED_GRADIENT).startswith("✗")
    assert "my_gradient" in run_cell(step, STEP)
    gradient.locator(".cm-content").press("Control+End")
    gradient.locator(".cm-content").press_sequentially(" / len(y)")
    assert "before your last change" in gradient.locator(".gd-status").inner_text()
    assert "out of date" in step.locator(".gd-status").inner_text()
    assert step.locator(".gd-outputs").is_hidden()
    assert run_cell(gradient).startswith("✓")
    assert step.locator(".gd-outputs").is_hidden()

    explorer = page.locator(".gd-explorer").first
    move_explorer(explorer)
    move_explorer(explorer)
    slider_index = int(explorer.locator("input").first.input_value())
    submit_cell(step, "while True:\n    print('again')")
    step.locator(".gd-outputs", has_text="again").wait_for()
    page.locator(".gd-notice", has_text="still running").wait_for()
    assert read_progress(page).states["gradient"] == "done"
    page.locator(".gd-notice").get_by_role("button", name="Stop").click()
    assert wait_for_result(step).endswith("still here.")
    assert "while True" in step.locator(".cm-content").inner_text()
    move_explorer(explorer)
    assert int(explorer.locator("input").first.input_value()) == slider_index + 1

    page.reload()
    assert "/ len(y)" in gradient.locator(".cm-content").inner_text()
    assert gradient.locator(".gd-outputs").inner_text().startswith("✓")
    page.once("dialog", lambda dialog: dialog.accept())
    gradient.get_by_role("button", name="Reset").click()
    progress = read_progress(page)
    assert (progress.states["gradient"], progress.states["step"]) == ("tried", "tried")
    assert ("gradient", "no_mean") in progress.mistakes

    run_cell(step, "def my_step(X, y, theta, lr):\n    return missing")
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    texts = step.locator(".gd-outputs :is(code, pre), .cm-line, .gd-row button:visible").all()
    assert step.locator(".gd-outputs pre").count()
    assert min(text.evaluate(CONTRAST_RATIO) for text in texts) >= 4.5


def test_the_quickstart_runs_on_other_numbers_and_its_figures_are_marked(page, site):
    page.goto("index.html")
    page.get_by_role("link", name="Start here", exact=True).click()
    page.wait_for_url("**/quickstart.html")
    data, loop = (find_writer(page, site, "quickstart", name) for name in ("y", "thetas"))
    saved_result = loop.locator(".gd-outputs").inner_text()
    figures = page.locator(".gd-result:has(img)")
    assert figures.count() > 0

    run_cell(data, "x = np.array([1, 2, 3])\ny = np.array([2, 4, 6])")
    assert figures.and_(page.locator(":not(.gd-stale)")).count() == 0
    assert f"{(4 + 16 + 36) / 6:.4g}" in run_cell(loop)  # the cost at theta = (0, 0)
    page.on("dialog", lambda dialog: dialog.accept())
    data.get_by_role("button", name="Reset").click()
    assert loop.locator(".gd-outputs").is_hidden()
    loop.get_by_role("button", name="Reset").click()
    assert loop.locator(".gd-outputs").inner_text() == saved_result
    assert page.locator(".gd-stale").count() == 0


def test_a_spoiler_is_folded_until_it_is_opened_or_run(page):
    page.goto(LESSON_4)
    spoilers = page.locator("[data-spoiler]")
    assert spoilers.count() > 0 and page.locator("[data-spoiler] .gd-outputs:visible").count() == 0
    form = page.locator("form:has([data-spoiler])").first
    form.get_by_text("Show the result").click()
    assert form.locator(".gd-outputs").is_visible()
    page.reload()
    assert run_cell(form) and form.locator(".gd-outputs").is_visible()


def test_a_new_seed_hides_the_old_seeds_questions(page, site):
    page.goto("notebooks/14_review.html")
    question = page.locator("form.gd-live[data-text*='practice(']").first
    old_text = question.locator(".gd-outputs").inner_text()
    run_cell(find_writer(page, site, "14_review", "test_seed"), "test_seed = 77")
    page.reload()
    assert question.locator(".gd-outputs").is_hidden()
    new_text = run_cell(question)
    assert "seed 77" in new_text and new_text != old_text


def test_answers_saved_by_0_3_0_load(page):
    page.goto("download.html")
    items = json.loads((FIXTURES / "site/0.3.0.json").read_bytes())
    page.evaluate("items => Object.assign(localStorage, items)", items)
    page.goto(LESSON_4)
    assert "# not finished" in find_form(page, "step").locator(".cm-content").inner_text()
    assert find_form(page, "step_by_hand").locator("input").input_value() == "[-0.1, 2.7]"
    assert find_form(page, "gradient").locator(".gd-outputs").inner_text().startswith("✓")
    assert page.locator("form[data-exercise=step_by_hand] input").input_value() == "1, 2"
    assert "my own experiment" in page.locator("article").text_content()
    progress = read_progress(page)
    assert progress.states["gradient"] == progress.states["step_by_hand"] == "done"
    assert set(progress.mistakes) == {("gradient", "no_mean"), ("step", "uphill")}
    page.goto("notebooks/14_review.html")
    assert find_form(page, "review_slow_run").locator(":checked").input_value() == "b"
    assert "test_seed = 7" in page.locator("article").text_content()
    page.goto("playground.html")
    assert page.locator("textarea").input_value().endswith("3,95\n4,")
    page.locator(".gdlab-panel").get_by_text("height").first.wait_for()
    assert run_cell(find_form(page, "loop")).startswith("3 85.6")


def test_practice_has_new_numbers_and_survives_a_reload(page):
    page.goto(LESSON_4)
    form = page.locator("form[data-exercise=step_by_hand]")
    form.get_by_role("button", name="new numbers").click()
    wait_for_result(form)
    page.reload()
    for fold in form.locator("summary").all():
        fold.click()
    solution = form.locator("summary:text-is('Solution') + p").inner_text()
    for text, mark in [(get_exercise("step_by_hand").format_answer(), "✗"), (solution, "✓")]:
        form.locator("input").fill(text)
        page.keyboard.press("Enter")
        assert wait_for_result(form).startswith(mark)


def test_the_next_learner_at_a_computer_can_start_with_nothing_saved(page):
    page.goto("playground.html")
    page.locator("form.gd-table textarea").fill("1,2\n3,4")
    page.goto(LESSON_4)
    page.evaluate("localStorage.setItem('of another site', 'kept')")
    assert run_cell(find_form(page, "gradient"), SUMMED_GRADIENT).startswith("✗")
    saved = page.evaluate("({...localStorage})")
    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="delete your answers").click()
    assert page.evaluate("({...localStorage})") == saved
    page.once("dialog", lambda dialog: dialog.accept())
    with page.expect_event("load"):
        page.get_by_role("button", name="delete your answers").click()
    left = page.evaluate("Object.keys(localStorage)")
    assert "of another site" in left and not any(key.startswith("gdlab") for key in left)
    assert download_notebook(page).read_bytes() == render_lesson_copy(LESSON_4_PATH)


def test_the_playground_fits_a_file_and_restores_it_after_a_reload(page, tmp_path):
    page.goto("playground.html")
    table, loop = page.locator("form.gd-table"), find_form(page, "loop")
    caption = page.locator(".gdlab-caption")
    caption.wait_for()
    assert caption.evaluate("element => element.getBoundingClientRect().bottom") <= 720
    assert len({panel.bounding_box()["y"] for panel in page.locator(".gdlab-panel").all()}) == 1
    assert "After 1,000 steps" in run_cell(loop)

    path = tmp_path / "people.csv"
    rows = ["name;age;<b>height;mass", "A;30;160;55,5 kg", "B;20;170;65,5 kg", "C;50;180;75,5 kg"]
    path.write_text("\r\n".join([*rows, "D;40;175;"]), encoding="utf-16")
    table.get_by_label("Open a file").set_input_files(path)
    assert "Using 4 rows" in wait_for_result(table)
    assert loop.locator(".gd-outputs").is_hidden()
    for name, column in [("y", "mass"), ("x", "<b>height")]:
        table.locator(f"[name={name}]").select_option(label=column)
        assert "Using 3 rows" in wait_for_result(table)
    caption.filter(has_text="<b>height").wait_for()
    assert "Converged" not in caption.inner_text()
    page.locator(".gdlab-controls").get_by_text("Standardise").click()
    caption.filter(has_text="Converged").wait_for()
    assert "104.5" in caption.inner_text()  # mass = height - 104.5

    page.get_by_role("button", name="Add an outlier").click()
    caption.filter(has_not_text="104.5").wait_for()
    for slider in page.locator(".gdlab-controls [type=range]").all():
        move_explorer(page.locator(".gd-explorer"), slider)
    expected = page.locator(".gd-explorer").inner_text()
    page.reload()
    caption.wait_for()
    assert page.locator(".gd-explorer").inner_text() == expected
    assert run_cell(loop, "print(len(x), x[:3], '<i>')").strip() == "4 [160. 170. 180.] <i>"
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the picture").click()
    assert "<b>height" in "".join(ElementTree.parse(download.value.path()).getroot().itertext())


def test_the_playgrounds_advice_can_be_followed(page):
    page.goto("playground.html")
    table = page.locator("form.gd-table")
    table.locator("textarea").fill("area\tprice\n50\t150,000\n70\t190,000\n90\t260,000")
    table.get_by_role("button", name="Use these points").click()
    assert 'decimal="."' in wait_for_result(table)
    table.get_by_label("Decimal mark").select_option('decimal="."')
    assert "Using 3 rows" in wait_for_result(table)
    assert run_cell(find_form(page, "loop"), "print(y.max())").strip() == "260000.0"
    result = run_cell(find_form(page, "loop"), "import matplotlib.pyplot as plt")
    assert "only numpy" in result and "micropip" not in result


@pytest.mark.parametrize("statement", ["print('step', i)", "display(i); print('step', i)"])
def test_long_output_scrolls_and_shows_its_end(page, statement):
    page.goto("playground.html")
    loop = find_form(page, "loop")
    assert run_cell(loop, f"for i in range(9000):\n    {statement}").split()[-1] == "8999"
    assert loop.locator(".gd-outputs").bounding_box()["height"] < 720
    distances = "all => all.map(box => box.scrollHeight - box.clientHeight - box.scrollTop)"
    assert max(loop.locator(".gd-outputs, .gd-outputs pre").evaluate_all(distances)) <= 1


@pytest.mark.parametrize("paper_format", ["A4", "Letter"])
def test_the_formula_sheet_prints_on_two_pages(page, paper_format):
    page.goto("docs/formulas.html")
    page.evaluate("MathJax.startup.promise")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper_format))) == 2


def test_the_licences_of_redistributed_software_are_published(site):
    text = (site / "assets/LICENSES.txt").read_text(encoding="utf-8")
    titles = " ".join(re.findall(r"(?m)^===== (.+) =====$", text))
    for name in ["mathjax", "reveal.js", "@codemirror/view", "numpy", "markdown_it", "sphinx"]:
        assert name in titles
    assert "Mozilla Public License" in text and "PYTHON SOFTWARE FOUNDATION LICENSE" in text


def test_each_c_library_in_the_interpreter_and_in_numpy_has_its_licence_or_is_named(site):
    text = (site / "assets/LICENSES.txt").read_text(encoding="utf-8")
    titles = " ".join(re.findall(r"(?m)^===== (.+) =====$", text))
    interpreter = (site / "assets/pyodide/pyodide.asm.wasm").read_bytes()
    libraries_by_symbol = {
        b"BZ2_": "bzip2",
        b"inflate": "zlib",
        b"lzma_": "liblzma",
        b"ZSTD_": "zstd",
        b"XML_": "expat",
        b"mpd_": "libmpdec",
        b"ffi_call": "libffi",
        b"mimalloc": "mimalloc",
        b"__cxa_throw": "libcxxabi",
    }
    for symbol, library in libraries_by_symbol.items():
        assert (symbol in interpreter) == (f"{library}, inside Pyodide" in titles), library
    for library in ["pocketfft", "lapack_lite", "dragon4", "pcg64", "highway"]:
        assert library in titles
    assert all(library in text.partition("=====")[0] for library in ["SQLite", "HACL*", "hiwire"])


def test_python_waits_until_it_is_needed_and_a_failure_to_load_is_reported(browser, site, tmp_path):
    broken = shutil.copytree(site, tmp_path / "course")
    (broken / "assets/pyodide/pyodide.asm.wasm").write_text("cut short", encoding="utf-8")
    with serve_site(broken) as base_url, open_page(browser, base_url) as page:
        page.goto(LESSON_4)
        assert page.workers == []
        with page.expect_worker():
            find_form(page, "step_by_hand").scroll_into_view_if_needed()
        assert "could not load" in run_cell(find_form(page, "step_by_hand"), "1, 2")
        assert "could not load" in page.inner_text(".gd-notice")


def test_from_disk_a_page_says_so_and_still_gives_hints_and_the_notebook(browser, site):
    with open_page(browser, f"{site.as_uri()}/") as page:
        page.goto(LESSON_4)
        assert "nothing runs" in page.inner_text(".gd-about")
        assert find_form(page, "step").get_by_role("button", name="Check").is_disabled()
        for fold in find_form(page, "step").locator(".gd-help summary").all():
            fold.click()
        assert "return" in find_form(page, "step").locator(".gd-help pre").last.inner_text()
        assert download_notebook(page).read_bytes() == render_lesson_copy(LESSON_4_PATH)


def test_the_manual_fits_a_phone(phone):
    phone.add_init_script("window.IntersectionObserver = class { observe() {} }")  # no Python
    for name in MANUAL:
        phone.goto(f"{name}.html")
        assert_fits_phone(phone)


def test_a_reader_finds_a_lesson_a_section_and_the_deck(phone):
    phone.goto("")
    links = "all => all.map(a => a.getAttribute('href'))"
    menu = phone.eval_on_selector_all(".bd-docs-nav a", links)
    lessons = [f"notebooks/{lesson.stem}.html" for lesson in LESSONS]
    assert [link for link in menu if link in lessons] == lessons
    assert lessons[0] == "notebooks/quickstart.html"
    assert set(menu) >= {f"{name}.html" for name in MANUAL if name != "README"}
    phone.locator(".primary-toggle:visible").click()
    phone.locator(".bd-docs-nav").locator("[href*='01_hypothesis']").click()
    phone.wait_for_url("**/01_hypothesis.html")
    phone.locator(".secondary-toggle:visible").click()
    phone.locator("dialog[open]").get_by_role("link", name="Recap").click()
    assert phone.locator("dialog[open]").count() == 0
    phone.get_by_role("link", name="Slides", exact=True).click()
    phone.wait_for_selector(".reveal.ready")


@pytest.mark.parametrize(
    "query, expected_url",
    [("gradient descent", LESSON_4), ("xlsx", ""), ("derivative", "03_partial")],
)
def test_search_puts_the_lesson_first_and_quotes_only_prose(query, expected_url, page):
    page.goto(f"search.html?q={query}")
    page.locator(".search-summary", has_text="found").wait_for()
    page.wait_for_load_state("networkidle")
    assert expected_url in page.locator("#search-results li a").first.get_attribute("href")
    excerpts = " ".join(page.locator("#search-results .context").all_inner_texts())
    assert excerpts and "\\" not in excerpts and "Answer\n" not in excerpts


def test_no_internal_link_is_broken(site):
    paths = [path for path in site.rglob("*.html") if "_static" not in path.parts]
    pages = {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in paths}
    anchors = {path: {tag["id"] for tag in page(id=True)} for path, page in pages.items()}
    broken = []
    for path, page in pages.items():
        for link in [tag["href"] for tag in page(href=True)] + [t["src"] for t in page(src=True)]:
            url = urlsplit(link)
            if not url.scheme:
                target = (path.parent / url2pathname(url.path)).resolve() if url.path else path
                if not target.is_file() or url.fragment not in {"", *anchors.get(target, ())}:
                    broken.append(f"{path.relative_to(site)}: {link}")
    assert broken == []


def test_the_course_downloads_whole(site):
    with ZipFile(site / "gdlab.zip") as archive:
        assert {"gdlab/pyproject.toml", "gdlab/lib/gd.py"} <= set(archive.namelist())
        for lesson in LESSONS:
            saved = json.loads(archive.read(f"gdlab/notebooks/{lesson.name}"))
            assert saved == json.loads(lesson.read_bytes())


def test_the_site_carries_its_own_server(site, tmp_path):
    command = [sys.executable, "-S", site / "serve.py", "--port=0"]  # -S: with nothing installed
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            with urlopen(server.stdout.readline().split()[-1] + "assets/worker.js") as reply:
                assert reply.headers["Content-Type"] == "text/javascript"
        finally:
            server.terminate()


def test_a_warning_fails_the_build_and_leaves_the_previous_site(tmp_path, capfd):
    source, site = tmp_path / "source", tmp_path / "site"
    for directory in (source / "notebooks", site):
        directory.mkdir(parents=True)
    (source / "README.md").write_text("# Title\n\n[A link](nowhere.md)\n", encoding="utf-8")
    lesson = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("# Lesson")])
    nbformat.write(lesson, source / "notebooks/00_lesson.ipynb")
    (site / "index.html").touch()
    with pytest.raises(SystemExit):
        website.build_site(site, source)
    assert "nowhere.md" in capfd.readouterr().err
    assert [path.name for path in site.iterdir()] == ["index.html"]
