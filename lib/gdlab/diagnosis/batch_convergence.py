"""Limits, drift and noise in closed form, for plain descent on batches.

The excess cost has two parts. The drift is what descent on all rows would leave at the same rates,
and the noise comes from the batches. A higher rate lowers the first and raises the second.
"""

from dataclasses import replace

import numpy as np

from gdlab.diagnosis import trends
from gdlab.diagnosis.assessment import CONVERGED, MAX_CONDITION_NUMBER, Assessment, build_advice
from gdlab.diagnosis.full_batch_convergence import compute_decay_factors
from gdlab.diagnosis.loop_description import LoopClassification
from gdlab.diagnosis.trajectory import Trajectory, average_batches
from gdlab.theory import CONVERGENCE_TOLERANCE


class BatchAnalysis:
    """Assess `loop`. It is stable below `limit`, and unstable above `upper_limit`."""

    def __init__(self, trajectory: Trajectory, loop: LoopClassification) -> None:
        self.trajectory, self.loop, self.size = trajectory, loop, loop.batch_size or 1
        self.run, self.quadratic = trajectory.run, trajectory.quadratic
        self.limit, self.upper_limit = self._compute_limits()
        self.good_rate = min(self.quadratic.best_lr, 0.475 * self.limit)
        # The settings are known, not fitted on average.
        self.is_known = loop.kind == "exact" or bool(trajectory.settings.update_count)

    def assess(self) -> Assessment | None:
        """Return None if the run does not behave as `loop` would."""
        if not (result := self._assess_stability() or self._assess_progress()):
            return None
        good_rate = (result.good_rate or self.good_rate) if self.loop.kind == "exact" else None
        return replace(result, max_stable_rate=self.limit, good_rate=good_rate)

    def _compute_limits(self) -> tuple[float, float]:
        quadratic, size = self.quadratic, self.size
        X, m = self.run.X, len(self.run.y)
        # Below this rate, a random batch shrinks the squared error on average.
        weight = max(m - size, 0) / (size * max(m - 1, 1))
        rows = np.linalg.norm(X, axis=1, keepdims=True) * X @ quadratic.eigenvectors.T
        rows /= np.sqrt(quadratic.curvatures)
        curvature = (1 - weight) * np.diag(quadratic.curvatures) + weight * rows.T @ rows / m
        limit = random_limit = float(2 / np.linalg.eigvalsh(curvature)[-1])
        if not self.loop.batches_are_random:  # no batch of consecutive rows may overshoot
            limit = 2 / average_batches(np.vecdot(X, X), size).max()
        return limit / self.loop.peak_rate_factor, max(limit, random_limit)

    def _assess_stability(self) -> Assessment | None:
        run, loop = self.run, self.loop
        if self.trajectory.is_within_tolerance:
            return CONVERGED
        finding = "over_batch_limit" if loop.kind == "exact" else "over_estimated_limit"
        if loop.kind == "exact" and loop.rate >= self.quadratic.max_stable_lr:
            finding = "over_full_batch_limit"
        advice = build_advice(run.lr, self.good_rate / loop.rate)
        # A library that clips its gradients holds an unstable run at a huge, level cost.
        has_exploded = loop.rate > self.upper_limit and run.costs[-1] > 100 * np.mean(run.y**2)
        if (has_exploded or trends.is_diverging(self.trajectory)) and loop.rate > self.limit:
            third, fourth = trends.compute_late_medians(run.costs)
            recovers = loop.decay and not run.blew_up and fourth <= third
            return Assessment("unfinished" if recovers else "diverging", "rate", finding, advice)
        if self.is_known and loop.rate > self.upper_limit and not loop.decay:
            return Assessment("unfinished", "noise", finding, advice)
        return None

    def _predict_errors(self, factor: float = 1) -> np.ndarray:
        """Return the drift at the last step by eigenvector, with the rate times `factor`."""
        run, quadratic = self.run, self.quadratic
        loop = replace(self.loop, rate=self.loop.rate * factor)
        update_count = int(run.steps[-1] - run.steps[0]) * loop.stride
        fractions = (1 - loop.rate * quadratic.curvatures) ** update_count
        if loop.decay and update_count:
            fractions = compute_decay_factors(quadratic, loop, 0, update_count)[-1]
        return np.asarray(fractions * quadratic.compute_errors(run.thetas[0]))

    def _predict_drift(self, factor: float = 1) -> float:
        return float(self._predict_errors(factor) ** 2 @ self.quadratic.curvatures / 2)

    def _predict_noise(self, theta: np.ndarray, factor: float = 1) -> float:
        """Return the excess cost that independent batches would cause near `theta`."""
        X, rate = self.run.X, self.loop.rate * factor
        variance = np.mean((X @ theta - self.run.y) ** 2 * np.vecdot(X, X)) / self.size
        return float(rate * variance / 4 / max(1 - rate / self.upper_limit, 0.05))

    def _assess_progress(self) -> Assessment | None:
        run, quadratic, loop = self.run, self.quadratic, self.loop
        is_unstable = loop.rate > self.upper_limit and not loop.decay
        if is_unstable or loop.rate_decays or trends.is_diverging(self.trajectory):
            return None
        tail = run.thetas[-max(1, len(run.thetas) // 20) :]
        actual = float(np.median(quadratic.compute_costs(tail)) - quadratic.min_cost)
        drift, is_at_floor = self._predict_drift(), self._is_drift_negligible(tail)
        if not self.is_known and trends.is_fluctuating(self.trajectory):
            return Assessment("unfinished", "noise", "fluctuating")
        if loop.kind != "exact":
            earlier_drift = self._predict_drift(0.8)  # the tail begins before the last step
            if actual > 2 * earlier_drift + 10 * self._predict_noise(run.theta):
                is_other_data = self.is_known and is_at_floor
                return Assessment("unfinished", None, "other_data") if is_other_data else None
        if is_at_floor and not (self.is_known or trends.is_noisy(self.trajectory)):
            return None
        if is_at_floor:
            decays = loop.decay or loop.peak_rate_factor > 1
            floor = "falling_floor" if decays else "noise_floor"
            return Assessment("unfinished", "noise", floor if self.is_known else "mostly_noise")
        if loop.decay:
            return Assessment("unfinished", "steps", "decaying_batches")
        return self._advise_on_drift(actual, drift)

    def _advise_on_drift(self, actual: float, drift: float) -> Assessment:
        """Advise a higher rate or more steps, where they would remove much of `actual`."""
        run, quadratic, loop = self.run, self.quadratic, self.loop

        def predict_cost(factor: float) -> float:
            return self._predict_drift(factor) + self._predict_noise(quadratic.minimizer, factor)

        # This rate shrinks the slowest error by e⁻⁸ in as many updates. A higher one adds noise.
        sufficient = 8 / (quadratic.curvatures[-1] * max(int(run.steps[-1]) * loop.stride, 1))
        advice = build_advice(run.lr, min(self.good_rate, sufficient) / loop.rate)
        result = Assessment("unfinished", "steps", "above_noise_floor")
        if advice.factor > 2.5 and predict_cost(advice.factor) < min(actual, drift) / 2:
            result = replace(
                result, cause="rate", advice=advice, good_rate=advice.factor * loop.rate
            )
        if quadratic.condition_number > MAX_CONDITION_NUMBER:
            return replace(result, cause="scale", finding="none")
        if result.advice or drift > self._predict_noise(quadratic.minimizer):
            return result
        return replace(result, finding="nearly")

    def _is_drift_negligible(self, tail: np.ndarray) -> bool:
        """Return True if descent on all rows, at the same rates, would be much closer by now."""
        quadratic = self.quadratic
        if quadratic.min_cost <= 1e-12 * np.mean(self.run.y**2):
            return False  # the minimum fits every row, so batches add no noise there
        distances = quadratic.compute_relative_errors(tail - quadratic.minimizer).max(axis=1)
        # An epoch's short last batch may have the others' divisor, which shortens its step.
        batch_count = len(self.run.y) / self.size
        offsets = self._predict_errors(batch_count / np.ceil(batch_count)) @ quadratic.eigenvectors
        drift = quadratic.compute_relative_errors(offsets).max()
        return bool(drift <= max(np.median(distances) / 3, CONVERGENCE_TOLERANCE / 2))
