"""Lesson 10: mini-batches."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

import gd
from gdlab.exercises.formatting import format_decimal
from gdlab.exercises.functions import Code
from gdlab.exercises.paper import Paper, with_variants
from gdlab.exercises.probes import PROBLEMS, make_problem


@with_variants(
    rows=[1000, *range(110, 700, 10)],
    batch_size=[32, 16, 20, 25, 30, 40, 50],
    epochs=[5, 3, 4, 6, 8, 10],
    practises=["epoch", "reshuffle", "schedule"],
)
def steps_in_epochs(rows: int, batch_size: int, epochs: int) -> Paper:
    full_count, remainder = divmod(rows, batch_size)
    steps, fractional = math.ceil(rows / batch_size) * epochs, rows * epochs / batch_size
    paper = Paper(
        f"You have {format_decimal(rows)} rows, and run {epochs} epochs with batches of "
        f"{batch_size}. Every epoch uses every row. How many steps is that?",
        steps,
        suitable=remainder > 1 and full_count > 1,
        hints=[
            f"Start with one epoch. How many full batches fit into {format_decimal(rows)} rows, "
            "and how many rows are left?",
            "The rows that are left make a batch too. Each batch is one step, and there are "
            f"{epochs} epochs.",
        ],
        why=f"{full_count} full batches and a short one of {remainder} rows make "
        f"{full_count + 1} steps in each "
        f"epoch, and {steps} steps in {epochs} epochs.",
    )
    paper.mistake(
        "step_is_epoch",
        "That is one step for each epoch, as when every step reads all the rows. Here theta "
        "moves after every batch.",
        epochs,
    )
    paper.mistake(
        "last_batch_dropped",
        "That is the number of full batches. Some rows are left over in each epoch, and they get "
        "a step as well.",
        full_count * epochs,
    )
    paper.mistake(
        "part_of_a_step",
        "The number of rows divided by the batch size is not a whole number, but a short batch "
        "still takes a whole step. Count the batches of one epoch before you multiply.",
        fractional,
        np.floor(fractional),
        np.ceil(fractional),
    )
    paper.mistake(
        "one_epoch_only",
        "That is about the number of steps in one epoch, and there are several epochs.",
        full_count + 1,
        full_count,
        rows / batch_size,
    )
    paper.mistake(
        "step_per_row",
        "That is the number of rows read. The rows of a batch share one step between them.",
        rows * epochs,
    )
    return paper


def my_epoch(
    X: np.ndarray, y: np.ndarray, theta: np.ndarray, lr: float, batch_size: int
) -> np.ndarray:
    for first in range(0, len(y), batch_size):
        rows = slice(first, first + batch_size)
        theta = gd.step(X[rows], y[rows], theta, lr)
    return theta


epoch = Code(
    "epoch",
    my_epoch,
    [
        (*make_problem(11, 3), 0.05, 4),  # short last batches, of 3 rows and of 2
        (*make_problem(17, 2), 0.03, 5),
        (*make_problem(12, 5), 0.02, 3),  # nothing left over
        (*PROBLEMS[3], 0.05, 3),  # an integer theta
        (*PROBLEMS[4], 0.1, 2),  # the three points
        (*make_problem(5, 2), 0.04, 1),
        (*make_problem(5, 2), 0.04, 8),  # a batch larger than the data
    ],
    hints=[
        "`range(0, len(y), batch_size)` gives the first row of each batch.",
        "A slice such as `X[8:12]` stops at the last row, with no error. Slice `y` in the same "
        "way.",
        "Treat each batch as a small data set: take one ordinary step on it, and continue from "
        "the theta that results.",
    ],
    why="Each batch, the short one too, is a small data set: it is averaged by its own size, and "
    "its step starts where the last one ended.",
)


def split_batches(m: int, size: int) -> list[np.ndarray]:
    return np.split(np.arange(m), range(size, m, size))


def split_full_batches(m: int, size: int) -> list[np.ndarray]:
    return split_batches(m, size)[: m // size]


def make_epoch(
    split: Callable[[int, int], list[np.ndarray]] = split_batches,
    divisor: Callable[[int, int, int], int] = lambda n, size, m: n,
    stale: bool = False,
) -> Callable[..., np.ndarray]:
    """Return an epoch that batches by `split(m, size)` and scales by `divisor(n, size, m)`."""

    def run_epoch(
        X: np.ndarray, y: np.ndarray, start: np.ndarray, lr: float, size: int
    ) -> np.ndarray:
        theta = start
        for rows in split(len(y), size):
            total = X[rows].T @ (X[rows] @ (start if stale else theta) - y[rows])
            theta = theta - lr * total / divisor(len(rows), size, len(y))
        return theta

    return run_epoch


def run_epoch_with_empty_batch(
    X: np.ndarray, y: np.ndarray, theta: np.ndarray, lr: float, size: int
) -> np.ndarray:
    for i in range(0, len(y) + 1, size):
        theta = gd.step(X[i : i + size], y[i : i + size], theta, lr)
    return theta


epoch.mistake(
    "batch_not_averaged",
    "Each batch's rows are added up but not averaged, so a bigger batch takes a longer step and "
    "the rate loses its meaning. Look at what you divide the gradient by.",
    *(make_epoch(split, lambda n, size, m: 1) for split in (split_batches, split_full_batches)),
)
epoch.mistake(
    "divided_by_all_rows",
    "Each batch's total is divided by {m}, the size of the whole data set, so the steps are too "
    "short. How many rows went into that total?",
    *(make_epoch(split, lambda n, size, m: m) for split in (split_batches, split_full_batches)),
)
epoch.mistake(
    "last_batch_wrong_size",
    "The full batches are right, but the short last one is averaged as if it were full, so its "
    "step is too short. Look at what you divide by: does every batch have that many rows?",
    make_epoch(divisor=lambda n, size, m: size),
)
epoch.mistake(
    "last_batch_dropped",
    "The full batches are right, but the rows left over are never used. Look at where your loop "
    "stops. If you count the batches by dividing, a count that is rounded down leaves out the "
    "short one.",
    make_epoch(split_full_batches),
    make_epoch(lambda m, size: split_batches(m, size)[:-1]),
)
epoch.mistake(
    "empty_batch",
    "One of your batches has no rows, so it has no average. Look at how many batches you make "
    "when `batch_size` divides the rows exactly.",
    make_epoch(lambda m, size: np.split(np.arange(m), range(size, m + 1, size))),
    run_epoch_with_empty_batch,
)
epoch.mistake(
    "split_evenly",
    "You split the rows evenly, as `np.array_split` does. That can train a model too, but "
    "here every batch except the last has exactly `batch_size` rows.",
    make_epoch(lambda m, size: np.array_split(np.arange(m), math.ceil(m / size))),
    make_epoch(lambda m, size: np.array_split(np.arange(m), max(m // size, 1))),
)
epoch.mistake(
    "batches_overlap",
    "Each batch begins just one row after the one before, so they overlap. Look at how far the "
    "start of your slice moves each time.",
    make_epoch(lambda m, size: [np.arange(m)[i : i + size] for i in range(m)]),
    make_epoch(lambda m, size: [np.arange(m)[i : i + size] for i in range(math.ceil(m / size))]),
    make_epoch(lambda m, size: [np.arange(m)[i : i + size] for i in range(m // size)]),
)
epoch.mistake(
    "all_rows_used",
    "Your gradient reads all {m} rows, which is plain descent. Look at which X and y you give it.",
    make_epoch(lambda m, size: [np.arange(m)] * math.ceil(m / size)),
    make_epoch(lambda m, size: [np.arange(m)]),
)
epoch.mistake(
    "one_batch_only",
    "Only one batch has moved theta. Look for a `return` inside the loop, or a step whose result "
    "does not become the next theta.",
    make_epoch(lambda m, size: split_batches(m, size)[:1]),
    make_epoch(lambda m, size: split_batches(m, size)[-1:]),
)
epoch.mistake(
    "stale_gradient",
    "Every batch's gradient is taken at the starting theta, so no batch gains from the steps "
    "before it. Look at when theta is updated.",
    make_epoch(stale=True),
)
epoch.mistake(
    "uphill",
    "Your steps go uphill. Look at the sign in the update, and at the order in the residual.",
    make_epoch(divisor=lambda n, size, m: -n),
)


def my_orders(m: int, n_epochs: int, rng: np.random.Generator) -> list[np.ndarray]:
    return [rng.permutation(m) for _ in range(n_epochs)]


def check_orders(
    result: Iterable[ArrayLike], m: int, n_epochs: int, rng: np.random.Generator
) -> np.ndarray:
    """Return one flag per check, True from the first check that the orders in `result` fail."""
    rows, orders = list(range(m)), [np.ravel(order).tolist() for order in result]
    faults = [
        [None] in orders,
        len(orders) != n_epochs,
        any(sorted(order) != rows for order in orders),
        all(order == rows for order in orders),
        rows in orders,
        len(set(map(tuple, orders))) < len(orders),
        [None] not in orders
        and any(len(set(np.diff(order))) < 5 for order in orders),  # a regular pattern
    ]
    return np.cumsum(faults) > 0


reshuffle = Code(
    "reshuffle",
    my_orders,
    # With this many rows, two fair shuffles never match by chance.
    [(m, n, np.random.default_rng(m)) for m, n in [(20, 3), (31, 5), (24, 1)]],
    summary=check_orders,
    hints=[
        "`rng.permutation(5)` gives 0 to 4 in a random order, such as `[2, 4, 3, 0, 1]`.",
        "Each epoch needs an order of its own, so ask `rng` for one inside your loop.",
    ],
    why="Every epoch reads each row exactly once, and meets the rows in a new order.",
)
reshuffle.mistake(
    "no_reshuffle",
    "The rows are shuffled, but epochs share the same order, so the same batches return. Look for "
    "a shuffle outside the loop, a seed inside it, or one array that is stored again and again "
    "while `rng.shuffle` changes it.",
    lambda m, n, rng: [rng.permutation(m)] * n,
)
reshuffle.mistake(
    "never_shuffled",
    "Every epoch has the rows in their original order. `rng.permutation` returns a new array and "
    "leaves the old one alone: look at which one you keep.",
    lambda m, n, rng: [np.arange(m)] * n,
)
reshuffle.mistake(
    "shuffled_too_late",
    "One epoch has the rows in their original order. Look at whether you shuffle before or after "
    "storing each order.",
    lambda m, n, rng: [np.arange(m), *my_orders(m, n - 1, rng)],
)
reshuffle.mistake(
    "not_random",
    "The orders differ, but each follows a regular pattern, so neighbours in the file still share "
    "a batch. Look at whether `rng` decides where every row goes.",
    lambda m, n, rng: [np.roll(np.arange(m), k + 1) for k in range(n)],
)
reshuffle.mistake(
    "not_every_row_once",
    "An epoch must hold each row index from 0 to m − 1 exactly once, and yours does not. "
    "Independent draws, as from `rng.integers`, repeat some rows and miss others. Print one "
    "order, sorted.",
    lambda m, n, rng: rng.integers(m, size=(n, m)),
    lambda m, n, rng: [rng.permutation(m) + 1 for _ in range(n)],
)
reshuffle.mistake(
    "shuffle_returns_none",
    "Your list holds `None`. `rng.shuffle` rearranges the array that it is given and returns "
    "nothing: look at what you store.",
    lambda m, n, rng: [rng.shuffle(np.arange(m)) for _ in range(n)],
)
reshuffle.mistake(
    "not_one_order_per_epoch",
    "The result must be a list of `n_epochs` orders, and yours has another length. Look at how "
    "often your loop runs, and what it adds each time.",
    lambda m, n, rng: rng.permutation(m),
    lambda m, n, rng: my_orders(m, 1, rng),
)


def my_rates(lr: float, decay: float, n_epochs: int, n_batches: int) -> list[float]:
    return [lr / (1 + decay * k) for k in range(n_epochs * n_batches)]


schedule = Code(
    "schedule",
    my_rates,
    [(0.5, 0.1, 3, 4), (0.2, 0.03, 5, 2), (1.0, 1.0, 2, 3), (0.3, 0.0, 2, 2), (0.4, 0.5, 1, 5)],
    hints=[
        "The list has one rate for each step. How many steps are there in all?",
        "In the formula, k counts all the steps taken so far. It never goes back to 0.",
    ],
    why="k counts steps since the start of the run, so the rate keeps falling from epoch to epoch.",
)


def add_schedule_mistake(
    name: str, message: str, *formulas: Callable[[float, float, int, int], float]
) -> None:
    """Register `formulas(lr, decay, step, steps_per_epoch)` as one mistake of `schedule`."""
    examples = [
        lambda lr, d, n_epochs, n, f=f: [f(lr, d, k, n) for k in range(n_epochs * n)]
        for f in formulas
    ]
    schedule.mistake(name, message, *examples)


add_schedule_mistake(
    "schedule_restarted",
    "The rate jumps back to `lr` at the start of every epoch, so it never gets small and the "
    "noise floor does not fall. Look at what your count of steps does when a new epoch begins.",
    lambda lr, d, k, n: lr / (1 + d * (k % n)),
)
add_schedule_mistake(
    "decays_by_epoch",
    "Your rate falls only once an epoch. Some libraries do that, but our k counts steps, so the "
    "rate falls after every batch.",
    lambda lr, d, k, n: lr / (1 + d * (k // n)),
)
add_schedule_mistake(
    "steps_miscounted",
    "Your count mixes up epochs and steps, so later epochs begin at too high a rate. How many "
    "steps does each finished epoch add to k?",
    lambda lr, d, k, n: lr / (1 + d * (k // n + k % n)),
    lambda lr, d, k, n: lr / (1 + d * (k // n) * (k % n)),
    lambda lr, d, k, n: lr / (1 + d * (k // n + 1) * (k % n)),
)
add_schedule_mistake(
    "counted_from_one",
    "Every rate comes one step early. The first step has k = 0 and the full rate: look at when "
    "your count goes up.",
    lambda lr, d, k, n: lr / (1 + d * (k + 1)),
)
add_schedule_mistake(
    "decay_compounded",
    "Each rate is the one before it, divided again, so it falls far too fast. The formula divides "
    "the first rate only once: look for a line that replaces `lr`, or for a power.",
    lambda lr, d, k, n: lr / np.prod(1 + d * np.arange(k + 1)),
    lambda lr, d, k, n: lr / (1 + d) ** k,
)
schedule.mistake(
    "list_per_epoch",
    "The rates are right, but each epoch has a list of its own. Put them all in one list.",
    lambda lr, decay, n_epochs, n: np.reshape(my_rates(lr, decay, n_epochs, n), (n_epochs, n)),
)
