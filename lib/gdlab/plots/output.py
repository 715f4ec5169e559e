"""Figures as notebook outputs: an image, its alt text, and a summary of the plotted numbers."""

import base64
import html
import io
from weakref import WeakKeyDictionary

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.quiver import Quiver
from PIL import Image

from gdlab.display import disable_png_formatter

DPI = 90  # CSS pixels per inch
PIXEL_RATIO = 2  # of a high-density screen
# Not stored as attributes, because the Axes and Figures may be the user's own.
DESCRIPTIONS: WeakKeyDictionary[Artist, str] = WeakKeyDictionary()


def add_description(artist: Artist, *sentences: str) -> None:
    """Append `sentences` to the description of an Axes or a Figure."""
    DESCRIPTIONS[artist] = " ".join(filter(None, [DESCRIPTIONS.get(artist), *sentences]))


def describe_figure(figure: Figure) -> str:
    """Return the figure's own description, or else those of its Axes."""
    descriptions = dict.fromkeys(filter(None, map(_describe_axes, figure.axes)))
    return DESCRIPTIONS.get(figure) or " ".join(descriptions) or "A figure."


def summarize_figure(figure: Figure) -> str:
    """Return the description and a line of numbers per artist, which nbval can compare."""
    lines = [describe_figure(figure)]
    for ax in figure.axes:
        if ax.name != "3d" and ax.axison and ax.get_navigate():  # coordinates are data
            point_sets = map(_get_points, [*ax.collections, *ax.lines])
            lines += [_summarize_points(points) for points in point_sets if len(points)]
    return "\n".join(lines)


def _describe_axes(ax: Axes) -> str:
    if ax in DESCRIPTIONS:
        note = legend.get_title().get_text() if (legend := ax.get_legend()) else ""
        return " ".join([DESCRIPTIONS[ax], *note.split()])
    x_label, y_label = ax.get_xlabel(), ax.get_ylabel()
    parts = [ax.get_title(), x_label and y_label and f"A plot of {y_label} against {x_label}"]
    return " ".join(f"{part}." for part in parts if part and ax.axison)


def _get_points(artist: Artist) -> np.ndarray:
    match artist:
        case Line2D():
            values = artist.get_xydata()
        case Quiver():
            values = np.asarray(artist.get_offsets()) + np.column_stack([artist.U, artist.V])
        case LineCollection():
            values = np.concatenate([np.empty((0, 2)), *artist.get_segments()])
        case _:
            values = artist.get_offsets() if isinstance(artist, PathCollection) else []
    points = np.array(values, dtype=float).reshape(-1, 2)
    return np.asarray(points[np.isfinite(points).all(axis=1)])


def _summarize_points(points: np.ndarray) -> str:
    # Rounding relative to the largest value drops the digits that differ between machines.
    unit = 10 ** np.ceil(np.log10(np.maximum(abs(points).max(axis=0), 1e-3)))
    rows = np.round(np.array([points[0], points[-1], points.mean(axis=0)]) / unit, 9) * unit + 0.0
    first, last, mean = (f"({float(f'{x:.9g}'):.4g}, {float(f'{y:.9g}'):.4g})" for x, y in rows)
    return f"  {len(points)} from {first} to {last}, mean {mean}"


def make_figure_bundle(figure: Figure) -> dict[str, str]:
    """Render `figure` as a MIME bundle, and close it so that pyplot does not show it again."""
    disable_png_formatter(type(figure))
    buffer = io.BytesIO()
    figure.savefig(buffer, format="tiff", dpi=DPI * PIXEL_RATIO, bbox_inches="tight")
    plt.close(figure)
    image = Image.open(buffer).convert("RGB")
    return make_bundle(figure, _encode_png(image), "png", image.reduce(PIXEL_RATIO))


def make_bundle(figure: Figure, data: bytes, subtype: str, preview: Image.Image) -> dict[str, str]:
    """Return the image `data` as HTML, which carries alt text, and `preview` as the PNG form."""
    source = f"data:image/{subtype};base64,{base64.b64encode(data).decode()}"
    attributes = f'alt="{html.escape(describe_figure(figure))}" width="{preview.width}"'
    return {
        "text/html": f'<img src="{source}" {attributes} style="max-width:100%;height:auto">',
        "image/png": base64.b64encode(_encode_png(preview)).decode(),
        "text/plain": summarize_figure(figure),
    }


def _encode_png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    # A palette makes the file a third of the size. k-means moves its colours to shaded regions.
    image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=5000).save(buffer, "png")
    return buffer.getvalue()
