"""Test batches in an unknown order: exactly where a move identifies its rows, else on average."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gdlab.diagnosis import trends
from gdlab.diagnosis.gradient_models import BATCH_SIZES, MAX_COLUMNS, MAX_VALUES, list_sources
from gdlab.diagnosis.loop_description import (
    AdaptiveRule,
    AdaptiveState,
    LoopClassification,
    list_usual_rates,
)
from gdlab.diagnosis.single_step import solve_linear
from gdlab.diagnosis.trajectory import MIN_SIGNAL_TO_NOISE, Moves, Trajectory
from gdlab.diagnosis.update_rules import ADAM, COMMON_ADAPTIVE_RULES

MAX_SEARCHED_VALUES = 3_000_000  # in X
CONSECUTIVE_MOVE_COUNT = 150
LATER_MOVE_COUNT = 80
MAX_ROWS = 500  # enough to estimate the variance of the rows' gradients
UPDATE_COUNTS = (1, 2, 3, 4, 6, 10, 20, 100)  # between two records
SOME_ADAPTIVE = AdaptiveRule("an adaptive optimizer such as Adam", None, 0.0, 0.999, True)

type ScoredLoop = tuple[float, LoopClassification | None]  # with its log-likelihood


def match_consecutive_rows(trajectory: Trajectory) -> LoopClassification | None:
    """Match moves that are each the step of one row, or of some consecutive rows."""
    run, X, y, m = trajectory.run, trajectory.run.X, trajectory.run.y, len(trajectory.run.y)
    is_step = (np.diff(run.steps) == 1) & np.diff(run.thetas, axis=0).any(axis=1)
    sample = np.random.default_rng(0).permutation(np.flatnonzero(is_step))[:20]
    sample = np.union1d(sample, np.flatnonzero(is_step)[:6])
    moves = Moves(trajectory, sample, sample + 1)
    if moves.resolved_count < 4 or X.size > MAX_SEARCHED_VALUES:
        return None
    indices, longest = range(len(moves)), int(moves.lengths.argmax())
    steepest_curvature = np.vecdot(X, X).max()  # of any row

    def compute_gradients(k: int, size: int) -> np.ndarray:
        """Return the gradient at move k of the batch that begins at each row."""
        totals = np.cumulative_sum(
            X * (X @ moves.before[k] - y)[:, None], axis=0, include_initial=True
        )
        # Rounded moves would match some batch by chance, so try only the usual ones.
        firsts = np.arange(0, m, size if trajectory.rounding else 1)
        ends = np.minimum(firsts + size, m)
        return np.asarray((totals[ends] - totals[firsts]) / (ends - firsts)[:, None])

    def match_batches(k: int, size: int, rate: float) -> np.ndarray:
        offsets = rate * compute_gradients(k, size) + moves.deltas[k]
        growth = max(1, abs(rate) * steepest_curvature)
        return np.asarray(
            np.all(abs(offsets) <= moves.compute_tolerance(rate, 1, growth)[k], axis=1)
        )

    def list_rates(k: int, size: int) -> np.ndarray:
        """Return the rate of each batch whose gradient is parallel to move k."""
        (rates,), residuals = solve_linear(moves.deltas[k], [-compute_gradients(k, size)])
        tolerance = moves.compute_tolerance(np.median(np.nan_to_num(abs(rates))))[k]
        return np.asarray(rates[np.all(abs(residuals) <= tolerance, axis=1)])

    for size in (size for size in BATCH_SIZES if size < m):
        rates = list_rates(longest, size)[: MAX_VALUES // X.size + 1]
        for rate in [*list_usual_rates(run.lr, size), *rates] if len(rates) else []:
            noise = moves.compute_tolerance(rate)[longest].max()
            is_resolved = noise * MIN_SIGNAL_TO_NOISE < moves.lengths[longest]
            if is_resolved and all(match_batches(k, size, rate).any() for k in indices):
                matches = np.array([match_batches(k, size, rate) for k in indices])
                return _classify_batches(trajectory, float(rate), size, matches)
        if len(rates) and not (trajectory.is_coarse or trajectory.is_affine or run.blew_up):
            by_move = [list_rates(k, size).max(initial=0) for k in indices]
            decays = 0 < by_move[-1] < by_move[0] / 2 and np.diff(np.log(by_move)).max() < 1e-3
            if decays and trajectory.quadratic.rank > 1:
                return LoopClassification("varying_rate", batch_size=size, rate_decays=True)
    return None


def _classify_batches(
    trajectory: Trajectory, rate: float, size: int, matches: np.ndarray
) -> LoopClassification | None:
    """Return the loop whose sampled move k used a batch that begins where `matches[k]` is True."""
    m = len(trajectory.run.y)
    if rate < 0:
        return LoopClassification(labels=("sign_flipped",))
    if not trajectory.rounding and matches.all(axis=0).any():
        if size > m / 3 or (size / m) ** (len(matches) - 1) > 1e-3:
            return None  # it may be a training set, or the same random batch by chance
        return LoopClassification(labels=("one_row_only" if size == 1 else "one_batch_only",))
    if (
        len(matches) > 6
        and m > 4 * size
        and not trajectory.rounding
        and matches[:6].all(axis=0).any()
    ):
        return LoopClassification(labels=("batch_repeated",))
    has_epochs = len(matches) > 15 and trajectory.run.steps[-1] * size > 3 * m
    if has_epochs and not trajectory.rounding and matches.argmax(axis=1).max() + size < 0.4 * m:
        return LoopClassification(labels=("rows_unused",))
    return LoopClassification(rate=rate, batch_size=size)


class NoisyMoves:
    """Equally spaced moves, with the variance that sampling one row would give to each gradient."""

    def __init__(self, trajectory: Trajectory) -> None:
        run, quadratic = trajectory.run, trajectory.quadratic
        step_counts = np.diff(run.steps)
        self.trajectory, self.spacing = trajectory, int(np.sort(step_counts)[len(step_counts) // 2])
        first, later = np.split(
            np.flatnonzero(step_counts == self.spacing), [CONSECUTIVE_MOVE_COUNT]
        )
        indices = np.append(first, later[:: math.ceil(len(later) / LATER_MOVE_COUNT) or 1])
        self.consecutive_count = int(np.sum(first - first[0] == np.arange(len(first))))
        self.thetas = thetas = run.thetas[indices]
        self.deltas = run.thetas[indices + 1] - thetas
        self.errors = quadratic.compute_errors(thetas)
        self.gradients = quadratic.compute_gradients(thetas)
        rows = np.linspace(0, len(run.y) - 1, min(len(run.y), MAX_ROWS)).astype(int)
        row_gradients = (thetas @ run.X[rows].T - run.y[rows])[:, :, None] * run.X[rows]
        self.variances = row_gradients.var(axis=1)
        self.deviations = (row_gradients @ quadratic.eigenvectors.T).std(axis=1) + 1e-100

    def whiten(self, deltas: np.ndarray) -> np.ndarray:
        """Return the first moves' `deltas` by eigenvector, in deviations of one row's gradient."""
        eigenvectors = self.trajectory.quadratic.eigenvectors
        return np.asarray(deltas @ eigenvectors.T / self.deviations[: len(deltas)])

    def has_other_drift(self, noise: np.ndarray, allowance: float) -> bool:
        """Return True if an affine function of theta explains more of `noise` than chance would."""
        # Within an epoch the latest theta shows which rows remain, so use an earlier one.
        earlier = self.errors[np.maximum(np.arange(len(noise)) - 4, 0)]
        terms = np.column_stack([earlier, np.ones(len(noise))])
        columns = terms.T[:, None] / self.deviations[: len(noise)].T
        designs = np.linalg.qr(np.nan_to_num(columns.transpose(1, 2, 0)))[0]
        explained, count = np.sum(np.vecmat(noise.T, designs) ** 2), columns[:, :, 0].size
        variance = (np.sum(noise**2) - explained) / max(noise.size - count, 1)
        return not explained <= max(variance * (3 * count + 10), allowance)

    def estimate_batch_size(self, noise: np.ndarray, rate: float) -> float:
        """Invert the variance of a mean of n of the m rows: 1/n − 1/m times that of one row."""
        return float(1 / (np.mean(noise**2) / rate**2 + 1 / len(self.trajectory.run.y)))


def match_on_average(trajectory: Trajectory) -> LoopClassification | None:
    """Return the update rule under which the moves are likeliest, if it explains them."""
    run, d, declared = trajectory.run, trajectory.run.X.shape[1], trajectory.settings.optimizer
    if len(run.steps) < 5 or d > MAX_COLUMNS:
        return None
    moves = NoisyMoves(trajectory)
    fits = [_fit_plain(moves)]
    if moves.consecutive_count >= d + 6:
        fits += [_fit_momentum(moves), _fit_adaptive(moves)]
    loops = [fit for fit in fits if fit[1] and declared in (None, fit[1].optimizer)]
    score, loop = max(loops, key=lambda fit: fit[0], default=(-math.inf, None))
    is_unidentified = score == -math.inf or not (loop and loop.optimizer)
    if is_unidentified and moves.consecutive_count >= d + 12 and not trajectory.is_affine:
        return _match_mistakes(moves) or loop
    return loop


def _compute_log_likelihood(noise: np.ndarray) -> float:
    return float(np.nan_to_num(-noise.size / 2 * np.log(np.mean(noise**2)), nan=-np.inf))


def _compute_penalty(noise: np.ndarray) -> float:
    """Return the log-likelihood by which a rule with more state must beat plain descent."""
    return 10 + 0.05 * noise.size


def _fit_descent(
    moves: NoisyMoves, scales: np.ndarray | float, counts: list[int]
) -> tuple[float, int, np.ndarray, float]:
    """Fit a rate, and a count of updates on all rows for each move, in units of `scales`.

    Return them with the remaining noise by eigenvector, and the sum of squares that they explain.
    """
    quadratic = moves.trajectory.quadratic
    deltas, errors = moves.deltas @ quadratic.eigenvectors.T / scales, moves.errors / scales
    fits = []
    for count in counts:
        rates = quadratic.max_stable_lr * np.geomspace(1e-9, 1e6 if count == 1 else 0.999, 200)
        for _ in range(3):  # each grid refines the last
            changes = (1 - np.outer(rates, quadratic.curvatures)) ** count - 1
            drifts = 2 * changes @ np.sum(deltas * errors, 0) - changes**2 @ np.sum(errors**2, 0)
            k = int(np.nan_to_num(drifts).argmax())
            rate, rates = rates[k], np.geomspace(rates[max(k - 1, 0)], rates[min(k + 1, 199)], 200)
        fits.append((rate, count, deltas - errors * changes[k], drifts[k]))
    # The fewest updates that fit have the highest rate, which makes the advice cautious.
    totals = np.array([np.sum(noise**2) for _, _, noise, _ in fits])
    return fits[int(np.argmax(totals <= (1 + 10 / errors.size) * totals.min()))]


def _fit_plain(moves: NoisyMoves) -> ScoredLoop:
    trajectory, m = moves.trajectory, len(moves.trajectory.run.y)
    counts = [count for count in UPDATE_COUNTS if count <= m * moves.spacing]
    rate, count, noise, drift = _fit_descent(moves, moves.deviations, counts)
    row_count = moves.estimate_batch_size(noise, rate * count)
    # A divergence shows little but its steepest direction, so a rough fit is enough.
    allowance = (0.002 if rate < trajectory.quadratic.max_stable_lr else 0.1) * drift
    if (
        _is_white(noise)
        and not trajectory.is_affine
        and len(noise) >= noise.shape[1] + 6
        and drift > 10 * np.mean(noise**2)
        and row_count > 0.4 / moves.spacing
        and not moves.has_other_drift(noise, allowance)
    ):
        stride = max(round(count / moves.spacing), 1)
        size = int(np.clip(round(row_count / stride / moves.spacing), 1, m))
        loop = LoopClassification("estimated", rate * count / stride / moves.spacing, stride)
        early, *_, late = (np.mean(part**2) for part in np.array_split(noise, 4))
        loop = replace(loop, rate_decays=bool(late < early / 5))
        score = _compute_log_likelihood(noise[1 : moves.consecutive_count])
        return score, replace(loop, batch_size=size, batches_are_random=True)
    rate, _, noise, drift = _fit_descent(moves, 1.0, [moves.spacing])
    is_near = rate < trajectory.quadratic.max_stable_lr and np.sum(noise**2) < 0.06 * drift
    return -math.inf, LoopClassification("similar", rate) if is_near else None


def _regress_velocity(
    moves: NoisyMoves, gains: np.ndarray, beta: float | None
) -> tuple[float, float, np.ndarray, float]:
    """Fit v[k] = beta·v[k − 1] − rate·gradient, where each move is `gains` times v.

    Return the rate, beta (fitted if None), the noise, and the rate's squared t-statistic.
    """
    velocities = moves.deltas[: len(gains)] / gains
    target, gradients, previous = (
        moves.whiten(values)[1:].ravel()
        for values in (velocities, -moves.gradients[: len(gains)], np.roll(velocities, 1, axis=0))
    )
    baseline = solve_linear(target, [previous])[1] if beta is None else target - beta * previous
    beta = float(solve_linear(target, [gradients, previous])[0][1]) if beta is None else beta
    (rate,), noise = solve_linear(target - beta * previous, [gradients])
    significance = (baseline @ baseline / (noise @ noise) - 1) * noise.size
    return float(rate), beta, noise.reshape(len(gains) - 1, -1), float(significance)


def _fit_momentum(moves: NoisyMoves) -> ScoredLoop:
    gains, m = np.ones((moves.consecutive_count, 1)), len(moves.trajectory.run.y)
    rate, beta, noise, significance = _regress_velocity(moves, gains, None)
    size = moves.estimate_batch_size(noise, rate or 1)
    is_white = _is_white(noise) and 0.4 < size < 0.7 * m and moves.spacing == 1
    if not is_white:
        return -math.inf, None
    # Thinned records of many loops have such a trend, so lr must confirm the rate.
    usual_rates = np.outer(list_usual_rates(moves.trajectory.run.lr, round(size)), [1, 1 - beta])
    is_confirmed = np.any(abs(rate / usual_rates - 1) < 0.25)
    if not (is_confirmed and 0.3 < beta < 1.02 and significance > 25):
        return -math.inf, None
    loop = LoopClassification("estimated", rate, beta=min(round(beta, 2), 0.99))
    score = _compute_log_likelihood(noise) - _compute_penalty(noise)
    return score, replace(loop, batch_size=max(1, round(size)), batches_are_random=True)


def _has_equal_first_moves(moves: NoisyMoves) -> bool:
    """Return True if the parameters first move about equally far, unlike their gradients."""
    lengths = np.sort(abs(np.array([moves.deltas[:3], moves.gradients[:3]])))
    move_ratios, gradient_ratios = lengths[..., (lengths.shape[2] - 1) // 2] / lengths[..., -1]
    return bool(np.all(move_ratios[:2] > 0.6) and move_ratios.sum() > 1.3 * gradient_ratios.sum())


def _list_gains(moves: NoisyMoves, rule: AdaptiveRule) -> Iterator[tuple[int, np.ndarray]]:
    """Yield batch sizes, and the gains that the mean square gradient of each would give `rule`."""
    run, count, state = moves.trajectory.run, moves.consecutive_count, AdaptiveState(rule)
    sizes, gains = np.unique(np.minimum([1, 4, 16, 32, len(run.y)], len(run.y))), []
    # Where the start is not recorded, the first recorded gradient stands in for its gradient.
    for k in [0, *range(count)] if run.steps[0] else range(count):
        state.update(moves.gradients[k], np.outer(1 / sizes - 1 / len(run.y), moves.variances[k]))
        gains.append(state.gain)
    return zip(sizes.tolist(), np.stack(gains[-count:], axis=1), strict=True)


def _fit_adaptive(moves: NoisyMoves) -> ScoredLoop:
    """Fit each adaptive rule and batch size. SOME_ADAPTIVE stands for many updates in a move."""
    trajectory, has_equal_moves = moves.trajectory, _has_equal_first_moves(moves)
    run, declared = trajectory.run, trajectory.settings.optimizer
    rules = [rule for rule in COMMON_ADAPTIVE_RULES if declared in (None, rule.optimizer)]
    is_possible = (has_equal_moves or not trajectory.is_affine) and not trends.is_diverging(
        trajectory
    )
    if not (rules and (declared or is_possible)):
        return -math.inf, None
    default_rule = rules[0] if declared else replace(SOME_ADAPTIVE, beta1=ADAM.beta1)
    fits = []
    for rule in [*rules, SOME_ADAPTIVE]:
        for size, gains in _list_gains(moves, rule):
            known_beta = rule.beta1 if rule.optimizer else None
            factor, beta, noise, significance = _regress_velocity(moves, gains, known_beta)
            rate = factor / max(1 - beta, 0.01) / moves.spacing
            lr, score = run.lr or rate, _compute_log_likelihood(noise) - np.log(gains[1:]).sum()
            if not (rate > 0 and np.isfinite(score)):
                continue
            is_single_update = rule.optimizer and moves.spacing == 1 and abs(rate / lr - 1) < 0.4
            matches_lr = run.lr and is_single_update and (declared or _is_white(noise))
            is_thinned = has_equal_moves and (not run.lr or rate * moves.spacing > 1.5 * lr)
            if declared or (significance > 10 and (is_thinned or matches_lr)):
                loop = LoopClassification("estimated", lr, max(1, round(rate / lr)))
                loop = replace(loop, adaptive_rule=rule if matches_lr else default_rule)
                loop = replace(loop, batch_size=size if size < len(run.y) else None)
                penalty = 0 if matches_lr else 2 * _compute_penalty(noise)
                fits.append((score - penalty, loop, np.pad(noise / factor, ((1, 0), (0, 0)))))
    if not fits:
        return -math.inf, None
    score, loop, noise = max(fits, key=lambda fit: fit[0])
    signal = np.sum(moves.whiten(moves.gradients[: len(noise)]) ** 2)
    return score, loop if declared or not moves.has_other_drift(noise, 0.05 * signal) else None


def _match_mistakes(moves: NoisyMoves) -> LoopClassification | None:
    """Match a common mistake whose gradient on all rows, at a usual rate, explains the moves."""
    run, count = moves.trajectory.run, min(moves.consecutive_count, 40)
    deltas, usual_rates = moves.deltas[:count], np.array(list_usual_rates(run.lr, len(run.y)))
    # It must explain far more than a constant move does, or than the correct gradient.
    totals = {"": float(np.sum(moves.whiten(deltas - deltas.mean(axis=0)) ** 2))}
    for source in list_sources(moves.trajectory, [(run.X, run.y)], common_only=True):
        gradients = np.array([source.model(run.X, run.y, theta) for theta in moves.thetas[:count]])
        (rate,), noise = solve_linear(
            moves.whiten(deltas).ravel(), [-moves.whiten(gradients).ravel()]
        )
        noise, total = noise.reshape(count, -1), float(noise @ noise)
        is_usual = np.any(abs(rate / moves.spacing / usual_rates - 1) < 0.2)
        if not source.label:
            totals[""] = min(totals[""], total)
        elif (
            source.is_mistake
            and is_usual
            and total < totals[""] / 3
            and not moves.has_other_drift(noise, 0)
        ):
            totals[source.label] = total
    labels = tuple(label for label in totals if label and totals[label] < 2 * min(totals.values()))
    return LoopClassification("estimated", labels=labels[:3]) if labels else None


def _is_white(noise: np.ndarray) -> bool:
    """Return False if `noise` is smooth or alternates, as under a rule that was not fitted."""
    products = noise[1:] * noise[:-1]
    return bool(-0.8 < products.sum() / np.sum(noise**2) < 0.4)
