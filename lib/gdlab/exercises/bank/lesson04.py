"""Gradient descent."""

from itertools import product

import numpy as np

import gd
from gdlab.exercises.bank.lesson03 import gradient, my_gradient
from gdlab.exercises.execution import Function
from gdlab.exercises.formatting import (
    format_decimal,
    format_list,
    format_points,
    format_terms,
    format_vector,
    has_max_decimals,
)
from gdlab.exercises.functions import Code
from gdlab.exercises.paper import Paper, with_variants
from gdlab.exercises.probes import (
    PROBLEMS,
    THREE_XS,
    WHOLE_MEANS,
    Integers,
    make_points_with_residuals,
)
from gdlab.mistakes import MISTAKES


@with_variants(
    x=THREE_XS,
    r=[(0, 0, 3), *WHOLE_MEANS],
    start=[(0, 3), *product(range(4), range(1, 4))],
    lr=[0.1, 0.2],
    practises=[
        "step",
        "history",
        "stopping_rule",
        "repair_2",
        "repair_3",
        "whole_method",
        "read_pytorch",
    ],
)
def step_by_hand(x: Integers, r: Integers, start: Integers, lr: float) -> Paper:
    X, y = make_points_with_residuals(x, r, start)
    theta = np.array(start, dtype=float)
    gradient = gd.gradient(X, y, theta)
    move = lr * gradient
    paper = Paper(
        f"Take one step of gradient descent from θ = {format_vector(theta)} with α = "
        f"{format_decimal(lr)}, on the points {format_points(x, y)}. Give the new θ as a list, "
        "with the intercept first.",
        theta - move,
        suitable=has_max_decimals(gradient, 0)
        and all(gradient)
        and min(y) >= 0
        and gd.cost(X, y, theta - move) < gd.cost(X, y, theta),
        hints=[
            f"The line is h(x) = {format_terms(theta)}. Find its three residuals first.",
            "One partial derivative is the mean of the residuals. The other is the mean of each "
            "residual times its x.",
            f"Multiply each partial derivative by {format_decimal(lr)}, and subtract it from its "
            "own parameter.",
        ],
        why=f"The residuals are {format_list(r)}, so the gradient is {format_vector(gradient)}. "
        f"Subtracting {format_decimal(lr)} times the gradient from {format_vector(theta)} gives "
        f"{format_vector(theta - move)}.",
    )
    paper.mistake(
        "uphill",
        "Each parameter moved the right distance in the wrong direction, so the cost rose. Look "
        "at the sign in the update, and at the order of the subtraction in your residuals.",
        theta + move,
    )
    paper.mistake(
        "sequential",
        "That is the result when one parameter moves first, and the other's partial derivative is "
        "taken afterwards. Both partial derivatives belong to the starting line, so one set of "
        "residuals serves for both.",
        *(model(X, y, theta, lr) for model in MISTAKES["sequential"].steps),
    )
    paper.mistake(
        "no_mean",
        f"The move is {len(y)} times too long, and there are {len(y)} rows. Each partial "
        "derivative is a mean over the rows, not a sum.",
        theta - len(y) * move,
    )
    paper.mistake(
        "rate_unused",
        "That is the result when the whole gradient is subtracted, which is far too long a move. "
        "Where does the update use α?",
        theta - gradient,
    )
    paper.mistake(
        "gradient_only",
        "That is the gradient, and it is right. Now use it to move theta from where it started.",
        gradient,
    )
    paper.mistake(
        "move_only",
        "That is the size of the move, not the new theta. The slope did not start at 0.",
        -move,
        move,
    )
    paper.mistake(
        "not_times_x",
        "The intercept is right, but the slope moved by the same amount. In the slope's partial "
        "derivative, each residual is multiplied by something first.",
        theta - lr * gradient[0],
    )
    paper.mistake(
        "factor_two",
        "The move is twice as long as it should be. Our cost has a ½ in front, so no 2 is left in "
        "its gradient.",
        theta - 2 * move,
    )
    paper.mistake(
        "started_at_zero",
        "That is the first step from (0, 0). This one starts from another line, with other "
        "residuals.",
        gd.step(X, y, np.zeros(2), lr),
    )
    return paper


RATES = [0.07, 0.11, 0.03, 0.07, 0.1, 0.02, 0.05, 0.04]


def my_step(X: np.ndarray, y: np.ndarray, theta: np.ndarray, lr: float) -> np.ndarray:
    return theta - lr * my_gradient(X, y, theta)


step = Code(
    "step",
    my_step,
    [(*problem, lr) for problem, lr in zip(PROBLEMS, RATES, strict=True)],
    returns=(np.ndarray,),
    forbidden=gradient.forbidden,
    hints=[
        "Work out the whole gradient first, at the theta that you were given.",
        "The gradient points uphill, and `lr` says how much of it to use.",
        "One array expression moves every entry at once, and makes a new array as it does.",
    ],
    why="The whole gradient is taken at the old theta, then every entry moves against it at once.",
)


step.mistake(
    "sequential",
    "The entries were updated one after another, so the later ones used a theta that had "
    "already moved. All the partial derivatives belong to the same point: look at when you "
    "compute them.",
    *MISTAKES["sequential"].steps,
)
step.mistake(
    "uphill",
    "The step goes uphill, so the cost rises. The gradient points to higher cost: look at the "
    "sign in your update, and at the order of the subtraction in your residuals.",
    *MISTAKES["uphill"].steps,
)
step.mistake(
    "truncated",
    "The new theta lost its fractions, as numbers do when they are stored in an integer array "
    "such as `np.array([0, 0])`. Look at how you make the new array.",
    *MISTAKES["truncated"].steps,
)
step.mistake(
    "never_moves",
    "Theta comes back exactly as it went in. Look at whether the new value is stored, and at "
    "which variable you return.",
    *MISTAKES["never_moves"].steps,
)
step.mistake(
    "rate_unused",
    "The step is the same whatever `lr` is, so the rate that was passed in is not being used. "
    "Look at what multiplies the gradient.",
    *(lambda X, y, theta, lr, a=a: gd.step(X, y, theta, a) for a in (1, 0.1, 0.01, 0.05, 0.001)),
)
step.mistake(
    "rate_twice",
    "The step is too short by a factor of `lr`, so the rate was applied twice. Look at whether "
    "your gradient already has it inside.",
    *MISTAKES["rate_twice"].steps,
)
step.mistake(
    "intercept_updated_twice",
    "Only the intercept is wrong: it moved twice. The column of ones already gives it a place in "
    "the gradient, so look for a second line that updates the intercept.",
    *MISTAKES["intercept_updated_twice"].steps,
)
step.mistake(
    "update_per_row",
    "Theta moved once for every row. That is stochastic descent, from lesson 10. Here one step "
    "uses all the rows first: look at whether your update sits inside the loop.",
    *MISTAKES["update_per_row"].steps,
)
step.mistake(
    "move_returned",
    "You returned the move, not the new theta. The old theta has to be part of the result.",
    *MISTAKES["move_returned"].steps,
)
step.mistake(
    "two_entries_only",
    "Only the first two entries of theta are updated, but this X has {d} columns, and theta has "
    "an entry for each. Let the update follow the length of theta.",
    lambda X, y, theta, lr: my_step(X, y, theta, lr)[:2],
    lambda X, y, theta, lr: np.append(my_step(X, y, theta, lr)[:2], theta[2:]),
    lambda X, y, theta, lr: np.append(my_step(X, y, theta, lr)[:2], 0 * theta[2:]),
    lambda X, y, theta, lr: my_step(X[:, :2], y, theta[:2], lr),
)
step.mistake(
    "cost_for_gradient",
    "Every entry of theta moves by `lr` times the cost. A step needs the cost's gradient.",
    lambda X, y, theta, lr: theta - lr * gd.cost(X, y, theta),
)
step.mistake(
    "step_scaled",
    "The step goes uphill, and its length is wrong too. Look at the order of the subtraction in "
    "your residuals, at your constants, and at what you do with the number of rows.",
    lambda X, y, theta, lr: my_step(X, y, theta, -2 * lr),
    lambda X, y, theta, lr: my_step(X, y, theta, -lr * len(y)),
    lambda X, y, theta, lr: my_step(X, y, theta, -2 * lr * len(y)),
)
step.inherit(gradient, lambda g: lambda X, y, theta, lr: theta - lr * g(X, y, theta))


def my_history(
    X: np.ndarray, y: np.ndarray, theta: np.ndarray, lr: float, n_iter: int
) -> list[np.ndarray]:
    thetas = [theta]
    for _ in range(n_iter):
        theta = my_step(X, y, theta, lr)
        thetas.append(theta)
    return thetas


history = Code(
    "history",
    my_history,
    [(*probe, n) for probe, n in zip(step.probes, [4, 6, 3, 4, 2, 0, 150, 1], strict=True)],
    returns=(list, tuple, np.ndarray),
    forbidden=gradient.forbidden,
    hints=[
        "Keep a list. What belongs in it before any step has been taken?",
        "Repeat `n_iter` times: take a step from the current theta, and remember the result.",
        "Each step must start where the last one ended, so give its result the name `theta`.",
    ],
    why="The list opens with the start, and each pass adds a new array: n_iter + 1 in all.",
)


def build_history(take_step: Function) -> Function:
    def descend(
        X: np.ndarray, y: np.ndarray, theta: np.ndarray, lr: float, n_iter: int
    ) -> list[np.ndarray]:
        thetas = [theta]
        for _ in range(n_iter):
            thetas.append(take_step(X, y, thetas[-1], lr))
        return thetas

    return descend


def add_list_mistake(name: str, message: str, *changes: Function) -> None:
    """List a mistake that takes the right steps and keeps the wrong list of them."""
    examples = [lambda *given, change=change: change(my_history(*given)) for change in changes]
    history.mistake(name, message, *examples)


add_list_mistake(
    "same_array",
    "The last theta appears again and again. That happens when the list holds one array many "
    "times, and `-=` keeps changing it. Look at whether each step makes a new array.",
    lambda thetas: thetas[-1:] * len(thetas),
    lambda thetas: thetas[:1] + thetas[-1:] * (len(thetas) - 1),
    lambda thetas: thetas[-1:] * (len(thetas) - 1),
)
add_list_mistake(
    "start_missing",
    "The steps are right, but the start is not the first theta in your list. Look at what the list "
    "holds before the loop begins.",
    lambda thetas: thetas[1:],
    lambda thetas: [0 * thetas[0], *thetas[1:]],
)
add_list_mistake(
    "last_missing",
    "The last theta is missing: n_iter steps visit n_iter + 1 thetas. Look at how often the loop "
    "runs, and whether you store theta before or after the step.",
    lambda thetas: thetas[:-1],
    lambda thetas: thetas[:1] + thetas[:-1],
)
add_list_mistake(
    "entries_appended",
    "The entries of each theta went into the list one by one, as `extend` and `np.append` put "
    "them. Each theta should be one item of the list, which is what a list's `append` does.",
    lambda thetas: [thetas[0], *np.ravel(thetas[1:])],
    np.ravel,
)
add_list_mistake(
    "last_only",
    "You returned the final theta alone. To draw the descent we need every theta on the way: "
    "look at what you return.",
    lambda thetas: thetas[-1],
)
add_list_mistake(
    "not_carried_on",
    "Every step begins at the start again, so the same theta repeats. Look at whether the step's "
    "result becomes the next theta.",
    lambda thetas: thetas[:1] + thetas[1:2] * (len(thetas) - 1),
)
add_list_mistake(
    "not_carried_on",
    "Every step begins at the start again, so the same theta repeats: look at whether the step's "
    "result becomes the next theta. The start itself is also missing from your list.",
    lambda thetas: thetas[1:2] * (len(thetas) - 1),
)
history.mistake(
    "start_missing",
    "There are enough thetas, but they begin after the first step and go one step too far. Look at "
    "what the list holds before the loop begins.",
    lambda X, y, theta, lr, n_iter: my_history(X, y, theta, lr, n_iter + 1)[1:],
)
history.mistake(
    "one_step_too_many",
    "There is one step too many. The start is in the list, but it is not a step: look at how often "
    "your loop runs.",
    lambda X, y, theta, lr, n_iter: my_history(X, y, theta, lr, n_iter + 1),
)
history.mistake(
    "gradient_not_reset",
    "The first step is right, but later ones still carry earlier gradients. Look at where your "
    "running total is set to zero: each step needs a fresh one.",
    *MISTAKES["gradient_not_reset"].loops,
)
history.mistake(
    "stale_gradient",
    "Every step is the same as the first, so the gradient is always taken at the start. The "
    "gradient changes as theta moves: look at where, and with which theta, you compute it.",
    *MISTAKES["stale_gradient"].loops,
)
history.mistake(
    "start_ignored",
    "Your descent begins at zero, whatever theta is passed in. Look for a line that replaces it.",
    lambda X, y, theta, lr, n_iter: my_history(X, y, 0.0 * theta, lr, n_iter),
)
history.mistake(
    "step_as_gradient",
    "The result of a step is used as if it were the gradient. It is already the new theta, so it "
    "needs no rate and no subtraction.",
    build_history(lambda X, y, theta, lr: theta - lr * my_step(X, y, theta, lr)),
    build_history(lambda X, y, theta, lr: theta - my_step(X, y, theta, lr)),
)
history.inherit(step, build_history)


def my_descent(
    X: np.ndarray, y: np.ndarray, theta: np.ndarray, lr: float, tol: float, max_iter: int
) -> list[np.ndarray]:
    thetas = [theta]
    for _ in range(max_iter):
        if np.linalg.norm(my_gradient(X, y, theta)) < tol:
            break
        theta = my_step(X, y, theta, lr)
        thetas.append(theta)
    return thetas


stopping = Code(
    "stopping_rule",
    my_descent,
    [
        (*PROBLEMS[0], 0.07, 0.12, 400),
        (*PROBLEMS[1][:2], np.array([4.2, 2.6]), 0.11, 0.03, 400),
        (*PROBLEMS[2], 0.03, 1e-6, 5),  # max_iter ends this one
        (*PROBLEMS[3], 0.07, 1000.0, 50),  # and this one needs no step at all
        (*PROBLEMS[4], 0.1, 0.05, 400),
        (*PROBLEMS[5], 0.02, 0.4, 400),
    ],
    returns=history.returns,
    forbidden=gradient.forbidden,
    hints=[
        "Begin with the body of `my_history`, and let its loop repeat `max_iter` times.",
        "At the top of the loop, find the gradient at the current theta, and then its norm.",
        "If `np.linalg.norm` of that gradient is below `tol`, use `break` before the step.",
    ],
    why="The test comes before each step, so the list ends at the first theta whose gradient is "
    "small enough. If there is none, `max_iter` ends the loop.",
)


def add_measure_mistake(name: str, message: str, *measures: Function) -> None:
    """List a mistake that tests `measure(gradient, lr)` instead of the norm."""

    def build(measure: Function) -> Function:
        def descend(
            X: np.ndarray, y: np.ndarray, theta: np.ndarray, lr: float, tol: float, max_iter: int
        ) -> list[np.ndarray]:
            thetas = my_history(X, y, theta, lr, max_iter)
            small = (k for k, t in enumerate(thetas) if measure(my_gradient(X, y, t), lr) < tol)
            return thetas[: next(small, max_iter) + 1]

        return descend

    stopping.mistake(name, message, *map(build, measures))


add_measure_mistake(
    "never_stops",
    "In our test, your loop took all `max_iter` steps, even when the gradient was already small. "
    "Look at whether the test is inside the loop, measures the gradient at the current theta, and "
    "leaves the loop. A `while` with two conditions must continue only while both are true.",
    lambda g, lr: np.inf,
)
add_measure_mistake(
    "stops_at_once",
    "Only the start comes back, although its gradient is larger than `tol`. Look at the "
    "direction of your comparison, and at whether each new theta is added to the list.",
    lambda g, lr: 0,
)
add_measure_mistake(
    "norm_missing",
    "Your test compares a whole array, which gives one True or False for each entry. It needs a "
    "single number: the norm of the gradient, from `np.linalg.norm`.",
    lambda g, lr: g,
)
add_measure_mistake(
    "move_for_gradient",
    "Your loop stops when the move, `lr` times the gradient, is below `tol`. A small rate would "
    "then stop it far from the minimum. Test the gradient itself.",
    lambda g, lr: lr * np.linalg.norm(g),
)
add_measure_mistake(
    "root_missing",
    "Your loop stops when the square of the norm is below `tol`. The norm is the square root of "
    "the sum of squares.",
    lambda g, lr: g @ g,
)
add_measure_mistake(
    "entries_cancel",
    "Your loop stops when the sum of the gradient's entries is small. A positive and a negative "
    "entry can cancel, even where the cost is steep. The norm squares them first.",
    lambda g, lr: g.sum(),
    lambda g, lr: abs(g.sum()),
)
add_measure_mistake(
    "one_entry_tested",
    "Your loop stops as soon as one entry of the gradient is below `tol`. Take the norm of the "
    "whole gradient first, and compare afterwards: look at your parentheses.",
    lambda g, lr: g.min(),
    lambda g, lr: abs(g).min(),
)
add_measure_mistake(
    "other_size",
    "Your loop measures the gradient by its largest entry, or by the sum of its entries' sizes. "
    "Some programs do that, but this exercise asks for the norm, `np.linalg.norm`.",
    lambda g, lr: abs(g).max(),
    lambda g, lr: abs(g).sum(),
)
stopping.mistake(
    "one_step_too_many",
    "Your loop takes one more step after the gradient has become small enough. Test the gradient "
    "at the current theta before you take the step.",
    lambda X, y, theta, lr, tol, max_iter: my_history(
        X, y, theta, lr, min(max_iter, len(my_descent(X, y, theta, lr, tol, max_iter)))
    ),
)
stopping.mistake(
    "last_missing",
    "The list ends one theta too early: the one whose gradient is small enough is missing. Look "
    "at whether you leave the loop before you add it.",
    lambda *given: my_descent(*given)[:-1],
)
stopping.mistake(
    "start_missing",
    "The steps are right, but the start is missing. Look at what the list holds before the loop.",
    lambda *given: my_descent(*given)[1:],
)
stopping.mistake(
    "not_carried_on",
    "Every step begins at the start again, so the same theta repeats. Look at whether the step's "
    "result becomes the next theta.",
    lambda X, y, theta, lr, tol, max_iter: [theta] + [my_step(X, y, theta, lr)] * max_iter,
)
stopping.mistake(
    "last_only",
    "You stop at the right theta, but return only that one. Return the whole list, so that its "
    "length shows how many steps were taken.",
    lambda *given: my_descent(*given)[-1],
)
stopping.mistake(
    "tested_late",
    "Your loop takes a step even when the start already meets the rule. Put the test before the "
    "step.",
    lambda X, y, theta, lr, tol, max_iter: [
        theta,
        *my_descent(X, y, my_step(X, y, theta, lr), lr, tol, max_iter - 1),
    ],
)
