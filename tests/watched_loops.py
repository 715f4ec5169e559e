"""One line's data, and loops on it that report to a watcher."""

import numpy as np

from gdlab.diagnosis import diagnose
from gdlab.live import watch

rng = np.random.default_rng(0)
x = rng.normal(0.5, 1, 40)
y = 3 * x + 5 + 0.3 * rng.normal(size=40)
z = (x - x.mean()) / x.std()


def compute_gradient(x, y, theta):
    residuals = theta[0] + theta[1] * x - y
    return np.array([np.mean(residuals), np.mean(residuals * x)])


def make_rule(name):
    """Return a function from a gradient to the direction of a step."""
    first = second = count = 0

    def get_direction(gradient):
        nonlocal first, second, count
        count += 1
        if name == "adam":
            first, second = 0.9 * first + 0.1 * gradient, 0.999 * second + 0.001 * gradient**2
            return first / (1 - 0.9**count) / (np.sqrt(second / (1 - 0.999**count)) + 1e-8)
        if name == "rmsprop":
            second = 0.99 * second + 0.01 * gradient**2
            return gradient / (np.sqrt(second) + 1e-8)
        first = {"gradient_descent": 0, "momentum": 0.9, "accumulated": 1}[name] * first + gradient
        return first

    return get_direction


def train(lr, step_count, rule="gradient_descent", gradient=compute_gradient, **options):
    data = options.get("data", (x, y))
    watcher = watch(*data, lr=lr if options.get("passes_lr", True) else None)
    theta, get_direction, rng = np.zeros(2), make_rule(rule), np.random.default_rng(1)
    for _ in range(step_count):
        rows = rng.permutation(len(data[1]))[: options.get("batch_size")]
        batch = data[0][rows], data[1][rows]
        residuals = theta[0] + theta[1] * data[0] - data[1]
        theta = theta - lr * get_direction(gradient(*batch, theta))
        watcher(
            slope=theta[1],
            intercept=theta[0],
            batch=batch if options.get("passes_batch") else None,
            cost=options["cost"](residuals) if "cost" in options else None,
        )
    return diagnose(watcher.run)


def train_with_update(update, data=(x, y), lr=0.02, step_count=300, stride=1, is_numbered=True):
    """Watch `theta = update(theta, gradient)`, at every `stride` steps."""
    watcher, theta = watch(*data, lr=lr), np.array([0.3, -0.2])
    for step in range(1, step_count + 1):
        theta = update(theta, compute_gradient(*data, theta))
        if step % stride == 0:
            watcher(slope=theta[1], intercept=theta[0], step=step if is_numbered else None)
    return diagnose(watcher.run)
