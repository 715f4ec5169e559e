"""Render code cells as the HTML fragments that pages and decks are made of."""

import base64
import io
import re
from collections.abc import Iterable
from html import escape
from string import Template

from PIL import Image
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_alias

from gdlab.exercises import Choice, get_exercise, get_papers
from tools.site.assets import WEB
from tools.site.runtime import markup
from tools.site.runtime.cell import Cell
from tools.site.runtime.markup import Output

RASTER_IMAGE = re.compile(r'<img src="data:image/(?:png|gif);base64,([^"]+)"([^>]*)>')
SIZE_ATTRIBUTE = re.compile(r' (?:width|height|style)="[^"]*"')
WIDE_IMAGE_PIXELS = 640


def fill_template(filename: str, **values: str) -> str:
    return Template((WEB / filename).read_text(encoding="utf-8")).substitute(values)


def highlight_code(code: str, language: str = "python", _attributes: str = "") -> str:
    return str(highlight(code, get_lexer_by_alias(language or "text"), HtmlFormatter(nowrap=True)))


def render_prose(text: str) -> str:
    return markup.render_markdown(text, highlight_code)


def render_source(code: str) -> str:
    return f'<div class="highlight"><pre class="source">{highlight_code(code)}</pre></div>'


def render_saved_outputs(outputs: Iterable[Output]) -> str:
    return RASTER_IMAGE.sub(_wrap_image, markup.render_outputs(outputs, highlight_code))


def _wrap_image(image: re.Match[str]) -> str:
    """Wrap an image in an element that holds its width, so that a phone can keep it legible."""
    content, attributes = image.groups()
    pixel_width, pixel_height = Image.open(io.BytesIO(base64.b64decode(content))).size
    declared_width = re.search(r' width="(\d+)', attributes)  # less, for a high-density image
    width = int(declared_width[1]) if declared_width else pixel_width
    size = f' width="{width}" height="{round(pixel_height * width / pixel_width)}"'
    tag = image[0].removesuffix(f"{attributes}>") + SIZE_ATTRIBUTE.sub("", attributes) + size
    wide_class = " gd-wide" if width > WIDE_IMAGE_PIXELS else ""
    return f'<div class="gd-picture{wide_class}" style="--width:{width}px">{tag}></div>'


def render_solution(cell: Cell) -> str:
    exercise = get_exercise(cell.exercise)
    if isinstance(exercise, Choice):
        return render_prose(f"**({exercise.answer})** {exercise.why}")
    return render_source(exercise.format_assignment(cell.variable)) + render_prose(exercise.why)


def fold_drawing_code(html: str) -> str:
    return f'<details class="gd-drawing"><summary>Drawing code</summary>{html}</details>'


def render_result(outputs_html: str, input_keys: Iterable[str], is_spoiler: bool = False) -> str:
    """Wrap a cell's outputs. web/cells.js marks them stale after an edit in `input_keys`."""
    return (
        f'<div class="gd-result" data-inputs="{" ".join(input_keys)}">'
        '<p class="gd-status" role="status"></p>'
        f"<details {'data-spoiler' if is_spoiler else 'open'}><summary>Show the result</summary>"
        f'<div class="gd-outputs" aria-live="polite">{outputs_html}</div></details></div>'
    )


def render_form(cell: Cell, result_html: str, is_folded: bool = False) -> str:
    """Render the cell's buttons, field or editor, disabled until web/cells.js connects them."""
    buttons = f'<button type="submit">{"Check" if cell.exercise else "Run"}</button>'
    buttons += '<button type="button" name="stop">Stop</button>'
    if cell.control == "buttons":
        control = f'<div class="gd-row">Your answer: {_render_choices(cell)}</div>'
    elif cell.control == "field":
        control = f'<div class="gd-row">{_render_field(cell.variable, cell)}{buttons}</div>'
    else:
        control = (
            f'<div class="gd-editor" data-label="{escape(cell.title)}">'
            f'{render_source(cell.initial_text)}</div><div class="gd-row">{buttons}'
            '<button type="button" name="restore">Reset</button></div>'
        )
    fieldset = f"<fieldset disabled>{control}</fieldset>"
    hints = ""
    if cell.exercise:
        hints = markup.render_hints(get_exercise(cell.exercise).hints, render_solution(cell))
    return (
        f'<form class="gd-live{" gd-exercise" if cell.exercise else ""}" data-key="{cell.key}" '
        f'data-control="{cell.control}" data-text="{escape(cell.initial_text)}" autocomplete="off">'
        f"{fold_drawing_code(fieldset) if is_folded else fieldset}{result_html}"
        f'<div class="gd-help">{hints}</div></form>'
    )


def render_practice_form(cell: Cell) -> str:
    """Render the form that asks a paper exercise again with new numbers; for other cells, ""."""
    if cell.exercise not in get_papers():
        return ""
    return fill_template("practice.html", name=cell.exercise, field=_render_field("answer", cell))


def _render_choices(cell: Cell) -> str:
    exercise = get_exercise(cell.exercise)
    assert isinstance(exercise, Choice)
    return "".join(
        f'<label class="gd-choice"><input type="radio" name="answer" value="{letter}">'
        f"<span>{letter}</span></label>"
        for letter in exercise.letters
    )


def _render_field(variable: str, cell: Cell) -> str:
    placeholders = {0: "...", 1: "number"}
    placeholder = placeholders.get(cell.value_count, f"{cell.value_count} numbers, with commas")
    return (
        f'<label class="gd-field"><code>{variable} =</code><input name="answer" required '
        f'placeholder="{placeholder}" autocapitalize="off" spellcheck="false"></label>'
    )
