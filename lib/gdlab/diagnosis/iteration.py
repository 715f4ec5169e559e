"""Test gradient models that are not affine on thinned records, by taking the steps between them."""

import itertools
from dataclasses import replace

import numpy as np

from gdlab.diagnosis.gradient_models import LOSS_GRADIENTS
from gdlab.diagnosis.loop_description import LoopClassification, list_usual_rates
from gdlab.diagnosis.trajectory import Moves, Trajectory
from gdlab.mistakes import MISTAKES, GradientModel

MAX_VALUES = 5000  # in X
MAX_STRIDE = 100
ITERATED_MISTAKES = ["output_activation", "squared_residual", "absolute_residual"]
ITERATED_MISTAKES += ["loss_not_squared"]


def match_by_iteration(trajectory: Trajectory) -> LoopClassification | None:
    """Match plain descent on all rows at a usual rate. Other losses come before mistakes."""
    run, count = trajectory.run, len(trajectory.run.steps)
    if count < 6 or run.X.size > MAX_VALUES or trajectory.rounding:
        return None
    indices = np.array([0, 1, 2, count // 2, count - 3])  # the last record may come sooner
    moves = Moves(trajectory, indices, indices + 1)
    if moves.resolved_count < 3 or moves.step_counts.max() > MAX_STRIDE:
        return None
    models = [(name, model) for name in ITERATED_MISTAKES for model in MISTAKES[name].gradients]
    rates = list_usual_rates(run.lr, len(run.y))
    matches = []
    for (label, model), rate in itertools.product([*LOSS_GRADIENTS, *models], rates):
        stride, tolerances = _find_stride(moves, model, rate), moves.compute_tolerance(rate, 100)
        offsets = (
            _take_steps(moves, model, rate, before, stride * step_count) - after
            for before, after, step_count in zip(
                moves.before, moves.after, moves.step_counts, strict=True
            )
        )
        is_narrow = tolerances[0].max() < 0.01 * moves.lengths[0]
        pairs = zip(offsets, tolerances, strict=True)
        if is_narrow and all(np.all(abs(offset) <= limit) for offset, limit in pairs):
            matches.append(LoopClassification(rate=rate, stride=stride, labels=(label,)))
    if not matches or matches[0].is_faulty:
        return next(iter(matches), None)
    mistakes = dict.fromkeys(loop.labels[0] for loop in matches if loop.is_faulty)
    return replace(matches[0], tied_mistakes=tuple(mistakes))


def _take_steps(
    moves: Moves, model: GradientModel, rate: float, theta: np.ndarray, count: int
) -> np.ndarray:
    run = moves.trajectory.run
    for _ in range(count):
        theta = theta - rate * model(run.X, run.y, theta)
    return theta


def _find_stride(moves: Moves, model: GradientModel, rate: float) -> int:
    """Return the number of updates that brings `model` nearest to the second record."""
    theta, distance = moves.before[0], np.inf
    for stride in range(MAX_STRIDE if moves.trajectory.may_be_thinned else 0):
        theta = _take_steps(moves, model, rate, theta, 1)
        previous, distance = distance, float(np.linalg.norm(theta - moves.after[0]))
        if not distance < previous:
            return max(stride, 1)
    return MAX_STRIDE if moves.trajectory.may_be_thinned else 1
