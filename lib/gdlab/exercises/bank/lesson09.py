"""Lesson 9: coefficients, residuals and the bootstrap."""

import numpy as np

from gdlab.exercises.base import Choice
from gdlab.exercises.formatting import format_decimal
from gdlab.exercises.functions import Code
from gdlab.exercises.paper import Paper, with_variants
from gdlab.exercises.probes import THREE_X, THREE_Y, make_problem


@with_variants(
    slope=[50, *range(2, 100)],
    lengths=[("millimetre", "centimetre", 10), ("centimetre", "metre", 100)],
    practises=["read_a_coefficient"],
)
def slope_in_new_units(slope: int, lengths: tuple[str, str, int]) -> Paper:
    old_unit, new_unit, factor = lengths
    expected = slope * factor / 1000
    paper = Paper(
        f"A line that predicts mass from length has a slope of {slope} grams per {old_unit}. "
        f"Someone fits the same data with mass in kilograms and length in {new_unit}s. What is "
        "their slope?",
        expected,
        within=1e-6,
        hints=[
            f"Change one unit at a time. How many grams go with one more {new_unit} of length?",
            f"A {new_unit} is {factor} {old_unit}s, and a kilogram is 1,000 grams.",
        ],
        why=f"{slope} g per {old_unit} is {format_decimal(slope * factor)} g per {new_unit}, or "
        f"{format_decimal(expected)} kg per {new_unit}. The line is the same and the number is "
        f"{1000 // factor} times smaller, so a coefficient's size means nothing without its units.",
    )
    paper.mistake(
        "unchanged",
        "The line is the same, but a slope is target units per feature unit, and both have "
        "changed.",
        slope,
    )
    paper.mistake(
        "feature_only",
        "That has the new unit of length, but is still in grams. The target's unit has changed "
        "too.",
        slope * factor,
    )
    paper.mistake(
        "target_only",
        "That is in kilograms, but still has the old unit of length. The feature's unit has "
        "changed too.",
        slope / 1000,
    )
    paper.mistake(
        "feature_backwards",
        "That is the result when the slope is divided for the change to a longer unit. A length "
        "would be divided, but a slope is the extra mass for one more unit of length. Does a "
        "longer unit bring more extra mass, or less?",
        slope / factor / 1000,
        slope / factor,
    )
    paper.mistake(
        "target_backwards",
        "A kilogram is larger than a gram, so the same mass is a smaller number of them.",
        slope * factor * 1000,
        slope / factor * 1000,
    )
    return paper


def my_worst_row(X: np.ndarray, y: np.ndarray, theta: np.ndarray) -> np.integer:
    r = X @ theta - y
    return np.argmax(np.abs(r))


def make_outlier_probe(m: int, d: int, row: int, residual: float) -> tuple[np.ndarray, ...]:
    """Return `X`, `y` and theta with small residuals, plus `residual` at index `row`."""
    X, noise, theta = make_problem(m, d)
    y = X @ (100 * theta) + noise - noise.mean()
    y[row] -= residual
    return X, y, 100 * theta


worst_row = Code(
    "worst_row",
    my_worst_row,
    [
        make_outlier_probe(9, 3, 4, -30),
        make_outlier_probe(12, 2, 7, -25),
        make_outlier_probe(8, 4, 2, 30),
        make_outlier_probe(20, 2, 0, 40),
        (THREE_X, THREE_Y, np.array([2.0, 1.5])),
    ],
    hints=[
        "Start with the residuals. A residual of −30 is worse than a residual of 5.",
        "`np.abs` drops the signs. `np.max` gives the largest value, and `np.argmax` its index.",
    ],
    why="A point can be on either side of the line, so we look for the largest absolute residual.",
)
worst_row.mistake(
    "one_side_only",
    "That finds the largest residual on one side of the line only. A large residual can have "
    "either sign: look at what you compare.",
    lambda X, y, theta: np.argmax(X @ theta - y),
    lambda X, y, theta: np.argmin(X @ theta - y),
)
worst_row.mistake(
    "value_returned",
    "That is a residual, or its size. To find the row you need its index.",
    lambda X, y, theta: np.max(abs(X @ theta - y)),
    lambda X, y, theta: np.max(X @ theta - y),
    lambda X, y, theta: max(X @ theta - y, key=abs),
)
worst_row.mistake(
    "row_returned",
    "You found the right row, and returned what it holds. Return its index.",
    lambda X, y, theta: X[my_worst_row(X, y, theta)],
    lambda X, y, theta: y[my_worst_row(X, y, theta)],
)
worst_row.mistake(
    "best_row",
    "That is the row which the line fits best. Look at which end of the order you take.",
    lambda X, y, theta: np.argmin(abs(X @ theta - y)),
)
worst_row.mistake(
    "largest_target",
    "That is the row with the largest target, but a large y may be just what the line predicts. "
    "Compare each y with its prediction.",
    lambda X, y, theta: np.argmax(y),
    lambda X, y, theta: np.argmax(abs(y)),
)
worst_row.mistake(
    "counted_from_one",
    "That is one more than the row's index. Count from 0, so that `y[row]` finds it.",
    lambda X, y, theta: my_worst_row(X, y, theta) + 1,
)

cure_the_arch = Choice(
    "cure_the_arch",
    "b",
    hints=[
        "The run has converged. Can any other straight line have a lower cost?",
        "Which choice lets the model make predictions that it could not make before?",
    ],
    why="The best straight line is still straight. A squared column lets the predictions bend, "
    "and descent treats it like any other feature.",
)
cure_the_arch.mistake(
    "more_steps",
    "The run has converged, so further steps stay at this same line. The pattern comes from "
    "the form of the model, not from the number of steps.",
    "a",
)
cure_the_arch.mistake(
    "rescale",
    "Scaling changes how quickly descent arrives, not the line that it arrives at.",
    "c",
)
cure_the_arch.mistake(
    "drop_the_misses",
    "Those rows are not errors: they are the evidence that the data bends. Without them the "
    "model would be just as wrong about those years, and you would no longer see it.",
    "d",
)

what_a_fit_shows = Choice(
    "what_a_fit_shows",
    "c",
    hints=[
        "What kind of day sells many ice creams? What else do people do on such a day?",
        "Which claim needs only that the two numbers rise together, whatever the reason?",
    ],
    why="The test score supports predictions on similar days, and no more. Warm weather could "
    "raise both numbers, and then selling less ice cream would prevent no rescue.",
)
what_a_fit_shows.mistake(
    "fit_as_cause",
    "That is a claim about what happens if we change the sales, and nobody did that in this data. "
    "Could something else raise both numbers on the same days?",
    "a",
)
what_a_fit_shows.mistake(
    "score_as_cause",
    "Test rows come from the same beach as training rows, with the same hidden influences. They "
    "check that the pattern repeats, not why it is there.",
    "b",
)
what_a_fit_shows.mistake(
    "no_cause_no_use",
    "A feature need not cause the target to predict it. Look at how the model did on days that "
    "it had never seen.",
    "d",
)


def my_bootstrap_predictions(
    X: np.ndarray, y: np.ndarray, resamples: list[np.ndarray], new_row: np.ndarray
) -> list[float]:
    predictions = []
    for rows in resamples:
        theta = np.linalg.lstsq(X[rows], y[rows])[0]
        predictions.append(new_row @ theta)
    return predictions


def make_bootstrap_probe(
    row_count: int, column_count: int, resample_count: int
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray], np.ndarray]:
    """Return `X`, `y`, resamples of their row indices, and a row that is not in `X`."""
    X, y, _ = make_problem(row_count + 1, column_count)
    resamples = np.random.default_rng(row_count).integers(
        row_count, size=(resample_count, row_count)
    )
    return X[1:], y[1:], list(resamples), X[0]


bootstrap = Code(
    "bootstrap_predictions",
    my_bootstrap_predictions,
    [make_bootstrap_probe(9, 2, 4), make_bootstrap_probe(14, 3, 6), make_bootstrap_probe(20, 4, 1)],
    hints=[
        "Loop with `for rows in resamples`. Then `X[rows]` holds one resample's features.",
        "Index `y` with the same `rows`, so that each row keeps its own target.",
        "Fit theta inside the loop. The prediction is the dot product of `new_row` and theta.",
    ],
    why="Each resample gives another theta, and so another prediction. Their percentiles are a "
    "confidence interval for the mean target at `new_row`. A single target varies more than that.",
)
bootstrap.mistake(
    "not_resampled",
    "Every prediction comes from the fit to all the rows. Fit each resample's own rows.",
    lambda X, y, resamples, row: [row @ np.linalg.lstsq(X, y)[0]] * len(resamples),
)
bootstrap.mistake(
    "rows_mismatched",
    "Only one of `X` and `y` is resampled, so rows are paired with other rows' targets. Index both "
    "with the same indices.",
    lambda X, y, resamples, row: [row @ np.linalg.lstsq(X[rows], y)[0] for rows in resamples],
    lambda X, y, resamples, row: [row @ np.linalg.lstsq(X, y[rows])[0] for rows in resamples],
)
bootstrap.mistake(
    "repeats_removed",
    "A row that is drawn twice counts only once in your fit. Keep the repeated indices.",
    lambda X, y, resamples, row: my_bootstrap_predictions(
        X, y, [np.unique(rows) for rows in resamples], row
    ),
)
bootstrap.mistake(
    "theta_returned",
    "Those are the fitted thetas. Use each one to predict for `new_row`.",
    lambda X, y, resamples, row: [np.linalg.lstsq(X[rows], y[rows])[0] for rows in resamples],
)
