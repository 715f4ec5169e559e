"""Partial derivatives."""

from itertools import product

import numpy as np

import gd
from gdlab.exercises.bank.lesson01 import predict
from gdlab.exercises.base import Choice
from gdlab.exercises.evaluation import Attempt
from gdlab.exercises.execution import CallResult, Function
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
from gdlab.exercises.values import is_close
from gdlab.exercises.verdict import Verdict
from gdlab.mistakes import MISTAKES, build_gradient_models


@with_variants(a=[5, 2, 3, 4, 6, 7, 8], b=[-3, *range(-12, 0), *range(1, 7)], u=[2, 1, 3, 4, 5])
def chain_rule_by_hand(a: int, b: int, u: int) -> Paper:
    inside, v = format_terms([a, b], ["u", ""]), a * u + b
    paper = Paper(
        f"Find the derivative of ({inside})² at u = {u}.",
        2 * v * a,
        suitable=2 <= v <= 15,
        hints=[
            f"Call the inside v = {inside}. What is v when u = {u}?",
            "Find how fast v² changes with v at that value, and how fast v changes with u.",
            "The chain rule multiplies those two derivatives.",
        ],
        why=f"The inside is {v}, so the square's derivative is {2 * v}. The inside's derivative "
        f"is {a}, and {2 * v} × {a} = {2 * v * a}.",
    )
    paper.mistake(
        "inside_forgotten",
        "That is how fast the square changes with the bracket. But the bracket changes faster "
        "than u does, and the chain rule needs that factor as well.",
        2 * v,
    )
    paper.mistake(
        "outside_forgotten",
        "That is how fast the bracket changes with u. The bracket is then squared, which "
        "multiplies a small change again: look at the power rule.",
        a,
    )
    paper.mistake(
        "value_for_derivative",
        "That is the value of the function, its height. The derivative is its slope: the change "
        "in height divided by a small change in u.",
        v**2,
    )
    paper.mistake(
        "links_added",
        "That is the sum of the two derivatives. Look at how the chain rule joins the outer "
        "derivative and the inner one.",
        2 * v + a,
    )
    paper.mistake(
        "outside_at_u",
        "That is the result when the power rule is used on u. What gets squared is the whole "
        "bracket, so the rule needs the bracket's value.",
        2 * u * a,
        2 * u,
    )
    paper.mistake(
        "two_dropped",
        "That is half of the answer. There is no ½ in this function to cancel anything: look at "
        "the power rule again.",
        v * a,
    )
    paper.mistake(
        "bracket_dropped",
        "That is 2 times the inner derivative, without the bracket's own value. The derivative of "
        "a square is more than the 2 alone: look at the power rule.",
        2 * a,
    )
    paper.mistake(
        "square_kept",
        "That is the inner derivative times the square's value. The chain rule needs the square's "
        "derivative.",
        v**2 * a,
    )
    paper.mistake(
        "constant_for_inner",
        "That is the result when the constant in the bracket is taken as the inner derivative. In "
        "the derivative of au + b, which number stays and which disappears?",
        2 * v * b,
        2 * v * -b,
    )
    return paper


@with_variants(
    x=THREE_XS,
    r=[(1, -2, -2), *WHOLE_MEANS],
    theta=[(4, 0), *product(range(1, 7), range(3))],
    practises=["gradient", "slope_partial", "read_a_gradient", "repair_4"],
)
def partials_by_hand(x: Integers, r: Integers, theta: Integers) -> Paper:
    X, y = make_points_with_residuals(x, r, theta)
    m, right = len(y), gd.gradient(X, y, np.array(theta))
    paper = Paper(
        f"Find both partial derivatives of the cost J at θ = {format_vector(theta)}, for the "
        f"points {format_points(x, y)}. Give them as a list, with the one for θ₀ first.",
        right,
        suitable=min(y) >= 0 and has_max_decimals(right, 0) and all(right),
        hints=[
            f"The line predicts {format_list(y + r)}. Write down its three residuals, with their "
            "signs.",
            "For θ₀, average the residuals. For θ₁, multiply each by its own x, then average.",
        ],
        why=f"The residuals {format_list(r)} average {format_decimal(right[0])}. Times x they are "
        f"{format_list(np.multiply(r, x))}, which average {format_decimal(right[1])}.",
    )
    paper.mistake(
        "sign_flipped",
        "The sizes are right and both signs are flipped. A residual is prediction − y: look at "
        "the order of your subtraction.",
        -right,
    )
    paper.mistake(
        "no_mean",
        f"Both are {m} times too large, and there are {m} rows. The formulas take a mean over "
        "the rows, not a sum.",
        m * right,
    )
    paper.mistake(
        "half_kept",
        "Both are half of what they should be. Look at what became of the cost's ½ in the "
        "derivation.",
        right / 2,
    )
    paper.mistake(
        "factor_two",
        "Both are twice what they should be. Look at what cancels the power rule's 2.",
        2 * right,
    )
    paper.mistake(
        "not_times_x",
        "The first is right, but the second is the same average again. A small change in θ₁ "
        "moves each residual by a different amount: look at the inner derivative for θ₁.",
        [right[0], right[0]],
    )
    paper.mistake(
        "summed_too_soon",
        "The first is right. The second is the first times the mean of x. But each residual must "
        "be multiplied by its own row's x before you average.",
        [right[0], right[0] * np.mean(x)],
    )
    paper.mistake(
        "squared_residual",
        "That is the result when the residuals are squared. The square belongs to the cost: look "
        "at what the power rule leaves in its derivative.",
        X.T @ np.square(r) / m,
        X.T @ np.square(r) / (2 * m),
    )
    paper.mistake(
        "signs_dropped",
        "That is the result when the residuals lose their signs. Those say whether the line is "
        "too high or too low, and so which way is uphill.",
        X.T @ np.abs(r) / m,
    )
    paper.mistake(
        "parameters_swapped",
        "That is the result when the intercept and the slope are swapped. In θ, the intercept "
        "comes first.",
        gd.gradient(X, y, np.array(theta[::-1])),
    )
    paper.mistake(
        "residuals_only",
        "Those are the residuals, and they are right so far. Each of the two formulas turns them "
        "into one number.",
        r,
    )
    paper.mistake(
        "order_swapped",
        "The numbers are right but in the other order. The intercept's comes first, as it does "
        "in θ.",
        right[::-1],
    )
    return paper


reading = Choice(
    "read_a_gradient",
    "a",
    hints=[
        "Take one entry at a time. Does a small rise in that parameter raise the cost or lower it?",
        "A gradient describes the cost at one point only. Which options claim to know more?",
    ],
    why="The cost rises with θ₀ and falls with θ₁, so downhill is less θ₀ and more θ₁. That holds "
    "for a small move from here. It does not say where the minimum is.",
)
reading.mistake(
    "uphill",
    "That follows the gradient. A positive partial derivative means that the cost rises when its "
    "parameter rises. Is that the way that you want to go?",
    "b",
)
reading.mistake(
    "slope_as_distance",
    "The entries are slopes, not distances. They say how fast the cost changes here, and nothing "
    "in them says how far the cost stays that steep.",
    "c",
)
reading.mistake(
    "points_at_minimum",
    "A small fall in θ₀ does lower the cost here, but the minimum may still lie the other way. "
    "Look again at the arrow from (4, 0), and where the star is.",
    "d",
)


def my_gradient(X: np.ndarray, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
    m = len(y)
    r = X @ theta - y
    return X.T @ r / m


gradient = Code(
    "gradient",
    my_gradient,
    PROBLEMS,
    returns=(np.ndarray,),
    forbidden=[gd.gradient, gd.step, gd.descend],
    hints=[
        "Start with the residuals: prediction minus y. The result has one entry per column of X.",
        "Entry j is an average over the rows: each residual times that row's value in column j.",
        "`X.T` turns columns into rows, so one matrix product does every column's sum at once.",
    ],
    why="Entry j averages residual × column j over the rows, and Xᵀr does all the sums at once.",
)


gradient.mistake(
    "broadcast",
    "Every prediction was compared with every y. In a loop, look for a `y` with no index. "
    "Otherwise, a column, shape ({m}, 1), minus a 1-D array, shape ({m},), makes a {m} by {m} "
    "table, and a later sum can hide it. Print the shape of your residuals.",
    *MISTAKES["broadcast"].gradients,
    lambda X, y, theta: X.T @ ((X @ theta)[:, None] - y) / len(y),
    lambda X, y, theta: X.T @ (X @ theta - y[:, None]) / len(y),
)
gradient.mistake(
    "sign_flipped",
    "Every entry of the gradient has the wrong sign, so descent would climb. Look at the order "
    "of the subtraction in your residuals, or for a minus sign too many.",
    *MISTAKES["sign_flipped"].gradients,
)
gradient.mistake(
    "no_mean",
    "Your gradient is {m} times too large, and there are {m} rows: you summed where the formula "
    "averages.",
    *MISTAKES["no_mean"].gradients,
)
gradient.mistake(
    "mean_twice",
    "Your gradient is {m} times too small, and there are {m} rows. `np.mean` already divides by "
    "m, so look for a second division.",
    *MISTAKES["mean_twice"].gradients,
)
gradient.mistake(
    "factor_two",
    "Your gradient is twice ours. It is right for the mean squared error, which many books use. "
    "Our cost has a ½ in front, which cancels the 2 that the power rule gives.",
    *MISTAKES["factor_two"].gradients,
)
gradient.mistake(
    "half_kept",
    "Your gradient is half of what it should be. The cost's ½ is cancelled: look at what "
    "the power rule gives.",
    *MISTAKES["half_kept"].gradients,
)
gradient.mistake(
    "divided_by_columns",
    "You divided by {d}, the number of columns, but the average is over the {m} rows. Look at "
    "where your m comes from.",
    *MISTAKES["divided_by_columns"].gradients,
)
gradient.mistake(
    "not_times_x",
    "The residuals were never multiplied by x. That suits the intercept, whose column is all "
    "ones, but the chain rule gives every other entry a factor from its own column.",
    *MISTAKES["not_times_x"].gradients,
    *build_gradient_models(lambda X, r, m: r / m),
)
gradient.mistake(
    "squared_residual",
    "The residuals are squared in your gradient. The square belongs to the cost; differentiating "
    "lowers the power, and leaves the sign that says which way to go.",
    *MISTAKES["squared_residual"].gradients,
    any_scale=True,
)
gradient.mistake(
    "absolute_residual",
    "The residuals lost their signs. The sign says whether the line is too high or too low, and "
    "so which way is uphill.",
    *MISTAKES["absolute_residual"].gradients,
    any_scale=True,
)
gradient.mistake(
    "off_by_one",
    "One row is missing from the sum. Python numbers rows from 0 to m − 1, and `range(m)` gives "
    "them all: look at your loop.",
    *MISTAKES["off_by_one"].gradients,
)
gradient.mistake(
    "wrong_axis",
    "You got one number for each row, but the gradient has one for each column. The sum should "
    "run down the rows: look at its `axis`.",
    *build_gradient_models(
        lambda X, r, m: X.sum(axis=1) * r / m, lambda X, r, m: X.mean(axis=1) * r
    ),
)
gradient.mistake(
    "summed_everything",
    "Products from different columns were added together. Each column needs a sum of its own: "
    "look for a sum with no `axis`, or one total shared between columns.",
    *MISTAKES["summed_everything"].gradients,
    *build_gradient_models(
        lambda X, r, m: np.array(np.sum(X.T @ r) / m),
        lambda X, r, m: np.array(np.mean(X.T @ r) / m),
        lambda X, r, m: np.array(np.sum(X.T @ r)),
        lambda X, r, m: np.array(np.mean(X.T @ r)),
    ),
    any_scale=True,
)
gradient.mistake(
    "not_summed",
    "You got a table with an entry for each row and column. `*` only multiplies: the products "
    "still have to be added over the rows.",
    *build_gradient_models(lambda X, r, m: X.T * r / m, lambda X, r, m: X * r[:, None] / m),
)
gradient.mistake(
    "one_row_only",
    "Only one row was counted. In a loop, look for `=` where the total needs `+=`, or a `return` "
    "that is indented too far.",
    *MISTAKES["one_row_only"].gradients,
    any_scale=True,
)
gradient.mistake(
    "summed_too_soon",
    "Every residual was multiplied by every row's x, and not only by its own. That happens when "
    "the residuals are added up too soon, or when a column is multiplied by a 1-D array. Look at "
    "your brackets, and print the shapes that you multiply.",
    *MISTAKES["summed_too_soon"].gradients,
    any_scale=True,
)
gradient.mistake(
    "column",
    "The numbers are right but stand in a column, shape ({d}, 1). Subtracting that from a 1-D "
    "theta would make a table. Look for an array that you make with that shape, or for a reshape "
    "that you do not need.",
    *build_gradient_models(lambda X, r, m: (X.T @ r / m)[:, None]),
)
gradient.mistake(
    "two_entries_only",
    "It gives two partial derivatives, but this X has {d} columns and needs one for each. Let "
    "the number of entries follow the length of theta.",
    *build_gradient_models(lambda X, r, m: (X.T @ r / m)[:2]),
)
gradient.mistake(
    "first_entry_only",
    "You returned one number, the intercept's partial derivative. The gradient has one for each "
    "of the {d} columns of X.",
    *build_gradient_models(lambda X, r, m: np.array(r.mean())),
)
gradient.mistake(
    "y_left_out",
    "The predictions stand where the residuals belong: y is never taken away from them.",
    lambda X, y, theta: X.T @ X @ theta / len(y),
)
for name in ("wrong_multiplier", "one_x_only", "index_for_x", "reshaped", "cost_for_gradient"):
    gradient.mistake(name, MISTAKES[name].description, *MISTAKES[name].gradients, any_scale=True)
gradient.inherit(predict, lambda h: lambda X, y, theta: X.T @ (h(X, theta) - y) / len(y))


def my_slope_partial(x: np.ndarray, y: np.ndarray, theta0: float, theta1: float) -> float:
    r = theta0 + theta1 * x - y
    outer = 2 * r  # the power rule
    inner = x  # r is linear in theta1: it is multiplied by x
    return np.sum(outer * inner) / (2 * len(r))


class ChainRuleCode(Code):
    """A right product can hide two wrong factors, so this reads `outer` and `inner` themselves."""

    def match_mistake(self, attempt: Attempt) -> Verdict | None:
        fault, listed = find_derivative_mistake(attempt.actual), super().match_mistake(attempt)
        if fault is None or (listed is not None and listed.mistake in EXPLAINED_BY.get(fault, ())):
            return listed
        return self.report_mistake(fault, attempt)

    def check_rules(self, attempt: Attempt) -> Verdict | None:
        fault = find_derivative_mistake(attempt.actual)
        return self.report_mistake(fault, attempt) if fault else super().check_rules(attempt)


EXPLAINED_BY = {  # the listed mistakes that say more about each derivative
    "outer_derivative": ("half_kept", "squared_residual", "residual_dropped"),
    "inner_derivative": ("not_times_x", "parameter_for_inner", "constant_kept", "sign_flipped"),
}


def find_derivative_mistake(result: CallResult) -> str | None:
    """Name the wrong derivative. Return None also if `r`, `outer` or `inner` is missing."""
    x, y, theta0, theta1 = result.arguments
    r = theta0 + theta1 * x - y
    own_r, outer, inner = (result.variables.get(name) for name in ("r", "outer", "inner"))
    if result.error or outer is None or inner is None or not is_close(own_r, r):
        return None
    if is_close(outer, x) and is_close(inner, 2 * r):
        return "derivatives_swapped"
    if is_close(outer, 2 * r):
        return None if is_close(inner, x) else "inner_derivative"
    return "outer_derivative" if is_close(inner, x) else "both_derivatives"


slope_partial = ChainRuleCode(
    "slope_partial",
    my_slope_partial,
    [(X[:, 1], y, *theta[:2].tolist()) for X, y, theta in PROBLEMS],
    forbidden=gradient.forbidden,
    hints=[
        "The outer derivative comes from the power rule, with r in place of u.",
        "For the inner one, write r as a × θ₁ + b, where a and b do not contain θ₁.",
        "For a linear function, the derivative of a × θ₁ + b is a. What is a here?",
    ],
    why="The outer derivative is 2r and the inner one is x. The 2 cancels the ½, which leaves the "
    "mean of residual × x.",
)
slope_partial.mistake(
    "derivatives_swapped",
    "Both derivatives are right, but each has the other's name. The outer one belongs to the "
    "square, and the inner one to the residual inside it.",
)
slope_partial.mistake(
    "outer_derivative",
    "`inner` is right, and `outer` is not. Use the power rule on r², with r in place of u.",
)
slope_partial.mistake(
    "inner_derivative",
    "`outer` is right, and `inner` is not. In the residual, what is θ₁ multiplied by?",
)
slope_partial.mistake(
    "both_derivatives",
    "Neither `outer` nor `inner` is right yet. For `outer`, use the power rule on r², and "
    "nothing else. For `inner`, look at what θ₁ is multiplied by in the residual.",
)


def add_product_mistake(
    name: str, message: str, *products: Function, any_scale: bool = False
) -> None:
    """List a mistake in outer × inner, given as a formula in r, x, y and the two parameters."""

    def build(product: Function) -> Function:
        return lambda x, y, t0, t1: np.sum(product(t0 + t1 * x - y, x, y, t0, t1)) / (2 * len(y))

    slope_partial.mistake(name, message, *map(build, products), any_scale=any_scale)


add_product_mistake(
    "not_times_x",
    "Your inner derivative is the same for every row, as it was for θ₀. In the residual, what is "
    "θ₁ multiplied by?",
    lambda r, *_: 2 * r,
    any_scale=True,
)
add_product_mistake(
    "parameter_for_inner",
    "Your result has θ₁ as a factor. But θ₁ is the thing that changes, like u in au + b: "
    "that function's derivative has no u in it.",
    lambda r, x, y, t0, t1: 2 * r * t1,
    lambda r, x, y, t0, t1: 2 * r * t1 * x,
)
add_product_mistake(
    "constant_kept",
    "Your inner derivative keeps a part of the residual that does not change with θ₁. That part "
    "is a constant, so its derivative is 0.",
    lambda r, x, y, t0, t1: 2 * r * (x - y),
    lambda r, x, y, t0, t1: 2 * r * (t0 + x),
    lambda r, x, y, t0, t1: 2 * r * (t0 + x - y),
)
add_product_mistake(
    "half_kept",
    "Your result is half of the right one. The last line still divides by 2m, so the outer "
    "derivative needs its own factor: look at the power rule.",
    lambda r, x, *_: r * x,
)
add_product_mistake(
    "squared_residual",
    "The residual is still squared in your result. The chain rule needs the derivative of the "
    "square, not its value: look at the power rule.",
    lambda r, x, *_: r**2 * x,
    lambda r, *_: r**2,
    any_scale=True,
)
add_product_mistake(
    "residual_dropped",
    "Your result does not depend on the residuals. The derivative of a square is not a "
    "constant: look at the power rule.",
    lambda r, x, *_: 2 * x,
    any_scale=True,
)
add_product_mistake(
    "sign_flipped",
    "The size is right and the sign is wrong. In the residual, the minus sign belongs only to y.",
    lambda r, x, *_: -2 * r * x,
)
