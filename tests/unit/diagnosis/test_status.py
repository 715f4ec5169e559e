import re

import numpy as np
import pytest

import gd
from cases import KINDS, housing_split, limit, line_data, lstsq, random_problem
from gdlab import theory
from gdlab.diagnosis import diagnose
from gdlab.live import watch
from gdlab.optimizers import minibatch, momentum

pytestmark = pytest.mark.filterwarnings("error")
X, Y = line_data()


def get_status_and_cause(run):
    verdict = diagnose(run)
    return verdict.status, verdict.cause


def get_text(run):
    return " ".join(diagnose(run).sentences)


@pytest.mark.slow
def test_the_line_run_is_flat_but_unfinished_and_the_advice_works():
    verdict = diagnose(run := gd.descend(X, Y, 0.001, 30_000))
    assert get_status_and_cause(run) == ("unfinished", "rate") and "1.577" in get_text(run)
    assert verdict.distance == pytest.approx(2.702519 / 2.504470 - 1, rel=1e-4)
    assert (
        get_status_and_cause(gd.descend(X, Y, 0.001, verdict.steps_left, run.theta))[0]
        == "converged"
    )
    assert (
        get_status_and_cause(gd.descend(X, Y, 0.001, verdict.steps_left - 1, run.theta))[0]
        == "unfinished"
    )
    assert get_status_and_cause(gd.descend(X, Y, verdict.good_lr, 65))[0] == "converged"


def test_the_housing_run_needs_scaling():
    features, _, y, _ = housing_split()
    run = theory.leap(gd.add_intercept(features), y, 1e-4, 100_000)
    assert get_status_and_cause(run) == (
        "unfinished",
        "scale",
    ) and "Standardise the features" in get_text(run)


def test_over_the_limit_is_diverging_while_the_cost_still_falls():
    slow_direction = np.linalg.eigh(X.T @ X)[1][:, 0]
    run = gd.descend(X, Y, 1.6, 20, lstsq(X, Y) + 5 * slow_direction + 1e-6)
    assert (np.diff(run.costs) < 0).all() and get_status_and_cause(run) == ("diverging", "rate")


@pytest.mark.parametrize("seed", range(15))
def test_the_verdict_does_not_depend_on_units(seed):
    X, y, _ = random_problem(seed)
    rng = np.random.default_rng(seed)
    units, y_unit = 10.0 ** rng.integers(-9, 9, X.shape[1]), 10.0 ** rng.integers(-9, 9)
    for error, status in [(0.0009, "converged"), (0.0011, "unfinished")]:
        theta = lstsq(X, y)
        theta[seed % len(theta)] *= 1 + error
        assert (
            get_status_and_cause(gd.record(X * units, y * y_unit, [theta / units * y_unit]))[0]
            == status
        )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fraction", [0.01, 0.5, 0.99])
@pytest.mark.parametrize("seed", range(4))
def test_correct_code_is_never_blamed_and_finishes(kind, fraction, seed):
    X, y, start = random_problem(seed, kind)
    lr = fraction * limit(X)
    assert diagnose(gd.descend(X, y, lr, 300, start)).mistake is None
    assert (
        get_status_and_cause(theory.leap(X, y, lr, 10**22, start, every=10**21))[0] == "converged"
    )


@pytest.mark.parametrize("y", [3 * X[:, 1], np.full(1000, 0.1), np.zeros(1000)])
def test_a_zero_coefficient_can_converge(y):
    assert get_status_and_cause(gd.descend(X, y, 1.4, 3, [1, 1]))[0] == "unfinished"
    assert get_status_and_cause(gd.descend(X, y, 1.4, 200, [1, 1]))[0] == "converged"


def run_own_loop(update, lr=0.1, n=200, dtype=float):
    thetas = [np.zeros(2, dtype)]
    with np.errstate(all="ignore"):
        for _ in range(n):
            r = X.astype(dtype) @ thetas[-1] - Y.astype(dtype)
            thetas.append(update(thetas[-1], X.T.astype(dtype) @ r / 1000, lr))
    return gd.record(X, Y, thetas, lr)


@pytest.mark.parametrize("dtype", [float, np.float32])
def test_a_correct_loop_is_not_blamed(dtype):
    assert get_status_and_cause(run_own_loop(lambda t, g, lr: t - lr * g, dtype=dtype)) == (
        "unfinished",
        "rate",
    )
    assert diagnose(run_own_loop(lambda t, g, lr: t - lr * g, 1, 3000, dtype)).mistake is None


@pytest.mark.slow
def test_without_a_rate_it_is_read_from_the_steps():
    assert get_status_and_cause(gd.record(X, Y, gd.descend(X, Y, 1.58, 5).thetas)) == (
        "diverging",
        "rate",
    )
    assert get_status_and_cause(gd.record(X, Y, [[0, 0], [1, 1], [1, 3]])) == (
        "unfinished",
        "steps",
    )
    assert get_status_and_cause(gd.record(X, Y, [[0, 0], [-1, 1], [-9, 3]]))[0] == "diverging"


def test_a_missing_column_of_ones_is_pointed_out():
    assert "add_intercept" in get_text(gd.descend(X[:, 1:], Y, 1, 100))


@pytest.mark.parametrize("beta", [0.3, 0.9])
def test_momentum_has_its_own_limit(beta):
    edge = (1 + beta) * limit(X)
    assert get_status_and_cause(momentum(X, Y, 0.99 * edge, 3000, beta))[0] == "converged"
    assert get_status_and_cause(momentum(X, Y, 1.01 * edge, 5, beta)) == ("diverging", "rate")
    assert momentum(X, Y, 1.01 * edge, 300, beta).costs[-1] > 1e3
    early = diagnose(momentum(X, Y, 0.05, 10, beta))
    assert early.status == "unfinished" and early.cause != "code"
    assert get_status_and_cause(momentum(X, Y, 0.05, 10 + early.steps_left, beta))[0] == "converged"


@pytest.mark.parametrize("seed", range(4))
def test_a_noise_floor_is_told_from_an_unfinished_run(seed):
    assert get_status_and_cause(minibatch(X, Y, 0.3, 20, 10, seed)) == ("unfinished", "noise")
    assert get_status_and_cause(minibatch(X, Y, 0.3, 1, 50, seed))[1] in ("steps", "rate")
    assert get_status_and_cause(minibatch(X, Y, 0.3, 10, 10, seed, decay=5)) == (
        "unfinished",
        "steps",
    )
    wild = minibatch(X, Y, 1.55, 5, 1, seed)
    assert get_status_and_cause(wild) == ("diverging", "rate")
    assert get_status_and_cause(minibatch(X, Y, diagnose(wild).good_lr, 2, 1, seed)) == (
        "unfinished",
        "noise",
    )


def test_anything_but_a_run_is_refused():
    with pytest.raises(ValueError, match="gd.record"):
        diagnose([[0, 0], [1, 1]])


def test_a_declared_beta_does_not_hide_a_mistake():
    thetas, velocity = [np.zeros(2)], 0
    for _ in range(40):
        velocity = 0.9 * velocity + gd.gradient(X, Y, thetas[-1])
        thetas.append(thetas[-1] + 0.05 * velocity)
    verdict = diagnose(gd.record(X, Y, thetas, lr=0.05, beta=0.9))
    assert (verdict.status, verdict.mistake) == ("diverging", "sign_flipped")


@pytest.mark.parametrize("record_count", [1, 2, 9])
@pytest.mark.parametrize("batch_size", [None, 2])
@pytest.mark.parametrize("decay", [0, 0.01])
def test_any_declared_method_gets_a_verdict(decay, batch_size, record_count):
    thetas = momentum(X, Y, 0.1, 8, 0.9).thetas[:record_count]
    verdict = diagnose(gd.record(X, Y, thetas, 0.1, beta=0.9, decay=decay, batch_size=batch_size))
    assert verdict.status == "unfinished" and not (decay and verdict.steps_left)


@pytest.mark.parametrize("seed", range(5))
def test_the_nearest_answer_that_is_stated_is_where_descent_ends(seed):
    rng = np.random.default_rng(seed)
    X = gd.add_intercept(np.eye(3)[rng.integers(3, size=30)])
    y, start = rng.normal(3, 2, 30), rng.normal(size=4)
    text = get_text(gd.descend(X, y, 0.1, 20, start))
    index, value = re.search(r"theta\[(\d)\] is .*? answer has (\S+)\.\s", text).groups()
    expected = start + np.linalg.pinv(X) @ (y - X @ start)
    assert float(value) == pytest.approx(expected[int(index)], rel=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_a_cost_that_is_constant_at_the_limit_is_not_said_to_fall(seed):
    x = np.random.default_rng(seed).normal(size=30)
    X, thetas = gd.add_intercept((x - x.mean()) / x.std()), [np.zeros(2)]
    for _ in range(50):
        thetas.append(thetas[-1] - 2 * X.T @ (X @ thetas[-1] - 3 * x - 5) / 30)
    assert "has fallen" not in " ".join(diagnose(gd.record(X, 3 * x + 5, thetas, 1)).sentences)


def test_one_watched_record_at_step_zero_gives_no_limit():
    watcher = watch([1, 2, 3], [3, 6, 6], lr=0.01)
    watcher(slope=0.1, intercept=0.1, step=0)
    verdict = diagnose(watcher.run)
    assert (verdict.max_stable_lr, verdict.good_lr, verdict.steps_left) == (None, None, None)


@pytest.mark.parametrize("seed", range(12))
def test_an_unknown_loop_that_overflows_in_thinned_records_is_diverging(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(20, 4))
    X = gd.add_intercept((x - x.mean(axis=0)) / x.std(axis=0))
    y, thetas = X @ rng.uniform(1, 6, 5), [rng.normal(size=5)]
    with np.errstate(all="ignore"):
        for _ in range(400):
            thetas.append(thetas[-1] - [0.4, *[0.04] * 4] * (X.T @ (X @ thetas[-1] - y)))
    assert diagnose(gd.record(X, y, thetas[::10], 0.04, range(0, 401, 10))).status == "diverging"
