"""The check of the cost that a loop reports to its watcher."""

import numpy as np
import pytest

from gdlab.diagnosis import diagnose
from gdlab.live import watch
from gdlab.mistakes import MISTAKES
from watched_loops import compute_gradient, train, x, y, z

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("cost", "expected"),
    [
        (lambda r: np.mean(r**2) / 2, "half the mean squared error"),
        (lambda r: round(np.mean(r**2), 3), "is the mean squared error"),
        (lambda r: r @ r, "is the sum of squared residuals"),
        (lambda r: np.sqrt(np.mean(r**2)), "root mean squared error"),
        (lambda r: r @ r / 38, "1.053 times the mean squared error"),
        (lambda r: np.mean(r**4), "no usual convention"),
        (lambda r: r[3] ** 2 / 2, "cost_one_row"),
        (lambda r: r.sum() ** 2 / 80, "cost_summed_first"),
        (lambda r: r.sum(), "cost_not_squared"),
        (lambda r: np.mean(((r + y)[:, None] - y) ** 2), "cost_broadcast"),
        (lambda r: 1 / 2 * 40 * (r @ r), "times_m"),
    ],
)
def test_the_reported_cost_is_checked(cost, expected):
    verdict = train(0.02, 40, cost=cost)
    assert verdict.mistake == (expected if expected in MISTAKES else None)
    assert verdict.mistake or expected in verdict.sentences[-1]


@pytest.mark.parametrize("is_accumulated", [True, False])
def test_a_rising_cost_is_called_a_total_only_if_it_is_one(is_accumulated):
    costs = []

    def compute_cost(residuals):
        costs.append(np.mean(residuals**2))
        return sum(costs) if is_accumulated else 1 / costs[-1]

    assert (train(0.02, 60, cost=compute_cost).mistake == "cost_not_reset") == is_accumulated


@pytest.mark.parametrize("stride", [5, 50])
def test_a_cost_from_between_two_records_is_not_suspected(stride):
    watcher, theta = watch(x, y), np.zeros(2)
    for step in range(1, 20 * stride):
        cost = np.sqrt(np.mean((theta[0] + theta[1] * x - y) ** 2))
        theta = theta - 0.003 * compute_gradient(x, y, theta)
        if step % stride == 0:
            watcher(theta, cost=cost)
    assert "the root mean squared error" in " ".join(diagnose(watcher.run).sentences)


def test_a_negative_cost_is_called_impossible():
    verdict = train(0.02, 40, cost=lambda r: np.mean(r + y - y**2))
    assert "which a squared error never is" in verdict.sentences[-1]


@pytest.mark.parametrize("scale", [1, 2, 40])
@pytest.mark.parametrize("is_before_update", [False, True])
@pytest.mark.parametrize("reported_weight", [0.3, 0.15, 0.3 / 40])
def test_a_reported_penalty_is_compared_with_that_of_the_steps(
    reported_weight, is_before_update, scale
):
    watcher, theta = watch(x, y, lr=0.1), np.zeros(2)
    for _ in range(100):
        before = theta
        theta = theta - 0.1 * (compute_gradient(x, y, theta) + [0, 0.3 * theta[1]])
        b, w = before if is_before_update else theta
        watcher(theta, cost=scale * (np.mean((w * x + b - y) ** 2) + reported_weight * w**2) / 2)
    sentence = diagnose(watcher.run).sentences[-1]
    assert ("agrees with" if reported_weight == 0.3 else "with the same factor") in sentence


@pytest.mark.parametrize("factor", [0.2, 1.35])
def test_a_multiple_of_the_absolute_error_is_not_called_a_sum_that_cancels(factor):
    verdict = train(0.001, 100, cost=lambda r: factor * np.mean(abs(r)), data=(x, y + 10))
    assert verdict.mistake is None


@pytest.mark.parametrize("step_count", [30, 300, 3000])
def test_a_wrong_cost_is_named_although_it_falls_to_rounding_error(step_count):
    verdict = train(0.3, step_count, cost=lambda r: np.sum(r) ** 2 / len(r), data=(z, y))
    assert verdict.mistake == "cost_summed_first"


def test_a_negative_cost_withdraws_the_advice_for_an_estimated_loop():
    options = {"rule": "adam", "batch_size": 8}
    assert "simulation" in " ".join(train(0.001, 300, **options).sentences)
    verdict = train(0.001, 300, cost=lambda r: 1 - np.mean(r**2), **options)
    assert "simulation" not in " ".join(verdict.sentences)
