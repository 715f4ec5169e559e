"""An explorer: a function from its state to a frame, and the events that change that state.

`bridge.py` carries its JSON messages to `explorer.js` in a notebook. A web page has its own way.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from gdlab.display import show_bundle
from gdlab.svg import HEIGHT, THEME_CSS, WIDTH, Drawing, SvgFigure
from gdlab.widgets.controls import Button, Control, Handle, Slider

WIDGET_MIME_TYPE = "application/vnd.jupyter.widget-view+json"
ARROW_KEYS = {"ArrowLeft": (-1, 0), "ArrowRight": (1, 0), "ArrowUp": (0, 1), "ArrowDown": (0, -1)}
WAITING_MESSAGE = "Waiting for Python. If it is not busy with other code, run this cell again."

type Message = dict[str, Any]  # a JSON object: an event, or the response to some


@dataclass(frozen=True)
class Frame:
    """The visible state of an explorer. `tick_ms` requests a tick event after that delay."""

    drawings: Sequence[Drawing]
    controls: Sequence[Control]
    caption: str
    tick_ms: int | None = None


class Explorer:
    """The base class. A subclass keeps its state in attributes, which `draw` renders."""

    instructions = ""
    _frame: Frame | None = None
    _sent_parts: dict[str, str] = {}  # replaced, never mutated
    _drag: tuple[Handle, np.ndarray] | None = None  # with its offset from the pointer

    def draw(self) -> Frame:
        raise NotImplementedError

    def on_tick(self) -> None:
        """Advance the state, after a frame's `tick_ms`."""

    @property
    def frame(self) -> Frame:
        if self._frame is None:
            with np.errstate(all="ignore"):  # a diverging run is a result, not an error
                self._frame = self.draw()
        return self._frame

    def still(self) -> SvgFigure:
        """Return the present state as a figure, which has a `caption` and can `save` itself."""
        self._frame = None  # an attribute may have been set since the last event
        return SvgFigure(self.frame.drawings, self.frame.caption, "An explorer.")

    def respond(self, events: list[Message]) -> Message:
        """Apply the script's `events`, and return the parts of the page that changed."""
        response: Message = {}
        for event in events:
            if event["type"] == "open":
                response["page"], self._sent_parts = self._render_page(), {}
            else:
                self._apply_event(event)
                self._frame = None
        parts = self.render_parts()
        changed = {name: html for name, html in parts.items() if self._sent_parts.get(name) != html}
        self._sent_parts = parts
        return response | {"parts": changed, "tick": self.frame.tick_ms}

    def _apply_event(self, event: Message) -> None:
        if event["type"] == "tick":
            self.on_tick()
        elif event["type"] == "release":
            self._drag = None
        elif event["type"] != "move":
            for control in self.frame.controls:
                if control.name == event["target"]:
                    self._operate_control(control, event)
        elif self._drag:
            handle, offset = self._drag
            point = handle.panel.from_fractions(event["at"]) + offset
            handle.on_move(handle.panel.clip(point) if handle.shape == "knob" else point)

    def _operate_control(self, control: Control, event: Message) -> None:
        if isinstance(control, Slider):
            index = min(event["index"], len(control.values) - 1)
            setattr(self, control.name, control.values.item(index))
        elif isinstance(control, Button):
            control.on_click()
        elif event["type"] == "press":
            pointer = control.panel.from_fractions(event["at"])
            self._drag = control, control.position - pointer if control.label else np.zeros(2)
            if not control.label:
                (control.on_press or control.on_move)(pointer)
        elif event["key"] in ARROW_KEYS:
            count = event.get("times", 1) * (10 if event.get("shift") else 1)
            step = np.array(control.key_step or control.panel.key_step)
            control.on_move(control.position + count * step * ARROW_KEYS[event["key"]])
        elif control.on_delete:
            for _ in range(event.get("times", 1)):
                control.on_delete()

    def render_parts(self) -> dict[str, str]:
        """Return the HTML of each part of the page that can change."""
        parts, handles = {"controls": "", "caption": escape(self.frame.caption)}, []
        for control in self.frame.controls:
            if isinstance(control, Slider):
                parts["controls"] += control.render(getattr(self, control.name))
            elif isinstance(control, Button):
                parts["controls"] += control.render()
            else:
                handles.append(control)
        for i, drawing in enumerate(self.frame.drawings):
            parts[f"background{i}"], parts[f"marks{i}"] = drawing.background, drawing.marks
            own_handles = [handle for handle in handles if handle.panel is drawing.panel]
            parts[f"handles{i}"] = "".join(map(Handle.render, own_handles))
        return parts

    def _render_page(self) -> str:
        attributes = f'viewBox="0 0 {WIDTH} {HEIGHT}" class="gdlab-drawing" aria-hidden="true"'
        panels = "".join(
            f'<div class="gdlab-panel" role="group" aria-label="{escape(each.panel.description)}">'
            f'<svg {attributes} data-part="background{i}"></svg>'
            f'<svg {attributes} data-part="marks{i}"></svg><div data-part="handles{i}"></div></div>'
            for i, each in enumerate(self.frame.drawings)
        )
        return (
            f'<style>{THEME_CSS}</style><p class="gdlab-help">{escape(self.instructions)}</p>'
            '<div class="gdlab-controls" data-part="controls"></div>'
            f'<div class="gdlab-panels">{panels}</div>'
            '<p class="gdlab-caption" role="status" data-part="caption"></p>'
            f'<p class="gdlab-wait">{WAITING_MESSAGE}</p>'
        )

    def __repr__(self) -> str:
        return self.still().text

    def _ipython_display_(self) -> None:
        from gdlab.widgets.bridge import WidgetBridge  # anywidget is not available in a web page

        if not hasattr(self, "_bridge"):  # all views share one
            self._bridge = WidgetBridge(self.respond)
        show_bundle(self._bridge.create_still_bundle(self.still()))
        view = {"version_major": 2, "version_minor": 0, "model_id": self._bridge.model_id}
        show_bundle({WIDGET_MIME_TYPE: view, "text/html": ""})  # empty without widget support
