import subprocess
import sys
import tracemalloc
import warnings
from decimal import Decimal
from xml.etree import ElementTree

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from numpy.testing import assert_allclose, assert_array_equal

import gd
from cases import line_data
from gdlab import plots
from gdlab.animation import animate
from gdlab.diagnosis import diagnose
from gdlab.display import use_frontend
from gdlab.live import recording, watch

pytestmark = pytest.mark.filterwarnings("error")
x, y = np.array([1.0, 2, 3]), np.array([3.0, 6, 6])
X = gd.add_intercept(x)
RUN = gd.descend(X, y, 0.1, 20)


class Tensor:
    """As PyTorch's behaves when it requires a gradient."""

    requires_grad = True

    def __init__(self, values):
        self.tolist = np.asarray(values).tolist

    def __array__(self, *arguments, **options):
        raise RuntimeError("Can't call numpy() on Tensor that requires grad.")


def to_column(values):
    return np.reshape(values, (-1, 1))


def to_matrix(values):
    with warnings.catch_warnings(action="ignore"):
        return np.matrix(to_column(values))


FORMS = [
    list,
    np.array,
    to_column,
    to_matrix,
    pd.Series,
    pd.DataFrame,
    Tensor,
    lambda v: to_column(v).T,
]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("by_name", [False, True])
def test_it_takes_what_loops_hold(form, by_name):
    watcher = watch(form(x), form(y), lr=0.1)
    for theta in RUN.thetas[1:]:
        watcher(slope=form(theta[1:]), intercept=form(theta[:1])) if by_name else watcher(
            form(theta)
        )
    assert list(watcher.run.steps) == list(range(1, 21)) and watcher.run.lr == 0.1
    assert_array_equal(watcher.run.thetas, RUN.thetas[1:])
    assert_allclose(watcher.run.costs, RUN.costs[1:])


@pytest.mark.parametrize("number", [int, float, np.float32, np.array, Decimal, Tensor])
def test_single_numbers(number):
    watcher = watch(x, y)
    watcher(slope=number(2), intercept=number(0))
    watcher([number(1), [number(2)]])
    assert watcher.run.thetas.tolist() == [[0, 2], [1, 2]]


@pytest.mark.parametrize("ones", [None, 0, 2])
def test_the_ones_may_be_first_last_or_absent(ones):
    table, y, slopes = np.random.default_rng(0).random((9, 2)), np.arange(9), [2, 3]
    given = table if ones is None else np.insert(table, ones, 1, axis=1)
    by_name, whole = watch(given, y), watch(given.T, y)
    by_name(slope=slopes, intercept=5)
    whole(np.insert(slopes, ones or 0, 5))
    for watcher in (by_name, whole):
        assert_allclose(watcher.run.X @ watcher.run.theta, 5 + table @ slopes)


def test_a_slope_alone_is_a_line_through_zero():
    for given in (x, X):
        watcher = watch(given, y)
        watcher(slope=2.0)
        assert_allclose(watcher.run.X @ watcher.run.theta, 2 * x)


def test_arrays_changed_in_place_are_copied():
    own_x, theta = x.copy(), np.zeros(2)
    watcher = watch(own_x, y)
    own_x[:] = 0
    watcher(theta, step=0)
    for _ in range(20):
        theta -= 0.1 * X.T @ (X @ theta - y) / 3
        watcher(theta)
    assert_allclose(watcher.run.thetas, RUN.thetas)
    assert_allclose(watcher.run.costs, RUN.costs)


def test_steps_may_be_given_and_a_loop_may_begin_again():
    watcher = watch(x, y)
    for _ in range(2):
        for k in range(0, 21, 5):
            watcher(RUN.thetas[k], step=k)
    assert list(watcher.run.steps) == [0, 5, 10, 15, 20]
    with pytest.raises(ValueError, match="must rise"):
        watcher(RUN.theta, step=7)
    assert len(watcher.run.steps) == 5


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e200, 1e149, 10**400])
@pytest.mark.parametrize("good_steps", [0, 1, 5])
def test_overflow_reaches_the_verdict_and_not_the_loop(bad, good_steps, tmp_path):
    watcher = watch(x * 1e9, y, every=2)
    for theta in [*RUN.thetas[1 : 1 + good_steps], *[[0, bad]] * 3, [1, 1]]:
        watcher(theta)
    assert watcher.run.blew_up and np.isfinite(watcher.run.costs).all() == bool(good_steps)
    assert good_steps or watcher.run.theta[1] != 0  # the loop's own value, and no placeholder
    assert diagnose(watcher.run).status == "diverging"
    watcher.save(tmp_path / "loop.svg")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda watcher: watcher(1.0, 2.0), "which parameter is which"),
        (lambda watcher: watcher(), "which parameter is which"),
        (lambda watcher: watcher([1, 2], intercept=1), "which parameter is which"),
        (lambda watcher: watcher([1, 2, 3]), "1 column.* 3 parameter"),
        (lambda watcher: watcher(slope=[1, 2], intercept=1), "1 column.* 2 slope"),
        (lambda watcher: (watcher([1, 2]), watcher(np.zeros((2, 3)))), "2 parameter.*there are 6"),
        (lambda watcher: watcher({"w": 1}), "must be numbers"),
        (lambda watcher: watcher([1, None]), "must be numbers"),
        (lambda watcher: watcher([1, 2], step=-1), "whole number"),
        (lambda watcher: watcher.run, "no steps yet"),
        (lambda watcher: watch(x, y[:2]), "3 rows but y has 2"),
        (lambda watcher: watch(x, [1, np.nan, 2]), "missing"),
        (lambda watcher: watch(pd.Series(x), pd.Series(y)[::-1]), "different orders"),
        (lambda watcher: watch(x, y, every=0), "every"),
        (lambda watcher: watch(x, y, lr=-1), "positive"),
        (lambda watcher: watch(x, y, pause="slow"), "seconds"),
        (lambda watcher: watch(x, y, names=["a", "b"]), "one name for each"),
    ],
)
def test_bad_calls_name_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(watch(x, y))


@pytest.mark.parametrize("every", [None, 700, 2000])
@pytest.mark.slow
def test_memory_is_bounded_and_the_asked_steps_stay(every, monkeypatch):
    monkeypatch.setattr(recording, "MAX_THETAS", 1000)
    whole, watcher = gd.descend(X, y, 1e-4, 30_000), watch(x, y, every)
    tracemalloc.start()
    for theta in whole.thetas[1:]:
        watcher(theta)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < whole.thetas.nbytes / 2
    kept = watcher.run.steps
    assert {*range(1, 101), *range(29_901, 30_001), *range(0, 30_000, every or 5000)} - {0} <= {
        *kept
    }
    assert_array_equal(watcher.run.thetas, whole.thetas[kept])


def test_the_run_is_an_ordinary_one(tmp_path):
    X, y = line_data()
    watcher = watch(X[:, 1], y, every=20, lr=0.7, names="<b>dose</b>")
    w = b = 0.0
    for _ in range(100):
        r = w * X[:, 1] + b - y
        w, b = w - 0.7 * 2 * np.mean(r * X[:, 1]), b - 0.7 * 2 * np.mean(r)
        watcher(slope=w, intercept=b)
    verdict = diagnose(watcher.run)
    assert (verdict.status, verdict.mistake) == ("converged", None)
    assert verdict.max_stable_lr == pytest.approx(1.576638 / 2)
    plots.overview(watcher.run, every=20)
    animate(watcher.run, every=50)
    watcher.save(tmp_path / "loop.svg")
    message = " ".join(ElementTree.parse(tmp_path / "loop.svg").getroot().itertext())
    assert "<b>dose</b>" in message and "Step 100" in message and "Converged" in message


def test_a_script_neither_waits_nor_draws():
    code = """
import sys
from gdlab.live import watch
watcher = watch([1, 2, 3], [3, 6, 6], every=1, pause=60)
for k in range(5):
    watcher([k, k])
print(watcher.run.steps[-1], {"matplotlib", "IPython"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "5 set()\n"


@pytest.mark.slow
def test_a_notebook_keeps_one_picture_of_the_last_step_however_the_loop_ends():
    loop = """
watcher = watch([1, 2, 3], [3, 6, 6], every=10)
print("before")
for k in range(1, 1000):
    watcher([k / 100, 1])
    if k == 437:
        print("my own line")
        {}
"""
    cells = [loop.format(end) for end in ("break", "1 / 0", "raise KeyboardInterrupt")]
    cells = ["from gdlab.live import watch", *cells, "watcher([4.38, 1])", "pass"]
    saved = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(saved, allow_errors=True).execute()
    for cell, step in zip(saved.cells[1:5], [437, 437, 437, 438], strict=True):
        (picture,) = [output for output in cell.outputs if output.output_type == "display_data"]
        assert f"After {step} " in picture.data["text/html"]
        printed = "".join(output.get("text", "") for output in cell.outputs)
        assert printed == ("before\nmy own line\n" if step == 437 else "")
    assert not saved.cells[5].outputs


@pytest.mark.parametrize("size", [0.001, 1, 1e3, 1e6, 1e11, 1e20])
def test_the_only_commas_in_a_theta_are_between_its_entries(size):
    watcher = watch([1, 2, 3], [3, 6, 6], verdict=False)
    watcher([4.143 * size, -1.5 * size])
    entries = watcher.picture().caption.split("(")[1].split(")")[0].split(",")
    assert_allclose([float(entry) for entry in entries], [4.143 * size, -1.5 * size])


@pytest.mark.parametrize("table", [x, np.column_stack([x, [4, 1, 9]])])
@pytest.mark.parametrize("verdict", [False, True])
def test_a_loop_that_is_nan_at_once_is_given_no_theta_and_no_cost(table, verdict):
    watcher = watch(table, y, lr=0.1, verdict=verdict)
    watcher(np.full(table.ndim + 1, np.nan))
    text = watcher.picture().text
    assert "already too large to record, or NaN" in text
    assert not any(claim in text for claim in ("θ =", "Cost J", "Step 0", "0 steps"))


class Screen:
    """Stands in for a notebook. `run_cell` returns the cell's last picture."""

    def create_output(self):
        return lambda bundle: setattr(self, "html", bundle["text/html"])

    def call_after_cell(self, finish):
        self.finish = finish

    def run_cell(self, watcher, thetas, numbered=False):
        for k, theta in enumerate(thetas, 1):
            watcher(theta, step=k if numbered else None)
        self.finish()
        return self.html


@pytest.fixture
def screen(monkeypatch):
    with use_frontend(screen := Screen()):
        yield screen


@pytest.mark.parametrize("numbered", [False, True])
@pytest.mark.parametrize(("lr", "n"), [(0.1, 20), (0.001, 50), (0.1, 3000), (0.5, 9), (9, 400)])
@pytest.mark.parametrize("start", [[0, 0], [-3, 2]])
@pytest.mark.slow
def test_a_loop_that_begins_again_in_a_later_cell_gets_a_new_record(screen, start, lr, n, numbered):
    watcher = watch(x, y, lr=lr)
    screen.run_cell(watcher, [[0, 0]] + [*gd.descend(X, y, lr, n).thetas[1:]], numbered)
    again = gd.descend(X, y, 0.03, 30, start).thetas[1:]
    html = screen.run_cell(watcher, again, numbered)
    assert_array_equal(watcher.run.thetas, again)
    assert watcher.run.lr is None and "lr= is no longer used" in html and "After 30 steps" in html


@pytest.mark.parametrize("lr", [0.001, 0.1, 0.3])
@pytest.mark.parametrize("calls", [1, 20, 2000])
def test_a_loop_that_goes_on_in_a_later_cell_keeps_its_record(screen, calls, lr):
    watcher, thetas = watch(x, y, lr=lr), gd.descend(X, y, lr, 4 * calls).thetas[1:]
    for part in np.split(thetas, 4):
        screen.run_cell(watcher, part)
    with pytest.raises(ValueError, match="parameter"):
        watcher([1, 2, 3])
    assert_array_equal(watcher.run.thetas, thetas)
    assert watcher.run.lr == lr
