"""A static figure of several panels, which needs no script, kernel or other file."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from textwrap import wrap

from gdlab.svg.panel import Drawing
from gdlab.svg.theme import HEIGHT, THEME_CSS, WIDTH


@dataclass(frozen=True, repr=False)
class SvgFigure:
    """A still picture with a `caption`. A notebook shows it, and `save` writes it as SVG."""

    drawings: Sequence[Drawing]
    caption: str = ""
    heading: str = ""

    @property
    def text(self) -> str:
        """The alt text, with the figure's main numbers."""
        lines = [self.heading, *(each.text for each in self.drawings), self.caption]
        return "\n".join(line for line in lines if line)

    def html(self) -> str:
        """Return an image for each panel, so that they stack on a narrow screen.

        Images survive in an untrusted notebook, where inline SVG is removed.
        """
        width = 300 if len(self.drawings) > 2 else 400
        images = ""
        for each in self.drawings:
            svg = _render_document(each.background + each.marks, WIDTH, HEIGHT, "light dark")
            images += (
                f'<img src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}" '
                f'alt="{escape(each.text)}" width="{width}" height="{width * HEIGHT // WIDTH}" '
                'style="display:inline-block;max-width:100%;height:auto">'
            )
        return f"<div>{images}<p>{escape(self.caption)}</p></div>"

    def svg(self) -> str:
        """Return one SVG document, with the panels side by side above the caption."""
        width = WIDTH * len(self.drawings)
        content = f"<title>{escape(self.text)}</title>"
        for i, each in enumerate(self.drawings):
            content += f'<g transform="translate({i * WIDTH})">{each.background}{each.marks}</g>'
        lines = wrap(self.caption, width // 8)
        for i, line in enumerate(lines, 1):
            attributes = f'x="10" y="{HEIGHT + 18 * i}" font-family="sans-serif" font-size="13"'
            content += f"<text {attributes}>{escape(line)}</text>"
        return _render_document(content, width, HEIGHT + 18 * len(lines) + 10, "light")

    def save(self, path: str | PathLike[str]) -> None:
        """Write to `path`, creating its directory. ValueError: it is not .svg, or not writable."""
        if Path(path).suffix.lower() != ".svg":
            raise ValueError(f"This picture is saved as SVG. End the name in .svg, not {path}.")
        try:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(self.svg(), encoding="utf-8")
        except OSError as error:
            raise ValueError(f"Cannot write {path}: {error.strerror}. Give another path.") from None

    def __repr__(self) -> str:
        return self.text

    def _repr_mimebundle_(self, **_options: object) -> dict[str, str]:
        return {"text/html": self.html(), "image/svg+xml": self.svg(), "text/plain": self.text}


def _render_document(content: str, width: int, height: int, schemes: str) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" class="gdlab-drawing"><style>:root {{ color-scheme: {schemes} }}'
        f'{THEME_CSS}</style><rect width="100%" height="100%" fill="#ffffff"/>{content}</svg>'
    )
