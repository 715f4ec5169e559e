"""The references for the bootstrap, Adam, ridge and autograd exercises are correct."""

import re

import nbformat
import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge

import gd
from gdlab.exercises import check
from gdlab.exercises.bank.lesson09 import my_bootstrap_predictions
from gdlab.exercises.bank.lesson11 import load_housing_data, my_adam
from gdlab.exercises.bank.lesson12 import my_ridge_gradient
from gdlab.exercises.bank.lesson13 import my_sigmoid_operation
from gdlab.exercises.probes import make_problem
from gdlab.theory import condition_number, least_squares, max_stable_lr
from paths import ROOT


def test_bootstrap_equals_a_fit_weighted_by_repeat_counts():
    def predict_with_weights(X, y, resamples, new_row):
        model = LinearRegression(fit_intercept=False)
        counts = [np.bincount(rows, minlength=len(y)) for rows in resamples]
        return [model.fit(X, y, weights).predict([new_row])[0] for weights in counts]

    X, y, new_row = make_problem(30, 3)
    resamples = np.random.default_rng(0).integers(30, size=(5, 30))
    expected = predict_with_weights(X, y, resamples, new_row)
    assert my_bootstrap_predictions(X, y, resamples, new_row) == pytest.approx(expected)


def test_adam_equals_explicit_weighted_means_of_the_gradients():
    X, y, start = make_problem(9, 3)
    theta, gradients = start, []
    for _ in range(30):
        gradients.insert(0, gd.gradient(X, y, theta))
        ages = np.arange(len(gradients))
        mean = np.average(gradients, axis=0, weights=0.9**ages)
        mean_square = np.average(np.square(gradients), axis=0, weights=0.999**ages)
        theta = theta - 0.2 * mean / np.sqrt(mean_square)
    assert my_adam(X, y, start, 0.2, 30) == pytest.approx(theta, abs=1e-6)


@pytest.mark.parametrize("penalty", [0.001, 0.5, 20])
def test_ridge_gradient_is_zero_at_the_scikit_learn_solution(penalty):
    X, y, _ = make_problem(25, 4)
    model = Ridge(alpha=penalty * len(y)).fit(X[:, 1:], y)
    theta = np.append(model.intercept_, model.coef_)
    assert my_ridge_gradient(X, y, theta, penalty) == pytest.approx(0, abs=1e-10)


@pytest.mark.parametrize("score", [-4, -0.3, 0, 2.5])
def test_sigmoid_operation_matches_the_hyperbolic_tangent(score):
    expected = (1 + np.tanh(score / 2)) / 2, 1 / (4 * np.cosh(score / 2) ** 2)
    assert my_sigmoid_operation(score) == pytest.approx(expected)


def predict_with_least_squares(X, y, resamples, new_row):
    return np.array([least_squares(X[rows], y[rows]) for rows in resamples]) @ new_row


def run_adam_with_epsilon_inside_root(X, y, theta, lr, n_iter):
    u = s = 0
    for k in range(n_iter):
        g = X.T @ (X @ theta - y) / len(y)
        u, s = u + 0.1 * (g - u), s + 0.001 * (g * g - s)
        theta = theta - lr * u / (1 - 0.9 ** (k + 1)) / np.sqrt(s / (1 - 0.999 ** (k + 1)) + 1e-8)
    return theta


def add_penalty_in_place(X, y, theta, penalty):
    gradient = gd.gradient(X, y, theta)
    gradient[1:] += penalty * theta[1:]
    return gradient


def differentiate_sigmoid_directly(s):
    return [1 / (1 + np.exp(-s)), np.exp(-s) / (1 + np.exp(-s)) ** 2]


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("bootstrap_predictions", predict_with_least_squares),
        ("adam", run_adam_with_epsilon_inside_root),
        ("ridge_gradient", add_penalty_in_place),
        ("sigmoid_operation", differentiate_sigmoid_directly),
    ],
)
def test_equivalent_answer_passes(name, answer):
    assert check(name, answer).passed


def test_housing_challenge_states_the_values_of_its_data():
    cells = nbformat.read(ROOT / "notebooks/11_momentum.ipynb", 4).cells
    (question,) = (cell.source for cell in cells if "housing run" in cell.source)
    X, _ = load_housing_data()
    expected = {f"{condition_number(X):,.0f}", f"{max_stable_lr(X):.4g}"}
    assert expected <= set(re.findall(r"\d[\d,.]*\d", question))
