"""The explorer that runs descent on points that the learner edits."""

import math

import numpy as np
from numpy.typing import ArrayLike

import gd
from gd_validation import check_array, check_count, check_rate
from gdlab.diagnosis import diagnose
from gdlab.geometry import BEST, MODEL, DrawableRun, Names, choose_interval
from gdlab.svg import DASHED, MAX_LINES, ParameterView
from gdlab.theory import ClosedFormDescent, QuadraticCost, pluralize_count
from gdlab.widgets.base import Frame, Message
from gdlab.widgets.controls import Button, Control, Slider
from gdlab.widgets.explorers.common import compute_run, describe_rate, draw_costs
from gdlab.widgets.explorers.points import PointEditor, format_fit

ROUND_COUNTS = np.outer(10 ** np.arange(7), [1, 2, 5]).ravel()[:-2]
RATE_RATIOS = np.logspace(-3, 0.6, 145)  # of the stability limit
DEFAULT_RATE_INDEX = 100  # about a third of the limit


class PlaygroundExplorer(PointEditor):
    """Edit the points x (m,) and y (m,), and see descent's line every N steps, with the verdict.

    `lr`, `n_iter` and `every` are the sliders' first values. A switch standardises x. `names` and
    `target` label the axes and the equation. Bad input raises ValueError.
    """

    legend = [("line", MODEL, "descent"), ("dashed", BEST, "least squares")]

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        lr: float | None = None,
        n_iter: int = 100,
        every: int = 10,
        *,
        names: Names = None,
        target: object = "y",
    ) -> None:
        super().__init__(x, y, names, target)
        self._configure(lr, n_iter, every, is_standardized=False)

    def _configure(self, lr: object, n_iter: object, every: object, is_standardized: bool) -> None:
        """Set every control, or raise ValueError and set none. `lr=None` is the default rate."""
        limit = 2 if is_standardized else self.original_quadratic.max_stable_lr
        rates = [float(f"{rate:.2g}") for rate in limit * RATE_RATIOS]
        lr = rates[DEFAULT_RATE_INDEX] if lr is None else check_rate(lr)
        self.n_iter, self.every = check_count("n_iter", n_iter), check_count("every", every)
        self.lr, self.is_standardized = lr, is_standardized
        self.settings: list[Control] = [
            Slider("lr", "rate α", np.union1d(rates, self.lr)),
            Slider("n_iter", "steps", np.union1d(ROUND_COUNTS, self.n_iter)),
            Slider("every", "N", np.union1d(ROUND_COUNTS, self.every)),
            Button("standardize", "Standardise x", self.toggle_standardization, is_standardized),
        ]

    def toggle_standardization(self) -> None:
        self._configure(None, self.n_iter, self.every, not self.is_standardized)

    def get_state(self) -> Message:
        """Return the controls and the points as JSON data, for `set_state`."""
        controls = {"lr": self.lr, "n_iter": self.n_iter, "every": self.every}
        return controls | {"is_standardized": self.is_standardized, "points": self.points.tolist()}

    def set_state(self, state: Message) -> None:
        """Restore what `get_state` returned. Anything else raises ValueError."""
        remedy = "Give what get_state() returned."
        if not isinstance(state, dict):
            raise ValueError(f"state is {state!r}. {remedy}")
        points = check_array("points", state.get("points"), (2,), remedy)
        if len(points) < 2 or points.shape[1] != 2:
            raise ValueError(f"points has the wrong shape, {points.shape}. {remedy}")
        is_standardized = bool(state.get("is_standardized"))
        self._configure(state.get("lr"), state.get("n_iter"), state.get("every"), is_standardized)
        self.points, self._frame = points.copy("F"), None
        self.select_row(len(points) - 1)

    def draw(self) -> Frame:
        panel, start, (x, y) = self.data_panel, np.zeros(2), self.points.T
        raw = quadratic = self.create_quadratic()
        to_data_units = np.eye(2)
        if self.is_standardized:
            mean, std = x.mean(), x.std() if raw.is_full_rank else 1.0
            quadratic = QuadraticCost(gd.add_intercept((x - mean) / std), y.copy())
            to_data_units = np.array([[1, 0], [-mean / std, 1 / std]])
        run = compute_run(quadratic, self.lr, start, self.n_iter)
        verdict = diagnose(run, quadratic)
        every = self.every * choose_interval(math.ceil(self.n_iter / self.every), MAX_LINES)
        sampled_run = ClosedFormDescent(quadratic, self.lr, start).compute_run(self.n_iter, every)
        records = np.arange(len(sampled_run.steps))
        lines = DrawableRun(sampled_run).clip_thetas(records) @ to_data_units
        marks = panel.render_models(lines)
        marks += panel.render_line(panel.project(raw.minimizer), BEST, dash=DASHED)
        title = f"The line every {pluralize_count(every).removeprefix('1 ')}"
        rate = describe_rate(self.lr, quadratic.max_stable_lr)
        drawings = [
            self.draw_data(marks, title, panel.describe_outside(lines[-1])),
            ParameterView(quadratic, run).draw(run, np.arange(len(run.steps)), rate),
            draw_costs(run, self.n_iter, quadratic.min_cost, verdict.status.capitalize()),
        ]
        symbols = panel.curve.target, f" × {panel.curve.x_label}"
        fitted = format_fit(run.theta @ to_data_units, raw, *symbols)
        best = format_fit(raw.minimizer, raw, *symbols)
        sentences = [f"Descent gives {fitted}."]
        if fitted != best and raw.is_full_rank:
            sentences.append(f"Least squares gives {best}.")
        sentences += verdict.sentences
        if self.is_standardized:
            sentences.append("The map and the verdict show the parameters for standardised x.")
        if every > self.every:
            reason = f"N = {self.every:,} would draw too many lines"
            sentences.append(f"{reason}, so N = {every:,} is shown.")
        return Frame(drawings, self.settings + self.create_controls(), " ".join(sentences))
