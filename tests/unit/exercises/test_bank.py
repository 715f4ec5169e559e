"""Every exercise accepts its own answer, and every message can be reached."""

import json

import pytest

from gdlab import get_bundled_directory
from gdlab.exercises import EXERCISES, Code, check, hint, meaning, solution
from gdlab.exercises.analysis.syntax import format_definition


@pytest.mark.parametrize("name", EXERCISES)
def test_reference_passes_and_a_blank_is_not_attempted(name):
    assert check(name, EXERCISES[name].answer).passed
    assert check(name, ...).status == "not attempted"


@pytest.mark.parametrize("name", EXERCISES)
def test_hints_are_graded_and_end_at_the_solution(name):
    hints = [str(hint(name, level + 1)) for level in range(len(EXERCISES[name].hints))]
    assert len(set(hints)) >= 2
    assert "solution" in hints[-1]
    f"{hints} {solution(name)}".encode("cp1252")
    assert EXERCISES[name].why in repr(solution(name))


SLOW_EXERCISES = {"repair_2", "stopping_rule", "housing_challenge"}


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=pytest.mark.slow) if n in SLOW_EXERCISES else n for n in EXERCISES],
)
def test_every_listed_mistake_is_named_for_its_examples(name):
    exercise = EXERCISES[name]
    own = [mistake for mistake in exercise.mistakes if not mistake.inherited_from]
    assert own and len({mistake.message for mistake in own}) == len(own)
    for mistake in own:
        for example in mistake.examples:
            verdict = check(name, example)
            assert (verdict.passed, verdict.mistake) == (False, mistake.name)
            assert "{" not in meaning(name, mistake.name)
            str(verdict).encode("cp1252")
            assert "{m}" not in verdict.message


@pytest.mark.parametrize("name", [name for name, e in EXERCISES.items() if isinstance(e, Code)])
def test_an_inherited_mistake_never_passes(name):
    exercise = EXERCISES[name]
    for mistake in exercise.mistakes:
        if mistake.inherited_from:
            call, expected = exercise.reference.call_model, exercise.reference.results
            assert not all(
                call(mistake.examples[0], i).is_correct(e) for i, e in enumerate(expected)
            )
    assert check(name, lambda *given: None).status == "not attempted"


@pytest.mark.parametrize("name", [n for n, e in EXERCISES.items() if getattr(e, "starter", None)])
@pytest.mark.slow
def test_the_clinics_broken_code_is_not_attempted_as_the_lesson_has_it(name):
    lesson = next(get_bundled_directory("notebooks").glob("08_*.ipynb"))
    cells = ["".join(cell["source"]) for cell in json.loads(lesson.read_bytes())["cells"]]
    cell = next(text for text in cells if text.startswith("def ") and f'check("{name}"' in text)
    typed = cell.partition("\n")[2].partition("\n\n\ncheck(")[0]
    assert typed == format_definition(EXERCISES[name].starter).partition("\n")[2]
    assert check(name, EXERCISES[name].starter).status == "not attempted"
