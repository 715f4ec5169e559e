"""Find the global variables that a cell reads and writes."""

import ast
import dis
import warnings
from functools import lru_cache
from types import CodeType
from typing import NamedTuple


class CellNames(NamedTuple):
    read: frozenset[str] = frozenset()  # before the cell assigns them
    written: frozenset[str] = frozenset()
    function_globals: frozenset[str] = frozenset()  # read whenever its functions are called


@lru_cache(maxsize=1024)
def find_names(source: str) -> CellNames:
    """Return the names in `source`, or none if it is not valid Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
            code = compile(tree, "cell", "exec")
    except SyntaxError, ValueError:
        return CellNames()
    read: set[str] = set()
    written: set[str] = set()
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("STORE_NAME", "STORE_GLOBAL"):
            written.add(instruction.argval)
        elif instruction.opname in ("LOAD_NAME", "LOAD_GLOBAL"):
            read |= {instruction.argval} - written
    function_globals = _find_function_globals(code)
    read |= function_globals - written
    written |= _find_item_assignments(tree) & read
    return CellNames(frozenset(read), frozenset(written), frozenset(function_globals))


def _find_function_globals(code: CodeType) -> set[str]:
    names: set[str] = set()
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            loads = (i for i in dis.get_instructions(constant) if i.opname.startswith("LOAD"))
            names |= {load.argval for load in loads if load.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
            names |= _find_function_globals(constant)
    return names


def _find_item_assignments(node: ast.AST) -> set[str]:
    """Return the `x` of each `x[i] = ...` and `x.name = ...` outside functions."""
    if isinstance(node, ast.FunctionDef):
        return set()
    if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store):
        base = node.value
        while isinstance(base, ast.Subscript | ast.Attribute):
            base = base.value
        return {base.id} if isinstance(base, ast.Name) else set()
    return set().union(*map(_find_item_assignments, ast.iter_child_nodes(node)))
