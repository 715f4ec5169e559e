from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import StandardScaler

import gd
from cases import lstsq
from gdlab.estimator import LinearRegressionGD
from gdlab.scaling import original_units, standardize

pytestmark = pytest.mark.filterwarnings("error")
HOMES = pd.DataFrame({"rooms": [1, 2, 3], "area": [100.0, 200, 300]})
Z = [-(1.5**0.5), 0, 1.5**0.5]
MISSING, NOT_NUMERIC = "column 'a' has .*missing value.* row 1", "column 'a' must be numbers"
INVALID_COLUMNS = [
    ([1.0, None, 3.0], MISSING),
    ([True, None, False], MISSING),
    ([date(2020, 1, 1), None, date(2020, 1, 3)], MISSING),
    ([date(2020, 1, day) for day in (1, 2, 3)], NOT_NUMERIC),
    ([datetime(2020, 1, day) for day in (1, 2, 3)], NOT_NUMERIC),
    ([timedelta(days) for days in (1, 2, 3)], NOT_NUMERIC),
    (["x", "y", "z"], NOT_NUMERIC),
]


@pytest.fixture(params=["pandas.DataFrame", "polars.DataFrame", "pyarrow.table"])
def make_frame(request):
    module, constructor = request.param.split(".")
    return getattr(pytest.importorskip(module), constructor)


def test_named_columns_are_matched_by_name():
    train, test = standardize(HOMES, HOMES[["area", "rooms"]])
    assert list(test) == list(train) == ["rooms", "area"]
    assert_allclose(test, np.c_[Z, Z])
    assert_allclose(standardize(HOMES, HOMES[["area", "rooms"]].iloc[2])[1], [Z[2], Z[2]])


@pytest.mark.parametrize("train", [HOMES, HOMES.to_numpy(), HOMES.to_numpy().tolist()])
@pytest.mark.parametrize("test", [HOMES, HOMES.to_numpy(), HOMES.iloc[0], [1, 100], HOMES[:0]])
def test_any_mix_of_tables_and_rows(train, test):
    expected = (np.asarray(test) - [2, 200]) / (np.array([1, 100]) / Z[2])
    assert_allclose(standardize(train, test)[1], expected)


@pytest.mark.parametrize("train", [HOMES.area, HOMES[["area"]], [100, 200, 300]])
@pytest.mark.parametrize("test", [HOMES.area, HOMES[["area"]], [100, 200, 300]])
def test_one_feature_may_be_flat(train, test):
    for scaled in standardize(train, test):
        assert_allclose(np.ravel(scaled), Z)


@pytest.mark.parametrize("train", [HOMES, HOMES.to_numpy()])
@pytest.mark.parametrize(
    "test", [HOMES[["area"]], HOMES.area, [[100], [200]], [5], 5, HOMES.assign(age=1)]
)
def test_other_columns_are_rejected(train, test):
    with pytest.raises(ValueError, match="same features"):
        standardize(train, test)


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
def test_float32_is_summed_in_float64(wrap):
    table = np.random.default_rng(0).normal(2000, 10, (1_000_000, 2)).astype(np.float32)
    scaled = np.asarray(standardize(wrap(table), wrap(table[:5]))[0])
    assert_allclose([scaled.mean(axis=0), scaled.std(axis=0)], [[0, 0], [1, 1]], atol=1e-9)


@pytest.mark.parametrize("wrap", [lambda table: table, np.asarray, pd.DataFrame.convert_dtypes])
def test_true_and_false_are_one_and_zero(wrap):
    table = pd.get_dummies(HOMES.assign(town=["a", "b", "a"]))
    for columns in (table, table[["town_a", "town_b"]]):
        expected = StandardScaler().fit_transform(columns.astype(float))
        assert_allclose(standardize(wrap(columns), wrap(columns))[1], expected)


def test_missing_values_are_rejected():
    with pytest.raises(ValueError, match="X_train's column 'rooms' has .*missing value"):
        standardize(HOMES.mask(HOMES == 2), HOMES)


@pytest.mark.parametrize("seed", range(5))
def test_original_units_predict_the_same(seed):
    rng = np.random.default_rng(seed)
    x, y = pd.DataFrame(rng.normal(50, [1, 20, 0], (30, 3))).add_prefix("x"), rng.normal(size=30)
    Z = gd.add_intercept(standardize(x, x)[0])
    theta = original_units(lstsq(Z, y), x.mean(), x.std(ddof=0)[::-1])
    assert_allclose(gd.add_intercept(x) @ theta, Z @ lstsq(Z, y))


@pytest.mark.parametrize(
    "arguments",
    [([1, 2], [0, 0], [1, 1]), ([1], 0, 1), ([1, 2, 3], [0], [1]), ([1, 2, 3], [0, 0], [1])],
)
def test_a_theta_of_another_length_is_rejected(arguments):
    with pytest.raises(ValueError, match="one slope for each feature"):
        original_units(*arguments)


@pytest.mark.parametrize("kind", [np.array, pd.DataFrame])
@pytest.mark.parametrize("size", [1e-9, 1, 1e12])
def test_a_column_that_varies_only_by_rounding_is_constant(kind, size):
    x = size * np.array([[1, 0.3], [2, 0.1 + 0.2], [4, 0.3], [5, 0.3]])
    train, _ = standardize(kind(x), kind(x))
    assert_allclose(train, StandardScaler().fit_transform(x), atol=1e-3)
    assert np.ptp(np.array(train)[:, 1]) == 0


def test_frames_of_any_library_are_matched_by_name(make_frame):
    test = make_frame({"area": [100.0, 300], "rooms": [3, 1]})
    for train in (make_frame(HOMES.to_dict("list")), HOMES):
        assert_allclose(standardize(train, test)[1], [[Z[2], Z[0]], [Z[0], Z[2]]])
        with pytest.raises(ValueError, match="same features"):
            standardize(train, make_frame({"area": [1.0], "age": [2.0]}))
    mean, spread = make_frame({"a": [1], "b": [2]}), make_frame({"b": [10], "a": [1]})
    assert_allclose(original_units([0, 1, 1], mean, spread), [-1.2, 1, 0.1])


@pytest.mark.parametrize(("values", "message"), INVALID_COLUMNS)
@pytest.mark.parametrize("others", [{}, {"b": [1.0, 2, 4]}])
def test_frames_of_any_library_get_the_same_errors(make_frame, values, message, others):
    table = make_frame({"a": values} | others)
    with pytest.raises(ValueError, match=f"X_train's {message}"):
        standardize(table, table)
    with pytest.raises(ValueError, match=f"X's {message}"):
        LinearRegressionGD().fit(table, [1, 2, 4])
    with pytest.raises(ValueError, match=f"x's {message}"):
        gd.add_intercept(table)


def test_the_estimator_fits_frames_of_any_library(make_frame):
    columns = {"a": [1, 2, 4, 7], "b": [True, False, False, True]}
    y = make_frame({"y": [6.0, 5, 9, 18]})["y"]
    model = LinearRegressionGD().fit(make_frame(columns), y)
    assert_allclose([model.intercept_, *model.coef_], [1, 2, 3])
    assert model.score(make_frame(columns), y) == pytest.approx(1)
    with pytest.raises(ValueError, match="same order"):
        model.predict(make_frame(dict(reversed(columns.items()))))


def test_pandas_labels_are_kept_even_if_duplicated():
    table = HOMES.set_axis(["a", "a"], axis=1).set_axis([7, 5, 6])
    expected = pd.DataFrame(np.c_[Z, Z], table.index, table.columns)
    pd.testing.assert_frame_equal(standardize(table, table)[1], expected)
