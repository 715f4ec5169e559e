"""Drive a real JupyterLab, started by `gdlab`, from a Playwright browser."""

import json
import os
import subprocess
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import nbformat

OPTIONS = ["--no-browser", "--expose-app-in-browser", "--port=0"]
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"


@contextmanager
def start_server(home: Path) -> Iterator[dict[str, Any]]:
    """Serve `home/course` with default settings, and yield Jupyter's record of the server."""
    directories = {
        f"JUPYTER_{kind.upper()}_DIR": str(home / kind) for kind in ("config", "runtime", "data")
    }
    command = [str(Path(sysconfig.get_path("scripts"), "gdlab")), str(home / "course")]
    with (home / "log").open("w") as log:
        process = subprocess.Popen(
            command + OPTIONS, env=os.environ | directories, stdout=log, stderr=log
        )
    try:
        while "Use Control-C" not in (home / "log").read_text(encoding="utf-8"):
            if process.poll() is not None:
                raise RuntimeError((home / "log").read_text(encoding="utf-8"))
            time.sleep(0.2)
        yield json.loads(next(home.glob("runtime/jpserver-*.json")).read_text(encoding="utf-8"))
    finally:
        process.terminate()
        process.wait()


@contextmanager
def open_notebook(browser: Any, info: dict[str, Any], name: str | None = None) -> Iterator[Any]:
    """Yield a laptop-sized page with the notebook `name` open, or the server's default."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_default_timeout(120_000)
    page.route(lambda url: not url.startswith(info["url"]), lambda request: request.abort())
    route = f"lab/workspaces/{Path(name).stem}/tree/{name}" if name else ""
    page.goto(f"{info['url']}{route}?token={info['token']}")
    page.wait_for_function(f"{KERNEL}?.status === 'idle'")
    try:
        yield page
    finally:
        page.evaluate(f"{KERNEL}.shutdown()")
        page.close()


def write_notebook(path: Path, cells: list[str]) -> None:
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, path)


def run_all(page: Any) -> None:
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    page.wait_for_function(f"{KERNEL}.status === 'idle'")
