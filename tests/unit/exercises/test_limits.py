"""A check ends, in bounded memory, whatever the answer does."""

import json
import subprocess
import sys
import time
import traceback
import tracemalloc

import numpy as np
import pytest

import gd
from cells import check_body, define_answer
from gdlab.exercises import check
from gdlab.exercises.values import to_arrays
from paths import ROOT

STEP = "return theta - lr * my_gradient(X, y, theta)"


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ("while True:|    pass", "mistake"),
        ("j = 0|while j < 3:|    print(X)", "mistake"),
        ("j = 0|while j < 3:|    j -= 1", "timeout"),
        ("while True:|    try:|        j = 1|    except:|        continue", "mistake"),
        ("return [0 for _ in iter(int, 1) if False]", "timeout"),
        ("f = lambda n: n and f(n - 1) + f(n - 1)|return f(99)", "timeout"),
        ("return gd.descend(X, y, 1e-9, 10**7).theta", "timeout"),
        ("import time|while len(y):|    time.sleep(0.01)", "mistake"),
    ],
)
@pytest.mark.parametrize("name", ["gradient", "step"])
def test_the_timeout_covers_the_answer_and_its_helpers(name, body, status, capsys):
    answer = define_answer("gradient", body)
    if name == "step":
        helper = "def my_gradient(X, y, theta):\n    " + body.replace("|", "\n    ")
        answer = define_answer("step", STEP, helper)
    verdict = check(name, answer, timeout=0.05)
    assert (verdict.status, verdict.mistake) == (
        status,
        "endless_loop" if status == "mistake" else None,
    )
    assert "timed out" in verdict.message and capsys.readouterr().out == ""
    assert not tracemalloc.is_tracing() and "gdlab" not in map(sys.monitoring.get_tool, range(6))
    with pytest.raises(ValueError):  # gd validates again after an interrupted call
        gd.cost([[1.0]], [np.nan], [1.0])


def test_a_slow_correct_answer_is_never_wrong_and_passes_with_more_time():
    def compute_cost_slowly(X, y, theta):
        end = time.process_time() + 0.02
        while time.process_time() < end:
            pass
        return np.mean((X @ theta - y) ** 2) / 2

    verdict = check("cost", compute_cost_slowly, timeout=0.05)
    assert (verdict.status, verdict.mistake) == ("timeout", None)
    assert check("cost", compute_cost_slowly, timeout=30).passed


@pytest.mark.slow
def test_importing_a_library_does_not_count(tmp_path, monkeypatch):
    for number in range(4):
        (tmp_path / f"slow_{number}.py").write_text("import time\ntime.sleep(0.3)")
    monkeypatch.syspath_prepend(tmp_path)
    answer = define_answer("predict", "import slow_0, slow_1, slow_2, slow_3|return X @ theta")
    assert check("predict", answer, timeout=0.2).passed


@pytest.mark.slow
def test_a_wrong_answer_stays_wrong_when_the_search_for_its_cause_times_out():
    answer = define_answer(
        "cost", "for _ in range(20000):|    pass|return np.sin(X @ theta - y).sum()"
    )
    assert check("cost", answer, timeout=0.3).status == "wrong"


@pytest.mark.parametrize("growth", ["a += a", "a.append(np.ones(10**5))", "X = np.vstack([X, X])"])
def test_memory_is_limited(growth):
    verdict = check_body("cost", f"a = [1]|for _ in range(10**9):|    {growth}")
    assert verdict.status == "timeout" and "memory" in verdict.message


def create_cyclic_list():
    items = [np.ones(3)]
    items += [items, items]
    return items


@pytest.mark.parametrize(
    "create_value",
    [
        create_cyclic_list,
        lambda: np.r_,
        lambda: [np.c_],
        lambda: range(10**30),
        lambda: np.broadcast_to(1.0, (10**6, 10**6)),
        lambda: [[[0] * 1000] * 1000] * 1000,
        lambda: 10**5000,
    ],
)
@pytest.mark.parametrize("name", ["cost", "history", "reshuffle", "repair_1", "step_by_hand"])
def test_a_value_that_cannot_be_converted_is_refused_first(name, create_value):
    assert to_arrays(create_value()) is None
    assert not check(name, create_value()).passed
    assert not check(name, lambda *arguments: create_value()).passed


def test_an_interrupt_shows_no_frame_of_the_checker():
    def interrupt(X, theta):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        check("predict", interrupt)
    assert {frame.filename for frame in traceback.extract_tb(caught.tb)} == {__file__}
    assert check("predict", lambda X, theta: X @ theta).passed


@pytest.mark.parametrize("timeout", [0, -1, "5", np.nan])
def test_a_bad_timeout_is_refused(timeout):
    with pytest.raises(ValueError, match="timeout is"):
        check("predict", None, timeout=timeout)


SUBPROCESS = """
import json, resource, sys
from gdlab.exercises import check
from tools.benchmark.verdicts import generate_answers
resource.setrlimit(resource.RLIMIT_CPU, (600, 600))
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
get_peak_kb = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
baseline = get_peak_kb()
statuses = [check(*each, timeout=0.3).status for each in generate_answers(int(sys.argv[1]))]
print(json.dumps({"statuses": statuses, "added_kb": get_peak_kb() - baseline}))
"""


@pytest.mark.parametrize("count", [1, pytest.param(15, marks=pytest.mark.slow)])
def test_mutants_of_every_reference_get_a_verdict_within_the_limits(count):
    command = [sys.executable, "-c", SUBPROCESS, str(count)]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=900)
    assert process.returncode == 0, process.stderr
    result = json.loads(process.stdout)
    assert result["statuses"].count("mistake") > len(result["statuses"]) / 2
    assert result["added_kb"] < 100_000 * (1024 if sys.platform == "darwin" else 1)
