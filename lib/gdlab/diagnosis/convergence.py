"""Where a classified run is going, and which settings would help.

A loop that is known gets a prediction: in closed form, or by simulation. Any other, and any that
does not behave as predicted, is judged only by the trends of its records.
"""

from dataclasses import replace

import numpy as np

from gdlab.diagnosis import trends
from gdlab.diagnosis.assessment import CONVERGED, MAX_CONDITION_NUMBER, Assessment, build_advice
from gdlab.diagnosis.batch_convergence import BatchAnalysis
from gdlab.diagnosis.endpoint import extrapolate_endpoint
from gdlab.diagnosis.full_batch_convergence import FullBatchAnalysis
from gdlab.diagnosis.loop_description import LoopClassification
from gdlab.diagnosis.simulation import SimulationAnalysis
from gdlab.diagnosis.trajectory import Trajectory
from gdlab.theory import CONVERGENCE_TOLERANCE, QuadraticCost, round_down

# The user of these libraries writes no gradient and no update.
DIVERGENCE_FINDINGS: dict[str | None, str] = {"sklearn": "exploded", "keras": "growing_in_keras"}


def assess_convergence(trajectory: Trajectory, loop: LoopClassification) -> Assessment:
    """Return the status of the run, its cause, and the advice that follows for `loop`."""
    if loop.is_faulty:
        distance = trajectory.compute_distance(trajectory.run.thetas[-3:])
        if trajectory.is_within_tolerance and distance <= 10 * CONVERGENCE_TOLERANCE:
            return CONVERGED
        return Assessment("diverging" if trends.is_diverging(trajectory) else "unfinished", "code")
    if loop.variant_cost:
        return _assess_variant(trajectory, loop, loop.variant_cost)
    if prediction := _predict_convergence(trajectory, loop):
        return prediction
    return replace(_assess_trends(trajectory, loop), is_predicted=False)


def compute_stable_lr(X: np.ndarray) -> float:
    """Return an lr that is stable for any batch size, if the gradient is scaled by 1/m or 2/m."""
    return round_down(0.5 / (np.vecdot(X, X).max() or 1))


def _predict_convergence(trajectory: Trajectory, loop: LoopClassification) -> Assessment | None:
    if loop.labels or loop.kind not in ("exact", "estimated") or (loop.beta and loop.decay):
        return None
    if not (loop.adaptive_rule or loop.batch_size):
        return FullBatchAnalysis(trajectory, loop).assess()
    if not (loop.adaptive_rule or loop.beta):
        return BatchAnalysis(trajectory, loop).assess()
    if trajectory.is_within_tolerance:
        return CONVERGED
    return SimulationAnalysis(trajectory, loop).assess()


def _assess_variant(
    trajectory: Trajectory, loop: LoopClassification, cost: QuadraticCost
) -> Assessment:
    """Assess a loop that minimises `cost` against that cost's own minimum."""
    run = trajectory.run
    own_run = replace(run, costs=cost.compute_costs(run.thetas))
    result = assess_convergence(
        Trajectory(own_run, cost), replace(loop, labels=(), variant_cost=None)
    )
    if trajectory.is_within_tolerance and result.status != "diverging":
        return replace(
            CONVERGED, max_stable_rate=result.max_stable_rate, good_rate=result.good_rate
        )
    if result.status == "converged":
        return replace(result, status="unfinished", finding="own_minimum", steps_left=None)
    if result.cause == "noise" and not result.advice:
        return Assessment("unfinished", None, "own_noise_floor")
    return result


def _assess_trends(trajectory: Trajectory, loop: LoopClassification) -> Assessment:
    """Assess a loop that cannot be predicted, from its records alone."""
    run, quadratic = trajectory.run, trajectory.quadratic
    if trajectory.is_within_tolerance:
        return CONVERGED
    # These losses bound the gradient. The squared error can rise while they approach their minimum.
    is_bounded = loop.labels in [("absolute_error",), ("huber",)] and not run.blew_up
    if is_bounded and trends.is_rising(trajectory):
        return Assessment("unfinished", "steps", "falling")
    if trends.is_diverging(trajectory):
        finding = "overflows_at_once" if run.blew_up and len(run.steps) == 1 else "growing"
        finding = DIVERGENCE_FINDINGS.get(trajectory.settings.library, finding)
        stable_lr = compute_stable_lr(run.X)
        if not (trends.is_overshooting(trajectory) or (run.lr or 0) > 2 * stable_lr):
            is_located = loop.kind in ("intercept_only", "slopes_only")  # by its description
            return Assessment("diverging", None, "none" if is_located else finding)
        factor = min(0.1, stable_lr / run.lr) if run.lr else 0.1
        return Assessment("diverging", "rate", finding, build_advice(run.lr, factor))
    if loop.kind == "stationary" or len(run.steps) < 4:
        is_falling = len(run.steps) > 1 and run.costs[-1] < run.costs[-2] < run.costs[0]
        if is_falling:
            return Assessment("unfinished", "steps", "few_records")
        return Assessment("unfinished", None)
    # A loop that is known has another explanation, such as a schedule or another loss.
    is_known = loop.labels or loop.kind in ("exact", "varying_rate", "changes_later")
    endpoint = None if is_known else extrapolate_endpoint(trajectory)
    if endpoint is not None and trajectory.compute_distance(endpoint) > trajectory.distance / 2:
        return Assessment("unfinished", None, "ends_elsewhere", endpoint=endpoint)
    is_similar, is_falling = loop.kind == "similar", trends.is_falling(trajectory)
    is_ill_conditioned = quadratic.condition_number > MAX_CONDITION_NUMBER
    # A line search zigzags too, but its rate varies and every step lowers the cost.
    may_be_searching = loop.kind == "varying_rate" and not trends.is_noisy(trajectory)
    if trends.is_alternating(trajectory) and not may_be_searching:
        return Assessment("unfinished", "scale" if is_ill_conditioned else "rate", "zigzag")
    is_fluctuating = trends.is_fluctuating(trajectory)
    is_near = run.costs[-1] < 1.02 * quadratic.min_cost and not is_falling
    if is_fluctuating or (is_near and trends.is_noisy(trajectory)):
        finding = "fluctuating" if is_fluctuating else "near_minimum"
        is_decay_known = loop.rate_decays and loop.kind == "varying_rate"
        return Assessment("unfinished", "noise", "falling_floor" if is_decay_known else finding)
    if loop.labels == ("absolute_error",) and not is_falling:  # its gradient never shrinks
        return Assessment("unfinished", "noise", "oscillating")
    if trends.has_rate_decayed(trajectory):
        if loop.kind in ("varying_rate", "changes_later"):
            return Assessment("unfinished", "rate", "rate_decayed")
        return Assessment("unfinished", None, "none" if loop.kind == "exact" else "slowed")
    if not is_known and trends.stays_flat(trajectory):
        return Assessment("unfinished", None, "level")
    factor = trends.compute_safe_factor(trajectory)
    if factor > 2 and loop.labels != ("other_loss",):  # such a loss may have no minimum
        return Assessment("unfinished", "rate", "falling_slowly", build_advice(run.lr, factor))
    if is_ill_conditioned and (is_similar or loop.kind == "varying_rate"):
        return Assessment("unfinished", "scale", "falling" if is_falling else "none")
    if is_falling:
        return Assessment("unfinished", "steps", "falling")
    finding = "rising" if trends.is_rising(trajectory) else "level"
    return Assessment("unfinished", None, "not_falling" if loop.kind == "exact" else finding)
