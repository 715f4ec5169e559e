"""The signature picture and the animations, beside the usual ways of making them."""

import io

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import FuncAnimation

import gd
from gdlab import plots
from gdlab.animation import Layout, animate
from gdlab.plots.notebook_figure import HasFigure
from gdlab.theory import leap
from tools.benchmark import make_line_data, measure_seconds, print_times

X, Y = make_line_data()


def to_png(drawing: HasFigure) -> None:
    drawing.figure.savefig(io.BytesIO(), format="png", dpi=90)
    plt.close(drawing.figure)


def descend_and_plot() -> np.ndarray:
    theta, ends = np.zeros(2), np.array([0, 1])
    for k in range(30_001):
        if k % 2000 == 0:
            _, ax = plt.subplots(figsize=(7, 4.2))
            ax.scatter(X[:, 1], Y, 7)
            ax.plot(ends, theta[0] + theta[1] * ends)
            ax.set(xlabel="x", ylabel="y", title=f"step {k}")
            to_png(ax)
        if k < 30_000:
            theta = theta - 0.001 / len(Y) * ((X @ theta - Y) @ X)
    return theta


def compare_animations(name: str, run: gd.Run, layout: Layout) -> None:
    """Time the notebook output of `animate`, and `to_jshtml` on the same figure, laid out once."""

    def render_gif() -> str:
        return "".join(animate(run, every=1, layout=layout)._repr_mimebundle_().values())

    def render_jshtml() -> str:
        scene = animate(run, every=1, layout=layout).scene
        return FuncAnimation(scene.figure, scene.update, len(run.steps)).to_jshtml()

    ours, theirs = measure_seconds(render_gif, render_jshtml)
    print_times(f"100 frames, {layout}, {name}", ours, "to_jshtml", theirs)
    size, peer_size = len(render_gif()), len(render_jshtml())
    print(f"    notebook bytes: {size:,} against {peer_size:,}, peer/ours {peer_size / size:.1f}")


def main() -> None:
    plt.switch_backend("Agg")
    np.testing.assert_allclose(descend_and_plot(), leap(X, Y, 0.001, 30_000).theta)
    ours, theirs = measure_seconds(
        lambda: to_png(plots.fits(leap(X, Y, 0.001, 30_000), every=2000)), descend_and_plot
    )
    print_times("synthetic reference run to PNG", ours, "a figure each time", theirs)
    for name, lr in [("smooth", 0.3), ("zigzag", 1.55)]:
        compare_animations(name, leap(X, Y, lr, 99), "overview")
        compare_animations(name, leap(X, Y, lr, 99), "fit")
