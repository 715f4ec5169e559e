"""Convert the values that a loop holds to this course's X, y and theta."""

from collections.abc import Sized
from dataclasses import dataclass

import numpy as np

from gd_validation import check_array, check_row_order
from gdlab.theory import find_feature_columns, find_intercept_column

USAGE = (
    "Call it as watcher(slope=w, intercept=b), as watcher(theta) with the intercept first, or as "
    "watcher(model)."
)


def detach_tensor(value: object) -> object:
    """Return a PyTorch tensor as a list, since numpy refuses one that requires a gradient."""
    return value.tolist() if hasattr(value, "requires_grad") and hasattr(value, "tolist") else value


def read_data(x: object, y: object) -> tuple[np.ndarray, np.ndarray]:
    """Return copies of `x` as a matrix and of `y` as a flat array, with a row for each example."""
    check_row_order(x, y)
    if hasattr(x, "toarray"):  # a SciPy sparse matrix
        x = x.toarray()
    features = check_array("x", detach_tensor(x), (1, 2), "Give a flat x or a table.")
    targets = check_array("y", detach_tensor(y), (1, 2), "Give a flat y or a column.")
    if np.squeeze(targets).ndim > 1:
        raise ValueError(
            f"y has shape {targets.shape}, but there must be one value for each example."
        )
    table = features.reshape(len(features), -1)
    if len(table) != targets.size and table.shape[1] == targets.size:  # an example in each column
        table = table.T
    if len(table) != targets.size:
        raise ValueError(
            f"x has {len(table)} rows but y has {targets.size}. Take the same rows for both."
        )
    return table.copy(), targets.flatten()


def has_row_labels(values: object) -> bool:
    """Return True for a pandas object whose index is not the rows' positions."""
    index = getattr(values, "index", None)
    return isinstance(index, Sized) and not np.array_equal(np.asarray(index), range(len(index)))


def flatten_numbers(value: object, name: str = "The parameters") -> list[float]:
    """Return the numbers in a float, array, tensor or pandas object, or in a list of those."""
    if isinstance(value, float):
        return [value]
    if isinstance(value, list | tuple):
        return [number for part in value for number in flatten_numbers(part, name)]
    if value is not None and not isinstance(value, str):
        try:
            numbers: list[float] = np.asarray(detach_tensor(value), dtype=float).ravel().tolist()
        except OverflowError:  # a Python integer has no limit
            return [np.inf]
        except TypeError, ValueError:
            pass
        else:
            return numbers
    raise ValueError(f"{name} must be numbers, not {type(value).__name__}. {USAGE}")


def explain_slope_count(slope_count: int, row_count: int) -> str:
    """Return the likely reason why a loop has `slope_count` slopes."""
    if slope_count == row_count:
        return (
            "A slope for each row means that x is outside the sum: the gradient is "
            "mean(x * residual), not x * mean(residual)."
        )
    return "If your update changed a parameter's shape, check for a column that meets a flat array."


@dataclass(frozen=True)
class ColumnLayout:
    """X is the `columns` of the caller's table, after a column of ones if `adds_ones`."""

    width: int  # of the caller's table
    columns: list[int]
    adds_ones: bool

    def build_matrix(self, table: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones((len(table), int(self.adds_ones))), table[:, self.columns]])

    def read_batch(self, batch: object) -> tuple[np.ndarray, np.ndarray]:
        """Return X and y for `batch`, a pair (x_batch, y_batch) or a single row."""
        if not (isinstance(batch, tuple | list) and len(batch) == 2):
            raise ValueError("batch must be a pair: use batch=(x_batch, y_batch).")
        x = batch[0].toarray() if hasattr(batch[0], "toarray") else batch[0]
        values, y = (np.array(flatten_numbers(part, "batch")) for part in (x, batch[1]))
        if y.size and values.size == y.size * self.width:
            is_transposed = np.shape(x) == (self.width, y.size) and self.width != y.size
            return self.build_matrix(
                values.reshape(y.size, -1, order="F" if is_transposed else "C")
            ), y
        if y.size and values.size == y.size * (len(self.columns) + self.adds_ones):
            return values.reshape(y.size, -1), y  # it already has its column of ones
        raise ValueError(
            f"batch has {values.size} x value(s) for {y.size} y value(s), but x has {self.width} "
            "column(s). Give the same rows of x and of y."
        )


def choose_layout(table: np.ndarray, parameter_count: int, has_intercept: bool) -> ColumnLayout:
    """Return the layout for `parameter_count` parameters, whose first may be a named intercept."""
    width, features = table.shape[1], list(find_feature_columns(table))
    if parameter_count == width + 1 or (parameter_count == width and not has_intercept):
        return ColumnLayout(width, list(range(width)), parameter_count > width)
    has_ones = width > 1 and find_intercept_column(table) is not None
    if has_ones and parameter_count == len(features) + has_intercept:
        return ColumnLayout(width, features, has_intercept)
    count = parameter_count - has_intercept
    raise ValueError(
        f"x has {width} column(s), but there are {count:,} "
        f"{'slope' if has_intercept else 'parameter'}(s). "
        f"{explain_slope_count(count, len(table))} {USAGE}"
    )
