"""Lesson 12: polynomials, validation, early stopping and ridge regression."""

from itertools import product

import numpy as np

import gd
from gdlab.exercises.base import Choice
from gdlab.exercises.formatting import format_decimal, format_list, format_vector
from gdlab.exercises.functions import Code
from gdlab.exercises.paper import Paper, with_variants
from gdlab.exercises.probes import PROBLEMS, make_problem


@with_variants(
    theta=[(-3, 7.5, -1.5), *product([-3, -1, 2, 4, 5], [-4, -2, 3, 5, 6], [-2, -0.5, 0.5, 2, 3])],
    x=[4, 3, 5, 6],
    practises=["which_is_linear", "powers", "ridge_gradient"],
)
def curve_by_hand(theta: tuple[float, ...], x: int) -> Paper:
    first, second, third = np.array(theta) * [1, x, x**2]
    paper = Paper(
        f"A polynomial of degree 2 has θ = {format_vector(theta)}, with the intercept first. What "
        f"does it predict at x = {x}? Give one number.",
        first + second + third,
        hints=[
            "Write the row of X for this x. It has three entries: 1, x and x².",
            "Multiply each entry by its parameter, and add the three results.",
        ],
        why=f"The row of X is {format_vector([1, x, x**2])}. Multiplying each entry by its "
        f"parameter gives {format_list([first, second, third])}, and their sum is "
        f"{format_decimal(first + second + third)}.",
    )
    paper.mistake(
        "parameter_squared",
        "That is the result when θ₂ is squared together with x. Square x first, and then multiply.",
        first + second + third * theta[2],
        first + second + third * abs(theta[2]),
    )
    paper.mistake(
        "not_squared",
        "That is the result when θ₂ multiplies x or 2x. Its column is x², which is x times x.",
        first + second + theta[2] * x,
        first + second + theta[2] * 2 * x,
    )
    paper.mistake(
        "term_left_out",
        "That is the sum of only two of the three terms. Each parameter gives one term.",
        second + third,
        first + second,
    )
    return paper


which_is_linear = Choice(
    "which_is_linear",
    "c",
    hints=[
        "For each model, try to write down the columns of X.",
        "A column must be known before the fit starts. Which one needs a parameter's value?",
    ],
    why="θ₁ is inside the sine, so there is no fixed column for it to multiply. Descent can still "
    "be used on this model, but it needs another gradient, and its cost is not convex.",
)
which_is_linear.mistake(
    "root_as_nonlinear",
    "The graph is curved, but √x can be worked out before the fit, and θ₁ only multiplies it. "
    "Look at where the parameters are in each model.",
    "a",
)
which_is_linear.mistake(
    "wave_as_nonlinear",
    "The graph is a wave, but sin x and cos x are two columns that can be worked out before the "
    "fit. Look at where the parameters are in each model.",
    "b",
)
which_is_linear.mistake(
    "power_as_nonlinear",
    "The power is on x, not on a parameter, so `x**5` is an ordinary column. Look at where the "
    "parameters are in each model.",
    "d",
)


def my_powers(x: np.ndarray, degree: int) -> np.ndarray:
    columns = [x**k for k in range(degree + 1)]
    return np.column_stack(columns)


powers = Code(
    "powers",
    my_powers,
    [
        (make_problem(7, 2)[0][:, 1], 3),
        (make_problem(5, 2)[0][:, 1], 2),
        (make_problem(4, 2)[0][:, 1], 6),
        (np.array([1, 2, 3]), 1),
        (np.array([-2.0, 0.0, 0.5]), 4),
    ],
    hints=[
        "`x**k` is one column. Which values must k take, and how many columns is that?",
        "Collect the columns in a list. `np.column_stack` puts them side by side.",
    ],
    why="The powers go from 0 to `degree`, so there are `degree + 1` columns. Power 0 gives the "
    "column of ones.",
)
powers.mistake(
    "top_power_missing",
    "The highest power is missing. If you use `range`, remember that it stops before its last "
    "number.",
    lambda x, degree: my_powers(x, degree)[:, :-1],
)
powers.mistake(
    "ones_missing",
    "The column of ones is missing, so the curve would have no intercept. Which power gives ones?",
    lambda x, degree: my_powers(x, degree)[:, 1:],
)
powers.mistake(
    "ones_twice",
    "There are two columns of ones. Power 0 already gives one, so no other is needed.",
    lambda x, degree: gd.add_intercept(my_powers(x, degree)),
)
powers.mistake(
    "powers_as_rows",
    "Each power is a row of your matrix, and it should be a column. X needs one row for each "
    "value of x.",
    lambda x, degree: my_powers(x, degree).T,
)
powers.mistake(
    "highest_first",
    "The columns are right, but the highest power comes first. The ones belong in column 0.",
    lambda x, degree: my_powers(x, degree)[:, ::-1],
)

degree_choice = Choice(
    "choose_a_degree",
    "d",
    hints=[
        "Which column tells you how a model does on rows that it has not seen?",
        "One of the other models is poor even on its training rows. Is it too simple, or too "
        "flexible?",
    ],
    why="Degree 4 has the lowest validation error. Degree 1 is poor on both sets, so it "
    "underfits. Degree 9 is good only on its training rows, so it overfits.",
)
degree_choice.mistake(
    "smallest_gap",
    "Two errors that are close together can both be high. We want a low error on new rows.",
    "a",
)
degree_choice.mistake(
    "names_swapped",
    "The degree is right, and the two names are swapped. A model overfits when it follows its "
    "training rows too closely.",
    "b",
)
degree_choice.mistake(
    "lowest_training_error",
    "A higher degree never raises the training error, so that column always favours the highest "
    "degree. Look at how this model does on rows that it has not seen.",
    "c",
)


def my_best_step(X: np.ndarray, y: np.ndarray, thetas: np.ndarray) -> int:
    costs = [gd.cost(X, y, theta) for theta in thetas]
    return int(np.argmin(costs))


def make_history_probe(m: int, d: int, distances: list[float]) -> tuple[np.ndarray, ...]:
    """Return `X`, `y` and thetas at `distances` from least squares, along one direction."""
    X, y, direction = make_problem(m, d)
    return X, y, np.linalg.lstsq(X, y)[0] + np.outer(distances, direction)


def make_scattered_probe() -> tuple[np.ndarray, ...]:
    """Return thetas that the cost ranks differently from the mean or the largest residual."""
    X, y, _ = make_problem(9, 3)
    return X, y, np.linalg.lstsq(X, y)[0] + np.random.default_rng(3).normal(0, 0.5, (12, 3))


def find_first_rise(X: np.ndarray, y: np.ndarray, thetas: np.ndarray) -> int:
    return int(np.argmax(np.diff(gd.record(X, y, thetas).costs, append=np.inf) > 0))


best_step = Code(
    "best_step",
    my_best_step,
    [
        make_history_probe(7, 3, [5, 3, 1, 0.2, -0.6, -2]),
        make_history_probe(
            5, 2, [6, 2, 3, 4, 1.5, 0.3, 1, 2.5, 3.5]
        ),  # it rises once before its lowest
        make_history_probe(9, 4, [0.1, 1, 2]),
        make_history_probe(6, 2, [4, 3, 2, 1, 0.5]),
        make_history_probe(8, 3, [900, 500, 700, 800]),
        make_scattered_probe(),
    ],
    hints=[
        "Make a list with the cost of each theta on these rows.",
        "`min` gives the lowest value in a list, and `np.argmin` gives its index.",
    ],
    why="`thetas[k]` is theta after k steps, so the index of the lowest cost is the step at "
    "which to stop.",
)
best_step.mistake(
    "cost_returned",
    "That is the lowest cost. The exercise asks for the step at which it happens.",
    lambda X, y, thetas: gd.record(X, y, thetas).costs.min(),
)
best_step.mistake(
    "theta_returned",
    "That is the best theta. The exercise asks for its step: its index in `thetas`.",
    lambda X, y, thetas: thetas[my_best_step(X, y, thetas)],
)
best_step.mistake(
    "highest_cost",
    "That is the step with the highest cost. We want the lowest.",
    lambda X, y, thetas: gd.record(X, y, thetas).costs.argmax(),
)
best_step.mistake(
    "last_step",
    "Your function gives the last step, even when an earlier step has a lower cost on these rows. "
    "Look at which variable you return, and at when it changes.",
    lambda X, y, thetas: len(thetas) - 1,
)
best_step.mistake(
    "first_rise",
    "Your function stops when the cost first rises. It can fall lower after that, so compare all "
    "the steps.",
    find_first_rise,
)
best_step.mistake(
    "counted_from_one",
    "That is one more than the right step. `thetas[0]` is the start, which is step 0.",
    lambda X, y, thetas: my_best_step(X, y, thetas) + 1,
)


def my_ridge_gradient(
    X: np.ndarray, y: np.ndarray, theta: np.ndarray, penalty: float
) -> np.ndarray:
    weights = np.append(0, theta[1:])
    return gd.gradient(X, y, theta) + penalty * weights


ridge = Code(
    "ridge_gradient",
    my_ridge_gradient,
    [
        (*PROBLEMS[0], 0.3),
        (*PROBLEMS[1], 1.7),
        (*PROBLEMS[2], 0.05),
        (*PROBLEMS[3], 0.25),  # an integer theta
        (*PROBLEMS[4], 0.0),  # the three points, with no penalty
    ],
    returns=(np.ndarray,),
    hints=[
        "Start with `gd.gradient(X, y, theta)`. Which of its entries must change?",
        "`theta[1:]` holds the weights, without the intercept.",
    ],
    why="Each weight's partial derivative gains the penalty times that weight, which moves it "
    "towards zero in every step. That is why ridge is also called weight decay.",
)
ridge.mistake(
    "intercept_penalized",
    "The weights' entries are right, but the intercept has a penalty too. Its entry must stay as "
    "it is in least squares.",
    lambda X, y, theta, penalty: gd.gradient(X, y, theta) + penalty * theta,
)
ridge.mistake(
    "penalty_missing",
    "That is the gradient of least squares. Look at whether the penalty's term reaches the result.",
    lambda X, y, theta, penalty: gd.gradient(X, y, theta),
)
ridge.mistake(
    "penalty_subtracted",
    "The penalty's term has the wrong sign, so descent would make the weights larger.",
    lambda X, y, theta, penalty: my_ridge_gradient(X, y, theta, -penalty),
)
ridge.mistake(
    "penalty_scaled",
    "The penalty's term has an extra factor. The 2 from the power rule cancels the ½, and this "
    "term is not divided by the number of rows.",
    lambda X, y, theta, penalty: my_ridge_gradient(X, y, theta, 2 * penalty),
    lambda X, y, theta, penalty: my_ridge_gradient(X, y, theta, penalty / 2),
    lambda X, y, theta, penalty: my_ridge_gradient(X, y, theta, penalty / len(y)),
)
ridge.mistake(
    "weights_squared",
    "The squared weights belong to the cost. The gradient needs their derivative.",
    lambda X, y, theta, penalty: gd.gradient(X, y, theta) + penalty * np.append(0, theta[1:]) ** 2,
)
