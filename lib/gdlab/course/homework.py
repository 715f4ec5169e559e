"""Homework: a printable sheet with different numbers for each learner, and the teacher's key."""

import re
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from gdlab.course.files import render_template, write_atomically, write_with_backup
from gdlab.course.roster import RosterEntry
from gdlab.exercises import Exercise, Number, Paper, format_decimal, hash_to_index

SHEETS_FILE, KEY_FILE = "gdlab-homework.html", "gdlab-homework-key.html"
SEED_FILE = "gdlab-homework-seed.txt"  # the seed, then the learners in order of first issue
MAX_DRAWS = 200  # to find a sheet that nobody else has
CONVENTIONS = (
    "A residual is prediction − y. The cost J is the sum of the squared residuals, divided by 2m, "
    "for m rows, unless the question names another cost. A standard deviation divides by m, and "
    "not by m − 1."
)


class Sheet(NamedTuple):
    learner: RosterEntry
    seed: int
    questions: list[Number]


def write_homework(
    roster: Sequence[RosterEntry], exercises: Sequence[Exercise], directory: Path, seed: int | None
) -> list[str]:
    """Write the sheets, their key and their seed into `directory`, and return a summary.

    The `exercises` that have a numeric answer and a question are used. `seed` defaults to the one
    saved there, or else to a random one. Raise ValueError if there are too few questions.
    """
    questions = [each for each in exercises if isinstance(each, Number) and each.question]
    if not questions:
        raise ValueError("No selected exercise is answered on paper. Give other --lessons.")
    seed_path = directory / SEED_FILE
    saved_lines = seed_path.read_text("utf-8-sig").splitlines() if seed_path.exists() else []
    saved_seed, *issued = saved_lines or [""]
    if seed is None:
        if seed_path.exists() and not re.fullmatch(r"-?\d+", saved_seed):
            raise ValueError(f"{seed_path} does not start with a seed. Restore it, or give --seed.")
        seed = int(saved_seed) if saved_seed else secrets.randbits(64)
    learners = {entry.id or entry.name: entry for entry in roster}
    if len(learners) < len(roster):
        raise ValueError("Two learners in the roster have the same id. Give another --id-column.")

    # Learners who already have a sheet draw first, so that a new name never takes theirs.
    issued = list(dict.fromkeys([*(issued if saved_seed == str(seed) else []), *learners]))
    sheets, used = {}, set[tuple[str, ...]]()
    for key in tqdm([x for x in issued if x in learners], unit="sheet", delay=1, disable=None):
        for draw in range(MAX_DRAWS):
            sheet_seed = hash_to_index(10**9, seed, key, draw)
            variants = [
                x.create_variant(sheet_seed) if isinstance(x, Paper) else x for x in questions
            ]
            texts = tuple(variant.question for variant in variants)
            if texts not in used:
                break
        else:
            raise ValueError("There are too few different sheets for this class. Add a lesson.")
        used.add(texts)
        sheets[key] = Sheet(learners[key], sheet_seed, variants)

    write_seed = write_atomically if saved_seed == str(seed) else write_with_backup
    write_seed(seed_path, "".join(f"{line}\n" for line in [seed, *issued]).encode())
    for file_name, template in [(SHEETS_FILE, "homework.html"), (KEY_FILE, "homework_key.html")]:
        page = render_template(
            template,
            sheets=[sheets[key] for key in learners],
            exercises=questions,
            conventions=CONVENTIONS,
            format_answers=format_answers,
            format_tolerance=format_tolerance,
            prevent_point_breaks=prevent_point_breaks,
        )
        write_with_backup(directory / file_name, page.encode())
    return [
        *describe_omitted(exercises, [question.name for question in questions]),
        f"Sheets: {len(sheets)}. Questions on each: {len(questions)}.",
        f"Wrote {SHEETS_FILE} and {KEY_FILE}. Open them in a browser to print them.",
        f"Keep {SEED_FILE} secret: it gives the same sheets and key again.",
    ]


def describe_omitted(exercises: Sequence[Exercise], included: list[str]) -> Iterator[str]:
    """Name the teacher's own exercises that are not among `included`."""
    if names := [x.name for x in exercises if x.lesson is None and x.name not in included]:
        yield (
            f"Left out {', '.join(names)}. Homework takes a Paper, or a Number with question=. "
            "A quiz also takes a Choice with question=."
        )


def format_tolerance(exercise: Number) -> str:
    within = exercise.within
    return format_decimal(float(f"{within:.1g}") if within < 1 else within, 9)


def prevent_point_breaks(text: str) -> str:
    """Prevent line breaks inside a point such as (3, 4)."""
    return re.sub(r"\([^a-z()]*\)", lambda match: match[0].replace(" ", "\N{NO-BREAK SPACE}"), text)


def format_answers(exercise: Number, values: Sequence[ArrayLike]) -> str:
    """Round `values`, and omit thousands separators, which would be ambiguous in a list."""
    texts = []
    for value in values:
        rounded = exercise.round_value(np.asarray(value, dtype=float))
        numbers = [format_decimal(number, 9).replace(",", "") for number in rounded.flat]
        texts.append(f"[{', '.join(numbers)}]" if rounded.ndim else numbers[0])
    return " or ".join(dict.fromkeys(texts))
