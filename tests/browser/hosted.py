"""Build the site once, and serve it on loopback to a browser that can reach nothing else."""

import shutil
import threading
from contextlib import contextmanager
from functools import cache, partial

import pytest

pytest.importorskip("myst_nb", reason="the site needs the `site` dependency group")
if not shutil.which("npm"):
    pytest.skip("the site needs npm", allow_module_level=True)

from tools.site import website
from tools.site.serve import SiteHandler, SiteServer

TIMEOUT_MS = 120_000  # Python loads slowly on a busy machine


@cache
def build_site_once(temporary_directory):
    site = temporary_directory / "served" / "course"
    try:
        website.build_site(site)
    except SystemExit as error:  # pytest would report this as an internal error
        pytest.fail(str(error), pytrace=False)
    return site


@contextmanager
def serve_site(site):
    """Yield the site's URL. It is below the root, so that an absolute link would break."""
    with SiteServer(("127.0.0.1", 0), partial(SiteHandler, directory=site.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/{site.name}/"
        server.shutdown()


@contextmanager
def open_page(browser, base_url, width=1280, height=720, **options):
    """Yield a tab with empty storage. Fail on a 404, an outside request or a script error."""
    errors = []

    def block_request(route):
        errors.append(route.request.url)
        route.abort()

    viewport = {"width": width, "height": height}
    with browser.new_context(viewport=viewport, base_url=base_url, **options) as context:
        context.set_default_timeout(TIMEOUT_MS)
        context.route(lambda url: not url.startswith(base_url), block_request)
        context.on("response", lambda reply: reply.status >= 400 and errors.append(reply.url))
        context.on("weberror", lambda error: errors.append(error.error.message))
        yield context.new_page()
    assert errors == []
