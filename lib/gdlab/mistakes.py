"""The catalogue of mistakes: the id, description and executable models of each.

`check` and `diagnose` both name mistakes by these ids, and saved notebooks hold them. A model
computes what code with the mistake computes. A mistake has one model for each way of writing it.
`diagnose` tries every model, and on guessed batches or large data only the common mistakes, which
`diagnosis/gradient_models.py` lists.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "MISTAKES",
    "GradientModel",
    "LoopModel",
    "Mistake",
    "StepModel",
    "UpdateModel",
    "build_gradient_models",
    "compute_gradient",
]

type Array = NDArray[np.float64]
type CostModel = Callable[[Array, Array], float]  # predictions, y -> cost
type GradientModel = Callable[[Array, Array, Array], Array]  # X, y, theta -> gradient
type StepModel = Callable[[Array, Array, Array, float], Array]  # X, y, theta, lr -> theta
# theta, gradient, lr -> (base, direction), where the new theta is base - rate * direction
type UpdateModel = Callable[[Array, Array, float], tuple[Array, Array]]
type LoopModel = Callable[[Array, Array, Array, float, int], list[Array]]  # ..., n_iter -> thetas


@dataclass(frozen=True)
class Mistake:
    """One entry of the catalogue.

    Attributes:
        id: The name in verdicts and saved records.
        description: One sentence that holds wherever the mistake is made.
        remedy: What to change in a training loop. Empty if `diagnose` never names the mistake.
        pytorch_remedy: The same in PyTorch's terms, where they differ.
        may_be_intended: True if a valid method takes the same steps.
        needs_intercept: True if the models assume ones in column 0 of X, and a feature.
        is_constant_factor: True if the gradient is a multiple of the correct one.
        gradients, updates, steps, loops, costs: The models. They do not validate their arguments.
    """

    id: str
    description: str
    remedy: str = ""
    pytorch_remedy: str = ""
    may_be_intended: bool = False
    needs_intercept: bool = False
    is_constant_factor: bool = False
    gradients: tuple[GradientModel, ...] = ()
    updates: tuple[UpdateModel, ...] = ()
    steps: tuple[StepModel, ...] = ()
    loops: tuple[LoopModel, ...] = ()
    costs: tuple[CostModel, ...] = ()


def compute_gradient(X: Array, y: Array, theta: Array) -> Array:
    """Return the correct gradient without validation, so that overflow propagates as NaN."""
    return np.asarray(X.T @ (X @ theta - y) / len(y))


def build_gradient_models(
    *formulas: Callable[[Array, Array, int], Array],
) -> tuple[GradientModel, ...]:
    """Convert formulas in (X, residuals, row count) to functions of (X, y, theta)."""

    def build(formula: Callable[[Array, Array, int], Array]) -> GradientModel:
        return lambda X, y, theta: formula(X, X @ theta - y, len(y))

    return tuple(map(build, formulas))


def _build_residual_models(*formulas: GradientModel) -> tuple[GradientModel, ...]:
    """Apply the correct gradient formula to the wrong residuals that `formulas` return."""

    def build(formula: GradientModel) -> GradientModel:
        return lambda X, y, theta: X.T @ formula(X, y, theta) / len(y)

    return tuple(map(build, formulas))


def _rank_rows(X: Array) -> NDArray[np.intp]:
    """Return the index that each row would have if X were sorted by its last column."""
    return X[:, -1].argsort().argsort()


def _replace_features(multiplier: Array, r: Array, d: int) -> Array:
    """Return a gradient in which `multiplier` replaces x in every slope's entry."""
    return np.append(r.mean(), np.full(d - 1, np.mean(multiplier * r)))


def _average_features(X: Array) -> Array:
    return np.asarray(X[:, 1:].sum(axis=1) / max(X.shape[1] - 1, 1))


def _differentiate_activation(
    activate: Callable[[Array], Array],
    slope: Callable[[Array], Array],
    X: Array,
    y: Array,
    theta: Array,
) -> Array:
    """Return the gradient for the outputs `activate(Xθ)`, whose derivative is `slope(outputs)`."""
    outputs = activate(X @ theta)
    return np.asarray(X.T @ ((outputs - y) * slope(outputs)) / len(y))


def _take_step(X: Array, y: Array, theta: Array, lr: float) -> Array:
    return theta - lr * compute_gradient(X, y, theta)


def _update_sequentially(X: Array, y: Array, theta: Array, lr: float, order: int = 1) -> Array:
    theta = theta.astype(float)
    for j in range(len(theta))[::order]:
        theta[j] -= lr * compute_gradient(X, y, theta)[j]
    return theta


def _step_from_new_intercept(X: Array, y: Array, theta: Array, lr: float) -> Array:
    return _take_step(X, y, np.append(_take_step(X, y, theta, lr)[0], theta[1:]), lr)


def _update_slopes_last(X: Array, y: Array, theta: Array, lr: float) -> Array:
    return np.append(_take_step(X, y, theta, lr)[0], _step_from_new_intercept(X, y, theta, lr)[1:])


def _update_per_row(X: Array, y: Array, theta: Array, lr: float) -> Array:
    for row, target in zip(X, y, strict=True):
        theta = theta - lr * row * (row @ theta - target)
    return theta


def _update_inside_sum(X: Array, y: Array, theta: Array, lr: float) -> Array:
    total = np.zeros(len(theta))
    for row, target in zip(X, y, strict=True):
        total = total + row * (row @ theta - target) / len(y)
        theta = theta - lr * total
    return theta


def _update_intercept_twice(X: Array, y: Array, theta: Array, lr: float, recompute: bool) -> Array:
    updated = _take_step(X, y, theta, lr)
    updated[0] -= lr * compute_gradient(X, y, updated if recompute else theta)[0]
    return updated


def _accumulate_gradients(
    X: Array, y: Array, theta: Array, lr: float, n_iter: int, divide_in_place: bool = False
) -> list[Array]:
    thetas, total = [theta], np.zeros(len(theta))
    for _ in range(n_iter):
        total = total / (len(y) if divide_in_place else 1) + compute_gradient(X, y, thetas[-1])
        thetas.append(thetas[-1] - lr * total)
    return thetas


def _reuse_first_gradient(X: Array, y: Array, theta: Array, lr: float, n_iter: int) -> list[Array]:
    gradient = compute_gradient(X, y, theta)
    return [theta - k * lr * gradient for k in range(n_iter + 1)]


_PRODUCTS_OF_SUMS = build_gradient_models(
    lambda X, r, m: X.mean(axis=0) * r.mean(),
    lambda X, r, m: X.mean(axis=0) * r.sum(),
    lambda X, r, m: np.append(r.mean(), X[:, 1:].mean(axis=0) * r.sum()),
)

# Where several mistakes take the same steps, `diagnose` lists them in this order.
_DESCENT_MISTAKES = (
    Mistake(
        "sign_flipped",
        "The sign is flipped.",
        "The parameters move uphill: check the sign in the update, and the order of the "
        "subtraction in the residuals.",
        "The parameters move uphill: check for a minus sign on the loss, `maximize=True`, or `+=` "
        "in a manual update.",
        gradients=build_gradient_models(lambda X, r, m: -X.T @ r / m),
    ),
    Mistake(
        "broadcast",
        "Every prediction is compared with every y.",
        "A column minus a flat array broadcasts to a square matrix: give the predictions and y "
        "the same shape.",
        "Shapes (m, 1) and (m,) broadcast to (m, m) in the loss: use `y.view_as(prediction)`.",
        # What remains of the (m, m) matrix after a sum, a mean or taking its first column.
        gradients=(
            lambda X, y, theta: X.T @ (X @ theta - y.mean()),
            *_build_residual_models(
                lambda X, y, theta: X @ theta - y.mean(),
                lambda X, y, theta: np.mean(X @ theta) - y,
                lambda X, y, theta: X @ theta - y[0],
            ),
            lambda X, y, theta: X.T @ (np.mean(X @ theta) - y),
            *_build_residual_models(lambda X, y, theta: X[0] @ theta - y),
        ),
    ),
    Mistake(
        "sequential",
        "The parameters are updated one after another, so a later gradient uses a value that has "
        "already changed.",
        "Compute the whole gradient first, and then update. A temporary array must be a copy.",
        may_be_intended=True,
        steps=(_update_sequentially, partial(_update_sequentially, order=-1), _update_slopes_last),
    ),
    Mistake(
        "gradient_not_reset",
        "Each gradient is added to the earlier ones.",
        "Set the total to zero at every step.",
        "Call `optimizer.zero_grad()` before every `loss.backward()`, or `.grad.zero_()` on each "
        "parameter after a manual update.",
        loops=(_accumulate_gradients, partial(_accumulate_gradients, divide_in_place=True)),
    ),
    Mistake(
        "optimizer_recreated",
        "The optimizer begins again inside the loop, so it forgets the earlier gradients.",
        "Initialise its averages and its step counter once, before every loop.",
        "Create the optimizer once, before every loop.",
    ),
    Mistake(
        "stale_gradient",
        "Every step uses the same gradient.",
        "Compute the predictions and the gradient inside the loop, from the newest parameters.",
        "Compute the prediction and the loss, and call `loss.backward()`, inside the loop.",
        loops=(_reuse_first_gradient,),
    ),
    Mistake(
        "delayed_gradient",
        "Each step uses the gradient of the step before it.",
        "Compute the gradient from the newest parameters: check the order of the lines, and any "
        "index into a history.",
    ),
    # The factor x
    Mistake(
        "not_times_x",
        "The residuals are not multiplied by x.",
        "The gradient of a slope is the mean of residual times x.",
        gradients=build_gradient_models(lambda X, r, m: np.full(X.shape[1], r.mean())),
    ),
    Mistake(
        "summed_too_soon",
        "The residuals are summed before they are multiplied by x.",
        "Multiply each by its own x first.",
        "The loss averages the residuals before it squares them: use `((out - y) ** 2).mean()`.",
        gradients=_PRODUCTS_OF_SUMS,
    ),
    Mistake(
        "x_broadcast",
        "Every residual is multiplied by every x.",
        "A column times a flat array broadcasts to a square matrix: give the residuals and x the "
        "same shape.",
        gradients=_PRODUCTS_OF_SUMS,
    ),
    Mistake(
        "intercept_times_x",
        "The intercept gets the slope's gradient.",
        "Its own is the mean of the residuals, without x.",
        needs_intercept=True,
        gradients=build_gradient_models(lambda X, r, m: np.full(X.shape[1], X[:, -1] @ r / m)),
    ),
    Mistake(
        "wrong_multiplier",
        "The slope's gradient multiplies the residuals by y, by the predictions or by the slope.",
        "Multiply them by x.",
        gradients=(
            lambda X, y, theta: _replace_features(y, X @ theta - y, len(theta)),
            lambda X, y, theta: _replace_features(X @ theta, X @ theta - y, len(theta)),
            lambda X, y, theta: np.where(np.all(X == 1, axis=0), 1, theta) * np.mean(X @ theta - y),
        ),
    ),
    Mistake(
        "index_for_x",
        "The residuals are multiplied by the row index.",
        "Multiply them by `x[i]`, not by `i`.",
        needs_intercept=True,
        gradients=build_gradient_models(
            lambda X, r, m: _replace_features(np.arange(float(m)), r, X.shape[1])
        ),
    ),
    Mistake(
        "one_x_only",
        "Every residual is multiplied by the same row's x.",
        "Check the index of x.",
        gradients=build_gradient_models(
            lambda X, r, m: X[0] * r.mean(),
            lambda X, r, m: X[-1] * r.mean(),
            lambda X, r, m: X[min(1, m - 1)] * r.mean(),
        ),
    ),
    Mistake(
        "one_feature_only",
        "Every slope gets the gradient of the same feature.",
        "Multiply the residuals by each slope's own column of x.",
        needs_intercept=True,
        gradients=build_gradient_models(
            lambda X, r, m: _replace_features(X[:, 1], r, X.shape[1]),
            lambda X, r, m: _replace_features(X[:, -1], r, X.shape[1]),
        ),
    ),
    Mistake(
        "x_squared",
        "The residuals are multiplied by x twice.",
        "The gradient needs it once.",
        gradients=build_gradient_models(lambda X, r, m: (X**2).T @ r / m),
    ),
    Mistake(
        "x_not_multiplied",
        "x is added to the residuals, or divides them.",
        "It should multiply them.",
        needs_intercept=True,
        gradients=build_gradient_models(
            lambda X, r, m: np.append(r.mean(), r.mean() + X[:, 1:].mean(axis=0)),
            lambda X, r, m: (1 / X).T @ r / m,
        ),
    ),
    Mistake(
        "bracket_missing",
        "x multiplies only one term of the residual.",
        "Put parentheses around prediction minus y.",
        gradients=(
            lambda X, y, theta: np.mean(X @ theta) - X.T @ y / len(y),
            lambda X, y, theta: X.T @ (X @ theta) / len(y) - y.mean(),
        ),
    ),
    Mistake(
        "reshaped",
        "X is reshaped where it should be transposed.",
        "Use `X.T`.",
        needs_intercept=True,
        gradients=build_gradient_models(lambda X, r, m: X.reshape(-1, m) @ r / m),
    ),
    # Residuals
    Mistake(
        "squared_residual",
        "The residuals are squared in the gradient.",
        "Only the cost squares them.",
        gradients=build_gradient_models(lambda X, r, m: X.T @ r**2 / m),
    ),
    Mistake(
        "absolute_residual",
        "The residuals lose their signs.",
        "The gradient needs them: remove `abs`.",
        gradients=build_gradient_models(lambda X, r, m: X.T @ abs(r) / m),
    ),
    Mistake(
        "cost_for_gradient",
        "The cost is used where the gradient belongs.",
        "Subtract the learning rate times the gradient.",
        gradients=build_gradient_models(lambda X, r, m: np.full(X.shape[1], r @ r / m)),
    ),
    Mistake(
        "residual_sign",
        "One term of the residual has the wrong sign.",
        "Check for missing parentheses, as in `y - w * x + b`, or a plus in front of y.",
        gradients=_build_residual_models(
            lambda X, y, theta: X @ theta + y,
            lambda X, y, theta: X @ np.append(-theta[0], theta[1:]) - y,
            lambda X, y, theta: X @ np.append(theta[0], -theta[1:]) - y,
        ),
    ),
    Mistake(
        "y_left_out",
        "y is never subtracted from the predictions.",
        "The gradient needs the residuals.",
        gradients=_build_residual_models(lambda X, y, theta: X @ theta),
    ),
    Mistake(
        "x_for_y",
        "The predictions are compared with x.",
        "The residual is prediction minus y.",
        gradients=_build_residual_models(lambda X, y, theta: X @ theta - X[:, -1]),
    ),
    Mistake(
        "rows_mismatched",
        "The rows of x and y are paired wrongly.",
        "Check whether one of them is shuffled, sorted, indexed or reshaped without the other. "
        "pandas pairs rows by their index, so convert them with `.to_numpy()` first.",
        gradients=_build_residual_models(
            lambda X, y, theta: X @ theta - np.sort(y),
            lambda X, y, theta: X @ theta - y[_rank_rows(X)],
            lambda X, y, theta: X @ theta - np.sort(y)[_rank_rows(X)],
            lambda X, y, theta: X @ theta - y[::-1],
            lambda X, y, theta: X @ theta - np.roll(y, 1),
            lambda X, y, theta: X @ theta - np.roll(y, -1),
        ),
    ),
    Mistake(
        "one_y_only",
        "Every prediction is compared with the same y.",
        "Check the index of y.",
        gradients=_build_residual_models(lambda X, y, theta: X @ theta - y[-1]),
    ),
    Mistake(
        "loss_not_squared",
        "The loss averages the residuals without squaring them, so it has no minimum.",
        "Square the residuals before the mean.",
        gradients=(lambda X, y, theta: X.mean(axis=0), lambda X, y, theta: -X.mean(axis=0)),
    ),
    # Predictions
    Mistake(
        "output_activation",
        "The predictions pass through an activation, such as a sigmoid or ReLU.",
        "Remove it: a regression's output is `w * x + b` itself.",
        "Remove it from the model. If the loss applies it, as `BCEWithLogitsLoss` does, use "
        "`MSELoss`.",
        gradients=(
            partial(_differentiate_activation, lambda h: 1 / (1 + np.exp(-h)), lambda a: a - a * a),
            partial(_differentiate_activation, lambda h: 1 / (1 + np.exp(-h)), np.ones_like),
            partial(_differentiate_activation, np.tanh, lambda a: 1 - a * a),
            partial(_differentiate_activation, lambda h: h.clip(0), np.sign),
        ),
    ),
    Mistake(
        "intercept_left_out",
        "The predictions leave out the intercept.",
        "Add it to them.",
        needs_intercept=True,
        gradients=_build_residual_models(lambda X, y, theta: X[:, 1:] @ theta[1:] - y),
    ),
    Mistake(
        "intercept_twice",
        "The predictions add the intercept twice.",
        "A column of ones already adds it.",
        needs_intercept=True,
        gradients=_build_residual_models(lambda X, y, theta: X @ theta + X[:, 0] * theta[0] - y),
    ),
    Mistake(
        "intercept_per_feature",
        "The predictions add the intercept once for each feature.",
        "Sum the features' terms first, and then add it once.",
        needs_intercept=True,
        gradients=_build_residual_models(
            lambda X, y, theta: X @ theta + (len(theta) - 2) * theta[0] - y
        ),
    ),
    Mistake(
        "intercept_in_bracket",
        "The slope multiplies the intercept too, as in `w * (x + b)`.",
        "The prediction is `w * x + b`.",
        needs_intercept=True,
        gradients=_build_residual_models(
            lambda X, y, theta: X @ np.append(theta[0] * theta[-1], theta[1:]) - y
        ),
    ),
    Mistake(
        "intercept_multiplied",
        "The predictions multiply by the intercept.",
        "Add it, as in `w * x + b`.",
        needs_intercept=True,
        gradients=_build_residual_models(
            lambda X, y, theta: X[:, 1:] @ theta[1:] * theta[0] - y,
            lambda X, y, theta: X[:, 1:] @ (theta[1:] + theta[0]) - y,
        ),
    ),
    Mistake(
        "x_left_out",
        "The predictions do not multiply the slope by x.",
        "The prediction is `w * x + b`.",
        needs_intercept=True,
        gradients=_build_residual_models(
            lambda X, y, theta: theta.sum() - y,
            lambda X, y, theta: theta.sum() + X[:, 1:].sum(axis=1) - y,
            lambda X, y, theta: theta[0] + X[:, 1:].sum(axis=1) - y,
        ),
    ),
    Mistake(
        "slope_left_out",
        "The predictions do not use the newest slope.",
        "Check that they use the variable that the update assigns.",
        needs_intercept=True,
        gradients=_build_residual_models(lambda X, y, theta: X[:, 0] * theta[0] - y),
    ),
    Mistake(
        "last_feature_only",
        "The predictions use only the last feature.",
        "Check for `=` where a total needs `+=`.",
        needs_intercept=True,
        gradients=_build_residual_models(
            lambda X, y, theta: X[:, 0] * theta[0] + X[:, -1] * theta[-1] - y
        ),
    ),
    Mistake(
        "y_for_x",
        "The predictions are computed from y.",
        "The prediction is `w * x + b`.",
        needs_intercept=True,
        gradients=_build_residual_models(lambda X, y, theta: theta[0] + theta[-1] * y - y),
    ),
    Mistake(
        "one_prediction_only",
        "The last row's prediction is used for every row.",
        "Check the indentation, and the index of x.",
        gradients=_build_residual_models(lambda X, y, theta: X[-1] @ theta - y),
    ),
    Mistake(
        "predictions_added_up",
        "The predictions of different rows are added together.",
        "Check for a sum with no axis, or a total that is not reset for each row.",
        gradients=_build_residual_models(
            lambda X, y, theta: np.cumsum(X @ theta) - y,
            lambda X, y, theta: np.sum(X @ theta) - y,
        ),
    ),
    # Sums
    Mistake(
        "off_by_one",
        "A range or slice starts or stops one index early or late.",
        "The first or the last row is left out of the gradient: check the range.",
        may_be_intended=True,
        gradients=build_gradient_models(
            lambda X, r, m: X[1:].T @ r[1:] / m, lambda X, r, m: X[:-1].T @ r[:-1] / m
        ),
    ),
    Mistake(
        "one_row_only",
        "Only one row counts in the gradient.",
        "Check for `=` where a total needs `+=`, or for a line that is indented wrongly.",
        gradients=build_gradient_models(
            lambda X, r, m: X[-1] * r[-1] / m, lambda X, r, m: X[0] * r[0] / m
        ),
    ),
    Mistake(
        "one_batch_only",
        "The same few rows are used at every step.",
        "Print the rows that each update uses. Check that the update is inside the loop over the "
        "batches, and that any range or `__len__` counts the rows, not the columns.",
    ),
    Mistake(
        "batch_repeated",
        "The same rows are used for many updates in succession.",
        "Check that they are chosen by the inner loop's index, not by the epoch.",
        may_be_intended=True,
    ),
    Mistake(
        "rows_unused",
        "Most rows of the data are never in a batch.",
        "Check the indices of the batches: batch k begins at row k times the batch size.",
        may_be_intended=True,
    ),
    Mistake(
        "update_skipped",
        "Only some batches are followed by an update.",
        "Check that the update is inside the loop over the batches.",
        "Check that `optimizer.step()` is inside the loop over the batches.",
        may_be_intended=True,
    ),
    Mistake(
        "summed_everything",
        "The partial derivatives are added to each other.",
        "Each parameter needs its own sum: check for a sum or a mean with no axis, or a shared "
        "total.",
        gradients=build_gradient_models(
            lambda X, r, m: np.full(X.shape[1], np.sum(X.T @ r) / m),
            lambda X, r, m: _replace_features(X[:, 1:].sum(axis=1), r, X.shape[1]),
            lambda X, r, m: _replace_features(_average_features(X), r, X.shape[1]),
            lambda X, r, m: np.cumsum(X.T @ r) / m,
            lambda X, r, m: np.roll(np.cumsum(np.roll(X.T @ r, -1)), 1) / m,  # intercept last
        ),
    ),
    Mistake(
        "divided_inside_sum",
        "The total is divided by the number of rows inside the loop over the rows.",
        "Divide once, after that loop.",
        gradients=build_gradient_models(lambda X, r, m: X.T @ (r * (1 / m) ** np.arange(m, 0, -1))),
    ),
    Mistake(
        "update_inside_sum",
        "The parameters are updated inside the loop that sums the gradient.",
        "Finish the sum first: check the indentation of the update.",
        steps=(_update_inside_sum,),
    ),
    # Swaps
    Mistake(
        "swapped",
        "Slope and intercept are swapped once: in the prediction, in the two gradients, or in "
        "what a step returns.",
        "Follow each of them through one step.",
        needs_intercept=True,
        gradients=(
            lambda X, y, theta: np.roll(compute_gradient(X, y, theta), 1),
            *_build_residual_models(lambda X, y, theta: X @ np.roll(theta, 1) - y),
        ),
        updates=(lambda theta, g, lr: (np.roll(theta, 1, axis=-1), np.roll(g, 1, axis=-1)),),
    ),
    Mistake(
        "order_reversed",
        "Slope and intercept are swapped throughout.",
        "The descent itself is right: check the order in which you record them, and which one "
        "multiplies x.",
        needs_intercept=True,
        gradients=(
            lambda X, y, theta: compute_gradient(np.roll(X, -1, axis=1), y, theta),
            lambda X, y, theta: compute_gradient(np.roll(X, 1, axis=1), y, theta),
        ),
    ),
    Mistake(
        "x_and_y_swapped",
        "x and y are swapped.",
        "Check the order of the arguments.",
        gradients=(
            lambda X, y, theta: compute_gradient(np.column_stack([X[:, :-1], y]), X[:, -1], theta),
        ),
    ),
    # The update
    Mistake(
        "never_updated",
        "A parameter does not change.",
        "Check that every loop over the parameters covers them all, and print its gradient just "
        "before the update. If that is zero, a factor may be zero, or an iterator may be used up. "
        "If not, check that the new value is assigned, to the right variable.",
        "Print its `.grad` just before the update. If that is None or zero, check that it has "
        "`requires_grad=True`, and how the prediction and the loss use it. If not, check that the "
        "optimizer was given it.",
        may_be_intended=True,
    ),
    Mistake(
        "never_moves",
        "The parameters do not change from one step to the next.",
        "Check that the new values are assigned, that integer division does not make the step "
        "zero, and that a history holds copies and not one array many times. An iterator such as "
        "`zip(x, y)` is empty after one pass, so create it inside the loop over the epochs.",
        "Print a parameter's `.grad` just before the update. If it is None, look for a missing "
        "`loss.backward()`, an `optimizer.zero_grad()` after it, or a loss that is cut from the "
        "graph by `.detach()`, `.data`, `.item()` or `torch.tensor(...)`. If it is zero, look for "
        "an activation such as ReLU or softmax, or a classification loss. If it is neither, check "
        "that `optimizer.step()` is called, that the optimizer has this model's `parameters()`, "
        "and that a manual update is `p -= ...`, not `p = p - ...`.",
        steps=(lambda X, y, theta, lr: theta,),
    ),
    Mistake(
        "not_carried_on",
        "Every step or epoch begins at the start again.",
        "Initialise the parameters before the loop, and pass each step's result to the next.",
        "Create the model and its optimizer once, before every loop.",
    ),
    Mistake(
        "iterator_exhausted",
        "The rows are read only once, so the later gradients are zero.",
        "An iterator such as `zip(x, y)` is empty after one pass: create it inside the loop.",
    ),
    Mistake(
        "update_from_start",
        "Each step is subtracted from the initial parameters.",
        "Subtract it from the newest ones: check the variable names in the update.",
    ),
    Mistake(
        "truncated",
        "Fractions are lost, as they are in an array of integers.",
        "Start from floats: `np.array([0.0, 0.0])`, not `np.array([0, 0])`.",
        steps=(
            lambda X, y, theta, lr: _take_step(X, y, theta, lr).astype(int),
            lambda X, y, theta, lr: _take_step(X, y, theta, lr).astype(theta.dtype),
        ),
    ),
    Mistake(
        "move_returned",
        "The move replaces the parameter.",
        "Keep the old value, as in `w = w - lr * gradient`: check for `=` where `-=` or `+=` "
        "belongs.",
        updates=(lambda theta, g, lr: (0 * theta, g),),
        steps=(lambda X, y, theta, lr: -lr * compute_gradient(X, y, theta),),
    ),
    Mistake(
        "gradient_returned",
        "The learning rate times the gradient replaces the parameter.",
        "Write the update as `w = w - lr * gradient`, or as `w -= lr * gradient`.",
        updates=(lambda theta, g, lr: (0 * theta, -g),),
    ),
    Mistake(
        "subtraction_reversed",
        "The parameter is subtracted from the step.",
        "Swap the two: the update is `w = w - lr * gradient`.",
        updates=(lambda theta, g, lr: (-theta, -g),),
    ),
    Mistake(
        "rate_on_theta",
        "The learning rate multiplies the parameter as well as the gradient.",
        "Check the parentheses in the update.",
        updates=(lambda theta, g, lr: (lr * theta, g),),
    ),
    Mistake(
        "from_other_parameter",
        "A parameter's new value is computed from another's old value, as in `b = w - lr * db`.",
        "Check the variable names in each update.",
        updates=(lambda theta, g, lr: (np.roll(theta, 1, axis=-1), g),),
    ),
    Mistake(
        "move_times_theta",
        "The move is multiplied by the parameter.",
        "Subtract only the learning rate times the gradient.",
        updates=(lambda theta, g, lr: (theta, g * theta),),
    ),
    Mistake(
        "gradient_times_theta",
        "The gradient multiplies the parameter too, as in `(w - lr) * dw`.",
        "Check the parentheses in the update.",
        updates=(lambda theta, g, lr: (0 * theta, g * (lr - theta)),),
    ),
    Mistake(
        "rate_not_multiplied",
        "The learning rate is subtracted from the parameter.",
        "It should multiply the gradient.",
        updates=(lambda theta, g, lr: (theta - lr, g),),
    ),
    Mistake(
        "root_left_out",
        "The step is divided by the mean square gradient, not by its square root.",
        "Adam and RMSprop divide by `np.sqrt(v) + epsilon`, where v is that mean square.",
    ),
    Mistake(
        "correction_kept",
        "Adam's bias-corrected averages replace the stored ones.",
        "Keep them in other variables, as in `m_hat = m / (1 - beta1**t)`.",
    ),
    Mistake(
        "uphill",
        "The step is added where it should be subtracted.",
        steps=(lambda X, y, theta, lr: theta + lr * compute_gradient(X, y, theta),),
    ),
    Mistake(
        "intercept_updated_twice",
        "The intercept is updated twice in one step.",
        steps=(
            partial(_update_intercept_twice, recompute=False),
            partial(_update_intercept_twice, recompute=True),
            _step_from_new_intercept,
        ),
    ),
    Mistake(
        "update_per_row",
        "The parameters are updated once for every row, where one step should use all rows.",
        steps=(_update_per_row, lambda X, y, theta, lr: _update_per_row(X, y, theta, lr / len(y))),
    ),
    # One parameter only
    Mistake(
        "one_sign_flipped",
        "The slope and the intercept are updated with opposite signs, so one moves uphill.",
        "Compare the signs in their two gradients and updates.",
    ),
    Mistake(
        "uneven_factor",
        "The slope and the intercept are updated at different learning rates.",
        "Check for a factor that only one gradient has, or an update that happens twice.",
        may_be_intended=True,
    ),
    Mistake(
        "one_not_averaged",
        "One gradient is summed over the rows and another is averaged.",
        "Divide both by the number of rows.",
        may_be_intended=True,
    ),
    Mistake(
        "one_without_rate",
        "The learning rate multiplies only one of the gradients.",
        "Use it in every update.",
    ),
    Mistake(
        "slope_update",
        "The intercept follows its gradient, but the slope does not follow its own.",
        "Check the slope's update. Each slope's gradient is the mean over the rows of prediction "
        "minus y, times its own feature, scaled as in the predictions. A ridge penalty adds a "
        "constant times that slope, with no sum or square.",
    ),
    Mistake(
        "intercept_update",
        "The slope follows its gradient, but the intercept does not follow its own.",
        "Check the intercept's update. Its gradient is the mean of prediction minus y, with any "
        "factor that the slope's has.",
    ),
    Mistake(
        "rounded",
        "The parameters are rounded inside the loop, so the short steps are lost.",
        "Round them only when you print them.",
    ),
    Mistake(
        "penalty_sign",
        "A penalty pushes the parameters away from zero.",
        "Its sign is flipped: add the penalty's term to the gradient, and subtract them together.",
        "Its sign is flipped: add the penalty to the loss.",
    ),
    # Constant factors. Those with no remedy are valid conventions outside this course.
    Mistake(
        "no_mean",
        "The sum over the rows is not divided by their number.",
        is_constant_factor=True,
        gradients=build_gradient_models(lambda X, r, m: X.T @ r),
    ),
    Mistake(
        "factor_two",
        "The result is twice this course's, as for the mean squared error.",
        is_constant_factor=True,
        gradients=build_gradient_models(lambda X, r, m: 2 * X.T @ r / m),
    ),
    Mistake(
        "half_kept",
        "The cost's ½ is kept in the gradient, where the derivative cancels it.",
        is_constant_factor=True,
        gradients=build_gradient_models(lambda X, r, m: X.T @ r / (2 * m)),
    ),
    Mistake(
        "mean_twice",
        "The sum is divided by the number of rows twice.",
        "A mean already divides.",
        is_constant_factor=True,
        gradients=build_gradient_models(lambda X, r, m: X.T @ r / m**2),
    ),
    Mistake(
        "times_m",
        "The sum is multiplied by the number of rows where it should be divided.",
        "Check the parentheses: `1 / 2 * m` is not `1 / (2 * m)`.",
    ),
    Mistake(
        "divided_by_columns",
        "The sum is divided by the number of columns, not of rows.",
        "Check where the divisor comes from.",
        is_constant_factor=True,
        gradients=build_gradient_models(lambda X, r, m: X.T @ r / X.shape[1]),
    ),
    Mistake(
        "rate_twice",
        "The learning rate is applied twice, or another number is typed instead of it.",
        "Check what multiplies the gradient, and whether the gradient already includes the rate.",
        steps=(lambda X, y, theta, lr: _take_step(X, y, theta, lr**2),),
    ),
    Mistake("rate_unused", "The learning rate is not used.", "Check what multiplies the gradient."),
    # The cost that a loop reports
    Mistake(
        "cost_not_squared",
        "The reported cost does not square the residuals, so they cancel.",
        "Square each residual before the sum.",
        costs=(lambda h, y: float(np.mean(h - y)), lambda h, y: float(np.mean(y - h))),
    ),
    Mistake(
        "cost_summed_first",
        "The reported cost squares the sum of the residuals.",
        "Square each residual before the sum.",
        costs=(lambda h, y: float(np.mean(h - y) ** 2),),
    ),
    Mistake(
        "cost_one_row",
        "The reported cost uses only one row.",
        "Check the index inside its sum, and for `=` where the total needs `+=`.",
    ),
    Mistake(
        "cost_broadcast",
        "The reported cost compares every prediction with every y.",
        "Give the predictions and y the same shape.",
        costs=(lambda h, y: float(h.var() + y.var() + (h.mean() - y.mean()) ** 2),),
    ),
    Mistake(
        "cost_not_reset",
        "The reported cost is added to those of the earlier steps.",
        "Set its total to zero where each new cost begins, such as at the start of every epoch.",
    ),
)

# The mistakes that any exercise can name. They are found in source code, so they have no model.
_GENERAL_DESCRIPTIONS = {
    # Answers on paper
    "not_a_letter": "The answer to a choice was not one of its letters, in quotes.",
    "in_quotes": "A number was written as text, in quotes.",
    "comma_in_number": "A comma inside a number split it into two numbers.",
    "too_few_decimals": "The answer is close, but is not given to enough digits.",
    "order_swapped": "The right values are given in the wrong order.",
    "minus_lost": "The answer is what comes out when a negative number loses its minus sign.",
    "numbers_swapped": "The answer is what comes out when two given numbers are swapped.",
    "reciprocal": "The answer is 1 divided by the right one.",
    "some_entries": "Some entries of the answer are right, and several are wrong.",
    # The form of a function
    "not_a_function": "Something other than the function itself was passed to `check`.",
    "wrong_parameters": "The function does not take the exercise's parameters in their order.",
    "unused_parameter": "The function never uses a parameter on which the result depends.",
    "page_variable": "The function reads a variable from the notebook, not from its arguments.",
    "typed_number": "A number is typed in where the value depends on the arguments.",
    "library_call": "A library function does the work that the exercise asks for.",
    "earlier_missing": "The function calls an earlier answer that is not there yet.",
    "no_effect": "The broken code was changed, but still gives the same result.",
    # What it returns
    "printed": "The function prints, and returns nothing.",
    "returned_none": "The function returns `None`.",
    "extra_results": "The function returns several things where one is asked for.",
    "wrong_type": "The result is not the type of value that is asked for.",
    "wrong_shape": "The answer has the wrong shape or length.",
    "last_only": "Only the last result of a loop is kept, where all are needed.",
    "one_entry": "All entries of the answer but one are right.",
    "constant_factor": "The answer is a multiple of the right one.",
    "constant_result": "The function returns the same number for every input.",
    "step_scaled": "Each move of theta is a multiple of the right one.",
    "not_finite": "The result holds NaN or infinity.",
    "not_repeatable": "The function gives different results for the same arguments.",
    "theta_overwritten": "The function changes the theta that it was given.",
    "arguments_changed": "The function changes an array that it was given.",
    # Loops and lines
    "return_in_loop": "A `return` inside a loop ends the function on the first pass.",
    "endless_loop": "A loop, or a function that calls itself, did not end.",
    "inside_loop": "A line is inside a loop that should not repeat it.",
    "outside_loop": "A line that every pass needs is outside the loop.",
    "wrong_indent": "A line is inside a loop or an `if` and should not be, or the reverse.",
    "continue_for_break": "`continue` is used to leave a loop, which needs `break`.",
    "line_order": "Two lines run in the wrong order.",
    "none_assigned": "The `None` that a method such as `.append` returns is stored.",
    "shape_for_size": "The whole tuple `.shape` is used where one size is needed.",
    "extra_line": "A line that is not needed spoils the result.",
    "total_replaced": "A value is replaced where it should be added to or subtracted from.",
    "changed_in_place": "An operator such as `-=` changes an array where a new one is needed.",
    "entries_appended": "An array's entries are added to a list one by one, not as one item.",
    "result_dropped": "A value is computed, but not kept or not used.",
    "variable_not_updated": "A condition tests a variable that the loop never changes.",
    "slice_end": "A slice's second number is taken for a length, not for where to stop.",
    # Expressions
    "wrong_operator": "One arithmetic operator stands where another belongs.",
    "wrong_comparison": "A comparison is the wrong way round, or wrong for equal values.",
    "floor_division": "`//` rounds down, so a fraction is lost.",
    "operands_swapped": "The two sides of an operator are the wrong way round.",
    "precedence": "Parentheses are missing or misplaced, so operations run in the wrong order.",
    "wrong_function": "One function is called where a similar one is needed.",
    "wrong_axis": "A sum, mean or other summary runs along the wrong axis.",
    "arguments_swapped": "A function is called with its arguments in the wrong order.",
    "wrong_number": "A number in the code is not the right one.",
    "wrong_variable": "One variable is used where another belongs.",
    "row_for_column": "A row is taken where a column is needed, or the other way round.",
    "extra_operation": "A formula has one operation too many.",
    "missing_operation": "A formula lacks one operation.",
    # Errors
    "caret": "`^` is used for a power, which Python writes as `**`.",
    "undefined_name": "A name is used that has no value.",
    "no_such_attribute": "A value is asked for a method or attribute that it does not have.",
    "unpacking": "Values are unpacked into the wrong number of names.",
    "loop_over_number": "A `for` loop is given something that it cannot iterate over.",
    "array_as_condition": "A whole array is used where one True or False is needed.",
    "division_by_zero": "The code divides by zero.",
    "not_called": "A function is used without the parentheses that call it.",
    "not_callable": "Parentheses follow something that is not a function.",
    "none_used": "The code calculates with `None`.",
    "list_arithmetic": "A list or tuple is used in arithmetic that needs an array or a number.",
    "shapes_clash": "Two arrays have shapes that do not fit the operation between them.",
    "wrong_arguments": "A function is called with arguments that it cannot use.",
    "empty_slice": "An array with no entries is passed on.",
    "bad_index": "The code asks for an entry that does not exist.",
    "exception": "The code raises an error.",
}

MISTAKES: dict[str, Mistake] = {mistake.id: mistake for mistake in _DESCENT_MISTAKES} | {
    mistake_id: Mistake(mistake_id, description)
    for mistake_id, description in _GENERAL_DESCRIPTIONS.items()
}
