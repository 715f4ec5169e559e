"""Convert a column of text to floats: detect its unit, its decimal mark and codes such as -999."""

import re
from collections import Counter

import numpy as np

from gdlab.parsing.cells import (
    CURRENCY,
    CURRENCY_SIGN,
    MISSING,
    TO_ASCII,
    is_number,
    parse_quantity,
)
from gdlab.parsing.column import Column

MAX_LABEL_COUNT = 20  # distinct values such as 1A or "2 bed" that are read as categories
OTHER_MARK = {".": ",", ",": "."}
MONEY_UNIT = rf"{CURRENCY}.*|[円원元]|(?i:kr\.?|zł|kč|tl|lei|руб\.?|đ|euros?)"
# Currencies whose users group thousands with a comma. Users of € do so only in some countries.
COMMA_GROUPED_MONEY = r"[-(]?(US)?[$£¥₩₹\\].*|.*[円원]"
SHORT_CODES = [-1, -9, -200, 77, 88, 97, 98, 99]  # common as real values too
CODES = [sign * (10**digits - 1) for sign in (1, -1) for digits in range(3, 10)] + SHORT_CODES
CODES += [-99, -9.99, -99.9, -99.99, -999.9, -999.99, -9999.9, 999.9, 9999.9, -32768, -32767]
CODES += [888, 998, 8888, 9998, -777, -888, -7777, -8888]
INVALID_REMEDY = (
    "Otherwise correct the cell, or list it in missing=[...]. If the line holds totals, units or "
    "a note, list it in skip_lines=[...]; if it holds the column names, pass it as header_line=."
)


def contains_numbers(column: Column) -> bool:
    """Return True if `column` holds measurements, and not categories."""
    numbers, row_count = list(filter(is_number, column.sample)), column.is_present.sum()
    if column.map_shapes(is_number).sum() < row_count / 2 and len(numbers) < len(column.sample) / 2:
        return False
    # A few recurring labels are categories: 1A, 1B, 2A, or "1 bed", "2 bed", "studio".
    units = {normalize_unit(parse_quantity(cell).unit) for cell in numbers}
    are_labels = all(unit.isalpha() and (len(units) == 1 or len(unit) == 1) for unit in units)
    if not are_labels or len(column.sample) > MAX_LABEL_COUNT:
        return True
    _, _, is_invalid = match_unit(column)
    single_count = (np.bincount(column.indices[column.is_present]) == 1).sum()
    return bool(is_invalid.sum() <= row_count / 20 or single_count > row_count / 2)


def parse_numbers(column: Column, likely_mark: str, remedy: str = "") -> np.ndarray:
    """Return a float for each cell, or NaN. `remedy` is added to the error for an invalid cell."""
    problem = "looks like a date. Choose another column, or pass dates=False if it is a number."
    column.reject(column.is_present & column.has_numeric_dates(), problem)
    values = convert_text(column, likely_mark, remedy) if column.numbers is None else column.numbers
    declared = [value for value in column.options.missing if not isinstance(value, str)]
    values = np.where(np.isinf(values) | np.isin(values, declared), np.nan, values)
    if column.options.check_codes:
        check_codes(column, values)
    return values


def convert_text(column: Column, likely_mark: str, remedy: str) -> np.ndarray:
    unit, shapes, is_invalid = match_unit(column)
    marks = column.map_shapes(lambda s: parse_quantity(s).marks if s in shapes else "", "U2")
    mark_counts = Counter({mark: int((marks == mark).sum()) for mark in ".,"})
    proven_mark = mark_counts.most_common()[0][0] if mark_counts.total() else ""
    mark = column.options.decimal or proven_mark or likely_mark or "."
    if proven_mark and not mark_counts[mark]:
        remedy += f' If {proven_mark!r} is the decimal mark, pass decimal="{proven_mark}".'
    shapes = {shape for shape in shapes if mark in parse_quantity(shape).marks}
    values = convert_digits(column, shapes, mark)
    is_invalid |= (marks == OTHER_MARK[mark]) | np.isinf(values)
    if not shapes:
        problem = "is not a number, nor is any other value in the column."
        column.reject(is_invalid, problem + (remedy or " Choose another column."))
    example = column.texts[column.indices[np.isfinite(values).argmax()]]
    problem = f"is not a number in the form of {example[:40]!r}"
    column.reject_or_drop(is_invalid, problem, INVALID_REMEDY + remedy)
    if not column.options.decimal:
        is_money = re.fullmatch(MONEY_UNIT, unit) or re.search(CURRENCY_SIGN, column.name)
        check_ambiguity(column, values, shapes, mark, bool(likely_mark and not is_money))
    if unit:
        column.notes.append(f"Removed {unit!r} from {column.name!r}; the numbers are as written.")
    return values


def convert_digits(column: Column, shapes: set[str], mark: str) -> np.ndarray:
    """Return the value of each cell that has one of `shapes`, and NaN for any other."""
    spans = {shape: parse_quantity(shape).span for shape in shapes}
    pairs = zip(column.texts, column.shapes, strict=True)
    digits = [(text[spans[shape]] or "0") if shape in spans else "nan" for text, shape in pairs]
    to_float_syntax = str.maketrans(mark, ".", f"{OTHER_MARK[mark]}' ")
    numbers = "\n".join(digits).translate(TO_ASCII).translate(to_float_syntax).split()
    signs = column.map_shapes(lambda shape: parse_quantity(shape).sign, float)
    return np.asarray(np.array(numbers, float)[column.indices] * signs)


def match_unit(column: Column) -> tuple[str, set[str], np.ndarray]:
    """Return the most frequent unit, the shapes of the numbers in it, and a mask of invalid cells.

    Zero needs no unit. A unit with no number, such as "bhp" or "null bhp", is a missing value.
    """
    units = {shape: parse_quantity(shape).unit for shape in column.shape_counts if is_number(shape)}
    zeros, counts = {shape for shape in units if not shape.strip("0.,")}, Counter[str]()
    for shape in units:
        counts[units[shape]] += 0 if shape in zeros else column.shape_counts[shape]
    unit = max(counts, key=counts.__getitem__, default="")
    shapes = zeros | {s for s in units if normalize_unit(units[s]) == normalize_unit(unit)}
    is_unit_only = column.map_shapes(
        lambda shape: MISSING.fullmatch(shape.replace(unit, "", 1).strip())
    )
    return unit, shapes, column.is_present & ~is_unit_only & ~column.map_shapes(shapes.__contains__)


def normalize_unit(unit: str) -> str:
    """Equate Kg with kg and years with year, but not mW with MW, Gb with GB or ms with m."""
    if len(unit) < 4 and re.match("[mM]|[kKGT][bB]", unit):
        return unit[0] + unit[1:].replace("L", "l")
    return re.sub(r"(?<=\w{3})s$", "", unit if unit[:2] in ("mW", "MW") else unit.lower())


def check_ambiguity(
    column: Column, values: np.ndarray, shapes: set[str], mark: str, is_likely: bool
) -> None:
    """Reject 1,234 or 1.234 unless there is evidence for reading it with the decimal `mark`."""
    group, is_nonzero = OTHER_MARK[mark], abs(values) > 0
    unambiguous = {shape for shape in shapes if parse_quantity(shape).marks == mark}
    is_ambiguous = is_nonzero & ~column.map_shapes(unambiguous.__contains__)
    is_thousand = is_ambiguous & column.map_shapes(lambda s: group in parse_quantity(s).digits)
    is_fraction = is_ambiguous & column.map_shapes(lambda s: mark in parse_quantity(s).digits)
    # A thousand needs grouping elsewhere in the column, as in 1,234.5, or to be like $1,234.
    has_grouping = any(group in parse_quantity(shape).digits for shape in unambiguous)
    has_grouping |= group == "," and any(re.fullmatch(COMMA_GROUPED_MONEY, s) for s in shapes)
    # A fraction needs proof if it is far smaller than the column's integers, as 1.250 beside 950.
    if is_fraction.any() and (integers := values[is_nonzero & ~is_fraction]).size:
        is_likely &= bool(np.median(abs(integers)) <= 10 * np.median(abs(values[is_fraction])))
    column.reject(
        is_thousand & (not has_grouping) | is_fraction & (not unambiguous and not is_likely),
        "could have three decimals or be a number of thousands. Say which mark the file uses for "
        'decimals: decimal="." or decimal=",".',
    )


@np.errstate(over="ignore")
def check_codes(column: Column, values: np.ndarray) -> None:
    """Reject a conventional code for missing data that lies far from the other `values`."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    is_code, suspects = np.isin(distinct, CODES), dict[float, int]()
    if len(others := distinct[~is_code]) < 2:
        return
    for code, count in zip(distinct[is_code], counts[is_code], strict=True):
        gap, spacings = max(others[0] - code, code - others[-1]), np.diff(others)
        is_far, is_only_negative = gap > np.ptp(others), code < 0 <= others[0]
        if 0 < code < 100:  # surveys use these beside a short scale, such as 1 to 5
            is_suspect = code > (4 if len(values) > 20 else 10) * abs(others).max()
        elif code > 0:  # a single 999 among other values in the hundreds is ordinary
            is_suspect = is_far and (count > 1 or others[-1] < 10 ** np.floor(np.log10(code)))
        elif code in SHORT_CODES and count == 1:
            is_suspect = len(values) > 7 and gap > 3 * spacings.max()
            is_suspect &= is_far or is_only_negative
        else:
            is_suspect = is_far or (is_only_negative and gap >= 2 * np.median(spacings))
        if is_suspect:
            suspects[code] = count
    if suspects:
        code = max(suspects, key=suspects.__getitem__)
        low, high = np.setdiff1d(distinct, list(suspects))[[0, -1]]
        raise ValueError(
            f"line {column.lines[(values == code).argmax()]}, column {column.name!r}: {code:.10g} "
            f"is a usual code for missing data, and the ordinary values run from {low:.10g} to "
            f"{high:.10g}. If it marks a missing value, pass missing=[{code:.10g}], adding it to "
            "any that you have listed. If it is a real value, pass check_codes=False."
        )
