"""A run's recorded moves, and the rounding error within which a model must reproduce them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

import gd
from gdlab.theory import CONVERGENCE_TOLERANCE, QuadraticCost, find_intercept_column

type Batch = tuple[np.ndarray, np.ndarray]  # X and y
type Numbers = np.ndarray | float
type Library = Literal["pytorch", "keras", "sklearn"]
type Optimizer = Literal["gradient_descent", "momentum", "adam", "rmsprop"]

MIN_SIGNAL_TO_NOISE = 30  # a move this many times its rounding error counts as resolved


@dataclass(frozen=True)
class ModelSettings:
    """What a library's model declares about its training.

    Attributes:
        library: "pytorch", "keras" or "sklearn".
        optimizer: The model's optimizer, if it holds one that `diagnose` knows.
        has_penalty: True if the loss has a regularisation term.
        has_other_loss: True if the loss is not the squared error.
        update_count: The single-row updates that `SGDRegressor` has made since it was reset.
        rate_exponent: Its rate at update t is lr / t ** rate_exponent.
        other_layers: The class names of layers that change the inputs or the predictions.
    """

    library: Library | None = None
    optimizer: Optimizer | None = None
    has_penalty: bool = False
    has_other_loss: bool = False
    update_count: int | None = None
    rate_exponent: float = 0.0
    other_layers: tuple[str, ...] = ()


@dataclass(frozen=True)
class LoopDetails:
    """What a watcher knows of a loop besides its parameters.

    Attributes:
        parameter_names: The caller's name for each entry of theta, if it named them.
        settings: The latest settings of the model, if a model was passed.
        batches: The rows of the update that led to each step, by step number.
        reported_costs: The cost that the loop reported with each step, by step number.
        has_restarted: True if the model was replaced, or its count of updates began again.
        has_row_labels: True if x or y was a pandas object whose index is not 0, 1, 2...
    """

    parameter_names: tuple[str, ...] = ()
    settings: ModelSettings | None = None
    batches: Mapping[int, Batch] = field(default_factory=dict)
    reported_costs: Mapping[int, float] = field(default_factory=dict)
    has_restarted: bool = False
    has_row_labels: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class WatchedRun(gd.Run):
    """A Run with the `details` that `diagnose` uses."""

    details: LoopDetails = field(default_factory=LoopDetails)


class Trajectory:
    """A run with its intercept in column 0, and the precision of its records.

    `spans` samples it: the first and last steps singly, the rest in longer and longer moves.
    """

    def __init__(self, run: gd.Run, quadratic: QuadraticCost | None = None) -> None:
        details = run.details if isinstance(run, WatchedRun) else LoopDetails()
        intercept, d = find_intercept_column(run.X), run.X.shape[1]
        order = sorted(range(d), key=lambda column: column != intercept)
        names = details.parameter_names or [f"theta[{column}]" for column in range(d)]
        self.parameter_names = [names[column] for column in order]
        if intercept:
            run, quadratic = replace(run, X=run.X[:, order], thetas=run.thetas[:, order]), None
            batches = {step: (X[:, order], y) for step, (X, y) in details.batches.items()}
            details = replace(details, batches=batches)
        self.run, self.details, self.settings = run, details, details.settings or ModelSettings()
        self.quadratic = quadratic or QuadraticCost(run.X, run.y)
        self.has_intercept = intercept is not None
        self.has_intercept_and_slope = self.has_intercept and d > 1
        # Without step numbers, records count 0, 1, 2... or 1, 2, 3... however far apart they are.
        self.may_be_thinned = run.steps[:2].tolist() in ([0, 1], [1, 2])
        self.has_batches = len(details.batches) > 2 and any(
            len(y) != len(run.y) or not np.allclose(np.sort(y), np.sort(run.y), 1e-6, 0)
            for _, y in details.batches.values()
        )

        indices = sample_indices(len(run.steps))
        self.steps, self.thetas = run.steps[indices], run.thetas[indices]
        self.rounding = detect_decimal_rounding(self.thetas)  # absolute
        self.is_float32 = not self.rounding and bool(
            np.all(self.thetas.astype(np.float32) == self.thetas)
        )
        self.precision = 2e-7 if self.is_float32 else 1e-14  # relative
        if 0 < self.rounding < 1e-9:  # so fine that it acts as less precise arithmetic
            sizes = abs(self.thetas).max(axis=1)
            self.precision += min(2 * self.rounding / sizes[sizes > 0].min(), 1e-8)
            self.rounding = 0.0
        self.is_coarse = bool(self.rounding or self.precision > 1e-10)
        self.spans = Moves(self, indices[:-1], indices[1:])
        self.distance = float(np.nan_to_num(self.compute_distance(run.theta), nan=np.inf))
        self.is_within_tolerance = not run.blew_up and self.distance <= CONVERGENCE_TOLERANCE

    @cached_property
    def is_affine(self) -> bool:
        """True if each theta could be one affine function of the last. Shuffling breaks that."""
        thetas = self.get_evenly_spaced(30 + 2 * self.thetas.shape[1])[:-1]
        if len(thetas) < 4:
            return True
        sizes = np.maximum(abs(thetas[1:]).max(axis=1), abs(thetas[:3]).max())[:, None] + 1e-300
        before = np.column_stack([thetas, np.ones(len(thetas))])[:-1] / sizes
        before /= abs(before).max(axis=0) + 1e-300
        after = thetas[1:] / sizes
        residuals = abs(before @ np.linalg.lstsq(before, after)[0] - after)
        return bool(np.all(residuals <= 1e-5 + 20 * self.rounding / sizes.min()))

    def get_evenly_spaced(self, max_count: int = 300) -> np.ndarray:
        """Return the first thetas, for as long as they are equally many steps apart."""
        step_counts = np.diff(self.run.steps[:max_count])
        uneven = np.flatnonzero(step_counts != step_counts[:1])
        return self.run.thetas[: uneven[0] + 1 if len(uneven) else max_count]

    def compute_distance(self, thetas: np.ndarray) -> float:
        """Return the largest relative error of any parameter in `thetas`."""
        return float(
            self.quadratic.compute_relative_errors(thetas - self.quadratic.minimizer).max()
        )


class Moves:
    """Move k goes from record `first[k]` of a trajectory to record `last[k]`."""

    def __init__(self, trajectory: Trajectory, first: np.ndarray, last: np.ndarray) -> None:
        run, quadratic = trajectory.run, trajectory.quadratic
        self.trajectory, self.indices = trajectory, first
        self.before, self.after = run.thetas[first], run.thetas[last]
        self.steps, self.step_counts = run.steps[first], run.steps[last] - run.steps[first]
        self.deltas = self.after - self.before
        self.lengths = abs(self.deltas).max(axis=1)

        sizes = np.maximum(abs(self.before), abs(self.after))
        # One step evaluates its gradient only at `before`, which may be far smaller than `after`.
        inputs = np.where((self.step_counts == 1)[:, None], abs(self.before), sizes)
        residual_sizes = (inputs + abs(quadratic.minimizer)) @ quadratic.column_scales
        residual_sizes += np.sqrt(2 * quadratic.min_cost)
        precision, rounding = trajectory.precision, trajectory.rounding
        self.gradient_noise = precision * np.outer(residual_sizes, quadratic.column_scales)
        self._update_noise = precision * sizes
        self._record_noise = rounding * np.sqrt(sizes.shape[1])
        self._record_noise += precision * np.linalg.norm(self.before, axis=1)
        self._base_noise = rounding + 1e-7 * self.lengths
        self._base_noise += 1e-13 * abs(quadratic.minimizer).max() + 1e-300
        self.noise = self.compute_tolerance(0.0)
        signal_to_noise = self.lengths / self.noise.max(axis=1)
        self.resolved_count = int(np.sum(signal_to_noise > MIN_SIGNAL_TO_NOISE))
        capped = np.minimum(signal_to_noise, 10 * MIN_SIGNAL_TO_NOISE)
        self.first_resolved = int(capped.argmax()) if len(first) else 0

    def __len__(self) -> int:
        return len(self.indices)

    def compute_tolerance(
        self, rates: Numbers, strides: Numbers = 1, growth: Numbers = 1.0
    ) -> np.ndarray:
        """Return how far rounding can put each entry of `after` from its prediction, by rate.

        `growth` is the most by which each move can multiply an error in `before`.
        """
        # A stride is only a hypothesis, so it must not widen the tolerance in proportion.
        counts = np.multiply.outer(np.sqrt(strides), self.step_counts.astype(float))[..., None]
        arithmetic = self._update_noise + np.multiply.outer(np.abs(rates), self.gradient_noise)
        records = self._base_noise + np.multiply(growth, self._record_noise)
        return np.asarray(arithmetic * counts + records[..., None])

    def get_earlier_deltas(self, lag: int) -> np.ndarray:
        """Return the single step `lag` steps before each move, or NaN if it is not recorded."""
        run, indices = self.trajectory.run, np.maximum(self.indices - lag, 0)
        is_recorded = self.steps - run.steps[indices] == lag
        is_recorded &= self.indices >= lag
        deltas = run.thetas[indices + 1] - run.thetas[indices]
        return np.asarray(np.where(is_recorded[:, None], deltas, np.nan))


def sample_indices(count: int) -> np.ndarray:
    """Return the first and last few indices below `count`, and a geometric series between."""
    spread = np.geomspace(1, count or 1, 20).astype(int) - 1
    indices = {*range(8), *spread.tolist(), *range(count - 3, count)}
    return np.array(sorted(index for index in indices if 0 <= index < count), dtype=int)


def detect_decimal_rounding(values: np.ndarray) -> float:
    """Return half of the last decimal place if `values` are rounded to 2 to 12 places, else 0."""
    # A large float has few decimal places even if it was never rounded.
    for decimal_count in range(10 if np.median(abs(values)) > 1 else 13):
        if np.allclose(values.round(decimal_count), values, rtol=1e-15, atol=0):
            return 0.51 * 10.0**-decimal_count if decimal_count >= 2 else 0.0
    return 0.0


def average_batches(values: np.ndarray, size: int) -> np.ndarray:
    """Return the mean of each `size` consecutive rows. The last batch may be short."""
    firsts = np.arange(0, len(values), size)
    return np.asarray((np.add.reduceat(values, firsts).T / np.diff(firsts, append=len(values))).T)
