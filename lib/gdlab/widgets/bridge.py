"""The anywidget transport between an explorer and its script in a notebook.

A saved widget is lost with its kernel, and a trusted notebook then shows an error in its place.
So the still is a separate output before the widget, and two style rules show one or the other.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget

from gdlab.display import MimeBundle
from gdlab.svg import SvgFigure

STATIC_DIRECTORY = Path(__file__).parent / "static"
STILL_NOTE = "This is a still picture. Run the cell to move it."
HIDE_LOST_WIDGET_STYLE = (
    "<style>.jp-OutputArea-child:has(.gdlab-still) + .jp-OutputArea-child "
    ".jp-OutputArea-output.lm-Panel:not(:has(.gdlab-panels)) { display: none }</style>"
)


class WidgetBridge(anywidget.AnyWidget):
    """Pass the script's events to `respond`, and its response back."""

    _esm = (STATIC_DIRECTORY / "explorer.js").read_text(encoding="utf-8")
    _css = (STATIC_DIRECTORY / "explorer.css").read_text(encoding="utf-8")

    def __init__(self, respond: Callable[[list[dict[str, Any]]], dict[str, Any]]) -> None:
        super().__init__()
        self.respond = respond
        self.on_msg(self._handle_events)

    def _handle_events(self, _widget: object, content: dict[str, Any], _: object) -> None:
        response = {}
        try:
            response = self.respond(content["gdlabEvents"])
            if "page" in response:
                hide_still = f".gdlab-still-{self.model_id} {{ display: none }}"
                response["page"] += f"<style>{hide_still}</style>"
        finally:
            self.send(response)  # also after an error, or the script would wait indefinitely

    def create_still_bundle(self, still: SvgFigure) -> MimeBundle:
        html = (
            f'<div class="gdlab-still gdlab-still-{self.model_id}">{still.html()}'
            f'<p class="gdlab-still-note"><i>{STILL_NOTE}</i></p></div>{HIDE_LOST_WIDGET_STYLE}'
        )
        return still._repr_mimebundle_() | {"text/html": html}
