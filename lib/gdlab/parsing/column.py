"""A column of text cells, the options for reading it, and its errors and notes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from gdlab.parsing.cells import MISSING, NUMERIC_DATE, TO_ASCII

SAMPLE_SIZE, MAX_LISTED_LINES, MAX_EXAMPLES = 200, 12, 4
CHOICES: dict[str, list[object]] = {
    "decimal": [None, ".", ","],
    "sep": [None, *",;\t|: "],
    "dates": [True, False, "dmy", "mdy", "ymd", "my", "season"],
    "errors": ["raise", "drop"],
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The options that `gdlab.tables.read_xy` documents. An invalid value raises ValueError."""

    decimal: str | None = None
    sep: str | None = None
    header_line: int | None = None
    dates: str | bool = True
    first_year: int | None = None
    missing: Sequence[float | str] = ()
    skip_lines: Sequence[int] = ()
    check_totals: bool = True
    check_codes: bool = True
    errors: str = "raise"

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {getattr(self, name)!r}.")
        line, year = self.header_line, self.first_year
        if line is not None and (type(line) is not int or not 0 <= line < 10**9):
            raise ValueError(f"header_line must be a line number, or 0 for none, not {line!r}.")
        if year is not None and (type(year) is not int or not 1000 <= year <= 9000):
            raise ValueError(f"first_year must be a year such as 1950, not {year!r}.")
        for name, types in ("missing", (str, Real)), ("skip_lines", (Real,)):
            items = getattr(self, name)
            if not isinstance(items, list | tuple) or not all(isinstance(i, types) for i in items):
                raise ValueError(f"{name} must be a list such as [2, 99], not {items!r}.")


class Column:
    """The cells of one column, as distinct `texts` and `indices` into them, with their `lines`.

    Rules are evaluated on shapes: texts with their digits masked, as 3,205.7 becomes 1,111.1.
    A million numbers have only a few shapes. If `cells` are floats, `numbers` holds them.
    """

    def __init__(self, name: str, cells: np.ndarray, lines: np.ndarray, options: ReadOptions):
        self.name, self.lines, self.options = name, lines, options
        self.notes, self.is_dropped = list[str](), np.zeros(len(lines), bool)
        self.numbers = cells if cells.dtype == float else None
        if self.numbers is None:
            texts, self.indices = factorize(cells.tolist())
        else:
            texts, self.indices = ["1.1", ""], np.isnan(cells).astype(int)
        declared = {str(value).strip().lower() for value in options.missing}
        texts = ["" if text.lower() in declared else text for text in map(str.strip, texts)]
        self.texts, self.shapes = np.array(texts, object), mask_digits("\r".join(texts)).split("\r")
        shapes, shape_indices = factorize(self.shapes)
        self.shape_indices = shape_indices[self.indices]
        counts = np.bincount(self.shape_indices, minlength=len(shapes))
        self.shape_counts = dict(zip(shapes, counts.tolist(), strict=True))
        self.is_present = ~self.map_shapes(MISSING.fullmatch)
        present = self.indices[self.is_present]
        self.sample = set(self.texts[present[:: len(present) // SAMPLE_SIZE + 1]])

    def map_shapes(self, rule: Callable[[str], object], dtype: type | str = bool) -> np.ndarray:
        """Return the result of `rule` for each cell's shape."""
        return np.asarray(np.fromiter(map(rule, self.shape_counts), dtype)[self.shape_indices])

    def has_numeric_dates(self) -> bool:
        """Return True for dates such as 202001. But 1.1987, 1.2003 and 1.2011 are prices."""
        dates = list(filter(NUMERIC_DATE.fullmatch, self.sample)) if self.options.dates else []
        are_prices = len({cell[:2] for cell in dates}) == 1 and dates[0][1] == "."
        return len(dates) > 0.7 * len(self.sample) and not are_prices

    def reject(self, mask: np.ndarray, problem: str) -> None:
        """Raise ValueError for the first cell where `mask` is true, if there is one."""
        if mask.any():
            line, cell = self.lines[mask.argmax()], self.texts[self.indices[mask.argmax()]]
            raise ValueError(f"line {line}, column {self.name!r}: {cell[:40]!r} {problem}")

    def reject_or_drop(self, mask: np.ndarray, problem: str, remedy: str) -> None:
        """Raise ValueError for the cells in `mask`, or with errors="drop" note their rows."""
        distinct = list(dict.fromkeys(self.texts[self.indices[mask]]))[:MAX_EXAMPLES]
        examples = ", ".join(repr(cell[:40]) for cell in distinct)
        rows = f"{mask.sum():,} of {len(mask):,} rows"
        if self.options.errors == "raise":
            extent = f" This applies to {rows}, with values such as {examples}."
            advice = f'To leave out every such row, pass errors="drop". {remedy}'
            self.reject(mask, f"{problem}.{extent if mask.sum() > 1 else ''} {advice}")
        elif distinct:
            self.is_dropped |= mask
            reason = f"where {self.name!r} {problem}, such as {examples}"
            self.notes.append(f"Left out {rows} {reason}: {format_lines(self.lines[mask])}.")


def factorize(texts: list[str]) -> tuple[list[str], np.ndarray]:
    """Return the distinct `texts`, and the index of each text among them."""
    indices = {text: index for index, text in enumerate(dict.fromkeys(texts))}
    return list(indices), np.fromiter(map(indices.get, texts), np.intp)


def mask_digits(text: str) -> str:
    """Replace digits with 1, except where the value affects the syntax: in 0,125, 0,000 and m2."""
    codes = np.frombuffer(text.translate(TO_ASCII).encode(errors="replace"), np.uint8)
    previous = np.append(np.uint8(0), codes)[:-1]
    is_nonzero, follows_nonzero = ((c >= ord("1")) & (c <= ord("9")) for c in (codes, previous))
    is_masked = is_nonzero & (previous < ord("A")) | (codes == ord("0")) & follows_nonzero
    return (codes * ~is_masked + is_masked * np.uint8(ord("1"))).tobytes().decode()


def format_lines(lines: np.ndarray) -> str:
    listing = ", ".join(map(str, lines[:MAX_LISTED_LINES]))
    suffix = f" and {len(lines) - MAX_LISTED_LINES:,} more" if len(lines) > MAX_LISTED_LINES else ""
    return f"{'line' if len(lines) == 1 else 'lines'} {listing}{suffix}"
