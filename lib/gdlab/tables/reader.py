"""Read features and a target from a file."""

import json
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gdlab.parsing import Layout, ReadOptions, Table, contains_numbers, parse_numbers
from gdlab.tables.categories import encode_levels, parse_levels
from gdlab.tables.dates import contains_dates, parse_dates
from gdlab.tables.field_splitting import has_plain_numbers, split_columns
from gdlab.tables.files import load_layout

type Key = str | int  # a column's name, or its position counted from 0

MAX_SUGGESTED_LEVELS = 20


def read_xy(
    path: str | os.PathLike[str],
    target: Key,
    features: Key | Iterable[Key],
    encoding: str | None = None,
    *,
    decimal: str | None = None,
    sep: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
    dates: str | bool = True,
    first_year: int | None = None,
    categorical: Key | Iterable[Key] = (),
    missing: float | str | Iterable[float | str] = (),
    skip_lines: int | Iterable[int] = (),
    errors: str = "raise",
    check_totals: bool = True,
    check_codes: bool = True,
) -> tuple[pd.DataFrame, pd.Series]:
    """Read the features and the target, as floats, from a text table or a workbook.

    Units are removed, dates become decimal years, categories become 0/1 columns, and rows with a
    missing value are left out. A printed sentence reports each of these.

    Args:
        path: A delimited text file, or an .xlsx, .xls or .ods workbook.
        target: The column to predict: a name, or a position counted from 0.
        features: One column, or a list of columns, to predict from.
        encoding: A Python codec, such as "cp1251". Detected by default.
        decimal: "." or ","; the other mark then groups thousands. Detected by default.
        sep: ",", ";", a tab, "|", ":", or " " for runs of spaces. Detected by default.
        header_line: The line of the column names, counted from 1, or 0 for none. Detected by
            default.
        sheet: The name of a worksheet. By default, the first with a table of numbers.
        dates: "dmy", "mdy" or "ymd" for the order; "my" for Jan-24; "season" to read 2003-04 as
            2003; True to take the order from the column; False to read no dates.
        first_year: The earliest year that a two-digit year can mean; 1969 by default.
        categorical: Features to read as categories, whatever they hold. Every non-empty cell
            that `missing` does not list is a level.
        missing: More values that mean "missing", such as [-200, "absent"].
        skip_lines: Lines to leave out, counted from 1.
        errors: "raise" to reject a cell that is not a number or date like the rest of its column,
            or "drop" to leave out its row.
        check_totals: Whether to reject rows that summarise others.
        check_codes: Whether to reject codes for missing values, such as -999.

    Returns:
        X, a DataFrame of shape (m, n), and y, a Series of shape (m,). Rows have the labels that
        `pd.read_csv(path).dropna()` would give them.

    Raises:
        ValueError: An argument is invalid, or the file is unreadable or ambiguous. The message
            names the line, the column and the remedy.
    """
    options = ReadOptions(
        decimal=decimal,
        sep=sep,
        header_line=header_line,
        dates=dates,
        first_year=first_year,
        missing=to_list(missing),
        skip_lines=to_list(skip_lines),
        errors=errors,
        check_totals=check_totals,
        check_codes=check_codes,
    )
    keys, categorical_keys = check_keys([*to_list(features), target]), check_keys(categorical)
    if len(keys) == 1:
        raise ValueError("features is empty. Give at least one column to predict from.")
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f'path must name a file, as in "data.csv", not a {type(path).__name__}.')
    file, notes = Path(os.path.expanduser(path)), list[str]()
    try:
        layout, notes = load_layout(file, keys, encoding, sheet, options)
        X, y, table_notes = convert_table(layout, keys, categorical_keys, file.name)
    except ValueError as error:
        raise ValueError(" ".join([f"{file.name}: {error}", *notes])) from None
    for note in notes + table_notes:
        print(note)
    return X, y


def line_number(y: pd.Series, label: int) -> int:
    """Return the line of the file, counted from 1, that gave the row `y.loc[label]`.

    Raises:
        ValueError: `y` did not come from `read_xy`, or `label` is not in its index.
    """
    if "line_offsets" not in y.attrs or label not in y.index:
        raise ValueError("Give the target that read_xy returned, and a label from its index.")
    offsets = [offset for start, offset in json.loads(y.attrs["line_offsets"]) if start <= label]
    return int(label + offsets[-1])


def to_list(values: object) -> list[Any]:
    if isinstance(values, Iterable) and not isinstance(values, str | bytes):
        return list(values)
    return [values]


def check_keys(keys: Key | Iterable[Key]) -> list[Key]:
    checked: list[Key] = []
    for key in to_list(keys):
        if isinstance(key, str) and key.strip():
            checked.append(str(key))
        elif isinstance(key, int | np.integer) and not isinstance(key, bool) and key >= 0:
            checked.append(int(key))
        else:
            raise ValueError(
                f"{key!r} is not a column. Give a name in quotes or a position counted from 0: "
                "one for the target, and one or a list for features and categorical."
            )
    return checked


def convert_table(
    layout: Layout, keys: list[Key], categorical: list[Key], source: str
) -> tuple[pd.DataFrame, pd.Series, list[str]]:
    """Return the features, the target, which is the last of `keys`, and the notes."""
    positions = [layout.find_column(key) for key in keys]
    declared = {layout.names[layout.find_column(key)] for key in categorical}
    if unused := declared - {layout.names[i] for i in positions[:-1]}:
        raise ValueError(f"categorical lists {unused}, which is not among the features. Add it.")
    undeclared = [i for i in positions if layout.names[i] not in declared]
    numeric = {i for i in undeclared if has_plain_numbers(layout, i)}
    table = Table(layout, positions, partial(split_columns, numeric=numeric))
    *features, target = table.columns
    arrays, mark = {}, layout.detect_decimal_mark(positions)
    for column in features:
        if column.name not in declared and contains_dates(column):
            arrays[column.name] = parse_dates(column)
        elif column.name not in declared and contains_numbers(column):
            remedy = f" If the column holds categories, pass categorical={[column.name]}."
            remedy = remedy if len(column.sample) <= MAX_SUGGESTED_LEVELS else ""
            arrays[column.name] = parse_numbers(column, mark, remedy)
        else:
            arrays[column.name] = parse_levels(column, column.name in declared)
    arrays[target.name] = parse_numbers(target, mark)
    frame = pd.DataFrame(arrays, table.index)
    notes = table.check_rows(frame.isna().to_numpy(), frame.select_dtypes(float).to_numpy(), source)
    *parts, y = (
        cells if cells.dtype == float else encode_levels(cells, name in declared, notes)
        for name, cells in frame.dropna().items()
    )
    X = pd.concat(parts, axis=1)
    if duplicates := X.columns[X.columns.duplicated()].tolist():
        raise ValueError(f"a category gives the column names {duplicates} twice. Leave one out.")
    # Each label at which line - label changes, as text: pandas copies a list in every operation.
    offsets = table.lines - table.index
    changes = np.column_stack([table.index, offsets])[np.diff(offsets, prepend=0) != 0]
    y.attrs["line_offsets"] = json.dumps(changes.tolist())
    return X, y, notes
