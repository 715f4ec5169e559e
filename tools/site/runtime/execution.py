"""Execute one cell as a notebook does, and collect its outputs."""

import ast
import io
import linecache
import time
import traceback
from collections.abc import Callable, Container, Mapping
from contextlib import redirect_stderr, redirect_stdout
from typing import Any, NoReturn

from gdlab.display import MimeBundle, use_frontend
from gdlab.widgets import Explorer
from tools.site.runtime.markup import Output

type Namespace = dict[str, Any]

# An endless loop must not fill the memory or the browser's storage.
MAX_TEXT_LENGTH = 50_000
MAX_OUTPUT_COUNT = 100
PROGRESS_INTERVAL_SECONDS = 0.1
PROGRESS_LINE_COUNT = 50  # while a cell runs; laying out thousands would freeze the page
TRUNCATION_NOTE = "[Earlier output is not shown.]\n"


class OutputCapture(io.TextIOBase):
    """A cell's stdout and its gdlab.display.Frontend. Past the limits, it keeps the end."""

    def __init__(self, on_change: Callable[[list[Output]], None] | None = None) -> None:
        self.on_change = on_change
        self.end_callbacks: list[Callable[[], None]] = []
        self._outputs: list[Output] = []
        self._text_length = 0
        self._is_truncated = False
        self._next_progress_time = 0.0

    @property
    def outputs(self) -> list[Output]:
        self._truncate_text()
        note = [create_stream_output(TRUNCATION_NOTE)] if self._is_truncated else []
        return note + self._outputs

    def write(self, text: str) -> int:
        if not text:
            return 0
        if not self._outputs or self._outputs[-1]["output_type"] != "stream":
            self._append(create_stream_output(""))
        self._outputs[-1]["text"] += text
        self._text_length += len(text)
        if self._text_length > 2 * MAX_TEXT_LENGTH:
            self._truncate_text()
        if text.endswith("\n") and time.monotonic() > self._next_progress_time:
            self._report_progress()
        return len(text)

    def show(self, bundle: MimeBundle, metadata: Mapping[str, Any] | None = None) -> None:
        self._append(create_display_output(bundle, metadata))

    def create_output(self) -> Callable[[MimeBundle], None]:
        output = create_display_output({})
        self._append(output)

        def replace_output(bundle: MimeBundle) -> None:
            output["data"] = dict(bundle)
            if not any(kept is output for kept in self._outputs):
                self._append(output)
            self._report_progress()

        return replace_output

    def call_after_cell(self, callback: Callable[[], None]) -> None:
        self.end_callbacks.append(callback)

    def display(self, *values: Any) -> None:
        """Show `values` by IPython's conventions, and an explorer as its still."""
        for value in values:
            if isinstance(value, Explorer):
                self.show(*_format_value(value.still()))
            elif hasattr(type(value), "_ipython_display_"):
                value._ipython_display_()
            else:
                self.show(*_format_value(value))

    def _append(self, output: Output) -> None:
        self._outputs.append(output)
        if len(self._outputs) > MAX_OUTPUT_COUNT:
            self._text_length -= len(self._outputs.pop(0).get("text", ""))
            self._is_truncated = True

    def _truncate_text(self) -> None:
        for output in self._outputs:
            excess = self._text_length - MAX_TEXT_LENGTH
            if excess > 0 and (text := output.get("text")):
                cut_index = text.find("\n", excess - 1, -1) + 1 or excess
                output["text"] = text[cut_index:]
                self._text_length -= len(text) - len(output["text"])
                self._is_truncated = True

    def _report_progress(self) -> None:
        if self.on_change:
            self.on_change([_keep_last_lines(output) for output in self.outputs])
        self._next_progress_time = time.monotonic() + PROGRESS_INTERVAL_SECONDS


def _keep_last_lines(output: Output) -> Output:
    if "text" not in output:
        return output
    return output | {"text": "\n".join(output["text"].split("\n")[-PROGRESS_LINE_COUNT:])}


def create_stream_output(text: str) -> Output:
    return {"output_type": "stream", "name": "stdout", "text": text}


def create_display_output(bundle: MimeBundle, metadata: Mapping[str, Any] | None = None) -> Output:
    return {"output_type": "display_data", "data": dict(bundle), "metadata": dict(metadata or {})}


def create_error_output(error: BaseException, filenames: Container[str]) -> Output:
    """Describe `error`, with only the frames of its traceback that are in `filenames`."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in filenames]
    lines = [f"{frame.filename}, line {frame.lineno}:  {frame.line}" for frame in frames[-3:]]
    summary = "".join(traceback.format_exception_only(error)).rstrip()
    return {
        "output_type": "error",
        "ename": type(error).__name__,
        "evalue": str(error)[:MAX_TEXT_LENGTH],
        "traceback": [*lines, summary[:MAX_TEXT_LENGTH]],
    }


def _format_value(value: Any) -> tuple[dict[str, str], dict[str, Any]]:
    """Return the MIME bundle and the metadata of `value`."""
    bundle, metadata = {"text/plain": repr(value)[:MAX_TEXT_LENGTH]}, {}
    if hasattr(type(value), "_repr_mimebundle_"):
        formats = value._repr_mimebundle_()
        formats, metadata = formats if isinstance(formats, tuple) else (formats, {})
        bundle |= formats
    for subtype in ("html", "markdown"):
        if hasattr(type(value), f"_repr_{subtype}_"):
            bundle[f"text/{subtype}"] = getattr(value, f"_repr_{subtype}_")()
    return bundle, metadata


def _refuse_input(_prompt: object = "") -> NoReturn:
    raise RuntimeError(
        "input() cannot read the keyboard on this page. Write the value in the code instead, "
        "as in lr = 0.1."
    )


def create_namespace() -> Namespace:
    return {"__name__": "__main__", "input": _refuse_input, "display": OutputCapture().display}


def evaluate_source(source: str, filename: str, namespace: Namespace) -> object:
    """Execute `source`, and return the value of its last statement if that is an expression."""
    # Tracebacks and the checker read the source from this cache.
    linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
    tree = ast.parse(source, filename)
    last = tree.body[-1] if tree.body else None
    if isinstance(last, ast.Expr):
        tree.body.pop()
    exec(compile(tree, filename, "exec"), namespace)
    if isinstance(last, ast.Expr):
        return eval(compile(ast.Expression(last.value), filename, "eval"), namespace)
    return None


def execute_cell(
    source: str, filename: str, namespace: Namespace, capture: OutputCapture
) -> Explorer | None:
    """Execute `source` with its outputs and last value going to `capture`. Errors propagate.

    If the last value is an explorer, return it instead of showing it.
    """
    namespace["display"] = capture.display
    with use_frontend(capture), redirect_stdout(capture), redirect_stderr(capture):
        try:
            value = evaluate_source(source, filename, namespace)
            if isinstance(value, Explorer):
                return value
            if value is not None:
                capture.display(value)
            return None
        finally:
            for callback in capture.end_callbacks:
                callback()
