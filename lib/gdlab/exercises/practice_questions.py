"""Practice: paper exercises with new numbers, chosen from the learner's mistakes.

Learners run a cell again to answer it, and every cell again after a restart. So in a notebook a
question stays until it is finished, and what is left over from an old one does not affect it.
"""

import random
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

from gd_validation import check_count
from gdlab.display import get_frontend, show_bundle
from gdlab.exercises.base import EXERCISES, get_exercise
from gdlab.exercises.formatting import format_literal
from gdlab.exercises.paper import Paper, get_papers, hash_to_index
from gdlab.exercises.session import get_session
from gdlab.exercises.storage import AttemptRecord
from gdlab.exercises.values import to_array
from gdlab.exercises.verdict import Note, Printable, Verdict, render_box, render_inline_code

ANY_EXERCISE = "any"  # `kept_for` when `practice` is given no name
RECENT_QUESTION_COUNT = 20  # questions whose last answer may still be in a cell
INPUT_ERRORS = "not_a_letter", "in_quotes", "comma_in_number", "too_few_decimals", "not_a_function"
UNASSIGNED = "To answer it, write `question =` in front of `practice`, and run the cell again."
STALE_ANSWER = (
    "That looks like your answer to an earlier question, so it does not count. Work out this "
    "question, and replace the old answer with your new one."
)
STALE_SOLUTION = (
    "This question's solution stays hidden until you have tried it, because `question.solution()` "
    "may be left over from an earlier one. Give a new answer first, even a guess."
)


@dataclass(repr=False, unsafe_hash=True)
class Question(Printable):
    """The paper exercise `name` with the numbers of `seed`. Its state is in the session."""

    name: str
    seed: int
    kept_for: str | None = field(default=None, compare=False)  # the request that repeats it
    reason: str = field(default="", compare=False)  # why it was chosen

    @cached_property
    def paper(self) -> Paper:
        """The variant, with its hints and known mistakes."""
        return get_papers()[self.name].create_variant(self.seed)

    @property
    def text(self) -> str:
        """The question in words."""
        return self.paper.question

    @property
    def answer(self) -> float | list[float]:
        """The right answer."""
        answer: float | list[float] = self.paper.answer.tolist()
        return answer

    @property
    def is_finished(self) -> bool:
        """Whether it was answered correctly, or its solution was shown."""
        return any(record.state == "done" or record.solution_shown for record in self._records)

    @property
    def _records(self) -> list[AttemptRecord]:
        return [r for r in get_session().records if (r.exercise, r.seed) == (self.name, self.seed)]

    def _is_untried_in_notebook(self) -> bool:
        return get_frontend() is not None and all(r.state == "open" for r in self._records)

    def check(self, answer: object) -> Verdict:
        """Judge and record `answer`, a number or a list of numbers."""
        verdict, array, given = self.paper.check(answer), to_array(answer), None
        if array is not None and array.size <= 20:
            given = format_literal(array.squeeze())
            if not verdict.passed and self._is_stale_answer(given):
                verdict = Verdict("not attempted", STALE_ANSWER)
        verdict = replace(verdict, exercise=self.name, seed=self.seed, given=given)
        return get_session().add_verdict(replace(verdict, kept_for=self.kept_for))

    def _is_stale_answer(self, given: str) -> bool:
        session = get_session()
        last_answers = {(r.exercise, r.seed): r.given for r in session.records if r.given}
        is_recent = given in list(last_answers.values())[-RECENT_QUESTION_COUNT:]
        has_new_numbers = session.cell_questions.get((self.name, self.seed), False)
        return self._is_untried_in_notebook() and (is_recent or has_new_numbers)

    def hint(self, level: int = 1) -> Note:
        """Return a hint for these numbers. Higher levels give away more."""
        get_session().show_last_verdict()
        return self.paper.hint(level)

    def solution(self) -> Note:
        """Return the answer and its explanation, unless the call may be left over in a notebook."""
        session = get_session()
        session.show_last_verdict()
        if not self.is_finished:
            follows_solution = any(
                r.solution_shown
                and r.notebook == session.notebook_name
                and (r.exercise == self.name or r.kept_for == self.kept_for == ANY_EXERCISE)
                for r in session.records
            )
            has_stale_answer = any(record.given for record in self._records)
            if self._is_untried_in_notebook() and (follows_solution or has_stale_answer):
                return Note(STALE_SOLUTION)
        session.add_record(replace(self._to_record(), solution_shown=True))
        return self.paper.solution()

    def _to_record(self) -> AttemptRecord:
        return AttemptRecord(
            self.name, "not attempted", message=self.reason, seed=self.seed, kept_for=self.kept_for
        )

    def remember(self) -> None:
        """Record that it was asked, so that the request `kept_for` gives it again."""
        if not any(record.kept_for == self.kept_for for record in self._records):
            get_session().add_record(self._to_record())

    def show(self, has_new_numbers: bool = False) -> None:
        """Display the question in the notebook, or print it in a script."""
        if (frontend := get_frontend()) is None:
            return print(self)
        bundle = {"text/plain": repr(self), "text/html": self._repr_html_()}
        frontend.show(bundle, {"gdlab": self._to_record().to_json()})
        get_session().cell_questions[self.name, self.seed] = has_new_numbers
        frontend.call_after_cell(get_session().finish_cell)

    def _ipython_display_(self) -> None:
        if (self.name, self.seed) in get_session().cell_questions:  # the cell ends in `practice()`
            show_bundle({"text/plain": UNASSIGNED, "text/markdown": UNASSIGNED})
        else:
            self.show()

    def _format_instructions(self) -> str:
        text = f"{self.reason} Answer with `question.check(...)`, or ask for `question.hint()`."
        if self.kept_for and get_frontend():
            text += " You get a new question after a right answer, or `question.solution()`."
        return text.strip()

    def __repr__(self) -> str:
        return (
            f"Practice ({self.name}, seed {self.seed})\n{self.text}\n{self._format_instructions()}"
        )

    def _repr_html_(self) -> str:
        texts = (f"(`{self.name}`, seed {self.seed})", self.text, self._format_instructions())
        content = "<b>Practice</b> {}<br>{}<br><small>{}</small>"
        return render_box("#0173b2", content.format(*map(render_inline_code, texts)))


def practice(name: str | None = None, seed: int | None = None) -> Question:
    """Show and return a paper exercise with new numbers.

    With no `name`, it is chosen from your mistakes. The same `name` and `seed` always give the
    same question. Raises ValueError for an unknown `name`, or a `seed` that is not an integer ≥ 0.
    """
    if seed is not None:
        question = choose_question(name, check_count("seed", seed, minimum=0))
        question.show()
        return question
    request = ANY_EXERCISE if name is None else get_exercise(name).name
    unfinished = find_unfinished(request) if get_frontend() else None
    question = unfinished or replace(choose_question(name), kept_for=request)
    question.remember()
    question.show(has_new_numbers=unfinished is None)
    return question


def find_unfinished(request: str) -> Question | None:
    """Return this notebook's unfinished question for `request`, unless the cell has shown it."""
    session = get_session()
    for record in session.records:
        if record.kept_for == request and record.notebook == session.notebook_name:
            reason = record.message if record.state == "open" and not record.given else ""
            question = Question(record.exercise, record.seed or 0, request, reason)
            is_shown = (record.exercise, record.seed) in session.cell_questions
            if record.exercise in get_papers() and not (is_shown or question.is_finished):
                return question
    return None


def choose_question(name: str | None = None, seed: int | None = None) -> Question:
    """Return a question as `practice` chooses it, without showing or recording it."""
    seeds = random.SystemRandom().sample(range(100_000), 20) if seed is None else [seed]
    if name is None:
        paper, reason = choose_paper(seeds[0])
    elif related := find_related_paper(get_exercise(name).name):
        paper, reason = related, ""
    else:
        raise ValueError(f"{name!r} has no variants. These have: {', '.join(get_papers())}.")
    # The last question's answer may still be in the cell, and must not be right by chance.
    records = [r for r in get_session().records if r.exercise == paper.name]
    used_seeds = [record.seed for record in records if record.seed is not None]
    if used_seeds and seed is None:
        last_answer = paper.create_variant(used_seeds[-1]).answer
        seed = next((s for s in seeds if not paper.create_variant(s).check(last_answer)), None)
    return Question(paper.name, seeds[0] if seed is None else seed, reason=reason)


def find_related_paper(name: str) -> Paper | None:
    """Return the paper exercise on the same idea, or else the last one up to the same lesson."""
    for paper in get_papers().values():
        if name == paper.name or name in paper.practises:
            return paper
    lesson = EXERCISES[name].lesson if name in EXERCISES else None
    return None if lesson is None else get_papers_up_to(lesson)[-1]


def get_papers_up_to(lesson: int) -> list[Paper]:
    return [p for p in get_papers().values() if p.lesson is not None and p.lesson <= lesson]


def choose_paper(seed: int) -> tuple[Paper, str]:
    """Return the exercise with the most mistakes not cancelled by solved practice, and why."""
    records = get_session().read_course_records()
    solved = {(r.exercise, r.seed) for r in records if r.seed is not None and r.state == "done"}
    solved_counts = Counter(name for name, _ in solved)
    origins: dict[Paper, list[str]] = {}
    for key in dict.fromkeys(key for record in records for key in record.mistakes):
        if key.name not in INPUT_ERRORS and (paper := find_related_paper(key.exercise)):
            origins.setdefault(paper, []).append(key.exercise)
    counts = {paper: len(names) - solved_counts[paper.name] for paper, names in origins.items()}
    if max(counts.values(), default=0) > 0:
        paper = max(counts, key=lambda each: (counts[each], each.lesson or 0))
        return paper, f"Chosen because of an earlier mistake in `{origins[paper][-1]}`."

    tried = {r.exercise for r in records if r.seed is None and r.state != "open"}
    lessons = {name: each.lesson for name, each in EXERCISES.items() if each.lesson is not None}
    reached = [lesson for name, lesson in lessons.items() if name in tried]
    options = get_papers_up_to(max(reached or lessons.values()))
    fewest = min(solved_counts[each.name] for each in options)
    options = [each for each in options if solved_counts[each.name] == fewest]
    return options[hash_to_index(len(options), seed)], ""
