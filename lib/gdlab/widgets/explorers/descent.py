"""Explorers that recompute a whole run of plain descent whenever a setting changes."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

import gd
from gd_validation import check_count, check_data, check_rate, check_theta
from gdlab import theory
from gdlab.diagnosis import diagnose
from gdlab.geometry import DATA, MODEL, CostMap, DrawableRun, ModelCurve, Names
from gdlab.svg import DASHED, ContourPanel, Drawing, ModelView, ParameterView, StepPanel
from gdlab.theory import ClosedFormDescent, QuadraticCost, format_number, pluralize_count
from gdlab.widgets.base import Explorer, Frame
from gdlab.widgets.controls import Handle, Slider
from gdlab.widgets.explorers import common


class DescentExplorer(Explorer):
    """A run from a draggable start, at a rate of up to `max_ratio` times the stability limit."""

    max_ratio = 1.3
    max_steps: int | None = None

    def __init__(self, X: ArrayLike, y: ArrayLike, n_iter: int, lr: float | None) -> None:
        X, y = check_data(X, y)
        self.quadratic = QuadraticCost(X.copy("F"), y.copy())
        if not self.quadratic.rank:
            raise ValueError("X holds only zeros, so θ cannot change the cost. Use another X.")
        self.n_iter = check_count("n_iter", n_iter, 1, self.max_steps)
        self.start, limit = np.zeros(X.shape[1]), self.quadratic.max_stable_lr
        increment = theory.round_down(limit / 100, digits=1)
        rate_count = int(self.max_ratio * limit / increment) + 1
        rates = [float(f"{k * increment:.6g}") for k in range(1, rate_count + 1)]
        self.lr = rates[round(limit / 3 / increment) - 1] if lr is None else check_rate(lr)
        self.rate_slider = Slider("lr", "rate α", np.union1d(rates, self.lr))
        # The axes are fixed, and hold the widest oscillation that still converges.
        self.widest_run = self.run_descent(0.98 * limit)
        self.parameter_view = ParameterView(self.quadratic, self.widest_run)
        if X.shape[1] <= 2:
            self.instructions += " Drag the round handle on the map to start somewhere else."

    def run_descent(self, lr: float) -> gd.Run:
        self.start = check_theta(self.quadratic.X, self.start)  # the learner may have assigned it
        return common.compute_run(self.quadratic, lr, self.start, self.n_iter)

    def draw_path(
        self, run: gd.Run, title: str, baseline: gd.Run | None = None
    ) -> tuple[Drawing, list[Handle]]:
        """Draw the parameters. A contour map also has the start's handles, and `baseline`."""
        view, panel, below = self.parameter_view, self.parameter_view.panel, ""
        if not isinstance(panel, ContourPanel):
            return view.draw(run, view.select_records(run), title), []
        if baseline:
            thetas = DrawableRun(baseline).clip_thetas(np.arange(len(baseline.steps)))
            below = panel.render_line(panel.project(thetas), DATA, 1.5, DASHED)
        knob = panel.render_knob(panel.cost_map.project(self.start))
        set_start = partial(setattr, self, "start")
        handles = common.create_map_handles(panel, "The start", self.start, set_start)
        return view.draw(run, view.select_records(run), title, below, knob), handles


class RateExplorer(DescentExplorer):
    """Slide the learning rate across its limit, for n_iter steps on X (m, d) and y (m,).

    It shows the lines, the path, the cost and the verdict. `lr` is the first rate, and an
    attribute. `names`, `target`, `x` and `feature` are as in `plots.fits`.
    Bad input raises ValueError.
    """

    instructions = "Slide the rate."

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        n_iter: int = 100,
        lr: float | None = None,
        *,
        names: Names = None,
        target: object = "y",
        x: ArrayLike | None = None,
        feature: int | None = None,
    ) -> None:
        super().__init__(X, y, n_iter, lr)
        curve = ModelCurve(self.quadratic.X, self.quadratic.y, names, target, x, feature)
        thetas = DrawableRun(self.widest_run).select_visible_thetas()
        self.model_view = ModelView(curve, thetas, self.quadratic.minimizer)

    def draw(self) -> Frame:
        quadratic, run = self.quadratic, self.run_descent(self.lr)
        verdict, records = diagnose(run, quadratic), DrawableRun(run).select_records(steps="log")
        model = self.model_view.draw(run, records, f"After {pluralize_count(run.steps[-1])}")
        path, handles = self.draw_path(run, common.describe_rate(self.lr, quadratic.max_stable_lr))
        costs = common.draw_costs(run, self.n_iter, quadratic.min_cost, verdict.status.capitalize())
        caption = " ".join(verdict.sentences)
        return Frame([model, path, costs], [self.rate_slider, *handles], caption)


class ScalingExplorer(Explorer):
    """Change the spread and the mean of x (m,), and see the contours for y (m,) stretch.

    It shows n_iter steps at the best rate, and the steps needed. Bad input raises ValueError.
    """

    instructions = "Slide the spread and the mean of x. Descent always uses the best rate."
    spreads = np.array([float(f"{value:.2g}") for value in np.logspace(-1.5, 1.5, 61)])
    sliders = [
        Slider("spread", "spread of x", spreads),
        Slider("mean", "mean of x", np.arange(-100, 101) / 10),
    ]

    def __init__(self, x: ArrayLike, y: ArrayLike, n_iter: int = 50) -> None:
        (x, self.y), self.n_iter = common.check_points(x, y), check_count("n_iter", n_iter)
        self.z, self.spread, self.mean = (x - np.mean(x)) / np.std(x), 1.0, 1.0
        self.distance_panel = StepPanel("distance to the answer", (0, n_iter), (3e-4, 2), True)
        legend = [("line", MODEL, "as a fraction of the distance at the start")]
        self.distance_panel.set_background(legend=legend)

    def draw(self) -> Frame:
        quadratic = QuadraticCost(gd.add_intercept(self.z * self.spread + self.mean), self.y)
        lr, minimizer, start = quadratic.best_lr, quadratic.minimizer, np.zeros(2)
        run = common.compute_run(quadratic, lr, start, self.n_iter)
        needed = pluralize_count(ClosedFormDescent(quadratic, lr, start).count_steps())
        # The view is centred on the minimizer, so that only the contours' shape changes.
        radius = np.linalg.norm(minimizer) or 1.0
        view = minimizer[:, None] + 1.15 * radius * np.array([-1, 1])
        panel = ContourPanel(CostMap(quadratic), view, [("line", MODEL, "path of θ")], True)
        title = f"Condition number {quadratic.condition_number:,.1f}"
        path = panel.draw(panel.render_path(run.thetas), title=title)
        distances = np.linalg.norm(run.thetas - minimizer, axis=1) / radius
        curve = self.distance_panel.draw_curve(run.steps, distances, f"Descent needs {needed}")
        caption = f"{title}. At the best rate, {format_number(lr, 3)}, descent needs {needed}."
        return Frame([path, curve], self.sliders, caption)
