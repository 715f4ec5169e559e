"""Standardise features, and convert parameters back to the original units."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from gd_validation import Arguments, check_array, get_column_names, validate_with

__all__ = ["CONSTANT_TOLERANCE", "original_units", "standardize"]

# A column whose spread is below this fraction of its mean varies only by rounding.
CONSTANT_TOLERANCE = 8 * float(np.finfo(float).eps)


def _check_tables(arguments: Arguments) -> None:
    """Replace both tables with 64-bit floats that have the same columns in the same order."""
    remedy = "Give one column for each feature."
    X_train, X_test = arguments["X_train"], arguments["X_test"]
    train = _remove_rounding_noise(check_array("X_train", X_train, (0, 1, 2), remedy))
    is_empty = 0 in getattr(X_test, "shape", ())  # there may be no test rows
    test = np.empty(X_test.shape) if is_empty else check_array("X_test", X_test, (0, 1, 2), remedy)
    # A flat X_test is a column if there is one feature, and otherwise a single row.
    feature_count = train.shape[1] if train.ndim == 2 else 1
    is_row = test.ndim == 1 and feature_count > 1
    train_names = get_column_names(X_train)
    test_names = _get_labels(X_test) if is_row else get_column_names(X_test)
    if train_names and test_names:
        test = test[..., _match_names("X_test", test_names, "X_train", train_names)]
    test_count = test.shape[-1] if test.ndim == 2 or is_row else 1
    if test_count != feature_count:
        raise ValueError(
            f"X_train has {feature_count} column(s) but X_test has {test_count}. Select the same "
            "features for both."
        )
    # pandas inputs keep their labels, unless pandas would align them with labels that X_test lacks.
    if hasattr(X_test, "iloc"):
        is_reordered = train_names and test_names and test_names != train_names
        test = _copy_labels(X_test[train_names] if is_reordered else X_test, test)
    if hasattr(X_train, "iloc") and (not train_names or test_names and hasattr(test, "iloc")):
        train = _copy_labels(X_train, train)
    arguments.update(X_train=train, X_test=test)


def _get_labels(row: Any) -> list[Hashable]:
    """Return the feature names of one row: a frame, or a pandas series."""
    return get_column_names(row) or (list(row.index) if hasattr(row, "iloc") else [])


def _copy_labels(source: Any, values: np.ndarray) -> Any:
    """Return `values` with the type and labels of the pandas object `source`."""
    if source.ndim == 1:
        return type(source)(values, source.index, name=source.name)
    return type(source)(values, source.index, source.columns)


def _match_names(
    name: str, labels: list[Hashable], reference_name: str, reference: list[Hashable]
) -> list[int]:
    """Return the index in `labels` of each label in `reference`."""
    if labels == reference:
        return list(range(len(labels)))
    indices = {label: index for index, label in enumerate(labels)}
    if set(labels) != set(reference) or not len(indices) == len(labels) == len(reference):
        raise ValueError(
            f"{reference_name} has the features {reference[:10]} but {name} has {labels[:10]}. "
            "Select the same features for both, as in table[features]."
        )
    return [indices[label] for label in reference]


def _remove_rounding_noise(table: np.ndarray) -> np.ndarray:
    """Make a column such as 0.3, 0.1 + 0.2 constant, so that its last digit is not magnified."""
    rows = np.atleast_1d(table)
    is_constant = np.ptp(rows, axis=0) <= 2 * CONSTANT_TOLERANCE * abs(rows[0])
    return np.where(is_constant, rows[0], table) if is_constant.any() else table


def _check_conversion(arguments: Arguments) -> None:
    """Replace theta, mean and spread with flat arrays whose features are in the same order."""
    theta = check_array("theta", arguments["theta"], (1,), "It must be flat: use np.ravel(theta).")
    mean_names, spread_names = _get_labels(arguments["mean"]), _get_labels(arguments["spread"])
    for name in ("mean", "spread"):
        values = check_array(name, arguments[name], (0, 1, 2), "Give one for each feature.")
        if len(theta) != 1 + values.size and (values.ndim or len(theta) == 1):
            raise ValueError(
                f"theta has length {len(theta)}, but {name} is for {values.size} feature(s). "
                "theta needs the intercept, then one slope for each feature."
            )
        arguments[name] = values.ravel()
    spread = arguments["spread"]
    if mean_names and spread_names:
        spread = spread[_match_names("spread", spread_names, "mean", mean_names)]
    # standardize divides a constant column by 1, and its slope then has no effect.
    is_constant = abs(spread) <= CONSTANT_TOLERANCE * abs(arguments["mean"])
    arguments.update(theta=theta, spread=np.where(is_constant, 1, spread))


@validate_with(_check_tables)
def standardize(X_train: np.ndarray, X_test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return z = (x − mean) / spread for both tables, with the statistics of the training rows.

    X_train is (m, n), and X_test is (k, n) or one row. The spread is the population standard
    deviation, in 64-bit floats. A column that is constant, or varies only by rounding, is centred
    but not divided. Two data frames are matched by column name and come back in X_train's order:
    pandas as frames, polars and pyarrow as arrays. Missing values, dates, text and unmatched
    columns raise ValueError.
    """
    mean, spread = np.mean(X_train, axis=0), np.std(X_train, axis=0)
    spread = np.where(np.ptp(X_train, axis=0) == 0, 1, spread)  # a constant column has none
    return (X_train - mean) / spread, (X_test - mean) / spread


@validate_with(_check_conversion)
def original_units(
    theta: np.ndarray, mean: np.ndarray | float, spread: np.ndarray | float
) -> np.ndarray:
    """Return the theta that predicts from x what `theta` predicts from z = (x − mean) / spread.

    `theta` and the result are (n + 1,), intercept first. `mean` and `spread` are (n,) or scalars;
    other lengths raise ValueError. A spread of 0 counts as 1, as in `standardize`.
    """
    slopes = theta[1:] / spread
    intercept = theta[0] - np.sum(slopes * mean)
    return np.append(intercept, slopes)
