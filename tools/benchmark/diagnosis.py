"""Time `diagnose` on each kind of loop, with ten times the rows, steps or columns."""

import numpy as np

import gd
from gdlab.diagnosis import diagnose
from gdlab.live import watch
from tools.benchmark import make_random_data, measure_seconds

SIZES = {  # rows, steps and columns of X
    "usual": (100, 1000, 2),
    "rows": (1000, 1000, 2),
    "steps": (100, 10_000, 2),
    "columns": (100, 1000, 20),
    "all three": (1000, 10_000, 20),
}
KINDS = ["correct", "momentum", "batches", "shuffled", "known mistake", "unknown mistake", "Adam"]
LR = 0.01


def record_loop(kind: str, m: int, n_iter: int, d: int, lr: float | None) -> gd.Run:
    features, y = make_random_data(m, d - 1)
    X, watcher = gd.add_intercept(features), watch(features, y, lr=lr)
    theta, velocity, squares = np.zeros((3, d))
    rng = np.random.default_rng(0)
    for k in range(1, n_iter + 1):
        rows = np.arange(m)
        if kind == "batches":
            rows = np.roll(rows, -10 * (k - 1))[:10]
        elif kind == "shuffled":
            rows = rng.choice(rows, 10)
        r = X[rows] @ theta - y[rows]
        if kind == "known mistake":
            r -= theta[0]  # the predictions leave out the intercept
        elif kind == "unknown mistake":
            r -= 0.3 * X[:, -1] * theta[0] + 0.1 * theta[-1]
        direction = 2 * X[rows].T @ r / len(r)
        if kind == "momentum":
            direction = velocity = 0.9 * velocity + direction
        elif kind == "Adam":
            velocity = 0.9 * velocity + 0.1 * direction
            squares = 0.999 * squares + 0.001 * direction**2
            direction = velocity / (1 - 0.9**k) / (np.sqrt(squares / (1 - 0.999**k)) + 1e-8)
        theta = theta - LR * direction
        watcher(theta)
    return watcher.run


def time_verdict(run: gd.Run) -> float:
    return measure_seconds(lambda: diagnose(run), budget=0)[0]


def main() -> None:
    print(" " * 28 + "".join(f"{name:>11}" for name in SIZES))
    for kind in KINDS:
        for lr in (LR, None):
            times = [time_verdict(record_loop(kind, *size, lr)) for size in SIZES.values()]
            label = kind if lr else f"{kind}, no lr"
            print(f"  {label:<26}" + "".join(f"{1e3 * each:8.0f} ms" for each in times), flush=True)
