"""The sentences of a verdict. They state what `classification` and `convergence` computed."""

import numpy as np

from gdlab.diagnosis import trends
from gdlab.diagnosis.advice_messages import AdviceWriter
from gdlab.diagnosis.assessment import Assessment
from gdlab.diagnosis.loop_description import (
    LoopClassification,
)
from gdlab.diagnosis.loop_messages import LoopWriter
from gdlab.diagnosis.trajectory import MIN_SIGNAL_TO_NOISE, Trajectory, WatchedRun
from gdlab.theory import QuadraticCost, format_number, pluralize_count

INTERCEPT_REMEDIES: dict[str | None, str] = {
    "pytorch": "Use `bias=True`.",
    "keras": "Use `use_bias=True`.",
    "sklearn": "Use `fit_intercept=True`.",
}


def compose_sentences(
    trajectory: Trajectory, loop: LoopClassification, assessment: Assessment, cost_sentence: str
) -> tuple[str, ...]:
    """Return the status, the loop, the advice, the reported cost and any notes, in that order."""
    writer = LoopWriter(trajectory, loop, assessment)
    sentences = [
        f"{assessment.status.capitalize()}. {_describe_distance(trajectory, loop, assessment)}",
        _describe_zero_column(trajectory),
        *writer.describe_loop(),
        _describe_row_labels(trajectory, loop, assessment),
        writer.list_missing_inputs(),
        *AdviceWriter(writer).compose_sentences(),
        cost_sentence,
        *_list_notes(trajectory, loop, assessment),
    ]
    return tuple(sentence for sentence in sentences if sentence)


def _describe_distance(
    trajectory: Trajectory, loop: LoopClassification, assessment: Assessment
) -> str:
    run, quadratic = trajectory.run, trajectory.quadratic
    if run.blew_up and len(run.steps) == 1 and not (run.steps[0] and np.isfinite(run.costs[0])):
        return "At the first recorded step the numbers were already too large to record, or NaN."
    noun = "step"
    # A move or two that overflow cannot show how many updates each holds.
    is_unclear = run.blew_up and run.steps[-1] < 4 and isinstance(run, WatchedRun)
    if loop.stride > 1:
        noun = "epoch" if loop.kind == "exact" and loop.batch_size else "recorded step"
    elif is_unclear or (trajectory.may_be_thinned and (loop.kind != "exact" or loop.is_faulty)):
        noun = "recorded step"
    when = f"After {pluralize_count(run.steps[-1], noun)}"
    if loop.kind == "single_record":
        when = "In the only record,"
    if run.blew_up:
        return f"{when} the numbers became too large to record, or NaN."
    if assessment.status == "converged":
        return f"{when} every parameter is within 0.1% of least squares."
    if trajectory.is_within_tolerance:
        return f"{when} it is close to least squares, but it has not settled there."
    errors = quadratic.compute_relative_errors(run.theta - quadratic.minimizer)
    worst = int(errors.argmax())
    if loop.labels == ("uneven_factor",) and errors[0] > 0.5:
        worst = 0
    if loop.labels[:1] == ("never_updated",):
        worst = int(np.ptp(run.thetas, axis=0).argmin())
    name = trajectory.parameter_names[worst]
    state = f"{when} {name} is {format_number(run.theta[worst])}"
    off = f"{format_number(100 * errors[worst], 3)}% off" if errors[worst] < 9 else "far off"
    off = off.replace("0.1%", "just over 0.1%") if off.startswith("0.1%") else off
    if not quadratic.is_full_rank:
        nearest = run.theta - quadratic.compute_errors(run.theta) @ quadratic.eigenvectors
        value = format_number(nearest[worst])
        return f"{state}, and the nearest least-squares answer has {value}."
    if quadratic.is_zero[worst]:
        return f"{state}, and least squares gives 0."
    return f"{state}, {off} least squares ({format_number(quadratic.minimizer[worst])})."


def _describe_zero_column(trajectory: Trajectory) -> str:
    if trajectory.run.X.any(axis=0).all() or not _needs_intercept(trajectory):
        return ""
    return (
        "A column of X is all zeros, and there is no intercept. Centring a column of ones does "
        "that: scale the features first, and then add the ones. Fix that before the rest."
    )


def _describe_row_labels(
    trajectory: Trajectory, loop: LoopClassification, assessment: Assessment
) -> str:
    is_unexplained = loop.kind not in ("exact", "single_record") and not loop.labels
    may_be_misaligned = trajectory.details.has_row_labels and not trajectory.settings.library
    if not (is_unexplained and may_be_misaligned) or assessment.status == "converged":
        return ""
    return (
        "The data has a pandas index that is not 0, 1, 2… pandas pairs rows by that index, not "
        "by position. To rule that out, convert x and y with `.to_numpy()` before the loop."
    )


def _list_notes(
    trajectory: Trajectory, loop: LoopClassification, assessment: Assessment
) -> list[str]:
    run, library, notes = trajectory.run, trajectory.settings.library, []
    if assessment.steps_left and trends.detect_stopping_test(trajectory):
        notes.append(
            "The run ends just where a usual stopping test would end it. If the loop has such "
            "a test, make its tolerance much smaller."
        )
    if loop.is_faulty and isinstance(run, WatchedRun):
        notes.append("After a fix, check again: it may need another rate, or more steps.")
    if loop.stride_is_assumed and (assessment.status != "converged" or run.lr):
        notes.append(
            "This assumes that every step was recorded. If not, give the step numbers: step= "
            "in a watched loop, or steps= in gd.record."
        )
    if assessment.advice and _may_hide_batches(trajectory, loop):
        notes.append(
            "This assumes that each step uses all rows. At so low a rate, an epoch of batches "
            "looks the same, and needs a lower rate: if the loop has batches, record every update "
            "with batch=."
        )
    if not trajectory.quadratic.is_full_rank:
        notes.append("The answer is not unique: some column adds nothing to the others.")
    if _needs_intercept(trajectory):
        remedy = "Add a parameter for it, or a column of ones to X with gd.add_intercept(x)."
        notes.append(
            "The model has no intercept, so its line passes through the origin. A line with "
            f"one fits this data clearly better. {INTERCEPT_REMEDIES.get(library, remedy)}"
        )
    return notes


def _may_hide_batches(trajectory: Trajectory, loop: LoopClassification) -> bool:
    """Return True if a move holds many updates, and the order of their rows is lost in rounding.

    That order changes a move by about the rate times the curvature, relative to its length.
    """
    spans = trajectory.spans
    if loop.batch_size or not len(spans) or loop.stride * spans.step_counts[0] == 1:
        return False
    effect = loop.rate * trajectory.quadratic.curvatures[0] * spans.lengths[0]
    return bool(effect < MIN_SIGNAL_TO_NOISE * spans.noise[0].max())


def _needs_intercept(trajectory: Trajectory) -> bool:
    """Return True if the model has no intercept, and one would be significant (t > 5)."""
    run, cost = trajectory.run, trajectory.quadratic.min_cost
    if trajectory.has_intercept or cost <= 1e-10 * np.mean(run.y**2):
        return False
    extended = QuadraticCost(np.column_stack([np.ones(len(run.y)), run.X]), run.y)
    return bool((cost - extended.min_cost) * (len(run.y) - extended.rank) > 25 * extended.min_cost)
