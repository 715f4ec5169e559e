"""Convert a learner's value to arrays, after checking its type, depth and size."""

import math
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

MAX_ENTRIES = 200_000
MAX_DEPTH = 5
CONVERSION_ERRORS = (TypeError, ValueError, OverflowError, RuntimeError)
RELATIVE_TOLERANCE = 2e-6  # accepts float32, finite differences and a 1e-8 guard in a divisor


def collect_leaves(value: object, max_entries: int = MAX_ENTRIES) -> list[Any] | None:
    """Return the scalars and arrays nested in `value`, or None if it is too large or too deep.

    numpy would never finish converting a list that contains itself, or an indexer like `np.r_`.
    """
    level: list[Any] = [value]
    leaves, entry_count = [], 0
    for _ in range(MAX_DEPTH):
        children: list[Any] = []
        for item in level:
            if isinstance(item, np.ndarray) and item.dtype == object:
                item = item.flat[: max_entries + 1].tolist()
            elif isinstance(item, Mapping):
                item = list(item.values())
            elif isinstance(item, range):
                item = list(item[: max_entries + 1])
            if isinstance(item, list | tuple | deque):
                entry_count += len(item)
                children += item if entry_count <= max_entries else []
            elif isinstance(shape := getattr(item, "shape", None), tuple):
                entry_count += math.prod(shape) if shape else 0
                leaves.append(item)
            elif hasattr(item, "__getitem__") and not isinstance(item, str):
                return None
            else:
                leaves.append(item)
            if entry_count > max_entries:
                return None
        if not children:
            return leaves
        level = children
    return None


def is_real(leaf: object) -> bool:
    if isinstance(leaf, np.ndarray | np.generic):
        return leaf.dtype.kind in "biuf"
    return hasattr(leaf, "__float__") or hasattr(leaf, "__array__")


def to_arrays(value: object) -> list[np.ndarray] | None:
    """Return `value` as one float array, or one for each part if ragged. None if not numbers."""
    leaves = collect_leaves(value)
    if leaves is None or not all(map(is_real, leaves)):
        return None
    with suppress(*CONVERSION_ERRORS):
        return [np.array(value, dtype=float)]
    with suppress(*CONVERSION_ERRORS):
        if isinstance(value, tuple | list):
            return [np.array(part, dtype=float) for part in value]
    return None


def to_array(value: object) -> np.ndarray | None:
    """Return `value` as one float array, or None if it is ragged or not numbers."""
    parts = to_arrays(value)
    return parts[0] if parts and len(parts) == 1 else None


def is_close(value: object, expected: np.ndarray, tolerance: float = RELATIVE_TOLERANCE) -> bool:
    """Return True if `value` has the shape of `expected`, and its entries to `tolerance`."""
    array = to_array(value)
    is_comparable = array is not None and array.shape == np.shape(expected)
    return is_comparable and np.allclose(np.asarray(array), expected, tolerance)


def describe_value(value: object) -> str:
    """Return a phrase about `value`, to follow its name in a sentence."""
    if value is None:
        return "is `None`"
    if isinstance(value, int | float | np.number):
        return f"is the single number {format_value(value)}"
    if isinstance(shape := getattr(value, "shape", None), tuple):
        return f"has shape {shape}"
    if isinstance(value, list | tuple):
        return f"is a {type(value).__name__} of length {len(value)}"
    return "is a function" if callable(value) else f"is of type `{type(value).__name__}`"


def format_value(value: object) -> str:
    """Return `value` on one line of limited length."""
    if isinstance(value, float | np.floating):
        return f"{value:.7g}"
    options = np.printoptions(precision=6, suppress=True, threshold=60, legacy="1.25")
    with options, suppress(ValueError):  # Python refuses to print a huge integer
        if collect_leaves(value, 5000) is not None:
            return " ".join(str(value).split())[:600]
    return f"a very large or deeply nested `{type(value).__name__}`"
