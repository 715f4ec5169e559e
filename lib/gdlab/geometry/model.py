"""A model's predictions as a curve against one variable."""

from collections.abc import Iterable
from itertools import product, repeat

import numpy as np
from numpy.typing import ArrayLike

from gd_validation import check_array
from gdlab.geometry.axes import Limits, compute_limits
from gdlab.geometry.basis_functions import (
    FLOAT32_TOLERANCE,
    FLOAT64_TOLERANCE,
    BasisFitter,
    is_close,
)
from gdlab.geometry.sampling import sample_indices
from gdlab.theory import find_feature_columns, format_symbol

type Names = str | float | Iterable[object] | None  # one label, or one for each feature

MAX_FITTED_COLUMNS = 100  # with more, fitting stops at the first that is not a function of x


def _list_names(names: Names) -> list[str]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [str(names)]
    return [str(name) for name in names]


def get_feature_names(names: Names, feature_count: int) -> list[str]:
    """Return `names` as one string for each feature; by default x, or x₁, x₂..."""
    if names is None:
        indexed = [format_symbol("x", j + 1) for j in range(feature_count)]
        return ["x"] if feature_count == 1 else indexed
    if len(labels := _list_names(names)) != feature_count:
        raise ValueError(
            f"names has {len(labels)} entries. Give one name for each of the "
            f"{feature_count} feature(s)."
        )
    return labels


class ModelCurve:
    """The data against one variable `x`, and any theta's predictions along a `grid` of it.

    The variable is the given `x`, or else the column of `feature`. Columns that are functions of
    it follow it. The others, `held_columns`, are held at their means. `design` is X at `grid`.
    """

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        names: Names = None,
        target: object = "y",
        x: ArrayLike | None = None,
        feature: int | None = None,
    ) -> None:
        self.X, self.y, self.target = X, y, str(target)
        columns = find_feature_columns(X)
        if feature is not None and feature not in range(max(len(columns), 1)):
            raise ValueError(f"feature={feature}, but it counts from 0 and X has {len(columns)}.")
        if x is not None:
            self.x = check_array("x", x, (1, 2), "Give one column of values.").ravel()
            if len(self.x) != len(y):
                raise ValueError(f"x has {len(self.x)} values but there are {len(y)} rows.")
        elif columns:
            feature = _find_first_power(X[:, columns]) if feature is None else feature
            self.x = X[:, columns[feature]]
        else:
            self.x = np.arange(len(y), dtype=float)
        self.held_columns: list[int] = []
        end_rows = [self.x.argmin(), self.x.argmax()]
        self.grid, self.design = self.x[end_rows], X[end_rows]
        if len(columns) > 1 or (columns and x is not None):
            self._fit_columns(columns, columns[feature or 0])
        self.is_straight = len(self.grid) == 2
        self.noun = "line" if self.is_straight else "curve"
        self.feature_names, self.x_label = self._resolve_names(names, len(columns), feature or 0)
        self.x_limits = compute_limits(self.x)

    def _fit_columns(self, columns: list[int], x_column: int) -> None:
        fitter = BasisFitter(self.x, self.X[:, columns[:MAX_FITTED_COLUMNS]])
        values = self.X[:, x_column]
        functions = {x_column: fitter.fit(values) or fitter.fit_monotonic(values)}
        if functions[x_column] is None or fitter.is_reversed(values):
            raise ValueError(
                f"Column {x_column} of X is not a function of the x= that you gave, as far as "
                "these rows show. Give the values that X was made from, in the same row order: do "
                "not sort or shuffle them. If x is another feature of X, say which with feature=."
            )
        for j in columns:
            functions[j] = functions.get(j) or fitter.fit(self.X[:, j])
            if functions[j] is None and len(columns) > MAX_FITTED_COLUMNS:
                break
        regular_grid = np.linspace(self.x.min(), self.x.max(), 200)
        grid = np.union1d(regular_grid, fitter.x[sample_indices(len(fitter.x), 600)])
        design = np.tile(self.X.mean(axis=0), (len(grid), 1))
        for j, function in functions.items():
            if function:
                design[:, j] = function(grid)
        self.held_columns = [j for j in columns if not functions.get(j)]
        lines = (np.interp(grid, self.grid, column[[0, -1]]) for column in design.T)
        is_straight = all(map(is_close, lines, design.T, repeat(1e-6)))
        self.grid, self.design = (self.grid, design[[0, -1]]) if is_straight else (grid, design)

    def _resolve_names(self, names: Names, count: int, feature: int) -> tuple[list[str], str]:
        """Return the features' names and the axis label. A curve's features may share one name."""
        given = None if names is None else _list_names(names)
        if self.held_columns:
            feature_names = get_feature_names(given, count)
            return feature_names, f"{feature_names[feature]} (other features at their means)"
        if given is None:
            return get_feature_names(None, count), "x" if count else "row"
        if len(given) == 1 and count != 1:
            return get_feature_names(None, count), given[0]
        return get_feature_names(given, count), given[feature]

    def predict(self, thetas: np.ndarray) -> np.ndarray:
        """Return the predictions along `grid`, for one theta or for each row of `thetas`."""
        return np.asarray(thetas @ self.design.T)

    def compute_y_limits(self, thetas: np.ndarray, max_margin: float = 1.0) -> Limits:
        """Return limits for y, and for the curves of `thetas` within `max_margin` ranges of it."""
        low, high = compute_limits(self.y, margin=max_margin)
        curves = self.predict(np.atleast_2d(thetas))
        visible = curves[(curves.max(axis=1) >= low) & (curves.min(axis=1) <= high)]
        return compute_limits(self.y, np.clip(visible, low, high))

    def compare_to_limits(self, thetas: np.ndarray, y_limits: Limits) -> np.ndarray:
        """Return for each theta 1 if its whole curve is above `y_limits`, -1 if below, else 0."""
        (low, high), rows = y_limits, np.atleast_2d(thetas)
        left_ends = rows @ self.design[0]
        sides: np.ndarray = (left_ends > high).astype(int) - (left_ends < low)
        outside = np.flatnonzero(sides)
        for chunk in np.array_split(outside, 1 + len(outside) // 5000):  # there may be millions
            curves = self.predict(rows[chunk])
            sides[chunk] *= (curves.min(axis=1) > high) | (curves.max(axis=1) < low)
        return sides.reshape(thetas.shape[:-1])


def _find_first_power(features: np.ndarray) -> int:
    """Return the index of the feature that the others are powers of, or else 0."""
    count = features.shape[1]
    if not 1 < count <= MAX_FITTED_COLUMNS:
        return 0
    sample = features[sample_indices(len(features), 200)]
    candidates = sorted({0, 1, count - 1})  # np.vander puts it last
    for tolerance, j in product([FLOAT64_TOLERANCE, FLOAT32_TOLERANCE], candidates):
        if BasisFitter(sample[:, j], sample).is_polynomial_basis(tolerance):
            return int(j)
    return 0
