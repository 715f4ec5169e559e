import numpy as np
import pytest
from numpy.testing import assert_allclose

import gd
from cases import KINDS, limit, line_data, random_problem
from gdlab.optimizers import minibatch, momentum

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fraction", [0.8, 50])
def test_a_full_batch_and_no_momentum_are_plain_descent(kind, fraction):
    X, y, _ = random_problem(3, kind)
    expected = gd.descend(X, y, lr := fraction * limit(X), 120)
    for actual in [
        momentum(X, y, lr, 120, 0),
        minibatch(X, y, lr, 120, len(y), 0),
        minibatch(X, y, lr, 120, 10**6, 0),
    ]:
        assert_allclose(actual.thetas, expected.thetas, rtol=1e-9)
        assert_allclose(actual.costs, expected.costs, rtol=1e-9, atol=1e-20)
        assert actual.blew_up == expected.blew_up


def test_minibatch_against_a_loop_over_single_rows():
    X, y, _ = random_problem(0)
    X, y, rng, thetas = X[:11], y[:11], np.random.default_rng(5), [np.zeros(X.shape[1])]
    for _ in range(3):
        for rows in np.split(rng.permutation(11), [4, 8]):
            slope = np.mean([(X[i] @ thetas[-1] - y[i]) * X[i] for i in rows], axis=0)
            thetas.append(thetas[-1] - 0.05 / (1 + 0.2 * (len(thetas) - 1)) * slope)
    run = minibatch(X, y, 0.05, 3, 4, seed=5, decay=0.2)
    assert_allclose(run.thetas, thetas)
    assert_allclose(run.costs, [gd.cost(X, y, theta) for theta in thetas])
    assert not np.allclose(minibatch(X, y, 0.05, 3, 4, seed=6, decay=0.2).thetas, thetas)


def test_momentum_obeys_the_heavy_ball_recurrence():
    X, y = line_data()
    t = momentum(X, y, 0.5, 20, 0.7).thetas
    for k in range(1, 20):
        assert_allclose(t[k + 1], gd.step(X, y, t[k], 0.5) + 0.7 * (t[k] - t[k - 1]))


@pytest.mark.parametrize(
    ("call", "pattern"),
    [
        (lambda X, y: momentum(X, y, 0.1, 5, 1), "beta"),
        (lambda X, y: momentum(X, y, 0.1, 5, -0.1), "beta"),
        (lambda X, y: minibatch(X, y, 0.1, 5, 0, 0), "batch_size"),
        (lambda X, y: minibatch(X, y, 0.1, 5, 2, None), "seed"),
        (lambda X, y: minibatch(X, y, 0.1, 5, 2, 0, decay=-1), "decay"),
        (lambda X, y: minibatch(X, y, 0.1, 10_001, 1, 0), "ten million"),
    ],
)
def test_bad_settings(call, pattern):
    with pytest.raises(ValueError, match=pattern):
        call(*line_data())


@pytest.mark.parametrize("value", ["0.5", None, [0.5]])
def test_a_setting_that_is_not_a_number_is_refused(value):
    X, y = gd.add_intercept([1, 2, 3]), [3, 6, 6]
    with pytest.raises(ValueError, match="beta must be"):
        momentum(X, y, 0.1, 5, value)
    with pytest.raises(ValueError, match="decay must be"):
        minibatch(X, y, 0.1, 5, 2, 0, decay=value)
