"""Find the loop that made a run.

The table of hypotheses is `gradient_models` × `update_rules`. `single_step`, `multi_step` and
`iteration` test it exactly. Where none matches, `mistake_patterns` and `shuffled` say what can
still be seen.
"""

from dataclasses import replace

import numpy as np

import gd
from gdlab.diagnosis import mistake_patterns, momentum, multi_step, shuffled, trends
from gdlab.diagnosis.endpoint import match_other_minimum
from gdlab.diagnosis.gradient_models import AUTOGRAD_MISTAKES, list_schedules, list_sources
from gdlab.diagnosis.iteration import match_by_iteration
from gdlab.diagnosis.loop_description import (
    LoopClassification,
    get_conventions,
    is_close,
    list_usual_rates,
)
from gdlab.diagnosis.single_step import match_single_steps
from gdlab.diagnosis.trajectory import LoopDetails, Trajectory, WatchedRun
from gdlab.diagnosis.update_rules import list_rules


def classify_loop(trajectory: Trajectory) -> LoopClassification:
    """Return the simplest loop that reproduces the run. Correct loops come before mistakes."""
    run, settings = trajectory.run, trajectory.settings
    if not trajectory.quadratic.rank or (run.blew_up and len(run.steps) == 1):
        return LoopClassification("unknown")
    if run.lr and (run.beta or run.decay or run.batch_size):  # gdlab.optimizers declares its method
        loop = LoopClassification(rate=run.lr, beta=run.beta, decay=run.decay)
        if (
            run.decay
            or run.batch_size
            or len(run.steps) < 4
            or momentum.matches_path(trajectory, loop)
        ):
            return replace(loop, batch_size=run.batch_size, batches_are_random=True)
    # One watched record cannot show the convention, but a run of `gd.descend` has this course's.
    has_convention = len(run.steps) > 1 or not isinstance(run, WatchedRun)
    if run.lr and run.steps[0] == 0 and has_convention and multi_step.is_course_descent(trajectory):
        return LoopClassification(rate=run.lr)
    # Copies of one model are new objects too, but their cost falls.
    has_progress = (
        settings.library != "sklearn" and np.median(run.costs) < 0.3 * run.costs[:2].min()
    )
    if trajectory.details.has_restarted and not has_progress and len(run.steps) > 5:
        return LoopClassification(labels=("not_carried_on",))
    if len(run.steps) == 1:
        return LoopClassification("single_record")
    stopped = mistake_patterns.match_stationary(trajectory)
    if stopped := stopped or mistake_patterns.match_rounded(trajectory):
        return stopped
    if not trajectory.spans.resolved_count:
        return LoopClassification("unknown")
    if len(indices := mistake_patterns.list_update_indices(trajectory)):
        return _classify_sparse_updates(trajectory, indices)
    loop = mistake_patterns.match_batch_mistakes(trajectory, _search_hypotheses(trajectory))
    loop = _check_rate(trajectory, loop)
    is_explained = loop.labels and loop.kind == "exact"
    if (settings.has_penalty or settings.has_other_loss) and not is_explained:
        label = "other_loss" if settings.has_other_loss else "penalty"
        return LoopClassification("unknown", labels=(label,))
    if settings.other_layers and loop.kind != "exact":
        return LoopClassification("unknown", labels=("other_layers",))
    possible = [each for each in loop.labels if each in {"never_updated", *AUTOGRAD_MISTAKES}]
    if settings.library and possible:
        return replace(loop, labels=tuple(possible))
    # While every residual has one sign, abs takes the steps of a flipped sign.
    has_one_sign = trends.has_one_residual_sign(trajectory)
    if loop.labels == ("sign_flipped",) and has_one_sign and not settings.library:
        return replace(loop, labels=("sign_flipped", "absolute_residual"))
    return loop


def _classify_sparse_updates(trajectory: Trajectory, indices: np.ndarray) -> LoopClassification:
    """Blame the updates at `indices` only if each uses one batch, so that the others are lost."""
    run, batches = trajectory.run, trajectory.details.batches
    updates = gd.record(run.X, run.y, run.thetas[[0, *indices]])
    lags = (0, 1) if trajectory.has_batches else ()  # the watcher comes after or before the update
    for lag in lags:
        steps = enumerate(run.steps[indices] - lag, 1)
        last_batches = {k: batches[step] for k, step in steps if step in batches}
        details = LoopDetails(settings=trajectory.details.settings, batches=last_batches)
        sparse = Trajectory(WatchedRun(**vars(updates), details=details))
        sources = list_sources(sparse, next(list_schedules(sparse)), common_only=True)
        loop = match_single_steps(sparse, sources, list_rules(sparse, common_only=True))
        if loop and loop.batch_size:
            return LoopClassification(labels=("update_skipped",))
    return LoopClassification("unknown", labels=("sparse_updates",))


def _search_hypotheses(trajectory: Trajectory) -> LoopClassification:
    if declared := _classify_sgd_regressor(trajectory):
        return (
            mistake_patterns.match_signature(trajectory, declared.rate * declared.stride)
            or declared
        )
    spans, optimizer = trajectory.spans, trajectory.settings.optimizer
    is_affine = trajectory.is_affine and optimizer in (None, "gradient_descent")
    needs_path = spans.resolved_count > 3 and (spans.step_counts[0] > 1 or trajectory.rounding)
    needs_path = needs_path and optimizer in (None, "momentum")
    loop = (
        (is_affine and _match_descent(trajectory))
        or (needs_path and momentum.match_usual_settings(trajectory))
        or (is_affine and not trajectory.run.lr and multi_step.match_epochs(trajectory))
        or (not trajectory.has_batches and _match_rows(trajectory))
        or _match_table(trajectory)
        or (is_affine and multi_step.match_mistakes(trajectory))
        or (optimizer in (None, "gradient_descent") and match_by_iteration(trajectory))
    )
    # Wrongly paired rows also add a constant to the gradient.
    if loop and loop.labels == ("lasso",):
        pattern = mistake_patterns.match_by_parameter(trajectory)
        loop = pattern if pattern and "rows_mismatched" in pattern.labels else loop
    if loop and not (loop.labels and mistake_patterns.has_frozen_parameter(trajectory)):
        return loop
    if loop and loop.is_faulty:  # another mistake can make a parameter's gradient zero
        labels = dict.fromkeys([*mistake_patterns.list_frozen_causes(trajectory), *loop.labels])
        return replace(loop, labels=tuple(labels)[:3], faulty_part=None)
    variant = match_other_minimum(trajectory) if is_affine and not loop else None
    if variant and variant.labels == ("ridge",):
        return variant
    signature = mistake_patterns.match_signature(trajectory)
    by_parameter = None if loop else mistake_patterns.match_by_parameter(trajectory)
    # A parameter that follows its gradient exactly is better evidence than the shape of the run.
    if by_parameter and by_parameter.is_faulty and signature and signature.kind == "estimated":
        return by_parameter
    if variant and not (signature or (by_parameter and "rows_mismatched" in by_parameter.labels)):
        return variant
    loop = signature or loop or by_parameter or shuffled.match_on_average(trajectory)
    return loop or LoopClassification("unknown")


def _classify_sgd_regressor(trajectory: Trajectory) -> LoopClassification | None:
    """Return the loop that scikit-learn declares: shuffled single rows at a known rate."""
    run, update_count = trajectory.run, trajectory.settings.update_count
    if not (run.lr and update_count):
        return None
    factor = np.mean(np.linspace(1, update_count, 1000) ** -trajectory.settings.rate_exponent)
    loop = LoopClassification(
        "estimated", run.lr * factor, max(1, round(update_count / run.steps[-1]))
    )
    return replace(loop, batch_size=1, batches_are_random=True, peak_rate_factor=1 / factor)


def _match_descent(trajectory: Trajectory) -> LoopClassification | None:
    """Match plain descent in any convention, or a mistake that changes only its rate."""
    run = trajectory.run
    usual_rates = list_usual_rates(run.lr, len(run.y))
    usual_loops = multi_step.match_descent(trajectory, usual_rates) if usual_rates else []
    if run.lr and not usual_loops and (epochs := multi_step.match_epochs(trajectory)):
        return epochs  # at a usual rate, so likelier than descent at another
    if not (loops := usual_loops or multi_step.match_descent(trajectory, [])):
        return None
    is_isotropic = trajectory.quadratic.condition_number < 1.01
    if (rate := -min(loop.rate for loop in loops)) > 0:  # the steps go uphill
        # Too high a rate, seen at every second step, also climbs on one side, but much faster.
        is_ambiguous = len(loops) > 1 or (is_isotropic and trajectory.may_be_thinned)
        is_slow = not run.lr and rate < trajectory.quadratic.max_stable_lr / (
            10 if len(loops) > 1 else 2
        )
        if is_close(rate, *usual_rates) or is_slow or not is_ambiguous:
            return LoopClassification(rate=rate, labels=("sign_flipped",))
        return LoopClassification("unknown")
    # A stride of 1 agrees with the run's step numbers, so it is preferred.
    loop, *others = [each for each in loops if each.stride == 1] or loops
    if others or (run.lr and not usual_loops and loop.stride > 1):
        return LoopClassification("similar", max(each.rate * each.stride for each in loops))
    return replace(loop, stride_is_assumed=len(loops) > 1)


def _check_rate(trajectory: Trajectory, loop: LoopClassification) -> LoopClassification:
    """Compare the rate of a correct loop with lr: name a wrong factor, or doubt the stride."""
    run, size = trajectory.run, loop.batch_size or len(trajectory.run.y)
    if loop.kind != "exact" or loop.labels or loop.adaptive_rule:
        return loop
    usual_rates = list_usual_rates(run.lr, size)
    # A loop may average its velocity, or divide a batch's sum by the number of all rows.
    if is_close(loop.rate, *np.outer(usual_rates, [1, 1 - loop.beta, size / len(run.y)]).ravel()):
        return loop
    if run.lr and not loop.beta and size > 1 and trajectory.spans.resolved_count > 2:
        labels = _list_wrong_factors(loop.rate, run.lr, size, run.X.shape[1])
        is_possible = not trajectory.settings.library or labels == ("mean_twice",)
        if labels and is_possible:
            loop = replace(loop, labels=labels, has_wrong_factor=True)
    # With equal curvatures, a longer stride is the same as other settings.
    may_have_stride = trajectory.quadratic.condition_number < 1.01 and trajectory.may_be_thinned
    return (
        replace(loop, stride_is_assumed=True) if may_have_stride and not loop.batch_size else loop
    )


def _list_wrong_factors(rate: float, lr: float, m: int, d: int) -> tuple[str, ...]:
    """Return the mistakes that would turn `lr` into `rate`."""
    scales = get_conventions(m).values()
    rates = {
        "mean_twice": [lr / m, 2 * lr / m, lr / (2 * m)],
        "rate_unused": list(scales),
        "times_m": [lr * m**2, 2 * lr * m**2, lr * m**2 / 2],
        "divided_by_columns": [
            k * lr * m / count for k in (1, 2) for count in (d, d - 1) if count > 1
        ],
        "rate_twice": [lr**2 * scale for scale in scales],
    }
    return tuple(mistake for mistake in rates if is_close(rate, *rates[mistake]))[:3]


def _match_rows(trajectory: Trajectory) -> LoopClassification | None:
    """Match batches of consecutive rows. A fixed row may tie with a mistake on all rows."""
    loop = shuffled.match_consecutive_rows(trajectory)
    if loop and loop.is_faulty and (other := _match_table(trajectory)) and other.is_faulty:
        return replace(loop, labels=tuple(dict.fromkeys([*other.labels[:2], *loop.labels])))
    return loop


def _match_table(trajectory: Trajectory) -> LoopClassification | None:
    """Try every hypothesis on the likeliest schedule, and then the common ones on the others."""
    likeliest, *others = list_schedules(trajectory)
    for schedules, common_only in ([likeliest], False), (others, True):
        sources = [
            each for rows in schedules for each in list_sources(trajectory, rows, common_only)
        ]
        rules = list_rules(trajectory, common_only)
        if sources and (loop := match_single_steps(trajectory, sources, rules)):
            # Rounded single steps cannot tell descent from a slight mistake. The whole path can.
            is_near_correct = loop.labels[:1] in [(), ("sequential",), ("off_by_one",)]
            is_plain = loop.optimizer == "gradient_descent" and not loop.batch_size
            is_ambiguous = (
                is_near_correct and is_plain and loop.kind == "exact" and trajectory.rounding
            )
            return None if is_ambiguous else loop
    return None
