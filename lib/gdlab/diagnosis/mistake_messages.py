"""The sentences that name a mistake and give its remedy."""

import numpy as np

from gdlab.diagnosis.loop_description import LoopClassification
from gdlab.diagnosis.trajectory import Trajectory
from gdlab.mistakes import MISTAKES
from gdlab.theory import format_number

INEXACT_MATCH = (
    "These steps could not be matched exactly, but they resemble those of a mistake. So can those "
    "of a loop with a strong penalty, or one that rescales or splits the x and y given here."
)
RESTART_REMEDY = (
    "A new model starts again, and so does `fit`: create the model once, and use `partial_fit`."
)
LIBRARY_REMEDIES: dict[tuple[str | None, str], str] = {
    ("keras", "never_moves"): 'Check that the loss is one for regression, such as "mse", and that '
    "the layer is trainable.",
    ("keras", "sign_flipped"): 'The parameters move uphill, so check the loss: use `loss="mse"`.',
    ("keras", "output_activation"): "Remove any such layer. If the loss applies it, as a "
    'cross-entropy does, use `loss="mse"`.',
    ("keras", "summed_too_soon"): "Check the loss: it must square each residual before the mean.",
    ("sklearn", "uneven_factor"): "`SGDRegressor` slows the intercept 100 times on sparse input: "
    "give it a dense array.",
    ("sklearn", "never_moves"): RESTART_REMEDY,
    ("sklearn", "not_carried_on"): RESTART_REMEDY,
}


def lowercase_first(text: str) -> str:
    return text[0].lower() + text[1:]


def get_remedy(trajectory: Trajectory, mistake_id: str) -> str:
    """Return the remedy in the terms of the loop's library."""
    mistake, library = MISTAKES[mistake_id], trajectory.settings.library
    if remedy := LIBRARY_REMEDIES.get((library, mistake_id)):
        return remedy
    if not mistake.pytorch_remedy or library == "sklearn":
        return mistake.remedy
    if library == "pytorch":
        return mistake.pytorch_remedy
    if _may_use_tensors(trajectory) and not library:
        return f"{mistake.remedy} In PyTorch, {lowercase_first(mistake.pytorch_remedy)}"
    return mistake.remedy


def _may_use_tensors(trajectory: Trajectory) -> bool:
    """Return True if the numbers are float32. Whole parameters fit any type, so y decides."""
    thetas, y = trajectory.thetas, trajectory.run.y
    has_evidence = np.any(thetas % 1) or np.all(y.astype(np.float32) == y)
    return bool(trajectory.is_float32 and has_evidence)


def describe_mistakes(trajectory: Trajectory, loop: LoopClassification) -> list[str]:
    """Describe each mistake of a faulty loop, as a fact only if it reproduces the steps."""
    mistakes = loop.labels
    texts = [f"{MISTAKES[id].description} {get_remedy(trajectory, id)}" for id in mistakes]
    unless = ", unless you did this on purpose" if MISTAKES[mistakes[0]].may_be_intended else ""
    if mistakes == ("order_reversed",):  # the record is at fault, and perhaps not the loop
        return texts
    lead = f"The code is at fault{unless}."
    slopes = trajectory.run.thetas[:, int(trajectory.has_intercept) :]
    if mistakes[0] == "never_updated" and not slopes.any(axis=0).all():
        lead += " A constraint or an L1 penalty can hold a slope at 0."
    if loop.kind == "estimated" or loop.has_wrong_factor:
        lead = (
            _describe_factor(loop.rate / (trajectory.run.lr or 1))
            if loop.has_wrong_factor
            else INEXACT_MATCH
        )
        texts = [f"Possibly {lowercase_first(text)}" for text in texts]
    elif len(texts) > 1:
        lead += " More than one mistake can cause these steps."
    lead += f" In the {loop.faulty_part}'s update only:" if loop.faulty_part else ""
    if len(texts) > 1:
        return [lead, *(f"({k}) {text}" for k, text in enumerate(texts, 1))]
    return [f"{lead} {texts[0]}"]


def describe_ties(trajectory: Trajectory, loop: LoopClassification) -> list[str]:
    """Describe the mistakes that take the same steps as a variant."""
    mistakes = loop.tied_mistakes
    lead = ["If your loop is not of that kind, a mistake can take the same steps."]
    return (lead if mistakes else []) + [
        f"Possibly {lowercase_first(MISTAKES[id].description)} {get_remedy(trajectory, id)}"
        for id in mistakes
    ]


def _describe_factor(scale: float) -> str:
    return (
        f"These steps follow the gradient, but they are {format_number(scale)} times as "
        "long as this course's at the same rate. Unless you meant that factor, the code is at "
        "fault: check what multiplies or divides the gradient."
    )
