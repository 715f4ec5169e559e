"""Convert a column of categories to 0/1 indicator columns."""

import numpy as np
import pandas as pd

from gdlab.parsing import Column, normalize_name

MAX_LEVELS = 100


def parse_levels(column: Column, is_declared: bool) -> pd.Categorical:
    """Return each cell's level. `is_declared` keeps markers such as NA as levels."""
    is_level = column.is_present | column.map_shapes(lambda shape: shape.lower() == "none")
    is_level |= column.map_shapes(bool) & is_declared
    if markers := list(filter(None, column.texts[pd.unique(column.indices[~is_level])])):
        column.notes.append(
            f"Took {', '.join(map(repr, markers))} in {column.name!r} as missing; pass "
            f"categorical={[column.name]} to keep such values as levels."
        )
    spellings, levels = dict[str, str](), np.full(len(column.texts), None)
    for index in pd.unique(column.indices[is_level]):
        text = column.texts[index]  # "Leeds" and "leeds." are one level, spelled as it first is
        levels[index] = spellings.setdefault(normalize_name(text).rstrip("."), text)
    try:
        categories = sorted(spellings.values(), key=float)
    except ValueError:
        categories = sorted(spellings.values(), key=normalize_name)
    return pd.Categorical(levels, categories).take(column.indices)


def encode_levels(cells: pd.Series, is_declared: bool, notes: list[str]) -> pd.DataFrame:
    """Return a 0/1 column for each level but the first, which is the reference category."""
    cells = cells.cat.remove_unused_categories()
    first, *others = levels = cells.cat.categories.tolist()
    are_identifiers = len(levels) > 2 and (cells.value_counts() == 1).sum() > len(cells) / 2
    if not 1 < len(levels) <= MAX_LEVELS or (are_identifiers and not is_declared):
        remedy = f", or pass categorical={[cells.name]}" if 1 < len(levels) <= MAX_LEVELS else ""
        raise ValueError(
            f"column {cells.name!r} has {len(levels):,} level(s) in {len(cells):,} rows, "
            f"such as {first[:40]!r}, but categories need 2 to {MAX_LEVELS} levels that mostly "
            f"recur. Choose another column{remedy}."
        )
    reference = f"the reference category is {first!r}"
    notes.append(f"Made {cells.name!r} into a 0/1 column for each of {others}; {reference}.")
    return pd.get_dummies(cells, prefix=cells.name, drop_first=True, dtype=float)
