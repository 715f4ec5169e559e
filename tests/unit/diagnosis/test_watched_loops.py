"""Loops that need what only a watcher records."""

import re

import numpy as np
import pandas as pd
import pytest

import gd
from cases import lstsq
from gdlab.diagnosis import diagnose
from gdlab.live import watch
from gdlab.mistakes import MISTAKES
from watched_loops import compute_gradient, make_rule, train, train_with_update, x, y, z

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("row_count", [3, 5, 8])
@pytest.mark.parametrize("slope", [2, -0.5])
def test_adam_on_an_exact_line_is_unfinished(slope, row_count):
    line = np.arange(float(row_count)), slope * np.arange(row_count) + 1
    verdict = train(0.1, 10, "adam", data=line)
    assert (verdict.status, verdict.optimizer, verdict.mistake) == ("unfinished", "adam", None)


@pytest.mark.parametrize("passes_lr", [True, False])
@pytest.mark.parametrize("batch_size", [None, 8])
@pytest.mark.parametrize("rule", ["adam", "rmsprop"])
@pytest.mark.slow
def test_the_rate_advised_for_an_adaptive_optimizer_works(rule, batch_size, passes_lr):
    options = {"batch_size": batch_size, "passes_batch": True, "passes_lr": passes_lr}
    verdict = train(1e-3, 150, rule, **options)
    assert (verdict.optimizer, verdict.cause, verdict.max_stable_lr) == (rule, "rate", None)
    advice = verdict.advice
    again = train(1e-3 * advice.factor, advice.steps or 150, rule, **options)
    assert again.distance < (1e-3 if advice.steps else verdict.distance / 5)


@pytest.mark.parametrize("rule", ["gradient_descent", "momentum", "adam"])
@pytest.mark.parametrize(
    ("mistake", "gradient"),
    [
        (None, compute_gradient),
        ("broadcast", lambda x, y, theta: compute_gradient(x, y.mean(), theta)),
        ("not_times_x", lambda x, y, theta: compute_gradient(x, y, theta)[[0, 0]]),
    ],
)
def test_batch_makes_a_shuffled_loop_exact(rule, mistake, gradient):
    verdict = train(0.01, 60, rule, gradient, batch_size=7, passes_batch=True)
    assert (verdict.mistake, verdict.optimizer) == (mistake, rule)


def train_by_epoch(rule, fault, batch_size, step_count=60, lr=0.05):
    """Train on shuffled batches, with one line of the loop in the wrong block."""
    watcher, theta, total, rng = watch(x, y, lr=lr), np.zeros(2), 0, np.random.default_rng(1)
    get_direction, batch_count = make_rule(rule), -(-len(y) // batch_size)
    for k in range(step_count):
        position = k % batch_count
        if position == 0:
            order, total = rng.permutation(len(y)), 0
            get_direction = make_rule(rule) if fault == "optimizer_recreated" else get_direction
        first = position if fault == "rows_unused" else position * batch_size
        rows = (np.arange(len(y)) if fault == "rows_unused" else order)[first : first + batch_size]
        rows = order[:batch_size] if fault == "batch_repeated" else rows
        total = total * (fault == "gradient_not_reset") + compute_gradient(x[rows], y[rows], theta)
        if fault != "update_skipped" or position == batch_count - 1:
            theta = theta - lr * get_direction(total)
        watcher(theta, batch=(x[rows], y[rows]))
    return diagnose(watcher.run)


@pytest.mark.parametrize(
    ("rule", "fault", "batch_size"),
    [
        ("adam", None, 8),
        ("adam", "optimizer_recreated", 8),
        ("adam", "optimizer_recreated", 40),
        ("rmsprop", "optimizer_recreated", 40),
        ("momentum", "optimizer_recreated", 8),
        ("gradient_descent", "gradient_not_reset", 8),
        ("adam", "gradient_not_reset", 7),
        ("gradient_descent", "update_skipped", 8),
        ("gradient_descent", "rows_unused", 8),
        ("gradient_descent", "batch_repeated", 4),
    ],
)
def test_a_line_in_the_wrong_loop_is_named(rule, fault, batch_size):
    assert train_by_epoch(rule, fault, batch_size, 200).mistake == fault


def test_accumulation_in_one_parameter_is_named():
    factors, total = np.array([1, 0]), np.zeros(2)

    def compute_loop_gradient(*arguments):
        total[:] = factors * total + compute_gradient(*arguments)
        return total

    assert train(0.02, 50, gradient=compute_loop_gradient).mistake == "gradient_not_reset"


def test_a_gross_mistake_is_named_in_shuffled_batches_without_batch():
    def compute_loop_gradient(x, y, theta):
        return compute_gradient(x, y, theta)[::-1]

    assert train(0.01, 60, gradient=compute_loop_gradient, batch_size=20).mistake == "swapped"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rule", ["adam", "rmsprop"])
@pytest.mark.slow
def test_a_loop_that_is_called_correct_is_not_then_suspected(rule, seed):
    data = np.array([1.0, 2, 3]), np.array([3.0, 6, 6]) + seed
    verdict = train(0.04, 100, rule, data=data, batch_size=2, passes_batch=True)
    assert verdict.cause in ("rate", "steps", "noise") and "mistake" not in repr(verdict)


def test_accumulation_is_named_in_shuffled_batches_without_batch():
    assert train(0.003, 300, "accumulated", batch_size=10).mistake == "gradient_not_reset"
    assert train(0.003, 300, "momentum", batch_size=10).mistake is None


def test_a_summed_loop_on_streaming_batches_gets_its_limit():
    rng = np.random.default_rng(2)

    def compute_streaming_gradient(_x, _y, theta):
        features = rng.normal(0.5, 1, 40)
        return 40 * compute_gradient(features, 3 * features + 5, theta)

    verdict = train(0.1, 40, gradient=compute_streaming_gradient)
    assert verdict.status == "diverging" and verdict.max_stable_lr == pytest.approx(0.03, rel=0.5)


@pytest.mark.parametrize(("intercept", "is_mentioned"), [(0, False), (5, True)])
@pytest.mark.parametrize("noise", [0, 0.3])
def test_an_intercept_is_advised_only_where_it_would_help(intercept, noise, is_mentioned):
    targets = 3 * x + intercept + noise * np.random.default_rng(3).normal(size=40)
    verdict = diagnose(gd.descend(x[:, None], targets, 0.5, 100))
    assert verdict.status == "converged" and ("no intercept" in repr(verdict)) == is_mentioned


def test_a_stopping_test_is_suspected_only_where_one_would_have_ended_the_run():
    X = gd.add_intercept(x)
    costs = gd.descend(X, y, 0.002, 5000).costs
    last_step = int(np.argmax(-np.diff(costs) < 1e-3)) + 1
    for step_count in (last_step, last_step - 37, last_step + 13):
        verdict = diagnose(gd.descend(X, y, 0.002, step_count))
        assert ("stopping test" in repr(verdict)) == (step_count == last_step)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_a_correct_loop_on_degenerate_data_is_never_blamed(seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=rng.choice([1, 2, 3, 12])) * rng.choice([0, 1e-3, 1, 100])
    with np.errstate(all="ignore"):
        verdict = train(
            10.0 ** rng.integers(-8, 2),
            rng.choice([2, 3, 5, 15]),
            rng.choice(["gradient_descent", "momentum", "adam", "rmsprop"]),
            data=(features, 2 * features + 1 + rng.choice([0, 1]) * np.cos(features)),
            passes_lr=seed % 2,
        )
    assert verdict.mistake is None


def test_the_advice_for_a_noise_floor_works():
    verdict = train(0.2, 300, batch_size=4, passes_batch=True)
    assert verdict.cause == "noise" and "0.02 for ten times as many steps" in " ".join(
        verdict.sentences
    )
    assert train(0.02, 3000, batch_size=4).distance < verdict.distance / 2


def test_shuffled_rows_at_a_decaying_rate_are_not_told_to_lower_it():
    factors = iter(50 / (50 + np.arange(1500)))
    verdict = train(
        0.1, 1500, batch_size=1, gradient=lambda *data: next(factors) * compute_gradient(*data)
    )
    assert (verdict.mistake, verdict.advice) == (None, None) and "ten times" not in repr(verdict)
    assert verdict.sentences[1].endswith("on one row at a time, at a decaying rate.")


def test_a_constant_speed_past_the_minimum_is_named_in_unknown_batches():
    def compute_loop_gradient(x, _y, _theta):
        return -np.array([1, x.mean()])

    assert (
        train(0.05, 200, "adam", compute_loop_gradient, batch_size=20).mistake == "loss_not_squared"
    )


@pytest.mark.parametrize(("last_first_row", "mistake"), [(4, "rows_unused"), (32, None)])
def test_consecutive_rows_from_any_offset_are_identified(last_first_row, mistake):
    firsts = iter(np.random.default_rng(0).integers(last_first_row + 1, size=200))

    def compute_loop_gradient(_x, _y, theta):
        rows = slice(first := next(firsts), first + 8)
        return compute_gradient(x[rows], y[rows], theta)

    verdict = train(0.02, 200, gradient=compute_loop_gradient)
    assert verdict.mistake == mistake and (mistake or "8 rows at a time" in verdict.sentences[1])


@pytest.mark.parametrize("steps_per_record", [1, 4])
def test_ordered_epochs_are_recognised_however_the_steps_are_numbered(steps_per_record):
    watcher, theta = watch(x, y, lr=0.01), np.zeros(2)
    for epoch in range(1, 20):
        for rows in np.split(np.arange(40), 4):
            theta = theta - 0.01 * compute_gradient(x[rows], y[rows], theta)
        watcher(theta, step=epoch * steps_per_record)
    assert "correct steps of gradient descent on 10 rows" in diagnose(watcher.run).sentences[1]


@pytest.mark.parametrize("frozen", range(4))
def test_a_parameter_that_stays_at_zero_is_named(frozen):
    X = gd.add_intercept(np.random.default_rng(0).normal(size=(40, 3)))
    targets, thetas = X @ [4, 1, -2, 3], [np.zeros(4)]
    for _ in range(30):
        thetas.append(
            thetas[-1] - 0.05 * gd.gradient(X, targets, thetas[-1]) * (np.arange(4) != frozen)
        )
    verdict = diagnose(gd.record(X, targets, thetas, 0.05))
    assert verdict.mistake == "never_updated" and f"theta[{frozen}] is 0" in verdict.sentences[0]


def test_a_decayed_rate_is_named():
    factors = iter(0.8 ** np.arange(100))
    verdict = train(0.01, 100, gradient=lambda *data: next(factors) * compute_gradient(*data))
    assert (verdict.cause, verdict.mistake) == ("rate", None) and "decays" in repr(verdict)


def test_batches_that_pair_x_with_other_targets_are_named():
    watcher, theta, rng = watch(x, y, lr=0.05), np.zeros(2), np.random.default_rng(0)
    for _ in range(20):
        batch = rng.permutation(x)[:8], y[:8]
        theta = theta - 0.05 * compute_gradient(*batch, theta)
        watcher(theta, batch=batch)
    assert diagnose(watcher.run).mistake == "rows_mismatched"


@pytest.mark.parametrize("batch_size", [16, 32])
def test_a_fast_float32_divergence_is_given_no_false_batch_size(batch_size):
    areas, rng = 2400 + 800 * z, np.random.default_rng(0)
    watcher, theta = watch(areas, 130 * areas, lr=0.01), np.array([0, -0.5])
    for _ in range(6):
        rows = rng.permutation(40)[:batch_size]
        theta = theta - 0.02 * compute_gradient(areas[rows], 130 * areas[rows], theta)
        watcher(np.float32(theta))
    verdict = diagnose(watcher.run)
    assert (verdict.status, verdict.mistake) == ("diverging", None)
    assert "at a time" not in " ".join(verdict.sentences)


@pytest.mark.parametrize("step_count", [1, 4, 37])
def test_only_a_very_short_run_gets_a_question(step_count):
    watcher, theta = watch(x, y, lr=0.01), np.zeros(2)
    for step in range(step_count + 1):
        watcher(theta, step=step)
        theta = theta - 0.01 * compute_gradient(x, y, theta)
    is_asked = "What ended the loop?" in " ".join(diagnose(watcher.run).sentences)
    assert is_asked == (step_count < 10)


@pytest.mark.parametrize(
    "mistake",
    [each for each in MISTAKES.values() if each.gradients and each.remedy],
    ids=lambda each: each.id,
)
@pytest.mark.slow
def test_each_gradient_in_the_catalogue_is_named(mistake):
    X = gd.add_intercept(np.random.default_rng(4).uniform(0.5, 2, (9, 2)))
    targets = X @ [1, 2, -1] + 0.2 * np.cos(np.arange(9))
    thetas = [lstsq(X, targets) + [0.4, -0.9, 0.5]]
    for _ in range(15):
        thetas.append(thetas[-1] - 0.02 * mistake.gradients[0](X, targets, thetas[-1]))
    verdict = diagnose(gd.record(X, targets, thetas, 0.02))
    assert mistake.description.lower() in " ".join(verdict.sentences).lower()


@pytest.mark.parametrize("stride", [1, 7])
@pytest.mark.parametrize(
    ("mistake", "update"),
    [
        ("move_returned", lambda theta, g: theta * [0, 1] - 0.02 * g),
        ("from_other_parameter", lambda theta, g: theta[[1, 1]] - 0.02 * g),
        ("subtraction_reversed", lambda theta, g: 0.02 * g - theta),
    ],
)
def test_a_wrong_update_is_named_in_thinned_records_too(mistake, update, stride):
    assert train_with_update(update, stride=stride).mistake == mistake


@pytest.mark.parametrize("is_numbered", [True, False])
@pytest.mark.parametrize(
    ("expected", "compute_residuals"),
    [
        ("mean absolute error", lambda h: np.sign(h - y)),
        ("Huber", lambda h: (h - y).clip(-1, 1)),
        ("an activation", lambda h: (h.clip(0) - y) * (h > 0)),
    ],
)
def test_a_nonlinear_gradient_is_named_in_thinned_records(expected, compute_residuals, is_numbered):
    X = gd.add_intercept(x)

    def update(theta, _):
        return theta - 0.02 * compute_residuals(X @ theta) @ X / len(y)

    verdict = train_with_update(update, stride=10, is_numbered=is_numbered)
    assert expected in " ".join(verdict.sentences)


@pytest.mark.parametrize("part", ["intercept", "slope"])
def test_a_mistake_in_one_update_says_which(part):
    mask = np.array([part == "intercept", part == "slope"])

    def update(theta, gradient):
        last_row = compute_gradient(x[-1], y[-1], theta) / len(y)
        return theta - 0.02 * np.where(mask, last_row, gradient)

    assert f"In the {part}'s update only: Only one row" in train_with_update(update).sentences[1]


@pytest.mark.parametrize("decimal_count", [2, 3])
def test_rounding_is_blamed_only_if_it_is_inside_the_loop(decimal_count):
    lr = 10.0**-decimal_count
    inside = train_with_update(
        lambda t, g: (t - lr * g).round(decimal_count), lr=lr, step_count=5000
    )
    thetas = gd.descend(gd.add_intercept(x), y, lr, 5000).thetas.round(decimal_count)
    outside = diagnose(gd.record(gd.add_intercept(x), y, thetas, lr))
    assert (inside.mistake, outside.mistake) == ("rounded", None)


def test_a_numerical_gradient_is_not_suspected():
    bias = 0.001 / 2 * np.array([0, np.mean(x**2)])
    verdict = train_with_update(lambda theta, g: theta - 0.02 * (g + bias), step_count=100)
    assert verdict.mistake is None and "check the slope" not in " ".join(verdict.sentences)


@pytest.mark.parametrize("offset", [0, 1])
@pytest.mark.parametrize("batch_count", [2, 10])
def test_skipped_updates_are_named_wherever_the_watcher_is_called(batch_count, offset):
    watcher, theta, rng = watch(x, y, lr=0.05), np.zeros(2), np.random.default_rng(0)
    for k in range(100):
        rows = rng.permutation(40)[: 40 // batch_count]
        if (k + offset) % batch_count == 0:
            theta = theta - 0.05 * compute_gradient(x[rows], y[rows], theta)
        watcher(theta, batch=(x[rows], y[rows]))
    assert diagnose(watcher.run).mistake == "update_skipped"


def test_a_mean_that_is_divided_by_the_batch_size_is_named():
    def compute_loop_gradient(x, y, theta):
        return compute_gradient(x, y, theta) / len(y)

    verdict = train(0.05, 60, gradient=compute_loop_gradient, batch_size=8, passes_batch=True)
    assert verdict.mistake == "mean_twice"


@pytest.mark.parametrize("seed", range(5))
def test_the_change_in_cost_that_is_stated_is_that_of_the_records(seed):
    X = gd.add_intercept(x)
    thetas = np.random.default_rng(seed).normal(-3, 0.3, (41, 2))
    text = " ".join(diagnose(gd.record(X, y, thetas)).sentences)
    direction, percentage = re.search(r"the squared error (rose|fell) by (\S+)%", text).groups()
    expected = 100 * (gd.cost(X, y, thetas[40]) / gd.cost(X, y, thetas[30]) - 1)
    assert float(percentage) * (1 if direction == "rose" else -1) == pytest.approx(expected, 0.05)


@pytest.mark.parametrize("intercept", [0, 5])
def test_a_column_of_zeros_is_pointed_out_only_if_an_intercept_is_needed(intercept):
    verdict = diagnose(gd.descend(np.column_stack([0 * z, z]), 3 * z + intercept, 0.5, 50))
    assert ("and then add the ones" in " ".join(verdict.sentences)) == bool(intercept)


@pytest.mark.parametrize("factor", [1e-3, 1e-5])
def test_short_steps_get_their_factor_even_if_no_loop_matches(factor):
    verdict = train_with_update(lambda theta, g: theta - 0.02 * factor * (g + [0.002, 0.003]))
    stated = re.search(r"(\S+) times as long", " ".join(verdict.sentences))[1]
    assert float(stated) == pytest.approx(factor, rel=0.1)


@pytest.mark.parametrize("period", [2, 4])
def test_accumulated_batches_in_order_are_not_blamed(period):
    watcher, theta, total = watch(x, y, lr=0.05), np.zeros(2), 0
    for k in range(1, 101):
        rows = np.arange(5) + 5 * (k - 1) % 40
        total = total + compute_gradient(x[rows], y[rows], theta) / period
        if k % period == 0:
            theta, total = theta - 0.05 * total, 0
        watcher(theta, batch=(x[rows], y[rows]))
    assert diagnose(watcher.run).mistake is None


@pytest.mark.parametrize("last_size", [5, 2])
@pytest.mark.parametrize("is_watched_first", [False, True])
@pytest.mark.parametrize("rule", ["gradient_descent", "momentum", "adam"])
def test_gradients_that_are_accumulated_for_each_update_are_not_blamed(
    rule, is_watched_first, last_size
):
    watcher, theta, rng = watch(x, y, lr=0.05), np.zeros(2), np.random.default_rng(0)
    total, get_direction = 0, make_rule(rule)
    for k in range(1, 101):
        rows, before = rng.permutation(40)[: 5 if k % 4 else last_size], theta
        total = total + compute_gradient(x[rows], y[rows], theta) / 4
        if k % 4 == 0:
            theta, total = theta - 0.05 * get_direction(total), 0
        watcher(before if is_watched_first else theta, batch=(x[rows], y[rows]))
    verdict = diagnose(watcher.run)
    assert verdict.mistake is None and "once in several records" in verdict.sentences[1]


@pytest.mark.parametrize("lr", [0.2, 0.3])
def test_an_array_of_integers_is_suspected_where_it_stops_after_one_step(lr):
    verdict = train_with_update(lambda t, g: np.trunc(t.round() - lr * g), (z, z + 6), lr, 50)
    assert "integers" in " ".join(verdict.sentences)


def test_a_varying_rate_on_raw_features_is_told_to_scale_them():
    data = 170 + 10 * z, y + 60
    rates = iter(np.random.default_rng(0).uniform(1e-5, 3e-5, 300))
    assert train_with_update(lambda theta, g: theta - next(rates) * g, data).cause == "scale"


@pytest.mark.parametrize("record_count", [1, 2, 3])
def test_a_quick_overflow_counts_records_and_not_updates(record_count):
    watcher = watch(x, y, lr=0.1)
    for k in range(1, record_count + 1):
        watcher([10.0 ** (10 * k), 0])
    watcher([np.nan, np.nan])
    assert f"After {record_count} recorded step" in diagnose(watcher.run).sentences[0]


@pytest.mark.parametrize("scale", [1, 2])
@pytest.mark.parametrize(("beta1", "beta2"), [(0.9, 0.999), (0, 0.9), (0, 0.99)])
def test_an_adaptive_step_without_its_square_root_is_named(beta1, beta2, scale):
    watcher, theta, mean, square = watch(x, y, lr=0.05), np.zeros(2), 0, 0
    for k in range(1, 201):
        gradient = scale * compute_gradient(x, y, theta)
        mean = beta1 * mean + (1 - beta1) * gradient
        square = beta2 * square + (1 - beta2) * gradient**2
        correction = (1 - beta2**k) / (1 - beta1**k) if beta1 else 1
        theta = theta - 0.05 * correction * mean / (square + 1e-12)
        watcher(theta)
    assert diagnose(watcher.run).mistake == "root_left_out"


@pytest.mark.parametrize("seed", range(3))
def test_a_mistake_that_is_not_matched_exactly_is_not_stated_as_a_fact(seed):
    watcher, theta, rng = watch(x, y, lr=0.05), np.zeros(2), np.random.default_rng(seed)
    for _ in range(300):
        theta = theta - 0.05 * compute_gradient(rng.permutation(x), y, theta)
        watcher(theta)
    text = " ".join(diagnose(watcher.run).sentences)
    assert "Possibly the rows of x and y are paired wrongly" in text and "at fault" not in text


@pytest.mark.parametrize("period", [2, 5, 20])
def test_an_update_under_a_condition_is_described_and_no_parameter_is_called_constant(period):
    watcher, theta = watch(x, y, lr=0.05), np.zeros(2)
    for k in range(200):
        theta = theta - 0.05 * compute_gradient(x, y, theta) * (k % period == 0)
        watcher(theta)
    verdict = diagnose(watcher.run)
    assert verdict.mistake is None and "once in several records" in verdict.sentences[1]


@pytest.mark.parametrize("lr", [0.003, 0.05, 0.3])
def test_the_gradient_of_the_previous_step_is_named(lr):
    watcher, thetas = watch(x, y, lr=lr), [np.zeros(2)] * 2
    for _ in range(100):
        thetas.append(thetas[-1] - lr * compute_gradient(x, y, thetas[-2]))
        watcher(thetas[-1])
    assert diagnose(watcher.run).mistake == "delayed_gradient"


@pytest.mark.parametrize("column", [1, 2])
def test_one_feature_in_the_gradient_of_every_slope_is_named(column):
    X = gd.add_intercept(np.column_stack([x, x[::-1] ** 2]))
    watcher, theta = watch(X, y, lr=0.02), np.zeros(3)
    for _ in range(100):
        theta = theta - 0.02 * (X.T @ (X @ theta - y) / len(y))[[0, column, column]]
        watcher(theta)
    assert diagnose(watcher.run).mistake == "one_feature_only"


@pytest.mark.parametrize("is_converted", [False, True])
def test_a_pandas_index_is_suspected_only_where_it_can_pair_the_rows(is_converted):
    frame = pd.DataFrame({"x": x, "y": y}).query("x > 0")
    inputs, targets = (frame[name].to_numpy() if is_converted else frame[name] for name in "xy")
    watcher, w, b = watch(inputs, targets, lr=0.1), 0.0, 0.0
    for _ in range(100):
        residuals = pd.Series(w * np.asarray(inputs) + b) - targets
        w, b = w - 0.1 * (residuals * inputs).mean(), b - 0.1 * residuals.mean()
        watcher(slope=w, intercept=b)
    text = " ".join(diagnose(watcher.run).sentences)
    assert ("correct steps" in text, "to_numpy" in text) == (is_converted, not is_converted)


@pytest.mark.parametrize("lr", [0.001, 0.05])
def test_a_bias_correction_that_is_stored_is_named(lr):
    watcher, theta, mean, square = watch(x, y, lr=lr), np.zeros(2), 0, 0
    for k in range(1, 101):
        gradient = compute_gradient(x, y, theta)
        mean = (0.9 * mean + 0.1 * gradient) / (1 - 0.9**k)
        square = (0.999 * square + 0.001 * gradient**2) / (1 - 0.999**k)
        theta = theta - lr * mean / (np.sqrt(square) + 1e-8)
        watcher(theta)
    assert diagnose(watcher.run).mistake == "correction_kept"


@pytest.mark.parametrize(
    "schedule", [lambda k: 0.95**k, lambda k: (1 + np.cos(np.pi * k / 100)) / 2]
)
def test_adam_with_a_schedule_is_told_that_its_rate_decays_too_soon(schedule):
    watcher, theta, get_direction = watch(x, y, lr=0.05), np.zeros(2), make_rule("adam")
    for k in range(100):
        theta = theta - 0.05 * schedule(k) * get_direction(compute_gradient(x, y, theta))
        watcher(theta)
    verdict = diagnose(watcher.run)
    assert (verdict.mistake, verdict.optimizer, verdict.cause) == (None, "adam", "rate")
    assert "so the rate decays too soon" in " ".join(verdict.sentences)


def test_slopes_that_stay_whole_numbers_are_checked_for_an_integer_array():
    watcher, theta = watch(z, y, lr=0.1), np.zeros(2)
    for _ in range(100):
        theta = theta - 0.1 * compute_gradient(z, y, theta)
        theta[1] = int(theta[1])
        watcher(theta)
    assert MISTAKES["truncated"].description in " ".join(diagnose(watcher.run).sentences)


def test_all_rows_in_float32_are_not_taken_for_a_batch():
    watcher, theta = watch(x, y, lr=0.05), np.zeros(2)
    for _ in range(50):
        theta = theta - 0.05 * compute_gradient(x, y, theta)
        watcher(theta, batch=(x.astype(np.float32), y.astype(np.float32)))
    assert "as this course writes it" in diagnose(watcher.run).sentences[1]


@pytest.mark.parametrize(("batch_size", "step_count"), [(8, 10), (4, 50), (20, 30)])
def test_the_rows_that_batches_use_are_counted(batch_size, step_count):
    verdict = train(0.01, step_count, batch_size=batch_size, passes_batch=True)
    expected = f"about {batch_size * step_count // len(y)} times as many rows"
    assert expected in " ".join(verdict.sentences)


def test_a_wrong_intercept_update_is_named_before_the_shape_of_the_run():
    def compute_wrong_gradient(x, y, theta):
        intercept_gradient = np.mean(theta[0] + theta[1] * x) - np.sum(y)
        return np.array([intercept_gradient / len(y), compute_gradient(x, y, theta)[1]])

    assert train(0.01, 500, gradient=compute_wrong_gradient).mistake == "intercept_update"


@pytest.mark.parametrize("lr", [0.001, 0.003, 0.01, 0.3])
def test_a_step_count_in_float32_holds_or_says_that_it_may_not(lr):
    targets = 4 * (x + 1) + 0.002

    def train_in_float32(step_count):
        watcher, theta = watch(x + 1, targets, lr=lr), np.zeros(2, np.float32)
        for _ in range(step_count):
            theta = theta - (lr * compute_gradient(x + 1, targets, theta)).astype(np.float32)
            watcher(theta)
        return diagnose(watcher.run)

    verdict = train_in_float32(50)
    again = train_in_float32(50 + round(1.5 * verdict.steps_left))
    assert again.status == "converged" or "float64" in " ".join(verdict.sentences)
    assert not again.steps_left and (lr > 0.001 or "rounds them to zero" in again.sentences[2])


@pytest.mark.parametrize("unit", [3, 100, 1000])
def test_a_raw_feature_in_the_gradient_points_to_the_slope_although_it_explodes(unit):
    def compute_mixed_gradient(z, y, theta):
        residuals = theta[0] + theta[1] * z - y
        return np.array([np.mean(residuals), np.mean(residuals * unit * (z + 4))])

    verdict = train(0.1, 30, gradient=compute_mixed_gradient, data=(z, y))
    assert "the slope's update" in " ".join(verdict.sentences)


@pytest.mark.parametrize("start", [1.0, -2.0])
def test_one_constant_entry_among_floats_is_not_put_down_to_integers(start):
    watcher, theta = watch(x, y, lr=0.05), np.full(2, start)
    for _ in range(100):
        theta = theta - 0.05 * compute_gradient(x, y, theta) * [1, 0]
        watcher(theta)
    verdict = diagnose(watcher.run)
    assert verdict.mistake == "never_updated" and "integers" not in " ".join(verdict.sentences)


@pytest.mark.parametrize("seed", range(3))
def test_predictions_in_the_wrong_rows_are_given_beside_the_penalty_that_ties(seed):
    order = np.random.default_rng(seed).permutation(len(y))

    def compute_misaligned_gradient(_x, _y, theta):
        residuals = (theta[0] + theta[1] * x)[order] - y
        return np.array([np.mean(residuals), np.mean(residuals * x)])

    text = " ".join(train(0.05, 100, gradient=compute_misaligned_gradient).sentences)
    assert MISTAKES["rows_mismatched"].description in text


@pytest.mark.parametrize("slope_rate", [1e-3, 1e-5, 1e-7])
def test_a_slope_that_follows_its_gradient_slowly_is_not_said_not_to(slope_rate):
    verdict = train_with_update(lambda t, g: (t - [0.3, slope_rate] * g).astype(np.float32), (z, y))
    assert "does not follow" not in " ".join(verdict.sentences)
