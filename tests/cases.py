"""Data that several test files share."""

import numpy as np
from sklearn.model_selection import train_test_split

import gd
from gdlab.datasets import load


def line_data():
    rng = np.random.RandomState(321)
    x = rng.rand(1000)
    return gd.add_intercept(x), 2 + 5 * x + rng.rand(1000)


def housing_split():
    table = load("boston")
    return train_test_split(table[["RM", "LSTAT"]], table["MEDV"], test_size=0.2, random_state=100)


KINDS = ["plain", "repeated", "wide", "exact", "offset", "zero column"]


def random_problem(seed, kind="plain"):
    rng = np.random.default_rng(seed)
    m, n = (4, 7) if kind == "wide" else (rng.integers(8, 60), rng.integers(1, 5))
    x = rng.normal(0.5, 1, (m, n)) * 10 ** rng.uniform(-0.5, 0.5, n)
    if kind == "repeated":
        x = np.column_stack([x, 3 * x[:, 0]])
    if kind == "zero column":
        x = np.column_stack([x, np.zeros(m)])
    X = gd.add_intercept(x + 2000 * (kind == "offset"))
    y = X @ rng.normal(0, 3, X.shape[1]) + (kind != "exact") * rng.normal(size=m)
    return X, y, rng.normal(0, 5, X.shape[1])


def lstsq(X, y):
    return np.linalg.lstsq(X, y, rcond=None)[0]


def limit(X):
    return 2 / np.linalg.eigvalsh(X.T @ X / len(X))[-1]
