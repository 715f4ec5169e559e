"""The one module that talks to IPython, or to the web page that runs a cell."""

import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar, Token
from typing import Any, Protocol

__all__ = [
    "Frontend",
    "MimeBundle",
    "disable_png_formatter",
    "get_frontend",
    "register_formatter",
    "show_bundle",
    "use_frontend",
]

type MimeBundle = Mapping[str, Any]  # one output in several forms, by MIME type


class Frontend(Protocol):
    """Where the running cell's outputs go."""

    def show(self, bundle: MimeBundle, metadata: Mapping[str, Any] | None = None) -> None:
        """Append an output."""

    def create_output(self) -> Callable[[MimeBundle], None]:
        """Return a function that shows a bundle, each in place of the one before."""

    def call_after_cell(self, callback: Callable[[], None]) -> None:
        """Call `callback` once when the cell ends, also after an error or an interrupt."""


class _KernelFrontend:
    def __init__(self, shell: Any) -> None:
        self.shell = shell

    def show(self, bundle: MimeBundle, metadata: Mapping[str, Any] | None = None) -> None:
        self.shell.display_pub.publish(dict(bundle), dict(metadata or {}))

    def create_output(self) -> Callable[[MimeBundle], None]:
        handle, is_shown = sys.modules["IPython"].display.DisplayHandle(), False

        def replace_output(bundle: MimeBundle) -> None:
            nonlocal is_shown
            (handle.update if is_shown else handle.display)(dict(bundle), raw=True)
            is_shown = True

        return replace_output

    def call_after_cell(self, callback: Callable[[], None]) -> None:
        def call_once(_result: object = None) -> None:
            self.shell.events.unregister("post_run_cell", call_once)
            callback()

        self.shell.events.register("post_run_cell", call_once)


_page_frontend: ContextVar[Frontend | None] = ContextVar("page_frontend", default=None)


def _get_shell() -> Any:
    """Return the running IPython shell or None, without importing IPython."""
    ipython = sys.modules.get("IPython")
    return ipython.get_ipython() if ipython else None


def get_frontend() -> Frontend | None:
    """Return the notebook or web page that runs this code, or None in a script or a terminal."""
    if (page := _page_frontend.get()) is not None:
        return page
    shell = _get_shell()
    return _KernelFrontend(shell) if hasattr(shell, "kernel") else None


def use_frontend(frontend: Frontend) -> Token[Frontend | None]:
    """Send outputs to `frontend` inside a `with` block, as a web page does while it runs a cell."""
    return _page_frontend.set(frontend)


def show_bundle(bundle: MimeBundle, metadata: Mapping[str, Any] | None = None) -> None:
    """Show `bundle` in the notebook or page. Elsewhere, print its text form."""
    if (frontend := get_frontend()) is not None:
        frontend.show(bundle, metadata)
    elif "text/plain" in bundle:
        print(bundle["text/plain"])


def disable_png_formatter(figure_class: type) -> None:
    """Stop IPython from rendering its own PNG of a figure class that supplies one."""
    if shell := _get_shell():
        shell.display_formatter.formatters["image/png"].for_type(figure_class, lambda _: None)


def register_formatter[T](cls: type[T], make_bundle: Callable[[T], MimeBundle]) -> None:
    """Make IPython display every instance of `cls` as the bundle that `make_bundle` returns."""
    if shell := _get_shell():
        shell.display_formatter.mimebundle_formatter.for_type(cls, make_bundle)
