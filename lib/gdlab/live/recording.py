"""The records of one run of a loop as they arrive, in bounded memory."""

import math
from array import array

import numpy as np

import gd
from gd_validation import OVERFLOW_THRESHOLD
from gdlab.diagnosis import LoopDetails, ModelSettings, WatchedRun
from gdlab.live.inputs import ColumnLayout, explain_slope_count

MAX_THETAS = 100_000
MAX_VALUES = 4_000_000
END_RECORD_COUNT = 1000  # `diagnose` needs consecutive steps, so both ends are never thinned
MAX_COSTS = 10_000


class Recording:
    """Keep every theta while they fit. After that, keep both ends and thin the middle."""

    def __init__(
        self,
        table: np.ndarray,
        y: np.ndarray,
        layout: ColumnLayout,
        lr: float | None,
        every: int | None,
        has_named_slopes: bool,
    ) -> None:
        self.X, self.y, self.layout = layout.build_matrix(table), y, layout
        self.lr, self.every, self.has_named_slopes = lr, every, has_named_slopes
        self.steps, self._values = array("q"), array("d")
        self._settings: ModelSettings | None = None
        self._model: object = None
        self._capacity = max(40, min(MAX_THETAS, MAX_VALUES // self.X.shape[1]))
        self._interval, self._has_overflowed, self._has_restarted = 1, False, False
        self._costs: dict[int, float] = {}
        self._batches: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._batch_value_count = 0

    def append(self, step: int, theta: list[float], cost: float | None, batch: object) -> None:
        if len(theta) != self.X.shape[1]:
            raise ValueError(
                f"There were {self.X.shape[1]} parameter(s), and at step {step} there are "
                f"{len(theta):,}. "
                + explain_slope_count(len(theta) - self.layout.adds_ones, len(self.y))
            )
        if self._has_overflowed:  # all that follows is infinity or NaN
            return
        has_space = len(self.steps) <= END_RECORD_COUNT and self._batch_value_count < MAX_VALUES
        if batch is not None and has_space:
            self._batches[step] = self.layout.read_batch(batch)
            self._batch_value_count += self._batches[step][0].size
        if cost is not None and len(self._costs) < MAX_COSTS:
            self._costs[step] = cost
        self.steps.append(step)
        self._values.extend(theta)
        self._has_overflowed = not math.hypot(*theta) < OVERFLOW_THRESHOLD
        if len(self.steps) > self._capacity + 1:
            self._thin_records()

    def update_model(self, model: object, settings: ModelSettings) -> None:
        """Store the model whose theta was just appended, and note whether it began again."""
        count, d = settings.update_count, self.X.shape[1]
        if self._settings and self._values[-d:] != self._values[-2 * d : -d]:
            if settings.library == "sklearn":  # a new model with a higher max_iter is a later step
                self._has_restarted |= bool(count and count <= (self._settings.update_count or 0))
            else:
                self._has_restarted |= model is not self._model
        self._model, self._settings = model, settings

    def is_continued_by(self, theta: list[float]) -> bool:
        """Return True if `theta` could come next. A new run jumps, or is near the old start."""
        _, thetas = self._get_records()
        if self._has_overflowed or len(theta) != thetas.shape[1]:
            return False
        longest_move = np.linalg.norm(np.diff(thetas[-10:], axis=0), axis=1).max()
        max_move = 3 * longest_move + 1e-9 * math.hypot(*theta)
        return bool(math.dist(theta, thetas[-1]) <= min(max_move, math.dist(theta, thetas[0])))

    def build_run(self, has_row_labels: bool) -> WatchedRun:
        steps, thetas = self._get_records()
        with np.errstate(all="ignore"):
            is_finite = not (gd.too_large(thetas[0]) or gd.too_large(self.X @ thetas[0]))
        if is_finite:
            run = gd.record(self.X, self.y, thetas, self.lr, steps)
        else:  # a Run cannot be empty, so it holds the theta that overflowed
            run = gd.Run(self.X, self.y, self.lr, steps[:1], thetas[:1], np.array([np.nan]), True)
        names, batches, costs = self._name_parameters(), dict(self._batches), dict(self._costs)
        details = LoopDetails(
            names, self._settings, batches, costs, self._has_restarted, has_row_labels
        )
        return WatchedRun(**vars(run), details=details)

    def _name_parameters(self) -> tuple[str, ...]:
        if not self.has_named_slopes:
            return ()
        count = len(self.layout.columns)
        slopes = ["the slope"] if count == 1 else [f"slope[{j}]" for j in range(count)]
        return ("the intercept", *slopes) if self.layout.adds_ones else tuple(slopes)

    def _get_records(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the steps and their thetas, with the middle thinned to the present interval."""
        d = self.X.shape[1]
        count = min(len(self.steps), len(self._values) // d)  # an interrupt may split `append`
        steps = np.array(self.steps)[:count]
        thetas = np.array(self._values)[: count * d].reshape(count, d)
        if self._interval == 1:
            return steps, thetas
        is_kept = np.diff(steps // self._interval, prepend=-1) > 0
        if self.every and self.every >= self._interval:
            is_kept |= np.diff(steps // self.every, prepend=-1) > 0
        end_count = min(END_RECORD_COUNT, self._capacity // 10)
        is_kept[:end_count] = is_kept[-end_count:] = True
        return steps[is_kept], thetas[is_kept]

    def _thin_records(self) -> None:
        steps, thetas = self._get_records()
        while len(steps) > 0.6 * self._capacity:
            self._interval *= 10
            steps, thetas = self._get_records()
        self.steps, self._values = array("q", steps.tobytes()), array("d", thetas.tobytes())
