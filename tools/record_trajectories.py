"""Record short training runs of PyTorch and Keras, so that the tests need neither library.

Run `python -m tools.record_trajectories` where torch and keras are installed. It also runs the
recipes in docs/watch.md that need them.
"""

import json
import os
import re
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np

from gdlab.diagnosis import WatchedRun
from gdlab.live import Watcher, watch

ROOT = Path(__file__).parents[1]
OUTPUT_PATH = ROOT / "tests/fixtures/trajectories.json"
ROW_COUNT = 24

rng = np.random.default_rng(0)
FEATURES = rng.normal(0.5, 1, (ROW_COUNT, 1)).round(2)
TARGETS = (3 * FEATURES[:, 0] + 1.5 + 0.3 * rng.normal(size=ROW_COUNT)).round(2)


def train_pytorch(
    optimizer_name: str, lr: float, mistake: str | None, batch_size: int, **options: float
) -> Watcher:
    import torch

    torch.manual_seed(0)
    x, y = torch.tensor(FEATURES).float(), torch.tensor(TARGETS).float()
    model = torch.nn.Linear(1, 1)
    trained = torch.nn.Linear(1, 1) if mistake == "never_moves" else model
    optimizer = getattr(torch.optim, optimizer_name)(trained.parameters(), lr=lr, **options)
    watcher = watch(x, y, lr=lr)
    watcher(model, step=0)
    for _ in range(30 * batch_size // ROW_COUNT):
        for rows in torch.randperm(ROW_COUNT).split(batch_size):
            targets = y[rows] if mistake == "broadcast" else y[rows, None]
            loss = ((model(x[rows]) - targets) ** 2).mean()
            if mistake != "gradient_not_reset":
                optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            watcher(model, cost=loss, batch=(x[rows], y[rows]) if batch_size < ROW_COUNT else None)
    return watcher


def train_keras(optimizer_name: str, batch_size: int) -> Watcher:
    os.environ["KERAS_BACKEND"] = "torch"
    import keras

    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile(optimizer=optimizer_name, loss="mse")
    watcher = watch(FEATURES, TARGETS)
    watcher(model, step=0)
    callback = keras.callbacks.LambdaCallback(on_train_batch_end=lambda _, logs: watcher(model))
    epochs = 30 * batch_size // ROW_COUNT
    model.fit(FEATURES, TARGETS, batch_size, epochs, verbose=0, callbacks=[callback])
    return watcher


def serialize_run(watcher: Watcher, optimizer: str, mistake: str | None) -> dict[str, object]:
    """Return the watcher's records as JSON values, with the loop's true optimizer and mistake."""
    run = watcher.run
    assert isinstance(run, WatchedRun) and run.details.settings
    batches = run.details.batches.values()
    return {
        "optimizer": optimizer,
        "mistake": mistake,
        "lr": run.lr,
        "settings": asdict(run.details.settings),
        "thetas": [[float(str(value)) for value in row] for row in run.thetas.astype(np.float32)],
        "costs": [float(f"{cost:.7g}") for cost in run.details.reported_costs.values()],
        "rows": [abs(y[:, None] - TARGETS).argmin(axis=1).tolist() for _, y in batches],
    }


def run_recipes() -> None:
    """Run the manual's examples that import torch or keras."""
    manual = (ROOT / "docs/watch.md").read_text(encoding="utf-8")
    namespace: dict[str, object] = {}
    for code in re.findall(r"```py(?:thon)?\n(.*?)```", manual, re.DOTALL):
        exec(re.sub(r"watcher\.save\(.*", "", code), namespace)


def main() -> None:
    assert len(set(TARGETS)) == ROW_COUNT  # a batch's rows are identified by their targets
    runs = {}
    for name, optimizer, lr, options in [
        ("SGD", "gradient_descent", 0.02, {}),
        ("SGD", "momentum", 0.005, {"momentum": 0.9}),
        ("Adam", "adam", 0.02, {}),
        ("RMSprop", "rmsprop", 0.01, {}),
    ]:
        for mistake in (None, "gradient_not_reset", "broadcast"):
            for size in (ROW_COUNT, 8):
                watcher = train_pytorch(name, lr, mistake, size, **options)
                key = f"pytorch {optimizer} {mistake or 'correct'} {size}"
                runs[key] = serialize_run(watcher, optimizer, mistake)
    watcher = train_pytorch("SGD", 0.02, "never_moves", ROW_COUNT)
    runs["pytorch never_moves"] = serialize_run(watcher, "gradient_descent", "never_moves")
    for name, optimizer in [("sgd", "gradient_descent"), ("adam", "adam"), ("rmsprop", "rmsprop")]:
        for size in (ROW_COUNT, 8):
            runs[f"keras {optimizer} {size}"] = serialize_run(
                train_keras(name, size), optimizer, None
            )
    recording = {
        "versions": {library: version(library) for library in ("torch", "keras")},
        "x": FEATURES[:, 0].tolist(),
        "y": TARGETS.tolist(),
        "runs": runs,
    }
    OUTPUT_PATH.write_text(json.dumps(recording, separators=(",", ":")) + "\n", encoding="utf-8")
    run_recipes()


if __name__ == "__main__":
    main()
