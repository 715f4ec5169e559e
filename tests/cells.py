"""Run source text as a notebook cell, for tests of the checker."""

import itertools
import linecache

import numpy as np

import gd
from gdlab.exercises import EXERCISES, check

CELL_NUMBERS = itertools.count()
# Like a lesson, the namespace has variables that an answer may read by mistake.
LESSON_VARIABLES = {"m": 3, "i": 2, "u": 2, "v": 7.0, "alpha": 0.1, "EPS": 1e-12}
LESSON_VARIABLES |= {"x": np.array([1.0, 2, 3]), "r": np.ones(3), "np": np, "gd": gd}


def run_cell(text, namespace=None, keep_source=True):
    namespace = dict(LESSON_VARIABLES) if namespace is None else namespace
    filename = f"<cell {next(CELL_NUMBERS)}>"
    if keep_source:
        linecache.cache[filename] = (len(text), None, text.splitlines(True), filename)
    exec(compile(text, filename, "exec"), namespace)
    return namespace


def define_answer(name, body, setup="", keep_source=True):
    """Define an answer from lines separated by bars, after its solved prerequisites and `setup`."""
    exercise = EXERCISES[name]
    solved = [each.format_answer() for each in exercise.get_prerequisites()]
    namespace = run_cell("\n".join([*solved, setup]))
    function_name, parameters = exercise.answer.__name__, ", ".join(exercise.reference.parameters)
    lines = "".join(f"    {line}\n" for line in body.split("|"))
    text = f"def {function_name}({parameters}):\n{lines}"
    return run_cell(text, namespace, keep_source)[function_name]


def check_body(name, body, setup="", keep_source=True):
    return check(name, define_answer(name, body, setup, keep_source))
