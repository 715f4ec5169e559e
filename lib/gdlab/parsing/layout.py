"""Detect the header, the column names and the first data rows from the top of a text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from statistics import mode

import numpy as np

from gdlab.parsing.cells import is_number, is_plain_number, is_text, normalize_name, parse_quantity
from gdlab.parsing.column import SAMPLE_SIZE, ReadOptions
from gdlab.parsing.rows import COMMENT, get_cell, split_lines, split_row

type Rows = dict[int, list[str]]  # cells by line number


class Layout:
    """The column `names` of a text, its `numeric_positions`, and a `sample` of its data rows."""

    def __init__(self, text: str, keys: Sequence[str | int], options: ReadOptions):
        self.options = options
        self.lines, self.sep = split_lines(text, options.sep)
        candidates = enumerate(self.lines if "#" in text else [], 1)
        self.comments = {i for i, line in candidates if COMMENT.match(line)}
        skipped = set(options.skip_lines)
        rows = ((i, split_row(line, self.sep)) for i, line in enumerate(self.lines, 1))
        rows = ((i, row) for i, row in rows if any(row) and i not in skipped)
        top = dict(islice(rows, SAMPLE_SIZE + len(self.comments) + (options.header_line or 0)))
        if all(len(row) == 1 for row in top.values()):
            raise ValueError("it is empty or has one column. If it has more, pass their sep=.")
        body = {i: row for i, row in top.items() if i not in self.comments}
        last_rows = [row for row in body.values() if any(map(is_number, row))][-20:]
        counts = Counter(i for row in last_rows for i, cell in enumerate(row) if is_number(cell))
        self.numeric_positions = [i for i in counts if counts[i] > len(last_rows) / 2]

        line = options.header_line
        if line is None:
            line = self.find_header(top, keys, last_rows[-1] if last_rows else [])
        elif line and line not in top:
            raise ValueError(f"line {line} holds no column names. Check header_line=.")
        # With no header, a row of one word is a title.
        starts = [i for i, row in body.items() if line or any(row[1:]) or is_plain_number(row[0])]
        if not (start := next((i for i in starts if i > line), 0)):
            raise ValueError("it has no rows of numbers. Check that it is the right file.")
        self.header_line, self.sample = line, {i: row for i, row in body.items() if i >= start}
        width = mode(map(len, self.sample.values()))
        self.start_index = line or start - 1  # in `lines`
        names = (self.align_names(top[line], width) if line else []) or [""] * width
        names[0] = names[0] if names[0] in keys else names[0].removeprefix("# ")  # as from numpy
        names = [name or f"column {i}" for i, name in enumerate(names)]
        name_counts = Counter(names)
        self.names = [f"{n} (column {i})" if name_counts[n] > 1 else n for i, n in enumerate(names)]

    def find_column(self, key: str | int) -> int:
        """Return the position of the one column that `key` identifies."""
        names = dict(enumerate(self.names))
        matches = [i for i in names if key in (i, names[i])]
        if isinstance(key, str) and not matches:
            matches = [i for i in names if normalize_name(names[i]) == normalize_name(key)]
        if len(matches) > 1:
            raise ValueError(f"{key!r} fits the columns at {matches}. Choose one by its position.")
        if not matches:
            raise ValueError(
                f"there is no column {key!r}. The columns are {names}. Choose by name or by "
                "position. If the names are on another line, pass it as header_line=."
            )
        return matches[0]

    def get_sample(self, position: int) -> list[str]:
        return [get_cell(row, position) for row in self.sample.values()]

    def find_marks(self, positions: Iterable[int]) -> set[str]:
        """Return the decimal marks that sampled cells at `positions` require: 1,5 needs a comma."""
        cells = {cell for position in positions for cell in self.get_sample(position)}
        return {parse_quantity(cell).marks for cell in cells} & {".", ","}

    def detect_decimal_mark(self, positions: list[int]) -> str:
        """Return the decimal mark that the sample suggests for `positions`, or "" if unclear."""
        if marks := self.find_marks(positions):
            return marks.pop() if len(marks) == 1 else ""
        # Semicolons, or decimal commas in other columns, suggest a locale where 1.234 is 1234.
        return "" if self.sep == ";" or "," in self.find_marks(range(len(self.names))) else "."

    def find_header(self, top: Rows, keys: Sequence[str | int], last_row: list[str]) -> int:
        """Return the line with the names in `keys`, or with words above the numbers, or else 0."""
        names = {normalize_name(key) for key in keys if isinstance(key, str)}
        rows = {line: row for line, row in top.items() if any(row[1:])}
        if named := [i for i in rows if names and names <= set(map(normalize_name, rows[i]))]:
            return next((line for line in named if line not in self.comments), named[-1])
        ranks, comment_line, doubtful_line = {}, 0, 0
        for line, row in rows.items():
            pairs = [(get_cell(row, i), get_cell(last_row, i)) for i in self.numeric_positions]
            words = [cell for cell, below in pairs if is_word(cell, below)]
            has_values = any(is_number(cell) and cell not in words for cell, _ in pairs)
            if line in self.comments:
                comment_line = line
            elif has_values and not words:
                break
            elif has_values:
                doubtful_line = line
            elif words or not pairs:
                follows_gap = line > 1 and line - 1 not in top
                ranks[line] = (len(row) == len(last_row), sum(map(bool, row)), follows_gap)
        if ranks:
            return max(ranks, key=ranks.__getitem__)
        data = {line: row for line, row in rows.items() if line not in self.comments}
        if not doubtful_line and len(data) > 1 and resembles_header(list(data.values())):
            doubtful_line = min(data)
        if doubtful_line and not names:
            raise ValueError(
                f"line {doubtful_line} could hold column names or data. Pass header_line="
                f"{doubtful_line} if it holds names, or header_line=0 if the file has none."
            )
        return doubtful_line or comment_line

    def align_names(self, names: list[str], width: int) -> list[str]:
        """Return one of `names` for each column, or none if the pairing is ambiguous."""
        rows, is_comment = list(self.sample.values()), self.header_line in self.comments
        if len(names) > max(map(len, rows)) and (self.sep == " " or is_comment):
            # Names may contain spaces, if commas or wider spaces separate them, or before a unit.
            text = self.lines[self.header_line - 1].lstrip("#, \t")
            splits = (re.split(gap, text) for gap in (", *", r"\s{2,}|\t", r"\s+(?![\s(\[])"))
            return next((split for split in splits if len(split) == width), [])
        # Integers in more columns than there are names may be split at decimal commas.
        may_be_split = self.sep == "," and not any("." in "".join(row) for row in rows)
        if (may_be_split and not self.comments) or not all(any(row[len(names) :]) for row in rows):
            return names
        is_numbered = is_sequence([row[0] for row in rows])  # as R and pandas print a table
        return ["", *names] if is_numbered and width == len(names) + 1 and self.sep != "," else []


def is_word(cell: str, below: str) -> bool:
    """Return True for text. Above a plain number, "100m" is text and not a number with a unit."""
    has_unit = is_number(cell) and not is_plain_number(cell)
    return is_text(cell) or (has_unit and is_plain_number(below))


def is_sequence(cells: list[str]) -> bool:
    return any(cells == [str(start + i) for i in range(len(cells))] for start in (0, 1))


def resembles_header(rows: list[list[str]]) -> bool:
    """Return True if the first row, such as 2019, 2020 or 400, 450, is unlike the other `rows`."""
    is_simple = re.compile(r"-?\d{1,15}([.,]\d+)?").fullmatch
    positions = [i for i, cell in enumerate(rows[0]) if is_simple(cell)]
    rows = [[get_cell(row, i) for i in positions] for row in rows]
    rows = [row for row in rows if all(map(is_simple, row))]
    if len(positions) < 2 or len(rows) < 2:
        return False
    table = np.strings.replace(rows, ",", ".").astype(float)
    first, rest = table[0], table[1:]
    if is_sequence(rows[0]) and (first[0] == 0 or len(first) > 2 or (rest > 10 * first).all()):
        return rows[0] != rows[1]
    are_years = np.isin(table[:2], range(1900, 2100)).all(axis=1)
    if are_years[0] and not are_years[1]:
        return True
    # The fewer the other rows, the further out an ordinary row can lie.
    gap = np.maximum(rest.min(axis=0) - first, first - rest.max(axis=0))
    is_far = gap > np.ptp(rest, axis=0) * 3 * 1000 ** (1 / max(len(rest) - 1, 1))
    steps = np.diff(first)
    is_evenly_spaced = len(steps) > 1 and np.ptp(steps) == 0
    is_table_size = first[0] >= len(rest) > 4 and first[-1] == len(first) == 2 and not first[0] % 1
    if is_table_size and (rest % 1).any(axis=1).mean() > 0.9:
        return True
    is_outlier = is_far.any() if is_evenly_spaced else is_far.all()
    return bool(len(rest) > 1 and steps.min() > 0 and is_outlier)
