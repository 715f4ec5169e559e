"""Plots in 3D, projected onto a 2D Axes: the cost surface, and the plane of two features."""

import math
from itertools import cycle

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from numpy.typing import ArrayLike

import gd
from gd_validation import check_array, check_data
from gdlab import geometry, theory
from gdlab.geometry import BEST, CONTOUR, CONTOUR_LABEL, DATA, MODEL, Camera, CostSurface, Names
from gdlab.plots import lines, maps, style
from gdlab.plots.labels import add_legend, estimate_size, set_literal_text, set_note
from gdlab.plots.notebook_figure import NotebookAxes, add_inset_layout, ensure_axes, panels
from gdlab.plots.output import add_description
from gdlab.theory import format_count, format_number, pluralize_count

type Angles = tuple[float, float] | None  # azimuth and elevation in degrees

MIN_RIM_FRACTION = 0.6  # of the floor's apparent width: a wider floor is cropped
MAX_POINTS = 2000
MAX_PLANES = 9


def _draw_box(ax: Axes, camera: Camera, names: list[str], points: np.ndarray) -> Polygon:
    """Draw the labelled axes, with limits that contain `points` (n, 3), and return the floor."""
    floor, axes = camera.project(camera.floor), camera.project_axes()
    xs, ys = np.vstack([floor, camera.project(points), axes[2].ends]).T
    ax.axis((*geometry.compute_limits(xs, margin=0.01), *geometry.compute_limits(ys, margin=0.01)))
    ax.set_axis_off()
    inches_per_unit = np.array(estimate_size(ax)) / [np.ptp(xs), np.ptp(ys)]
    for axis, name in zip(axes, names, strict=True):
        ax.plot(*axis.ends.T, color=DATA, linewidth=1, zorder=0.2)
        ax.plot(*axis.ticks.T, ".", color=DATA, markersize=4, zorder=0.2)
        labels, direction = geometry.format_ticks(axis.values, 9), axis.ends[1] - axis.ends[0]
        label_size = np.array([0.085 * max(map(len, labels), default=0), 0.15])  # inches
        extent = abs(direction) * inches_per_unit
        stride = int(np.ceil(len(labels) / (extent / (label_size + 0.1)).max())) or 1
        # Labels are offset along the axis's normal, by their own extent in that direction.
        normal = np.array([direction[1], -direction[0]]) * inches_per_unit[::-1]
        normal *= np.sign(normal @ axis.outward) / np.linalg.norm(normal)
        depth = abs(normal) @ label_size
        offset = tuple(72 * (0.05 + depth / 2) * normal)
        for tick, label in zip(axis.ticks[::stride], labels[::stride], strict=True):
            ax.annotate(label, tick, offset, size="small", **style.OFFSET_TEXT)
        text = ax.annotate("", axis.ends.mean(axis=0), offset, **style.OFFSET_TEXT)
        set_literal_text(text, name, max(np.hypot(*extent), 2))
        text.xyann = tuple(72 * (depth + 0.2 + 0.1 * text.get_text().count("\n")) * normal)
        dx, dy = direction * inches_per_unit
        text.set_rotation(90 - (90 - np.degrees(np.arctan2(dy, dx))) % 180)
    return ax.fill(*floor.T, facecolor="#f7f7f7", edgecolor="#dddddd", zorder=0)[0]


def bowl(
    X: ArrayLike,
    y: ArrayLike,
    thetas: ArrayLike | None = None,
    ax: Axes | None = None,
    path: bool = False,
    angles: Angles = None,
) -> Axes:
    """Plot the cost of X (m, 2) and y (m,) as a surface, and return the Axes.

    `thetas` (k, 2) are marked A, B, C..., or joined if `path` is True. `angles` are the camera's
    azimuth and elevation in degrees. Other shapes raise ValueError.
    """
    surface = _build_surface(X, y, np.zeros(2) if thetas is None else thetas)
    camera = _draw_surface(ax := ensure_axes(ax, (8, 5.8)), surface, angles)
    if thetas is not None:
        (_draw_path if path else _draw_surface_points)(ax, surface, camera)
    return ax


def lines_and_bowl(
    X: ArrayLike,
    y: ArrayLike,
    thetas: ArrayLike,
    *,
    names: Names = None,
    target: object = "y",
    x: ArrayLike | None = None,
    feature: int | None = None,
) -> Figure:
    """Return a Figure of `thetas` (k, 2) as lines, on the contours and on the cost surface.

    X is (m, 2) and y is (m,), or ValueError is raised. The options are those of `fits`.
    """
    surface = _build_surface(X, y, thetas)
    cost_map, rows = surface.cost_map, np.asarray(surface.points[:, :2])
    curve = geometry.ModelCurve(*check_data(X, y), names, target, x, feature)
    figure, _ = panels(size=(11, 6.6))
    data_ax, map_ax, surface_ax = add_inset_layout(figure)
    lines.draw_data(data_ax, curve, lines.compute_full_limits(curve, rows))
    handles = [lines.draw_curve(data_ax, curve, *pair) for pair in zip(rows, cycle(style.SERIES))]
    costs = enumerate(surface.points[:, 2])
    labels = [f"{style.get_letter(i)}: J = {format_number(cost, 3)}" for i, cost in costs]
    count = pluralize_count(len(rows), curve.noun)
    add_description(data_ax, f"{count} over them; {', '.join(labels)}.")
    view = cost_map.compute_view(cost_map.center + np.kron([[-1.5], [1.5]], rows - cost_map.center))
    star = maps.draw_map(map_ax, cost_map, view, levels=surface.levels)
    style.draw_lettered_points(map_ax, rows, cost_map.center)
    map_ax.set_title("contours, seen from above", size="medium")
    _draw_surface_points(surface_ax, surface, _draw_surface(surface_ax, surface))
    add_legend(surface_ax, [*handles, star], [*labels, "lowest"], gap=0.45)
    return figure


def _build_surface(X: ArrayLike, y: ArrayLike, thetas: ArrayLike) -> CostSurface:
    return CostSurface(*maps.build_cost_map(X, y, thetas), row_count=48, column_count=96)


def _choose_camera(surface: CostSurface) -> Camera:
    """Return the best view. One along a narrow valley is enlarged by cropping the floor."""
    azimuth, elevation = surface.choose_angles()
    camera, limits = Camera(surface.limits, azimuth, elevation), surface.limits.copy()
    rim, floor = camera.project(surface.contours[-1]), camera.project(camera.floor)
    center, radii = surface.minimum[:2, None], np.ptp(limits[:2], axis=1) / 2
    required = abs(surface.points[:, :2] - center.T) / radii
    scale = np.ptp(rim[:, 0]) / np.ptp(floor[:, 0]) / MIN_RIM_FRACTION
    scale = min(max(scale, 1.1 * required.max()), 1)
    limits[:2] = center + scale * (limits[:2] - center)
    return Camera(limits, azimuth, scale * elevation)  # which keeps the heights of the points


def _draw_surface(ax: Axes, surface: CostSurface, angles: Angles = None) -> Camera:
    camera = Camera(surface.limits, *angles) if angles else _choose_camera(surface)
    floor = _draw_box(ax, camera, [*surface.cost_map.axis_names, "cost J"], surface.contours[-1])
    floor_contours = camera.project(camera.drop_to_floor(surface.contours))[::-1]
    fractions = np.linspace(0.55, 0, len(floor_contours))
    floor_map = PolyCollection(list(floor_contours), edgecolor=(CONTOUR, 0.3), lw=0.5, zorder=0.5)
    floor_map.set_facecolor(geometry.interpolate_colors(geometry.COST_COLORS, fractions))
    ax.add_collection(floor_map).set_clip_path(floor)
    faces, contours = surface.project_faces(camera), camera.project(surface.contours)
    quadratic, spans = surface.cost_map.quadratic, np.ptp(camera.limits, axis=1)
    slopes = quadratic.compute_gradients(surface.contours[..., :2]) * spans[:2] / spans[2]
    is_exterior_arc = slopes @ camera.rotation[2, :2] > camera.rotation[2, 2]
    for is_exterior, zorder in [(False, 1), (True, 2)]:
        mask = faces.is_exterior == is_exterior
        polygons = PolyCollection(list(faces.corners[mask]), linewidth=0.7, zorder=zorder)
        polygons.set(color=np.array(faces.colors)[mask])  # the edges too, or seams would show
        ax.add_collection(polygons)
        arcs = np.where((is_exterior_arc == is_exterior)[..., None], contours, np.nan)
        ax.add_collection(LineCollection(list(arcs), color=(CONTOUR, 0.7), lw=0.8, zorder=zorder))
    # The hidden part of each contour shows faintly.
    ax.add_collection(LineCollection(list(contours), color=(CONTOUR, 0.2), lw=0.7, zorder=2.5))
    ax.plot(*surface.project_silhouette(camera).T, color=CONTOUR, linewidth=1.2, zorder=3)
    ax.plot(*contours[-1].T, color=CONTOUR_LABEL, linewidth=1.8, zorder=3)
    _draw_drop_line(ax, camera, surface.minimum, BEST)
    style.draw_star(ax, camera.project(surface.minimum), size=22)
    scales = abs(quadratic.y).max() / quadratic.column_scales
    best = ", ".join(map(format_number, geometry.zero_rounding_errors(surface.minimum[:2], scales)))
    add_description(ax, f"The cost as a bowl over two parameters, with a star at ({best}).")
    return camera


def _draw_drop_line(ax: Axes, camera: Camera, point: np.ndarray, color: str) -> None:
    ends = camera.project(np.array([point, camera.drop_to_floor(point)]))
    ax.plot(*ends.T, ":o", color=color, linewidth=1.4, markersize=4, markevery=[1], zorder=4)


def _draw_surface_points(ax: Axes, surface: CostSurface, camera: Camera) -> None:
    """Draw each point with its own contour, so that points of equal cost share one."""
    contours = camera.project(surface.compute_contours(surface.points[:, 2]))
    for point, contour, series in zip(surface.points, contours, cycle(style.SERIES)):
        ax.plot(*contour.T, color=series["color"], linewidth=1.1, alpha=0.7, zorder=3)
        _draw_drop_line(ax, camera, point, series["color"])
    points, center = camera.project(surface.points), camera.project(surface.minimum)
    style.draw_lettered_points(ax, points, center, 11)


def _draw_path(ax: Axes, surface: CostSurface, camera: Camera) -> None:
    points = surface.points[geometry.downsample_min_max(surface.points[:, :2])]
    shadow, marker = camera.drop_to_floor(points), "o" if len(points) <= 120 else ""
    ax.plot(*camera.project(shadow).T, color=MODEL, alpha=0.35, linewidth=1, zorder=0.7)
    ax.plot(*camera.project(points).T, color=MODEL, marker=marker, markersize=4, zorder=4)
    ax.plot(*camera.project(points[0]), "s", color="white", markeredgecolor=MODEL, zorder=4)
    add_description(ax, "A path on it starts at a square.")


class PlanePlot:
    """A two-feature run's points and plane. `x` (m, 2) has the features' original units."""

    def __init__(self, run: gd.Run, names: Names, target: object, x: ArrayLike | None) -> None:
        if len(columns := theory.find_feature_columns(run.X)) != 2:
            raise ValueError(
                f"A plane needs exactly two features, and this run has {len(columns)}. "
                "Use plots.fits or plots.overview."
            )
        features = run.X[:, columns]
        x = features if x is None else check_array("x", x, (2,), "Give both features.")
        if x.shape != features.shape or not all(map(_is_affine, features.T, x.T, strict=True)):
            raise ValueError(
                "x= must hold the two features that X was made from by shifting and scaling, "
                "with the rows and the columns in the same order as in X."
            )
        self.feature_names, self.target = geometry.get_feature_names(names, 2), str(target)
        self._points = np.column_stack([x, run.y])
        end_rows = np.array([x.argmin(axis=0), x.argmax(axis=0)])
        corner_rows = end_rows[[[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1]]
        self._corners = x[corner_rows, [0, 1]]
        self._design = np.tile(run.X[0], (4, 1))  # X at the corners
        self._design[:, columns] = features[corner_rows, [0, 1]]
        self._best = self.compute_corners(theory.QuadraticCost(run.X, run.y).minimizer)

    def compute_corners(self, theta: np.ndarray) -> np.ndarray:
        """Return the corners (4, 3) of the plane for `theta`, anticlockwise."""
        return np.column_stack([self._corners, self._design @ theta])

    def draw(self, ax: Axes, thetas: np.ndarray, angles: Angles = None) -> None:
        """Draw the points and least squares, in a box that contains the planes of `thetas`."""
        (x1, x2, y), best = self._points.T, self._best[:, 2]
        z_limits = geometry.compute_limits(y, best, thetas @ self._design.T, margin=0.02)
        limits = np.array([geometry.compute_limits(x1), geometry.compute_limits(x2), z_limits])
        # Look from downhill and to one side, so that the plane is not seen edge-on.
        downhill = np.degrees(np.arctan2(best[0] - best[3], best[0] - best[1]))
        azimuth, elevation = angles or (90 * np.round((downhill + 28) / 90) + 32, 18)
        self._camera = camera = Camera(limits, azimuth + 90, elevation)  # from matplotlib's azimuth
        ceiling = camera.floor + [0, 0, np.ptp(z_limits)]
        _draw_box(ax, camera, [*self.feature_names, self.target], ceiling)
        self._shown = camera.transform(self._points[geometry.sample_indices(len(y), MAX_POINTS)])
        xs, ys, _ = self._shown.T
        self._data = style.draw_points(ax, xs, ys)
        self._front = style.draw_points(ax, xs, ys, "#333333")
        self._front.set_zorder(4)  # the points that are in front of the plane
        (self.face,) = ax.fill([], [], fc=(MODEL, 0.3), ec=MODEL, linewidth=1.6, zorder=2)
        (self._posts,) = ax.plot([], [], ":", color=DATA, linewidth=1, zorder=1)
        outline = camera.project(self._best[[0, 1, 2, 3, 0]])
        (self._outline,) = ax.plot(*outline.T, zorder=3, **style.LEAST_SQUARES)

    def update(self, theta: np.ndarray) -> list[Artist]:
        """Show the plane of `theta` in the Axes last drawn, or hide it if it leaves the box."""
        camera, corners = self._camera, self.compute_corners(theta)
        artists: list[Artist] = [self._posts, self.face, self._front]
        for artist in artists:
            artist.set_visible((corners[:, 2].clip(*camera.limits[2]) == corners[:, 2]).all())
        posts = np.stack([corners, camera.drop_to_floor(corners), np.nan * corners], axis=1)
        self._posts.set_data(*camera.project(posts.reshape(-1, 3)).T)
        corners, points = camera.transform(corners), self._shown
        self.face.set_xy(corners[:, :2])
        normal = np.cross(corners[1] - corners[0], corners[3] - corners[0])
        self._front.set_offsets(points[(points - corners[0]) @ normal * normal[2] > -1e-6, :2])
        return artists

    def add_caption(self, ax: Axes) -> None:
        """Add the legend and the description."""
        count, features = len(self._points), " and ".join(self.feature_names)
        subject = f"{pluralize_count(count, 'point')} of {self.target} over {features}"
        add_description(ax, f"{subject}, in 3D.")
        label = f"{MAX_POINTS:,} of the rows" if count > MAX_POINTS else "data"
        add_legend(ax, [self._data, self.face, self._outline], [label, "plane", "least squares"])


def _is_affine(values: np.ndarray, x: np.ndarray) -> bool:
    end_rows = [x.argmin(), x.argmax()]
    line = np.interp(x, x[end_rows], values[end_rows])
    return np.allclose(line, values, rtol=1e-14, atol=1e-4 * np.ptp(values))


def planes(
    run: gd.Run,
    every: int | None = None,
    steps: geometry.Steps = None,
    ax: Axes | None = None,
    angles: Angles = None,
    *,
    names: Names = None,
    target: object = "y",
    x: ArrayLike | None = None,
) -> Axes:
    """Plot the plane of a two-feature `run` at up to 9 steps, one per panel.

    The panels divide `ax`, and the last is returned. `angles` are the camera's azimuth and
    elevation in degrees, and `x` (m, 2) has both features in their original units. The other
    options and the errors are those of `fits`.
    """
    drawable = geometry.DrawableRun(run)
    requested = drawable.select_records(every, steps, default_count=5)
    records = requested[geometry.sample_indices(len(requested), MAX_PLANES)]
    plot, count = PlanePlot(run, names, target, x), len(records)
    columns = 2 if count == 4 else min(count, 3)
    rows, visible = math.ceil(count / columns), drawable.select_visible_thetas(records)
    ax = ensure_axes(ax, (6.4, 5.4) if count == 1 else (2 + 3 * columns, 0.6 + 3.4 * rows))
    axes = [ax]
    if count > 1 and (cell := ax.get_subplotspec()):
        grid, figure = cell.subgridspec(rows, columns), ax.figure
        ax.remove()
        axes = [figure.add_subplot(grid[i], axes_class=NotebookAxes) for i in range(count)]
    records = records[-len(axes) :]  # an Axes outside any grid cannot be divided
    for ax, record in zip(axes, records, strict=True):
        plot.draw(ax, visible, angles)
        plot.update(drawable.clip_thetas(record))
        step = f"step {format_count(run.steps[record])}"
        ax.set_title(step if plot.face.get_visible() else f"{step}: out of view", size="medium")
    plot.add_caption(ax)
    sample_note = f"{len(axes)} of {len(requested):,} steps." if len(axes) < len(requested) else ""
    set_note(ax, drawable.divergence_note, sample_note)
    drawn = ", ".join(map(format_count, run.steps[records]))
    add_description(ax, f"The plane is drawn beside least squares at step {drawn}.")
    return ax
