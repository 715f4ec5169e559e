"""The matplotlib renderer. Each plot draws on `ax` or a new figure, and displays itself."""

from gdlab.geometry import BEST, DATA, MODEL, RESIDUAL, SLOPE
from gdlab.plots.lines import data, fits, line, predicted, residuals, snapshots
from gdlab.plots.maps import contours, gradients, path, slices
from gdlab.plots.notebook_figure import panels, show, theme
from gdlab.plots.perspective import PlanePlot, bowl, lines_and_bowl, planes
from gdlab.plots.progress import coefficients, costs, steps_by_rate
from gdlab.plots.scenes import FitScene, OverviewScene, Scene, overview
from gdlab.plots.style import LIMIT

__all__ = [
    "BEST",
    "DATA",
    "FitScene",
    "LIMIT",
    "MODEL",
    "OverviewScene",
    "PlanePlot",
    "RESIDUAL",
    "SLOPE",
    "Scene",
    "bowl",
    "coefficients",
    "contours",
    "costs",
    "data",
    "fits",
    "gradients",
    "line",
    "lines_and_bowl",
    "overview",
    "panels",
    "path",
    "planes",
    "predicted",
    "residuals",
    "show",
    "slices",
    "snapshots",
    "steps_by_rate",
    "theme",
]
