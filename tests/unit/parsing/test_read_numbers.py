"""The numpy-only reader agrees with read_xy, and shapes preserve each cell's syntax."""

import random

import numpy as np
import pytest

from gdlab.parsing import Layout, ReadOptions, Table
from gdlab.parsing.cells import MISSING, parse_quantity
from gdlab.parsing.column import mask_digits
from gdlab.parsing.summary_rows import compute_statistics
from gdlab.tables import read_xy


def read_numbers(text, **options):
    return Table(Layout(text, [], ReadOptions(**options)), [0, 1]).read_numbers()


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("x\ty\n1,5\t50%\n2\t\n3\t7,5%\n", {}, [[1.5, 50], [3, 7.5]]),
        ("1\t$150\n2\t$150,000\n", {}, [[1, 150], [2, 150_000]]),
        ("1\t150,000\n2\t90,000\n", {"decimal": "."}, [[1, 150_000], [2, 90_000]]),
        ("\ufeffTitle\n\nx;y\n1;ask\n2;4\n3;5\n", {"errors": "drop"}, [[2, 4], [3, 5]]),
    ],
)
def test_numbers_and_notes_equal_those_of_read_xy(tmp_path, capsys, text, options, expected):
    values, notes = read_numbers(text, **options)
    assert values.tolist() == expected
    (tmp_path / "the table").write_text(text, encoding="utf-8")
    X, y = read_xy(tmp_path / "the table", 1, 0, **options)
    assert np.column_stack([X, y]).tolist() == expected
    assert notes == capsys.readouterr().out.splitlines()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t150,000\n2\t90,000\n", "line 1.*decimal="),
        ("x,y\n01.2024,1\n02.2024,2\n", "line 2.*date"),
        ("x,y\na,1\nb,2\n", "line 2.*another column"),
        ("x,y\n1,2\n3,5\n4,1\n8,8\n", r"skip_lines=\[5]"),
        ("n,y\n1,2\n3,-999\n4,1\n8,7\n", r"missing=\[-999]"),
        ("x,y\n1,2\n3,5,7\n", "line 3 has 3 fields"),
    ],
)
def test_ambiguous_or_unsupported_text_is_rejected(text, message):
    with pytest.raises(ValueError, match=message):
        read_numbers(text)


@pytest.mark.parametrize("title", ["", "Flats\n\n", "Year,2024\n"])
def test_columns_are_listed_with_their_kind(title):
    text = f"{title}town,sold,area,,price\nYork,2024-01-31,50 m²,,$9\nWick,2024-02-29,61 m²,,$7\n"
    layout = Layout(text, [], ReadOptions())
    assert layout.names == ["town", "sold", "area", "column 3", "price"]
    assert sorted(layout.numeric_positions) == [2, 4]


def test_masking_digits_preserves_the_syntax_of_a_cell():
    rng = random.Random(0)
    tokens = [*"0123459,.,.-+ e$€%()'", "000", "m", "kg", "Rs.", "#DIV/0!", "１"]
    for _ in range(5000):
        cell = "".join(rng.choices(tokens, k=rng.randint(1, 7))).strip()
        original, masked = parse_quantity(cell), parse_quantity(mask_digits(cell))
        assert bool(MISSING.fullmatch(cell)) == bool(MISSING.fullmatch(mask_digits(cell))), cell
        if original.marks and not original.unit[-1:].isdigit() or masked.marks:
            assert original._replace(digits="") == masked._replace(digits=""), cell


@pytest.mark.parametrize("row_count", [15, 40, 501])
def test_statistics_agree_with_numpy(row_count):
    rng = np.random.default_rng(row_count)
    values = rng.normal(1e6, 3, (row_count, 2))
    values[2:][rng.random((row_count - 2, 2)) < 0.1] = np.nan
    functions = [np.nansum, np.nanmean, None, np.nanmin, np.nanmax, np.nanmedian]
    for function, statistic in zip(functions, compute_statistics(values), strict=False):
        expected = function(values, axis=0) if function else np.isfinite(values).sum(axis=0)
        np.testing.assert_allclose(statistic, expected, rtol=1e-9)
    np.testing.assert_allclose(compute_statistics(values)[-3], np.nanstd(values, axis=0))
