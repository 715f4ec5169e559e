"""The checker, on answers written otherwise than the examples that it knows."""

import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

import gd
from gdlab.exercises import check, solution


def compute_residuals(X, y, theta):
    return [sum(row * theta) - target for row, target in zip(X, y, strict=True)]


def estimate_gradient(X, y, theta):
    steps = 1e-4 * np.eye(len(theta))
    return np.array([gd.cost(X, y, theta + h) - gd.cost(X, y, theta - h) for h in steps]) / 2e-4


def generate_thetas(X, y, theta, lr, n_iter):
    for _ in range(n_iter + 1):
        yield theta
        theta = theta - lr * (X @ theta - y) @ X / len(y)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("predict", lambda X, t: t[0] + X[:, 1:].dot(t[1:])),
        ("predict", lambda X, t: pd.DataFrame(X) @ pd.Series(t)),
        ("predict", lambda X, t: X.astype(np.float32) @ t.astype(np.float32)),
        ("cost", lambda X, y, t: sum(e * e for e in compute_residuals(X, y, t)) / 2 / len(X)),
        ("cost", lambda X, y, t: np.array(np.linalg.norm(y - X @ t) ** 2 / (2 * y.size))),
        ("gradient", estimate_gradient),
        (
            "gradient",
            lambda X, y, t: np.array([np.mean(c * compute_residuals(X, y, t)) for c in X.T]),
        ),
        ("step", lambda X, y, t, a: print("working") or t + a * (y - X @ t) @ X / len(y)),
        ("history", lambda *given: list(generate_thetas(*given))),
        ("history", lambda *given: np.array(list(generate_thetas(*given)))),
        ("standardize", lambda a, b: [StandardScaler().fit(a).transform(t) for t in (a, b)]),
        ("standardize", lambda a, b: [(t - a.mean(0)) / (a.std(0) + 1e-8) for t in (a, b)]),
        ("residuals_by_hand", (1.5, -1, -1 / 2)),
        ("raise_the_intercept", " C."),
    ],
)
def test_right_answers_pass_in_any_style(name, answer):
    verdict = check(name, answer)
    assert verdict.passed and verdict.mistake is None, verdict


def step_in_place(X, y, theta, lr):
    theta -= lr * gd.gradient(X, y, theta)
    return theta


def step_sequentially(X, y, theta, lr):
    new = list(theta)
    for j, column in enumerate(X.T):
        new[j] = new[j] - lr * np.mean(column * compute_residuals(X, y, new))
    return new


def step_into_copy(X, y, theta, lr):
    new = theta.copy()
    new[:] = gd.step(X, y, theta, lr)
    return new


def store_one_array(X, y, theta, lr, n_iter):
    theta = theta.astype(float)
    return [theta] + [step_in_place(X, y, theta, lr) for _ in range(n_iter)]


def overwrite_y(X, y, theta):
    y -= X @ theta
    return y @ y / (2 * len(y))


def omit_return(X, theta):
    np.dot(X, theta)


@pytest.mark.parametrize(
    ("name", "answer", "mistake"),
    [
        ("predict", lambda X, t: [t[0] + t[1] * row[1] for row in X], "first_feature_only"),
        ("predict", lambda X, t: X @ t.reshape(-1, 1), "column"),
        ("cost", lambda X, y, t: np.mean(np.square(X @ t - y.reshape(-1, 1))) / 2, "broadcast"),
        ("cost", lambda X, y, t: 1 / 2 * len(y) * sum((X @ t - y) ** 2), "precedence"),
        ("cost", lambda X, y, t: sum((X @ t - y) ^ 2) / (2 * len(y)), "caret"),
        ("cost", lambda X, y, t: np.mean((X[:, 1:] @ t[1:] - y) ** 2) / 2, "no_intercept"),
        (
            "cost",
            lambda X, y, t: sum(compute_residuals(X, y, t)) ** 2 / len(y),
            "summed_before_squaring",
        ),
        ("gradient", lambda X, y, t: compute_residuals(X, y, t) @ X, "no_mean"),
        ("gradient", lambda X, y, t: (y - X @ t) @ X / len(X), "sign_flipped"),
        (
            "gradient",
            lambda X, y, t: [np.sum((X @ t - y[:, None]) * c) / len(y) for c in X.T],
            "broadcast",
        ),
        ("step", step_in_place, "theta_overwritten"),
        ("step", step_sequentially, "sequential"),
        ("step", step_into_copy, "truncated"),
        ("step", lambda X, y, t, lr: t - lr * (X @ t - y) @ X, "no_mean"),
        ("history", store_one_array, "same_array"),
        ("history", lambda *given: list(generate_thetas(*given))[1:], "start_missing"),
        (
            "standardize",
            lambda *both: [StandardScaler().fit_transform(t) for t in both],
            "test_own_statistics",
        ),
        ("gradient", lambda X, y, t: 11 * gd.gradient(X, y, t) / 3, "constant_factor"),
        ("gradient", lambda X, y, t: gd.gradient(X, y, t) + np.eye(len(t))[1], "extra_operation"),
        ("cost", lambda X, y, t: np.exp(X) + y.max() + t.max(), "wrong_shape"),
        ("cost", lambda X, y, t: f"{gd.cost(X, y, t)}", "wrong_type"),
        ("cost", overwrite_y, "arguments_changed"),
        ("predict", omit_return, "returned_none"),
        ("predict", lambda X, t: print(X @ t), "printed"),
        ("cost", lambda X, t: 1, "wrong_parameters"),
        ("cost", 0.25, "not_a_function"),
        ("cost", lambda X, y, t: sys.exit(), "exception"),
        ("residuals_by_hand", [1.5, -1, 9], "one_entry"),
        ("residuals_by_hand", "1.5", "in_quotes"),
    ],
)
def test_wrong_answers_are_named(name, answer, mistake):
    verdict = check(name, answer)
    assert (verdict.passed, verdict.mistake) == (False, mistake), verdict


@pytest.mark.parametrize(
    "name", ["cost", "standardize", "residuals_by_hand", "raise_the_intercept"]
)
@pytest.mark.parametrize(
    "invalid_value",
    [np.nan, {}, [], [[1], [1, 2]], [None] * 3, 1j, 10**400, object(), np.zeros((2, 0)), ""],
)
def test_an_invalid_value_never_passes_and_never_raises(name, invalid_value):
    assert not check(name, invalid_value).passed
    assert not check(name, lambda *given: invalid_value).passed


def test_the_message_counts_the_rows():
    verdict = check("gradient", lambda X, y, t: X.T @ (X @ t - y))
    assert "7 times too large, and there are 7 rows" in str(verdict)


def test_an_unknown_mistake_gets_an_example_and_no_guess():
    verdict = check("cost", lambda X, y, t: np.exp(np.sin(gd.cost(X, y, t) + 1)))
    assert (verdict.status, verdict.mistake) == ("wrong", None)
    assert all(f"{word} = " in verdict.detail for word in ("X", "theta", "expected", "yours"))
    assert check("residuals_by_hand", [7, 8, 9]).status == "wrong"
    assert '"a", "b", "c", "d"' in str(check("raise_the_intercept", "e"))


def test_an_error_is_shown_with_the_learners_line_as_text():
    def broken(X, y, theta):
        return np.reshape(X, "<script>")

    verdict = check("cost", broken)
    assert 'return np.reshape(X, "<script>")' in str(verdict) and "TypeError" in str(verdict)
    assert "<script>" not in verdict._repr_html_() and "&lt;script&gt;" in verdict._repr_html_()


def test_a_placeholder_is_not_attempted():
    def blank(X, theta):
        """To do."""

    assert check("predict", blank).status == "not attempted"
    assert check("cost", lambda X, y, t: ... / len(y)).status == "not attempted"
    assert check("residuals_by_hand", [..., ..., ...]).status == "not attempted"


def test_a_misspelt_name_lists_the_real_ones():
    with pytest.raises(ValueError, match="gradient, "):
        check("gradeint", gd.gradient)


def test_the_solution_is_written_as_a_learner_would_type_it():
    assert solution("cost").code.startswith("def my_cost(X, y, theta):\n    m = len(y)\n")
