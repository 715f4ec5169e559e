import pickle
import tracemalloc
import warnings
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import gd
from cases import housing_split, line_data, lstsq
from gdlab import plots
from gdlab.diagnosis import diagnose
from gdlab.estimator import LinearRegressionGD
from gdlab.theory import least_squares

pytestmark = pytest.mark.filterwarnings("error")


def solve_by_svd(X, y):
    """Intercept and coefficients from lstsq on standardised columns."""
    X = np.asarray(X, dtype=float)
    coef = lstsq((X - X.mean(0)) / X.std(0), y - y.mean()) / X.std(0)
    return np.append(y.mean() - X.mean(0) @ coef, coef)


def solve_exactly(X, y):
    """The normal equation in fractions, with no rounding at all."""
    table = np.vectorize(Fraction)(np.column_stack([np.ones(len(y)), X, y]))
    rows = table[:, :-1].T @ table
    for i in range(len(rows)):
        rows[i] = rows[i] / rows[i, i]
        for j in set(range(len(rows))) - {i}:
            rows[j] = rows[j] - rows[j, i] * rows[i]
    return rows[:, -1].astype(float)


def get_theta(model):
    return np.append(model.intercept_, model.coef_)


def test_it_is_a_scikit_learn_regressor():
    warnings.simplefilter("ignore")
    results = check_estimator(LinearRegressionGD(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40
    X, y = line_data()
    pipeline = make_pipeline(PolynomialFeatures(2), LinearRegressionGD())
    assert cross_val_score(pipeline, X[:, 1:], y).min() > 0.9
    search = GridSearchCV(LinearRegressionGD(lr=0.01), {"n_iter": [1, 5000]}).fit(X[:, 1:], y)
    assert search.best_params_ == {"n_iter": 5000}


DESIGNS = {
    "years": lambda u: 1990 + 30 * u,
    "timestamps": lambda u: 1.7e9 + u * [60, 86_400],
    "tiny beside huge": lambda u: u * [1e-9, 1e9],
    "float32": lambda u: (1000 + u).astype(np.float32),
    "correlated": lambda u: u[:, :1] + u * [0, 0.02],
    "nearly collinear": lambda u: u[:, :1] + u * [0, 1e-3],
    "very nearly collinear": lambda u: u[:, :1] + u * [0, 2e-5],
    "degree 7": lambda u: u[:, :1] ** np.arange(1, 8),
    "degree 5": lambda u: (10 * u[:, :1]) ** np.arange(1, 6),
    "degree 10": lambda u: (100 * u[:, :1]) ** np.arange(1, 11),
    "degree 10, off centre": lambda u: (1 + 2 * u[:, :1]) ** np.arange(1, 11),
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("level", [pytest.param(0, marks=pytest.mark.slow), 1.7e9])
def test_it_is_within_a_digit_of_an_svd_solve(design, level):
    errors, reference_errors = [], []
    for seed in range(5):
        u = np.random.default_rng(seed).random((60, 3))
        X, y = DESIGNS[design](u[:, :2]), np.sin(3 * u[:, 0]) + u[:, 1] + 0.1 * u[:, 2] + level
        expected, model = solve_exactly(X, y), LinearRegressionGD().fit(X, y)
        errors.append(abs(get_theta(model) / expected - 1).max())
        reference_errors.append(abs(solve_by_svd(X, y) / expected - 1).max())
        assert diagnose(model.run_).status == "converged" and len(model.cost_) <= 10_001
    assert max(errors) <= 10 * max(reference_errors)
    assert design != "degree 10, off centre" or model.n_iter_ > 10**20


@pytest.mark.parametrize("value", [0, 0.1, 1.7e9 + 0.1])
def test_constant_columns_get_no_weight(value):
    X, y = line_data()
    model = LinearRegressionGD().fit(np.column_stack([X[:, 1], np.full(1000, value)]), y)
    assert_allclose(get_theta(model), [*lstsq(X, y), 0], atol=1e-12)
    assert LinearRegressionGD().fit(np.full((1000, 1), value), y).intercept_ == pytest.approx(
        y.mean()
    )


@pytest.mark.parametrize("m", [5, 50])
def test_many_answers_give_the_shortest_and_a_warning(m):
    rng = np.random.default_rng(0)
    X, y = rng.normal(3, 1, (m, 8)), rng.normal(size=m)
    X[:, 1] = 1000 * X[:, 0]
    with pytest.warns(UserWarning, match="not unique"):
        assert_allclose(get_theta(LinearRegressionGD().fit(X, y)), solve_by_svd(X, y), rtol=1e-9)


def test_explicit_settings_reproduce_the_reference_runs():
    X, y = line_data()
    with pytest.warns(ConvergenceWarning, match="Unfinished"):
        line = LinearRegressionGD(0.001, 30_000, standardize=False).fit(X[:, 1:], y)
    assert_array_equal(get_theta(line).round(6), [2.702519, 4.639206])
    assert len(plots.fits(line.run_, every=2000).collections[1].get_segments()) == 16
    train, test, y_train, y_test = housing_split()
    with pytest.warns(ConvergenceWarning, match="Unfinished"):
        model = LinearRegressionGD(1e-4, 100_000, standardize=False).fit(train, y_train)
    assert_array_equal(get_theta(model).round(6), [0.607781, 4.759767, -0.623361])
    assert (round(model.score(test, y_test), 4), model.n_iter_, model.lr_) == (
        0.6625,
        100_000,
        1e-4,
    )


def test_the_run_is_plain_descent_on_standardised_columns():
    train, _, y, _ = housing_split()
    expected = gd.descend(gd.add_intercept((train - train.mean()) / train.std(ddof=0)), y, 0.3, 9)
    with pytest.warns(ConvergenceWarning):
        model = LinearRegressionGD(0.3, 9).fit(train, y)
    assert_allclose(model.run_.thetas, expected.thetas)
    assert_allclose(model.cost_, expected.costs)


@pytest.mark.parametrize("standardize", [True, False])
def test_without_an_intercept(standardize):
    train, _, y, _ = housing_split()
    model = LinearRegressionGD(standardize=standardize, fit_intercept=False).fit(train, y)
    assert_allclose(get_theta(model), [0, *lstsq(train, y)])


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"lr": 1.6}, "1.577"), ({"lr": "fast"}, "positive"), ({"n_iter": -1}, "whole number")],
)
def test_bad_settings_are_rejected(settings, message):
    X, y = line_data()
    with pytest.raises(ValueError, match=message):
        LinearRegressionGD(standardize=False, **settings).fit(X[:, 1:], y)


@pytest.mark.parametrize("repeated", [False, True])
def test_memory_stays_within_twice_the_data(repeated):
    X = np.random.default_rng(0).random((100_000, 20))
    X[:, 0] = X[:, int(repeated)]
    y = X.sum(axis=1)
    warnings.filterwarnings("ignore", "The answer is not unique")
    tracemalloc.start()
    LinearRegressionGD().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * X.nbytes


def make_dependent_columns(kind, rng):
    c = rng.normal(37, 0.4, 50).round(1)
    start, duration = 1.7e9 + 1e6 * rng.random(50), 3000 * rng.random(50)
    return {
        "kelvin": np.c_[c, c + 273.15],
        "fahrenheit": np.c_[c, 1.8 * c + 32],
        "float32": np.c_[c, c + 273.15].astype(np.float32),
        "start, duration, end": np.c_[start, duration, start + duration],
    }[kind]


@pytest.mark.parametrize("kind", ["kelvin", "fahrenheit", "float32", "start, duration, end"])
@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_a_column_that_repeats_others_with_an_offset(kind, wrap):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = make_dependent_columns(kind, rng)
        z = StandardScaler().fit_transform(X.astype(float))
        y = z[:, 0] + rng.normal(size=50)
        with pytest.warns(UserWarning, match="not unique"):
            model = LinearRegressionGD().fit(wrap(X), y)
        expected = np.linalg.pinv(z, rcond=1e-4) @ y
        assert_allclose(model.coef_ * X.std(axis=0), expected, rtol=1e-4)
        if kind != "float32":
            assert_allclose(least_squares(gd.add_intercept(z), y)[1:], expected, rtol=1e-4)


@pytest.mark.parametrize("repeated_rows", [False, True])
def test_a_wide_table_costs_what_its_rows_do(repeated_rows):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 20_000)), rng.normal(size=50)
    if repeated_rows:
        X[1], X[3] = X[0], X[2] + 1e-3 * X[3]
    tracemalloc.start()
    with pytest.warns(UserWarning, match="not unique"):
        model = LinearRegressionGD().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * X.nbytes
    assert_allclose(get_theta(model), solve_by_svd(X, y), atol=1e-9)


def test_missing_values_and_rows_in_two_orders_are_rejected():
    x, y = pd.DataFrame({"x": [1.0, 2, 3, 4]}), pd.Series([8.0, 6, 4, 2])
    days = np.array([[1], [2], ["NaT"], [4]], dtype="timedelta64[D]")
    for X, target, message in [
        (x, np.ma.masked_equal([2, 4, -999, 8], -999), "missing value .* row 2"),
        (np.ma.masked_equal(x.to_numpy(), 3), y, "missing value .* row 2"),
        (days, y, "missing value .* row 2"),
        (pd.DataFrame(days), y, "missing value .* row 2"),
        (x, y.sort_values(), "different orders"),
    ]:
        with pytest.raises(ValueError, match=message):
            LinearRegressionGD().fit(X, target)
    with pytest.raises(ValueError, match="missing value"):
        LinearRegressionGD().fit(x.to_numpy(), y).predict(np.ma.masked_equal(x.to_numpy(), 3))


@pytest.mark.parametrize("rows", ["centred", "standardised", "some rows", "0 to 1", "Float32"])
def test_a_repeated_column_is_found_after_the_users_own_scaling(rows):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        c = rng.normal(37, 0.4, 50).round(1)
        both = np.c_[c, c + 273.15]
        X = {
            "centred": both - both.mean(axis=0),
            "standardised": StandardScaler().fit_transform(both),
            "some rows": StandardScaler().fit_transform(both)[:40],
            "0 to 1": (both - both.min(axis=0)) / np.ptp(both, axis=0),
            "Float32": pd.DataFrame(both).astype("Float32"),
        }[rows]
        y = rng.normal(size=len(X))
        half = np.polyfit(np.asarray(X, dtype=float)[:, 0], y, 1)[0] / 2
        with pytest.warns(UserWarning, match="not unique"):
            assert_allclose(LinearRegressionGD().fit(X, y).coef_, half, atol=1e-4)
        if rows != "Float32":
            assert abs(least_squares(gd.add_intercept(X), y)[1:] - half).max() < 1e-4


def test_standardised_clock_times_still_repeat_each_other():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        start, duration = 1.7e9 + rng.uniform(0, 1000, 50), rng.uniform(0, 60, 50)
        z = StandardScaler().fit_transform(np.c_[start, duration, start + duration])
        y = rng.normal(size=50)
        expected = np.linalg.pinv(z, rcond=1e-4) @ (y - y.mean())
        with pytest.warns(UserWarning, match="not unique"):
            assert_allclose(LinearRegressionGD().fit(z, y).coef_, expected, atol=1e-6)
        assert_allclose(least_squares(gd.add_intercept(z), y)[1:], expected, atol=1e-6)


def test_missing_values_inside_lists_are_rejected():
    days = list(np.array([1, 2, "NaT", 4], dtype="timedelta64[D]"))
    masked_rows = list(np.ma.masked_equal([[2], [4], [-999], [8]], -999))
    for X in (masked_rows, [[day] for day in days], [[day, 0.5] for day in days]):
        for use in (gd.add_intercept, lambda X: LinearRegressionGD().fit(X, [1, 2, 3, 4])):
            with pytest.raises(ValueError, match=r"missing value .* row 2"):
                use(X)


def test_score_checks_its_rows_as_fit_does():
    x, y = pd.DataFrame({"x": [1.0, 2, 3, 4]}), pd.Series([8.0, 6, 4, 2])
    model = LinearRegressionGD().fit(x, y)
    assert model.score(x, y) == pytest.approx(1)
    for target, message in [
        (y.sort_values(), "orders"),
        (np.ma.masked_equal(list(y), 4), "missing"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.score(x, target)


@pytest.mark.parametrize("seed", range(10))
def test_float32_rounding_is_still_known_after_a_conversion(seed):
    rng = np.random.default_rng(seed)
    X = make_dependent_columns("float32", rng).astype(float)
    y = X[:, 0] + rng.normal(size=50)
    expected = np.polyval(np.polyfit(X[:, 0], y, 1), X[:, 0])
    for standardize in (True, False):
        with pytest.warns(UserWarning, match="not unique"):
            model = LinearRegressionGD(standardize=standardize).fit(X, y)
        assert_allclose(model.predict(X), expected, atol=1e-3)
    best = least_squares(gd.add_intercept(X), y)
    assert_allclose(gd.add_intercept(X) @ best, expected, atol=1e-3)


def test_a_saved_model_predicts_but_does_not_hold_the_training_rows():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(5000, 3)), rng.normal(size=5000)
    model = LinearRegressionGD(standardize=False).fit(X, y)
    saved = pickle.dumps(model)
    assert not any(value.tobytes() in saved for value in [*X[:5].ravel(), *y[:5]])
    loaded = pickle.loads(saved)
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert_array_equal(model.run_.y, y)
    with pytest.raises(AttributeError, match="Fit it again"):
        _ = loaded.run_
    assert_array_equal(loaded.fit(X, y).run_.y, y)


@pytest.mark.parametrize("lr", [1e-3, 1.0, 1.5])
def test_each_fit_replaces_the_run_and_a_saved_model_keeps_the_costs(lr):
    X, y = line_data()
    warnings.simplefilter("ignore", ConvergenceWarning)
    model = LinearRegressionGD(lr, 7)
    for target in (y, 2 * y + 5):
        model.fit(X[:, 1:], target)
        expected = gd.descend(
            gd.add_intercept(StandardScaler().fit_transform(X[:, 1:])), target, lr, 7
        )
        assert_allclose(pickle.loads(pickle.dumps(model)).cost_, expected.costs)
        assert_allclose(model.run_.thetas, expected.thetas)
        assert_allclose(model.predict(X[:, 1:]), expected.X @ expected.theta)


@pytest.mark.parametrize(("first", "step"), [(1000, 0.5), (500, 0.25), (1400, 0.5)])
def test_values_that_float32_holds_exactly_are_not_taken_as_rounded(first, step):
    x = first + step * np.arange(5)
    X, y = np.c_[x, x**2], (x - first - 0.3) ** 2
    expected = solve_exactly(X, y)
    assert_allclose(get_theta(LinearRegressionGD().fit(X, y)), expected, rtol=1e-6)
    assert_allclose(least_squares(gd.add_intercept(X), y), expected, rtol=1e-6)


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_one_float32_column_beside_float64_is_still_a_copy(wrap):
    rng = np.random.default_rng(0)
    x, y = rng.normal(37, 0.4, 50), rng.normal(size=50)
    with pytest.warns(UserWarning, match="not unique"):
        model = LinearRegressionGD().fit(wrap(np.c_[x, x.astype(np.float32)]), y)
    assert_allclose(model.coef_, np.polyfit(x, y, 1)[0] / 2, rtol=1e-4)


@pytest.mark.parametrize("level", [0, 1.7e9])
@pytest.mark.parametrize("settings", [{}, {"lr": 0.1}, {"fit_intercept": False}])
def test_the_coefficients_are_those_of_the_runs_last_step(settings, level):
    train, _, y, _ = housing_split()
    model = LinearRegressionGD(**settings).fit(train, y + level)
    assert model.run_.steps[-1] == model.n_iter_
    assert_allclose(model.predict(train), model.run_.X @ model.run_.theta, rtol=1e-12)
