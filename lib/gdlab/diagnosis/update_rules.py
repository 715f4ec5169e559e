"""The third axis of the table of hypotheses: update rules, which turn gradients into moves.

Each rule is a linear regression of the recorded moves, whose coefficients are the loop's settings.
"""

import itertools
import math
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

import gd
from gdlab.diagnosis.gradient_models import (
    AUTOGRAD_MISTAKES,
    COMMON_MISTAKES,
    LOSS_GRADIENTS,
    PART_NAMES,
    GradientSource,
    build_ridge_data,
    list_parts,
)
from gdlab.diagnosis.loop_description import AdaptiveRule, AdaptiveState, LoopClassification
from gdlab.diagnosis.trajectory import Batch, Moves, Numbers, Trajectory
from gdlab.mistakes import MISTAKES, UpdateModel, compute_gradient

ADAM = AdaptiveRule("Adam", "adam", 0.9, 0.999, corrects_bias=True)
RMSPROP = AdaptiveRule("RMSprop", "rmsprop", 0.0, 0.9)
# The other rules are tried only with the correct state, and where the batches are known.
COMMON_ADAPTIVE_RULES = [ADAM, RMSPROP, replace(RMSPROP, beta2=0.99)]
OTHER_ADAPTIVE_RULES = [AdaptiveRule("Adagrad", None, 0.0, 1.0), replace(ADAM, beta2=0.99)]
OTHER_ADAPTIVE_RULES += [
    replace(ADAM, name="Adam without its bias correction", corrects_bias=False)
]
WRONG_ADAPTIVE_RULES = [("root_left_out", replace(r, exponent=1)) for r in COMMON_ADAPTIVE_RULES]
WRONG_ADAPTIVE_RULES += [("correction_kept", replace(ADAM, keeps_correction=True))]
# Under a rule with state, a rarer mistake could match by chance.
COMMON_LABELS = {"", *dict(LOSS_GRADIENTS), *AUTOGRAD_MISTAKES, *COMMON_MISTAKES}
COMMON_LABELS -= {"stale_gradient"}
NOT_RESET = LoopClassification(labels=("gradient_not_reset",))
RECREATED = LoopClassification(labels=("optimizer_recreated",))


class GradientTable(NamedTuple):
    """`gradients[i, k]` is what `sources[i]` gives at move k. `correct[k]` is the true gradient."""

    moves: Moves
    sources: list[GradientSource]
    gradients: np.ndarray
    correct: np.ndarray


class Regression(NamedTuple):
    """`target` should be a combination of `columns`, by coefficient name. NaN marks a gap."""

    target: np.ndarray
    columns: dict[str, np.ndarray]
    tolerance: Numbers = 0.0  # besides rounding


type Regressor = Callable[[GradientTable], Regression]


@dataclass(frozen=True)
class UpdateRule:
    """A rule, its loop, and the labels of the sources that it is tried on (None for all).

    `build_data(weight)` returns the X and y whose least squares a penalised loop finds.
    """

    regress: Regressor
    loop: LoopClassification = field(default_factory=LoopClassification)
    source_labels: Container[str] | None = ("",)
    build_data: Callable[[float], Batch] | None = None


def list_rules(trajectory: Trajectory, common_only: bool) -> Iterator[UpdateRule]:
    """Yield the update rules, simplest first."""
    run, batches = trajectory.run, trajectory.details.batches.values()
    # A line that resets an optimizer's state may be in the loop over the epochs.
    epoch = math.ceil(len(run.y) / max([len(y) for _, y in batches] or [len(run.y)]))
    accumulation_periods = [math.inf, epoch] if epoch > 1 else [math.inf]
    yield UpdateRule(_regress_plain, source_labels=None)
    # On equal curvatures, any affine loop with two decay rates would pass for momentum.
    is_isotropic = trajectory.quadratic.condition_number < 1.01
    may_have_momentum = not (is_isotropic and trajectory.is_affine) or trajectory.rounding > 0
    if may_have_momentum:
        yield UpdateRule(partial(_regress_momentum, math.inf), source_labels=COMMON_LABELS)
        yield UpdateRule(partial(_regress_momentum, epoch), RECREATED)
        yield UpdateRule(_regress_nesterov, LoopClassification(nesterov=True))
        yield UpdateRule(_regress_accumulated_momentum, NOT_RESET)
        for period in accumulation_periods:
            yield UpdateRule(partial(_regress_accumulated, period), NOT_RESET)
    for rule in COMMON_ADAPTIVE_RULES + ([] if common_only else OTHER_ADAPTIVE_RULES):
        for start in _list_starts(trajectory, rule):
            regress = partial(_regress_adaptive, rule, start)
            loop = LoopClassification(adaptive_rule=rule, start=start)
            if common_only or rule not in COMMON_ADAPTIVE_RULES:
                yield UpdateRule(regress, loop)
                continue
            yield UpdateRule(regress, loop, COMMON_LABELS)
            yield UpdateRule(partial(regress, has_decay=True), loop)
            for period in accumulation_periods:
                accumulated = partial(regress, gradient_period=period)
                yield UpdateRule(accumulated, replace(loop, labels=NOT_RESET.labels))
            for period in {1, epoch}:
                recreated = partial(regress, state_period=period)
                yield UpdateRule(recreated, replace(loop, labels=RECREATED.labels))
    if common_only:
        return
    start = np.zeros(run.X.shape[1]) if run.steps[0] else None
    for label, rule in WRONG_ADAPTIVE_RULES if not trajectory.settings.library else ():
        loop = LoopClassification(labels=(label,), adaptive_rule=rule)
        yield UpdateRule(partial(_regress_adaptive, rule, start), loop)
    if trajectory.quadratic.rank > 1:  # one parameter always moves along its gradient
        loop = LoopClassification("varying_rate")
        yield UpdateRule(partial(_regress_scheduled, _regress_plain), loop)
        for start in _list_starts(trajectory, ADAM):
            regress = partial(_regress_scheduled, partial(_regress_adaptive, ADAM, start))
            yield UpdateRule(regress, replace(loop, adaptive_rule=ADAM))
    parts = list_parts(trajectory)
    yield from _list_penalty_rules(run, _regress_plain, parts[:2])
    if may_have_momentum:
        yield from _list_penalty_rules(run, partial(_regress_momentum, math.inf), parts[:2])
    for part, name in zip(parts, PART_NAMES, strict=False):
        loop = LoopClassification(faulty_part=name)
        if name:
            accumulated = partial(_regress_accumulated, math.inf, part=part)
            yield UpdateRule(accumulated, replace(NOT_RESET, faulty_part=name))
            yield UpdateRule(partial(_regress_in_part, part), loop, MISTAKES)
        for mistake in MISTAKES.values() if not trajectory.settings.library else ():
            for update in mistake.updates:
                regress = partial(_regress_wrong_update, update, part)
                yield UpdateRule(regress, replace(loop, labels=(mistake.id,)))
    yield UpdateRule(_regress_delayed, LoopClassification(labels=("delayed_gradient",)))
    yield UpdateRule(_regress_from_start, LoopClassification(labels=("update_from_start",)))


def _regress_plain(table: GradientTable) -> Regression:
    return Regression(table.moves.deltas, {"rate": -table.gradients})


def _get_carried_deltas(moves: Moves, period: float) -> np.ndarray:
    """Return the step before each move, or zeros where the state is reset."""
    is_reset = (moves.steps % period == 0) & (moves.steps > 0)
    return np.where(is_reset[:, None], 0, moves.get_earlier_deltas(1))


def _regress_accumulated(period: float, table: GradientTable, part: Numbers = 1) -> Regression:
    target = table.moves.deltas - part * _get_carried_deltas(table.moves, period)
    return Regression(target, {"rate": -table.gradients})


def _regress_momentum(period: float, table: GradientTable) -> Regression:
    columns = {"rate": -table.gradients, "beta": _get_carried_deltas(table.moves, period)}
    return Regression(table.moves.deltas, columns)


def _compute_gradient_changes(table: GradientTable) -> tuple[np.ndarray, np.ndarray]:
    """Return the previous move's gradient less each move's, and the deltas where that is known."""
    follows_previous = (np.diff(table.moves.steps, prepend=-2) == 1)[:, None]
    changes = np.roll(table.gradients, 1, axis=1) - table.gradients
    return changes, np.where(follows_previous, table.moves.deltas, np.nan)


def _regress_nesterov(table: GradientTable) -> Regression:
    (changes, deltas), earlier = _compute_gradient_changes(table), table.moves.get_earlier_deltas(1)
    return Regression(deltas, {"rate": -table.gradients, "beta": earlier, "lookahead": changes})


def _regress_from_start(table: GradientTable) -> Regression:
    """Subtract each gradient from the start, so that only its change moves theta."""
    changes, deltas = _compute_gradient_changes(table)
    return Regression(deltas, {"rate": changes})


def _regress_delayed(table: GradientTable) -> Regression:
    changes, deltas = _compute_gradient_changes(table)
    return Regression(deltas, {"rate": -table.gradients - changes})


def _regress_accumulated_momentum(table: GradientTable) -> Regression:
    first, second = (table.moves.get_earlier_deltas(lag) for lag in (1, 2))
    columns = {"rate": -table.gradients, "beta": first - second}
    return Regression(table.moves.deltas - first, columns)


def _regress_scheduled(base: Regressor, table: GradientTable) -> Regression:
    """Give each move of `base` a positive rate of its own. The coefficient is the highest."""
    deltas, columns, tolerance = base(table)
    rates = np.vecdot(deltas, columns["rate"]) / np.vecdot(columns["rate"], columns["rate"])
    fractions = np.fmax(rates, 0) / np.fmax.reduce(rates, axis=1, keepdims=True)
    return Regression(deltas, {"rate": fractions[..., None] * columns["rate"]}, tolerance)


def _regress_in_part(part: np.ndarray, table: GradientTable) -> Regression:
    """Use each source for the parameters in `part`, and the correct gradient for the others."""
    return Regression(table.moves.deltas, {"rate": -np.where(part, table.gradients, table.correct)})


def _regress_wrong_update(
    update: UpdateModel, part: np.ndarray, table: GradientTable
) -> Regression:
    moves = table.moves
    base, direction = update(moves.before, table.gradients, moves.trajectory.run.lr or np.nan)
    target = moves.after - np.where(part, base, moves.before)
    return Regression(target, {"rate": -np.where(part, direction, table.gradients)})


def _list_penalty_rules(
    run: gd.Run, base: Regressor, parts: list[np.ndarray]
) -> Iterator[UpdateRule]:
    """Yield the rules that add a term to the gradient in `base`: a penalty, or a factor on y."""
    X, y, m = run.X, run.y, len(run.y)

    def regress(label: str, part: np.ndarray, table: GradientTable) -> Regression:
        (target, columns, _), thetas = base(table), table.moves.before
        term = thetas * 0 + X.T @ y / m if label == "scaled_y" else -thetas * part
        if label == "lasso":  # with a ridge term too, for the elastic net
            columns, term = columns | {"ridge": term}, np.sign(term)
        return Regression(target, columns | {"weight": term})

    def build_data(label: str, part: np.ndarray, weight: float) -> Batch:
        return (
            (X, (1 + weight) * y) if label == "scaled_y" else build_ridge_data(run, weight * part)
        )

    for label, part in [*itertools.product(("ridge", "lasso"), parts), ("scaled_y", parts[0])]:
        rule = UpdateRule(partial(regress, label, part), LoopClassification(labels=(label,)))
        yield replace(
            rule, build_data=None if label == "lasso" else partial(build_data, label, part)
        )


def _regress_adaptive(
    rule: AdaptiveRule,
    start: np.ndarray | None,
    table: GradientTable,
    has_decay: bool = False,
    gradient_period: float = 1,
    state_period: float = math.inf,
) -> Regression:
    """Replay `rule` from `start`, or from the first record, while the moves are consecutive."""
    moves, trajectory = table.moves, table.moves.trajectory
    gradients = list(table.gradients.swapaxes(0, 1))
    if start is not None:
        first = [source.compute_gradient(0, start, 0 * start) for source in table.sources]
        gradients.insert(0, np.array(first))
    directions, gains, state, total = [], [], AdaptiveState(rule), gradients[0]
    for k, gradient in enumerate(gradients):
        state = state if k % state_period else AdaptiveState(rule)
        total = gradient + total if k % gradient_period else gradient
        directions.append(state.update(total))
        gains.append(state.gain)
    direction, gain = (np.stack(each[-len(moves) :], axis=1) for each in (directions, gains))
    # Libraries add epsilon in different places, which matters only for tiny gradients.
    noise = moves.gradient_noise + trajectory.rounding * trajectory.quadratic.curvatures[0]
    relative_tolerance = 3e-4 + np.fmin(1e-7 * gain**2 + 4 * gain * noise, 10)
    rate = moves.lengths[:3].max() / abs(direction[:, :3]).max(axis=(1, 2), keepdims=True)
    is_consecutive = moves.steps - moves.steps[0] == np.arange(len(moves))
    return Regression(
        np.where(is_consecutive[:, None], moves.deltas, np.nan),
        {"rate": -direction} | ({"weight_decay": -moves.before} if has_decay else {}),
        relative_tolerance * rate * (1 + abs(direction)),
    )


def _list_starts(trajectory: Trajectory, rule: AdaptiveRule) -> Iterator[np.ndarray | None]:
    """Yield None for the first record, and each start that one step of `rule` takes there."""
    run, d = trajectory.run, trajectory.run.X.shape[1]
    if run.steps[0] <= 1:
        yield None
    if run.steps[0] != 1:
        return
    first, delta = run.thetas[0], trajectory.spans.deltas[0]
    batches = [trajectory.details.batches.get(step, (run.X, run.y)) for step in (1, 2)]
    if not first.all():  # a parameter whose first gradient is zero stays at its start
        yield np.zeros(d)
    # The first step moves every parameter equally far, and may cross the minimum.
    flips = [*itertools.product((1, -1), repeat=d)] if d <= 4 else 1 - 2 * np.eye(d + 1, d, -1)
    unit_length = AdaptiveState(rule).update(np.ones(1))
    for k, signs in enumerate(-np.sign(delta) * np.array(flips)[:26]):
        rate = run.lr or abs(delta).max() / unit_length
        for _ in range(1 if run.lr else 8):
            start, state = first + rate * unit_length * signs, AdaptiveState(rule)
            is_consistent = np.all(state.update(compute_gradient(*batches[0], start)) * signs > 0)
            rate = abs(delta).max() / abs(state.update(compute_gradient(*batches[1], first))).max()
        if is_consistent or not k:
            yield start
