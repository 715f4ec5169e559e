"""Test the table on records that are one update apart.

The recorded thetas fix each source's gradients, a rule turns those into moves, and least squares
gives the settings. A hypothesis matches if what remains is rounding error.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdlab.diagnosis.gradient_models import GradientSource
from gdlab.diagnosis.loop_description import LoopClassification, is_close, list_usual_rates
from gdlab.diagnosis.momentum import USUAL_BETAS
from gdlab.diagnosis.trajectory import MIN_SIGNAL_TO_NOISE, Moves, Trajectory, sample_indices
from gdlab.diagnosis.update_rules import COMMON_LABELS, GradientTable, Regression, UpdateRule
from gdlab.theory import QuadraticCost

SCREENED_MOVE_COUNT = 7  # every hypothesis is tried on these, and those that match on more
CONFIRMED_MOVE_COUNTS = (30, 300)
MIN_USUAL_BETA = 0.45
LAGGED_LABELS = [("update_from_start",), ("delayed_gradient",)]  # these use the previous gradient
MIN_VARIATION = 250  # in tolerances: moves that vary less would match too many mistakes


class Match(NamedTuple):
    """A hypothesis that reproduces the moves. A lower `rank` is a simpler explanation."""

    rank: tuple[int, int]
    loop: LoopClassification
    rule: UpdateRule
    source: GradientSource
    is_conclusive: bool  # the moves vary enough to tell a mistake from another loop


def select_moves(trajectory: Trajectory, count: int) -> Moves:
    """Return the first `count` single steps. To confirm a match, add a sample of later ones."""
    steps = trajectory.run.steps
    indices = np.flatnonzero(np.diff(steps) == 1)
    if trajectory.has_batches:  # only the first batches are kept
        indices = indices[steps[indices] < max(trajectory.details.batches)]
    later = indices[sample_indices(len(indices))] if count > SCREENED_MOVE_COUNT else indices[:0]
    indices = np.union1d(indices[:count], later)
    return Moves(trajectory, indices, indices + 1)


def build_table(moves: Moves, sources: list[GradientSource]) -> GradientTable:
    """Evaluate `sources`, of which the first is the correct gradient, at each of `moves`."""
    points = list(zip(moves.steps.tolist(), moves.before, moves.deltas, strict=True))
    gradients = np.array([[each.compute_gradient(*point) for point in points] for each in sources])
    return GradientTable(moves, sources, gradients, gradients[0])


def match_single_steps(
    trajectory: Trajectory, sources: list[GradientSource], rules: Iterable[UpdateRule]
) -> LoopClassification | None:
    """Return the simplest of `sources` × `rules` that reproduces the moves, with those that tie."""
    first_moves = select_moves(trajectory, SCREENED_MOVE_COUNT)
    if len(first_moves) < 2:
        return None
    table = build_table(first_moves, sources)
    candidates = sorted((m for rule in rules for m in _fit_rule(table, rule)), key=lambda m: m.rank)
    windows = [select_moves(trajectory, count) for count in CONFIRMED_MOVE_COUNTS]

    def confirm(candidate: Match) -> Match | None:
        for moves in windows:
            matches = _fit_rule(build_table(moves, [sources[0], candidate.source]), candidate.rule)
            if not (match := next((m for m in matches if m.source is candidate.source), None)):
                return None
        return match

    best, labels = None, list[str]()
    for candidate in candidates:
        if best and not _is_tied(best, candidate.rank, candidate.loop, labels):
            continue
        if (match := confirm(candidate)) and match.is_conclusive:
            best = best or match._replace(rank=candidate.rank)
            labels += match.loop.labels
    if best:
        faulty_part = best.loop.faulty_part if len(labels) == 1 else None
        loop = replace(best.loop, labels=tuple(labels), faulty_part=faulty_part)
        # A variant wins over a mistake with as few settings, but only the caller can tell which.
        rivals = [
            each for each in candidates if each.loop.is_faulty and each.rank[0] <= best.rank[0]
        ]
        rivals = rivals if labels and not loop.is_faulty else []
        tied_mistakes = dict.fromkeys(each.loop.labels[0] for each in rivals if confirm(each))
        return replace(loop, tied_mistakes=tuple(tied_mistakes)[:2])
    for rank, loop, *_, is_conclusive in candidates:  # a schedule may begin later
        if loop.kind == "exact" and not loop.labels:
            return replace(loop, kind="changes_later")
        is_usual = not rank[0] and not loop.adaptive_rule
        if is_usual and loop.labels and not loop.is_faulty:
            return None  # a variant explains the first moves as well as any mistake
        if loop.is_faulty and is_conclusive and is_usual and loop.labels[0] in COMMON_LABELS:
            return loop
    return None


def _is_tied(
    best: Match, rank: tuple[int, int], loop: LoopClassification, labels: list[str]
) -> bool:
    """Return True if `loop` is another explanation that is worth giving beside `labels`."""
    is_new = bool(loop.labels) and loop.labels[0] not in labels and 0 < len(labels) < 3
    are_variants = best.loop.variant_cost is not None and loop.variant_cost is not None
    return is_new and (are_variants or (rank == best.rank and loop.is_faulty))


def solve_linear(
    target: np.ndarray, columns: Sequence[np.ndarray]
) -> tuple[list[np.ndarray], np.ndarray]:
    """Regress `target` on `columns` along the last axis; return the coefficients and residuals.

    Leading axes broadcast, so that one call fits many models. It uses Gram-Schmidt elimination.
    """
    if not columns:
        return [], target
    first, *others = columns
    weights = [np.vecdot(vector, first) / np.vecdot(first, first) for vector in (target, *others)]
    target, *others = (
        vector - weight[..., None] * first
        for vector, weight in zip((target, *others), weights, strict=True)
    )
    coefficients, residuals = solve_linear(target, others)
    leading = weights[0] - sum(c * w for c, w in zip(coefficients, weights[1:], strict=True))
    return [leading, *coefficients], residuals


def _fit_rule(table: GradientTable, rule: UpdateRule) -> Iterator[Match]:
    """Yield a match for each source whose regression leaves only rounding error."""
    labels, moves, trajectory = rule.source_labels, table.moves, table.moves.trajectory
    is_tried = [labels is None or source.label in labels for source in table.sources]
    if not any(is_tried):
        return
    sources = [source for source, tried in zip(table.sources, is_tried, strict=True) if tried]
    table = table._replace(sources=sources, gradients=table.gradients[is_tried])
    regression = rule.regress(table)
    is_partial = rule.loop.faulty_part is not None
    gradients = np.broadcast_to(
        table.correct if is_partial else table.gradients, table.gradients.shape
    )
    for index, settings, signal, variation in _fit_regression(moves, gradients, regression):
        is_resolved = signal > MIN_SIGNAL_TO_NOISE / 4
        if not (is_resolved and (loop := _build_loop(trajectory, rule, sources[index], settings))):
            continue
        if evidence := _weigh_evidence(moves, loop, len(settings), signal, variation):
            rank, is_conclusive = evidence
            yield Match(rank, loop, rule, sources[index], is_conclusive)


def _weigh_evidence(
    moves: Moves, loop: LoopClassification, setting_count: int, signal: float, variation: float
) -> tuple[tuple[int, int], bool] | None:
    """Return the rank of `loop` and whether it is conclusive, or None if it may be chance."""
    run = moves.trajectory.run
    usual_rates = list_usual_rates(run.lr, loop.batch_size or len(run.y))
    usual_rates += [rate * (1 - loop.beta) for rate in usual_rates]
    ignores_scale = loop.adaptive_rule is not None and loop.adaptive_rule.exponent == 0.5
    is_usual = is_close(loop.rate, *usual_rates[: 1 if ignores_scale else None])
    # The tolerance of an adaptive rule is wide already.
    varies = variation > (MIN_SIGNAL_TO_NOISE if loop.adaptive_rule else MIN_VARIATION)
    if round(loop.beta, 2) in USUAL_BETAS and not loop.labels:
        return (0, 0), True  # its beta must not make it lose to a mistake that ties
    # With more settings than the rate, some loop fits any smooth run. So lr must agree.
    # With equal curvatures every loop is geometric, which fits a mistake in the rule at some rate.
    is_geometric = (
        moves.trajectory.quadratic.condition_number < 1.01 and loop.labels in LAGGED_LABELS
    )
    is_plain = setting_count == 1 and not loop.adaptive_rule and not is_geometric
    has_evidence = is_usual or is_plain or (varies and (loop.adaptive_rule or loop.variant_cost))
    # The momentum term alone fits any moves that shrink geometrically.
    has_weak_gradient = loop.beta and not is_usual and signal < MIN_VARIATION
    if ((run.lr or is_geometric) and not has_evidence) or has_weak_gradient:
        return None
    free_count = len(moves) if loop.kind == "varying_rate" else setting_count - is_usual
    complexity = bool(loop.labels) + loop.is_faulty + bool(loop.rate < 0 or loop.faulty_part)
    # Many loops take equal steps, so a mistake needs a usual rate or moves that vary.
    is_distinctive = varies or (is_usual and not ignores_scale)
    return (free_count, complexity), is_distinctive or not loop.is_faulty


def _fit_regression(
    moves: Moves, gradients: np.ndarray, regression: Regression
) -> Iterator[tuple[int, dict[str, float], float, float]]:
    """Yield the index and coefficients of each source that fits to within rounding.

    With them come, in tolerances, the size of the weakest term and the variation of the moves.
    """
    target, columns, extra_tolerance = regression
    terms = [target, *columns.values()]
    is_recorded = ~np.isnan(np.stack([term for term in terms if term.ndim == 2])).any(axis=(0, 2))
    if np.sum(is_recorded) * target.shape[-1] <= len(columns):
        return
    weights = 1 / (moves.noise + extra_tolerance) * np.ones((len(gradients), 1, 1))

    def flatten(term: np.ndarray) -> np.ndarray:
        return np.asarray(term * weights).compress(is_recorded, axis=1).reshape(len(weights), -1)

    flat_target, *flat_columns = map(flatten, terms)
    coefficients, residuals = solve_linear(flat_target, flat_columns)
    # The rounding error of a gradient matters in proportion to the move that it causes.
    ratios = abs(columns["rate"]).max(axis=2) / abs(gradients).max(axis=2)
    rates = (
        abs(coefficients[0])
        * np.fmax(ratios[:, 0], np.fmin.reduce(ratios, axis=1))
        * np.isscalar(extra_tolerance)
    )
    tolerances = flatten(4 * moves.compute_tolerance(rates) + extra_tolerance)
    is_moving = abs(moves.deltas / moves.noise)[is_recorded].max(axis=0) > 10 * MIN_SIGNAL_TO_NOISE
    changes = moves.deltas - moves.deltas[moves.noise.max(axis=1).argmin()]
    for k in np.flatnonzero(np.all(abs(residuals) <= tolerances, axis=1)).tolist():
        settings = {name: float(each[k]) for name, each in zip(columns, coefficients, strict=True)}
        sizes = {
            name: np.max(abs(settings[name] * column[k]) / tolerances[k])
            for name, column in zip(columns, flat_columns, strict=True)
        }
        if sizes.get("weight", 1) < 1:
            continue  # the moves do not show a term that is lost in their rounding
        signal = sizes["rate"]
        # A parameter that clearly moves must not pass through a wide tolerance.
        lengths = (abs(flatten(moves.deltas)[k]) / tolerances[k]).reshape(-1, len(is_moving))
        signal = lengths.max(axis=0)[is_moving].min(initial=signal)
        variation = np.max(abs(flatten(changes)[k]) / tolerances[k])
        if k and not np.isscalar(extra_tolerance):  # the correct gradient must miss as clearly
            variation = np.fmin(variation, np.max(abs(residuals[0]) / tolerances[0]))
        yield k, settings, signal, variation


def _build_loop(
    trajectory: Trajectory, rule: UpdateRule, source: GradientSource, settings: dict[str, float]
) -> LoopClassification | None:
    """Return the loop with the fitted `settings`, or None if no real loop has them."""
    run, rate, beta = trajectory.run, settings["rate"], settings.get("beta", 0.0)
    labels = rule.loop.labels or ((source.label,) if source.label else ())
    weight, decay = (settings.get(name, 0.0) / rate for name in ("weight", "weight_decay"))
    if labels == ("ridge",) and weight < 0:
        # With one feature, predictions in the wrong rows also lower only the slope's curvature.
        labels = ("penalty_sign", "rows_mismatched")[: 2 if run.X.shape[1] <= 2 else 1]
        labels = labels[::-1] if trajectory.details.has_row_labels else labels
        weight, rule = -weight, replace(rule, build_data=None)
    if is_close(beta, 1 / len(run.y), 2 / len(run.y)) and beta < MIN_USUAL_BETA and not labels:
        labels = ("gradient_not_reset",)  # a total that is divided in place
    # A formula with abs or a square has either sign, depending on how the residual is defined.
    has_either_sign = source.is_mistake and len(settings) == 1 and rule.source_labels is None
    usual_rates = list_usual_rates(run.lr, len(run.y))
    is_scheduled_adaptive = rule.loop.kind == "varying_rate" and rule.loop.adaptive_rule
    is_valid = [
        rate > 0 or (has_either_sign and source.label != "sign_flipped"),
        "beta" not in settings or (MIN_USUAL_BETA if source.label else 0.005) < beta < 0.992,
        math.isclose(settings.get("lookahead", rate * beta), rate * beta, rel_tol=0.3),
        "weight" not in settings or weight > (-1 if labels == ("scaled_y",) else 0),
        "weight" not in settings or abs(weight) > 1e-9,
        # A term that cancels theta is a wrong update. Only a ridge in plain descent may exceed it.
        rate * weight < 0.99 or (rate * weight > 1.01 and labels == ("ridge",) and not beta),
        # Many loops fit rounded moves if they may add a term, so lr must confirm the rate.
        "weight" not in settings or not trajectory.rounding or is_close(rate, *usual_rates),
        not labels or len(np.unique(trajectory.thetas, axis=0)) > len(settings) + 3,
        # Where lr also multiplies the gradient, it is subtracted by an L1 penalty of weight 1.
        labels != ("rate_not_multiplied",) or not is_close(rate, *usual_rates),
        0 <= decay <= 0.2,
        # All adaptive rules move in similar directions, so the highest rate must be near lr.
        not is_scheduled_adaptive or 0.85 < rate / (run.lr or math.inf) < 1.01,
    ]
    optimizer = replace(rule.loop, rate=abs(rate), beta=beta).optimizer
    if not (all(is_valid) and trajectory.settings.optimizer in (None, optimizer)):
        return None
    X, y = source.batches[0]
    own_data = rule.build_data(weight) if rule.build_data else None
    if len(source.batches) == 1 and (X is not run.X or y is not run.y):
        own_data = X, y
    is_batched = len(source.batches) > 1
    return replace(
        rule.loop,
        rate=rate,
        labels=labels,
        beta=round(beta, 6),
        weight_decay=decay,
        batch_size=max(len(y) for _, y in source.batches[:3]) if is_batched else None,
        batches_are_random=is_batched and trajectory.has_batches,
        variant_cost=QuadraticCost(*own_data) if own_data else None,
    )
