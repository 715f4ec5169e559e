"""The learning rate."""

import numpy as np

from gdlab.exercises.base import Choice
from gdlab.exercises.formatting import format_decimal, format_list, has_max_decimals
from gdlab.exercises.functions import Code
from gdlab.exercises.paper import Paper, with_variants


@with_variants(
    error=[8, 4, 10, 12, 16, 20, 24, 30, 40, 50, 80, 100, 200],
    lr=[0.3, 0.1, 0.2, 0.4, 0.5, 0.6, 0.75],
    curvature=[5, 2, 3, 4, 6, 8, 10, 12, 15],
    practises=["review_slow_run", "review_rising_cost", "triage"],
)
def errors_by_hand(error: int, lr: float, curvature: int) -> Paper:
    multiplier, k = round(1 - lr * curvature, 9), np.arange(1, 4)
    errors = error * multiplier**k
    side = "crosses to the other side" if multiplier < 0 else "stays on the same side"
    paper = Paper(
        f"A cost with one parameter has curvature {curvature}. You start with an error of {error} "
        f"(θ minus its best value), and use the learning rate {format_decimal(lr)}. Find the "
        "error after each of the first three steps. Give them as a list.",
        errors,
        suitable=abs(multiplier) in (0.1, 0.2, 0.4, 0.5, 1.5, 2) and has_max_decimals(errors),
        hints=[
            "Work out the multiplier, 1 − αλ, first. It may be negative.",
            f"Multiply {error} by it. Then multiply that result by it, and then once more.",
        ],
        why=f"The multiplier is 1 − {format_decimal(lr)} × {curvature} = "
        f"{format_decimal(multiplier)}. Each step {side} of the minimum and ends "
        f"{format_decimal(abs(multiplier))} times as far from it, so the errors are "
        f"{format_list(errors)}.",
    )
    if multiplier < 0:
        paper.mistake(
            "signs_dropped",
            "Those are the distances from the minimum. An error also has a sign, which says on "
            "which side theta is. Look at the sign of your multiplier.",
            abs(errors),
        )
        paper.mistake(
            "sign_kept",
            "The sizes are right, but theta does not stay on one side. What is a negative error "
            "times a negative multiplier?",
            -abs(errors),
        )
    paper.mistake(
        "start_included",
        "Your list begins with the start, and so stops a step early. Begin after the first step.",
        error * multiplier ** (k - 1),
    )
    paper.mistake(
        "move_for_error",
        "That is the result when the multiplier is αλ, or minus that. αλ is the part of the error "
        "which a step takes away, and we want the part that is left.",
        error * (lr * curvature) ** k,
        error * (-lr * curvature) ** k,
    )
    paper.mistake(
        "error_unused",
        "That is the result when αλ is subtracted at each step. The move is the learning rate "
        "times the derivative, and the derivative depends on the error as well as the curvature.",
        error - k * lr * curvature,
    )
    paper.mistake(
        "curvature_unused",
        "The curvature is missing from your multiplier. A larger curvature gives a larger "
        "derivative, so the same learning rate makes a longer move.",
        error * (1 - lr) ** k,
    )
    paper.mistake(
        "same_move",
        "The first step is right, but the later steps repeat the same move. The gradient changes "
        "with the error, so work out each step from the error that the last one left.",
        error * (1 - k * lr * curvature),
    )
    paper.mistake(
        "uphill",
        "That is the result when each step is added. Descent moves against the gradient: look at "
        "the sign in your multiplier.",
        error * (1 + lr * curvature) ** k,
    )
    return paper


def my_limit(x: np.ndarray) -> float:
    curvature = np.mean(x**2)
    return 2 / curvature


one_parameter_limit = Code(
    "one_parameter_limit",
    my_limit,
    [
        (np.array([0.7, 2.9, -1.3, 4.1, 1.6, 0.2, 3.3]),),
        (np.array([12.5, 9.1, 15.2, 7.7, 11.4]),),
        (np.array([1, 2, 3]),),
        (np.array([-0.4]),),
    ],
    hints=[
        "There are two stages: from x to the curvature λ, and from λ to the largest stable rate.",
        "The curvature is an average over the rows. Square first, then average.",
        "At the largest stable rate, the multiplier 1 − αλ is exactly −1. Solve that for α.",
    ],
    why="The curvature is the mean of x², and 1 − αλ reaches −1 at α = 2/λ. It needs no y and no "
    "theta: they set the minimum and the start, not the curvature.",
)
one_parameter_limit.mistake(
    "overshoot_for_limit",
    "That rate makes the multiplier 0, and reaches the minimum in one step. Higher rates pass "
    "the minimum but can still end nearer to it. At which multiplier do they stop doing so?",
    lambda x: 1 / np.mean(x**2),
)
one_parameter_limit.mistake(
    "curvature_returned",
    "That is the curvature, and it is right. One stage remains, from the curvature to a rate.",
    lambda x: np.mean(x**2),
)
one_parameter_limit.mistake(
    "upside_down",
    "Your rate rises with the curvature, but a larger curvature needs a smaller rate. Look at "
    "which way up your fraction is.",
    lambda x: np.mean(x**2) / 2,
    lambda x: 2 * np.mean(x**2),
)
one_parameter_limit.mistake(
    "no_mean",
    "Your rate is {m} times too small, and there are {m} rows: you summed where the curvature "
    "averages.",
    lambda x: 2 / np.sum(x**2),
)
one_parameter_limit.mistake(
    "squared_too_late",
    "You averaged x and then squared. Each x must be squared first: look at your brackets.",
    lambda x: 2 / np.mean(x) ** 2,
    any_scale=True,
)
one_parameter_limit.mistake(
    "not_squared",
    "x was never squared. It enters the derivative twice, once in the prediction and once from "
    "the chain rule: look at the formula for λ.",
    lambda x: 2 / np.mean(x),
    lambda x: 2 / np.mean(abs(x)),
    any_scale=True,
)
one_parameter_limit.mistake(
    "not_averaged",
    "You got a rate for each row. The cost is a mean over all the rows and has one "
    "curvature, so look for the missing average.",
    lambda x: 2 / x**2,
    any_scale=True,
)


CURVATURES = [0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.8, 1.2, 1.25, 1.5, 1.6, 2.5, 3, 4, 5, 6, 8, 10]


@with_variants(
    first=[1.269, *CURVATURES],
    second=[0.06808, *CURVATURES],
    practises=["one_parameter_limit", "what_moves_the_limit", "what_still_holds"],
)
def limit_of_the_line_run(first: float, second: float) -> Paper:
    lambda_min, lambda_max = sorted([first, second])
    paper = Paper(
        f"A cost has the curvatures {format_list([first, second])} in its two directions. Find the "
        "largest stable learning rate, above which descent diverges. Give two decimal places.",
        2 / lambda_max,
        within=0.01,
        suitable=has_max_decimals([first, second]) and lambda_max > lambda_min,
        hints=[
            "Each direction has its own largest stable learning rate. Work out both.",
            "One rate serves both directions, and the run diverges if either error grows.",
        ],
        why="The learning rate must be stable in every direction. The largest curvature allows "
        f"the least, 2 / {format_decimal(lambda_max)} = {format_decimal(2 / lambda_max, 2)}, so it "
        "decides.",
    )
    paper.mistake(
        "gentlest_direction",
        "That is the largest stable learning rate for the smaller curvature alone. Work out the "
        "other direction's multiplier at that rate: does its error shrink?",
        2 / lambda_min,
        round(2 / lambda_min, 1),
    )
    paper.mistake(
        "overshoot_for_limit",
        "At that rate the larger curvature's multiplier is 0. Above it the run oscillates, but it "
        "can still converge. At which multiplier does the error stop shrinking?",
        1 / lambda_max,
    )
    paper.mistake(
        "curvatures_combined",
        "That is the result when the two curvatures are added or averaged. Each direction has a "
        "multiplier of its own, and one growing error is enough to make the run diverge, so treat "
        "them separately.",
        2 / (lambda_max + lambda_min),
        4 / (lambda_max + lambda_min),
    )
    paper.mistake(
        "curvature_for_limit",
        "That is the curvature that matters, but it is not a learning rate. Use it as you did "
        "with one parameter.",
        lambda_max,
    )
    return paper


what_moves_the_limit = Choice(
    "what_moves_the_limit",
    "b",
    hints=[
        "The largest stable rate depends only on the largest curvature. What goes into a "
        "curvature?",
        "Look at the formula for λ with one parameter, and try each change on it.",
    ],
    why="Curvature comes from X alone, and it grows with the squares of x. Larger x gives a "
    "larger curvature, so a rate that was stable can diverge after only a change of units.",
)
what_moves_the_limit.mistake(
    "start_matters",
    "A worse start makes the first error larger, but each step multiplies it by the same number "
    "as before. Does theta appear in that multiplier?",
    "a",
)
what_moves_the_limit.mistake(
    "target_matters",
    "That moves the minimum and raises the cost, so the gradients are larger. But the "
    "distance to go is larger by just as much. Does y appear in the curvature?",
    "c",
)
what_moves_the_limit.mistake(
    "rows_matter",
    "That would be so if the cost were a sum over the rows. Ours is a mean. What happens to a "
    "mean when every value is listed ten times?",
    "d",
)
