"""What to draw of a run. Record k is run.steps[k], run.thetas[k] and run.costs[k]."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

import gd
from gd_validation import check_count, check_run
from gdlab.geometry.axes import Limits, compute_limits
from gdlab.geometry.sampling import sample_indices
from gdlab.theory import QuadraticCost, format_count

type Steps = str | Iterable[int] | None

# Multiples of a run's reference cost.
VISIBLE_COST_RATIO = 4  # axes expand to contain the thetas below this
DIVERGED_COST_RATIO = 100


class DrawableRun:
    """A Run with a finite first cost, or ValueError, and how far a picture follows it."""

    def __init__(self, run: gd.Run) -> None:
        self.run = check_run(run)
        if not np.isfinite(run.costs[0]):
            raise ValueError(
                "The run has no step to draw: its first theta is NaN or too large. "
                "diagnose(run) says what to check."
            )
        # A run may start at the minimum, so the cost of theta = 0 counts too.
        self._reference_cost = float(max(run.costs[0], np.mean(run.y**2) / 2))
        ends_high = run.costs[-1] > DIVERGED_COST_RATIO * self._reference_cost
        if ends_high and run.beta and run.lr:  # at a stable rate, momentum returns from there
            ends_high = run.lr >= (1 + run.beta) * self.quadratic.max_stable_lr
        self.is_diverged = bool(run.blew_up or ends_high)
        self.last_visible_record = self.find_exit_record(DIVERGED_COST_RATIO)

    @cached_property
    def quadratic(self) -> QuadraticCost:
        return QuadraticCost(self.run.X, self.run.y)

    @property
    def divergence_note(self) -> str:
        """A sentence that says when the run diverged, or "" if it did not."""
        if not self.is_diverged:
            return ""
        costs, reference = self.run.costs, self._reference_cost
        step = format_count(self.run.steps[self.last_visible_record])
        if costs[self.last_visible_record] <= DIVERGED_COST_RATIO * reference:
            return f"Diverged: the numbers overflowed after step {step}."
        name = "its first value" if math.isclose(reference, costs[0]) else "that of θ = 0"
        return f"Diverged: from step {step}, the cost is over {DIVERGED_COST_RATIO} times {name}."

    def find_exit_record(self, cost_ratio: float = VISIBLE_COST_RATIO) -> int:
        """Return the record from which a diverged run stays above `cost_ratio`; else the last."""
        last = len(self.run.steps) - 1
        if not self.is_diverged:
            return last
        below = np.flatnonzero(self.run.costs <= cost_ratio * self._reference_cost)
        return min(int(below.max(initial=0)) + 1, last)

    def select_visible_thetas(self, records: np.ndarray | None = None) -> np.ndarray:
        """Return the thetas that the axes should contain, from `records` or the whole run."""
        is_visible = self.run.costs <= VISIBLE_COST_RATIO * self._reference_cost
        if records is not None:
            return np.asarray(self.run.thetas[records.compress(is_visible[records])])
        thetas = self.run.thetas[is_visible]
        extremes = [*thetas.argmin(axis=0), *thetas.argmax(axis=0)]
        return np.asarray(thetas[np.union1d(sample_indices(len(thetas), 200), extremes)])

    def clip_thetas(self, records: np.ndarray | int) -> np.ndarray:
        """Return the thetas at `records`. Huge ones are scaled down, but stay far out of view."""
        max_cost = 3e8 * self._reference_cost or 1.0
        factors = np.sqrt(max_cost / np.maximum(self.run.costs[records], max_cost))
        return np.asarray(self.run.thetas[records] * factors[..., None])

    def select_records(
        self, every: int | None = None, steps: Steps = None, default_count: int = 15
    ) -> np.ndarray:
        """Return the records for `every` or `steps`; with neither, about `default_count`."""
        if every is not None and steps is not None:
            raise ValueError("Give every or steps, not both.")
        if steps is not None:
            return self._find_records_at(steps)
        if every is None:
            last = self.last_visible_record
            every = self._get_record_interval() * choose_interval(last, default_count)
            records = None if self.is_diverged else self.find_records_every(every)
            return sample_indices(last + 1, default_count + 1) if records is None else records
        if (records := self.find_records_every(check_count("every", every))) is None:
            choices = ", ".join(f"every={n}" for n in self.list_valid_intervals()[:3])
            raise ValueError(
                f"every={every} needs steps that this run did not record. It has steps "
                f"{self._format_steps()}. Use {choices + ' or ' if choices else ''}steps=[...] "
                "with steps that it has, or omit every."
            )
        return records

    def find_records_every(self, every: int) -> np.ndarray | None:
        """Return the first record, every N-th step and the last; None if one was not recorded."""
        first, last = int(self.run.steps[0]), int(self.run.steps[-1])
        every = min(every, last + 1)
        for origin in (0, first):  # steps 100, 200, 300... or else 1, 101, 201...
            mask = (self.run.steps - origin) % every == 0
            if mask.sum() == (last - origin) // every - (first - origin - 1) // every:
                mask[[0, -1]] = True
                return np.flatnonzero(mask)
        return None

    def list_valid_intervals(self) -> list[int]:
        """Return the round values of `every` that the run supports, in increasing order."""
        count = max(len(self.run.steps), 2)
        factors = [k * 10**power for power in range(len(str(count))) for k in (1, 2, 5)]
        intervals = [self._get_record_interval() * k for k in factors if k < count]
        return [every for every in intervals if self.find_records_every(every) is not None]

    def _find_records_at(self, steps: str | Iterable[int]) -> np.ndarray:
        recorded = self.run.steps
        if isinstance(steps, str) and steps == "log":
            first, last = float(recorded[:2][-1]) or 1, float(recorded[-1]) or 1
            targets = np.geomspace(first, last, 12).round()
            return np.unique([0, *np.searchsorted(recorded[:-1].astype(float), targets)])
        requested = list(steps) if isinstance(steps, Iterable) else [steps]
        if not requested or not set(requested) <= set(recorded.tolist()):
            raise ValueError(
                'steps must be "log" or a list of steps that the run recorded, from '
                f"{recorded[0]:,} to {recorded[-1]:,}. It has steps {self._format_steps()}."
            )
        return np.unique(np.searchsorted(recorded, np.array(requested, recorded.dtype)))

    def _format_steps(self) -> str:
        steps = self.run.steps
        return ", ".join(map(str, steps if len(steps) <= 5 else [*steps[:4], "...", steps[-1]]))

    def _get_record_interval(self) -> int:
        """Return the steps between the middle records, as the last interval may be short."""
        steps = self.run.steps
        middle = (len(steps) - 1) // 2 if len(steps) > 3 else 0
        return int(steps[middle + 1] - steps[middle]) if len(steps) > 1 else 1


def truncate_records(records: np.ndarray, last: int) -> np.ndarray:
    """Return the `records` before `last`, followed by `last`."""
    return np.append(records[records < last], last)


def choose_interval(step_count: int, max_intervals: int) -> int:
    """Return the smallest of 1, 2, 5, 10, 20... that gives at most `max_intervals` intervals."""
    unit: int = 10 ** (len(str(step_count // max_intervals)) - 1)
    return next(unit * k for k in (1, 2, 5, 10) if unit * k * max_intervals >= step_count)


def compute_cost_limits(curves: list[np.ndarray], log: bool | None = None) -> tuple[Limits, bool]:
    """Return limits for cost `curves`, and whether the scale is log: by default, if any grows."""
    is_growing = [curve.max() > VISIBLE_COST_RATIO * curve[0] for curve in curves]
    values = np.concatenate(curves)
    high = min(values.max(), 1e200)  # leaves a log axis a margin below overflow
    if not all(is_growing):  # keep the converging curves readable
        high = min(high, 1e3 * max(curve[0] for curve in curves))
    if not ((any(is_growing) if log is None else log) and high > 0):
        return compute_limits(0, high), False
    positive = values[values > 0]
    low = min(max(positive.min(), 1e-20 * positive[0]), high)
    margin = max(1.5, high**0.05 / low**0.05)
    return (low / margin, high * margin), True
