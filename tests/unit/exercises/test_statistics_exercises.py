"""The likelihood, covariance and standard error exercises agree with SciPy."""

import numpy as np
import pytest
from scipy import stats

from gdlab.exercises import check
from gdlab.exercises.bank.lesson02 import my_log_likelihood
from gdlab.exercises.bank.lesson07 import my_fit_line, my_standard_error


@pytest.mark.parametrize("seed", range(10))
def test_reference_answers_match_scipy(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(50, 10, size=rng.integers(3, 500))
    y = rng.normal() * x + rng.normal(size=len(x))
    expected = stats.linregress(x, y)
    r = expected.intercept + expected.slope * x - y
    assert my_fit_line(x, y) == pytest.approx([expected.intercept, expected.slope])
    assert my_standard_error(x, r) == pytest.approx(expected.stderr)
    assert my_log_likelihood(r, 1.7) == pytest.approx(stats.norm.logpdf(r, scale=1.7).sum())


def test_line_from_sample_covariance_and_sample_variance_passes():
    def fit_line(x, y):
        slope = np.cov(x, y)[0, 1] / np.var(x, ddof=1)
        return y.mean() - slope * x.mean(), slope

    assert check("line_from_covariance", fit_line).passed


def test_line_from_polyfit_is_a_library_call():
    verdict = check("line_from_covariance", lambda x, y: np.polyfit(x, y, 1)[::-1])
    assert verdict.mistake == "library_call"
