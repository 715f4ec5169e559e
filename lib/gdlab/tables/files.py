"""Load a text file or a workbook as delimited text, so that both get the same checks."""

import csv
import io
import re
import unicodedata
import zipfile
from dataclasses import replace
from pathlib import Path

import chardet
from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from gdlab.parsing import Layout, ReadOptions, decode_unicode, split_lines, split_row

MAX_BYTES, MAX_UNZIPPED_BYTES, MAX_CELLS = 500_000_000, 50_000_000, 20_000_000
WORKBOOK_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods, then .xls
RESAVE = "Save it from your spreadsheet as CSV UTF-8"
# A table has too few letters to distinguish every encoding, so only the likely ones are offered.
# euc-kr is cp949 without its rare syllables, whose bytes are also those of common Japanese words.
ENCODINGS = ["utf-8", "utf-8-sig", "cp1252", "cp932", "euc-kr"]
ENCODINGS += [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
ENCODING_CHOICES = (
    'encoding="cp1252" (Western European), "cp1250" (Central European), "cp1251" (Cyrillic), '
    '"cp1253" (Greek), "cp1254" (Turkish), "cp932" (Japanese), "cp949" (Korean), '
    '"gb18030" (Simplified Chinese) or "cp950" (Traditional Chinese)'
)


def read_cells(path: Path, max_bytes: int = MAX_BYTES) -> list[list[str]]:
    """Return the non-empty rows of a Unicode text file or a first sheet, padded to one width.

    Raise ValueError if `path` is missing, damaged, over `max_bytes`, or not Unicode.
    """
    try:
        if (raw := read_bytes(path, max_bytes)).startswith(WORKBOOK_SIGNATURES):
            text, separators = format_sheet(next(iter(load_sheets(raw).values()))), ["\t"]
        else:
            text = decode_unicode(raw)
            sample = [line[:1000] for line in text.splitlines() if line.strip()][:100]
            counts = {s: sum(len(split_row(line, s)) > 1 for line in sample) for s in "\t;|,"}
            separators = [sep for sep in counts if counts[sep] > len(sample) / 2] + ["\t"]
        lines, sep = split_lines(unicodedata.normalize("NFC", text), separators[0])
    except ValueError as error:
        raise ValueError(f"{path.name}: {error}") from None
    rows = [cells for line in lines if any(cells := split_row(line, sep))]
    width = max(map(len, rows), default=0)
    return [cells + [""] * (width - len(cells)) for cells in rows]


def check_size(size: int, limit: int) -> None:
    if size > limit:
        sizes = f"{size / 1e6:,.1f} MB uncompressed, and the limit is {limit / 1e6:g} MB"
        raise ValueError(f"it holds {sizes}. Save fewer rows or columns in a new CSV file.")


def read_bytes(path: Path, max_bytes: int = MAX_BYTES) -> bytes:
    try:
        check_size(size := path.stat().st_size, max_bytes)
        with path.open("rb") as file:
            raw = file.read(size or max_bytes + 1)  # a pipe reports a size of 0
    except OSError as error:
        problem = f"{path.absolute()} cannot be opened ({error.strerror})"
        raise ValueError(f"{problem}. Check the path.") from None
    check_size(len(raw), max_bytes)
    return raw


def load_layout(
    path: Path, keys: list[str | int], encoding: str | None, sheet: str | None, options: ReadOptions
) -> tuple[Layout, list[str]]:
    """Return the layout of the file, and notes on the sheet or the encoding that was assumed."""
    if (raw := read_bytes(path)).startswith(WORKBOOK_SIGNATURES):
        text, notes = read_workbook(raw, sheet, options.decimal or ".")
        return Layout(text, keys, replace(options, sep="\t")), notes
    codec = encoding
    if codec is None:
        codec = chardet.detect(raw, include_encodings=ENCODINGS, max_bytes=MAX_BYTES)["encoding"]
    codec = codec or "utf-8"
    try:
        text = raw.decode(codec)
    except LookupError, UnicodeError, TypeError:
        remedy = f"{RESAVE}, or pass {ENCODING_CHOICES}."
        raise ValueError(f"it cannot be read with encoding={codec!r}. {remedy}") from None
    layout = Layout(text, keys, options)
    if encoding or raw.isascii() or codec.lower().startswith("utf"):
        return layout, []
    note = f"The file is not Unicode, so {codec.lower()} was assumed"
    try:
        for key in keys:
            layout.find_column(key)
    except ValueError as error:
        raise ValueError(f"{error} {note}. If that is wrong, pass {ENCODING_CHOICES}.") from None
    return layout, [f"{note}; encoding= changes it. The columns begin {layout.names[:20]}."]


def load_sheets(raw: bytes) -> dict[str, CalamineSheet]:
    """Return the non-empty sheets by name, the visible ones first."""
    size, sheets = len(raw), []
    try:
        if raw.startswith(b"PK"):
            size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(raw)).infolist())
        if size <= MAX_UNZIPPED_BYTES:
            book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
            order = sorted(
                book.sheets_metadata, key=lambda s: s.visible != SheetVisibleEnum.Visible
            )
            sheets = [book.get_sheet_by_name(s.name, load_merged_cells=False) for s in order]
    except Exception as error:  # a damaged workbook can fail in many ways
        raise ValueError(f"it is not a readable workbook ({error}). {RESAVE}.") from error
    check_size(size, MAX_UNZIPPED_BYTES)
    if not any(sheet.height for sheet in sheets):
        raise ValueError("the workbook is empty. Save or export it again.")
    return {sheet.name: sheet for sheet in sheets if sheet.height}


def read_workbook(raw: bytes, name: str | None, decimal: str) -> tuple[str, list[str]]:
    """Return the text of the sheet `name`, or of the first with a table of numbers, and notes."""

    def has_table(name: str) -> bool:
        rows = sheets[name].to_python(nrows=200)
        counts = [sum(str(value).lstrip("-")[:1].isdigit() for value in row) for row in rows]
        return max(counts) > 1 or sum(counts) > 4

    sheets, notes = load_sheets(raw), []
    names = list(sheets)
    if name is None:
        name = next(filter(has_table, names), names[0])
        notes = [f"Reading {name!r} of the sheets {names}; sheet= chooses another."]
    if name not in names:
        raise ValueError(f"no sheet called {name!r} holds data. Set sheet= to one of {names}.")
    return format_sheet(sheets[name], decimal), notes if len(names) > 1 else []


def format_sheet(sheet: CalamineSheet, decimal: str = "") -> str:
    """Return `sheet` as tab-separated text. With `decimal`, write numbers unambiguously in it."""

    def format_cell(value: object) -> str:
        if not isinstance(value, float):
            return " ".join(str(value).split())
        text = str(value).removesuffix(".0")
        if decimal and re.search(r"\.\d{3}$", text):
            text += "0"  # a stored 1.234 is not a thousand
        return text.replace(".", decimal or ".")

    height, width = sheet.total_height + 1, sheet.total_width + 1
    if height * width > MAX_CELLS:
        raise ValueError(
            f"sheet {sheet.name!r} has values as far as row {height:,} and column {width:,}, and "
            f"the limit is {MAX_CELLS:,} cells. Copy the table alone to a new workbook."
        )
    rows, output = sheet.to_python(skip_empty_area=False), io.StringIO()
    csv.writer(output, delimiter="\t").writerows(map(format_cell, row) for row in rows)
    return output.getvalue()
