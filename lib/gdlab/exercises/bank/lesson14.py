"""Review: situations that do not say which lesson they come from, and the whole method."""

import numpy as np

import gd
from gdlab import scaling
from gdlab.exercises.base import Choice
from gdlab.exercises.functions import Code
from gdlab.exercises.probes import THREE_X, THREE_Y, make_problem

slow_run = Choice(
    "review_slow_run",
    "b",
    hints=[
        "One rate is too high for one direction, and the other is too low for another. What "
        "shape of cost surface does that?",
        "Look at the size of the feature's values.",
    ],
    why="A feature that is far from 0 makes the contours long, thin ellipses, and then no rate is "
    "quick. Standardising makes them circles (lesson 6).",
)
slow_run.mistake(
    "flat_as_converged",
    "The intercept is still moving, so the run has not converged. A cost curve can look flat "
    "long before the parameters arrive. See lesson 4.",
    "a",
)
slow_run.mistake(
    "smaller_as_better",
    "Every stable rate leads to the same answer, and this run is already too slow. See lesson 5.",
    "c",
)
slow_run.mistake(
    "code_blamed",
    "With the sign reversed, the cost would rise at the low rate too. Correct code behaves as "
    "described on some data: see lesson 6.",
    "d",
)

rising_cost = Choice(
    "review_rising_cost",
    "d",
    hints=[
        "Compare the three rates with the largest stable learning rate.",
        "What does the cost of a correct loop do at a stable rate?",
    ],
    why="At a stable rate, a correct loop never raises the cost. All three rates are stable, so "
    "the mistake is in the code (lesson 8).",
)
rising_cost.mistake(
    "rate_blamed",
    "All three rates are already far below 2. A loop that goes uphill only goes uphill more "
    "slowly at a lower rate. See lesson 8.",
    "a",
)
rising_cost.mistake(
    "more_steps",
    "At a stable rate, a correct loop lowers the cost from its first step. It does not need to "
    "go up before it comes down. See lesson 5.",
    "b",
)
rising_cost.mistake(
    "start_blamed",
    "The cost has one minimum, so a correct loop at a stable rate goes down from any start. See "
    "lesson 5.",
    "c",
)

best_of_many = Choice(
    "review_best_of_many",
    "a",
    hints=[
        "A score on only 30 rows is partly chance. Is the best of 200 more likely to have had "
        "good luck, or bad luck?",
        "Which rows decided which model was kept?",
    ],
    why="The best of many scores is partly good luck, and the luck does not repeat on new rows. "
    "Choose on a validation set, and use the test set once (lesson 12).",
)
best_of_many.mistake(
    "choosing_as_free",
    "Descent did not see the test rows, but the person who chose the model did. Choosing is also "
    "a way to fit. See lesson 12.",
    "b",
)
best_of_many.mistake(
    "converged_as_good",
    "Convergence means that a run found its lowest training cost. It does not make a test score "
    "fair. See lesson 12.",
    "c",
)
best_of_many.mistake(
    "more_tries_as_better",
    "More tries improve the best score on these 30 rows, partly by chance. New rows will not "
    "bring the same luck. See lesson 12.",
    "d",
)


def my_fit(features: np.ndarray, y: np.ndarray, lr: float, n_iter: int) -> np.ndarray:
    mean, std = features.mean(axis=0), features.std(axis=0)
    Z = np.column_stack([np.ones(len(y)), (features - mean) / std])
    theta = np.zeros(Z.shape[1])
    for _ in range(n_iter):
        r = Z @ theta - y
        theta = theta - lr * Z.T @ r / len(y)
    slopes = theta[1:] / std
    intercept = theta[0] - np.sum(slopes * mean)
    return np.append(intercept, slopes)


def make_raw_rows(m: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    X, y, _ = make_problem(m, d)
    return X[:, 1:], y


def fit_standardized(features: np.ndarray, y: np.ndarray, lr: float, n_iter: int) -> np.ndarray:
    return my_fit(scaling.standardize(features, features)[0], y, lr, n_iter)


def fit_converting_slopes(
    features: np.ndarray, y: np.ndarray, lr: float, n_iter: int
) -> np.ndarray:
    theta = fit_standardized(features, y, lr, n_iter)
    return np.append(theta[0], theta[1:] / features.std(axis=0))


def fit_using_old_slopes(features: np.ndarray, y: np.ndarray, lr: float, n_iter: int) -> np.ndarray:
    theta = fit_standardized(features, y, lr, n_iter)
    return np.append(theta[0] - theta[1:] @ features.mean(axis=0), theta[1:] / features.std(axis=0))


def fit_with_statistics(
    features: np.ndarray, y: np.ndarray, lr: float, n_iter: int, axis: int | None, ddof: int
) -> np.ndarray:
    mean, std = features.mean(axis=axis), features.std(axis=axis, ddof=ddof)
    run = gd.descend(gd.add_intercept((features - mean) / std), y, lr, n_iter)
    return scaling.original_units(run.theta, mean, std)


whole_method = Code(
    "whole_method",
    my_fit,
    # Few steps, because a converged run would hide most mistakes in the step.
    [
        (*make_raw_rows(7, 3), 0.1, 4),
        (*make_raw_rows(5, 2), 0.05, 7),
        (*make_raw_rows(12, 5), 0.2, 30),
        (THREE_X[:, 1:].astype(int), THREE_Y.astype(int), 0.5, 1),
    ],
    forbidden=[
        *(gd.add_intercept, gd.predict, gd.residuals, gd.gradient, gd.step, gd.descend),
        *(scaling.standardize, scaling.original_units),
    ],
    hints=[
        "Keep each column's mean and standard deviation (`axis=0`). You need them twice.",
        "With the standardised table Z, one step is `theta - lr * Z.T @ (Z @ theta - y) / m`.",
        "To go back, divide each slope by its standard deviation. Then multiply each new slope by "
        "its column's mean, and subtract those products from the intercept.",
    ],
    why="Standardising comes from lesson 6, the gradient from lesson 3 and the loop from lesson "
    "4. Undoing the standardising at the end makes theta work on raw rows.",
)
whole_method.mistake(
    "standardised_units",
    "The descent is right, but this theta is for the standardised columns. Convert it to the "
    "original units, as in lesson 6.",
    fit_standardized,
)
whole_method.mistake(
    "intercept_not_converted",
    "The slopes are right, but the intercept is still the prediction at the mean of the features. "
    "It must be the prediction where every feature is 0. See lesson 6.",
    fit_converting_slopes,
)
whole_method.mistake(
    "old_slopes_used",
    "The slopes are right, but the intercept is worked out from the standardised slopes. It needs "
    "the slopes in the original units. See lesson 6.",
    fit_using_old_slopes,
)
whole_method.mistake(
    "not_scaled",
    "That is the result of descent on the raw features. Standardise them first, as in lesson 6.",
    lambda features, y, lr, n_iter: gd.descend(gd.add_intercept(features), y, lr, n_iter).theta,
)
whole_method.mistake(
    "sample_std",
    "Your standard deviation divides by m − 1. That is a common convention, but this course "
    "divides by m, as numpy's `std` does.",
    lambda features, y, lr, n_iter: fit_with_statistics(features, y, lr, n_iter, axis=0, ddof=1),
)
whole_method.mistake(
    "no_axis",
    "All the columns are scaled by one mean and one standard deviation. Each column needs its "
    "own: look at `axis`.",
    lambda features, y, lr, n_iter: fit_with_statistics(features, y, lr, n_iter, axis=None, ddof=0),
)
whole_method.mistake(
    "uphill",
    "Your steps go uphill. A residual is prediction − y, and a step subtracts the gradient. See "
    "lesson 4.",
    lambda features, y, lr, n_iter: my_fit(features, y, -lr, n_iter),
)
whole_method.mistake(
    "no_mean",
    "Each step is {m} times too long, and there are {m} rows. The gradient is a mean over the "
    "rows. See lesson 3.",
    lambda features, y, lr, n_iter: my_fit(features, y, lr * len(y), n_iter),
)
whole_method.mistake(
    "factor_two",
    "Each step is twice as long as ours. Our cost has a ½, so its gradient has no 2. See lesson 3.",
    lambda features, y, lr, n_iter: my_fit(features, y, 2 * lr, n_iter),
)
whole_method.mistake(
    "step_count",
    "That is theta after one step too many or too few. Take exactly `n_iter` steps.",
    lambda features, y, lr, n_iter: my_fit(features, y, lr, n_iter + 1),
    lambda features, y, lr, n_iter: my_fit(features, y, lr, n_iter - 1),
)
