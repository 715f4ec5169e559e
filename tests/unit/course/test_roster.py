"""Rosters as teachers have them."""

import openpyxl
import pytest

from gdlab.course import read_roster

NAMES = ["Łukasz Nowak", "김민준", "Ana García"]


@pytest.fixture
def write_roster(tmp_path):
    def write(text, encoding="utf-8", name="roster.csv"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n\r\n", "\r"])
def test_a_list_of_names_in_any_unicode_encoding(write_roster, encoding, newline):
    path = write_roster(newline.join(NAMES), encoding, "names.txt")
    assert [entry.name for entry in read_roster(path)] == NAMES


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Name\n----\nAna\nAna\n", [("Ana", ""), ("Ana (2)", "")]),
        ("Lee, Ann\nKim, Bo\n", [("Lee, Ann", ""), ("Kim, Bo", "")]),
        ("Last name,First name,Email,ID\nGarcía,Ana,a@x.edu,007\n", [("Ana García", "007")]),
        ("Spring term\n\nID;Name\n1;Ana\n2;Ana\n2;Ana\n", [("Ana", "1"), ("Ana", "2")]),
        ("Name\tVorname\nMüller\tZoë\n", [("Zoë Müller", "")]),
        ('Student,ID\n    Points Possible,\n"Doe, Jane",10234\n', [("Doe, Jane", "10234")]),
    ],
)
def test_headers_and_columns(write_roster, text, expected):
    roster = read_roster(write_roster(text, name="roster.txt"))
    assert [(entry.name, entry.id) for entry in roster] == expected


def test_a_workbook(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [("Student ID", "Full name"), *enumerate(NAMES, 20231)]:
        workbook.active.append(row)
    workbook.save(tmp_path / "roster.xlsx")
    roster = read_roster(tmp_path / "roster.xlsx")
    assert [(int(entry.id), entry.name) for entry in roster] == list(enumerate(NAMES, 20231))


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("García,Ana,20231,ana@school.edu\n", ["1", "0"]),
        ("Tutor,Pupil\nBo,Ana García\n", ["pupil"]),
        ("Name,Student\nBo,Ana García\n", ["Student"]),
    ],
)
def test_an_ambiguous_name_column_is_asked_for(write_roster, text, columns):
    with pytest.raises(ValueError, match="--name-column"):
        read_roster(write_roster(text))
    assert [entry.name for entry in read_roster(write_roster(text), columns)] == ["Ana García"]


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("Łukasz\nZoë", "cp1250", "UTF-8"),
        ("김민준\n이서연", "cp949", "UTF-8"),
        ("{\\rtf1 Ana}", "ascii", "plain text"),
        ("Name\n", "ascii", "0 names"),
        ("a\n" * 1001, "ascii", "1,001 names"),
        ("a" * 201, "ascii", "200 characters"),
    ],
    ids=range(6),
)
def test_refusals_name_the_cause(write_roster, text, encoding, message):
    with pytest.raises(ValueError, match=message):
        read_roster(write_roster(text, encoding))
