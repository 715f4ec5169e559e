"""Read format 1 (release 0.1.0), which saved neither a manifest nor verdict metadata.

A later notebook whose editor dropped the manifest is recognised in the same way, by cell hashes.
"""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from gdlab.course.notebooks import Cell, get_exercise_name, hash_cell, hash_text, list_lessons
from gdlab.exercises import AttemptRecord

HASHES = json.loads(Path(__file__).with_name("format1.json").read_bytes())
SOLUTION_HASHES: dict[str, dict[str, str]] = HASHES["solved"]  # by lesson name, then cell id


def list_released_hashes(lesson_name: str) -> list[dict[str, str]]:
    """Return, for each release, the hash of each cell of the lesson by id."""
    hashes = HASHES["lessons"].get(lesson_name, "").split()
    releases = [{f"cell-{index:02}": cell_hash for index, cell_hash in enumerate(hashes)}]
    later = json.loads(Path(__file__).with_name("released_cells.json").read_bytes())
    for pairs in later.get(lesson_name, {}).values():
        releases.append(dict(pair.split(":") for pair in pairs.split()))
    return releases


@cache
def collect_published_hashes() -> set[str]:
    hashes: set[str] = set()
    for lesson in list_lessons():
        hashes.update(map(hash_cell, json.loads(lesson.read_bytes())["cells"]))
        for cells in [*list_released_hashes(lesson.name), SOLUTION_HASHES.get(lesson.name, {})]:
            hashes.update(cells.values())
    return hashes


def read_records(cell: Cell) -> Iterator[AttemptRecord]:
    """Reconstruct a record from the text of each verdict in `cell` that has no metadata."""
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        is_verdict = "text/html" in data and "gdlab" not in output.get("metadata", {})
        if not is_verdict or not (exercise := get_exercise_name(cell)):
            continue
        line = "".join(data.get("text/plain", "")).partition("\n")[0]
        heading = next(filter(line.startswith, HASHES["states"]), "")
        state, message = HASHES["states"].get(heading), line.removeprefix(heading).strip()
        mistakes = HASHES["mistakes"].get(hash_text(re.sub(r"\d+", "", message)))
        if state == "tried" and mistakes:
            origin = exercise if exercise in mistakes else next(iter(mistakes))
            inherited_from = None if origin == exercise else origin
            yield AttemptRecord(exercise, "mistake", mistakes[origin], message, inherited_from)
        elif state in ("done", "tried"):
            yield AttemptRecord(exercise, "correct" if state == "done" else "wrong", None, message)
