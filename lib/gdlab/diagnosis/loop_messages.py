"""The sentences that say which loop made a run, and what else would show it."""

import numpy as np

from gdlab.diagnosis.assessment import Assessment
from gdlab.diagnosis.convergence import compute_stable_lr
from gdlab.diagnosis.loop_description import (
    LoopClassification,
    get_conventions,
    is_close,
)
from gdlab.diagnosis.mistake_messages import describe_mistakes, describe_ties, get_remedy
from gdlab.diagnosis.single_step import CONFIRMED_MOVE_COUNTS
from gdlab.diagnosis.trajectory import Trajectory, WatchedRun
from gdlab.diagnosis.variant_messages import describe_variant
from gdlab.theory import format_number, pluralize_count, round_down

CONVENTIONS = {
    "1/m": "averaged over the rows (1/m), as in this course",
    "2/m": "scaled by 2/m, as for the mean squared error",
    "1/(2m)": "scaled by 1/(2m)",
    "1": "summed over the rows",
    "2": "summed over the rows and doubled",
}
PARTIAL_DESCRIPTIONS = {
    "varying_rate": "Each step points along the gradient, but is not a constant multiple of it. A "
    "schedule, clipping, batches or a square root in the loss can do that.",
    "two_rates": "Each parameter follows its own gradient, but the intercept moves as if its rate "
    "were {factor} times the first slope's. If the loop rescales x, give x and the parameters as "
    "it uses them. If not, and you did not mean two rates, check the factors in their gradients "
    "and updates, and whether a line runs more often than it should.",
    "intercept_only": "The intercept follows its gradient, but a slope does not follow its own. "
    "Check the slope's update. A ridge penalty should add only a constant times that slope.",
    "slopes_only": "The slope follows its gradient, but the intercept does not follow its own. If "
    "you did not mean that, check the intercept's update.",
    "similar": "These records are roughly like those of plain gradient descent, but they do not "
    "show exactly which loop it is.",
    "unknown": "No known loop or mistake could be matched to these records, so only their result "
    "is judged. If the loop scales or splits the data, give x and y as it uses them.",
}
INTEGER_HINT = "They are whole numbers, so check first that their array does not hold integers. "
EARLY_END_QUESTION = (
    "What ended the loop? If it should have gone on, check for an indented `return` or `break`, "
    "for a library's `tol` or `max_iter`, and for a stopping test that is met too soon, as when it "
    "lacks `abs` or compares an array with itself."
)


def format_rate(rate: float) -> str:
    """Format `rate` so that it can be copied into code, without commas."""
    return format_number(rate).replace(",", "")


class LoopWriter:
    """Describe the loop of one run."""

    def __init__(
        self, trajectory: Trajectory, loop: LoopClassification, assessment: Assessment
    ) -> None:
        self.trajectory, self.run, self.quadratic = trajectory, trajectory.run, trajectory.quadratic
        self.loop, self.assessment, self.library = loop, assessment, trajectory.settings.library
        # The loop's gradient is this many times the course's.
        self.scale = loop.rate / self.run.lr if self.run.lr else 1.0

    def describe_loop(self) -> list[str]:
        run, loop = self.run, self.loop
        if loop.is_faulty:
            return describe_mistakes(self.trajectory, loop)
        if loop.labels:
            variant = describe_variant(
                self.trajectory, loop, self._name_method(), self.assessment.status
            )
            return [variant, *describe_ties(self.trajectory, loop)]
        match loop.kind:
            case "stationary":
                is_integer = not np.any(run.theta % 1) and not self.library
                return [
                    "The parameters are the same in every record. The loop may have stopped here "
                    "before the first, or its steps may be lost in rounding or between records.",
                    f"It may also never change them. {INTEGER_HINT if is_integer else ''}"
                    f"{get_remedy(self.trajectory, 'never_moves')}",
                ]
            case "single_record":
                return (
                    self._describe_single_record() if self.assessment.status == "unfinished" else []
                )
            case "varying_rate" if loop.rate_decays:
                return [f"These are correct steps of {self._name_method()}, at a decaying rate."]
            case "varying_rate" if loop.adaptive_rule:
                return [f"These steps match {self._name_method()}, at a rate that changes."]
            case "estimated":
                return [self._describe_estimate()]
            case "changes_later":
                return [
                    f"The first steps match those of {self._name_method()}. Later ones differ, as "
                    "they do when a schedule changes the rate or the loop begins again."
                ]
        if not self.trajectory.spans.resolved_count or run.beta or run.decay or run.batch_size:
            return []  # no step was checked: the run has not moved, or declares its method
        if loop.kind == "similar" and self.scale < 0.1:
            length = f"roughly {format_number(self.scale, 2)} times as long as this course's"
            return [
                f"{PARTIAL_DESCRIPTIONS['similar']} The steps are {length} at the same rate. "
                f"{self._suggest_factor_causes()}"
            ]
        if text := PARTIAL_DESCRIPTIONS.get(loop.kind):
            return [text.format(factor=format_number(loop.intercept_factor, 3))]
        return [self._describe_exact_loop(), self._describe_epoch_count()]

    def list_missing_inputs(self) -> str:
        """Ask for what the caller could still give, if the records leave the loop unclear."""
        run, loop, trajectory = self.run, self.loop, self.trajectory
        is_short = isinstance(run, WatchedRun) and run.steps[-1] < 10 and len(run.steps) > 1
        # A few records of an unknown loop may be whole epochs.
        is_short &= run.steps[-1] == 1 or (loop.kind == "exact" and loop.stride == 1)
        if is_short and self.assessment.status == "unfinished" and not loop.is_faulty:
            count = pluralize_count(run.steps[-1], "step")
            return f"The records end after {count}. {EARLY_END_QUESTION}"
        if (
            loop.kind not in ("unknown", "similar", "estimated", "stationary")
            or loop.is_faulty
            or len(run.steps) < 2
        ):
            return ""
        if self.library == "keras" and loop.kind != "estimated" and not loop.labels:
            start = " Also call `watcher(model, step=0)` before it." if run.steps[0] else ""
            return f"For the fullest check, run `fit` once with `batch_size=len(x)`.{start}"
        if self.library in ("keras", "sklearn") or trajectory.details.batches:
            return ""
        inputs = ["lr="] if run.lr is None else []
        if not trajectory.is_affine:  # only adaptive rules need the start, and they are not affine
            inputs += ["the start (step=0)"] if run.steps[0] else []
            inputs += ["batch= if the loop uses batches"]
        request = f"For the fullest check, give {', and '.join(inputs)}." if inputs else ""
        return f"{request} If some updates were not recorded, record them all.".strip()

    def _describe_single_record(self) -> list[str]:
        if self.library == "sklearn" and not self.trajectory.settings.optimizer:
            return [
                "The model has no steps to check. A penalty moves its minimum from least squares."
            ]
        question = "Only one set of parameters was recorded, so the steps cannot be checked. "
        if self.library == "sklearn":
            question += (
                "What ended the loop? A library may stop early: set `tol=None` and a higher "
                "`max_iter`. To see the steps, call `partial_fit` and the watcher in a loop."
            )
        else:
            question += f"Call the watcher after every update. {EARLY_END_QUESTION}"
        stable = (
            "On this data, plain descent on the mean squared error is stable below a rate of "
            f"{format_rate(round_down(self.quadratic.max_stable_lr / 2))} if each step uses all "
            f"rows. A rate of {format_rate(compute_stable_lr(self.run.X))} is stable for any batch."
        )
        if self.trajectory.settings.has_penalty or self.trajectory.settings.has_other_loss:
            question = (
                f"The model has a penalty or another loss, which moves its minimum. {question}"
            )
        return [question] if self.assessment.advice else [question, stable]

    def _name_method(self) -> str:
        loop = self.loop
        if loop.adaptive_rule:
            method = loop.adaptive_rule.name + (" with weight decay" if loop.weight_decay else "")
        elif loop.beta:
            kind = "Nesterov momentum" if loop.nesterov else "momentum"
            about = "of about " if loop.kind == "estimated" else ""
            method = f"gradient descent with {kind} {about}{loop.beta:.3g}"
        else:
            method = "gradient descent"
        if loop.batch_size and loop.kind != "estimated":
            rows = "one row" if loop.batch_size == 1 else f"{loop.batch_size} rows"
            sizes = {len(y) for _, y in self.trajectory.details.batches.values()}
            method += f" on {'up to ' if len(sizes) > 1 else ''}{rows} at a time"
        return method

    def _describe_exact_loop(self) -> str:
        run, loop, method = self.run, self.loop, self._name_method()
        if loop.adaptive_rule:
            text = f"These are correct steps of {method}."
            lengths = abs(np.diff(run.thetas[: CONFIRMED_MOVE_COUNTS[-1]], axis=0))
            if np.ptp(lengths) < 0.1 * lengths.max():
                text = (
                    f"These steps match {method}. They are all about equally long, as with "
                    "clipping, so they show little but the gradient's signs and can hide a mistake."
                )
            if loop.adaptive_rule.beta1 and not loop.adaptive_rule.corrects_bias:
                text = (
                    f"These steps match {method}. If the loop has that correction, check that its "
                    "step counter rises."
                )
            if loop.weight_decay and self.assessment.status != "converged":
                text += " The decay pulls the parameters toward zero, away from least squares."
            if not is_close(self.scale, 1):
                text += f" Their size is that of a rate of {format_rate(loop.rate)}."
            return text
        if method == "gradient descent" and loop.stride == 1 and run.lr == loop.rate:
            return "These are correct steps of gradient descent, as this course writes it."
        if convention := self.describe_convention():
            text = f"These are correct steps of {method}. {convention}"
        elif run.lr:
            text = (
                f"These steps follow the gradient, as in {method}. They are "
                f"{format_number(self.scale)} times as long as this course's at the same rate, "
                f"which is not a usual factor. {self._suggest_factor_causes()}"
            )
        else:
            text = (
                f"These steps follow the gradient, as in {method}. Without lr= their size cannot "
                "be checked, so a wrong factor is not seen."
            )
        is_one_pass = run.steps[-1] * loop.stride <= len(run.y) and not self.trajectory.has_batches
        if loop.batch_size == 1 and is_one_pass:
            text += " If each step should use every row, check the index of x and y."
        if loop.stride > 1 and not loop.batch_size:
            text += f" They were recorded once in every {pluralize_count(loop.stride, 'step')}."
        return text

    def _describe_epoch_count(self) -> str:
        """Count the passes over the data, which shows an update outside the loop over batches."""
        run, loop = self.run, self.loop
        if not loop.batch_size or loop.stride > 1 or self.assessment.status != "unfinished":
            return ""
        sizes = [len(y) for _, y in self.trajectory.details.batches.values()]
        mean_size = np.mean(sizes) if sizes else len(run.y) / -(-len(run.y) // loop.batch_size)
        count = format_number(run.steps[-1] * mean_size / len(run.y), 3)
        return (
            f"In all, the updates use about {count} times as many rows as the data has. If you "
            "meant many more passes over all rows, check that each batch is reached and gets an "
            "update."
        )

    def _suggest_factor_causes(self) -> str:
        text = (
            "If you did not mean that, check what multiplies, divides or clips the gradient, and "
            "fix that before you change the rate."
        )
        if self.loop.batch_size and is_close(self.scale * self.loop.batch_size, 1, 2):
            return f"{text} A mean that is divided by the batch size again gives this factor."
        if is_close(self.scale * len(self.run.y) / (self.loop.batch_size or np.inf), 1, 2):
            return f"{text} A batch's sum that is divided by the number of all rows gives it."
        if self.scale < 0.003 and not self.library:
            return f"{text} A numerical gradient must be divided by its step, as in `/ (2 * h)`."
        return text

    def describe_convention(self) -> str:
        """Say how the gradient is scaled, if lr is known and the scale is a usual one."""
        loop, scale, m = self.loop, self.scale, len(self.run.y)
        if self.run.lr is None:
            return ""
        scales = get_conventions(loop.batch_size or m)
        if loop.batch_size == 1 and not loop.beta:  # some loops also divide a row's gradient by m
            factor = "" if is_close(scale, 1) else f"{format_number(scale)} × "
            is_usual = is_close(scale, *scales.values()) or is_close(scale * m, *scales.values())
            return f"A row's gradient is {factor}residual × x." if is_usual else ""
        names = [CONVENTIONS[key] for key in scales if is_close(scale, scales[key])]
        if loop.beta:
            averaged = [key for key in scales if is_close(scale, scales[key] * (1 - loop.beta))]
            names += [f"{CONVENTIONS[key]}, and multiplied by 1 − beta" for key in averaged]
        subject = "The gradient"
        if loop.batch_size and m % loop.batch_size:  # a short batch may have the same divisor
            subject = f"The gradient of {loop.batch_size} rows"
        tie = ": here these are the same" if len(names) > 1 else ""
        return f"{subject} is {', or '.join(names)}{tie}." if names else ""

    def _describe_estimate(self) -> str:
        loop = self.loop
        if self.library == "sklearn":
            return "This is stochastic gradient descent, one row at a time. Its rate is eta0."
        text = f"On average these steps look like those of {self._name_method()}"
        text += " on shuffled rows or mini-batches." if not loop.adaptive_rule else "."
        text += " Another loop, or a mistake, can look the same on average."
        if loop.beta > 0.96:
            remedy = get_remedy(self.trajectory, "gradient_not_reset")
            return f"{text} If you use no momentum: {remedy}"
        return text
