"""Input checks for `gd` and `gdlab`, and the decorators that apply them.

Each check returns its value in the form that the mathematics expects, or raises a ValueError that
names the cause and the remedy.
"""

import functools
import inspect
import math
import weakref
from annotationlib import Format
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, Literal, TypeIs

import numpy as np

OVERFLOW_THRESHOLD = 1e300  # a little below the largest float
MAX_STEPS = 10_000_000
NUMERIC_DTYPES = ("bool", "double", "float", "int", "uint")  # in pandas, polars and pyarrow

type Arguments = dict[str, Any]  # the arguments of one call, by parameter name


def is_number(value: object) -> TypeIs[int | float | np.integer | np.floating]:
    """Return True for a real Python or numpy scalar."""
    return isinstance(value, int | float | np.integer | np.floating)


def check_rate(lr: object) -> float:
    """Return the learning rate as a positive, finite float."""
    if not (is_number(lr) and 0 < lr < np.inf):
        raise ValueError(f"The learning rate lr must be a positive number like 0.1, not {lr!r}.")
    return float(lr)


def check_count(name: str, value: object, minimum: int = 1, maximum: int | None = None) -> int:
    """Return `value` as an int from `minimum` to `maximum`."""
    upper = OVERFLOW_THRESHOLD if maximum is None else maximum
    if not (is_number(value) and minimum <= value <= upper and value % 1 == 0):
        bounds = f"that is {minimum} or more" if maximum is None else f"from {minimum} to {upper:,}"
        raise ValueError(f"{name} is {value!r}. Give a whole number {bounds}.")
    return int(value)


def check_run[T](run: T) -> T:
    """Return `run` if it has the fields of a `gd.Run`."""
    if not all(hasattr(run, field) for field in ("X", "y", "steps", "thetas", "costs")):
        raise ValueError(
            f"Expected a Run, not {type(run).__name__}. Pass what gd.descend returns, or make "
            "one from your own loop with gd.record(X, y, thetas)."
        )
    return run


def get_column_names(table: Any) -> list[Hashable]:
    """Return the column names of a pandas, polars or pyarrow frame, and [] for anything else."""
    if hasattr(type(table), "column_names"):  # pyarrow
        return list(table.column_names)
    return list(table.columns) if hasattr(type(table), "columns") else []


def _check_not_missing(name: str, values: Any, array: np.ndarray) -> None:
    """Reject the missing values that would convert to ordinary numbers: masked entries and NaT."""
    if isinstance(values, list | tuple) and any(map(np.ma.is_masked, values)):
        missing = np.array([np.ma.is_masked(row) for row in values])
    elif np.ma.isMaskedArray(values):
        missing = np.ma.getmaskarray(values)
    elif array.dtype.kind not in "mMO":
        return
    elif hasattr(values, "isna"):  # pandas
        missing = np.asarray(values.isna())
    else:  # NaT is not equal to itself
        missing = array != array
    if np.any(missing):
        row = np.argwhere(np.atleast_1d(missing))[0, 0]
        raise ValueError(
            f"{name} has a missing value (NaN, NaT or masked) in row {row}, counting from 0. "
            "Fill it in, or drop that row from both x and y."
        )


def _convert_array(name: str, values: Any) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} must be numbers, in rows of equal length.") from None
    with suppress(TypeError):  # pandas.NA cannot be compared, and its conversion fails below
        _check_not_missing(name, values, array)
    remedy = "Convert dates to years or days, and text to 0/1 columns."
    # A series of dates has a unit that its library chose, so its numbers mean nothing.
    if array.dtype.kind == "c" or (array.dtype.kind in "mM" and hasattr(values, "to_numpy")):
        raise ValueError(f"{name} must be numbers, not {array.dtype}. {remedy}")
    try:
        return np.asarray(array, dtype=float)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must be numbers: {error}. {remedy}") from None


def _convert_frame(name: str, frame: Any) -> np.ndarray:
    """Convert a frame of numbers at once, and any other by column, so that an error names it."""
    dtypes = set(frame.schema.types if hasattr(type(frame), "column_names") else frame.dtypes)
    if all(str(dtype).lower().startswith(NUMERIC_DTYPES) for dtype in dtypes):
        with suppress(TypeError, ValueError):
            if not np.isnan(array := np.asarray(frame, dtype=float)).any():
                return array
    columns = []
    for index, label in enumerate(get_column_names(frame)):
        column = frame.iloc[:, index] if hasattr(frame, "iloc") else frame[label]
        columns.append(check_array(f"{name}'s column {label!r}", column, (1,), "Flatten it."))
    return np.transpose(columns)


def check_array(
    name: str, values: Any, ndims: tuple[int, ...], remedy: str, order: Literal["F", "K"] = "F"
) -> np.ndarray:
    """Return a non-empty array of finite floats. `remedy` is shown if ndim is not in `ndims`."""
    convert = _convert_frame if get_column_names(values) else _convert_array
    array = np.asarray(convert(name, values), order=order)
    if array.size == 0:
        raise ValueError(f"{name} has no rows or no columns. Check the code that selected them.")
    if array.ndim not in ndims:
        raise ValueError(f"{name} has the wrong shape, {array.shape}. {remedy}")
    flat = array.ravel(order="K")
    with np.errstate(all="ignore"):
        is_finite = flat.dot(flat) < OVERFLOW_THRESHOLD
    if not is_finite:
        array = np.atleast_1d(array)
        index = np.unravel_index(np.argmax(abs(array)), array.shape)
        cause = "NaN (a missing value)" if np.isnan(array[index]) else "infinity or a huge number"
        raise ValueError(f"{name} has {cause} in row {index[0]}, counting from 0. Fix or drop it.")
    return array


def check_matrix(X: object) -> np.ndarray:
    """Return X with shape (m, d)."""
    return check_array("X", X, (2,), "It must be a table, not flat: use X = gd.add_intercept(x).")


def check_target(X: np.ndarray, y: object, allow_column: bool) -> np.ndarray:
    """Return y with one entry for each row of X. `allow_column` accepts y as (m, 1)."""
    y = check_array("y", y, (1, 2), "Give one value for each row.")
    if y.ndim == 2 and not (allow_column and y.size == len(X)):
        raise ValueError(
            f"y has the wrong shape, {y.shape}. It must be flat, not a column: use np.ravel(y)."
        )
    if len(X) != y.size:
        raise ValueError(f"X has {len(X)} rows but y has {len(y)}. Take the same rows for both.")
    return y.ravel()


def check_data(X: object, y: object, allow_column: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Return X with shape (m, d) and y with shape (m,). `allow_column` accepts y as (m, 1)."""
    check_row_order(X, y)
    X = check_matrix(X)
    return X, check_target(X, y, allow_column)


def check_theta(X: np.ndarray, theta: object) -> np.ndarray:
    """Return theta with one entry for each column of X."""
    theta = check_array("theta", theta, (1,), "It must be flat, not a column: use np.ravel(theta).")
    if len(theta) != X.shape[1]:
        raise ValueError(
            f"theta has length {len(theta)} but X has {X.shape[1]} column(s). Give one entry for "
            "each column; if X lacks its column of ones, use X = gd.add_intercept(x)."
        )
    return theta


def _check_thetas(X: np.ndarray, thetas: Any) -> np.ndarray:
    """Return a row for each theta, whether that was flat, a column or a pair such as (b, array)."""
    try:
        try:
            table = np.array(thetas, dtype=float)
        except ValueError:  # the parts of a pair differ in length
            table = np.array([np.concatenate(theta, axis=None) for theta in thetas], dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"thetas must be numbers, as many at every step: {error}") from None
    if table.ndim == 0 or table.size == 0 or table.size != len(table) * X.shape[1]:
        raise ValueError(
            f"thetas has shape {table.shape} and X has {X.shape[1]} column(s). Give a list of "
            "thetas, each with one entry per column; if X lacks its column of ones, use "
            "X = gd.add_intercept(x)."
        )
    table = table.reshape(len(table), -1)
    check_theta(X, table[0])
    return table


def _check_steps(steps: object, theta_count: int) -> np.ndarray:
    """Return one increasing step number for each theta."""
    remedy = "List the step at which each theta was kept, such as range(0, 1001, 100)."
    steps = check_array("steps", steps, (1,), remedy)
    if len(steps) != theta_count:
        raise ValueError(f"There are {len(steps):,} steps for {theta_count:,} thetas. {remedy}")
    if steps[0] < 0 or steps[-1] > 2**53 or np.any(np.diff(steps) <= 0) or np.any(steps % 1):
        raise ValueError(f"steps must be whole numbers that rise, from 0 or later. {remedy}")
    return steps.astype(np.int64)


# An array cannot hold a pandas index, so each X's is stored by id until X is freed.
_ROW_LABELS: dict[int, Any] = {}


def _get_row_labels(values: Any) -> Any:
    return values.index if hasattr(values, "iloc") else _ROW_LABELS.get(id(values))


def check_row_order(x: object, y: object) -> None:
    """Reject x and y that have the same pandas row labels in different orders."""
    x_labels, y_labels = _get_row_labels(x), _get_row_labels(y)
    if x_labels is None or y_labels is None or x_labels.equals(y_labels):
        return
    if len(x_labels) == len(y_labels) and set(x_labels) == set(y_labels):
        raise ValueError(
            "x and y have the same pandas row labels in different orders, as if only one was "
            "sorted or shuffled, so it is not clear which rows belong together. To pair them by "
            "label, use y.loc[x.index]. To pair them by position, use y.to_numpy()."
        )


_is_validated = ContextVar("is_validated", default=False)


@contextmanager
def skip_validation() -> Iterator[None]:
    """Call decorated functions without their checks, and without numpy's overflow warnings."""
    with _is_validated.set(True), np.errstate(all="ignore"):  # a diverging run is not an error
        yield


def validate_with[**P, R](
    check: Callable[[Arguments], None],
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a decorator that lets `check` replace the arguments. Nested calls are not checked."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
        defaults = {name: parameter.default for name, parameter in signature.parameters.items()}

        @functools.wraps(function)
        def call_validated(*args: P.args, **kwargs: P.kwargs) -> R:
            if _is_validated.get():
                return function(*args, **kwargs)
            try:
                arguments = signature.bind(*args, **kwargs).arguments.items()
            except TypeError as error:
                raise TypeError(f"{function.__name__}() {error}") from None
            # A default, such as None, needs no check.
            given = {name: value for name, value in arguments if value is not defaults[name]}
            check(given)
            with skip_validation():
                return function(**given)  # type: ignore[call-arg]

        return call_validated

    return decorate


def _check_arguments(arguments: Arguments) -> None:
    """Replace each argument with its checked value, by the name of its parameter."""
    check_row_order(arguments["X"], arguments.get("y"))
    X = arguments["X"] = check_matrix(arguments["X"])
    for name, value in arguments.items():
        match name:
            case "y":
                arguments[name] = check_target(X, value, allow_column="thetas" in arguments)
            case "theta" | "start":
                arguments[name] = check_theta(X, value)
            case "thetas":
                arguments[name] = _check_thetas(X, value)
            case "steps":
                arguments[name] = _check_steps(value, len(arguments["thetas"]))
            case "lr":
                arguments[name] = check_rate(value)
            case "n_iter" | "n_epochs":
                arguments[name] = check_count(name, value, 0, MAX_STEPS)
            case "seed" | "batch_size":
                arguments[name] = check_count(name, value, minimum=0 if name == "seed" else 1)
            case "beta" if not (is_number(value) and 0 <= value < 1):
                raise ValueError(f"beta must be at least 0 and below 1, like 0.9, not {value!r}.")
            case "decay" if not (is_number(value) and 0 <= value < np.inf):
                raise ValueError(f"decay must be 0 or a positive number like 0.01, not {value!r}.")
    batch_count = math.ceil(len(X) / arguments.get("batch_size", 1))
    if arguments.get("n_epochs", 0) * batch_count > MAX_STEPS:
        raise ValueError("That is over ten million steps. Lower n_epochs, or raise batch_size.")


validate = validate_with(_check_arguments)


def validate_features[T](function: Callable[[T], np.ndarray]) -> Callable[[T], np.ndarray]:
    """Check the features x before each call, and attach their pandas row labels to the result."""

    @functools.wraps(function)
    def call_validated(x: T) -> np.ndarray:
        features: Any = check_array("x", x, (1, 2), "Give one value, or one row, per example.")
        X = function(features)
        if (labels := _get_row_labels(x)) is not None:
            _ROW_LABELS[id(X)] = labels
            weakref.finalize(X, _ROW_LABELS.pop, id(X), None)
        return X

    return call_validated
