"""Coordinates, colours and sampling for both renderers, SVG and matplotlib, on numpy alone."""

from gdlab.geometry.axes import Limits, compute_limits, compute_ticks, format_ticks
from gdlab.geometry.colors import (
    BEST,
    CONTOUR,
    CONTOUR_LABEL,
    COST_COLORS,
    DATA,
    MODEL,
    RESIDUAL,
    SLOPE,
    interpolate_colors,
)
from gdlab.geometry.contours import CostMap, check_two_parameters
from gdlab.geometry.model import ModelCurve, Names, get_feature_names
from gdlab.geometry.run_selection import (
    DrawableRun,
    Steps,
    choose_interval,
    compute_cost_limits,
    truncate_records,
)
from gdlab.geometry.sampling import (
    downsample_min_max,
    sample_indices,
    select_visible_points,
    zero_rounding_errors,
)
from gdlab.geometry.surface import Camera, CostSurface

__all__ = [
    "BEST",
    "CONTOUR",
    "CONTOUR_LABEL",
    "COST_COLORS",
    "Camera",
    "CostMap",
    "CostSurface",
    "DATA",
    "DrawableRun",
    "Limits",
    "MODEL",
    "ModelCurve",
    "Names",
    "RESIDUAL",
    "SLOPE",
    "Steps",
    "check_two_parameters",
    "choose_interval",
    "compute_cost_limits",
    "compute_limits",
    "compute_ticks",
    "downsample_min_max",
    "format_ticks",
    "get_feature_names",
    "interpolate_colors",
    "sample_indices",
    "select_visible_points",
    "truncate_records",
    "zero_rounding_errors",
]
