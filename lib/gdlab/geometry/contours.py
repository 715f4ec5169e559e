"""Contour lines, slices and tangents of the cost. A `view` is [[left, right], [bottom, top]]."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from gdlab import theory
from gdlab.geometry.axes import Limits, compute_limits, compute_ticks
from gdlab.geometry.colors import COST_COLORS, interpolate_colors
from gdlab.theory import QuadraticCost, format_count, format_number, format_symbol

MAX_SCALE_RATIO = 10  # between two columns whose parameters share one axis scale


@dataclass(frozen=True)
class ContourLine:
    """A closed curve of equal cost."""

    cost: float
    points: np.ndarray
    fill: str
    label: str
    label_position: np.ndarray | None  # None if the label would overlap or be out of view


class CostMap:
    """The cost over the parameters in `pair`, with any others at their least-squares values.

    With one parameter there are no contours, and the second axis is the cost.
    `prefers_equal_scales` is False where the two columns' units differ so much that equal axis
    scales would hide the movement of one parameter.
    """

    def __init__(
        self,
        quadratic: QuadraticCost,
        start: np.ndarray | None = None,
        pair: Sequence[int] = (0, 1),
    ) -> None:
        self.quadratic, self.pair, d = quadratic, list(pair), len(quadratic.minimizer)
        if d > 1 and (len(pair) != 2 or len(set(pair) & set(range(d))) != 2):
            raise ValueError(f"pair must be two different parameters from 0 to {d - 1}: {pair}.")
        self.has_contours, self.prefers_equal_scales = d > 1, False
        self.axis_names = ["θ", "cost J"]
        if d > 1:
            scales = quadratic.column_scales[self.pair]
            self.prefers_equal_scales = bool(scales.max() <= MAX_SCALE_RATIO * scales.min())
            self.axis_names = [format_symbol("θ", j) for j in pair]
        if (
            d == 2 and theory.find_intercept_column(quadratic.X) == 1
        ):  # not the course's column order
            self.axis_names = [["θ₀ (slope)", "θ₁ (intercept)"][j] for j in pair]
        self.minimizer = quadratic.minimizer
        if start is not None and not quadratic.is_full_rank:  # the minimizer that descent reaches
            self.minimizer = start - quadratic.compute_errors(start) @ quadratic.eigenvectors
        self.center = self.project(self.minimizer)
        self.start = self.center if start is None else self.project(start)

    def project(self, thetas: np.ndarray) -> np.ndarray:
        """Return the map coordinates (..., 2) of `thetas` (..., d)."""
        if self.has_contours:
            return thetas[..., self.pair]
        return np.stack([thetas[..., 0], self.quadratic.compute_costs(thetas)], axis=-1)

    def compute_view(self, thetas: np.ndarray) -> np.ndarray:
        """Return a view that contains `thetas` and a margin on every side of the minimum."""
        if not self.has_contours:
            xlim = compute_limits(thetas, 2 * self.minimizer - thetas, margin=0.1)
            return np.array([xlim, compute_limits(self.compute_parabola(xlim)[:, 1], 0)])
        points = np.vstack([self.project(thetas), self.center])
        spans, scales = np.ptp(points, axis=0), self.quadratic.column_scales[self.pair]
        extent = (spans * scales).max() or self.quadratic.y.std() or 1
        spans = np.where(spans * scales > 1e-6 * extent, spans, extent / scales)
        points = np.vstack([points, self.center - spans / 4, self.center + spans / 4])
        return np.array([compute_limits(values, margin=0.12) for values in points.T])

    def compute_parabola(self, xlim: Limits | np.ndarray) -> np.ndarray:
        """Return points of the cost curve of a one-parameter model."""
        return self.project(np.linspace(xlim[0], xlim[1], 121)[:, None])

    def compute_principal_axes(self, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return both √curvatures, larger first, and their directions, in units of `spans`."""
        root = np.vstack([self.quadratic.hessian_root[:, self.pair] * spans, np.zeros((2, 2))])
        _, singular_values, directions = np.linalg.svd(root, full_matrices=False)
        return np.maximum(singular_values, 1e-100), directions

    def compute_levels(self, excess_cost: float, max_count: int = 18) -> np.ndarray:
        """Return round, evenly spaced costs, from the minimum to at least `excess_cost` above."""
        low = self.quadratic.min_cost
        levels = compute_ticks(low, low + max(excess_cost, 1e-12 * low, 1e-250), max_count)
        spacing = levels[1] - levels[0]
        levels = np.append(levels, levels[-1] + spacing)
        return np.asarray(levels[levels > low + 0.02 * spacing])  # the star would cover a lower one

    def compute_contours(
        self, view: np.ndarray, levels: np.ndarray | None = None
    ) -> list[ContourLine]:
        """Return contours in fill order, highest first. They extend past `view`, so clip them."""
        if not self.has_contours:
            return []
        levels = self._compute_view_levels(view) if levels is None else levels
        ellipses, labels = self._compute_ellipses(view, levels), _format_levels(levels)
        fills = interpolate_colors(COST_COLORS, np.linspace(0, 1, len(levels)))
        positions = self._locate_labels(ellipses, view, max(map(len, labels)))
        positions[-1] = None  # there is no fill outside the last contour
        fields = zip(levels, ellipses, fills, labels, positions, strict=True)
        return [ContourLine(*each) for each in fields][::-1]

    def compute_inner_contours(self, view: np.ndarray) -> np.ndarray:
        """Return three ellipses that show the shape of the cost inside the lowest contour."""
        low = self.quadratic.min_cost
        excess_cost = self._compute_view_levels(view)[0] - low
        return self._compute_ellipses(view, low + excess_cost * np.array([0.3, 0.08, 0.015]))

    def compute_slice(
        self, theta: np.ndarray, j: int, xlim: Limits | np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return points of the cost along parameter j through `theta`, and of its tangent there."""
        quadratic, values = self.quadratic, np.linspace(xlim[0], xlim[1], 101)
        thetas = np.where(np.arange(len(theta)) == j, values[:, None], theta)
        curve = np.column_stack([values, quadratic.compute_costs(thetas)])
        offsets = (xlim[1] - xlim[0]) * np.array([-0.2, 0.2])
        costs = quadratic.compute_costs(theta) + quadratic.compute_gradients(theta)[j] * offsets
        return curve, np.column_stack([theta[j] + offsets, costs])

    def _compute_view_levels(self, view: np.ndarray) -> np.ndarray:
        offsets = np.array(list(product(*view))) - self.center  # of the corners
        errors = offsets @ self.quadratic.hessian_root[:, self.pair].T
        return self.compute_levels(np.sum(errors**2, axis=1).max() / 2)

    def _compute_ellipses(self, view: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """Return exact points of the contour at each cost, truncated outside `view`."""
        spans = view[:, 1] - view[:, 0]
        (largest, smallest), directions = self.compute_principal_axes(spans)
        radii = np.sqrt(2 * (costs - self.quadratic.min_cost))[:, None]
        extent = 1.1 * np.linalg.norm(abs(view.T - self.center).max(axis=0) / spans)
        angles = np.linspace(0, 2 * np.pi, 121)
        major = np.minimum(radii / smallest, extent) * np.cos(angles)
        minor = np.sqrt(np.maximum(radii**2 - (smallest * major) ** 2, 0)) / largest
        minor = np.minimum(minor, 10 * extent) * np.where(angles <= np.pi, 1, -1)
        points = self.center + np.stack([minor, major], axis=-1) @ directions * spans
        return np.concatenate([points, points[:, :1]], axis=1)

    def _locate_labels(
        self, ellipses: np.ndarray, view: np.ndarray, label_length: int
    ) -> list[np.ndarray | None]:
        """Return a point of each ellipse, along a ray from the centre to the highest visible."""
        normalized, center, start = (
            (points - view[:, 0]) / np.ptp(view, axis=1)
            for points in (ellipses, self.center, self.start)
        )
        is_inside = (abs(normalized - 0.5) < [0.41, 0.45]).all(axis=2)
        positions: list[np.ndarray | None] = [None] * len(ellipses)
        if not is_inside.any():
            return positions
        offsets, highest = normalized - center, np.flatnonzero(is_inside.any(axis=1))[-1]
        ray = offsets[highest][is_inside[highest]][0]
        alignment = offsets @ ray / np.maximum(np.linalg.norm(offsets, axis=2), 1e-100)
        label_size, occupied = [max(0.12, 0.035 * label_length), 0.07], [center, start]
        for i, k in enumerate(np.where(is_inside, alignment, -np.inf).argmax(axis=1)):
            is_free = (abs(normalized[i, k] - occupied) > label_size).any(axis=1).all()
            if is_inside[i, k] and is_free:
                positions[i] = ellipses[i, k]
                occupied.append(normalized[i, k])
        return positions


def _format_levels(levels: np.ndarray) -> list[str]:
    """Format each level with enough digits to distinguish it from the next."""
    spacing = levels[-1] - levels[-2] if len(levels) > 1 else levels[0]
    digits = 2 + int(np.log10(levels[-1] / spacing))
    return [
        format_count(level)  # "50 billion" has two significant digits
        if level >= 1e7 and float(f"{level:.2g}") == level
        else format_number(level, digits)
        for level in levels
    ]


def check_two_parameters(X: np.ndarray) -> np.ndarray:
    """Return X if it has two columns; otherwise raise ValueError."""
    if X.shape[1] != 2:
        raise ValueError(
            f"This picture needs exactly two parameters, and X has {X.shape[1]} column(s). "
            "Use X = gd.add_intercept(x) with one feature x."
        )
    return X
