import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gd
from cases import KINDS, housing_split, limit, line_data, lstsq, random_problem
from gdlab import theory
from gdlab.datasets import load

pytestmark = pytest.mark.filterwarnings("error")


def test_reference_numbers():
    X, y = line_data()
    assert_array_equal(theory.least_squares(X, y).round(6), [2.504470, 5.008159])
    assert round(theory.max_stable_lr(X), 6) == 1.576638
    assert round(theory.condition_number(X), 2) == 18.63
    features, _, y, _ = housing_split()
    X = gd.add_intercept(features)
    assert_array_equal(
        theory.leap(X, y, 1e-4, 100_000).theta.round(6), [0.607781, 4.759767, -0.623361]
    )
    assert_array_equal(theory.least_squares(X, y).round(6), [-0.154768, 4.865501, -0.615851])
    assert round(theory.condition_number(X)) == 41_882
    birds = load("penguins").dropna(subset="body_mass_g")
    best = theory.least_squares(gd.add_intercept(birds.flipper_length_mm), birds.body_mass_g)
    assert_allclose(best, [-5780.831, 49.685566], rtol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(5))
def test_against_lstsq_and_singular_values(kind, seed):
    X, y, _ = random_problem(seed, kind)
    assert_allclose(theory.least_squares(X, y), lstsq(X, y), rtol=1e-6, atol=1e-9)
    assert theory.max_stable_lr(X) == pytest.approx(limit(X))
    if np.linalg.matrix_rank(X) < X.shape[1]:
        assert theory.condition_number(X) == np.inf and theory.curvatures(X)[-1] == 0
    else:
        squares = np.linalg.svd(X, compute_uv=False) ** 2 / len(X)
        assert_allclose(theory.curvatures(X), squares, rtol=1e-6)
        assert theory.condition_number(X) == pytest.approx(np.linalg.cond(X) ** 2)
        assert theory.best_lr(X) == pytest.approx(2 / (squares[0] + squares[-1]))
    assert theory.best_lr(X) < theory.max_stable_lr(X)


@pytest.mark.parametrize("noise", [1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7])
def test_nearly_collinear_columns_keep_the_accuracy_of_an_svd(noise):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(5000, 6)), rng.normal(size=5000)
    x[:, :2] = x[:, 2:4] + [noise, 30 * noise] * x[:, :2]
    X, tolerance = gd.add_intercept(x), 1e-13 / noise + 1e-11
    squares = np.linalg.svd(X, compute_uv=False) ** 2 / len(X)
    assert_allclose(theory.curvatures(X), squares, rtol=tolerance)
    expected = lstsq(X, y)
    assert_allclose(theory.least_squares(X, y), expected, 0, tolerance * abs(expected).max())


def test_least_squares_does_not_depend_on_units():
    X, y, _ = random_problem(0)
    units = np.geomspace(1e-12, 1e12, X.shape[1])
    assert_allclose(theory.least_squares(X * units, y) * units, lstsq(X, y), rtol=1e-10)


@pytest.mark.parametrize("fraction", [0.05, 0.5, 0.9, 0.99])
@pytest.mark.parametrize("seed", range(8))
def test_steps_needed_is_where_real_descent_gets_within_a_tenth_of_a_percent(fraction, seed):
    X, y, start = random_problem(seed)
    needed = theory.steps_needed(X, y, lr := fraction * limit(X), start)
    errors = abs(gd.descend(X, y, lr, needed, start).thetas / lstsq(X, y) - 1).max(axis=1)
    assert errors[-1] <= 1e-3 < errors[-2]
    assert theory.steps_needed(X, y, 1.01 * limit(X)) == np.inf


def assert_same_run(actual, expected):
    assert_array_equal(actual.steps, expected.steps)
    assert actual.blew_up == expected.blew_up and (actual.costs >= 0).all()
    sizes = abs(expected.thetas).max(axis=1, keepdims=True)
    assert (abs(actual.thetas - expected.thetas) <= 1e-8 * sizes).all()
    rounding = 1e-13 * np.sqrt(expected.costs * np.mean(expected.y**2)) + 1e-26 * np.mean(
        expected.y**2
    )
    assert (abs(actual.costs - expected.costs) <= 1e-8 * expected.costs + rounding).all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fraction", [1e-12, 0.1, 0.5, 0.97, 1.02, 9])
@pytest.mark.parametrize("seed", range(4))
def test_leap_is_descend(kind, fraction, seed):
    X, y, start = random_problem(seed, kind)
    arguments = X, y, fraction * limit(X), [0, 1, 57, 400][seed], start if seed != 2 else None
    assert_same_run(theory.leap(*arguments), gd.descend(*arguments))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("n", [3, 40])
def test_leap_keeps_every_parameter_in_wild_units(seed, n):
    rng = np.random.default_rng(seed)
    X = gd.add_intercept(rng.normal(0.5, 1, (80, n)) * 10.0 ** rng.integers(-9, 9, n))
    y = rng.normal(3, 1, 80)
    arguments = X, y, 0.7 * limit(X), 200
    expected = gd.descend(*arguments).thetas
    assert (
        abs(theory.leap(*arguments).thetas - expected) <= 1e-8 * abs(expected).max(axis=0)
    ).all()


def test_leap_forgets_a_distant_start():
    arguments = *line_data(), 1.4, 2000, [1e12, -1e13]
    assert_same_run(theory.leap(*arguments), gd.descend(*arguments))


@pytest.mark.parametrize(("lr", "every"), [(0.1, 7), (1.5, 50), (3, 100), (0.1, 10**30)])
def test_every_picks_rows_of_the_whole_run(lr, every):
    whole, some = gd.descend(*line_data(), lr, 500), theory.leap(*line_data(), lr, 500, every=every)
    assert list(some.steps) == sorted({*range(0, whole.steps[-1], every), whole.steps[-1]})
    assert_allclose(some.thetas, whole.thetas[some.steps], rtol=1e-9)
    assert_allclose(some.costs, whole.costs[some.steps], rtol=1e-9)


@pytest.mark.parametrize("n_iter", [10**12, 1e12, 10**40 + 1])
def test_a_huge_request_is_refused_with_an_every_that_fits(n_iter):
    X, y = line_data()
    with pytest.raises(ValueError, match="every=") as refusal:
        theory.leap(X, y, 1e-3, n_iter)
    every = int(re.search(r"every=(\d+)", str(refusal.value))[1])
    assert n_iter / every <= 50_000_000
    run = theory.leap(X, y, 1e-3, n_iter, every=1000 * every)
    assert run.steps[-1] == n_iter
    assert_allclose(run.theta, lstsq(X, y))
