"""Select columns from a text, and reject rows that are misaligned or summarise others."""

import re
from collections.abc import Callable

import numpy as np

from gdlab.parsing.cells import is_number, is_plain_number, is_text
from gdlab.parsing.column import Column, format_lines
from gdlab.parsing.layout import Layout, Rows
from gdlab.parsing.numbers import parse_numbers
from gdlab.parsing.rows import get_cell, split_row
from gdlab.parsing.summary_rows import find_summaries, find_total_labels

type Split = tuple[dict[int, np.ndarray], np.ndarray]
type Splitter = Callable[[Layout, list[int]], Split]

GROUPED_NUMBER = re.compile(r"-?[1-9]\d?\d?[, ]\d{3}(\.\d+)?")


def split_columns(layout: Layout, positions: list[int]) -> Split:
    """Return each line's cells at `positions`, and whether it has one field for each name."""
    rows = [split_row(line, layout.sep) for line in layout.lines]
    columns = {i: np.array([get_cell(row, i) for row in rows], object) for i in positions}
    return columns, np.array([len(row) == len(layout.names) for row in rows])


def find_last_number(rows: Rows) -> int:
    positions = (i for row in rows.values() for i, cell in enumerate(row) if is_plain_number(cell))
    return max(positions, default=0)


class Table:
    """The `columns` at `positions`, of which the last is the target."""

    def __init__(self, layout: Layout, positions: list[int], split: Splitter = split_columns):
        self.layout, self.positions = layout, positions
        names, options = layout.names, layout.options
        if len(set(positions)) < len(positions):
            raise ValueError("a column is chosen twice. Use it once, as target or as a feature.")
        self.notes_position = max(layout.numeric_positions, default=0) + 1
        labels = [i for i in range(self.notes_position) if i not in layout.numeric_positions][:3]
        loaded = sorted({0, *labels, *positions, self.notes_position} & set(range(len(names))))
        cells, is_regular = split(layout, loaded)
        lines = np.arange(1, len(is_regular) + 1)
        # Only irregular rows are examined one by one. Empty rows and comments sort before "$".
        is_regular &= cells[0] >= ("$" if cells[0].dtype == object else -np.inf)
        if self.notes_position in cells:
            notes = Column("", cells[self.notes_position], lines, options)
            is_regular &= ~notes.map_shapes(is_plain_number)
        is_counted = lines > layout.start_index
        is_data, rows = is_counted & ~np.isin(lines, options.skip_lines), dict(layout.sample)
        for line in lines[is_data & ~is_regular].tolist():
            row = split_row(layout.lines[line - 1], layout.sep)
            has_target = is_number(get_cell(row, positions[-1]))
            is_name = has_target and 0 not in layout.numeric_positions  # such as "# 1 fan"
            is_counted[line - 1] = row != [""]
            is_data[line - 1] = any(row) and (is_name or line not in layout.comments)
            if is_data[line - 1]:
                rows[line] = row
        if layout.sep in (",", " ") and not options.sep:
            self.check_split_numbers(rows)
        self.check_field_counts(rows)

        self.lines = lines[is_data]
        self.index = np.flatnonzero(is_data[is_counted])  # the labels that pandas gives the rows
        self.loaded = {i: Column(names[i], cells[i][is_data], self.lines, options) for i in loaded}
        self.columns = [self.loaded[i] for i in positions]

    def check_split_numbers(self, rows: Rows) -> None:
        """Reject an unquoted 1,250 or 45 000, which fills two cells and shifts those after it."""
        sep, width = self.layout.sep, max(len(self.layout.names), min(map(len, rows.values())))
        last = find_last_number(rows)
        shifted = {line for line, row in rows.items() if is_plain_number(get_cell(row, last))}
        for i in range(max(self.positions) + 1):
            texts = {n: f"{get_cell(rows[n], i)}{sep}{get_cell(rows[n], i + 1)}" for n in rows}
            split = [line for line, text in texts.items() if GROUPED_NUMBER.fullmatch(text)]
            sizes = [len(get_cell(rows[n], i).partition(".")[0]) for n in rows.keys() - shifted]
            # If most rows that reach the last number are split here, compare them with the rest.
            split_sizes = [len(rows[line][i]) for line in shifted.intersection(split)]
            is_typical = split_sizes and len(split_sizes) >= len(shifted) / 2
            is_too_small = is_typical and np.median(sizes or 0) >= np.median(split_sizes) + 2
            for line in split:
                row, text = rows[line], texts[line]
                if row[i + 1] == "000" or len(row) > width or (is_too_small and line in shifted):
                    raise ValueError(
                        f"line {line}: {text} could be one number or two. If it is one, put quotes "
                        f'around it and any like it. If it is two, pass sep="{sep}".'
                    )

    def check_field_counts(self, rows: Rows) -> None:
        """Reject rows with a surplus value, or with too few fields to reach their last number."""
        width, lines = len(self.layout.names), []
        last = min(find_last_number(self.layout.sample), width - 1)
        for line, row in rows.items():
            is_short = len(row) < width and (len(row) <= last or is_text(row[last]))
            if any(row[width:]) or (is_short and all(get_cell(row, i) for i in self.positions)):
                lines.append(line)
        if lines:
            raise ValueError(
                f"line {lines[0]} has {len(rows[lines[0]])} fields, but the table has {width} "
                f"columns, so values may be in the wrong ones in {format_lines(np.array(lines))}. "
                "Quote any value that contains the separator and write NA for any that is missing, "
                "or use skip_lines=[...]. If the layout was misjudged, pass sep= or header_line=."
            )

    def check_rows(self, is_missing: np.ndarray, values: np.ndarray, source: str) -> list[str]:
        """Reject summary rows, and return the notes. `values` has the numeric columns."""
        is_complete = ~is_missing.any(axis=1)
        if not is_complete.any():
            name = self.columns[is_missing.sum(axis=0).argmax()].name
            raise ValueError(f"no row is complete; {name!r} lacks the most. Choose another column.")
        if self.layout.options.check_totals:
            labels = [column for i, column in self.loaded.items() if i < self.notes_position]
            masks = [find_total_labels(column, column in self.columns) for column in labels]
            texts = np.array(self.layout.lines, object)[self.lines - 1]
            is_summary = find_summaries(values, texts, np.any(masks, axis=0))
            if lines := self.lines[is_summary & is_complete].tolist():
                raise ValueError(
                    f"line {lines[0]} looks like a row of totals, averages or other statistics. To "
                    f"fit without such rows, pass skip_lines={lines}, adding to any lines that you "
                    "have listed. To fit them as ordinary rows, pass check_totals=False."
                )
        notes = [note for column in self.columns for note in column.notes]
        is_dropped = np.any([column.is_dropped for column in self.columns], axis=0)
        if (incomplete := self.lines[~is_complete & ~is_dropped]).size:
            rows = f"{len(incomplete):,} of {len(self.lines):,} rows of {source}"
            notes.append(f"Left out {rows} for a missing value: {format_lines(incomplete)}.")
        return notes

    def read_numbers(self) -> tuple[np.ndarray, list[str]]:
        """Return the complete rows and the notes as `read_xy` would, if all columns are numbers."""
        mark = self.layout.detect_decimal_mark(self.positions)
        values = np.transpose([parse_numbers(column, mark) for column in self.columns])
        notes = self.check_rows(np.isnan(values), values, "the table")
        return values[~np.isnan(values).any(axis=1)], notes
