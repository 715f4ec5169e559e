"""The state of each exercise, read from saved notebooks and attempt logs. Nothing is run."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

from gdlab import exercises
from gdlab.course import format1, notebooks
from gdlab.course.files import read_limited
from gdlab.course.notebooks import TEST_PREFIX, Cell, get_question_name, get_source, hash_cell
from gdlab.exercises import LOG_NAME, READ_ERRORS, AttemptRecord, MistakeKey

STATES = ("open", "tried", "done")  # from worst to best
HEADING = re.compile(r"\n(##?) (.+)")
# Base64 images are most of a notebook's bytes. The lookahead keeps the JSON string valid.
IMAGE_DATA = re.compile(rb'(image/\w+(?:": "|;base64,))[^"]*(?=\w)')


class ExerciseLocation(NamedTuple):
    file_name: str
    title: str
    section: str
    prompt: str  # the source of the cell above


@dataclass
class ExerciseProgress:
    """The best state of each exercise in course order, and each mistake with its saved message."""

    title: str = ""
    states: dict[str, str] = field(default_factory=dict)
    sections: dict[str, str] = field(default_factory=dict)
    mistakes: dict[MistakeKey, str] = field(default_factory=dict)
    is_solved_edition: bool = False

    def count_state(self, state: str) -> int:
        return list(self.states.values()).count(state)

    def add_state(self, name: str, state: str) -> None:
        self.states[name] = max(state, self.states.get(name, "open"), key=STATES.index)

    def add_mistakes(self, mistakes: dict[MistakeKey, str]) -> None:
        for mistake, message in mistakes.items():
            self.mistakes[mistake] = self.mistakes.get(mistake) or message

    def add_record(self, record: AttemptRecord, is_test: bool) -> None:
        """Add an attempt. Practice outside the review test contributes only its mistakes."""
        self.add_mistakes(record.mistakes)
        if record.seed is None:
            self.add_state(record.exercise, record.state)
        elif is_test:
            self.add_state(TEST_PREFIX + record.exercise, record.state)

    def merge_progress(self, other: ExerciseProgress) -> None:
        for name, state in other.states.items():
            self.add_state(name, state)
        self.add_mistakes(other.mistakes)
        self.is_solved_edition |= other.is_solved_edition


def read_records(cell: Cell) -> list[AttemptRecord]:
    """Return the records in the outputs of `cell`, in any format, that show an attempt."""
    records = [*exercises.read_cell_records(cell), *format1.read_records(cell)]
    return [record for record in records if record.state != "open" or record.mistakes]


def read_notebook_progress(file: IO[bytes]) -> ExerciseProgress:
    """Return the `states` and `mistakes` saved in the notebook `file`, of any format.

    Raise ValueError if `file` is larger than 50 MB, is damaged, or is not a notebook.
    """
    content, result = read_limited(file), ExerciseProgress()
    try:
        notebook = json.loads(IMAGE_DATA.sub(rb"\1", content))
        manifest = notebooks.read_manifest(notebook)
        result.is_solved_edition = manifest is not None and manifest.solved is True
        published = manifest.cells.values() if manifest else format1.collect_published_hashes()
        for cell, result.title, section in iterate_sections(notebook["cells"]):
            if cell["cell_type"] != "code":
                continue
            if name := get_question_name(cell):
                is_typed = name in locate_exercises() and hash_cell(cell) not in published
                result.add_state(name, "tried" if is_typed else "open")
                result.sections.setdefault(name, section)
            for record in read_records(cell):
                result.add_record(record, is_test=name == TEST_PREFIX + record.exercise)
    except READ_ERRORS:
        raise ValueError("it is damaged, or is not a notebook") from None
    return result


def read_log_progress(file: IO[bytes]) -> ExerciseProgress:
    result = ExerciseProgress()
    for record in exercises.read_attempt_log(read_limited(file)):
        location = locate_exercises().get(TEST_PREFIX + record.exercise)
        in_review = location is not None and record.notebook in (None, location.file_name)
        result.add_record(record, is_test=in_review and record.kept_for is None)
    return result


def sync_attempt_log(directory: Path) -> None:
    """Create the log, and append what only cell outputs hold. A solved edition gets no log."""
    saved, solved_flags, log_path = [], [], directory / LOG_NAME
    for path in sorted(directory.glob("[!.]*.ipynb")):
        with suppress(*READ_ERRORS), path.open("rb") as file:
            notebook = json.loads(read_limited(file))
            manifest = notebooks.read_manifest(notebook)
            solved_flags.append(manifest is not None and manifest.solved)
            for cell in [] if solved_flags[-1] else notebook["cells"]:
                saved += [replace(record, notebook=path.name) for record in read_records(cell)]
    if not log_path.exists():
        if sum(solved_flags) > len(solved_flags) / 2:
            return
        log_path.touch()
    logged = exercises.read_attempt_log(log_path.read_bytes())
    outcomes = {(record.exercise, record.seed, record.state) for record in logged}
    mistakes = {mistake for record in logged for mistake in record.mistakes}
    for record in saved:
        outcome = (record.exercise, record.seed, record.state)
        if outcome not in outcomes or not mistakes.issuperset(record.mistakes):
            exercises.append_attempt(log_path, record)


def iterate_sections(cells: list[Cell]) -> Iterator[tuple[Cell, str, str]]:
    """Yield each cell with the notebook's title and the heading of the cell's section."""
    title = section = ""
    for cell in cells:
        if cell["cell_type"] == "markdown":
            for level, heading in HEADING.findall(f"\n{get_source(cell)}"):
                section = heading.strip()
                title = title or (section if level == "#" else "")
        yield cell, title, section


@cache
def locate_exercises() -> dict[str, ExerciseLocation]:
    """Return where each exercise first appears in this release, in course order."""
    locations: dict[str, ExerciseLocation] = {}
    for lesson in notebooks.list_lessons():
        prompt = ""
        for cell, title, section in iterate_sections(json.loads(lesson.read_bytes())["cells"]):
            if name := get_question_name(cell):
                locations.setdefault(name, ExerciseLocation(lesson.name, title, section, prompt))
            prompt = get_source(cell)
    return locations
