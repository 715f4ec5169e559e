"""The sentences that say where a run is going, and what to change."""

import math

import numpy as np

from gdlab.diagnosis import trends
from gdlab.diagnosis.assessment import MAX_CONDITION_NUMBER
from gdlab.diagnosis.full_batch_convergence import DECAY_HORIZON, list_possible_starts, may_stall
from gdlab.diagnosis.loop_description import (
    get_conventions,
    is_close,
)
from gdlab.diagnosis.loop_messages import LoopWriter, format_rate
from gdlab.diagnosis.mistake_messages import lowercase_first
from gdlab.diagnosis.trajectory import WatchedRun
from gdlab.theory import QuadraticCost, format_count, format_number, pluralize_count

COUNT_MARGIN = 1.02
NOISE_FLOOR = "It has reached the noise floor: each batch pulls it a different way."
WRONG_RATE = "{rate} is too {direction} for this optimizer on this data."
# This both goes further and lowers the noise, so it helps whichever of them is the cause.
LOWER_RATE = "Use {third} for ten times as many steps. On average, that comes closer{target}."
# This keeps the progress so far, so it suits any optimizer and any schedule.
CONTINUE_LOWER = (
    "To reduce the fluctuation, lower the rate at the end: after these steps, divide it by 10 and "
    "take as many steps again."
)
RUN_LONGER = (
    "Run it for longer. That helps unless a `break` ends the loop, or its rate decays to nearly "
    "zero."
)
SLOWED = "Relative to the gradient, the steps have become far shorter"
FINDINGS = {
    "none": "",
    "stable": "{rate} is stable (the limit is {limit}). It needs {left}.",
    "stalled": "The steps have become so short that float32 rounds them to zero, so more steps at "
    "this rate change nothing. float64 keeps them.",
    "over_limit": "{rate} is not below the largest stable rate, {limit}, so it cannot settle.",
    "high_beta": "{rate} is stable (the limit is {limit}). It needs {left}. The momentum is too "
    "high for this data: a lower beta, with a rate chosen for it, needs under half the steps.",
    "began_over_limit": "The rate began above the limit, {limit}, and decays too slowly.",
    "decaying": "The rate is decaying. It needs {left}.",
    "decay_too_strong": f"The rate is decaying, and {DECAY_HORIZON:,} more steps would not be "
    "enough. With less decay, the later steps would be longer.",
    "over_full_batch_limit": "{rate} is too high even for steps on all rows, whose limit is "
    "{full_batch_limit}.",
    "over_batch_limit": "{rate} is too high for batches this small: a batch can be much steeper "
    "than all rows together.",
    "over_estimated_limit": "{rate} is too high. Rates below roughly {limit} are stable.",
    "noise_floor": f"{NOISE_FLOOR} More epochs at this rate will not help much. To come closer on "
    "average, use {tenth} for ten times as many steps.",
    "falling_floor": f"{NOISE_FLOOR} The floor sinks slowly as the rate decays, so coming closer "
    "takes many more epochs.",
    "other_data": "It stays further from least squares than the noise of batches would keep it. "
    "{causes}",
    "decaying_batches": "It has not reached the noise floor yet. The rate is decaying: if it "
    "becomes small too soon, lower the decay.",
    "above_noise_floor": "{rate} is stable, and the run has not reached the noise floor yet.",
    "simulated_steps": "It needs {left}.",
    "simulated_longer": "In a simulation of this run, more steps at this rate come much closer.",
    "nearly": LOWER_RATE,
    "simulated_rate": WRONG_RATE,
    "simulated_closer": WRONG_RATE,
    "own_minimum": "It has reached its own minimum, so more steps will change nothing.",
    "own_noise_floor": "It has reached its own minimum, apart from noise.",
    "weight_decay": "No rate comes much closer, because the weight decay pulls the parameters "
    "toward zero. Set it to 0, and then choose the rate again.",
    "growing": "Too high a rate can make the cost this large. So can a mistake in the code, such "
    "as a flipped sign, or a gradient that is never reset to zero.",
    "overflows_at_once": "Too high a rate does that after some steps. If it happens at the very "
    "first step, look for a division by zero, a missing value, or the square root of a "
    "negative number.",
    "fluctuating": "The parameters fluctuate around least squares. Batches cause such noise, and "
    f"it grows with the rate. {CONTINUE_LOWER}",
    "oscillating": f"At a constant rate, this method ends in an oscillation. {CONTINUE_LOWER}",
    "near_minimum": f"The squared error is within 2% of its minimum. {CONTINUE_LOWER}",
    "mostly_noise": f"The remaining distance is no more than noise can cause. {CONTINUE_LOWER}",
    "zigzag": "The parameters jump back and forth across the minimum in the steepest direction, "
    "which shows too high a rate. Clipping, Adam or RMSprop can keep such a run from diverging.",
    "rate_decayed": f"{SLOWED}, so the rate decays too soon. Let it decay more slowly, or keep it "
    "constant. If a schedule counts epochs, check that it does not advance after every batch.",
    "not_falling": "{change}",
    "falling": "{change}",
    "few_records": "The cost is falling.",
    "falling_slowly": "The cost is falling, but the steps are short. A low rate makes them so, and "
    "so does clipping the gradient.",
    "slowed": f"{SLOWED}, as they do when a rate decays too soon, or near another minimum. "
    "{causes}",
    "level": "{change} {causes}",
    "rising": "{change} It is moving steadily away from least squares, as it does when a sign is "
    "flipped. {causes}",
    "ends_elsewhere": "Each record follows from the last by one linear rule. That rule ends where "
    "{endpoint}, so more steps do not lead to least squares. {causes}",
    "growing_in_keras": "Too high a rate can make the cost this large, and so can a loss that is "
    "not meant for regression.",
    "exploded": "The cost is this large when the rate is too high for the features.",
}
OTHER_CAUSES = (
    "A correct loop can stay away from least squares through a penalty, another loss, weighted "
    "rows, batches, or a rate that is or becomes very small. So can a mistake: check the "
    "gradient, and that the loop trains on the x and y that were given here."
)
PREDICTIONS = ("noise_floor", "falling_floor", "above_noise_floor")
OTHER_MINIMUM_LABELS = {"absolute_error", "huber", "lasso", "penalty", "other_loss", "other_layers"}
APPROACHING = ("above_noise_floor", "falling", "few_records", "simulated_longer")


class AdviceWriter:
    """Put an assessment in words, with the rates as they are typed in the loop."""

    def __init__(self, writer: LoopWriter) -> None:
        self.trajectory, self.run, self.quadratic = writer.trajectory, writer.run, writer.quadratic
        self.loop, self.assessment, self.library = writer.loop, writer.assessment, writer.library
        self.scale, self.is_known = writer.scale, writer.loop.kind == "exact"
        self.has_convention = bool(writer.describe_convention())

    def compose_sentences(self) -> list[str]:
        advice = f"{self._describe_advice()} {self._describe_conditioning()}".strip()
        return [self._describe_finding(), advice, self._describe_count_assumptions()]

    def _format_steps(self, count: float, noun: str = "step") -> str:
        """Give a count that is not exact a margin, so that this many steps are enough."""
        if not (self.trajectory.is_coarse or self.loop.adaptive_rule):
            return pluralize_count(count, noun)
        if 0 < count < math.inf:
            unit = 10 ** max(math.floor(math.log10(count)) - 1, 0)
            count = math.ceil(COUNT_MARGIN * count / unit) * unit
        return f"about {pluralize_count(count, noun)}"

    def _add_assumption(self, text: str, extra: str = "") -> str:
        """Return `text`, with the condition that it needs if the loop is not known exactly."""
        is_guess = self.loop.adaptive_rule and not self.trajectory.settings.optimizer
        method = ", uses such an optimizer" if is_guess else ""
        condition = f"If the code is right{method}, and trains on all of this data{extra}"
        return text if self.is_known else f"{condition}, {lowercase_first(text)}"

    def _describe_cost_change(self) -> str:
        earlier, last = self.run.costs[[(len(self.run.costs) - 1) * 3 // 4, -1]]
        percentage = 100 * abs(last / earlier - 1)
        change = "changed by less than 0.01%"
        if percentage >= 0.01:
            amount = f"{format_number(percentage, 2)}%" if percentage < 99 else "99% or more"
            change = f"{'rose' if last > earlier else 'fell'} by {amount}"
        return f"In the last quarter of the records, the squared error {change}."

    def _describe_endpoint(self) -> str:
        if (endpoint := self.assessment.endpoint) is None:
            return ""
        index = abs((endpoint - self.quadratic.minimizer) * self.quadratic.column_scales).argmax()
        value, best = map(format_number, (endpoint[index], self.quadratic.minimizer[index]))
        return f"{self.trajectory.parameter_names[index]} is {value}, not {best}"

    def _suggest_causes(self) -> str:
        """Say what keeps the run from least squares, by the shape of its late predictions."""
        if self.loop.labels:
            return ""  # the description of the loop gives the cause
        if self.library == "sklearn":  # its user writes no loss and no gradient
            offset = np.mean(self.run.X @ self.run.theta - self.run.y)
            # Wrongly paired rows keep the mean of the predictions, and swapped data does not.
            is_centred = abs(offset) < self.run.y.std() / 2
            return (
                "Check that the loop trains on every row of the x and y that were given here, that "
                f"they are not {'paired wrongly' if is_centred else 'swapped'}, and that it does "
                "not rescale them, as a scaler does that is fitted to each batch."
            )
        factor = trends.fit_prediction_factor(self.trajectory)
        if factor and trends.is_noisy(self.trajectory):
            return (
                f"Its late predictions are about {factor:.2g} times those of least squares. Check "
                "for dropout on the output, a penalty, or another y than was given here."
            )
        if trends.stays_flat(self.trajectory):
            return (
                "Its line stays much flatter than that of least squares. Check that the "
                "predictions and y have the same shape in the loss, that x and y are shuffled or "
                "sorted together, and that no penalty is too strong."
            )
        return OTHER_CAUSES

    def _describe_finding(self) -> str:
        run, assessment = self.run, self.assessment

        def format_limit(rate: float) -> str:
            if run.lr is None:
                return f"{format_number(rate / self.loop.rate)} times your rate"
            return format_rate(rate / self.scale)

        def format_lower_rate(divisor: int) -> str:
            if run.lr is None:
                return f"your rate divided by {divisor}"
            return f"a rate of {format_rate(float(f'{run.lr / divisor:.2g}'))}"

        template = FINDINGS[assessment.finding]
        text = template.format(
            rate="Your rate" if run.lr is None else f"The rate {format_rate(run.lr)}",
            limit=format_limit(assessment.max_stable_rate or 0),
            full_batch_limit=format_limit(self.quadratic.max_stable_lr),
            left=self._format_steps(assessment.steps_left or 0, "more step"),
            endpoint=self._describe_endpoint(),
            target=" to its own minimum" if self.loop.variant_cost else "",
            causes=self._suggest_causes() if "{causes}" in template else "",
            change=self._describe_cost_change(),
            third=format_lower_rate(3),
            tenth=format_lower_rate(10),
            direction="low" if assessment.advice and assessment.advice.factor > 1 else "high",
        ).strip()
        if assessment.finding == "simulated_closer":
            text = self._add_assumption(text, " with no penalty")
        elif assessment.finding == "nearly":
            text = self._add_assumption(text, " at a constant rate")
        elif assessment.finding in PREDICTIONS:
            text = self._add_assumption(text)
        elif assessment.finding == "zigzag" and assessment.cause == "rate":
            text += f" {CONTINUE_LOWER}"
        if assessment.finding == "over_limit" and run.costs[-1] < 0.99 * run.costs[0]:
            text += " The cost has fallen, but along the steepest direction the steps overshoot."
        return text

    def _describe_advice(self) -> str:
        assessment, advice, loop = self.assessment, self.assessment.advice, self.loop
        if advice is None:
            is_approaching = assessment.finding in APPROACHING
            needs_steps = assessment.cause == "steps" and (assessment.steps_left or is_approaching)
            if not needs_steps:
                return ""
            if OTHER_MINIMUM_LABELS & {*loop.labels}:
                return "More steps lead toward its own minimum, which need not be least squares."
            if self.is_known or assessment.finding == "above_noise_floor":
                return "Run it for longer."
            return self._add_assumption(RUN_LONGER)
        factor = f"{format_number(advice.factor)} times your rate"
        rate = factor if advice.lr is None else format_rate(advice.lr)
        if assessment.finding == "simulated_closer":
            return f"A better rate is {rate}, which comes much closer in a simulation of this run."
        if assessment.good_rate is None and advice.steps is None:
            is_diverging = assessment.status == "diverging"
            ending = "If the cost still grows, go lower." if is_diverging else "Then check again."
            text = f"Try {factor if advice.lr is None else f'a rate of {rate}'}. {ending}"
            return text if assessment.finding in PREDICTIONS else self._add_assumption(text)
        text = f"A good rate is {rate}"
        if loop.batch_size and assessment.cause != "noise" and assessment.status == "unfinished":
            text = f"For this many steps, a good rate is {rate}"  # a longer run needs less noise
        if advice.beta is not None:
            text = f"Lower beta to {advice.beta:.12g}. With that, a good rate is {rate}"
        if advice.steps is not None:
            starts = list_possible_starts(self.trajectory, loop)
            origin = "the start" if starts else "a start at zero"
            if any(self.quadratic.compute_relative_errors(s).max() > 0.01 for s in starts):
                origin = "where this run started"  # it may continue an earlier run
            verb = "reaches its own minimum" if loop.variant_cost else "finishes"
            bound = "within" if len(starts) > 1 else "in"  # the count is the worse start's
            if loop.adaptive_rule:  # a small penalty hardly changes its first steps
                origin += f", if it has no {'other ' if loop.weight_decay else ''}penalty"
            if advice.steps > 1e6 and advice.beta is None:
                text = f"No rate is quick on this data. One of the best is {rate}"
            text += f", which {verb} {bound} {self._format_steps(advice.steps)} from {origin}"
        if self._has_unusual_factor():
            text = f"If you did mean that factor, {lowercase_first(text)}"
        if self._is_lr_used_once():
            return f"{text}."
        return (
            f"{text}. To get it, multiply the gradient by {format_rate(advice.factor)} in every "
            "update. If each update uses your rate exactly once, you can multiply the rate instead."
        )

    def _describe_count_assumptions(self) -> str:
        advice = self.assessment.advice
        has_count = self.assessment.steps_left or (advice and advice.steps)
        if not (has_count and isinstance(self.run, WatchedRun)):
            return ""
        text = "The step counts assume that no schedule or clipping alters the later steps."
        factor = advice.factor if advice and not self.assessment.steps_left else 1
        if not self.loop.adaptive_rule and may_stall(self.trajectory, self.loop, factor):
            text += " They may also need float64, since float32 can round short steps to zero."
        return f"{text} If a `break` ends the loop sooner, remove it."

    def _has_unusual_factor(self) -> bool:
        is_plain = self.is_known and not (self.loop.adaptive_rule or self.loop.labels)
        return bool(is_plain and self.run.lr and not self.has_convention)

    def _is_lr_used_once(self) -> bool:
        """Return True if the steps show that the update multiplies by the given lr exactly once."""
        if self.library or self.loop.adaptive_rule:
            return True
        # With 100 rows, a summed gradient at the rate 0.01 takes the steps of a mean with no rate.
        scales = get_conventions(len(self.run.y)).values()
        is_unambiguous = is_close(self.scale, 1) or not is_close(self.loop.rate, *scales)
        return self.has_convention and is_unambiguous

    def _describe_conditioning(self) -> str:
        loop, cause = self.loop, self.assessment.cause
        quadratic = loop.variant_cost or self.quadratic
        is_single_fit = loop.kind == "single_record" and self.library == "sklearn"
        needs_help = cause in ("scale", "rate") or (
            is_single_fit and self.assessment.steps_left != 0
        )
        # An adaptive optimizer may finish without scaling, and short steps are slow on any data.
        advice = self.assessment.advice
        is_solved = bool(loop.adaptive_rule and advice and advice.steps)
        is_solved |= self.assessment.finding == "falling_slowly"
        if quadratic.condition_number <= MAX_CONDITION_NUMBER or is_solved or not needs_help:
            return ""
        scaled, column = _compute_scaled_condition(quadratic, self.trajectory.has_intercept)
        text = f"The condition number is {format_count(quadratic.condition_number)}"
        if loop.kind not in ("exact", "estimated"):
            text = f"If the loop uses x as given here, t{text[1:]}"
        text += ", so descent is slow."
        if scaled <= MAX_CONDITION_NUMBER or scaled < quadratic.condition_number / 10:
            if self.trajectory.has_intercept:
                text += (
                    " Standardise the features: centre each and divide by its standard deviation."
                )
            else:
                text += " Scale the features: divide each by its largest absolute value."
        if scaled > MAX_CONDITION_NUMBER:
            text += (
                f" The feature of {self.trajectory.parameter_names[column]} is nearly collinear "
                "with others, which scaling does not change. If they are powers of one variable, "
                "standardise it before you take its powers, and use fewer powers if that is not "
                "enough. If they are not, leave that feature out."
            )
        return f"{text} Then choose the rate again."


def _compute_scaled_condition(quadratic: QuadraticCost, has_intercept: bool) -> tuple[float, int]:
    """Return the condition number after standardising, and the most collinear column."""
    columns = quadratic.hessian_root  # they have the lengths and angles of X's columns
    if has_intercept:
        ones = columns[:, 0] / np.linalg.norm(columns[:, 0])
        columns = columns - np.outer(ones, ones @ columns)
    norms = np.linalg.norm(columns, axis=0)
    varying = np.flatnonzero(norms > 1e-12 * quadratic.column_scales)
    _, singular, axes = np.linalg.svd(columns[:, varying] / norms[varying], full_matrices=False)
    rank = min(len(singular), quadratic.rank - has_intercept)
    if not rank:
        return 1.0, 0
    return float(singular[0] / singular[rank - 1]) ** 2, int(varying[abs(axes[rank - 1]).argmax()])
