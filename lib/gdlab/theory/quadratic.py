"""The least-squares cost as a quadratic form: its minimum and its Hessian's eigendecomposition."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gdlab.theory.svd import compute_graded_svd, decompose, estimate_rounding

CONVERGENCE_TOLERANCE = 1e-3  # 0.1% of each parameter's least-squares value


class QuadraticCost:
    """The cost of validated X and y: J = min_cost + |hessian_root @ (theta - minimizer)|² / 2.

    Each row of `eigenvectors` has its eigenvalue in `curvatures`, largest first, and the
    minimizer's coordinate in `minimizer_coordinates`. Zero eigenvalues are left out.
    `get_rounding` returns each column's absolute rounding error, where X itself does not show it.
    """

    def __init__(
        self, X: np.ndarray, y: np.ndarray, get_rounding: Callable[[], np.ndarray] | None = None
    ) -> None:
        self.X, self.y = X, y
        # Dividing each column by its root mean square makes the rank independent of units.
        scales = np.sqrt(np.vecdot(X.T, X.T) / len(y))
        scales[scales == 0] = 1
        self.column_scales: np.ndarray = scales
        get_rounding = get_rounding or (lambda: estimate_rounding(X))
        singular, self._scaled_basis, targets, self.min_cost = decompose(X, y, scales, get_rounding)
        self._scaled_solution: np.ndarray = targets / singular @ self._scaled_basis / scales
        self._scaled_singular, self.rank = singular, len(singular)
        self.is_full_rank: bool = self.rank == X.shape[1]
        # Descent works in the columns' own units, where the eigenvectors differ.
        if np.ptp(scales) > 1e-12 * scales[0]:
            rotation, singular, self.eigenvectors = compute_graded_svd(self.hessian_root)
            targets = targets @ rotation
        else:
            singular, self.eigenvectors = singular * scales[0], self._scaled_basis
        self.curvatures: np.ndarray = singular**2
        if self.is_full_rank:
            self.minimizer: np.ndarray = self._scaled_solution
            self.minimizer_coordinates: np.ndarray = self.eigenvectors @ self.minimizer
        else:  # the minimum-norm solution
            self.minimizer_coordinates = targets / singular
            self.minimizer = self.minimizer_coordinates @ self.eigenvectors

    @cached_property
    def hessian_root(self) -> np.ndarray:
        return np.asarray(self._scaled_singular[:, None] * self._scaled_basis * self.column_scales)

    @property
    def max_stable_lr(self) -> float:
        """The rate at which the error along the first eigenvector stops shrinking."""
        return float(2 / self.curvatures[0]) if self.rank else np.inf

    @property
    def condition_number(self) -> float:
        """The largest curvature over the smallest one above zero."""
        return float(self.curvatures[0] / self.curvatures[-1]) if self.rank else 1.0

    @property
    def best_lr(self) -> float:
        """The rate at which the slowest component of the error shrinks fastest."""
        # The floor stops rounding from giving max_stable_lr itself.
        margin = max(1 / self.condition_number, 1e-12)
        return self.max_stable_lr / (1 + margin) if self.rank else 1.0

    def compute_errors(self, thetas: np.ndarray) -> np.ndarray:
        """Return theta - minimizer along each eigenvector."""
        return np.asarray(thetas @ self.eigenvectors.T - self.minimizer_coordinates)

    def compute_costs(self, thetas: np.ndarray) -> np.ndarray:
        costs: np.ndarray = self.min_cost + self.compute_errors(thetas) ** 2 @ self.curvatures / 2
        return costs

    def compute_gradients(self, thetas: np.ndarray) -> np.ndarray:
        return np.asarray(self.compute_errors(thetas) * self.curvatures @ self.eigenvectors)

    def compute_relative_errors(self, offsets: np.ndarray) -> np.ndarray:
        """Return each parameter's relative error from theta - minimizer, less the null space."""
        scales, basis = self.column_scales, self._scaled_basis
        if not self.is_full_rank:
            offsets = offsets * scales @ basis.T @ basis / scales
        # A zero has no relative error, so compare its effect with the standard deviation of y.
        references = np.where(self.is_zero, self._target_scale / scales, self._scaled_solution)
        return np.asarray(abs(offsets) / abs(references))

    @cached_property
    def _target_scale(self) -> float:
        return float(self.y.std() if np.ptp(self.y) else abs(self.y[0])) or 1.0

    @cached_property
    def is_zero(self) -> np.ndarray:
        """A mask of the minimizer's entries that are zero but for rounding."""
        tolerance = max(1e-10 * self._target_scale, 1e-13 * abs(self.y).max())
        return np.asarray(abs(self._scaled_solution) * self.column_scales <= tolerance)
