"""One picture in a notebook, replaced in place while a cell runs and once more when it ends."""

import time
from collections.abc import Callable

from gdlab.display import Frontend, MimeBundle
from gdlab.svg import SvgFigure

MIN_FRAME_SECONDS = 0.05  # faster frames would only queue up in the browser
# nbval sees a cell's first frame and compares its text with that of the saved, last one.
PLAIN_TEXT = "A live picture of the loop: the data, the line every N steps, and the cost."


class LiveOutput:
    """The output of one cell. `render(is_finished)` returns the figure to show."""

    def __init__(
        self, frontend: Frontend, render: Callable[[bool], SvgFigure], pause: float
    ) -> None:
        self._show: Callable[[MimeBundle], None] = frontend.create_output()
        self._render, self._pause = render, pause
        self._next_frame_time = 0.0
        self.is_finished = False
        frontend.call_after_cell(self._finish)

    def update(self) -> None:
        """Show a frame, unless the last one is too recent."""
        start_time = time.monotonic()
        if start_time < self._next_frame_time:
            return
        self._show_frame()
        if self._pause:
            time.sleep(self._pause)
        else:  # drawing takes a tenth of the time at most, however large the data
            duration = time.monotonic() - start_time
            self._next_frame_time = start_time + max(MIN_FRAME_SECONDS, 10 * duration)

    def _finish(self) -> None:
        self.is_finished = True
        self._show_frame()

    def _show_frame(self) -> None:
        self._show({"text/html": self._render(self.is_finished).html(), "text/plain": PLAIN_TEXT})
