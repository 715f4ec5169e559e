"""What `convergence` concludes about a run, for `messages` to put in words."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gdlab.theory import round_down

type Status = Literal["converged", "unfinished", "diverging"]
type Cause = Literal["rate", "steps", "scale", "noise", "code"]

MAX_CONDITION_NUMBER = 100  # above this, the verdict advises scaling


@dataclass(frozen=True)
class Advice:
    """Settings for the next run of the same loop.

    Attributes:
        factor: What to multiply the learning rate by.
        lr: The resulting rate, or None if the present one is not known.
        steps: The number of steps in which the loop then converges, or None if not known.
        beta: The new momentum, or None to keep it.
    """

    factor: float
    lr: float | None
    steps: float | None = None
    beta: float | None = None


@dataclass(frozen=True)
class Assessment:
    """A run's status, its cause and the advice. The rates multiply this course's gradient."""

    status: Status
    cause: Cause | None
    finding: str = "none"  # a key of messages.FINDINGS
    advice: Advice | None = None
    steps_left: float | None = None
    max_stable_rate: float | None = None
    good_rate: float | None = None
    is_predicted: bool = True  # False if only the trends of the records were used
    endpoint: np.ndarray | None = None  # where the run ends, if that is not least squares


CONVERGED = Assessment("converged", None, steps_left=0.0)


def build_advice(lr: float | None, factor: float) -> Advice:
    """Round `factor`, or `lr` times it, down to a number that is easy to type."""
    if lr is None:
        return Advice(round_down(factor), None)
    return Advice(round_down(lr * factor) / lr, round_down(lr * factor))
