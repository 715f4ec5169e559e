"""Check an answer, ask for a hint, read the solution, or practise with new numbers."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import replace

from gdlab.exercises import bank
from gdlab.exercises.base import EXERCISES, Choice, Exercise, describe_mistake, get_exercise
from gdlab.exercises.formatting import format_decimal
from gdlab.exercises.functions import Code
from gdlab.exercises.numeric import Number
from gdlab.exercises.paper import Paper, get_papers, hash_to_index, with_variants
from gdlab.exercises.practice_questions import Question, choose_question, practice
from gdlab.exercises.probes import PROBLEMS
from gdlab.exercises.session import Session, get_session, use_session
from gdlab.exercises.storage import (
    LOG_NAME,
    MAX_NOTEBOOK_BYTES,
    READ_ERRORS,
    AttemptRecord,
    MistakeKey,
    append_attempt,
    read_attempt_log,
    read_cell_records,
)
from gdlab.exercises.verdict import Note, Verdict, render_inline_code

__all__ = [
    "EXERCISES",
    "LOG_NAME",
    "MAX_NOTEBOOK_BYTES",
    "PROBLEMS",
    "READ_ERRORS",
    "AttemptRecord",
    "Choice",
    "Code",
    "Exercise",
    "MistakeKey",
    "Note",
    "Number",
    "Paper",
    "Question",
    "Session",
    "Verdict",
    "append_attempt",
    "check",
    "choose_question",
    "describe_mistake",
    "format_decimal",
    "get_exercise",
    "get_papers",
    "get_session",
    "hash_to_index",
    "hint",
    "meaning",
    "practice",
    "read_attempt_log",
    "read_cell_records",
    "render_inline_code",
    "solution",
    "source",
    "use_session",
    "with_variants",
]

for _module in pkgutil.iter_modules(bank.__path__):
    importlib.import_module(f"{bank.__name__}.{_module.name}")
    for _exercise in EXERCISES.values():
        if _exercise.lesson is None:  # a lesson's module imports only from earlier ones
            _exercise.lesson = int(_module.name.removeprefix("lesson"))


def check(name: str, answer: object, *, timeout: float | None = None) -> Verdict:
    """Judge `answer` to the exercise `name`, record the attempt, and return the `Verdict`.

    `answer` is a function, a number, a list of numbers or a letter, as the exercise asks.
    `timeout` is the CPU time, in seconds, for all calls of a function: about 2 by default.
    Raises ValueError for an unknown `name`, or a `timeout` that is not a positive number.
    """
    exercise = get_exercise(name)
    if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
        raise ValueError(f"timeout is {timeout!r}. Give a positive number of seconds, like 30.")
    try:
        if isinstance(exercise, Code):
            verdict = exercise.check(answer, timeout)
        else:
            verdict = exercise.check(answer)
        return get_session().add_verdict(replace(verdict, exercise=name))
    except KeyboardInterrupt as interrupt:
        interrupt.__traceback__ = interrupt.__context__ = None  # hide the checker's frames
        raise


def hint(name: str, level: int = 1) -> Note:
    """Return a hint for the exercise `name`. A higher `level` gives away more.

    Raises ValueError for an unknown `name`, or a `level` that is not a positive integer.
    """
    get_session().show_last_verdict()
    return get_exercise(name).hint(level)


def solution(name: str) -> Note:
    """Return the reference answer to the exercise `name`, and why it is right.

    Raises ValueError for an unknown `name`.
    """
    get_session().show_last_verdict()
    return get_exercise(name).solution()


def meaning(name: str, mistake: str) -> str | None:
    """Return what `mistake` means in the exercise `name`, or None for an unknown mistake.

    Raises ValueError for an unknown `name`.
    """
    return get_exercise(name).describe_mistake(mistake)


def source(function: Callable[..., object]) -> Note:
    """Return the source code of `function`, such as `gd.cost`, as it is written in its file."""
    return Note("", inspect.getsource(function))
