"""Plots in the space of the parameters: contour maps and slices of the cost."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text
from numpy.typing import ArrayLike

import gd
from gd_validation import check_array, check_data, check_theta
from gdlab import geometry
from gdlab.geometry import CONTOUR, CONTOUR_LABEL, DATA, MODEL, SLOPE, CostMap, DrawableRun
from gdlab.plots.labels import add_legend, label_axes, set_note
from gdlab.plots.notebook_figure import ensure_axes, panels
from gdlab.plots.output import add_description
from gdlab.plots.progress import get_run_labels
from gdlab.plots.style import SERIES, Style, Trace, draw_lettered_points, draw_star
from gdlab.theory import QuadraticCost, format_count, format_number, format_symbol

MAX_OPAQUE_LENGTH = 5  # of a path, in view widths: a longer one is faded in proportion


class ContourCollection(PolyCollection):
    """Filled contours, computed at each draw because the limits of `ax` may have changed."""

    def __init__(self, ax: Axes, cost_map: CostMap, levels: np.ndarray | None) -> None:
        super().__init__([], edgecolors=[(CONTOUR, 0.55)], linewidths=0.7, zorder=0.5)
        self.ax, self.cost_map, self.levels = ax, cost_map, levels

    def draw(self, renderer: RendererBase) -> None:
        ax, view = self.ax, np.array([self.ax.get_xbound(), self.ax.get_ybound()])
        contours = self.cost_map.compute_contours(view, self.levels)
        self.set_verts([contour.points for contour in contours])
        self.set_facecolor([contour.fill for contour in contours])
        super().draw(renderer)
        if self.levels is None:
            inner = LineCollection(list(self.cost_map.compute_inner_contours(view)), linestyle=":")
            inner.set(color=(CONTOUR, 0.6), linewidth=0.8, figure=ax.figure)
            inner.set(transform=ax.transData, clip_box=ax.bbox)
            inner.draw(renderer)
        for contour in contours:
            if contour.label_position is not None:
                x, y = contour.label_position
                text = Text(x, y, contour.label, color=CONTOUR_LABEL, size=8.5, figure=ax.figure)
                text.set(ha="center", va="center", transform=ax.transData)
                text.set_bbox({"boxstyle": "round,pad=0.12", "color": contour.fill})
                if ax.bbox.count_contains(text.get_window_extent(renderer).corners()) == 4:
                    text.draw(renderer)


def draw_map(
    ax: Axes,
    cost_map: CostMap,
    view: np.ndarray,
    equal: bool | None = None,
    levels: np.ndarray | None = None,
) -> Line2D:
    """Draw the contours, or the parabola of one parameter, and return the minimum's marker."""
    view = view.copy()
    for j, shared in enumerate([ax.get_shared_x_axes(), ax.get_shared_y_axes()]):
        for other in shared.get_siblings(ax):  # an earlier map must not be cropped
            if any(isinstance(artist, ContourCollection) for artist in other.collections):
                bounds = other.get_ybound() if j else other.get_xbound()
                view[j] = geometry.compute_limits(view[j], bounds, margin=0)
    if cost_map.has_contours:
        ax.add_collection(ContourCollection(ax, cost_map, levels), autolim=False)
        add_description(ax, "Evenly spaced cost contours, darker where higher, around a star.")
        if cost_map.prefers_equal_scales if equal is None else equal:
            view = view.mean(axis=1, keepdims=True) + np.ptp(view, axis=1).max() * np.r_[-0.5, 0.5]
            ax.set_aspect("equal")
    else:
        ax.plot(*cost_map.compute_parabola(view[0]).T, color=DATA, zorder=1)
        add_description(ax, "The cost against theta, with a star at the minimum.")
    ax.set(xlim=view[0], ylim=view[1])
    label_axes(ax, *cost_map.axis_names)
    ax.locator_params(nbins=5, steps=[1, 2, 5, 10])
    return draw_star(ax, cost_map.center)


def describe_map(ax: Axes, cost_map: CostMap) -> str:
    """Return the sentences that a reader needs to interpret the map in `ax`."""
    sentences = []
    if len(cost_map.minimizer) > 2:
        sentences.append("The other parameters are at their least-squares values.")
    if cost_map.has_contours and ax.get_aspect() == "auto":
        sentences.append("The axes have different scales, so angles are distorted.")
    return " ".join(sentences)


def build_cost_map(X: ArrayLike, y: ArrayLike, thetas: ArrayLike) -> tuple[CostMap, np.ndarray]:
    """Validate a model of two parameters, and return its map and `thetas` as rows."""
    X, y = check_data(X, y)
    rows = _check_theta_rows(geometry.check_two_parameters(X), thetas)
    return CostMap(QuadraticCost(X, y), rows[0]), rows


def _check_theta_rows(X: np.ndarray, thetas: ArrayLike) -> np.ndarray:
    rows = np.atleast_2d(check_array("thetas", thetas, (0, 1, 2), "Give a list of thetas."))
    check_theta(X, rows[0])
    return rows


def contours(
    X: ArrayLike, y: ArrayLike, thetas: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the contours of the cost of X (m, d) and y (m,), and return the Axes.

    `thetas` (k, d) are marked A, B, C... Invalid data raises ValueError.
    """
    quadratic = QuadraticCost(*check_data(X, y))
    default = np.outer([0, 2], quadratic.minimizer)
    rows = default if thetas is None else _check_theta_rows(quadratic.X, thetas)
    ax, cost_map = ensure_axes(ax), CostMap(quadratic, rows[0])
    add_legend(ax, [draw_map(ax, cost_map, cost_map.compute_view(rows))], ["lowest cost"])
    set_note(ax, describe_map(ax, cost_map))
    if thetas is not None:
        draw_lettered_points(ax, cost_map.project(rows), cost_map.center)
    return ax


def _draw_gradients(ax: Axes, cost_map: CostMap, thetas: np.ndarray, sign: int = 1) -> None:
    quadratic = cost_map.quadratic
    errors = quadratic.compute_relative_errors(thetas - quadratic.minimizer).max(axis=1)
    slopes = quadratic.compute_gradients(thetas)
    norms = np.where(errors < 1e-9, np.inf, np.hypot(*slopes.T))  # no arrow at the minimum
    arrows = sign * slopes / norms[:, None] * np.ptp(ax.get_xlim()) / 8
    data_units: Style = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "inches"}
    ax.quiver(*thetas.T, *arrows.T, color=SLOPE, width=0.032, zorder=3, **data_units)
    ax.plot(*thetas.T, "o", color=MODEL, zorder=4)


def gradients(
    X: ArrayLike, y: ArrayLike, thetas: ArrayLike, downhill: bool = False, ax: Axes | None = None
) -> Axes:
    """Plot the gradient's direction at `thetas` (k, 2) on the contours, and return the Axes.

    `downhill` reverses the arrows. ValueError is raised unless X is (m, 2) and y is (m,).
    """
    cost_map, thetas = build_cost_map(X, y, thetas)
    star = draw_map(ax := ensure_axes(ax), cost_map, cost_map.compute_view(thetas), equal=True)
    _draw_gradients(ax, cost_map, thetas, -1 if downhill else 1)
    name, arrow = "downhill" if downhill else "gradient", Line2D([], [], color=SLOPE, marker=">")
    add_legend(ax, [arrow, star], [name, "lowest cost"])
    add_description(ax, f"Each {name} arrow crosses its contour at a right angle.")
    return ax


def slices(X: ArrayLike, y: ArrayLike, theta: ArrayLike) -> Figure:
    """Return a Figure of the cost along each parameter, with its tangent at theta (2,).

    A third panel shows the gradient. ValueError is raised unless X is (m, 2) and y is (m,).
    """
    quadratic = QuadraticCost(*check_data(X, y))
    theta = check_theta(geometry.check_two_parameters(quadratic.X), theta)
    cost_map, cost = CostMap(quadratic, theta), quadratic.compute_costs(theta)
    ends = cost_map.minimizer + np.outer([-2, 2], theta - cost_map.minimizer)
    scales = quadratic.column_scales * abs(quadratic.y).max()
    slopes = geometry.zero_rounding_errors(quadratic.compute_gradients(theta), scales)
    figure, (*slice_axes, map_ax) = panels(3, size=(10.4, 3.7))
    draw_map(map_ax, cost_map, cost_map.compute_view(ends), equal=True)
    _draw_gradients(map_ax, cost_map, theta[None])
    map_ax.axhline(theta[1], color="black", linestyle=":", linewidth=1.2)
    map_ax.axvline(theta[0], color="black", linestyle=":", linewidth=1.2)
    map_ax.set_title("the gradient's direction")
    for j, ax in enumerate(slice_axes):
        limits = map_ax.get_ylim() if j else map_ax.get_xlim()
        curve, tangent = cost_map.compute_slice(theta, j, limits)
        ax.plot(*curve.T, color=DATA)
        ax.plot(*tangent.T, color=SLOPE, linewidth=2.8)
        ax.plot(theta[j], cost, "o", color=MODEL, markersize=8)
        slope = format_number(slopes[j]).replace("-", "−")
        ax.set(xlim=limits, ylim=geometry.compute_limits(0, 3 * cost))
        ax.set_title(f"slope ∂J/∂{format_symbol('θ', j)} = {slope}")
        label_axes(ax, cost_map.axis_names[j], "cost J")
        add_description(ax, f"A slice of the cost along theta {j}, with its tangent.")
    return figure


def draw_path(ax: Axes, cost_map: CostMap, drawable: DrawableRun, style: Style) -> Trace:
    """Draw a run until it leaves the map. A long zigzag is faded, so that the map shows."""
    points = cost_map.project(drawable.clip_thetas(np.arange(len(drawable.run.steps))))
    records = geometry.downsample_min_max(points[: drawable.find_exit_record() + 1])
    spans = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)
    length = np.minimum(abs(np.diff(points[records], axis=0) / spans).max(axis=1), 1).sum()
    color, alpha = style["color"], max(MAX_OPAQUE_LENGTH / max(length, MAX_OPAQUE_LENGTH), 0.15)
    markers = {"marker": "." if len(records) <= 200 else "", "ms": 5, "mfc": color, "mec": "none"}
    trace = Trace(ax, points, records, style | markers)
    trace.line.set(color=(color, alpha), linewidth=0.6 + alpha)
    return trace


def _draw_exit_arrow(ax: Axes, start: np.ndarray, end: np.ndarray, color: str) -> None:
    """Draw an arrow along the segment from `start` to `end`, as far as the edge of `ax`."""
    clipped = np.clip(end, *np.transpose([ax.get_xbound(), ax.get_ybound()]))
    fraction = np.divide(clipped - start, end - start, out=np.ones(2), where=end != start).min()
    style = {"arrowstyle": "-|>", "color": color, "mutation_scale": 18, "shrinkA": 0}
    arrow = ax.annotate("", start + 0.98 * fraction * (end - start), tuple(start), arrowprops=style)
    arrow.set_in_layout(False)


def path(
    *runs: gd.Run,
    ax: Axes | None = None,
    labels: Sequence[object] | None = None,
    pair: Sequence[int] = (0, 1),
    equal: bool | None = None,
) -> Axes:
    """Plot the path of each run over the contours of the cost, and return the Axes.

    `labels` names the runs, and `pair` holds the indices of the two parameters to show. `equal`
    gives both axes one scale, which keeps angles true; it is on by default unless the two columns
    of X differ in size by more than 10 times. Runs on different data raise ValueError.
    """
    labels, first = get_run_labels(runs, labels), runs[0]
    if not all(np.array_equal(run.X, first.X) and np.array_equal(run.y, first.y) for run in runs):
        raise ValueError("Runs on different data have different contours. Give each its own plot.")
    drawables = [DrawableRun(run) for run in runs]
    cost_map = CostMap(drawables[0].quadratic, first.thetas[0], pair)
    view = cost_map.compute_view(np.vstack([each.select_visible_thetas() for each in drawables]))
    star = draw_map(ax := ensure_axes(ax), cost_map, view, equal)
    handles, notes = [], [describe_map(ax, cost_map)]
    for drawable, label, style in zip(drawables, labels, cycle(SERIES)):
        trace = draw_path(ax, cost_map, drawable, style)
        handles.append(trace.line)
        points = trace.points[trace.records]
        ax.plot(*points[0], "s", color="white", markeredgecolor=style["color"], zorder=4)
        end_records = trace.records[[0, -1]]
        start, end = map(format_count, drawable.run.steps.take(end_records))
        add_description(ax, f"A path is drawn from a square at step {start} to step {end}.")
        if drawable.is_diverged:
            trace.marker.set_visible(False)
            _draw_exit_arrow(ax, points[-2:][0], points[-1], style["color"])
            notes.append(f"Diverged: the path of {label} is drawn up to step {end}.")
    add_legend(ax, [*handles, star], [*labels, "least squares"])
    set_note(ax, *notes)
    return ax
