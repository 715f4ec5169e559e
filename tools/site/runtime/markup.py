"""Render Markdown and cell outputs as HTML, at build time and in the page."""

import html
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

type Output = dict[str, Any]  # in the JSON form of a notebook file
type Highlighter = Callable[[str, str, str], str]  # (code, language, attributes) to HTML

HINT_CALL = re.compile(r"(?<=\s)<code>hint\(&quot;\w+&quot;\)</code>")


def render_outputs(outputs: Iterable[Output], highlight: Highlighter | None = None) -> str:
    contents = (_render_output(output, highlight) for output in outputs)
    return "".join(f'<div class="output">{content}</div>' for content in contents if content)


def _render_output(output: Output, highlight: Highlighter | None) -> str:
    data = output.get("data", {})
    if "text/html" in data:  # preferred, because only this form has alt text and animations
        return HINT_CALL.sub("a hint", data["text/html"])  # a page folds hints under the exercise
    if "text/markdown" in data:
        return render_markdown(data["text/markdown"], highlight)
    if output["output_type"] == "error":
        return f'<pre class="error">{html.escape("\n".join(output["traceback"]))}</pre>'
    text = html.escape(output.get("text") or data.get("text/plain", ""))
    if "image/png" in data:
        width = output["metadata"].get("image/png", {}).get("width")
        width_attribute = f' width="{width}"' if width else ""
        source = f"data:image/png;base64,{data['image/png']}"
        return f'<img src="{source}" alt="{text}"{width_attribute}>'
    is_table = re.search(r"\S  +\S", text)  # wrapping would misalign its columns
    return text and f'<pre class="{"columns" if is_table else "sentences"}">{text}</pre>'


def render_hints(hints: Sequence[str], solution_html: str) -> str:
    """Fold each hint inside the previous one, and the solution inside the last."""
    folded = f"<details><summary>Solution</summary>{solution_html}</details>"
    for number, hint in reversed(list(enumerate(hints, 1))):
        summary = f"<summary>Hint {number} of {len(hints)}</summary>"
        folded = f"<details>{summary}{render_markdown(hint)}{folded}</details>"
    return folded


def render_explorer(key: str, still_html: str) -> str:
    """Return the element that web/explorers.js replaces with a live explorer."""
    return (
        f'<div class="gd-explorer" data-key="{key}">{still_html}</div>'
        '<p class="gd-note">This is a still picture. <span class="gd-if-served">It becomes '
        'interactive when Python has loaded.</span><span class="gd-unless-served">It is '
        "interactive when this page comes from a web server.</span></p>"
    )


def render_markdown(text: str, highlight: Highlighter | None = None) -> str:
    from markdown_it import MarkdownIt  # imported late, because few cells need it
    from mdit_py_plugins.dollarmath import dollarmath_plugin

    parser = MarkdownIt("commonmark", {"highlight": highlight}).enable("table")
    return str(parser.use(dollarmath_plugin, renderer=_wrap_tex, double_inline=True).render(text))


def _wrap_tex(tex: str, options: Mapping[str, object]) -> str:
    return (r"\[{}\]" if options["display_mode"] else r"\({}\)").format(html.escape(tex))
