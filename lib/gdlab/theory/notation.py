"""How the course writes numbers and symbols, in sentences and on pictures alike."""

import math

SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def format_symbol(letter: str, index: int) -> str:
    """Return a letter with a subscript, such as θ₀."""
    return letter + str(index).translate(SUBSCRIPTS)


def format_number(value: float, digits: int = 4) -> str:
    """Return `value` to `digits` significant digits, in full where short: 115,300."""
    rounded = float(f"{value:.{digits}g}") + 0.0  # adding zero turns -0 into 0
    return f"{rounded:,.12g}" if 1e-4 <= abs(rounded) < 1e12 else f"{rounded:.{digits}g}"


def format_count(n: float) -> str:
    """Return a count such as 64,196 or 25 million."""
    if n < 1e7:
        return f"{n:,.0f}"
    if n >= 1e15:
        return f"{float(n):.2g}"
    rounded = float(f"{n:.2g}")
    power = min(int(math.log10(rounded)) // 3, 4)
    return f"{rounded / 1000**power:g} {['million', 'billion', 'trillion'][power - 2]}"


def pluralize_count(n: float, noun: str = "step") -> str:
    """Return a count with its noun: 1 step, 2 steps."""
    return f"{format_count(n)} {noun}{'' if n == 1 else 's'}"


def round_down(rate: float, digits: int = 2) -> float:
    """Round `rate` down to `digits` significant digits, so that a stable rate stays stable."""
    unit = 10.0 ** (math.floor(math.log10(rate)) + 1 - digits)
    return float(f"{math.floor(rate / unit + 1e-6) * unit:.{digits}g}")
