"""Reading library models, batches and costs. The stubs have the libraries' public attributes."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, SGDRegressor
from sklearn.pipeline import make_pipeline

from gdlab.diagnosis import diagnose
from gdlab.display import use_frontend
from gdlab.live import watch

x, y = np.array([1.0, 2, 3]), np.array([3.0, 6, 6])


def make_module(parameters, output_count=1):
    return SimpleNamespace(
        named_parameters=parameters.items,
        modules=lambda: [SimpleNamespace(out_features=output_count)],
    )


def make_keras_model(weights, activation=None):
    dense = SimpleNamespace(
        units=1, activation=activation, kernel_regularizer=None, get_weights=lambda: weights
    )
    optimizer = type("Adam", (), {"learning_rate": np.float32(0.001)})()
    return SimpleNamespace(get_weights=None, layers=[dense], optimizer=optimizer, loss="mse")


@pytest.mark.parametrize(
    ("model", "theta", "lr"),
    [
        (make_module({"linear.weight": [[1.5]], "linear.bias": [2]}), [2, 1.5], None),
        (make_module({"a": [2], "b": [1.5]}), None, None),
        (make_module({"b": [2], "w": [1.5]}), [2, 1.5], None),
        (make_module({"weight": [[1.5]]}), [1.5], None),
        (make_keras_model([[[1.5]], [2]]), [2, 1.5], 0.001),
        (LinearRegression().fit(x[:, None], y), [2, 1.5], None),
        (LinearRegression(fit_intercept=False).fit(x[:, None], y), [33 / 14], None),
    ],
)
def test_a_model_gives_its_parameters_and_rate(model, theta, lr):
    watcher = watch(x, y)
    if theta is None:  # a + b·x and a·x + b are both common
        with pytest.raises(ValueError, match="slope=..., intercept=..."):
            watcher(model)
    else:
        watcher(model)
        assert_allclose(watcher.run.theta, theta)
        assert watcher.run.lr == lr


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda watcher: watcher(make_module({}, output_count=8)), "not linear.*8 outputs"),
        (lambda watcher: watcher(make_keras_model([[1]], np.tanh)), "activation tanh"),
        (lambda watcher: watcher(make_keras_model([])), "keras.Input"),
        (lambda watcher: watcher(SGDRegressor()), "no coef_"),
        (lambda watcher: watcher(make_pipeline(SGDRegressor())), r"pipeline\[-1\]"),
        (lambda watcher: watcher([1, 2], batch=x), "pair"),
        (lambda watcher: watcher([1, 2], batch=(x, y[:2])), "same rows"),
        (lambda watcher: watcher([1, 2], cost=y), "one number"),
        (lambda watcher: watcher(slope=x, intercept=1), "outside the sum"),
        (lambda watcher: (watcher([0, 0]), watcher(slope=x, intercept=1)), "outside the sum"),
    ],
)
def test_bad_input_names_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(watch(x, y))


@pytest.mark.parametrize(
    "rows", [np.array([[1, 4], [2, 1], [3, 9]]), np.array([[1, 2, 3], [4, 1, 9]])]
)
def test_a_batch_gets_the_columns_of_the_run(rows):
    watcher = watch(rows, y)
    watcher([0, 0, 0], batch=(rows, y))
    assert_allclose(watcher.run.details.batches[1][0], watcher.run.X)


def test_save_creates_directories_and_takes_numeric_labels(tmp_path):
    watcher = watch(x, y, names=2020, target=2021)
    watcher([1, 2])
    watcher.save(path := tmp_path / "new/loop.svg")
    assert "2020" in path.read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="Cannot write"):
        watcher.save(path / "loop.svg")


def test_a_watcher_that_is_never_called_says_so_when_its_cell_ends():
    callbacks, outputs = [], []
    frontend = SimpleNamespace(
        call_after_cell=callbacks.append, show=lambda bundle, _: outputs.append(bundle)
    )
    with use_frontend(frontend):
        watch(x, y)
        callbacks[0]()
    assert "no steps yet" in outputs[0]["text/plain"]


@pytest.mark.parametrize("is_new", [True, False])
def test_a_model_that_is_created_inside_the_loop_is_told_from_copies_of_one(is_new):
    watcher, rng = watch(x, y), np.random.default_rng(0)
    for k in range(1, 21):
        slope, intercept = rng.uniform(-1, 1, 2) if is_new else np.array([1.5, 2]) * (1 - 0.7**k)
        watcher(make_module({"weight": [slope], "bias": [intercept]}))
    assert (diagnose(watcher.run).mistake == "not_carried_on") == is_new


@pytest.mark.parametrize("name", ["Dropout", "Normalization", "Flatten"])
def test_a_layer_that_changes_the_inputs_is_named(name):
    weights, rng, watcher = [[[0.0]], [0.0]], np.random.default_rng(0), watch(x, y)
    model = make_keras_model(weights)
    model.layers.insert(0, type(name, (), {})())
    for _ in range(20):
        weights[:] = rng.normal(size=(1, 1)), rng.normal(size=1)
        watcher(model)
    assert (f"a {name} layer" in diagnose(watcher.run).sentences[1]) == (name != "Flatten")


@pytest.mark.parametrize("intercept", [[], np.ones(3), np.ones((3, 3))])
def test_an_intercept_that_is_not_one_number_is_named(intercept):
    with pytest.raises(ValueError, match=f"intercept has {np.size(intercept)} values"):
        watch(x, y)(slope=1.0, intercept=intercept)
