"""Whole figures of a run: its overview, and the scenes that an animation plays."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

import gd
from gdlab import geometry
from gdlab.geometry import MODEL, CostMap, DrawableRun, ModelCurve, Names, Steps
from gdlab.plots import lines, maps, progress
from gdlab.plots.cached_text import GlyphText
from gdlab.plots.equation import Equation
from gdlab.plots.labels import add_legend, label_axes, measure_text, set_literal_text, set_note
from gdlab.plots.notebook_figure import Size, add_inset_layout, panels
from gdlab.plots.output import DPI, add_description, describe_figure, make_bundle
from gdlab.plots.perspective import PlanePlot
from gdlab.plots.style import LEAST_SQUARES, SERIES, Trace, get_step_colors
from gdlab.theory import format_count, format_number, pluralize_count

type Updater[T] = Callable[[T], list[Artist]]  # moves artists, and returns them

MAX_DISPLAY_WIDTH = 940  # CSS pixels


def overview(
    run: gd.Run,
    every: int | None = None,
    steps: Steps = None,
    names: Names = None,
    target: object = "y",
    zoom: bool = True,
    *,
    x: ArrayLike | None = None,
    feature: int | None = None,
) -> Figure:
    """Return a Figure of `fits`, `path` and `costs` for `run`, with the options of `fits`.

    Independent features are shown by `predicted`, and over two parameters by `coefficients`.
    """
    drawable, curve = DrawableRun(run), ModelCurve(run.X, run.y, names, target, x, feature)
    records, has_map = drawable.select_records(every, steps), len(run.theta) <= 2
    figure, (model_ax, theta_ax, cost_ax) = panels(3, width_ratios=[1.1, 1, 1])
    progress.costs(run, ax=cost_ax)
    if has_map:
        maps.path(run, ax=theta_ax)
    else:
        progress.coefficients(run, theta_ax, curve.feature_names)
    if curve.held_columns:
        last = min(records[-1], drawable.last_visible_record)
        lines.predicted(run.X, run.y, drawable.clip_thetas(last), model_ax, target)
        model_ax.set_title(f"step {format_count(run.steps[last])}")
        return figure
    lines.draw_fits(model_ax, drawable, records, curve, zoom)
    shown = geometry.sample_indices(len(records), 200)
    colors = {"c": shown, "zorder": 4.5, **get_step_colors(len(records))}
    cost_ax.scatter(*progress.get_cost_points(run)[records[shown]].T, edgecolors="none", **colors)
    if has_map:
        points = CostMap(drawable.quadratic).project(drawable.clip_thetas(records[shown]))
        theta_ax.scatter(*points.T, edgecolors="white", linewidths=0.4, **colors)
    return figure


class Scene(ABC):
    """A figure whose background is rendered once. Each frame redraws only the moving artists."""

    def __init__(self, drawable: DrawableRun, records: np.ndarray, size: Size, dpi: float) -> None:
        self.drawable, self.run, self.records = drawable, drawable.run, records
        self.figure = Figure(size, dpi, layout="constrained")
        self._canvas = FigureCanvasAgg(self.figure)

    @abstractmethod
    def update(self, record: int) -> list[Artist]:
        """Move the artists to `record`, and return them."""

    def format_status(self, record: int) -> tuple[str, str]:
        step, cost = format_count(self.run.steps[record]), format_number(self.run.costs[record])
        is_diverged = self.drawable.is_diverged and record >= self.drawable.last_visible_record
        return f"{'diverged: ' if is_diverged else ''}step {step}", f"cost {cost}"

    def render_background(self) -> None:
        """Fix the layout and the description. Call this once, before `render_frame`."""
        count, last = pluralize_count(len(self.records), "frame"), self.records[-1]
        summary = f"An animation of {count}, up to step {format_count(self.run.steps[last])}."
        self.description = f"{summary} {describe_figure(self.figure)}"
        add_description(self.figure, self.description)
        artists = self.update(last)
        self.figure.draw_without_rendering()
        self.figure.set_layout_engine("none")
        for artist in artists:
            artist.set_animated(True)
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(self.figure.bbox)
        for artist in artists:
            artist.set_animated(False)  # or savefig would omit them

    def render_frame(self, record: int) -> np.ndarray:
        """Return the RGBA pixels (height, width, 4) at `record`."""
        return self._composite(self._background, self.update(record))

    def render_frames(self) -> Iterator[np.ndarray]:
        """Yield the pixels at each record."""
        return map(self.render_frame, self.records)

    def _composite(self, background: object, artists: list[Artist]) -> np.ndarray:
        self._canvas.restore_region(background)
        for artist in sorted(artists, key=Artist.get_zorder):
            self.figure.draw_artist(artist)
        return np.array(self._canvas.buffer_rgba())

    def make_bundle(self, gif: bytes) -> dict[str, str]:
        """Return the notebook output that plays `gif`."""
        preview = Image.fromarray(self.render_frame(self.records[-1])).convert("RGB")
        preview.thumbnail((MAX_DISPLAY_WIDTH, preview.height), Image.Resampling.BOX)
        return make_bundle(self.figure, gif, "gif", preview)


class FitScene(Scene):
    """One 16:9 panel: the data, the model, its earlier lines and its equation."""

    def __init__(
        self, drawable: DrawableRun, records: np.ndarray, curve: ModelCurve, title: object
    ) -> None:
        super().__init__(drawable, records, (12.8, 7.2), 100)
        self.figure.set_layout_engine("constrained", w_pad=0.25, h_pad=0.15)
        self.curve, self._equation, ax = curve, Equation(curve), self.figure.subplots()
        if title is not None:
            set_literal_text(self.figure.suptitle("", size=30), title, 12)
        ax.tick_params(labelsize=20, length=6)
        ax.spines[["top", "right"]].set_visible(False)
        for axis in (ax.xaxis, ax.yaxis):
            axis.label.set_fontsize(22)
        best = drawable.quadratic.minimizer
        visible = np.vstack([drawable.select_visible_thetas(records), best])
        points = lines.draw_data(ax, curve, lines.compute_zoomed_limits(curve, visible, 0.5))
        points.set_sizes(3.5 * points.get_sizes() if len(curve.y) <= 5000 else [9])
        thetas = drawable.clip_thetas(records)
        self._segments = lines.compute_segments(curve, thetas)
        self._sides = curve.compare_to_limits(thetas, ax.get_ybound())
        # Earlier lines are fainter. Each keeps its colour, so it need not be drawn again.
        alphas = (0.45 - 0.3 * 0.85 ** np.arange(len(records))) * min(1, 100 / len(records))
        self._colors = to_rgba_array([MODEL] * len(records), alphas)
        self.trail = LineCollection([], linewidth=2)
        ax.add_collection(self.trail, autolim=False)
        self.line = lines.draw_curve(ax, curve, best, {"linewidth": 5})
        longest = max(map(self._equation.format, self.run.thetas[records]), key=len)
        self.equation = GlyphText(ax, 0, 0.2, min(30, 30 * 7 / measure_text(longest, 30)), MODEL)
        self.status = [GlyphText(ax, 1, height, 20, "#444444") for height in (0.52, 0.2)]
        self.note = ax.text(0.02, 0.94, "", size=20, color=MODEL, transform=ax.transAxes, zorder=4)
        add_description(ax, f"The {curve.noun} ends at {self.format_equation()}.")

    def format_equation(self, *names: str) -> str:
        """Return the equation at the last record. `names` replace ŷ and x."""
        return self._equation.format(self.run.thetas[self.records[-1]], *names)

    def update(self, record: int) -> list[Artist]:
        index = int(np.searchsorted(self.records, record))
        return [self._update_trail(0, index), *self._update_line(index)]

    def render_frames(self) -> Iterator[np.ndarray]:
        background = self._background
        for index in range(len(self.records)):
            self._canvas.restore_region(background)
            self.figure.draw_artist(self._update_trail(max(index - 1, 0), index))
            background = self._canvas.copy_from_bbox(self.figure.bbox)
            yield self._composite(background, self._update_line(index))

    def _update_trail(self, start: int, stop: int) -> Artist:
        self.trail.set(segments=self._segments[start:stop], color=self._colors[start:stop])
        return self.trail

    def _update_line(self, index: int) -> list[Artist]:
        record, side = self.records[index], self._sides[index]
        self.line.set_data(*self._segments[index].T)
        self.equation.set_text(self._equation.format(self.run.thetas[record]))
        for text, string in zip(self.status, self.format_status(record), strict=True):
            text.set_text(string)
        note = f"The {self.curve.noun} is {'above' if side > 0 else 'below'} the picture."
        self.note.set_text(note if side else "")
        return [self.line, *self.status, self.equation, self.note]


class OverviewScene(Scene):
    """Three panels: the model, its parameters and its cost."""

    def __init__(
        self,
        drawable: DrawableRun,
        records: np.ndarray,
        model: ModelCurve | PlanePlot,
        title: object,
    ) -> None:
        height = 6.2 if isinstance(model, PlanePlot) else 3.9
        super().__init__(drawable, records, (10.4, height), DPI)
        run, visible = drawable.run, drawable.select_visible_thetas()
        if isinstance(model, PlanePlot):
            theta_ax, cost_ax, model_ax = add_inset_layout(self.figure)
            model.draw(model_ax, visible)
            model.add_caption(model_ax)
            self._update_model: Updater[np.ndarray] = model.update
        else:
            model_ax, theta_ax, cost_ax = self.figure.subplots(1, 3)
            self._update_model = self._draw_model(model_ax, model, visible)
        self._update_theta = self._draw_parameters(theta_ax, visible, model.feature_names)
        progress.set_step_axis(cost_ax, float(run.steps[0]), float(run.steps[records[-1]]))
        progress.set_cost_axis(cost_ax, [run.costs[: records[-1] + 1]])
        label_axes(cost_ax, "step", "cost J")
        add_description(cost_ax, "The cost against the step.")
        points, style = progress.get_cost_points(run), {"color": MODEL, "linewidth": 1.6}
        self._costs = Trace(cost_ax, points, geometry.downsample_min_max(run.costs), style)
        self._heading = self.figure.suptitle("")
        set_literal_text(self._heading, "" if title is None else title, 9)
        self._title = "" if title is None else self._heading.get_text() + "\n"

    def _draw_model(self, ax: Axes, curve: ModelCurve, visible: np.ndarray) -> Updater[np.ndarray]:
        if curve.held_columns:
            return lines.PredictionScatter(ax, curve.X, curve.y, visible, curve.target).update
        best = self.drawable.quadratic.minimizer
        lines.draw_data(ax, curve, lines.compute_full_limits(curve, np.vstack([visible, best])))
        handles = [lines.draw_curve(ax, curve, best, style) for style in ({}, LEAST_SQUARES)]
        add_legend(ax, handles, [curve.noun, "least squares"])

        def update_curve(theta: np.ndarray) -> list[Artist]:
            handles[0].set_ydata(curve.predict(theta))
            return [handles[0]]

        return update_curve

    def _draw_parameters(self, ax: Axes, visible: np.ndarray, names: list[str]) -> Updater[int]:
        if len(self.run.theta) <= 2:
            cost_map = CostMap(self.drawable.quadratic, self.run.thetas[0])
            star = maps.draw_map(ax, cost_map, cost_map.compute_view(visible))
            trace = maps.draw_path(ax, cost_map, self.drawable, SERIES[0])
            trace.line.set_marker("")
            add_legend(ax, [trace.line, star], ["path of θ", "least squares"])
            set_note(ax, maps.describe_map(ax, cost_map))
            return trace.update
        progress.coefficients(self.run, ax, names)
        cursor = ax.axvline(float(self.run.steps[0]), color="black", linewidth=1)

        def update_cursor(record: int) -> list[Artist]:
            cursor.set_xdata([float(self.run.steps[record])] * 2)
            return [cursor]

        return update_cursor

    def update(self, record: int) -> list[Artist]:
        self._heading.set_text(self._title + ", ".join(self.format_status(record)))
        model = self._update_model(self.drawable.clip_thetas(record))
        return [self._heading, *model, *self._update_theta(record), *self._costs.update(record)]
