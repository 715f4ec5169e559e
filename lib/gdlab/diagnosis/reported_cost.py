"""Check the cost that a loop reports against its parameters."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gdlab.diagnosis.loop_description import LoopClassification
from gdlab.diagnosis.trajectory import Trajectory, detect_decimal_rounding, sample_indices
from gdlab.mistakes import MISTAKES
from gdlab.theory import QuadraticCost, format_count, format_number

type Evaluation = list[tuple[np.ndarray, np.ndarray]]  # predictions and y, for each sampled record

# What each mistake in a cost does to the gradient, where the library differentiates that cost.
LOSS_MISTAKES: dict[str | None, str] = {
    "cost_broadcast": "broadcast",
    "cost_summed_first": "summed_too_soon",
    "cost_not_squared": "loss_not_squared",
}
CHECK_COST = (
    "check its formula, and that its predictions are `w * x + b`, in the shape of y and with no "
    "dropout or activation."
)


class CostCheck(NamedTuple):
    sentence: str = ""
    mistake: str | None = None
    is_negative: bool = False


def check_reported_cost(trajectory: Trajectory, loop: LoopClassification) -> CostCheck:
    """Return the convention that the reported costs follow, or the mistake in them."""
    run = trajectory.run
    costs = trajectory.details.reported_costs
    batches = trajectory.details.batches
    # Costs above 1e30 may overflow float32, and the first record has no theta before it.
    indices = [
        k for k in sample_indices(len(run.steps)) if abs(costs.get(run.steps[k], np.inf)) < 1e30
    ]
    indices = [k for k in indices if k and (run.steps[k] in batches or not batches)] or indices
    if not indices:
        return CostCheck()
    reported, evaluations = np.array([costs[run.steps[k]] for k in indices]), []
    for source in (
        [batches, {}] if batches else [{}]
    ):  # its batch or all rows, after or before the update
        rows = [source.get(run.steps[k], (run.X, run.y)) for k in indices]
        for lag in (0, 1) if indices[0] else (0,):
            evaluations.append(
                [(X @ run.thetas[k - lag], y) for k, (X, y) in zip(indices, rows, strict=True)]
            )
    rounding = detect_decimal_rounding(reported)
    precision = 10 * (trajectory.precision + trajectory.rounding)
    for evaluation in evaluations:
        for name, expected, power in _list_conventions(evaluation):
            noise = rounding + (precision**2 * np.mean(run.y**2)) ** power
            if np.all(abs(reported - expected) <= (1e-3 + precision) * abs(expected) + noise):
                if name == "times_m":
                    return _report_mistake(name, "In the reported cost: ")
                # A mistake can make a wrong cost equal to a convention, as broadcasting does.
                is_doubtful = "broadcast" in loop.labels
                return CostCheck("" if is_doubtful else f"The cost that you report is {name}.")
    if convention := _match_between_records(evaluations[-2:], reported):
        if convention == "times_m":
            return _report_mistake(convention, "In the reported cost: ")
        return CostCheck(f"The cost that you report is close to {convention}.")
    varies = len(reported) > 3 and np.ptp(reported) > 0.05 * abs(reported).max()
    is_resolved = abs(reported) > 1000 * rounding + max(precision, 1e-10) * abs(reported).max()
    for evaluation in evaluations if varies and is_resolved.sum() > 3 else []:
        # Where a true cost is nearly proportional too, a match shows nothing.
        true_ratios = np.array([reported / each[1] for each in _list_conventions(evaluation)])
        true_ratios = true_ratios[:, is_resolved]
        if np.any(np.ptp(true_ratios, axis=1) < 0.01 * true_ratios.min(axis=1)):
            break
        for mistake, ratios in _list_wrong_ratios(evaluation, reported):
            if mistake == "cost_one_row" and (loop.batch_size or loop.kind != "exact"):
                continue  # that may be the cost of the last batch
            resolved = ratios[..., is_resolved]
            if np.any(np.ptp(resolved, axis=-1) < 1e-3 * resolved.min(axis=-1)):
                return _report_mistake(mistake)
    if _is_accumulated(trajectory):
        return _report_mistake("cost_not_reset")
    if reported.min() < 0 and not trajectory.settings.has_other_loss:
        return CostCheck(
            "The cost that you report is negative at some steps, which a squared error never is. "
            "Unless it is another loss, compare its formula with `((prediction - y) ** 2).mean()`.",
            is_negative=True,
        )
    if not reported.any() and not rounding and trajectory.settings.library:
        return CostCheck(
            "The cost that you report is always 0, as a classification loss on one output is. Use "
            "the mean squared error."
        )
    if "ridge" in loop.labels and loop.variant_cost and not batches and not loop.batch_size:
        return _check_penalized_cost(trajectory, loop.variant_cost, np.array(indices), reported)
    if loop.labels:
        return CostCheck()  # it minimises another cost, and may well report that
    has_rows = batches or (not loop.batch_size and (loop.kind == "exact" or trajectory.is_affine))
    if trajectory.settings.library == "keras" and not has_rows:
        return CostCheck(
            "Keras reports a running mean of the batches' costs, which is not checked."
        )
    # Only an exact match shows that the records are one update apart.
    has_updates = loop.kind == "exact" and loop.stride == 1 and np.all(np.diff(run.steps[:3]) == 1)
    if not (has_rows and has_updates) and trajectory.settings.library != "sklearn":
        return CostCheck(
            "The cost that you report could not be matched to these records. It may belong to a "
            "batch, an epoch or an unrecorded step, or come from another formula."
        )
    for evaluation in evaluations if varies else []:
        ratios = reported / [np.mean((h - y) ** 2) for h, y in evaluation]
        if np.ptp(ratios) < 1e-3 * ratios.min():
            return CostCheck(
                f"The cost that you report is {format_number(ratios[0])} times the mean squared "
                "error. If you did not mean that factor, check what divides it."
            )
    h, y = evaluations[0][-1]
    return CostCheck(
        "The cost that you report fits no usual convention: at step "
        f"{format_count(run.steps[indices[-1]])} it is {format_number(reported[-1])}, and the "
        f"mean squared error is {format_number(np.mean((h - y) ** 2))}. Unless it includes a "
        f"penalty, or uses other data or another loss, {CHECK_COST}"
    )


def infer_loss_mistake(
    trajectory: Trajectory, loop: LoopClassification, cost_check: CostCheck
) -> LoopClassification:
    """Return `loop`, or the mistake that a wrong PyTorch loss implies, if the steps allow it."""
    mistake = LOSS_MISTAKES.get(cost_check.mistake)
    if cost_check.is_negative and loop.kind == "estimated" and not loop.labels:
        return LoopClassification("unknown")  # the estimate assumes the squared error
    if not (mistake and trajectory.settings.library == "pytorch"):
        return loop
    if loop.kind != "exact":
        return LoopClassification("estimated", labels=(mistake,))
    return replace(loop, labels=(mistake,)) if mistake in loop.labels else loop


def _check_penalized_cost(
    trajectory: Trajectory, cost: QuadraticCost, indices: np.ndarray, reported: np.ndarray
) -> CostCheck:
    """Say whether `reported` is proportional to `cost`, after or before each update."""
    tolerance = 1e-3 * reported + 2 * detect_decimal_rounding(reported)
    for lag in (0, 1):
        expected = cost.compute_costs(trajectory.run.thetas[indices - lag])
        if np.all(abs(reported - expected * reported[0] / expected[0]) <= tolerance):
            return CostCheck(
                "The cost that you report agrees with the one that these steps minimise."
            )
    return CostCheck(
        "The cost that you report could not be matched to the one that these steps minimise. "
        "It may take its residuals from before the update and its penalty from after. If not, "
        "check that the gradient has the derivative of that penalty, with the same factor."
    )


def _match_between_records(evaluations: list[Evaluation], reported: np.ndarray) -> str | None:
    """Return the convention of costs that are computed some updates before they are recorded."""
    for conventions in zip(*map(_list_conventions, evaluations), strict=True):
        name, values = conventions[0][0], np.array([each[1] for each in conventions])
        is_between = (reported > 0.999 * values.min(axis=0)) & (
            reported < 1.001 * values.max(axis=0)
        )
        # Where every cost is a multiple of the last, any convention may be near by chance.
        is_narrow = np.any(values.max(axis=0) < 1.5 * values.min(axis=0))
        if is_between.all() and is_narrow and abs(reported / values - 1).min() < 0.05:
            return str(name)
    return None


def _is_accumulated(trajectory: Trajectory) -> bool:
    """Return True if the reported cost rises at each record, in proportion to the true cost."""
    run, costs = trajectory.run, trajectory.details.reported_costs
    indices = np.flatnonzero(np.isin(run.steps, list(costs)))[2:]
    increments = np.diff([costs[step] for step in run.steps[indices]])
    if len(increments) < 6 or increments.min() <= 0 or run.costs[-1] > run.costs[0] / 2:
        return False
    true_costs = run.costs.take(indices[1:])
    parts = np.array_split(increments / true_costs, 3)
    ratios = [float(np.median(part)) for part in parts]
    return bool(max(ratios) < 1.5 * min(ratios))


def _report_mistake(mistake: str, lead: str = "") -> CostCheck:
    return CostCheck(f"{lead}{MISTAKES[mistake].description} {MISTAKES[mistake].remedy}", mistake)


def _list_conventions(evaluation: Evaluation) -> list[tuple[str, np.ndarray, float]]:
    """Return each convention's name, its values, and their degree in the squared error."""
    counts = np.array([len(y) for _, y in evaluation])
    squared = np.array([np.mean((h - y) ** 2) for h, y in evaluation])
    return [
        ("half the mean squared error, as in this course", squared / 2, 1),
        ("the mean squared error", squared, 1),
        ("the sum of squared residuals", squared * counts, 1),
        ("half the sum of squared residuals", squared * counts / 2, 1),
        ("the root mean squared error", np.sqrt(squared), 0.5),
        ("the norm of the residuals", np.sqrt(squared * counts), 0.5),
        ("the mean absolute error", np.array([np.mean(abs(h - y)) for h, y in evaluation]), 0.5),
        ("times_m", squared * counts**2 / 2, 1),
    ]


def _list_wrong_ratios(
    evaluation: Evaluation, reported: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each mistake, and the reported costs over its costs. A constant ratio is a match."""
    row_count = min(len(y) for _, y in evaluation)
    for mistake in MISTAKES.values() if row_count > 1 else ():
        for model in mistake.costs:
            yield mistake.id, reported / [model(h, y) for h, y in evaluation]
    # With one parameter or an exact fit, one row's error can be proportional to the mean's.
    squares = np.array([(h - y)[-row_count:] ** 2 for h, y in evaluation]).T
    ratios = squares / squares.mean(axis=0)
    yield "cost_one_row", reported / squares[np.ptp(ratios, axis=1) > 0.01 * ratios.max(axis=1)]
