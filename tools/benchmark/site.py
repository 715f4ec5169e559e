"""The time from opening the playground to its first live picture, in Chromium on loopback."""

import shutil
import threading
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, sync_playwright

from tools.site.serve import SiteHandler, SiteServer
from tools.site.website import build_site

VISIT_COUNT = 5
TIMEOUT_MS = 300_000  # on a busy machine, a visit can exceed Playwright's default
# The part of the start-up that belongs to Pyodide: its own files, with nothing imported.
BARE_PYODIDE = """async () => {
  const { loadPyodide } = await import("/assets/pyodide/pyodide.js");
  const { default: createPyodideModule } = await import("/assets/pyodide/pyodide.asm.js");
  await loadPyodide({ indexURL: "/assets/pyodide/", createPyodideModule });
}"""


def time_playground(browser: Browser, base_url: str) -> float:
    """Return the seconds until the explorer is live, in a profile with an empty cache."""
    with browser.new_context() as context:
        page = context.new_page()
        start = time.perf_counter()
        page.goto(f"{base_url}/playground.html", wait_until="commit")
        page.wait_for_function("document.querySelector('.gdlab-panels')", timeout=TIMEOUT_MS)
        return time.perf_counter() - start


def time_bare_pyodide(browser: Browser, base_url: str) -> float:
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{base_url}/slides/index.html")
        start = time.perf_counter()
        page.evaluate(BARE_PYODIDE)
        return time.perf_counter() - start


def main() -> None:
    with TemporaryDirectory() as temporary, sync_playwright() as playwright:
        build_site(site := Path(temporary, "site"))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with SiteServer(("127.0.0.1", 0), partial(SiteHandler, directory=str(site))) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            base_url = f"http://127.0.0.1:{server.server_port}"
            for label, measure in [
                ("playground, first live picture", time_playground),
                ("Pyodide alone, without numpy", time_bare_pyodide),
            ]:
                best = min(measure(browser, base_url) for _ in range(VISIT_COUNT))
                print(f"  {label:<42}{best:9.2f} s", flush=True)
            server.shutdown()
