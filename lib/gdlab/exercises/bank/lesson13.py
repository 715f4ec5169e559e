"""Lesson 13: other losses, local minima and automatic differentiation."""

from itertools import product

import numpy as np

import gd
from gdlab.exercises.base import Choice
from gdlab.exercises.formatting import format_decimal, format_list, format_points, format_vector
from gdlab.exercises.functions import Code
from gdlab.exercises.paper import Paper, with_variants
from gdlab.exercises.probes import PROBLEMS, THREE_XS, THREE_YS, Integers


@with_variants(
    x=THREE_XS,
    y=THREE_YS,
    theta=[(2, 1.5), *product(range(4), range(1, 3))],
    practises=["absolute_gradient", "logistic_gradient", "sigmoid_operation"],
)
def absolute_by_hand(x: Integers, y: Integers, theta: tuple[float, ...]) -> Paper:
    X = gd.add_intercept(x)
    r = X @ theta - y
    totals = X.T @ np.sign(r)
    paper = Paper(
        f"The cost is the mean absolute error. Find its gradient at θ = {format_vector(theta)}, "
        f"for the points {format_points(x, y)}. Give a list of two numbers, with ∂J/∂θ₀ first, to "
        "two decimals.",
        totals / 3,
        suitable=all(r) and min(r) < 0 < max(r),
        hints=[
            "Find the three residuals, prediction − y. Keep only their signs: +1 or −1.",
            "For θ₀, average the signs. For θ₁, multiply each sign by its x, and average those.",
        ],
        why=f"The residuals are {format_list(r)}, so their signs are {format_list(np.sign(r))}. "
        f"The signs add up to {format_decimal(totals[0])}, and sign × x adds up to "
        f"{format_decimal(totals[1])}. Dividing by 3 gives {format_vector(totals / 3, 2)}.",
    )
    paper.mistake(
        "squared_error",
        "That is the gradient of the squared error. Replace each residual by its sign first.",
        X.T @ r / 3,
    )
    paper.mistake(
        "size_for_sign",
        "That is the result with the size of each residual, |r|. The gradient needs the "
        "derivative of |r|, which is +1 or −1.",
        X.T @ abs(r) / 3,
    )
    paper.mistake(
        "sign_flipped",
        "Both signs are flipped. A residual is prediction − y: look at the order of your "
        "subtraction.",
        -totals / 3,
    )
    paper.mistake("no_mean", "Those are the totals. Divide each by the number of rows.", totals)
    return paper


def my_absolute_gradient(X: np.ndarray, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
    r = X @ theta - y
    return X.T @ np.sign(r) / len(y)


absolute = Code(
    "absolute_gradient",
    my_absolute_gradient,
    PROBLEMS,  # one of them has a residual of exactly 0
    hints=[
        "Start from the gradient of the squared error, `X.T @ r / m`.",
        "Only `r` changes. What takes its place in the formula above the exercise?",
    ],
    why="The derivative of |r| is the sign of r. The rest of the chain rule is as before.",
)
absolute.mistake(
    "squared_error",
    "That is the gradient of the squared error. A large residual still counts for more than a "
    "small one: look at what should take the place of r.",
    lambda X, y, theta: gd.gradient(X, y, theta),
)
absolute.mistake(
    "size_for_sign",
    "Your gradient uses |r|, which is the loss itself. It needs the derivative of the loss.",
    lambda X, y, theta: X.T @ abs(X @ theta - y) / len(y),
)
absolute.mistake(
    "sign_too_late",
    "The sign is taken after the rows are added up, so a large residual still outweighs the "
    "others. Take the sign of each residual first.",
    lambda X, y, theta: np.sign(X.T @ (X @ theta - y)) / len(y),
    lambda X, y, theta: np.sign(X.T @ (X @ theta - y)),
)
absolute.mistake(
    "cost_returned",
    "That is the mean absolute error itself. The exercise asks for its gradient, which has one "
    "entry for each column of X.",
    lambda X, y, theta: np.mean(abs(X @ theta - y)),
)
absolute.mistake(
    "half_kept",
    "Your result is half of the right one. This loss has no ½, because it has no square.",
    lambda X, y, theta: my_absolute_gradient(X, y, theta) / 2,
)
absolute.mistake(
    "zero_residual",
    "Your result is right unless a residual is exactly 0. For that row use 0, as `np.sign` does.",
    lambda X, y, theta: X.T @ np.where(X @ theta > y, 1, -1) / len(y),
    lambda X, y, theta: X.T @ np.where(X @ theta < y, -1, 1) / len(y),
    lambda X, y, theta: X.T @ ((X @ theta - y) / abs(X @ theta - y)) / len(y),
)


def my_logistic_gradient(X: np.ndarray, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
    scores = X @ theta
    p = 1 / (1 + np.exp(-scores))
    return X.T @ (p - y) / len(y)


def compute_sigmoid(scores: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-scores))


logistic = Code(
    "logistic_gradient",
    my_logistic_gradient,
    # The last of PROBLEMS has scores so large that `np.exp` would overflow.
    [(X, 1.0 * (y > np.median(y)), theta) for X, y, theta in PROBLEMS[:-1]],
    hints=[
        "There are three stages: the scores, the probabilities, and then the gradient.",
        "The scores are `X @ theta`, and the probabilities are `1 / (1 + np.exp(-scores))`.",
        "Finish as for the squared error, with `p - y` in place of the residuals.",
    ],
    why="p − y is the derivative of the log loss with respect to the score. The rest of the chain "
    "rule is as before.",
)
logistic.mistake(
    "no_sigmoid",
    "That is the gradient of the squared error: it compares y with the scores. Turn the scores "
    "into probabilities first.",
    lambda X, y, theta: gd.gradient(X, y, theta),
)
logistic.mistake(
    "sigmoid_reversed",
    "Your probability falls when the score rises. Look at the sign inside `np.exp`.",
    lambda X, y, theta: my_logistic_gradient(X, y, -theta),
)
logistic.mistake(
    "sigmoid_of_residual",
    "y is subtracted before the sigmoid. Find the probabilities first, and then subtract y.",
    lambda X, y, theta: X.T @ compute_sigmoid(X @ theta - y) / len(y),
)
logistic.mistake(
    "probability_rounded",
    "Your probabilities are rounded to 0 or 1. The gradient needs p itself, because it also "
    "depends on how sure the model is.",
    lambda X, y, theta: X.T @ ((X @ theta > 0) - y) / len(y),
)


def add_shared_mistakes(exercise: Code) -> None:
    """Register the mistakes that do not depend on the loss."""
    exercise.mistake(
        "two_entries_only",
        "It gives two partial derivatives, but this X has {d} columns and needs one for each. Let "
        "the number of entries follow the length of theta.",
        lambda X, y, theta: exercise.answer(X, y, theta)[:2],
    )
    exercise.mistake(
        "sign_flipped",
        "Every entry has the opposite sign, so descent would go uphill. The order of the "
        "subtraction is prediction − y.",
        lambda X, y, theta: -exercise.answer(X, y, theta),
    )
    exercise.mistake(
        "no_mean",
        "Your result is {m} times too large, and there are {m} rows. The cost is the mean of the "
        "losses, so its gradient is a mean too.",
        lambda X, y, theta: exercise.answer(X, y, theta) * len(y),
    )


add_shared_mistakes(absolute)
add_shared_mistakes(logistic)

still_holds = Choice(
    "what_still_holds",
    "c",
    hints=[
        "Match each choice to a row of the table above the exercise.",
        "Which rows say yes for logistic regression?",
    ],
    why="The log loss of logistic regression is convex. So a point where the gradient is zero has "
    "the lowest cost, as it does for least squares.",
)
still_holds.mistake(
    "same_largest_rate",
    "That function uses the curvature of the squared error. Our penguin classifier converged at "
    "twice the rate that it gives.",
    "a",
)
still_holds.mistake(
    "always_a_minimum",
    "They can converge only if the cost has a minimum. Look at what happened with the three "
    "points.",
    "b",
)
still_holds.mistake(
    "same_answer",
    "That function minimises the squared error of a straight line. Another model with another "
    "loss has another best θ.",
    "d",
)

pytorch = Choice(
    "read_pytorch",
    "b",
    hints=[
        "Read what `loss.backward()` does to the stored gradient.",
        "Say that the first two gradients are 5 and 3. What is stored at the second step?",
    ],
    why="`loss.backward()` adds to the stored gradient, and now nothing clears it. There is no "
    "error message, but the loop is no longer plain gradient descent.",
)
pytorch.mistake(
    "gradient_replaced",
    "In our numpy loop each new gradient replaces the old one. PyTorch differs: read the row for "
    "`loss.backward()` again.",
    "a",
)
pytorch.mistake(
    "never_moves",
    "`loss.backward()` still stores a gradient, and `optimizer.step()` still moves by it. What "
    "is different about that stored gradient?",
    "c",
)
pytorch.mistake(
    "first_gradient_only",
    "`loss.backward()` still works out a new gradient at every step. Where does that one go?",
    "d",
)

local_minimum = Choice(
    "local_minimum",
    "c",
    hints=[
        "How long is a step when the gradient is zero?",
        "This cost has several minima. What decides which one a run reaches?",
    ],
    why="Descent uses only the gradient at its current θ, so different starts can reach different "
    "minima. Several starts improve the chance of finding the global one, but do not guarantee it.",
)
local_minimum.mistake(
    "more_steps",
    "A step is the learning rate times the gradient, and the gradient is zero. Where would more "
    "steps take θ?",
    "a",
)
local_minimum.mistake(
    "always_the_rate",
    "With a gradient of zero, θ does not move at any learning rate.",
    "b",
)
local_minimum.mistake(
    "assumed_convex",
    "That holds for a convex cost. Here θ is inside the sine, and the gradient is zero at every "
    "local minimum.",
    "d",
)


def my_sigmoid_operation(s: float) -> tuple[float, float]:
    p = 1 / (1 + np.exp(-s))
    return p, p * (1 - p)


sigmoid_operation = Code(
    "sigmoid_operation",
    my_sigmoid_operation,
    [(0.8,), (-1.7,), (0.0,), (3.0,)],
    hints=[
        "Calculate p first. `return a, b` returns two numbers.",
        'The section "Derive the logistic gradient" writes dp/ds in terms of p.',
    ],
    why="The local derivative, p(1 − p), needs only the value that the operation has just "
    "calculated. Backpropagation multiplies it by the other derivatives on the path.",
)
sigmoid_operation.mistake(
    "one_number_only",
    "That is one of the two numbers. Return both: p, and then dp/ds.",
    lambda s: my_sigmoid_operation(s)[0],
    lambda s: my_sigmoid_operation(s)[1],
)
sigmoid_operation.mistake(
    "swapped",
    "Both numbers are right, in the wrong order. The value comes first.",
    lambda s: my_sigmoid_operation(s)[::-1],
)
sigmoid_operation.mistake(
    "sigmoid_reversed",
    "Your probability falls when the score rises. Look at the sign inside `np.exp`.",
    lambda s: my_sigmoid_operation(-s),
)
sigmoid_operation.mistake(
    "derivative_of_score",
    "The value is right, but the derivative is calculated from s. Its formula uses p.",
    lambda s: (compute_sigmoid(s), s * (1 - s)),
)
sigmoid_operation.mistake(
    "sign_flipped",
    "The derivative has the wrong sign. The sigmoid rises everywhere, so dp/ds is positive.",
    lambda s: (compute_sigmoid(s), -my_sigmoid_operation(s)[1]),
)
