"""Labels, legends and notes that show the user's text literally and in full."""

import math
import textwrap
from collections.abc import Sequence
from functools import cache

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import ScaledTranslation

from gdlab.plots.notebook_figure import NotebookFigure, Size, configure_ticks
from gdlab.plots.style import Style

CJK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans JP", "Noto Sans KR", "IPAexGothic", "NanumGothic"),
    *("Hiragino Sans", "Apple SD Gothic Neo", "Yu Gothic", "Meiryo", "Malgun Gothic"),
    "WenQuanYi Micro Hei",
)
LINE_HEIGHT = 0.2  # inches


@cache
def list_fonts() -> list[str]:
    installed = font_manager.fontManager.get_font_names()
    return ["DejaVu Sans", *(font for font in CJK_FONTS if font in installed)]


def measure_text(string: str, font_size: float | str) -> float:
    """Return the width of the longest line, in inches."""
    font = font_manager.FontProperties(family=list_fonts(), size=font_size)
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, font, ismath=False)[0] for line in string.split("\n")) / 72


def _wrap_text(string: str, font_size: float | str, max_width: float) -> str:
    if (width := measure_text(string, font_size)) <= max_width:
        return string
    return textwrap.fill(string, max(8, int(0.95 * len(string) * max_width / width)))


def set_literal_text(text: Text, value: object, max_width: float = math.inf) -> Text:
    """Set `text` to `value` without mathtext, with CJK fonts, wrapped at `max_width` inches."""
    string = _wrap_text(str(value), text.get_fontsize(), max_width)
    text.set(text=string, parse_math=False, usetex=False, fontfamily=list_fonts())
    return text


def estimate_size(ax: Axes) -> Size:
    """Return the size of `ax` before the layout engine adjusts it."""
    inches = np.array(ax.figure.bbox.size) / ax.figure.dpi
    if isinstance(ax.figure, NotebookFigure):
        inches[1] -= ax.figure.legend_height
    width, height = ax.get_position(original=True).size * inches
    return width, height


def label_axes(ax: Axes, x_label: object, y_label: object) -> None:
    width, height = estimate_size(ax)
    set_literal_text(ax.xaxis.label, x_label, width)
    set_literal_text(ax.yaxis.label, y_label, 0.9 * height)
    configure_ticks(ax)


def add_legend(
    ax: Axes, handles: Sequence[Artist], labels: Sequence[object], gap: float = 0.55
) -> None:
    """Add a legend `gap` inches below `ax`, where it covers no data."""
    width, font_size, handle_width = estimate_size(ax)[0] + 0.7, rcParams["legend.fontsize"], 0.5
    entries = [_wrap_text(str(label), font_size, width - handle_width) for label in labels]
    widths = np.array([handle_width + measure_text(entry, font_size) for entry in entries])
    rows = 1 if widths.sum() <= width else math.ceil(len(widths) / max(width // widths.max(), 1))
    columns = math.ceil(len(widths) / rows)
    label_lines = ax.get_xlabel().count("\n")
    offset = ScaledTranslation(0, -gap - LINE_HEIGHT * label_lines, ax.figure.dpi_scale_trans)
    spacing: Style = {"borderaxespad": 0, "columnspacing": 1, "handletextpad": 0.5}
    layout: Style = {"loc": "upper center", "ncols": columns, "scatteryoffsets": [0.5]}
    placeholders = ["-"] * len(entries)  # matplotlib would drop a label that starts with _
    legend = ax.legend(handles, placeholders, frameon=False, **spacing, **layout)
    legend.set_bbox_to_anchor((0.5, 0), ax.transAxes + offset)
    for text, entry in zip(legend.get_texts(), entries, strict=True):
        set_literal_text(text, entry)
    for handle in legend.legend_handles:  # dense data is drawn too faintly for a legend
        if isinstance(handle, PathCollection):
            handle.set(sizes=[30], alpha=1)
        elif isinstance(handle, Line2D):
            handle.set(linewidth=max(handle.get_linewidth(), 1.5), alpha=1)
    line_count = label_lines + sum(1.3 + entry.count("\n") for entry in entries) / columns
    figure, height = ax.figure, LINE_HEIGHT * (line_count - 4)
    if isinstance(figure, NotebookFigure) and height > figure.legend_height:
        figure.set_figheight(figure.get_figheight() + height - figure.legend_height)
        figure.legend_height = height


def set_note(ax: Axes, *sentences: str) -> None:
    """Show `sentences` as the legend's title, which leaves the Axes' title to the user."""
    if legend := ax.get_legend():
        font = font_manager.FontProperties(size="small", style="italic")
        legend.set_title(" ".join(filter(None, sentences)), font)
        title = legend.get_title()
        set_literal_text(title, title.get_text(), estimate_size(ax)[0]).set_multialignment("center")
