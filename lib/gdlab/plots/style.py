"""The course's line styles, and the artists that several plots share."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke

from gdlab.geometry import BEST, DATA, MODEL, select_visible_points, truncate_records

type Style = dict[str, Any]  # keyword arguments for a matplotlib artist

LIMIT = "#d55e00"  # the largest stable rate
LEAST_SQUARES: Style = {"color": BEST, "linestyle": (0, (4, 2)), "linewidth": 2.2}
OFFSET_TEXT: Style = {"textcoords": "offset points", "ha": "center", "va": "center"}
SERIES: list[Style] = [  # for several runs or parameters
    {"color": MODEL, "linestyle": "-"},
    {"color": "#222222", "linestyle": (0, (4, 1.5))},
    {"color": "#56b4e9", "linestyle": "-."},
    {"color": "#946035", "linestyle": ":"},
]
STEP_COLORMAP = LinearSegmentedColormap.from_list("steps", ["#a9d6f2", MODEL, "#03224a"])


def draw_points(
    ax: Axes, x: np.ndarray, y: np.ndarray, color: str = DATA, grid_size: int = 300
) -> PathCollection:
    """Scatter the points, smaller and fainter the more there are."""
    size, alpha = (60, 1.0) if len(x) <= 30 else (18, 0.55) if len(x) <= 600 else (7, 0.4)
    rows = select_visible_points(np.column_stack([x, y]), grid_size=grid_size)
    return ax.scatter(x[rows], y[rows], size, color, alpha=alpha, linewidths=0, zorder=1.5)


def draw_star(ax: Axes, point: np.ndarray, size: float = 17) -> Line2D:
    return ax.plot(*point, "*", color=BEST, markersize=size, markeredgecolor="white", zorder=5)[0]


def get_letter(index: int) -> str:
    return chr(ord("A") + index % 26)


def draw_lettered_points(ax: Axes, points: np.ndarray, center: np.ndarray, size: float = 9) -> None:
    """Draw points A, B, C... in the series colours, with each letter facing away from `center`."""
    outline = [withStroke(linewidth=2.5, foreground="white")]
    for i, (point, style) in enumerate(zip(points, cycle(SERIES))):
        ax.plot(*point, "o", color=style["color"], markersize=size, mec="white", zorder=6)
        offset = tuple(np.where(point < center, -size, size))
        text = ax.annotate(get_letter(i), point, offset, weight="bold", **OFFSET_TEXT)
        text.set(path_effects=outline, zorder=7, in_layout=False)


def get_step_colors(count: int) -> Style:
    """Return the colormap options that shade indices 0 to `count` - 1 from light to dark."""
    return {"cmap": STEP_COLORMAP, "norm": Normalize(0 if count > 1 else -1, count - 1)}


class Trace:
    """A line through `points[records]`, with a marker at its end."""

    def __init__(self, ax: Axes, points: np.ndarray, records: np.ndarray, style: Style) -> None:
        self.points, self.records = points, records
        (self.line,) = ax.plot(*points[records].T, **style)
        (self.marker,) = ax.plot(*points[records[-1]], "o", color=style["color"], ms=7, zorder=4)

    def update(self, record: int) -> list[Artist]:
        """Move the marker to `record`, and end the line there."""
        drawn = truncate_records(self.records, min(record, self.records[-1]))
        self.line.set_data(*self.points[drawn].T)
        self.marker.set_data(*self.points[[record]].T)
        return [self.line, self.marker]
