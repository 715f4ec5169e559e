"""Correct loops that minimise another cost, or train on other data."""

import numpy as np
import pytest

import gd
from gdlab.diagnosis import diagnose
from gdlab.live import watch
from watched_loops import compute_gradient, make_rule, train, train_with_update, x, y, z

pytestmark = pytest.mark.filterwarnings("error")


def test_a_rescaled_target_and_a_penalty_are_both_given_where_they_tie():
    verdict = train(
        0.1, 200, gradient=lambda x, y, t: compute_gradient(x, y / 1000, t), data=(z, y)
    )
    assert "rescaled y" in verdict.sentences[1] and "ridge" in verdict.sentences[1]
    assert (verdict.mistake, verdict.cause) == (None, None)


@pytest.mark.parametrize("features", [x, z])
@pytest.mark.parametrize("mask", [[1, 1], [0, 1]])
@pytest.mark.parametrize(("penalty", "lr", "cause"), [(0.001, 0.001, "rate"), (0.5, 0.1, None)])
def test_a_ridge_loop_is_judged_against_its_own_minimum(penalty, lr, cause, mask, features):
    def compute_loop_gradient(x, y, theta):
        return compute_gradient(x, y, theta) + penalty * np.multiply(mask, theta)

    verdict = train(lr, 300, gradient=compute_loop_gradient, data=(features, y))
    assert (verdict.mistake, verdict.cause) == (None, cause) and "ridge" in verdict.sentences[1]
    if advice := verdict.advice:
        assert (
            train(advice.lr, 300, gradient=compute_loop_gradient, data=(features, y)).distance
            < 0.003
        )


@pytest.mark.parametrize(
    "gradient",
    [
        lambda _x, _y, theta: compute_gradient(z, y, theta),
        lambda _x, _y, theta: compute_gradient(z[::2] / 3, y[::2], theta),
        lambda _x, _y, theta: compute_gradient(z, np.log(abs(y)), theta),
        lambda _x, _y, t: np.tanh(t[0] + t[1] * z - y) @ gd.add_intercept(z) / 40,
    ],
)
def test_a_finished_loop_on_other_data_is_not_told_to_scale(gradient):
    verdict = train(0.5, 400, gradient=gradient, data=(200 + 14 * x, y))
    assert (verdict.mistake, verdict.cause) == (None, None) and "Standardise" not in repr(verdict)


@pytest.mark.parametrize(("penalty", "mistake"), [(0.1, None), (-0.1, "penalty_sign")])
def test_a_penalty_is_blamed_only_if_its_sign_is_flipped(penalty, mistake):
    verdict = train_with_update(lambda theta, g: theta - 0.02 * (g + penalty * theta * [0, 1]))
    assert verdict.mistake == mistake


@pytest.mark.parametrize(("lr", "cause"), [(0.01, "scale"), (1e-4, "rate")])
def test_a_clipped_loop_is_told_to_scale_only_if_it_overshoots(lr, cause):
    def update(theta, gradient):
        return theta - lr * gradient / max(1, np.linalg.norm(gradient))

    verdict = train_with_update(update, (170 + 10 * z, y + 60), lr)
    assert verdict.cause == cause and ("Standardise" in repr(verdict)) == (cause == "scale")


@pytest.mark.parametrize("batch_size", [8, 32])
def test_batches_from_a_training_set_are_judged_against_its_minimum(batch_size):
    watcher, theta, rng = watch(x, y, lr=0.1), np.zeros(2), np.random.default_rng(0)
    training_rows = rng.permutation(40)[:32]
    for _ in range(400):
        rows = rng.permutation(training_rows)[:batch_size]
        theta = theta - 0.1 * compute_gradient(x[rows], y[rows], theta)
        watcher(theta, batch=(x[rows], y[rows]))
    text = " ".join(diagnose(watcher.run).sentences)
    assert "only some of the rows" in text and "reached its own minimum" in text


@pytest.mark.parametrize("limit", [0.3, 2, 100])
@pytest.mark.parametrize("order", [2, np.inf])
def test_clipping_at_any_limit_is_not_taken_for_adam_or_a_penalty(order, limit):
    def update(theta, gradient):
        by_norm = gradient / max(1, np.linalg.norm(gradient) / limit)
        return theta - 0.02 * (by_norm if order == 2 else gradient.clip(-limit, limit))

    verdict = train_with_update(update, (x, 30 * limit * y))
    assert "with a clipped gradient" in verdict.sentences[1] and verdict.mistake is None


@pytest.mark.parametrize("seed", range(5))
def test_wrongly_paired_rows_are_not_called_a_penalty(seed):
    targets = np.random.default_rng(seed).permutation(y)
    verdict = train_with_update(lambda t, _: t - 0.02 * compute_gradient(z, targets, t), (z, y))
    assert verdict.mistake == "rows_mismatched"


@pytest.mark.parametrize("decimal_count", [3, 4, 6])
@pytest.mark.parametrize("penalized", [(0, 1), (1, 1)])
def test_a_ridge_penalty_is_recognised_in_rounded_records(penalized, decimal_count):
    watcher, theta = watch(x, y, lr=0.05), np.zeros(2)
    for _ in range(300):
        theta = theta - 0.05 * (compute_gradient(x, y, theta) + 0.3 * theta * penalized)
        watcher(theta.round(decimal_count))
    verdict = diagnose(watcher.run)
    assert verdict.mistake is None and "ridge" in verdict.sentences[1]


@pytest.mark.parametrize("weight", [0.1, 5, 8])
def test_a_ridge_penalty_of_any_strength_is_not_blamed(weight):
    verdict = train_with_update(lambda t, g: t - 0.1 * (g + [0, weight * t[1]]), (z, y), 0.1, 100)
    assert verdict.mistake is None and "ridge" in verdict.sentences[1]


@pytest.mark.parametrize("rule", ["gradient_descent", "adam", "rmsprop"])
def test_the_absolute_error_is_not_blamed_while_it_gives_a_centred_slope_no_gradient(rule):
    watcher, theta, get_direction = watch(z, y + 50), np.array([0, 0.5]), make_rule(rule)
    for k in range(100):
        signs = np.sign(theta[0] + theta[1] * z - y - 50)
        gradient = np.array([signs.mean(), np.mean(signs * z)]).round(12)
        theta = theta - 0.1 * 0.99**k * get_direction(gradient)
        watcher(theta)
    assert diagnose(watcher.run).mistake is None


@pytest.mark.parametrize("lr", [0.3, 1.2, 1.6])
def test_a_lasso_penalty_on_a_standardised_feature_is_not_blamed(lr):
    verdict = train_with_update(lambda t, g: t - lr * (g + [0, 0.01 * np.sign(t[1])]), (z, y), lr)
    assert verdict.mistake is None


@pytest.mark.parametrize("rule", ["gradient_descent", "momentum"])
def test_a_square_root_in_the_loss_is_not_taken_for_clipping(rule):
    def compute_root_gradient(x, y, theta):
        return compute_gradient(x, y, theta) / np.sqrt(np.mean((theta[0] + theta[1] * x - y) ** 2))

    verdict = train(0.01, 100, rule, compute_root_gradient, data=(x, 100 * y))
    assert verdict.mistake is None and "root mean squared error" in verdict.sentences[1]


def test_a_loop_with_another_minimum_is_not_promised_least_squares():
    def compute_sign_gradient(x, y, theta):
        signs = np.sign(theta[0] + theta[1] * x - y)
        return np.array([signs.mean(), np.mean(signs * x)])

    text = " ".join(train(0.05, 100, gradient=compute_sign_gradient).sentences)
    assert "its own minimum" in text and "for longer" not in text


def train_with_one_divisor(lr, epoch_count, seed):
    """Divide every batch's sum by 32, although each epoch's last batch has 8 rows."""
    watcher, theta, rng = watch(z, y, lr=lr), np.zeros(2), np.random.default_rng(seed)
    for _ in range(epoch_count):
        for rows in np.split(rng.permutation(len(y)), [32]):
            theta = theta - lr * compute_gradient(z[rows], y[rows], theta) * len(rows) / 32
            watcher(theta, batch=(z[rows], y[rows]))
    return diagnose(watcher.run)


@pytest.mark.parametrize("epoch_count", [20, 600])
def test_a_short_batch_with_the_same_divisor_is_matched_however_long_the_run(epoch_count):
    assert "correct steps" in train_with_one_divisor(0.01, epoch_count, 0).sentences[1]


@pytest.mark.parametrize("epoch_count", [30, 40, 50, 60, 120])
def test_a_short_batch_does_not_bring_the_noise_floor_forward(epoch_count):
    verdict = train_with_one_divisor(0.1, epoch_count, 0)
    later = np.mean([train_with_one_divisor(0.1, 150, seed).distance for seed in range(3)])
    assert verdict.cause != "noise" or verdict.distance < 3 * later


@pytest.mark.parametrize(("dtype", "may_be_pytorch"), [(float, False), (np.float32, True)])
def test_constant_zeros_get_pytorch_advice_only_if_the_data_fits_a_tensor(dtype, may_be_pytorch):
    verdict = train_with_update(lambda theta, _: 0 * theta, (x.astype(dtype), y.astype(dtype)))
    assert ("optimizer.step()" in " ".join(verdict.sentences)) == may_be_pytorch
    assert "integer" in " ".join(verdict.sentences)


@pytest.mark.parametrize("weight", [0.01, 2, 80, 300])
def test_the_weight_of_a_ridge_penalty_is_measured_even_if_it_makes_the_run_diverge(weight):
    def update(theta, gradient):
        return theta - 0.02 * (2 * gradient + weight * theta * [0, 1])

    text = " ".join(train_with_update(update, step_count=40).sentences)
    assert f"is {weight} times the parameter" in text
    assert "L1" not in text


@pytest.mark.parametrize("offset", [2, 5, 20])
def test_one_diverging_mode_does_not_pass_for_two_rates(offset):
    def update(theta, gradient):
        return theta - 0.1 * gradient[0] * np.array([1, len(y) / 2])

    verdict = train_with_update(update, (x + offset, y), 0.1, step_count=30)
    assert "Each parameter follows its own gradient" not in " ".join(verdict.sentences)


def test_rows_that_no_batch_holds_are_counted():
    watcher, theta = watch(x, y, lr=0.05), np.zeros(2)
    for step in range(300):
        rows = slice(step % 3 * 10, step % 3 * 10 + 10)
        theta = theta - 0.05 * compute_gradient(x[rows], y[rows], theta)
        watcher(theta, batch=(x[rows], y[rows]))
    assert "It uses 30 of the 40 rows" in " ".join(diagnose(watcher.run).sentences)


@pytest.mark.parametrize("stride", [1, 10])
def test_the_oscillation_of_the_absolute_error_shrinks_as_advised(stride):
    X, targets = gd.add_intercept(z), 0.7 * z + 0.3

    def run_descent(rates):
        thetas = [np.zeros(2)]
        for rate in rates:
            thetas.append(thetas[-1] - rate * X.T @ np.sign(X @ thetas[-1] - targets) / len(z))
        return diagnose(gd.record(X, targets, thetas[::stride], 0.03))

    verdict = run_descent([0.03] * 300)
    assert "lower the rate at the end" in " ".join(verdict.sentences)
    assert run_descent([0.03] * 300 + [0.003] * 300).distance < verdict.distance / 2


@pytest.mark.parametrize("size", [4, 5, 10])
@pytest.mark.parametrize("overlaps", [False, True])
def test_batches_that_overlap_are_named_in_records_of_each_epoch(size, overlaps):
    watcher, theta = watch(x, y, lr=0.02), np.zeros(2)
    for _ in range(30):
        for k in range(len(y) // size):
            rows = np.arange(size) + (k if overlaps else k * size)
            theta = theta - 0.02 * compute_gradient(x[rows], y[rows], theta)
        watcher(theta)
    assert diagnose(watcher.run).mistake == ("rows_unused" if overlaps else None)


@pytest.mark.parametrize("weight", [0.1, 1, 5])
@pytest.mark.parametrize("lr", [0.02, 0.3, 0.8])
@pytest.mark.parametrize("X", [x[:, None], gd.add_intercept(z)], ids=["slope", "standardised"])
def test_a_ridge_on_equal_curvatures_is_not_blamed_without_lr(X, lr, weight):
    thetas = [np.zeros(X.shape[1])]
    for _ in range(40):
        gradient = X.T @ (X @ thetas[-1] - y) / len(y) + weight * thetas[-1]
        thetas.append(thetas[-1] - lr * gradient)
    assert diagnose(gd.record(X, y, thetas)).mistake is None


def test_rows_without_a_gradient_cause_no_warning():
    X, thetas = np.zeros((8, 2)), np.outer(np.sqrt(np.arange(12)), [1, 2])
    X[0] = 1
    assert diagnose(gd.record(X, np.zeros(8), thetas * [1, -0.5])).status == "converged"


@pytest.mark.parametrize("stride", [1, 5])
@pytest.mark.parametrize("compute_derivative", [np.sign, lambda residuals: residuals.clip(-1, 1)])
def test_a_robust_loss_that_leaves_least_squares_is_not_diverging(compute_derivative, stride):
    X, targets = gd.add_intercept(z), 2 * z + 5 + 400 * (z == z.max())
    thetas = [np.linalg.lstsq(X, targets)[0] - 0.1]
    for _ in range(100):
        gradient = X.T @ compute_derivative(X @ thetas[-1] - targets) / len(z)
        thetas.append(thetas[-1] - 0.05 * gradient)
    verdict = diagnose(gd.record(X, targets, thetas[::stride], 0.05, range(0, 101, stride)))
    assert (verdict.status, verdict.cause) == ("unfinished", "steps")
    assert "its own minimum" in " ".join(verdict.sentences)
