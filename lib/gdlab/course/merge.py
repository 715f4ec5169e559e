"""Merge a learner's cells into the newer text of a lesson.

Cells correspond by exercise name or by id. The learner's code must neither stop Run All nor change
the lesson's variables. So it is tagged `raises-exception`, the lesson's variables are saved and
restored around it, and it becomes a raw cell if the variables that it was written for are gone.
"""

import ast
import builtins
import math
import re
import symtable
import warnings
from collections import defaultdict
from typing import NamedTuple
from uuid import uuid4

from gdlab.course import notebooks
from gdlab.course.notebooks import Cell, get_question_name, get_source, get_tags, hash_cell
from gdlab.course.records import read_records

EDIT_NOTE = (
    "*The next cell is your own version of a cell of the lesson. "
    "If you do not need it, delete it and this note.*"
)
DISABLED_NOTE = (
    "*Your next cell uses `{names}`, which the update removed or changed, so it is kept as text. "
    "To run it, adapt it and change its type from Raw to Code.*"
)
SAVE_COMMENT = "# Added by the update: your code below changes variables that the lesson uses."
RESTORE_COMMENT = "# Added by the update: the lesson continues with its own values."


class CellVariables(NamedTuple):
    """The global names in a code cell."""

    defined: frozenset[str] = frozenset()
    needed: frozenset[str] = frozenset()  # read here and defined elsewhere
    imported: frozenset[str] = frozenset()
    mutated: frozenset[str] = frozenset()  # as in `x[0] = 1` or `x *= 2`


class LessonMerge:
    """Assign each of the learner's cells to the index of the lesson cell that it follows."""

    def __init__(self, lesson: notebooks.Notebook, old_hashes: dict[str, str]) -> None:
        self.cells: list[Cell] = lesson["cells"]
        self.new_hashes: dict[str, str] = lesson["metadata"]["gdlab"]["cells"]
        self.old_hashes = old_hashes
        self.variables = [find_cell_variables(cell) for cell in self.cells]
        self.imports = {name for variables in self.variables for name in variables.imported}
        self.first_definitions: dict[str, int] = {}
        self.lesson_variables = {name for variables in self.variables for name in variables.needed}
        for index, variables in enumerate(self.variables):
            for name in variables.defined:
                self.first_definitions.setdefault(name, index)
            if get_question_name(self.cells[index]):
                self.lesson_variables -= variables.defined
        self.old_variables: set[str] = set()
        self.available = dict(self.first_definitions)  # also the variables of the learner
        self.own_cells: defaultdict[int, list[Cell]] = defaultdict(list)
        self.replacements: dict[int, Cell] = {}
        self.counts = {"answer": 0, "other cell": 0}
        self.warnings: list[str] = []

    def merge_cells(self, old_cells: list[Cell]) -> list[Cell]:
        old_cells = [cell for cell in old_cells if get_source(cell).strip()]
        counterparts, previous_index = self.find_counterparts(old_cells), -1
        published = set(self.old_hashes.values())
        is_own = [hash_cell(cell) not in published for cell in old_cells]
        for old_index, cell in enumerate(old_cells):
            index = counterparts.get(old_index)
            if not is_own[old_index]:
                if index is not None and read_records(cell):
                    self.cells[index]["outputs"] = cell["outputs"]
            elif index is not None and get_question_name(self.cells[index]):
                self.merge_answer(cell, index)
            elif index is not None or cell.get("id") in self.old_hashes:
                self.merge_edit(cell, index, previous_index)
            else:  # an added cell stays with the answer that it leads up to
                following = min((i for i in counterparts if i > old_index), default=None)
                if following is None:
                    previous_index = len(self.cells) - 1
                elif get_question_name(old_cells[following]) and is_own[following]:
                    previous_index = counterparts[following]
                self.merge_own_cell(cell, previous_index)
            previous_index = previous_index if index is None else index
            self.old_variables |= find_cell_variables(cell).defined
        return self.assemble_cells()

    def find_counterparts(self, old_cells: list[Cell]) -> dict[int, int]:
        """Map indices of `old_cells` to lesson indices, by question name, then id, then hash."""
        counterparts: dict[int, int] = {}
        # Of several cells that check one exercise, the one that we published is the answer.
        order = sorted(enumerate(old_cells), key=lambda x: x[1].get("id") not in self.old_hashes)
        for get_key in (get_question_name, lambda cell: cell.get("id"), hash_cell):
            unmatched = {
                (get_key(cell), cell["cell_type"], get_question_name(cell)): index
                for index, cell in enumerate(self.cells)
                if get_key(cell) and index not in counterparts.values()
            }
            for old_index, cell in order:
                key = (get_key(cell), cell["cell_type"], get_question_name(cell))
                if old_index not in counterparts and key in unmatched:
                    counterparts[old_index] = unmatched.pop(key)
        return counterparts

    def merge_answer(self, cell: Cell, index: int) -> None:
        if missing := self.find_undefined_inputs(cell, index):
            self.warnings.append(
                f"Your answer to {get_question_name(cell)} uses {', '.join(missing)}, "
                "which the new text does not define above it."
            )
        self.insert_cell(cell, index)
        self.counts["answer"] += 1
        # The unanswered cell stays above the answer only if later cells could not run without it.
        needed_later = {name for each in self.variables[index + 1 :] for name in each.needed}
        defined = {name for x in self.own_cells[index] for name in find_cell_variables(x).defined}
        if self.variables[index].defined & needed_later <= (set() if missing else defined):
            self.replacements[index] = cell

    def merge_edit(self, cell: Cell, index: int | None, previous_index: int) -> None:
        """Merge an edited lesson cell. It cannot rely on inputs that the new cell has dropped."""
        lesson_inputs = (self.first_definitions.keys() & self.find_inputs(cell)) - self.imports
        if index is None:
            return self.merge_own_cell(cell, previous_index, EDIT_NOTE, lesson_inputs)
        new_cell, new = self.cells[index], self.variables[index]
        if hash_cell(cell) == hash_cell(new_cell):
            return None
        if self.old_hashes.get(cell.get("id", "")) != hash_cell(new_cell):
            is_placeholder = new == CellVariables()
            changed = set() if is_placeholder else lesson_inputs - new.needed
            return self.merge_own_cell(cell, index, EDIT_NOTE, changed)
        can_replace = "settings" in get_tags(new_cell) or not new.defined & self.lesson_variables
        if can_replace and not self.find_undefined_inputs(cell, index):
            self.replacements[index] = cell
        return self.merge_own_cell(cell, index, "" if index in self.replacements else EDIT_NOTE)

    def find_inputs(self, cell: Cell) -> frozenset[str]:
        return find_cell_variables(cell).needed & self.old_variables

    def find_undefined_inputs(self, cell: Cell, index: int) -> list[str]:
        return sorted(x for x in self.find_inputs(cell) if self.available.get(x, math.inf) > index)

    def merge_own_cell(
        self, cell: Cell, index: int, note: str = "", changed: set[str] | None = None
    ) -> None:
        """Insert `cell` at `index` or, if its inputs are defined later, after them."""
        inputs = self.find_inputs(cell)
        if names := ", ".join(sorted(inputs - self.available.keys() | (changed or set()))):
            note = DISABLED_NOTE.format(names=names)
            first_line = get_source(cell).strip().partition("\n")[0][:50]
            self.warnings.append(f"Your cell {first_line!r} uses {names}, and is kept as text.")
            cell = create_cell("raw", get_source(cell))
        else:
            index = max([index, *(self.available[name] for name in inputs)])
        if note:
            self.insert_cell(create_cell("markdown", note), index)
        self.insert_cell(cell, index)
        self.counts["other cell"] += 1

    def insert_cell(self, cell: Cell, index: int) -> None:
        if cell["cell_type"] == "code":
            tags = list(dict.fromkeys([*get_tags(cell), "raises-exception"]))
            cell["metadata"] = cell.get("metadata", {}) | {"tags": tags}
        self.own_cells[index].append(cell)
        for name in find_cell_variables(cell).defined:
            self.available[name] = min(index, self.available.get(name, index))

    def assemble_cells(self) -> list[Cell]:
        merged = []
        for index in range(-1, len(self.cells)):
            if index >= 0 and index not in self.replacements:
                merged.append(self.cells[index])
            for cell in self.own_cells[index]:
                # A replacement keeps the lesson's id, by which the next update matches it.
                is_replacement = self.replacements.get(index) is cell
                cell["id"] = self.cells[index]["id"] if is_replacement else uuid4().hex[:8]
            merged += self.isolate_cells(index)
        return merged

    def isolate_cells(self, index: int) -> list[Cell]:
        """Return the learner's cells at `index`, restoring lesson variables that they change."""
        cells, changed, mutated = self.own_cells[index], set[str](), set[str]()
        for variables in map(find_cell_variables, cells):
            changed |= variables.defined - (variables.imported & self.imports)
            mutated |= variables.mutated - self.imports
        existing = {name for name, first in self.first_definitions.items() if first <= index}
        if index >= 0 and "settings" in get_tags(self.cells[index]):
            existing -= self.variables[index].defined
        names = sorted(
            (changed | mutated) & self.lesson_variables & (existing | set(dir(builtins)))
        )
        if not names or not any(variables.needed for variables in self.variables[index + 1 :]):
            return cells
        values = ", ".join(f"copy.copy({name})" if name in mutated else name for name in names)
        copy_import = "import copy\n" if mutated.intersection(names) else ""
        save = create_cell("code", f"{SAVE_COMMENT}\n{copy_import}lesson_values = {values}")
        restore = create_cell("code", f"{RESTORE_COMMENT}\n{', '.join(names)} = lesson_values")
        # Listed in the manifest, these two are replaced by the next update like any lesson cell.
        self.new_hashes |= {cell["id"]: hash_cell(cell) for cell in (save, restore)}
        self.warnings.append(
            f"After your code sets {', '.join(names)}, the lesson's values return."
        )
        return [save, *cells, restore]


def find_cell_variables(cell: Cell) -> CellVariables:
    """Return the global names in `cell`. Markdown and invalid Python have none."""
    code = re.sub(r"(?m)^[%!].*", "", notebooks.get_code(cell))  # IPython magics and shell commands
    try:
        with warnings.catch_warnings(action="ignore"):
            tree, scopes = ast.parse(code), [symtable.symtable(code, "cell", "exec")]
    except SyntaxError, ValueError:
        return CellVariables()
    symbols = scopes[0].get_symbols()
    defined = frozenset(symbol.get_name() for symbol in symbols if symbol.is_local())
    imported = frozenset(symbol.get_name() for symbol in symbols if symbol.is_imported())
    used = defined
    while scopes:
        scope = scopes.pop()
        used |= {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_global()}
        scopes += scope.get_children()
    mutated = set()
    for node in ast.walk(tree):
        match node:
            case ast.AugAssign(target=ast.Name(name)) | ast.Subscript(
                ast.Name(name) | ast.Attribute(ast.Name(name)), ctx=ast.Store()
            ):
                mutated.add(name)
    return CellVariables(defined, used - defined, imported, used & mutated)


def create_cell(cell_type: str, source: str) -> Cell:
    cell = {"cell_type": cell_type, "id": uuid4().hex[:8], "metadata": {}, "source": source}
    return cell | ({"outputs": [], "execution_count": None} if cell_type == "code" else {})
