"""What can be said of a function from its results alone."""

import numpy as np

from gdlab.exercises.evaluation import Attempt
from gdlab.exercises.execution import CallResult
from gdlab.exercises.values import describe_value, format_value, is_close, to_array
from gdlab.exercises.verdict import Verdict

OTHER_CONVENTIONS = (
    "Other courses use other forms, and yours may be right in its own. To see and judge a loop in "
    "any form, use `watch`: `from gdlab.live import watch`."
)


def find_helper_name(attempt: Attempt, name: str) -> str | None:
    """Return `name` with the prefix `my_`, if that is the name of another exercise's answer."""
    helper, reference = f"my_{name}", attempt.reference.function
    known = getattr(reference, "__globals__", {}) | attempt.actual.namespace
    is_other = helper != getattr(reference, "__name__", "")
    return helper if is_other and callable(known.get(helper)) else None


def explain_missing_result(attempt: Attempt) -> Verdict | None:
    actual = attempt.actual
    if callable(actual.value):
        message = "It returns a function. To get that function's result, call it with parentheses."
        return Verdict("mistake", message, "not_called")
    if actual.error or actual.value is not None:
        return None
    if actual.printed:
        message = "It prints but returns `None`. Printing only shows a value: `return` hands it on."
        return Verdict("mistake", message, "printed", f"It printed: {actual.printed}")
    message = (
        "It returned `None`. That happens when a function ends without a `return` and a value, or "
        "returns the result of a method such as `.append`, which has none."
    )
    if any(result.value is not None for result in attempt.results):
        message += (
            " On some inputs it does return a result: every path needs a `return` with a value."
        )
    return Verdict("mistake", message, "returned_none")


def explain_side_effect(attempt: Attempt, if_wrong: bool = False) -> Verdict | None:
    """Report a modified argument. By default, do so only if the result itself is right."""
    for index in attempt.actual.changed_indices:
        if if_wrong or attempt.actual.matches(attempt.expected):
            name = attempt.get_parameter(index)
            message = (
                f"It changes the caller's `{name}`. An array is shared, not copied, when it is "
                f"passed in or given a second name, so `-=`, `/=` and `{name}[j] = ...` alter the "
                "original. Build a new array."
            )
            is_theta = attempt.reference.parameters[index] == "theta"
            mistake = "theta_overwritten" if is_theta else "arguments_changed"
            return Verdict("mistake", message, mistake)
    return None


def explain_result_structure(attempt: Attempt) -> Verdict | None:
    """Report the right result in a wrapper or among others, or only the last part of it."""
    actual, expected = attempt.actual, to_array(attempt.expected.value)
    if expected is None or actual.shapes == attempt.expected.shapes:
        return None
    if expected.ndim == 0 and is_close(actual.flat, expected[None]):
        message = "The number is right, but it is inside an array, list or tuple. Return it alone."
        return Verdict("mistake", message, "wrong_shape")
    if isinstance(attempt.expected.value, tuple):
        return None
    if expected.ndim and any(is_close(actual.value, expected[i]) for i in (-1, slice(-1, None))):
        message = (
            "Only the last result is kept. A variable that is set inside a loop is replaced on "
            "every pass. Make a list before the loop, add each result to it, and return them all."
        )
        return Verdict("mistake", message, "last_only")
    if not isinstance(actual.value, tuple) or len(actual.value) not in (2, 3):
        return None
    message = (
        f"It returns {len(actual.value)} things together, but this exercise asks for one result, "
        f"which {describe_value(attempt.expected.value)}."
    )
    for index in [i for i, item in enumerate(actual.value) if is_close(item, expected)][:1]:
        message += f" Your item {index}, counting from 0, is that result: return it alone."
    advice = f" {OTHER_CONVENTIONS}" if "theta" in attempt.reference.parameters else ""
    return Verdict("mistake", message + advice, "extra_results")


def explain_randomness(attempt: Attempt) -> Verdict | None:
    actual = attempt.actual
    if actual.parts is None or attempt.call(attempt.answer, actual.arguments).matches(actual):
        return None
    message = (
        "It gives different results for the same arguments. Look for random numbers or a shuffle "
        "that this exercise does not ask for, or an array that was never filled."
    )
    return Verdict("mistake", message, "not_repeatable")


def describe_difference(attempt: Attempt) -> Verdict:
    """Say how the result differs, with no guess at why and no further call of the answer."""
    if (verdict := explain_side_effect(attempt, if_wrong=True)) is not None:
        return verdict
    actual, expected = attempt.actual, attempt.expected
    mistake, message = None, "The result is wrong. Here is an input on which it differs."
    if actual.error:
        return Verdict("mistake", "Your code raised an error.", "exception", actual.format_error())
    if actual.parts is None:
        mistake, message = "wrong_type", "The result holds something other than numbers."
    elif actual.shapes != expected.shapes:
        message = f"Your result {describe_shape(actual)}, but the right one "
        message += f"{describe_shape(expected)}."
        return Verdict("mistake", message, "wrong_shape", format_arguments(attempt))
    elif attempt.reference.summary is None:
        factor = actual.find_factor(expected) if actual.flat.size > 1 else None
        if factor and abs(factor - 1) > 1e-3:
            message = (
                f"On this input the result is {factor:.4g} times what it should be. Look at your "
                "signs, your constants, and what you do with the number of rows."
            )
            return Verdict("mistake", message, "constant_factor", format_arguments(attempt))
        if not np.isfinite(actual.flat).all():
            mistake, message = (
                "not_finite",
                "The result holds NaN or infinity. Look at each division.",
            )
    return Verdict("mistake" if mistake else "wrong", message, mistake, format_example(attempt))


def describe_shape(result: CallResult) -> str:
    shapes = " or ".join(map(str, list(dict.fromkeys(result.shapes))[:3]))
    parts = f"has {len(result.shapes)} parts, of" if result.shapes[1:] else "has"
    return "is a single number" if result.shapes == [()] else f"{parts} shape {shapes}"


def format_arguments(attempt: Attempt) -> str:
    pairs = zip(attempt.reference.parameters, attempt.actual.arguments, strict=False)
    return "Called with " + ", ".join(
        f"{name} of shape {np.shape(v)}" if np.ndim(v) else f"{name} = {format_value(v)}"
        for name, v in pairs
    )


def format_example(attempt: Attempt) -> str:
    """Return a small input on which the answer is wrong, in integers if possible."""
    indices = [i for i in attempt.failed_indices if not attempt.results[i].error] or [attempt.index]
    arrays = {i: np.asarray(attempt.results[i].arguments[:1]) for i in indices}
    index = min(indices, key=lambda i: (arrays[i].dtype.kind != "i", arrays[i].size))
    actual, expected = attempt.results[index], attempt.reference.results[index]
    pairs = [*zip(attempt.reference.parameters, actual.arguments, strict=False)]
    pairs += [("expected", expected.value), ("yours", actual.value)]
    return "\n".join(f"{name} = {format_value(value)}" for name, value in pairs)
