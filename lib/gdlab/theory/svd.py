"""The singular value decomposition of scaled data: X / scales / √m = U · diag(singular) · basis."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

EPSILON = float(np.finfo(float).eps)
SMALL_EIGENVALUE = 1e-5  # as a fraction of the largest. Below it, rounding matters


class Decomposition(NamedTuple):
    singular: np.ndarray  # largest first
    basis: np.ndarray  # a right singular vector in each row
    targets: np.ndarray  # Uᵀy / √m
    min_cost: float


def decompose(
    X: np.ndarray, y: np.ndarray, scales: np.ndarray, get_rounding: Callable[[], np.ndarray]
) -> Decomposition:
    """Decompose X, without the singular values that rounding could explain."""
    result = _decompose_gram_matrix(X, y, scales) or _decompose_by_svd(X, y, scales)
    singular, basis, targets, min_cost = result
    if singular[-1] ** 2 > SMALL_EIGENVALUE * singular[0] ** 2:
        return result
    column_noise = abs(basis) @ np.minimum(get_rounding() / scales, 1e-3)
    is_nonzero = singular > column_noise + 4 * EPSILON * np.sqrt(sum(X.shape)) * singular[0]
    min_cost += float(np.sum(targets[~is_nonzero] ** 2)) / 2
    return Decomposition(singular[is_nonzero], basis[is_nonzero], targets[is_nonzero], min_cost)


def _decompose_gram_matrix(
    X: np.ndarray, y: np.ndarray, scales: np.ndarray
) -> Decomposition | None:
    """Decompose the smaller of XᵀX and XXᵀ, which is fast. Return None if too ill-conditioned."""
    m, d = X.shape
    if m >= d:
        gram = X.T @ X / np.outer(scales, scales)
    else:
        scaled = X / scales
        gram = scaled @ scaled.T
    eigenvalues, vectors = np.linalg.eigh(gram / m)
    if eigenvalues[0] <= (1e-11 if m >= d else SMALL_EIGENVALUE) * eigenvalues[-1]:
        return None
    if count := np.sum(eigenvalues <= SMALL_EIGENVALUE * eigenvalues[-1]):
        # XᵀX has lost half the digits of its small eigenvalues, so compute those again from X.
        projected = X @ (vectors[:, :count] / scales[:, None])
        eigenvalues[:count], rotation = np.linalg.eigh(projected.T @ projected / m)
        vectors[:, :count] = vectors[:, :count] @ rotation
    singular, vectors = np.sqrt(eigenvalues[::-1]), vectors.T[::-1]
    basis = vectors if m >= d else (vectors / (singular[:, None] * np.sqrt(m))) @ scaled
    # Solve the normal equation, with one step of iterative refinement.
    targets = basis @ (y @ X / scales) / singular / m
    r = X @ (targets / singular @ basis / scales)
    r -= y
    targets -= basis @ (r @ X / scales) / singular / m
    return Decomposition(singular, basis, targets, float(r @ r) / (2 * m))


def _decompose_by_svd(X: np.ndarray, y: np.ndarray, scales: np.ndarray) -> Decomposition:
    m, d = X.shape
    # QR compresses [X y] to d + 1 rows, a block at a time, so that X is never copied whole.
    size = max(2048, 16 * d)
    blocks = (np.vstack([X[i : i + size].T, y[i : i + size]]).T for i in range(0, m, size))
    table = np.vstack([np.linalg.qr(block, mode="r") for block in blocks]) / np.sqrt(m)
    right, singular, left = np.linalg.svd((table[:, :d] / scales).T, full_matrices=False)
    targets = left @ table[:, d]
    r = table[:, d] - targets @ left
    return Decomposition(singular, right.T, targets, float(r @ r) / 2)


def estimate_rounding(X: np.ndarray) -> np.ndarray:
    """Estimate the absolute rounding error in each column of X, from how it was stored."""
    rows = X[:1000]
    with np.errstate(over="ignore"):
        single = rows.astype(np.float32)
    # Values that were rounded to float32 use its last bit. Exact ones, such as 1990.5, do not.
    was_float32 = np.all(single == rows, axis=0) & np.any(single.view(np.uint32) & 1, axis=0)
    mean, mean_square = X.mean(axis=0), np.einsum("ij,ij->j", X, X) / len(X)
    storage = np.where(was_float32, np.finfo(np.float32).eps, EPSILON) * np.sqrt(mean_square)
    # An earlier subtraction of a large offset may have cost four digits. In a centred column, the
    # remaining mean measures that loss too.
    std = np.sqrt(np.maximum(mean_square - mean**2, 0))
    cancellation = 1e4 * EPSILON * std + np.where(abs(mean) < 1e-6 * std, 100 * abs(mean), 0)
    return np.asarray(storage + cancellation)


def compute_graded_svd(A: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute the SVD of A, of full row rank, accurately even if its columns' scales vary widely.

    An SVD is accurate only relative to the largest singular value. So each pass accepts the values
    near the largest, and deflates them from the rows that remain.
    """
    left, singular, rows = np.eye(len(A)), np.empty(len(A)), A.copy()
    start = 0
    while start < len(A):
        rotation, singular[start:], _ = np.linalg.svd(rows[start:], full_matrices=False)
        left[:, start:] = left[:, start:] @ rotation
        rows[start:] = rotation.T @ rows[start:]
        end = start + int(np.sum(singular[start:] >= singular[start] / 100))
        rows[start:end] /= singular[start:end, None]
        for _ in range(2):  # the second projection removes the rounding of the first
            rows[end:] -= rows[end:] @ rows[:end].T @ rows[:end]
        start = end
    return left, singular, rows
