"""Limits and step counts in closed form, for descent on all rows with or without momentum."""

import math
from dataclasses import replace

import numpy as np

from gd_validation import OVERFLOW_THRESHOLD
from gdlab.diagnosis import momentum
from gdlab.diagnosis.assessment import (
    CONVERGED,
    MAX_CONDITION_NUMBER,
    Advice,
    Assessment,
    build_advice,
)
from gdlab.diagnosis.loop_description import LoopClassification, is_close, list_usual_rates
from gdlab.diagnosis.trajectory import Trajectory
from gdlab.theory import CONVERGENCE_TOLERANCE, ClosedFormDescent, QuadraticCost, round_down

DECAY_HORIZON = 100_000  # steps for which a decaying rate is followed


def list_possible_starts(trajectory: Trajectory, loop: LoopClassification) -> list[np.ndarray]:
    """Return where the loop may have begun. Empty if that is unrecorded, and zero or unknown."""
    run, quadratic = trajectory.run, loop.variant_cost or trajectory.quadratic
    first, update_count = run.thetas[0], int(run.steps[0]) * loop.stride
    if not update_count or loop.adaptive_rule or loop.batch_size:
        return [first if loop.start is None else loop.start]
    is_plain = not loop.beta or (update_count == 1 and not loop.nesterov)
    factors = (1 - loop.rate * quadratic.curvatures) ** float(update_count)
    if not (first.any() and is_plain and np.all(abs(factors) > 1e-2)):
        return []
    start = first + quadratic.compute_errors(first) * (1 / factors - 1) @ quadratic.eigenvectors
    # The first record is itself the start if the loop records before it updates.
    return [start, first] if quadratic.compute_relative_errors(start).max() > 0.01 else []


def may_stall(trajectory: Trajectory, loop: LoopClassification, factor: float = 1) -> bool:
    """Return True if float32 can round steps at `factor` times the rate to zero too soon."""
    quadratic = loop.variant_cost or trajectory.quadratic
    inverse = quadratic.eigenvectors.T / quadratic.curvatures @ quadratic.eigenvectors
    shortest_steps = np.spacing(abs(quadratic.minimizer).astype(np.float32)) / 2
    offsets = abs(inverse) @ shortest_steps * (1 - loop.beta) / (loop.rate * factor)
    distance = quadratic.compute_relative_errors(offsets).max()
    return bool(trajectory.is_float32 and distance > CONVERGENCE_TOLERANCE)


def compute_decay_factors(
    quadratic: QuadraticCost, loop: LoopClassification, first_step: int, step_count: int
) -> np.ndarray:
    """Return the fraction of each error that remains after each step at a decaying rate."""
    rates = loop.rate / (1 + loop.decay * np.arange(first_step, first_step + step_count))
    return np.cumprod(1 - np.outer(rates, quadratic.curvatures), axis=0)


class FullBatchAnalysis:
    """Assess `loop`, whose rate is constant or decays as in `optimizers.minibatch`."""

    def __init__(self, trajectory: Trajectory, loop: LoopClassification) -> None:
        self.trajectory, self.loop = trajectory, loop
        self.run, self.quadratic = trajectory.run, trajectory.quadratic
        self.starts = list_possible_starts(trajectory, loop) or [0 * self.run.theta]
        self.max_stable_rate = momentum.compute_max_stable_rate(self.quadratic, loop)
        self.good_rate = self._choose_rate(loop)

    def assess(self) -> Assessment:
        assessment = self._assess_decay() if self.loop.decay else self._assess_constant_rate()
        has_stopped = assessment.steps_left and not self.trajectory.spans.deltas[-1:].any()
        if has_stopped and len(self.run.steps) > 1 and may_stall(self.trajectory, self.loop):
            assessment = replace(assessment, finding="stalled", steps_left=None)
        good_rate = assessment.good_rate or self.good_rate
        return replace(assessment, max_stable_rate=self.max_stable_rate, good_rate=good_rate)

    def _count_steps(self, loop: LoopClassification) -> float:
        if loop.beta:
            return max(momentum.count_steps_from(self.quadratic, loop, s) for s in self.starts)
        descents = (ClosedFormDescent(self.quadratic, loop.rate, start) for start in self.starts)
        return max(descent.count_steps(must_remain=True) for descent in descents)

    def _choose_rate(self, loop: LoopClassification) -> float:
        quadratic = self.quadratic
        fraction = min(quadratic.best_lr / quadratic.max_stable_lr, 0.95)
        highest = fraction * momentum.compute_max_stable_rate(quadratic, loop)
        if not loop.beta:
            return highest
        # From this rate up, beta alone decides how fast the slowest component decays.
        critical = min((1 - math.sqrt(loop.beta)) ** 2 / quadratic.curvatures[-1], highest)
        rates = {highest, 0.9 * highest, *np.geomspace(critical, highest, 5)[:-1]}
        return float(min(rates, key=lambda rate: self._count_steps(replace(loop, rate=rate))))

    def _advise(self, rate: float, beta: float | None = None, scale: float = 1) -> Advice:
        """Return advice with its step count. `scale` is how a new beta changes the rate."""
        advice = build_advice(self.run.lr, rate / self.loop.rate / scale)
        new_beta = self.loop.beta if beta is None else beta
        loop = replace(self.loop, rate=self.loop.rate * advice.factor * scale, beta=new_beta)
        return replace(advice, steps=self._count_steps(loop), beta=beta)

    def _assess_constant_rate(self) -> Assessment:
        loop, is_within = self.loop, self.trajectory.is_within_tolerance
        if loop.rate >= self.max_stable_rate:
            return Assessment("diverging", "rate", "over_limit", self._advise(self.good_rate))
        if loop.beta:
            steps_left = momentum.count_steps_left(self.trajectory, loop)
        else:
            descent = ClosedFormDescent(self.quadratic, loop.rate, self.run.theta)
            steps_left = 0 if is_within else descent.count_steps(must_remain=True)
        if is_within and not steps_left:
            return CONVERGED
        total, advice = self._count_steps(loop), self._advise(self.good_rate)
        advised_total = math.inf if advice.steps is None else advice.steps
        result = Assessment("unfinished", "steps", "stable", steps_left=max(steps_left, 1))
        if advised_total >= total:
            result = replace(result, good_rate=loop.rate)
        is_high, lower_beta = self._advise_lower_beta(min(total, advised_total))
        if is_high and (lower_beta or advised_total >= total / 2):
            return replace(result, cause="rate", finding="high_beta", advice=lower_beta)
        if self.quadratic.condition_number > MAX_CONDITION_NUMBER:
            return replace(result, cause="scale", advice=advice if advised_total < total else None)
        return replace(result, cause="rate", advice=advice) if advised_total < total / 2 else result

    def _advise_lower_beta(self, step_count: float) -> tuple[bool, Advice | None]:
        """Return whether a lower beta halves `step_count`, and the advice if it can be stated."""
        run, loop, root = self.run, self.loop, math.sqrt(self.quadratic.condition_number)
        beta = round(1 - round_down(0.9 * 4 * root / (root + 1) ** 2), 12) if loop.beta else 0
        if beta >= loop.beta:
            return False, None
        rate = self._choose_rate(replace(loop, beta=beta))
        advice = self._advise(rate, beta)
        if advice.steps is None or advice.steps >= step_count / 2:
            return False, None
        if run.beta:
            return True, advice
        # In a loop that averages its gradients, a change of beta changes the rate as well.
        usual_rates = list_usual_rates(run.lr, len(run.y))
        averages = is_close(loop.rate / (1 - loop.beta), *usual_rates)
        if averages == is_close(loop.rate, *usual_rates):
            return True, None
        return True, self._advise(rate, beta, (1 - beta) / (1 - loop.beta)) if averages else advice

    def _assess_decay(self) -> Assessment:
        run, quadratic, loop, step = self.run, self.quadratic, self.loop, int(self.run.steps[-1])
        is_stable = loop.rate / (1 + loop.decay * step) < self.max_stable_rate
        if self.trajectory.is_within_tolerance and is_stable:
            return CONVERGED
        errors = compute_decay_factors(quadratic, loop, step, DECAY_HORIZON)
        errors *= quadratic.compute_errors(run.theta)
        is_finite = (errors**2 @ (1 + quadratic.curvatures)).max() < OVERFLOW_THRESHOLD
        distances = quadratic.compute_relative_errors(errors @ quadratic.eigenvectors).max(axis=1)
        outside = np.flatnonzero(~(distances <= CONVERGENCE_TOLERANCE))
        arrives = distances[-1] <= CONVERGENCE_TOLERANCE
        if run.blew_up or not is_finite or not (arrives or is_stable):
            advice = build_advice(run.lr, self.good_rate / loop.rate)
            return Assessment("diverging", "rate", "began_over_limit", advice)
        if not arrives:
            return Assessment("unfinished", "steps", "decay_too_strong")
        return Assessment("unfinished", "steps", "decaying", None, int(outside.max(initial=-1)) + 2)
