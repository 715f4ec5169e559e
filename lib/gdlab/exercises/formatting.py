"""Numbers as they are written in questions and hints."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from gdlab.theory import format_number


def round_floats(value: ArrayLike) -> np.ndarray:
    """Round away floating-point error, which differs between machines."""
    rounded: np.ndarray = np.asarray(value, dtype=float).round(9) + 0.0  # with no negative zero
    return rounded


def has_max_decimals(value: ArrayLike, decimals: int = 2) -> bool:
    """Return True if each number can be written exactly with `decimals` decimals."""
    return np.array_equal(round_floats(value), np.round(round_floats(value), decimals))


def format_decimal(value: SupportsFloat, decimals: int = 5) -> str:
    """Format `value` for a sentence, to at most `decimals` decimals: −1,250.5."""
    return _format_float(float(value), decimals)


@lru_cache(10_000)  # a class's homework repeats the same few numbers
def _format_float(value: float, decimals: int) -> str:
    return format_number(round_floats(value).round(decimals).item(), 12).replace("-", "−")


def format_vector(values: Iterable[SupportsFloat], decimals: int = 5) -> str:
    """Format as (1, −3)."""
    return f"({', '.join(format_decimal(value, decimals) for value in values)})"


def format_list(values: Iterable[Any], decimals: int = 5) -> str:
    """Format numbers or vectors as 1, −2 and 3."""
    *first, last = (
        format_vector(value, decimals) if np.ndim(value) else format_decimal(value, decimals)
        for value in values
    )
    return f"{', '.join(first)} and {last}"


def format_points(x: Iterable[float], y: Iterable[float]) -> str:
    """Format as (1, 3), (2, 6) and (3, 6)."""
    return format_list(zip(x, y, strict=True))


def format_terms(values: Iterable[float], letters: Sequence[str] = ("", "x", "x²")) -> str:
    """Format a sum with each coefficient before its letter: 4 − 0.5x, or 2 + x."""
    text = ""
    for value, letter in zip(values, letters, strict=False):
        magnitude = "" if letter and abs(value) == 1 else format_decimal(abs(value))
        text += f" {'−' if value < 0 else '+'} {magnitude}{letter}"
    return text[3:] if text.startswith(" + ") else f"−{text[3:]}"


def format_literal(value: np.ndarray) -> str:
    """Format a number or a list of them as Python source."""
    entries = ", ".join(f"{number + 0.0:.12g}" for number in value.flat)
    return f"[{entries}]" if value.ndim else entries
