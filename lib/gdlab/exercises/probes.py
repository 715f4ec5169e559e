"""Test inputs. They are off-centre and not square, because symmetric ones hide mistakes."""

from itertools import combinations, product

import numpy as np

import gd

type Integers = tuple[int, ...]

# The three points that every lesson works on paper.
THREE_X, THREE_Y = gd.add_intercept([1, 2, 3]), np.array([3.0, 6.0, 6.0])
# Choices for the same exercises with other points. The lessons' own come first.
THREE_XS = list(combinations(range(1, 6), 3))
THREE_YS = [(3, 6, 6), *product(range(1, 10), repeat=3)]
WHOLE_MEANS = [r for r in product(range(-3, 5), repeat=3) if sum(r) in (-6, -3, 3, 6)]  # residuals


def make_points_with_residuals(
    x: Integers, r: tuple[float, ...], theta: tuple[float, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the X and y on which the line `theta` has the residuals `r`."""
    X = gd.add_intercept(x)
    return X, X @ theta - r


def make_problem(m: int, d: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return an off-centre X of shape (m, d), y, and a theta with no zeros."""
    rng = np.random.default_rng([m, d, seed])
    X = gd.add_intercept(rng.normal(1.5, 1.5, (m, d - 1)).round(3))
    return X, rng.normal(2, 3, m).round(3), rng.uniform(0.4, 1.9, d).round(3) * (-1) ** np.arange(d)


PROBLEMS = [
    make_problem(7, 3),
    make_problem(5, 2),
    make_problem(12, 5),
    (*make_problem(7, 3)[:2], np.array([2, -1, 3])),  # an integer theta
    (THREE_X.astype(int), THREE_Y.astype(int), np.array([1, 2])),  # small enough to check by hand
    (*make_problem(4, 4)[:2], np.zeros(4)),
    make_problem(1, 2),
    (make_problem(150, 3)[0], 1000 * make_problem(150, 3)[1], np.array([-700.0, 90.0, -2.5])),
]
