"""The estimator beside scikit-learn's."""

import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from gdlab.estimator import LinearRegressionGD
from tools.benchmark import make_random_data, measure_peak_bytes, measure_seconds, print_times


def compare_fits(name: str, X: np.ndarray | pd.DataFrame, y: np.ndarray | pd.Series) -> None:
    model, peer = LinearRegressionGD(), LinearRegression()
    # Not interleaved: numpy and SciPy each have BLAS threads, which busy-wait after a call.
    (model_time,) = measure_seconds(lambda: model.fit(X, y))
    (peer_time,) = measure_seconds(lambda: peer.fit(X, y))
    np.testing.assert_allclose(model.predict(X), peer.predict(X), rtol=0, atol=1e-8)
    print_times(
        f"fit, {len(X):,} × {X.shape[1]:,}{name}", model_time, "LinearRegression", peer_time
    )


def main() -> None:
    warnings.filterwarnings("ignore", category=UserWarning)  # wide tables have many answers
    for m, n in [(350, 3), (100_000, 10), (370_000, 7), (1_000_000, 20), (20_000, 200)]:
        compare_fits("", *make_random_data(m, n))
    for m, n in [(350, 3), (40, 2000), (250_000, 15)]:
        X, y = make_random_data(m, n)
        compare_fits(", DataFrame", pd.DataFrame(X).add_prefix("x"), pd.Series(y))
    for m, n in [(40, 2000), (50, 20_000), (400, 5000)]:
        compare_fits(", wide", *make_random_data(m, n))
    for m, n in [(100_000, 10), (1_000_000, 20), (20_000, 200)]:
        X, y = make_random_data(m, n)
        X[:, 0] = X[:, 1] + 1e-4 * X[:, 0]
        compare_fits(", nearly collinear", X, y)
    X, y = make_random_data(1_000_000, 20)
    extra = measure_peak_bytes(lambda: LinearRegressionGD().fit(X, y)) / X.nbytes
    print(f"  extra memory on 1,000,000 × 20: {extra:.2f} × the data")
