"""Two axes of the table of hypotheses: gradient models and batch schedules."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

import gd
from gdlab.diagnosis.loop_description import list_usual_rates
from gdlab.diagnosis.trajectory import Batch, Trajectory
from gdlab.mistakes import MISTAKES, GradientModel, UpdateModel, compute_gradient

MAX_COLUMNS = 25  # above these sizes of X, only the common mistakes are tried
MAX_VALUES = 30_000
BATCH_SIZES = [1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 16, 20, 24, 25, 30, 32, 40, 50, 64, 100, 128, 200]
BATCH_SIZES += [250, 256, 500]
# Automatic differentiation gets the formula right, so these are the likely mistakes in a library.
AUTOGRAD_MISTAKES = {"sign_flipped", "broadcast", "loss_not_squared", "summed_too_soon"}
AUTOGRAD_MISTAKES |= {"gradient_not_reset", "stale_gradient"}
AUTOGRAD_MISTAKES |= {"rows_mismatched", "x_and_y_swapped", "output_activation", "x_for_y"}
COMMON_MISTAKES = {"sign_flipped", "broadcast", "not_times_x", "intercept_times_x", "swapped"}
COMMON_MISTAKES |= {"intercept_left_out", "residual_sign"}
PART_NAMES = (None, "slope", "intercept")  # of the masks from `list_parts`
LOSS_GRADIENTS: list[tuple[str, GradientModel]] = [
    ("absolute_error", lambda X, y, theta: X.T @ np.sign(X @ theta - y) / len(y)),
    ("huber", lambda X, y, theta: X.T @ (X @ theta - y).clip(-1, 1) / len(y)),
    ("root_error", lambda X, y, t: compute_gradient(X, y, t) / np.sqrt(np.mean((X @ t - y) ** 2))),
]
SCALINGS: list[Callable[[np.ndarray], np.ndarray]] = [
    lambda values: (values - values.mean(axis=0)) / values.std(axis=0),
    lambda values: (values - values.mean(axis=0)) / values.std(axis=0, ddof=1),
    lambda values: (values - values.min(axis=0)) / np.ptp(values, axis=0),
    lambda values: (values - values.mean(axis=0)) / np.ptp(values, axis=0),
    lambda values: values / abs(values).max(axis=0),
]


@dataclass(frozen=True)
class GradientSource:
    """A gradient model on a batch schedule.

    `batches[k % len(batches)]` are the rows of the update that leaves step k. `label` is empty for
    the correct gradient. `already_moved[j, i]` is True if parameter i is updated before entry j
    of the gradient is computed. `base` replaces theta as the point from which the step is taken.
    """

    batches: Sequence[Batch]
    label: str = ""
    model: GradientModel = compute_gradient
    already_moved: np.ndarray | None = None
    base: GradientModel | None = None
    faulty_part: str | None = None

    @property
    def is_mistake(self) -> bool:
        return self.label in MISTAKES

    def compute_gradient(self, step: int, theta: np.ndarray, delta: np.ndarray) -> np.ndarray:
        X, y = self.batches[step % len(self.batches)]
        if self.already_moved is None:
            return self.model(X, y, theta)
        return np.asarray(self.model(X, y, theta) + (X.T @ X / len(y) * self.already_moved) @ delta)


def list_schedules(trajectory: Trajectory) -> Iterator[Sequence[Batch]]:
    """Yield the batches that the caller gave, then all rows, then consecutive rows in order."""
    X, y, given = trajectory.run.X, trajectory.run.y, trajectory.details.batches
    if trajectory.has_batches:
        batches = [given.get(step, (X * np.nan, y)) for step in range(max(given) + 1)]
        yield batches[1:]
        yield batches  # theta is recorded before the update that uses the batch
    yield [(X, y)]
    # A loop that uses the same rows for every record is affine, and short runs always look so.
    if not trajectory.is_affine or len(trajectory.run.steps) <= 12 or trajectory.is_coarse:
        for size in (size for size in BATCH_SIZES if size < len(y)):
            batches = [(X[k : k + size], y[k : k + size]) for k in range(0, len(y), size)]
            yield batches
            if size == 1:
                yield batches[-1:] + batches[:-1]


def list_sources(
    trajectory: Trajectory, batches: Sequence[Batch], common_only: bool
) -> list[GradientSource]:
    """Return each gradient model on `batches`: the correct one, then variants, then mistakes."""
    X, y, size = trajectory.run.X, trajectory.run.y, len(batches[0][1])
    sources = [GradientSource(batches)]
    if any(len(batch[1]) < size for batch in batches):  # a short batch may have the same divisor
        sources.append(GradientSource(batches, "", lambda X, y, t: X.T @ (X @ t - y) / size))
    variants = LOSS_GRADIENTS[:1] if common_only else [*LOSS_GRADIENTS, *_list_clipped(trajectory)]
    sources += [GradientSource(batches, *variant) for variant in variants]
    if not common_only and len(batches) == 1 and len(y) > 2 and X.size <= 10 * MAX_VALUES:
        sources += [GradientSource([data], label) for label, data in _list_other_data(trajectory)]
    common_only = common_only or X.shape[1] > MAX_COLUMNS or X.size > MAX_VALUES
    common = AUTOGRAD_MISTAKES if trajectory.settings.library else COMMON_MISTAKES
    for mistake in MISTAKES.values():
        is_tried = mistake.id in common or not common_only
        has_columns = trajectory.has_intercept_and_slope or not mistake.needs_intercept
        if is_tried and has_columns and not mistake.is_constant_factor:
            sources += [GradientSource(batches, mistake.id, model) for model in mistake.gradients]
    if not trajectory.settings.library:
        one_at_a_time = np.tri(X.shape[1], k=-1, dtype=bool)
        intercept_first = one_at_a_time & (np.arange(X.shape[1]) == 0)
        for order in [one_at_a_time, intercept_first][: X.shape[1] - 1]:
            sources += [GradientSource(batches, "sequential", already_moved=order)]
            sources += [GradientSource(batches, "sequential", already_moved=order.T)]
    if not common_only:
        sources += [GradientSource(batches, *model) for model in _list_run_models(trajectory)]
    return sources


def list_update_sources(trajectory: Trajectory) -> Iterator[GradientSource]:
    """Yield each wrong update on all rows, in all parameters or in some, as a source.

    Updates with lr in their formula are left out as NaN, since penalties take the same steps.
    """
    run = trajectory.run

    def apply(
        update: UpdateModel, part: np.ndarray, index: int, *arguments: np.ndarray
    ) -> np.ndarray:
        correct = arguments[-1], compute_gradient(*arguments)
        return np.where(part, update(*correct, np.nan)[index], correct[index])

    parts = zip(list_parts(trajectory), PART_NAMES, strict=False)
    for mistake, (part, name) in itertools.product(MISTAKES.values(), parts):
        for update in mistake.updates:
            base, direction = (partial(apply, update, part, index) for index in (0, 1))
            yield GradientSource([(run.X, run.y)], mistake.id, direction, None, base, name)


def list_parts(trajectory: Trajectory) -> list[np.ndarray]:
    """Return masks for all parameters and, if there are both, the slopes and the intercept."""
    is_intercept = np.arange(trajectory.run.X.shape[1]) == 0
    parts = [np.ones_like(is_intercept), ~is_intercept, is_intercept]
    return parts if trajectory.has_intercept_and_slope else parts[:1]


def build_ridge_data(run: gd.Run, weights: np.ndarray) -> Batch:
    """Return the X and y whose gradient is the run's plus `weights` times theta."""
    m, d = run.X.shape
    factor, rows = np.sqrt(1 + d / m), np.diag(np.sqrt(m * weights))
    return factor * np.vstack([run.X, rows]), factor * np.pad(run.y, (0, d))


def _list_clipped(trajectory: Trajectory) -> Iterator[tuple[str, GradientModel]]:
    """Yield the gradient clipped by value and by norm, at the limit that the first move implies."""

    def clip_values(limit: float, *arguments: np.ndarray) -> np.ndarray:
        return compute_gradient(*arguments).clip(-limit, limit)

    def clip_norm(limit: float, *arguments: np.ndarray) -> np.ndarray:
        gradient = compute_gradient(*arguments)
        return gradient / max(1, float(np.linalg.norm(gradient)) / limit)

    if trajectory.rounding:
        return  # a limit that rounded moves barely exceed would match any loop
    lr, delta = trajectory.run.lr, trajectory.spans.deltas[0]
    for clip, length in (clip_values, abs(delta).max()), (clip_norm, np.linalg.norm(delta)):
        for limit in (length / lr, length / lr / 2) if lr and length else (1, 0.5):
            yield "clipped", partial(clip, limit)


def _list_other_data(trajectory: Trajectory) -> Iterator[tuple[str, Batch]]:
    """Yield the data that a loop commonly derives from the data that `watch` was given."""
    X, y, first_feature = trajectory.run.X, trajectory.run.y, int(trajectory.has_intercept)
    for scale in SCALINGS:
        scaled_X = np.column_stack([X[:, :first_feature], scale(X[:, first_feature:])])
        yield "scaled_y", (X, scale(y))
        yield "scaled_x", (scaled_X, y)
        yield "scaled_x_and_y", (scaled_X, scale(y))
    for count in {int(fraction * len(y)) for fraction in (0.7, 0.75, 0.8, 0.9)} - {len(y) - 1}:
        yield "first_rows", (X[:count], y[:count])


def _list_run_models(trajectory: Trajectory) -> Iterator[tuple[str, GradientModel]]:
    """Yield the wrong gradients that depend on the run's start or on its lr."""
    run, spans, (step,) = trajectory.run, trajectory.spans, MISTAKES["update_inside_sum"].steps
    m, is_intercept = len(run.y), np.arange(run.X.shape[1]) == 0

    def compute_stale(start: np.ndarray, X: np.ndarray, y: np.ndarray, _: np.ndarray) -> np.ndarray:
        return compute_gradient(X, y, start)

    def compute_uneven(factors: np.ndarray, *arguments: np.ndarray) -> np.ndarray:
        return np.asarray(factors * compute_gradient(*arguments))

    def compute_nested(rate: float, X: np.ndarray, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
        return np.asarray((theta - step(X, y, theta, rate)) / rate)

    for step_count in {0, float(run.steps[0] / spans.step_counts[0])}:
        yield "stale_gradient", partial(compute_stale, run.thetas[0] - step_count * spans.deltas[0])
    ratios = [("one_sign_flipped", -1.0), ("uneven_factor", 2), ("never_updated", 0)]
    ratios += [("one_not_averaged", m), ("one_not_averaged", 2 * m)]
    ratios += [("one_without_rate", 1 / (run.lr or np.nan))]
    for label, ratio in ratios if trajectory.has_intercept_and_slope else []:
        for part in (is_intercept, ~is_intercept):
            yield label, partial(compute_uneven, np.where(part, ratio, 1))
    if 0 < np.sum(is_moving := np.ptp(run.thetas, axis=0) > 0) < len(is_moving):
        yield "never_updated", partial(compute_uneven, is_moving)
    for rate in list_usual_rates(run.lr, m) if m <= 300 and trajectory.is_affine else []:
        offsets = step(run.X, run.y, spans.before[0], rate) - spans.after[0]
        if abs(offsets).max() < 0.1 * spans.lengths[0]:  # the model is slow, so screen it first
            yield "update_inside_sum", partial(compute_nested, rate)
