"""Paper exercises: their messages, their variants, and the choice of one for practice."""

import hashlib
import json
import re
from fractions import Fraction

import numpy as np
import pytest

import gd
from gdlab.exercises import EXERCISES, Number, Paper, check, get_papers, practice, with_variants
from gdlab.exercises.practice_questions import find_related_paper
from paths import FIXTURES

COURSE = [name for name, each in EXERCISES.items() if each.kind == "number"]
RELEASED_DIGESTS = json.loads((FIXTURES / "seeds/0.3.0.json").read_bytes())


@pytest.mark.parametrize("name", RELEASED_DIGESTS)
@pytest.mark.slow
def test_seeds_give_the_numbers_and_answers_of_release_0_3_0(name):
    variants = map(get_papers()[name].create_variant, [*range(40), 123456789])
    text = json.dumps([[each.numbers, each.answer.tolist()] for each in variants], sort_keys=True)
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == RELEASED_DIGESTS[name]


@pytest.mark.parametrize(
    ("name", "value", "mistake"),
    [
        ("first_prediction", (5, 151), "comma_in_number"),
        ("first_prediction", 5100, "too_few_decimals"),
        ("first_prediction", 5.151, "constant_factor"),
        ("cost_by_hand", (0, 83), "comma_in_number"),
        ("cost_by_hand", 0.8, "too_few_decimals"),
        ("scores_by_hand", [0.7, 0.75], "too_few_decimals"),
        ("residuals_by_hand", [1.5, -1, -0.5, 0], "wrong_shape"),
        ("residuals_by_hand", [-1, 1.5, -0.5], "order_swapped"),
        ("cost_by_hand", 1.66, "no_half"),
        ("curve_by_hand", 9, "minus_lost"),
        ("curve_by_hand", -19.5, "numbers_swapped"),
        ("momentum_by_hand", [-0.18, -0.57], "minus_lost"),
        ("limit_of_the_line_run", 0.63, "reciprocal"),
        ("steps_in_epochs", 6400, "numbers_swapped"),
        ("residuals_by_hand", [1.5, 7, 8], "some_entries"),
        ("same_contour", "ｂ", None),
        ("same_contour", "b, c", "not_a_letter"),
    ],
)
def test_paper_answers(name, value, mistake):
    verdict = check(name, value)
    assert (verdict.mistake, verdict.passed) == (mistake, mistake is None)
    assert "quotes" not in verdict.message


def test_a_number_alone_never_proves_what_the_learner_did():
    for exercise in EXERCISES.values():
        for mistake in exercise.mistakes if exercise.kind == "number" else []:
            assert not re.search(r"(^|\. )You \w+ed\b", mistake.message), mistake.message


@pytest.mark.parametrize("name", COURSE)
def test_a_listed_wrong_answer_with_the_decimals_asked_for_is_named(name):
    paper = get_papers()[name]
    for mistake in paper.mistakes:
        for example in mistake.examples:
            verdict = paper.check(paper.round_value(example).tolist())
            assert (verdict.mistake, verdict.message) == (mistake.name, mistake.message)


def test_an_answer_with_few_digits_is_not_told_about_the_decimal_point():
    assert [check("chain_rule_by_hand", value).mistake for value in (7, 700)] == [None, None]


@pytest.mark.parametrize("name", COURSE)
@pytest.mark.slow
def test_every_variant_tells_its_answers_apart(name):
    own, variants = (
        get_papers()[name],
        [get_papers()[name].create_variant(seed) for seed in range(40)],
    )
    assert len({paper.question for paper in variants}) >= 20
    messages = {each.name: each.message for each in own.mistakes}
    assert {each.name for paper in variants for each in paper.mistakes} <= set(messages)
    for paper in variants:
        assert (
            paper.check(eval(paper.format_answer())).passed and not paper.check(own.answer).passed
        )
        assert not paper.check(-paper.answer).passed
        assert not re.search(r"\d\.\d{3}|[{}]|np\.", paper.question)  # short numbers, all filled in
        assert not re.search(r"\d\.\d{6}|[{}]|np\.|nan", " ".join([paper.why, *paper.hints]))
        for mistake in paper.mistakes:
            assert mistake.message == messages[mistake.name]  # the report quotes the lesson's
            for example in mistake.examples:
                assert paper.check(example.tolist()).mistake == mistake.name


def compute_residuals(t0, t1, *xy):
    return [t0 + t1 * x - y for x, y in zip(xy[::2], xy[1::2], strict=True)]


def compute_gradient(*numbers):
    r = compute_residuals(*numbers)
    return [sum(r) / 3, sum(each * x for each, x in zip(r, numbers[2::2], strict=True)) / 3]


def compute_scores(*numbers):
    squares, y = sum(r * r for r in compute_residuals(*numbers)), numbers[3::2]
    return [(squares / 3) ** 0.5, 1 - squares / sum((each - sum(y) / 3) ** 2 for each in y)]


FROM_THE_TEXT = {
    "first_prediction": lambda a, b, x: a + b * x,
    "residuals_by_hand": compute_residuals,
    "cost_by_hand": lambda *n: sum(r * r for r in compute_residuals(*n)) / 6,
    "chain_rule_by_hand": lambda a, b, u: ((a * (u + 1) + b) ** 2 - (a * (u - 1) + b) ** 2) / 2,
    "partials_by_hand": compute_gradient,
    "step_by_hand": lambda a, b, lr, *xy: (
        np.array([a, b]) - lr * np.array(compute_gradient(a, b, *xy))
    ),
    "errors_by_hand": lambda c, e, lr: [e := e - lr * c * e for _ in range(3)],  # noqa: B020
    "limit_of_the_line_run": lambda a, b: min(2 / a, 2 / b),
    "standardize_by_hand": lambda *n: (
        (np.array(n[:-1], float) - np.mean(n[:-1])) / np.array(n[:-1], float).std()
    ),
    "original_units_by_hand": lambda mean, s, a, b: [a + b * (0 - mean) / s, b / s],
    "scores_by_hand": compute_scores,
    "steps_in_epochs": lambda m, epochs, size: int(epochs) * len(range(0, int(m), int(size))),
    "momentum_by_hand": lambda lr, beta, *n: [
        n[j] - lr * (beta * n[2 + j] + n[4 + j]) for j in (0, 1)
    ],
}


@pytest.mark.parametrize("name", FROM_THE_TEXT)
@pytest.mark.slow
def test_the_answer_follows_from_the_printed_question(name):
    for paper in [get_papers()[name], *map(get_papers()[name].create_variant, range(30))]:
        text = re.sub(r"(?<=[+−]) x", " 1x", paper.question).replace("− ", "-").replace("−", "-")
        numbers = re.findall(r"-?\d+(?:\.\d+)?", re.sub(r"(?<=\d),(?=\d)", "", text), re.ASCII)
        expected = FROM_THE_TEXT[name](*map(Fraction, numbers))
        np.testing.assert_allclose(paper.answer, np.array(expected, float), atol=1e-8)


def test_a_variant_sends_the_learner_to_its_own_hints():
    question = practice("step_by_hand", 1)
    texts = [question.check(...), question.check([71, 93]), question.hint(), question.hint(9)]
    assert all("`question." in repr(text) and "step_by_hand" not in repr(text) for text in texts)
    assert question.paper.why in repr(question.solution())


@pytest.mark.parametrize("arguments", [("nothing",), (7,), (None, -1), (None, 1.5), (None, "a")])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(ValueError, match="The names are|seed is"):
        practice(*arguments)


def test_every_exercise_leads_to_one_on_paper():
    assert all(
        find_related_paper(name) for name, each in EXERCISES.items() if each.lesson is not None
    )
    assert {name for paper in get_papers().values() for name in paper.practises} <= set(EXERCISES)


def test_a_mistake_in_a_function_leads_to_paper_until_it_is_practised():
    check("first_prediction", 1), check("cost_by_hand", "0.83")
    check("step", lambda X, y, theta, lr: theta + lr * gd.gradient(X, y, theta))
    question = practice()
    assert question.name == "step_by_hand" and "`step`" in repr(question)
    question.check(question.answer)
    seen = []
    for _ in range(5):
        question = practice()
        seen.append(question.check(question.answer).exercise)
    assert len(set(seen)) == 5 and max(EXERCISES[name].lesson for name in seen) == 3


def test_practice_leaves_the_lessons_exercise_alone():
    question = practice("step_by_hand", 3)
    assert question.check(question.paper.mistakes[0].examples[0]).mistake == "uphill"
    assert question.check(question.answer).earlier == (("step_by_hand", "uphill"),)
    assert check("step_by_hand", ...).earlier == ()


def test_a_script_gets_new_numbers_at_every_call():
    assert len({practice("momentum_by_hand").text for _ in range(5)}) > 1


def test_a_teacher_can_add_variants_and_run_the_cell_again():
    for extra in (1, 100):

        @with_variants(x=[2, 3, 4], extra=[extra])
        def own_height(x, extra):
            return Paper(f"{x} + {extra}?", x + extra, hints=["Add."], why="A sum.")

        assert practice("own_height", 0).answer - extra in (3, 4)
    Number("own_height", 1, hints=["Think."], why="Because.")
    with pytest.raises(ValueError, match="has no variants"):
        practice("own_height")
