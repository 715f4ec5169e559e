"""Axis limits, tick values and tick labels."""

import numpy as np
from numpy.typing import ArrayLike

from gdlab.theory import format_number

type Limits = tuple[float, float]


def compute_limits(*values: ArrayLike, margin: float = 0.06) -> Limits:
    """Return axis limits that contain `values`, padded by `margin` times their range."""
    combined = np.concatenate([np.ravel(value) for value in values])
    low, high = float(combined.min()), float(combined.max())
    padding = margin * (high - low if high - low > 1e-12 * abs(high) else abs(high) or 1)
    return low - padding, high + padding


def compute_ticks(low: float, high: float, max_intervals: int = 5) -> np.ndarray:
    """Return evenly spaced values in [low, high], at 1, 2 or 5 times a power of ten."""
    if not high > low:
        return np.array([low])
    unit = 10 ** np.floor(np.log10((high - low) / max_intervals))
    spacing = unit * next((k for k in (1, 2, 5) if unit * k * max_intervals >= high - low), 10)
    first, last = np.ceil(low / spacing), np.floor(high / spacing)
    return np.asarray(spacing * (first + np.arange(last - first + 1)) + 0.0)  # -0 becomes 0


def format_ticks(values: np.ndarray, max_length: int = 7) -> list[str]:
    """Return labels in one notation: positional, unless scientific shortens over-long ones."""
    positional = [format_number(value, 12) for value in values]
    if all(abs(values) < 1e4):
        positional = [label.replace(",", "") for label in positional]  # they may be years
    scientific = [
        np.format_float_scientific(value, 11, trim="-", exp_digits=1) if value else "0"
        for value in values
    ]
    scientific = [label.replace("+", "").replace(".e", "e") for label in scientific]
    length, short_length = (max(map(len, each), default=0) for each in (positional, scientific))
    is_long = length > max(max_length, short_length + 1) or "e" in "".join(positional)
    return [label.replace("-", "−") for label in (scientific if is_long else positional)]
