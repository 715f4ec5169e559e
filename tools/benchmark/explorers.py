"""Processor time of each explorer, the 3D stills and films: usual size, and ten times as large."""

import io
import os
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import gd
from gdlab import plots, theory, widgets
from gdlab.animation import animate
from gdlab.svg import HEIGHT, WIDTH
from gdlab.widgets.controls import Handle, Slider
from tools.benchmark.pictures import to_png


def measure_cpu_ms(job: Callable[[], Any], repeats: int) -> float:
    """Return the median, with the time of any program that the job ran, such as ffmpeg."""

    def get_cpu_time() -> float:
        return time.process_time() + os.times().children_user + os.times().children_system

    times = []
    for _ in range(repeats):
        start = get_cpu_time()
        job()
        times.append(get_cpu_time() - start)
    return 1e3 * median(times)


def make_car_data(m: int) -> tuple[np.ndarray, np.ndarray]:
    """Return distance and age, which are skewed and related, and a price that falls with both."""
    rng = np.random.default_rng(m)
    age = rng.gamma(3, 2, m)
    features = np.column_stack([age * rng.lognormal(0, 0.4, m) / 8, age / 5])
    return features, 30_000 - features @ [4000, 6000] + rng.normal(0, 2500, m)


def make_long_run(features: np.ndarray, y: np.ndarray, n_iter: int) -> gd.Run:
    X = gd.add_intercept(features)
    return theory.leap(X, y, 50 * theory.best_lr(X) / n_iter, n_iter)


def list_explorers(size: int) -> dict[str, Callable[[], widgets.Explorer]]:
    features, y = make_car_data(1000 * size)
    x, X = features[:, 0], gd.add_intercept(features[:, 0])
    run, two = make_long_run(x, y, 30_000 * size), make_long_run(features, y, 30_000 * size)
    return {
        "line": lambda: widgets.line(X, y),
        "line, with the cost": lambda: widgets.line(X, y, cost=True),
        "bowl": lambda: widgets.bowl(X, y),
        "gradient": lambda: widgets.gradient(X, y),
        "player": lambda: widgets.player(run),
        "player, every=1": lambda: widgets.player(run, every=1),
        "player, two features": lambda: widgets.player(two),
        "rate": lambda: widgets.rate(X, y, 100 * size),
        "scaling": lambda: widgets.scaling(x, y, 50 * size),
        "points": lambda: widgets.points(x, y),
        "playground": lambda: widgets.playground(x, y, n_iter=500 * size, every=50),
        "minibatch": lambda: widgets.minibatch(X, y, 400 * size),
        "momentum": lambda: widgets.momentum(X, y, 100 * size),
        "degree": lambda: widgets.degree(x[::2], y[::2], x[1::2], y[1::2]),
    }


def render_first_picture(make: Callable[[], widgets.Explorer]) -> None:
    """Do what running the cell does: the explorer, its still, and the live page."""
    explorer = make()
    explorer.still().html()
    explorer.respond([{"type": "open"}])


def measure_slowest_move(explorer: widgets.Explorer) -> float:
    """Return the time of the slowest control, each by its median over five positions."""
    moves: list[list[list[dict[str, Any]]]] = []
    for control in explorer.frame.controls:
        if isinstance(control, Slider):
            indices = np.linspace(len(control.values) - 1, 0, 5).round().astype(int).tolist()
            moves.append([[{"type": "set", "target": control.name, "index": i}] for i in indices])
        elif isinstance(control, Handle):
            at = (control.panel.to_pixels(control.position) / [WIDTH, HEIGHT]).tolist()
            press = {"type": "press", "target": control.name, "at": at}
            moves.append([[press, {"type": "move", "at": [k / 8, 0.5]}] for k in range(2, 7)])
    return max(
        median(measure_cpu_ms(partial(explorer.respond, events), 1) for events in five)
        for five in moves
    )


def list_picture_jobs(size: int, directory: str) -> dict[str, Callable[[], Any]]:
    features, y = make_car_data(1000 * size)
    run, two = (
        make_long_run(features[:, 0], y, 30_000 * size),
        make_long_run(features, y, 30_000 * size),
    )
    return {
        "plots.planes": lambda: to_png(plots.planes(two)),
        "plots.bowl": lambda: to_png(plots.bowl(run.X, y, run.thetas, path=True)),
        "GIF, 31 frames": lambda: animate(run, 1000 * size).save(Path(directory, "run.gif")),
        "GIF of a plane": lambda: animate(two, 1000 * size).save(Path(directory, "run.gif")),
        "MP4, 31 frames": lambda: animate(run, 1000 * size).save(Path(directory, "run.mp4")),
    }


def main() -> None:
    plt.switch_backend("Agg")
    usual, large = list_explorers(1), list_explorers(10)
    for name in usual:
        makers = usual[name], large[name]
        a, b = (measure_cpu_ms(partial(render_first_picture, make), 3) for make in makers)
        c, d = (measure_slowest_move(make()) for make in makers)
        print(f"  {name:<24}first picture {a:5.1f} -> {b:5.1f} ms   a move {c:5.1f} -> {d:5.1f} ms")
    with TemporaryDirectory() as directory:
        small, big = list_picture_jobs(1, directory), list_picture_jobs(10, directory)
        for name in small:
            with redirect_stdout(io.StringIO()):
                a, b = measure_cpu_ms(small[name], 3), measure_cpu_ms(big[name], 3)
            print(f"  {name:<24}{a:5.0f} -> {b:5.0f} ms", flush=True)
