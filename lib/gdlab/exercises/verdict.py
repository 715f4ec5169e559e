"""The checker's replies, as plain text and as notebook output."""

import html
import re
from dataclasses import dataclass, field
from typing import Any

from gdlab.exercises.storage import AttemptRecord, MistakeKey, Status

HEADINGS_AND_COLORS = {
    "correct": ("✓ Correct.", "#029e73"),
    "not attempted": ("○ Not attempted yet.", "#949494"),
    "mistake": ("✗ Not yet.", "#d55e00"),
    "wrong": ("✗ Not yet.", "#d55e00"),
    "timeout": ("○ Not judged.", "#de8f05"),
}

# `print` may write to a file or console that cannot encode these symbols, as on Windows.
ASCII_SYMBOLS = str.maketrans(
    {"✓": "[v]", "✗": "[x]", "○": "[ ]", "−": "-", "×": "*", "²": "^2", "½": "1/2", "ᵀ": "^T"}
    | {"θ": "theta", "α": "alpha", "β": "beta", "λ": "lambda", "Σ": "sum", "√": "sqrt"}
    | {"γ": "gamma", "μ": "mu", "σ": "sigma", "ε": "epsilon", "ŷ": "y_hat", "⁻": "^-", "¹": "1"}
    | dict(zip("₀₁₂₃₄₅₆₇₈₉", "0123456789", strict=True))
)


def render_inline_code(text: str) -> str:
    """Escape `text` as HTML, and turn its `backticks` into code elements."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text))


def render_box(color: str, content: str) -> str:
    return (
        f'<div role="status" class="tex2jax_ignore mathjax_ignore" style="border-left:'
        f'5px solid {color};padding:0.4em 0.8em">{content}</div>'
    )


class Printable:
    def __str__(self) -> str:
        return repr(self).translate(ASCII_SYMBOLS)


@dataclass(repr=False, unsafe_hash=True)
class Verdict(Printable):
    """The result of a check. It is true if the answer passed.

    `status` is "correct", "not attempted", "mistake" (named by `mistake`), "wrong" (for no
    reason that the checker can name) or "timeout" (stopped at a limit). `message` explains it, and
    `detail` holds values or a line of the learner's code.
    """

    status: Status
    message: str = ""
    mistake: str | None = None
    detail: str = ""
    exercise: str = ""
    inherited_from: str | None = None  # the earlier exercise to which the mistake belongs
    earlier: tuple[MistakeKey, ...] = ()
    seed: int | None = None  # this field and the next two are for practice questions
    given: str | None = None
    kept_for: str | None = None
    is_displayed: bool = field(default=False, init=False, compare=False)

    @property
    def passed(self) -> bool:
        """Whether the answer is correct."""
        return self.status == "correct"

    def to_record(self) -> AttemptRecord:
        """Return what is saved of this verdict, for progress and class reports."""
        shared = vars(self).keys() & AttemptRecord.__dataclass_fields__.keys()
        return AttemptRecord(**{name: getattr(self, name) for name in shared})

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return f"{HEADINGS_AND_COLORS[self.status][0]} {self.message}\n{self.detail}".strip()

    def _repr_html_(self) -> str:
        heading, color = HEADINGS_AND_COLORS[self.status]
        detail = f"<pre>{html.escape(self.detail)}</pre>" if self.detail else ""
        return render_box(color, f"<b>{heading}</b> {render_inline_code(self.message)}{detail}")

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, str], dict[str, Any]]:
        self.is_displayed = True
        bundle = {"text/plain": repr(self), "text/html": self._repr_html_()}
        return bundle, {"gdlab": self.to_record().to_json()}


@dataclass(frozen=True, repr=False)
class Note(Printable):
    """A hint, a solution or source code: `code`, followed by `text` in Markdown."""

    text: str
    code: str = ""

    def __repr__(self) -> str:
        return f"{self.code}\n{self.text}".strip()

    def _repr_markdown_(self) -> str:
        return (f"```python\n{self.code.strip()}\n```\n\n" if self.code else "") + self.text
