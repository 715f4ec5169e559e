"""Explorers: interactive pictures for a mouse, a finger or the keyboard.

Make one on the last line of a notebook cell. X (m, d) includes the column of ones; x (m,) is one
feature without it; y is (m,). `names` and `target` label the axes. Bad input raises ValueError.
"""

from gdlab.widgets.base import WIDGET_MIME_TYPE, Explorer
from gdlab.widgets.explorers.degree import DegreeExplorer as degree
from gdlab.widgets.explorers.descent import RateExplorer as rate
from gdlab.widgets.explorers.descent import ScalingExplorer as scaling
from gdlab.widgets.explorers.optimizers import MinibatchExplorer as minibatch
from gdlab.widgets.explorers.optimizers import MomentumExplorer as momentum
from gdlab.widgets.explorers.parameters import GradientExplorer as gradient
from gdlab.widgets.explorers.parameters import LineExplorer as line
from gdlab.widgets.explorers.parameters import SurfaceExplorer as bowl
from gdlab.widgets.explorers.player import PlayerExplorer as player
from gdlab.widgets.explorers.playground import PlaygroundExplorer as playground
from gdlab.widgets.explorers.points import PointsExplorer as points

__all__ = [
    "WIDGET_MIME_TYPE",
    "Explorer",
    "bowl",
    "degree",
    "gradient",
    "line",
    "minibatch",
    "momentum",
    "player",
    "playground",
    "points",
    "rate",
    "scaling",
]
