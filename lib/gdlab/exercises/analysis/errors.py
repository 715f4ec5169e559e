"""Explain an exception from the values in the expression that raised it."""

import ast
import builtins
import difflib
import inspect
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

import gd
from gdlab.exercises.analysis import repair, results, syntax
from gdlab.exercises.analysis.syntax import quote_node
from gdlab.exercises.evaluation import Attempt
from gdlab.exercises.values import describe_value
from gdlab.exercises.verdict import Verdict

type Finding = tuple[str, str] | None  # a mistake's name, and the message for this case
type Evaluate = Callable[[ast.AST], Any]

# These errors are their own cause, so no repair is looked for.
ROOT_CAUSES = {"array_as_condition", "caret", "loop_over_number", "not_callable", "undefined_name"}


def explain_error(attempt: Attempt) -> Verdict | None:
    if not attempt.actual.error:
        return None
    # The explanation evaluates parts of the learner's line again, so the limits apply to it.
    findings: list[Finding] = []
    attempt.call(lambda: findings.append(inspect_error(attempt)), ())
    name, message = next(filter(None, findings), ("exception", "Your code raised an error."))
    detail = f"{attempt.actual.format_error()}\n{results.format_arguments(attempt)}"
    if name not in ROOT_CAUSES and (cause := repair.explain_by_repair(attempt)) is not None:
        name, message = str(cause.mistake), f"{message} {cause.message}"
        detail += "" if cause.detail in detail else f"\nWhat to change is {cause.detail}"
    return Verdict("mistake", message, name, detail)


def inspect_error(attempt: Attempt) -> Finding:
    error, (frame, line) = attempt.actual.error, attempt.actual.get_error_frames()[-1]
    if isinstance(error, RecursionError):
        return "endless_loop", f"`{line.name}` keeps calling itself, until Python stops it."
    nodes = syntax.get_file_nodes(frame.f_code)
    span = [line.lineno, line.colno, line.end_lineno, line.end_colno]
    attributes = ("lineno", "col_offset", "end_lineno", "end_col_offset")
    matches = [node for node in nodes if [getattr(node, a, None) for a in attributes] == span]
    if isinstance(error, NameError):
        name = error.name or str(error).split("'")[1]  # UnboundLocalError has no `name`
        return "undefined_name", describe_undefined_name(name, attempt, list(frame.f_locals))

    def evaluate(node: ast.AST) -> Any:
        return eval(ast.unparse(node), {**frame.f_globals, **frame.f_locals})

    node = matches[-1]
    with suppress(Exception):
        if syntax.is_loaded(node):
            evaluate(node)  # if this succeeds, the statement that uses the value raised the error
            node = next(each for each in nodes if node in ast.iter_child_nodes(each))
    return inspect_node(node, evaluate, error)


def suggest_spelling(name: str, candidates: list[str]) -> str:
    known = {each.lower(): each for each in candidates}
    matches = difflib.get_close_matches(name.lower(), known, 1, 0.8)
    return f"Did you mean `{known[matches[0]]}`? Capital letters matter too." if matches else ""


def suggest_library(name: str) -> str:
    for prefix, module in {"gd": gd, "np": np, "np.linalg": np.linalg}.items():
        if name in vars(module):
            return f"The library has one, which is written `{prefix}.{name}`."
    return ""


def describe_undefined_name(name: str, attempt: Attempt, local_names: list[str]) -> str:
    if name in ("np", "gd"):
        return f"`{name}` is not imported yet. Run the lesson's first code cell."
    message = f"`{name}` has no value here."
    if helper := results.find_helper_name(attempt, name):
        return f"{message} Your function from the earlier exercise is called `{helper}`."
    if isinstance(attempt.actual.error, UnboundLocalError):
        return f"`{name}` is used before the function has given it a value."
    functions = [key for key in attempt.actual.namespace if key.startswith("my_")]
    may_be_library = f"{name}(" in attempt.actual.format_error() or name in ("pi", "e")
    advice = suggest_spelling(name, local_names + functions)
    advice = advice or (suggest_library(name) if may_be_library else "")
    return f"{message} {advice or 'Use a parameter, or define it before the line that uses it.'}"


def describe_nodes(nodes: list[ast.expr], evaluate: Evaluate) -> str:
    variables = [node for node in nodes if not isinstance(node, ast.Constant)]
    return ", and ".join(f"{quote_node(n)} {describe_value(evaluate(n))}" for n in variables)


def inspect_node(node: ast.AST, evaluate: Evaluate, error: object) -> Finding:
    match node:
        case ast.BinOp(left, operator, right) | ast.AugAssign(left, operator, right):
            return inspect_operation(node, [left, right], operator, evaluate)
        case ast.Call():
            return inspect_call(node, evaluate)
        case ast.Subscript():
            return inspect_subscript(node, evaluate, error)
        case ast.Attribute() if isinstance(error, AttributeError):
            return "no_such_attribute", describe_missing_attribute(node, evaluate)
        case ast.Tuple(targets) | ast.List(targets):
            return "unpacking", (
                f"{quote_node(node)} needs exactly {len(targets)} values, and it is given another "
                "number of them. The checker's data comes in several sizes."
            )
        case ast.For(_, source) | ast.comprehension(_, source) if not np.iterable(evaluate(source)):
            return "loop_over_number", (
                f"`for` cannot iterate over {quote_node(source)}, which "
                f"{describe_value(evaluate(source))}. To count, use `range`."
            )
        case ast.If(test) | ast.While(test) | ast.IfExp(test) if evaluate(test).size > 1:
            return "array_as_condition", (
                f"{quote_node(test)} gives a True or False for each entry, but a condition needs "
                "just one. Use `np.where` to choose entry by entry, or `np.all` to test them all."
            )
    return None


def describe_missing_attribute(node: ast.Attribute, evaluate: Evaluate) -> str:
    owner, name = evaluate(node.value), node.attr
    message = f"{describe_nodes([node.value], evaluate)}, and has no `.{name}`."
    if isinstance(owner, list | tuple) and hasattr(np.ndarray, name):
        return f"{message} Arrays have one, and `np.array(...)` makes an array."
    if isinstance(owner, np.ndarray) and hasattr(list, name):
        return f"{message} Lists have one, and a list is made with square brackets."
    attributes = [f".{each}" for each in dir(owner) if each[0] != "_"]
    advice = suggest_library(name) or suggest_spelling(f".{name}", attributes)
    return message if owner is None else f"{message} {advice}".strip()


def inspect_operation(
    node: ast.expr | ast.stmt, operands: list[ast.expr], operator: object, evaluate: Evaluate
) -> Finding:
    a, b = map(evaluate, operands)
    facts = f"In {quote_node(node)}, {describe_nodes(operands, evaluate)}."
    if isinstance(operator, ast.BitXor):
        return "caret", "In Python `^` is not a power. A power is written with two stars, `**`."
    if callable(a) or callable(b):
        return "not_called", f"{facts} To get a function's result, call it with parentheses."
    if isinstance(operator, ast.MatMult):
        rule = "needs two arrays, and the last size on the left must equal the first on the right"
        return "shapes_clash", f"{facts} A matrix product {rule}."
    if {type(a), type(b)} & {list, tuple, range}:
        return "list_arithmetic", f"{facts} Arithmetic needs numbers, or arrays of matching shapes."
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.shape != b.shape:
        return "shapes_clash", f"{facts} This works entry by entry, and those shapes do not fit."
    return "none_used" if a is None or b is None else "exception", facts


def inspect_call(node: ast.Call, evaluate: Evaluate) -> Finding:
    function, callee = evaluate(node.func), quote_node(node.func)
    if not callable(function) and hasattr(builtins, ast.unparse(node.func)):
        return "not_callable", f"Your variable {callee} hides Python's function. Rename it."
    if not callable(function):
        return "not_callable", (
            f"{callee} is not a function, but the parentheses after it call it as one. "
            "Multiplying needs `*`, indexing needs square brackets, and empty ones can go."
        )
    if getattr(function, "__name__", "") in ("dot", "matmul") and isinstance(
        node.func, ast.Attribute
    ):
        return inspect_operation(node, [node.func.value, *node.args][-2:], ast.MatMult(), evaluate)
    for argument in node.args:
        if isinstance(value := evaluate(argument), np.ndarray) and not np.isfinite(value).all():
            return "not_finite", f"{quote_node(argument)} holds NaN or infinity before {callee}."
    facts = describe_nodes(node.args, evaluate)
    message = f"{quote_node(node)} cannot work with what it is given{facts and ': '}{facts}."
    if inspect.isfunction(function):
        message += f" {callee} takes `({', '.join(inspect.signature(function).parameters)})`."
    return "wrong_arguments", message + (
        " `range` takes only integers." if function is range else ""
    )


def inspect_subscript(node: ast.Subscript, evaluate: Evaluate, error: object) -> Finding:
    if isinstance(node.ctx, ast.Store) and isinstance(error, ValueError):
        return "shapes_clash", f"What this line stores in {quote_node(node)} has the wrong shape."
    if callable(evaluate(node.value)):
        return "not_called", f"{quote_node(node.value)} is a function: call it with parentheses."
    indices: list[ast.expr] = [n for n in ast.walk(node.slice) if isinstance(n, ast.Name)]
    facts = describe_nodes([node.value, *indices[:2]], evaluate)
    message = f"{quote_node(node)} does not exist: {facts}. Indices are integers, counted from 0."
    if isinstance(node.ctx, ast.Store) and isinstance(evaluate(node.value), list):
        message += " Assigning to an index cannot lengthen a list: `.append` does that."
    if any(getattr(evaluate(index), "dtype", None) == np.float64 for index in indices):
        message += " A `for` over an array gives its rows or values: for indices, use `range`."
    return "bad_index", message
