"""Gradient descent as a scikit-learn regressor."""

import math
import warnings
from dataclasses import replace
from functools import cached_property
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import validation

import gd
from gd_validation import check_array, check_count, check_rate, check_row_order, check_target
from gdlab.diagnosis import diagnose
from gdlab.scaling import CONSTANT_TOLERANCE
from gdlab.theory import ClosedFormDescent, QuadraticCost, compute_log_factors, estimate_rounding

__all__ = ["LinearRegressionGD"]

MAX_RECORDED_STEPS = 10_000
MAX_RECORDED_VALUES = 500_000
BLOCK_ROW_COUNT = 2048
NEGLIGIBLE_ERROR = 2.0**-56  # as a fraction of the first error. It is below rounding


class LinearRegressionGD(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Least squares by gradient descent, with nothing to tune.

    By default it standardises the features, and takes the best rate and enough steps for the error
    to fall below rounding. It reaches the last step by formula, as `theory.leap` does, without
    taking the steps. The result is as accurate as an SVD solve on standardised columns.

    A constant column gets a coefficient of 0. Columns that repeat others but for rounding, such as
    one temperature in °C and in kelvin, or more columns than rows, give a warning and the
    minimum-norm solution on the standardised columns.

    Args:
        lr: The learning rate, or "auto" for the fastest.
        n_iter: The number of steps, or "auto". If it leaves the run unfinished, `fit` gives a
            ConvergenceWarning.
        standardize: Whether to descend on standardised columns.
        fit_intercept: Whether to fit an intercept. If not, columns are scaled but not centred.

    Attributes:
        coef_: The slopes, of shape (n,), in the original units.
        intercept_: The intercept, in the original units.
        lr_: The rate used.
        n_iter_: The number of steps used, which can exceed 10²⁰.
    """

    def __init__(
        self,
        lr: float | Literal["auto"] = "auto",
        n_iter: int | Literal["auto"] = "auto",
        standardize: bool = True,
        fit_intercept: bool = True,
    ) -> None:
        self.lr = lr
        self.n_iter = n_iter
        self.standardize = standardize
        self.fit_intercept = fit_intercept

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit to X of shape (m, n) and one target y of shape (m,), and return the estimator.

        X is a dense array or a pandas, polars or pyarrow frame. There are no sample weights.

        Raises:
            ValueError: The data has missing values, dates or text; X and y have the same pandas
                labels in different orders; or `lr` is at or above the largest stable rate.
        """
        check_row_order(X, y)
        features = _check_features(X)
        validation.validate_data(self, X, y, skip_check_array=True)  # records feature names
        target = check_target(features, y, allow_column=True)
        if np.asarray(y).ndim == 2:
            validation.column_or_1d(y, warn=True)
        matrix, mean, spread = self._build_matrix(features)

        def get_rounding() -> np.ndarray:  # centring keeps the rounding that came with the mean
            rounding = estimate_rounding(features) / spread
            return np.append(0, rounding) if self.fit_intercept else rounding

        # With centred columns, y's mean affects only the intercept. Subtracting it keeps a large
        # mean from rounding away the slopes' last digits.
        offset = np.zeros(matrix.shape[1])
        offset[0] = target.mean() if self.standardize and self.fit_intercept else 0
        quadratic = QuadraticCost(matrix, target - offset[0], get_rounding)
        self.lr_, self.n_iter_ = self._resolve_settings(quadratic)
        self._quadratic, self._target, self._offset = quadratic, target.copy(), offset
        for name in ("run_", "cost_"):  # cached from an earlier fit
            self.__dict__.pop(name, None)

        # After the automatic number of steps, theta is the minimizer to within rounding.
        theta = quadratic.minimizer + offset if self.n_iter == "auto" else self.run_.theta
        self.coef_ = theta[-len(spread) :] / spread + 0.0  # adding zero turns -0 into 0
        self.intercept_ = float(theta[0] - self.coef_ @ mean) if self.fit_intercept else 0.0

        if self.n_iter != "auto" and (verdict := diagnose(self.run_)).status != "converged":
            warnings.warn(str(verdict), ConvergenceWarning, stacklevel=2)
        if quadratic.rank < matrix.shape[1] - np.isinf(spread).sum():
            warnings.warn(
                "The answer is not unique: some columns are linear combinations of others, or "
                "there are more columns than rows. This is the minimum-norm solution on the "
                "columns that descent used. Drop columns or add rows for a unique answer.",
                stacklevel=2,
            )
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return predictions of shape (k,) for X of shape (k, n), checked as in `fit`."""
        validation.check_is_fitted(self, "coef_")
        features = _check_features(X)
        validation.validate_data(self, X, skip_check_array=True, reset=False)
        return np.asarray(features @ self.coef_ + self.intercept_)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R² of the predictions for X against y, checked as in `fit`."""
        check_row_order(X, y)
        target = check_array("y", y, (1, 2), "Give one value for each row.")
        return float(super().score(X, target, sample_weight))

    @cached_property
    def run_(self) -> gd.Run:
        """The descent on the standardised columns, for the plots and `diagnose`.

        It holds the training data, so a pickled or copied model leaves it out.
        """
        validation.check_is_fitted(self, "n_iter_")
        if "_quadratic" not in vars(self):
            raise AttributeError(
                "A saved or copied model has no run_, because that holds the training data. "
                "Fit it again to get one."
            )
        max_count = min(MAX_RECORDED_STEPS, max(10, MAX_RECORDED_VALUES // len(self._offset)))
        every = 1
        while self.n_iter_ > max_count * every:
            every *= 10
        # Descent from zero on y takes the same steps as descent from -offset on y - mean.
        descent = ClosedFormDescent(self._quadratic, self.lr_, -self._offset)
        run = descent.compute_run(self.n_iter_, every)
        return replace(run, y=self._target, thetas=run.thetas + self._offset)

    @cached_property
    def cost_(self) -> np.ndarray:
        """The cost at each of `run_.steps`: at most 10,001, or fewer past 50 parameters."""
        return self.run_.costs

    def __getstate__(self) -> dict[str, object]:
        """Leave out the training data, which the recipient of a saved model should not get."""
        state = super().__getstate__() | ({"cost_": self.cost_} if hasattr(self, "coef_") else {})
        return {name: state[name] for name in state.keys() - {"run_", "_quadratic", "_target"}}

    def _build_matrix(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the matrix to descend on, with each feature's mean and spread. Copy only once."""
        m, n = features.shape
        matrix = np.empty((m, n + 1 if self.fit_intercept else n), order="F")
        matrix[:, :-n] = 1
        columns, mean = matrix[:, -n:], np.zeros(n)
        for start in range(0, m, BLOCK_ROW_COUNT):  # transposing is fastest in blocks
            columns[start : start + BLOCK_ROW_COUNT] = features[start : start + BLOCK_ROW_COUNT]
        if not self.standardize:
            return matrix, mean, np.ones(n)
        if self.fit_intercept:
            mean = columns.mean(axis=0)
            columns -= mean
        spread = np.sqrt(np.vecdot(columns.T, columns.T) / m)
        spread[spread <= CONSTANT_TOLERANCE * abs(mean)] = np.inf  # so a constant column becomes 0
        columns /= spread
        return matrix, mean, spread

    def _resolve_settings(self, quadratic: QuadraticCost) -> tuple[float, int]:
        """Return the checked rate and step count, with "auto" replaced."""
        lr = check_rate(quadratic.best_lr if self.lr == "auto" else self.lr)
        if lr >= quadratic.max_stable_lr:
            raise ValueError(
                f"lr={lr:g} diverges: the largest stable rate for this data is "
                f'{quadratic.max_stable_lr:.4g}. Use a lower rate, or lr="auto".'
            )
        if self.n_iter != "auto":
            return lr, check_count("n_iter", self.n_iter, 0)
        slowest = compute_log_factors(lr * quadratic.curvatures).max(initial=-np.inf)
        return lr, max(1, math.ceil(math.log(NEGLIGIBLE_ERROR) / slowest))


def _check_features(X: ArrayLike) -> np.ndarray:
    """Return X as floats. For a wrong shape or type, raise scikit-learn's standard error."""
    try:
        return check_array("X", X, (2,), "Give one row for each example.", order="K")
    except ValueError:
        if not hasattr(X, "columns"):  # for a frame, ours names the column
            validation.check_array(X, ensure_all_finite=False)
        raise
