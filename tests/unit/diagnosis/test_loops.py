"""Loops written in many ways: the verdict names each, and its advice works when followed."""

import itertools
import re

import numpy as np
import pytest

import gd
from cases import limit, line_data, lstsq, random_problem
from gdlab.diagnosis import diagnose
from gdlab.mistakes import MISTAKES
from gdlab.optimizers import minibatch, momentum

pytestmark = pytest.mark.filterwarnings("error")
X, Y = line_data()
SCALES = {"1/m": 1, "2/m": 2, "1/2m": 0.5, "sum": None}


def get_text(verdict):
    return " ".join(verdict.sentences)


def compute_gradient(X, y, theta):
    return X.T @ (X @ theta - y) / len(y)


def run_loop(update, X, y, lr, n, start=None):
    """Return every theta of a loop. `update` keeps its own values in `state`."""
    thetas, state = [np.zeros(X.shape[1]) if start is None else start], {}
    with np.errstate(all="ignore"):
        for k in range(n):
            state["k"] = k
            thetas.append(update(X, y, thetas[-1].copy(), lr, state))
    return np.array(thetas)


RECORDINGS = {
    "whole": lambda t: (t, None),
    "no start": lambda t: (t[1:], range(1, len(t))),
    "rounded": lambda t: (t[1:].round(4), range(1, len(t))),
    "float32": lambda t: (t[1:].astype(np.float32), range(1, len(t))),
    "thinned": lambda t: (t[::10], range(0, len(t), 10)),
    "thinned, unnumbered": lambda t: (t[10::10], range(1, len(t[10::10]) + 1)),
}


def diagnose_thetas(X, y, thetas, lr, recording="no start"):
    with np.errstate(all="ignore"):
        thetas, steps = RECORDINGS[recording](thetas)
    return diagnose(gd.record(X, y, thetas, lr, steps))


def is_converged(X, y, thetas, tolerance_factor=1.0):
    return np.all(abs(thetas / lstsq(X, y) - 1) <= tolerance_factor * 1e-3, axis=-1)


def make_problem(seed):
    rng = np.random.default_rng(seed)
    m, n = rng.integers(7, 60), rng.integers(1, 4)
    X = gd.add_intercept(rng.normal(0.7, 1, (m, n)))
    return X, X @ rng.uniform(1, 4, n + 1) + 0.3 * rng.normal(size=m)


def make_update(gradient):
    return lambda X, y, t, lr, state: t - lr * gradient(X, y, t)


def make_plain_update(scale=1):
    return lambda X, y, t, lr, state: t - lr * scale * compute_gradient(X, y, t)


def make_momentum_update(beta, scale=1, averaged=False, nesterov=False):
    def update(X, y, t, lr, state):
        g = scale * compute_gradient(X, y, t)
        state["v"] = v = beta * state.get("v", 0) + (1 - beta if averaged else 1) * g
        return t - lr * (g + beta * v if nesterov else v)

    return update


@pytest.mark.parametrize("recording", RECORDINGS)
@pytest.mark.parametrize("convention", SCALES)
@pytest.mark.slow
def test_plain_descent_gets_numbers_that_work_in_its_own_convention(convention, recording):
    for seed, (fraction, passes_lr) in enumerate(
        itertools.product((0.01, 0.4, 1.05), (True, False))
    ):
        X, y = make_problem(seed)
        scale = SCALES[convention] or len(y)
        lr, update = fraction * limit(X) / scale, make_plain_update(scale)
        thetas = run_loop(update, X, y, lr, 60)
        verdict = diagnose_thetas(X, y, thetas, lr if passes_lr else None, recording)
        assert verdict.mistake is None and verdict.cause != "code"
        assert (verdict.status == "diverging") == (fraction > 1)
        assert (verdict.status == "converged") == is_converged(X, y, thetas[-1])
        assert passes_lr or (verdict.max_stable_lr, verdict.good_lr) == (None, None)
        if passes_lr and (verdict.steps_left or fraction > 1):
            assert verdict.max_stable_lr == pytest.approx(limit(X) / scale)
        if fraction == 0.01:
            assert verdict.steps_left and verdict.advice
        if verdict.steps_left:
            more = run_loop(update, X, y, lr, verdict.steps_left, thetas[-1])
            assert is_converged(X, y, more[-1], 1.1)
        if advice := verdict.advice:
            assert advice.lr == (verdict.good_lr if passes_lr else None)
            assert passes_lr or "times your rate" in get_text(verdict)
            assert is_converged(
                X, y, run_loop(update, X, y, lr * advice.factor, advice.steps)[-1], 1.1
            )


@pytest.mark.parametrize("form", [{}, {"averaged": True}, {"nesterov": True}, {"scale": 2}])
@pytest.mark.parametrize("beta", [0.6, 0.9, 0.99])
@pytest.mark.slow
def test_momentum_gets_numbers_that_work(beta, form):
    recordings = ["whole", "no start", "rounded", "float32"]
    for seed, (fraction, passes_lr) in enumerate(
        itertools.product((0.003, 0.2, 2.2), (True, False))
    ):
        X, y = make_problem(seed)
        lr = fraction * limit(X) / form.get("scale", 1) / (1 - beta if "averaged" in form else 1)
        thetas = run_loop(make_momentum_update(beta, **form), X, y, lr, 25)
        verdict = diagnose_thetas(X, y, thetas, lr if passes_lr else None, recordings[seed % 4])
        assert verdict.mistake is None and f"momentum {beta}" in get_text(verdict)
        assert (verdict.status == "diverging") == (fraction > 2)
        if fraction < 2:
            n = 25 + int(verdict.steps_left)
            assert is_converged(
                X, y, run_loop(make_momentum_update(beta, **form), X, y, lr, n + 99)[n:], 1.1
            ).all()
        if advice := verdict.advice:
            update = make_momentum_update(beta if advice.beta is None else advice.beta, **form)
            again = run_loop(update, X, y, lr * advice.factor, advice.steps + 99)
            assert is_converged(X, y, again[advice.steps :], 1.1).all()


def make_batch_update(size, scale=1, shuffled=False, per_epoch=False):
    def update(X, y, t, lr, state):
        firsts = range(0, len(y), size)
        if per_epoch or state["k"] % len(firsts) == 0:
            rng = np.random.default_rng(state["k"])
            state["order"] = rng.permutation(len(y)) if shuffled else np.arange(len(y))
        for first in firsts if per_epoch else [firsts[state["k"] % len(firsts)]]:
            rows = state["order"][first : first + size]
            t = t - lr * scale * compute_gradient(X[rows], y[rows], t)
        return t

    return update


@pytest.mark.parametrize("per_epoch", [False, True])
@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.slow
def test_batches_are_not_blamed_and_their_advice_helps(size, shuffled, per_epoch):
    for seed, (fraction, passes_lr) in enumerate(itertools.product((1e-4, 0.03, 2), (True, False))):
        X, y = make_problem(seed)
        update, lr = make_batch_update(size, 2, shuffled, per_epoch), fraction * limit(X)
        n = 20 if per_epoch else 200
        thetas = run_loop(update, X, y, lr, n)
        verdict = diagnose_thetas(X, y, thetas, lr if passes_lr else None)
        assert verdict.mistake is None and (verdict.status == "diverging") == (fraction == 2)
        if (passes_lr and not shuffled) or (size == 1 and not per_epoch):
            assert "at a time" in get_text(verdict)
        if verdict.advice:
            again = run_loop(update, X, y, lr * verdict.advice.factor, n)
            after, before = (abs(t[-1] - lstsq(X, y)).max() for t in (again, thetas))
            assert after < np.nan_to_num(before, nan=3)


def update_adam(X, y, t, lr, state):
    g, k = compute_gradient(X, y, t), state["k"] + 1
    state["m"] = 0.9 * state.get("m", 0) + 0.1 * g
    state["v"] = 0.999 * state.get("v", 0) + 0.001 * g**2
    return t - lr * state["m"] / (1 - 0.9**k) / (np.sqrt(state["v"] / (1 - 0.999**k)) + 1e-8)


def update_by_line_search(X, y, t, lr, state):
    g = compute_gradient(X, y, t)
    return t - g * (g @ g) / (np.mean((X @ g) ** 2) + 1e-300)


def update_clipped(X, y, t, lr, state):
    g = compute_gradient(X, y, t)
    return t - lr * g / max(1, np.linalg.norm(g))


OTHER_CORRECT = {
    "adam": update_adam,
    "line search": update_by_line_search,
    "clipped by length": update_clipped,
    "clipped by value": lambda X, y, t, lr, _: t - lr * compute_gradient(X, y, t).clip(-1, 1),
    "ridge": lambda X, y, t, lr, _: t - lr * (compute_gradient(X, y, t) + 0.3 * t),
    "elastic net": make_update(
        lambda X, y, t: compute_gradient(X, y, t) + 0.01 * np.append(0, (t + np.sign(t))[1:])
    ),
    "schedule": lambda X, y, t, lr, state: t - lr * 0.97 ** state["k"] * compute_gradient(X, y, t),
    "absolute error": lambda X, y, t, lr, _: t - lr * X.T @ np.sign(X @ t - y) / len(y),
    "newton": lambda X, y, t, lr, _: (
        t - np.linalg.solve(X.T @ X / len(y), compute_gradient(X, y, t))
    ),
}


@pytest.mark.parametrize("name", OTHER_CORRECT)
@pytest.mark.slow
def test_correct_loops_of_other_kinds_are_not_blamed(name):
    for seed, recording in enumerate(["no start", "rounded", "float32", "thinned"]):
        X, y = make_problem(seed)
        lr = (0.05, 0.001)[seed % 2]
        thetas = run_loop(OTHER_CORRECT[name], X, y, lr, 80)
        verdict = diagnose_thetas(X, y, thetas, lr if seed % 3 else None, recording)
        assert verdict.mistake is None and verdict.status != "diverging"


@pytest.mark.parametrize(
    "update", [update_clipped, make_batch_update(1), make_momentum_update(0.9, nesterov=True)]
)
@pytest.mark.parametrize("lr", [0.2, 0.7])
def test_a_slope_alone_is_not_blamed_for_moving_in_the_only_direction_there_is(update, lr):
    X, y = make_problem(1)
    X = X[:, 1:2] + 1
    assert diagnose_thetas(X, y, run_loop(update, X, y, lr, 50), lr, "float32").mistake is None


def update_sequentially(X, y, t, lr, state):
    for j in range(len(t)):
        t[j] -= 2 * lr * compute_gradient(X, y, t)[j]
    return t


def update_stale(X, y, t, lr, state):
    return t - lr * state.setdefault("g", compute_gradient(X, y, t))


FAULTY = {
    "sign_flipped": make_plain_update(-2),
    "sequential": update_sequentially,
    "gradient_not_reset": make_momentum_update(1.0, 2),
    "stale_gradient": update_stale,
    "not_times_x": make_update(lambda X, y, t: np.mean(X @ t - y)),
    "broadcast": make_update(lambda X, y, t: X.T @ ((X @ t)[:, None] - y).mean(axis=1) / len(y)),
    "never_updated": make_update(
        lambda X, y, t: compute_gradient(X, y, t) * (np.arange(len(t)) > 0)
    ),
    "swapped": make_update(lambda X, y, t: np.roll(compute_gradient(X, y, t), 1)),
    "one_sign_flipped": make_update(
        lambda X, y, t: compute_gradient(X, y, t) * np.where(np.arange(len(t)), 1, -1)
    ),
    "intercept_left_out": make_update(lambda X, y, t: X.T @ (X[:, 1:] @ t[1:] - y) / len(y)),
    "off_by_one": make_update(lambda X, y, t: X[1:].T @ (X @ t - y)[1:] / len(y)),
}


@pytest.mark.parametrize("name", FAULTY)
@pytest.mark.slow
def test_a_mistake_is_named_and_gets_no_advice_on_the_rate(name):
    for seed, recording in enumerate(RECORDINGS):
        passes_lr = (seed + len(name)) % 2
        X, y = make_problem(seed)
        lr = 0.03 * limit(X)
        verdict = diagnose_thetas(
            X, y, run_loop(FAULTY[name], X, y, lr, 100), lr if passes_lr else None, recording
        )
        assert (verdict.mistake, verdict.advice) == (name, None), recording
        assert (verdict.max_stable_lr, verdict.good_lr) == (None, None)
        assert MISTAKES[name].description.lower() in get_text(verdict).lower()


@pytest.mark.parametrize(
    ("name", "update"),
    [
        ("mean_twice", make_plain_update(1 / 1000)),
        ("rate_unused", make_plain_update(10)),
        ("never_moves", make_plain_update(0)),
        ("squared_residual", make_update(lambda X, y, t: X.T @ (X @ t - y) ** 2 / 1e5)),
        ("truncated", lambda X, y, t, lr, _: np.trunc(t - 5 * lr * compute_gradient(X, y, t))),
        ("not_carried_on", lambda X, y, t, lr, _: -lr * compute_gradient(X, y, 0 * t)),
        ("update_from_start", lambda X, y, t, lr, _: [0.5, 0.2] - lr * compute_gradient(X, y, t)),
        ("move_returned", lambda X, y, t, lr, _: -lr * compute_gradient(X, y, t)),
        ("from_other_parameter", lambda X, y, t, lr, _: t[[1, 1]] - lr * compute_gradient(X, y, t)),
        (
            "slope_update",
            lambda X, y, t, lr, _: t - lr * compute_gradient(X, y, t) + [0, 0.037 * t[0]],
        ),
        (
            "rows_mismatched",
            make_update(
                lambda X, y, t: compute_gradient(X, np.random.default_rng(0).permutation(y), t)
            ),
        ),
        ("rate_not_multiplied", lambda X, y, t, lr, _: t - lr - compute_gradient(X, y, t)),
        ("gradient_times_theta", lambda X, y, t, lr, _: (t - lr) * compute_gradient(X, y, t)),
        ("not_times_x", lambda X, y, t, lr, state: t - lr * (X @ t - y)[state["k"]]),
        (
            "residual_sign",
            lambda X, y, t, lr, state: make_momentum_update(0.9)(X, -y, t, lr, state),
        ),
        ("one_batch_only", make_update(lambda X, y, t: compute_gradient(X[-20:], y[-20:], t))),
        ("squared_residual", make_update(lambda X, y, t: -X.T @ (y - X @ t) ** 2 / 1e5)),
        (None, lambda X, y, t, lr, _: t * np.nan),
    ],
)
def test_mistakes_of_other_kinds(name, update):
    assert diagnose_thetas(X, Y, run_loop(update, X, Y, 0.1, 20), 0.1, "whole").mistake == name


def compute_mean_residual(X, y, t):
    return np.mean(X @ t - y)


def make_row_update(gradient):
    def update(X, y, t, lr, state):
        for i in range(len(y)):
            t = t - lr * gradient(X[[i]], y[[i]], t)
        return t

    return update


@pytest.mark.parametrize(
    ("expected", "gradient"),
    [
        ("its rate were 0.333 times", lambda X, y, t: compute_gradient(X, y, t) * [1, 3]),
        (
            "a slope does not follow its own",
            lambda X, y, t: compute_gradient(X, y, t).clip([-99, -0.3]),
        ),
    ],
)
def test_an_update_that_may_be_meant_is_described_and_not_blamed(expected, gradient):
    verdict = diagnose_thetas(X, Y, run_loop(make_update(gradient), X, Y, 0.1, 30), 0.1)
    assert verdict.mistake is None and expected in get_text(verdict)


@pytest.mark.parametrize(("size", "per_epoch"), [(8, False), (8, True), (1, True)])
def test_shuffled_batches_are_recognised_and_get_a_rate_that_works(size, per_epoch):
    data, n = (X[:80], Y[:80]), 30 if per_epoch else 300
    update = make_batch_update(size, 2, True, per_epoch)
    verdict = diagnose_thetas(*data, run_loop(update, *data, 1e-3, n), 1e-3)
    assert "shuffled rows or mini-batches" in get_text(verdict)
    again = diagnose_thetas(*data, run_loop(update, *data, verdict.advice.lr, n), verdict.advice.lr)
    assert again.distance < verdict.distance / 3 and again.mistake is None


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_batches_near_the_answer_are_not_sent_to_a_rate_whose_noise_is_worse(seed, shuffled):
    rng = np.random.default_rng(seed)
    X = gd.add_intercept(rng.uniform(0, 2, 100))
    y, update = X @ [4, 3] + rng.normal(size=100), make_batch_update(20, 2, shuffled, True)
    thetas = run_loop(update, X, y, 0.03, 50)
    verdict = diagnose_thetas(X, y, thetas, 0.03)
    if verdict.advice:
        again = run_loop(update, X, y, verdict.advice.lr, 50)
    elif "a rate of 0.01 for ten times as many steps" in get_text(verdict):
        again = run_loop(update, X, y, 0.01, 500)
    elif verdict.cause == "steps":
        assert "for longer" in get_text(verdict) or "more epochs" in get_text(verdict)
        again = run_loop(update, X, y, 0.03, 200)
    else:
        assert verdict.cause == "noise"
        return
    assert gd.cost(X, y, again[-1]) < gd.cost(X, y, thetas[-1])


def test_a_loop_that_cycles_between_two_records_is_not_blamed():
    data = gd.add_intercept([-1, 0, 1]), np.array([0.2, 0.3, 0.5])
    thetas = run_loop(OTHER_CORRECT["absolute error"], *data, 1, 50)
    assert not thetas[::10].any()
    for recording in ("thinned", "thinned, unnumbered"):
        assert diagnose_thetas(*data, thetas, 1, recording).mistake is None


@pytest.mark.parametrize("seed", range(10))
def test_a_count_of_steps_holds_from_the_loops_own_start_and_for_the_steps_after_it(seed):
    X, y = make_problem(seed)
    start, lr = np.random.default_rng(seed).normal(0, 20, X.shape[1]), 0.01 * limit(X)
    advice = diagnose_thetas(X, y, run_loop(make_plain_update(), X, y, lr, 10, start), lr).advice
    again = run_loop(make_plain_update(), X, y, advice.lr, advice.steps + 9, start)
    assert is_converged(X, y, again[advice.steps :]).all()


@pytest.mark.parametrize(
    ("names", "gradient"),
    [
        ("sign_flipped absolute_residual", lambda X, y, t: X.T @ abs(X @ t - y) / len(y)),
        (
            "summed_too_soon x_broadcast",
            lambda X, y, t: X.mean(axis=0) * compute_mean_residual(X, y, t),
        ),
    ],
)
def test_mistakes_that_take_the_same_steps_are_both_given(names, gradient):
    X, y = gd.add_intercept([1, 2, 4, 5, 7]), np.array([3, 6, 6, 9, 8])
    verdict = diagnose_thetas(X, y, run_loop(make_update(gradient), X, y, 0.01, 30), 0.01)
    assert "More than one mistake" in get_text(verdict)
    assert all(MISTAKES[name].description in get_text(verdict) for name in names.split())


@pytest.mark.parametrize(("scale", "lr"), [(1, None), (1 / 1000, None), (0.37, 0.1)])
def test_steps_are_not_called_correct_unless_their_scale_is_known_and_usual(scale, lr):
    text = get_text(diagnose_thetas(X, Y, run_loop(make_plain_update(scale), X, Y, 0.1, 30), lr))
    assert "follow the gradient" in text and "correct" not in text


def test_a_count_is_given_as_approximate_for_rounded_records():
    thetas = run_loop(make_plain_update(2), X, Y, 0.01, 40)
    exact = get_text(diagnose_thetas(X, Y, thetas, 0.01))
    assert "about" not in exact
    assert "needs about" in get_text(diagnose_thetas(X, Y, thetas, 0.01, "rounded"))


@pytest.mark.parametrize("lr", [1e-9, None])
def test_a_correct_loop_whose_steps_are_lost_in_rounding_is_not_blamed(lr):
    verdict = diagnose_thetas(X, Y, run_loop(make_plain_update(), X, Y, 1e-9, 30), lr, "rounded")
    assert verdict.mistake is None and "the same in every record" in get_text(verdict)


def test_one_mistake_is_not_called_two():
    data = X[:20, 1:], Y[:20]
    thetas = run_loop(
        make_update(lambda X, y, t: t * compute_mean_residual(X, y, t)), *data, 0.05, 30, np.ones(1)
    )
    assert diagnose_thetas(*data, thetas, 0.05).mistake == "wrong_multiplier"


def test_an_intercept_that_is_never_updated_is_named_in_shuffled_batches_too():
    def update(X, y, t, lr, state):
        return np.append(0, make_batch_update(4, shuffled=True)(X, y, t, lr, state)[1:])

    X = gd.add_intercept(np.random.default_rng(0).normal(size=(40, 3)))
    y = X @ [5, 1, 2, 3]
    assert diagnose_thetas(X, y, run_loop(update, X, y, 0.03, 60), 0.03).mistake == "never_updated"


def test_what_two_loops_have_in_common_is_all_that_is_said():
    two = gd.add_intercept([1, 3]), np.array([2.0, 5.0])
    verdict = diagnose_thetas(*two, run_loop(make_plain_update(2), *two, 0.01, 30), 0.01)
    assert "2/m" in get_text(verdict) and "summed" in get_text(verdict)
    slope_only = X[:30, 1:], Y[:30]
    passes = run_loop(make_batch_update(1, per_epoch=True), *slope_only, 0.01, 12)
    assert "ridge" not in get_text(diagnose_thetas(*slope_only, passes, 0.01))
    centred = gd.add_intercept((X[:, 1] - X[:, 1].mean()) / X[:, 1].std())
    assert (
        diagnose_thetas(
            centred, Y, run_loop(update_sequentially, centred, Y, 0.01, 30), 0.01
        ).mistake
        is None
    )
    swapped = run_loop(FAULTY["swapped"], centred, Y, 0.2, 60)
    assert diagnose_thetas(centred, Y, swapped, 0.2).mistake == "swapped"
    for update, name in [(FAULTY["broadcast"], "broadcast"), (make_plain_update(), None)]:
        verdict = diagnose_thetas(centred, Y, run_loop(update, centred, Y, 0.1, 30).round(9), 0.1)
        assert verdict.mistake == name and (name or "correct steps" in get_text(verdict))
    every_second = run_loop(make_plain_update(), centred, Y, 3, 20)[2::2]
    for lr in (3, None):
        verdict = diagnose(gd.record(centred, Y, every_second, lr, range(1, 11)))
        assert (verdict.status, verdict.mistake) == ("diverging", None)


def test_an_epoch_of_rows_on_an_exact_line_is_not_given_an_unusual_factor():
    data = np.arange(1.0, 5)[:, None], 3 * np.arange(1.0, 5)
    thetas = run_loop(make_batch_update(1, 2, per_epoch=True), *data, 0.01, 12)
    assert "correct steps of gradient descent on one row" in get_text(
        diagnose_thetas(*data, thetas, 0.01)
    )


@pytest.mark.parametrize("scale", [1, 2, 40])
@pytest.mark.parametrize("lr", [1e-5, 1e-3, 0.02])
def test_an_update_inside_the_sum_is_named(lr, scale):
    def update(X, y, t, lr, state):
        total = 0
        for row, target in zip(X, y, strict=True):
            total = total + scale * row * (row @ t - target) / len(y)
            t = t - lr * total
        return t

    thetas = run_loop(update, X[:40], Y[:40], lr, 12)
    assert diagnose_thetas(X[:40], Y[:40], thetas, lr).mistake == "update_inside_sum"


def test_a_loop_that_is_run_twice_into_one_history_is_not_blamed():
    thetas = run_loop(make_plain_update(2), X, Y, 0.1, 100)
    assert diagnose_thetas(X, Y, np.vstack([thetas, thetas[1:]]), 0.1).mistake is None


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_any_history_gets_a_verdict(seed):
    X, y, _ = random_problem(seed, ["plain", "repeated", "wide", "zero column"][seed % 4])
    rng = np.random.default_rng(seed)
    for n in (1, 2, 3, 30):
        thetas = rng.normal(size=(n, X.shape[1])) * 10.0 ** rng.integers(-3, 140)
        verdict = diagnose(gd.record(X, y, thetas, [None, 0.1][seed % 2], range(1, n + 1)))
        assert verdict.mistake is None and "nan" not in get_text(verdict)


def test_momentum_that_passes_through_the_answer_has_not_converged():
    settled = 30 + diagnose(momentum(X, Y, 0.05, 30, 0.9)).steps_left
    inside = is_converged(X, Y, momentum(X, Y, 0.05, 400, 0.9).thetas)
    assert inside[93] and inside[settled:].all() and not inside[settled - 1]
    assert diagnose(momentum(X, Y, 0.05, 93, 0.9)).status == "unfinished"
    good = diagnose(momentum(X, Y, 0.05, 30, 0.9)).good_lr
    assert diagnose(momentum(X, Y, good, settled, 0.9)).status == "converged"


@pytest.mark.parametrize("lr", [0.05, 1, 2.8])
def test_too_high_a_beta_is_told_to_lower_it(lr):
    advice = diagnose(momentum(X, Y, lr, 100, 0.99)).advice
    assert advice.beta < 0.9 and advice.steps < 40
    assert diagnose(momentum(X, Y, advice.lr, advice.steps, advice.beta)).status == "converged"


def test_a_rate_that_decays_below_the_limit_can_settle():
    left = diagnose(minibatch(X, Y, 2, 5, 1000, 0, decay=0.05)).steps_left
    statuses = [diagnose(minibatch(X, Y, 2, n + left, 1000, 0, decay=0.05)).status for n in (4, 5)]
    assert statuses == ["unfinished", "converged"]


@pytest.mark.parametrize("decay", [0, 0.001])
@pytest.mark.parametrize("size", [10, 100, 1000])
def test_larger_batches_are_not_advised_over_the_limit_for_all_rows(size, decay):
    verdict = diagnose(minibatch(X, Y, 3, 5, size, 0, decay=decay))
    assert "larger batches" not in get_text(verdict)
    if verdict.advice:
        again = minibatch(X, Y, verdict.advice.lr, 5, size, 0, decay=decay)
        assert again.costs[-1] < again.costs[0]


@pytest.mark.parametrize("lr", [None, 0.01])
@pytest.mark.parametrize("power", [0, 1, 2])
@pytest.mark.parametrize(
    "form", [make_plain_update, lambda scale: make_momentum_update(0.6, scale)]
)
def test_advice_works_however_often_the_loop_uses_its_rate(form, power, lr):
    data = gd.add_intercept(3 * X[:100, 1]), Y[:100]

    def run(typed, n, factor=1.0):
        return run_loop(form(3 * factor), *data, typed**power, n)

    verdict = diagnose_thetas(*data, run(0.01, 20), lr)
    factor = float(re.search(r"multiply the gradient by (\S+) in every", get_text(verdict))[1])
    assert is_converged(*data, run(0.01, verdict.advice.steps, factor)[-1], 1.1)


def test_a_rate_is_not_trusted_where_a_loop_without_one_takes_the_same_steps():
    data = gd.add_intercept(5 * X[:100, 1]), Y[:100]
    for scale, doubtful in [(100, True), (2, False), (1, False)]:
        verdict = diagnose_thetas(*data, run_loop(make_plain_update(scale), *data, 0.01, 20), 0.01)
        assert verdict.advice and ("multiply the gradient" in get_text(verdict)) == doubtful


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("scale", [0.5, 1, 2, 8, 16])
@pytest.mark.parametrize("fraction", [0.01, 1, 1.1])
@pytest.mark.slow
def test_a_correct_loop_that_is_thinned_and_not_numbered_is_not_blamed(fraction, scale, first):
    data, lr = (gd.add_intercept([-1, 1] * 4), np.arange(8.0)), 2 * fraction / scale
    thetas = run_loop(make_plain_update(scale), *data, lr, 100)[10 * first :: 10]
    verdict = diagnose(gd.record(*data, thetas, lr, np.arange(len(thetas)) + first))
    assert verdict.mistake is None
    assert fraction == 1 or verdict.max_stable_lr == pytest.approx(2 / scale)


@pytest.mark.parametrize("recording", ["whole", "no start"])
def test_the_numbering_of_a_run_does_not_change_what_is_said_of_its_loop(recording):
    def describe_loop(update, n=30):
        return get_text(diagnose_thetas(X, Y, run_loop(update, X, Y, 0.1, n), 0.1, recording))

    assert "correct steps" in describe_loop(make_plain_update())
    assert "remove `abs`" in describe_loop(
        make_update(lambda X, y, t: X.T @ abs(X @ t - y) / len(y))
    )


def test_a_method_that_may_be_meant_is_blamed_only_if_it_was_not():
    for name, meant in [("sequential", True), ("never_updated", True), ("sign_flipped", False)]:
        verdict = diagnose_thetas(X, Y, run_loop(FAULTY[name], X, Y, 0.1, 30), 0.1)
        assert ("unless you did this on purpose" in get_text(verdict)) == meant


def get_conditioning_text(features):
    X = gd.add_intercept(features)
    return get_text(diagnose(gd.descend(X, X.sum(axis=1), 1e-3 * limit(X), 10)))


def standardize(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


@pytest.mark.parametrize("degree", [2, 3, 6])
@pytest.mark.parametrize("low", [-9, 5, 100])
def test_the_advice_for_powers_lowers_the_condition_number(low, degree):
    x = np.linspace(low, low + 18, 50)
    features = np.vander(x, degree + 1, increasing=True)[:, 1:]
    if "standardise it before you take its powers" in get_conditioning_text(features):
        features = np.vander(standardize(x), degree + 1, increasing=True)[:, 1:]
        while "use fewer powers" in get_conditioning_text(features):
            features = features[:, :-1]
    assert features.shape[1] > 1 and "condition number" not in get_conditioning_text(
        standardize(features)
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_feature_that_is_named_is_one_whose_removal_lowers_the_condition_number(seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(80, 5))
    features[:, 0] = features[:, 1] + features[:, 2] + 0.01 * features[:, 0]
    features = rng.permutation(features, axis=1) * [1, 10, 100, 1, 1]
    j = int(re.search(r"feature of theta\[(\d)\]", get_conditioning_text(features))[1])
    assert "condition number" not in get_conditioning_text(
        standardize(np.delete(features, j - 1, axis=1))
    )


@pytest.mark.parametrize("seed", range(4))
def test_momentum_at_a_tiny_rate_gets_a_rate_that_works_without_lr(seed):
    X, y = make_problem(seed)
    verdict = diagnose_thetas(X, y, run_loop(make_momentum_update(0.9), X, y, 1e-4, 200), None)
    thetas = run_loop(
        make_momentum_update(0.9), X, y, 1e-4 * verdict.advice.factor, int(verdict.advice.steps)
    )
    assert is_converged(X, y, thetas[-1]) and verdict.advice.steps < verdict.steps_left / 2


def test_a_count_says_which_start_it_is_from():
    earlier = run_loop(make_plain_update(), X, Y, 0.1, 60)
    later = run_loop(make_plain_update(), X, Y, 0.1, 60, start=earlier[-1])
    assert "steps from the start." in get_text(diagnose_thetas(X, Y, earlier, 0.1, "whole"))
    assert "steps from where this run started." in get_text(
        diagnose_thetas(X, Y, later, 0.1, "whole")
    )


@pytest.mark.parametrize("row_count", [3, 5, 9])
def test_a_row_that_equals_the_mean_does_not_hide_a_sum_that_comes_too_soon(row_count):
    X = gd.add_intercept(np.arange(1.0, row_count + 1))
    y, update = X @ [3, 2], make_update(lambda X, y, t: X.mean(axis=0) * np.mean(X @ t - y))
    text = get_text(diagnose_thetas(X, y, run_loop(update, X, y, 0.003, 50), 0.003))
    assert MISTAKES["summed_too_soon"].description in text


@pytest.mark.parametrize("epoch_count", range(10, 60, 7))
def test_ordered_batches_are_told_to_run_longer_only_while_that_helps(epoch_count):
    X, y = make_problem(3)
    thetas = run_loop(make_batch_update(10, 2, per_epoch=True), X, y, 0.03, 600)
    verdict = diagnose_thetas(X, y, thetas[: epoch_count + 1], 0.03)
    helps = gd.cost(X, y, thetas[-1]) < gd.cost(X, y, thetas[epoch_count])
    assert helps or "for longer" not in get_text(verdict)
