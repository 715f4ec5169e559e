"""The course's colours. Each has one meaning."""

from collections.abc import Sequence

import numpy as np

# From seaborn's colour-blind palette.
DATA = "#707070"
MODEL = "#0173b2"  # the current line, its theta and its cost
BEST = "#de8f05"  # least squares
RESIDUAL = "#cc78bc"
SLOPE = "#029e73"  # tangents and gradients

COST_COLORS = ("#fffdf5", "#e6e0ee", "#c3bbdd", "#9d94c6")  # low to high
CONTOUR = "#70689b"
CONTOUR_LABEL = "#3d3666"


def interpolate_colors(scale: Sequence[str], fractions: np.ndarray) -> list[str]:
    """Return the colours at `fractions` of `scale`, all as "#rrggbb"."""
    return format_colors(interpolate_rgb(scale, fractions))


def interpolate_rgb(scale: Sequence[str], fractions: np.ndarray) -> np.ndarray:
    stops = np.array([list(bytes.fromhex(color[1:])) for color in scale]) / 255
    positions = np.linspace(0, 1, len(scale))
    return np.column_stack([np.interp(fractions, positions, channel) for channel in stops.T])


def format_colors(rgb: np.ndarray) -> list[str]:
    return ["#" + row.tobytes().hex() for row in np.round(255 * rgb).astype(np.uint8)]
