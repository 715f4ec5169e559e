"""From key press to new picture in JupyterLab, beside `interact` on the same panels."""

import shutil
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from playwright.sync_api import sync_playwright

from tools.benchmark import print_times
from tools.lessons import lab

SETUP = """
import matplotlib.pyplot as plt
import numpy as np
from IPython.core.pylabtools import print_figure
from IPython.display import Image, display
from ipywidgets import interact

import gd
from gdlab import plots, widgets

plots.theme()
rng = np.random.RandomState(321)
x = rng.rand(1000)
X, y = gd.add_intercept(x), 2 + 5 * x + rng.rand(1000)
run = gd.descend(X, y, 0.3, 100)
many_x = rng.rand(100_000)
many_X, many_y = gd.add_intercept(many_x), 2 + 5 * many_x + rng.rand(100_000)


def line_and_map(k):
    figure, (left, right) = plots.panels(2)
    plots.line(X, y, run.thetas[k], ax=left)
    plots.path(gd.record(X, y, run.thetas[k : k + 1]), ax=right)
    return figure


def map_and_costs(k):
    figure, (left, right) = plots.panels(2)
    scaled = gd.descend(gd.add_intercept(x * k / 50), y, 0.5, 50)
    plots.path(scaled, equal=True, ax=left)
    plots.costs(scaled, log=True, ax=right)
    return figure


def peer(make_figure):
    def draw(k=10):
        figure = make_figure(k)
        plt.close(figure)
        display(Image(print_figure(figure)))  # what plt.show does in a notebook

    interact(draw, k=(1, 100))
"""
PEERS = {
    "line(X, y, True)": "line_and_map",
    "gradient(X, y)": "lambda k: plots.slices(X, y, run.thetas[k])",
    "player(run, every=1)": "lambda k: plots.overview(gd.record(X, y, run.thetas[: k + 1]))",
    "rate(X, y)": "lambda k: plots.overview(gd.descend(X, y, k / 60, 100))",
    "scaling(x, y)": "map_and_costs",
}
DRAGGED = {  # each explorer, and the handle to drag
    "line(X, y, True)": "theta",
    "rate(X, y)": "theta",
    "bowl(X, y)": "bowl",
    "line(many_X, many_y, True)": "theta",
    "rate(many_X, many_y)": "theta",
    "points(many_x, many_y)": "point",
}
CLOCK = """cell => {
    cell.addEventListener('keydown', () => window.pressed = performance.now(), true);
    for (const type of ['load', 'gdlab-drawn'])
        cell.addEventListener(type, () => window.shown = performance.now(), true);
}"""
# With the button held, move the pointer at every frame of the screen for a second.
DRAG = """async ([cell, handle]) => {
    const { x, y } = handle.getBoundingClientRect(), start = performance.now();
    let pictures = 0, frames = 0;
    cell.addEventListener('gdlab-drawn', () => pictures++);
    while (performance.now() < start + 1000) {
        const move = { bubbles: true, pointerId: 1, clientX: x + frames++, clientY: y };
        handle.dispatchEvent(new PointerEvent('pointermove', move));
        await new Promise(requestAnimationFrame);
    }
    return [pictures, frames];
}"""


def measure_delay(page: Any, slider: Any, presses: int, idle_ms: int) -> float:
    """Return seconds from the last of some quick key presses until the last picture has arrived."""
    for _ in range(presses):
        slider.press("ArrowRight")
    page.wait_for_function(
        "idle_ms => window.shown > window.pressed && performance.now() > window.shown + idle_ms",
        arg=idle_ms,
        polling=50,
    )
    return float(page.evaluate("window.shown - window.pressed")) / 1000


def find_slider(cell: Any) -> Any:
    cell.scroll_into_view_if_needed()
    cell.locator(".gdlab-panels, .widget-output img").wait_for()
    cell.evaluate(CLOCK)
    return cell.locator("input[type=range], .noUi-handle").first


def count_drag_frames(page: Any, cell: Any, name: str) -> list[int]:
    handle = cell.locator(f"[data-handle={name}]")
    handle.hover()
    page.mouse.down()
    counts: list[int] = page.evaluate(DRAG, [cell.element_handle(), handle.element_handle()])
    page.mouse.up()
    return counts


def main() -> None:
    sources = [SETUP]
    for ours, theirs in PEERS.items():
        sources += [f"widgets.{ours}", f"peer({theirs})"]
    sources += [f"widgets.{ours}" for ours in DRAGGED]
    with (
        TemporaryDirectory() as home,
        sync_playwright() as playwright,
        lab.start_server(Path(home)) as info,
    ):
        lab.write_notebook(Path(home, "course/sliders.ipynb"), sources)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with lab.open_notebook(browser, info, "sliders.ipynb") as page:
            lab.run_all(page)
            cells = iter(page.locator(".jp-CodeCell").all()[1:])
            for name in PEERS:
                slider = find_slider(next(cells))
                our_delay = median(measure_delay(page, slider, 1, 50) for _ in range(9))
                burst_delay = measure_delay(page, slider, 20, 300)
                slider = find_slider(next(cells))
                other = median(measure_delay(page, slider, 1, 50) for _ in range(5))
                print_times(f"widgets.{name}", our_delay, "interact", other)
                print(f"    the last of 20 quick presses: {1e3 * burst_delay:.0f} ms")
            for name, handle in DRAGGED.items():
                pictures, frames = count_drag_frames(page, next(cells), handle)
                print(f"  dragging widgets.{name}: {pictures} pictures in {frames} screen frames")
