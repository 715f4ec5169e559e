"""Read a function's source. Where Python has not kept the source, these find nothing."""

import ast
import inspect
import linecache
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from gdlab.exercises.execution import Function

LOOPS = (ast.For, ast.While)


@lru_cache(maxsize=32)
def parse_nodes(text: str) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(text)))
    except SyntaxError, ValueError:
        return []


def get_file_nodes(code: CodeType) -> list[ast.AST]:
    """Return every node of the file or notebook cell that `code` came from."""
    return parse_nodes("".join(linecache.getlines(code.co_filename)))


def get_definition(function: object) -> ast.FunctionDef | None:
    """Return the syntax tree of `function`, shared between callers. A lambda becomes a `def`."""
    if not inspect.isfunction(function):
        return None
    code = function.__code__
    found = [
        node
        for node in get_file_nodes(code)
        if isinstance(node, ast.FunctionDef | ast.Lambda)
        and (node.lineno, getattr(node, "name", "<lambda>")) == (code.co_firstlineno, code.co_name)
    ]
    if len(found) != 1:
        return None
    if isinstance(node := found[0], ast.FunctionDef):
        return node
    statement = ast.copy_location(ast.Return(node.body), node)
    return ast.copy_location(ast.FunctionDef("function", node.args, [statement]), node)


def get_nodes(function: object) -> list[ast.AST]:
    tree = get_definition(function)
    return [node for statement in tree.body for node in ast.walk(statement)] if tree else []


def is_loaded(node: object) -> bool:
    """Return True for an expression that is not the target of an assignment or of `del`."""
    return isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)


def get_names(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def get_loaded_names(function: object) -> set[str]:
    return {n.id for n in get_nodes(function) if isinstance(n, ast.Name) and is_loaded(n)}


def quote_node(node: ast.AST) -> str:
    """Return the first line of the code of `node`, in backticks."""
    return f"`{ast.unparse(node).splitlines()[0].rstrip(':')}`"


def format_location(code: CodeType, node: ast.AST) -> str:
    line_number = getattr(node, "lineno", code.co_firstlineno)
    text = linecache.getline(code.co_filename, line_number).strip()
    return f"in {code.co_name}, line {line_number}:  {text}"


def has_same_body(first: Function, second: Function) -> bool:
    """Return True if the two functions differ at most in name, comments and spacing."""
    if get_definition(first) and get_definition(second):
        return list(map(ast.dump, get_nodes(first))) == list(map(ast.dump, get_nodes(second)))
    return inspect.isfunction(first) and all(
        getattr(first.__code__, part) == getattr(second.__code__, part)
        for part in ("co_names", "co_consts")
    )


def format_definition(function: Function) -> str:
    """Return the source of `function` as a learner would type it, without type annotations."""
    tree = get_definition(function)
    if tree is None or function.__name__ == "<lambda>":
        return ast.unparse(tree) if tree else ""
    parameters = inspect.signature(function).parameters.values()
    signature = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    first = tree.body[0]
    lines = linecache.getlines(function.__code__.co_filename)[first.lineno - 1 : tree.end_lineno]
    lines[0] = lines[0][first.col_offset :].rjust(len(lines[0]))  # it may share the `def` line
    body = "".join("    " + line[first.col_offset :] if line.strip() else line for line in lines)
    return f"def {tree.name}{signature}:\n{body.rstrip()}"


def is_sibling(value: object, function: Function) -> bool:
    """Return True if `value` is a function from the same notebook or file as `function`."""
    return inspect.isfunction(value) and value.__globals__ is function.__globals__


def copy_with_globals(function: Function, overrides: dict[str, Any]) -> Function:
    """Copy `function` and its sibling functions, so that they see `overrides` as globals."""
    if not inspect.isfunction(function):
        return function
    namespace = function.__globals__ | overrides

    def rebind(old: Function) -> Function:
        options = old.__name__, old.__defaults__, old.__closure__, old.__kwdefaults__
        return FunctionType(old.__code__, namespace, *options)

    namespace |= {name: rebind(v) for name, v in namespace.items() if is_sibling(v, function)}
    return rebind(function)
