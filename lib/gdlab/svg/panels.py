"""The standard panels: the data, the contour map, the 3D cost surface, and curves by step."""

import numpy as np
from numpy.typing import ArrayLike

from gd_validation import OVERFLOW_THRESHOLD
from gdlab import geometry
from gdlab.geometry import BEST, CONTOUR, CONTOUR_LABEL, DATA, MODEL, CostMap, Limits, ModelCurve
from gdlab.svg.panel import Drawing, Legend, Panel
from gdlab.svg.theme import DARK_COST_COLORS, DASHED, FOREGROUND, GRID


class DataPanel(Panel):
    """The data, and any theta's line or curve."""

    def __init__(self, curve: ModelCurve, xlim: Limits, ylim: Limits) -> None:
        description = f"{len(curve.y):,} points of {curve.target} against {curve.x_label}."
        super().__init__(description, (xlim, ylim), (curve.x_label, curve.target))
        self.curve, self.grid, self.design = curve, curve.grid, curve.design
        if curve.is_straight:  # extend the line to the panel's edges
            self.grid = np.array(xlim)
            fractions = (self.grid - curve.grid[0]) / (np.ptp(curve.grid) or 1)
            self.design = self.design[0] + np.outer(fractions, self.design[1] - self.design[0])

    def render_data(self) -> str:
        return self.render_scatter(np.column_stack([self.curve.x, self.curve.y]))

    def project(self, theta: np.ndarray) -> np.ndarray:
        """Return the points of the line or curve of `theta`."""
        return np.column_stack([self.grid, self.design @ theta])

    def render_models(self, thetas: np.ndarray) -> str:
        """Render the lines of one run, the earlier ones fainter."""
        svg = ""
        for theta, opacity in zip(thetas, np.linspace(0.22, 0.7, len(thetas) - 1), strict=False):
            svg += self.render_line(self.project(theta), MODEL, 1.2, opacity=opacity)
        return svg + self.render_line(self.project(thetas[-1]), MODEL, 3)

    def describe_outside(self, theta: np.ndarray) -> str:
        heights = self.design @ theta
        if heights.min() > self.high[1]:
            return f"The {self.curve.noun} is above this panel."
        return f"The {self.curve.noun} is below this panel." if heights.max() < self.low[1] else ""


class ContourPanel(Panel):
    """The contour map of the cost. With one parameter, its parabola."""

    def __init__(
        self, cost_map: CostMap, view: np.ndarray, legend: Legend, has_equal_scales: bool = False
    ) -> None:
        self.cost_map, labels = cost_map, cost_map.axis_names
        description = f"A map of the cost over {labels[0]} and {labels[1]}."
        super().__init__(description, view, labels, has_equal_scales=has_equal_scales)
        if cost_map.has_contours:
            marks = self._render_contours(np.column_stack([self.low, self.high]))
        else:
            self.description = "The cost against θ."
            marks = self.render_line(cost_map.compute_parabola(view[0]), CONTOUR)
        self.set_background(marks, legend=[("star", BEST, "lowest cost"), *legend])
        self.star = self.render_star(cost_map.center)

    def _render_contours(self, view: np.ndarray) -> str:
        contours, fills, labels = self.cost_map.compute_contours(view), "", ""
        dark_fills = geometry.interpolate_colors(DARK_COST_COLORS, np.linspace(1, 0, len(contours)))
        for contour, dark_fill in zip(contours, dark_fills, strict=True):
            fills += (
                f'<path d="{self.format_path(contour.points[::2], "z")}" '
                f'fill="{contour.fill}" style="fill:light-dark({contour.fill},{dark_fill})" '
                f'stroke="{CONTOUR}" stroke-opacity="0.5" stroke-width="0.7"/>'
            )
            if contour.label_position is not None:
                labels += self.render_label(contour.label_position, contour.label, CONTOUR_LABEL)
        inner_contours = self.cost_map.compute_inner_contours(view)[:, ::2]
        return fills + self.render_line(inner_contours, CONTOUR, 1, "0.5 3.5", 0.8) + labels

    def project(self, thetas: np.ndarray) -> np.ndarray:
        """Return the path until it leaves for good. Later jumps would only cover the map."""
        points = self.cost_map.project(thetas)
        is_near = np.all(abs(points - self.cost_map.center) < 2 * self.span, axis=1)
        return points[: np.flatnonzero(is_near).max(initial=0) + 2]

    def render_path(self, thetas: np.ndarray, has_dots: bool = True) -> str:
        """Render the minimum, the path of `thetas` and a marker at the last of them."""
        points, marker = self.project(thetas), self.render_marker(self.cost_map.project(thetas[-1]))
        dots = self.render_dots(points, MODEL, 4) if has_dots else ""
        return self.star + self.render_line(points, MODEL, 1.5) + dots + marker

    def describe_outside(self, theta: np.ndarray) -> str:
        return "" if self.contains(self.cost_map.project(theta)) else "θ is outside this panel."


class SurfacePanel(Panel):
    """The cost surface in three dimensions, from `azimuth` and `elevation` in degrees."""

    def __init__(self, surface: geometry.CostSurface, azimuth: float, elevation: float) -> None:
        description = "The cost as a bowl in three dimensions."
        super().__init__(description, [(-0.9, 0.9), (-0.84, 0.7)], (), has_equal_scales=True)
        self.surface, self.camera = surface, geometry.Camera(surface.limits, azimuth, elevation)
        project, contours = self.camera.project, surface.contours[:, ::2]
        faces = surface.project_faces(self.camera)
        paths = self.format_path(faces.corners, "z ").split("z ")[:-1]
        self.set_background(
            self.render_polygon(project(self.camera.floor), GRID, 0.6),
            self.render_line(project(self.camera.drop_to_floor(contours)), CONTOUR, 0.6, "", 0.4),
            # The surface is pale in both themes. Without antialiasing, its faces have no seams.
            '<g style="color-scheme:light"><g shape-rendering="crispEdges">',
            *map('<path d="{}z" fill="{}"/>'.format, paths, faces.colors, strict=True),
            "</g>" + self.render_line(project(contours), CONTOUR, 0.7, opacity=0.5),
            self.render_line(surface.project_silhouette(self.camera), CONTOUR, 1),
            self.render_line(project(contours[-1]), CONTOUR_LABEL, 1.5) + "</g>",
            self._render_box_axes(),
            legend=[("star", BEST, "lowest cost"), ("dot", MODEL, "this line")],
        )

    def _render_box_axes(self) -> str:
        svg, names = "", [*self.surface.cost_map.axis_names, "J"]
        for axis, name in zip(self.camera.project_axes(), names, strict=True):
            if (length := np.linalg.norm(axis.ends[1] - axis.ends[0])) < 0.25:
                continue  # seen from its end, an axis is too short for labels
            labels = geometry.format_ticks(axis.values)
            svg += self.render_line(axis.ends, DATA, 1)
            label_length = max(map(len, labels), default=1)
            margin = axis.outward * [0.04 + 0.02 * label_length, 0.07]
            for i in range(0, len(labels), 1 if length > 0.22 * label_length else 2):
                svg += self.render_label(axis.ticks[i] + margin, labels[i], DATA)
            beside = axis.ends.mean(axis=0) + margin + axis.outward * [0.17, 0.13]
            above = axis.ends[1] + [0, 0.11]
            svg += self.render_label(above if name == "J" else beside, name, FOREGROUND, 13)
        return svg

    def draw_theta(self, theta: np.ndarray, title: str) -> Drawing:
        """Draw the point of `theta`, with a vertical line to the floor."""
        point = self.surface.compute_points(theta)
        stem = self.camera.project(np.array([self.camera.drop_to_floor(point), point]))
        marks = self.render_star(self.camera.project(self.surface.minimum))
        marks += self.render_line(stem, MODEL, 1.5, "1 4") + self.render_dots(stem[0], MODEL, 5)
        note = "The point is above the rim." if point[2] > self.surface.levels[-1] else ""
        return self.draw(marks, self.render_marker(stem[1]), title=title, note=note)


class StepPanel(Panel):
    """A quantity against the step. With `is_log`, it takes values and not their logarithms."""

    def __init__(self, name: str, steps: Limits, ylim: Limits, is_log: bool = False) -> None:
        last_step = max(steps[1], steps[0] + 1)
        xlim = geometry.compute_limits(float(steps[0]), float(last_step), margin=0.03)
        view = np.array([xlim, np.log10(ylim) if is_log else ylim])
        labels = "step", f"{name} (log scale)" if is_log else name
        description = f"{name[0].upper()}{name[1:]} against the step."
        super().__init__(description, view, labels, is_log, has_integer_x=True)

    def project(self, steps: np.ndarray, values: ArrayLike) -> np.ndarray:
        if self.is_log:
            values = np.log10(np.clip(values, 1 / OVERFLOW_THRESHOLD, OVERFLOW_THRESHOLD))
        return np.column_stack([steps.astype(float), values])

    def render_optimum(self, value: float) -> str:
        """Render a dashed horizontal line at the least-squares `value`."""
        ends = self.project(np.array([self.low[0], self.high[0]]), [value, value])
        return self.render_line(ends, BEST, 1.5, DASHED)

    def draw_curve(self, steps: np.ndarray, values: np.ndarray, title: str, *marks: str) -> Drawing:
        """Draw `values` over `marks`."""
        records = geometry.downsample_min_max(values, 200)
        points = self.project(steps[records], values[records])
        note = "The curve leaves this panel." if points[-1, 1] > self.high[1] else ""
        return self.draw(*marks, self.render_line(points, MODEL), title=title, note=note)
