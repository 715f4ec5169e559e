"""Exercises whose answer is a number or a list of numbers."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from gdlab.exercises.base import Exercise
from gdlab.exercises.formatting import format_decimal, format_literal
from gdlab.exercises.values import to_array
from gdlab.exercises.verdict import Verdict

TWO_DECIMALS = 0.0051


class Number(Exercise):
    """An exercise whose `answer` is a number or a list of them, each to be met to `within`.

    For the other parameters, see `Exercise`.
    """

    kind = "number"

    def __init__(
        self,
        name: str,
        answer: ArrayLike,
        *,
        hints: Sequence[str],
        why: str,
        within: float = TWO_DECIMALS,
        question: str = "",
    ) -> None:
        super().__init__(
            name, np.asarray(answer, dtype=float), hints=hints, why=why, question=question
        )
        self.within = within

    def format_answer(self) -> str:
        return format_literal(self.answer.round(max(0, 2 - int(np.log10(self.within)))))

    def round_value(self, value: np.ndarray) -> np.ndarray:
        """Round `value` to the fewest decimals that always keep it within the tolerance."""
        return value.round(max(0, math.ceil(-math.log10(2 * self.within))))

    def matches(self, given: np.ndarray, expected: ArrayLike, scale: float = 1) -> bool:
        """Return True if `given` is `expected`, to `scale` times the tolerance."""
        is_comparable = given.shape == np.shape(expected)
        return is_comparable and bool(np.all(abs(given - expected) <= scale * self.within))

    def check(self, answer: object) -> Verdict:
        items = answer if isinstance(answer, list | tuple) else [answer]
        if answer is None or any(item is ... for item in items):
            return self.report_blank()
        given = to_array(answer)
        if given is not None:
            given = given.squeeze()
            if self.matches(given, self.answer.squeeze()):
                return Verdict("correct", self.why)
            with np.errstate(all="ignore"):
                for name, message in self.explain_value(given):
                    return Verdict("mistake", message, name)
            if given.shape == self.answer.shape:
                hint_call = self.format_call("hint")
                return Verdict("wrong", f"Work it through again, or ask for {hint_call}.")
        name, message = self.explain_form(answer, given)
        return Verdict("mistake", message, name)

    def match_mistakes(self, given: np.ndarray, scale: float) -> Iterator[tuple[str, str]]:
        for mistake in self.mistakes:
            if any(self.matches(given, example, scale) for example in mistake.examples):
                yield mistake.name, mistake.message

    def explain_value(self, given: np.ndarray) -> Iterator[tuple[str, str]]:
        """Yield the name and message of each mistake that gives `given`, the most certain first."""
        yield from self.match_mistakes(given, 1)
        if given.shape != self.answer.shape:
            return
        if self.is_rounded_answer(given):
            tolerance = format_decimal(float(f"{self.within:.{1 if self.within < 1 else 3}g}"), 9)
            message = f"That is close, but it must be within {tolerance} of the answer."
            yield "too_few_decimals", f"{message} Keep more digits, and round only at the end."
        yield from self.match_mistakes(given, 2)  # with the last digit truncated
        if self.matches(-given, self.answer):
            yield "sign_flipped", "The size is right, but look at the signs."
        if given.ndim == 1 and self.matches(np.sort(given), np.sort(self.answer)):
            yield "order_swapped", "Those are the right numbers, in the wrong order."
        # Fewer than three significant digits would agree by chance, as 7 does with 70.
        if any(float(f"{entry:.2g}") != entry for entry in self.answer.flat):
            if any(self.matches(given * 10.0**power, self.answer) for power in range(-3, 4)):
                yield "constant_factor", "The digits are right, but the decimal point is not."
            if np.allclose(given * self.answer, 1, rtol=0.02):
                yield "reciprocal", "That is about 1 divided by the answer. Is a fraction inverted?"
        is_wrong = ~(abs(given - self.answer) <= self.within)
        positions = " and ".join(str(index + 1) for index in np.flatnonzero(is_wrong))
        if is_wrong.sum() == 1 < given.size:
            is_sign = self.matches(abs(given), abs(self.answer))
            ending = ", and only in its sign." if is_sign else "."
            yield "one_entry", f"Only number {positions} of your {given.size} is wrong{ending}"
        if not is_wrong.all():
            yield "some_entries", f"Only numbers {positions} of your {given.size} are wrong."

    def is_rounded_answer(self, given: np.ndarray) -> bool:
        """Return True if each entry is the answer's, with its last digits rounded or truncated."""
        errors = abs(given - self.answer)
        if not np.all(errors <= self.within + 0.08 * abs(self.answer)):
            return False
        is_explained = errors <= self.within
        for digits in range(-3, 3):
            shifted = self.answer * 10.0**digits
            for shortened in (np.round(shifted), np.trunc(shifted)):
                is_explained |= np.isclose(given, shortened / 10.0**digits, atol=0)
        return bool(is_explained.all())

    def explain_form(self, answer: object, given: np.ndarray | None) -> tuple[str, str]:
        """Return the name and message for an answer of the wrong type or length."""
        is_list, size = self.answer.ndim > 0, self.answer.size
        form = f"The answer is a list of {size} numbers" if is_list else "The answer is one number"
        items = answer if isinstance(answer, list | tuple) else [answer]
        if any(isinstance(item, str) for item in items):
            return "in_quotes", f"{form}, with no quotes and no units."
        if given is None or given.size == size:
            return "wrong_shape", f"{form}{', in one pair of square brackets' if is_list else ''}."
        message = f"{form}, and you gave {given.size}."
        is_split = isinstance(answer, tuple) and given.size > 1 and not is_list
        if is_split or (given.size > size > 1 and np.array_equal(given, given.round())):
            message += (
                " A comma separates numbers in Python. Write decimals with a point, as in 2.5, "
                "and put no comma between thousands."
            )
        return "comma_in_number" if is_split else "wrong_shape", message
