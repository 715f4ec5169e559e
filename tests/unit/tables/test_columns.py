"""Units, dates, categories and codes for missing values become the right numbers, or an error."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from gdlab import datasets
from gdlab.parsing import Column, ReadOptions, parse_numbers
from gdlab.tables import read_xy


@pytest.fixture
def read(tmp_path):
    """The features that these cells give."""

    def read(cells, sep=",", **options):
        table = pd.DataFrame({"x": cells, "y": np.sin(np.arange(len(cells))).round(5)})
        table.to_csv(
            tmp_path / "t.csv", sep=sep, index=False, decimal=options.get("decimal") or "."
        )
        return read_xy(tmp_path / "t.csv", "y", "x", **options)[0]

    return read


def to_decimal_year(timestamp):
    start, end = datetime(timestamp.year, 1, 1), datetime(timestamp.year + 1, 1, 1)
    return timestamp.year + (timestamp - start) / (end - start)


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["$1,200", "$950", "-$30", "$-4"], [1200, 950, -30, -4], "$"),
        (["($300)", "$450", "($1,020.50)"], [-300, 450, -1020.5], "$"),
        ([" $ -   ", " $ 1,200.00 ", " $ (300.00)"], [0, 1200, -300], "$"),
        (["- €", "12,5 €", "(3 €)"], [0, 12.5, -3], "€"),
        (["%12,5", "%7", "-%3,5"], [12.5, 7, -3.5], "%"),
        (["(£ 7)", "(£12)"], [-7, -12], "£"),
        (["£1,200.50", "£ 7", "0"], [1200.5, 7, 0], "£"),
        (["1 200 €", "950,5\xa0€"], [1200, 950.5], "€"),
        (["R$ 1.200,50", "R$ 3,10"], [1200.5, 3.1], "R$"),
        (["₹1,45,000", "₹95,000"], [145000, 95000], "₹"),
        (["1,200円", "９５０円"], [1200, 950], "円"),
        (["9.7%", "−1.5 %", "１２．５％"], [9.7, -1.5, 12.5], "%"),
        (["74 bhp", "103.52 bhp", "-"], [74, 103.52], "bhp"),
        (["50 m²", "61.5m²"], [50, 61.5], "m²"),
        (["20°C", "-3 °C"], [20, -3], "°C"),
        (["2 years", "3 years", "1 year"], [2, 3, 1], "years"),
        (["2 kg", "3 Kg", "1 kg"], [2, 3, 1], "kg"),
    ],
)
def test_one_unit_is_removed_and_named(read, capsys, cells, values, unit):
    assert read(cells)["x"].tolist() == values
    assert f"Removed {unit!r} from 'x'" in capsys.readouterr().out


@pytest.mark.parametrize(
    "cells",
    [
        ["5 kg", "7 kg", "900 g"],
        ["$5", "$7", "€9"],
        ["5%", "7%", "0.09"],
        ["5 m2", "7 m2", "9 m3"],
        ["5 m", "7 m", "9 ms"],
        ["5 MW", "7 MW", "9 mW"],
        ["$5", "$7", "$9k"],
        ["5", "7", "9x"],
        ["5", "7", "l2", "5", "7"],
        ["5", "7", "10²"],
        ["950 km", "800 km", "1,200 km"],
        ["2024-01-05", "2024-01-06", "2024-02-30"],
        ["2024-01-05", "2024-01-06", "soon"],
        ["2024-01-05 10:00", "2024-01-06 11:00", "2024-01-06 25:00"],
        ["20240105", "20240106", "20240231"],
    ],
)
def test_the_odd_cell_is_named(read, cells):
    with pytest.raises(ValueError, match="line 4, column 'x'"):
        read(cells)


STYLES = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%Y%m%d"]
STYLES += ["%d %b %Y", "%B %d, %Y", "%d-%b-%Y", "%Y年%m月%d日", "%Y. %m. %d.", "%m.%Y", "%Y-%m"]
STYLES += ["%Y.%m", "%Y%m", "%b %Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"]
STYLES += ["%A, %d %B %Y", "%a %d/%m/%Y", "%b-%y", "%Y%m%dT%H%M%S", "%Y%m%dT%H%MZ"]


@pytest.mark.parametrize("sep", [",", pytest.param(";", marks=pytest.mark.slow)])
@pytest.mark.parametrize("style", STYLES)
def test_dates_become_decimal_years(read, style, sep):
    timestamps = [datetime(1999, 1, 5, 3, 30) + timedelta(days=97.25 * i) for i in range(9)]
    cells = [timestamp.strftime(style) for timestamp in timestamps]
    expected = [to_decimal_year(datetime.strptime(cell, style)) for cell in cells]
    assert read(cells, sep)["x"].tolist() == pytest.approx(expected, abs=1e-9, rel=0)


def test_the_order_of_day_and_month_is_never_guessed(read):
    cells = ["01/01/2023", "01/02/2023"]
    with pytest.raises(ValueError, match='line 3.*dates="dmy" or dates="mdy"'):
        read(cells)
    assert read(cells, dates="dmy")["x"].tolist() == [2023, 2023 + 31 / 365]
    assert read(cells, dates="mdy")["x"].tolist() == [2023, 2023 + 1 / 365]
    with pytest.raises(ValueError, match="line 3"):
        read(["01/02/2023", "01/13/2023"], dates="dmy")


def test_a_month_with_a_number_that_could_be_a_day(read):
    with pytest.raises(ValueError, match='dates="my"'):
        read(["Jan-23", "Feb-23"])
    assert read(["Jan-23", "Feb-23"], dates="my")["x"].tolist() == [2023, 2023 + 31 / 365]


@pytest.mark.parametrize("style", ["%m/%d/%y", "%d-%b-%y", "%b-%y", "%d.%m.%y"])
def test_the_century_of_a_two_digit_year_is_never_the_future(read, style):
    timestamps = [datetime(year, 3, 29) for year in (1972, 1958, 1921, 2001)]
    cells = [timestamp.strftime(style) for timestamp in timestamps]
    with pytest.raises(ValueError, match="line 3.*first_year="):
        read(cells)
    assert read(cells, first_year=1920)["x"].astype(int).tolist() == [1972, 1958, 1921, 2001]
    assert read(cells, first_year=1970)["x"].astype(int).tolist() == [1972, 2058, 2021, 2001]
    with pytest.raises(ValueError, match="first_year must be"):
        read(cells, first_year=50)


def test_numbers_that_resemble_dates(read):
    for cells in (
        ["1.1987", "1.2003", "1.2011"],
        ["2020.25", "2020.5", "2020.1"],
        ["1999", "2001"],
    ):
        assert read(cells)["x"].tolist() == [float(cell) for cell in cells]
    assert read(["200001", "199912"], dates=False)["x"].tolist() == [200001, 199912]


def test_bundled_dates_agree_with_their_decimal_years():
    X, _ = read_xy(datasets.path("co2"), "co2", ["date", "year"])
    np.testing.assert_allclose(X["date"], X["year"], atol=1e-4, rtol=0)


@pytest.mark.parametrize("features", [["species", "flipper_length_mm", "sex"], [0, 4, 6]])
def test_categories_agree_with_pandas(capsys, features):
    X, y = read_xy(datasets.path("penguins"), "body_mass_g", features)
    penguins = datasets.load("penguins")[["species", "flipper_length_mm", "sex"]].dropna()
    expected = pd.get_dummies(penguins, drop_first=True).astype(float)
    pd.testing.assert_frame_equal(X, expected, check_like=True)
    assert "the reference category is 'Adelie'" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("cells", "name"),
    [
        (["TRUE", "FALSE", "True"], "x_TRUE"),
        (["York", "Leeds", "Ｙork."], "x_York"),
        (["2nd", "1st", "2nd"], "x_2nd"),
        (["2. Yes", "1. No", "2. Yes"], "x_2. Yes"),
        (["26-35", "18-25", "26-35"], "x_26-35"),
        (["May", "Jan", "May"], "x_May"),
        (["1970 Q3", "1970 Q2", "1970 Q3"], "x_1970 Q3"),
        (["Marketing 2021", "Junior 2020", "Marketing 2021"], "x_Marketing 2021"),
    ],
)
def test_two_levels(read, cells, name):
    assert read(cells).to_dict("list") == {name: [1, 0, 1]}


@pytest.mark.parametrize("first", ["flat", "Flat", "ｆｌａｔ"])
def test_the_reference_category_does_not_depend_on_spelling(read, first):
    assert read([first, "House", "flat"]).to_dict("list") == {"x_House": [0, 1, 0]}


@pytest.mark.parametrize(
    "cells",
    [["A1", "A2", "A3"], ["Ann", "Bo", "Cy", "Dee", "Ann"], [f"t{i // 3}" for i in range(600)]],
)
def test_identifiers_are_rejected(read, cells):
    with pytest.raises(ValueError, match="levels that mostly recur"):
        read(cells)


@pytest.mark.parametrize("code", [-200, -999, -99.99, 9999])
def test_a_repeated_code_far_from_the_rest_is_named(read, code):
    cells = [2, code, 310, 45, code, 160, 90, 125]
    with pytest.raises(ValueError, match=rf"line 3.*missing=\[{code}\]"):
        read(cells)
    assert read(cells, missing=[code])["x"].to_dict() == {
        0: 2,
        2: 310,
        3: 45,
        5: 160,
        6: 90,
        7: 125,
    }
    assert read(cells, check_codes=False)["x"].tolist() == cells


@pytest.mark.parametrize("code", [-1, -9, -99, -99.99, -200, -999, 999, 9999])
@pytest.mark.parametrize("count", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_one_code_is_enough(read, code, count):
    ages = [34, 41, 29, 38, 45, 31, 36, 43]
    with pytest.raises(ValueError, match=rf"line 4.*missing=\[{code}\]"):
        read(ages[:2] + [code] * count + ages[2:])
    assert read(ages[:2] + [code] * count + ages[2:], missing=code)["x"].tolist() == ages


@pytest.mark.parametrize("code", [-1, -9, 98, 99, 888, 9999999, -32768])
def test_the_codes_of_a_survey(read, code):
    ratings = [3, 5, code, 1, 2, 4, 4, code, 2, 3]
    with pytest.raises(ValueError, match=rf"line 4.*missing=\[{code}\]"):
        read(ratings)
    assert len(read(ratings, missing=code)) == 8


@pytest.mark.parametrize(("low", "high"), [(55, 99), (-1, 88), (3, 97)])
def test_the_range_in_the_message_includes_real_values_that_resemble_codes(read, low, high):
    with pytest.raises(ValueError, match=f"-999 .* run from {low} to {high}\\."):
        read([60, low, -999, 72, high, 56, 4 + low, 1 + low])


@pytest.mark.slow
def test_ordinary_columns_are_seldom_taken_for_codes():
    rng, rejection_count = np.random.default_rng(0), 0
    for _ in range(1000):
        spread = rng.choice([1, 3, 10, 100, 500])
        values = rng.normal(spread * rng.choice([-1, 0, 1, 2, 3]), spread, rng.choice([6, 30, 200]))
        try:
            parse_numbers(Column("x", values.round(), np.arange(len(values)), ReadOptions()), ".")
        except ValueError:
            rejection_count += 1
    assert rejection_count <= 5


@pytest.mark.parametrize(
    "cells",
    [
        [-200, 0, 200, 400] * 2,
        [999, 499, 799, 999, 199],
        [199, 349, 999, 249],
        [250, 310, 999, 420, 380, 275],
        [2500, 3100, 9999, 4200],
        [-1, 0, 1] * 2,
        [-1, 2, 3, 4],
        [55, 60, 99, 62, 58, 99],
        [-210, -200, -200, 5],
        [-200, 50, 120, 300, 180, 420, 260],
    ],
)
def test_codes_among_ordinary_values_are_values(read, cells):
    assert read(cells)["x"].tolist() == cells


def test_the_suggested_name_of_an_unnamed_column_is_accepted(tmp_path):
    (tmp_path / "t.csv").write_text("2,5\n3,1\n2,8\n")
    X, _ = read_xy(tmp_path / "t.csv", 1, 0, categorical=["column 0"])
    assert X.to_dict("list") == {"column 0_3": [0, 1, 0]}


def test_declared_text_is_missing(read):
    assert read(["1", "Absent", "3"], missing="absent")["x"].to_dict() == {0: 1, 2: 3}


@pytest.mark.parametrize("cell", ["(3)", "($-3)", "(3%)", "($3"])
def test_brackets_make_only_money_negative(read, cell):
    with pytest.raises(ValueError, match="line 3.*is not a number"):
        read(["1", cell, "2", "5"])


@pytest.mark.parametrize("sep", [",", pytest.param(";", marks=pytest.mark.slow)])
@pytest.mark.parametrize("money", ["{} €", "€{}", "${}", "Rs. {}", "{} kr", "{} EUR"])
def test_money_with_three_decimals_in_every_row_is_ambiguous(read, money, sep):
    cells = [money.format(amount) for amount in ("250.000", "310.500")]
    with pytest.raises(ValueError, match="line 2.*decimal="):
        read(cells, sep)
    assert read(cells, sep, decimal=",")["x"].tolist() == [250_000, 310_500]
    assert read(cells, sep, decimal=".")["x"].tolist() == [250, 310.5]
    assert read([*cells, money.format("1.200.000")], sep)["x"].tolist()[0] == 250_000


@pytest.mark.parametrize("level", ["None", "none"])
def test_none_is_a_level_among_categories_and_missing_among_numbers(read, level):
    X = read([level, "Single", "Double"] * 2)
    assert X.to_dict("list") == {f"x_{level}": [1, 0, 0] * 2, "x_Single": [0, 1, 0] * 2}
    assert read([level, "4", "7"])["x"].to_dict() == {1: 4, 2: 7}


@pytest.mark.parametrize("marker", ["NA", "-", "?"])
def test_a_marker_among_categories_is_named_and_can_be_kept(read, capsys, marker):
    cells = ["EU", marker, "SA", "", "EU", "SA"]
    assert read(cells).index.tolist() == [0, 2, 4, 5]
    assert f"Took {marker!r} in 'x' as missing; pass categorical=['x']" in capsys.readouterr().out
    X = read(cells, categorical=["x"])
    assert X.index.tolist() == [0, 1, 2, 4, 5] and X.shape[1] == 2
    assert read(cells, categorical=["x"], missing=[marker]).index.tolist() == [0, 2, 4, 5]


@pytest.mark.parametrize("cells", [["2003-04", "2004-05"], ["2003/04", "2004/05"]])
def test_seasons_that_could_be_months_are_ambiguous(read, cells):
    with pytest.raises(ValueError, match='line 2.*dates="season".*dates="ymd"'):
        read(cells)
    assert read(cells, dates="season")["x"].tolist() == [2003, 2004]
    expected = [to_decimal_year(datetime(2003, 4, 1)), to_decimal_year(datetime(2004, 5, 1))]
    assert read(cells, dates="ymd")["x"].tolist() == pytest.approx(expected, abs=1e-9, rel=0)


@pytest.mark.parametrize("cells", [["1999-00", "2003-04"], ["1999/2000", "2003/2004"]])
def test_unambiguous_seasons_become_their_first_year(read, cells):
    assert read(cells)["x"].tolist() == [1999, 2003]


@pytest.mark.parametrize(
    ("valid", "invalid"),
    [
        ([str(900 + i) for i in range(30)], ["1000 - 1200", "2 acres", "ask"]),
        ([f"{i}.5 kg" for i in range(30)], ["900 g", "7", "1,5 kg"]),
        ([f"2024-01-{i + 1:02}" for i in range(30)], ["soon", "2024-02-30", "2024-01-05 25:00"]),
    ],
)
def test_invalid_cells_are_counted_and_can_be_dropped(read, capsys, valid, invalid):
    cells = [*valid[:5], *invalid, "", *valid[5:]]
    with pytest.raises(ValueError, match='line 7.* 3 of 34 rows.*errors="drop"') as error:
        read(cells)
    assert all(repr(cell) in str(error.value) for cell in invalid)
    X = read(cells, errors="drop")
    output = capsys.readouterr().out
    assert "Left out 3 of 34 rows where 'x'" in output and "lines 7, 8, 9." in output
    assert "Left out 1 of 34 rows of t.csv for a missing value: line 10." in output
    assert X["x"].tolist() == read(valid)["x"].tolist()


def test_dropping_never_resolves_an_ambiguity(read):
    for cells in (["1,234", "950", "ask"], ["01/02/2024", "02/03/2024", "soon"]):
        with pytest.raises(ValueError, match="decimal=|dates="):
            read(cells, errors="drop")


@pytest.mark.parametrize(
    "cell", [" bhp", "null bhp", "#ДЕЛ/0!", "#Н/Д", "#ZAHL!", "#¡REF!", "#YOK", "Err:502"]
)
def test_a_bare_unit_or_a_localised_error_is_missing(read, cell):
    assert read(["74 bhp", cell, "90 bhp"] * 2)["x"].to_dict() == {0: 74, 2: 90, 3: 74, 5: 90}


@pytest.mark.parametrize(
    "levels", [["1 bed", "2 bed", "studio"], ["1A", "1B", "2A"], ["1 bed", "2 beds", "studio"]]
)
def test_recurring_labels_with_digits_are_categories(read, levels):
    expected = pd.get_dummies(pd.DataFrame({"x": levels * 3}), drop_first=True, dtype=float)
    pd.testing.assert_frame_equal(read(levels * 3), expected)


@pytest.mark.parametrize("levels", [["0", "1", "3+"], ["5 kg", "7 kg", "900 g"]])
def test_a_mixed_column_suggests_categorical(read, levels):
    with pytest.raises(ValueError, match=r"line 4.*categorical=\['x']"):
        read(levels * 3)
    assert list(read(levels * 3, categorical=["x"])) == [f"x_{level}" for level in levels[1:]]


@pytest.mark.parametrize("categorical", ["x", ["X"], 0, [0]])
def test_numeric_codes_become_levels_in_numeric_order(read, categorical):
    X = read([10, 2, -999, 2], categorical=categorical)
    assert list(X.to_dict("list").items()) == [("x_2", [0, 1, 0, 1]), ("x_10", [1, 0, 0, 0])]


@pytest.mark.parametrize("categorical", ["y", 1, "z", [True]])
def test_categorical_must_list_features(read, categorical):
    with pytest.raises(ValueError, match="not among the features|no column|not a column"):
        read([1, 2, 3], categorical=categorical)


def test_a_grouped_zero_is_no_evidence_for_a_decimal_comma(read):
    assert read(["0,000 km", "1,20,000 km", "45,000 km"])["x"].tolist() == [0, 120_000, 45_000]
    with pytest.raises(ValueError, match="line 3.*decimal="):
        read(["0,000 km", "45,000 km"])


def test_the_other_decimal_mark_is_suggested_only_if_it_fits(read):
    with pytest.raises(ValueError, match='pass decimal="."'):
        read(["1.5", "2"], decimal=",")
    for decimal in (None, ".", ","):
        with pytest.raises(ValueError) as error:
            read(["1.5", "2,5"], decimal=decimal)
        assert "decimal=" not in str(error.value)


@pytest.mark.parametrize("separator", [";", "\t", ","])
def test_euros_with_three_digits_after_a_comma_are_ambiguous(separator, tmp_path):
    rows = ["week;price", '1;"€1,659"', '2;"€1,712"', '4;"€1,698"']
    rows = [row.replace(";", separator) for row in rows]
    (tmp_path / "t.csv").write_text("\n".join(rows), encoding="utf-8")
    with pytest.raises(ValueError, match="decimal="):
        read_xy(tmp_path / "t.csv", "price", "week")
    assert read_xy(tmp_path / "t.csv", "price", "week", decimal=",")[1].iloc[0] == 1.659


@pytest.mark.parametrize(
    ("first", "second", "is_one_unit"),
    [("GB", "Gb", False), ("mW", "MW", False), ("ml", "mL", True), ("miles", "Miles", True)],
)
def test_case_separates_units_only_where_it_changes_them(first, second, is_one_unit, tmp_path):
    (tmp_path / "t.csv").write_text(f"x,y\n1,4 {first}\n2,9 {first}\n4,8 {second}\n")
    if is_one_unit:
        assert read_xy(tmp_path / "t.csv", "y", "x")[1].tolist() == [4, 9, 8]
    else:
        with pytest.raises(ValueError, match="line 4"):
            read_xy(tmp_path / "t.csv", "y", "x")
