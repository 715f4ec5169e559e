"""The rules for a table's layout and numbers, on numpy alone, for `tables` and the playground."""

from gdlab.parsing.cells import NUMERIC_DATE, normalize_name
from gdlab.parsing.column import Column, ReadOptions
from gdlab.parsing.layout import Layout
from gdlab.parsing.numbers import contains_numbers, parse_numbers
from gdlab.parsing.rows import decode_unicode, split_lines, split_row
from gdlab.parsing.table import Table

__all__ = [
    "NUMERIC_DATE",
    "Column",
    "Layout",
    "ReadOptions",
    "Table",
    "contains_numbers",
    "decode_unicode",
    "normalize_name",
    "parse_numbers",
    "split_lines",
    "split_row",
]
