"""A panel with axes. Its `render_` methods turn data coordinates into SVG text."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from gdlab.geometry import BEST, DATA, MODEL, compute_ticks, format_ticks, select_visible_points
from gdlab.svg.theme import BACKGROUND, FOREGROUND, GRID, HEIGHT, WIDTH

MAX_PIXEL = 1e7  # browsers draw nothing, or slowly, when coordinates are much larger
STAR_PATH = "M0-9 2.5-3.4 8.6-2.8 4 1.3 5.3 7.3 0 4.2-5.3 7.3-4 1.3-8.6-2.8-2.5-3.4z"
SYMBOLS = {"line": "━", "dashed": "╍╍", "dot": "●", "ring": "○", "square": "■", "star": "★"}

type Legend = Sequence[tuple[str, str, str]]  # a key of SYMBOLS, a colour and a label


@dataclass(frozen=True)
class Drawing:
    """One state of a panel: its static and moving SVG layers, and its alt text."""

    panel: Panel
    background: str
    marks: str
    text: str


class Panel:
    """Axes for points, which are arrays whose last axis is (x, y). `view` is (xlim, ylim).

    With `is_log`, y values are logarithms to base 10. Without `labels`, no axes are drawn.
    """

    def __init__(
        self,
        description: str,
        view: ArrayLike,
        labels: Sequence[str],
        is_log: bool = False,
        has_equal_scales: bool = False,
        has_integer_x: bool = False,
    ) -> None:
        self.description, self.labels, self.background = description, labels, ""
        self.is_log, self.has_integer_x = is_log, has_integer_x
        self.low, self.high = np.array(view, dtype=float).T
        self.left, self.top, self.right, self.bottom = 2, 26, WIDTH - 2, 276
        if labels:
            self.left = max([52, *(26 + 7 * len(label) for label in self._label_y_ticks())])
            self.right, self.bottom = WIDTH - 10, 240
        self.size = np.array([self.right - self.left, self.bottom - self.top])
        self.span: np.ndarray = self.high - self.low
        if has_equal_scales:
            padding = ((self.span / self.size).max() * self.size - self.span) / 2
            self.low, self.high = self.low - padding, self.high + padding
            self.span = self.high - self.low
        self.scale: np.ndarray = self.size * [1, -1] / self.span
        self.unit: np.ndarray = 10 ** np.floor(np.log10(self.span / 60))  # pointer resolution
        self.key_step: np.ndarray = self.unit * np.ceil(self.span / 80 / self.unit)

    def to_pixels(self, points: ArrayLike) -> np.ndarray:
        pixels = (np.asarray(points) - self.low) * self.scale + [self.left, self.bottom]
        pixels = np.fmin(pixels, MAX_PIXEL)  # also replaces NaN
        return np.asarray(np.fmax(pixels, -MAX_PIXEL))

    def from_fractions(self, fractions: ArrayLike) -> np.ndarray:
        """Return the point at `fractions` of the panel's width and height."""
        pixels = np.array(fractions) * [WIDTH, HEIGHT]
        return np.asarray((pixels - [self.left, self.bottom]) / self.scale + self.low)

    def clip(self, points: ArrayLike) -> np.ndarray:
        return np.asarray(np.clip(points, self.low, self.high))

    def contains(self, points: np.ndarray) -> np.ndarray:
        return np.asarray(np.all((self.low <= points) & (points <= self.high), axis=-1))

    def snap(self, points: ArrayLike) -> np.ndarray:
        """Clip `points` to the panel, and round them to multiples of `self.unit`."""
        return np.asarray(np.round(self.clip(points) / self.unit) * self.unit + 0.0)

    def set_background(self, *marks: str, legend: Legend = ()) -> None:
        """Set the static layer: the axes, `marks`, and `legend` in a row below them."""
        row = "\u2003".join(
            f'<tspan fill="{color}" font-weight="700">{SYMBOLS[symbol]}</tspan> {escape(label)}'
            for symbol, color, label in legend
        )
        below = f'{self._render_axes()}<text x="{WIDTH / 2}" y="292">{row}</text>'
        self.background = self._render_layer(marks, below)

    def draw(self, *marks: str, title: str = "", note: str = "") -> Drawing:
        """Return the background with `marks` over it. `note` says what is outside the panel."""
        center, note_width = (self.left + self.right) / 2, 6.6 * len(note) + 12
        svg = _render_text(title, center if len(title) < 34 else WIDTH / 2, 16, weight=600)
        if note:
            svg += (
                f'<rect x="{center - note_width / 2:.0f}" y="31" width="{note_width:.0f}" '
                f'height="20" rx="4" fill="{BACKGROUND}" stroke="{DATA}" opacity="0.92"/>'
            ) + _render_text(note, center, 45)
        text = " ".join(filter(None, [self.description, title and f"{title}.", note]))
        return Drawing(self, self.background, self._render_layer(marks, above=svg), text)

    def format_path(self, points: ArrayLike, suffix: str = "") -> str:
        """Return path data for a line (n, 2), or several (k, n, 2), each followed by `suffix`."""
        pixels = self.to_pixels(points)
        template = "M" + " ".join(["%.1f %.1f"] * pixels.shape[-2]) + suffix
        return template * (len(pixels) if pixels.ndim == 3 else 1) % tuple(pixels.ravel().tolist())

    def render_line(
        self, points: ArrayLike, color: str, width: float = 2, dash: str = "", opacity: float = 1
    ) -> str:
        return (
            f'<path d="{self.format_path(points)}" fill="none" stroke="{color}" '
            f'stroke-width="{width:g}" stroke-dasharray="{dash or "none"}" '
            f'opacity="{opacity:.2g}"/>'
        )

    def render_polygon(self, points: ArrayLike, color: str, opacity: float = 1) -> str:
        path = self.format_path(points, "z")
        return f'<path d="{path}" fill="{color}" fill-opacity="{opacity:g}" stroke="{color}"/>'

    def render_dots(self, points: ArrayLike, color: str, size: float, opacity: float = 1) -> str:
        path = self.format_path(np.reshape(points, (-1, 1, 2)), "h0")
        return f'<path d="{path}" stroke="{color}" stroke-width="{size:g}" opacity="{opacity:g}"/>'

    def render_scatter(self, points: np.ndarray, color: str = DATA, is_hollow: bool = False) -> str:
        """Render points, smaller and fainter as their number grows."""
        count = len(points)
        size, opacity = (8, 1) if count <= 30 else (5, 0.7) if count <= 400 else (3, 0.5)
        points = points[select_visible_points(points, 2000, grid_size=100)]
        centers = self.render_dots(points, BACKGROUND, 0.65 * size) if is_hollow else ""
        return self.render_dots(points, color, size, opacity) + centers

    def render_marker(self, point: ArrayLike, color: str = MODEL) -> str:
        return self.render_dots(point, BACKGROUND, 13) + self.render_dots(point, color, 10)

    def render_knob(self, point: ArrayLike, color: str = MODEL) -> str:
        """Render a dot in a ring, which marks everything that can be dragged."""
        layers = [(color, 24, 0.22), (color, 16, 1), (BACKGROUND, 12, 1), (color, 7, 1)]
        return "".join(self.render_dots(point, *layer) for layer in layers)

    def render_star(self, point: ArrayLike) -> str:
        x, y = self.to_pixels(point)
        transform = f'transform="translate({x:.1f} {y:.1f}) scale(1.3)"'
        return f'<path d="{STAR_PATH}" {transform} fill="{BEST}" stroke="{BACKGROUND}"/>'

    def render_label(self, point: ArrayLike, text: str, color: str, size: int = 11) -> str:
        """Render outlined `text` at `point`, shifted sideways if it would leave the panel."""
        (x, y), half_width = self.to_pixels(point), 0.32 * size * len(text)
        x = min(max(x, self.left + half_width), self.right - half_width)
        return (
            f'<text x="{x:.1f}" y="{y + size / 3:.1f}" font-size="{size}" fill="{color}" '
            f'stroke="{BACKGROUND}" stroke-opacity="0.6" stroke-width="2.5" paint-order="stroke">'
            f"{escape(text)}</text>"
        )

    def _render_layer(self, marks: Sequence[str], below: str = "", above: str = "") -> str:
        """Clip `marks` to the axes, and apply the default font and stroke style."""
        x, y, (width, height) = self.left, self.top, self.size
        return (
            '<g font-family="system-ui, sans-serif" font-size="12" text-anchor="middle" '
            f'fill="{FOREGROUND}" stroke-linecap="round" stroke-linejoin="round">{below}'
            f'<svg x="{x}" y="{y}" width="{width}" height="{height}" '
            f'viewBox="{x} {y} {width} {height}">{"".join(marks)}</svg>{above}</g>'
        )

    def _label_y_ticks(self) -> dict[str, float]:
        low, high = self.low[1], self.high[1]
        return label_log_ticks(low, high) if self.is_log else label_ticks(low, high, 6)

    def _render_axes(self) -> str:
        if not self.labels:
            return ""
        left, right, top, bottom = self.left, self.right, self.top, self.bottom
        x_ticks = label_ticks(self.low[0], self.high[0], 7, self.has_integer_x)
        if (length := max(map(len, x_ticks), default=0)) > 5:
            max_intervals = 4 if length < 10 else 2
            x_ticks = label_ticks(self.low[0], self.high[0], max_intervals, self.has_integer_x)
        grid, x_labels, y_labels = "", "", ""
        for label, value in x_ticks.items():
            x = (value - self.low[0]) * self.scale[0] + left
            grid += f"M{x:.1f} {top}V{bottom}"
            x_labels += _render_text(label, min(x, WIDTH - 3.5 * len(label)), bottom + 15)
        for label, value in self._label_y_ticks().items():
            y = (value - self.low[1]) * self.scale[1] + bottom
            grid += f"M{left} {y:.1f}H{right}"
            y_labels += _render_text(label, left - 5, y + 4)
        x_title = _render_text(self.labels[0], (left + right) / 2, bottom + 32, right - left)
        y_title = _render_text(self.labels[1], -(top + bottom) / 2, 14, max_width=250)
        return (
            f'<path d="{grid}" stroke="{GRID}"/>'
            f'<g opacity="0.8">{x_labels}<g text-anchor="end">{y_labels}</g></g>'
            f'<path d="M{left} {top}V{bottom}H{right}" fill="none" stroke="{DATA}"/>'
            f'{x_title}<g transform="rotate(-90)">{y_title}</g>'
        )


def _render_text(text: str, x: float, y: float, max_width: int = WIDTH, weight: int = 400) -> str:
    if len(text) > max_width // 6:
        text = text[: max_width // 6 - 1] + "…"
    return f'<text x="{x:.1f}" y="{y:.1f}" font-weight="{weight}">{escape(text)}</text>'


def label_ticks(low: float, high: float, count: int, is_integer: bool = False) -> dict[str, float]:
    """Return the position of each tick label, with at most `count` intervals."""
    values = compute_ticks(low, high, count)
    if is_integer:
        values = values[values % 1 == 0]
    return dict(zip(format_ticks(values), values, strict=True))


def label_log_ticks(low: float, high: float) -> dict[str, float]:
    """Return ticks for an axis whose limits and positions are logarithms to base 10."""
    if high - low < 1:
        values = compute_ticks(10**low, 10**high)
    elif high - low < 2.5:
        values = np.outer(10 ** np.arange(np.floor(low), np.ceil(high)), [1, 3]).ravel()
        values = values[(10**low <= values) & (values <= 10**high)]
    else:
        values = 10 ** np.array([*label_ticks(low, high, 6, is_integer=True).values()])
    return {format_ticks(np.array([value]))[0]: np.log10(value) for value in values}
