"""Start here."""

from gdlab.exercises.formatting import format_decimal, format_terms, has_max_decimals
from gdlab.exercises.paper import Paper, with_variants


@with_variants(
    intercept=[-5781, *range(-6200, -5400, 100)],
    slope=[49.69, 48.4, 48.6, 49.4, 49.6, 50.4, 50.6, 51.4],
    length=[220, 180, 190, 200, 210, 230],
)
def first_prediction(intercept: int, slope: float, length: int) -> Paper:
    mass = intercept + slope * length
    paper = Paper(
        f"A line for penguins is: mass = {format_terms([intercept, slope])}, where x is the "
        "flipper length in mm. Predict the mass, in grams, of a penguin with a flipper of "
        f"{length} mm.",
        mass,
        within=25,
        suitable=intercept % 100 == 0 and has_max_decimals(slope, 1),
        hints=[
            f"Put {length} into the formula as the flipper length.",
            "Python can do the arithmetic for you. It multiplies with `*`.",
        ],
        why=f"About {format_decimal(round(mass, -1))} g: {format_decimal(intercept)} + "
        f"{format_decimal(slope)} × {length}. That is all that you need to do to use a fitted "
        "line.",
    )
    paper.mistake(
        "no_intercept",
        "That is the slope's part alone, and it would be a very heavy penguin. The formula has "
        "another number in it.",
        slope * length,
    )
    paper.mistake(
        "sign_lost",
        "That penguin would be far too heavy. Look at the sign of the formula's first number.",
        -intercept + slope * length,
    )
    paper.mistake(
        "slope_rounded",
        "That is close, and it is about what a rounded slope gives. A small change in the slope is "
        "multiplied by the whole flipper length, so keep the slope's decimals.",
        intercept + round(slope) * length,
    )
    paper.mistake(
        "added_first",
        "That is the result when the addition comes before the multiplication. Only the slope "
        "multiplies the flipper length.",
        (intercept + slope) * length,
    )
    if length != 200:
        paper.mistake(
            "other_length",
            "That is about the prediction for a flipper of 200 mm. Read the length again.",
            intercept + slope * 200,
        )
    return paper
