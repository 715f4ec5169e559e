"""`watch`, and the callable that it returns."""

from dataclasses import replace
from numbers import Real
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

import gd
from gd_validation import check_count, check_rate
from gdlab.diagnosis import diagnose
from gdlab.display import get_frontend, show_bundle
from gdlab.geometry import ModelCurve, Names
from gdlab.live.inputs import USAGE, choose_layout, flatten_numbers, has_row_labels, read_data
from gdlab.live.models import read_model
from gdlab.live.output import LiveOutput
from gdlab.live.recording import Recording
from gdlab.svg import ModelView, SvgFigure, render_run

NOT_CALLED = f"The watcher has recorded no steps yet. Put it inside your loop. {USAGE}"
OVERFLOWS_AT_ONCE = "The first parameters that it saw were already too large to record, or NaN."
LR_DROPPED = (
    "The loop began again, perhaps at another rate, so lr= is no longer used. To use it, put the "
    "watch line in the same cell as the loop."
)


def watch(
    x: ArrayLike,
    y: ArrayLike,
    every: int | None = None,
    lr: float | None = None,
    *,
    pause: float = 0.0,
    verdict: bool = True,
    names: Names = None,
    target: str = "y",
    feature: int | None = None,
) -> Watcher:
    """Record a loop of your own, and in a notebook draw its line every N steps as it runs.

        watcher = watch(x, y, every=100, lr=0.01)
        for i in range(1000):
            ...
            watcher(slope=w, intercept=b)    # or watcher(theta), or watcher(model)

    Args:
        x: Shape (m,) or (m, n), with or without a column of ones, as the loop uses it.
        y: Shape (m,) or (m, 1).
        every: The number of steps between drawn lines. By default about 15 lines are drawn.
        lr: The learning rate as it is typed in the loop. Keras and scikit-learn models supply it.
        pause: Seconds to wait at each drawn step, in a notebook.
        verdict: False leaves out the diagnosis under the last picture.
        names: A label for each feature.
        target: The label of y.
        feature: The index of the feature to draw against.

    Returns:
        A Watcher, to call after each update.

    Raises:
        ValueError: If x and y differ in rows or have missing values, or an option is out of range.
    """
    every = None if every is None else check_count("every", every)
    if lr is not None:
        lr = check_rate(lr.item() if hasattr(lr, "item") else lr)
    if not (isinstance(pause, Real) and 0 <= pause <= 60):
        raise ValueError(f"pause is a number of seconds from 0 to 60, like 0.2, not {pause!r}.")
    table, targets = read_data(x, y)
    ModelCurve(table, targets, names, target, feature=feature)  # refuse a label before the loop
    options = every, lr, float(pause), verdict, names, target, feature
    watcher = Watcher(table, targets, *options, has_row_labels(x) or has_row_labels(y))
    if frontend := get_frontend():
        frontend.call_after_cell(watcher._report_if_not_called)
    return watcher


class Watcher:
    """The recorder that `watch` returns. Call it after each update; `run` holds the records."""

    def __init__(
        self,
        table: np.ndarray,
        y: np.ndarray,
        every: int | None,
        lr: float | None,
        pause: float,
        shows_verdict: bool,
        names: Names,
        target: str,
        feature: int | None,
        has_row_labels: bool,
    ) -> None:
        self._has_row_labels = has_row_labels
        self._table, self._y, self._every, self._lr = table, y, every, lr
        self._pause, self._shows_verdict = pause, shows_verdict
        self._names, self._target, self._feature = names, target, feature
        self._recording: Recording | None = None
        self._output: LiveOutput | None = None
        self._has_frontend = get_frontend() is not None
        self._step = self._first_step_in_cell = 0
        self._note = ""

    def __call__(
        self,
        theta: object = None,
        *extra: object,
        slope: ArrayLike | None = None,
        intercept: ArrayLike | None = None,
        step: int | None = None,
        cost: ArrayLike | None = None,
        batch: tuple[ArrayLike, ArrayLike] | None = None,
    ) -> None:
        """Record the parameters after one update.

        Args:
            theta: All parameters, with the intercept first unless x has its own column of ones.
                Or a linear model of PyTorch, Keras or scikit-learn.
            slope: One slope for each feature, instead of `theta`.
            intercept: The intercept that goes with `slope`. Leave it out for a line through 0.
            step: The number of updates so far. By default the k-th call is step k.
            cost: The cost that the loop reports for this step, for the verdict to check.
            batch: `(x_batch, y_batch)`, the rows that this update used.

        Raises:
            ValueError: If the parameters do not fit x, the model is not linear, or `step` falls.
        """
        if extra or (theta is None) == (slope is None) or (slope is None and intercept is not None):
            raise ValueError(f"It is not clear which parameter is which. {USAGE}")
        model = None if theta is None or isinstance(theta, np.ndarray) else read_model(theta)
        slopes, bias = (model.slopes, model.intercept) if model else (slope, intercept)
        values = flatten_numbers(theta if slopes is None else slopes)
        if bias is not None:
            values = [_read_intercept(bias), *values]
        step = None if step is None else check_count("step", step, 0, 2**53)
        is_new_cell = self._has_frontend and (self._output is None or self._output.is_finished)
        is_rerun = is_new_cell and self._is_rerun(values, step)
        recording, previous_step = (None, 0) if is_rerun else (self._recording, self._step)
        step = previous_step + 1 if step is None else step
        if recording is None or step <= recording.steps[0]:  # the loop begins, or begins again
            layout = choose_layout(self._table, len(values), bias is not None)
            if is_rerun and self._lr:
                self._lr, self._note = None, "" if model and model.lr else LR_DROPPED
            lr = self._lr or (model.lr if model else None)
            recording = Recording(self._table, self._y, layout, lr, self._every, slopes is not None)
            previous_step = -1
        elif step <= previous_step:
            raise ValueError(
                f"step={step} came after step {previous_step}, but steps must rise. If your "
                "counter starts again in each epoch, leave step= out, and the calls are counted."
            )
        recording.append(step, values, None if cost is None else _read_cost(cost), batch)
        if model:
            recording.update_model(theta, model.settings)
        self._recording, self._step, every = recording, step, self._every or 1
        if is_new_cell or previous_step < 0:
            self._first_step_in_cell = step
        if is_new_cell and (frontend := get_frontend()):
            self._output = LiveOutput(frontend, self.picture, self._pause)
        if self._output and (is_new_cell or step // every > previous_step // every):
            self._output.update()

    @property
    def run(self) -> gd.Run:
        """The Run so far, for `diagnose`, the plots and `animate`. ValueError before any call."""
        if self._recording is None:
            raise ValueError(NOT_CALLED)
        return self._recording.build_run(self._has_row_labels)

    def picture(self, finished: bool = True) -> SvgFigure:
        """Return the picture of the run so far, with the verdict if `finished`."""
        run = self.run
        verdict = " ".join(diagnose(run).sentences) if finished and self._shows_verdict else ""
        names, target, feature = self._names, self._target, self._feature
        if np.isnan(run.costs[0]):
            curve = ModelCurve(run.X, run.y, names, target, feature=feature)
            view = ModelView(curve, np.zeros_like(run.thetas), None)
            figure = SvgFigure(
                [view.panel.draw(title="No step to draw")], verdict or OVERFLOWS_AT_ONCE
            )
        else:
            figure = render_run(
                run, self._every, verdict, names=names, target=target, feature=feature
            )
        return replace(figure, caption=f"{figure.caption} {self._note}".strip())

    def save(self, path: str | PathLike[str]) -> None:
        """Write the picture to `path`, which must end in .svg. Missing directories are created.

        Raises:
            ValueError: If `path` has another suffix, or cannot be written.
        """
        self.picture().save(path)

    def __repr__(self) -> str:
        return f"Watcher({self.run!r})" if self._recording else "Watcher(no steps yet)"

    def _is_rerun(self, theta: list[float], step: int | None) -> bool:
        """At a cell's first call, return True if the loop begins again and does not continue."""
        if self._recording is None:
            return False
        if step is not None:
            return step <= self._step
        # A cell with a single call gave the start, or takes one step each time that it is run.
        return self._step > self._first_step_in_cell and not self._recording.is_continued_by(theta)

    def _report_if_not_called(self) -> None:
        if self._recording is None:
            show_bundle({"text/plain": NOT_CALLED})


def _read_intercept(intercept: object) -> float:
    values = flatten_numbers(intercept)
    if len(values) != 1:
        raise ValueError(
            f"intercept has {len(values):,} values, but it must be one number. If its update "
            "changed its shape, sum or average its gradient over the rows, and check for a column "
            "that meets a flat array."
        )
    return values[0]


def _read_cost(cost: ArrayLike) -> float:
    values = flatten_numbers(cost, "cost")
    if len(values) != 1:
        raise ValueError(
            f"cost has {len(values):,} values, but it must be one number. Sum or average it."
        )
    return values[0]
