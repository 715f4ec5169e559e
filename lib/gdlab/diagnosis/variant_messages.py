"""The sentences that describe a variant: a valid loop on another cost, or on other data."""

from gdlab.diagnosis.assessment import Status
from gdlab.diagnosis.loop_description import LoopClassification
from gdlab.diagnosis.trajectory import Trajectory
from gdlab.theory import QuadraticCost, format_number

VARIANTS = {  # each follows the name of the method
    "ridge": "with a ridge penalty (weight decay)",
    "scaled_y": "on a rescaled y",
    "scaled_x": "on rescaled features",
    "scaled_x_and_y": "on rescaled features and a rescaled y",
    "other_y": "with a constant added to the gradient",
    "first_rows": "on the first rows only, as in a training set",
    "some_rows": "on only some of the rows, as in a training set",
    "absolute_error": "on the mean absolute error",
    "huber": "on the Huber loss",
    "root_error": "on the root mean squared error",
    "clipped": "with a clipped gradient",
    "lasso": "with an L1 penalty, as in the lasso or the elastic net",
    "penalty": "a penalty",  # these two are declared by a library's model
    "other_loss": "a loss other than the squared error",
}
OTHER_MINIMUM = (
    "Least squares is the minimum of the squared error alone, so this loop may end elsewhere. If "
    "you did not mean that, use the mean squared error as the whole loss, and choose the rate "
    "again."
)
ADDED_CONSTANT_CAUSES = (
    "A one-sided numerical gradient adds a small constant, and an L1 penalty a larger one. If the "
    "loop has neither, check the gradient's parentheses, and that its y is the y given here: not "
    "rounded, rescaled or reordered."
)
PENALTY_REMEDIES: dict[str | None, str] = {
    "keras": "If you did not mean that, remove the `kernel_regularizer`.",
    "sklearn": "Its weight is `alpha`, which is not the rate. If you want none, set `alpha=0`.",
}


def describe_variant(
    trajectory: Trajectory, loop: LoopClassification, method: str, status: Status
) -> str:
    """Describe a loop whose update rule is named `method`, and where its own minimum is."""
    own, library, quadratic = loop.variant_cost, trajectory.settings.library, trajectory.quadratic
    if loop.labels == ("sparse_updates",):
        return (
            "The parameters change only once in several records. That is valid if the "
            "gradients are accumulated in between. If you did not mean it, check the "
            "indentation of the update, and any `if` above it. To have the steps checked, call "
            "the watcher once after each update."
        )
    if loop.labels == ("other_layers",):
        return (
            f"The model has a {trajectory.settings.other_layers[0]} layer, which changes "
            "the inputs or the predictions, so its weights need not reach least squares on "
            "this x and y. To have its steps checked, remove that layer, and scale x yourself."
        )
    text = f"These steps match {method} " if loop.rate > 0 else "The model has "
    text += ", or ".join(VARIANTS[variant] for variant in loop.labels)
    text += ": here both take the same steps." if len(loop.labels) > 1 else "."
    if "scaled_y" in loop.labels:
        text += " Missing parentheses, as in `2 * prediction - y`, also rescale y."
    if {"clipped", "root_error"} & {*loop.labels}:  # these keep the minimum
        return text
    if loop.labels == ("lasso",):
        text += (
            " If the loop has no such penalty, something else adds a constant to its gradient, "
            "such as a one-sided numerical gradient, or wrongly paired rows of x and y."
        )
    if loop.labels == ("penalty",) and library in PENALTY_REMEDIES:
        return f"{text} It moves the minimum from least squares. {PENALTY_REMEDIES[library]}"
    if own is None:
        return f"{text} {OTHER_MINIMUM}"
    errors = quadratic.compute_relative_errors(own.minimizer - quadratic.minimizer)
    shift, name = errors.max(), trajectory.parameter_names[errors.argmax()]
    amount = f"{format_number(100 * shift, 3)}%" if shift < 9 else "far"
    text += f" At its own minimum, {name} is {amount} from least squares on the x and y given."
    if shift < trajectory.distance / 10 and status == "unfinished":
        text += " That explains little of the distance."
    if loop.labels == ("other_y",):
        return f"{text} {ADDED_CONSTANT_CAUSES}"
    if loop.labels == ("ridge",):
        weight = _describe_penalty(trajectory, loop, own)
        return f"{text} A smaller penalty would move it closer.{weight}"
    if loop.labels in [("first_rows",), ("some_rows",)]:
        return (
            f"{text} It uses {len(own.y):,} of the {len(trajectory.run.y):,} rows. If you meant "
            "all, check the loop's range and its slices. If not, give only those rows as x and y."
        )
    return f"{text} To be judged on its own data, give x and y exactly as the loop uses them."


def _describe_penalty(trajectory: Trajectory, loop: LoopClassification, own: QuadraticCost) -> str:
    """Give the measured weight of a ridge penalty, for the caller to compare with theirs."""
    if not trajectory.run.lr or loop.beta:  # some loops multiply the gradient by 1 − beta
        return ""
    weights = own.column_scales**2 - trajectory.quadratic.column_scales**2
    weight = weights.max() * loop.rate / trajectory.run.lr
    return (
        f" Its term in the gradient is {format_number(weight, 3)} times the parameter. If you "
        "meant another number, check the penalty's factor."
    )
