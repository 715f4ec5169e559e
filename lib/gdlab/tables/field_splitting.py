"""Split the lines of a text into columns with pandas, which also converts plain numbers."""

import io
import re

import numpy as np
import pandas as pd

from gdlab.parsing import NUMERIC_DATE, Layout

# pandas pads short rows and truncates long ones, so a field of whitespace marks the end of each.
END_MARKER = "\x1f"
USUAL_MISSING = ["", "NA", "N/A", "n/a", "NaN", "nan", "null", "?", "-", END_MARKER]
# pandas 3.0, which conda-forge has, reads only 17 digits by default. 3.1 deprecates the option.
FLOAT_OPTIONS = {"float_precision": "round_trip"} if pd.__version__.startswith("3.0.") else {}


def has_plain_numbers(layout: Layout, position: int) -> bool:
    cells = [cell for cell in layout.get_sample(position) if cell not in USUAL_MISSING]
    are_dates = len(list(filter(NUMERIC_DATE.fullmatch, cells))) > len(cells) / 4
    return not are_dates and all(re.fullmatch(r"-?\d+([.,]\d+)?(e[-+]\d+)?", c) for c in cells)


def split_columns(
    layout: Layout, positions: list[int], numeric: set[int]
) -> tuple[dict[int, np.ndarray], np.ndarray]:
    """Return each line's cells at `positions`, and whether it has one field for each name.

    A column in `numeric` has floats, unless one of its cells needs the rules for text.
    """
    sep, width, options = layout.sep, len(layout.names), layout.options
    mark = options.decimal or layout.detect_decimal_mark(list(numeric)) or "."
    top = [sep.join(map(str, range(width))), *[""] * layout.start_index]
    text = f"{sep}{END_MARKER}\n".join([*top, *layout.lines[layout.start_index :], ""])
    frame = pd.read_csv(
        io.BytesIO(text.encode(errors="replace")),
        sep=sep,
        decimal=mark,
        skipinitialspace=True,
        index_col=False,
        usecols=[*positions, width],
        dtype={str(i): object for i in positions if i not in numeric} | {END_MARKER: "category"},
        keep_default_na=False,
        na_values={str(i): [*USUAL_MISSING, *map(str, options.missing)] for i in numeric},
        low_memory=False,
        **FLOAT_OPTIONS,
    )
    columns = {i: frame[str(i)].to_numpy() for i in positions}
    for i in numeric:
        is_valid = columns[i].dtype == float and not np.isinf(columns[i]).any()
        # Until a cell such as 1.5 proves the decimal mark, 1.250 and 1.000 may be thousands.
        if is_valid and not options.decimal and layout.find_marks([i]) != {mark}:
            is_valid = not (columns[i] > np.floor(columns[i])).any() and f"{mark}000" not in text
        if not is_valid:
            return split_columns(layout, positions, numeric - {i})
    return columns, np.array(frame[END_MARKER] == END_MARKER)
