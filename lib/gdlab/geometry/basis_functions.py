"""Recovery of the basis function that maps x to a column of X, to evaluate it between rows."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import Chebyshev

from gdlab.geometry.sampling import sample_indices

type Function = Callable[[np.ndarray], np.ndarray]

# The largest error of a recovered function, as a fraction of the column's range.
FLOAT64_TOLERANCE = 1e-9
FLOAT32_TOLERANCE = 1e-4

MAX_DEGREE = 30
ELEMENTARY: list[Function] = [np.log, np.log1p, np.sqrt, np.reciprocal, np.exp, np.sin, np.cos]


def is_close(values: np.ndarray, column: np.ndarray, tolerance: float = FLOAT32_TOLERANCE) -> bool:
    """Return True if `values` equal `column` within `tolerance` times its range."""
    rounding = 1e-14 * abs(column).max()
    return bool(abs(values - column).max() <= tolerance * np.ptp(column) + rounding)


def _stack_sinusoids(angles: np.ndarray) -> np.ndarray:
    return np.stack([np.ones_like(angles), np.sin(angles), np.cos(angles)], axis=-1)


def _interpolate_cubic(xs: np.ndarray, ys: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Evaluate at x[i] the Lagrange polynomial through the four points (xs[i], ys[i])."""
    others = xs[:, [[1, 2, 3], [0, 2, 3], [0, 1, 3], [0, 1, 2]]]
    weights = np.prod((x[:, None, None] - others) / (xs[..., None] - others), axis=2)
    return np.asarray(np.vecdot(weights, ys))


class BasisFitter:
    """Fits `columns` (m, n) as functions of `x` (m,). A fit returns None if it is not exact."""

    def __init__(self, x: np.ndarray, columns: np.ndarray) -> None:
        self._columns = columns
        self.x, self._rows, self._inverse = np.unique(x, return_index=True, return_inverse=True)
        self._sample = sample_indices(len(self.x), 200)
        shifts = [0.0, *self._find_shift()]
        self._powers = [self._make_power(c, k + 1) for c in shifts for k in range(MAX_DEGREE)]
        domain = np.append(self.x, np.clip(0.0, self.x[0], self.x[-1]))  # 1/x has a pole at 0
        with np.errstate(all="ignore"):
            self._terms = self._powers + [f for f in ELEMENTARY if abs(f(domain)).max() < 1e100]

    def fit(self, column: np.ndarray) -> Function | None:
        """Return a formula for `column`, or else a smooth interpolant."""
        if (values := self._get_unique_values(column)) is None:
            return None
        return (
            self._fit_term(values, self._terms)
            or self._fit_polynomial(values, len(self.x) - 3, FLOAT64_TOLERANCE)
            or self._fit_sinusoid(values)
            or self._fit_term(values, self._terms, FLOAT32_TOLERANCE)
            or self._fit_smooth(values)
            or self._fit_polynomial(values, len(self.x) // 3, FLOAT32_TOLERANCE)
        )

    def fit_monotonic(self, column: np.ndarray) -> Function | None:
        """Return the linear interpolant of a column that is monotonic in x."""
        values = self._get_unique_values(column)
        if values is None or np.diff(values).min(initial=0) < 0 < np.diff(values).max(initial=0):
            return None
        return lambda x: np.interp(x, self.x, values)

    def is_reversed(self, column: np.ndarray) -> bool:
        """Return True if `column` has a formula only when x is in the opposite order."""
        values = column[self._rows]
        return bool(
            self._fit_term(values[::-1], self._terms)
            and not self._fit_term(values, self._terms)
            and not self._fit_term(self.x[::-1], self._terms)  # on a regular grid both orders do
        )

    def is_polynomial_basis(self, tolerance: float) -> bool:
        """Return True if every column is a shifted and scaled power of x."""
        return all(
            values is not None and self._fit_term(values, self._powers, tolerance)
            for values in map(self._get_unique_values, self._columns.T)
        )

    def _get_unique_values(self, column: np.ndarray) -> np.ndarray | None:
        """Return the column's value at each unique x, or None if one x has two values."""
        values = column[self._rows]
        return values if is_close(values[self._inverse], column) else None

    def _find_shift(self) -> list[float]:
        """Return the vertex of the first parabola, which is not 0 if x was standardised."""
        for column in self._columns.T if len(self.x) > 3 else []:
            parabola = self._fit_degree(column[self._rows], 2, FLOAT32_TOLERANCE / 10)
            if parabola and abs(parabola.coef[2]) > FLOAT32_TOLERANCE * abs(parabola.coef[1]):
                return [float(parabola.deriv().roots()[0])]
        return []

    def _make_power(self, shift: float, degree: int) -> Function:
        scale = abs(self.x[[0, -1]] - shift).max() or 1
        return lambda x: ((x - shift) / scale) ** degree

    def _fit_term(
        self, values: np.ndarray, terms: list[Function], tolerance: float = FLOAT64_TOLERANCE
    ) -> Function | None:
        """Fit a + b·term(x), with the first of `terms` that has the least error."""
        table = np.array([term(self.x[self._sample]) for term in terms])
        means, sample = table.mean(axis=1), values[self._sample]
        table -= means[:, None]
        slopes = table @ (sample - sample.mean()) / np.maximum(np.sum(table**2, axis=1), 1e-20)
        errors = abs(slopes[:, None] * table + sample.mean() - sample).max(axis=1)
        k = int(np.argmax(errors <= errors.min() + 1e-13 * abs(sample).max()))

        def evaluate(x: np.ndarray) -> np.ndarray:
            return np.asarray(sample.mean() + slopes[k] * (terms[k](x) - means[k]))

        return evaluate if is_close(evaluate(self.x), values, tolerance) else None

    def _fit_polynomial(self, values: np.ndarray, limit: int, tolerance: float) -> Function | None:
        """Fit the lowest degree up to `limit`, which is below n − 1, as that fits any n points."""
        degrees = range(2, min(limit, 15) + 1)
        if not (degrees and self._fit_degree(values, degrees[-1], FLOAT32_TOLERANCE)):
            return None  # so no lower degree fits
        return next(filter(None, (self._fit_degree(values, k, tolerance) for k in degrees)), None)

    def _fit_degree(self, values: np.ndarray, degree: int, tolerance: float) -> Chebyshev | None:
        x, sample = self.x[self._sample], values[self._sample]
        fit, _ = Chebyshev.fit(x, sample, degree, full=True)  # full suppresses RankWarning
        is_exact = is_close(fit(x), sample, tolerance) and is_close(fit(self.x), values, tolerance)
        return fit if is_exact else None

    def _fit_sinusoid(self, values: np.ndarray) -> Function | None:
        """Fit a + b·sin(wx) + c·cos(wx), with w from a grid search that is refined ten times."""
        x, sample = self.x[:40] - self.x[0], values[:40]
        if len(x) < 6:
            return None
        spacing = 0.25 / x[-1]
        frequencies = spacing * np.arange(1, 13 * len(x))  # up to the Nyquist frequency
        for _ in range(10):
            designs = _stack_sinusoids(frequencies[:, None] * x)
            gram = designs.mT @ designs + 1e-11 * np.eye(3)
            weights = np.linalg.solve(gram, designs.mT @ sample[:, None])
            errors = np.std((designs @ weights)[..., 0] - sample, axis=1)
            coefficients, frequency = weights[errors.argmin(), :, 0], frequencies[errors.argmin()]
            if errors.min() > 0.2 * sample.std():
                return None
            frequencies, spacing = frequency + spacing * np.linspace(-1, 1, 21), spacing / 10

        def evaluate(x: np.ndarray) -> np.ndarray:
            return np.asarray(_stack_sinusoids(frequency * (x - self.x[0])) @ coefficients)

        return evaluate if is_close(evaluate(self.x), values, FLOAT32_TOLERANCE / 100) else None

    def _fit_smooth(self, values: np.ndarray) -> Function | None:
        """Return a cubic interpolant, if its leave-one-out error is half that of a linear one."""
        x, n = self.x, len(self.x)
        if n < 8:
            return None
        fractions = (x[1:-1] - x[:-2]) / (x[2:] - x[:-2])
        linear_errors = abs(values[:-2] + fractions * (values[2:] - values[:-2]) - values[1:-1])
        kinks = np.flatnonzero(linear_errors > FLOAT64_TOLERANCE * np.ptp(values))
        if len(kinks) == 0 or np.ptp(kinks) <= 1:  # linear, but for one kink or discontinuity
            return lambda grid: np.interp(grid, x, values)
        neighbors = np.add.outer(np.arange(2, n - 2), [-2, -1, 1, 2])
        errors = abs(_interpolate_cubic(x[neighbors], values[neighbors], x[2:-2]) - values[2:-2])
        if errors.sum() > 0.5 * linear_errors[1:-1].sum() or errors.mean() > 0.3 * values.std():
            return None

        def evaluate(grid: np.ndarray) -> np.ndarray:
            nearest = np.clip(np.searchsorted(x, grid) - 2, 0, n - 4)[:, None] + np.arange(4)
            return _interpolate_cubic(x[nearest], values[nearest], grid)

        return evaluate
