"""Input checks, runs and drawings that several explorers share."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

import gd
from gd_validation import check_data
from gdlab.geometry import BEST
from gdlab.svg import ContourPanel, Drawing, StepPanel, format_theta
from gdlab.theory import ClosedFormDescent, QuadraticCost, format_number
from gdlab.widgets.controls import Handle


def check_points(x: ArrayLike, y: ArrayLike, must_vary: bool = True) -> np.ndarray:
    """Return a copy (2, m) of one feature and its target."""
    X, y = check_data(gd.add_intercept(x), y)
    if (count := X.shape[1] - 1) != 1:
        raise ValueError(f"x has {count} columns. Give x as one column, with no column of ones.")
    if must_vary and not np.ptp(X[:, 1]):
        raise ValueError("Every x is the same, so no line is the best. Give two different x.")
    return np.array([X[:, 1], y])


def compute_run(quadratic: QuadraticCost, lr: float, start: np.ndarray, n_iter: int) -> gd.Run:
    """Run plain descent. A long run is recorded at an odd interval, so that oscillation shows."""
    every = 1 + 2 * ((n_iter + 1000) // 2000)
    return ClosedFormDescent(quadratic, lr, start).compute_run(n_iter, every)


def format_line(theta: np.ndarray, target: str = "h(x)", factor: str = "x") -> str:
    sign = "−" if theta[1] < 0 else "+"
    return f"{target} = {format_number(theta[0])} {sign} {format_number(abs(theta[1]))}{factor}"


def describe_rate(lr: float, limit: float) -> str:
    """Give `lr` as a percentage of `limit`, with enough digits to differ from 0% and 100%."""
    percent, digits = 100 * lr / limit, 1
    while round(percent, digits) in (0, 100) and digits < 9 and lr != limit:
        digits += 1
    return f"α = {format_number(lr)} is {percent:,.{digits}f}% of the limit"


def draw_costs(run: gd.Run, n_iter: int, min_cost: float, title: str) -> Drawing:
    """Draw the cost on axes that do not depend on the rate."""
    first_cost = run.costs[0] or 1.0
    ylim = max(min_cost, 1e-6 * first_cost) / 1.6, 10 * first_cost
    panel = StepPanel("cost J", (0, n_iter), ylim, is_log=True)
    panel.set_background(panel.render_optimum(min_cost), legend=[("dashed", BEST, "lowest cost")])
    return panel.draw_curve(run.steps, run.costs, title)


def create_map_handles(
    panel: ContourPanel, name: str, theta: np.ndarray, set_theta: Callable[[np.ndarray], None]
) -> list[Handle]:
    """Return a knob for `theta`, which also moves to wherever the map is pressed."""

    def move(point: np.ndarray) -> None:
        set_theta(panel.snap(point)[: len(theta)])

    position = panel.clip(panel.cost_map.project(theta))
    knob = Handle("theta", panel, position, move, f"{name} on the map, at {format_theta(theta)}")
    return [Handle("map", panel, position, move, shape="area"), knob]
