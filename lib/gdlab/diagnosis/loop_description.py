"""The result of classifying a loop, and the conventions by which correct loops scale a gradient."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

import gd
from gdlab.diagnosis.trajectory import Optimizer
from gdlab.mistakes import MISTAKES
from gdlab.theory import QuadraticCost

type LoopKind = Literal[
    "exact",  # a hypothesis reproduces the moves, or the run declares its method
    "estimated",  # a loop fits on average or by a pattern; its settings are estimates
    "varying_rate",  # every move has the right direction
    "changes_later",  # a hypothesis reproduces the first moves only
    "two_rates",  # each parameter follows its gradient, at a rate of its own
    "intercept_only",  # only the intercept follows its gradient
    "slopes_only",
    "stationary",  # every record is the same, perhaps with no mistake
    "single_record",
    "similar",  # near the path of plain descent
    "unknown",
]


@dataclass(frozen=True)
class AdaptiveRule:
    """An update that divides each parameter's step by its root mean square gradient."""

    name: str
    optimizer: Optimizer | None
    beta1: float
    beta2: float  # 1 for a sum of the squares in place of their moving average
    corrects_bias: bool = False
    exponent: float = 0.5  # of the mean square in the divisor
    keeps_correction: bool = False  # the corrected averages replace the stored ones


class AdaptiveState:
    """The averages that `rule` holds between updates."""

    def __init__(self, rule: AdaptiveRule) -> None:
        self.rule, self.count = rule, 0
        self.mean = self.square = self.gain = np.zeros(1)

    def update(self, gradient: np.ndarray, variance: np.ndarray | float = 0.0) -> np.ndarray:
        """Return the next step's direction. `variance` is that of `gradient`, if it is a mean."""
        beta1, beta2, self.count = self.rule.beta1, self.rule.beta2, self.count + 1
        self.mean = beta1 * self.mean + (1 - beta1) * gradient
        weight = 1 if beta2 == 1 else 1 - beta2
        self.square = beta2 * self.square + weight * (gradient**2 + variance)
        count = self.count if self.rule.corrects_bias else None
        bias1, bias2 = (1 - beta1**count, 1 - beta2**count) if count else (1, 1)
        self.gain = 1 / (bias1 * ((self.square / bias2) ** self.rule.exponent + 1e-8))
        direction = np.asarray(self.gain * self.mean)
        if self.rule.keeps_correction:
            self.mean, self.square = self.mean / bias1, self.square / bias2
        return direction


@dataclass(frozen=True)
class LoopClassification:
    """Which loop made a run. `rate` multiplies this course's gradient: lr times the scale.

    `labels` are ids of mistakes, or of variants: correct descent on another cost or other data.
    There are several if they take the same steps.
    """

    kind: LoopKind = "exact"
    rate: float = math.nan
    stride: int = 1  # updates for each step that the run counts
    stride_is_assumed: bool = False  # a lower rate and a longer stride would look the same
    labels: tuple[str, ...] = ()
    tied_mistakes: tuple[str, ...] = ()  # these take the same steps as a variant
    faulty_part: str | None = None  # "intercept" or "slope", if the mistake is only there
    has_wrong_factor: bool = False  # the mistake shows only in the size of the steps
    beta: float = 0.0
    nesterov: bool = False
    adaptive_rule: AdaptiveRule | None = None
    weight_decay: float = 0.0
    decay: float = 0.0
    batch_size: int | None = None
    batches_are_random: bool = False
    rate_decays: bool = False  # by an unknown schedule
    peak_rate_factor: float = 1.0  # the first rate over `rate`, which is then the mean
    intercept_factor: float = 1.0  # the intercept's rate over the first slope's
    start: np.ndarray | None = None  # inferred, where the first record is not the start
    variant_cost: QuadraticCost | None = None  # the cost that a variant minimises

    @property
    def is_faulty(self) -> bool:
        return bool(self.labels) and self.labels[0] in MISTAKES

    @property
    def optimizer(self) -> Optimizer | None:
        if self.adaptive_rule:
            return self.adaptive_rule.optimizer
        if self.beta:
            return "momentum"
        return "gradient_descent" if self.rate > 0 and self.kind != "similar" else None


def get_conventions(row_count: int) -> dict[str, float]:
    """Return each usual factor of Xᵀr, and the multiple of this course's gradient that it gives."""
    return {"1/m": 1, "2/m": 2, "1/(2m)": 0.5, "1": row_count, "2": 2 * row_count}


def find_convention(run: gd.Run, loop: LoopClassification) -> str | None:
    """Return the convention whose step is within 15% of an estimated loop's move, if any."""
    for name, scale in get_conventions(len(run.y)).items() if run.lr else ():
        is_near = abs(loop.rate * loop.stride / ((run.lr or 0) * scale) - 1) < 0.15
        if is_near and (scale >= len(run.y) or loop.stride == 1):
            return name
    return None


def list_usual_rates(lr: float | None, row_count: int) -> list[float]:
    """Return the rate that `lr` gives in each convention."""
    scales = dict.fromkeys(get_conventions(row_count).values())
    return [lr * scale for scale in scales] if lr else []


def is_close(value: float, *candidates: float) -> bool:
    """Return True if `value` is within 0.1% of any of `candidates`."""
    return any(math.isclose(value, candidate, rel_tol=1e-3) for candidate in candidates)
