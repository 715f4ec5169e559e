"""The SVG renderer, on numpy alone."""

from gdlab.svg.figure import SvgFigure
from gdlab.svg.panel import Drawing, Legend, Panel
from gdlab.svg.panels import ContourPanel, DataPanel, StepPanel, SurfacePanel
from gdlab.svg.theme import DASHED, FOREGROUND, HEIGHT, THEME_CSS, WIDTH
from gdlab.svg.views import MAX_LINES, CostView, ModelView, ParameterView, format_theta, render_run

__all__ = [
    "DASHED",
    "FOREGROUND",
    "HEIGHT",
    "MAX_LINES",
    "THEME_CSS",
    "WIDTH",
    "ContourPanel",
    "CostView",
    "DataPanel",
    "Drawing",
    "Legend",
    "ModelView",
    "Panel",
    "ParameterView",
    "StepPanel",
    "SurfacePanel",
    "SvgFigure",
    "format_theta",
    "render_run",
]
