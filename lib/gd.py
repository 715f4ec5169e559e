"""Linear regression by gradient descent, on numpy alone.

X has shape (m, d), with ones in column 0. y has shape (m,). theta has shape (d,), intercept first.
The `validate` decorators turn lists and tables into arrays, and raise ValueError for bad input.
To use this file in another project, copy gd_validation.py with it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from gd_validation import OVERFLOW_THRESHOLD, validate, validate_features


@validate_features
def add_intercept(x: ArrayLike) -> np.ndarray:
    """Return X = [1 x], of shape (m, 1 + n), for features x of shape (m,) or (m, n)."""
    ones = np.ones(len(np.asarray(x)))
    return np.asfortranarray(np.column_stack([ones, x]))  # stored by column, for speed


@validate
def predict(X: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """Return the m predictions h = Xθ, for X of shape (m, d) and d parameters theta."""
    return X @ theta


@validate
def residuals(X: np.ndarray, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """Return the m residuals r = Xθ − y, for X (m, d), y (m,) and theta (d,)."""
    return predict(X, theta) - y


@validate
def cost(X: np.ndarray, y: np.ndarray, theta: np.ndarray) -> float:
    """Return the number J = Σr² / 2m, for X (m, d), y (m,) and theta (d,)."""
    m = len(y)
    r = residuals(X, y, theta)
    return float(np.sum(r**2) / (2 * m))


@validate
def gradient(X: np.ndarray, y: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """Return the d partial derivatives ∇J = Xᵀr / m, for X (m, d), y (m,) and theta (d,)."""
    m = len(y)
    r = residuals(X, y, theta)
    return X.T @ r / m


@validate
def step(X: np.ndarray, y: np.ndarray, theta: np.ndarray, lr: float) -> np.ndarray:
    """Return θ − α∇J as a new array, for X (m, d), y (m,), theta (d,) and the rate lr = α > 0."""
    return theta - lr * gradient(X, y, theta)


@validate
def descend(
    X: np.ndarray, y: np.ndarray, lr: float, n_iter: int, start: np.ndarray | None = None
) -> Run:
    """Return the Run of n_iter steps at the rate lr, for X (m, d) and y (m,).

    start (d,) is zeros by default. More than ten million steps raise ValueError.
    """
    theta = np.zeros(X.shape[1]) if start is None else start
    thetas = [theta]
    for _ in range(n_iter):
        theta = step(X, y, theta, lr)
        thetas.append(theta)
        if too_large(theta):
            break
    return record(X, y, thetas, lr)


def too_large(theta: np.ndarray) -> bool:
    """Return True if theta is NaN, or so large that further steps would overflow."""
    return not theta.dot(theta) < OVERFLOW_THRESHOLD


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A read-only record of a descent: at step steps[k], theta was thetas[k], with cost costs[k].

    It holds its own X and y. `blew_up` means that it ends just before NaN or overflow.
    `beta`, `decay` and `batch_size` are the settings of momentum and of mini-batches.
    """

    X: np.ndarray
    y: np.ndarray
    lr: float | None
    steps: np.ndarray
    thetas: np.ndarray
    costs: np.ndarray
    blew_up: bool = False
    beta: float = 0.0
    decay: float = 0.0
    batch_size: int | None = None

    def __post_init__(self) -> None:
        for array in (self.X, self.y, self.steps, self.thetas, self.costs):
            array.flags.writeable = False

    @property
    def theta(self) -> np.ndarray:
        """The last row of `thetas`."""
        return self.thetas[-1, :]

    def __repr__(self) -> str:
        length = "1 step" if self.steps[-1] == 1 else f"{self.steps[-1]:,} steps"
        if self.blew_up:
            length = f"blew up after {length}"
        return f"Run({length}, cost {self.costs[0]:.4g} -> {self.costs[-1]:.4g})"


@validate
def record(
    X: np.ndarray,
    y: np.ndarray,
    thetas: ArrayLike,
    lr: float | None = None,
    steps: ArrayLike | None = None,
    *,
    beta: float = 0.0,
    decay: float = 0.0,
    batch_size: int | None = None,
) -> Run:
    """Return the Run of any loop on X (m, d) and y (m,), from its list of thetas and its rate lr.

    Each theta is flat, a column, or a pair such as (b, array). They are from steps 0, 1, 2...
    unless `steps` lists others. beta, decay and batch_size are stored in the Run.
    """
    thetas = np.array(thetas)
    steps = np.arange(len(thetas)) if steps is None else np.array(steps)
    rows = np.column_stack([X, y])
    if len(thetas) > X.shape[1]:  # QR gives d + 1 rows with the same sums of squares as all m
        rows = np.asarray(np.linalg.qr(rows, mode="r"))
    costs = np.sum((thetas @ rows[:, :-1].T - rows[:, -1]) ** 2, axis=1) / (2 * len(y))
    is_finite = costs + np.sum(thetas**2, axis=1) < OVERFLOW_THRESHOLD  # False for NaN too
    blew_up = not is_finite.all()
    n = max(1, int(is_finite.argmin())) if blew_up else len(thetas)
    history = steps[:n], thetas[:n], costs[:n]
    return Run(X.copy("F"), y.copy(), lr, *history, blew_up, beta, decay, batch_size)
