"""Properties of a run that need no knowledge of the loop that made it."""

import numpy as np

from gdlab.diagnosis.trajectory import Trajectory


def compute_late_medians(values: np.ndarray) -> tuple[float, float]:
    """Return the medians of the third and fourth quarters of `values`."""
    count = max(1, len(values) // 4)
    third = values[-2 * count : -count] if len(values) > 1 else values
    return float(np.median(third)), float(np.median(values[-count:]))


def count_crossings(errors: np.ndarray) -> int:
    """Return how often the sequence `errors` changes sign."""
    return int(np.sum(np.sign(errors[1:]) * np.sign(errors[:-1]) < 0))


def has_one_residual_sign(trajectory: Trajectory) -> bool:
    """Return True if, in each sampled record, every prediction is on the same side of y."""
    return not np.ptp(np.sign(trajectory.thetas @ trajectory.run.X.T - trajectory.run.y))


def is_overshooting(trajectory: Trajectory) -> bool:
    """Return True if theta often crosses the minimum along the steepest eigenvector."""
    errors = trajectory.quadratic.compute_errors(trajectory.run.thetas[-40:])[:, :1]
    return count_crossings(errors) > max(1, len(errors) // 10)


def is_alternating(trajectory: Trajectory) -> bool:
    """Return True if the late moves cross the minimum and back, with a steady amplitude."""
    errors = trajectory.quadratic.compute_errors(trajectory.run.thetas[-20:])[:, 0]
    crosses = len(errors) > 10 and count_crossings(errors) == len(errors) - 1
    return bool(crosses and np.ptp(abs(np.diff(errors))) < 0.1 * abs(errors).max())


def is_diverging(trajectory: Trajectory) -> bool:
    """Return True if the cost grows, or jumps about far above that of predicting zero."""
    run, costs = trajectory.run, trajectory.run.costs
    (third, fourth), zero_cost = compute_late_medians(costs), np.mean(run.y**2) / 2
    if run.blew_up or len(costs) == 1:
        return bool(run.blew_up or (run.steps[0] and fourth > 1e10 * zero_cost > 0))
    # A run that slows down is approaching some point, such as the minimum on other data.
    speeds = np.linalg.norm(np.diff(run.thetas, axis=0), axis=1) / np.diff(run.steps)
    if compute_late_medians(speeds)[1] < 0.1 * np.median(speeds[:3]):
        return False
    # Clipping can bound a divergence. A distant start is as high, but falls steadily.
    errors = trajectory.quadratic.compute_errors(run.thetas)[:, :1]
    is_jumping = run.steps[0] > 0 and count_crossings(errors) and fourth > 1e-3 * costs[0]
    is_huge = (is_jumping and fourth > 1e4 * zero_cost > 0) or fourth > 100 * max(
        costs[0], zero_cost
    )
    later = costs[len(costs) // 2 :]
    accelerates = len(later) > 2 and np.all(np.diff(later) > 0) and np.all(np.diff(later, 2) >= 0)
    has_grown = fourth > max(2 * costs[0], zero_cost, 1.5 * third)
    return bool(has_grown or is_huge or (accelerates and costs[-1] > costs[0]))


def is_fluctuating(trajectory: Trajectory) -> bool:
    """Return True if theta moves around least squares and comes no closer."""
    errors = trajectory.quadratic.compute_errors(trajectory.run.thetas)
    excess_costs, half = errors**2 @ trajectory.quadratic.curvatures, len(errors) // 2
    if half < 4:
        return False
    is_centred = np.all(abs(errors[half:].mean(axis=0)) <= 1.5 * errors[half:].std(axis=0))
    third, fourth = compute_late_medians(excess_costs)
    rising_fraction = np.mean(np.diff(excess_costs[half:]) > 0)
    return bool(is_centred and rising_fraction > 0.2 and fourth > third / 5)


def is_falling(trajectory: Trajectory) -> bool:
    """Return True if the last quarter of the run removed a noticeable part of the excess cost."""
    excess_costs = trajectory.run.costs - trajectory.quadratic.min_cost
    *_, third, fourth = np.array_split(excess_costs, 4)
    if not is_noisy(trajectory):
        is_lowest = excess_costs[-1] <= excess_costs[-2] and excess_costs[-1] < excess_costs[0]
        has_fallen = is_lowest and fourth[-1] < 0.999 * third[-1]
        return bool(has_fallen)
    # Noise alone rarely puts one quarter of the records almost wholly below the one before.
    return bool(len(fourth) > 4 and np.quantile(fourth, 0.9) < np.quantile(third, 0.1))


def is_rising(trajectory: Trajectory) -> bool:
    """Return True if nearly every move in the second half of the run raises the cost."""
    changes = np.diff(trajectory.run.costs[len(trajectory.run.costs) // 2 :])
    return bool(len(changes) > 4 and np.mean(changes > 0) > 0.95)


def is_noisy(trajectory: Trajectory) -> bool:
    """Return True if the cost often turns from falling to rising, or back, late in the run."""
    costs = trajectory.run.costs[len(trajectory.run.costs) // 2 :]
    changes = np.diff(costs)
    changes[abs(changes) < 10 * trajectory.precision * costs[1:]] = 0  # that is only rounding
    return count_crossings(changes) >= max(1, len(changes) // 8)


def compute_safe_factor(trajectory: Trajectory) -> float:
    """Return a factor on the rate at which any optimizer's steps would still be short.

    No record would then remove more than a tenth of the error along the steepest eigenvector.
    """
    errors = trajectory.quadratic.compute_errors(trajectory.run.thetas)[:, 0]
    fractions = errors / errors[0]
    is_steady = np.mean(np.diff(fractions) < 0) > 0.9 and is_constant_speed(trajectory, 0.6)
    is_steady &= trajectory.run.costs[-1] < trajectory.run.costs[-2]
    if not (is_steady and fractions.min() > 0.1 and fractions[-1] < 1):
        return 1.0
    return float(min(1000, -min(0.1 * len(errors), 3) / np.log(fractions[-1])))


def has_rate_decayed(trajectory: Trajectory) -> bool:
    """Return True if the last move is a tenth of the first or less, relative to its gradient."""
    thetas = trajectory.run.thetas
    deltas = thetas[[1, -1]] - thetas[[0, -2]]
    lengths = np.linalg.norm(deltas, axis=1)
    gradients = trajectory.quadratic.compute_gradients(thetas[[0, -2]])
    first, last = lengths / np.linalg.norm(gradients, axis=1)
    return bool(last < 0.1 * first)


def is_constant_speed(trajectory: Trajectory, tolerance: float = 0.5) -> bool:
    """Return True if the second half of the run moved theta much as the first half did."""
    thetas = trajectory.run.thetas
    first, second = np.diff(thetas[[0, len(thetas) // 2, -1]], axis=0)
    return bool(np.linalg.norm(second - first) < tolerance * np.linalg.norm(first))


def fit_prediction_factor(trajectory: Trajectory) -> float | None:
    """Return c if the late predictions are c times those of least squares, with 0.1 < c < 0.95."""
    run = trajectory.run
    late = run.X @ run.thetas[len(run.thetas) * 3 // 4 :].mean(axis=0)
    best = run.X @ trajectory.quadratic.minimizer
    factor = float(late @ best / (best @ best))
    is_multiple = np.linalg.norm(late - factor * best) < 0.1 * np.linalg.norm(late - best)
    return factor if is_multiple and 0.1 < factor < 0.95 else None


def compute_fit_fractions(trajectory: Trajectory) -> np.ndarray:
    """Return the fraction of least squares' slopes that each record has. A flat line has none."""
    run = trajectory.run
    covariances = run.X.T @ (run.y - run.y.mean())
    return np.asarray(run.thetas @ covariances / (trajectory.quadratic.minimizer @ covariances))


def stays_flat(trajectory: Trajectory) -> bool:
    """Return True if the late lines are nearly flat, and do not steadily become steeper."""
    fractions = compute_fit_fractions(trajectory)[len(trajectory.run.steps) // 2 :]
    # In ill-conditioned data, the noise of correct descent can hide such a trend.
    is_visible = len(fractions) > 4 and trajectory.quadratic.condition_number < 10
    is_flat = abs(fractions[len(fractions) // 2 :].mean()) < 0.25
    return bool(is_visible and is_flat and np.mean(np.diff(fractions) > 0) < 0.8)


def detect_stopping_test(trajectory: Trajectory) -> bool:
    """Return True if a usual stopping criterion first fell below a power of ten at the end."""
    run, m = trajectory.run, len(trajectory.run.y)
    if run.blew_up or len(run.steps) < 5 or run.steps[-1] % 10 == 0:
        return False
    falls, deltas = abs(np.diff(run.costs[-4:])), np.diff(run.thetas[-4:], axis=0)
    norms = np.linalg.norm(trajectory.quadratic.compute_gradients(run.thetas[-3:]), axis=1)
    criteria = [falls, 2 * falls, m * falls, 2 * m * falls, falls / run.costs[-4:-1]]
    criteria += [norms, 2 * norms, np.linalg.norm(deltas, axis=1), abs(deltas).max(axis=1)]
    logs = np.log10(criteria)
    # A criterion that changes quickly would cross a power of ten by chance.
    crosses = (np.diff(np.floor(logs), axis=1) == -1) & (np.diff(logs, axis=1) > -0.02)
    return bool(np.any(crosses & (logs[:, 1:] < 0)))
