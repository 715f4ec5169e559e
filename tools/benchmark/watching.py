"""What watching adds to a learner's own loop on the line run, in a real kernel."""

import nbformat
from nbclient import NotebookClient

from tools.benchmark import print_times

SETUP = """
import time
import matplotlib.pyplot as plt
import numpy as np
from IPython.display import clear_output
from livelossplot import PlotLosses
from livelossplot.outputs import MatplotlibPlot
from gdlab.live import watch

rng = np.random.RandomState(321)
x = rng.rand(1000)
y = 2 + 5 * x + rng.rand(1000)
times = []

def redraw(w, b, costs):
    costs.append(np.mean((w * x + b - y) ** 2) / 2)
    clear_output(wait=True)
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5))
    left.scatter(x, y, 5)
    left.plot([0, 1], [b, b + w])
    right.plot(costs)
    plt.show()
"""
LOOP = """
began = time.perf_counter()
w, b, N = 0.0, 0.0, {every}
{before}
for k in range(1, {n_iter} + 1):
    r = w * x + b - y
    w, b = w - 0.001 * (r @ x) / 1000, b - 0.001 * r.sum() / 1000
    {inside}
"""
AFTER = "times.append(time.perf_counter() - began)"  # its own cell, to count the last picture
WAYS = {
    "nothing": ("", ""),
    "watch": ("watcher = watch(x, y, every=N, lr=0.001)", "watcher(slope=w, intercept=b)"),
    "clear_output": ("costs = []", "if k % N == 0: redraw(w, b, costs)"),
    "livelossplot": (
        "plot = PlotLosses(outputs=[MatplotlibPlot()])",
        "if k % N == 0: plot.update({'cost': np.mean(r**2) / 2}); plot.send()",
    ),
}


def time_loops(loops: list[tuple[str, int, int]]) -> list[float]:
    cells = [SETUP]
    for way, every, n_iter in loops:
        before, inside = WAYS[way]
        cells += [LOOP.format(before=before, inside=inside, every=every, n_iter=n_iter), AFTER]
    cells.append("print(*times)")
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(notebook, timeout=300).execute()
    return [float(seconds) for seconds in notebook.cells[-1].outputs[0].text.split()]


def main() -> None:
    warm_up = [(way, 1, 2) for way in WAYS]
    for every in (2000, 100):
        ways = ["nothing", "watch"] * 3 + ["clear_output", "livelossplot"]
        times = time_loops(warm_up + [(way, every, 30_000) for way in ways])[len(warm_up) :]
        bare, ours = min(times[0:6:2]), min(times[1:6:2])
        for peer, theirs in zip(ways[6:], times[6:], strict=True):
            print_times(f"time added by watch, every={every}", ours - bare, peer, theirs - bare)
    bare, ours = time_loops(warm_up + [(way, 10**9, 10**6) for way in ("nothing", "watch")])[-2:]
    print(f"  a call that does not draw: {ours - bare:.1f} µs; one step of the loop: {bare:.1f} µs")
