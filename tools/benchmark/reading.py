"""`read_xy` beside `pandas.read_csv`, on tables of increasing length."""

import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from gdlab.tables import read_xy
from tools.benchmark import make_random_data, measure_seconds, print_times


def generate_tables(row_count: int) -> Iterator[tuple[str, pd.DataFrame]]:
    features, y = make_random_data(row_count, 9)
    x, days = features[:, 0], np.datetime64("2000-01-01") + np.arange(row_count) % 5000
    prices = pd.Series(1000 * abs(y)).map("${:,.0f}".format)
    yield "2 columns, 4 decimals", pd.DataFrame({"x": x, "y": y}).round(4)
    yield "2 columns, 16 decimals", pd.DataFrame({"x": x, "y": y})
    yield "3 of 10 columns", pd.DataFrame(features).add_prefix("x").assign(y=y).round(4)
    mixed = {"day": days, "kind": np.where(x > 0, "new", "used"), "y": prices}
    yield "date, category, money", pd.DataFrame(mixed)
    times = pd.date_range("2020", periods=row_count, freq="611s")
    yield "distinct timestamps", pd.DataFrame({"time": times, "y": y})


def read_without_output(path: Path, features: list[str]) -> None:
    with contextlib.redirect_stdout(None):
        read_xy(path, "y", features)


def main() -> None:
    with TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        for row_count in (20_000, 200_000):
            for name, table in generate_tables(row_count):
                table.to_csv(path, index=False)
                features = list(table.columns[:-1][:2])
                ours, peer = measure_seconds(
                    partial(read_without_output, path, features), partial(pd.read_csv, path)
                )
                print_times(f"{row_count:,} rows, {name}", ours, "pandas.read_csv", peer)
