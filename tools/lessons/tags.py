"""Apply cell tags: `terms` lists a lesson's glossary terms, and `hide-input` collapses the code."""

from pathlib import Path

import nbformat

GLOSSARY_PATH = Path(__file__).parents[2] / "docs/glossary.md"


def apply_tags(notebook: nbformat.NotebookNode, path: Path) -> None:
    """Update the tagged cells of `notebook`, which was read from `path`, in place."""
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "terms" in tags:
            cell.source = format_new_terms(lesson_number=int(path.name[:2]))
        cell.metadata.pop("jupyter", None)
        if "hide-input" in tags:
            cell.metadata["jupyter"] = {"source_hidden": True}


def format_new_terms(lesson_number: int) -> str:
    """List the first column of the glossary rows whose last column is `lesson_number`."""
    rows = GLOSSARY_PATH.read_text(encoding="utf-8").splitlines()
    terms = [row.split("|")[1].strip() for row in rows if row.endswith(f"| {lesson_number} |")]
    return f"**New in the [glossary](../docs/glossary.md):** {', '.join(terms)}."
