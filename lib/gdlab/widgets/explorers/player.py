"""The explorer that plays, pauses and steps through a run."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

import gd
from gd_validation import check_count
from gdlab.geometry import DrawableRun, ModelCurve, Names, truncate_records
from gdlab.svg import CostView, ModelView, ParameterView, format_theta
from gdlab.theory import format_count
from gdlab.widgets.base import Explorer, Frame
from gdlab.widgets.controls import Button, Control, Slider


class PlayerExplorer(Explorer):
    """Play, pause and step through `run`, `every` steps at a time.

    `names`, `target`, `x` and `feature` are as in `plots.fits`. Bad input raises ValueError, as
    does an `every` that the run did not record.
    """

    instructions = "Press Play, or move the step. N is the number of steps between two pictures."

    def __init__(
        self,
        run: gd.Run,
        every: int | None = None,
        *,
        names: Names = None,
        target: object = "y",
        x: ArrayLike | None = None,
        feature: int | None = None,
    ) -> None:
        self.drawable = drawable = DrawableRun(run)
        self.select_records = cache(drawable.select_records)
        self.intervals = intervals = drawable.list_valid_intervals()
        if every is None:
            minimum = (run.steps[drawable.last_visible_record] - run.steps[0]) / 50
            every = next((n for n in intervals if n >= minimum), max(intervals, default=None))
        else:
            every = check_count("every", every)
            self.select_records(every)  # raises ValueError if the run did not record them
            self.intervals = sorted({*intervals, every})
        self.run, self.every, self.step, self.is_playing = run, every, int(run.steps[0]), False
        curve, quadratic = ModelCurve(run.X, run.y, names, target, x, feature), drawable.quadratic
        self.model_view = ModelView(curve, drawable.select_visible_thetas(), quadratic.minimizer)
        self.parameter_view = ParameterView(quadratic, run)
        self.cost_view = CostView(run, quadratic.min_cost)
        self.path_records = ParameterView.select_records(run, 200)

    @property
    def records(self) -> np.ndarray:
        """The records at which playback stops. Changing `every` does not change `step`."""
        return self.select_records(self.every) if self.every else np.arange(len(self.run.steps))

    def toggle_playback(self) -> None:
        self.is_playing = not self.is_playing
        if self.is_playing and self.step == self.run.steps[-1]:
            self.step = int(self.run.steps[0])

    def on_tick(self) -> None:
        if self.is_playing:
            steps = self.run.steps[self.records]
            index = min(int(np.searchsorted(steps, self.step, "right")), len(steps) - 1)
            self.step, self.is_playing = int(steps[index]), index < len(steps) - 1

    def draw(self) -> Frame:
        run, record = self.run, int(np.searchsorted(self.run.steps, self.step))
        step, position = format_count(self.step), f"θ = {format_theta(run.thetas[record])}"
        path_title = position if len(run.theta) < 4 else ""
        drawings = [
            self.model_view.draw(run, truncate_records(self.records, record), f"Step {step}"),
            self.parameter_view.draw(run, truncate_records(self.path_records, record), path_title),
            self.cost_view.draw(record),
        ]
        controls: list[Control] = [
            Button("play", "Pause" if self.is_playing else "Play", self.toggle_playback),
            Slider("step", "step", run.steps[self.records]),
        ]
        if self.every:
            controls.append(Slider("every", "N", np.array(self.intervals)))
        note = self.drawable.divergence_note if record >= self.drawable.last_visible_record else ""
        caption = f"Step {step}: {position}. {note}".strip()
        return Frame(drawings, controls, caption, tick_ms=120 if self.is_playing else None)
