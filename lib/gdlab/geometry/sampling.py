"""Downsampling of points and curves, and removal of rounding errors."""

import numpy as np
from numpy.typing import ArrayLike


def zero_rounding_errors(values: ArrayLike, scale: ArrayLike) -> np.ndarray:
    """Return `values`, with 0 for those that are negligible relative to `scale`."""
    return np.where(abs(np.asarray(values)) < 1e-11 * np.asarray(scale), 0.0, values)


def sample_indices(length: int, max_count: int) -> np.ndarray:
    """Return at most `max_count` evenly spaced indices, including 0 and `length` - 1."""
    return np.linspace(0, length - 1, min(length, max_count)).round().astype(int)


def select_visible_points(
    points: np.ndarray, threshold: int = 5000, grid_size: int = 300
) -> np.ndarray:
    """Return indices into `points` (n, 2): all up to `threshold`, else one per grid cell."""
    if len(points) <= threshold:
        return np.arange(len(points))
    columns, rows = (
        ((values - values.min()) / (np.ptp(values) or 1) * (grid_size - 1)).astype(int)
        for values in points.T
    )
    grid = np.full((grid_size, grid_size), -1)
    grid[columns, rows] = np.arange(len(points))  # the last drawn would cover the others
    indices: np.ndarray = grid[grid >= 0]
    return np.sort(indices)


def downsample_min_max(values: np.ndarray, bin_count: int = 600) -> np.ndarray:
    """Return the indices of each bin's minimum and maximum, for `values` (n,) or (n, k).

    Oscillations keep their envelope. Early bins are the shortest, as descent is fastest there.
    """
    n = len(values)
    if n <= 3 * bin_count:
        return np.arange(n)
    geometric_starts = np.geomspace(1, n - 1, bin_count).astype(int)
    starts = np.union1d(sample_indices(n - 1, bin_count), geometric_starts)
    lengths = np.diff(starts, append=n)
    indices = [np.array([0, n - 1])]
    for column in values.reshape(n, -1).T:
        for extreme in (np.minimum, np.maximum):
            matches = np.flatnonzero(column == np.repeat(extreme.reduceat(column, starts), lengths))
            indices.append(matches[np.searchsorted(matches, starts)])
    return np.unique(np.concatenate(indices))
