"""Loops that end away from least squares, checked against the loop itself run to its end."""

import re

import numpy as np
import pytest

import gd
from cases import lstsq
from gdlab.diagnosis import diagnose
from gdlab.diagnosis.endpoint import extrapolate_endpoint
from gdlab.diagnosis.trajectory import Trajectory
from watched_loops import compute_gradient, make_rule, train, x, y, z

pytestmark = pytest.mark.filterwarnings("error")


def make_problem(seed):
    rng = np.random.default_rng(seed)
    X = gd.add_intercept(rng.normal(rng.uniform(0, 2), 1, (30, 1 + seed % 3)))
    return rng, X, X @ rng.uniform(2, 5, X.shape[1]) + rng.normal(size=30)


def record_descent(X, targets, gradient, lr, step_count, stride=1, dtype=float):
    thetas = [np.zeros(X.shape[1], dtype)]
    for _ in range(step_count):
        thetas.append((thetas[-1] - lr * gradient(thetas[-1])).astype(dtype))
    return gd.record(X, targets, thetas[::stride], lr, range(0, step_count + 1, stride))


@pytest.mark.parametrize("stride", [1, 5])
@pytest.mark.parametrize("seed", range(6))
def test_the_endpoint_of_weighted_descent_is_weighted_least_squares(seed, stride):
    rng, X, targets = make_problem(seed)
    weights = rng.uniform(0, 2, 30) ** 2

    def compute_loop_gradient(theta):
        return X.T @ (weights * (X @ theta - targets)) / 30

    run = record_descent(X, targets, compute_loop_gradient, 0.03, 150, stride)
    expected = lstsq(X * weights[:, None] ** 0.5, targets * weights**0.5)
    assert extrapolate_endpoint(Trajectory(run)) == pytest.approx(expected, rel=1e-3)

    verdict = diagnose(record_descent(X, targets, compute_loop_gradient, 0.03, 4000, stride))
    assert verdict.mistake is None
    assert "more steps do not lead to least squares" in " ".join(verdict.sentences)


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize("offset", [0, 3, 100, 2000])
@pytest.mark.parametrize("stride", [1, 20])
def test_correct_descent_has_no_other_endpoint_however_slow_it_is(dtype, offset, stride):
    X = gd.add_intercept(x + offset)
    lr = 1 / np.linalg.eigvalsh(X.T @ X / len(y))[-1]
    run = record_descent(X, y, lambda t: X.T @ (X @ t - y) / len(y), lr, 600, stride, dtype)
    with np.errstate(all="ignore"):
        assert extrapolate_endpoint(Trajectory(run)) is None


@pytest.mark.parametrize("penalizes_intercept", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_a_ridge_penalty_is_recognised_in_thinned_records(seed, penalizes_intercept):
    _, X, targets = make_problem(seed)
    penalty = np.append(0.5 * penalizes_intercept, np.full(X.shape[1] - 1, 0.5))

    def compute_loop_gradient(theta):
        return X.T @ (X @ theta - targets) / 30 + penalty * theta

    verdict = diagnose(record_descent(X, targets, compute_loop_gradient, 0.01, 200, 10))
    assert "with a ridge penalty" in " ".join(verdict.sentences)
    curvature = np.linalg.eigvalsh(X.T @ X / 30 + np.diag(penalty))[-1]
    assert verdict.max_stable_lr == pytest.approx(2 / curvature, rel=1e-4)


@pytest.mark.parametrize("seed", range(6))
def test_a_forward_difference_gets_a_step_count_that_holds(seed):
    _, X, targets = make_problem(seed)

    def compute_loop_gradient(theta):
        points = np.vstack([theta + 1e-4 * np.eye(len(theta)), theta])
        costs = np.mean((points @ X.T - targets) ** 2, axis=1)
        return (costs[:-1] - costs[-1]) / 1e-4

    verdict = diagnose(record_descent(X, targets, compute_loop_gradient, 0.03, 150))
    assert verdict.mistake is None
    assert "numerical gradient" in " ".join(verdict.sentences)
    longer = record_descent(X, targets, compute_loop_gradient, 0.03, 150 + int(verdict.steps_left))
    assert longer.theta == pytest.approx(lstsq(X, targets), rel=2e-3)


def test_no_endpoint_is_predicted_beyond_the_zero_at_which_a_lasso_stops():
    X, start = gd.add_intercept(z), np.array([0.0, 9.0])
    thetas = [start]
    for _ in range(40):
        gradient = compute_gradient(z, y, thetas[-1]) + [0, 5 * np.sign(thetas[-1][1])]
        thetas.append(thetas[-1] - 0.02 * gradient)
    assert thetas[-1][1] > 0
    assert extrapolate_endpoint(Trajectory(gd.record(X, y, thetas))) is None


@pytest.mark.parametrize("probability", [0.2, 0.5])
def test_dropout_on_the_output_is_suggested_with_its_factor(probability):
    rng = np.random.default_rng(0)

    def compute_loop_gradient(x, y, theta):
        mask = (rng.random(len(y)) > probability) / (1 - probability)
        residuals = mask * (mask * (theta[0] + theta[1] * x) - y)
        return np.array([residuals.mean(), (residuals * x).mean()])

    text = " ".join(train(0.1, 300, gradient=compute_loop_gradient).sentences)
    factor = re.search(r"about (\S+) times those of least squares. Check for dropout", text)[1]
    assert float(factor) == pytest.approx(1 - probability, abs=0.03)


@pytest.mark.parametrize("seed", range(4))
def test_a_flat_line_under_adam_is_not_told_to_run_for_longer(seed):
    rng, get_direction, thetas = np.random.default_rng(seed), make_rule("adam"), [np.zeros(2)]
    for _ in range(60):
        rows = rng.permutation(len(y))[:16]
        gradient = compute_gradient(z[rows], np.full(16, y[rows].mean()), thetas[-1])
        thetas.append(thetas[-1] - 0.05 * get_direction(gradient))
    text = " ".join(diagnose(gd.record(gd.add_intercept(z), y, thetas[3::3], 0.05)).sentences)
    assert "for longer" not in text
