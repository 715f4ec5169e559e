"""A whole run, with every theta and cost, beside loops in numpy, JAX and numba."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numba
import numpy as np
from sklearn.model_selection import train_test_split

import gd
from gdlab.datasets import load
from gdlab.theory import leap
from tools.benchmark import make_line_data, make_random_data, measure_seconds, print_times

jax.config.update("jax_enable_x64", True)
type Pair = tuple[np.ndarray, np.ndarray]


def run_numpy_loop(X: np.ndarray, y: np.ndarray, lr: float, n: int) -> Pair:
    theta, thetas, costs = np.zeros(X.shape[1]), np.empty((n + 1, X.shape[1])), np.empty(n + 1)
    for k in range(n + 1):
        r = X @ theta - y
        thetas[k], costs[k] = theta, r @ r / (2 * len(y))
        theta = theta - lr / len(y) * (r @ X)
    return thetas, costs


@partial(jax.jit, static_argnums=3)
def run_jax_scan(X: Any, y: Any, lr: float, n: int) -> Any:
    def step(theta: Any, _: None) -> Any:
        r = X @ theta - y
        return theta - lr / len(y) * (r @ X), (theta, r @ r / (2 * len(y)))

    return jax.lax.scan(step, jax.numpy.zeros(X.shape[1]), length=n + 1)[1]


@numba.njit(fastmath=True)  # type: ignore[untyped-decorator]
def run_numba_loop(columns: np.ndarray, y: np.ndarray, lr: float, n: int) -> Pair:
    """One pass a step, over blocks of rows that stay in the cache, in loops that vectorise."""
    d, m = columns.shape
    thetas, costs, r = np.zeros((n + 2, d)), np.zeros(n + 1), np.empty(1024)
    for k in range(n + 1):
        for j in range(d):
            thetas[k + 1, j] = thetas[k, j]
        for first in range(0, m, 1024):
            target = y[first : first + 1024]
            for i in range(len(target)):
                r[i] = -target[i]
            for j in range(d):
                x, weight = columns[j, first : first + 1024], thetas[k, j]
                for i in range(len(x)):
                    r[i] += weight * x[i]
            for j in range(d):
                x, total = columns[j, first : first + 1024], 0.0
                for i in range(len(x)):
                    total += r[i] * x[i]
                thetas[k + 1, j] -= lr / m * total
            total = 0.0
            for i in range(len(target)):
                total += r[i] * r[i]
            costs[k] += total / (2 * m)
    return thetas[:-1], costs


def compare(name: str, X: np.ndarray, y: np.ndarray, lr: float, n: int) -> None:
    on_device = jax.device_put((X, y))
    peers: dict[str, Callable[[], Pair]] = {
        "numpy loop": lambda: run_numpy_loop(X, y, lr, n),
        "JAX scan": lambda: jax.block_until_ready(run_jax_scan(*on_device, lr, n)),
        "numba loop": lambda: run_numba_loop(X.T, y, lr, n),
    }
    run, plain = leap(X, y, lr, n), gd.descend(X, y, lr, n)
    for thetas, costs in [(plain.thetas, plain.costs), *(peer() for peer in peers.values())]:
        np.testing.assert_allclose(thetas, run.thetas, rtol=1e-8, atol=1e-10)
        np.testing.assert_allclose(costs, run.costs, rtol=1e-8)
    times = {peer: measure_seconds(job, budget=0.5)[0] for peer, job in peers.items()}
    fastest = min(times, key=times.__getitem__)
    print_times(
        f"leap, {name}", measure_seconds(lambda: leap(X, y, lr, n))[0], fastest, times[fastest]
    )
    ours, theirs = measure_seconds(lambda: gd.descend(X, y, lr, n), peers["numpy loop"])
    print_times(f"descend, {name}", ours, "numpy loop", theirs)


def main() -> None:
    compare("synthetic run", *make_line_data(), 0.001, 30_000)
    homes = train_test_split(load("boston"), test_size=0.2, random_state=100)[0]
    compare(
        "housing run", gd.add_intercept(homes[["RM", "LSTAT"]]), np.array(homes.MEDV), 1e-4, 100_000
    )
    for m, n, steps in [(100_000, 20, 1000), (7000, 6, 5000), (50, 1, 100)]:
        features, y = make_random_data(m, n)
        compare(f"{m:,} × {n}, {steps:,} steps", gd.add_intercept(features), y, 0.01, steps)
