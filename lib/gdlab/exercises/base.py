"""The registry of exercises, what every exercise has, and the multiple-choice type."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gd_validation import check_count
from gdlab.exercises.storage import MistakeKey
from gdlab.exercises.verdict import Note, Verdict
from gdlab.mistakes import MISTAKES

EXERCISES: dict[str, Exercise] = {}
SHARED_MISTAKES = {"sign_flipped", "off_by_one", "truncated"}  # general, and named by `diagnose`


@dataclass(frozen=True)
class ListedMistake:
    """A mistake that an exercise lists, with `examples` of answers that make it."""

    name: str
    message: str
    examples: tuple[Any, ...]
    any_scale: bool = False
    inherited_from: str | None = None  # the earlier exercise to which it belongs


class Exercise(ABC):
    """The base of all exercise types. Creating one registers it in `EXERCISES` under `name`.

    `answer` is the reference, `hints` go from least to most revealing, and `why` explains the
    answer. `question` is its Markdown text, for quizzes and homework. Raises ValueError if `hints`
    is empty, or if the course has an exercise called `name`.
    """

    kind: str

    def __init__(
        self, name: str, answer: Any, *, hints: Sequence[str], why: str, question: str = ""
    ) -> None:
        if isinstance(hints, str) or not hints:
            raise ValueError('hints must be a list of one or more texts, like ["Start with..."].')
        self.name, self.answer, self.hints, self.why = name, answer, hints, why
        self.question = question
        self.mistakes: list[ListedMistake] = []
        self.lesson: int | None = None  # None for an exercise from outside the course
        if name:
            self.register(name)

    def register(self, name: str) -> None:
        if name in EXERCISES and EXERCISES[name].lesson is not None:
            raise ValueError(f"The course has an exercise called {name!r}. Choose another name.")
        EXERCISES.pop(name, None)  # a redefined exercise moves to the end
        self.name, EXERCISES[name] = name, self

    @abstractmethod
    def check(self, answer: object) -> Verdict:
        """Judge `answer` without recording the attempt."""

    def mistake(self, name: str, message: str, *examples: Any, any_scale: bool = False) -> None:
        """List a mistake: any answer that behaves like one of `examples` gets `message`.

        Set `any_scale` if the message is also true of an example times a constant.
        """
        self.mistakes.append(ListedMistake(name, message, examples, any_scale))

    def get_mistake(self, name: str) -> ListedMistake | None:
        return next((mistake for mistake in self.mistakes if mistake.name == name), None)

    def describe_mistake(self, name: str) -> str | None:
        """Return a description that holds for anyone who made the mistake, or None if unknown."""
        listed, entry = self.get_mistake(name), MISTAKES.get(name)
        # A listed message is more specific, but the checker gives general names for other causes.
        is_specific = entry and (entry.remedy or entry.gradients or entry.steps)
        if entry and (not listed or not is_specific or name in SHARED_MISTAKES):
            return entry.description
        return listed.message.replace("{m}", "m").replace("{d}", "d") if listed else None

    def format_answer(self) -> str:
        """Return the reference answer as Python source."""
        return repr(self.answer)

    def format_assignment(self, variable: str) -> str:
        """Return Python source that binds `variable` to the reference answer."""
        return f"{variable} = {self.format_answer()}"

    def format_call(self, function: str, *arguments: object) -> str:
        """Return the call by which a learner asks for this exercise's hint or solution."""
        return f"`{function}({', '.join([f'"{self.name}"', *map(str, arguments)])})`"

    def hint(self, level: int) -> Note:
        """Return hint number `level`, counting from 1, or the last one if there are fewer."""
        count = len(self.hints)
        level = min(check_count("level", level), count)
        more = self.format_call(*(("hint", str(level + 1)) if level < count else ("solution",)))
        return Note(f"Hint {level} of {count}: {self.hints[level - 1]}\n\nFor more, run {more}.")

    def solution(self) -> Note:
        """Return the reference answer and its explanation."""
        return Note(self.why, self.format_answer())

    def report_blank(self, replacement: str = "") -> Verdict:
        message = f"Replace the `...`{replacement}, or ask for {self.format_call('hint')}."
        return Verdict("not attempted", message)


class Choice(Exercise):
    """An exercise whose `answer` is a letter. List each other letter with `mistake`."""

    kind = "choice"

    @property
    def letters(self) -> list[str]:
        """All the options' letters, in order."""
        return sorted([self.answer, *(each for m in self.mistakes for each in m.examples)])

    def check(self, answer: object) -> Verdict:
        if answer is ... or answer is None:
            return self.report_blank(" with a letter in quotes")
        letter = parse_letter(answer)
        if letter == self.answer.lower():
            return Verdict("correct", self.why)
        for mistake in self.mistakes:
            if any(letter == each.lower() for each in mistake.examples):
                return Verdict("mistake", mistake.message, mistake.name)
        options = ", ".join(f'"{each}"' for each in self.letters)
        form = "just one of these letters" if isinstance(answer, str) else "one letter, in quotes"
        return Verdict("mistake", f"Answer with {form}: {options}.", "not_a_letter")


def parse_letter(answer: object) -> str | None:
    """Return the lower-case letter in "b", "(B)", "b. Text", ["b"] or a full-width "ｂ"."""
    if isinstance(answer, list | tuple) and len(answer) == 1:
        answer = answer[0]
    text = unicodedata.normalize("NFKC", answer).strip() if isinstance(answer, str) else ""
    match = re.fullmatch(r"\W*(\w)(\W*|[.):] +\S{2}.*)", text)
    return match[1].lower() if match else None


def get_exercise(name: str) -> Exercise:
    """Return the exercise called `name`. Raise ValueError, listing the names, if there is none."""
    if not isinstance(name, str) or name not in EXERCISES:
        names = ", ".join(sorted(EXERCISES))
        raise ValueError(f"There is no exercise called {name!r}. The names are: {names}.")
    return EXERCISES[name]


def describe_mistake(key: MistakeKey) -> str | None:
    """Return the description of a saved mistake, or None if it or its exercise is unknown."""
    exercise = EXERCISES.get(key.exercise)
    return exercise.describe_mistake(key.name) if exercise else None
