"""The class report: a table of learners by exercises, and a page that says what to reteach."""

import csv
import io
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from gdlab.course.files import render_template, write_with_backup
from gdlab.course.identities import compile_lesson_names, identify_learners
from gdlab.course.records import ExerciseProgress, locate_exercises
from gdlab.course.roster import RosterEntry
from gdlab.course.submissions import Submissions
from gdlab.exercises import EXERCISES, MistakeKey, describe_mistake

REPORT_PAGE, REPORT_CSV = "gdlab-report.html", "gdlab-report.csv"
MAX_LINES_LISTED = 10


class Learner:
    def __init__(self, name: str, learner_id: str) -> None:
        self.name, self.id, self.progress = name, learner_id, ExerciseProgress()
        self.notes: set[str] = set()  # what the teacher should check


class MistakeSummary(NamedTuple):
    key: MistakeKey
    learner_names: list[str]
    submitted_count: int  # of learners who submitted the exercise, or made the mistake
    message: str
    is_general: bool  # possible in any exercise, so it says little about this one's idea


def write_report(source: Path, directory: Path, roster: Sequence[RosterEntry] = ()) -> list[str]:
    """Write the report on the directory or zip `source` into `directory`, and return its summary.

    Each entry of `roster` gets a row. Raise ValueError if `source` has no readable exercises.
    """
    if not source.exists():
        raise ValueError(f"There is no {source}. Name the directory or zip of submissions.")
    submissions = Submissions(source)
    top = posixpath.commonpath([str(path.parent) for path in submissions.files] or [""])
    unreadable = [(redact_path(path, top), cause) for path, cause in submissions.unreadable.items()]
    found = dict.fromkeys(name for each in submissions.files.values() for name in each.states)
    if not found:
        example = "".join(f" ({path}: {cause})" for path, cause in unreadable[:1])
        raise ValueError(
            f"No notebook in {source} has exercises that can be read{example}. "
            "Name the directory or zip that holds the .ipynb files."
        )
    learners = collect_learners(submissions, roster)
    names = dict.fromkeys([*filter(found.__contains__, locate_exercises()), *found])
    states = {name: [each.progress.states.get(name, "") for each in learners] for name in names}
    page = render_template(
        "report.html",
        submissions=submissions,
        unreadable=unreadable,
        learners=learners,
        exercises=states,
        locations=locate_exercises(),
        mistakes=list(rank_mistakes(learners)),
    )
    write_with_backup(directory / REPORT_CSV, render_csv(learners, states))
    write_with_backup(directory / REPORT_PAGE, page.encode())
    flagged = [f"check  {each.name}: {note}" for each in learners for note in each.notes]
    solved = [f"solved edition  {x.name}" for x in learners if x.progress.is_solved_edition]
    return [
        *(f"unreadable  {path}: {cause}" for path, cause in unreadable[:MAX_LINES_LISTED]),
        *flagged[:MAX_LINES_LISTED],
        *solved[:MAX_LINES_LISTED],
        *submissions.warning.splitlines(),
        f"Learners: {len(learners)}. Unreadable files: {len(unreadable)}. Unrelated files: "
        f"{submissions.unrelated_count}. Wrote {REPORT_PAGE} and {REPORT_CSV}",
    ]


def redact_path(path: PurePosixPath, top: str) -> str:
    """Hide the path inside a learner's directory unless it names a lesson: it may be private."""
    depth = len(PurePosixPath(top).parts) + 1 if top and path.is_relative_to(top) else 2
    if len(path.parts) <= depth or compile_lesson_names().search(path.name):
        return str(path)
    return "/".join([*path.parts[:depth], "…"])


def collect_learners(submissions: Submissions, roster: Sequence[RosterEntry]) -> list[Learner]:
    learners = {f"/{index}": Learner(entry.name, entry.id) for index, entry in enumerate(roster)}
    for file, identity in identify_learners(submissions, roster).items():
        learner = learners.setdefault(identity.key, Learner(identity.name, identity.id))
        learner.progress.merge_progress(submissions.files[file.path])
        learner.notes |= {identity.note} - {""}
    return sorted(learners.values(), key=lambda learner: learner.name.casefold())


def render_csv(learners: list[Learner], states: dict[str, list[str]]) -> bytes:
    rows = [["learner", "id", "total", "solved_edition", "note", *states]]
    for learner, *row in zip(learners, *states.values(), strict=True):
        solved, note = "yes" * learner.progress.is_solved_edition, "; ".join(sorted(learner.notes))
        rows.append([learner.name, learner.id, str(row.count("done")), solved, note, *row])
    file = io.StringIO()
    csv.writer(file).writerows(map(escape_formula, row) for row in rows)
    return file.getvalue().encode("utf-8-sig", errors="replace")  # Excel needs the BOM


def escape_formula(value: str) -> str:
    return f"'{value}" if value.lstrip().startswith(tuple("=+-@＝＋－＠")) else value


def rank_mistakes(learners: list[Learner]) -> Iterator[MistakeSummary]:
    made_by = defaultdict(list)
    for learner in learners:
        for key in learner.progress.mistakes:
            made_by[key].append(learner)
    for key in sorted(made_by, key=lambda key: (-len(made_by[key]), key)):
        saved = Counter(filter(None, (each.progress.mistakes[key] for each in made_by[key])))
        message = describe_mistake(key) or max(saved, key=saved.__getitem__, default="")
        exercise = EXERCISES.get(key.exercise)
        is_general = exercise is not None and all(key.name != x.name for x in exercise.mistakes)
        submitted = {each for each in learners if key.exercise in each.progress.states}
        names, count = [each.name for each in made_by[key]], len(submitted.union(made_by[key]))
        yield MistakeSummary(key, names, count, message, is_general)
