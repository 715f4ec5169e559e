"""The class report on 300 learners who each hand in the whole course, beside a plain loop."""

import json
import os
import random
import time
from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from gdlab.course import get_exercise_name, list_lessons, serialize_notebook, write_report
from gdlab.exercises import (
    EXERCISES,
    LOG_NAME,
    AttemptRecord,
    Verdict,
    append_attempt,
    get_exercise,
)
from tools.benchmark import print_times

VARIANT_COUNT = 10  # of each lesson; learners' files are hard links to them, to spare the disk


def create_worked_lesson(lesson: Path, rng: random.Random) -> bytes:
    """Return the lesson with its pictures, and with a verdict saved for each exercise."""
    notebook = json.loads(lesson.read_bytes())
    for cell in notebook["cells"]:
        if name := get_exercise_name(cell):
            verdict, mistakes = Verdict("correct", exercise=name), get_exercise(name).mistakes[:4]
            if mistakes and rng.random() < 0.3:
                mistake = rng.choice(mistakes)
                verdict = Verdict("mistake", mistake.message, mistake.name, exercise=name)
            data = {"text/plain": repr(verdict), "text/html": verdict._repr_html_()}
            metadata = {"gdlab": verdict.to_record().to_json()}
            cell["outputs"] = [{"output_type": "display_data", "data": data, "metadata": metadata}]
    return serialize_notebook(notebook)


def create_class(root: Path, learner_count: int) -> Path:
    rng, directory = random.Random(0), root / f"class_{learner_count}"
    for lesson in list_lessons():
        variants = [root / f"{learner_count}_{i}_{lesson.name}" for i in range(VARIANT_COUNT)]
        for path in variants:
            path.write_bytes(create_worked_lesson(lesson, rng))
        for learner in range(learner_count):
            (directory / f"s{learner:03}").mkdir(parents=True, exist_ok=True)
            os.link(rng.choice(variants), directory / f"s{learner:03}" / lesson.name)
    create_log(root / f"{learner_count}.jsonl")
    for path in directory.iterdir():
        os.link(root / f"{learner_count}.jsonl", path / LOG_NAME)
    return directory


def create_log(path: Path) -> None:
    """Write an attempt log with two failed attempts and one correct one at every exercise."""
    path.touch()
    for name in EXERCISES:
        for status in ("wrong", "wrong", "correct"):
            append_attempt(path, AttemptRecord(name, status))


def count_with_nbformat(directory: Path) -> Counter[tuple[str, ...]]:
    """Count the verdicts in the logs, and with nbformat, as a teacher's script would."""
    logged = Counter(
        (path.parent.name, record["exercise"], record["status"], record["mistake"])
        for path in directory.glob(f"*/{LOG_NAME}")
        for record in map(json.loads, path.read_bytes().splitlines())
    )
    return logged + Counter(
        (path.parent.name, record["exercise"], record["status"], record["mistake"])
        for path in directory.glob("*/*.ipynb")
        for cell in nbformat.read(path, 4).cells
        for output in cell.get("outputs", [])
        if (record := output.get("metadata", {}).get("gdlab"))
    )


def main() -> None:
    with TemporaryDirectory() as name:
        for learner_count in (30, 300):
            directory, times = create_class(Path(name), learner_count), []
            for job in (
                partial(write_report, directory, Path(name)),
                partial(count_with_nbformat, directory),
            ):
                start = time.process_time()  # each takes seconds, so once is enough
                job()
                times.append(time.process_time() - start)
            size = sum(path.stat().st_size for path in directory.glob("*/*")) / 1e6
            print_times(
                f"report, {learner_count} learners, {size:,.0f} MB",
                times[0],
                "nbformat loop",
                times[1],
            )
