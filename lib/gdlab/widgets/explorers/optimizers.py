"""Explorers of momentum and of mini-batches, each beside plain descent."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np
from numpy.typing import ArrayLike

import gd
from gd_validation import check_count, skip_validation
from gdlab import optimizers
from gdlab.diagnosis import diagnose
from gdlab.geometry import DATA, MODEL
from gdlab.svg import DASHED, StepPanel
from gdlab.theory import format_number
from gdlab.widgets.base import Frame
from gdlab.widgets.controls import Slider
from gdlab.widgets.explorers.descent import DescentExplorer


class OptimizerExplorer(DescentExplorer):
    """An optimizer's run, drawn over plain descent at the same rate."""

    optimizer_name: str
    max_steps = 5000  # these optimizers take every step again at each move of a slider

    def draw_comparison(self, run: gd.Run, setting: str, slider: Slider, note: str = "") -> Frame:
        min_cost, verdict = self.quadratic.min_cost, diagnose(run, self.quadratic)
        baseline = self.run_descent(self.lr)
        path, handles = self.draw_path(run, f"{setting} and α = {format_number(self.lr)}", baseline)
        scale = max(run.costs[0] - min_cost, min_cost) or 1  # batch noise grows with min_cost
        ylim = 1e-8 * scale, 30 * scale
        panel = StepPanel("cost above the lowest", (0, self.n_iter), ylim, is_log=True)
        legend = [("line", MODEL, self.optimizer_name), ("dashed", DATA, "plain descent")]
        panel.set_background(legend=legend)
        baseline_points = panel.project(baseline.steps, baseline.costs - min_cost)
        line = panel.render_line(baseline_points, DATA, 1.5, DASHED)
        costs = panel.draw_curve(run.steps, run.costs - min_cost, verdict.status.capitalize(), line)
        caption = " ".join([note, *verdict.sentences]).strip()
        return Frame([path, costs], [slider, self.rate_slider, *handles], caption)


class MomentumExplorer(OptimizerExplorer):
    """Slide momentum's β and the rate, for n_iter ≤ 5,000 steps on X (m, d) and y (m,).

    It shows the path beside plain descent's, and the verdict. `lr` is the first rate.
    Bad input raises ValueError.
    """

    instructions, optimizer_name, max_ratio = "Slide β and the rate.", "momentum", 2

    def __init__(
        self, X: ArrayLike, y: ArrayLike, n_iter: int = 100, lr: float | None = None
    ) -> None:
        super().__init__(X, y, n_iter, lr)
        self.beta = 0.5

    def draw(self) -> Frame:
        quadratic = self.quadratic
        # At most d rows with the gradient of all m, so that a step is fast on any data.
        X = quadratic.hessian_root * np.sqrt(quadratic.rank)
        y = X @ quadratic.minimizer
        run = optimizers.momentum(X, y, self.lr, self.n_iter, self.beta, self.start)
        run = replace(run, X=quadratic.X, y=quadratic.y, costs=run.costs + quadratic.min_cost)
        slider = Slider("beta", "momentum β", np.arange(100) / 100)
        return self.draw_comparison(run, f"β = {self.beta:g}", slider)


class MinibatchExplorer(OptimizerExplorer):
    """Slide the batch size and the rate, for n_iter ≤ 5,000 steps on X (m, d) and y (m,).

    It shows the path beside plain descent's, and the verdict. `lr` is the first rate, and `seed`
    fixes the shuffles. Bad input raises ValueError.
    """

    instructions, optimizer_name = "Slide the batch size and the rate.", "mini-batches"

    def __init__(
        self, X: ArrayLike, y: ArrayLike, n_iter: int = 200, lr: float | None = None, seed: int = 0
    ) -> None:
        super().__init__(X, y, n_iter, lr)
        m, self.seed = len(self.quadratic.y), check_count("seed", seed, 0)
        self.batch_sizes = np.unique(np.minimum([*2 ** np.arange(10), m], m))
        self.batch_size = min(8, int(self.batch_sizes[(len(self.batch_sizes) - 1) // 2]))

    def run_batches(self) -> gd.Run:
        """Take n_iter steps. `optimizers.minibatch` runs whole epochs, which may be many more."""
        X, y, thetas = self.quadratic.X, self.quadratic.y, [np.asarray(self.start)]
        batches = optimizers.batches(len(y), self.batch_size, self.n_iter, self.seed)
        with skip_validation():
            for rows in islice(batches, self.n_iter):
                thetas.append(gd.step(X[rows], y[rows], thetas[-1], self.lr))
        return gd.record(X, y, thetas, self.lr, batch_size=self.batch_size)

    def draw(self) -> Frame:
        size, m = self.batch_size, len(self.quadratic.y)
        run = self.run_batches() if size < m else self.run_descent(self.lr)
        epochs = format_number(run.steps[-1] / math.ceil(m / size), 3)
        note = f"Each step uses {size:,} of the {m:,} rows. Epochs in this run: {epochs}."
        slider = Slider("batch_size", "batch size", self.batch_sizes)
        return self.draw_comparison(run, f"Batches of {size:,}", slider, note)
