"""Lesson 11: momentum and Adam."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

import gd
from gdlab import get_bundled_directory
from gdlab.diagnosis import diagnose
from gdlab.exercises.base import Choice, Exercise
from gdlab.exercises.formatting import format_decimal, format_vector, has_max_decimals
from gdlab.exercises.functions import Code
from gdlab.exercises.paper import Paper, with_variants
from gdlab.exercises.probes import PROBLEMS
from gdlab.exercises.values import to_arrays
from gdlab.exercises.verdict import Verdict
from gdlab.optimizers import momentum
from gdlab.theory import condition_number, max_stable_lr

# (velocity, gradient, beta) -> (next velocity, direction of the step)
type VelocityRule = Callable[[np.ndarray, np.ndarray, float], tuple[np.ndarray, np.ndarray]]
# (theta, gradient) -> initial velocity
type VelocityInitializer = Callable[[np.ndarray, np.ndarray], ArrayLike]


@with_variants(
    theta=[(1.5, 3.3), *product(range(1, 6), repeat=2)],
    velocity=[(-5, -11), *product([-10, -6, -4, -2, 2, 4, 10], repeat=2)],
    gradient=[(3.1, 7.4), *product([-3, -2, -1, 1, 2, 3, 4, 6], repeat=2)],
    lr=[0.3, 0.1, 0.2],
    beta=[0.5, 0.8, 0.9],
    practises=["momentum", "slow_swings", "housing_challenge", "adam"],
)
def momentum_by_hand(
    theta: tuple[float, ...],
    velocity: tuple[float, ...],
    gradient: tuple[float, ...],
    lr: float,
    beta: float,
) -> Paper:
    position, old_velocity, current_gradient = np.array([theta, velocity, gradient])
    new_velocity = beta * old_velocity + current_gradient
    expected = position - lr * new_velocity
    paper = Paper(
        f"Descent with momentum has α = {format_decimal(lr)} and β = {format_decimal(beta)}. It "
        f"is at θ = {format_vector(position)}, with the velocity v = "
        f"{format_vector(old_velocity)} from its last step. The gradient here is "
        f"{format_vector(current_gradient)}. Take one more step, and give the new θ as a list.",
        expected,
        suitable=has_max_decimals([position, current_gradient], 0) and min(abs(new_velocity)) > 0.1,
        hints=[
            f"First find the new velocity: {format_decimal(beta)} times the old one, "
            f"{format_vector(old_velocity)}, plus the new gradient.",
            f"Then subtract {format_decimal(lr)} times that velocity from "
            f"{format_vector(position)}, entry by entry.",
        ],
        why=f"The new velocity is {format_vector(beta * old_velocity)} + "
        f"{format_vector(current_gradient)} = {format_vector(new_velocity)}. Subtracting "
        f"{format_decimal(lr)} times that from {format_vector(position)} gives "
        f"{format_vector(expected)}. Where the old velocity and the gradient have opposite signs, "
        "they partly cancel.",
    )
    paper.mistake(
        "velocity_reset",
        "That is the step of plain descent, from the new gradient alone. Part of the last step's "
        "velocity is still there.",
        position - lr * current_gradient,
    )
    paper.mistake(
        "velocity_only",
        "That is the new velocity, and it is right. Now use it to move θ.",
        new_velocity,
    )
    paper.mistake(
        "beta_unused",
        "That is the result when all of the old velocity is kept. Only the fraction β is kept.",
        position - lr * (old_velocity + current_gradient),
    )
    paper.mistake(
        "beta_on_gradient",
        "That is the result when the new gradient is multiplied by β. Only the old velocity is "
        "multiplied by β: the gradient is added in full.",
        position - lr * (old_velocity + beta * current_gradient),
        position - lr * beta * (old_velocity + current_gradient),
    )
    paper.mistake(
        "uphill",
        "That is the result when the step is added to θ. The velocity is made of gradients, which "
        "point uphill.",
        position + lr * new_velocity,
    )
    return paper


def my_momentum(
    X: np.ndarray, y: np.ndarray, theta: np.ndarray, lr: float, n_iter: int, beta: float
) -> np.ndarray:
    velocity = np.zeros(len(theta))
    for _ in range(n_iter):
        velocity = beta * velocity + gd.gradient(X, y, theta)
        theta = theta - lr * velocity
    return theta


momentum_loop = Code(
    "momentum",
    my_momentum,
    [
        (*PROBLEMS[0], 0.05, 5, 0.8),
        (*PROBLEMS[1], 0.03, 7, 0.6),
        (*PROBLEMS[2], 0.02, 4, 0.0),
        (*PROBLEMS[3], 0.05, 3, 0.9),  # an integer theta
        (*PROBLEMS[4], 0.1, 2, 0.5),  # the three points
        (*PROBLEMS[5], 0.04, 1, 0.7),
        (*PROBLEMS[7], 0.01, 40, 0.95),
    ],
    forbidden=[momentum],
    hints=[
        "The velocity has one entry for each parameter, and `np.zeros` can make it.",
        "It must be kept from one step to the next, so create it before the loop.",
        "Inside the loop, update the velocity from `gd.gradient` first, and then move theta.",
    ],
    why="The velocity is made once, outside the loop, and so carries every earlier gradient into "
    "each step.",
)


def use_as_direction(velocity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `velocity` as both the next velocity and the direction of the step."""
    return velocity, velocity


def add_velocity_mistake(
    name: str,
    message: str,
    *rules: VelocityRule,
    starts: Sequence[VelocityInitializer] = (lambda theta, g: 0,),
) -> None:
    """Register every combination of `rules` and `starts` as one mistake of `momentum_loop`."""

    def make_loop(rule: VelocityRule, start: VelocityInitializer) -> Callable[..., np.ndarray]:
        def run_loop(
            X: np.ndarray, y: np.ndarray, theta: np.ndarray, lr: float, n_iter: int, beta: float
        ) -> np.ndarray:
            velocity = np.asarray(start(theta, gd.gradient(X, y, theta)))
            for _ in range(n_iter):
                velocity, direction = rule(velocity, gd.gradient(X, y, theta), beta)
                theta = theta - lr * direction
            return theta

        return run_loop

    momentum_loop.mistake(
        name, message, *(make_loop(rule, start) for rule in rules for start in starts)
    )


add_velocity_mistake(
    "velocity_reset",
    "These are the steps of plain descent: no velocity is carried from one step to the next. "
    "Look at where the velocity is set to zero, whether its new value is kept, and whether it is "
    "what moves theta.",
    lambda v, g, b: (v, g),
)
add_velocity_mistake(
    "averaged_velocity",
    "You multiplied the gradient by 1 − beta. Some books do, and it is the same method at a lower "
    "rate. This course adds the gradient in full, and its formula for the largest stable learning "
    "rate depends on that.",
    lambda v, g, b: use_as_direction(b * v + (1 - b) * g),
)
add_velocity_mistake(
    "beta_unused",
    "The old velocity is kept in full, so nothing slows theta and it never converges. Look at "
    "what `beta` should multiply.",
    lambda v, g, b: use_as_direction(v + g),
)
add_velocity_mistake(
    "beta_on_gradient",
    "`beta` is shrinking the new gradient, but only the old velocity should shrink. Look at what "
    "it multiplies, and at your brackets.",
    lambda v, g, b: use_as_direction(v + b * g),
    lambda v, g, b: use_as_direction(b * (v + g)),
)
add_velocity_mistake(
    "old_velocity",
    "Theta moves by the velocity of the step before, so the first step goes nowhere. Look at the "
    "order of your two updates.",
    lambda v, g, b: (b * v + g, v),
)
add_velocity_mistake(
    "last_gradient_only",
    "Each step remembers only the gradient before it. A velocity holds all the earlier ones, and "
    "older ones count less. Look at what you keep for the next step.",
    lambda v, g, b: (g, b * v + g),
)
add_velocity_mistake(
    "uphill",
    "Your steps go uphill. Between the gradient and the new theta there must be exactly one minus "
    "sign: count yours.",
    lambda v, g, b: (b * v + g, -b * v - g),
)
add_velocity_mistake(
    "not_from_rest",
    "The velocity does not begin at zero, so even the first step is wrong. Look at its first "
    "value.",
    lambda v, g, b: use_as_direction(b * v + g),
    starts=[lambda theta, g: theta, lambda theta, g: g, lambda theta, g: 1],
)
momentum_loop.mistake(
    "rate_twice",
    "The rate is applied twice, so the steps are far too short. Look for `lr` in both updates.",
    lambda X, y, theta, lr, n, beta: my_momentum(X, y, theta, lr**2, n, beta),
)
momentum_loop.mistake(
    "one_step_only",
    "That is theta after only one step. Look at whether the loop repeats the update, and whether "
    "each step starts where the last one ended.",
    lambda X, y, theta, lr, n, beta: my_momentum(X, y, theta, lr, 1, beta),
)
momentum_loop.mistake(
    "every_theta",
    "You returned every theta on the way. This time, return only the last.",
    lambda X, y, theta, lr, n, beta: momentum(X, y, lr, n, beta, theta).thetas,
    lambda X, y, theta, lr, n, beta: momentum(X, y, lr, n, beta, theta).thetas[1:],
)

slow_swings = Choice(
    "slow_swings",
    "b",
    hints=[
        "The oscillations shrink, so the run is stable. What carries theta past the minimum?",
        "Compare the three panels above. Which setting differs between them?",
    ],
    why="With β = 0.99 each step removes only 1% of the old velocity, so θ keeps moving past the "
    "minimum. A lower β slows it sooner.",
)
slow_swings.mistake(
    "always_the_rate",
    "A lower rate makes the oscillations slower, but they shrink no faster. Above the largest "
    "stable learning rate they would grow, and change direction at every step.",
    "a",
)
slow_swings.mistake(
    "local_minimum",
    "The cost is convex, so no other local minimum could trap a run. More momentum would "
    "carry θ past the minimum for even longer.",
    "c",
)
slow_swings.mistake(
    "noise_floor",
    "A noise floor comes from batches that disagree, and it does not shrink at a fixed rate. This "
    "run reads every row at every step.",
    "d",
)

STEP_COUNT = 2000


@cache
def load_housing_data() -> tuple[np.ndarray, np.ndarray]:
    """Return lesson 7's training set: `train_test_split` with `random_state=100`."""
    table = np.genfromtxt(get_bundled_directory("data") / "boston.csv", delimiter=",", names=True)
    train = table[np.random.RandomState(100).permutation(len(table))[102:]]
    return gd.add_intercept(np.column_stack([train["RM"], train["LSTAT"]])), train["MEDV"]


class MomentumChallenge(Exercise):
    """An exercise that accepts any `(lr, beta)` that converges within `STEP_COUNT` steps."""

    kind = "settings"

    def check(self, answer: object) -> Verdict:
        parts = answer if isinstance(answer, list | tuple) else [answer]
        if answer is None or any(part is ... for part in parts):
            return self.report_blank()
        numbers = to_arrays(answer)
        if numbers is None or [part.shape for part in numbers] != [(2,)]:
            return self.report_mistake("wrong_shape")
        lr, beta = map(float, numbers[0])
        if not (0 < lr < np.inf and 0 <= beta < 1):
            return self.report_mistake("out_of_range")
        diagnosis = diagnose(momentum(*load_housing_data(), lr, STEP_COUNT, beta))
        if diagnosis.status == "converged":
            return Verdict("correct", self.why, None, diagnosis.sentences[0])
        return self.report_mistake(self.classify_failure(lr, beta), diagnosis.sentences[0])

    def classify_failure(self, lr: float, beta: float) -> str:
        """Return the name of the mistake for settings that did not converge."""
        X, y = load_housing_data()
        limit, sqrt_kappa = (1 + beta) * max_stable_lr(X), np.sqrt(condition_number(X))
        if lr >= limit:
            return "swapped" if 0.5 <= lr < 1 and 0 < beta < 0.05 else "over_the_limit"
        if beta == 0:
            return "no_momentum"
        # Attribute the failure to lr only if another lr converges with this beta.
        if diagnose(momentum(X, y, 0.9 * limit, STEP_COUNT, beta)).status == "converged":
            return "rate_too_low" if lr < 0.9 * limit else "near_the_limit"
        return (
            "beta_too_low" if beta < ((sqrt_kappa - 1) / (sqrt_kappa + 1)) ** 2 else "beta_too_high"
        )

    def report_mistake(self, name: str, detail: str = "") -> Verdict:
        message = next(mistake.message for mistake in self.mistakes if mistake.name == name)
        return Verdict("mistake", message, name, detail)


challenge = MomentumChallenge(
    "housing_challenge",
    (0.015, 0.98),
    hints=[
        "Choose β first. A larger condition number needs a higher β.",
        "Put this run's condition number into the lesson's formula for β.",
        "Then calculate the largest stable learning rate for that β, and take a rate about 10% "
        "below it.",
    ],
    why=f"It converges within {STEP_COUNT:,} steps. This condition number needs a β near 0.98 or "
    "0.99, and a learning rate that is not far below the largest stable one for that β.",
)
challenge.mistake(
    "wrong_shape", "Give two numbers with a comma between them: the rate, then beta.", 0.01
)
challenge.mistake(
    "out_of_range",
    "The rate must be above 0, and beta at least 0 and below 1. With a beta of 1 or more, the old "
    "velocity never shrinks.",
    (0.01, 1),
    (0, 0.9),
)
challenge.mistake(
    "swapped",
    "Those two numbers seem to be in the wrong order: the rate comes first, then beta.",
    (0.98, 0.015),
)
challenge.mistake(
    "over_the_limit",
    "That is not below the largest stable learning rate, 2(1 + β)/λ, so the run cannot converge. "
    "Calculate that value for your beta, and do not round it up.",
    (0.017, 0.98),
)
challenge.mistake(
    "no_momentum",
    "With beta = 0 this is plain descent, and no rate is quick enough at this condition number.",
    (0.008, 0),
)
challenge.mistake(
    "rate_too_low",
    "The run is stable, and with this beta a higher rate would finish in time. Compare your rate "
    "with the largest stable learning rate for this beta.",
    (0.008, 0.98),
)
challenge.mistake(
    "near_the_limit",
    "The run is stable, but so near the largest stable learning rate that it is still oscillating "
    "at the last step. Lower the rate a little.",
    (0.016425, 0.98),
)
challenge.mistake(
    "beta_too_low",
    "The run is stable, but still moving slowly towards the minimum at the last step. This beta "
    "is too low for this condition number.",
    (0.015, 0.9),
)
challenge.mistake(
    "beta_too_high",
    "The run is stable, but its velocity shrinks too slowly for it to converge in this many "
    "steps. More momentum is not always better: look at your beta.",
    (0.015, 0.999),
)


def my_adam(X: np.ndarray, y: np.ndarray, theta: np.ndarray, lr: float, n_iter: int) -> np.ndarray:
    u, s = np.zeros(len(theta)), np.zeros(len(theta))
    for k in range(1, n_iter + 1):
        g = gd.gradient(X, y, theta)
        u = 0.9 * u + 0.1 * g
        s = 0.999 * s + 0.001 * g**2
        u_hat, s_hat = u / (1 - 0.9**k), s / (1 - 0.999**k)
        theta = theta - lr * u_hat / (np.sqrt(s_hat) + 1e-8)
    return theta


def make_adam(
    *,
    corrects: tuple[bool, bool] = (True, True),
    stores_correction: bool = False,
    gradient_weight: float = 0.1,
    compute_divisor: Callable[[np.ndarray], np.ndarray] = np.sqrt,
    count_step: Callable[[int], int] = lambda k: k,
    keeps_averages: bool = True,
) -> Callable[..., np.ndarray]:
    """Return a version of `my_adam`. Each option that differs from its default adds one mistake."""

    def run_adam(
        X: np.ndarray, y: np.ndarray, theta: np.ndarray, lr: float, n_iter: int
    ) -> np.ndarray:
        u = s = np.zeros(len(theta))
        for k in map(count_step, range(1, n_iter + 1)):
            g = gd.gradient(X, y, theta)
            u = 0.9 * u * keeps_averages + gradient_weight * g
            s = 0.999 * s * keeps_averages + 0.001 * g**2
            u_hat = u / (1 - 0.9**k) if corrects[0] else u
            s_hat = s / (1 - 0.999**k) if corrects[1] else s
            theta = theta - lr * u_hat / (compute_divisor(s_hat) + 1e-8)
            if stores_correction:
                u, s = u_hat, s_hat
        return theta

    return run_adam


adam = Code(
    "adam",
    my_adam,
    [
        (*PROBLEMS[0], 0.1, 5),
        (*PROBLEMS[1], 0.3, 8),
        (*PROBLEMS[2], 0.05, 20),
        (*PROBLEMS[3], 0.1, 3),  # an integer theta
        (*PROBLEMS[4], 0.1, 1),  # the three points
    ],
    hints=[
        "Create `u` and `s` before the loop. `range(1, n_iter + 1)` counts k from 1.",
        "In each step: the gradient, the two averages, their corrected values, and then theta.",
        "Store the corrected values under new names. The next step needs `u` and `s` unchanged.",
    ],
    why="The average gradient gives the direction. Dividing by the root of the average square "
    "makes each parameter's step independent of the scale of its partial derivative.",
)
adam.mistake(
    "correction_missing",
    "At least one average is used without its correction for starting at zero. The update of "
    "theta needs both corrected values.",
    *(make_adam(corrects=pair) for pair in [(False, False), (True, False), (False, True)]),
)
adam.mistake(
    "correction_stored",
    "The corrected values replace `u` and `s`, so the next step corrects them again. Give them "
    "names of their own.",
    make_adam(stores_correction=True),
)
adam.mistake(
    "step_miscounted",
    "The corrections use the wrong k. It is 1 in the first step, and grows by 1 in every step.",
    make_adam(count_step=lambda k: k + 1),
    make_adam(count_step=lambda k: 1),
)
adam.mistake(
    "root_missing",
    "The step is divided by the average of the squared gradient. Compare that with the "
    "denominator in the formula.",
    make_adam(compute_divisor=lambda s_hat: s_hat),
)
adam.mistake(
    "gradient_added_in_full",
    "The whole gradient is added to `u`, as it is to momentum's velocity. Adam's `u` is an "
    "average: look at the gradient's factor.",
    make_adam(gradient_weight=1),
)
adam.mistake(
    "averages_reset",
    "The averages start from zero in every step. Look at where you create them, and whether their "
    "new values are stored.",
    make_adam(keeps_averages=False),
)
adam.mistake(
    "uphill",
    "Your steps raise the cost. Look at the sign in the update of theta.",
    lambda X, y, theta, lr, n_iter: my_adam(X, y, theta, -lr, n_iter),
)
