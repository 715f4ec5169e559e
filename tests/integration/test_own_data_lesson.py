"""Lesson 9 fits another file when only its settings cell is edited."""

import re

import nbformat
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from paths import ROOT
from tools.lessons.refresh import execute

pytestmark = pytest.mark.slow

LESSON = ROOT / "notebooks" / "09_your_own_data.ipynb"


def get_output_text(notebook):
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    warnings = [output.text for output in outputs if output.get("name") == "stderr"]
    assert all("missing from font" in text for text in warnings)  # Japanese fonts are optional
    return "\n".join(output.get("text") or output.data["text/plain"] for output in outputs)


def run_lesson(directory, include_examples=False, **settings):
    """Run the lesson in `directory` with `settings` assigned, and return its output text."""
    notebook = nbformat.read(LESSON, 4)
    (cell,) = [cell for cell in notebook.cells if cell.source.startswith("path = ")]
    for name, value in settings.items():
        cell.source, count = re.subn(rf"(?m)^{name} = .*", f"{name} = {value!r}", cell.source)
        assert count == 1
    if not include_examples:  # the second half does not use the file
        headings = [cell.source.partition("\n")[0] for cell in notebook.cells]
        del notebook.cells[headings.index("## Three patterns to know") :]
    text = get_output_text(execute(notebook, directory))
    assert "Converged." in text and not re.search(r"\b(nan|inf)\b", text)
    return text


def parse_row(text, header, name):
    """Return the numbers in the row `name` of the table that follows `header`."""
    row = re.search(rf"(?m)^(.*)   {re.escape(name)}$", text.partition(header)[2])[1]
    return [float(number.replace(",", "")) for number in row.split()]


def parse_coefficient(text, name):
    return parse_row(text, "per SD\n", name)[0]


def parse_interval(text, name):
    return parse_row(text, "95% intervals", name)


def test_short_file_without_a_header_skips_the_test_and_the_intervals(tmp_path):
    rows = [(2019, 310), (2020, 335), (2021, 348), (2022, 381), (2023, 395)]
    (tmp_path / "rent.txt").write_text("".join(f"{year};{rent}\n" for year, rent in rows))
    text = run_lesson(tmp_path, path="rent.txt", target=1, features=0)
    slope, intercept = np.polyfit(*np.transpose(rows), 1)
    assert parse_coefficient(text, "column 0") == pytest.approx(slope, rel=1e-3)
    assert parse_coefficient(text, "(intercept)") == pytest.approx(intercept, rel=1e-3)
    assert "untested" in text and "test:" not in text and "No intervals" in text


def test_bootstrap_interval_matches_the_standard_error(tmp_path):
    rng = np.random.default_rng(0)
    area = rng.uniform(30, 120, 400)
    rent = 200 + 9 * area + rng.normal(0, 150, 400)
    pd.DataFrame({"area": area, "rent": rent}).round(1).to_csv(tmp_path / "rent.csv", index=False)
    text = run_lesson(tmp_path, path="rent.csv", target="rent", features=["area"])
    fit = stats.linregress(area, rent)
    expected = [fit.slope - 1.96 * fit.stderr, fit.slope + 1.96 * fit.stderr]
    assert parse_interval(text, "area") == pytest.approx(expected, abs=0.4 * fit.stderr)


def test_large_file_with_extreme_scales_and_markup_in_names(tmp_path):
    rng, m = np.random.default_rng(0), 20_000
    slopes = {"$a_b^$": 2e-9, "_tiny": -3e9, "<b>": 0.5, "year": 0.1}
    columns = [1e9 * rng.normal(size=m), 1e-9 * rng.normal(size=m), rng.normal(size=m)]
    table = pd.DataFrame(dict(zip(slopes, [*columns, rng.integers(1990, 2025, m)], strict=True)))
    target = "price ($) in $"
    table[target] = table @ pd.Series(slopes) + rng.normal(0, 0.01, m)
    table.insert(0, "site", 0.1)
    table.to_csv(tmp_path / "big.csv", index=False)
    text = run_lesson(
        tmp_path, include_examples=True, path="big.csv", target=target, features=["site", *slopes]
    )
    assert "Not using site" in text and "test: R² 1.000" in text
    for name, slope in slopes.items():
        assert parse_coefficient(text, name) == pytest.approx(slope, rel=1e-3)
        assert parse_interval(text, name) == pytest.approx([slope, slope], rel=1e-3)

    saved_text = get_output_text(nbformat.read(LESSON, 4))
    first_example = "Read 'date'"
    assert text[text.index(first_example) :] == saved_text[saved_text.index(first_example) :]


@pytest.mark.parametrize("m", [7, 12])
def test_small_file_with_units_dates_and_a_rare_category(tmp_path, m):
    rng = np.random.default_rng(m)
    area, months = rng.integers(30, 120, m), np.arange(1, m + 1)
    towns = ["Leeds", "York"] * (m // 2) + ["York"] * (m % 2)
    towns[0] = "Wick"  # a level that the training set or a resample may lack
    price = 115_300 * area + rng.integers(0, 90_000, m)
    price[4] += 3_000_000
    rows = [
        f'{town},{month:02}.2023,{size} m²,"£{amount:,}"'
        for town, month, size, amount in zip(towns, months, area, price, strict=True)
    ]
    lines = ["My flats", "", "town,sold,area,price", "York,-,50 m²,", "", *rows]
    (tmp_path / "flats.csv").write_text("\n".join(lines), encoding="utf-8")
    text = run_lesson(tmp_path, path="flats.csv", target="price", features=["area", "sold", "town"])

    years = (pd.to_datetime([f"2023-{month:02}" for month in months]).day_of_year - 1) / 365
    X = np.column_stack([area, years, pd.get_dummies(towns, drop_first=True), np.ones(m)])
    theta = np.linalg.lstsq(X, price)[0]
    for name, expected in zip(["area", "sold", "town_Wick", "town_York"], theta, strict=False):
        assert parse_coefficient(text, name) == pytest.approx(expected, rel=1e-3)
    absolute_residuals = abs(X @ theta - price)
    line_number = int(re.search(r"line (\d+): price is", text)[1])
    assert absolute_residuals[line_number - 6] == pytest.approx(absolute_residuals.max())
    assert f"{m} points of price" in text and f"{m} residuals" in text
    assert "e+0" not in text.partition("points of")[0]


def test_japanese_workbook_with_an_exact_fit(tmp_path):
    area = np.arange(20.0, 32)
    pd.DataFrame({"面積": area, "家賃": 3000 * area + 500}).to_excel(tmp_path / "部屋.xlsx")
    text = run_lesson(tmp_path, path="部屋.xlsx", target="家賃", features=["面積"])
    assert parse_coefficient(text, "面積") == pytest.approx(3000)
    assert parse_interval(text, "面積") == pytest.approx([3000, 3000])
    assert "points of 家賃 against 面積" in text
