"""Test the table on records that are many updates apart: thinned, or one for each epoch.

An affine update is a matrix that acts on [theta, 1], so any number of updates is a matrix product.
The correct gradient on all rows needs only the Hessian's eigenvalues.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import compress, product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gdlab.diagnosis.gradient_models import (
    BATCH_SIZES,
    MAX_COLUMNS,
    PART_NAMES,
    GradientSource,
    list_parts,
    list_sources,
    list_update_sources,
)
from gdlab.diagnosis.loop_description import LoopClassification, list_usual_rates
from gdlab.diagnosis.trajectory import (
    MIN_SIGNAL_TO_NOISE,
    Batch,
    Moves,
    Trajectory,
    average_batches,
)
from gdlab.mistakes import GradientModel
from gdlab.theory import compute_log_factors

# Common numbers of steps between two records.
STRIDES = (2, 3, 4, 5, 10, 15, 20, 25, 30, 50, 100, 200, 250, 500, 1000, 2000, 5000, 10_000)
STRIDES_WITHOUT_LR = (10, 20, 50, 100, 1000)
MAX_MATRIX_VALUES = 300_000  # in the matrices of all rows
MAX_EPOCH_VALUES = 10_000  # the same, where mistakes are tried too

# Given a model index, a rate and a stride for each candidate, and a slice of the spans, return
# where each candidate would end each span, and the most by which it would multiply an error.
type Predictor = Callable[
    [np.ndarray, np.ndarray, np.ndarray, slice], tuple[np.ndarray, np.ndarray]
]
type Candidate = tuple[int, float, float]  # model index, rate and stride


def match_descent(trajectory: Trajectory, rates: list[float]) -> list[LoopClassification]:
    """Return the plain descents on all rows that match, at `rates` or else at a fitted rate."""
    run, quadratic, spans = trajectory.run, trajectory.quadratic, trajectory.spans
    strides = sorted({1, *STRIDES, len(run.y)}) if trajectory.may_be_thinned else [1]
    candidates: list[Candidate] = [(0, rate, stride) for stride in strides for rate in rates]
    if not rates and len(spans) * quadratic.rank > 1:  # a single number fits some rate
        k = spans.first_resolved
        before, after = quadratic.compute_errors(np.array([spans.before[k], spans.after[k]]))
        noise = trajectory.rounding + 10 * trajectory.precision * abs(spans.before[k]).max()
        visible = np.flatnonzero(abs(before) > MIN_SIGNAL_TO_NOISE * noise).tolist()
        # With equal curvatures, a longer stride is the same as another rate.
        for stride in strides if quadratic.condition_number > 1.01 else [1]:
            for axis in {*visible[:1], *visible[-1:]}:
                root = abs(after[axis] / before[axis]) ** (1 / float(spans.step_counts[k] * stride))
                # Above the limit the steepest component grows, so it would be visible.
                limit = np.inf if visible[0] == 0 else quadratic.max_stable_lr
                guesses = (1 + np.array([-root, root])) / quadratic.curvatures[axis]
                candidates += [
                    (0, guess, stride)
                    for guess in guesses
                    if guess < limit and (guess > 0 or stride == 1)
                ]
    matches = _select_matches(
        trajectory, partial(_predict_descent, trajectory), candidates, not rates
    )
    unique = {(f"{rate:.3g}", stride): rate for _, rate, stride in matches}
    return [
        LoopClassification(rate=rate, stride=int(stride))
        for (_, stride), rate in unique.items()
        if not (run.blew_up and 0 < rate < quadratic.max_stable_lr)
    ]


def is_course_descent(trajectory: Trajectory) -> bool:
    """Return True if the run is this course's loop at its own lr: the quick, usual case."""
    run, predict = trajectory.run, partial(_predict_descent, trajectory)
    if not run.lr or (run.blew_up and run.lr < trajectory.quadratic.max_stable_lr):
        return False
    return not len(trajectory.spans) or bool(_select_matches(trajectory, predict, [(0, run.lr, 1)]))


def match_epochs(trajectory: Trajectory) -> LoopClassification | None:
    """Match batches in order, or batches that overlap, recorded once an epoch."""
    X, y = trajectory.run.X, trajectory.run.y
    if len(y) * (X.shape[1] + 1) ** 2 > MAX_MATRIX_VALUES or trajectory.spans.resolved_count < 2:
        return None
    rows = np.pad(X, ((0, 0), (0, 1)))[:, :, None] * np.column_stack([X, -y])[:, None, :]
    for size in (size for size in BATCH_SIZES if size < len(y)):
        matrices = average_batches(rows, size)[None]
        count = matrices.shape[1]
        # The step numbers count either epochs or updates.
        strides = (1,) if np.any(trajectory.spans.step_counts % count) else (1 / count, 1)
        for _, rate, stride in _match_matrices(
            trajectory, [GradientSource([])], matrices, size, strides
        ):
            return LoopClassification(rate=rate, stride=round(stride * count), batch_size=size)
        if trajectory.run.lr and count + size <= len(y) / 2:  # batch k begins at row k
            overlapping = sliding_window_view(rows, size, axis=0)[:count].mean(axis=-1)[None]
            if _match_matrices(trajectory, [GradientSource([])], overlapping, size, strides):
                return LoopClassification(labels=("rows_unused",))
    return None


def match_mistakes(trajectory: Trajectory) -> LoopClassification | None:
    """Match an affine mistake in a loop over all rows, or in an epoch of batches in order."""
    run, spans, (m, d) = trajectory.run, trajectory.spans, trajectory.run.X.shape
    speeds = abs(spans.deltas) / spans.step_counts[:, None].astype(float)
    # Any fast loop fits a run that converges within a span or two, unless it ends far away.
    has_few_spans = spans.resolved_count < max(min(3, len(spans)), 3 / trajectory.quadratic.rank)
    has_few_spans &= not (run.lr and trajectory.distance > 0.01 and not trajectory.is_coarse)
    # Adam, clipping and the absolute error all take equal steps, but not uphill.
    tolerance = (0.1 if trajectory.is_coarse else 1e-6) * speeds.max() + 4 * trajectory.rounding
    is_steady = np.ptp(speeds, axis=0).max() <= tolerance and run.costs[-1] < run.costs[-2]
    if has_few_spans or is_steady or d > MAX_COLUMNS:
        return None
    sources, matrices = _convert_to_matrices(trajectory, [(run.X, run.y)])
    matches = _match_matrices(trajectory, sources, matrices, m)
    has_parts = trajectory.has_intercept_and_slope and not trajectory.settings.library
    if not matches and run.lr and spans.step_counts[0] > 1 and has_parts:
        partial_sources, partial_matrices = _restrict_to_parts(trajectory, sources, matrices)
        if matches := _match_matrices(trajectory, partial_sources, partial_matrices, m):
            sources = partial_sources
    if not matches and trajectory.may_be_thinned and d <= 12 and not trajectory.is_within_tolerance:
        strides = STRIDES if run.lr else STRIDES_WITHOUT_LR
        matches = _match_matrices(trajectory, sources, matrices, m, strides)
    if not matches and m * (d + 1) ** 2 <= MAX_EPOCH_VALUES and not trajectory.rounding:
        rows = [(run.X[k : k + 1], run.y[k : k + 1]) for k in range(m)]
        sources, matrices = _convert_to_matrices(trajectory, rows)
        for size in (size for size in BATCH_SIZES if size < m and (run.lr or size == 1)):
            by_batch = average_batches(matrices.swapaxes(0, 1), size).swapaxes(0, 1)
            matches = matches or _match_matrices(trajectory, sources, by_batch, size)
    matched = [sources[index] for index, _, _ in matches]
    # A mistake in one parameter is a more complex explanation than one in all.
    matched = [source for source in matched if not source.faulty_part] or matched
    labels = tuple(dict.fromkeys(source.label for source in matched))
    faulty_part, *others = {source.faulty_part for source in matched} or [None]
    return (
        LoopClassification(labels=labels[:3], faulty_part=None if others else faulty_part)
        if labels
        else None
    )


def _convert_to_matrices(
    trajectory: Trajectory, batches: list[Batch]
) -> tuple[list[GradientSource], np.ndarray]:
    """Return the affine mistakes, and by batch each M with M @ [theta, 1] = [gradient, 0]."""
    candidates = list_sources(trajectory, batches, common_only=len(batches) > 1)
    if len(batches) == 1 and not trajectory.settings.library:
        candidates += list_update_sources(trajectory)
    sources, matrices = [], []
    probe = cache(partial(_probe_model, trajectory, batches=batches))  # sources share models
    correct = np.asarray(probe(candidates[0].model), float)
    for source in candidates:
        if not source.is_mistake or (source.label == "broadcast" and len(batches) > 1):
            continue
        matrix = probe(source.model)
        is_simultaneous = source.already_moved is None and source.base is None
        # On some data a mistake changes nothing, as when it concerns several features.
        if matrix is not None and not (is_simultaneous and np.allclose(matrix, correct, 1e-9, 0)):
            sources.append(source)
            matrices.append(matrix)
    return sources, np.pad(matrices, [(0, 0), (0, 0), (0, 1), (0, 0)])


def _restrict_to_parts(
    trajectory: Trajectory, sources: list[GradientSource], matrices: np.ndarray
) -> tuple[list[GradientSource], np.ndarray]:
    """Return each wrong gradient in the slopes only, and in the intercept only."""
    run, parts = trajectory.run, zip(list_parts(trajectory)[1:], PART_NAMES[1:], strict=True)
    correct = np.pad(run.X.T @ np.column_stack([run.X, -run.y]) / len(run.y), [(0, 1), (0, 0)])
    restricted_sources, restricted_matrices = [], []
    for (mask, name), (source, matrix) in product(parts, zip(sources, matrices, strict=True)):
        restricted = np.where(np.append(mask, False)[:, None], matrix, correct)
        is_simultaneous = source.already_moved is None and source.base is None
        if is_simultaneous and not np.allclose(restricted, correct, 1e-9, 0):
            restricted_sources.append(replace(source, faulty_part=name))
            restricted_matrices.append(restricted)
    return restricted_sources, np.array(restricted_matrices)


def _probe_model(
    trajectory: Trajectory, model: GradientModel, batches: Sequence[Batch]
) -> np.ndarray | None:
    """Return by batch the M for which M @ [theta, 1] is `model`, or None if it is not affine."""
    units = (np.sqrt(np.mean(trajectory.run.y**2)) or 1) / trajectory.quadratic.column_scales
    points = np.vstack([np.diag(units), 0 * units, units * np.linspace(-3, 2, len(units))])
    values = np.array([[model(X, y, theta) for theta in points] for X, y in batches])
    constant, probed = values[:, -2:-1], values[:, -1]
    linear = (values[:, :-2] - constant) / units[:, None]
    if abs(points[-1] @ linear + constant[:, 0] - probed).max() <= 1e-6 * abs(values).max():
        return np.concatenate([linear, constant], axis=1).mT
    return None


def _match_matrices(
    trajectory: Trajectory,
    sources: list[GradientSource],
    matrices: np.ndarray,
    batch_size: int,
    strides: tuple[float, ...] = (1,),
) -> list[Candidate]:
    """Return the matches at the usual rates, or else at each source's best rate."""
    run, spans, k = trajectory.run, trajectory.spans, trajectory.spans.first_resolved
    orders = np.zeros_like(matrices[:, 0])
    bases = orders + np.eye(orders.shape[-1])
    for order, base, source in zip(orders, bases, sources, strict=True):
        order[:-1, :-1] = 0 if source.already_moved is None else source.already_moved
        if source.base:  # None becomes NaN, which matches nothing
            base[:-1] = _probe_model(trajectory, source.base, source.batches)
    predict = partial(_predict_affine, trajectory, matrices, orders, bases)
    models = [(index, stride) for stride in strides for index in range(len(sources))]
    rates = list_usual_rates(run.lr, batch_size)
    rates += [rate * batch_size / len(run.y) for rate in rates[:2] if batch_size < len(run.y)]
    usual = [(index, rate, stride) for index, stride in models for rate in rates]
    # With lr, an unusual rate is tried only in the likeliest case, to save time.
    is_likeliest = strides == (1,) and batch_size == len(run.y) and not trajectory.rounding
    if (matches := _select_matches(trajectory, predict, usual)) or (run.lr and not is_likeliest):
        return matches
    grid = trajectory.quadratic.max_stable_lr * np.geomspace(1e-6, 3, 10)
    indices, counts = np.repeat(models, len(grid), axis=0).T
    ends, _ = predict(indices.astype(int), np.tile(grid, len(models)), counts, slice(k, k + 1))
    errors = np.nan_to_num(abs(ends - spans.after[k]).max(axis=(1, 2)), nan=np.inf)
    guesses = grid[errors.reshape(len(models), -1).argmin(axis=1)]
    candidates = [(index, guess, n) for (index, n), guess in zip(models, guesses, strict=True)]
    return _select_matches(trajectory, predict, candidates, fits_rate=True)


def _select_matches(
    trajectory: Trajectory, predict: Predictor, candidates: list[Candidate], fits_rate: bool = False
) -> list[Candidate]:
    """Return the candidates that reproduce every span."""
    spans, k = trajectory.spans, trajectory.spans.first_resolved
    if len(candidates) > 1 or (candidates and fits_rate):  # most fail on one span
        candidates, errors, _ = _test_spans(spans, predict, candidates, slice(k, k + 1), fits_rate)
        noise = spans.noise[k].max()
        is_near = errors.max(axis=(1, 2)) < min(0.1 * spans.lengths[k] + 2 * noise, 10_000 * noise)
        candidates = list(compress(candidates, is_near))
    if not candidates:
        return []
    candidates, errors, growth = _test_spans(spans, predict, candidates, slice(None), fits_rate)
    _, rates, strides = map(np.array, zip(*candidates, strict=True))
    tolerances = spans.compute_tolerance(rates, strides, growth)
    is_within = np.all(errors <= tolerances, axis=2)
    # A record after the loop may come sooner than the others.
    is_within[:, -1] |= (strides > 1) & (len(spans) > 4)
    # A tolerance as wide as the move would match any model.
    is_narrow = (tolerances[:, k].max(axis=1) < spans.lengths[k] / 3) | (spans.resolved_count == 0)
    return list(compress(candidates, is_within.all(axis=1) & is_narrow))


def _test_spans(
    spans: Moves, predict: Predictor, candidates: list[Candidate], selected: slice, fits_rate: bool
) -> tuple[list[Candidate], np.ndarray, np.ndarray]:
    """Return the candidates, with refined rates if `fits_rate`, and their errors and growth."""
    indices, rates, strides = map(np.array, zip(*candidates, strict=True))
    after, noise = spans.after[selected], spans.noise[selected]
    for _ in range(10 if fits_rate else 0):  # Gauss-Newton, for all candidates at once
        ends, shifted = (predict(indices, rates * c, strides, selected)[0] for c in (1, 1 + 1e-6))
        residuals, slopes = (ends - after) / noise, (shifted - ends) / noise * 1e6
        changes = np.nan_to_num(np.sum(residuals * slopes, (1, 2)) / np.sum(slopes**2, (1, 2)))
        rates = rates * (1 - changes).clip(0.2, 10)
        if abs(changes).max() < 1e-5:
            break
    ends, growth = predict(indices, rates, strides, selected)
    candidates = list(zip(indices.tolist(), rates.tolist(), strides.tolist(), strict=True))
    return candidates, np.nan_to_num(abs(ends - after), nan=np.inf), growth


def _predict_descent(
    trajectory: Trajectory, _: np.ndarray, rates: np.ndarray, strides: np.ndarray, selected: slice
) -> tuple[np.ndarray, np.ndarray]:
    quadratic, before = trajectory.quadratic, trajectory.spans.before[selected]
    counts = np.multiply.outer(strides, trajectory.spans.step_counts[selected])[:, :, None]
    fractions = rates[:, None, None] * quadratic.curvatures
    logs = counts.astype(float) * compute_log_factors(fractions)
    changes = np.where((counts % 2 == 1) & (fractions > 1), -1 - np.exp(logs), np.expm1(logs))
    deltas = changes * quadratic.compute_errors(before) @ quadratic.eigenvectors
    return before + deltas, np.exp(logs.max(axis=2, initial=0))


def _predict_affine(
    trajectory: Trajectory,
    matrices: np.ndarray,
    orders: np.ndarray,
    bases: np.ndarray,
    indices: np.ndarray,
    rates: np.ndarray,
    strides: np.ndarray,
    selected: slice,
) -> tuple[np.ndarray, np.ndarray]:
    spans, identity = trajectory.spans, np.eye(matrices.shape[-1])
    scaled = rates[:, None, None, None] * matrices[indices]
    if (is_sequential := orders[indices].any(axis=(1, 2))).any():
        # A sequential update solves a triangular system.
        lower = identity + scaled[is_sequential] * orders[indices[is_sequential], None]
        scaled[is_sequential] = np.linalg.solve(lower, scaled[is_sequential])
    updates = (bases[indices, None] - scaled).swapaxes(0, 1)
    while len(updates) > 1:  # multiplying in pairs avoids a Python loop over the batches
        paired = len(updates) // 2 * 2
        updates = np.concatenate([updates[1:paired:2] @ updates[:paired:2], updates[paired:]])
    counts = np.multiply.outer(strides, spans.step_counts[selected]).round()
    powers = np.empty((*counts.shape, *identity.shape))
    for count in np.unique(counts):
        candidate_indices, span_indices = np.nonzero(counts == count)
        power = np.linalg.matrix_power(updates[0, candidate_indices], int(count))
        powers[candidate_indices, span_indices] = power
    linear, constant = powers[..., :-1, :-1], powers[..., :-1, -1]
    return np.matvec(linear, spans.before[selected]) + constant, abs(linear).sum(axis=3).max(axis=2)
