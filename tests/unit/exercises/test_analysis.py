"""The causes named for wrong functions, typed into a namespace like a notebook's."""

import io
import re
from pathlib import Path

import numpy as np
import pytest

import gd
from cells import check_body, define_answer, run_cell
from gdlab.exercises import EXERCISES, Choice, Code, Number, check, meaning, solution
from gdlab.exercises.analysis import edits
from gdlab.mistakes import MISTAKES

CODE = [name for name, each in EXERCISES.items() if each.kind == "code"]
ANSWERS = Path(__file__).with_name("answers.txt").read_text(encoding="utf-8").splitlines()[1:]
R = "r = X @ theta - y|"
P = "p = 1 / (1 + np.exp(-X @ theta))|"
GAPS = "r = theta0 + theta1 * x - y|outer = {}|inner = {}|return np.mean(outer * inner) / 2"
BATCHES = "for i in range(0, len(y), batch_size):|"
FIT = (
    "|theta = np.zeros(2)|for _ in range(200):"
    "|    theta = theta - {} * X.T @ (X @ theta - y) / len(y)|return {} @ theta"
)
CASES = [
    ("step", "return theta - lr * gradient(X, y, theta)", "undefined_name", "`my_gradient`"),
    ("history", "return [step(X, y, theta, lr)]", "undefined_name", "`my_step`"),
    ("predict", "for row in X:|    p = row @ theta|return p", "last_only", "last result"),
    ("predict", "out = []|out = out.append(1)|return out", "none_assigned", "Remove the `out =`"),
    ("cost", R + "m = X.shape|return r @ r / (2 * m)", "shape_for_size", "`X.shape[0]`"),
    ("gradient", R + "return X.t @ r / len(y)", "no_such_attribute", "`.T`"),
    ("slope_partial", GAPS.format("2 * u", "x"), "page_variable", "`u` is 2"),
    ("slope_partial", GAPS.format("2 * v", "x"), "page_variable", "`v` is 7"),
    ("slope_partial", GAPS.format("2 * r", "x[i]"), "page_variable", "`i` is 2"),
    ("cost", R + "return np.sum(r**2) / (2 * m)", "page_variable", "`m` is 3"),
    ("cost", "return np.mean(r**2) / 2", "page_variable", "`r` comes"),
    ("gradient", R + "return np.array([r.mean(), np.mean(r * x)])", "page_variable", "`x` and `X`"),
    ("cost", R + "return np.sum(r**2) / 6", "typed_number", "number 6"),
    ("cost", R + "return np.mean(r**2) + EPS", "no_half", "twice"),
    ("cost", R + "return np.mean(r)", "not_squared", "without being squared"),
    ("cost", R + "return 1 // (2 * len(y)) * (r @ r)", "floor_division", "`//`"),
    ("cost", R + "return r @ r / 2 / rows", "undefined_name", "`rows`"),
    ("cost", R + "return r @ r / len(y)(2)", "not_callable", "`len(y)`"),
    ("cost", "for i in len(y):|    pass", "loop_over_number", "`range`"),
    ("gradient", "return X.T @ (y - X @ theta)", "constant_factor", "-7 times"),
    ("gradient", R + "return X @ r / len(y)", "row_for_column", "shape (7, 3)"),
    ("gradient", R + "for j in range(3):|    return np.mean(r * X[:, j])", "return_in_loop", ""),
    ("gradient", R + "return list(r @ X / len(y))", "wrong_type", "np.array"),
    ("gradient", "return gd.gradient(X, y, theta)", "library_call", "`gd.gradient`"),
    ("step", "return gd.step(X, y, theta, lr)", "library_call", "`gd.step`"),
    ("step", "return gd.step(X, y, theta, lr)[:2]", "two_entries_only", "3 columns"),
    ("step", "a, b = theta", "unpacking", "exactly 2"),
    ("step", "return gd.step(X, y, theta, lr), [1.0]", "extra_results", "gdlab.live"),
    (
        "history",
        "out = [theta]|for _ in range(n_iter):|    theta = gd.step(X, y, theta, lr)"
        "|    out.extend(theta)|return out",
        "entries_appended",
        "one by one",
    ),
    ("one_parameter_limit", "return 2 / np.mean(x ^ 2)", "caret", "`**`"),
    ("standardize", "if X_train.std(0) == 0:|    pass", "array_as_condition", "np.where"),
    (
        "normal_equation",
        "X = gd.add_intercept(X)|return np.linalg.solve(X.T @ X, y @ X)",
        "extra_line",
        "",
    ),
    ("repair_1", "X = gd.add_intercept(x)" + FIT.format(0.01, "X"), "not_scaled", ""),
    ("repair_1", "X = gd.add_intercept(x - x.mean())" + FIT.format(0.1, "X"), "wrong_spread", ""),
    (
        "repair_1",
        "X = gd.add_intercept(x)|X = (X - X.mean(0)) / X.std(0)" + FIT.format(0.1, "X"),
        "ones_standardised",
        "",
    ),
    (
        "repair_1",
        "X = gd.add_intercept((x - x.mean()) / x.std())" + FIT.format(0.1, "gd.add_intercept(x)"),
        "predicted_from_raw",
        "",
    ),
    (
        "repair_5",
        "X = (x[:, None] - 200) / 14|run = gd.descend(gd.add_intercept(X), y, 0.1, 200)"
        "|return X @ run.theta",
        "ones_left_out",
        "",
    ),
    ("worst_row", R + "return np.where(abs(r) == abs(r).max())", "wrong_shape", "alone"),
    ("worst_row", R + "return r.abs().idxmax()", "no_such_attribute", "`np.abs`"),
    (
        "worst_row",
        R + "big, row = 0, 0|for i in range(len(y)):|    if abs(r[i]) > big:|        row = i"
        "|return row",
        "variable_not_updated",
        "`big`",
    ),
    (
        "worst_row",
        R + "big = 0|for i in range(len(y)):|    if abs(r[i]) > big:|        row = i"
        "|    big = abs(r[i])|return row",
        "wrong_indent",
        "`big = abs(r[i])`",
    ),
    ("logistic_gradient", P + "return X.T @ p - y / len(y)", "precedence", "parentheses"),
    ("slope_partial", GAPS.format("x", "2 * r"), "derivatives_swapped", ""),
    ("slope_partial", GAPS.format("r", "2 * x"), "both_derivatives", ""),
    ("slope_partial", GAPS.format("2 * r", "r"), "inner_derivative", ""),
    ("slope_partial", GAPS.format("2", "x"), "residual_dropped", ""),
    (
        "stopping_rule",
        "out = [theta]|for _ in range(max_iter):"
        "|    if np.linalg.norm(gd.gradient(X, y, theta)) < tol:|        break"
        "|    out.append(gd.step(X, y, theta, lr))|return out",
        "not_carried_on",
        "the next theta",
    ),
    ("worst_row", R + "if len(y) > 5:|    return abs(r).argmax()", "returned_none", "some inputs"),
    (
        "best_step",
        "best, low = 0, gd.cost(X, y, thetas[0])|for k, t in enumerate(thetas):"
        "|    if gd.cost(X, y, t) < low:|        best = k|return best",
        "variable_not_updated",
        "`low` is not updated",
    ),
    ("worst_row", R + "return abs(r).argmax", "not_called", "parentheses"),
    ("repair_3", R + "return theta + lr * X.T @ r / len(y)", "no_effect", "cancel"),
    (
        "epoch",
        BATCHES + "    theta = gd.step(X[i:batch_size], y[i:batch_size], theta, lr)|return theta",
        "slice_end",
        "where to stop",
    ),
    (
        "epoch",
        "t = theta.copy()|" + BATCHES + "    rows = slice(i, i + batch_size)"
        "|    t -= lr * gd.gradient(X[rows], y[rows], t)|return t",
        "truncated",
        "`theta` came as integers",
    ),
    (
        "momentum",
        "v = np.zeros_like(theta)|for _ in range(n_iter):|    v *= beta"
        "|    v += gd.gradient(X, y, theta)|    theta = theta - lr * v|return theta",
        "truncated",
        "`theta` came as integers",
    ),
]


@pytest.mark.parametrize(("name", "body", "mistake", "fragment"), CASES, ids=[c[2] for c in CASES])
def test_the_cause_is_named(name, body, mistake, fragment):
    verdict = check_body(name, body)
    assert verdict.mistake == mistake and fragment in verdict.message, verdict
    assert mistake is None or meaning(name, mistake)


def test_an_error_shows_the_line_of_its_cause_too():
    verdict = check_body("cost", "h = X * theta|return np.mean((h - y) ** 2) / 2")
    assert "return np.mean" in verdict.detail and "h = X * theta" in verdict.detail


@pytest.mark.slow
def test_without_source_it_says_less_but_still_judges():
    for name, body, mistake, _ in CASES:
        verdict = check_body(name, body, keep_source=False)
        assert not verdict.passed, body
        if mistake in ("page_variable", "truncated", "library_call"):
            assert verdict.mistake == mistake


@pytest.mark.parametrize("name", CODE)
@pytest.mark.slow
def test_a_pasted_solution_passes_and_a_stub_is_not_attempted(name):
    namespace = run_cell(solution(name).code)
    assert check(name, namespace[EXERCISES[name].answer.__name__]).passed
    for keep_source in (True, False):
        assert (
            check_body(name, "# Your code.|...", keep_source=keep_source).status == "not attempted"
        )


def test_a_pasted_value_passes():
    for name in set(EXERCISES) - set(CODE):
        assert check(name, run_cell(EXERCISES[name].format_assignment("mine"))["mine"]).passed


STEP = "return theta - lr * my_gradient(X, y, theta)"


@pytest.mark.parametrize(
    "wrap", ["{}", "list({})", "tuple({})", "iter({})", "np.matrix({})", "np.float32({})"]
)
def test_an_accepted_gradient_works_in_the_step_and_the_loop(wrap):
    gradient = f"def my_gradient(X, y, t): return {wrap.format('(X @ t - y) @ X / len(y)')}"
    namespace = run_cell(gradient, run_cell(solution("history").code))
    if check("gradient", namespace["my_gradient"]):
        assert check("step", namespace["my_step"]) and check("history", namespace["my_history"])
    else:
        assert check("history", namespace["my_history"]).inherited_from == "gradient"


def test_an_earlier_function_takes_the_blame():
    wrong = check_body("step", STEP, "def my_gradient(X, y, t): return (X @ t - y) @ X")
    assert (wrong.mistake, wrong.inherited_from) == ("no_mean", "gradient")
    assert "needs no change" in wrong.message
    for setup in ("def my_gradient(X, y, t): ...", "del my_gradient"):
        verdict = check_body("step", STEP, setup)
        assert verdict.mistake == "earlier_missing" and "`my_gradient`" in verdict.message


def test_a_right_earlier_function_is_not_blamed():
    verdict = check_body("step", STEP + " / len(y)", solution("gradient").code)
    assert (verdict.mistake, verdict.inherited_from) == ("extra_operation", None)


def test_another_courses_form_points_to_watch():
    verdict = check("gradient", lambda x, y, w, b: (0, 0))
    assert "`(x, y, w, b)`" in verdict.message and "watch" in verdict.message


def test_code_that_calls_other_tools_is_not_run_in_changed_copies():
    calls = []
    namespace = {"np": np, "draw": lambda: calls.append(1)}
    run_cell("def mine(X, y, t):\n    draw()\n    return np.sum((X @ t - y) ** 2) / 6", namespace)
    assert not check("cost", namespace["mine"]) and len(calls) < 30


def test_praise_does_not_point_at_lines_of_code_that_the_learner_did_not_write():
    for name in CODE:
        assert not re.search(r"\b(first|last)( \w+)? lines?\b", EXERCISES[name].why), name


@pytest.mark.parametrize("name", ["predict", "cost", "gradient", "step"])
def test_the_librarys_own_function_is_not_an_answer(name):
    assert check(name, getattr(gd, name)).mistake == "library_call"


def test_a_verdict_prints_to_a_windows_file():
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    print(check("raise_the_intercept", "c"), file=stream)
    assert b"Correct. theta0 is added" in stream.buffer.getvalue()


def test_a_teacher_can_define_an_exercise_twice():
    for letter in "ab":
        Choice("own", letter, hints=["Think."], why="Because.")
        assert check("own", letter)
    Code("own", lambda x: 2 * x, [(1.5,)], hints=["Think."], why="Because.")
    assert check("own", lambda x: x + x) and not check("own", lambda x: x**3)
    assert EXERCISES["own"].lesson is None and EXERCISES["step"].lesson == 4
    with pytest.raises(ValueError, match="another name"):
        Number("cost", 1, hints=["Think."], why="Because.")


def test_a_while_loop_that_joins_its_conditions_with_or_is_told_about_them():
    namespace = {"np": np}
    run_cell(
        "def mine(X, y, t, lr, tol, most):\n    h = [t]\n"
        "    g = lambda: X.T @ (X @ h[-1] - y) / len(y)\n"
        "    while len(h) <= most or np.linalg.norm(g()) >= tol:\n"
        "        h.append(h[-1] - lr * g())\n    return h",
        namespace,
    )
    assert "only while both are true" in check("stopping_rule", namespace["mine"]).message


@pytest.mark.slow
@pytest.mark.parametrize("line", ANSWERS, ids=lambda line: " ".join(line.split()[:2]))
def test_beginner_answers_get_their_labels(line):
    name, expected, body = line.split(" ", 2)
    verdict = check_body(name, body)
    assert (verdict.mistake or verdict.status) == expected, verdict
    assert verdict.mistake is None or meaning(name, verdict.mistake)


@pytest.mark.parametrize(
    "line",
    [
        "a = np.mean(X[:, 1]) + np.dot(X[1:, 0], y[::-1][1:]) + X[..., None].sum()",
        "a = max(*y, y[0]) + sum([*theta, 1][1:])",
        'print(f"{y[0]:.2f} {X[:, 0]!r}", end="")',
        "a = {k: v for k, v in zip(y, y) if 0 < k <= 2 and not v}",
        "if (n := len(y)) > y[0]: first, *rest = (lambda v=1: y * v)()",
        "a: float = 0; del a; assert y is not None",
        "a = []; a.append(*y[:1]); a += 1,; range(*[1])",
        "match len(y):|    case 0: pass",
    ],
)
def test_any_syntax_can_be_searched(line):
    function = define_answer("cost", f"{line}|return 1")
    assert not check("cost", function, timeout=30).passed


def test_every_mistake_that_an_edit_names_is_in_the_catalogue():
    assert {mistake for _, _, mistake, _ in edits.parse_rules()} <= set(MISTAKES)
