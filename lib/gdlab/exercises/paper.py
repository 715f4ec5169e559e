"""Paper exercises, each written as a function of its numbers so that it has variants."""

import hashlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gdlab.exercises.base import EXERCISES
from gdlab.exercises.formatting import format_decimal, format_vector, round_floats
from gdlab.exercises.numeric import TWO_DECIMALS, Number

MAX_DRAWS = 5000  # sets of numbers to try for one seed; the course's exercises need a few dozen


class Paper(Number):
    """One variant of a paper exercise: the `question` in words, and its `answer`.

    `suitable` is false if the numbers are hard to work by hand, or make one of the texts untrue.
    For the other parameters, see `Number`.
    """

    def __init__(
        self,
        question: str,
        answer: ArrayLike,
        *,
        hints: Sequence[str],
        why: str,
        within: float = TWO_DECIMALS,
        suitable: object = True,
    ) -> None:
        super().__init__("", round_floats(answer), hints=hints, why=why, within=within)
        self.question, self.suitable = question, bool(suitable)
        # `with_variants` sets the rest. This variant is `build(**numbers)`.
        self.build: Callable[..., Paper]
        self.numbers: dict[str, Any] = {}
        self.choices: dict[str, Sequence[object]] = {}
        self.practises: Sequence[str] = ()

    def mistake(self, name: str, message: str, *examples: Any, any_scale: bool = False) -> None:
        super().mistake(name, message, *map(round_floats, examples))

    def format_call(self, function: str, *arguments: object) -> str:
        if self is EXERCISES.get(self.name):
            return super().format_call(function, *arguments)
        return f"`question.{function}({', '.join(map(str, arguments))})`"

    def match_mistakes(self, given: np.ndarray, scale: float) -> Iterator[tuple[str, str]]:
        yield from super().match_mistakes(given, scale)
        for changes, name, description in self.generate_misreadings() if scale > 1 else ():
            with suppress(ArithmeticError, ValueError, TypeError):
                if self.matches(given, self.build(**self.numbers | changes).answer):
                    yield name, f"That is the result when {description}."

    def generate_misreadings(self) -> Iterator[tuple[dict[str, object], str, str]]:
        """Yield changes to `numbers` that drop minus signs or swap two numbers."""
        scalars = {key: v for key, v in self.numbers.items() if isinstance(v, int | float)}
        for key, value in self.numbers.items():
            if key in scalars and value < 0:
                yield {key: -value}, "minus_lost", f"{format_decimal(value)} loses its minus sign"
            if isinstance(value, tuple) and all(isinstance(each, int | float) for each in value):
                for k in np.flatnonzero(np.array(value) < 0):
                    description = f"{format_decimal(value[k])} loses its minus sign"
                    yield {key: (*value[:k], -value[k], *value[k + 1 :])}, "minus_lost", description
                text = format_vector(value)
                yield {key: tuple(map(abs, value))}, "minus_lost", f"{text} loses its minus signs"
                if text in self.question:
                    yield {key: value[::-1]}, "numbers_swapped", f"{text} is read in reverse order"
        printed = set(re.findall(r"−?\d+(?:[.,]\d+)*", self.question))
        for (first, a), (second, b) in itertools.combinations(scalars.items(), 2):
            if {format_decimal(a), format_decimal(b)} <= printed:
                description = f"{format_decimal(a)} and {format_decimal(b)} are swapped"
                yield {first: b, second: a}, "numbers_swapped", description

    def create_variant(self, seed: int) -> Paper:
        """Return this exercise with other numbers, which depend on `seed` alone.

        Raises ValueError if no choice of numbers is suitable.
        """
        for draw in range(MAX_DRAWS):
            numbers = {
                key: options[hash_to_index(len(options), self.name, seed, draw, key)]
                for key, options in self.choices.items()
            }
            with np.errstate(all="ignore"):  # numbers that divide by zero are rejected below
                paper = self.build(**numbers)
            paper.name, paper.build, paper.numbers = self.name, self.build, numbers
            is_usable = paper.suitable and not self.matches(paper.answer.squeeze(), self.answer)
            if is_usable and paper.is_unambiguous():
                return paper
        raise ValueError(f"No numbers suit {self.name!r}. Give `with_variants` more choices.")

    def is_unambiguous(self) -> bool:
        """Return True if every known answer, exact or rounded, has only one explanation."""
        known: list[tuple[str | None, np.ndarray]] = [(None, self.answer)]
        known += [(each.name, example) for each in self.mistakes for example in each.examples]
        flipped = [-self.answer, np.flip(self.answer)] if self.answer.ndim else [-self.answer]
        if any(self.matches(each, self.answer, 2) for each in flipped):
            return False
        for shape in {value.shape for _, value in known}:
            names = np.array([name for name, value in known if value.shape == shape])
            rows = np.array([value.ravel() for _, value in known if value.shape == shape])
            if not np.isfinite(rows).all():
                return False
            distances = abs(rows[:, None] - rows).max(axis=2)
            if np.any((distances <= 2 * self.within) & (names[:, None] != names)):
                return False
        exact = [value.tolist() for _, value in known]
        rounded = [self.round_value(v) for _, v in known[1:] if v.shape == self.answer.shape]
        return not any(self.is_rounded_answer(v) for v in rounded if v.tolist() not in exact)


def with_variants(
    practises: Sequence[str] = (), **choices: Sequence[object]
) -> Callable[[Callable[..., Paper]], Paper]:
    """Return a decorator that registers a function of numbers as an exercise of the same name.

    `choices` has a list of values for each parameter, of which `check` uses the first.
    `practises` names other exercises on the same idea, whose mistakes lead to this one.
    """

    def register_paper(build: Callable[..., Paper]) -> Paper:
        numbers = {key: options[0] for key, options in choices.items()}
        paper = build(**numbers)
        paper.build, paper.numbers = build, numbers
        paper.choices, paper.practises = choices, practises
        paper.register(build.__name__)
        return paper

    return register_paper


def get_papers() -> dict[str, Paper]:
    """Return the exercises that have variants, by name."""
    return {name: each for name, each in EXERCISES.items() if isinstance(each, Paper)}


def hash_to_index(count: int, *key: object) -> int:
    """Map `key` to an integer below `count`, identically in every release of Python and numpy."""
    return int(hashlib.sha256(" ".join(map(str, key)).encode()).hexdigest(), 16) % count
