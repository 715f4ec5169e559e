"""Patterns that show a mistake, or where to look, although no hypothesis matches exactly."""

from dataclasses import replace

import numpy as np

from gdlab.diagnosis import trends
from gdlab.diagnosis.gradient_models import MAX_VALUES, GradientSource, list_schedules
from gdlab.diagnosis.loop_description import (
    LoopClassification,
    LoopKind,
    is_close,
    list_usual_rates,
)
from gdlab.diagnosis.single_step import SCREENED_MOVE_COUNT, build_table, select_moves, solve_linear
from gdlab.diagnosis.trajectory import MIN_SIGNAL_TO_NOISE, Trajectory, detect_decimal_rounding
from gdlab.theory import QuadraticCost


def _classify_as(*mistakes: str, kind: LoopKind = "exact") -> LoopClassification:
    return LoopClassification(kind, labels=mistakes)


def match_stationary(trajectory: Trajectory) -> LoopClassification | None:
    """Match a constant theta away from the minimum. Blame it only if a step would have shown."""
    run, quadratic, lr = trajectory.run, trajectory.quadratic, trajectory.run.lr or 0
    is_far = trajectory.distance >= 0.01
    if len(run.thetas) < 3 or run.blew_up or not is_far or np.ptp(run.thetas[1:], axis=0).any():
        return None
    usual_rates = list_usual_rates(lr, len(run.y))
    has_moved = np.ptp(run.thetas, axis=0).any()
    start = run.thetas[0] * has_moved
    (rate,), residuals = solve_linear(start - run.theta, [quadratic.compute_gradients(start)])
    tolerance = 100 * trajectory.precision * abs(run.theta).max()
    is_one_step = rate > 0 and abs(residuals).max() < tolerance < abs(start - run.theta).max() / 100
    if is_one_step and (quadratic.rank > 1 or is_close(float(rate), *usual_rates)):
        return _classify_as("not_carried_on", "iterator_exhausted")
    if has_moved:
        return None
    is_integer = not np.any(run.theta % 1)
    length = lr * abs(quadratic.compute_gradients(run.theta)).max()
    resolution = 0.02 if is_integer or trajectory.rounding else 1e-6 * abs(run.theta).max()
    # A loop with a penalty can reach its own minimum before the first record.
    fits_data = run.costs[0] < 0.9 * run.y.var() / 2
    may_have_converged = not is_integer and (run.steps[0] > 1 or (run.steps[0] == 1 and fits_data))
    # Long steps can cross the minimum and return between two records.
    has_long_steps = lr * quadratic.curvatures[0] > min(1, np.sqrt(2 * run.costs[0])) / 2
    may_cycle = has_long_steps or is_close(quadratic.max_stable_lr, *usual_rates)
    # A library's model is read at full precision, and its random start is not on a cycle.
    is_model = trajectory.settings.library in ("pytorch", "keras")
    is_hidden = length <= resolution and (lr or not is_model)
    if may_have_converged or is_hidden or (may_cycle and (is_integer or not trajectory.is_float32)):
        return LoopClassification("stationary")
    # An integer array is constant too, if every move is shorter than 1.
    if is_integer and length < 1 and not is_model:
        return _classify_as("never_moves", "truncated")
    return _classify_as("never_moves")


def match_rounded(trajectory: Trajectory) -> LoopClassification | None:
    """Match descent that stops for good at the first step that is shorter than its rounding."""
    run, rounding = trajectory.run, trajectory.rounding
    deltas = np.diff(run.thetas, axis=0)
    count = int(deltas.any(axis=1).argmin())
    has_stopped = 3 < count < len(deltas) - 10 and not deltas[count:].any()
    if not (rounding and has_stopped and trajectory.distance > 0.01):
        return None
    gradients = trajectory.quadratic.compute_gradients(run.thetas[:-1])
    moves, downhill = deltas[: count + 1].ravel(), -gradients[: count + 1].ravel()
    (rate,), residuals = solve_linear(moves, [downhill])
    # If only the records were rounded, the lost steps would add up and show.
    would_move = rate * abs(gradients[count:].sum(axis=0)).max() > 10 * rounding
    is_match = would_move and abs(residuals).max() < 1.3 * rounding
    return _classify_as("rounded") if is_match else None


def list_update_indices(trajectory: Trajectory) -> np.ndarray:
    """Return the records that follow an update, if only every Nth record does."""
    indices = 1 + np.flatnonzero(np.diff(trajectory.run.thetas[:1000], axis=0).any(axis=1))
    gaps = np.diff(indices)
    is_periodic = not trajectory.rounding and len(gaps) > 2 and gaps.min() == gaps.max() > 1
    return indices if is_periodic else indices[:0]


def match_batch_mistakes(trajectory: Trajectory, loop: LoopClassification) -> LoopClassification:
    """Return `loop`, or the mistake by which the given batches misrepresent the data."""
    run, batches = trajectory.run, trajectory.details.batches.values()
    if not batches or run.X.size > 10 * MAX_VALUES:
        return loop
    given = np.vstack([np.column_stack(batch) for batch in batches])[: 20 * len(run.y)]
    known = np.column_stack([run.X, run.y])

    def find_rows(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        keys = {row.tobytes() for row in others.astype(np.float32)}
        return np.array([row.tobytes() in keys for row in rows.astype(np.float32)])

    columns = slice(-1), slice(-1, None), slice(None)
    features, targets, pairs = (find_rows(given[:500, j], known[:, j]).mean() for j in columns)
    if features == targets == 1 and pairs < 0.5 and len(given) >= 8:
        return _classify_as("rows_mismatched")
    size = loop.batch_size or len(known)
    if loop.kind != "exact" or loop.labels or loop.stride > 1 or pairs < 1:
        return loop
    is_used = find_rows(known, given)
    if len(given) > 3 * len(known) and is_used.mean() < 0.5:
        return replace(loop, labels=("one_batch_only" if is_used.sum() <= size else "rows_unused",))
    is_repeated = np.array_equal(given[: 5 * size], given[size : 6 * size])
    if is_repeated and len(known) > 4 * size:
        return replace(loop, labels=("batch_repeated",))
    if len(given) > 10 * len(known) and not is_used.all():
        cost = QuadraticCost(run.X[is_used], run.y[is_used])
        batch_size = size if size < is_used.sum() else None
        return replace(loop, labels=("some_rows",), variant_cost=cost, batch_size=batch_size)
    return loop


def has_frozen_parameter(trajectory: Trajectory) -> bool:
    """Return True if some parameters are exactly constant although their gradient is not zero."""
    run, quadratic, thetas = trajectory.run, trajectory.quadratic, trajectory.run.thetas
    gradients = abs(quadratic.compute_gradients(trajectory.thetas)) / quadratic.column_scales
    is_frozen = (np.ptp(thetas, axis=0) == 0) & (gradients.max(axis=0) > 1e-3 * gradients.max())
    # The absolute error has no gradient where the residuals' signs balance.
    balances = np.sign(trajectory.thetas @ run.X.T - run.y) @ run.X / len(run.y)
    is_frozen &= abs(balances).max(axis=0) > 1e-6 * quadratic.column_scales
    if not is_frozen[1:].all():  # a lasso penalty holds some of several slopes at zero
        is_frozen[1:] &= thetas[0, 1:] != 0
    return bool(is_frozen.any() and len(thetas) > 5 and not detect_decimal_rounding(thetas[:99]))


def list_frozen_causes(trajectory: Trajectory) -> tuple[str, ...]:
    """Return the mistakes that hold a parameter constant. An integer loses every move below 1."""
    has_zero_slopes = not trajectory.run.thetas[:, 1:].any()
    may_truncate = has_zero_slopes and not (trajectory.settings.library or trajectory.is_float32)
    return ("never_updated", "truncated") if may_truncate else ("never_updated",)


def match_signature(trajectory: Trajectory, declared_rate: float = 0) -> LoopClassification | None:
    """Match a gross mistake by the shape of the whole run.

    `declared_rate` is the sum of the rates between two records, where the model states it.
    """
    run, thetas = trajectory.run, trajectory.thetas
    is_integer = abs(thetas).max() < 1e6 and not np.any(thetas % 1)
    if is_integer and len(thetas) > 5 and trajectory.distance > 0.01:
        return _classify_as("truncated")
    if has_frozen_parameter(trajectory):
        return _classify_as(*list_frozen_causes(trajectory))
    if not declared_rate and _is_undamped(trajectory):
        return _classify_as("gradient_not_reset", kind="estimated")
    if not declared_rate and _is_ascending(trajectory):
        # A loss without its square has a constant gradient, which may also point uphill.
        ties = ["loss_not_squared"] if trends.is_constant_speed(trajectory, 0.1) else []
        return _classify_as("sign_flipped", *ties, kind="estimated")
    has_passed = run.costs[-1] > 2 * run.costs.min() and run.costs.argmin() < 0.7 * len(run.costs)
    if has_passed and len(thetas) > 8 and trends.is_constant_speed(trajectory, 0.1):
        return _classify_as(
            "loss_not_squared", "stale_gradient", "gradient_not_reset", kind="estimated"
        )
    if not trajectory.has_intercept_and_slope:
        return None
    if _is_intercept_slow(trajectory, declared_rate):
        return _classify_as("uneven_factor", kind="estimated")
    if len(run.steps) >= 12 and _predicts_constant(trajectory):
        if trajectory.settings.library == "sklearn":
            return _classify_as("rows_mismatched", kind="estimated")
        is_tensor = trajectory.is_float32  # PyTorch and Keras broadcast without an error
        return _classify_as(
            *["rows_mismatched", "broadcast"][:: -1 if is_tensor else 1], kind="estimated"
        )
    return None


def _is_undamped(trajectory: Trajectory) -> bool:
    """Return True for the constant-amplitude oscillation of an accumulated gradient."""
    quadratic = trajectory.quadratic
    errors = quadratic.compute_errors(trajectory.get_evenly_spaced(1000)[:-1])
    sizes = np.sqrt(np.mean(errors**2, axis=0) * quadratic.curvatures)
    errors = errors[:, sizes.argmax()] / abs(errors[:, sizes.argmax()]).max()
    if len(errors) < 6 or trends.count_crossings(errors) < 2:
        return False
    # e[k + 1] = s·e[k] − p·e[k − 1], where p is the momentum that is left after one record.
    (s, p), residuals = solve_linear(errors[2:], [errors[1:-1], -errors[:-2]])
    noise, spread = residuals.std(), np.linalg.norm(solve_linear(errors[:-2], [errors[1:-1]])[1])
    first, _, last = (abs(part).max() for part in np.array_split(errors, 3))
    is_large = sizes.max() > 0.2 * np.sqrt(np.mean(trajectory.run.y**2)) and 0.7 < last / first < 10
    is_likely = len(errors) >= 12 and is_large and noise < 0.15 and 1 - 3 * noise / spread < p < 1.1
    return bool(abs(s) < 1.99999 and (is_likely or (noise < 1e-4 and abs(p - 1) < 1e-4)))


def _is_ascending(trajectory: Trajectory) -> bool:
    """Return True if the run goes uphill from the first step, and never overshoots."""
    run, quadratic, thetas = trajectory.run, trajectory.quadratic, trajectory.get_evenly_spaced()
    errors = quadratic.compute_errors(thetas)
    is_uphill = np.vecdot(np.diff(thetas, axis=0), quadratic.compute_gradients(thetas[:-1])) > 0
    # An adaptive optimizer need not climb along every eigenvector, but its speed is constant.
    is_ascent = np.all(errors[-1] / errors[0] > 1) or trends.is_constant_speed(trajectory)
    is_ascent &= run.costs[-1] > 1.5 * run.costs[0]  # descent on other data may climb a little
    climbs = is_uphill.mean() > 0.9 and is_uphill[0] and is_ascent
    # Too high a rate can also climb on one side between distant records, but it is faster.
    return len(thetas) >= 8 and bool(climbs and np.all(run.costs[1:4] < 2 * run.costs[:3]))


def _is_intercept_slow(trajectory: Trajectory, declared_rate: float) -> bool:
    """Return True if the intercept has by far the largest gradient, yet steadily moves least."""
    quadratic, thetas = trajectory.quadratic, trajectory.get_evenly_spaced()
    gradients, ranges = quadratic.compute_gradients(thetas), np.ptp(thetas, axis=0)
    rates = -np.diff(thetas[:, 0]) / gradients[:-1, 0]
    is_steady = len(thetas) > 4 and rates.min() > 0.1 * rates.max() > 0
    dominates = np.all(abs(gradients[:, 0]) > 3 * abs(gradients[:, 1:]).max(axis=1))
    # Adam would move it at least as far as the slopes.
    is_slow = ranges[1:].max() > 1.5 * ranges[0] or rates.mean() < 0.05 * declared_rate
    return bool(is_steady and dominates and is_slow and quadratic.condition_number < 10)


def _predicts_constant(trajectory: Trajectory) -> bool:
    """Return True if the run stays near or heads for the mean of y, although x predicts y."""
    run, quadratic = trajectory.run, trajectory.quadratic
    explained = run.y.var() - 2 * quadratic.min_cost
    fractions = trends.compute_fit_fractions(trajectory)  # broadcasting in n rows keeps 1/n
    _, second, third, fourth = np.array_split(fractions, 4)
    predictions = run.X @ run.thetas[-len(fourth) :].mean(axis=0)
    offset = abs(predictions.mean() - run.y.mean()) / run.y.std()
    is_informative = abs(run.y.mean()) > 0.5 * run.y.std()  # a rescaled y would have another mean
    if not (
        explained > run.y.var() / 3
        and offset < 0.4
        and (is_informative or trajectory.settings.library)
    ):
        return False
    if 0 < fourth.mean() < min(0.6, third.mean() - 0.05, second.mean() - 0.1):
        return True  # correct descent would raise the fraction toward 1
    # A slow run is near the constant too, but drifts on; a decayed one has stopped on its way.
    drifts = fourth.mean() - second.mean() > 0.5 * np.ptp([*second, *third, *fourth])
    first_offset, last_offset = abs(run.thetas[[0, -1]] @ run.X.mean(axis=0) - run.y.mean())
    has_mean_converged = quadratic.condition_number < 3 and last_offset < 0.1 * first_offset
    is_noisy = np.diff(fourth).std() > 0.3 * np.diff(second).std() > 0
    has_retreated = fractions.max() - fourth.mean() > 0.05
    is_constant = predictions.var() < 0.05 * explained and offset < 0.15 and not drifts
    return bool(is_constant and (is_noisy or has_retreated or has_mean_converged))


def match_by_parameter(trajectory: Trajectory) -> LoopClassification | None:
    """Test each parameter against its own partial derivative, at a rate of its own."""
    run, moves = trajectory.run, select_moves(trajectory, SCREENED_MOVE_COUNT + 1)
    if (
        not trajectory.has_intercept_and_slope
        or len(moves) < SCREENED_MOVE_COUNT
        or trajectory.rounding
    ):
        return None
    gradients = build_table(moves, [GradientSource(next(list_schedules(trajectory)))]).correct
    # An exploding slope must not hide the intercept's moves, so allow only for arithmetic.
    sizes = abs(moves.before) + abs(moves.after) + abs(trajectory.quadratic.minimizer)
    noise = np.minimum(moves.noise, 100 * trajectory.precision * sizes.max(axis=1, keepdims=True))
    deltas, downhill, thetas = (
        (each / noise).T for each in (moves.deltas, -gradients, moves.before)
    )
    (rates,), residuals = solve_linear(deltas, [downhill])
    changes = abs(np.diff(moves.deltas, axis=0)) / np.maximum(noise[1:], noise[:-1])
    varies = changes.sum(axis=0) > MIN_SIGNAL_TO_NOISE**2
    follows = (rates > 0) & (abs(residuals).max(axis=1) < 8) & varies
    is_nearly_right = np.all(abs(residuals).max(axis=1) < 0.01 * abs(deltas).max(axis=1) + 8)
    if is_nearly_right and np.ptp(rates) < 0.01 * rates.max():  # as a numerical gradient is
        return None
    if follows.all():
        return LoopClassification("two_rates", intercept_factor=float(rates[0] / rates[1]))
    if np.all(follows | (np.ptp(run.thetas, axis=0) == 0)):
        return _classify_as("never_updated")  # a lasso penalty would also change the others' steps
    if not (follows[0] or follows[1:].all()):
        return None
    rate = rates[follows][0]
    if follows[0]:  # where x and y are paired at random, the slopes' gradients show no covariance
        X = run.X[:, 1:]
        standard_errors = X.std(axis=0) * run.y.std() / len(run.y) ** 0.5
        actual = X.T @ (run.y - run.y.mean()) / len(run.y)
        implied = abs(actual + (moves.deltas / rate + gradients)[:, 1:]) / standard_errors
        if implied.max() < 4 and np.median(implied) < abs(actual / standard_errors).max() / 3:
            return _classify_as("rows_mismatched", "broadcast", kind="estimated")
    # A penalty or a rescaled column changes only the factor, or adds a multiple of the parameter.
    unexplained = solve_linear(deltas, [downhill, thetas])[1][~follows & varies]
    is_usual = is_close(rate, *list_usual_rates(run.lr, len(run.y)))
    if run.lr and not is_usual:
        return None  # in a run with one mode, any parameter is proportional to its gradient
    if (
        is_usual
        and trajectory.is_affine
        and abs(unexplained).max(initial=0) > 10 * MIN_SIGNAL_TO_NOISE
    ):
        return _classify_as("slope_update" if follows[0] else "intercept_update", kind="estimated")
    return LoopClassification("intercept_only" if follows[0] else "slopes_only")
