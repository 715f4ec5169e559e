"""The syntax of one cell: a number with an optional unit, a missing value, or text."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

# In any language, such as #DIV/0! and #ДЕЛ/0!, with the translations of #N/A that have no slash.
SPREADSHEET_ERROR = r"#+|#[¡¿]?[\w/.]+[!?]|#\w/\w|#nv|#yok|#hiányzik|#není_k_dispozici|err:\d{3}"
MISSING = re.compile(rf"[-–—*.?_…:]*|na|n/a|n\.a\.|nan|null|none|<na>|{SPREADSHEET_ERROR}", re.I)
# Full-width forms, dashes, narrow spaces, and the Swiss thousands mark.
TO_ASCII = str.maketrans(
    "−–－＋．，％＄￥￦０１２３４５６７８９\xa0\u202f\u2009’", "---+.,%$¥₩0123456789   '"
)
CURRENCY_SIGN = r"[$€£¥₩₹₽₺₱฿₫]"
CURRENCY = rf"(?:[A-Z]{{0,2}}(?:{CURRENCY_SIGN}|\\)|Rs\.?|USD|EUR|GBP|JPY|KRW|INR|CHF)"
UNIT_START = rf"(?!(?:st|nd|rd|th)$)(?:[^\W\d_]|{CURRENCY_SIGN}|[%‰°℃℉㌀-㏿/])"
UNIT = rf"{UNIT_START}(?:[^\W\d_]|[ ./°%]){{0,14}}(?:(?<!Q)[23])?"  # m2 is a unit; Q2, a quarter
DIGITS = r"[+-]?[.,]?\d(?:[\d.,' ]*\d)?(?:[.,](?! ))?(?:[eE][+-]?\d+)?"
QUANTITY = re.compile(rf" *([+-]?)(?:({CURRENCY}|%) *)?({DIGITS}) *+({UNIT})? *")
# Accounting formats write -$300 as ($300) and $0 as "$ -". Without a currency, (3) may be a note.
ACCOUNTING_NEGATIVE = rf"(\({CURRENCY} *|{CURRENCY} *\()\d[\d.,]*\)|\(\d[\d.,]* ?{CURRENCY}\)"
ACCOUNTING_ZERO = rf"({CURRENCY}) *-|- *({CURRENCY})"
# With the decimal mark D. The other mark, G, only groups digits, even those of zero: 0G000.
NUMBER = r"[+-]?(?=[D]?\d)(\d*|0[G]000|[1-9]\d?\d?([G]\d\d)*([G' ]\d{3})+)([D]\d*)?([eE][+-]?\d+)?"
NUMBERS = {mark: NUMBER.replace("D", mark).replace("G", group) for mark, group in (".,", ",.")}
# Dates that are also valid numbers: 20200131, 202001, 2020.01 and 01.2020.
YEAR, MONTH = r"((?:19|20)\d\d)", r"(0[1-9]|1[0-2])"
NUMERIC_DATE = re.compile(rf"{YEAR}{MONTH}([0-3]\d)?|{YEAR}\.{MONTH}|(0?[1-9]|1[0-2])\.{YEAR}")


class Quantity(NamedTuple):
    """The parts of a numeric cell. For -$1,200: both marks, "$", -1, "1,200" and slice(2, 7)."""

    marks: str = ""  # the decimal marks under which the cell is a number; none for text
    unit: str = ""
    sign: int = 1
    digits: str = ""
    span: slice = slice(0)


@lru_cache(maxsize=4096)
def parse_quantity(cell: str) -> Quantity:
    cell = cell.translate(TO_ASCII)
    if zero := re.fullmatch(ACCOUNTING_ZERO, cell):
        return Quantity(".,", zero[1] or zero[2])
    if is_negative := re.fullmatch(ACCOUNTING_NEGATIVE, cell):
        cell = cell.replace("(", " ").replace(")", " ")
    if not (match := QUANTITY.fullmatch(cell)):
        return Quantity()
    sign, prefix, digits, suffix = match.groups("")
    marks = "".join(mark for mark in ".," if re.fullmatch(NUMBERS[mark], sign + digits))
    factor = -1 if is_negative or sign == "-" else 1
    return Quantity(marks, f"{prefix} {suffix}".strip(), factor, digits, slice(*match.span(3)))


def is_number(cell: str) -> bool:
    """Return True if `cell` is a number, with or without a unit."""
    return bool(parse_quantity(cell).marks)


def is_plain_number(cell: str) -> bool:
    return is_number(cell) and not parse_quantity(cell).unit


def is_text(cell: str) -> bool:
    return not MISSING.fullmatch(cell) and not is_number(cell)


def normalize_name(name: str) -> str:
    """Remove case, extra spaces, and the # that numpy writes before a header."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removeprefix("# ")
