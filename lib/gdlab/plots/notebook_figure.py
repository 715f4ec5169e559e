"""Figures and Axes that display themselves in a notebook, and their ticks."""

import math
from collections.abc import Sequence
from typing import Any, Literal, Protocol

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import XAxis
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator, ScalarFormatter

from gdlab.display import register_formatter, show_bundle
from gdlab.geometry import format_ticks, zero_rounding_errors
from gdlab.plots.output import DESCRIPTIONS, make_figure_bundle, summarize_figure

type Size = tuple[float, float]  # width and height in inches
type Sharing = bool | Literal["none", "all", "row", "col"]

DIGIT_WIDTH = 0.64  # as a fraction of the font size


class HasFigure(Protocol):
    @property
    def figure(self) -> Any: ...


class NotebookFigure(Figure):
    legend_height = 0.0  # inches added to the figure for a tall legend

    def __repr__(self) -> str:
        return summarize_figure(self)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return make_figure_bundle(self)


class NotebookAxes(Axes):
    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return make_figure_bundle(self.figure.figure)


class FullNumberFormatter(ScalarFormatter):
    """Writes 2024.2 and 3,000,000, with no offset or multiplier in a corner."""

    def format_ticks(self, values: list[float]) -> list[str]:
        return format_ticks(zero_rounding_errors(values, np.ptp(values)), 11) if len(values) else []


class SpacedLocator(AutoLocator):
    """Drops x ticks until their labels fit side by side."""

    def __call__(self) -> Sequence[float]:
        ticks = list(super().__call__())
        if not isinstance(axis := self.axis, XAxis) or len(ticks) < 2:
            return ticks
        low, high = sorted(axis.get_view_interval())
        spacing = ticks[1] - ticks[0]
        ticks = [tick for tick in ticks if low - 1e-6 * spacing <= tick <= high + 1e-6 * spacing]
        length = max(map(len, axis.get_major_formatter().format_ticks(ticks)), default=0)
        font_pixels = float(axis.majorTicks[0].label1.get_fontsize()) * axis.figure.dpi / 72
        label_width = (DIGIT_WIDTH * length + 0.5) * font_pixels / axis.axes.bbox.width
        return ticks[:: math.ceil(label_width * (high - low) / spacing)]


def configure_ticks(ax: Axes) -> None:
    """Replace matplotlib's default locators and formatters. Any others are kept."""
    for axis in (ax.xaxis, ax.yaxis):
        if type(axis.get_major_formatter()) is ScalarFormatter:
            axis.set_major_formatter(FullNumberFormatter())
            axis.isDefault_majfmt = True  # so that plotting dates or categories replaces it
        if type(axis.get_major_locator()) is AutoLocator:
            axis.set_major_locator(SpacedLocator())
            axis.isDefault_majloc = True


def panels(
    columns: int = 1,
    rows: int = 1,
    size: Size | None = None,
    *,
    sharex: Sharing = False,
    sharey: Sharing = False,
    squeeze: bool = True,
    width_ratios: Sequence[float] | None = None,
) -> tuple[Figure, Any]:
    """Return a Figure of `size` inches and its Axes. The options are those of `plt.subplots`."""
    size = size or ((7, 4.2) if columns == 1 else (min(4.4 * columns, 11), 0.8 + 3.2 * rows))
    figure = plt.figure(FigureClass=NotebookFigure, figsize=size, layout="constrained")
    options: dict[str, Any] = {"sharex": sharex, "sharey": sharey, "width_ratios": width_ratios}
    subplot_options = {"axes_class": NotebookAxes}
    axes = figure.subplots(rows, columns, squeeze=squeeze, subplot_kw=subplot_options, **options)
    for ax in figure.axes:
        configure_ticks(ax)
    return figure, axes


def add_inset_layout(figure: Figure) -> list[Axes]:
    """Replace the Axes of `figure` with two small ones, and a large one on their right."""
    figure.clear()
    grid = figure.add_gridspec(2, 2, width_ratios=[1, 2])
    cells = [grid[0, 0], grid[1, 0], grid[:, 1]]
    return [figure.add_subplot(cell, axes_class=NotebookAxes) for cell in cells]


def ensure_axes(ax: Axes | None, size: Size | None = None) -> Axes:
    """Return `ax`, or the Axes of a new figure if it is None."""
    return panels(size=size)[1] if ax is None else ax


def show(drawing: HasFigure, description: str | None = None) -> None:
    """Display any Figure, Axes or seaborn grid in a notebook, with `description` as alt text."""
    if description:
        DESCRIPTIONS[drawing.figure] = str(description)
    show_bundle(make_figure_bundle(drawing.figure))


def theme() -> None:
    """Apply seaborn's colour-blind theme, and display every figure in a notebook as `show` does."""
    import seaborn as sns

    sns.set_theme(style="ticks", palette="colorblind", font="DejaVu Sans")
    register_formatter(Figure, make_figure_bundle)
