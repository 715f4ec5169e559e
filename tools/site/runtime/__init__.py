"""The Python that runs in a page, where numpy is the only large library.

web/worker.js calls `create_handler` once, and passes each request to the function that it returns.
"""

import json
import pickle
from collections.abc import Callable
from pathlib import Path

from tools.site.runtime.page import Page


def create_handler(page_path: str, send_progress: Callable[[str], None]) -> Callable[[str], str]:
    """Load a pickled Page, and return a function from a JSON request to its JSON response.

    A request is `[method, arguments]`. `send_progress` receives a running cell's HTML.
    """
    page: Page = pickle.loads(Path(page_path).read_bytes())  # written by our own build
    page.send_progress = send_progress

    def handle_request(request: str) -> str:
        method, arguments = json.loads(request)
        return json.dumps(getattr(page, method)(**arguments))

    return handle_request
