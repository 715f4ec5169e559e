"""A lesson's code cell as a page knows it, and what a browser saves for it."""

import ast
import json
import re
import unicodedata
from dataclasses import dataclass, field
from typing import Literal, TypedDict

from tools.site.runtime.markup import Output

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?(/\d+)?")


class SavedCell(TypedDict, total=False):
    """One entry of the browser's storage. Release 0.3.0 saved the same, less a few keys."""

    text: str  # in the control; absent if it is the lesson's own text
    ran: str  # the text that gave `html` and `outputs`
    inputs: dict[str, str]  # by key, the edited earlier cells that this run used
    html: str
    outputs: list[Output]
    history: list[Output]  # the records of this cell's past mistakes, with no verdict
    questions: dict[str, tuple[str, int]]  # by variable, a practice question's name and seed
    finished: list[tuple[str, int]]  # the questions that this run answered
    unfinished: list[tuple[str, int, str | None]]  # name, seed and kept_for


type SavedCells = dict[str, SavedCell]  # by key


@dataclass
class Cell:
    id: str  # in the notebook
    initial_text: str
    control: Literal["editor", "field", "buttons"] | None = "editor"  # None: a page cannot run it
    exercise: str = ""
    variable: str = ""  # holds the exercise's answer
    value_count: int = 0  # the numbers that a field expects
    mutated: set[str] = field(default_factory=set)  # variables that the cell changes in place
    # The variables that it writes, as the solved lesson leaves them.
    pickles: dict[str, bytes] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)  # functions and classes, as source

    @property
    def key(self) -> str:
        """The name under which a browser saves the cell. An exercise's survives a new edition."""
        return self.exercise or self.id

    @property
    def title(self) -> str:
        return f"Your code for {self.variable}" if self.exercise else f"Cell {self.id}"

    def format_code(self, text: str) -> str:
        """Return the Python code for the control's `text`, without the call of `check`."""
        if self.control == "field":
            return f"{self.variable} = {self._format_numbers(text)}"
        if self.control == "buttons":
            return f"{self.variable} = {json.dumps(text) if text else '...'}"
        return text.rstrip()

    def format_source(self, text: str) -> str:
        """Return the whole cell as a notebook holds it."""
        gap = "\n\n\n" if self.control == "editor" else "\n\n"
        check_call = f'{gap}check("{self.exercise}", {self.variable})' if self.exercise else ""
        return self.format_code(text) + check_call

    def check_readable(self, text: str) -> None:
        """Raise SyntaxError if `text` is in a field and is not an expression."""
        if self.control == "field":
            ast.parse(self._normalize_numbers(text), mode="eval")

    def _format_numbers(self, text: str) -> str:
        try:
            self.check_readable(text)
        except SyntaxError:  # it would stop Run All in the downloaded notebook
            return f"...  # {text}"
        return self._normalize_numbers(text)

    def _normalize_numbers(self, text: str) -> str:
        """Accept numbers as lessons and numpy print them, and in full-width digits."""
        text = unicodedata.normalize("NFKC", text.replace("²", "**2"))
        text = text.replace("−", "-").replace("×", "*").strip()
        parts = text.strip("[]()").split()
        if len(parts) == self.value_count > 1 and all(map(NUMBER.fullmatch, parts)):
            return f"[{', '.join(parts)}]"
        return text or "..."
