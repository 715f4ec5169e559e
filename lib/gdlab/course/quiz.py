"""Export paper and choice exercises as a question bank for Moodle or Canvas."""

import re
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from markupsafe import escape
from tqdm import tqdm

from gdlab.course.files import render_template, write_with_backup
from gdlab.course.homework import CONVENTIONS, describe_omitted, format_tolerance
from gdlab.course.records import locate_exercises
from gdlab.exercises import Choice, Exercise, Number, Paper, render_inline_code

QUIZ_FILES = {"moodle": "gdlab-quiz.xml", "canvas": "gdlab-quiz.zip"}
MAX_VARIANTS, MAX_DRAWS_PER_VARIANT = 200, 10
OPTION_LINE = re.compile(r"^- \*\*([a-z])\.\*\* (.+)", re.MULTILINE)
# The lesson's numbering and its instructions for a notebook, which a quiz leaves out.
NOTEBOOK_TEXT = re.compile(r"(?s:.*)\*\*Exercise \d+\.?\*\*|[^.?\n]*[Aa]nswer with a letter.*")


class QuizCategory(NamedTuple):
    lesson: str
    exercise: str
    suffix: str = ""  # names one number of an answer that has several


class QuizAnswer(NamedTuple):
    value: float | str  # a number, or the HTML of an option
    feedback: str  # HTML


class QuizQuestion(NamedTuple):
    text: str  # HTML
    correct: QuizAnswer
    wrong: list[QuizAnswer]
    tolerance: float | None = None  # None for multiple choice


def write_quiz(
    platform: str, exercises: list[Exercise], directory: Path, variant_count: int, seed: int | None
) -> list[str]:
    """Write the bank for `platform`, "moodle" or "canvas", into `directory`, and return a summary.

    Each paper exercise gets up to `variant_count` different variants. If `seed` is None they are
    random, so that learners cannot export the same bank. Raise ValueError if none of `exercises`
    can be exported, `variant_count` is out of range, or Canvas lacks text2qti.
    """
    if not 1 <= variant_count <= MAX_VARIANTS:
        raise ValueError(f"--variants is {variant_count}. Give a number from 1 to {MAX_VARIANTS}.")
    first_seed = secrets.randbits(64) if seed is None else seed
    categories: dict[QuizCategory, list[QuizQuestion]] = {}
    for exercise in tqdm(exercises, unit="exercise", delay=1, disable=None):
        lesson = "Own exercises" if exercise.lesson is None else f"Lesson {exercise.lesson:02}"
        category = QuizCategory(lesson, exercise.name)
        if isinstance(exercise, Choice):
            location = locate_exercises().get(exercise.name)
            if markdown := exercise.question or (location and location.prompt):
                categories[category] = [build_choice_question(exercise, markdown)]
        elif isinstance(exercise, Number) and exercise.question:
            conventions = [] if exercise.lesson is None else [CONVENTIONS]
            for variant in create_variants(exercise, variant_count, first_seed):
                for index in range(variant.answer.size):  # a numerical question takes one number
                    suffix = f", number {index + 1}" if variant.answer.ndim else ""
                    questions = categories.setdefault(category._replace(suffix=suffix), [])
                    questions.append(build_numerical_question(variant, index, conventions))
    if not categories:
        raise ValueError("No selected exercise is on paper or a choice. Give other --lessons.")
    if platform == "moodle":
        content = render_template("moodle.xml", categories=categories).encode()
    else:
        content = convert_to_qti(render_template("canvas.txt", categories=categories))
    write_with_backup(directory / QUIZ_FILES[platform], content)
    return [
        *describe_omitted(exercises, [category.exercise for category in categories]),
        f"Wrote {QUIZ_FILES[platform]}: {sum(map(len, categories.values())):,} questions in "
        f"{len(categories)} groups. Draw one from each group, and preview the quiz after import.",
    ]


def create_variants(exercise: Number, count: int, first_seed: int) -> Iterator[Number]:
    if not isinstance(exercise, Paper):
        yield exercise
        return
    texts = set[str]()
    for seed in range(first_seed, first_seed + count * MAX_DRAWS_PER_VARIANT):
        if (variant := exercise.create_variant(seed)).question not in texts:
            texts.add(variant.question)
            yield variant
        if len(texts) == count:
            return


def format_feedback(name: str, message: str) -> str:
    label = escape(name.replace("_", " ").capitalize())
    return f"<p><b>{label}.</b> {render_inline_code(message)}</p>"


def build_numerical_question(exercise: Number, index: int, conventions: list[str]) -> QuizQuestion:
    """Ask for entry `index` of the answer, with feedback for each listed mistake's value of it."""
    correct, tolerance = float(exercise.answer.flat[index]), exercise.within
    wrong_values = [
        (float(np.ravel(example)[index]), format_feedback(mistake.name, mistake.message))
        for mistake in exercise.mistakes
        for example in mistake.examples
        if np.shape(example) == exercise.answer.shape
    ]
    wrong = []
    for value in dict.fromkeys(value for value, _ in wrong_values):
        if abs(value - correct) > tolerance:
            # Moodle shows only the first answer that matches, so it must name every cause.
            causes = [text for other, text in wrong_values if abs(other - value) <= 2 * tolerance]
            causes = list(dict.fromkeys(causes))
            prefix = "<p>Each of these mistakes gives your number.</p>" if len(causes) > 1 else ""
            if exercise.answer.ndim:
                prefix += "<p>This feedback describes a whole answer that includes your number.</p>"
            wrong.append(QuizAnswer(value, prefix + "".join(causes)))
    request = "your answer"
    if exercise.answer.ndim:
        request = f"only number {index + 1} of the {exercise.answer.size} in your answer"
    precision = f"as a decimal within {format_tolerance(exercise)} of the exact value"
    instruction = f"Ignore any answer format asked for above. Enter {request}, {precision}."
    paragraphs = [exercise.question, instruction, *conventions]
    text = "".join(f"<p>{render_inline_code(paragraph)}</p>" for paragraph in paragraphs)
    why = render_inline_code(exercise.why)
    return QuizQuestion(text, QuizAnswer(correct, why), wrong, tolerance)


def build_choice_question(exercise: Choice, markdown: str) -> QuizQuestion:
    import mistune  # slow to import, and only quizzes need it

    render_markdown = mistune.create_markdown(plugins=["math", "table"])
    options = {letter: str(render_markdown(text)) for letter, text in OPTION_LINE.findall(markdown)}
    if sorted(options) != exercise.letters:
        raise ValueError(
            f"The question of {exercise.name!r} needs a line such as '- **a.** text' for each of "
            f"its letters: {', '.join(exercise.letters)}."
        )
    text = render_markdown(NOTEBOOK_TEXT.sub("", OPTION_LINE.sub("", markdown)).strip())
    wrong = [
        QuizAnswer(options[letter], format_feedback(mistake.name, mistake.message))
        for mistake in exercise.mistakes
        for letter in mistake.examples
    ]
    correct = QuizAnswer(options[exercise.answer], render_inline_code(exercise.why))
    return QuizQuestion(str(text), correct, wrong)


def convert_to_qti(text: str) -> bytes:
    try:
        from text2qti.config import Config
        from text2qti.err import Text2qtiError
        from text2qti.qti import QTI
        from text2qti.quiz import Quiz
    except ImportError:
        raise ValueError(
            "--quiz canvas needs text2qti. Run `pip install text2qti`, or in a checkout start the "
            "command with `uv run --extra canvas`."
        ) from None
    try:
        return bytes(QTI(Quiz(text, config=Config())).zip_bytes())
    except Text2qtiError as error:
        cause = " ".join(str(error).split())
        raise ValueError(f"text2qti refused a question ({cause}). Change that exercise.") from None
