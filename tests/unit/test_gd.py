import dataclasses
import shutil
import subprocess
import sys
import warnings
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gd
import gd_validation
from cases import KINDS, limit, line_data, lstsq, random_problem
from gd_validation import _ROW_LABELS, validate
from gdlab import optimizers, theory

pytestmark = pytest.mark.filterwarnings("error")
X, Y = gd.add_intercept([1, 2, 3]), np.array([3.0, 6, 6])


def test_three_points_by_hand():
    assert_array_equal(gd.predict(X, [1, 2]), [3, 5, 7])
    assert_array_equal(gd.residuals(X, Y, [1, 2]), [0, -1, 1])
    assert gd.cost(X, Y, [0, 0]) == 13.5
    assert_allclose(gd.step(X, Y, [0, 0], 0.1), [0.5, 1.1])


def test_line_run():
    run = gd.descend(*line_data(), 0.001, 30_000)
    assert_array_equal(run.theta.round(6), [2.702519, 4.639206])
    assert repr(run) == "Run(30,000 steps, cost 13.67 -> 0.04472)"


@pytest.mark.parametrize("seed", range(20))
def test_gradient_matches_finite_differences_and_vanishes_at_lstsq(seed):
    X, y, theta = random_problem(seed)
    offsets = 1e-4 * np.eye(len(theta))
    slopes = [(gd.cost(X, y, theta + h) - gd.cost(X, y, theta - h)) / 2e-4 for h in offsets]
    assert_allclose(gd.gradient(X, y, theta), slopes, rtol=1e-6, atol=1e-6)
    assert_allclose(gd.gradient(X, y, lstsq(X, y)), 0, atol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_iter", [0, 1, 30])
def test_descend_is_step_repeated(kind, n_iter):
    X, y, theta = random_problem(1, kind)
    run = gd.descend(X, y, lr := 0.9 * limit(X), n_iter, theta)
    assert_array_equal(run.steps, range(n_iter + 1))
    for recorded, cost in zip(run.thetas, run.costs, strict=True):
        assert_array_equal(recorded, theta)
        assert cost == pytest.approx(gd.cost(X, y, theta), rel=1e-9)
        theta = gd.step(X, y, theta, lr)


def test_lists_integers_and_pandas_work():
    frame = pd.DataFrame({"x": [1, 2, 3], "y": [3, 6, 6]}, index=[7, 5, 9])
    expected = gd.descend(X, Y, 0.1, 5).thetas
    for x, y in [
        ([1, 2, 3], [3, 6, 6]),
        (frame.x, frame.y),
        (frame[["x"]], frame.y.astype("Int64")),
    ]:
        assert_array_equal(gd.descend(gd.add_intercept(x), y, 0.1, 5.0, [0, 0]).thetas, expected)
    assert_array_equal(gd.step(X.astype(int), Y, pd.Series([0, 0]), 0.1), expected[1])


def test_a_run_is_read_only_and_leaves_its_inputs_alone():
    own_X, y, start = X.copy("F"), Y.copy(), np.ones(2)
    for run in [gd.descend(own_X, y, 0.1, 3, start), theory.leap(own_X, y, 0.1, 3, start)]:
        for given in (own_X, y, start):
            assert given.flags.writeable
            assert not any(np.shares_memory(given, kept) for kept in (run.X, run.y, run.thetas))
        assert_array_equal(start, 1)
        with pytest.raises(ValueError, match="read-only"):
            run.theta[0] = 1
        with pytest.raises(dataclasses.FrozenInstanceError):
            run.lr = 1


@pytest.mark.parametrize("lr", [0.4, 100, 1e100, 1e308])
@pytest.mark.parametrize("units", [1e-9, 1, 1e9])
def test_a_blow_up_keeps_its_finite_part(lr, units):
    run = gd.descend(X, Y * units, lr, 100_000)
    assert run.blew_up and "blew up" in repr(run)
    assert np.isfinite(run.thetas).all() and np.isfinite(run.costs).all()


def test_record_stops_at_nan():
    run = gd.record(X, Y, [[0, 0], [1, 2], [np.nan, 1], [1, 1]])
    assert run.blew_up and run.lr is None
    assert_allclose(run.costs, [13.5, 1 / 3])


LOOPS = [
    gd.descend,
    theory.leap,
    lambda X, y, lr, n_iter, start: optimizers.momentum(X, y, lr, n_iter, 0.5, start),
    lambda X, y, lr, n_iter, start: optimizers.minibatch(X, y, lr, n_iter, 2, 0, start=start),
]


@pytest.mark.parametrize("loop", LOOPS)
@pytest.mark.parametrize(
    ("change", "pattern"),
    [
        ({"y": Y[:, None]}, r"y .*\(3, 1\).*ravel"),
        ({"start": np.zeros((2, 1))}, "theta .*ravel"),
        ({"X": [1, 2, 3]}, "flat.*add_intercept"),
        ({"X": X[:, 1:], "start": [0, 0]}, "length 2.*1 column.*add_intercept"),
        ({"y": [1, 2]}, "3 rows but y has 2"),
        ({"X": X[:0], "y": []}, "no rows"),
        ({"y": [1, np.nan, 2]}, "y has NaN.*row 1"),
        ({"y": [1, 2, None]}, "y has NaN.*row 2"),
        ({"X": [[1, 1], [1, 2], [1, -np.inf]]}, "X has infinity.*row 2"),
        ({"X": pd.DataFrame({"a": 1.5, "b": [1, None, 2]}).convert_dtypes()}, "NaN.*row 1"),
        ({"y": np.ma.masked_equal([2, -999, 8], -999)}, "y has a missing value.*row 1"),
        ({"X": np.ma.masked_equal(X, 3)}, "X has a missing value.*row 2"),
        ({"y": np.array([1, "NaT", 3], dtype="m8[D]")}, "y has a missing value.*row 1"),
        ({"y": list(np.array(["2020", "2021", "NaT"], dtype="M8[Y]"))}, "missing value.*row 2"),
        ({"y": pd.to_datetime(pd.Series(["2020", None, "2022"]))}, "missing value.*row 1"),
        ({"y": [1, 2j, 3]}, "must be numbers"),
        ({"X": pd.DataFrame(X), "y": pd.Series(Y)[::-1]}, "different orders"),
        ({"y": ["a", "b", "c"]}, "must be numbers"),
        *(({"lr": lr}, "positive") for lr in (0, -1, np.nan, np.inf, "0.1", None)),
        *(({"n_iter": n}, "whole number") for n in (-1, 2.5, np.nan, "5")),
    ],
)
def test_bad_input_names_cause_and_remedy(loop, change, pattern):
    with pytest.raises(ValueError, match=pattern):
        loop(**{"X": X, "y": Y, "lr": 0.1, "n_iter": 3, "start": None} | change)


@pytest.mark.parametrize("function", [gd.residuals, gd.cost, gd.gradient])
def test_a_column_never_broadcasts(function):
    for y, theta in [(Y[:, None], [1, 2]), (Y, [[1], [2]])]:
        with pytest.raises(ValueError, match="column"):
            function(X, y, theta)


def test_too_many_steps_are_refused():
    with pytest.raises(ValueError, match="10,000,000"):
        gd.descend(X, Y, 0.1, 10_000_001)


@pytest.mark.parametrize("select", ["x", ["x"]])
def test_rows_in_two_orders_are_refused_and_both_remedies_work(select):
    frame = pd.DataFrame({"x": [1, 2, 3], "y": [6, 4, 2]}, index=list("abc"))
    X, y = gd.add_intercept(frame[select]), frame.y.sort_values()
    assert type(X) is np.ndarray
    for function in (theory.least_squares, lambda X, y: gd.record(X, y, [[0, 0]])):
        with pytest.raises(ValueError, match=r"y\.loc\[x\.index\].*y\.to_numpy\(\)"):
            function(X, y)
    assert theory.least_squares(X, y.loc[frame.index])[1] == pytest.approx(-2)
    assert theory.least_squares(X, y.to_numpy())[1] == pytest.approx(2)
    assert theory.least_squares(X, y.reset_index(drop=True))[1] == pytest.approx(2)


def test_row_labels_go_when_their_array_does():
    before = len(_ROW_LABELS)
    for _ in range(5):
        gd.add_intercept(pd.Series([1, 2]))
    assert len(_ROW_LABELS) <= before


@pytest.mark.parametrize(
    "form",
    [list, np.vstack, np.matrix, pd.Series, lambda t: (t[0], t[1:]), lambda t: [t[0], t[1:, None]]],
)
def test_record_takes_thetas_as_loops_hold_them(form):
    warnings.simplefilter("ignore", PendingDeprecationWarning)  # of np.matrix
    X, y, _ = random_problem(0)
    whole = gd.descend(X, y, 0.01, 20)
    run = gd.record(X, y[:, None], [form(t) for t in whole.thetas[::5]], steps=range(0, 21, 5))
    assert list(run.steps) == [0, 5, 10, 15, 20]
    assert_array_equal(run.thetas, whole.thetas[::5])
    assert_allclose(run.costs, whole.costs[::5])


@pytest.mark.parametrize(
    ("thetas", "steps", "pattern"),
    [
        (np.zeros((5, 3, 1)), None, r"shape \(5, 3, 1\) and X has 2"),
        ([1, 2], None, r"shape \(2,\)"),
        ([], None, r"shape \(0,\)"),
        ([[1, 2], [1]], None, "as many at every step"),
        ([[1, 2]] * 2, [0], "1 steps for 2 thetas"),
        *(([[1, 2]] * 2, steps, "rise") for steps in ([1, 1], [-1, 0], [0, 0.5])),
    ],
)
def test_record_says_what_it_was_given(thetas, steps, pattern):
    with pytest.raises(ValueError, match=pattern):
        gd.record(X, Y, thetas, steps=steps)


def test_checks_return_after_an_interrupt():
    def interrupted(X):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        validate(interrupted)(X)
    with pytest.raises(ValueError, match="column"):
        gd.cost(X, Y[:, None], [1, 2])


def test_two_copied_files_are_enough(tmp_path):
    shutil.copy(gd.__file__, tmp_path)
    shutil.copy(gd_validation.__file__, tmp_path)
    code = "import sys, gd; print(gd.cost([[1, 2]], [1], [1, 1]), 'gdlab' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).split() == [
        b"2.0",
        b"False",
    ]


@pytest.mark.parametrize(
    ("library", "constructor"), [("polars", "DataFrame"), ("pyarrow", "table")]
)
@pytest.mark.parametrize("value", [date(2020, 1, 1), datetime(2020, 1, 1), timedelta(days=1)])
def test_dates_in_any_frame_are_refused(library, constructor, value):
    create_frame = getattr(pytest.importorskip(library), constructor)
    assert_array_equal(gd.add_intercept(create_frame({"a": [1, 2, 3]})), X)
    for columns in [{"a": [value] * 2}, {"a": [value] * 2, "b": [1.5, 2.5]}]:
        with pytest.raises(ValueError, match="must be numbers"):
            gd.add_intercept(create_frame(columns))
