"""Detect rows of totals, averages and other statistics, which are not observations."""

import re
from decimal import Decimal
from itertools import compress

import numpy as np

from gdlab.parsing.column import Column

MAX_FOOTER_ROWS, LONG_TABLE_ROWS = 12, 5000
SIGNIFICANCE = 1e-3  # a match that is less probable by chance needs no label
TOTAL = r"(sub-?)?(total[es]?|totaal|sum|suma|summe|somme|gesamt)|[合総小]?\s*計|[합총소]?\s*계"
# "Dim Sum" and "Somme" are names too, so they count only where their numbers are sums.
TOTAL_LABEL = re.compile(rf"(?!\w+ sum$|somme$)(\w+ )?({TOTAL}|points possible)[:. ]*", re.I)
AVERAGE = "average|avg|mean|median|mittelwert|moyenne|promedio|平均|평균"
AVERAGE_LABEL = re.compile(rf"(\w+ )?({AVERAGE})[:. ]*", re.I)
STATISTIC_LABELS = {  # each is evidence only for its own statistic
    "total": rf"{TOTAL}|({AVERAGE}) [a-z]+|mean|overall|durchschnitt",
    "count": "count",
    "min": r"min(imum)?|lowest|\w*(最[小低]|최[소저])\w*",
    "max": r"max(imum)?|highest|\w*(最[大高]|최[대고])\w*",
    "median": "median",
    "spread": "range|st?d|(st)?dev|deviation|var(iance)?|sem?",
}
# A label does not reliably tell a sum from a mean, so both count as "total".
STATISTIC_NAMES = ["total", "total", "count", "min", "max", "median", *["spread"] * 7]
MEAN, MIN, MAX, STD = 1, 3, 4, -3  # indices in STATISTIC_NAMES
RATING = re.compile(r"(very )?(good|poor|bad|high|low)|excellent|fair|(above|below) average", re.I)


def find_total_labels(column: Column, is_selected: bool) -> np.ndarray:
    """Return a mask of cells such as "Total" or "Class average". A category may be "Average"."""
    is_average = column.map_shapes(AVERAGE_LABEL.fullmatch)
    is_frequent = is_average.sum() > max(1, len(is_average) / 5)
    is_average &= not (is_selected or is_frequent or any(map(RATING.fullmatch, column.sample)))
    return np.asarray(column.map_shapes(TOTAL_LABEL.fullmatch) | is_average)


@np.errstate(all="ignore")
def find_summaries(values: np.ndarray, texts: np.ndarray, is_labelled: np.ndarray) -> np.ndarray:
    """Add the rows that summarise other `values` to `is_labelled`. `texts` has their lines."""
    rows, is_summary = np.flatnonzero(~np.isnan(values).all(axis=1)), is_labelled.copy()
    for order in rows, rows[::-1]:  # a summary may be below its rows or above them
        is_summary[order[find_subtotals(values.T.take(order, axis=1).T)]] = True  # column-major
        rest = order[~is_summary[order]]
        footer = find_footer(values.T.take(rest, axis=1).T, texts[rest[-MAX_FOOTER_ROWS:]])
        is_summary[rest[footer]] = True
    largest = np.nansum(abs(values), axis=1).argmax()  # in a sorted table, it may be anywhere
    is_summary[largest] |= is_sum(values[largest], np.delete(values, largest, axis=0))
    return is_summary


def compute_resolution(row: np.ndarray) -> np.ndarray:
    """Return the place value of each last nonzero digit: 0.01 for 3.25, and 100 for 1200."""
    decimals = (Decimal(f"{value:.12g}").normalize() for value in np.nan_to_num(row))
    return np.array([10.0 ** int(decimal.as_tuple().exponent) for decimal in decimals])


def estimate_probability(row: np.ndarray, body: np.ndarray) -> float:
    """Estimate how often an ordinary row of `body` would have the values of `row`."""
    extent = np.fmax(np.fmax.reduce(body), row) - np.fmin(np.fmin.reduce(body), row)
    frequency = ((body == row).all(axis=1).sum() - 1) / len(body)
    return float(max(np.prod(np.fmin(compute_resolution(row) / extent, 1)), frequency))


def match_sums(values: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Return whether each row of `values` equals `sums`, but for the rounding of their terms."""
    tolerance = 1e-4 * abs(sums) + 0.5 * (abs(values) > 100)
    return np.asarray((abs(values - sums) <= tolerance).all(axis=-1))


def is_sum(row: np.ndarray, body: np.ndarray) -> bool:
    """Return True if `row` is the sum of `body`, and that is unlikely to be a coincidence."""
    if len(body) < 2 or not match_sums(row, np.nansum(body, 0)) or (abs(row) <= abs(body)).any():
        return False
    # In 1,2 / 2,4 / 3,6 / 6,12 the second column follows the first, so it adds no evidence.
    is_collinear = len(row) == 1 or len(body) < 3 or (abs(np.corrcoef(body.T)) > 0.9).all()
    if len(body) > 4 or not is_collinear:
        return True
    is_proportional = np.allclose(body * row[0], body[:, :1] * row, rtol=0.01)
    columns = np.arange(len(row))[:, None] if is_proportional else [np.arange(len(row))]
    return all(estimate_probability(row[j], body[:, j]) < SIGNIFICANCE for j in columns)


def find_subtotals(values: np.ndarray) -> list[int]:
    """Return the rows that give the sum of the rows since the previous such row."""
    found, start, block = list[int](), 0, values
    while True:
        terms = np.where(np.isnan(block[:-1]), 0, block[:-1])
        is_match = match_sums(block[1:], terms.cumsum(axis=0))
        is_match &= (abs(block[1:]) > abs(terms)).all(axis=1)
        ends = (int(i) for i in np.flatnonzero(is_match) + 1 if is_sum(block[i], block[:i]))
        if not (end := next(ends, 0)):
            return found
        found.append(start + end)
        start += end + 1
        block = values[start : start + 10 * end + LONG_TABLE_ROWS]


def find_statistic_labels(text: str) -> dict[str, str]:
    matches = {
        name: re.search(rf"\b({STATISTIC_LABELS[name]})\b", text.lower())
        for name in STATISTIC_LABELS
    }
    return {name: match[0] for name, match in matches.items() if match}


def find_footer(values: np.ndarray, texts: np.ndarray) -> list[int]:
    """Return the last rows, whose lines are `texts`, that give statistics of the rows above."""
    offset = len(values) - len(texts)
    labels = [find_statistic_labels(text) for text in texts]
    if offset > LONG_TABLE_ROWS and not any(labels) and not may_have_footer(values, offset):
        return []
    for end in range(max(offset, 2), len(values)):
        body, found, probabilities = values[:end], list[int](), dict[str, float]()
        statistics = compute_statistics(body)
        for index, row in enumerate(values[end:], end):
            tolerance = 0.501 * compute_resolution(row).clip(max=1)
            is_match = np.isnan(row) | (abs(row - statistics) <= tolerance)
            names = list(compress(STATISTIC_NAMES, is_match.all(axis=1)))
            label = labels[index - offset]
            is_far = abs(row - statistics[MEAN]) > 3 * statistics[STD]
            is_count = "count" in names and len(row) > 1 and end > 3 and is_far.any()
            if is_count or (label.keys() & names and labels.count(label) == 1):
                probabilities["certain"] = 0
            elif names and names[0] != "spread" and end > 3:
                floor = 0 if names[0] == "total" else 0.03  # ordinary rows often have the minimum
                probabilities[names[0]] = max(estimate_probability(row, body), floor)
            elif not names and "certain" not in probabilities:
                break
            found += [index] if names else []
        else:
            if np.prod(list(probabilities.values())) < SIGNIFICANCE:
                return found
    return []


def may_have_footer(values: np.ndarray, offset: int) -> bool:
    """Return False if no row from `offset` on is near a statistic of the rows before it."""
    tail, statistics = values[offset:, None], compute_statistics(values[:offset])
    tolerance = 0.02 * (statistics[STD] + abs(statistics)) + 0.5 * (tail % 1 == 0)
    is_outside = (tail > statistics[MAX]) | (tail < statistics[MIN])
    return bool(
        (np.isnan(tail) | is_outside | (abs(tail - statistics) <= tolerance)).all(axis=2).any()
    )


def compute_statistics(body: np.ndarray) -> np.ndarray:
    """Return a row for each of STATISTIC_NAMES."""
    count, total, ordered = (~np.isnan(body)).sum(axis=0), np.nansum(body, 0), np.sort(body, 0)
    ranks = np.array([0 * count, count - 1, count // 2, (count - 1) // 2])
    low, high, *middle = np.take_along_axis(ordered, ranks, axis=0)
    variances = np.nansum((body - total / count) ** 2, 0) / [count, count - 1, count * (count - 1)]
    spreads = [high - low, *variances, *np.sqrt(variances)]
    return np.array([total, total / count, count, low, high, np.mean(middle, axis=0), *spreads])
