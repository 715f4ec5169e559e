"""Read a class roster: a list of names, or a table with a header and more columns."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

MAX_LEARNERS, MAX_NAME_LENGTH, MAX_ROSTER_BYTES = 1000, 200, 10_000_000
MAX_HEADER_INDEX = 10  # title rows may stand above the header
# Patterns of column headers, in lower case with only their letters and digits.
FULL_NAME = r"(full|student|learner|display)?names?|students?|learners?|氏名|名前|이름|성명|姓名"
FIRST_NAME = r"(first|given|fore)names?|first|vorname|prénom|nombre"
LAST_NAME = r"(last|family|sur)name|last|nachname|nom|apellidos?"
ID_HEADERS = [  # in order of preference
    r"(student|learner)?(id|idnumber)|student(number|no)|matrikelnummer|学籍番号|학번",
    r"sis(user|login)id|sid|user(name|id)|login|netid",
    r"e?mail(address)?",
]


class RosterEntry(NamedTuple):
    name: str  # a second "Ana" becomes "Ana (2)" unless their ids differ
    id: str
    aliases: list[str]  # the name as written, and the values of all id columns


def read_roster(
    path: Path, name_columns: Sequence[str] = (), id_column: str | None = None
) -> list[RosterEntry]:
    """Return the learners in the text table or workbook at `path`, in order.

    A column is a header or a position from 0. The values of several `name_columns` are joined.
    Raise ValueError if the file cannot be read or it is unclear which column holds the names.
    """
    from gdlab.tables import read_cells  # loads pandas

    rows = read_cells(path, max_bytes=MAX_ROSTER_BYTES)
    if not rows or rows[0][0].startswith("{\\rtf"):  # TextEdit saves RTF by default
        raise ValueError(f"{path} has no names as plain text. Save it as CSV UTF-8 or .xlsx.")
    requested = [column for column in (*name_columns, id_column) if column and not column.isdigit()]
    patterns = [FULL_NAME, FIRST_NAME, LAST_NAME, *ID_HEADERS]
    pattern = "|".join([*patterns, *map(normalize_header, requested)])
    candidates = enumerate(rows[:MAX_HEADER_INDEX])
    header_index = next((index for index, row in candidates if find_columns(row, pattern)), -1)
    header = rows[header_index] if header_index >= 0 else []
    first_row, rows = header or rows[0], rows[header_index + 1 :]

    name_indices = [get_column_index(column, header, first_row) for column in name_columns]
    name_indices = name_indices or find_name_columns(header)
    if not name_indices and len(first_row) == 1:
        name_indices = [0]
    elif not name_indices and not header and is_name_list(path, rows):
        name_indices, rows = [0], [[", ".join(filter(None, row))] for row in rows]
    elif not name_indices:
        raise ValueError(
            f"{path}: which column holds the names? Give --name-column with its header or its "
            f"position, and repeat it for a name in two columns: {describe_columns(first_row)}."
        )
    id_indices = [get_column_index(id_column, header, first_row)] if id_column else []
    id_indices += [index for each in ID_HEADERS for index in find_columns(header, each)]

    entries, counts = [], Counter[tuple[str, str]]()
    for row in rows:
        ids = [row[index] for index in id_indices if row[index]]
        name = " ".join(word for index in name_indices for word in row[index].split())
        name, learner_id = name or "".join(ids[:1]), "".join(ids[:1])
        # Canvas adds a row "Points Possible".
        if normalize_header(name) not in ("", "pointspossible") and row != header:
            counts[name, learner_id] += 1
            count = counts[name, learner_id]
            label = name if count == 1 else f"{name} ({count})"
            if count == 1 or not learner_id:
                entries.append(RosterEntry(label, learner_id, [name, *ids]))
    if not 0 < len(entries) <= MAX_LEARNERS:
        raise ValueError(f"{path} has {len(entries):,} names. Give from 1 to {MAX_LEARNERS:,}.")
    if max(len(entry.name) for entry in entries) > MAX_NAME_LENGTH:
        raise ValueError(f"{path} has a name of over {MAX_NAME_LENGTH} characters. Shorten it.")
    return entries


def normalize_header(text: str) -> str:
    return re.sub(r"[\W_]", "", text.casefold())


def find_columns(header: list[str], pattern: str) -> list[int]:
    return [
        i for i, text in enumerate(header) if text and re.fullmatch(pattern, normalize_header(text))
    ]


def find_name_columns(header: list[str]) -> list[int]:
    """Return the column of full names, or those of first and last names. Empty if ambiguous."""
    full, first, last = (find_columns(header, each) for each in (FULL_NAME, FIRST_NAME, LAST_NAME))
    if len(first) == len(last) == 1:
        return first + last
    return first + full + last if len(full) < 2 and len(first + last) < 2 else []


def is_name_list(path: Path, rows: list[list[str]]) -> bool:
    """Return True for a text file with lines such as `Lee, Ann`."""
    has_ids = any(re.search(r"[\d@]", cell) for row in rows for cell in row)
    return path.suffix.lower() == ".txt" and len(rows[0]) == 2 and not has_ids


def get_column_index(column: str, header: list[str], first_row: list[str]) -> int:
    if column.isdecimal() and int(column) < len(first_row):
        return int(column)
    if len(indices := find_columns(header, normalize_header(column))) != 1:
        raise ValueError(
            f"{column!r} is not one column of the roster: {describe_columns(first_row)}."
        )
    return indices[0]


def describe_columns(row: list[str]) -> str:
    return ", ".join(f"{index} is {text[:30]!r}" for index, text in enumerate(row[:12]))
