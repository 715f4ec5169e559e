"""Full-batch momentum in closed form.

Along each eigenvector the error after k steps is a·p^k + b·q^k. The roots p and q depend on the
rate and beta, and the amplitudes a and b on the start.
"""

import itertools
import math

import numpy as np

from gdlab.diagnosis.loop_description import LoopClassification, list_usual_rates
from gdlab.diagnosis.trajectory import Trajectory
from gdlab.theory import CONVERGENCE_TOLERANCE, QuadraticCost, find_first_step

MAX_SCANNED_STEPS = 5000  # searched one by one for the last that is outside the tolerance
USUAL_BETAS = (0.9, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.95, 0.98, 0.99)


def compute_max_stable_rate(quadratic: QuadraticCost, loop: LoopClassification) -> float:
    """Return the largest stable rate. With a beta of zero it is that of plain descent."""
    return quadratic.max_stable_lr * (1 + loop.beta) / (1 + 2 * loop.beta if loop.nesterov else 1)


def _compute_roots(quadratic: QuadraticCost, loop: LoopClassification) -> np.ndarray:
    """Return p and q, in a row for each eigenvector."""
    factors = 1 - loop.rate * quadratic.curvatures
    if loop.nesterov:
        total, product = (1 + loop.beta) * factors, loop.beta * factors
    else:
        total, product = factors + loop.beta, np.full(quadratic.rank, loop.beta)
    difference = np.sqrt(total**2 - 4 * product + 0j)
    difference[abs(difference) < 1e-6] = 1e-6  # equal roots would need another formula
    return np.column_stack([total + difference, total - difference]) / 2


def _fit_path(trajectory: Trajectory, roots: np.ndarray) -> np.ndarray:
    """Return a·p^k and b·q^k by sampled step and eigenvector, with a and b fitted to the run."""
    steps = (trajectory.steps - trajectory.steps[0]).astype(float)[:, None, None]
    # A growing root is counted back from the last step, so that no power overflows.
    powers: np.ndarray = roots ** np.where(abs(roots) > 1, steps - steps[-1], steps)
    if not np.isfinite(powers).all():
        return powers
    noise = trajectory.spans.noise.max(axis=1)
    weights = noise.min() / np.append(noise[0], noise)
    design = (powers * weights[:, None, None]).transpose(1, 0, 2)
    norms = np.linalg.norm(design, axis=1, keepdims=True) + 1e-300
    errors = trajectory.quadratic.compute_errors(trajectory.thetas)
    targets = (errors * weights[:, None]).T[:, :, None]
    return np.asarray((np.linalg.pinv(design / norms) @ targets)[:, :, 0] / norms[:, 0] * powers)


def matches_path(trajectory: Trajectory, loop: LoopClassification) -> bool:
    """Return True if `loop` takes the run's whole path, however that is thinned or rounded."""
    quadratic, rounding = trajectory.quadratic, trajectory.rounding
    path = _fit_path(trajectory, _compute_roots(quadratic, loop)).sum(axis=2).real
    offsets = (path - quadratic.compute_errors(trajectory.thetas))[1:] @ quadratic.eigenvectors
    # Arithmetic error accumulates along the path. The rounding of a record does not.
    arithmetic = trajectory.spans.compute_tolerance(loop.rate, growth=0).max(axis=1)
    accumulated = np.cumsum(arithmetic - rounding) / max(1 - loop.beta, 0.02)
    # A tolerance as wide as the moves would match any loop.
    widest = 0.01 * np.maximum.accumulate(trajectory.spans.lengths)
    return bool(np.all(abs(offsets).max(axis=1) <= 4 * rounding + np.fmin(accumulated, widest)))


def match_usual_settings(trajectory: Trajectory) -> LoopClassification | None:
    """Match momentum with a usual beta and rate. Some loops multiply the rate by 1 − beta."""
    rates = list_usual_rates(trajectory.run.lr, len(trajectory.run.y))
    for nesterov, beta, rate in itertools.product((False, True), USUAL_BETAS, rates):
        for weight in (1, 1 - beta):
            loop = LoopClassification(rate=rate * weight, beta=beta, nesterov=nesterov)
            if matches_path(trajectory, loop):
                return loop
    return None


def count_steps_from(
    quadratic: QuadraticCost, loop: LoopClassification, start: np.ndarray
) -> float:
    """Return the steps that `loop` needs from `start` with zero velocity."""
    roots, errors = _compute_roots(quadratic, loop), quadratic.compute_errors(start)
    fractions = loop.rate * quadratic.curvatures
    # Nesterov's method is written in two ways, whose first steps differ.
    first_steps = [fractions, (1 + loop.beta) * fractions] if loop.nesterov else [fractions]
    return max(
        _count_steps(quadratic, roots, _solve_amplitudes(roots, errors, (1 - first) * errors))
        for first in first_steps
    )


def count_steps_left(trajectory: Trajectory, loop: LoopClassification) -> float:
    quadratic, roots = trajectory.quadratic, _compute_roots(trajectory.quadratic, loop)
    if not len(trajectory.spans):
        return count_steps_from(quadratic, loop, trajectory.thetas[0])
    if trajectory.spans.step_counts[-1] == 1 and not trajectory.rounding:
        errors = quadratic.compute_errors(trajectory.thetas[-2:])
        return _count_steps(quadratic, roots, _solve_amplitudes(roots, *errors) * roots)
    return _count_steps(quadratic, roots, _fit_path(trajectory, roots)[-1])


def _solve_amplitudes(roots: np.ndarray, errors: np.ndarray, next_errors: np.ndarray) -> np.ndarray:
    p, q = roots.T
    amplitudes = np.column_stack([next_errors - q * errors, p * errors - next_errors])
    return np.asarray(amplitudes / (p - q)[:, None])


def _count_steps(quadratic: QuadraticCost, roots: np.ndarray, amplitudes: np.ndarray) -> float:
    """Return the first step from which every parameter stays within the tolerance."""
    effects = quadratic.compute_relative_errors(quadratic.eigenvectors)

    def is_envelope_within(step: int) -> bool:
        envelope = np.sum(abs(amplitudes) * abs(roots) ** float(step), axis=1)
        return bool((envelope @ effects).max() <= CONVERGENCE_TOLERANCE)

    upper_bound = find_first_step(is_envelope_within) if abs(roots).max() < 1 else math.inf
    if upper_bound > 1e15:
        return upper_bound
    steps = np.arange(max(0, upper_bound - MAX_SCANNED_STEPS), upper_bound + 1)
    offsets = (
        np.sum(amplitudes * roots ** steps[:, None, None], axis=2).real @ quadratic.eigenvectors
    )
    outside = steps[quadratic.compute_relative_errors(offsets).max(axis=1) > CONVERGENCE_TOLERANCE]
    return int(outside[-1] + 1 if len(outside) else steps[0])
