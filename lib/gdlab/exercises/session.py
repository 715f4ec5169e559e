"""One learner's history: what is saved, what this process has added, and the running cell."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from gdlab.display import get_frontend
from gdlab.exercises.storage import LOG_NAME, AttemptRecord, append_attempt, read_records
from gdlab.exercises.verdict import Verdict

type SavedMistakes = Mapping[str, Sequence[Sequence[str | None]]]


def get_notebook_path() -> Path | None:
    """Return the open notebook's path, as VS Code or Jupyter gives it."""
    path = getattr(sys.modules["__main__"], "__vsc_ipynb_file__", None)
    path = path or os.environ.get("JPY_SESSION_NAME")
    return Path(path) if path else None


class Session:
    """A learner's attempts. `mistakes` is an earlier session's `export_mistakes()`."""

    def __init__(self, mistakes: SavedMistakes | None = None) -> None:
        self.cell_verdicts: list[Verdict] = []
        self.cell_questions: dict[tuple[str, int], bool] = {}  # True if its numbers are new
        for name, pairs in (mistakes or {}).items():
            earlier = [{"mistake": mistake, "inherited_from": origin} for mistake, origin in pairs]
            saved = {"exercise": name, "status": "wrong", "earlier": earlier}
            self.records.append(AttemptRecord.from_json(saved))

    @property
    def notebook_name(self) -> str | None:
        """The open notebook's file name, if the editor gives it."""
        return path.name if (path := get_notebook_path()) else None

    def find_log(self) -> Path | None:
        """Return the attempt log beside the open notebook or in the working directory, if any."""
        notebook = get_notebook_path()
        paths = [notebook.parent / LOG_NAME] if notebook else []
        return next((path for path in [*paths, Path(LOG_NAME)] if os.path.isfile(path)), None)

    @cached_property
    def records(self) -> list[AttemptRecord]:
        """The open notebook's records and the log's, as of first use, and all added since."""
        saved = read_records(filter(None, [get_notebook_path()]))
        saved = [replace(record, notebook=self.notebook_name) for record in saved]
        return saved + read_records(filter(None, [self.find_log()]))

    def read_course_records(self) -> list[AttemptRecord]:
        """Return `records`, after those that the course directory holds for other notebooks."""
        log = self.find_log() or Path(LOG_NAME)
        return read_records([*sorted(log.parent.glob("[!.]*.ipynb")), log]) + self.records

    def add_record(self, record: AttemptRecord) -> None:
        """Keep `record`, and append it to the attempt log if there is one."""
        time = datetime.now(UTC).isoformat(timespec="seconds")
        record = replace(record, time=time, notebook=self.notebook_name)
        self.records.append(record)
        if log := self.find_log():
            try:
                append_attempt(log, record)
            except OSError as error:
                message = f"Cannot append to {log}: {error.strerror}."
                print(message, "Save the notebook to keep this attempt.", file=sys.stderr)

    def add_verdict(self, verdict: Verdict) -> Verdict:
        """Record `verdict`, and return it with the earlier mistakes that its output carries."""
        if verdict.seed is None:
            related = [r for r in self.records if (r.exercise, r.seed) == (verdict.exercise, None)]
        else:
            related = [r for r in self.records if r.seed is not None]
        if verdict.status != "not attempted" or verdict.given:
            self.add_record(verdict.to_record())
        earlier = dict.fromkeys(key for record in related for key in record.mistakes)
        verdict = replace(verdict, earlier=tuple(earlier))
        if frontend := get_frontend():
            self.cell_verdicts.append(verdict)
            frontend.call_after_cell(self.finish_cell)
        return verdict

    def show_last_verdict(self) -> None:
        """Display the cell's last verdict, which a hint on a later line would hide."""
        frontend = get_frontend()
        if frontend and self.cell_verdicts and not self.cell_verdicts[-1].is_displayed:
            frontend.show(*self.cell_verdicts[-1]._repr_mimebundle_())

    def finish_cell(self) -> None:
        """Save each question's last verdict in an empty output, unless the cell displayed it."""
        last = {(verdict.exercise, verdict.seed): verdict for verdict in self.cell_verdicts}
        self.cell_verdicts, self.cell_questions = [], {}
        for verdict in last.values():
            is_missing = not verdict.is_displayed and verdict.to_record().state != "open"
            if is_missing and (frontend := get_frontend()):
                frontend.show({"text/plain": ""}, {"gdlab": verdict.to_record().to_json()})

    def export_mistakes(self) -> dict[str, list[list[str | None]]]:
        """Return each exercise's [mistake, inherited_from] pairs, without those of practice."""
        exported: dict[str, list[list[str | None]]] = {}
        keys = ((r.exercise, key) for r in self.records if r.seed is None for key in r.mistakes)
        for name, (origin, mistake) in dict.fromkeys(keys):
            exported.setdefault(name, []).append([mistake, None if origin == name else origin])
        return exported


_current_session = ContextVar("current_session", default=Session())  # noqa: B039


def get_session() -> Session:
    """Return the session in which `check` and `practice` record attempts."""
    return _current_session.get()


@contextmanager
def use_session(session: Session) -> Iterator[Session]:
    """Record attempts in `session` inside the block."""
    with _current_session.set(session):
        yield session
