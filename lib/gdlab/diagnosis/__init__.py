"""The verdict on a run: which loop made it, how far it is from least squares, and what to do.

The data flows from `trajectory` through `classification` and `convergence` to `messages`.

An update changes theta once, and a record is a theta that was kept. A step is the unit in which
records are numbered: usually one update. A move leads from one record to a later one, and the
spans are moves that together cover the run.
"""

import textwrap
from dataclasses import dataclass

import numpy as np

import gd
from gd_validation import check_run
from gdlab.diagnosis.assessment import Advice, Cause, Status
from gdlab.diagnosis.classification import classify_loop
from gdlab.diagnosis.convergence import assess_convergence
from gdlab.diagnosis.loop_description import LoopClassification, find_convention
from gdlab.diagnosis.messages import compose_sentences
from gdlab.diagnosis.reported_cost import check_reported_cost, infer_loss_mistake
from gdlab.diagnosis.trajectory import LoopDetails, ModelSettings, Optimizer, Trajectory, WatchedRun
from gdlab.theory import QuadraticCost, round_down

__all__ = [
    "Advice",
    "Diagnosis",
    "LoopDetails",
    "ModelSettings",
    "Optimizer",
    "WatchedRun",
    "diagnose",
]


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """The verdict on a run. Printing it gives its sentences.

    Attributes:
        status: "converged", "unfinished" or "diverging".
        cause: "rate", "steps", "scale", "noise" or "code"; None if converged or not known.
        distance: The largest relative error of any parameter.
        max_stable_lr: The largest stable rate, as typed in this loop; None if not known.
        good_lr: A good rate to type in this loop; None if not known.
        steps_left: The steps still needed at the present settings; None if not known.
        sentences: The verdict in words.
        mistake: The id of the mistake in `gdlab.mistakes`; None if none was found.
        advice: The settings that the sentences recommend, or None.
        optimizer: "gradient_descent", "momentum", "adam" or "rmsprop"; otherwise None.
    """

    status: Status
    cause: Cause | None
    distance: float
    max_stable_lr: float | None
    good_lr: float | None
    steps_left: float | None
    sentences: tuple[str, ...]
    mistake: str | None = None
    advice: Advice | None = None
    optimizer: Optimizer | None = None

    def __repr__(self) -> str:
        return "\n".join(textwrap.fill(sentence, 88) for sentence in self.sentences)


def diagnose(run: gd.Run, quadratic: QuadraticCost | None = None) -> Diagnosis:
    """Judge a run by its parameters, not by how flat its cost curve looks.

    Args:
        run: A Run from `gd.descend`, `gd.record`, `gdlab.optimizers` or a watcher.
        quadratic: The cost of the run's X and y, to save time over many runs on the same data.

    Returns:
        The verdict.

    Raises:
        ValueError: If `run` is not a Run.
    """
    run = check_run(run)
    with np.errstate(all="ignore"):
        trajectory = Trajectory(run, quadratic)
        loop = classify_loop(trajectory)
        cost_check = check_reported_cost(trajectory, loop)
        loop = infer_loss_mistake(trajectory, loop, cost_check)
        assessment = assess_convergence(trajectory, loop)
        is_guess = loop.kind == "estimated" and not trajectory.settings.optimizer
        is_noise = assessment.finding == "fluctuating" and loop.optimizer == "gradient_descent"
        is_expected = assessment.is_predicted or is_noise
        if is_guess and not (is_expected or loop.labels or loop.rate_decays):
            loop = LoopClassification("unknown")  # the run does not behave as that loop would
        sentences = compose_sentences(trajectory, loop, assessment, cost_check.sentence)
    max_stable_lr, good_lr = None, assessment.advice.lr if assessment.advice else None
    if run.lr and assessment.max_stable_rate:
        max_stable_lr = float(assessment.max_stable_rate * run.lr / loop.rate)
    if run.lr and assessment.good_rate:
        good_lr = round_down(assessment.good_rate * run.lr / loop.rate)
    # On average, momentum looks like a higher rate. Only the size of single updates excludes it.
    is_plain = loop.kind == "estimated" and loop.optimizer == "gradient_descent"
    is_single_update = loop.stride == 1 and np.all(np.diff(run.steps[:3]) == 1)
    may_hide_momentum = is_plain and not (is_single_update and find_convention(run, loop))
    return Diagnosis(
        assessment.status,
        assessment.cause,
        trajectory.distance,
        max_stable_lr,
        good_lr,
        assessment.steps_left,
        sentences,
        mistake=loop.labels[0] if loop.is_faulty else cost_check.mistake,
        advice=assessment.advice,
        optimizer=trajectory.settings.optimizer or (None if may_hide_momentum else loop.optimizer),
    )
