"""Rows that summarise others are refused, and ordinary rows are not."""

import re

import numpy as np
import pandas as pd
import pytest

from gdlab.tables import read_xy
from paths import FIXTURES

ROWS = pd.DataFrame(
    {"x": [2, 5.5, 3, 8, 1.5, 6, 7, 4.5], "y": [52, 61, 55, 71, 49, 66, 64, 58]}
).assign(name=list("abcdefgh"), group="g")[["group", "name", "x", "y"]]


def make_summary(label, statistic, rows=ROWS):
    return pd.DataFrame([{"name": label, **rows[["x", "y"]].agg(statistic).round(2)}])


@pytest.fixture
def find_rejected_lines(tmp_path):
    """The lines that are refused in a file of these parts. Skipping them must work."""

    def find_rejected_lines(*parts):
        pd.concat(parts).to_csv(tmp_path / "t.csv", index=False)
        try:
            read_xy(tmp_path / "t.csv", "y", "x")
        except ValueError as error:
            lines = [int(n) for n in re.search(r"skip_lines=\[(.*?)]", str(error))[1].split(",")]
            X, _ = read_xy(tmp_path / "t.csv", "y", "x", skip_lines=lines)
            assert X["x"].tolist() == ROWS["x"].tolist()
            return lines
        return []

    return find_rejected_lines


@pytest.mark.parametrize(
    "footer",
    [
        {"Class average": "mean"},
        {"Min": "min"},
        {"Max": "max"},
        {"Count": "count"},
        {"St. dev.": "std"},
        {"Mean": "mean", "SEM": "sem", "Variance": "var"},
        {"Range": lambda column: column.max() - column.min()},
        {"Min": "min", "Max": "max", "Count": "count", "Median": "median", "Total": "sum"},
        {"": "mean"},
        {"": "sum"},
        {"n": "count"},
        {"Keskiarvo": "mean"},
        {"Pienin": "min", "Suurin": "max"},
        {"Yhteensä": "sum", "Lukumäärä": "count"},
    ],
)
def test_footers(find_rejected_lines, footer):
    rows = [make_summary(label, statistic) for label, statistic in footer.items()]
    assert find_rejected_lines(ROWS, *rows) == list(range(10, 10 + len(footer)))


@pytest.mark.parametrize(
    ("label", "statistic"), [("Subtotal", "sum"), ("Average", "mean"), ("Välisumma", "sum")]
)
def test_subtotals(find_rejected_lines, label, statistic):
    a, b = ROWS[:4], ROWS[4:]
    parts = [a, make_summary(label, statistic, a), b, make_summary(label, statistic, b)]
    assert find_rejected_lines(*parts, make_summary("All", "sum")) == [6, 11, 12]


def test_a_label_after_the_numbers(find_rejected_lines):
    assert find_rejected_lines(ROWS[["x", "y", "name"]], make_summary("Max", "max")) == [10]


def test_a_total_on_top(find_rejected_lines):
    assert find_rejected_lines(make_summary("全国", "sum"), ROWS) == [2]


@pytest.mark.parametrize("labels", [{"Average": "mean"}, {"Min": "min", "Max": "max"}])
def test_statistics_on_top(find_rejected_lines, labels):
    rows = [make_summary(label, statistic) for label, statistic in labels.items()]
    assert find_rejected_lines(*rows, ROWS) == list(range(2, 2 + len(rows)))


@pytest.mark.parametrize("position", [2, 4, 6])
def test_a_total_among_the_rows(find_rejected_lines, position):
    assert find_rejected_lines(ROWS[:position], make_summary("World", "sum"), ROWS[position:]) == [
        position + 2
    ]


def test_subtotals_above_their_rows(find_rejected_lines):
    a, b = ROWS[:4], ROWS[4:]
    assert find_rejected_lines(
        make_summary("North total", "sum", a), a, make_summary("South", "sum", b), b
    ) == [2, 7]


@pytest.mark.parametrize("label", ["Total", "Points possible"])
def test_a_first_row_that_says_what_it_is(find_rejected_lines, label):
    assert find_rejected_lines(pd.DataFrame([{"name": label, "x": 20, "y": 100}]), ROWS) == [2]


def test_a_summary_above_many_notes(find_rejected_lines):
    notes = pd.DataFrame({"group": [f"Note {letter}" for letter in "abcdefghijklmnop"]})
    assert find_rejected_lines(ROWS, make_summary("Max", "max"), notes) == [10]


@pytest.mark.parametrize(
    ("label", "statistic"), [("Subtotal", "sum"), ("North average", "mean"), ("", "sum")]
)
def test_subtotals_of_long_blocks(tmp_path, label, statistic):
    rng, parts = np.random.default_rng(0), []
    for m in (1500, 20, 2500):
        block = pd.DataFrame({"name": "a", "x": rng.random(m) * 9, "y": rng.random(m) * 50})
        parts += [block.round(2), make_summary(label, statistic, block.round(2))]
    pd.concat(parts).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ValueError, match=re.escape("skip_lines=[1502, 1523, 4024]")):
        read_xy(tmp_path / "t.csv", "y", "x")


@pytest.mark.parametrize("name", ["Total Recall", "Max", "Mean Girls", "Count Dracula", "設計"])
@pytest.mark.parametrize("position", [0, 1, 4, 7])
def test_a_word_alone_makes_no_summary(find_rejected_lines, name, position):
    rows = ROWS.drop(columns="group")
    rows.loc[position, "name"] = name
    assert find_rejected_lines(rows) == []


@pytest.mark.parametrize("scale", [1, 10])
def test_a_sum_by_accident(find_rejected_lines, scale):
    assert find_rejected_lines(scale * pd.DataFrame({"x": [1, 2, 3, 6], "y": [2, 4, 6, 12]})) == []


@pytest.mark.slow
def test_ordinary_tables_are_seldom_rejected(tmp_path):
    rng, rejection_count = np.random.default_rng(0), 0
    for _ in range(60):
        m, top = rng.choice([8, 20, 60]), rng.choice([2, 6, 20, 100])
        x = rng.integers(0, top, m)
        table = pd.DataFrame({"x": x, "y": x + rng.integers(1, top + 1, m)})
        table.to_csv(tmp_path / "t.csv", index=False)
        try:
            read_xy(tmp_path / "t.csv", "y", "x")
        except ValueError:
            rejection_count += 1
    assert rejection_count <= 1


@pytest.mark.parametrize(("low", "high"), [("Poor", "Good"), ("Small", "Large")])
def test_average_as_a_category(find_rejected_lines, low, high):
    ratings = [low, high, "Average", high, "Average", low, high, "Average"]
    assert find_rejected_lines(ROWS.drop(columns="group").assign(name=ratings)) == []


@pytest.mark.parametrize("label", ["Total", "UK average", "合計"])
def test_a_labelled_total_of_other_rows_is_rejected_anywhere(find_rejected_lines, label):
    row = pd.DataFrame([{"name": label, "x": 20, "y": 100}])
    assert find_rejected_lines(ROWS[:3], row, ROWS[3:]) == [5]


@pytest.mark.parametrize("x", [range(1, 13), [0, 1] * 6, [1, 1, 2, 3, 5, 8, 13, 21]])
def test_small_integers_match_statistics_by_chance(find_rejected_lines, x):
    assert find_rejected_lines(pd.DataFrame({"x": x, "y": x})) == []


@pytest.mark.parametrize(
    ("levels", "features"),
    [
        (["Good", "Poor", "Average"], "x"),
        (["Good", "Poor", "Average"], ["x", "level"]),
        (["Thin", "Large", "Average"], "level"),
        (["Alta", "Baja", "Media"], "level"),
    ],
)
def test_a_level_is_no_label_in_tiny_tables(tmp_path, levels, features):
    """The last row is the mean, or the smallest, of only three others: that is no evidence."""
    for last in [(2, 5), (1, 4)]:
        rows = [(levels[0], 1, 4), (levels[1], 2, 6), (levels[0], 3, 5), (levels[2], *last)]
        pd.DataFrame(rows, columns=["level", "x", "y"]).to_csv(tmp_path / "t.csv", index=False)
        assert len(read_xy(tmp_path / "t.csv", "y", features)[1]) == 4


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pandas")
@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
def test_workbooks_saved_by_libreoffice(capsys, kind):
    """Each has a hidden first sheet, a title, formulas, an error, dates and five summary rows."""
    path, footer = FIXTURES / "workbooks" / f"class.{kind}", [12, 13, 14, 15, 16]
    with pytest.raises(ValueError, match=re.escape(f"skip_lines={footer}")):
        read_xy(path, "score", "hours")
    X, y = read_xy(path, "score", ["hours", "day", "passed"], skip_lines=footer)
    assert y.tolist() == [52, 62, 55, 72, 48, 70]
    assert X["hours"].tolist() == [2, 5.5, 3, 8, 1.125, 7]
    assert X["day"].tolist() == pytest.approx(
        2024 + np.array([0, 31, 60, 91, 121, 182]) / 366, abs=1e-9, rel=0
    )
    assert X.iloc[:, 2].tolist() == [0, 1, 0, 1, 0, 1]
    assert "line 9." in capsys.readouterr().out
    expected = pd.read_excel(path, "class", header=2, engine="calamine")["hours"]
    assert expected[X.index].tolist() == X["hours"].tolist()
    assert read_xy(path, "score", "hours", sheet="old")[1].tolist() == [99, 98, 91]


@pytest.mark.parametrize("name", ["Total Energies", "Mean Girls", "Max Power", "Count Basie"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_label_is_evidence_only_for_the_statistic_that_it_names(tmp_path, name, step):
    """The labelled row is the minimum, and also the standard deviation, of the other three."""
    rows = [f"{name},1,10", "Shell,1,10", "BP,2,20", "Eni,3,30"][::step]
    (tmp_path / "t.csv").write_text("\n".join(["name,x,y", *rows]))
    assert read_xy(tmp_path / "t.csv", "y", "x")[1].tolist() == [10, 10, 20, 30][::step]


@pytest.mark.parametrize("statistic", ["mean", "sum", "count", None])
def test_an_unlabelled_statistic_is_rejected_below_a_long_table(statistic, tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).lognormal(3, 1, (6000, 2)), columns=["x", "y"])
    footer = [rows.agg([statistic])] if statistic else []
    pd.concat([rows, *footer]).round(4).to_csv(tmp_path / "t.csv", index=False)
    if statistic:
        with pytest.raises(ValueError, match=r"skip_lines=\[6002]"):
            read_xy(tmp_path / "t.csv", "y", "x")
    else:
        assert len(read_xy(tmp_path / "t.csv", "y", "x")[1]) == 6000


@pytest.mark.parametrize("price", [10.25, 0.99, 1.60934, 1250.5])
def test_proportional_rows_are_not_subtotals(price, tmp_path):
    rows = "".join(f"{count},{count * price:.5f}\n" for count in range(1, 6))
    (tmp_path / "t.csv").write_text(f"quantity,cost\n{rows}")
    assert len(read_xy(tmp_path / "t.csv", "cost", "quantity")[1]) == 5


@pytest.mark.parametrize("name", ["Dim Sum", "Somme"])
def test_a_name_that_also_means_sum_is_kept(name, find_rejected_lines):
    assert find_rejected_lines(ROWS.assign(name=[*"abc", name, *"efgh"])) == []
