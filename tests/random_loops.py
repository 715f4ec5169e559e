"""Seeded training loops whose settings are known, so that a verdict can be checked by rerunning."""

import math
from dataclasses import dataclass, replace

import numpy as np

import gd
from gdlab.diagnosis import ModelSettings
from gdlab.live import watch

SCHEDULES = {
    "constant": lambda k: 1.0,
    "inverse": lambda k: 1 / (1 + 0.02 * k),
    "staircase": lambda k: 0.5 ** (k // 60),
    "exponential": lambda k: 0.995**k,
    "invscaling": lambda k: (k + 1) ** -0.25,
}
COST_VARIATIONS = ("ridge", "absolute_error", "clipped")
DATA_VARIATIONS = ("scaled_x", "scaled_y", "split")
FAULTS = ("sign_flipped", "broadcast", "gradient_not_reset", "rows_mismatched", "never_updated")
HANDWRITTEN_FAULTS = ("not_times_x", "swapped", "intercept_left_out", "squared_residual")


@dataclass(frozen=True)
class RandomLoop:
    """A loop on `x` and `y`. `variation` changes its cost or its data, or is a fault."""

    x: np.ndarray
    y: np.ndarray
    start: np.ndarray
    library: str | None
    optimizer: str
    lr: float
    gradient_scale: float
    update_count: int
    batch_size: int
    is_shuffled: bool
    schedule: str
    variation: str | None
    stride: int
    given: frozenset[str]  # the optional inputs that the watcher gets
    drop_step: float = math.inf  # after this many updates, the rate is divided by 10

    @property
    def is_faulty(self):
        return self.variation in FAULTS + HANDWRITTEN_FAULTS

    def build_training_data(self):
        x, y = self.x, self.y
        if self.variation == "scaled_x":
            x = (x - x.mean(axis=0)) / (1.1 * x.std(axis=0))
        if self.variation == "scaled_y":
            y = y / 10
        rows = np.random.default_rng(0).permutation(len(y))
        if self.variation == "split":
            x, y = x[rows[: len(y) * 4 // 5]], y[rows[: len(y) * 4 // 5]]
        return gd.add_intercept(x), y[rows] if self.variation == "rows_mismatched" else y

    def compute_gradients(self, X, y, thetas):
        """Return a gradient for each seed, which is the first axis of every argument."""
        variation, is_slope = self.variation, np.arange(thetas.shape[1]) > 0
        predictions = np.matvec(
            X, thetas * is_slope if variation == "intercept_left_out" else thetas
        )
        residuals = predictions - (y.mean(axis=1)[:, None] if variation == "broadcast" else y)
        transform = {"absolute_error": np.sign, "squared_residual": np.square}
        residuals = transform.get(variation, np.asarray)(residuals)
        gradients = self.gradient_scale * np.vecmat(residuals, X) / y.shape[1]
        match variation:
            case "ridge":
                return gradients + 0.1 * thetas
            case "clipped":
                return gradients / np.maximum(1, np.linalg.norm(gradients, axis=1))[:, None]
            case "sign_flipped":
                return -gradients
            case "never_updated":
                return gradients * is_slope
            case "not_times_x":
                return gradients[:, :1] * np.ones_like(thetas)
            case "swapped":
                return np.roll(gradients, 1, axis=1)
        return gradients.clip(-1e12, 1e12) if self.library == "sklearn" else gradients

    def generate_batches(self, row_count, seed_count):
        rngs = [np.random.default_rng(seed) for seed in range(seed_count)]
        while True:
            orders = np.array([rng.permutation(row_count) for rng in rngs])
            orders = orders if self.is_shuffled else np.sort(orders)
            for first in range(0, row_count, self.batch_size):
                yield orders[:, first : first + self.batch_size]

    @np.errstate(all="ignore")
    def simulate(self, seed_count=1):
        """Return the thetas by (update, seed, parameter), and the first seed's batches."""
        X, y = self.build_training_data()
        thetas, batches = [np.tile(self.start, (seed_count, 1))], []
        total = mean = square = 0
        all_rows = self.generate_batches(len(y), seed_count)
        for k, rows in zip(range(1, self.update_count + 1), all_rows, strict=False):
            gradients = self.compute_gradients(X[rows], y[rows], thetas[-1])
            total = gradients + (total if self.variation == "gradient_not_reset" else 0)
            if self.optimizer == "adam":
                mean, square = 0.9 * mean + 0.1 * total, 0.999 * square + 0.001 * total**2
                direction = mean / (1 - 0.9**k) / (np.sqrt(square / (1 - 0.999**k)) + 1e-8)
            elif self.optimizer == "rmsprop":
                beta = 0.9 if self.library == "keras" else 0.99
                square = beta * square + (1 - beta) * total**2
                direction = total / (np.sqrt(square) + 1e-8)
            else:
                direction = mean = total + (0.9 * mean if self.optimizer == "momentum" else 0)
            rate = self.lr * SCHEDULES[self.schedule](k - 1) / (10 if k > self.drop_step else 1)
            theta = thetas[-1] - rate * direction
            thetas.append(
                theta.astype(np.float32) if self.library in ("pytorch", "keras") else theta
            )
            batches.append(rows[0])
        return np.array(thetas, dtype=float), batches

    def record(self):
        """Return the run as a watcher sees it."""
        (thetas, batches), (X, y) = self.simulate(), self.build_training_data()
        watcher = watch(self.x, self.y, lr=self.lr if "lr" in self.given else None)
        for k in range(0 if "start" in self.given else self.stride, len(thetas), self.stride):
            rows = batches[k - 1]
            batch = (X[rows, 1:], y[rows]) if k and "batch" in self.given else None
            watcher(thetas[k, 0], step=k if "step" in self.given or not k else None, batch=batch)
        is_declared = self.library in ("keras", "sklearn")
        settings = ModelSettings(self.library, self.optimizer if is_declared else None)
        if self.library == "sklearn":
            exponent = 0.25 * (self.schedule == "invscaling")
            settings = replace(settings, update_count=self.update_count, rate_exponent=exponent)
        return replace(watcher.run, details=replace(watcher.run.details, settings=settings))


def make_random_loop(seed, is_faulty=False):
    rng = np.random.default_rng(seed)

    def choose(*options):
        return options[rng.integers(len(options))]

    m, n = choose(10, 30, 64, 100, 200), choose(1, 1, 1, 2, 3, 5)
    z = rng.normal(size=(m, n))
    standardized = (z - z.mean(axis=0)) / z.std(axis=0)
    x = choose(z, standardized, rng.uniform(0, choose(1, 2, 10), (m, n)), 50 + 15 * z)
    y = x @ rng.normal(0, choose(3, 3, 30), n) + rng.normal(0, choose(3, 10, 100))
    y += choose(0, 0.03, 0.1, 0.3, 1) * y.std() * rng.normal(size=m)

    library = choose(None, None, None, "pytorch", "pytorch", "keras", "sklearn")
    optimizer = choose(*["gradient_descent"] * 4, "momentum", "adam", "adam", "rmsprop")
    batch_size, is_shuffled = min(m, choose(m, m, m, 1, 4, 16, 32)), choose(True, True, False)
    schedule = choose(*["constant"] * 15, "inverse", "staircase", "exponential")
    variation = choose(*[None] * 14, *COST_VARIATIONS, *DATA_VARIATIONS)
    if is_faulty:
        variation = choose(*FAULTS, *([] if library else HANDWRITTEN_FAULTS))
    scale = 2 if library else choose(1, 2, 2, batch_size)
    given = {name for name in ("lr", "start", "step", "batch") if rng.random() < 0.5}
    given |= {"lr"} if library in ("keras", "sklearn") or choose(True, False) else set()
    if library == "sklearn":
        optimizer, batch_size, is_shuffled, scale = "gradient_descent", 1, True, 1
        schedule, given = choose("constant", "invscaling"), {"lr"}
        variation = "rows_mismatched" if is_faulty else choose(None, None, None, "scaled_y")
    row_count = m * 4 // 5 if variation == "split" else m
    epoch = math.ceil(row_count / batch_size)
    stride = epoch if library == "sklearn" else choose(1, 1, epoch, epoch, 10)
    if stride > 1 or library == "keras" or variation in ("scaled_x", "scaled_y"):
        given -= {"batch"}
    update_count = stride * max(choose(5, 10, 20), choose(50, 200, 1000) // stride)
    start = rng.uniform(-1, 1, n + 1) * (choose(0, 1) or library in ("pytorch", "keras"))
    start = start.astype(np.float32).astype(float)
    loop = RandomLoop(
        *(x, y, start, library, optimizer, choose(0.001, 0.01, 0.1, 0.5), scale, update_count),
        *(batch_size, is_shuffled, schedule, variation, stride, frozenset(given)),
    )
    if optimizer in ("adam", "rmsprop"):
        return loop
    X, _ = loop.build_training_data()
    limit = 2 / (scale * np.linalg.eigvalsh(X.T @ X / len(X))[-1])
    return replace(loop, lr=float(f"{limit * choose(0.001, 0.01, 0.03, 0.1, 0.5, 1.3, 20):.1g}"))
