"""Build the decks in build/slides: `python -m tools.site.slides`.

There is one for each lesson, and one for each lecture tag. A cell's slide type sets its position:
`slide` starts a slide, `fragment` waits for a key press, `-` appears with the previous cell, and
`skip` and `notes` are left out.
"""

import argparse
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from gdlab.course import list_lessons
from gdlab.exercises import Question, read_cell_records
from tools.site import assets, cells
from tools.site.capture import Lesson, capture_lesson, get_slide_type, has_tag
from tools.site.pages import PLAYGROUND_LINK
from tools.site.runtime.lesson import render_paper_solution
from tools.site.runtime.markup import render_explorer
from tools.site.runtime.page import Page

LECTURE_TITLES = {"lecture-1": "Lecture 1", "lecture-2": "Lecture 2"}  # by cell tag
OMITTED_TYPES = ("skip", "notes")
ANSWER_TEMPLATE = "<details open><summary>Answer</summary>{}</details>"


@dataclass
class Deck:
    name: str
    title: str
    cells: list[tuple[Lesson, NotebookNode]]

    def create_page(self) -> Page:
        """Return the page that runs this deck's explorers."""
        calls = {
            _format_cell_key(lesson, cell): lesson.page.explorer_calls[cell.id]
            for lesson, cell in self.cells
            if cell.id in lesson.page.explorer_calls
        }
        return Page(explorer_calls=calls)


@dataclass
class Slide:
    cell_key: str  # of its first cell, to find it in the notebooks
    steps: list[str]  # the HTML shown at first, then what each key press adds


def build_slides(output_directory: Path, paths: Sequence[Path]) -> None:
    """Build the decks of the lessons at `paths`, without the site."""
    decks = list_decks([capture_lesson(path) for path in paths])
    with assets.replace_directory(output_directory) as staging:
        assets.write_assets(staging / "assets", create_deck_pages(decks))
        write_decks(staging, decks, in_site=False)


def list_decks(lessons: Sequence[Lesson]) -> list[Deck]:
    every_cell = [(lesson, cell) for lesson in lessons for cell in lesson.notebook.cells]
    decks = [
        Deck(tag, title, [(lesson, cell) for lesson, cell in every_cell if has_tag(cell, tag)])
        for tag, title in LECTURE_TITLES.items()
    ]
    for lesson in lessons:
        if lesson.has_deck:
            title = lesson.notebook.cells[0].source.partition("\n")[0].lstrip("# ")
            shown = [
                (lesson, cell)
                for cell in lesson.notebook.cells
                if get_slide_type(cell) not in OMITTED_TYPES and not has_tag(cell, "notebook-only")
            ]
            decks.append(Deck(lesson.name, title, shown))
    return [deck for deck in decks if deck.cells]


def create_deck_pages(decks: Sequence[Deck]) -> dict[str, Page]:
    return {f"slides-{deck.name}": deck.create_page() for deck in decks}


def write_decks(output_directory: Path, decks: Sequence[Deck], in_site: bool) -> None:
    output_directory.mkdir(exist_ok=True)
    formatter = HtmlFormatter(style="a11y-high-contrast-light")
    assets_url = "../assets" if in_site else "assets"
    for deck in decks:
        lesson_link = f'<a href="../notebooks/{deck.name}.html">Lesson</a>'
        slides = "\n".join(map(_render_slide, split_slides(deck)))
        html = cells.fill_template(
            "deck.html",
            title=escape(deck.title),
            page=f"slides-{deck.name}",
            assets=assets_url,
            token_styles="\n".join(formatter.get_token_style_defs(".page pre")),
            slides=_rewrite_links(slides, in_site),
            lesson_link=lesson_link if in_site and deck.name not in LECTURE_TITLES else "",
        )
        (output_directory / f"{deck.name}.html").write_text(html, encoding="utf-8")
    index = cells.fill_template(
        "decks.html",
        assets=assets_url,
        decks="".join(f'<li><a href="{d.name}.html">{escape(d.title)}</a></li>' for d in decks),
        home_link='<a href="../index.html">Back to the course</a>' if in_site else "",
    )
    (output_directory / "index.html").write_text(index, encoding="utf-8")


def _rewrite_links(html: str, in_site: bool) -> str:
    """Point links to lessons and the manual at the site's pages. Without a site, remove them."""

    def rewrite_link(link: re.Match[str]) -> str:
        return f'href="../notebooks/{link[1]}.html"' if in_site else ""

    html = html.replace(PLAYGROUND_LINK, "../playground.md")
    return re.sub(r'href="([\w./-]+)\.(?:ipynb|md)(?:#[^"]*)?"', rewrite_link, html)


def split_slides(deck: Deck) -> list[Slide]:
    slides: list[Slide] = []
    previous_lesson = None
    for lesson, cell in deck.cells:
        for slide_type, html in _render_parts(lesson, cell):
            if slide_type in ("slide", "subslide") or lesson is not previous_lesson:
                slides.append(Slide(_format_cell_key(lesson, cell), [html]))
            elif slide_type == "fragment":
                slides[-1].steps.append(html)
            else:
                slides[-1].steps[-1] += html
            previous_lesson = lesson
    return slides


def _render_parts(lesson: Lesson, cell: NotebookNode) -> Iterator[tuple[str, str]]:
    """Yield slide types and their HTML. Whatever its cell's type, an answer waits for a key."""
    if cell.cell_type == "code":
        question, answers = _render_code_cell(lesson, cell)
    else:
        question, *folded = re.split(r"<details\b", cells.render_prose(cell.source))
        answers = [f"<details open{answer}" for answer in folded]
    slide_type = get_slide_type(cell)
    if question.strip():
        yield slide_type, question
        slide_type = "-"
    for answer in answers:
        yield slide_type if slide_type in ("slide", "subslide") else "fragment", answer
        slide_type = "-"


def _render_code_cell(lesson: Lesson, notebook_cell: NotebookNode) -> tuple[str, list[str]]:
    """Return the HTML of the cell, and of its answers."""
    cell = lesson.get_page_cell(notebook_cell)
    source = cells.render_source(cell.initial_text) if cell.initial_text else ""
    if cell.exercise:
        return source, [ANSWER_TEMPLATE.format(cells.render_solution(cell))]
    solved_outputs = lesson.solved_outputs.get(cell.id, [])
    for record in read_cell_records({"outputs": solved_outputs}):
        if record.seed is not None:
            question = Question(record.exercise, record.seed)
            answer = ANSWER_TEMPLATE.format(render_paper_solution(question.paper))
            return f"<p>{escape(question.text)}</p>", [answer]
    if cell.id in lesson.stills:
        explorer = render_explorer(_format_cell_key(lesson, notebook_cell), lesson.stills[cell.id])
        return cells.render_saved_outputs(solved_outputs) + explorer, []
    outputs = solved_outputs if cell.control else notebook_cell.outputs
    # What a blocked cell saved is a request to solve the exercises first.
    html = "" if cell.id in lesson.blocked_ids else cells.render_saved_outputs(outputs)
    return html if has_tag(notebook_cell, "hide-input") else source + html, []


def _format_cell_key(lesson: Lesson, cell: NotebookNode) -> str:
    return f"{lesson.name}:{cell.id}"


def _render_slide(slide: Slide) -> str:
    first, *later = slide.steps
    content = first + "".join(f'<div class="fragment">{step}</div>' for step in later)
    return f'<section data-cell="{slide.cell_key}"><div class="page">{content}</div></section>'


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    build_slides(assets.BUILD / "slides", list_lessons())
    print("The decks are in build/slides. To move them, copy the whole directory.")
