"""Explorers in which the learner drags, adds and removes data points."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

import gd
from gdlab import geometry
from gdlab.geometry import BEST, DATA, CostMap, ModelCurve, Names, compute_limits
from gdlab.svg import DASHED, ContourPanel, DataPanel, Drawing, Legend, format_theta
from gdlab.theory import QuadraticCost, format_number
from gdlab.widgets.base import Explorer, Frame
from gdlab.widgets.controls import Button, Control, Handle
from gdlab.widgets.explorers.common import check_points, format_line

MAX_POINT_HANDLES = 30  # with more points, a finger must tap a point before dragging it
SELECTION_RADIUS = 10  # in SVG units; a press farther from every point adds one


def format_fit(theta: np.ndarray, quadratic: QuadraticCost, *symbols: str) -> str:
    """Return the equation of `theta`, with 0 for a term whose effect is only rounding."""
    scales = abs(quadratic.y).max() / quadratic.column_scales
    return format_line(geometry.zero_rounding_errors(theta, scales), *symbols)


class PointEditor(Explorer):
    """Points (m, 2) that can be moved, added and removed. One row is selected."""

    legend: Legend
    instructions = (
        "Drag a point. Press an empty place to add one. Remove takes away the ringed point."
    )

    def __init__(self, x: ArrayLike, y: ArrayLike, names: Names, target: object) -> None:
        self.points = self.original_points = check_points(x, y).T
        self.original_quadratic = original = self.create_quadratic()
        curve = ModelCurve(original.X, original.y, names, target)
        xlim, ylim = compute_limits(curve.x, margin=0.25), compute_limits(curve.y, margin=0.6)
        self.data_panel = DataPanel(curve, xlim, ylim)
        self.reset_points()

    def reset_points(self) -> None:
        self.points = self.original_points.copy("F")
        self.select_row(int(self.points[:, 0].argmax()))

    def select_row(self, row: int) -> None:
        """Select `row`. The other points go in the background, which a drag does not redraw."""
        self.selected_row, panel = row, self.data_panel
        others = np.delete(self.points, row, axis=0)
        panel.set_background(panel.render_scatter(others), legend=self.legend)

    def select_nearest(self, point: np.ndarray, max_distance: float = np.inf) -> None:
        """Select the nearest point within `max_distance` SVG units of `point`, or else add it."""
        distances = np.hypot(*((self.points - point) * self.data_panel.scale).T)
        if distances.min() > max_distance:
            self.add_point(point)
        else:
            self.select_row(int(distances.argmin()))

    def select_next(self) -> None:
        order = np.argsort(self.points[:, 0], kind="stable")
        self.select_row(int(np.roll(order, -1)[order == self.selected_row][0]))

    def move_selected(self, point: np.ndarray) -> None:
        self.points[self.selected_row] = self.data_panel.snap(point)

    def remove_selected(self) -> None:
        if len(self.points) > 2:
            self.points = np.delete(self.points, self.selected_row, axis=0)
            self.select_row(min(self.selected_row, len(self.points) - 1))

    def add_point(self, point: ArrayLike) -> None:
        self.points = np.vstack([self.points, self.data_panel.snap(point)])
        self.select_row(len(self.points) - 1)

    def add_outlier(self) -> None:
        """Add a point in the right-hand corner that is farther from the line."""
        panel, is_rising = self.data_panel, self.original_quadratic.minimizer[1] >= 0
        self.add_point(panel.low + panel.span * [0.94, 0.06 if is_rising else 0.94])

    def create_quadratic(self) -> QuadraticCost:
        return QuadraticCost(gd.add_intercept(self.points[:, 0]), self.points[:, 1].copy())

    def create_controls(self) -> list[Control]:
        panel, point, move = self.data_panel, self.points[self.selected_row], self.move_selected
        label = f"Point {self.selected_row + 1} of {len(self.points):,}, at {format_theta(point)}"
        select_or_add = partial(self.select_nearest, max_distance=SELECTION_RADIUS)
        controls: list[Control] = [
            Button("add_outlier", "Add an outlier", self.add_outlier),
            Button("add_point", "Add a point", lambda: self.add_point(self.points.mean(axis=0))),
            Button("next_point", "Next point", self.select_next),
            Button("remove", "Remove", self.remove_selected),
            Button("reset", "Reset", self.reset_points),
            Handle("data", panel, point, move, shape="area", on_press=select_or_add),
            Handle("point", panel, point.copy(), move, label, on_delete=self.remove_selected),
        ]
        for row, point in enumerate(self.points if len(self.points) <= MAX_POINT_HANDLES else []):
            controls.append(Handle(f"point{row}", panel, point, move, on_press=self.select_nearest))
        return controls

    def draw_data(self, marks: str, title: str, note: str = "") -> Drawing:
        knob = self.data_panel.render_knob(self.points[self.selected_row], DATA)
        return self.data_panel.draw(marks, knob, title=title, note=note)


class PointsExplorer(PointEditor):
    """Drag, add and remove the points x (m,) and y (m,), and see least squares follow.

    `names` and `target` label the axes. Bad input raises ValueError.
    """

    legend = [("line", BEST, "least squares"), ("dashed", DATA, "before your changes")]

    def __init__(
        self, x: ArrayLike, y: ArrayLike, *, names: Names = None, target: object = "y"
    ) -> None:
        super().__init__(x, y, names, target)
        # The map holds every line that runs from corner to corner of the data.
        (left, bottom), (right, top) = self.points.min(axis=0), self.points.max(axis=0)
        y_range = top - bottom or 1.0
        max_slope = y_range / (right - left)
        self.radii = np.array([max(y_range, max_slope * abs(left + right) / 2), max_slope])

    def draw_map(self, quadratic: QuadraticCost) -> Drawing:
        minimizer, original = quadratic.minimizer, self.original_quadratic.minimizer
        # The view is fixed, so that the contours are seen to move, until the minimum would leave.
        zoom = 2 ** np.ceil(np.log2(max(1, (abs(minimizer - original) / self.radii).max() / 1.4)))
        view = original[:, None] + 1.5 * zoom * np.outer(self.radii, [-1, 1])
        panel = ContourPanel(CostMap(quadratic), view, [("dot", DATA, "before your changes")])
        min_cost = float(geometry.zero_rounding_errors(quadratic.min_cost, quadratic.y.var()))
        marks = panel.render_line([original, minimizer], DATA, 1.5, "1 4")
        marks += panel.render_marker(original, DATA) + panel.star
        return panel.draw(marks, title=f"Lowest cost J = {format_number(min_cost)}")

    def draw(self) -> Frame:
        quadratic, original = self.create_quadratic(), self.original_quadratic
        panel = self.data_panel
        marks = panel.render_line(panel.project(original.minimizer), DATA, 1.5, DASHED)
        if quadratic.is_full_rank:
            marks += panel.render_line(panel.project(quadratic.minimizer), BEST, 3)
            title = format_fit(quadratic.minimizer, quadratic)
            caption = f"The least-squares line of these {len(self.points):,} points is {title}."
        else:
            title = "No single best line"
            caption = "Every x is the same, so many lines share the lowest cost."
        if not np.array_equal(self.points, self.original_points):
            caption += f" Before your changes it was {format_fit(original.minimizer, original)}."
        caption += f" The ringed point is at {format_theta(self.points[self.selected_row])}."
        drawings = [self.draw_data(marks, title), self.draw_map(quadratic)]
        return Frame(drawings, self.create_controls(), caption)
