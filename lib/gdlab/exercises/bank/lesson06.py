"""Feature scaling."""

from itertools import permutations

import numpy as np

from gdlab import scaling
from gdlab.exercises.base import Choice
from gdlab.exercises.formatting import format_decimal, format_list, format_terms
from gdlab.exercises.functions import Code
from gdlab.exercises.paper import Paper, with_variants
from gdlab.exercises.probes import Integers, make_problem
from gdlab.scaling import original_units

# Differences from the mean whose standard deviation is a whole number.
DIFFERENCES = [(-7, -1, 1, 7), (-3, -1, 0, 1, 3), (-6, -2, 0, 2, 6)]


@with_variants(
    mean=[7, *range(8, 21)],
    differences=[(-3, -3, 3, 3), *(order for each in DIFFERENCES for order in permutations(each))],
    practises=["standardize", "cure_for_years", "repair_1", "repair_5"],
)
def standardize_by_hand(mean: int, differences: Integers) -> Paper:
    centred = np.array(differences)
    x, std = mean + centred, centred.std()
    paper = Paper(
        f"Standardise the values {format_list(x)}. Give a list of {len(x)} numbers, in the same "
        "order.",
        centred / std,
        hints=[
            "Find the mean, and subtract it from each value.",
            "Square those differences, average the squares, and take the square root.",
            "That root is the standard deviation. Divide each difference by it. Keep the signs.",
        ],
        why=f"The mean is {mean}, so the differences are {format_list(centred)}. Their squares "
        f"average {format_decimal(std**2)}, so the standard deviation is {format_decimal(std)}. "
        f"Dividing by it gives {format_list(centred / std)}.",
    )
    paper.mistake(
        "only_centred",
        "Those are centred, but still in the old units. Standardisation has a second stage.",
        centred,
    )
    paper.mistake(
        "not_centred",
        "Those are the values divided by their standard deviation, and they do not average 0. "
        "Look at what comes before the division.",
        x / std,
    )
    paper.mistake(
        "no_square_root",
        "That is the result when you divide by the mean of the squares, which is in squared "
        "units. Look at the last stage of the formula for the standard deviation.",
        centred / std**2,
    )
    paper.mistake(
        "sample_std",
        "That is the result when the standard deviation divides by m − 1, as many calculators do. "
        "That is a common convention, but this course divides by m.",
        centred / x.std(ddof=1),
    )
    paper.mistake(
        "squares_not_averaged",
        "That is the result when you divide by more than the standard deviation. Check that you "
        "averaged the squares before taking the root, and did not use the largest value minus the "
        "smallest.",
        centred / np.ptp(x),
        centred / np.sqrt(centred @ centred),
    )
    paper.mistake(
        "sign_flipped",
        "Every sign is flipped. A value below the mean should become negative: look at the order "
        "of your subtraction.",
        -centred / std,
    )
    paper.mistake(
        "zero_to_one",
        "That puts the values between 0 and 1, which is another kind of scaling. Standardised "
        "values average 0, so some must be negative.",
        (x - x.min()) / np.ptp(x),
    )
    return paper


@with_variants(
    mean=[10, 3, 4, 5, 6, 8, 12, 20],
    std=[4, 2, 3, 5, 10],
    height=[30, 10, 20, 25, 40, 50, 60, 100],
    slope=[2, 3, 4, 5],
    practises=["predict_new_rows", "repair_6"],
)
def original_units_by_hand(mean: int, std: int, height: int, slope: int) -> Paper:
    theta, intercept = np.array([height, slope * std]), height - slope * mean
    paper = Paper(
        f"A feature x has mean {mean} and standard deviation {std}. Descent on its standardised "
        f"form z finds h = {height} + {theta[1]}z. Write the same line in terms of x. Give "
        "[intercept, slope].",
        [intercept, slope],
        hints=[
            f"Write z as (x − {mean}) / {std}, and put that into {height} + {theta[1]}z.",
            "Multiply out the bracket. What multiplies x is the slope, and the rest is the "
            "intercept.",
            f"Test your line: at x = {mean}, z is 0, so both forms must predict {height} there.",
        ],
        why=f"{height} + {theta[1]}(x − {mean})/{std} = {height} + {slope}x − {slope * mean} = "
        f"{format_terms([intercept, slope])}. Both forms give {height} at x = {mean} and "
        f"{theta.sum()} at x = {mean + std}.",
    )
    paper.mistake(
        "intercept_unchanged",
        "The slope is right, but your intercept is the height at z = 0, which is the mean of x. "
        "The intercept that we want is the height at x = 0.",
        [height, slope],
    )
    paper.mistake(
        "multiplied_by_spread",
        "Your slope is the slope for z times the standard deviation. The slope for z is the rise "
        "over one standard deviation, which here is several units of x. Should the line rise by "
        "more or by less over one unit?",
        original_units(theta, mean, 1 / std),
        [height, theta[1] * std],
        [height + mean * std, theta[1] * std],
        theta * std + mean,
    )
    paper.mistake(
        "shift_added",
        "The slope is right, but the intercept moved the wrong way. Going from the mean back to "
        "x = 0 is going left along a rising line. Look at the sign in the bracket.",
        original_units(theta, -mean, std),
    )
    paper.mistake(
        "shift_with_old_slope",
        "Your intercept is the result when the mean is multiplied by the slope for z. But the mean "
        "is in units of x. The division by the standard deviation applies to the whole bracket.",
        [height - theta[1] * mean, slope],
        original_units(theta, mean, 1),
    )
    paper.mistake(
        "shift_without_slope",
        "The slope is right, but your intercept is the height at the mean minus the mean itself. "
        "How far does the line fall between the mean and x = 0? That depends on the slope.",
        [height - mean, slope],
    )
    paper.mistake(
        "parameters_swapped",
        "The numbers are right and the order is not. The intercept comes first.",
        [slope, intercept],
    )
    return paper


cure_for_years = Choice(
    "cure_for_years",
    "d",
    hints=[
        "The condition number is 1 when the mean is 0 and the standard deviation is 1. Which is "
        "further from that value here?",
        "For each option, work out how many standard deviations the new mean is from zero.",
    ],
    why="The cause is a mean that is many standard deviations from zero, and only a subtraction "
    "changes that. The standard deviation is still not 1, so standardising fully is better again.",
)
cure_for_years.mistake(
    "small_is_scaled",
    "The numbers become small, but they all lie between 0.97 and 1.01: almost a copy of the "
    "column of ones. Does dividing change how many standard deviations the mean is from zero?",
    "a",
)
cure_for_years.mistake(
    "scaled_the_target",
    "That changes where the minimum is, but not the curvatures. Look at what "
    "`condition_number` is given: does it need y?",
    "b",
)
cure_for_years.mistake(
    "lower_rate",
    "A lower rate stops a run from diverging, but it changes no curvature, and the steps "
    "are shorter. The condition number belongs to the data, not to the rate.",
    "c",
)


def make_train_and_test(m: int, m_test: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    units = 4.0 ** np.arange(n)
    return make_problem(m, n + 1)[0][:, 1:] * units, make_problem(m_test, n + 1, 1)[0][
        :, 1:
    ] * units + 1


def my_standardize(X_train: np.ndarray, X_test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    mean = X_train.mean(axis=0)
    spread = X_train.std(axis=0)
    spread = np.where(spread == 0, 1, spread)
    return (X_train - mean) / spread, (X_test - mean) / spread


standardize = Code(
    "standardize",
    my_standardize,
    [
        make_train_and_test(7, 4, 3),
        make_train_and_test(5, 3, 2),
        tuple(
            np.insert(matrix, 1, 5.0, axis=1) for matrix in make_train_and_test(8, 3, 2)
        ),  # a constant column
        (np.array([[1, 10], [2, 40], [6, 10]]), np.array([[4, 30]])),
        tuple(matrix / 20 for matrix in make_train_and_test(9, 2, 1)),
    ],
    forbidden=[scaling.standardize],
    hints=[
        "Each column has its own mean and standard deviation: `axis=0` works down the rows.",
        "Work out both from the training rows only, then use those same numbers on both matrices.",
        "A constant column has standard deviation 0. Divide it by 1 instead; `np.where` helps.",
    ],
    why="Both matrices use the training rows' mean and standard deviation, so a given x always "
    "gets the same z.",
)


def rescale(
    matrix: np.ndarray, reference: np.ndarray, axis: int | None = 0, ddof: int = 0
) -> np.ndarray:
    """Standardise `matrix` with the mean and standard deviation of `reference`."""
    std = reference.std(axis, ddof=ddof, keepdims=True)
    return (matrix - reference.mean(axis, keepdims=True)) / std


standardize.mistake(
    "constant_column",
    "A column whose values are all equal came out as NaN: its standard deviation is 0, and 0 / 0 "
    "has no value. Decide what to divide such a column by.",
    lambda a, b: (rescale(a, a), rescale(b, a)),
)
standardize.mistake(
    "test_own_statistics",
    "The test rows were scaled by their own mean or standard deviation, so the same x means one "
    "thing in training and another in testing. Look at which rows your statistics come from.",
    lambda a, b: (rescale(a, a), rescale(b, b)),
    lambda a, b: (rescale(a, a), (b - b.mean(0)) / a.std(0)),
    lambda a, b: (rescale(a, a), (b - a.mean(0)) / b.std(0)),
)
standardize.mistake(
    "pooled_statistics",
    "The mean and standard deviation came from both matrices together, so the test rows leak into "
    "training. They represent data that you have not seen yet.",
    lambda a, b: (rescale(a, np.vstack([a, b])), rescale(b, np.vstack([a, b]))),
)
standardize.mistake(
    "test_not_scaled",
    "The test rows came back unscaled, but the model will only know scaled inputs. Look at what "
    "you return second, and at whether the statistics were taken before any scaling.",
    lambda a, b: (rescale(a, a), b),
)
standardize.mistake(
    "no_axis",
    "One mean or standard deviation was used for the whole matrix, or one for each row. Each "
    "column has units of its own: look at the `axis` in both statistics.",
    lambda a, b: (rescale(a, a, None), rescale(b, a, None)),
    lambda a, b: (rescale(a, a, 1), rescale(b, b, 1)),
    lambda a, b: [(t - a.mean(0)) / a.std() for t in (a, b)],
    lambda a, b: [(t - a.mean()) / a.std(0) for t in (a, b)],
)
standardize.mistake(
    "sample_std",
    "You used the sample standard deviation, which divides by m − 1, as pandas does. It is a fair "
    "convention, but this course divides by m, like scikit-learn, so the curvature is exactly 1.",
    lambda a, b: (rescale(a, a, ddof=1), rescale(b, a, ddof=1)),
)
standardize.mistake(
    "wrong_spread",
    "The columns are centred, but their standard deviation is not 1 afterwards. Look at what you "
    "divide by, if anything.",
    lambda a, b: [t - a.mean(0) for t in (a, b)],
    lambda a, b: [(t - a.mean(0)) / a.var(0) for t in (a, b)],
    lambda a, b: [(t - a.mean(0)) / np.ptp(a, axis=0) for t in (a, b)],
)
standardize.mistake(
    "not_centred",
    "The columns' means are not 0 afterwards. The mean must be subtracted before the division: "
    "look at your subtraction and its brackets.",
    lambda a, b: [t / a.std(0) for t in (a, b)],
    lambda a, b: [t - a.mean(0) / a.std(0) for t in (a, b)],
    lambda a, b: [(t - a.min(0)) / np.ptp(a, axis=0) for t in (a, b)],
)
standardize.mistake(
    "one_table_only",
    "You returned one matrix. Return both, with a comma between them: training, then test.",
    lambda a, b: rescale(a, a),
    lambda a, b: rescale(b, a),
)
standardize.mistake(
    "constant_not_centred",
    "A column whose values are all equal came out unchanged. It cannot be divided by its standard "
    "deviation, but it still has a mean to take away.",
    lambda a, b: [np.where(a.std(0) == 0, t, rescale(t, a)) for t in (a, b)],
)
standardize.mistake(
    "small_spread_replaced",
    "A column whose standard deviation is below 1 was divided by 1. Only a value of 0 needs "
    "replacing.",
    lambda a, b: [(t - a.mean(0)) / np.maximum(a.std(0), 1) for t in (a, b)],
)
