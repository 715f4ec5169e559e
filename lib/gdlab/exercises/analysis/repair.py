"""Prove a cause by finding one edit that makes a copy of the function pass."""

import ast
import builtins
import inspect
import time
from types import FunctionType
from typing import Any

import numpy as np

from gdlab.exercises.analysis import syntax
from gdlab.exercises.analysis.edits import apply_rules, guard_value, move_lines
from gdlab.exercises.evaluation import Attempt
from gdlab.exercises.execution import Function
from gdlab.exercises.verdict import Verdict

PURE_MODULES = {"numpy", "math", "gd"}
IMPURE_NAMES = {"open", "input", "display", "exec", "eval", "breakpoint"}
SEARCH_FRACTION = 0.6  # of the timeout; the rest is left for the explanations that come later


def explain_by_repair(attempt: Attempt) -> Verdict | None:
    if (tree := syntax.get_definition(attempt.answer)) is None:
        return None
    lines = ast.unparse(tree).splitlines()
    arguments = {attempt.get_parameter(i): v for i, v in enumerate(attempt.actual.arguments)}
    sizes = [f"len({name})" for name, value in arguments.items() if np.ndim(value)] or ["1"]
    sizes += [f"{name}.shape[1]" for name, value in arguments.items() if np.ndim(value) > 1]
    sizes += [f"2 * {sizes[0]}", *(name for name, v in arguments.items() if np.isscalar(v))]
    namespace = create_pure_namespace(attempt.answer)
    deadline = attempt.monitor.cpu_deadline - (1 - SEARCH_FRACTION) * attempt.monitor.timeout
    # An edit to a line that the reference shares may only cancel a mistake elsewhere.
    shared = syntax.format_definition(attempt.reference.function).splitlines()
    edits = [*move_lines(lines), *apply_rules(lines, sizes)]
    for edited, index, mistake, message in sorted(edits, key=lambda e: lines[e[1]] in shared):
        if time.process_time() > deadline:
            break
        if is_repaired(attempt, "\n".join(edited), namespace):
            pairs = zip(ast.walk(ast.parse("\n".join(lines)).body[0]), ast.walk(tree), strict=False)
            nodes = [node for copy, node in pairs if getattr(copy, "lineno", 0) == index + 1]
            location = syntax.format_location(attempt.answer.__code__, nodes[0]) if nodes else ""
            message += " With that one thing changed, the numbers are right."
            return Verdict("mistake", message, mistake, location)
    return None


def is_repaired(attempt: Attempt, source: str, namespace: dict[str, Any]) -> bool:
    try:
        *_, code = filter(inspect.iscode, compile(source, "<edited>", "exec").co_consts)
    except SyntaxError:  # not every edit fits, such as a `break` moved out of its loop
        return False
    function = FunctionType(code, namespace, None, attempt.answer.__defaults__)
    expected = attempt.reference.results
    # Most edits fail on the first probe tried, so that is the quickest one that the answer fails.
    index = min(attempt.failed_indices, key=lambda i: attempt.results[i].iteration_count)
    limit = 1000 + 4 * attempt.results[index].iteration_count
    first = attempt.call(function, expected[index].arguments, limit)
    return first.is_correct(expected[index]) and all(
        attempt.call(function, each.arguments).is_correct(each) for each in expected
    )


def create_pure_namespace(function: Function) -> dict[str, Any]:
    """Return globals for edited copies of `function` that cannot draw, ask or open files."""

    def import_pure(name: str, *arguments: Any) -> object:
        return __import__(name, *arguments) if name.partition(".")[0] in PURE_MODULES else None

    allowed = {name: value for name, value in vars(builtins).items() if name not in IMPURE_NAMES}
    overrides: dict[str, Any] = {
        name: None
        for name, value in function.__globals__.items()
        if not (syntax.is_sibling(value, function) or isinstance(value, int | float))
        and not (inspect.ismodule(value) and value.__name__ in PURE_MODULES)
    }
    overrides |= {"__builtins__": allowed | {"__import__": import_pure}, "np": np}
    return syntax.copy_with_globals(function, overrides | {"guard_value": guard_value}).__globals__
