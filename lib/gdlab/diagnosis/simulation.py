"""Advice for loops with no closed form: adaptive optimizers, and momentum on batches.

The loop is simulated on the run's data at many rates, and only what that shows is advised.
"""

import itertools
from dataclasses import replace

import numpy as np

from gdlab.diagnosis import trends
from gdlab.diagnosis.assessment import MAX_CONDITION_NUMBER, Advice, Assessment, build_advice
from gdlab.diagnosis.full_batch_convergence import list_possible_starts
from gdlab.diagnosis.loop_description import AdaptiveState, LoopClassification
from gdlab.diagnosis.trajectory import Trajectory
from gdlab.theory import CONVERGENCE_TOLERANCE, QuadraticCost

HORIZON = 1500  # simulated updates
MAX_BATCH_SIZE = 128  # a smaller batch only adds noise


def simulate_rates(
    quadratic: QuadraticCost, loop: LoopClassification, start: np.ndarray, rates: np.ndarray
) -> np.ndarray:
    """Return the thetas of `loop` after `start`, by (step, rate, parameter)."""
    X, y, size = quadratic.X, quadratic.y, min(loop.batch_size or 0, MAX_BATCH_SIZE)
    hessian, moments, rng = X.T @ X / len(y), X.T @ y / len(y), np.random.default_rng(0)
    is_in_order = loop.kind == "exact" and not loop.batches_are_random
    orders = ((np.arange if is_in_order else rng.permutation)(len(y)) for _ in itertools.count())
    batches = (order[k : k + size] for order in orders for k in range(0, len(y), size or 1))
    thetas, velocity = [np.tile(start, (len(rates), 1))], np.zeros(1)
    state = AdaptiveState(loop.adaptive_rule) if loop.adaptive_rule else None
    for _ in range(HORIZON):
        theta = thetas[-1]
        if size:
            rows = next(batches)
            gradient = (theta @ X[rows].T - y[rows]) @ X[rows] / len(rows)
        else:
            gradient = theta @ hessian - moments
        if state:
            direction = state.update(gradient) + loop.weight_decay * theta
        else:
            velocity = loop.beta * velocity + gradient
            direction = gradient + loop.beta * velocity if loop.nesterov else velocity
        thetas.append(theta - rates[:, None] * direction)
    return np.array(thetas[1:])


class SimulationAnalysis:
    """Assess `loop` by its simulation at each of `options`. The first is the present rate."""

    def __init__(self, trajectory: Trajectory, loop: LoopClassification) -> None:
        self.trajectory, self.loop = trajectory, loop
        self.run, self.quadratic = run, quadratic = trajectory.run, trajectory.quadratic
        self.update_count = max(int(run.steps[-1]) * loop.stride, 1)
        self.is_diverging = not loop.adaptive_rule and trends.is_diverging(trajectory)
        start = list_possible_starts(trajectory, loop)[0]
        highest = abs(quadratic.minimizer - start).max() if loop.adaptive_rule else 0
        factors = (highest or quadratic.best_lr) / 2.5 ** np.arange(12, -1, -1) / loop.rate
        # An estimated loop may take fewer updates than it seems to, so a lower rate may not arrive.
        lowest = 0.6 if loop.kind == "exact" or self.is_diverging else 0
        self.options = [Advice(1.0, run.lr), Advice(1 / 3, None)]
        self.options += [build_advice(run.lr, f) for f in factors if f >= 1.6 or f <= lowest]
        rates = loop.rate * np.array([option.factor for option in self.options])
        self.thetas = simulate_rates(quadratic, loop, start, rates)
        costs = quadratic.compute_costs(self.thetas) - quadratic.min_cost
        self.excess_costs = np.nan_to_num(costs, nan=np.inf)
        # RMSprop ends in an oscillation of half the rate, which rounding can start at any time.
        self.floors = np.sum(quadratic.curvatures) * rates**2 / 8 * (loop.optimizer == "rmsprop")

    def assess(self) -> Assessment | None:
        """Return None if the simulation does not resemble the run, or shows no improvement."""
        run, loop, count = self.run, self.loop, min(self.update_count, HORIZON)
        recorded, simulated = run.costs - self.quadratic.min_cost, self._average_costs(count)
        # The loop may have a schedule, or be another, so its simulation must resemble the run.
        window = recorded[abs(run.steps * loop.stride - 0.9 * count) <= 0.1 * count]
        ratio = window.sum() / len(window) / simulated[0]
        is_exact = loop.kind == "exact"
        if (ratio < 1 / 5 or ratio > 5) and not (
            self.is_diverging or (is_exact and loop.batch_size)
        ):
            return None
        # RMSprop and batches keep oscillating, so only Adam on all rows gets a step count.
        can_settle = is_exact and not loop.batch_size and loop.optimizer == "adam"
        if can_settle and (result := self._advise_step_count()):
            return result
        actual = min(np.median(recorded[len(recorded) * 4 // 5 :]), simulated[0])
        predicted = simulated + self.floors
        predicted[1] = np.inf  # a third of the rate is advised only with more steps
        best = int(np.argmax(predicted <= 1.5 * predicted.min()))
        if predicted[best] < actual / 4:
            result = Assessment("unfinished", "rate", "simulated_closer", self.options[best])
            return replace(result, status="diverging") if self.is_diverging else result
        return None if self.is_diverging else self._advise_more_steps(actual)

    def _average_costs(self, update_count: int) -> np.ndarray:
        """Return each option's mean excess cost in the last fifth of `update_count` updates."""
        count = min(update_count, HORIZON)
        return np.asarray(self.excess_costs[count * 4 // 5 : count].mean(axis=0))

    def _advise_step_count(self) -> Assessment | None:
        quadratic, count = self.quadratic, self.update_count
        distances = quadratic.compute_relative_errors(self.thetas - quadratic.minimizer).max(axis=2)
        totals = HORIZON + 1 - (~(distances <= 0.9 * CONVERGENCE_TOLERANCE))[::-1].argmax(axis=0)
        totals = np.where(totals < 0.9 * HORIZON, totals, np.inf)
        totals[1] = np.inf
        best = int(np.argmax(totals <= 1.3 * totals.min()))  # the present rate, else the lowest
        steps_left = int(totals[0] - count) if count < totals[0] < np.inf else None
        if steps_left and totals[0] < 2 * totals[best]:
            return Assessment("unfinished", "steps", "simulated_steps", None, steps_left)
        if not best:
            return None
        advice = replace(self.options[best], steps=int(totals[best]))
        return Assessment("unfinished", "rate", "simulated_rate", advice, steps_left)

    def _advise_more_steps(self, actual: float) -> Assessment | None:
        is_noise = trends.is_fluctuating(self.trajectory)
        same_rate, lower_rate = (self._average_costs(10 * self.update_count) + self.floors)[:2]
        if same_rate < min(actual / 3, 2 * lower_rate) and not is_noise:
            return Assessment("unfinished", "steps", "simulated_longer")
        if is_noise:
            return Assessment("unfinished", "noise", "fluctuating")
        if lower_rate < actual / 2:
            return Assessment("unfinished", "steps", "nearly")
        if self.loop.weight_decay and actual > 0.01 * self.run.y.var():
            return Assessment("unfinished", None, "weight_decay")
        if self.quadratic.condition_number > MAX_CONDITION_NUMBER:
            return Assessment("unfinished", "scale")
        may_oscillate = self.floors[0] > actual / 2
        return Assessment("unfinished", "noise", "oscillating") if may_oscillate else None
