"""The hypothesis."""

import numpy as np

import gd
from gdlab.exercises.base import Choice
from gdlab.exercises.formatting import format_list, format_points, format_terms
from gdlab.exercises.functions import Code
from gdlab.exercises.paper import Paper, with_variants
from gdlab.exercises.probes import PROBLEMS, THREE_XS, THREE_YS, Integers


@with_variants(
    x=THREE_XS,
    y=THREE_YS,
    intercept=[4, 1, 2, 3, 5],
    slope=[0.5, 1, 1.5, 2, -0.5],
    practises=["predict", "raise_the_intercept", "worst_row"],
)
def residuals_by_hand(x: Integers, y: Integers, intercept: int, slope: float) -> Paper:
    X, Y, theta = gd.add_intercept(x), np.array(y), np.array([intercept, slope])
    r = gd.residuals(X, Y, theta)
    paper = Paper(
        f"Find the three residuals of the line h(x) = {format_terms(theta)} at the points "
        f"{format_points(x, y)}. Give them as a list.",
        r,
        suitable=max(abs(r)) <= 5,
        hints=[
            f"First find the line's prediction at x = {format_list(x)}.",
            "From each prediction, subtract that point's y. Keep the minus signs.",
        ],
        why=f"The line predicts {format_list(r + Y)}. Subtracting {format_list(y)} leaves "
        f"{format_list(r)}.",
    )
    paper.mistake(
        "sign_flipped",
        "The sizes are right and every sign is flipped. Many statistics books subtract in that "
        "order, but here a line that is too high has a positive residual.",
        -r,
    )
    paper.mistake(
        "signs_dropped",
        "Those are the distances. A residual also has a sign, which says whether the line passes "
        "above the point or below it.",
        abs(r),
    )
    paper.mistake(
        "predictions_only",
        "Those are the line's predictions. A residual compares each one with the true y.",
        r + Y,
    )
    paper.mistake(
        "parameters_swapped",
        "That is the result when the intercept and the slope are swapped. The slope is the "
        "number that multiplies x.",
        gd.residuals(X, Y, theta[::-1]),
    )
    paper.mistake(
        "no_intercept",
        "That is the result when the intercept is left out. It is part of every prediction.",
        r - intercept,
    )
    paper.mistake(
        "perpendicular",
        "Those are measured at right angles to the line. A prediction is made at the point's own "
        "x, so measure straight up or down.",
        r / np.hypot(1, slope),
    )
    return paper


shift = Choice(
    "raise_the_intercept",
    "c",
    hints=[
        "Work out one residual of h(x) = 1 + 2x, then the same one for h(x) = 2 + 2x.",
        "Now try a point on the other side of the line. Does y or x affect the change?",
    ],
    why="θ₀ is added to every prediction, so every residual rises by 1, whatever its x or sign.",
)
shift.mistake(
    "intercept_as_slope",
    "That is what θ₁ does, because it multiplies x. Is θ₀ multiplied by anything?",
    "a",
)
shift.mistake(
    "residual_as_distance",
    "The line does move towards some points and away from others, but a residual is not a "
    "distance: it has a sign. Is going from −1 to 0 a rise or a fall?",
    "b",
)
shift.mistake(
    "residual_reversed",
    "That would be so if a residual were y − prediction. Look at the order that we use.",
    "d",
)


def my_predict(X: np.ndarray, theta: np.ndarray) -> np.ndarray:
    return X @ theta


predict = Code(
    "predict",
    my_predict,
    [(X, theta) for X, _, theta in PROBLEMS],
    forbidden=[gd.predict],
    hints=[
        "One prediction is one row of `X` times `theta`, entry by entry, added up.",
        "Loop over the rows and collect one number for each, or let one operator do all rows.",
        "The matrix product is written `@`. Shape (m, d) with shape (d,) gives shape (m,).",
    ],
    why="Each row of X is multiplied by theta and added up. The column of ones brings in θ₀.",
)
predict.mistake(
    "elementwise",
    "You got a table, not one number per row. `*` multiplies entry by entry and stops there; "
    "each row's products still have to be added up.",
    lambda X, theta: X * theta,
    lambda X, theta: (X * theta).T,
)
predict.mistake(
    "column",
    "The numbers are right but stand in a column, shape ({m}, 1). Subtracting a 1-D y from that "
    "would make a {m} by {m} table. Look for an array that you make with that shape, or for a "
    "reshape or `keepdims` that you do not need.",
    lambda X, theta: (X @ theta)[:, None],
)
predict.mistake(
    "no_intercept",
    "Every prediction is short by `theta[0]`: the intercept is left out. Column 0 of X holds the "
    "ones that bring it in, so look at where your slice or loop starts.",
    lambda X, theta: X[:, 1:] @ theta[1:],
)
predict.mistake(
    "intercept_twice",
    "Every prediction has `theta[0]` in it twice. The column of ones already adds the intercept, "
    "so look for where you add it again.",
    lambda X, theta: X @ theta + theta[0],
)
predict.mistake(
    "first_feature_only",
    "It works for one feature, but this X has {d} columns and the later ones are ignored. Let "
    "the number of terms follow the length of theta.",
    lambda X, theta: X[:, :2] @ theta[:2],
)
predict.mistake(
    "wrong_axis",
    "The products were added down the columns, or all together. Each row is one example and needs "
    "a total of its own: look at the `axis` of your sum, or at where your loop starts a new total.",
    lambda X, theta: np.sum(X * theta, axis=0),
    lambda X, theta: np.sum(X * theta),
)
predict.mistake(
    "whole_table_as_x",
    "The formula θ₀ + θ₁x was applied to all of X, ones included, which gives a table. Each "
    "column of X goes with its own entry of theta.",
    lambda X, theta: theta[0] + theta[1] * X,
)
