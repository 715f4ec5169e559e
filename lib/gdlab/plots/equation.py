"""A model's equation, in the units of the plotted variable."""

import math

import numpy as np
from numpy.polynomial import polynomial

from gdlab.geometry import ModelCurve
from gdlab.theory import format_number

SUPERSCRIPTS = ["", "", "²", "³", "⁴", "⁵", "⁶"]  # by degree
RESOLUTION = 1e-3  # the effect of a coefficient's last digit, as a fraction of the range of y


class Equation:
    """Formats a theta as a polynomial in x. For any other kind of curve it lists theta."""

    def __init__(self, curve: ModelCurve) -> None:
        self._to_coefficients = _fit_power_basis(curve)
        self._x_scale = float(abs(curve.x).max())
        self._resolution = RESOLUTION * float(np.ptp(curve.y) or abs(curve.y[0]) or 1)

    def format(self, theta: np.ndarray, target: str = "ŷ", variable: str = "x") -> str:
        if self._to_coefficients is None:
            values = [format_number(value).replace(",", "") for value in theta[:5]]
            return f"θ = ({', '.join(values + ['…'] * (len(theta) > 5))})".replace("-", "−")
        terms = []
        for degree, coefficient in enumerate(self._to_coefficients @ theta):
            # With x in years, the terms nearly cancel, so they need more digits.
            size = abs(coefficient) * self._x_scale**degree / self._resolution
            digits = math.ceil(math.log10(size)) if 1e4 < size < 1e12 else 4
            number = format_number(coefficient if size > 0.1 else 0, digits).replace("-", "−")
            terms.append(f"{number} {variable}{SUPERSCRIPTS[degree]}" if degree else number)
        return f"{target} = {' + '.join(terms)}".replace(" + −", " − ", len(terms) - 1)


def _fit_power_basis(curve: ModelCurve) -> np.ndarray | None:
    """Return the matrix that maps theta to coefficients of 1, x, x²..., or None if none does."""
    center, radius = curve.grid[[0, -1]].mean(), np.ptp(curve.grid) / 2
    for count in range(2, len(SUPERSCRIPTS) + 1 if radius else 0):
        powers = np.vander((curve.grid - center) / radius, count, increasing=True)
        weights = np.linalg.lstsq(powers, curve.design)[0]
        if (abs(powers @ weights - curve.design) <= 1e-6 * abs(curve.design).max(axis=0)).all():
            expansions = np.zeros((count, count))
            for k in range(count):
                expansions[: k + 1, k] = polynomial.polypow([-center / radius, 1 / radius], k)
            return np.asarray(expansions @ weights)
    return None
