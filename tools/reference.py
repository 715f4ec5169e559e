"""Write docs/reference.md from the docstrings: `python -m tools.reference`."""

import importlib
import inspect
import pkgutil
from annotationlib import Format
from collections.abc import Callable
from pathlib import Path

REFERENCE_PATH = Path(__file__).parents[1] / "docs/reference.md"

# The names that users call. The rest of each `__all__` serves the other packages.
PUBLIC_NAMES = {
    "gd": "add_intercept predict residuals cost gradient step descend too_large record Run",
    "gdlab.theory": "least_squares curvatures max_stable_lr best_lr condition_number "
    "steps_needed leap",
    "gdlab.optimizers": "batches minibatch momentum",
    "gdlab.scaling": "standardize original_units",
    "gdlab.estimator": "LinearRegressionGD",
    "gdlab.datasets": "load path",
    "gdlab.tables": "read_xy line_number",
    "gdlab.diagnosis": "diagnose Diagnosis",
    "gdlab.live": "watch Watcher Watcher.save",
    "gdlab.plots": "theme data line fits snapshots predicted residuals planes contours path "
    "gradients slices bowl lines_and_bowl overview costs coefficients steps_by_rate panels show",
    "gdlab.animation": "animate animate_fit Animation Animation.save",
    "gdlab.widgets": "line bowl gradient player rate scaling points playground minibatch momentum "
    "degree Explorer.still",
    "gdlab.exercises": "check hint solution source practice",
    "gdlab.course": "progress copy_lessons",
}
RESULT_TYPES = {"Run", "Diagnosis", "Watcher", "Animation"}  # returned, never constructed by users

INTRODUCTION = """\
# Reference

This page is generated from the docstrings, which `help()` and Shift+Tab also show.

| Name | Shape | Meaning |
|---|---|---|
| `X` | (m, d) | m rows, with ones in column 0 |
| `y` | (m,) | The target |
| `theta` | (d,) | The parameters, intercept first |
| `lr` | | The learning rate α |

Residual r = Xθ − y. Cost J = Σr² / 2m. Gradient ∇J = Xᵀr / m. A *curvature* is an eigenvalue of
XᵀX / m. Lists, integers and data frames work wherever an array does, and no function changes its
arguments.

Bad input raises a `ValueError` that names the cause and the remedy. That includes NaN, NaT and
masked entries. Rows are paired by position, so a pandas x and y with the same row labels in
different orders are refused: use `y.loc[x.index]` to pair by label, or `y.to_numpy()` to pair by
position. The result of `add_intercept(x)` is checked in this way too. An array that you build or
slice has no labels.

```python
import numpy as np

import gd
from gdlab import theory

rng = np.random.RandomState(321)
x = rng.rand(1000)
X, y = gd.add_intercept(x), 2 + 5 * x + rng.rand(1000)
print(gd.descend(X, y, lr=0.001, n_iter=30_000).theta.round(6))
# [2.702519 4.639206]
print(round(theory.max_stable_lr(X), 3), theory.steps_needed(X, y, lr=1.4))
# 1.577 65
```
"""


def format_signature(name: str, function: Callable[..., object]) -> str:
    """Return the call form of `function`, without annotations and without `self`."""
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def format_docstring(value: object) -> str:
    """Return the docstring as Markdown. A paragraph with indented lines keeps its layout."""
    paragraphs = (inspect.getdoc(value) or "").split("\n\n")
    blocks = [f"```text\n{text}\n```" if "\n  " in f"\n{text}" else text for text in paragraphs]
    return "\n\n".join(blocks).replace("\n```\n\n```text", "")  # merge adjacent blocks


def render_reference() -> str:
    sections = [INTRODUCTION.rstrip()]
    for module_name, names in PUBLIC_NAMES.items():
        module = importlib.import_module(module_name)
        sections += [f"## `{module_name}`", format_docstring(module)]
        for name in names.split():
            value = pkgutil.resolve_name(f"{module_name}:{name}")
            sections.append(f"### `{name}`")
            if name not in RESULT_TYPES:
                sections.append(f"`{format_signature(name, value)}`")
            sections.append(format_docstring(value))
    return "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    REFERENCE_PATH.write_text(render_reference(), encoding="utf-8", newline="\n")
