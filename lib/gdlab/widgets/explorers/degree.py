"""The explorer of a polynomial's degree, with its training and test error."""

import numpy as np
from numpy.polynomial import Chebyshev
from numpy.typing import ArrayLike

from gd_validation import check_count
from gdlab import geometry
from gdlab.geometry import DATA, MODEL, Names, compute_limits
from gdlab.svg import DASHED, FOREGROUND, Panel
from gdlab.theory import format_number
from gdlab.widgets.base import Explorer, Frame
from gdlab.widgets.controls import Control, Handle, Slider
from gdlab.widgets.explorers.common import check_points


class DegreeExplorer(Explorer):
    """Slide the degree of the least-squares polynomial for x (m,) and y (m,), and see its RMSE.

    x_test (k,) and y_test (k,) are rows that it is not fitted to, and `held_out` is the word for
    them. The degree is at most max_degree ≤ 30, and below the number of different x. `names` and
    `target` label the axes. Bad input raises ValueError.
    """

    instructions = "Slide the degree. The curve is fitted to the training points only."

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        x_test: ArrayLike,
        y_test: ArrayLike,
        max_degree: int = 12,
        held_out: str = "test",
        names: Names = None,
        target: object = "y",
    ) -> None:
        training, test = check_points(x, y), check_points(x_test, y_test, must_vary=False)
        (x, y), (x_test, y_test) = training, test
        max_degree = min(check_count("max_degree", max_degree, 1, 30), len(np.unique(x)) - 1)
        self.degrees, self.degree, self.held_out = np.arange(max_degree + 1), 1, str(held_out)
        # Chebyshev polynomials give the same curves as plain powers, and are better conditioned.
        fits = [Chebyshev.fit(x, y, degree, full=True)[0] for degree in range(max_degree + 1)]
        mses = [[np.mean((fit(x) - y) ** 2), np.mean((fit(x_test) - y_test) ** 2)] for fit in fits]
        self.errors = geometry.zero_rounding_errors(np.sqrt(mses), abs(y).max())
        grid = np.linspace(*compute_limits(x, x_test, margin=0), 300)
        self.curves = [np.column_stack([grid, fit(grid)]) for fit in fits]
        labels = geometry.get_feature_names(names, 1)[0], str(target)
        counts = f"{len(x):,} training and {len(x_test):,} {held_out} points"
        view = compute_limits(grid), compute_limits(y, y_test, margin=0.25)
        self.data_panel = panel = Panel(f"{counts} of {target} against {labels[0]}.", view, labels)
        marks = panel.render_scatter(test.T, FOREGROUND, True) + panel.render_scatter(training.T)
        legend = [("dot", DATA, "training"), ("ring", FOREGROUND, self.held_out)]
        panel.set_background(marks, legend=[*legend, ("line", MODEL, "curve")])
        self._create_error_panel()

    def _create_error_panel(self) -> None:
        reference = np.log10(self.errors[0].max() or 1.0)  # the error of a constant
        self.log_errors = np.log10(np.maximum(self.errors, 10 ** (reference - 12)))
        ylim = compute_limits(np.clip(self.log_errors, reference - 3, reference + 2), margin=0.1)
        description, labels = "Both errors against the degree.", ("degree", "RMSE (log scale)")
        view = compute_limits(self.degrees), ylim
        self.error_panel = panel = Panel(description, view, labels, is_log=True, has_integer_x=True)
        training, test = (np.column_stack([self.degrees, each]) for each in self.log_errors.T)
        marks = panel.render_line(training, DATA) + panel.render_dots(training, DATA, 6)
        marks += panel.render_line(test, FOREGROUND, 1.5, DASHED)
        legend = [("dot", DATA, "training error"), ("ring", FOREGROUND, f"{self.held_out} error")]
        panel.set_background(marks, panel.render_scatter(test, FOREGROUND, True), legend=legend)

    def move_degree(self, point: np.ndarray) -> None:
        self.degree = int(np.clip(round(point[0]), 0, self.degrees[-1]))

    def draw(self) -> Frame:
        panel, degree, curve = self.data_panel, self.degree, self.curves[self.degree]
        note = "" if panel.contains(curve).all() else "The curve leaves this panel."
        model = panel.draw(panel.render_line(curve, MODEL, 3), title=f"Degree {degree}", note=note)

        training, test = (format_number(error, 3) for error in self.errors[degree])
        panel = self.error_panel
        knob = np.array([degree, panel.high[1] - 0.06 * panel.span[1]])
        points = np.column_stack([[degree, degree], self.log_errors[degree]])
        errors = panel.draw(
            panel.render_line([[degree, panel.low[1]], [degree, panel.high[1]]], MODEL, 1.5),
            panel.render_dots(points, MODEL, 9) + panel.render_knob(knob),
            title=f"Training {training}, {self.held_out} {test}",
            note="" if panel.contains(points).all() else "An error is outside this panel.",
        )
        controls: list[Control] = [
            Slider("degree", "degree", self.degrees),
            Handle("chart", panel, knob, self.move_degree, shape="area"),
            Handle("knob", panel, knob, self.move_degree, f"Degree {degree}", key_step=(1, 0)),
        ]
        caption = f"At degree {degree} the training error (RMSE) is {training}, and the"
        return Frame([model, errors], controls, f"{caption} {self.held_out} error is {test}.")
