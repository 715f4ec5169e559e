"""What the learner operates. Each control has a `name`, which the script's events target."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Literal

import numpy as np

from gdlab.svg import HEIGHT, WIDTH, Panel
from gdlab.theory import format_count, format_number

type Control = Slider | Button | Handle


@dataclass(frozen=True)
class Slider:
    """A control that sets the explorer's attribute `name` to one of the increasing `values`."""

    name: str
    label: str
    values: np.ndarray

    def render(self, value: float) -> str:
        index = min(int(np.searchsorted(self.values, value)), len(self.values) - 1)
        readout = format_number(value) if self.values.dtype == float else format_count(value)
        return (
            f'<label><span>{self.label}</span><input type="range" name="{self.name}" min="0" '
            f'max="{len(self.values) - 1}" value="{index}" aria-label="{self.label}" '
            f'aria-valuetext="{readout}"><span>{readout}</span></label>'
        )


@dataclass(frozen=True)
class Button:
    """A control that calls `on_click`. A toggle button has `is_pressed`."""

    name: str
    label: str
    on_click: Callable[[], None]
    is_pressed: bool | None = None

    def render(self) -> str:
        state = "" if self.is_pressed is None else f' aria-pressed="{str(self.is_pressed).lower()}"'
        return f'<button type="button" name="{self.name}"{state}>{self.label}</button>'


@dataclass(frozen=True)
class Handle:
    """A target in `panel` for dragging and the arrow keys. `on_move` receives its new position.

    A knob is small and round, a line passes through `position` with `slope`, and an area covers
    the panel. A handle with no `label` takes no keyboard focus, and moves to where it is pressed.
    """

    name: str
    panel: Panel
    position: np.ndarray
    on_move: Callable[[np.ndarray], None]
    label: str = ""
    shape: Literal["knob", "line", "area"] = "knob"
    key_step: tuple[float, float] | None = None
    slope: float = 0
    on_press: Callable[[np.ndarray], object] | None = None
    on_delete: Callable[[], None] | None = None

    def render(self) -> str:
        panel, style, attributes = self.panel, "", ""
        x, y = panel.to_pixels(panel.clip(self.position) if self.shape == "knob" else self.position)
        if self.shape == "line":
            style = f"rotate:{math.atan2(self.slope * panel.scale[1], panel.scale[0]):.3f}rad"
        elif self.shape == "area":
            x, y, attributes = panel.left, panel.top, "data-background"
            style = f"width:{panel.size[0] / WIDTH:.1%};height:{panel.size[1] / HEIGHT:.1%}"
        if self.label:
            attributes = (
                'tabindex="0" role="application" aria-roledescription="movable with arrow keys" '
                f'aria-label="{escape(self.label)}"'
            )
        return (
            f'<div data-handle="{self.name}" class="gdlab-{self.shape}" {attributes} '
            f'style="left:{x / WIDTH:.1%};top:{y / HEIGHT:.1%};{style}"></div>'
        )
