"""Answers to lessons 10 and 11 as learners write them, right and wrong."""

import math
import subprocess
import sys

import numpy as np
import pytest

import gd
from gdlab.exercises import check
from gdlab.exercises.bank.lesson11 import STEP_COUNT, load_housing_data
from gdlab.optimizers import momentum
from gdlab.theory import least_squares

CASES = []


def case(exercise, mistake=None):
    """The function below makes this mistake, or is right."""

    def add(function):
        CASES.append(pytest.param(exercise, function, mistake, id=function.__name__))
        return function

    return add


@case("epoch")
def epoch_by_batch_number(X, y, theta, lr, b):
    for i in range(math.ceil(len(y) / b)):
        Xb, yb = X[i * b : (i + 1) * b], y[i * b : (i + 1) * b]
        theta = theta - lr / len(yb) * Xb.T.dot(Xb.dot(theta) - yb)
    return list(theta)


@case("epoch")
def epoch_row_by_row(X, y, theta, lr, b):
    waiting = []
    for i, row in enumerate(X):
        waiting.append(row * (row @ theta - y[i]))
        if len(waiting) == b or i == len(y) - 1:
            theta, waiting = theta - lr * np.mean(waiting, axis=0), []
    return theta


@case("epoch")
def epoch_by_eating_the_rows(X, y, theta, lr, b):
    theta = theta.astype(float)
    while len(y):
        theta -= lr * gd.gradient(X[:b], y[:b], theta)
        X, y = X[b:], y[b:]
    return theta


def epoch_dividing_by(divisor):
    def epoch_divided(X, y, theta, lr, b):
        for i in range(0, len(y), b):
            r = X[i : i + b] @ theta - y[i : i + b]
            theta = theta - lr * (r @ X[i : i + b]) / divisor(b, len(y))
        return theta

    return epoch_divided


case("epoch", "batch_not_averaged")(epoch_dividing_by(lambda b, m: 1))
case("epoch", "last_batch_wrong_size")(epoch_dividing_by(lambda b, m: b))
case("epoch", "divided_by_all_rows")(epoch_dividing_by(lambda b, m: m))


def epoch_starting_at(firsts):
    def epoch_cut(X, y, theta, lr, b):
        for i in firsts(b, len(y)):
            theta = gd.step(X[i : i + b], y[i : i + b], theta, lr)
        return theta

    return epoch_cut


case("epoch", "last_batch_dropped")(epoch_starting_at(lambda b, m: b * np.arange(m // b)))
case("epoch", "last_batch_dropped")(epoch_starting_at(lambda b, m: range(0, m - b, b)))
case("epoch", "empty_batch")(epoch_starting_at(lambda b, m: b * np.arange(m // b + 1)))
case("epoch", "batches_overlap")(epoch_starting_at(lambda b, m: range(m // b)))
case("epoch", "one_batch_only")(epoch_starting_at(lambda b, m: [0]))


@case("epoch", "bad_index")
def epoch_with_row_numbers(X, y, theta, lr, b):
    for i in range(0, len(y), b):
        rows = np.arange(i, i + b)
        theta = gd.step(X[rows], y[rows], theta, lr)
    return theta


@case("epoch", "theta_overwritten")
def epoch_in_place(X, y, theta, lr, b):
    for i in range(0, len(y), b):
        theta -= lr * gd.gradient(X[i : i + b], y[i : i + b], theta)
    return theta


@case("reshuffle")
def shuffle_and_copy(m, n_epochs, rng):
    rows, orders = np.arange(m), []
    for _ in range(n_epochs):
        rng.shuffle(rows)
        orders.append(rows.copy())
    return orders


@case("reshuffle")
def shuffle_new_lists(m, n_epochs, rng):
    for _ in range(n_epochs):
        rows = list(range(m))
        rng.shuffle(rows)
        yield rows


@case("reshuffle")
def sort_random_keys(m, n_epochs, rng):
    return rng.random((n_epochs, m)).argsort(axis=1)


@case("reshuffle")
def draw_without_replacement(m, n_epochs, rng):
    return tuple(rng.choice(m, m, replace=False) for _ in range(n_epochs))


@case("reshuffle", "no_reshuffle")
def shuffle_once(m, n_epochs, rng):
    rows = np.arange(m)
    rng.shuffle(rows)
    return [rows.copy() for _ in range(n_epochs)]


@case("reshuffle", "no_reshuffle")
def shuffle_without_copying(m, n_epochs, rng):
    rows, orders = np.arange(m), []
    for _ in range(n_epochs):
        rng.shuffle(rows)
        orders.append(rows)
    return orders


@case("reshuffle", "no_reshuffle")
def seed_every_epoch(m, n_epochs, rng):
    return [np.random.default_rng(0).permutation(m) for _ in range(n_epochs)]


@case("reshuffle", "never_shuffled")
def permutation_thrown_away(m, n_epochs, rng):
    rows = list(range(m))
    rng.permutation(rows)
    return [rows] * n_epochs


@case("reshuffle", "not_every_row_once")
def draw_with_replacement(m, n_epochs, rng):
    return [rng.choice(m, m) for _ in range(n_epochs)]


@case("reshuffle", "not_one_order_per_epoch")
def one_long_order(m, n_epochs, rng):
    return [i for _ in range(n_epochs) for i in rng.permutation(m)]


@case("schedule")
def rates_with_a_counter(lr, decay, n_epochs, n_batches):
    rates = []
    for _ in range(n_epochs):
        for _ in range(n_batches):
            rates.append(lr / (1 + decay * len(rates)))
    return rates


@case("schedule")
def rates_as_an_array(lr, decay, n_epochs, n_batches):
    return lr / (1 + decay * np.arange(n_epochs * n_batches))


@case("schedule", "schedule_restarted")
def rates_of_one_epoch_repeated(lr, decay, n_epochs, n_batches):
    return np.tile(lr / (1 + decay * np.arange(n_batches)), n_epochs)


@case("schedule", "steps_miscounted")
def rates_from_epoch_plus_step(lr, decay, n_epochs, n_batches):
    return [lr / (1 + decay * (e + k)) for e in range(n_epochs) for k in range(n_batches)]


@case("momentum")
def rate_inside_the_velocity(X, y, theta, lr, n_iter, beta):
    v = 0
    for _ in range(n_iter):
        v = beta * v - lr * X.T @ (X @ theta - y) / len(y)
        theta = theta + v
    return theta


@case("momentum")
def repeat_part_of_the_last_move(X, y, theta, lr, n_iter, beta):
    before = theta
    for _ in range(n_iter):
        before, theta = theta, gd.step(X, y, theta, lr) + beta * (theta - before)
    return tuple(theta)


@case("momentum", "library_call")
def the_library_itself(X, y, theta, lr, n_iter, beta):
    return momentum(X, y, lr, n_iter, beta, start=theta).theta


@case("momentum", "velocity_reset")
def velocity_made_in_the_loop(X, y, theta, lr, n_iter, beta):
    for _ in range(n_iter):
        v = np.zeros(len(theta))
        v = beta * v + gd.gradient(X, y, theta)
        theta = theta - lr * v
    return theta


@case("momentum", "old_velocity")
def move_before_updating(X, y, theta, lr, n_iter, beta):
    v = 0
    for _ in range(n_iter):
        theta, v = theta - lr * v, beta * v + gd.gradient(X, y, theta)
    return theta


@case("momentum", "averaged_velocity")
def moving_average(X, y, theta, lr, n_iter, beta):
    v = 0
    for _ in range(n_iter):
        v += (1 - beta) * (gd.gradient(X, y, theta) - v)
        theta = theta - lr * v
    return theta


@pytest.mark.parametrize(("exercise", "function", "mistake"), CASES)
def test_a_function_is_judged_by_what_it_does(exercise, function, mistake):
    verdict = check(exercise, function)
    assert (verdict.passed, verdict.mistake) == (mistake is None, mistake)


def test_the_challenge_is_set_on_the_housing_run():
    assert least_squares(*load_housing_data()) == pytest.approx(
        [-0.154768, 4.865501, -0.615851], abs=1e-6
    )


@pytest.mark.parametrize("lr", [0.004, 0.008, 0.013, 0.016, 0.02])
@pytest.mark.parametrize("beta", [0.9, 0.975, 0.985, 0.99, 0.998])
@pytest.mark.slow
def test_the_challenge_passes_exactly_the_settings_that_finish(lr, beta):
    X, y = load_housing_data()
    theta = momentum(X, y, lr, STEP_COUNT, beta).theta
    finished = np.allclose(theta, np.linalg.lstsq(X, y, rcond=None)[0], rtol=1e-3, atol=0)
    assert check("housing_challenge", (lr, beta)).passed == finished


@pytest.mark.parametrize("answer", [[0.012, 0.985], np.array([0.01, 0.99])])
def test_the_challenge_takes_any_pair(answer):
    assert check("housing_challenge", answer).passed


@pytest.mark.parametrize(
    ("answer", "mistake"),
    [
        ("0.015, 0.98", "wrong_shape"),
        ({0.015, 0.98}, "wrong_shape"),
        ((0.015, 0.98, 2000), "wrong_shape"),
        ((np.nan, 0.98), "out_of_range"),
        ((0.015, -0.5), "out_of_range"),
        ((1e200, 0.9), "over_the_limit"),
        ((1e-300, 0.98), "rate_too_low"),
        ((..., 0.9), None),
    ],
)
def test_the_challenge_explains_unusable_settings(answer, mistake):
    verdict = check("housing_challenge", answer)
    assert (verdict.passed, verdict.mistake) == (False, mistake)


@pytest.mark.slow
def test_the_housing_data_waits_until_it_is_needed():
    code = "import sys, gdlab.exercises; assert not {'pandas', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
