"""Three views of a run: its model, its parameters and its cost."""

import numpy as np

import gd
from gdlab import geometry
from gdlab.geometry import BEST, DATA, MODEL, DrawableRun, ModelCurve, Names, compute_limits
from gdlab.svg.figure import SvgFigure
from gdlab.svg.panel import Drawing, Panel
from gdlab.svg.panels import ContourPanel, DataPanel, StepPanel
from gdlab.svg.theme import DASHED, FOREGROUND
from gdlab.theory import QuadraticCost, format_count, format_number, format_symbol, pluralize_count

MAX_LINES = 100  # more would merge into one block of colour
MAX_PARAMETERS = 8
DASH_PATTERNS = ("", DASHED, "8 3 1 3", "1 4")


def format_theta(theta: np.ndarray) -> str:
    """Return (2, 1.5), with no thousands separators, as 4,143 would read as two entries."""
    entries = [format_number(value).replace(",", "") for value in theta[:MAX_PARAMETERS]]
    return f"({', '.join(entries)}{', …' if len(theta) > MAX_PARAMETERS else ''})"


class ModelView:
    """A run's lines over the data; with several features, predicted against actual."""

    def __init__(self, curve: ModelCurve, thetas: np.ndarray, minimizer: np.ndarray | None) -> None:
        if curve.held_columns:
            rows = geometry.sample_indices(len(curve.y), 1000)
            self.X, self.y = curve.X[rows], curve.y[rows]
            predictions = np.clip(self.X @ thetas.T, *compute_limits(curve.y, margin=0.5))
            xlim, ylim = compute_limits(curve.y), compute_limits(curve.y, predictions)
            labels = f"actual {curve.target}", "predicted"
            self.panel = Panel(f"Predicted against {labels[0]}.", (xlim, ylim), labels)
            marks = self.panel.render_line(np.column_stack([xlim, xlim]), DATA, 1.5, DASHED)
            label = "rows" if len(rows) == len(curve.y) else "1,000 of the rows"
            legend = [("dot", MODEL, label), ("dashed", DATA, "a perfect prediction")]
        else:
            ylim = curve.compute_y_limits(thetas, max_margin=0.5)
            self.panel = panel = DataPanel(curve, curve.x_limits, ylim)
            marks = panel.render_data()
            legend = [("dot", DATA, "data"), ("line", MODEL, curve.noun)]
            if minimizer is not None:
                marks += panel.render_line(panel.project(minimizer), BEST, dash=DASHED)
                legend.append(("dashed", BEST, "least squares"))
        self.panel.set_background(marks, legend=legend)

    def draw(self, run: gd.Run, records: np.ndarray, title: str) -> Drawing:
        panel, records = self.panel, records[geometry.sample_indices(len(records), MAX_LINES)]
        thetas = DrawableRun(run).clip_thetas(records)
        if isinstance(panel, DataPanel):
            note = panel.describe_outside(thetas[-1])
            return panel.draw(panel.render_models(thetas), title=title, note=note)
        points = np.column_stack([self.y, self.X @ thetas[-1]])
        note = "Most are outside this panel." if panel.contains(points).mean() < 0.5 else ""
        return panel.draw(panel.render_scatter(points, MODEL), title=title, note=note)


class CostView:
    """A run's cost against the step."""

    def __init__(self, run: gd.Run, min_cost: float | None = None) -> None:
        self.run, self.records = run, geometry.downsample_min_max(run.costs, 200)
        steps, costs = run.steps[self.records], run.costs[self.records]
        shown_costs = costs if min_cost is None else np.append(costs, min_cost)
        ylim, is_log = geometry.compute_cost_limits([shown_costs])
        self.panel = panel = StepPanel("cost J", (steps[0], steps[-1]), ylim, is_log)
        if min_cost is None:
            panel.set_background()
        else:
            line = panel.render_line(panel.project(steps, costs), DATA, 1, opacity=0.4)
            legend = [("dashed", BEST, "lowest cost")]
            panel.set_background(line, panel.render_optimum(min_cost), legend=legend)

    def draw(self, record: int) -> Drawing:
        run, panel, records = self.run, self.panel, geometry.truncate_records(self.records, record)
        points = panel.project(run.steps[records], run.costs[records])
        marks = panel.render_line(points, MODEL, 2.5) + panel.render_marker(points[-1])
        note = "The cost is above this panel." if points[-1, 1] > panel.high[1] else ""
        return panel.draw(marks, title=f"Cost J = {format_number(run.costs[record])}", note=note)


class ParameterView:
    """A run's path on the contour map; with over two parameters, each against the step."""

    def __init__(self, quadratic: QuadraticCost, run: gd.Run) -> None:
        self.panel: ContourPanel | StepPanel
        thetas = DrawableRun(run).select_visible_thetas()
        if len(run.theta) <= 2:
            cost_map = geometry.CostMap(quadratic, run.thetas[0])
            view, legend = cost_map.compute_view(thetas), [("line", MODEL, "path of θ")]
            self.panel = ContourPanel(cost_map, view, legend, cost_map.prefers_equal_scales)
        else:
            minimizer = quadratic.minimizer[:MAX_PARAMETERS]
            name = "parameters" if len(minimizer) == len(run.theta) else "first eight parameters"
            ylim = compute_limits(thetas[:, :MAX_PARAMETERS], minimizer)
            self.panel = panel = StepPanel(name, (run.steps[0], run.steps[-1]), ylim)
            legend = [("dashed", BEST, "least squares")]
            panel.set_background(*map(panel.render_optimum, minimizer), legend=legend)

    @staticmethod
    def select_records(run: gd.Run, bin_count: int = 600) -> np.ndarray:
        """Return the records that preserve the shape of the path of `run`."""
        return geometry.downsample_min_max(run.thetas[:, :MAX_PARAMETERS], bin_count)

    def draw(
        self, run: gd.Run, records: np.ndarray, title: str, below: str = "", above: str = ""
    ) -> Drawing:
        """Draw `records` of `run`, between the marks `below` and `above`."""
        panel, thetas, marks, note = self.panel, DrawableRun(run).clip_thetas(records), "", ""
        if isinstance(panel, ContourPanel):
            marks = panel.render_path(thetas, has_dots=len(run.steps) <= 300)
            note = panel.describe_outside(thetas[-1])
        else:
            for j, values in enumerate(thetas.T[:MAX_PARAMETERS]):
                points = panel.project(run.steps[records], values)
                if not panel.contains(points[-1]):
                    note = "θ is outside this panel."
                direction = -1 if points[-1, 0] > panel.low[0] + panel.span[0] / 2 else 1
                position = points[-1] + panel.span * [0.04 * direction, 0.04]
                color = MODEL if j % 2 else FOREGROUND
                marks += panel.render_line(points, color, 1.8, DASH_PATTERNS[j // 2])
                marks += panel.render_label(position, format_symbol("θ", j), FOREGROUND, 12)
        return panel.draw(below, marks, above, title=title, note=note)


def render_run(
    run: gd.Run,
    every: int | None = None,
    caption: str = "",
    names: Names = None,
    target: object = "y",
    feature: int | None = None,
) -> SvgFigure:
    """Return a figure of the data, the line every N steps, and the cost."""
    drawable, curve = DrawableRun(run), ModelCurve(run.X, run.y, names, target, feature=feature)
    records = drawable.find_records_every(every) if every else drawable.select_records()
    title = f"Step {format_count(run.steps[-1])}"
    summary = f"{title}: θ = {format_theta(run.theta)}. {drawable.divergence_note}"
    if records is None:
        records = np.arange(len(run.steps))
    elif every and len(records) <= MAX_LINES and not curve.held_columns:
        title += f", with a {curve.noun} every {pluralize_count(every).removeprefix('1 ')}"
    with np.errstate(all="ignore"):
        model = ModelView(curve, drawable.select_visible_thetas(records), None)
        drawings = [model.draw(run, records, title), CostView(run).draw(len(run.steps) - 1)]
    return SvgFigure(drawings, caption or summary.strip())
