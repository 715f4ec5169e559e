"""The benchmark's parts, and the clock and data that they share."""

import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np

import gd


def measure_seconds(*jobs: Callable[[], Any], budget: float = 2) -> list[float]:
    """Return each job's best time after a warm-up. The jobs alternate, to share any noise."""
    for job in jobs:
        job()
    best, end, rounds = [np.inf] * len(jobs), time.perf_counter() + budget, 0
    while rounds < 3 or time.perf_counter() < end:
        for i, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            best[i] = min(best[i], time.perf_counter() - start)
        rounds += 1
    return best


def measure_peak_bytes(job: Callable[[], Any]) -> int:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def print_times(work: str, ours: float, peer: str, theirs: float) -> None:
    times = f"{1e3 * ours:9.2f} ms   {peer:<18}{1e3 * theirs:9.2f} ms"
    print(f"  {work:<42}{times}   peer/ours {theirs / ours:.2f}", flush=True)


def make_line_data() -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.RandomState(321)
    x = rng.rand(1000)
    return gd.add_intercept(x), 2 + 5 * x + rng.rand(1000)


def make_random_data(m: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return features (with no column of ones) and a target."""
    rng = np.random.default_rng([m, n])
    features = rng.normal(0.3, 1, (m, n))
    return features, 2 + features @ rng.normal(size=n) + rng.normal(size=m)
