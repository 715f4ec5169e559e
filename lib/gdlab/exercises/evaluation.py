"""An exercise's reference function, and a learner's function run on the same probes."""

import dis
import inspect
import math
import time
from collections.abc import Sequence
from functools import cache, cached_property

from gdlab.exercises import execution
from gdlab.exercises.execution import Arguments, CallResult, ExecutionMonitor, Function

MAX_ITERATIONS_AFTER_FAILURE = 20_000  # later probes then serve only to find the cause


class Reference:
    def __init__(
        self, function: Function, probes: Sequence[Arguments], summary: Function | None
    ) -> None:
        self.function, self.probes, self.summary = function, probes, summary
        self.parameters = list(inspect.signature(function).parameters)
        self.cpu_seconds = 0.0  # that `results` took
        # Calls trusted code, such as the example of a mistake, on the probe at an index.
        self.call_model = cache(lambda f, i: execution.call_function(f, probes[i], summary))

    @cached_property
    def results(self) -> list[CallResult]:
        start = time.process_time()
        results = [self.call_model(self.function, index) for index in range(len(self.probes))]
        self.cpu_seconds = time.process_time() - start
        for index, result in enumerate(results):
            if result.parts is None:
                raise ValueError(
                    f"The reference function gives no numbers on probe {index}: "
                    f"{result.error or result.value!r}. Correct the function or that probe."
                )
        return results


class Attempt:
    """`answer` run on each probe. `actual` and `expected` are for the first that it fails."""

    def __init__(self, reference: Reference, answer: Function, monitor: ExecutionMonitor) -> None:
        self.reference, self.answer, self.monitor = reference, answer, monitor
        self.results: list[CallResult] = []
        self.failed_indices: list[int] = []
        for index, expected in enumerate(reference.results):
            limit = MAX_ITERATIONS_AFTER_FAILURE if self.failed_indices else math.inf
            result = execution.call_function(
                answer, expected.arguments, reference.summary, monitor, limit
            )
            is_stopped = isinstance(result.error, execution.ExecutionLimitExceeded)
            if is_stopped and self.failed_indices:
                break
            self.results.append(result)
            if not result.is_correct(expected):
                self.failed_indices.append(index)
            if is_stopped:
                break
        self.index = min(self.failed_indices, default=0)
        self.actual, self.expected = self.results[self.index], reference.results[self.index]

    def call(
        self, function: Function, arguments: Arguments, max_iterations: float | None = None
    ) -> CallResult:
        """Call untrusted code under the check's limits. Raise TimeLimitExceeded on a timeout."""
        limit = max_iterations or MAX_ITERATIONS_AFTER_FAILURE + 2 * self.actual.iteration_count
        result = execution.call_function(
            function, arguments, self.reference.summary, self.monitor, limit
        )
        if isinstance(result.error, execution.TimeLimitExceeded):
            raise result.error
        return result

    @cached_property
    def global_names(self) -> list[str]:
        """The global names that the learner's executed functions refer to."""
        own_code = [code for code, is_own in self.actual.called.items() if is_own]
        instructions = [each for code in own_code for each in dis.get_instructions(code)]
        return list(dict.fromkeys(op.argval for op in instructions if op.opname == "LOAD_GLOBAL"))

    def get_parameter(self, index: int) -> str:
        """Return the learner's own name for argument `index`."""
        if inspect.isfunction(self.answer) and index < self.answer.__code__.co_argcount:
            return self.answer.__code__.co_varnames[index]
        return self.reference.parameters[index]
