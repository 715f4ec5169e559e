"""Where two causes take the same steps, the verdict gives both, and only those."""

import re

import numpy as np
import pytest

import gd
from gdlab.diagnosis import diagnose
from gdlab.live import watch
from watched_loops import compute_gradient, train, train_with_update, x, y

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("factor", [len(y) / 2, 1 / len(y), 0.002])
def test_a_constant_factor_is_measured_and_its_cause_only_suggested(factor):
    verdict = train(0.002, 50, gradient=lambda *arguments: factor * compute_gradient(*arguments))
    assert f"they are {factor:g} times as long" in verdict.sentences[1]
    assert "Unless you meant that factor" in verdict.sentences[1]
    assert "Possibly" in " ".join(verdict.sentences)


def test_equal_steps_may_be_clipped_or_come_from_a_recreated_optimizer():
    text = " ".join(train_with_update(lambda t, g: t - 0.02 * np.sign(g), step_count=50).sentences)
    assert "clipped gradient" in text
    assert "the optimizer begins again" in text


def test_one_step_and_no_more_may_be_a_restart_or_an_exhausted_iterator():
    rows, watcher, theta = zip(x, y, strict=True), watch(x, y, lr=0.02), np.zeros(2)
    for _ in range(20):
        theta = theta - 0.02 * sum(compute_gradient(*row, theta) for row in rows) / len(y)
        watcher(theta)
    text = " ".join(diagnose(watcher.run).sentences)
    assert "begins at the start again" in text
    assert "`zip(x, y)`" in text


@pytest.mark.parametrize("sign", [1, -1])
def test_a_steady_climb_on_shuffled_batches_may_lack_the_square(sign):
    def compute_loop_gradient(x, y, theta):
        return sign * np.array([1, x.mean()])

    verdict = train(0.05, 80, gradient=compute_loop_gradient, batch_size=16, data=(x, sign * y))
    assert "without squaring" in " ".join(verdict.sentences)


@pytest.mark.parametrize("stride", [1, 10])
def test_the_absolute_error_ties_with_no_square_until_a_residual_changes_sign(stride):
    X = gd.add_intercept(x)

    def describe(step_count):
        def update(theta, _):
            return theta - 0.02 * X.T @ np.sign(X @ theta - y - 10) / len(y)

        verdict = train_with_update(update, (x, y + 10), step_count=step_count, stride=stride)
        return " ".join(verdict.sentences)

    assert "without squaring" in describe(100)
    assert "absolute error" in describe(1000)
    assert "without squaring" not in describe(1000)


@pytest.mark.parametrize("stride", [1, 10, 100])
def test_a_mistake_in_one_parameter_does_not_tie_with_one_in_all(stride):
    watcher, theta = watch(x + 4, y, lr=0.02), np.zeros(2)
    for step in range(1, 10 * stride + 1):
        theta = theta - 0.02 * compute_gradient(x + 4, y, theta)[1]
        if step % stride == 0 or step == 1:
            watcher(theta, step=step)
    verdict = diagnose(watcher.run)
    assert verdict.mistake == "intercept_times_x"
    assert "swapped" not in " ".join(verdict.sentences)


@pytest.mark.parametrize("stride", [1, 10])
@pytest.mark.parametrize(("index", "part"), [(0, "intercept"), (1, "slope")])
def test_a_gradient_that_is_wrong_in_one_parameter_is_located(index, part, stride):
    def update(theta, gradient):
        gradient[index] = compute_gradient(x[-1], y[-1], theta)[index] / len(y)
        return theta - 0.02 * gradient

    verdict = train_with_update(update, stride=stride)
    assert verdict.mistake == "one_row_only"
    assert f"In the {part}'s update only" in " ".join(verdict.sentences)


@pytest.mark.parametrize("lr", [0.02, 0.05, 0.1, 0.2])
@pytest.mark.parametrize("stride", [2, 5, 20])
def test_the_growth_of_a_cost_between_records_is_not_taken_for_a_factor(lr, stride):
    watcher, theta = watch(x, y), np.zeros(2)
    for step in range(1, 20 * stride + 1):
        cost = np.mean((theta[0] + theta[1] * x - y) ** 2)
        theta = theta + lr * compute_gradient(x, y, theta)
        if step % stride == 0:
            watcher(theta, cost=cost)
    text = " ".join(diagnose(watcher.run).sentences)
    assert not re.search("times the mean squared|reported cost|sum of squared|half the", text)


@pytest.mark.parametrize("stride", [1, 7, 50])
def test_a_cost_times_m_from_before_the_update_is_named_at_any_stride(stride):
    watcher, theta = watch(x, y, lr=0.02), np.zeros(2)
    for step in range(1, 401):
        cost = 1 / 2 * len(y) * np.sum((theta[0] + theta[1] * x - y) ** 2)
        theta = theta - 0.02 * compute_gradient(x, y, theta)
        if step % stride == 0:
            watcher(theta, step=step, cost=cost)
    assert diagnose(watcher.run).mistake == "times_m"


@pytest.mark.parametrize("lr", [0.002, 0.005, 0.02])
def test_an_approximate_step_count_is_enough_in_float32(lr):
    def run_descent(step_count):
        def update(theta, gradient):
            return (theta - lr * gradient).astype(np.float32)

        return train_with_update(update, lr=lr, step_count=step_count)

    count = re.search(r"It needs about ([\d,]+) more", " ".join(run_descent(50).sentences))[1]
    assert run_descent(50 + int(count.replace(",", ""))).status == "converged"


@pytest.mark.parametrize("slope", [0.0, 0.5])
def test_a_constraint_is_given_as_a_cause_only_for_a_slope_that_stays_at_zero(slope):
    verdict = train_with_update(lambda theta, g: np.array([theta[0] - 0.02 * g[0], slope]))
    assert verdict.mistake == "never_updated"
    assert ("A constraint" in verdict.sentences[1]) == (slope == 0)


@pytest.mark.parametrize("record_count", [5, 6, 8, 20])
def test_the_same_row_in_every_move_is_not_called_stochastic_descent(record_count):
    watcher, theta = watch(x, y), np.zeros(2)
    for step in range(50 * record_count):
        theta = theta - 0.05 * compute_gradient(x[0], y[0], theta) / len(y)
        if step % 50 == 0:
            watcher(theta)
    assert diagnose(watcher.run).mistake == "one_row_only"


@pytest.mark.parametrize("stride", [1, 10])
@pytest.mark.parametrize("mask", [[1, 1], [0, 1]])
def test_a_lasso_of_weight_one_is_not_taken_for_a_subtracted_rate(mask, stride):
    def update(theta, gradient):
        return theta - 0.02 * (2 * gradient + np.sign(theta) * mask)

    verdict = train_with_update(update, (x, y + 3), stride=stride)
    assert verdict.mistake is None
    assert "L1 penalty" in " ".join(verdict.sentences)


@pytest.mark.parametrize("lr", [1e-6, 1e-5, 1e-4, 1e-3])
def test_an_epoch_of_tiny_batch_steps_gets_no_rate_for_all_rows_without_a_warning(lr):
    watcher, theta, rng = watch(x, y, lr=lr), np.float32([0.4, -0.3]), np.random.default_rng(0)
    for _ in range(100):
        for rows in np.split(rng.permutation(len(y)), 4):
            theta = np.float32(theta - 2 * lr * compute_gradient(x[rows], y[rows], theta))
        watcher(theta)
    text = " ".join(diagnose(watcher.run).sentences)
    assert "correct steps" not in text or "an epoch of batches" in text
