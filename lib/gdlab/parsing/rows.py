"""Split text into rows and cells, and detect its field separator."""

import csv
import json
import re
from itertools import islice

from gdlab.parsing.cells import is_number, is_text

COMMENT = re.compile(r'\s*"?#(\s|[^\d/!?]*$)')  # not #1, #cats or #N/A before numbers


def decode_unicode(raw: bytes) -> str:
    """Decode UTF-8, UTF-16 or UTF-32. Raise ValueError for any other encoding."""
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeError:
        raise ValueError("it is not Unicode text. Save it as CSV UTF-8.") from None


def split_lines(text: str, sep: str | None) -> tuple[list[str], str]:
    """Return the lines, with each multiline row joined onto its first line, and the separator."""
    text = text.removeprefix("\ufeff").replace("\0", "\ufffd")  # pandas would end a cell at NUL
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = [*text.split("\n"), ""]
    if (sep := sep or detect_separator(lines)) == " ":
        lines = [line.replace("\t", "  ").strip() for line in lines]
    has_open_quote = re.search(rf'(?m)"(?<![^{sep}\s]")(?:[^"\n]++|"")*+$', text)
    if not has_open_quote and max(map(len, lines)) < csv.field_size_limit():
        return lines, sep
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=sep, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            if (end := reader.line_num) > start + 1:
                if end == len(lines) or contains_rows(cells, sep):
                    raise csv.Error
                lines[start:end] = [" ".join(lines[start:end])] + [""] * (end - start - 1)
            start = end
    except csv.Error:
        problem = 'has a quotation mark (") that runs on over other rows, or too long a cell'
        raise ValueError(f"line {start + 1} {problem}. Correct it.") from None
    return lines, sep


def contains_rows(cells: list[str], sep: str) -> bool:
    """Return True if a multiline cell holds rows of the table, and not a note."""
    text = sep.join(cell for cell in cells if "\n" in cell and cell.count(sep) >= len(cells) - 1)
    values = [part for part in re.split(f"[{sep}\n]", text) if not is_text(part.strip())]
    return len(values) > 1 and any(map(is_number, values))


def split_row(line: str, sep: str) -> list[str]:
    """Return the stripped cells of one line."""
    cells = next(csv.reader([line], delimiter=sep, skipinitialspace=True))
    return [cell.strip() for cell in cells] or [""]


def get_cell(cells: list[str], position: int) -> str:
    return cells[position] if position < len(cells) else ""


def detect_separator(lines: list[str]) -> str:
    """Return the first separator that splits most `lines` into fields with numbers."""
    data = (line[:1000] for line in lines if line.strip() and not COMMENT.match(line))
    sample, counts = list(islice(data, 100)), {}
    # A comma also splits "1,5 2,5" into numbers, so it precedes the space only if it joins text.
    tokens = re.sub(r'".*?"', "", "\n".join(sample)).split()
    has_commas = any(each.endswith(",") or ("," in each and is_text(each)) for each in tokens)
    for sep in "\t;|, " if has_commas else "\t;| ,":
        rows = [split_row(line, sep) for line in sample]
        counts[sep] = sum(len(cells) > 1 and any(map(is_number, cells)) for cells in rows)
    fallback = max("\t;|,", key="".join(sample).count)
    return next((sep for sep in counts if counts[sep] > max(counts.values()) / 2), fallback)
