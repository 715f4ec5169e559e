"""Convert dates to decimal years: noon on 2 July 2023 is 2023.5."""

import re
from datetime import date

import numpy as np
import pandas as pd

from gdlab.parsing import NUMERIC_DATE, Column

TIME = r"[ T,]+(\d\d?:\d\d[\d:.]*(?: ?[ap]m)?(?: ?(?:z|utc|[+-]\d\d:?\d\d))?)"
MONTH = r"jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
MONTH += r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)(?:[a-z]{0,3}day)?,? )?"
PART, DELIMITER = rf"(\d{{1,4}}|{MONTH})", r"(?:[-/.,年月년월] ?| )"
DAY = rf"{PART}{DELIMITER}{PART}(?:{DELIMITER}(\d{{1,4}}))?[.月日월일]?"
DATE = re.compile(rf"{WEEKDAY}{DAY}(?:{TIME})?", re.I | re.A)
COMPACT_TIMESTAMP = re.compile(r"(\d{4})(\d\d)(\d\d)T(\d{4}(?:\d\d)?(?:Z|[+-]\d{4})?)", re.A)
FORMATS = {
    "ymd": ["%Y %m %d", "%y %m %d", "%Y %m", "%Y %b %d", "%Y %b"],
    "dmy": ["%d %m %Y", "%d %m %y", "%m %Y", "%d %b %Y", "%d %b %y", "%b %Y"],
    "mdy": ["%m %d %Y", "%m %d %y", "%b %d %Y", "%b %d %y", "%m %Y", "%b %Y"],
    "my": ["%b %y"],
}


def split_date(cell: str) -> tuple[str, str]:
    """Split 3-June-2024 10:00 into ("3 Jun 2024", "10:00"). Return ("", "") for a non-date."""
    if match := NUMERIC_DATE.fullmatch(cell):
        return " ".join(filter(None, match.groups())), ""
    if not (match := DATE.fullmatch(cell) or COMPACT_TIMESTAMP.fullmatch(cell)):
        return "", ""
    *parts, time = match.groups("")
    # Two parts need a year, as in 2024-01 or Jan-24, and must not be a number such as 2020.5.
    has_year = re.search(r"(19|20)\d\d|^\D{3}-\d\d$", cell)
    if not parts[2] and (not has_year or re.fullmatch(r"\d+[., ]\d+\.?", cell)):
        return "", ""
    return " ".join(part if part.isdigit() else part[:3] for part in parts if part), time


def contains_dates(column: Column) -> bool:
    dates = [cell for cell in column.sample if split_date(cell)[0]]
    if all(map(NUMERIC_DATE.fullmatch, dates)):
        return column.has_numeric_dates()
    return bool(column.options.dates) and len(dates) >= len(column.sample) / 2


def parse_dates(column: Column) -> np.ndarray:
    """Return a decimal year for each cell: NaN where it is missing or dropped."""
    days, times = np.array([split_date(text) for text in column.texts], object).T
    order, dates, indices = column.options.dates, column.texts[days != ""], column.indices
    are_seasons = all(map(is_season, dates))
    if are_seasons and order != "season" and all(1 <= int(cell[5:]) <= 12 for cell in dates):
        problem = 'could be a season of two years or a month. Pass dates="season" or dates="ymd".'
        column.reject((days != "")[indices] & (order != "ymd"), problem)
        are_seasons = False
    if are_seasons:
        years = np.array([float(day[:4] or "nan") for day in days])[indices]
    else:
        times = pd.to_datetime("1970-01-01 " + times, format="mixed", utc=True, errors="coerce")
        fractions = (times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
        years = parse_days(column, days, fractions.to_numpy())
    is_invalid = column.is_present & np.isnan(years)
    remedy = "Check dates=, or pass dates=False if the column holds numbers or categories."
    column.reject(is_invalid & np.isnan(years).all(), f"is not a valid date. {remedy}")
    column.reject_or_drop(is_invalid, "is not a date in the form of the others", remedy)
    meaning = "seasons, each as its first year," if are_seasons else "dates, in decimal years"
    extent = f"from {np.nanmin(years):.2f} to {np.nanmax(years):.2f}"
    column.notes.append(f"Read {column.name!r} as {meaning} {extent}.")
    return np.asarray(years)


def is_season(cell: str) -> bool:
    """Return True for two consecutive years, such as 2003-04 or 2003/2004."""
    match = re.fullmatch(r"(\d{4})[-/](\d\d|\d{4})", cell)
    return bool(match and str(int(match[1]) + 1).endswith(match[2]))


def parse_days(column: Column, days: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Convert the `days` and `fractions` of the column's texts, in the format that fits most."""
    options, (day_indices, distinct) = column.options, pd.factorize(days)
    indices, sample = day_indices[column.indices], distinct[:: len(distinct) // 50 + 1]
    readings = {}
    for order, formats in FORMATS.items():
        for each in formats:
            is_allowed = options.dates in (True, "season", order) or each.startswith("%Y")
            if is_allowed and pd.to_datetime(sample, format=each, errors="coerce").notna().any():
                readings[order, each] = pd.to_datetime(distinct, format=each, errors="coerce")
    if not readings:
        return np.full(len(indices), np.nan)
    max_count = max(reading.notna().sum() for reading in readings.values())
    tied = {key: reading for key, reading in readings.items() if reading.notna().sum() == max_count}
    (order, date_format), best = next(iter(tied.items()))
    is_valid, problem = best.notna(), 'could end in a day or a year. If a year, pass dates="my".'
    if order == "my" != options.dates and all("01" <= d[-2:] <= "31" for d in distinct[is_valid]):
        column.reject(is_valid[indices], problem)
    differs = np.any([is_valid & other.notna() & (other != best) for other in tied.values()], 0)
    choices = " or ".join(f'dates="{order}"' for order, _ in tied)
    column.reject(differs[indices], f"could be more than one date. Give its order: {choices}.")
    dates = best[day_indices]
    years = dates.year + (dates.day_of_year - 1 + fractions) / (365 + dates.is_leap_year)
    years = years.to_numpy()[column.indices]
    if "%y" in date_format and options.first_year:
        years = options.first_year + (years - options.first_year) % 100
    elif "%y" in date_format:  # pandas reads two digits as 1969 to 2068
        problem = "has a year of two digits, which could be in the past or in the future."
        remedy = "Pass the earliest year in the column as first_year=, or write four digits."
        column.reject(years >= date.today().year + 2, f"{problem} {remedy}")
    return np.asarray(years)
