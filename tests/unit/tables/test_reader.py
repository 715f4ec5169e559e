"""read_xy gives the numbers that were written, or raises an error that names the cause."""

import csv
import itertools
import random
import re
import traceback
import warnings
import zipfile
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gdlab import get_bundled_directory
from gdlab.parsing import Layout, ReadOptions, Table
from gdlab.parsing.layout import resembles_header
from gdlab.tables import files, line_number, read_xy

X, Y = [1.5, 2.0, -3.25], [10.0, 20.5, 1200.0]
CLEAN = "x,y\n1.5,10\n2,20.5\n-3.25,1200\n"


@pytest.fixture
def read(tmp_path):
    def read(content, target="y", features="x", **options):
        path = tmp_path / "mine.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_xy(path, target, features, **options)

    return read


def get_values(result):
    return result[0].iloc[:, 0].tolist(), result[1].tolist()


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


EQUIVALENT_TEXTS = [
    CLEAN,
    *(CLEAN.replace(",", sep) for sep in [";", "\t", "|", " ", "    ", ", ", " ; "]),
    *(CLEAN.replace("\n", end) for end in ["\r\n", "\r", "\n\n", ",\n", "\n,\n", "\n  \n"]),
    *(CLEAN.replace(",", sep).replace(".", ",") for sep in ";\t "),
    *(top + CLEAN for top in ["\ufeff", "Trial 3\n\n", "Trial,\n,\n", "Year,2024\n", "sep=,\n"]),
    "Author,Ann\nUnits,metres\n\n" + CLEAN,
    CLEAN.strip(),
    "  x    y \n 1.5 \t 10\n 2   20.5  \n-3.25 1200\n",
    '"x","y"\n"1,5","10"\n"2","20,5"\n"-3,25","1200"\n',
    'x,y\n+1.5,1e1\n２,20.50\n−3.25,"1,200.0"\n',
    "x;y\n1,5;10\n2;20,5\n-3,25;1.200,0\n",
    "x;y\n1,5;10\n2;20,5\n-3,25;1\u202f200\n",
    "x,y,note\n1.5,10\n2,20.5,late\n-3.25,1200\n",
    'x,y,note\n1.5,10,"a, b\nc"\n2,20.5,5" nail\n-3.25,1200,a\0\n',
    'x,y,note\n1.5,10,"Flat 2, Hill Road, Leeds\n7"\n2,20.5,5"" nail\n-3.25,1200,a\n',
    "x,y,when,note\n1.5,10,2024-01-02\n2,20.5,2024-01-03,late\n-3.25,1200\n",
    "x,y,note\n1.5,10,1 of 2 or 3\n2,20.5,4 of 5 or 6\n-3.25,1200,a;b\n",
    "x,y,when\n1.5,10,2024-01-02 10:00\n2,20.5,3 Jan 2024\n-3.25,1200,average\n",
]


@pytest.mark.parametrize("columns", [pytest.param((" Y ", ["X"]), marks=pytest.mark.slow), (1, 0)])
@pytest.mark.parametrize("text", EQUIVALENT_TEXTS)
def test_other_spellings_give_the_same_table(read, capsys, text, columns):
    features, target = read(text, *columns)
    assert get_values((features, target)) == (X, Y)
    assert (list(features), target.name) == (["x"], "y")
    assert features["x"].dtype == target.dtype == float
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    "text",
    [
        ",x,y\n0,1.5,10\n1,2,20.5\n2,-3.25,1200\n",
        '"x" "y"\n"1" 1.5 10\n"2" 2 20.5\n"3" -3.25 1200\n',
        ",,,\n,x,,y\n,1.5,,10\n,2,,20.5\n,-3.25,,1200\n",
    ],
)
def test_index_and_empty_columns(read, text):
    assert get_values(read(text)) == (X, Y)


@pytest.mark.parametrize("title", ["", "\ufeff", "My trial\n", "My trial,\n\n"])
def test_no_header_keeps_the_first_row(read, title):
    assert get_values(read(title + CLEAN[4:], 1, 0)) == (X, Y)
    assert get_values(read(title + "a,1,2\nb,3,4\n", 2, 1)) == ([1, 3], [2, 4])


def test_no_header_reports_a_missing_first_row(read, capsys):
    assert get_values(read("a,NA,NA\nb,3,4\n", 2, 1)) == ([3], [4])
    assert "line 1." in capsys.readouterr().out


@pytest.mark.parametrize("header", ["land,2019,2020", ",0,1", "7,a,8"])
def test_numbers_as_column_names_are_not_taken_for_data(read, header):
    text = header + "\n5,1,2\n6,3,4\n"
    with pytest.raises(ValueError, match="header_line"):
        read(text, 2, 1)
    assert get_values(read(text, 2, 1, header_line=1)) == ([1, 3], [2, 4])
    assert get_values(read(text, *header.split(",")[:0:-1])) == ([1, 3], [2, 4])


@pytest.mark.parametrize(
    ("encoding", "sep", "names", "note"),
    [
        ("cp1252", ";", ["Größe", "Preis €"], "München"),
        ("cp1252", ",", ["Tamaño", "Año"], "León"),
        ("cp1252", ";", ["Température", "Durée"], "Nîmes"),
        ("cp932", ",", ["身長", "体重"], "田中"),
        ("cp949", ",", ["키", "몸무게"], "김철수"),
        ("utf-16", "\t", ["面積", "가격"], "Köln"),
        ("utf-8", ",", ["m²", "価格"], "Köln"),
        ("utf-8-sig", ",", ["Größe", "가격"], "a"),
    ],
)
def test_encodings(read, encoding, sep, names, note):
    rows = [[*names, "note"], *([str(x), str(y), note] for x, y in zip(X, Y, strict=True))]
    raw = "".join(sep.join(row) + "\r\n" for row in rows).encode(encoding)
    result = read(raw, names[1], names[0])
    assert get_values(result) == (X, Y)
    assert [*result[0], result[1].name] == names


@pytest.mark.parametrize(
    ("encoding", "x", "y"),
    [("cp932", "身長", "体重"), ("cp932", "髙さ", "価格"), ("cp949", "온도", "판매량")],
)
def test_a_short_header_above_many_numbers(read, encoding, x, y):
    rows = "".join(f"{i * 37 % 101},{i * 13 % 89 / 10}\r\n" for i in range(500))
    assert len(read(f"{x},{y}\r\n{rows}".encode(encoding), y, x)[1]) == 500


@pytest.mark.parametrize("rows_above", [3, 250])
@pytest.mark.parametrize(
    ("header", "end", "split"),
    [
        ("x,y,note", ",", "7,1,250"),
        ("x,y,note", ",", "7,1,250,"),
        ("x,y,note,more", ",,", "7,1,250,,"),
        ("x,y,note,more", ",fine,", "7,1,250,fine,"),
    ],
)
def test_an_unquoted_thousand_is_noticed_anywhere(read, rows_above, header, end, split):
    rows = [f"{i % 9},{900 + i * 7 % 97}{end}" for i in range(rows_above + 2)]
    text = "\n".join([header, *rows[:-2], split, *rows[-2:]])
    with pytest.raises(ValueError, match=f"line {rows_above + 2}: 1,250 could be one number"):
        read(text)
    assert read(text.replace("1,250", '"1,250"'), decimal=".")[1].max() == 1250


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("years salary\n1 45 000\n2 52 500\n", r"\d\d \d{3}"),
        ("1, 45,000\n2, 52,500\n", r"\d\d,\d{3}"),
        ("1,45,000\n2,52,500\n", r"\d\d,\d{3}"),
    ],
)
def test_thousands_that_are_split_in_every_row(read, text, number):
    with pytest.raises(ValueError, match="45.000 could be one number or two"):
        read(text, 1, 0)
    quoted = re.sub(number, r'"\g<0>"', text)
    assert get_values(read(quoted, 1, 0, decimal=".")) == ([1, 2], [45000, 52500])


@pytest.mark.parametrize("m", [8, 30, 500])
def test_a_first_line_that_counts_the_rows_and_columns(read, m):
    table = np.random.default_rng(m).uniform(0, 5, (m, 2)).round(2)
    text = f"{m} 2" + "".join(f"\n{a} {b}" for a, b in table)
    with pytest.raises(ValueError, match="line 1 could hold column names or data"):
        read(text, 1, 0)
    assert read(text, 1, 0, header_line=1)[1].tolist() == list(table[:, 1])


def test_numbered_columns_above_scores(read):
    with pytest.raises(ValueError, match="line 1 could hold column names or data"):
        read("name,1,2\nAl,80,56\nBo,60,67\nCy,75,90\n", 2, 1)
    assert get_values(read("1,2\n10,20\n100,200\n", 1, 0)) == ([1, 10, 100], [2, 20, 200])


@pytest.mark.parametrize(
    "header", ["400,450,500", "1,2,3", "10,20,30", "405,532,633", "12.5,25,50", "id,400,450"]
)
def test_a_header_of_numbers_that_is_unlike_the_data(read, header):
    table = np.random.default_rng(0).uniform(0.1, 2, (12, 3)).round(2)
    text = header + "".join(f"\n{a},{b},{c}" for a, b, c in table)
    with pytest.raises(ValueError, match="line 1 could hold column names or data"):
        read(text, 2, 1)
    assert get_values(read(text, 2, 1, header_line=1)) == (list(table[:, 1]), list(table[:, 2]))


@pytest.mark.slow
def test_an_ordinary_first_row_is_seldom_taken_for_a_header():
    rng, false_positive_count = np.random.default_rng(0), 0
    for _ in range(1000):
        x = rng.choice([1, 10, 1000]) * rng.lognormal(0, 1, rng.choice([3, 5, 10, 40]))
        x = np.sort(x)[:: rng.choice([1, -1])] if rng.random() < 0.5 else x
        table = np.c_[x, 2 * x + rng.normal(0, 1, len(x))].round(rng.choice([0, 2]))
        rows = [[f"{cell:g}" for cell in row] for row in table]
        false_positive_count += rows[0] != ["0", "1"] and resembles_header(rows)  # pandas' names
    assert false_positive_count <= 10


def test_a_row_that_is_commented_out(read):
    assert get_values(read("t,x,y\n1,5,2\n# 3,9,4\n2,7,1\n")) == ([5, 7], [2, 1])
    assert get_values(read("name,x,y\na,5,2\n# 1 fan,9,4\n")) == ([5, 9], [2, 4])
    with pytest.raises(ValueError, match="no rows"):
        read("y,x\n# a,3\n")


def test_encoding_overrides(read):
    raw = CLEAN.replace("x", "Цена").encode("cp1251")
    assert get_values(read(raw, "y", "цена", encoding="cp1251")) == (X, Y)
    assert get_values(read(CLEAN.replace("x", "Цена"), "y", "цена", encoding="UTF8")) == (X, Y)
    with pytest.raises(ValueError, match="cannot be read with encoding='utf-8'"):
        read(raw, 1, 0, encoding="utf-8")


@pytest.mark.parametrize(
    "gap", ["", " ", "NA", "n/a", "N/A", "?", "NaN", "#DIV/0!", "#N/A", "-", "***"]
)
def test_missing_values_are_reported(read, capsys, gap):
    result = read(f"Title\nx,y,z\n1,2,{gap}\n\n{gap},4,a\n{gap},{gap},b\n7,8,c\n")
    assert get_values(result) == ([1, 7], [2, 8])
    assert result[1].index.tolist() == [0, 3]
    output = "Left out 2 of 4 rows of mine.csv for a missing value: lines 5, 6.\n"
    assert capsys.readouterr().out == output


def test_penguins(capsys):
    features, mass = read_xy(
        get_bundled_directory("data") / "penguins.csv", "body_mass_g", ["bill_depth_mm", 4]
    )
    assert features.shape == (342, 2)
    assert (features.iloc[0].tolist(), mass.sum()) == ([18.7, 181], 1_437_000)
    assert "lines 5, 273." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('x,y\n1,950\n2,"1,234"\n', "line 3, column 'y'.*decimal="),
        ('x,y\n1.5,9.5\n2,"1,234"\n', "line 3, column 'y'.*decimal="),
        ("x;y\n1;1.234\n2;950\n", "line 2, column 'y'.*decimal="),
        ("x\ty\n1,5\t1.234\n2\t950\n", "line 2, column 'y'.*decimal="),
        ("x;y\n1;1.5\n2;2,5\n", "line 3, column 'y'.*form of '1.5'"),
        ("x,y\n1,2,5\n2,3,5\n", "line 2 has 3 fields"),
        ("x,y\n1,2\n3,4,5\n", "line 3 has 3 fields"),
        ("x y z\n1 2 3\n4 6\n", "line 3 has 2 fields"),
        ("x,y,z,n\n1,2,3,a\n4,6,b\n", "line 3 has 3 fields"),
        ('n,x,y,z\na,1,2,3\n"b,c",4,6\n', "line 3 has 3 fields"),
        ('x,y,n\n1,2,"\n3,4,"\n5,6,a\n', "line 2.*quotation"),
        ('x,y,n\n1,2,"a\n3,4,b\n', "line 2.*quotation"),
        ('x,n,y\n1,"a,NA\n3,b",4\n', "line 2.*quotation"),
        ("x,y,note\n1,950,\n2,1,250\n3,1,400\n4,2,100\n", "line 3: 1,250 could be"),
        ("n,x,y\na,1,2\nb,3,5\nc,4,9\nMax,4,9\n", "line 5.*totals"),
        ("n,x,y\na,1,2\nb,3,5\nMedian,7,7\n", "line 4.*totals"),
        ("x,y,n\n1,2,a\n3,5,b\n4,7,Total\n", "line 4.*totals"),
        ("n,x,y\na,1,2\nb,3,5\nTotal sales,4,7\n", "line 4.*totals"),
        ("n,x,y\na,1,2\nb,3,5\nTotal,4,7\n", "line 4.*totals"),
        ("n,x,y\na,1,2\nb,3,5\n合計,4,7\n\n", "line 4.*totals"),
        ("n,x,y\na,1,2\nb,3,5\nAverage,2,3.5\n", "line 4.*totals"),
        ("x,y\n1,2\n3,5\n4,1\n8,8\n", "line 5.*totals"),
        ("x,y\nm,kg\n1,2\n", "line 2, column 'x'"),
        ("a,b\n1,2\n", "no column 'x'.*0: 'a', 1: 'b'"),
        ("1,2\n3,4\n", "by position"),
        ("x,y,x\n1,2,3\n", "by position"),
        ("x,y\n1,\n2,\n", "'y' lacks"),
        ("x,y\n", "no rows"),
        ("x\n1\n", "one column"),
        ("", "empty"),
        ("\n \n,,\n", "empty"),
        (b"\xd0\xcf\x11\xe0" + bytes(range(256)) * 4, "CSV UTF-8"),
        (b"PK\3\4 cut short", "not a readable"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(ValueError, match=f"^mine.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize(
    "cell",
    ["a", "2024-01-02", "1.2.2024", "5 kg", "5%", "(5)", "inf", "1e999", "1_0", "1\0002"],
)
def test_text_in_a_chosen_column(read, cell):
    with pytest.raises(ValueError, match="line 4, column 'y'"):
        read(f"x,y,n\n1,2,a\n\n3,{cell},b\n")


def test_true_and_false_are_text(read):
    with pytest.raises(ValueError, match="line 2, column 'y'"):
        read("x,y\n1,True\n2,False\n")


@pytest.mark.parametrize("last", ["1;2;3", "1;a", "1;1.234", "Total;9", "1;1,234"])
def test_faults_far_down_the_file(read, last):
    with pytest.raises(ValueError, match="line 1002"):
        read("x;y\n" + "1;2\n" * 1000 + last)


def test_long_numbers_keep_their_value(read):
    cells = ["0.000000000000000000123", "0.00000000012345678912", "000000000000000000012.5"]
    _, target = read("x,y\n" + "".join(f"1,{cell}\n" for cell in cells))
    assert target.tolist() == [float(cell) for cell in cells]


@pytest.mark.slow
@pytest.mark.parametrize("first", ["7", "7.5", "7,5"])
@pytest.mark.parametrize(
    "cell",
    [
        "8",
        "+8.",
        ".5",
        " 8 ",
        "008",
        "1e3",
        "1E-3",
        "1.000",
        "1.250",
        "1,000",
        "1,25",
        "?",
        "1e999",
        "inf",
        "-Infinity",
    ]
    + ["nan", "NA", "True", "0x10", "1_0", "1e", "9" * 30, "8\0", "-999", "", '"8"', '"8\n"'],
)
def test_pandas_and_the_rules_for_text_agree_on_a_cell_below_the_sample(read, first, cell):
    text = "x;y\n" + "".join(f"{i};{first}\n" for i in range(250)) + f"1;{cell}\n2;9\n"
    try:
        expected, _ = Table(Layout(text, [], ReadOptions()), [0, 1]).read_numbers()
    except ValueError as error:
        with pytest.raises(ValueError, match=re.escape(str(error))):
            read(text)
    else:
        assert np.column_stack(read(text)).tolist() == expected.tolist()


@pytest.mark.parametrize("sep", ",\t")
def test_a_comment_mark_in_its_own_field_is_not_a_column_name(read, sep):
    assert get_values(read("#,x,y\n1.5,10\n2,20.5\n-3.25,1200\n".replace(",", sep))) == (X, Y)


def test_a_name_keeps_its_number_sign(read):
    features, target = read("# of rooms,# of doors\n1,4\n3,5\n", "# of doors", "# of rooms")
    assert [*features, target.name] == ["# of rooms", "# of doors"]


def test_a_surplus_field_in_the_first_row_shifts_nothing(read):
    assert get_values(read("1.5,10,,\n2,20.5\n-3.25,1200\n", 1, 0)) == (X, Y)


def test_a_comment_does_not_hide_a_header_of_years(read):
    with pytest.raises(ValueError, match="line 2 could hold column names"):
        read("# Sales, by, year\nland,2019,2020\na,1,2\nb,3,4\n", 2, 1)


def test_the_remedies_work(read):
    assert get_values(read("x;y\n1;1,234\n", decimal=",")) == ([1], [1.234])
    assert get_values(read("x;y\n1;1,234\n", decimal=".")) == ([1], [1234])
    assert get_values(read("x;y\n1;1.234\n", decimal=",")) == ([1], [1234])
    assert get_values(read("x;y\n1,5;1,234\n")) == ([1.5], [1.234])
    assert get_values(read("n,x,y\nTotal,1,2\n", check_totals=False)) == ([1], [2])
    assert get_values(read("x:y\n1:2\n", sep=":")) == ([1], [2])
    assert get_values(read("0,1,2\n5,6,7\n", 1, 0, header_line=0)) == ([0, 5], [1, 6])


@pytest.mark.parametrize(
    "options",
    [{"features": bad} for bad in ([], None, 1.5, True, -1, 9, "", "y", ["x", 0], [["x"]])]
    + [{"target": ["y"]}, {"decimal": ";"}, {"sep": "ab"}, {"header_line": 99}]
    + [{"header_line": True}, {"encoding": "no such"}, {"encoding": "utf-32"}, {"encoding": 5}],
)
def test_bad_arguments(read, options):
    with pytest.raises(ValueError):
        read(CLEAN, **options)


def test_bad_paths(tmp_path):
    for path, message in [
        (tmp_path / "a.csv", "No such file"),
        (tmp_path, "cannot be opened"),
        (3, "path"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_xy(path, 1, 0)


@pytest.mark.slow
def test_size_limits(tmp_path):
    with open(tmp_path / "big.csv", "wb") as big:
        big.truncate(files.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="limit is 500 MB"):
        read_xy(tmp_path / "big.csv", 1, 0)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet1.xml", bytes(files.MAX_UNZIPPED_BYTES + 1))
    with pytest.raises(ValueError, match="limit is 50 MB"):
        read_xy(tmp_path / "big.xlsx", 1, 0)


def test_workbook(tmp_path, capsys):
    rows = [["Trial"], [], ["x", "y", "when"], [1.234, "2,5", "a\nb"], [3, "#REF!"], [4.5, 6]]
    path = write_workbook(tmp_path / "b.xlsx", a=rows, b=[["x", "y"], [1, date(2024, 1, 2)]])
    for decimal in (None, ","):
        assert get_values(read_xy(path, "y", "x", decimal=decimal)) == ([1.234, 4.5], [2.5, 6])
        output = capsys.readouterr().out
        assert "line 5." in output and "sheet=" in output
    with pytest.raises(ValueError, match="line 2, column 'y'"):
        read_xy(path, "y", "x", sheet="b")
    with pytest.raises(ValueError, match=r"\['a', 'b'\]"):
        read_xy(path, "y", "x", sheet="c")


@pytest.mark.parametrize("cover", [[], [["Read me"]], [["Author", "Ann"], ["Year", 2024]]])
def test_workbook_with_a_cover_sheet(tmp_path, cover):
    path = write_workbook(
        tmp_path / "b.xlsx", cover=cover, data=[["x", "y"], *zip(X, Y, strict=True)]
    )
    assert get_values(read_xy(path, "y", "x")) == (X, Y)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_random_tables_come_back(tmp_path, capsys, seed):
    rng = random.Random(seed)
    sep, mark, header = rng.choice(",;\t "), rng.choice(".,"), rng.random() < 0.7
    order = rng.sample(["x", "y", "note"], 3)
    expected, missing_lines, line = [], [], 1 + header
    with open(tmp_path / "t.csv", "w", newline="", encoding="utf-8") as file:
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        end = rng.choice(["\n", "\r\n"])
        writer = csv.writer(file, delimiter=sep, quoting=quoting, lineterminator=end)
        writer.writerows([order] * header)
        for i in range(rng.choice([3, 12, 250])):
            x, y = rng.randrange(-(10**6), 10**6) / 100, rng.randrange(10**5) / 16
            note = rng.choice(["a", "é, b; c", 'say "hi"', "1 of 2", "a\nb" if seed % 3 else "b"])
            row = {"x": f"{x:.2f}".replace(".", mark), "y": f"{y:.4f}".replace(".", mark)}
            if i and rng.random() < 0.1:
                row[rng.choice("xy")] = "NA"
                missing_lines.append(line)
            else:
                expected.append((x, y))
            blank = rng.random() < 0.1
            writer.writerows([[row.get(name, note) for name in order]] + [[]] * blank)
            line += 1 + blank + note.count("\n")
    result = read_xy(tmp_path / "t.csv", order.index("y"), order.index("x"))
    assert list(zip(*get_values(result), strict=True)) == expected
    output = capsys.readouterr().out
    more = f" and {len(missing_lines) - 12} more" if len(missing_lines) > 12 else ""
    assert (
        output.endswith(f" {', '.join(map(str, missing_lines[:12]))}{more}.\n")
        if missing_lines
        else not output
    )


@pytest.mark.parametrize("sep", [",", pytest.param("  ", marks=pytest.mark.slow)])
@pytest.mark.parametrize("ends", [*itertools.product(["\n", "\r", " \r\n", "\r\r\n"], repeat=2)])
def test_mixed_line_endings_lose_no_row(read, sep, ends):
    text = ("Title" + ends[0] + "x,y" + ends[0] + CLEAN[4:].replace("\n", ends[1])).replace(
        ",", sep
    )
    assert get_values(read(text)) == (X, Y)


def test_a_long_file_keeps_its_line_numbers(read, capsys):
    lines = [f"{i},{i % 7}" for i in range(60_000)]
    lines[20_000], lines[50_000] = "", "1,?"
    features, _ = read("x,y\n" + "\n".join(lines))
    assert features["x"].sum() == 59_999 * 30_000 - 70_000
    assert "line 50002." in capsys.readouterr().out


def test_duplicate_names_get_their_positions(tmp_path):
    (tmp_path / "twins.csv").write_text("a,a,a\n1,2,4\n3,5,9\n")
    X, y = read_xy(tmp_path / "twins.csv", 2, [0, 1])
    assert [*X.columns, y.name] == ["a (column 0)", "a (column 1)", "a (column 2)"]


@pytest.mark.parametrize("sep", " ,\t")
@pytest.mark.parametrize("comment", ["", "Trial 3 of the day\nmade by me\n", "x y\n"])
@pytest.mark.parametrize("columns", [("y", "x"), (1, 0)])
def test_a_header_written_by_numpy(tmp_path, sep, comment, columns):
    rows = [[1, 5, 9], [2, 7, 12], [3, 4, 17]]
    np.savetxt(tmp_path / "t.txt", rows, delimiter=sep, header=comment + sep.join("xyz"))
    features, target = read_xy(tmp_path / "t.txt", *columns)
    assert get_values((features, target)) == ([1, 2, 3], [5, 7, 4])
    assert target.name == "y"


@pytest.mark.parametrize("footer", ["", "end of run", "3 rows, by me"])
@pytest.mark.parametrize(("sep", "header"), [(" ", "x y z"), (" ", "x, y, z"), (",", "x, y, z")])
def test_numpy_headers_with_commas_and_footers(tmp_path, sep, header, footer):
    rows = [[1, 5, 9], [2, 7, 12], [3, 4, 17]]
    np.savetxt(tmp_path / "t.txt", rows, delimiter=sep, header=header, footer=footer)
    assert get_values(read_xy(tmp_path / "t.txt", "y", "x")) == ([1, 2, 3], [5, 7, 4])


@pytest.mark.parametrize("first", ["Time (s) ", "Time (s)  ", "Lap time  ", "# Time [s] "])
def test_names_that_hold_spaces(read, first):
    gap = "  " if first.endswith("  ") else " "
    text = f"{first}Speed{gap}Dist\n1  5  9\n2  7  12\n"
    assert get_values(read(text, "Speed", first.strip("# "))) == ([1, 2], [5, 7])
    assert get_values(read(text, "Dist", "Speed")) == ([5, 7], [9, 12])


@pytest.mark.parametrize(
    "text",
    ["Lap time x y\n1 5 9\n2 7 12\n", "# Made in 2024, by me\n" * 300 + "t,x\n1,5,9\n2,7,12\n"],
    ids=["longer", "shorter"],
)
def test_a_header_that_does_not_fit_its_rows_leaves_positions(read, text):
    with pytest.raises(ValueError, match="by position"):
        read(text, "x", 0)
    assert get_values(read(text, 2, 1)) == ([5, 7], [9, 12])


@pytest.mark.parametrize(
    ("text", "remedy", "target"),
    [
        ("x\ty\n1\t950\n2\t1.250\n3\t2.100\n4\t780\n", {"decimal": ","}, [950, 1250, 2100, 780]),
        ("x,y,note\n1,950,\n2,1,250\n", {"sep": ","}, [950, 1]),
        ("0,1\n5,2\n7,4\n", {"header_line": 1}, [2, 4]),
    ],
)
def test_two_meanings_are_rejected_with_a_remedy(read, text, remedy, target):
    with pytest.raises(ValueError, match=f"{next(iter(remedy))}="):
        read(text, 1, 0)
    assert read(text, 1, 0, **remedy)[1].tolist() == target


def test_rows_keep_the_labels_that_pandas_gives(read, tmp_path):
    text = 'x,y,n\n1,2,a\n\n,,\n3,,"b\nc"\n  \n5,6,d\n7,1,e\n9,4,f\n'
    features, target = read(text, skip_lines=[9])
    expected = pd.read_csv(tmp_path / "mine.csv").dropna().drop(4)
    pd.testing.assert_frame_equal(features.assign(y=target), expected[["x", "y"]])
    assert [line_number(target, label) for label in target.index] == [2, 8, 10]


@pytest.mark.parametrize("columns", [("판매량", "온도"), (1, 0)])
def test_spaces_after_the_commas_of_the_rows_only(read, columns):
    assert get_values(read("온도,판매량\n20, 40\n21, 42\n", *columns)) == ([20, 21], [40, 42])


def test_spaces_before_units_separate_nothing(read):
    assert get_values(read("x,y\n1,74 bhp\n2,90 bhp\n", 1, 0)) == ([1, 2], [74, 90])


@pytest.mark.parametrize("name", ["Temp (°C)", "m²", "£", "Âge"])
def test_western_symbols(read, name):
    raw = CLEAN.replace("x", name).encode("cp1252")
    assert get_values(read(raw, "y", name)) == (X, Y)
    with pytest.raises(ValueError, match="encoding="):
        read(raw, "y", "other")


def test_cells_far_from_the_table(tmp_path):
    book = openpyxl.load_workbook(
        write_workbook(tmp_path / "b.xlsx", a=[["x", "y"], [1, 2], [3, 5]])
    )
    book["a"]["XFD3000"].number_format = "0.00"
    book.save(tmp_path / "b.xlsx")
    assert get_values(read_xy(tmp_path / "b.xlsx", "y", "x")) == ([1, 3], [2, 5])
    book["a"]["XFD1048576"] = "a"
    book.save(tmp_path / "b.xlsx")
    with pytest.raises(ValueError, match="limit"):
        read_xy(tmp_path / "b.xlsx", "y", "x")


TOKENS = [*',;\t "\n\r#$%.-\0é', "", "NA", "Total", "Max", "1,234", "1e308", "-999", "2024-01-02"]
TOKENS += ["01.2020", "3 Jan 99 10:00", "5 kg", "x", "y", "0", "٣", "TRUE", "9" * 400]
TOKENS += ["$ -", "2003-04", "1A", "None", "0,000", "20210115T000000", "Jan-24", "kg", "Average"]
FUZZ_OPTIONS = [{}, {}, {"errors": "drop"}, {"categorical": 0}, {"decimal": ","}, {"dates": "my"}]


def generate_corrupt_text(rng):
    sep, width = rng.choice(",;\t "), rng.randint(2, 4)
    constants = [rng.choice([None, None, rng.choice(TOKENS)]) for _ in range(width)]
    rows = [[*"xyzn"[:width]]] * rng.randint(0, 1)
    rows += [[u or str(rng.randint(0, 9)) for u in constants] for _ in range(rng.randint(0, 6))]
    parts = [part for row in rows for part in [*(p for c in row for p in (sep, c)), "\n"][1:]]
    for _ in range(rng.randint(0, 4)):
        at = rng.randint(0, len(parts))
        parts[at : at + rng.randint(0, 1)] = [rng.choice(TOKENS)]
    return "".join(parts)


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_any_file_gives_numbers_or_our_own_error(read, seed):
    rng = random.Random(seed)
    for _ in range(2000 if seed else 50):
        text, options = generate_corrupt_text(rng), rng.choice(FUZZ_OPTIONS)
        try:
            with warnings.catch_warnings(action="error"):
                features, target = read(
                    text, *rng.choice([("y", "x"), (1, 0), (0, [1, 2])]), **options
                )
        except ValueError as error:
            origin = traceback.extract_tb(error.__context__.__traceback__)[-1]
            assert "gdlab" in origin.filename and origin.line.startswith("raise"), text
        else:
            assert np.isfinite(features).all(axis=None) and np.isfinite(target).all(), text


@pytest.mark.parametrize(
    "top", ["100m,400m", "2019 sales,2020 sales", "age,5k", "3 trials", "#a,b"]
)
def test_names_and_titles_may_begin_with_a_number(read, top):
    assert get_values(read(top + CLEAN[3:], 1, 0)) == (X, Y)


@pytest.mark.parametrize("header", ["", "tag,n,x,y\n"])
@pytest.mark.parametrize("tag", ["#1", "#cats", "#N/A"])
def test_data_may_begin_with_a_hash(read, header, tag):
    assert get_values(read(f"{header}{tag},a,3,4\n{tag},b,5,7\n", 3, 2)) == ([3, 5], [4, 7])
