"""What least squares lets us know without looping. A curvature is an eigenvalue of XᵀX / m."""

import numpy as np
from numpy.typing import ArrayLike

import gd
from gd_validation import check_count, check_data, check_matrix, check_rate, check_theta, is_number
from gdlab.theory.closed_form import ClosedFormDescent, compute_log_factors, find_first_step
from gdlab.theory.notation import (
    format_count,
    format_number,
    format_symbol,
    pluralize_count,
    round_down,
)
from gdlab.theory.quadratic import CONVERGENCE_TOLERANCE, QuadraticCost
from gdlab.theory.svd import estimate_rounding

__all__ = [
    "CONVERGENCE_TOLERANCE",
    "ClosedFormDescent",
    "QuadraticCost",
    "best_lr",
    "compute_log_factors",
    "condition_number",
    "curvatures",
    "estimate_rounding",
    "find_feature_columns",
    "find_first_step",
    "find_intercept_column",
    "format_count",
    "format_number",
    "format_symbol",
    "leap",
    "least_squares",
    "max_stable_lr",
    "pluralize_count",
    "round_down",
    "steps_needed",
]


def least_squares(X: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Return the theta (d,) with the lowest cost, for X (m, d) and y (m,).

    Where several tie, it is the shortest. Bad input raises ValueError.
    """
    return QuadraticCost(*check_data(X, y)).minimizer


def curvatures(X: ArrayLike) -> np.ndarray:
    """Return the d eigenvalues of XᵀX / m for X (m, d), largest first. Bad X raises ValueError."""
    quadratic = _analyze_matrix(X)
    return np.pad(quadratic.curvatures, (0, quadratic.X.shape[1] - quadratic.rank))


def max_stable_lr(X: ArrayLike) -> float:
    """Return 2 / largest curvature for X (m, d). Descent converges at every rate below it.

    Bad input raises ValueError.
    """
    return _analyze_matrix(X).max_stable_lr


def best_lr(X: ArrayLike) -> float:
    """Return 2 / (largest + smallest curvature above zero) for X (m, d).

    At this rate the slowest component of the error shrinks fastest. Bad input raises ValueError.
    """
    return _analyze_matrix(X).best_lr


def condition_number(X: ArrayLike) -> float:
    """Return largest / smallest curvature for X (m, d); inf if its columns are collinear.

    Bad input raises ValueError.
    """
    quadratic = _analyze_matrix(X)
    return quadratic.condition_number if quadratic.is_full_rank else np.inf


def steps_needed(
    X: ArrayLike,
    y: ArrayLike,
    lr: float,
    start: ArrayLike | None = None,
    tolerance: float = CONVERGENCE_TOLERANCE,
) -> float:
    """Count the steps of descent on X (m, d) and y (m,) until it converges at the rate lr.

    It starts from `start` (d,), or zeros. It has converged when every parameter is within the
    fraction `tolerance` of least squares. The count is inf at or above `max_stable_lr`.
    Bad input raises ValueError.
    """
    X, y, start = _check_problem(X, y, lr, start)
    if not (is_number(tolerance) and tolerance > 0):
        raise ValueError(f"tolerance must be positive, such as 0.001 for 0.1%, not {tolerance!r}.")
    return ClosedFormDescent(QuadraticCost(X, y), lr, start).count_steps(tolerance)


def leap(
    X: ArrayLike,
    y: ArrayLike,
    lr: float,
    n_iter: int,
    start: ArrayLike | None = None,
    every: int = 1,
) -> gd.Run:
    """Return the Run of `gd.descend(X, y, lr, n_iter, start)` by formula, without the loop.

    It holds steps 0, every, 2 * every... and the last; past 2⁶¹ these are Python integers. It
    agrees with `descend` to 1e-8, unless rounding alone drives a divergence, as when `start` is
    the answer. Bad input raises ValueError. So does a run of over 200 million numbers, with an
    `every` that fits.
    """
    X, y, start = _check_problem(X, y, lr, start)
    n_iter, every = check_count("n_iter", n_iter, 0), check_count("every", every)
    quadratic = QuadraticCost(X.copy("F"), y.copy())  # a Run must not share the caller's arrays
    return ClosedFormDescent(quadratic, lr, start).compute_run(n_iter, every)


def find_intercept_column(X: np.ndarray) -> int | None:
    """Return the index of the column of ones or, failing that, of another non-zero constant."""
    constant = np.flatnonzero(np.all(X[0] == X, axis=0) & (X[0] != 0))
    return int(min(constant, key=lambda j: X[0, j] != 1)) if len(constant) else None


def find_feature_columns(X: np.ndarray) -> list[int]:
    """Return the index of every column but the intercept's."""
    intercept = find_intercept_column(X)
    return [j for j in range(X.shape[1]) if j != intercept]


def _analyze_matrix(X: ArrayLike) -> QuadraticCost:
    X = check_matrix(X)
    return QuadraticCost(X, np.zeros(len(X)))  # the Hessian does not depend on y


def _check_problem(
    X: ArrayLike, y: ArrayLike, lr: float, start: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    X, y = check_data(X, y)
    check_rate(lr)
    return X, y, np.zeros(X.shape[1]) if start is None else check_theta(X, start)
