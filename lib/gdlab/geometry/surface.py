"""Orthographic projection in 3D, and the cost over two parameters as a shaded mesh."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from gdlab.geometry.axes import compute_limits, compute_ticks
from gdlab.geometry.colors import COST_COLORS, format_colors, interpolate_rgb
from gdlab.geometry.contours import CostMap
from gdlab.geometry.sampling import sample_indices

LIGHT_DIRECTION = np.array([-0.5, -0.1, 0.86])  # from the viewer's left
SHADOW_RGB = np.array([0.3, 0.26, 0.52])
ELEVATIONS = (30, 24, 19, 15, 12, 7, 2)  # degrees
HEIGHT_TOLERANCE = 0.004  # two heights look equal within this fraction of the box


@dataclass(frozen=True)
class ProjectedAxis:
    """One axis of the box. `outward` is the unit vector from its ticks to their labels."""

    ends: np.ndarray
    ticks: np.ndarray
    values: np.ndarray
    outward: np.ndarray


class Camera:
    """A view of the box `limits` (3, 2) as a unit cube, from angles in degrees."""

    def __init__(self, limits: np.ndarray, azimuth: float, elevation: float) -> None:
        self.limits = limits
        yaw, pitch = np.radians([azimuth, elevation])
        right = np.array([np.cos(yaw), np.sin(yaw), 0])
        up = np.array([-np.sin(pitch) * np.sin(yaw), np.sin(pitch) * np.cos(yaw), np.cos(pitch)])
        self.rotation = np.array([right, up, np.cross(right, up)])
        (x0, x1), (y0, y1), (z, _) = limits
        self.floor = np.array([[x0, y0, z], [x1, y0, z], [x1, y1, z], [x0, y1, z]])

    def transform(self, points: np.ndarray) -> np.ndarray:
        """Return `points` (..., 3) as right, up and towards the viewer, each within ±0.87."""
        normalized = (points - self.limits.mean(axis=1)) / np.ptp(self.limits, axis=1)
        return np.asarray(normalized @ self.rotation.T)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Return `points` (..., 3) as right and up."""
        return self.transform(points)[..., :2]

    def drop_to_floor(self, points: np.ndarray) -> np.ndarray:
        """Return the points of the floor directly below `points` (..., 3)."""
        return np.asarray(points * [1, 1, 0] + [0, 0, self.limits[2, 0]])

    def project_axes(self) -> list[ProjectedAxis]:
        """Return the two nearest edges of the floor, and a vertical axis beside the box."""
        corners, center = self.transform(self.floor), self.floor.mean(axis=0)
        axes = []
        for j in (0, 1):
            values = compute_ticks(*compute_limits(self.limits[j], margin=-0.05))
            points = self._project_line(j, self.floor[corners[:, 2].argmax()], values)
            outward = points[:2].mean(axis=0) - self.project(center)
            outward /= np.linalg.norm(outward) or 1
            axes.append(ProjectedAxis(points[:2], points[2:], values, outward))
        # The vertical axis has the depth of the centre, so that heights there read correctly.
        # It is on the side that the floor's labels leave free.
        leftmost = corners[corners[:, 0].argmin()]
        side = -1 if leftmost[2] > corners[:, 2].mean() - 0.05 else 1
        values = compute_ticks(self.limits[2, 0], self.limits[2, 1], 8)
        points = self._project_line(2, center, values) + [side * abs(leftmost[0]), 0]
        return [*axes, ProjectedAxis(points[:2], points[2:], values, np.array([side, 0]))]

    def _project_line(self, j: int, origin: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Project both limits of axis j, then `values`, on the line through `origin`."""
        points = np.tile(origin, (len(values) + 2, 1))
        points[:, j] = [*self.limits[j], *values]
        return self.project(points)


@dataclass(frozen=True)
class Faces:
    """The projected mesh, farthest face first."""

    corners: np.ndarray  # (n, 4, 2)
    colors: list[str]
    is_exterior: np.ndarray  # (n,), True where the viewer sees the outside of the surface


class CostSurface:
    """The cost over the parameters of `cost_map`, up to a level above all of `thetas`."""

    def __init__(
        self, cost_map: CostMap, thetas: np.ndarray, row_count: int = 12, column_count: int = 48
    ) -> None:
        self.cost_map, low = cost_map, cost_map.quadratic.min_cost
        self.points = self.compute_points(thetas)
        excess_cost = self.points[:, 2].max() - low
        if excess_cost <= 1e-9 * low:
            excess_cost = low or 1.0
        self.levels = cost_map.compute_levels(1.05 * excess_cost, max_count=8)
        self.minimum = np.append(cost_map.center, low)
        self._spans = np.ptp(cost_map.compute_view(thetas), axis=1)
        fractions, depth = np.linspace(0, 1, row_count + 1) ** 2, self.levels[-1] - low
        grid = self.compute_contours(low + fractions * depth, column_count)
        quads = [grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]]
        self.mesh = np.stack(quads, axis=2).reshape(-1, 4, 3)
        self._colors = interpolate_rgb(COST_COLORS, np.repeat(fractions[1:], column_count))
        self.contours = self.compute_contours(self.levels)
        rim = self.contours[-1]
        floor = [compute_limits(rim[:, j], self.points[:, j], margin=0.04) for j in (0, 1)]
        # The floor is at cost 0, unless the surface would then occupy under half of the box.
        self.limits = np.array([*floor, (0 if low < depth else low - 0.15 * depth, rim[0, 2])])

    def compute_points(self, thetas: np.ndarray) -> np.ndarray:
        """Return the map coordinates and the cost (..., 3) of `thetas`."""
        costs = self.cost_map.quadratic.compute_costs(thetas)[..., None]
        return np.concatenate([self.cost_map.project(thetas), costs], axis=-1)

    def compute_contours(self, costs: np.ndarray, segment_count: int = 120) -> np.ndarray:
        """Return the anticlockwise contour (segment_count + 1, 3) at each of `costs`."""
        quadratic = self.cost_map.quadratic
        singular_values, directions = self.cost_map.compute_principal_axes(self._spans)
        directions = directions * [[1], [np.linalg.det(directions)]]
        angles = np.linspace(0, 2 * np.pi, segment_count + 1)
        outline = np.column_stack([np.cos(angles), np.sin(angles)])
        radii = np.sqrt(2 * (costs - quadratic.min_cost))[:, None] / singular_values
        if not quadratic.is_full_rank:  # the contours are unbounded, so truncate them
            outline, radii[:, quadratic.rank :] = np.clip(1.5 * outline, -1, 1), 1.2
        points = self.cost_map.center + (radii[:, None] * outline) @ directions * self._spans
        return np.dstack([points, np.tile(costs[:, None], segment_count + 1)])

    def project_faces(self, camera: Camera) -> Faces:
        """Return the mesh as `camera` sees it, shaded."""
        corners = camera.transform(self.mesh)
        diagonals = corners[:, 2:] - corners[:, :2]
        first, second = diagonals.swapaxes(0, 1)
        normals = np.cross(first, second)
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-100)
        is_exterior = normals[:, 2] < 0
        diffuse = np.where(is_exterior, -1, 1) * (normals @ LIGHT_DIRECTION)
        grazing = (1 - abs(normals[:, 2])) ** 3  # darkens the outline
        shadow = np.clip(0.45 * (0.75 - diffuse) + 0.3 * grazing, 0, 0.7)[:, None]
        specular = 0.55 * np.clip(diffuse, 0, 1)[:, None] ** 8
        colors = self._colors + shadow * (SHADOW_RGB - self._colors) + specular * (1 - self._colors)
        order = np.argsort(corners[:, :, 2].mean(axis=1))
        return Faces(corners[order, :, :2], format_colors(colors[order]), is_exterior[order])

    def project_silhouette(self, camera: Camera) -> np.ndarray:
        """Return the convex hull of the projected mesh."""
        points, angles = camera.project(self.mesh[:, 2]), np.linspace(0, 2 * np.pi, 181)
        return np.asarray(points[np.argmax(points @ [np.cos(angles), np.sin(angles)], axis=0)])

    def choose_angles(self) -> tuple[float, float]:
        """Return the azimuth and elevation of the most open view with `points` in cost order.

        From above, a nearer point looks lower. It must not look lower than one of no more cost.
        """
        points = np.vstack([self.minimum, self.points[sample_indices(len(self.points), 26)]])
        cost_differences = (points[:, None, 2] - points[:, 2]) / np.ptp(self.limits[2])
        is_no_lower = cost_differences > -HEIGHT_TOLERANCE / 2
        pitches, scores = np.radians(ELEVATIONS), {}
        for side, offset in product((0, -90, 90, 180), [*range(20, 81), *range(10, 20)]):
            camera = Camera(self.limits, side + offset, 0)
            rim_width = np.ptp(camera.project(self.contours[-1])[:, 0]).round(3)
            _, up, near = camera.transform(points).T
            heights = np.outer(np.cos(pitches), up) - np.outer(np.sin(pitches), near)
            errors = np.where(is_no_lower, heights[:, None] - heights[..., None], 0).max(axis=1)
            for elevation, error in zip(ELEVATIONS, errors.clip(HEIGHT_TOLERANCE), strict=True):
                # error[0] is of a point below the minimum, which is the worst fault.
                scores[side + offset, elevation] = -error[0], -error.max(), elevation * rim_width
        return max(scores, key=scores.__getitem__)
