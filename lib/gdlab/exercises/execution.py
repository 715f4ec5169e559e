"""Call a learner's function under limits on time, memory and loop iterations.

The limits use `sys.monitoring`, because Pyodide has neither threads nor signals.
"""

import copy
import io
import itertools
import math
import sys
import threading
import time
import traceback
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any, Self

import numpy as np

from gdlab.exercises.values import RELATIVE_TOLERANCE, collect_leaves, to_arrays

MAX_MEMORY_BYTES = 20_000_000
MAX_PRINTED_CHARACTERS = 200
MAX_YIELDED_ITEMS = 10_000
WALL_TIME_FACTOR = 5  # a call that sleeps uses no CPU time, so wall time has a limit too
# Tracing memory triples run time, so it is sampled, and stays on only while memory grows.
UNTRACED_SECONDS, TRACED_SECONDS = 0.008, 0.001
MIN_GROWTH_BYTES = 10_000

type Function = Callable[..., Any]
type Arguments = tuple[Any, ...]


class ExecutionLimitExceeded(BaseException):
    """A call exceeded a limit. A learner's `except Exception` does not catch this."""


class TimeLimitExceeded(ExecutionLimitExceeded): ...


class MemoryLimitExceeded(ExecutionLimitExceeded): ...


class TruncatedOutput(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: MAX_PRINTED_CHARACTERS - self.tell()])
        return len(text)


@contextmanager
def suppress_output() -> Iterator[io.StringIO]:
    """Suppress printing and warnings, and yield the start of what was printed."""
    with (
        redirect_stdout(TruncatedOutput()) as printed,
        redirect_stderr(TruncatedOutput()),
        np.errstate(all="ignore"),
        warnings.catch_warnings(action="ignore"),
    ):
        yield printed


@dataclass(eq=False)
class CallResult:
    """The outcome of one call. `parts` holds the numbers to compare, if there are any."""

    function: Function
    arguments: Arguments
    value: Any = None
    value_type: type = type(None)
    error: BaseException | None = None
    printed: str = ""
    changed_indices: list[int] = field(default_factory=list)  # of arguments modified in place
    parts: list[np.ndarray] | None = None
    # The rest is filled in only under an `ExecutionMonitor`.
    iteration_count: int = 0
    called: dict[CodeType, bool] = field(default_factory=dict)  # True for the learner's own code
    frame: FrameType | None = None

    @property
    def namespace(self) -> dict[str, Any]:
        return getattr(self.function, "__globals__", {})

    @property
    def variables(self) -> dict[str, Any]:
        """The function's local variables when it ended."""
        return dict(self.frame.f_locals) if self.frame else {}

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return [part.shape for part in self.parts or []]

    @property
    def flat(self) -> np.ndarray:
        return np.concatenate([[], *(part.ravel() for part in self.parts or [])])

    def matches(self, other: CallResult, factor: float = 1) -> bool:
        """Return True if the numbers equal those of `other` times `factor`."""
        if self.parts is None or self.shapes != other.shapes:
            return False
        expected = factor * other.flat
        tolerance = RELATIVE_TOLERANCE * abs(expected[np.isfinite(expected)]).max(initial=0)
        return np.allclose(self.flat, expected, rtol=0, atol=tolerance, equal_nan=True)

    def is_correct(self, expected: CallResult) -> bool:
        return self.matches(expected) and not self.changed_indices

    def has_same_outcome(self, other: CallResult) -> bool:
        is_same_error = repr(self.error) == repr(other.error) and "NaN" not in str(self.error)
        return is_same_error if self.error else self.matches(other)  # NaN has many causes

    def find_factor(self, other: CallResult) -> float | None:
        """Return the constant that turns the result of `other` into this one, if there is one."""
        if self.shapes != other.shapes or not other.flat.any():
            return None
        factor = float(self.flat @ other.flat / (other.flat @ other.flat))
        return factor if 0 < abs(factor) < np.inf and self.matches(other, factor) else None

    def get_error_frames(self) -> list[tuple[FrameType, traceback.FrameSummary]]:
        """Return the learner's frames in the error's traceback, outermost first."""
        entries = self.error.__traceback__ if self.error else None
        pairs = zip(traceback.walk_tb(entries), traceback.extract_tb(entries), strict=False)
        return [(frame, line) for (frame, _), line in pairs if frame.f_globals is self.namespace]

    def format_error(self) -> str:
        """Return the error after the learner's line that raised it, or "" if there was none."""
        lines = [
            f"in {line.name}, line {line.lineno}:  {line.line}\n"
            for _, line in self.get_error_frames()[-1:]
        ]
        if self.error:  # without Python's own suggestions, which know nothing of the exercise
            lines.append(f"{type(self.error).__name__}: {self.error}")
        return "".join(lines).strip()[:1000]


def call_function(
    function: Function,
    arguments: Arguments,
    summary: Function | None = None,
    monitor: ExecutionMonitor | None = None,
    max_iterations: float = math.inf,
) -> CallResult:
    """Call `function` on a copy of `arguments`. Only trusted code may run with no `monitor`."""
    result, copies = CallResult(function, arguments), copy.deepcopy(arguments)
    with suppress_output() as printed:
        try:
            if monitor:
                monitor.start_call(result, max_iterations)
            value = function(*copies)
            result.value_type = type(value)
            is_lazy = isinstance(value, Iterator)
            result.value = list(itertools.islice(value, MAX_YIELDED_ITEMS)) if is_lazy else value
        except (Exception, SystemExit, ExecutionLimitExceeded) as error:
            result.error = error
        finally:
            if monitor:
                monitor.end_call()
        if isinstance(result.error, ExecutionLimitExceeded):
            traceback.clear_frames(result.error.__traceback__)  # frees what the loop accumulated
        if summary is None:
            result.parts = to_arrays(result.value)
        elif not result.error and collect_leaves(result.value) is not None:
            with suppress(Exception):  # a value of the wrong form has no summary
                result.parts = to_arrays(summary(result.value, *arguments))
        result.changed_indices = [
            index
            for index, (before, after) in enumerate(zip(arguments, copies, strict=True))
            if isinstance(before, np.ndarray | list)
            if collect_leaves(after) is None or not np.array_equal(before, after)
        ]
    result.printed = printed.getvalue().strip()
    return result


class ExecutionMonitor:
    """A context manager that gives all the calls made under it `timeout` seconds of CPU time."""

    def __init__(self, timeout: float) -> None:
        self.timeout, self.thread_id = timeout, threading.get_ident()
        self.result: CallResult | None = None  # of the call in progress
        self.memory_baseline: int | None = None
        self.owns_tracemalloc = not tracemalloc.is_tracing()
        self.reset_deadline()

    def __enter__(self) -> Self:
        monitoring, events = sys.monitoring, sys.monitoring.events
        self.tool_id = next(n for n in (4, 3, 5, 2, 1, 0) if monitoring.get_tool(n) is None)
        monitoring.use_tool_id(self.tool_id, "gdlab")
        monitoring.register_callback(self.tool_id, events.PY_START, self.on_start)
        monitoring.register_callback(self.tool_id, events.JUMP, self.on_jump)
        monitoring.set_events(self.tool_id, events.PY_START | events.JUMP)
        return self

    def __exit__(self, *_: object) -> None:
        self.end_call()
        sys.monitoring.free_tool_id(self.tool_id)

    def reset_deadline(self) -> None:
        self.cpu_deadline = time.process_time() + self.timeout
        self.wall_deadline = time.monotonic() + WALL_TIME_FACTOR * self.timeout

    def start_call(self, result: CallResult, max_iterations: float) -> None:
        self.check_deadline()
        self.next_poll_time = time.monotonic() + UNTRACED_SECONDS
        self.max_iterations, self.result = max_iterations, result

    def end_call(self) -> None:
        self.result = None
        self.stop_tracing()

    def stop_tracing(self) -> None:
        self.memory_baseline = None
        if self.owns_tracemalloc:
            tracemalloc.stop()

    def on_start(self, code: CodeType, _offset: int) -> None:
        result = self.result
        if result is None or threading.get_ident() != self.thread_id:
            return
        if code not in result.called:
            frame = sys._getframe(1)
            result.called[code] = frame.f_globals is result.namespace
            if code is getattr(result.function, "__code__", None):
                result.frame = frame
        if result.called[code]:  # raising in a library's function could skip its cleanup
            self.check_limits()
        elif code.co_name == "exec_module":  # importing a library does not count against the limits
            self.end_call()
            self.reset_deadline()
            self.start_call(result, self.max_iterations)

    def on_jump(self, _code: CodeType, offset: int, target: int) -> None:
        result = self.result
        if result and target <= offset and threading.get_ident() == self.thread_id:
            result.iteration_count += 1
            if result.iteration_count > self.max_iterations:
                raise ExecutionLimitExceeded
            self.check_limits()

    def check_deadline(self) -> None:
        if time.process_time() > self.cpu_deadline or time.monotonic() > self.wall_deadline:
            raise TimeLimitExceeded

    def check_limits(self) -> None:
        if (now := time.monotonic()) < self.next_poll_time:
            return
        self.check_deadline()  # once it has passed, every event raises, even after a bare `except`
        tracemalloc.start()
        allocated = tracemalloc.get_traced_memory()[0] + tracemalloc.get_tracemalloc_memory()
        pause = TRACED_SECONDS
        if self.memory_baseline is None:
            self.memory_baseline = allocated
        elif allocated - self.memory_baseline > MAX_MEMORY_BYTES:
            raise MemoryLimitExceeded
        elif allocated - self.memory_baseline < MIN_GROWTH_BYTES:
            self.stop_tracing()
            pause = UNTRACED_SECONDS
        self.next_poll_time = now + pause
