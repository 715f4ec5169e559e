"""The size of a panel, and its colours in the light and the dark theme."""

from gdlab.geometry import BEST, CONTOUR, CONTOUR_LABEL, DATA, MODEL, RESIDUAL, SLOPE

WIDTH, HEIGHT = 320, 300  # in SVG units: about a pixel each on a phone
DASHED = "6 4"
FOREGROUND, BACKGROUND, GRID = "#222222", "#ffffff", "#e6e6e6"
DARK_COST_COLORS = ("#4b4568", "#322d4b", "#201c33", "#14121f")  # darker is still higher
DARK_COLORS = {
    FOREGROUND: "#e4e4e4",
    BACKGROUND: "#111111",
    GRID: "#2e2e2e",
    DATA: "#a8a8a8",
    MODEL: "#4fb3f0",
    BEST: "#f5ad35",
    RESIDUAL: "#e39ad4",
    SLOPE: "#2fcb9e",
    CONTOUR: "#b3abe0",
    CONTOUR_LABEL: "#ddd8f7",
}
# Marks carry their light-theme colours as attributes, so that any SVG viewer can show them.
THEME_CSS = ".gdlab-drawing text { white-space: pre }" + "".join(
    f'.gdlab-drawing [{paint}="{light}"] {{ {paint}: light-dark({light}, {dark}) }}'
    for light, dark in DARK_COLORS.items()
    for paint in ("fill", "stroke")
)
