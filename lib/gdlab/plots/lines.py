"""Plots in the space of the data: points, the model's line or curve, and residuals."""

import math

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

import gd
from gd_validation import check_data, check_theta
from gdlab import geometry
from gdlab.geometry import MODEL, RESIDUAL, DrawableRun, Limits, ModelCurve, Names, Steps
from gdlab.plots.labels import add_legend, label_axes, set_literal_text, set_note
from gdlab.plots.notebook_figure import ensure_axes, panels
from gdlab.plots.output import add_description
from gdlab.plots.style import LEAST_SQUARES, Style, draw_points, get_step_colors
from gdlab.theory import format_count, format_number, pluralize_count

MAX_SNAPSHOTS = 24
MAX_RESIDUALS = 400
CURRENT: Style = {"color": MODEL, "linewidth": 2.5}  # the curve of the current theta


def draw_data(ax: Axes, curve: ModelCurve, y_limits: Limits) -> PathCollection:
    ax.set(xlim=curve.x_limits, ylim=y_limits)
    label_axes(ax, curve.x_label, curve.target)
    count = pluralize_count(len(curve.y), "point")
    add_description(ax, f"{count} of {curve.target} against {curve.x_label}.")
    return draw_points(ax, curve.x, curve.y)


def draw_curve(ax: Axes, curve: ModelCurve, theta: np.ndarray, style: Style = CURRENT) -> Line2D:
    return ax.plot(curve.grid, curve.predict(theta), zorder=3, **CURRENT | style)[0]


def compute_segments(curve: ModelCurve, thetas: np.ndarray) -> list[np.ndarray]:
    return [np.column_stack([curve.grid, predictions]) for predictions in curve.predict(thetas)]


def compute_full_limits(curve: ModelCurve, thetas: np.ndarray) -> Limits:
    """Return y limits that contain every line. A curve's extremes may be clipped."""
    return curve.compute_y_limits(thetas, np.inf if curve.is_straight else 1.5)


def compute_zoomed_limits(curve: ModelCurve, thetas: np.ndarray, max_margin: float) -> Limits:
    """Return y limits close to the data, in which the last two `thetas` are always visible."""
    required = curve.compute_y_limits(thetas[-2:], 0.5)
    if curve.compare_to_limits(thetas[-2:], required).any():
        return compute_full_limits(curve, thetas)
    return geometry.compute_limits(required, curve.compute_y_limits(thetas, max_margin), margin=0)


def _describe_hidden(curve: ModelCurve, thetas: np.ndarray, steps: np.ndarray, ax: Axes) -> str:
    """Return a sentence that names the steps whose curves are outside `ax`, or ""."""
    sides = curve.compare_to_limits(thetas, ax.get_ybound())
    if len(hidden := np.flatnonzero(sides)) == 0:
        return ""
    side = "below" if sides.max() < 1 else "above" if sides.min() > -1 else "outside"
    first, last = format_count(steps[hidden[0]]), format_count(steps[hidden[-1]])
    if len(hidden) == 1:
        return f"The {curve.noun} at step {first} is {side} the picture."
    return f"{len(hidden):,} {curve.noun}s, from step {first} to {last}, are {side} the picture."


class PredictionScatter:
    """Predicted against actual values, with limits that contain the predictions of `thetas`."""

    def __init__(self, ax: Axes, X: np.ndarray, y: np.ndarray, thetas: np.ndarray, target: object):
        self.X, self.y = X, y
        limits = geometry.compute_limits(y, X @ thetas[geometry.sample_indices(len(thetas), 20)].T)
        ax.set(xlim=limits, ylim=limits)
        label_axes(ax, f"actual {target}", f"predicted {target}")
        ax.locator_params(nbins=4)
        count = pluralize_count(len(y), "row")
        add_description(ax, f"Predicted against actual {target} for {count}.")
        add_legend(ax, ax.plot(limits, limits, ":", color="black"), ["a perfect prediction"])
        self.scatter = draw_points(ax, y, y, MODEL)

    def update(self, theta: np.ndarray) -> list[Artist]:
        points = np.column_stack([self.y, self.X @ theta])
        self.scatter.set_offsets(points[geometry.select_visible_points(points, grid_size=150)])
        return [self.scatter]


def data(
    x: ArrayLike, y: ArrayLike, ax: Axes | None = None, names: Names = None, target: object = "y"
) -> Axes:
    """Plot y (m,) against x (m,), or against the first column of x (m, n), and return the Axes.

    `names` and `target` label the axes. Invalid data raises ValueError.
    """
    curve = ModelCurve(*check_data(gd.add_intercept(x), y), names, target)
    if curve.held_columns:  # no model is drawn, so no feature is held at its mean
        curve.x_label = curve.feature_names[0]
    draw_data(ax := ensure_axes(ax), curve, geometry.compute_limits(curve.y))
    return ax


def line(
    X: ArrayLike,
    y: ArrayLike,
    theta: ArrayLike,
    sticks: bool = True,
    ax: Axes | None = None,
    *,
    names: Names = None,
    target: object = "y",
    x: ArrayLike | None = None,
    feature: int | None = None,
) -> Axes:
    """Plot the line or curve of theta (d,) over X (m, d) and y (m,), and return the Axes.

    `sticks` adds up to 400 residuals. The other options and the errors are those of `fits`.
    """
    X, y = check_data(X, y)
    theta, curve = check_theta(X, theta), ModelCurve(X, y, names, target, x, feature)
    points = draw_data(ax := ensure_axes(ax), curve, compute_full_limits(curve, theta))
    handles: dict[str, Artist] = {"data": points, curve.noun: draw_curve(ax, curve, theta)}
    if sticks:
        rows = geometry.sample_indices(len(y), MAX_RESIDUALS)
        label = "residual" if len(rows) == len(y) else f"{len(rows)} of the residuals"
        handles[label] = ax.vlines(curve.x[rows], y[rows], X[rows] @ theta, RESIDUAL, zorder=1)
        handles[label].set(linewidth=3 if len(rows) <= 30 else 0.7)
    add_legend(ax, list(handles.values()), list(handles))
    values = ", ".join(map(format_number, theta))
    add_description(ax, f"The {curve.noun} for theta = ({values}) is drawn over them.")
    return ax


def fits(
    run: gd.Run,
    every: int | None = None,
    steps: Steps = None,
    ax: Axes | None = None,
    zoom: bool = True,
    *,
    names: Names = None,
    target: object = "y",
    x: ArrayLike | None = None,
    feature: int | None = None,
) -> Axes:
    """Plot the model of `run` at its first step, every N-th and its last, and return the Axes.

    `steps`, a list or "log", replaces `every`; with neither, about 15 steps are drawn.
    `zoom=False` widens the view to lines far from the data. `names` (one, or one per feature) and
    `target` label the axes. `x` (m,) is the variable that X was made from, in its original units.
    `feature` is the index of the feature on the horizontal axis. ValueError is raised for steps
    that were not recorded, and for an `x` that the feature is not a function of.
    """
    drawable, curve = DrawableRun(run), ModelCurve(run.X, run.y, names, target, x, feature)
    records = drawable.select_records(every, steps)
    return draw_fits(ensure_axes(ax), drawable, records, curve, zoom)


def draw_fits(
    ax: Axes, drawable: DrawableRun, records: np.ndarray, curve: ModelCurve, zoom: bool
) -> Axes:
    best, thetas = drawable.quadratic.minimizer, drawable.clip_thetas(records)
    steps, last = drawable.run.steps[records], len(records) - 1
    shown = geometry.downsample_min_max(thetas, 300 if curve.is_straight else 100)
    visible = np.vstack([drawable.select_visible_thetas(records[shown]), best])
    if not zoom:
        limits = compute_full_limits(curve, visible)
    elif drawable.is_diverged:
        limits = curve.compute_y_limits(visible, 0.6)  # enough to see the lines move away
    else:
        limits = compute_zoomed_limits(curve, visible, 0.15)
    points = draw_data(ax, curve, limits)
    segments = compute_segments(curve, thetas[shown])
    lines = LineCollection(segments, array=shown, linewidths=1.7, **get_step_colors(len(records)))
    ax.add_collection(lines, autolim=False)
    ticks = [*range(0, last - last // 10, geometry.choose_interval(last, 6)), last]
    colorbar = ax.figure.colorbar(lines, ax=ax, label="step", pad=0.03)
    colorbar.set_ticks(ticks, labels=[format_count(steps[tick]) for tick in ticks])
    add_legend(ax, [points, draw_curve(ax, curve, best, LEAST_SQUARES)], ["data", "least squares"])

    def update_note(ax: Axes) -> None:
        set_note(ax, drawable.divergence_note, _describe_hidden(curve, thetas, steps, ax))

    update_note(ax)
    ax.callbacks.connect("ylim_changed", update_note)  # by the user, or by a shared axis
    span = f"{pluralize_count(len(steps))} from {' to '.join(map(format_count, steps[[0, -1]]))}"
    key = f"darker for later steps, beside the dashed least-squares {curve.noun}"
    add_description(ax, f"The {curve.noun} is drawn at {span}, {key}.")
    return ax


def snapshots(
    run: gd.Run,
    every: int | None = None,
    steps: Steps = None,
    *,
    names: Names = None,
    target: object = "y",
    x: ArrayLike | None = None,
    feature: int | None = None,
) -> Figure:
    """Return a Figure with up to 24 lines of `fits`, one per panel. The options are the same."""
    drawable, curve = DrawableRun(run), ModelCurve(run.X, run.y, names, target, x, feature)
    requested = drawable.select_records(every, steps)
    records = requested[geometry.sample_indices(len(requested), MAX_SNAPSHOTS)]
    count, best = len(records), drawable.quadratic.minimizer
    columns = count if count <= 4 else 3 if count in (5, 6, 9) else 4 if count <= 16 else 6
    rows, visible = math.ceil(count / columns), drawable.select_visible_thetas(records)
    limits = compute_full_limits(curve, np.vstack([visible, best]))
    figure, _ = panels(columns, rows, (10, 1.2 + 1.5 * rows))
    for ax in figure.axes[count:]:
        ax.remove()
    for i, (ax, record) in enumerate(zip(figure.axes, records, strict=True)):
        theta = drawable.clip_thetas(record)
        ax.set(xlim=curve.x_limits, ylim=limits)
        draw_points(ax, curve.x, curve.y, grid_size=80)
        draw_curve(ax, curve, theta)
        draw_curve(ax, curve, best, LEAST_SQUARES | {"linewidth": 1.4})
        ax.set_title(f"step {format_count(run.steps[record])}", fontsize="medium", y=1)
        ax.locator_params(nbins=3)
        ax.tick_params(labelleft=i % columns == 0, labelbottom=i + columns >= count)
        if side := curve.compare_to_limits(theta, limits):
            note = f"{curve.noun} is {'above' if side > 0 else 'below'}"
            ax.text(0.04, 0.85, note, color=MODEL, size="small", transform=ax.transAxes)
    set_literal_text(figure.supxlabel("", size="medium"), curve.x_label, 9)
    set_literal_text(figure.supylabel("", size="medium"), curve.target, 1 + 1.35 * rows)
    title = f"{count} of {len(requested):,} snapshots. " if count < len(requested) else ""
    title += f"Solid: the {curve.noun} at that step. Dashed: least squares. "
    title += drawable.divergence_note
    set_literal_text(figure.suptitle("", size="medium"), title.strip(), 9)
    first, last = map(format_count, run.steps[records[[0, -1]]])
    subject = f"{pluralize_count(count, 'panel')} of {curve.target} against {curve.x_label}"
    content = f"each with the {curve.noun} at one step, from {first} to {last}"
    add_description(figure, f"{subject}, {content}.")
    return figure


def predicted(
    X: ArrayLike, y: ArrayLike, theta: ArrayLike, ax: Axes | None = None, target: object = "y"
) -> Axes:
    """Plot the predictions of theta (d,) for X (m, d) against y (m,), and return the Axes.

    `target` is the name of y. Invalid data raises ValueError.
    """
    X, y = check_data(X, y)
    theta = check_theta(X, theta)
    PredictionScatter(ax := ensure_axes(ax), X, y, theta[None], target).update(theta)
    return ax


def residuals(
    X: ArrayLike, y: ArrayLike, theta: ArrayLike, ax: Axes | None = None, target: object = "y"
) -> Axes:
    """Plot each residual against its prediction, and return the Axes. See `predicted`."""
    X, y = check_data(X, y)
    predictions = gd.predict(X, check_theta(X, theta))
    draw_points(ax := ensure_axes(ax), predictions, predictions - y, RESIDUAL).set_alpha(0.8)
    ax.axhline(0, color=MODEL)
    label_axes(ax, f"predicted {target}", "residual (predicted − actual)")
    count = pluralize_count(len(y), "residual")
    add_description(ax, f"{count} against predicted {target}, around a line at zero.")
    return ax
