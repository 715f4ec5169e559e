"""The manual's examples run, print what it says, and its links lead somewhere."""

import re
import shutil
import subprocess
import sys

import nbformat
import pytest

from paths import ROOT
from tools.lessons.refresh import LESSONS
from tools.reference import REFERENCE_PATH, render_reference

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "data/README.md"])
EXAMPLES = {
    page: re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    for page in PAGES
    if page.name != "hosting.md"  # its Python is a hub's configuration
}


@pytest.mark.parametrize(
    "page", [page for page in EXAMPLES if EXAMPLES[page]], ids=lambda page: page.name
)
def test_examples_print_what_they_say(page, tmp_path):
    program = "\n".join(EXAMPLES[page])
    shutil.copytree(ROOT / "data", tmp_path / "data")
    (tmp_path / "example.py").write_text(program, encoding="utf-8")
    output = subprocess.check_output([sys.executable, "example.py"], cwd=tmp_path, text=True)
    assert output.splitlines() == re.findall(r"^# (.*)", program, re.M)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_reference_matches_the_docstrings():
    assert REFERENCE_PATH.read_text(encoding="utf-8") == render_reference(), (
        "run -m tools.reference"
    )


def read_lesson_text(path):
    return "\n".join(cell.source for cell in nbformat.read(path, 4).cells)


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_the_teachers_guide_agrees_with_the_lessons(path):
    guide = (ROOT / "docs/teaching.md").read_text(encoding="utf-8")
    notes = " ".join(guide.partition(f"{path.name})")[2].partition("| Poll")[0].split())
    minutes = re.search(r"Estimate:\*\* (\d+)", notes)[1]
    row = rf"^\| \[?{int(path.name[:2])}\. .*\| {minutes}\b[^|]*\|$"
    assert re.search(row, read_lesson_text(LESSONS[0]), re.M)
    assert [
        name for name in re.findall('"(.*?)"', notes) if name not in read_lesson_text(path)
    ] == []
    assert path.name in (ROOT / "README.md").read_text(encoding="utf-8")
