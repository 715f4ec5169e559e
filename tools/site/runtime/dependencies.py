"""Which earlier cell gives each cell its variables, for one state of the learner's edits."""

from collections.abc import Mapping, Sequence

from tools.site.runtime.cell import Cell
from tools.site.runtime.variables import find_names


class DependencyGraph:
    """Cells are identified by their index in `cells`. `edits` holds texts by key."""

    def __init__(self, cells: Sequence[Cell], edits: Mapping[str, str]) -> None:
        self.cells = cells
        self.texts = [edits.get(cell.key, cell.initial_text) for cell in cells]
        self.writers: list[dict[str, int]] = []  # for each cell, who last wrote each name it reads
        self.written: list[set[str]] = []
        self.ancestors: list[set[int]] = []
        last_writers: dict[str, int] = {}
        function_globals: dict[str, frozenset[str]] = {}
        for index, (cell, text) in enumerate(zip(cells, self.texts, strict=True)):
            names = find_names(cell.format_source(text))
            pending, writers = set(names.read), {}
            while pending:
                name = pending.pop()
                if name in last_writers and name not in writers:
                    writers[name] = last_writers[name]
                    pending |= function_globals[name]
            # An edit with a syntax error has no names. It still runs, to show that error.
            initial_names = find_names(cell.format_source(cell.initial_text))
            written = {*names.written, *initial_names.written, *cell.mutated}
            for name in written:
                is_data = name in cell.pickles and text == cell.initial_text
                function_globals[name] = frozenset() if is_data else names.function_globals
                last_writers[name] = index
            self.writers.append(writers)
            self.written.append(written)
            parents = set(writers.values())
            self.ancestors.append(parents.union(*(self.ancestors[parent] for parent in parents)))

    def is_edited(self, index: int) -> bool:
        return self.texts[index] != self.cells[index].initial_text

    def is_changed(self, index: int) -> bool:
        """Return True if the cell's values depend on an edit or on an answer."""
        return any(
            self.is_edited(other) or self.cells[other].exercise
            for other in {index, *self.ancestors[index]}
        )

    def find_prerequisites(self, index: int) -> list[int]:
        """Return the earlier cells that must run first, because no stored value stands for them."""
        required = {index}
        for reader in range(index, -1, -1):
            if reader in required:
                for name, writer in self.writers[reader].items():
                    cell = self.cells[writer]
                    is_stored = name in cell.pickles or name in cell.definitions
                    if cell.control and (self.is_changed(writer) or not is_stored):
                        required.add(writer)
        return sorted(required - {index})

    def list_input_keys(self, index: int) -> list[str]:
        """Return the keys of the cells in which an edit makes this cell's result stale."""
        cells = (self.cells[ancestor] for ancestor in sorted(self.ancestors[index]))
        return [cell.key for cell in cells if cell.control]
