"""Plots of progress: costs and parameters against the step, and steps against the rate."""

import math
from collections.abc import Sequence
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter
from numpy.typing import ArrayLike

import gd
from gd_validation import check_data
from gdlab import geometry, theory
from gdlab.geometry import BEST, MODEL, DrawableRun, Names
from gdlab.plots.labels import add_legend, label_axes, set_note
from gdlab.plots.notebook_figure import SpacedLocator, ensure_axes
from gdlab.plots.output import add_description
from gdlab.plots.style import LIMIT, SERIES, Trace
from gdlab.theory import QuadraticCost, format_count, format_number, pluralize_count

MAX_LEGEND_NAMES = 11
MAX_COST = 1e250  # above any axis limit, and too low for matplotlib to overflow


def _format_settings(run: gd.Run, number: int) -> str:
    parts = [
        f"α = {format_number(run.lr)}" if run.lr else f"run {number}",
        f"β = {format_number(run.beta)}" if run.beta else "",
        f"batches of {run.batch_size}" if run.batch_size else "",
        "decaying" if run.decay else "",
    ]
    return ", ".join(filter(None, parts))


def get_run_labels(runs: Sequence[gd.Run], labels: Sequence[object] | None) -> Sequence[object]:
    """Validate `runs`, and return `labels` or else each run's settings."""
    if not runs or (labels is not None and len(labels) != len(runs)):
        raise ValueError("Give at least one run and, if you give labels, one for each run.")
    defaults = [_format_settings(DrawableRun(run).run, i + 1) for i, run in enumerate(runs)]
    return defaults if labels is None else labels


def set_step_axis(ax: Axes, first: float, last: float, log: bool = False) -> None:
    if log:
        ax.set(xscale="symlog", xlim=(0.8 * first, 1.3 * max(last, 1)))
    else:
        ax.set_xlim(geometry.compute_limits(first, max(last, first + 1), margin=0.04))
        ax.xaxis.set_major_locator(SpacedLocator())
        ax.locator_params("x", nbins=4, integer=True, steps=[1, 2, 5, 10])
        ax.xaxis.set_major_formatter(FuncFormatter(lambda step, _: format_count(step)))


def set_cost_axis(ax: Axes, curves: list[np.ndarray], log: bool | None = None) -> None:
    limits, log = geometry.compute_cost_limits(curves, log)
    ax.set(yscale="log" if log else "linear", ylim=limits)


def get_cost_points(run: gd.Run) -> np.ndarray:
    """Return a row of step and cost for each record."""
    return np.column_stack([run.steps.astype(float), np.minimum(run.costs, MAX_COST)])


def costs(
    *runs: gd.Run,
    ax: Axes | None = None,
    labels: Sequence[object] | None = None,
    log: bool | None = None,
    excess: bool = False,
    passes: bool = False,
) -> Axes:
    """Plot the cost of each run against the step, and return the Axes.

    `labels` names the runs. `log` sets a log scale, the default if a cost grows. `excess` plots
    the cost above its minimum on a log scale, which shows what a flat curve hides. `passes`
    counts epochs in place of steps. An argument that is not a Run raises ValueError.
    """
    labels, ax, traces, changes = get_run_labels(runs, labels), ensure_axes(ax), [], []
    ax.set_autoscale_on(False)  # its margins could overflow
    for run, label, style in zip(runs, labels, cycle(SERIES)):
        points, records = get_cost_points(run), geometry.downsample_min_max(run.costs)
        if passes and run.batch_size:
            points[:, 0] /= math.ceil(len(run.y) / run.batch_size)
        if excess:
            points[:, 1] -= QuadraticCost(run.X, run.y).min_cost
            is_significant = (points[records, 1] >= 1e-11 * run.costs[0]) | (records == 0)
            records = records[is_significant]
        weight = min(1, run.batch_size / 40) if run.batch_size else 1  # noise must hide no curve
        stroke = {"lw": 0.5 + 1.5 * weight, "alpha": 0.6 + 0.4 * weight, "zorder": 2 + weight}
        traces.append(Trace(ax, points, records, style | stroke))
        first, last = points[records[[0, -1]], 1]
        changes.append(f"{label}: {format_number(first)} to {format_number(last, 3)}")
    ends = np.array([trace.points[[0, -1], 0] for trace in traces])
    set_step_axis(ax, ends.min(), ends.max())
    set_cost_axis(ax, [trace.points[trace.records, 1] for trace in traces], excess or log)
    x_label = "passes over the data" if passes else "step"
    y_label = "cost J − lowest cost" if excess else "cost J"
    label_axes(ax, x_label, y_label)
    add_legend(ax, [trace.line for trace in traces], labels)
    add_description(ax, f"The {y_label} against {x_label}. {'; '.join(changes)}.")
    return ax


def coefficients(
    run: gd.Run, ax: Axes | None = None, names: Names = None, log: bool = False
) -> Axes:
    """Plot each parameter of `run` against the step, and return the Axes.

    Arrowheads mark least squares. `names` has one name per feature, or ValueError is raised.
    `log` puts the steps on a log scale.
    """
    drawable, columns = DrawableRun(run), theory.find_feature_columns(run.X)
    feature_names = iter(geometry.get_feature_names(names, len(columns)))
    labels = [next(feature_names) if j in columns else "intercept" for j in range(len(run.theta))]
    best, last = drawable.quadratic.minimizer, drawable.last_visible_record
    thetas, steps = drawable.clip_thetas(np.arange(last + 1)), run.steps[: last + 1].astype(float)
    divergence = drawable.divergence_note
    set_step_axis(ax := ensure_axes(ax), steps[0], steps[-1], log)
    ax.set_ylim(geometry.compute_limits(thetas[: max(last, 1)] if divergence else thetas, best))
    handles, band_note = [], ""
    for j, (values, style) in enumerate(zip(thetas.T, cycle(SERIES))):
        records = geometry.downsample_min_max(values)
        handles += ax.plot(steps[records], values[records], **style)
        if abs(np.diff(values[records])).sum() > 50 * np.ptp(ax.get_ylim()):
            handles[-1].set(linestyle="-", alpha=0.55)
            band_note = "A band is a parameter that oscillates between its edges."
        if j >= len(SERIES):  # the line styles repeat
            handles[-1].set(marker="osD^v"[(j // len(SERIES) - 1) % 5], markevery=0.2)
    (left, right), colors = ax.get_xlim(), [handle.get_color() for handle in handles]
    ax.scatter(np.full(len(best), right), best, 130, colors, marker="<", edgecolors=BEST, zorder=4)
    ax.set_xlim(right=1.5 * right if log else right + 0.03 * (right - left))  # for the arrowheads
    arrowhead = Line2D([], [], ls="", color=BEST, marker="<", mfc="white", ms=9)
    count = len(labels) if len(labels) <= MAX_LEGEND_NAMES else 0
    label_axes(ax, "step", "parameter")
    add_legend(ax, [*handles[:count], arrowhead], [*labels[:count], "least squares"])
    set_note(ax, divergence, "Later steps are not drawn." * (last < len(run.steps) - 1), band_note)
    subject = pluralize_count(len(labels), "parameter")
    add_description(ax, f"{subject} against the step, beside their least-squares values.")
    return ax


def steps_by_rate(X: ArrayLike, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Plot the steps needed to converge from zero against the rate, and return the Axes.

    ValueError is raised unless X is (m, d) and y is (m,).
    """
    quadratic = QuadraticCost(*check_data(X, y))
    limit, start = quadratic.max_stable_lr, np.zeros_like(quadratic.minimizer)
    rates = limit * (1 - np.cos(np.linspace(0.04, np.pi - 0.04, 90))) / 2
    descents = [theory.ClosedFormDescent(quadratic, lr, start) for lr in rates]
    counts = np.array([descent.count_steps() for descent in descents], float)
    ax, limit_label = ensure_axes(ax), f"largest stable rate, {format_number(limit)}"
    (curve,) = ax.plot(rates, np.maximum(counts, 1), color=MODEL, linewidth=2.2)
    boundary = ax.axvline(limit, color=LIMIT, linestyle=":", linewidth=2.2)
    ax.axvspan(limit, 1.12 * limit, color=LIMIT, alpha=0.12, linewidth=0)
    ax.set(yscale="log", xlim=(0, 1.12 * limit))
    label_axes(ax, "learning rate α", "steps to get within 0.1%")
    add_legend(ax, [curve, boundary], ["steps needed", limit_label])
    trend = f"fall to about {format_count(counts.min())}, then rise steeply just before the"
    add_description(ax, f"Steps needed against the learning rate. They {trend} {limit_label}.")
    return ax
