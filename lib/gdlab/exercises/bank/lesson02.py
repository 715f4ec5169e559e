"""The cost."""

from collections.abc import Callable
from itertools import product

import numpy as np

import gd
from gdlab.exercises.bank.lesson01 import predict
from gdlab.exercises.base import Choice
from gdlab.exercises.formatting import format_decimal, format_list, format_points, format_terms
from gdlab.exercises.functions import Code
from gdlab.exercises.paper import Paper, with_variants
from gdlab.exercises.probes import PROBLEMS, THREE_XS, Integers, make_points_with_residuals


@with_variants(
    x=THREE_XS,
    r=[(0, -2, -1), *product(range(-3, 4), repeat=3)],
    theta=[(2, 1), *product(range(1, 6), range(1, 4))],
    practises=["cost", "what_moves_the_minimum", "same_contour", "log_likelihood"],
)
def cost_by_hand(x: Integers, r: Integers, theta: Integers) -> Paper:
    X, y = make_points_with_residuals(x, r, theta)
    m, total = len(y), np.dot(r, r)
    paper = Paper(
        f"Find the cost J of the line h(x) = {format_terms(theta)} on the points "
        f"{format_points(x, y)}. Give two decimal places, or a fraction.",
        total / (2 * m),
        suitable=min(y) >= 0,
        hints=[
            "Find the line's three predictions, and subtract y from each.",
            "Square each residual before you add. A negative number has a positive square.",
            f"There are m = {m} rows. Divide the total by 2m.",
        ],
        why=f"The residuals are {format_list(r)}. Their squares add up to {total}, and "
        f"{total} / (2 × {m}) is {format_decimal(total / (2 * m), 2)}.",
    )
    paper.mistake(
        "no_half",
        "That is the mean of the squares, which many books use. Our J has one more factor: look "
        "at what stands beside m in the formula.",
        total / m,
    )
    paper.mistake(
        "no_mean",
        "That is half the sum of the squares, with no averaging. That cost would grow with every "
        "row added. Look at the divisor in the formula.",
        total / 2,
    )
    paper.mistake(
        "sum_of_squares",
        "That is the sum of the squares, and it is right so far. Now apply the fraction in front "
        "of Σ.",
        total,
    )
    paper.mistake(
        "precedence",
        "That is the result when the total is halved and then multiplied by m, which is how "
        f"Python reads `/ 2 * {m}`. The whole of 2m is the divisor, so it needs brackets.",
        total / 2 * m,
    )
    paper.mistake(
        "summed_before_squaring",
        "That is the result when the residuals are added and the total is squared. Positive and "
        "negative residuals would then cancel. Square each residual before you add.",
        sum(r) ** 2 / (2 * m),
    )
    paper.mistake(
        "not_squared",
        "That is the result when the residuals, or their absolute values, are added without "
        "being squared. Look at what follows Σ in the formula.",
        sum(r) / (2 * m),
        np.abs(r).sum() / (2 * m),
    )
    paper.mistake(
        "negative_square",
        "That is the result when a negative residual is given a negative square. No square is "
        "negative. Python reads `-2**2` as −(2²), so put brackets around a negative number "
        "before you square it.",
        np.dot(r, np.abs(r)) / (2 * m),
    )
    paper.mistake(
        "parameters_swapped",
        "That is the cost with the intercept and the slope exchanged. The slope is the number "
        "that multiplies x.",
        gd.cost(X, y, np.array(theta[::-1])),
    )
    return paper


what_moves_the_minimum = Choice(
    "what_moves_the_minimum",
    "d",
    hints=[
        "Suppose that one line costs 1 and another costs 4. Try each change on those two scores.",
        "Which change cannot be worked out from J alone, but needs the residuals again?",
    ],
    why="The other three keep every line in the same order. Absolute values can change it: the "
    "residuals (0, 0, 3) score 3 and (2, 2, 0) score 4, but their squares score 9 and 8.",
)
what_moves_the_minimum.mistake(
    "scale_moves_minimum",
    "That multiplies every line's score by the same 2m, so the curve gets taller. Can the lowest "
    "score overtake another when both are multiplied by one positive number?",
    "a",
)
what_moves_the_minimum.mistake(
    "shift_moves_minimum",
    "That lifts the whole curve by 10. The lowest score changes, but does it belong to a "
    "different line?",
    "b",
)
what_moves_the_minimum.mistake(
    "root_undoes_squares",
    "One root of the total does not undo the separate squares inside it. It changes the curve's "
    "shape, but a smaller number always has a smaller root. What does that do to the order?",
    "c",
)

same_contour = Choice(
    "same_contour",
    "b",
    hints=[
        "Read the axes of the map. What does one point on it stand for?",
        "On a map of hills, what stays the same along a contour? What takes its place here?",
    ],
    why="Each point is a line, and a contour joins equal costs. Two lines can be wrong in quite "
    "different ways and still have the same sum of squares.",
)
same_contour.mistake(
    "map_as_data",
    "The rows of data are not on this map: its axes are θ₀ and θ₁, not x and y. What do a θ₀ "
    "and a θ₁ describe together?",
    "a",
)
same_contour.mistake(
    "same_residuals",
    "Lines with the same residuals make the same predictions, so they are one line and one point "
    "on the map. A contour fixes only one number that is made from the residuals.",
    "c",
)
same_contour.mistake(
    "contours_as_circles",
    "That would be so if the contours were circles. Follow one of these ellipses, and watch "
    "its distance from the minimum.",
    "d",
)


def my_cost(X: np.ndarray, y: np.ndarray, theta: np.ndarray) -> float:
    m = len(y)
    r = X @ theta - y
    return np.sum(r**2) / (2 * m)


cost = Code(
    "cost",
    my_cost,
    PROBLEMS,
    forbidden=[gd.cost],
    hints=[
        "Start with the residuals: prediction minus y, one for each row.",
        "Square each residual, then add the squares. The number of rows is `len(y)`.",
        "Divide the total by 2m. In Python that divisor needs brackets around it.",
    ],
    why="Squaring stops residuals from cancelling, 1/m averages them, and ½ cancels a 2 later.",
)


def add_cost_mistake(
    name: str,
    message: str,
    *formulas: Callable[[np.ndarray, int, int], object],
    any_scale: bool = False,
) -> None:
    """Add a mistake whose `formulas` take the residuals, the row count and the column count."""
    examples = [lambda X, y, theta, f=f: f(X @ theta - y, *X.shape) for f in formulas]
    cost.mistake(name, message, *examples, any_scale=any_scale)


cost.mistake(
    "broadcast",
    "Every prediction was compared with every y. In a loop, look for a `y` with no index. "
    "Otherwise, a column, shape ({m}, 1), minus a 1-D array, shape ({m},), makes a {m} by {m} "
    "matrix. Print the shape of your residuals.",
    lambda X, y, theta: np.sum(((X @ theta)[:, None] - y) ** 2) / (2 * len(y)),
    lambda X, y, theta: np.mean(((X @ theta)[:, None] - y) ** 2) / 2,
    lambda X, y, theta: np.sum(((X @ theta)[:, None] - y) ** 2, axis=0) / (2 * len(y)),
    any_scale=True,
)
add_cost_mistake(
    "no_half",
    "Your cost is twice ours: it is the mean squared error. Many books use that, and it has the "
    "same best line. This course halves it, so that the 2 from differentiating cancels.",
    lambda r, m, d: r @ r / m,
)
add_cost_mistake(
    "no_mean",
    "Your cost is {m} times too large, and there are {m} rows: you summed where the formula "
    "averages. Look at what you divide by.",
    lambda r, m, d: r @ r / 2,
)
add_cost_mistake(
    "sum_of_squares",
    "That is the plain sum of squares, so it grows with every row added. Two divisions are "
    "missing: compare your last line with the formula for J.",
    lambda r, m, d: r @ r,
)
add_cost_mistake(
    "precedence",
    "The total was multiplied by m instead of divided by it. Python reads `/ 2 * m` from left to "
    "right: halve, then multiply. Look at your brackets.",
    lambda r, m, d: r @ r / 2 * m,
)
add_cost_mistake(
    "divided_by_columns",
    "You divided by {d}, the number of columns, but the average is over the {m} rows. Look at "
    "where your m comes from.",
    lambda r, m, d: r @ r / (2 * d),
    lambda r, m, d: r @ r / d,
)
add_cost_mistake(
    "mean_twice",
    "Your cost is {m} times too small, and there are {m} rows. `np.mean` already divides by m, "
    "so look for a second division.",
    lambda r, m, d: r @ r / (2 * m * m),
)
add_cost_mistake(
    "summed_before_squaring",
    "The residuals were added first and squared afterwards, so positive and negative ones "
    "cancel. Look at which side of the bracket your `** 2` is on.",
    lambda r, m, d: r.sum() ** 2 / (2 * m),
    lambda r, m, d: r.mean() ** 2 / 2,
    any_scale=True,
)
add_cost_mistake(
    "norm_not_squared",
    "There is a square root in your cost. `np.linalg.norm` takes one for you, but J is built "
    "from the squares themselves.",
    lambda r, m, d: np.sqrt(r @ r) / (2 * m),
    lambda r, m, d: np.sqrt(r @ r / m),
    lambda r, m, d: np.sqrt(r @ r) / m,
    any_scale=True,
)
add_cost_mistake(
    "not_summed",
    "You returned one number for each row. The cost is a single score for the whole line, so "
    "the squares still have to be added up.",
    lambda r, m, d: r**2 / (2 * m),
    lambda r, m, d: r**2 / 2,
    any_scale=True,
)
add_cost_mistake(
    "not_squared",
    "The residuals were added up without being squared. Look at what happens to each residual "
    "before the sum, and note that `* 2` doubles where `** 2` squares.",
    lambda r, m, d: r.sum() / m,
    lambda r, m, d: abs(r).sum() / m,
    lambda r, m, d: r.sum(),
    lambda r, m, d: abs(r).sum(),
    any_scale=True,
)
add_cost_mistake(
    "divided_by_entries",
    "You divided by the number of entries in X, {m} × {d}, but the average is over the {m} rows. "
    "Look at where your m comes from.",
    lambda r, m, d: r @ r / (2 * m * d),
)
add_cost_mistake(
    "one_row_only",
    "Only one row was counted. In a loop, look for `=` where the total needs `+=`, or a `return` "
    "that is indented too far.",
    lambda r, m, d: r[-1] ** 2 / (2 * m),
    lambda r, m, d: r[0] ** 2 / (2 * m),
    any_scale=True,
)
add_cost_mistake(
    "off_by_one",
    "One row is missing from the sum or from the count. Python numbers rows from 0 to m − 1, and "
    "`range(m)` gives them all: look at your loop and your divisor.",
    lambda r, m, d: r[1:] @ r[1:] / (2 * m),
    lambda r, m, d: r[:-1] @ r[:-1] / (2 * m),
    lambda r, m, d: r @ r / (2 * (m - 1)),
)
cost.inherit(predict, lambda h: lambda X, y, theta: np.mean((h(X, theta) - y) ** 2) / 2)


def my_log_likelihood(r: np.ndarray, sigma: float) -> float:
    m = len(r)
    return -m * np.log(sigma * np.sqrt(2 * np.pi)) - np.sum(r**2) / (2 * sigma**2)


def compute_log_divisor(sigma: float) -> float:
    """Return the logarithm of the Gaussian density's divisor, sigma times √(2 × pi)."""
    return float(np.log(sigma * np.sqrt(2 * np.pi)))


log_likelihood = Code(
    "log_likelihood",
    my_log_likelihood,
    [
        (np.array([0.7, -2.9, 1.3, 4.1, -1.6, 0.2, -3.3]), 2.5),
        (np.array([0.4, -0.1, 0.9, -0.6, 0.3]), 0.7),
        (np.array([0, -1, 1]), 3),
        (400 * np.sin(np.arange(150)), 300.0),  # the product of these densities underflows
    ],
    hints=[
        "The formula for log L has two terms. The number of rows is `len(r)`, and pi is `np.pi`.",
        "The first term is −m times the logarithm of sigma times √(2 × pi).",
        "The second term is minus the sum of the squared residuals, divided by 2 × sigma².",
    ],
    why="Only the second term depends on the residuals, and it is −mJ / sigma². So the line with "
    "the lowest cost has the highest likelihood.",
)
log_likelihood.mistake(
    "negative_log_likelihood",
    "That is minus the log-likelihood, which many libraries use as a loss. Both terms of log L "
    "have a minus sign.",
    lambda r, sigma: -my_log_likelihood(r, sigma),
)
log_likelihood.mistake(
    "logarithm_missing",
    "That is the likelihood L itself. The exercise asks for its logarithm, written as a sum.",
    lambda r, sigma: np.exp(my_log_likelihood(r, sigma)),
)
log_likelihood.mistake(
    "product_underflow",
    "On {m} rows, the product of the densities rounds to 0, and its logarithm is minus infinity. "
    "Take each density's logarithm first, and then add.",
    lambda r, sigma: np.log(np.exp(my_log_likelihood(r, sigma))),
)
log_likelihood.mistake(
    "constant_missing",
    "That is the term that contains the residuals, and it is right. log L has a second term, "
    "from the fraction in front of exp.",
    lambda r, sigma: -np.sum(r**2) / (2 * sigma**2),
)
log_likelihood.mistake(
    "constant_counted_once",
    "The term with the logarithm is counted once, but each of the {m} rows contributes it.",
    lambda r, sigma: -compute_log_divisor(sigma) - np.sum(r**2) / (2 * sigma**2),
)
log_likelihood.mistake(
    "wrong_divisor",
    "The term with the logarithm is right, but the sum of squares is not divided by 2 × sigma². "
    "Check the 2, the square and your brackets.",
    lambda r, sigma: -len(r) * compute_log_divisor(sigma) - np.sum(r**2) / sigma**2,
    lambda r, sigma: -len(r) * compute_log_divisor(sigma) - np.sum(r**2) / (2 * sigma),
    lambda r, sigma: -len(r) * compute_log_divisor(sigma) - np.sum(r**2) / 2 * sigma**2,
    lambda r, sigma: -len(r) * compute_log_divisor(sigma) - np.mean(r**2) / (2 * sigma**2),
)
log_likelihood.mistake(
    "mean_for_sum",
    "That is the mean of the rows' log densities. log L is their sum.",
    lambda r, sigma: my_log_likelihood(r, sigma) / len(r),
)
log_likelihood.mistake(
    "not_summed",
    "You returned one log density for each row. log L is one number: their sum.",
    lambda r, sigma: -compute_log_divisor(sigma) - r**2 / (2 * sigma**2),
)
