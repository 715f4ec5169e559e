"""The decks in a real browser: opened from disk, and served for their explorers."""

import shutil

import nbformat
import pytest
from hosted import build_site_once, open_page, serve_site
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from gdlab.course import get_exercise_name, list_lessons
from tools.site import slides
from tools.site.capture import capture_lesson, get_slide_type, has_tag

pytestmark = pytest.mark.slow

NOTEBOOKS = {path.stem: nbformat.read(path, 4) for path in list_lessons()}
DECK_NAMES = [
    *slides.LECTURE_TITLES,
    *(name for name, lesson in NOTEBOOKS.items() if "slide" in map(get_slide_type, lesson.cells)),
]
LIST_EXPLORER_SLIDES = """Reveal.getSlides().flatMap(
  (slide, index) => slide.querySelector(".gd-explorer") ? [index] : [])"""
MIN_PERCENT = 80  # percent of full size; below this the back of a room cannot read a slide
MIN_PANEL_WIDTH = 280  # pixels of a slide's 1280; three panels in a row beside text get 253
MEASURE_EXPLORER = """() => {
  const slide = Reveal.getCurrentSlide(), page = slide.firstChild;
  const panels = [...slide.querySelectorAll(".gdlab-panel")];
  return {
    cell: slide.dataset.cell,
    percent: +page.dataset.percent,
    panelWidth: Math.min(...panels.map((panel) => panel.clientWidth)),
    inside: page.scrollHeight <= page.clientHeight && page.scrollWidth <= page.clientWidth,
  };
}"""
WATCH_NEXT_DRAWING = """() => {
  window.isDrawn = false;
  addEventListener("gdlab-drawn", () => window.isDrawn = true, { once: true });
}"""

# Press "next" to the end, and note what an audience sees each time.
COLLECT_VIEWS = """() => {
  const views = [];
  do {
    if (views.length) Reveal.next();
    const slide = Reveal.getCurrentSlide();
    const findVisible = (selector) => [...slide.querySelectorAll(selector)].filter(
      (each) => each.checkVisibility({ visibilityProperty: true }));
    const boxes = findVisible("p, li, pre, table, img, svg")
      .map((each) => each.getBoundingClientRect());
    views.push({
      cell: slide.dataset.cell,
      percent: +slide.firstChild.dataset.percent,
      inside: boxes.every((b) => b.top >= 0 && b.left >= 0 && b.bottom <= 720 && b.right <= 1280),
      text: slide.innerText,
      answers: findVisible("details[open]").length,
    });
  } while (!Reveal.isLastSlide() || Reveal.availableFragments().next);
  return views;
}"""


@pytest.fixture(scope="module")
def decks(browser, tmp_path_factory):  # `browser` first: without one, skip before building
    return build_site_once(tmp_path_factory.getbasetemp()) / "slides"


def open_deck(page, url):
    page.goto(url)
    page.wait_for_selector(".reveal.ready")
    page.add_style_tag(content="* { transition: none !important }")
    return page


@pytest.fixture(scope="module")
def show_deck(browser):
    with open_page(browser, "file:///") as page:
        yield lambda deck: open_deck(page, deck.as_uri())


@pytest.fixture(scope="module", params=DECK_NAMES)
def deck(request, decks, show_deck):
    """The cells that belong in a deck, its page, and what shows after each key press."""
    name = request.param
    if name in slides.LECTURE_TITLES:
        cells = [cell for notebook in NOTEBOOKS.values() for cell in notebook.cells]
        cells = [cell for cell in cells if has_tag(cell, name)]
    else:
        cells = [cell for cell in NOTEBOOKS[name].cells if not has_tag(cell, "notebook-only")]
        cells = [cell for cell in cells if get_slide_type(cell) not in ("skip", "notes")]
    page = show_deck(decks / f"{name}.html")
    yield cells, page, page.evaluate(COLLECT_VIEWS)


def find_misfits(views):
    return {v["cell"]: v["percent"] for v in views if v["percent"] < MIN_PERCENT or not v["inside"]}


def test_every_slide_fits(deck):
    _, _, views = deck
    assert not find_misfits(views), (
        f"split these slides (first cell's id: % size): {find_misfits(views)}"
    )


def test_each_answer_takes_its_own_key_press(deck):
    cells, _, views = deck
    added = []
    for before, now in zip(views, views[1:], strict=False):
        added.append(now["answers"] - (before["answers"] if before["cell"] == now["cell"] else 0))
    assert views[0]["answers"] == 0 and max(added) <= 1
    asked = [
        c
        for c in cells
        if get_exercise_name(c) or c.cell_type == "code" and "practice(" in c.source
    ]
    assert sum(added) == len(asked) + sum(cell.source.count("<details") for cell in cells)
    assert not any("Not attempted" in view["text"] for view in views)


def test_maths_pictures_and_links_are_whole(deck, decks):
    cells, page, _ = deck
    has_maths = any("$" in cell.source for cell in cells if cell.cell_type == "markdown")
    assert page.locator(".math svg").count() >= max(has_maths, page.locator(".math").count())
    assert page.locator("[data-mjx-error], mjx-container [fill=red]").count() == 0
    saved = sum("image/png" in o.get("data", {}) for c in cells for o in c.get("outputs", []))
    assert page.locator(".gd-picture img").count() == saved
    assert page.evaluate("[...document.images].every(image => image.naturalWidth && image.alt)")
    links = [link.get_attribute("href") for link in page.locator(".page a[href]").all()]
    assert [link for link in links if "://" not in link and not (decks / link).exists()] == []


def test_a_teacher_finds_a_deck_and_moves_its_explorer_by_touch(browser, decks):
    with serve_site(decks.parent) as base_url, open_page(browser, base_url, has_touch=True) as page:
        page.goto("slides/index.html")
        page.get_by_role("link", name="hypothesis").tap()
        page.wait_for_selector(".reveal.ready")
        assert page.workers == []
        first = page.inner_text("section.present")
        page.get_by_role("button", name="Next").tap()
        assert page.inner_text("section.present") != first
        page.get_by_label("Go to a section").select_option(label="Recap")
        assert "Recap" in page.inner_text("section.present")

        slide = page.evaluate(LIST_EXPLORER_SLIDES)[0]
        page.evaluate(f"Reveal.slide({slide}, 0, 9)")
        caption = page.locator("section.present .gdlab-caption")
        before = caption.inner_text()
        page.locator("section.present input").first.tap(position={"x": 5, "y": 10})
        caption.filter(has_not_text=before).wait_for()
        assert int(page.get_attribute("section.present .page", "data-percent")) >= MIN_PERCENT
        page.wait_for_function("document.activeElement === document.body")
        page.keyboard.press("Space")
        assert page.evaluate(f"Reveal.getIndices().h - {slide}") == 1
        page.get_by_role("link", name="Lesson", exact=True).tap()
        page.wait_for_url("**/notebooks/01_hypothesis.html")


@pytest.mark.parametrize("name", DECK_NAMES)
def test_every_live_explorer_is_large_and_inside_its_slide(name, browser, decks):
    if "gd-explorer" not in (decks / f"{name}.html").read_text(encoding="utf-8"):
        return
    with serve_site(decks.parent) as base_url, open_page(browser, base_url) as page:
        open_deck(page, f"slides/{name}.html")
        misfits = []
        for index in page.evaluate(LIST_EXPLORER_SLIDES):
            page.evaluate(f"Reveal.slide({index}, 0, 9)")
            page.locator("section.present .gdlab-caption").wait_for()
            assert page.locator("section.present .gd-note:visible").count() == 0
            views = [page.evaluate(MEASURE_EXPLORER)]
            for slider in page.locator("section.present input").all():  # captions change length
                if slider.input_value() != slider.get_attribute("max"):
                    page.evaluate(WATCH_NEXT_DRAWING)
                    slider.press("End")
                    page.wait_for_function("window.isDrawn")
                    views.append(page.evaluate(MEASURE_EXPLORER))
            misfits += [
                view
                for view in views
                if view["percent"] < MIN_PERCENT
                or view["panelWidth"] < MIN_PANEL_WIDTH
                or not view["inside"]
            ]
        assert misfits == []


def test_the_keyboard_leaves_a_slider(browser, decks):
    with serve_site(decks.parent) as base_url, open_page(browser, base_url) as page:
        open_deck(page, "slides/01_hypothesis.html")
        index = page.evaluate(LIST_EXPLORER_SLIDES)[0]
        for key, offset in [("ArrowRight", 0), ("Escape", 0), ("Space", 1), ("PageDown", 1)]:
            page.evaluate(f"Reveal.slide({index}, 0, 9)")
            page.locator("section.present input").first.press(key)
            assert page.evaluate("Reveal.getIndices().h") == index + offset
            is_released = page.evaluate("document.activeElement === document.body")
            assert is_released == (key != "ArrowRight")
            assert not page.evaluate("Reveal.isOverview()")


@pytest.fixture
def create_deck(decks, tmp_path):
    """Write a deck beside the site's assets, from (slide type, Markdown) pairs and whole cells."""
    directory = decks.with_name(tmp_path.name)

    def write_deck(*items):
        cells = [
            new_markdown_cell(item[1], id=f"c{i}", metadata={"slideshow": {"slide_type": item[0]}})
            if isinstance(item, tuple)
            else item
            for i, item in enumerate(items)
        ]
        nbformat.write(new_notebook(cells=cells), tmp_path / "lesson.ipynb")
        lesson = capture_lesson(tmp_path / "lesson.ipynb")
        slides.write_decks(directory, slides.list_decks([lesson]), in_site=True)
        return directory / "lesson.html"

    yield write_deck
    shutil.rmtree(directory)


ANSWER = "<details><summary>Answer</summary>\n\nBecause.\n\n</details>"


@pytest.mark.parametrize(
    "cells",
    [[("slide", "Why?"), (slide_type, ANSWER)] for slide_type in ("fragment", "slide", "-")]
    + [[("slide", f"Why?\n\n{ANSWER}")]],
    ids=["fragment", "own slide", "no slide_type", "same cell"],
)
def test_an_answer_and_what_follows_it_wait_for_a_key(cells, show_deck, create_deck):
    page = show_deck(create_deck(*cells, ("skip", "Never."), ("-", "So there.")))
    assert page.inner_text("section.present").split() == ["Why?"]
    page.keyboard.press("Space")
    assert page.inner_text("section.present").split()[-4:] == ["Answer", "Because.", "So", "there."]


def test_a_slide_that_is_too_tall_or_too_wide_is_caught(show_deck, create_deck):
    cells = [("slide", text) for text in ("Short.", "Tall.\n\n" * 22, f"$${'x+' * 45}x$$")]
    assert list(find_misfits(show_deck(create_deck(*cells)).evaluate(COLLECT_VIEWS))) == [
        "lesson:c1",
        "lesson:c2",
    ]


def test_drawing_code_is_left_out_and_its_output_is_kept(show_deck, create_deck):
    drawing = new_code_cell("print('A picture.')", metadata={"tags": ["hide-input"]})
    page = show_deck(create_deck(("slide", "Look."), drawing))
    assert page.inner_text("section.present").split() == ["Look.", "A", "picture."]
