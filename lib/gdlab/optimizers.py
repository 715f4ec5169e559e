"""Two variations on the loop in `gd.descend`. Each returns an ordinary Run."""

from collections.abc import Iterator

import numpy as np

import gd
from gd_validation import validate

__all__ = ["batches", "minibatch", "momentum"]


def batches(m: int, batch_size: int, n_epochs: int, seed: int) -> Iterator[np.ndarray]:
    """Yield the row indices of each batch of `batch_size` out of m rows, for `n_epochs` epochs.

    Each epoch is shuffled anew from `seed`, and its last batch may be short.
    """
    rng = np.random.default_rng(seed)
    for _ in range(n_epochs):
        order = rng.permutation(m)
        for first in range(0, m, batch_size):
            yield np.sort(order[first : first + batch_size])


@validate
def minibatch(
    X: np.ndarray,
    y: np.ndarray,
    lr: float,
    n_epochs: int,
    batch_size: int,
    seed: int,
    decay: float = 0.0,
    start: np.ndarray | None = None,
) -> gd.Run:
    """Return the Run of one step for each of `batches`, for X (m, d) and y (m,).

    Step k, from 0, has the rate lr / (1 + decay * k). start (d,) is zeros by default.
    The costs are on all rows. Bad input raises ValueError.
    """
    m = len(y)
    theta = np.zeros(X.shape[1]) if start is None else start
    thetas = [theta]
    for k, rows in enumerate(batches(m, batch_size, n_epochs, seed)):
        theta = gd.step(X[rows], y[rows], theta, lr / (1 + decay * k))
        thetas.append(theta)
        if gd.too_large(theta):
            break
    return gd.record(
        X, y, thetas, lr, decay=decay, batch_size=batch_size if batch_size < m else None
    )


@validate
def momentum(
    X: np.ndarray,
    y: np.ndarray,
    lr: float,
    n_iter: int,
    beta: float,
    start: np.ndarray | None = None,
) -> gd.Run:
    """Return the Run of n_iter steps with momentum 0 ≤ beta < 1, for X (m, d) and y (m,).

    It is stable for lr below (1 + beta) * max_stable_lr(X). start (d,) is zeros by default.
    Bad input raises ValueError.
    """
    theta = np.zeros(X.shape[1]) if start is None else start
    velocity = np.zeros(len(theta))
    thetas = [theta]
    for _ in range(n_iter):
        velocity = beta * velocity + gd.gradient(X, y, theta)
        theta = theta - lr * velocity
        thetas.append(theta)
        if gd.too_large(theta):
            break
    return gd.record(X, y, thetas, lr, beta=beta)
