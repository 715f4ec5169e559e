"""The quickstart stands alone, and works on a learner's own numbers."""

import re
import subprocess
import sys

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import linregress

from cases import line_data
from paths import ROOT

CELLS = nbformat.read(ROOT / "notebooks/quickstart.ipynb", 4).cells
SOURCES = {cell.id: cell.source for cell in CELLS if cell.cell_type == "code"}


def run_cells(monkeypatch, data_source=SOURCES["x-and-y"]):
    """Return the notebook's variables, and the Axes of each figure in order."""
    namespace, axes = {}, []
    monkeypatch.setattr(plt, "show", lambda: (axes.append(plt.gca()), plt.close()))
    exec("\n".join((SOURCES | {"x-and-y": data_source}).values()), namespace)
    return namespace, axes


def test_word_limit():
    assert sum(len(cell.source.split()) for cell in CELLS if cell.cell_type == "markdown") <= 1300


def test_runs_without_gdlab_or_files(tmp_path):
    program = "\n".join(SOURCES.values())
    assert re.findall(r"^\s*(?:import|from) (\w+)", program, re.M) == ["numpy", "matplotlib"]
    setup = "import sys; sys.modules.update(gd=None, gdlab=None, gd_validation=None, pandas=None)"
    command = [
        sys.executable,
        "-c",
        f"{setup}\nimport matplotlib; matplotlib.use('agg')\n{program}",
    ]
    output = subprocess.check_output(command, cwd=tmp_path, text=True, stderr=subprocess.DEVNULL)
    assert output.count("intercept 2.504, slope 5.008") == 2


def test_uses_the_reference_data(monkeypatch):
    namespace, _ = run_cells(monkeypatch)
    X, y = line_data()
    assert_allclose([namespace["x"], namespace["y"]], [X[:, 1], y])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "data_source",
    [
        "x = [50, 72, 85, 120]; y = [180_000, 250_000, 310_000, 400_000]",
        "x = np.arange(1990, 2025); y = 350 + 2 * (x - 1990) + np.sin(x)",
        "x = np.array([3e-9, 1e-9, 7e-9]); y = np.array([-4e12, -2e12, -9e12])",
        "x = np.array([1, 2]); y = np.array([3, 5])",
    ],
    ids=["lists of prices", "years", "extreme units", "an exact line"],
)
def test_own_numbers_in_any_units(monkeypatch, data_source):
    namespace, (_, lines_axes, _, rates_axes) = run_cells(monkeypatch, data_source)
    expected = linregress(namespace["x"], namespace["y"])
    assert_allclose(namespace["slope"], expected.slope, rtol=1e-6)
    assert_allclose(namespace["intercept"], expected.intercept, rtol=1e-6)
    x_ends, y_ends = lines_axes.lines[-1].get_data()
    assert_allclose(y_ends, expected.intercept + expected.slope * x_ends, rtol=1e-6)
    low, good, high = (line.get_ydata() for line in rates_axes.lines)
    assert good[-1] < low[-1] < low[0] and np.all(np.diff(high) > 0)
