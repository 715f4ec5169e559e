"""Verdicts on real training runs: recorded from PyTorch and Keras, and live from scikit-learn."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import SGDRegressor

from gdlab.diagnosis import ModelSettings, diagnose
from gdlab.live import watch
from paths import FIXTURES

pytestmark = pytest.mark.filterwarnings("error")
RECORDING = json.loads((FIXTURES / "trajectories.json").read_text(encoding="utf-8"))
x, y = np.array(RECORDING["x"]), np.array(RECORDING["y"])


def replay(recorded, has_start):
    watcher = watch(x, y, lr=recorded["lr"])
    for step, (intercept, slope) in enumerate(np.float32(recorded["thetas"])):
        rows = recorded["rows"][step - 1] if step and recorded["rows"] else None
        cost = recorded["costs"][step - 1] if step and recorded["costs"] else None
        if step or has_start:
            batch = rows and (x[rows], y[rows])
            watcher(slope=slope, intercept=intercept, step=step, cost=cost, batch=batch)
    settings = ModelSettings(**recorded["settings"])
    return diagnose(replace(watcher.run, details=replace(watcher.run.details, settings=settings)))


@pytest.mark.parametrize("has_start", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", RECORDING["runs"])
def test_a_recorded_run_gets_its_optimizer_or_its_mistake(name, has_start):
    recorded = RECORDING["runs"][name]
    verdict = replay(recorded, has_start)
    assert verdict.mistake == recorded["mistake"]
    assert "theta[" not in repr(verdict)
    if not verdict.mistake:
        assert (verdict.optimizer, verdict.status) == (recorded["optimizer"], "unfinished")
        assert not recorded["costs"] or "report is the mean squared error" in verdict.sentences[-1]


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("never_moves", "optimizer.step()"), ("adam gradient_not_reset 8", "optimizer.zero_grad()")],
)
def test_a_pytorch_remedy_uses_its_terms(name, remedy):
    assert remedy in repr(replay(RECORDING["runs"][f"pytorch {name}"], has_start=True))


def train_sgd(features, targets, epoch_count=30, **options):
    model, watcher = SGDRegressor(random_state=0, **options), watch(features, targets)
    for _ in range(epoch_count):
        watcher(model.partial_fit(features, targets))
    return diagnose(watcher.run)


@pytest.mark.parametrize("epoch_count", [1, 3, 30])
def test_sgd_on_raw_features_is_diverging_and_the_advised_rate_is_stable(epoch_count):
    features = 200 + 14 * x[:, None]
    verdict = train_sgd(features, y, epoch_count)
    assert (verdict.status, verdict.cause, verdict.mistake) == ("diverging", "rate", None)
    assert train_sgd(features, y, eta0=verdict.advice.lr).status == "unfinished"


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("epoch_count", [2, 30])
def test_sgd_is_diverging_whichever_side_of_the_minimum_each_epoch_ends_on(epoch_count, seed):
    areas = np.random.default_rng(seed).uniform(500, 3000, (60, 1))
    verdict = train_sgd(areas, 100 * areas[:, 0] + 5e4, epoch_count)
    assert (verdict.status, verdict.cause) == ("diverging", "rate")


def test_sgd_at_a_low_rate_gets_one_that_comes_closer():
    verdict = train_sgd(x[:, None], y, eta0=1e-4)
    assert train_sgd(x[:, None], y, eta0=verdict.advice.lr).distance < verdict.distance / 5


def test_the_slow_intercept_of_sparse_input_is_named():
    features = np.random.default_rng(0).normal(size=(100, 2))
    verdict = train_sgd(sparse.csr_matrix(features), features @ [5, 0.3] + 80, 10)
    assert verdict.mistake == "uneven_factor"


@pytest.mark.parametrize("options", [{"alpha": 1.0}, {"loss": "huber"}])
def test_a_declared_penalty_or_loss_is_not_blamed(options):
    verdict = train_sgd(x[:, None], y, **options)
    assert verdict.mistake is None and verdict.sentences[1].startswith("The model has")


@pytest.mark.parametrize("restarts", ["new model", "fit", None])
def test_a_model_that_starts_again_is_named(restarts):
    model, watcher = SGDRegressor(random_state=0, max_iter=5, tol=None), watch(x, y)
    for epoch in range(6):
        model = SGDRegressor(random_state=epoch) if restarts == "new model" else model
        rows = slice(epoch, epoch + 12)
        watcher((model.fit if restarts == "fit" else model.partial_fit)(x[rows, None], y[rows]))
    watcher(model)  # a second look at one state is no restart
    assert diagnose(watcher.run).mistake == ("not_carried_on" if restarts else None)


def test_training_on_a_few_rows_is_not_called_noise():
    model, watcher = SGDRegressor(random_state=0), watch(x, y)
    for _ in range(200):
        watcher(model.partial_fit(np.tile(x[:3], 8)[:, None], np.tile(y[:3], 8)))
    assert diagnose(watcher.run).cause is None and "every row" in repr(diagnose(watcher.run))


def test_final_coefficients_get_a_question_and_no_step_count():
    watcher = watch(x / 10, y / 100)
    watcher(SGDRegressor(random_state=0).fit(x[:, None] / 10, y / 100))
    verdict = diagnose(watcher.run)
    assert (verdict.status, verdict.steps_left) == ("unfinished", None)
    assert "tol=None" in repr(verdict) and "1 step" not in repr(verdict)


def test_swapped_arguments_are_suspected():
    model, watcher = SGDRegressor(random_state=0), watch(x, y)
    for _ in range(100):
        watcher(model.partial_fit(y[:, None], x))
    assert "swapped" in " ".join(diagnose(watcher.run).sentences)


def test_a_wrong_pytorch_loss_is_blamed_for_steps_that_match_no_loop():
    watcher, theta, rng = watch(x, y), np.zeros(2), np.random.default_rng(0)
    for _ in range(30):
        cost = np.mean((theta[0] + theta[1] * x[:, None] - y) ** 2)
        theta = theta + rng.uniform(0, 0.1, 2)
        watcher(theta, cost=cost)
    details = replace(watcher.run.details, settings=ModelSettings("pytorch"))
    assert diagnose(watcher.run).mistake == "cost_broadcast"
    assert diagnose(replace(watcher.run, details=details)).mistake == "broadcast"


@pytest.mark.parametrize("loss", ["huber", "epsilon_insensitive"])
def test_a_declared_loss_gets_no_rate_and_no_count_of_updates(loss):
    verdict = train_sgd(x[:, None], 100 * y, loss=loss)
    assert verdict.advice is None and "30 recorded steps" in verdict.sentences[0]


def test_the_remedy_for_a_declared_penalty_works():
    def fit(alpha):
        model, watcher = SGDRegressor(alpha=alpha, random_state=0), watch(x, y)
        for _ in range(200):
            watcher(model.partial_fit(x.reshape(len(y), -1), y))
        return diagnose(watcher.run)

    assert "`alpha=0`" in " ".join(fit(0.5).sentences)
    assert fit(0).distance < fit(0.5).distance / 10


def test_a_loss_that_is_always_zero_points_to_a_classification_loss():
    watcher = watch(x, y, lr=0.01)
    for _ in range(20):
        watcher(slope=np.float32(0.43), intercept=np.float32(-0.28), cost=0.0)
    details = replace(watcher.run.details, settings=ModelSettings("pytorch"))
    verdict = diagnose(replace(watcher.run, details=details))
    assert "always 0, as a classification loss" in " ".join(verdict.sentences)
