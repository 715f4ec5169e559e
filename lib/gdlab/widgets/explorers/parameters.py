"""Explorers in which the learner sets θ₀ and θ₁ directly."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from gd_validation import check_data
from gdlab import geometry, theory
from gdlab.geometry import CONTOUR, DATA, MODEL, RESIDUAL, SLOPE, Names, compute_limits
from gdlab.svg import ContourPanel, DataPanel, Drawing, Panel, SurfacePanel, format_theta
from gdlab.theory import find_intercept_column, format_number, format_symbol
from gdlab.widgets.base import Explorer, Frame
from gdlab.widgets.controls import Control, Handle, Slider
from gdlab.widgets.explorers.common import create_map_handles, format_line


class ParameterExplorer(Explorer):
    """Two parameters, each with a slider that extends well past its least-squares value."""

    def __init__(self, X: ArrayLike, y: ArrayLike) -> None:
        X, y = check_data(X, y)
        self.quadratic = theory.QuadraticCost(geometry.check_two_parameters(X).copy("F"), y.copy())
        self.cost_map = geometry.CostMap(self.quadratic)
        minimizer, scales = self.quadratic.minimizer, self.quadratic.column_scales
        # `radii` is the change in each parameter that moves the line by the range of y.
        y_range, x_ranges = float(np.ptp(y)) or abs(y[0]) or 1.0, np.ptp(X, axis=0)
        radii = y_range / np.where(x_ranges > 0, x_ranges / 1.5, scales)
        slope_index = x_ranges.argmax()
        if np.count_nonzero(x_ranges) == 1:  # the intercept must be able to offset the slope
            radii[1 - slope_index] *= max(1, abs(X[:, slope_index].mean()) / x_ranges[slope_index])
        visible_increments = np.maximum(y_range / 3 / scales, radii / 1000)
        max_increments = np.minimum(radii / 15, visible_increments)
        self.increments = increments = 10 ** np.floor(np.log10(max_increments))
        centers, counts = np.round(minimizer / increments), np.ceil(radii / increments - 1e-9)
        lows, highs = centers - counts, centers + counts
        grids = [np.arange(lows[j], highs[j] + 1) * increments[j] for j in (0, 1)]
        self.sliders = [Slider(f"theta{j}", format_symbol("θ", j), grids[j]) for j in (0, 1)]
        self.view = np.array([compute_limits(grid, margin=0.04) for grid in grids])
        # Start from a line that is clearly too flat and to one side, but still in view.
        sign = 1 if minimizer[slope_index] < 0 else -1
        offset = sign * np.round(counts / 3) * increments
        shift, intercept_index = X.mean(axis=0) @ offset, find_intercept_column(X)
        if abs(shift) > y_range and intercept_index is not None:
            offset[intercept_index] -= (shift - sign * y_range / 4) / X[0, intercept_index]
        self.set_theta((centers + np.round(offset / increments)) * increments)

    @property
    def theta(self) -> np.ndarray:
        return np.array([self.theta0, self.theta1])

    def set_theta(self, theta: np.ndarray) -> None:
        self.theta0, self.theta1 = theta.tolist()

    def describe_cost(self) -> str:
        cost, scale = self.quadratic.compute_costs(self.theta), self.quadratic.y.var()
        return f"Cost J = {format_number(float(geometry.zero_rounding_errors(cost, scale)))}"

    def draw_map(self, panel: ContourPanel, *marks: str) -> tuple[Drawing, list[Handle]]:
        knob, note = panel.render_knob(self.theta), panel.describe_outside(self.theta)
        drawing = panel.draw(panel.star, *marks, knob, title=self.describe_cost(), note=note)
        return drawing, create_map_handles(panel, "θ", self.theta, self.set_theta)


class LineExplorer(ParameterExplorer):
    """Drag a line over X (m, 2) and y (m,), and see its residuals.

    `cost=True` adds their squares and the contour map. `names`, `target`, `x` and `feature` are as
    in `plots.fits`. The attributes `theta0` and `theta1` are the line. Bad input raises ValueError.
    """

    instructions = "Drag the line to lift it, or drag one of its two round handles to tilt it."

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        cost: bool = False,
        *,
        names: Names = None,
        target: object = "y",
        x: ArrayLike | None = None,
        feature: int | None = None,
    ) -> None:
        super().__init__(X, y)
        X, y, scales = self.quadratic.X, self.quadratic.y, self.quadratic.column_scales
        self.curve = curve = geometry.ModelCurve(X, y, names, target, x, feature)
        max_residuals = (30 if len(curve.x) <= 30 else 10) if cost else 60  # more would overlap
        self.rows = np.argsort(curve.x)[geometry.sample_indices(len(curve.x), max_residuals)]
        ylim = compute_limits(*curve.compute_y_limits(self.theta, max_margin=0.5), margin=0.2)
        # Include x = 0, where the line's height is the intercept, if it is near the data.
        origin = [0.0] if abs(curve.x).min() <= np.ptp(curve.x) and curve.is_straight else []
        xlim = compute_limits(*compute_limits(curve.x, margin=0.2), *origin, margin=0.02)
        self.data_panel = panel = DataPanel(curve, xlim, ylim)
        quantifier = "" if len(self.rows) == len(curve.x) else f"{len(self.rows)} of the "
        legend = [("dot", DATA, "data"), ("line", RESIDUAL, f"{quantifier}residuals")]
        self.map_panel = None
        if cost:
            legend.append(("square", RESIDUAL, "their squares"))
            self.map_panel = ContourPanel(self.cost_map, self.view, [("dot", MODEL, "this line")])
            self.instructions += " You can drag the point on the map too."
        panel.set_background(panel.render_data(), legend=legend)
        self.knob_x = panel.grid[0] + np.ptp(panel.grid) * np.array([0.07, 0.93])
        columns = [np.interp(self.knob_x, panel.grid, column) for column in panel.design.T]
        self.knob_design = np.column_stack(columns)
        self.units = 10 ** np.floor(np.log10(panel.span[1] / 100 / scales))

    def set_knob_heights(self, heights: np.ndarray) -> None:
        theta = np.linalg.lstsq(self.knob_design * self.units, heights)[0]
        self.set_theta(np.round(theta) * self.units + 0.0)

    def create_line_handles(self) -> list[Handle]:
        panel, heights, handles = self.data_panel, self.knob_design @ self.theta, []
        knobs, step = np.column_stack([self.knob_x, heights]), (0, panel.key_step[1])
        center, slope = knobs.mean(axis=0), (heights[1] - heights[0]) / np.ptp(self.knob_x)

        def move_line(point: np.ndarray) -> None:
            self.set_knob_heights(heights + (point - center) @ [-slope, 1])

        def move_end(index: int, point: np.ndarray) -> None:
            self.set_knob_heights(np.where(np.arange(2) == index, point[1], heights))

        if self.curve.is_straight:
            label = "The whole line"
            handles.append(Handle("line", panel, center, move_line, label, "line", step, slope))
        for j, side in enumerate(["left", "right"]):
            label, move = f"The {side} end of the line", partial(move_end, j)
            handles.append(Handle(side, panel, panel.clip(knobs[j]), move, label, key_step=step))
        return handles

    def render_residuals(self) -> str:
        panel, x, y = self.data_panel, self.curve.x[self.rows], self.curve.y[self.rows]
        h = self.quadratic.X[self.rows] @ self.theta
        segments = np.array([[x, y], [x, h]]).transpose(2, 0, 1)
        svg = panel.render_line(segments, RESIDUAL, 2.5 if len(x) <= 12 else 1.2)
        if self.map_panel:
            # Each square has equal sides in pixels, and extends towards the panel's centre.
            widths = abs((h - y) * panel.scale[1] / panel.scale[0])
            edges = x + np.where(x > self.knob_x.mean(), -widths, widths)
            opacity = 0.2 if len(x) <= 5 else 0.1
            for square in np.array([[x, y], [x, h], [edges, h], [edges, y]]).transpose(2, 0, 1):
                svg += panel.render_polygon(square, RESIDUAL, opacity)
        return svg + (panel.render_data() if len(self.curve.x) <= 30 else "")

    def format_equation(self) -> str:
        X, x = self.quadratic.X, self.curve.x
        if find_intercept_column(X) == 0 and X[0, 0] == 1 and np.array_equal(X[:, 1], x):
            return format_line(self.theta)
        return f"θ = {format_theta(self.theta)}"

    def describe_residuals(self) -> str:
        X, y = self.quadratic.X, self.quadratic.y
        r = geometry.zero_rounding_errors(X @ self.theta - y, abs(y).max())
        if len(r) <= 6:
            return f"Residuals: {', '.join(map(format_number, r))}"
        above, below = theory.pluralize_count(int(np.sum(r > 0)), "point"), np.sum(r < 0)
        return f"The {self.curve.noun} is above {above} and below {below:,}"

    def draw(self) -> Frame:
        panel, handles, title = self.data_panel, self.create_line_handles(), self.format_equation()
        marks = [self.render_residuals(), panel.render_models(self.theta[None])]
        marks += [panel.render_knob(handle.position) for handle in handles[-2:]]
        drawing = panel.draw(*marks, title=title, note=panel.describe_outside(self.theta))
        controls: list[Control] = [*self.sliders, *handles]
        if not self.map_panel:
            return Frame([drawing], controls, f"{title}. {self.describe_residuals()}.")
        contours, map_handles = self.draw_map(self.map_panel)
        controls += map_handles
        return Frame([drawing, contours], controls, f"{title}. {self.describe_cost()}.")


class SurfaceExplorer(LineExplorer):
    """Drag a line over X (m, 2) and y (m,), and see its point on a 3D cost surface that turns.

    The options and attributes are those of `line`. Bad input raises ValueError.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        names: Names = None,
        target: object = "y",
        x: ArrayLike | None = None,
        feature: int | None = None,
    ) -> None:
        super().__init__(X, y, cost=True, names=names, target=target, x=x, feature=feature)
        self.instructions = "Drag the line, or its point on the map. Drag the bowl to turn it."
        minimizer = self.quadratic.minimizer
        highest = minimizer + 1.5 * (self.theta - minimizer)
        self.surface = geometry.CostSurface(self.cost_map, highest[None], 8, column_count=40)
        azimuth, elevation = self.surface.choose_angles()
        self.rotate(azimuth, max(elevation, 18))  # high enough to see inside the surface

    def rotate(self, azimuth: float, elevation: float) -> None:
        self.angles = azimuth % 360, float(np.clip(elevation, 0, 90))
        self.surface_panel = SurfacePanel(self.surface, *self.angles)

    def draw(self) -> Frame:
        frame, panel, (azimuth, elevation) = super().draw(), self.surface_panel, self.angles

        def move(offset: np.ndarray) -> None:
            self.rotate(azimuth - 100 * offset[0], elevation - 100 * offset[1])

        label = f"Turn the bowl. It is turned by {azimuth:.0f}°, seen from {elevation:.0f}° above"
        handle = Handle("bowl", panel, np.zeros(2), move, label, "area", key_step=(0.1, 0.1))
        drawing = panel.draw_theta(self.theta, "Drag to turn the bowl")
        return Frame([*frame.drawings, drawing], [*frame.controls, handle], frame.caption)


class GradientExplorer(ParameterExplorer):
    """Move θ for X (m, 2) and y (m,), and see both cost slices, their tangents and the gradient.

    The attributes `theta0` and `theta1` are the point. Bad input raises ValueError.
    """

    instructions = "Drag the point on the map, or along either slice."

    def __init__(self, X: ArrayLike, y: ArrayLike) -> None:
        super().__init__(X, y)
        legend = [("line", SLOPE, "gradient (uphill)")]
        self.map_panel = ContourPanel(self.cost_map, self.view, legend, has_equal_scales=True)
        edges = self.quadratic.minimizer + np.diag(np.ptp(self.view, axis=1) / 2)
        self.edge_cost = float(self.quadratic.compute_costs(edges).max())

    def draw_slice(self, j: int, derivative: float) -> tuple[Drawing, Handle]:
        theta, name, other_name = self.theta, format_symbol("θ", j), format_symbol("θ", 1 - j)
        point = np.array([theta[j], self.quadratic.compute_costs(theta)])
        top = self.edge_cost * 2 ** np.ceil(np.log2(max(1, 1.1 * point[1] / self.edge_cost)))
        xlim = compute_limits(self.view[j], theta[j], margin=0.03)
        panel = Panel(f"The cost against {name}.", (xlim, (-0.06 * top, top)), (name, "cost J"))
        legend = [("line", CONTOUR, f"slice with {other_name} held"), ("line", SLOPE, "tangent")]
        panel.set_background(legend=legend)

        def move(position: np.ndarray) -> None:
            self.set_theta(np.where(np.arange(2) == j, panel.snap(position)[0], theta))

        label = f"{name} along its slice, at {format_number(theta[j])}"
        handle = Handle(f"slice{j}", panel, point, move, label, key_step=(self.increments[j], 0))
        curve, tangent = self.cost_map.compute_slice(theta, j, xlim)
        marks = panel.render_line(curve, CONTOUR) + panel.render_line(tangent, SLOPE, 3)
        title = f"∂J/∂{name} = {format_number(derivative)}"
        return panel.draw(marks, panel.render_knob(point), title=title), handle

    def draw(self) -> Frame:
        panel, theta = self.map_panel, self.theta
        typical = self.edge_cost / np.ptp(self.view, axis=1)
        gradient = geometry.zero_rounding_errors(self.quadratic.compute_gradients(theta), typical)
        horizontal = [[panel.low[0], theta[1]], [panel.high[0], theta[1]]]
        vertical = [[theta[0], panel.low[1]], [theta[0], panel.high[1]]]
        marks = panel.render_line([horizontal, vertical], DATA, 1, "2 4")
        if norm := np.linalg.norm(gradient):  # the arrow grows with the norm, up to 84 pixels
            length, (u, v) = 24 + 60 * np.tanh(norm / typical.max() / 2), gradient / norm
            head = np.array([[length - 10, 4.5], [length, 0], [length - 10, -4.5]])
            head = theta + head @ [[u, v], [-v, u]] / panel.scale[0]
            marks += panel.render_line([theta, head.mean(axis=0)], SLOPE, 2.5)
            marks += panel.render_polygon(head, SLOPE)
        drawings, knobs = zip(*(self.draw_slice(j, gradient[j]) for j in (0, 1)), strict=True)
        contours, handles = self.draw_map(panel, marks)
        caption = f"At θ = {format_theta(theta)} the gradient is {format_theta(gradient)}."
        return Frame([*drawings, contours], [*self.sliders, *knobs, *handles], caption)
