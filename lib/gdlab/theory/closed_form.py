"""Gradient descent iterates in closed form.

Each step multiplies the error along an eigenvector by (1 - lr * curvature), so k steps multiply it
by that factor's k-th power.
"""

import math
from collections.abc import Callable

import numpy as np

import gd
from gd_validation import OVERFLOW_THRESHOLD
from gdlab.theory.quadratic import CONVERGENCE_TOLERANCE, QuadraticCost

MAX_RUN_VALUES = 200_000_000  # in the thetas, costs and steps of one run: 1.6 GB


def find_first_step(predicate: Callable[[int], bool]) -> float:
    """Return the step at which `predicate` turns true, by exponential search; inf if never."""
    low, high = -1, 0
    while not predicate(high):
        if high > OVERFLOW_THRESHOLD:
            return math.inf
        low, high = high, 2 * high + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if predicate(middle) else (middle, high)
    return high


def compute_log_factors(fractions: np.ndarray) -> np.ndarray:
    """Return log|1 - fractions|, accurately for tiny fractions too."""
    offsets = np.where(fractions > 1, fractions - 2, -fractions)
    return np.asarray(np.log1p(np.maximum(offsets, -1 + 1e-16)))


class ClosedFormDescent:
    """Compute gradient descent iterates in closed form for `lr` and `start`."""

    def __init__(self, quadratic: QuadraticCost, lr: float, start: np.ndarray) -> None:
        self.quadratic, self.lr, self.start = quadratic, lr, start
        self._coordinates = quadratic.eigenvectors @ start
        self._errors = self._coordinates - quadratic.minimizer_coordinates
        # Descent never changes the component of `start` in the null space of X.
        self._null_component = np.zeros(len(start))
        if not quadratic.is_full_rank:
            self._null_component = start - self._coordinates @ quadratic.eigenvectors
        # The fraction of each error that a step removes. An error of 0 stays 0 at any rate.
        fractions = np.where(self._errors == 0, 0, lr * quadratic.curvatures)
        self._alternates, self._log_factors = fractions > 1, compute_log_factors(fractions)

    def _compute_powers(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the fractions of the error remaining and removed, by step and eigenvector."""
        logs = steps.astype(float)[:, None] * self._log_factors
        is_negative = (steps % 2 == 1)[:, None] & self._alternates
        sizes = np.exp(logs)
        remaining = np.where(is_negative, -sizes, sizes)
        return remaining, np.where(is_negative, 1 + sizes, -np.expm1(logs))

    def _compute_grid(self, coarse: np.ndarray, fine: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return thetas and costs at every step a + b, for a in `coarse` and b in `fine`.

        Two short tables of powers and one matrix product are much faster than a power per step.
        """
        quadratic, ones = self.quadratic, np.ones((len(coarse), 1))
        eigenvectors, target = quadratic.eigenvectors, quadratic.minimizer_coordinates
        remaining, removed = self._compute_powers(coarse)
        coordinates = remaining * self._coordinates + removed * target
        errors = remaining * self._errors
        remaining, removed = self._compute_powers(fine)
        linear = remaining.T[:, :, None] * eigenvectors[:, None, :]
        constant = removed * target @ eigenvectors + self._null_component
        affine_maps = np.concatenate([linear, constant[None]]).reshape(quadratic.rank + 1, -1)
        thetas = np.hstack([coordinates, ones]) @ affine_maps
        cost_terms = np.hstack([errors**2 * (quadratic.curvatures / 2), ones * quadratic.min_cost])
        costs = cost_terms @ np.vstack([remaining.T**2, np.ones(len(fine))])
        return thetas.reshape(-1, len(self.start)), costs.ravel()

    def compute_iterate(self, step: int) -> tuple[np.ndarray, float]:
        """Return theta and its cost at `step`."""
        thetas, costs = self._compute_grid(np.array([step], dtype=object), np.array([0]))
        return thetas[0], costs[0]

    def _has_overflowed(self, step: int) -> bool:
        theta, cost = self.compute_iterate(step)
        return not cost + theta @ theta < OVERFLOW_THRESHOLD

    def count_steps(
        self, tolerance: float = CONVERGENCE_TOLERANCE, must_remain: bool = False
    ) -> float:
        """Return the first step within `tolerance` or, if `must_remain`, that stays within it."""
        quadratic = self.quadratic

        def is_within(step: int) -> bool:  # an oscillation may be within it on odd steps only
            steps = [step, step + 1 if must_remain else max(step - 1, 0)]
            remaining, _ = self._compute_powers(np.array(steps, dtype=object))
            offsets = remaining * self._errors @ quadratic.eigenvectors
            errors = quadratic.compute_relative_errors(offsets).max(axis=1)
            return bool((errors.max() if must_remain else errors.min()) <= tolerance)

        return find_first_step(is_within) if self.lr < quadratic.max_stable_lr else math.inf

    def compute_run(self, n_iter: int, every: int = 1) -> gd.Run:
        """Return the Run at steps 0, every, 2 * every... and the last. It shares X and y."""
        quadratic, d = self.quadratic, len(self.start)
        with np.errstate(all="ignore"):
            blew_up = self.lr > quadratic.max_stable_lr and self._has_overflowed(n_iter)
            last = max(0, int(find_first_step(self._has_overflowed)) - 1) if blew_up else n_iter
            count, max_count = (last + every - 1) // every + 1, MAX_RUN_VALUES // (d + 2)
            if count > max_count:
                raise ValueError(
                    f"{count:,} recorded steps are too many to hold: the limit here is "
                    f"{max_count:,}. Pass every={10 ** len(str(last // (max_count - 1)))} or more."
                )
            every = min(every, max(last, 1))
            steps = np.arange(count, dtype=np.int64 if last < 2**61 else object)
            if every > 1:
                steps *= every
            width = max(1, min(math.isqrt(count), count // d))
            thetas, costs = self._compute_grid(steps[::width], steps[:width])
            if last % every:
                steps[-1] = last
                thetas[count - 1], costs[count - 1] = self.compute_iterate(last)
        thetas[0] = self.start
        X, y = quadratic.X, quadratic.y
        return gd.Run(X, y, self.lr, steps, thetas[:count], costs[:count], blew_up)
