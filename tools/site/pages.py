"""Turn the lessons and the playground into sources for Sphinx."""

import copy
import json
import re
from html import escape
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_raw_cell

from gdlab.course import render_lesson_copy, serialize_notebook
from tools.site import cells
from tools.site.capture import Lesson, has_tag
from tools.site.runtime.cell import Cell
from tools.site.runtime.dependencies import DependencyGraph
from tools.site.runtime.markup import render_explorer
from tools.site.runtime.playground import (
    EXAMPLE_DATASET,
    POINTS_KEY,
    PlaygroundPage,
    create_playground_explorer,
)

PLAYGROUND_LINK = "../docs/site.md#playground"  # as a lesson writes it, so that it works anywhere
DISPLAY_MATH = re.compile(r"\$\$(.+?)\$\$", re.DOTALL)
BLOCKED_NOTE = (
    '<p class="gd-note">This cell cannot run on this page. To use it, '
    '<a href="../download.html">download the course</a>.</p>'
)
EXAMPLE_LOOP = """\
w, b = 0.0, 0.0
lr = 0.01
watcher = watch(x, y, every=100, lr=lr, pause=0.1)

for i in range(1000):
    residuals = w * x + b - y
    w, b = w - lr * np.mean(residuals * x), b - lr * np.mean(residuals)
    watcher(slope=w, intercept=b)"""


def render_lesson(lesson: Lesson) -> bytes:
    """Return the notebook without its notebook-only cells, and with HTML for its code cells."""
    notebook = copy.deepcopy(lesson.notebook)
    graph = lesson.page.build_graph({})
    kept = []
    for cell in notebook.cells:
        if has_tag(cell, "notebook-only"):
            continue
        if cell.cell_type == "code":
            html = _render_code_cell(cell, lesson, graph)
            kept.append(_create_html_cell(f'<div class="gd-cell">{html}</div>'))
        else:
            text = cell.source.replace(PLAYGROUND_LINK, "../playground.md")
            cell.source = DISPLAY_MATH.sub(_add_narrow_form, text)
            kept.append(cell)
    slides_link = f'<a href="../slides/{lesson.name}.html">Slides</a>' if lesson.has_deck else ""
    header = cells.fill_template("lesson.html", name=lesson.name, slides_link=slides_link)
    notebook.cells = [kept[0], _create_html_cell(header), *kept[1:]]
    return serialize_notebook(notebook)


def _create_html_cell(html: str) -> NotebookNode:
    cell: NotebookNode = new_raw_cell(html, metadata={"format": "text/html"})
    return cell


def _render_code_cell(notebook_cell: NotebookNode, lesson: Lesson, graph: DependencyGraph) -> str:
    cell = lesson.get_page_cell(notebook_cell)
    if cell.exercise or cell.id in lesson.blocked_ids:
        outputs = ""  # what the lesson saved is a request to solve the exercise
    elif cell.id in lesson.stills:
        outputs = cells.render_saved_outputs(lesson.solved_outputs[cell.id])
        outputs += render_explorer(cell.key, lesson.stills[cell.id])
    else:
        outputs = cells.render_saved_outputs(notebook_cell.outputs)
    input_keys = graph.list_input_keys(lesson.page.find_index(cell.key))
    is_spoiler = bool(outputs) and has_tag(notebook_cell, "spoiler")
    result = cells.render_result(outputs, input_keys, is_spoiler)
    is_folded = has_tag(notebook_cell, "hide-input")
    if cell.control:
        return cells.render_form(cell, result, is_folded) + cells.render_practice_form(cell)
    source = cells.render_source(notebook_cell.source)
    source = cells.fold_drawing_code(source) if is_folded else source
    return source + (BLOCKED_NOTE if cell.id in lesson.blocked_ids else result)


def _add_narrow_form(equation: re.Match[str]) -> str:
    """Follow an equation that is too wide for a phone with a narrow form; site.css shows one."""
    tex = equation[1]
    narrow_tex = stack_equation(tex)
    if narrow_tex == tex:
        return equation[0]
    return "".join(
        f'\n\n<div class="math {css_class}">\\[{escape(" ".join(form.split()))}\\]</div>\n\n'
        for css_class, form in [("gd-for-wide", tex), ("gd-for-narrow", narrow_tex)]
    )


def stack_equation(tex: str) -> str:
    """Move each reason after `&&` under its step, or stack equations that `\\qquad` separates."""
    if r"\begin{aligned}" in tex:
        return re.sub(r"&&(.*?)(?=\\\\|\\end)", r"\\\\ &\\quad {\\small \1} ", tex, flags=re.DOTALL)
    if r"\qquad" in tex and r"\begin" not in tex:
        return r"\begin{gathered}" + re.sub(r"(\\qquad\s*)+", r"\\\\ ", tex) + r"\end{gathered}"
    return tex


def create_playground_page() -> PlaygroundPage:
    return PlaygroundPage([Cell("loop", EXAMPLE_LOOP)])


def render_playground(page: PlaygroundPage) -> str:
    """Return the playground's Markdown."""
    rows = [EXAMPLE_DATASET["names"], *EXAMPLE_DATASET["rows"]]
    still = create_playground_explorer(EXAMPLE_DATASET).still()
    fragments = {
        "explorer": cells.fill_template(
            "points.html", explorer=render_explorer(POINTS_KEY, still.html())
        ),
        "table": cells.fill_template("table.html", text="\n".join(f"{x},{y}" for x, y in rows)),
        "loop": cells.render_form(page.cells[0], cells.render_result("", [POINTS_KEY])),
    }
    blocks = {name: f"```{{raw}} html\n{html}\n```" for name, html in fragments.items()}
    return cells.fill_template("playground.md", **blocks)


def write_download(output_directory: Path, lesson: Lesson) -> None:
    """Write the learner's copy, and the same as a script, which is all that file: URLs may read."""
    content = render_lesson_copy(lesson.path)
    (output_directory / f"{lesson.name}.ipynb").write_bytes(content)
    script = f"receiveNotebook({json.dumps(content.decode())})"
    (output_directory / f"{lesson.name}.ipynb.js").write_text(script, encoding="utf-8")
