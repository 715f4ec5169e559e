"""Exercises whose answer is a function, which must behave as the reference does."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from gdlab.exercises import execution
from gdlab.exercises.analysis import causes, errors, repair, results, syntax
from gdlab.exercises.base import EXERCISES, Exercise, ListedMistake
from gdlab.exercises.evaluation import Attempt, Reference
from gdlab.exercises.execution import Arguments, ExecutionMonitor, Function, suppress_output
from gdlab.exercises.verdict import Verdict

TIMEOUT_SECONDS = 1.8
TIMEOUT_REFERENCE_FACTOR = 8  # on a slow machine the timeout grows with the reference's time


class Code(Exercise):
    """An exercise whose `answer` is a function, compared on each argument tuple in `probes`.

    The first two probes should be ordinary and of different sizes; later ones may be edge cases.
    Where correct results differ, `summary(result, *arguments)` gives the numbers to compare.
    `returns` lists the allowed result types, and `forbidden` the functions that an answer must
    not call. `starter` is broken code to repair. For the rest, see `Exercise`.
    """

    kind = "code"

    def __init__(
        self,
        name: str,
        answer: Function,
        probes: Sequence[Arguments],
        *,
        hints: Sequence[str],
        why: str,
        summary: Function | None = None,
        returns: tuple[type, ...] = (object,),
        forbidden: Sequence[Function] = (),
        starter: Function | None = None,
    ) -> None:
        if not callable(answer) or not probes or not all(type(each) is tuple for each in probes):
            raise ValueError("Code needs a function, then a list of tuples of arguments to try.")
        super().__init__(name, answer, hints=hints, why=why)
        self.reference, self.probes = Reference(answer, probes, summary), probes
        self.returns, self.forbidden, self.starter = returns, forbidden, starter

    def format_answer(self) -> str:
        """Return the reference after the earlier answers that it calls, ready to paste."""
        exercises = [*self.get_prerequisites(), self]
        return "\n\n\n".join(syntax.format_definition(each.answer) for each in exercises)

    def format_assignment(self, variable: str) -> str:
        tree, code = syntax.get_definition(self.answer), syntax.format_definition(self.answer)
        return f"{code}\n\n\n{variable} = {tree.name}" if tree and tree.name != variable else code

    def get_prerequisites(self) -> list[Code]:
        """Return the earlier exercises whose answers the reference needs, earliest first."""
        called = filter(None, map(self.find_earlier, sorted(syntax.get_loaded_names(self.answer))))
        return list(dict.fromkeys(e for each in called for e in [*each.get_prerequisites(), each]))

    def find_earlier(self, function_name: str) -> Code | None:
        """Return the last exercise before this one that asks for `function_name`."""
        found = None
        for other in EXERCISES.values():
            if other is self:
                break
            if isinstance(other, Code) and getattr(other.answer, "__name__", "") == function_name:
                found = other
        return found

    def inherit(self, inner: Code, build: Callable[[Function], Function] | None = None) -> None:
        """Also list the mistakes of `inner`. `build` turns its answers into answers to this."""
        call = inner.reference.call_model
        for mistake in inner.mistakes:
            examples = mistake.examples
            if build:  # a wrong shape would become a different fault in the outer function
                shapes = call(inner.answer, 0).shapes
                examples = tuple(build(each) for each in examples if call(each, 0).shapes == shapes)
            if examples:
                origin = mistake.inherited_from or inner.name
                self.mistakes.append(
                    replace(mistake, examples=examples, any_scale=False, inherited_from=origin)
                )

    def check(self, answer: object, timeout: float | None = None) -> Verdict:
        _ = self.reference.results  # computed once, before the timeout starts
        default = max(TIMEOUT_SECONDS, TIMEOUT_REFERENCE_FACTOR * self.reference.cpu_seconds)
        with suppress_output(), ExecutionMonitor(timeout or default) as monitor:
            return self.grade(answer, monitor)

    def grade(self, answer: object, monitor: ExecutionMonitor) -> Verdict:
        if answer is ... or answer is None:
            return self.report_blank()
        if not callable(answer):
            message = "Pass the function itself: its name, with no parentheses or quotes."
            return Verdict("mistake", message, "not_a_function")
        attempt = Attempt(self.reference, answer, monitor)
        if causes.is_blank(attempt):
            return self.report_blank()
        if isinstance(attempt.actual.error, execution.ExecutionLimitExceeded):
            return causes.report_limit(attempt)
        if not attempt.failed_indices:
            with suppress(execution.TimeLimitExceeded):
                if (broken := self.check_rules(attempt)) is None:
                    return Verdict("correct", self.why)
                return broken if (verdict := self.explain_helper(attempt)) is None else verdict
            return causes.report_limit(attempt)
        # Causes come before symptoms, and what is proved before what is only likely.
        with suppress(execution.TimeLimitExceeded):  # the answer stays wrong, for no named cause
            for explain in (
                causes.explain_parameters,
                self.explain_helper,
                causes.explain_global_variable,
                causes.explain_statement,
                causes.explain_integer_arguments,
                results.explain_missing_result,
                results.explain_side_effect,
                self.match_mistake,
                results.explain_result_structure,
                errors.explain_error,
                repair.explain_by_repair,
                results.explain_randomness,
                causes.explain_unused_name,
            ):
                if (verdict := explain(attempt)) is not None:
                    return verdict
        return results.describe_difference(attempt)

    def check_rules(self, attempt: Attempt) -> Verdict | None:
        """Return a verdict if an answer with correct results breaks a rule of the exercise."""
        forbidden = {inspect.unwrap(each).__code__: each for each in self.forbidden}
        for code in attempt.actual.called:
            if function := forbidden.get(code):
                message = (
                    f"The result is right, but it uses `{function.__module__}.{function.__name__}`"
                    ", and this exercise asks you to do that work yourself. Write it without that "
                    "function."
                )
                return Verdict("mistake", message, "library_call")
        if not issubclass(attempt.actual.value_type, self.returns):
            constructor = "np.array" if self.returns[0] is np.ndarray else self.returns[0].__name__
            message = (
                f"The numbers are right, but they come as a `{attempt.actual.value_type.__name__}`"
                f", and this exercise needs what `{constructor}(...)` makes. Return that."
            )
            return Verdict("mistake", message, "wrong_type")
        return None

    def get_helpers(self, attempt: Attempt) -> dict[str, Code]:
        """Return the earlier exercises whose answers the attempt refers to, by function name."""
        namespace = attempt.actual.namespace
        names = [name for name in attempt.global_names if namespace.get(name) is not attempt.answer]
        return {name: earlier for name in names if (earlier := self.find_earlier(name))}

    def explain_helper(self, attempt: Attempt) -> Verdict | None:
        """Blame an earlier answer that this one calls, if that is missing, blank or wrong."""
        namespace, error = attempt.actual.namespace, attempt.actual.error
        helpers = self.get_helpers(attempt)
        for name, earlier in reversed(helpers.items()):
            if name not in namespace:
                if isinstance(error, NameError) and error.name == name:
                    message = (
                        f"`{name}` is not defined here. It is the answer to the exercise "
                        f'"{earlier.name}": run its cell first, or copy it into this notebook.'
                    )
                    return Verdict("mistake", message, "earlier_missing")
                continue
            if verdict := earlier.grade(namespace[name], attempt.monitor):
                continue
            references = {key: exercise.answer for key, exercise in helpers.items()}
            copy = syntax.copy_with_globals(attempt.answer, references)
            repaired = Attempt(self.reference, copy, attempt.monitor)
            attempt.monitor.check_deadline()
            if not repaired.failed_indices and self.check_rules(repaired) is None:
                advice = "run this cell again: this function needs no change"
            elif earlier in self.get_prerequisites():
                advice = "check this one again"
            else:
                continue  # the learner's own helper may only share the name
            if verdict.status == "not attempted":
                message = f"This needs `{name}`, which is not done yet. Do that one, then {advice}."
                return Verdict("mistake", message, "earlier_missing")
            message = (
                f'This needs `{name}`, which does not pass the exercise "{earlier.name}". Correct '
                f"that one first, then {advice}. About `{name}`: {verdict.message}"
            )
            origin = verdict.inherited_from or earlier.name
            return replace(verdict, message=message, inherited_from=origin)
        return None

    def match_mistake(self, attempt: Attempt) -> Verdict | None:
        """Report the listed mistake that behaves as the attempt does."""
        actual, call = attempt.actual, self.reference.call_model
        # Work left to a correct helper, or to the gd function of that exercise, is not at fault.
        delegated = {earlier.name for earlier in self.get_helpers(attempt).values()}
        delegated |= {code.co_name for code, is_own in actual.called.items() if not is_own}
        mistakes = [each for each in self.mistakes if each.inherited_from not in delegated]
        partial_matches = []
        for mistake, example in [(each, example) for each in mistakes for example in each.examples]:
            is_same = actual.has_same_outcome(call(example, attempt.index))
            if is_same and self.matches_other_probes(attempt, example):
                pairs = enumerate(attempt.results)
                if all(result.has_same_outcome(call(example, index)) for index, result in pairs):
                    return self.report_mistake(mistake, attempt)
                partial_matches.append(mistake)
        if partial_matches:
            return self.report_mistake(partial_matches[0], attempt)
        for mistake in mistakes:
            for example in mistake.examples if mistake.any_scale else ():
                factor = actual.find_factor(call(example, attempt.index))
                if factor and self.matches_other_probes(attempt, example, factor):
                    detail = "It is off by a constant factor as well."
                    return replace(self.report_mistake(mistake, attempt), detail=detail)
        return None

    def matches_other_probes(self, attempt: Attempt, example: Function, factor: float = 1) -> bool:
        """Rule out a chance match. Edge cases may reveal a second mistake, so most are skipped."""
        for index, result in enumerate(attempt.results):
            is_discrete = isinstance(self.reference.results[index].value, int | np.integer)
            # A summary may apply a threshold, which the same mistake exceeds on one probe only.
            is_borderline = self.reference.summary and index not in attempt.failed_indices
            if (index < 2 or is_discrete) and not (is_borderline or result.error):
                model = self.reference.call_model(example, index)
                is_usable = not model.error and np.isfinite(model.flat).all()
                if is_usable and not result.matches(model, factor):
                    return False
        return True

    def report_mistake(self, mistake: ListedMistake | str, attempt: Attempt) -> Verdict:
        """Return the verdict for a listed mistake, or for the first one of that name."""
        if isinstance(mistake, str):
            mistake = next(each for each in self.mistakes if each.name == mistake)
        if mistake.name == "unrepaired":
            if self.starter is None or syntax.has_same_body(attempt.answer, self.starter):
                return Verdict("not attempted", mistake.message, mistake.name)
            message = "You have changed the code, but its result is the same as before."
            mistake = self.get_mistake("no_effect") or ListedMistake("no_effect", message, ())
        row_count, column_count = (*np.shape(attempt.actual.arguments[0]), 0, 0)[:2]
        message = mistake.message.replace("{m}", str(row_count)).replace("{d}", str(column_count))
        detail, origin = attempt.actual.format_error(), mistake.inherited_from
        return Verdict("mistake", message, mistake.name, detail, inherited_from=origin)
