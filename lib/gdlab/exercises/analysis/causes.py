"""Causes that show in the function's code, its variables or its global names."""

import ast
import dis
import inspect
import re
from contextlib import suppress

import numpy as np

import gd
from gdlab.exercises.analysis import results, syntax
from gdlab.exercises.analysis.syntax import quote_node
from gdlab.exercises.evaluation import Attempt
from gdlab.exercises.execution import MAX_MEMORY_BYTES, MemoryLimitExceeded
from gdlab.exercises.values import format_value
from gdlab.exercises.verdict import Verdict

PURE_CALLS = r"my_|gd\.|np\.(?!random)|(abs|len|max|print|range|sum)$"
EMPTY_BODY_OPCODES = {"RESUME", "NOP", "LOAD_CONST", "LOAD_COMMON_CONSTANT", "RETURN_VALUE"}


def is_blank(attempt: Attempt) -> bool:
    """Return True if the function still holds the `...` placeholder, or does nothing."""
    result, code = attempt.results[0], getattr(attempt.answer, "__code__", None)
    if isinstance(result.error, NotImplementedError):
        return sum(result.called.values()) == 1  # otherwise a helper is blank
    if code is None or result.value is ...:
        return result.value is ...
    if isinstance(result.error, TypeError | AttributeError):
        return any(constant is ... for constant in code.co_consts)
    opcodes = {each.opname for each in dis.get_instructions(code)}
    return result.value is None and not result.error and opcodes <= EMPTY_BODY_OPCODES


def report_limit(attempt: Attempt) -> Verdict:
    """Report a call stopped at a limit. It counts as a mistake only if its loop cannot end."""
    timeout = attempt.monitor.timeout
    message = f"It timed out: your code was still running after {timeout:.1f} seconds."
    remedy = f"take fewer steps, or allow more time with `check(..., timeout={timeout * 20:.0f})`"
    if isinstance(attempt.actual.error, MemoryLimitExceeded):
        message = f"Your code was stopped after using {MAX_MEMORY_BYTES // 10**6} MB of memory."
        remedy = "take fewer steps, or store less"
    loops = [
        (frame.f_code, node)
        for frame, line in attempt.actual.get_error_frames()
        for node in syntax.get_file_nodes(frame.f_code)
        if isinstance(node, syntax.LOOPS) and node.lineno >= frame.f_code.co_firstlineno
        if line.lineno in range(node.lineno, (node.end_lineno or 0) + 1)
    ]
    loops = [each for each in reversed(loops) if isinstance(each[1], ast.While)] + loops
    location = syntax.format_location(*loops[0]) if loops else ""
    if loops and isinstance(loop := loops[0][1], ast.While) and is_endless(loop):
        message += f" Nothing inside {quote_node(loop)} changes its condition, so it cannot end."
        return Verdict("mistake", message, "endless_loop", location)
    message += f" Look at your loop: what will make it end? If it does end, {remedy}."
    return Verdict("timeout", message, None, location)


def is_endless(loop: ast.While) -> bool:
    """Return True if the body neither leaves `loop` nor modifies a name in its condition."""
    modified: set[str] = set()
    for node in ast.walk(loop):
        match node:
            case ast.Break() | ast.Return() | ast.Raise():
                return False
            case ast.Call(ast.Attribute(owner, "append")) | ast.Subscript(owner, _, ast.Store()):
                modified.update(syntax.get_names(owner))
            case ast.Call(callee) if not re.match(PURE_CALLS, ast.unparse(callee)):
                modified.update(syntax.get_names(node))  # as `time.time()` or `rows.pop()` does
            case ast.Name(name, ast.Store()) | ast.Attribute(ast.Name(name), _, ast.Store()):
                modified.add(name)
    return modified.isdisjoint(syntax.get_names(loop.test))


def is_reordered(names: list[str], parameters: list[str]) -> bool:
    """Return True if a name in `names` is at another index in `parameters`."""
    expected = [name.lower() for name in parameters]
    pairs = zip(map(str.lower, names), expected, strict=False)
    return any(name in expected and name != parameter for name, parameter in pairs)


def explain_parameters(attempt: Attempt) -> Verdict | None:
    expected = attempt.reference.parameters
    try:
        signature = inspect.signature(attempt.answer)
    except ValueError:  # some built-in functions have no signature
        return None
    names = list(signature.parameters)
    with suppress(TypeError):
        signature.bind(*attempt.actual.arguments)
        if not is_reordered(names, expected) and not {"w", "b"} <= set(names):
            return None
    message = (
        f"This exercise calls your function with `({', '.join(expected)})`, in that order, but "
        f"it takes `({', '.join(names)})`."
    )
    advice = f" {results.OTHER_CONVENTIONS}" if "theta" in expected else ""
    return Verdict("mistake", message + advice, "wrong_parameters")


def explain_global_variable(attempt: Attempt) -> Verdict | None:
    namespace = attempt.actual.namespace
    names = [
        name for name in attempt.global_names if name in namespace and is_data(namespace[name])
    ]
    if not names:
        return None
    parameters = list(inspect.signature(attempt.answer).parameters)
    quoted = " and ".join(f"`{name}`" for name in names)
    message = f"{quoted} {'come' if names[1:] else 'comes'} from outside your function."
    for name in names:
        if isinstance(namespace[name], int | float):
            message += f" There, `{name}` is {format_value(namespace[name])}."
        if name.swapcase() in parameters:
            message += f" To Python, `{name}` and `{name.swapcase()}` are different names."
        if helper := results.find_helper_name(attempt, name):
            message += f" Your function from the earlier exercise is called `{helper}`."
    message += (
        f" The checker brings its own data, so use only the parameters `({', '.join(parameters)})`"
        ", and work out everything else inside the function."
    )
    return Verdict("mistake", message, "page_variable")


def is_data(value: object) -> bool:
    is_guard = (
        isinstance(value, float) and 0 < value < 1e-6
    )  # as in a divisor, where it is harmless
    return not (callable(value) or inspect.ismodule(value) or is_guard)


def explain_statement(attempt: Attempt) -> Verdict | None:
    """Report code that is wrong whatever the exercise."""

    def report(name: str, message: str, node: ast.expr | ast.stmt) -> Verdict:
        location = syntax.format_location(attempt.answer.__code__, node)
        return Verdict("mistake", message, name, location)

    variables, namespace = attempt.actual.variables, attempt.actual.namespace
    for node in syntax.get_nodes(attempt.answer):
        match node:
            case ast.For() | ast.While() if isinstance(node.body[-1], ast.Return):
                if not any(isinstance(each, ast.Continue) for each in ast.walk(node)):
                    message = (
                        "The `return` is inside the loop, so the function ends on the loop's first "
                        "pass. Let the loop finish, and return after it: indent that line less."
                    )
                    return report("return_in_loop", message, node.body[-1])
            case ast.Assign([ast.Name(target)], ast.Call(ast.Attribute(_, method))):
                is_mutator = method in ("append", "extend", "insert", "sort", "reverse", "shuffle")
                if is_mutator and variables.get(target, ...) is None:
                    message = (
                        f"`.{method}` works in place and returns `None`, so this line sets "
                        f"`{target}` to `None`. Remove the `{target} =`."
                    )
                    return report("none_assigned", message, node)
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("gd"), name), arguments):
                scope = namespace if isinstance(node.func, ast.Name) else vars(gd)
                if inspect.isfunction(callee := scope.get(name)):
                    parameters = list(inspect.signature(callee).parameters)
                    given = [ast.unparse(each) for each in arguments]
                    is_permutation = sorted(given) == sorted(parameters[: len(given)])
                    if is_permutation and is_reordered(given, parameters):
                        message = (
                            f"The arguments in {quote_node(node)} are in the wrong order: "
                            f"`{name}` takes `({', '.join(parameters)})`."
                        )
                        return report("arguments_swapped", message, node)
    return None


def explain_integer_arguments(attempt: Attempt) -> Verdict | None:
    """Report a function that fails on integer arrays, and passes on the same values as floats."""
    arguments = attempt.actual.arguments
    indices = [i for i, v in enumerate(arguments) if isinstance(v, np.ndarray) and v.dtype == int]
    floats = tuple(v.astype(float) if i in indices else v for i, v in enumerate(arguments))
    if not indices or not attempt.call(attempt.answer, floats).is_correct(attempt.expected):
        return None
    names = [attempt.get_parameter(index) for index in indices]
    remedy = " and ".join(f"`{name} = {name}.astype(float)`" for name in names)
    message = (
        f"It works on floats, but here `{'` and `'.join(names)}` came as integers. For example, "
        "an array made from integers with `.copy()` or `zeros_like` holds integers too, and "
        f"cannot store fractions. Begin with {remedy}."
    )
    return Verdict("mistake", message, "truncated", attempt.actual.format_error())


def explain_unused_name(attempt: Attempt) -> Verdict | None:
    """Report a needed parameter, or a computed value, that the function never reads."""
    tree, loaded = syntax.get_definition(attempt.answer), syntax.get_loaded_names(attempt.answer)
    if tree is None or tree.args.vararg:
        return None
    needed = syntax.get_loaded_names(attempt.reference.function)
    example = results.format_example(attempt)
    for index, name in enumerate(attempt.reference.parameters):
        if name in needed and (own_name := attempt.get_parameter(index)) not in loaded:
            message = f"It never uses `{own_name}`, and the right result depends on it."
            return Verdict("mistake", message, "unused_parameter", example)
    for node in syntax.get_nodes(attempt.answer):
        match node:
            case ast.Assign([ast.Name(name) as target]) | ast.comprehension(
                ast.Name(name) as target
            ):
                if name not in loaded | {"_"}:
                    message = f"The result is wrong. One possible cause: `{name}` is never used."
                    location = syntax.format_location(attempt.answer.__code__, target)
                    return Verdict("mistake", message, "result_dropped", f"{location}\n{example}")
    return None
