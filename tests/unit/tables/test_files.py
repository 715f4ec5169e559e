"""read_cells returns a file's text unconverted, and read_xy reports an assumed encoding."""

import unicodedata

import openpyxl
import pytest

from gdlab.tables import read_cells, read_xy

ROSTER = [["Name", "ID"], ["García, Ana", "007"], ["Łukasz van Dijk", "NA"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
@pytest.mark.parametrize("sep", ",;\t|")
def test_unicode_text_is_returned_unconverted(tmp_path, encoding, sep):
    text = "".join(f'"{name}"{sep}{number}\r\n' for name, number in ROSTER)
    (tmp_path / "roster.csv").write_bytes(unicodedata.normalize("NFD", text).encode(encoding))
    assert read_cells(tmp_path / "roster.csv") == ROSTER


def test_one_name_per_line_is_one_column(tmp_path):
    (tmp_path / "names.txt").write_text("Ana Silva 2\n\nBo Li\nKim, Minji\n")
    expected = [["Ana Silva 2"], ["Bo Li"], ["Kim, Minji"]]
    assert read_cells(tmp_path / "names.txt") == expected


def test_a_workbook_gives_its_first_sheet_padded_to_one_width(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Class A"], [], ["Name", "ID"], ["Ana", 20231.0], ["Bo", 1.234]]:
        book.active.append(row)
    book.create_sheet("marks").append([1, 2, 3])
    book.save(tmp_path / "roster.xlsx")
    expected = [["Class A", ""], ["Name", "ID"], ["Ana", "20231"], ["Bo", "1.234"]]
    assert read_cells(tmp_path / "roster.xlsx") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Łukasz\n".encode("cp1250"), "not Unicode.*CSV UTF-8"),
        (b'Ana\n"Bo\nCy\n', "line 2.*quotation"),
        (b"Ana\n" * 300, "limit"),
    ],
)
def test_unreadable_rosters_are_rejected(tmp_path, content, message):
    (tmp_path / "roster.csv").write_bytes(content)
    with pytest.raises(ValueError, match=f"^roster.csv: .*{message}"):
        read_cells(tmp_path / "roster.csv", max_bytes=1000)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1250", "Łódź"), ("cp1251", "Цена"), ("cp1254", "Ağırlık"), ("gb18030", "价格")],
)
def test_an_assumed_encoding_is_reported_with_the_right_alternative(
    tmp_path, capsys, encoding, name
):
    path = tmp_path / "t.csv"
    path.write_bytes(f"x,{name}\n1,2\n3,5\n".encode(encoding))
    _, y = read_xy(path, 1, 0)
    output = capsys.readouterr().out
    assert "was assumed" in output and str(["x", y.name]) in output and "Cyrillic" not in output
    with pytest.raises(ValueError, match=f'no column .*{y.name}.* was assumed.*"{encoding}"'):
        read_xy(path, name, "x")
    assert read_xy(path, name, "x", encoding=encoding)[1].tolist() == [2, 5]
    assert capsys.readouterr().out == ""
