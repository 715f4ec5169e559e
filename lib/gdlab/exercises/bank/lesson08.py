"""The debugging clinic: six broken programs, and their repairs."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import gd
from gd_validation import check_data, check_rate, skip_validation
from gdlab.exercises.analysis import syntax
from gdlab.exercises.bank.lesson03 import gradient
from gdlab.exercises.bank.lesson04 import step
from gdlab.exercises.base import Choice
from gdlab.exercises.evaluation import Attempt
from gdlab.exercises.execution import ExecutionLimitExceeded, Function, call_function
from gdlab.exercises.functions import Code
from gdlab.exercises.probes import PROBLEMS
from gdlab.exercises.values import is_close
from gdlab.exercises.verdict import Verdict
from gdlab.theory import CONVERGENCE_TOLERANCE, QuadraticCost, least_squares, max_stable_lr

MAX_RATE_TEST_ITERATIONS = 10_000
UNREPAIRED = "It still behaves as the broken code does. Change it, and run the cell again."


def my_step(X: np.ndarray, y: np.ndarray, theta: np.ndarray, lr: float) -> np.ndarray:
    r = X @ theta - y
    return theta - lr * X.T @ r / len(y)


def step_uphill(X: np.ndarray, y: np.ndarray, theta: np.ndarray, lr: float) -> np.ndarray:
    r = y - X @ theta
    return theta - lr * X.T @ r / len(y)


def compute_broadcast_gradient(X: np.ndarray, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
    y = y.reshape(-1, 1)
    r = X @ theta - y
    return np.array([np.mean(r * column) for column in X.T])


def step_with_broadcast(X: np.ndarray, y: np.ndarray, theta: np.ndarray, lr: float) -> np.ndarray:
    return theta - lr * compute_broadcast_gradient(X, y, theta)


def compute_thetas(
    X: np.ndarray, y: np.ndarray, lr: float, n_iter: int = 200, take_step: Function = my_step
) -> np.ndarray:
    thetas = [np.zeros(X.shape[1])]
    with np.errstate(all="ignore"):
        for _ in range(n_iter):
            thetas.append(take_step(X, y, thetas[-1], lr))
    return np.array(thetas)


def descend_until_flat(
    X: np.ndarray, y: np.ndarray, lr: float, min_decrease: float = 0.001
) -> np.ndarray:
    """Return the thetas up to the first relative decrease in cost below `min_decrease`."""
    run = gd.descend(X, y, lr, 5000)
    flat = np.append(-np.diff(run.costs) < min_decrease * run.costs[:-1], True)
    return run.thetas[: flat.argmax() + 2]


def standardize(x: np.ndarray) -> np.ndarray:
    return (x - x.mean()) / x.std()


def patient(case: int, x: ArrayLike, y: ArrayLike, lr: float) -> tuple[np.ndarray, np.ndarray]:
    """Run broken program number `case` (1 to 6) on x (m,) and y (m,) at the rate `lr`.

    Returns the matrix X that it built, and every theta. Raises ValueError for bad arguments.
    """
    if case not in range(1, 7):
        raise ValueError(f"The patients are numbered 1 to 6, not {case!r}.")
    X, y = check_data(gd.add_intercept(x), y)
    check_rate(lr)
    x = X[:, 1]
    if case == 1:
        return X, compute_thetas(X, y, lr)
    if case == 2:
        X = gd.add_intercept((x - x.min()) / np.ptp(x))
        return X, descend_until_flat(X, y, lr)
    X = standardize(x)[:, None] if case == 5 else gd.add_intercept(standardize(x))
    take_step = {3: step_uphill, 4: step_with_broadcast}.get(case, my_step)
    thetas = compute_thetas(X, y, lr, take_step=take_step)
    return X, np.where(abs(thetas) < 1e-9, 0.0, thetas)  # so that a slope of 1e-14 shows as 0


def make_penguins(m: int) -> tuple[np.ndarray, np.ndarray]:
    """Return m synthetic flipper lengths in mm and masses in g."""
    rng = np.random.default_rng(m)
    x = rng.normal(200, 14, m).round()
    return x, (50 * x - 5800 + rng.normal(0, 300, m)).round()


def classify_result(result: Any, best: np.ndarray, *faults: np.ndarray) -> np.ndarray:
    """Return `best` or the fault that `result` is near, NaN if it diverged, or else zeros."""
    result = np.asarray(result, dtype=float)
    if result.shape != best.shape:
        return result
    if not np.all(abs(result) < 1e6):
        return best * np.nan
    near = (
        end
        for end in (best, *faults)
        if np.allclose(result, end, rtol=CONVERGENCE_TOLERANCE, atol=0)
    )
    return next(near, 0 * best)


def compute_best_predictions(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (X := gd.add_intercept(x)) @ QuadraticCost(X, y).minimizer


def build_fit(build_matrix: Function, lr: float = 0.1, n_iter: int = 200) -> Function:
    """Return a fit whose X is `build_matrix(x)`."""

    def fit(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        X = build_matrix(x)
        return X @ compute_thetas(X, y, lr, n_iter)[-1]

    return fit


KNOWN_BY_RESULT = ("predicted_from_raw", "target_scaled", "theta_returned", "ones_left_out")


class FitRepair(Code):
    """A whole fit of y on x. All blow-ups look alike, so this reads the table that it built."""

    def match_mistake(self, attempt: Attempt) -> Verdict | None:
        actual, (x, y) = attempt.actual, attempt.actual.arguments
        if self.starter and syntax.has_same_body(attempt.answer, self.starter):
            return self.report_mistake("unrepaired", attempt)
        for mistake in self.mistakes:
            if mistake.name in KNOWN_BY_RESULT:
                model = call_function(mistake.examples[0], (x, y))
                if model.error and actual.has_same_outcome(model):
                    return self.report_mistake(mistake.name, attempt)
                if not model.error and is_close(actual.value, model.value, CONVERGENCE_TOLERANCE):
                    return self.report_mistake(mistake.name, attempt)
        X = find_training_matrix(actual.variables, len(x))
        fault = None if X is None else find_matrix_mistake_step(X, x)
        if actual.error and fault != "ones_standardised":
            return None  # it may never have trained on this table
        if X is not None and fault is None and np.shape(actual.value) == y.shape:
            fault = "not_finished"
        return self.report_mistake(fault, attempt) if fault else None


def find_training_matrix(variables: dict[str, Any], m: int) -> np.ndarray | None:
    """Return the X of a run, or else the only matrix in `variables`, or the one named `X`."""
    runs = [each.X for each in variables.values() if isinstance(each, gd.Run)]
    arrays = [each for each in variables.values() if isinstance(each, np.ndarray)]
    tables = runs or [each for each in arrays if each.ndim == 2 and len(each) == m]
    if len(tables) == 1:
        return tables[0]
    return next((each for each in tables if each is variables.get("X")), None)


def find_matrix_mistake_step(X: np.ndarray, x: np.ndarray) -> str | None:
    """Name what keeps X from being a column of ones beside the standardised x."""
    if np.isnan(X).all(axis=0).any():
        return "ones_standardised"
    constant = np.ptp(X, axis=0) == 0
    if not constant.any():
        return "no_ones"
    if not np.all(X[:, constant] == 1):
        return "ones_changed"
    if np.sum(~constant) != 1:
        return None
    feature = X[:, ~constant].ravel()
    if np.array_equal(feature, x):
        return "not_scaled"
    if abs(feature.mean()) > 0.01 * feature.std():
        return "not_centred"
    return None if abs(feature.std() - 1) < 0.1 else "wrong_spread"


def add_mistakes(exercise: FitRepair) -> None:
    """List the mistakes that both repairs of a whole fit share."""
    exercise.mistake("unrepaired", UNREPAIRED, exercise.starter)
    exercise.mistake(
        "not_scaled",
        "The feature in your table is still in millimetres, near 200. That makes the contours "
        "long and thin: a rate of 0.1 blows up, and a rate low enough to be safe needs millions "
        "of steps. Changing the rate does not repair that: change the feature before it goes into "
        "the table.",
        build_fit(gd.add_intercept, lr=1e-5),
        build_fit(gd.add_intercept, lr=0.01),
    )
    exercise.mistake(
        "not_centred",
        "You have changed the feature, but its mean in your table is not 0, so the contours are "
        "not circles. Standardising takes the mean away first, and then divides by the standard "
        "deviation.",
        build_fit(lambda x: gd.add_intercept(x / x.max())),
    )
    exercise.mistake(
        "wrong_spread",
        "The feature in your table has mean 0, which is right. But its standard deviation is not "
        "1, so the contours are not circles. Look at what you divide it by, if anything.",
        build_fit(lambda x: gd.add_intercept(x - x.mean())),
        build_fit(lambda x: gd.add_intercept((x - x.mean()) / x.var())),
    )
    exercise.mistake(
        "no_ones",
        "Your table has no column of ones, so descent has no intercept to learn. It must learn "
        "the line's height as well as its slope. If you did add one, look at whether the result "
        "is stored, and is the table that descent gets.",
        build_fit(lambda x: np.c_[x / 200]),
    )
    exercise.mistake(
        "ones_standardised",
        "A column of your table is all NaN. That is what standardising does to the column of "
        "ones: its standard deviation is 0, so it becomes 0 / 0. Standardise first, then add the "
        "ones.",
        build_fit(lambda x: np.c_[np.full(len(x), np.nan), standardize(x)]),
    )
    exercise.mistake(
        "ones_changed",
        "The constant column of your table does not hold ones. Look at how you made it. If the "
        "whole table was scaled, the ones were scaled too: standardise the feature alone, then "
        "add the ones.",
        build_fit(lambda x: standardize(gd.add_intercept(x))),
    )
    exercise.mistake(
        "predicted_from_raw",
        "The training is repaired. But its theta belongs to the standardised feature, and your "
        "predictions multiply it by the raw x. Predict from the table that you trained on.",
        lambda x, y: gd.add_intercept(x) @ compute_best_theta(x, y),
    )
    exercise.mistake(
        "ones_left_out",
        "A table with one column is multiplied by a theta with two entries. The table needs its "
        "column of ones for predicting, as well as for training.",
        lambda x, y: standardize(x)[:, None] @ compute_best_theta(x, y),
    )
    exercise.mistake(
        "target_scaled",
        "These predictions are for a standardised y, not in grams. Leave y as it is, "
        "or undo its scaling at the end.",
        lambda x, y: compute_best_predictions(x, standardize(y)),
    )
    exercise.mistake(
        "theta_returned",
        "That is the right theta. The exercise asks for the predictions that it makes.",
        compute_best_theta,
    )
    exercise.mistake(
        "not_finished",
        "Your table is right, but these are not the best line's predictions. With that table, 200 "
        "steps at the rate 0.1 are enough. Look at the steps, and at what you return.",
        build_fit(lambda x: gd.add_intercept(standardize(x)), lr=0.001),
    )


def compute_best_theta(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return QuadraticCost(gd.add_intercept(standardize(x)), y).minimizer


PENGUINS = [make_penguins(7), make_penguins(40)]
SOLVERS: list[Function] = [least_squares, np.linalg.lstsq, np.linalg.solve, np.polyfit]


def my_fit(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    z = (x - x.mean()) / x.std()
    X = gd.add_intercept(z)
    theta = np.zeros(2)
    for _ in range(200):
        theta = theta - 0.1 * X.T @ (X @ theta - y) / len(y)
    return X @ theta


def fit_unscaled(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    X = gd.add_intercept(x)
    theta = np.zeros(2)
    for _ in range(200):
        theta = theta - 0.1 * X.T @ (X @ theta - y) / len(y)
    return X @ theta


scaling_repair = FitRepair(
    "repair_1",
    my_fit,
    PENGUINS,
    summary=lambda result, x, y: classify_result(result, compute_best_predictions(x, y)),
    starter=fit_unscaled,
    forbidden=SOLVERS,
    hints=[
        "The loop is correct. Look at the numbers that go into it.",
        "Values near 200 make the contours long, thin ellipses. Lesson 6 turned those into "
        "circles.",
        "Before building X, take x's mean away from it and divide by its standard deviation.",
    ],
    why="Standardised, the contours are circles and the largest stable rate is 2, so the same rate "
    "finishes quickly.",
)
add_mistakes(scaling_repair)


def my_descend(X: np.ndarray, y: np.ndarray, lr: float) -> np.ndarray:
    theta = np.zeros(X.shape[1])
    for _ in range(5000):
        if np.linalg.norm(gd.gradient(X, y, theta)) < 0.0001:
            break
        theta = gd.step(X, y, theta, lr)
    return theta


def descend_stopping_early(X: np.ndarray, y: np.ndarray, lr: float) -> np.ndarray:
    theta = np.zeros(X.shape[1])
    for _ in range(5000):
        before = gd.cost(X, y, theta)
        theta = gd.step(X, y, theta, lr)
        if before - gd.cost(X, y, theta) < 0.001 * before:
            break
    return theta


class StoppingRepair(Code):
    """The rate must be kept, so a rate that is over the limit must not reach the answer."""

    def check(self, answer: object, timeout: float | None = None) -> Verdict:
        with skip_validation():  # it would take most of the time in 10,000 calls of `gd`
            return super().check(answer, timeout)

    def match_mistake(self, attempt: Attempt) -> Verdict | None:
        used = syntax.get_loaded_names(attempt.answer)
        if used and attempt.get_parameter(2) not in used:
            return self.report_mistake("rate_changed", attempt)
        return super().match_mistake(attempt)

    def check_rules(self, attempt: Attempt) -> Verdict | None:
        X, y, _ = self.probes[0]
        limit = max_stable_lr(X)
        unstable = attempt.call(attempt.answer, (X, y, 1.5 * limit), MAX_RATE_TEST_ITERATIONS)
        stable = attempt.call(attempt.answer, (X, y, 0.8 * limit), MAX_RATE_TEST_ITERATIONS // 10)
        has_diverged = not isinstance(stable.error, ExecutionLimitExceeded) and (
            stable.error or not np.isfinite(stable.flat).all()
        )
        if unstable.matches(attempt.expected) or has_diverged:
            return self.report_mistake("rate_changed", attempt)
        return None


def make_unit_range_problem(m: int) -> tuple[np.ndarray, np.ndarray]:
    """Return X and y with the feature scaled to [0, 1], as in case 2."""
    x, y = make_penguins(m)
    return gd.add_intercept((x - x.min()) / np.ptp(x)), y


@cache
def compute_known_endpoints(m: int, lr: float) -> list[np.ndarray]:
    """Return least squares, the broken code's last theta, and theta after one step."""
    thetas = descend_until_flat(*make_unit_range_problem(m), lr)
    return [QuadraticCost(*make_unit_range_problem(m)).minimizer, thetas[-1], thetas[1]]


stopping_repair = StoppingRepair(
    "repair_2",
    my_descend,
    [(*make_unit_range_problem(7), 0.1), (*make_unit_range_problem(12), 0.2)],
    summary=lambda result, X, y, lr: classify_result(result, *compute_known_endpoints(len(y), lr)),
    starter=descend_stopping_early,
    hints=[
        "The steps are correct, and 5,000 of them would be enough. Why does it take fewer?",
        "Make the test in the `if` far stricter, or test something that is zero at the minimum.",
        "Try lesson 4's stopping rule: stop when the norm of the gradient is below 0.0001.",
    ],
    why="A slowly falling cost need not be near the minimum. A strict test lets descent get there.",
)
stopping_repair.mistake("unrepaired", UNREPAIRED, descend_stopping_early)
stopping_repair.mistake(
    "no_effect",
    "It still stops at the same theta as before. In the broken code, the test in the `if` ends "
    "the loop long before the steps run out, so that test is what has to change.",
)
stopping_repair.mistake(
    "rate_changed",
    "It does not take its steps at the rate `lr` that it is given. Keep that rate, and repair "
    "what ends the loop.",
    lambda X, y, lr: compute_thetas(X, y, 1.0, 1000)[-1],
)
stopping_repair.mistake(
    "stops_at_once",
    "It returns theta after only one step. Look at what ends the loop: a `break` with no test, a "
    "comparison in the wrong direction, a limit that is far too large, a missing `abs`, or two "
    "names for one array.",
    lambda X, y, lr: compute_thetas(X, y, lr, 1)[-1],
)
stopping_repair.mistake(
    "norm_missing",
    "Your test compares a whole array, which gives one True or False for each entry. It needs a "
    "single number, such as the array's norm, from `np.linalg.norm`.",
    lambda X, y, lr: bool(X[0] < lr),
)
stopping_repair.mistake(
    "stopped_short",
    "It ends somewhere else now, but a parameter is still more than 0.1% from least squares. "
    "Right steps at the given rate get there within 5,000, so look at what ends your loop. Near "
    "the minimum, the cost changes far less than theta does.",
    lambda X, y, lr: descend_until_flat(X, y, lr, 1e-5)[-1],
    lambda X, y, lr: descend_until_flat(X, y, 2 * lr)[-1],
)
stopping_repair.mistake(
    "blown_up",
    "Now theta blows up. The steps were correct as they were: put the update and its rate back, "
    "and look at what ends the loop.",
    lambda X, y, lr: compute_thetas(X, y, 100 * lr)[-1],
)

sign = Code(
    "repair_3",
    my_step,
    step.probes,
    starter=step_uphill,
    hints=[
        "Take one step on paper from theta = (0, 0) with the three points. Which way does it go?",
        "Two subtractions decide the direction. Compare each with its formula.",
    ],
    why="With r = prediction − y the gradient points uphill, so taking it away goes down.",
)
sign.mistake("unrepaired", UNREPAIRED, step_uphill)
sign.mistake(
    "rate_lowered",
    "The step is shorter, but it goes the same way as before. Look at its direction.",
    *(lambda X, y, theta, lr, k=k: step_uphill(X, y, theta, lr / k) for k in (2, 10, 100, 1000)),
)
sign.mistake(
    "no_effect",
    "The step still goes uphill, just as before. If you changed two signs, they cancel each "
    "other: only one was wrong.",
)
sign.inherit(step)


def my_gradient(X: np.ndarray, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
    r = X @ theta - y
    return np.array([np.mean(r * column) for column in X.T])


shapes = Code(
    "repair_4",
    my_gradient,
    PROBLEMS,
    starter=compute_broadcast_gradient,
    hints=[
        "Call it on the three points, with a line inside that prints `r.shape`.",
        "There should be one residual for each row. Which side of the subtraction is not 1-D?",
    ],
    why="Subtracting two 1-D arrays gives one residual for each row, so each x meets only its own "
    "y.",
)
shapes.mistake("unrepaired", UNREPAIRED, compute_broadcast_gradient)
shapes.mistake(
    "broadcast_moved",
    "Every residual is multiplied by every row's x, and not only by its own. That happens when the "
    "residuals stand in a column, shape ({m}, 1), or are averaged too soon. Print the shapes of "
    "`r` and `r * column`: both should be ({m},).",
    lambda X, y, theta: X.mean(axis=0) * np.mean(X @ theta - y),
)
shapes.inherit(gradient)


def my_line(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    z = (x - x.mean()) / x.std()
    X = gd.add_intercept(z)
    run = gd.descend(X, y, lr=0.1, n_iter=200)
    return X @ run.theta


def fit_without_intercept(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    z = (x - x.mean()) / x.std()
    X = z.reshape(-1, 1)
    run = gd.descend(X, y, lr=0.1, n_iter=200)
    return X @ run.theta


ones = FitRepair(
    "repair_5",
    my_line,
    PENGUINS,
    summary=scaling_repair.reference.summary,
    starter=fit_without_intercept,
    forbidden=SOLVERS,
    hints=[
        "How many parameters does a line need, and how many columns has this X?",
        "Lesson 1 gave the intercept something to multiply. Add that after standardising.",
    ],
    why="A line needs an intercept to rise to the data. A column of ones gives descent one.",
)
add_mistakes(ones)


def my_prediction(x_new: np.ndarray, x_train: np.ndarray, theta: np.ndarray) -> np.ndarray:
    z_new = (x_new - x_train.mean()) / x_train.std()
    return gd.add_intercept(z_new) @ theta


def predict_unscaled(x_new: np.ndarray, x_train: np.ndarray, theta: np.ndarray) -> np.ndarray:
    return gd.add_intercept(x_new) @ theta


units = Code(
    "repair_6",
    my_prediction,
    [
        (make_penguins(4)[0], make_penguins(7)[0], np.array([4200.0, 700.0])),
        (make_penguins(3)[0], make_penguins(12)[0], np.array([3900.0, -250.0])),
        (np.array([4.0]), np.array([1.0, 2.0, 3.0]), np.array([5.0, 1.25])),
    ],
    starter=predict_unscaled,
    hints=[
        "Theta was learnt from standardised flippers. What is it being given here?",
        "Do to `x_new` exactly what was done to `x_train`, with the very same two numbers.",
    ],
    why="New rows are standardised with the training rows' mean and standard deviation, as theta "
    "expects.",
)


def add_scaling_mistake(name: str, message: str, *scalings: Function) -> None:
    """List a mistake in how the new x is scaled, given the training x."""
    examples = [lambda new, x, theta, f=f: theta[0] + theta[1] * f(new, x) for f in scalings]
    units.mistake(name, message, *examples)


units.mistake("unrepaired", UNREPAIRED, predict_unscaled)
units.mistake(
    "ones_standardised",
    "The column of ones was scaled along with the flippers. Standardise first, then add the ones.",
    lambda new, x, theta: (gd.add_intercept(new) - x.mean()) / x.std() @ theta,
)
add_scaling_mistake(
    "own_statistics",
    "The new rows were scaled by their own mean or standard deviation, so a penguin's prediction "
    "depends on which others arrive with it. Look at which rows your statistics come from.",
    lambda new, x: standardize(new),
    lambda new, x: (new - new.mean()) / x.std(),
    lambda new, x: (new - x.mean()) / new.std(),
)
add_scaling_mistake(
    "half_scaled",
    "Standardising has two parts, a subtraction and then a division, and the new rows did not "
    "get both in that order. Look at your formula and its brackets.",
    lambda new, x: new - x.mean(),
    lambda new, x: new / x.std(),
    lambda new, x: new - x.mean() / x.std(),
)
add_scaling_mistake(
    "scaled_backwards",
    "That formula turns a standardised value back into millimetres. The new rows are in "
    "millimetres already, and must go the other way.",
    lambda new, x: new * x.std() + x.mean(),
)
add_scaling_mistake(
    "sample_std",
    "You used the standard deviation that divides by m − 1, as pandas does. Training used "
    "numpy's, which divides by m, and the two must match.",
    lambda new, x: (new - x.mean()) / x.std(ddof=1),
)

triage = Choice(
    "triage",
    "d",
    hints=[
        "One standardised feature makes the contours circles. What is the largest stable rate?",
        "At a stable rate, a correct step always lowers the cost. Which patient actual worse "
        "anyway?",
    ],
    why="All three rates are far below the largest stable rate, 2, where a correct step cannot "
    "raise the cost. Shorter steps only climb more slowly, so they point the wrong way.",
)
triage.mistake(
    "always_the_rate",
    "Work out the largest stable rate for one standardised feature. Is any of the three rates "
    "near it?",
    "a",
)
triage.mistake(
    "more_steps",
    "More steps help a cost that is falling too slowly. Where would they take one that rises?",
    "b",
)
triage.mistake(
    "blames_the_data",
    "Scattered data raises the minimum cost, but a short step downhill still lowers the cost.",
    "c",
)
