"""Many features."""

from itertools import product

import numpy as np

import gd
from gdlab.exercises.base import Choice
from gdlab.exercises.formatting import (
    format_decimal,
    format_list,
    format_points,
    format_terms,
    has_max_decimals,
)
from gdlab.exercises.functions import Code
from gdlab.exercises.paper import Paper, with_variants
from gdlab.exercises.probes import (
    THREE_X,
    THREE_XS,
    THREE_Y,
    Integers,
    make_points_with_residuals,
    make_problem,
)
from gdlab.scaling import original_units
from gdlab.theory import least_squares

# Residuals whose mean square has an exact root.
EXACT_ROOTS = [
    r
    for r in product([-3, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 3], repeat=3)
    if np.dot(r, r) / 3 in (0.25, 2.25, 6.25, 9)
]


@with_variants(
    x=THREE_XS,
    r=[(0.5, -1, 0.5), *EXACT_ROOTS],
    theta=[(2, 1.5), *product([0.5, 1, 1.5, 2, 2.5, 3], [1, 1.5, 2, 3])],
    practises=[
        "normal_equation",
        "choose_a_degree",
        "best_step",
        "review_best_of_many",
        "line_from_covariance",
        "slope_standard_error",
    ],
)
def scores_by_hand(x: Integers, r: tuple[float, ...], theta: tuple[float, ...]) -> Paper:
    _, y = make_points_with_residuals(x, r, theta)
    m, total, baseline_total = len(y), np.dot(r, r), np.sum((y - y.mean()) ** 2)
    rmse, r2 = np.sqrt(total / m), 1 - total / baseline_total
    paper = Paper(
        f"Score the line h(x) = {format_terms(theta)} on the points {format_points(x, y)}. Give "
        "[RMSE, R²], to two decimal places.",
        [rmse, r2],
        suitable=min(y) >= 0
        and has_max_decimals(rmse)
        and has_max_decimals([*y, y.mean()], 0)
        and total < baseline_total,
        hints=[
            "Find the three residuals, square them and add them up. Both scores use that total.",
            f"For RMSE, divide the total by {m} and take the square root.",
            "For R², get the same total for a horizontal line at the mean of y, "
            f"{format_decimal(y.mean())}. Then compare the two.",
        ],
        why=f"The residuals are {format_list(r)}, whose squares add up to "
        f"{format_decimal(total)}. RMSE is √({format_decimal(total)}/{m}) = "
        f"{format_decimal(rmse, 2)}. Always predicting {format_decimal(y.mean())} gives squares "
        f"that add up to {format_decimal(baseline_total)}, so R² is 1 − "
        f"{format_decimal(total)}/{format_decimal(baseline_total)} = {format_decimal(r2, 2)}.",
    )
    paper.mistake(
        "no_square_root",
        "Your first number is either the mean of the squares with no root taken, or the root of "
        "the cost J. RMSE needs the root, and has no ½. Compare your working with the formula.",
        [rmse**2, r2],
        [rmse / np.sqrt(2), r2],
    )
    paper.mistake(
        "cost_for_rmse",
        "Your first number is the cost J. Its ½ was there to simplify a derivative, and it is in "
        "squared units. Look at what the R and the M in RMSE stand for.",
        [rmse**2 / 2, r2],
    )
    paper.mistake(
        "not_averaged",
        "Your first number is the root of the total, so it would grow with every row added. Look "
        "at what the M in RMSE stands for.",
        [np.sqrt(total), r2],
    )
    paper.mistake(
        "share_left",
        "Your second number is the fraction of the squared error that the line leaves. R² is the "
        "fraction that it removes.",
        [rmse, 1 - r2],
    )
    paper.mistake(
        "baseline_zero",
        "Your R² compares the line with always predicting 0, and not with predicting the mean. "
        "Look at what is subtracted from each y below the fraction bar.",
        [rmse, 1 - total / (y @ y)],
    )
    paper.mistake(
        "mean_over_sum",
        "Your second number is the result when the top of the fraction in R² is a mean and the "
        "bottom is a sum. Use two sums.",
        [rmse, 1 - total / m / baseline_total],
    )
    paper.mistake(
        "scores_swapped",
        "The numbers are right and the order is not. RMSE comes first.",
        [r2, rmse],
    )
    return paper


def my_solve(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.linalg.solve(X.T @ X, X.T @ y)


normal_equation = Code(
    "normal_equation",
    my_solve,
    [make_problem(m, d)[:2] for m, d in [(7, 3), (5, 2), (12, 5)]] + [(THREE_X, THREE_Y)],
    forbidden=[least_squares, gd.descend],
    hints=[
        "Match the equation to Aθ = b. What stands in front of θ, and what is on the right?",
        "The transpose is `X.T`, and each product is an `@`. A is square, and b is a vector.",
    ],
    why="XᵀXθ = Xᵀy says that the gradient is zero, which is true only at the minimum.",
)
normal_equation.mistake(
    "divided",
    "`/` divides entry by entry, and `** -1` works that way too. Neither undoes a matrix "
    "product, in which every equation involves every parameter. Let numpy solve them together.",
    lambda X, y: X.T @ y / (X.T @ X),
    lambda X, y: (X.T @ X) ** -1 @ X.T @ y,
)
normal_equation.mistake(
    "not_solved",
    "You returned the right-hand side, or multiplied it by the matrix. θ is what the matrix "
    "must multiply to give that side, so the equation still has to be solved.",
    lambda X, y: X.T @ y,
    lambda X, y: X.T @ X @ X.T @ y,
)
normal_equation.mistake(
    "mean_on_one_side",
    "Your θ is wrong by a factor of {m}, and there are {m} rows. The gradient's 1/m cancels: keep "
    "it on both sides or on neither.",
    lambda X, y: my_solve(X, y) * len(y),
    lambda X, y: my_solve(X, y) / len(y),
)
normal_equation.mistake(
    "right_side_unfinished",
    "The right-hand side has {m} entries, one for each row, but the matrix needs {d}. Look at "
    "what stands in front of y in the normal equation.",
    lambda X, y: np.linalg.solve(X.T @ X, y),
)
normal_equation.mistake(
    "not_square",
    "`solve` and `inv` need a square matrix, and the one that you gave is not square. X itself "
    "has {m} rows and {d} columns: look at what stands in front of θ in the normal equation.",
    lambda X, y: np.linalg.solve(X, y),
)


def my_fit_line(x: np.ndarray, y: np.ndarray) -> list[float]:
    covariance = np.mean((x - x.mean()) * (y - y.mean()))
    variance = np.mean((x - x.mean()) ** 2)
    slope = covariance / variance
    return [y.mean() - slope * x.mean(), slope]


def make_line_through_means(x: np.ndarray, y: np.ndarray, slope: float) -> list[float]:
    return [y.mean() - slope * x.mean(), slope]


def compute_covariance(x: np.ndarray, y: np.ndarray) -> float:
    return float(np.cov(x, y, ddof=0)[0, 1])


POINT_SETS = [
    (
        np.array([0.7, 2.9, -1.3, 4.1, 1.6, 0.2, 3.3]),
        np.array([4.2, 9.5, 1.1, 9.9, 7.8, 2.4, 11.6]),
    ),
    (np.array([12.5, 9.1, 15.2, 7.7, 11.4]), np.array([3.1, 4.4, 0.8, 4.6, 2.2])),
    (np.array([1, 2, 3]), np.array([3, 6, 6])),
]

line_from_covariance = Code(
    "line_from_covariance",
    my_fit_line,
    POINT_SETS,
    forbidden=[least_squares, gd.descend, np.polyfit],
    hints=[
        "Centre both vectors first: `x - x.mean()` and `y - y.mean()`.",
        "The covariance is the mean of their product. The variance is the mean of the first one "
        "squared.",
        "Find the slope first. The line passes through the two means, which gives the intercept.",
    ],
    why="The slope is cov(x, y) / var(x), and the line passes through the means of x and y. This "
    "is the normal equation, solved for one feature.",
)
line_from_covariance.mistake(
    "mixed_divisors",
    "Your slope is wrong by the ratio of m to m − 1. `np.cov` divides by m − 1, and `np.var` by "
    "m. Use one divisor for both the covariance and the variance.",
    lambda x, y: make_line_through_means(x, y, np.cov(x, y)[0, 1] / x.var()),
    lambda x, y: make_line_through_means(x, y, compute_covariance(x, y) / x.var(ddof=1)),
)
line_from_covariance.mistake(
    "sum_and_mean",
    "Your slope is wrong by a factor of {m}, and there are {m} rows. The covariance and the "
    "variance are both means: look for a sum.",
    lambda x, y: make_line_through_means(x, y, compute_covariance(x, y) / x.var() * len(x)),
    lambda x, y: make_line_through_means(x, y, compute_covariance(x, y) / x.var() / len(x)),
)
line_from_covariance.mistake(
    "wrong_denominator",
    "Your slope is the covariance divided by a standard deviation, or by the variance of y. The "
    "denominator is the variance of x, with no square root.",
    lambda x, y: make_line_through_means(x, y, compute_covariance(x, y) / x.std()),
    lambda x, y: make_line_through_means(x, y, compute_covariance(x, y) / y.var()),
)
line_from_covariance.mistake(
    "correlation_for_slope",
    "Your slope is the correlation, which has no units. Look at the denominator of the slope.",
    lambda x, y: make_line_through_means(x, y, np.corrcoef(x, y)[0, 1]),
)
line_from_covariance.mistake(
    "not_centred",
    "That slope is the result when the means are not subtracted from x and y. Centre both before "
    "you multiply or square.",
    lambda x, y: make_line_through_means(x, y, (x @ y) / (x @ x)),
)
line_from_covariance.mistake(
    "wrong_intercept",
    "The slope is right, but the line does not pass through the means of x and y. Look at the "
    "formula for θ₀, and at its sign.",
    lambda x, y: [y.mean(), my_fit_line(x, y)[1]],
    lambda x, y: make_line_through_means(-x, y, my_fit_line(x, y)[1]),
)
line_from_covariance.mistake(
    "parameters_swapped",
    "The numbers are right and the order is not. The intercept comes first.",
    lambda x, y: my_fit_line(x, y)[::-1],
)
line_from_covariance.mistake(
    "slope_only",
    "That is the slope, and it is right. Return the intercept too, as `[intercept, slope]`.",
    lambda x, y: my_fit_line(x, y)[1],
)


def my_standard_error(x: np.ndarray, r: np.ndarray) -> float:
    noise_variance = np.sum(r**2) / (len(r) - 2)
    return np.sqrt(noise_variance / np.sum((x - x.mean()) ** 2))


slope_standard_error = Code(
    "slope_standard_error",
    my_standard_error,
    [(x, gd.add_intercept(x) @ my_fit_line(x, y) - y) for x, y in POINT_SETS],
    hints=[
        "First estimate sigma²: divide the sum of the squared residuals by m − 2.",
        "Centre x, square it, and take the sum, not the mean.",
        "Divide the first result by the second, and take the square root.",
    ],
    why="The slope is more certain with less noise, more rows, or a wider range of x. Four times "
    "as many rows roughly halve its standard error.",
)
slope_standard_error.mistake(
    "wrong_degrees_of_freedom",
    "The sum of the squared residuals was divided by m or m − 1. A line has two parameters: look "
    "at the formula for sigma².",
    lambda x, r: np.sqrt(r @ r / len(r) / (len(x) * x.var())),
    lambda x, r: np.sqrt(r @ r / (len(r) - 1) / (len(x) * x.var())),
)
slope_standard_error.mistake(
    "no_square_root",
    "That is the square of the standard error. One operation remains.",
    lambda x, r: my_standard_error(x, r) ** 2,
)
slope_standard_error.mistake(
    "mean_for_sum",
    "That is the result when sigma² is divided by the variance of x, which is a mean. The formula "
    "has a sum, so that more rows give a smaller standard error.",
    lambda x, r: my_standard_error(x, r) * np.sqrt(len(x)),
)
slope_standard_error.mistake(
    "not_centred",
    "That is the result when x is squared without subtracting its mean. Centre x first.",
    lambda x, r: np.sqrt(r @ r / (len(r) - 2) / (x @ x)),
)
slope_standard_error.mistake(
    "noise_only",
    "That is sigma, the typical size of the noise. The slope's standard error also depends on x.",
    lambda x, r: np.sqrt(r @ r / (len(r) - 2)),
)


def my_predict_new(
    features: np.ndarray, mean: np.ndarray, spread: np.ndarray, theta: np.ndarray
) -> np.ndarray:
    z = (features - mean) / spread
    return gd.add_intercept(z) @ theta


def make_prediction_probe(m: int, n: int) -> tuple[np.ndarray, ...]:
    """Return `m` rows of `n` features, other rows' means and standard deviations, and theta."""
    X, _, theta = make_problem(m, n + 1)
    training = 2 * make_problem(9, n + 1, 1)[0][:, 1:]
    return X[:, 1:], training.mean(0).round(2), training.std(0).round(2), theta


predict_new_rows = Code(
    "predict_new_rows",
    my_predict_new,
    [
        make_prediction_probe(7, 2),
        make_prediction_probe(5, 3),
        make_prediction_probe(3, 1),
        make_prediction_probe(1, 2),
    ],
    hints=[
        "theta was learnt on standardised columns with ones in front. Make the new rows match.",
        "Standardise with the `mean` and `spread` that you are given. Then add the ones, and "
        "multiply by theta.",
    ],
    why="A model is theta together with the training mean and standard deviation. New rows must "
    "go through just what the training rows went through.",
)
predict_new_rows.mistake(
    "not_scaled",
    "The raw rows went straight into the model, but theta was learnt on standardised ones. Look "
    "at which matrix is multiplied by theta.",
    lambda rows, mean, spread, theta: gd.add_intercept(rows) @ theta,
)
predict_new_rows.mistake(
    "own_statistics",
    "The new rows were scaled by their own mean and standard deviation, so a row's prediction "
    "would depend on which others came with it. Look at where your statistics come from.",
    lambda rows, mean, spread, theta: my_predict_new(rows, rows.mean(0), rows.std(0), theta),
)
predict_new_rows.mistake(
    "half_scaled",
    "Only part of the standardising was done. Each column needs a subtraction and then a "
    "division: look at both, and at your brackets.",
    lambda rows, mean, spread, theta: my_predict_new(rows, 0 * mean, spread, theta),
    lambda rows, mean, spread, theta: my_predict_new(rows, mean, spread**0, theta),
    lambda rows, mean, spread, theta: gd.add_intercept(rows - mean / spread) @ theta,
)
predict_new_rows.mistake(
    "no_intercept",
    "The intercept has nothing to multiply. theta has one more entry than there are features: "
    "look at what the matrix needs before the product.",
    lambda rows, mean, spread, theta: (rows - mean) / spread @ theta[1:],
    lambda rows, mean, spread, theta: (rows - mean) / spread @ theta,
    lambda rows, mean, spread, theta: gd.predict((rows - mean) / spread, theta),
)
predict_new_rows.mistake(
    "converted_twice",
    "The rows were standardised, and theta was converted to the original units as well. Either "
    "one makes them match, but both together do not.",
    lambda rows, mean, spread, theta: my_predict_new(
        rows, mean, spread, original_units(theta, mean, spread)
    ),
)
predict_new_rows.mistake(
    "ones_last",
    "The column of ones is last in your matrix, but the intercept is first in theta.",
    lambda rows, mean, spread, theta: np.c_[(rows - mean) / spread, np.ones(len(rows))] @ theta,
)
predict_new_rows.mistake(
    "ones_too_early",
    "Two shapes did not fit. `mean` and `spread` have no entry for the column of ones, so look "
    "at when you add it. It belongs after the standardising.",
    lambda rows, mean, spread, theta: (gd.add_intercept(rows) - mean) / spread @ theta,
)

read_a_coefficient = Choice(
    "read_a_coefficient",
    "b",
    hints=[
        "Write out h for two birds that differ only in the `male` column, and subtract.",
        "What had to be the same for the other terms to cancel? And what are each slope's units?",
    ],
    why="A coefficient is the change in the prediction when its feature grows by 1 and the other "
    "features stay the same.",
)
read_a_coefficient.mistake(
    "others_not_held_still",
    "Males also have longer flippers, and the model credits that part of their extra mass to the "
    "flipper's coefficient. What must stay the same for only one term of h to change?",
    "a",
)
read_a_coefficient.mistake(
    "size_as_importance",
    "The two coefficients have different units: one is per millimetre, and flippers differ by tens "
    "of millimetres. If flippers were measured in metres, their coefficient would be the largest "
    "by far.",
    "c",
)
