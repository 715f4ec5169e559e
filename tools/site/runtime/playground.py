"""The playground: a learner's two columns in an explorer, and their own loop on those points."""

import ast
import dataclasses
import hashlib
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from gdlab import widgets
from tools.site.runtime.cell import SavedCell, SavedCells
from tools.site.runtime.dependencies import DependencyGraph
from tools.site.runtime.execution import Namespace
from tools.site.runtime.page import Page, Response

if TYPE_CHECKING:
    from gdlab.parsing import ReadOptions

# The explorer's key. Its entry holds the `dataset`, the explorer's `state`, and as `text` a
# digest of the points, so that a change of them makes the loop's result stale as an edit does.
POINTS_KEY = "points"
MAX_ROW_COUNT = 20_000
EXAMPLE_DATASET: dict[str, Any] = {
    "names": ["hours", "mark"],
    "rows": [[1, 3.1], [2, 3.9], [2.5, 5.2], [3, 4.8], [4, 6.4], [5, 6.6], [5.5, 8.1], [7, 8.6]],
}


@dataclass
class PlaygroundPage(Page):
    # gdlab.parsing and gdlab.live are imported where they are used: the explorer does not wait.

    def decode_file(self, content: str) -> Response:
        """Return the `text` of a file whose bytes are the code points of `content`."""
        from gdlab.parsing import decode_unicode

        try:
            return {"text": decode_unicode(content.encode("latin-1"))}
        except ValueError as error:
            return _describe_refusal(error)

    def read_table(self, text: str, columns: list[int] | None, options: str) -> Response:
        """Read `columns` of `text` as x and y; by default, the first two numeric columns.

        Return the column `names` and the chosen `columns` as far as they are known, the notes
        or the error as `html`, and on success the `entry` to save for the explorer.
        """
        from gdlab.parsing import Layout, Table

        response: Response = {}
        try:
            if text.strip().count("\n") > MAX_ROW_COUNT:
                raise ValueError(
                    f"this page takes up to {MAX_ROW_COUNT:,} rows. For more, download the course."
                )
            read_options = parse_options(options)
            layout = Layout(text, [], read_options)
            positions = range(len(layout.names))
            if len(positions) < 2:
                raise ValueError("the table needs at least two columns, one for x and one for y.")
            if columns is None or max(columns) >= len(positions):
                columns = sorted(positions, key=lambda i: i not in layout.numeric_positions)[:2]
            response = {"names": layout.names, "columns": columns}
            values, notes = Table(layout, columns).read_numbers()
            dataset = {"names": [layout.names[i] for i in columns], "rows": values.tolist()}
            entry = {"dataset": dataset} | _describe_state(create_playground_explorer(dataset))
        except ValueError as error:
            return response | _describe_refusal(error)
        notes = [f"Using {len(values):,} rows.", *notes]
        return response | {"entry": entry, "html": f"<p>{escape(' '.join(notes))}</p>"}

    def update_explorer(
        self, key: str, events: list[dict[str, Any]], saved: SavedCells | None = None
    ) -> Response:
        """As in Page. Except during a drag, also return the `changes` to save for the points."""
        response = super().update_explorer(key, events, saved)
        if key == POINTS_KEY and events[-1]["type"] not in ("press", "move"):
            response["changes"] = _describe_state(self.explorers[key])
        return response

    def export_picture(self, saved: SavedCells) -> str:
        """Return the explorer's picture as an SVG file."""
        return self.create_explorer(POINTS_KEY, saved).still().svg()

    def create_explorer(self, key: str, saved: SavedCells) -> widgets.Explorer:
        if key != POINTS_KEY:
            return super().create_explorer(key, saved)
        entry: dict[str, Any] = dict(saved.get(POINTS_KEY, {}))
        if "pasted" in entry and "dataset" not in entry:
            # Release 0.3.0 saved the text, which it had read as plain numbers.
            options = 'decimal=".", dates=False, check_totals=False, check_codes=False'
            entry |= self.read_table(entry["pasted"], [0, 1], options).get("entry", {})
        explorer = create_playground_explorer(entry.get("dataset", EXAMPLE_DATASET))
        if "state" in entry:
            explorer.set_state(entry["state"])
        return explorer

    def compute_result(
        self, graph: DependencyGraph, index: int, saved: SavedCells, namespace: Namespace
    ) -> SavedCell:
        result = super().compute_result(graph, index, saved, namespace)
        digest = _describe_state(self.create_explorer(POINTS_KEY, saved))["text"]
        result["inputs"] = {POINTS_KEY: digest} if digest else {}
        return result

    def create_namespace(self, saved: SavedCells) -> Namespace:
        from gdlab.live import watch

        explorer: Any = self.create_explorer(POINTS_KEY, saved)
        x, y = explorer.points.T.copy()
        return super().create_namespace(saved) | {"np": np, "watch": watch, "x": x, "y": y}


def create_playground_explorer(dataset: dict[str, Any]) -> widgets.playground:
    x, y = np.array(dataset["rows"], dtype=float).T
    x_name, y_name = dataset["names"]
    return widgets.playground(x, y, names=x_name, target=y_name)


def parse_options(text: str) -> ReadOptions:
    """Parse keyword arguments such as `decimal=",", skip_lines=[9]`, or raise ValueError."""
    from gdlab.parsing import ReadOptions

    names = [field.name for field in dataclasses.fields(ReadOptions)]
    try:
        call: Any = ast.parse(f"options({text})", mode="eval").body
        options = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        is_valid = not call.args and set(options) <= set(names)
    except SyntaxError, TypeError, AttributeError, ValueError:
        is_valid = False
    if not is_valid:
        raise ValueError(
            f"the options {text!r} are not valid. Write them as in "
            f'decimal=",", skip_lines=[9]. The names are {", ".join(names)}.'
        )
    return ReadOptions(**options)


def _describe_state(explorer: Any) -> Response:
    digest = hashlib.sha256(explorer.points.tobytes()).hexdigest()[:16]
    is_example = np.array_equal(explorer.points, EXAMPLE_DATASET["rows"])
    return {"state": explorer.get_state(), "text": "" if is_example else digest}


def _describe_refusal(error: ValueError) -> Response:
    message = f"The points were not changed: {error}"
    return {"html": f'<pre class="error">{escape(message)}</pre>'}
