"""Notebooks as parsed JSON. nbformat takes over a second to import, and is slow to read."""

import hashlib
import json
import re
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from gdlab import get_bundled_directory

type Cell = dict[str, Any]
type Notebook = dict[str, Any]

DEFAULT_DIRECTORY, GLOSSARY, QUICKSTART = "gd-course", "glossary.md", "quickstart.ipynb"
CHECK_CALL = re.compile(r"""^check\(\s*["']([^"'\n]+)["']""", re.MULTILINE)
TEST_QUESTION_CALL = re.compile(r"""practice\(\s*["'](\w+)["'],\s*seed=test_seed\s*\)""")
TEST_PREFIX = "test_"  # distinguishes a review test question from the exercise that it varies


class NotebookManifest(NamedTuple):
    """A notebook's `metadata.gdlab`, by which the learner's edits are detected."""

    cells: dict[str, str]  # the hash of each cell, by id
    text: str = ""  # the hash of the whole unsolved lesson
    solved: bool = False
    release: str = "0"
    format: int = 3

    @property
    def version(self) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", self.release)[:3]]


def add_manifest(notebook: Notebook) -> None:
    """Record the current cells of `notebook` as the published ones, in `metadata.gdlab`."""
    hashes = {cell["id"]: hash_cell(cell) for cell in notebook["cells"]}
    text_hash, release = hash_text(" ".join(hashes.values())), metadata.version("gdlab")
    notebook["metadata"]["gdlab"] = NotebookManifest(hashes, text_hash, release=release)._asdict()


def read_manifest(notebook: Notebook) -> NotebookManifest | None:
    saved = notebook.get("metadata", {}).get("gdlab") or {}
    values = {key: saved[key] for key in NotebookManifest._fields if key in saved}
    return NotebookManifest(**values) if values else None


def list_lessons() -> list[Path]:
    """Return the paths of the bundled notebooks: the quickstart, then the numbered lessons."""
    paths = get_bundled_directory("notebooks").glob("*.ipynb")
    return sorted(paths, key=lambda path: (path.name != QUICKSTART, path))


def serialize_notebook(notebook: Notebook) -> bytes:
    """Return `notebook` as UTF-8 JSON, in the layout in which Jupyter saves it."""
    cells = [{**cell, "source": get_source(cell).splitlines(True)} for cell in notebook["cells"]]
    text = json.dumps({**notebook, "cells": cells}, indent=1, sort_keys=True, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")  # a lone surrogate stays a JSON escape


def get_source(cell: Cell) -> str:
    return "".join(cell["source"])  # the JSON holds a string or a list of lines


def get_code(cell: Cell) -> str:
    return get_source(cell) if cell["cell_type"] == "code" else ""


def get_tags(cell: Cell) -> list[str]:
    return list(cell.get("metadata", {}).get("tags", []))


def get_exercise_name(cell: Cell) -> str | None:
    """Return the name in the last `check("name", ...)` of a code `cell`, or None."""
    names = CHECK_CALL.findall(get_code(cell))
    return names[-1] if names else None


def get_question_name(cell: Cell) -> str | None:
    """Return the name of the exercise or review test question that `cell` answers."""
    match = TEST_QUESTION_CALL.search(get_code(cell))
    return TEST_PREFIX + match[1] if match else get_exercise_name(cell)


def hash_text(text: str) -> str:
    """Hash `text`, ignoring the whitespace that editors change when they save."""
    lines = "\n".join(line.rstrip() for line in text.strip().splitlines())
    return hashlib.sha256(lines.encode(errors="replace")).hexdigest()[:12]


def hash_cell(cell: Cell) -> str:
    return hash_text(f"{cell['cell_type']}\n{get_source(cell).strip()}")
