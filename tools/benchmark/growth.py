"""Time and memory of each interface at the usual size, and with ten times the rows and steps."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

import gd
from gdlab import plots
from gdlab.diagnosis import diagnose
from gdlab.exercises import check, get_exercise
from gdlab.optimizers import minibatch, momentum
from gdlab.tables import read_xy
from gdlab.theory import leap
from tools.benchmark import make_random_data, measure_peak_bytes, measure_seconds
from tools.benchmark.pictures import to_png


def list_jobs(size: int, directory: str) -> dict[str, Callable[[], Any]]:
    x, y = make_random_data(1000 * size, 1)
    X, path = gd.add_intercept(x), Path(directory, f"{size}.csv")
    np.savetxt(path, np.column_stack([x, y]), "%.4f", ",", header="x,y", comments="")
    run, noisy = leap(X, y, 1e-4, 30_000 * size), minibatch(X, y, 0.01, 1, 1, 0)
    pair, heights = make_random_data(1000 * size, 2)
    two_features = leap(gd.add_intercept(pair), heights, 1e-4, 30_000 * size)
    tall, target = make_random_data(10_000 * size, 1)
    right_gradient = get_exercise("gradient").answer
    return {
        "diagnose": lambda: diagnose(run),
        "diagnose, mini-batch": lambda: diagnose(noisy),
        "check, right": lambda: [check("gradient", right_gradient) for _ in range(size)],
        "check, unknown mistake": lambda: [
            check("step", lambda X, y, theta, lr: theta**2) for _ in range(size)
        ],
        "read_xy": lambda: read_xy(path, "y", "x"),
        "minibatch, 10,000 rows singly": lambda: minibatch(
            gd.add_intercept(tall), target, 0.01, 1, 1, 0
        ),
        "momentum, 1,000 steps": lambda: momentum(X[:1000], y[:1000], 0.01, 1000 * size, 0.9),
        "fits, every=1": lambda: to_png(plots.fits(run, every=1)),
        **{
            plot.__name__: lambda plot=plot: to_png(plot(run))
            for plot in (
                plots.fits,
                plots.snapshots,
                plots.path,
                plots.costs,
                plots.coefficients,
                plots.overview,
            )
        },
        **{
            plot.__name__: lambda plot=plot: to_png(plot(X, y, run.theta))
            for plot in (
                plots.line,
                plots.predicted,
                plots.residuals,
                plots.contours,
                plots.gradients,
                plots.slices,
                plots.bowl,
                plots.lines_and_bowl,
            )
        },
        "planes": lambda: to_png(plots.planes(two_features)),
        "data": lambda: to_png(plots.data(x, y)),
        "steps_by_rate": lambda: to_png(plots.steps_by_rate(X, y)),
    }


def main() -> None:
    plt.switch_backend("Agg")
    with TemporaryDirectory() as directory:
        usual, large = list_jobs(1, directory), list_jobs(10, directory)
        for name in usual:
            a, b = measure_seconds(usual[name], large[name], budget=0.3)
            c, d = measure_peak_bytes(usual[name]) / 1e6, measure_peak_bytes(large[name]) / 1e6
            print(
                f"  {name:<32}{1e3 * a:8.1f} -> {1e3 * b:7.1f} ms {c:7.1f} -> {d:5.1f} MB",
                flush=True,
            )
