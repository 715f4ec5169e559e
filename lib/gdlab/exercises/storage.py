"""Records of attempts, as saved in a notebook's output metadata and in the attempt log."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

FORMAT_VERSION = 3
LOG_NAME = "gdlab-attempts.jsonl"
MAX_NOTEBOOK_BYTES = 50_000_000
RENAMED_MISTAKES = {"never_updated": "variable_not_updated"}  # as saved before format 3
# What reading raises for a file that is missing, is not JSON, or has another structure.
READ_ERRORS = (OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError)

type Status = Literal["correct", "not attempted", "mistake", "wrong", "timeout"]


class MistakeKey(NamedTuple):
    """A mistake's name, and the exercise that it belongs to, even if a later one revealed it."""

    exercise: str
    name: str


@dataclass(frozen=True)
class AttemptRecord:
    """One saved verdict, or a practice question that was asked or whose solution was shown."""

    exercise: str
    status: Status
    mistake: str | None = None
    message: str = ""
    inherited_from: str | None = None
    earlier: tuple[MistakeKey, ...] = ()
    seed: int | None = None  # None for the lesson's own exercise
    given: str | None = None
    kept_for: str | None = None  # None if the caller of `practice` gave the seed
    solution_shown: bool = False
    time: str | None = None
    notebook: str | None = None

    @property
    def mistakes(self) -> dict[MistakeKey, str]:
        """The earlier mistakes, with no message, and then this attempt's with its message."""
        mistakes = dict.fromkeys(self.earlier, "")
        if self.status == "mistake" and self.mistake:
            mistakes[MistakeKey(self.inherited_from or self.exercise, self.mistake)] = self.message
        return mistakes

    @property
    def state(self) -> Literal["open", "tried", "done"]:
        """The progress of the exercise, or of the practice question, according to this record."""
        if self.status == "not attempted":
            return "tried" if self.earlier and self.seed is None else "open"
        return "done" if self.status == "correct" else "tried"

    def to_json(self) -> dict[str, Any]:
        """Return the saved form, which omits the fields from `seed` on when they are unset."""
        fields = {"version": FORMAT_VERSION, **vars(self)}
        fields["earlier"] = [
            {"mistake": name, "inherited_from": None if origin == self.exercise else origin}
            for origin, name in self.earlier
        ]
        fields["practice"] = self.seed is not None
        optional = ("practice", "seed", "given", "kept_for", "solution_shown", "time", "notebook")
        unset = [key for key in optional if fields[key] is None or fields[key] is False]
        return {key: value for key, value in fields.items() if key not in unset}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        """Parse a record of format 2 or 3. Raise one of `READ_ERRORS` if it is damaged."""
        exercise = saved["exercise"]
        keys = ("mistake", "message", "inherited_from", "given", "kept_for", "time", "notebook")
        texts = {key: saved[key] for key in keys if saved.get(key) is not None}
        earlier = tuple(
            MistakeKey(each.get("inherited_from") or exercise, RENAMED_MISTAKES.get(name, name))
            for each in saved.get("earlier", [])
            if (name := each["mistake"])
        )
        strings = [exercise, saved["status"], *texts.values(), *(s for key in earlier for s in key)]
        if not all(isinstance(each, str) for each in strings):
            raise TypeError("A text field of the record is not a string.")
        if texts.get("mistake") in RENAMED_MISTAKES:
            texts["mistake"] = RENAMED_MISTAKES[texts["mistake"]]
        return cls(
            exercise,
            saved["status"],
            earlier=earlier,
            seed=int(str(saved["seed"])) if saved.get("practice") else None,
            solution_shown=bool(saved.get("solution_shown")),
            **texts,
        )


def read_cell_records(cell: Mapping[str, Any]) -> list[AttemptRecord]:
    """Return the records in the output metadata of a notebook cell, skipping damaged ones."""
    records = []
    for output in cell.get("outputs", []):
        with suppress(*READ_ERRORS):
            if saved := output.get("metadata", {}).get("gdlab"):
                records.append(AttemptRecord.from_json(saved))
    return records


def read_attempt_log(content: bytes) -> list[AttemptRecord]:
    """Return the records in the bytes of an attempt log, oldest first, skipping damaged lines."""
    records = []
    for line in content.splitlines():
        with suppress(*READ_ERRORS):
            records.append(AttemptRecord.from_json(json.loads(line)))
    return records


def append_attempt(path: Path, record: AttemptRecord) -> None:
    """Append `record` to the log at `path` in one write, so that kernels do not interleave.

    Raises OSError if the log does not exist or cannot be written.
    """
    line = json.dumps(record.to_json()).encode() + b"\n"
    is_empty = path.stat().st_size == 0
    with path.open("a+b", buffering=0) as log:
        if not is_empty:
            log.seek(-1, os.SEEK_END)
            if log.read(1) != b"\n":  # an interrupted write left half a line
                line = b"\n" + line
        log.write(line)


def read_records(paths: Iterable[Path]) -> list[AttemptRecord]:
    """Return the records of each attempt log and notebook in `paths` that can be read."""
    records = []
    for path in paths:
        with suppress(*READ_ERRORS):
            if path.name == LOG_NAME:
                records += read_attempt_log(path.read_bytes())
            elif path.stat().st_size <= MAX_NOTEBOOK_BYTES:
                for cell in json.loads(path.read_bytes())["cells"]:
                    records += read_cell_records(cell)
    return records
