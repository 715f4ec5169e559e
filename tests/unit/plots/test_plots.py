import base64
import io
import math
import re
import warnings
from itertools import combinations

import matplotlib.pyplot as plt
import nbclient
import nbformat
import numpy as np
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose
from PIL import Image

import gd
from cases import limit, line_data, lstsq, random_problem
from gdlab import plots, theory
from gdlab.animation import animate
from gdlab.datasets import load
from gdlab.geometry import CONTOUR_LABEL
from gdlab.optimizers import minibatch, momentum
from gdlab.plots.labels import list_fonts
from gdlab.theory import find_feature_columns, format_number

pytestmark = pytest.mark.filterwarnings("error")
X, Y = line_data()
RUN = gd.descend(X, Y, 0.1, 50)
TWO = np.column_stack([X, np.random.default_rng(1).normal(size=len(Y))])


def get_note(ax):
    return ax.get_legend().get_title().get_text().replace("\n", " ")


def get_drawn_thetas(ax):
    return np.array([np.polyfit(*s.T, 1)[::-1] for s in ax.collections[1].get_segments()])


@pytest.mark.parametrize(
    ("choice", "steps"),
    [
        ({"every": 20}, [0, 20, 40, 50]),
        ({"every": 25}, [0, 25, 50]),
        ({"every": 10**30}, [0, 50]),
        ({"steps": [7, 3]}, [3, 7]),
        ({"steps": "log"}, [0, 1, 2, 3, 4, 6, 8, 12, 17, 25, 35, 50]),
    ],
)
def test_fits_draws_the_chosen_steps_and_least_squares(choice, steps):
    ax = plots.fits(RUN, **choice)
    assert_allclose(get_drawn_thetas(ax), RUN.thetas[steps], atol=1e-10)
    assert_allclose(np.polyfit(*ax.lines[0].get_data(), 1)[::-1], lstsq(X, Y))
    assert ax.figure.axes[1].get_yticklabels()[-1].get_text() == str(steps[-1])


def test_fits_can_show_the_original_units():
    run = gd.descend(gd.add_intercept((X[:, 1] - 0.5) / -0.3), Y, 1, 50)
    assert_allclose(get_drawn_thetas(plots.fits(run, x=X[:, 1]))[-1], lstsq(X, Y))


def test_each_contour_has_one_cost_and_the_path_is_the_runs():
    own = plt.subplots()[1]
    assert plots.path(RUN, ax=own) is own
    assert_allclose(own.lines[1].get_xydata(), RUN.thetas)
    own.set(xlim=(-30, 30), ylim=(-9, 40))  # as a shared axis would
    own.figure.canvas.draw()
    contours = own.collections[0].get_paths()
    assert contours[0].contains_points([(-30, -9), (30, 40), (-30, 40), (30, -9)]).all()
    for contour in contours:
        costs = [gd.cost(X, Y, theta) for theta in contour.vertices[::20]]
        assert_allclose(costs, costs[0])


def test_curves_hold_the_runs_numbers():
    assert_allclose(plots.costs(RUN).lines[0].get_ydata(), RUN.costs)
    above = plots.costs(RUN, excess=True).lines[0].get_ydata()
    assert_allclose(above, RUN.costs - gd.cost(X, Y, lstsq(X, Y)))
    assert plots.costs(minibatch(X, Y, 0.1, 3, 300, 0), passes=True).lines[0].get_xdata()[-1] == 3
    assert_allclose(plots.coefficients(RUN).lines[1].get_ydata(), RUN.thetas[:, 1])


def test_sticks_tangents_and_arrows_are_the_mathematics():
    X, y, theta = gd.add_intercept([1, 2, 3]), [3, 6, 6], [0.0, 0.0]
    sticks = np.array(plots.line(X, y, [1, 2]).collections[1].get_segments())
    assert_allclose(sticks[:, 1] - sticks[:, 0], [[0, 0], [0, -1], [0, 1]])
    first, second, chart = plots.slices(X, y, theta).axes
    slopes = [np.polyfit(*ax.lines[1].get_data(), 1)[0] for ax in (first, second)]
    assert_allclose(slopes, [-5, -11])
    arrow = chart.collections[1]
    assert arrow.U[0] < 0 and arrow.V[0] / arrow.U[0] == pytest.approx(11 / 5)


def make_large_run():
    x = np.random.default_rng(0).normal(size=100_000)
    return theory.leap(gd.add_intercept(x), np.sin(x), 0.1, 100)


def make_random_run(kind, lr_fraction=0.5):
    X, y, _ = random_problem(2, kind)
    return gd.descend(X, y, lr_fraction * limit(X), 500)


def record_steps(X, steps):
    return gd.record(X, Y, gd.descend(X, Y, 0.3, max(steps)).thetas[list(steps)], steps=steps)


EDGE_CASE_RUNS = {
    "diverging": lambda: gd.descend(X, Y, 1.7, 10_000),
    "instant blow-up": lambda: gd.descend(X, Y, 1e200, 5),
    "on the limit": lambda: theory.leap(X, Y, limit(X), 100_000),
    "no steps": lambda: gd.descend(X, Y, 0.1, 0),
    "10^30 steps": lambda: theory.leap(X, Y, 1e-29, 10**30, every=10**28),
    "100,000 points": make_large_run,
    "one row": lambda: gd.descend([[1, 2]], [3], 0.1, 9),
    "all zeros": lambda: gd.descend(X, 0 * Y, 0.1, 9),
    "no ones": lambda: gd.descend(X[:, 1:], Y, 1, 9),
    "only ones": lambda: gd.descend(X[:, :1], Y, 0.5, 9),
    "timestamps": lambda: gd.descend(X + [0, 1.7e9], Y * 1e-9, 1e-19, 9),
    "repeated": lambda: make_random_run("repeated"),
    "wide, diverging": lambda: make_random_run("wide", 3),
    "mini-batch": lambda: minibatch(X, Y, 0.1, 3, 10, 0),
    "ones last, uneven, from step 1": lambda: record_steps(X[:, ::-1], [1, 2, 7, 30, 31]),
    "two features, no ones": lambda: record_steps(TWO[:, 1:], range(1, 40, 3)),
    "a plane that blows up": lambda: gd.descend(TWO, Y, 9, 400),
    "a curve that blows up": lambda: gd.descend(np.vander(X[:, 1], 4), Y, 9, 400),
    "momentum": lambda: momentum(X, Y, 0.1, 30, 0.9),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", EDGE_CASE_RUNS)
def test_any_run_draws_without_a_warning(name):
    run = EDGE_CASE_RUNS[name]()
    results = [plots.overview(run), plots.snapshots(run, steps=run.steps[-1:])]
    if len(run.theta) > 2:
        results += [plots.fits(run), plots.path(run)]
    if len(find_feature_columns(run.X)) == 2:
        results.append(plots.planes(run))
    if len(run.theta) == 2:
        results.append(plots.bowl(run.X, run.y, run.thetas[:1]))
    for drawing in results:
        drawing.figure.savefig(io.BytesIO(), format="raw", dpi=30)
        assert all(np.isfinite(ax.axis()).all() for ax in drawing.figure.axes)
        assert "inf" not in repr(drawing.figure) and "nan" not in repr(drawing.figure)
    for layout, width in [("overview", 312), ("fit", 384)]:
        animation = animate(run, steps=run.steps[[0, -1]], dpi=30, layout=layout)
        assert Image.open(io.BytesIO(animation.gif)).width == width


LONG = [f"Average number of rooms per dwelling in census district number {i}" for i in range(6)]
SIX = gd.descend(gd.add_intercept(np.random.default_rng(2).normal(size=(40, 6))), Y[:40], 0.1, 9)
LONG_LABEL_PLOTS = {
    "fits": lambda: plots.fits(RUN, names=LONG[0] * 2, target=LONG[1]),
    "path": lambda: plots.path(RUN, RUN, labels=LONG[:2]),
    "coefficients": lambda: plots.coefficients(SIX, names=LONG),
    "overview": lambda: plots.overview(SIX, names=LONG, target=LONG[0]),
    "snapshots": lambda: plots.snapshots(RUN, every=25, names=LONG[0] * 2, target=LONG[1]),
    "planes": lambda: plots.planes(gd.descend(TWO, Y, 0.3, 9), names=LONG[:2], target=LONG[2]),
    "bowl": lambda: plots.lines_and_bowl(X, 1e4 * Y, [[0, 0]], names=LONG[0], target=LONG[1]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LONG_LABEL_PLOTS)
def test_long_names_are_neither_cut_off_nor_overprinted(name):
    figure = LONG_LABEL_PLOTS[name]().figure
    figure.canvas.draw()
    pixels = np.asarray(figure.canvas.buffer_rgba())
    assert (pixels[[0, -1]] == 255).all() and (pixels[:, [0, -1]] == 255).all()
    texts = [text for text in figure.findobj(plt.Text) if "rooms" in text.get_text()]
    boxes = [text.get_window_extent() for text in dict.fromkeys(texts)]
    assert boxes and all(figure.bbox.contains(*p) for box in boxes for p in box.corners())
    if name != "planes":  # the boxes of slanted labels overlap even when the text does not
        assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_a_far_line_is_left_out_of_the_view_and_named():
    run = theory.leap(X, Y, 0.001, 30_000)
    ax = plots.fits(run, every=2000)
    assert np.ptp(Y) > 0.85 * np.ptp(ax.get_ylim())
    assert get_note(ax) == "The line at step 0 is below the picture."
    for ax in (plots.fits(run, every=2000, zoom=False), plots.fits(run, steps=[0, 1])):
        assert ax.get_ylim()[0] < 0 and not get_note(ax)


@pytest.mark.slow
def test_every_picture_of_a_parabola_draws_the_parabola():
    x = np.random.default_rng(3).uniform(-2, 2, 30)
    run = gd.descend(np.vander(x, 3, increasing=True), 3 * x**2, 0.3, 2000)
    for points in [
        plots.fits(run).collections[1].get_segments()[-1],
        plots.overview(run).axes[0].collections[1].get_segments()[-1],
        plots.snapshots(run, steps=[2000]).axes[0].lines[0].get_xydata(),
        plots.line(run.X, run.y, run.theta).lines[0].get_xydata(),
        animate(run).scene.figure.axes[0].lines[0].get_xydata(),
        animate(run, layout="fit").scene.line.get_xydata(),
    ]:
        assert len(points) > 100
        assert_allclose(points[:, 1], 3 * points[:, 0] ** 2, atol=1e-6)


@pytest.mark.parametrize("order", [[0, 1, 2], [1, 2, 0]])
def test_a_plane_is_the_model_in_the_original_units(order):
    theta, original = np.array([2.0, -1, 4]), TWO[:, 1:] * [10, -3] + [50, 7]
    run = gd.record(TWO[:, order], Y, [theta])
    corners = plots.PlanePlot(run, None, "y", original).compute_corners(theta)
    design = gd.add_intercept((corners[:, :2] - [50, 7]) / [10, -3])
    assert_allclose(corners[:, 2], design[:, order] @ theta)


def test_each_plane_has_its_own_panel_and_a_converged_one_lies_on_least_squares():
    run = gd.descend(TWO, Y, 0.7, 500)
    axes = plots.planes(run, steps=[0, 2, 500]).figure.axes
    assert [ax.get_title() for ax in axes] == ["step 0", "step 2", "step 500"]
    errors = [abs(ax.patches[-1].get_xy() - ax.lines[-1].get_xydata()).max() for ax in axes]
    assert errors[0] > errors[1] > 1e-6 > errors[2]


def test_planes_keeps_an_axes_that_it_cannot_divide():
    ax = plt.figure().add_axes((0.1, 0.2, 0.8, 0.7))
    assert plots.planes(gd.descend(TWO, Y, 0.7, 4), every=2, ax=ax) is ax
    assert ax.get_title() == "step 4" and get_note(ax) == "1 of 3 steps."


def test_the_intercept_is_named_wherever_it_stands():
    run = record_steps(X[:, ::-1], [1, 2, 7])
    ax = plots.coefficients(run, names="dose")
    assert [text.get_text() for text in ax.get_legend().get_texts()[:2]] == ["dose", "intercept"]
    assert_allclose(get_drawn_thetas(plots.fits(run)), run.thetas[:, ::-1])
    assert plots.path(run).get_ylabel() == "θ₁ (intercept)"


def test_coefficients_explain_why_they_are_a_band_or_stop_early():
    assert "band" in get_note(plots.coefficients(theory.leap(X, Y, 0.9999 * limit(X), 20_000)))
    ax = plots.coefficients(EDGE_CASE_RUNS["diverging"]())
    assert get_note(ax).startswith("Diverged") and ax.get_xlim()[1] < 30
    assert not get_note(plots.coefficients(RUN))


def test_a_description_needs_no_full_stop_and_a_label_is_not_one():
    figure, (left, right) = plots.panels(2)
    right.set_label("Not a description.")
    assert repr(figure) == "A figure."
    plots.data([1, 2], [3, 4], ax=left)
    left.set_label("mine")
    assert repr(figure).startswith("2 points of y against x.\n")


@pytest.mark.slow
def test_every_figure_in_a_notebook_is_one_sharp_image_with_alt_text():
    setup = """
from IPython.display import display
import matplotlib.pyplot as plt
import gd
from gdlab import plots
plots.theme()
run = gd.descend([[1, 0], [1, 1]], [1, 3], 0.5, 3)
"""
    plain = "fig, ax = plt.subplots()\nax.plot([1, 2])\nax.set(xlabel='day', ylabel='mass')\n"
    expected_alt_by_source = {
        setup + plain + "pass": "A plot of mass against day.",
        plain + "plt.show()": "A plot of mass against day.",
        plain + "plots.show(fig, 'It rises.')": "It rises.",
        "plots.costs(run)": "The cost J against step.",
        "plots.snapshots(run)": "4 panels",
        "display(plots.costs(run), display_id=True).update(plots.fits(run))": "2 points",
    }
    cells = [nbformat.v4.new_code_cell(source) for source in expected_alt_by_source]
    notebook = nbclient.execute(nbformat.v4.new_notebook(cells=cells))
    for cell, expected_alt in zip(notebook.cells, expected_alt_by_source.values(), strict=True):
        (output,) = cell.outputs
        pattern = r'base64,(.+?)" alt="(.+?)" width="(\d+)"'
        source, alt, width = re.search(pattern, output.data["text/html"]).groups()
        image, fallback = (
            Image.open(io.BytesIO(base64.b64decode(data)))
            for data in (source, output.data["image/png"])
        )
        assert alt.startswith(expected_alt) and output.data["text/plain"].startswith(expected_alt)
        assert image.format == "PNG" and image.width >= 2 * int(width) - 1
        assert fallback.width == int(width)


def test_a_diverging_run_leaves_the_data_visible():
    assert np.ptp(plots.fits(EDGE_CASE_RUNS["diverging"]()).get_ylim()) < 8 * np.ptp(Y)


@pytest.mark.slow
def test_too_many_snapshots_are_thinned_and_it_says_so():
    assert "24 of 51" in plots.snapshots(RUN, every=1).get_suptitle()


@pytest.mark.slow
def test_names_stay_text():
    names = ["_a $x^{$", "<b>$1 to $2"]
    run = gd.descend(TWO, Y, 0.1, 5)
    for figure in [
        plots.overview(run, names=names, target=names[0]),
        plots.snapshots(run, every=5, names=names, feature=1, target=names[0]),
    ]:
        figure.canvas.draw()
        texts = [text for text in figure.findobj(plt.Text) if "$" in text.get_text()]
        assert all(any(name in text.get_text() for text in texts) for name in names)
        assert not any(text.get_parse_math() for text in texts)
        assert "<b>" not in figure._repr_mimebundle_()["text/html"]


@pytest.mark.slow
def test_japanese_and_korean_names_render():
    if len(list_fonts()) == 1:
        pytest.skip("no Japanese or Korean font is installed")
    with plt.rc_context(), warnings.catch_warnings(record=True) as missing_glyphs:
        plots.theme()
        plots.fits(RUN, names="身長", target="몸무게").figure.canvas.draw()
    assert not missing_glyphs


def test_plotting_changes_no_global_setting():
    before = dict(plt.rcParams)
    plots.overview(RUN)
    assert dict(plt.rcParams) == before


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: plots.fits(RUN, every=0), "whole number"),
        (lambda: plots.fits(RUN, steps=[51]), "0 to 50"),
        (lambda: plots.fits(RUN, names=["a", "b"]), "one name"),
        (lambda: plots.fits(RUN.thetas), "gd.record"),
        (lambda: plots.costs([RUN, RUN]), "Expected a Run"),
        (lambda: plots.path(RUN, make_random_run("plain")), "different data"),
        (lambda: plots.planes(RUN), "exactly two features"),
        (lambda: plots.planes(record_steps(TWO, [1]), x=TWO[:, :0:-1]), "same order"),
        (lambda: plots.fits(RUN, x=np.sort(X[:, 1])), "not a function"),
        (lambda: plots.slices(X[:, 1:], Y, [0]), "two parameters"),
    ],
)
def test_bad_input(call, expected):
    with pytest.raises(ValueError, match=expected):
        call()


@pytest.mark.slow
@pytest.mark.parametrize("size", [1e-6, 1e-3, 1, 1e3])
def test_contour_labels_do_not_overlap_however_long_they_are(size, monkeypatch):
    birds = load("penguins").dropna(subset="body_mass_g")
    x, y = birds["flipper_length_mm"], size * birds["body_mass_g"]
    figure = animate(
        gd.descend(gd.add_intercept((x - x.mean()) / x.std()), y, 0.1, 50)
    ).scene.figure
    boxes, draw = {}, Text.draw

    def record(text, renderer):
        if text.get_color() == CONTOUR_LABEL:
            boxes[text.get_text()] = text.get_window_extent(renderer)
        draw(text, renderer)

    monkeypatch.setattr(Text, "draw", record)
    figure.canvas.draw()
    assert boxes and not any(a.overlaps(b) for a, b in combinations(boxes.values(), 2))


@pytest.mark.parametrize("plot", [plots.fits, plots.path, plots.coefficients])
def test_a_note_leaves_the_title_to_the_user(plot):
    _, ax = plt.subplots()
    ax.set_title("Mine")
    plot(gd.descend(X, Y, 2 * limit(X), 50), ax=ax)
    assert ax.get_title() == "Mine" and get_note(ax).startswith("Diverged")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fits", "snapshots", "overview", "planes", "own axes"])
def test_dates_within_one_year_are_written_in_full(name):
    table = TWO if name == "planes" else X
    dates = 2024 + table[:, 1:] / 20
    run = gd.descend(table, 2024 + Y / 100, 0.5, 100)
    if name == "own axes":
        drawing = plots.data(dates, run.y, ax=plt.subplots()[1])
    else:
        drawing = getattr(plots, name)(run, x=dates)
    drawing.figure.draw_without_rendering()
    labels = [text.get_text() for text in drawing.figure.findobj(Text)]
    assert any(label.startswith("2024.0") for label in labels)
    assert not any("e3" in label for label in labels)
    assert plt.rcParams["axes.formatter.useoffset"]


def test_a_diverged_run_with_no_line_in_view_says_where_they_are():
    ax = plots.fits(gd.descend(gd.add_intercept([-1, 0, 1]), [499, 500, 501], 2.3, 60))
    assert get_note(ax).startswith("Diverged") and "outside the picture" in get_note(ax)


@pytest.mark.slow
def test_a_picture_that_draws_only_some_rows_says_how_many():
    rng = np.random.default_rng(0)
    for m, sticks, dots in [(400, "residual", "data"), (2001, "400 of the", "2,000 of the")]:
        X, y = gd.add_intercept(rng.normal(size=(m, 2))), rng.normal(size=m)
        line, planes = plots.line(X[:, :2], y, [0, 1]), plots.planes(gd.descend(X, y, 0.1, 1))
        assert line.get_legend().get_texts()[-1].get_text().startswith(sticks)
        assert planes.get_legend().get_texts()[0].get_text().startswith(dots)


@pytest.mark.slow
@pytest.mark.parametrize("unit", [1e-12, 1, 1e9])
def test_small_numbers_are_not_rounded_to_zero_but_rounding_errors_are(unit):
    X, y = gd.add_intercept([1, 2, 3]), unit * np.array([2, 4, 6])
    slopes = [ax.get_title().split()[-1] for ax in plots.slices(X, y, [4 * unit, 0]).axes[:2]]
    assert slopes[0] == "0"
    assert float(slopes[1].replace("−", "-").replace(",", "")) / unit == pytest.approx(-1.333)
    assert f"at (0, {format_number(2 * unit)})" in repr(plots.bowl(X, y).figure)


@pytest.mark.parametrize("ratio", [1.05, 1.5, 1e9])
def test_a_diverged_path_stops_where_it_leaves_the_map(ratio):
    run = gd.descend(X, Y, ratio * limit(X), 200)
    ax = plots.path(run)
    points = ax.lines[1].get_xydata()
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    assert ((low < points[:-1]) & (points[:-1] < high)).all()
    assert f"drawn up to step {len(points) - 1}." in get_note(ax)


@pytest.mark.slow
@pytest.mark.parametrize("plot", [plots.path, plots.overview, lambda run: animate(run).scene])
@pytest.mark.parametrize("offset", [0, 4000])
def test_steps_are_drawn_at_right_angles_to_contours(plot, offset):
    run = gd.descend(X, Y + offset, 0.3, 20)
    figure = plot(run).figure
    figure.draw_without_rendering()
    (ax,) = [ax for ax in figure.axes if ax.get_xlabel() == "θ₀"]
    tangent = gd.gradient(run.X, run.y, run.thetas[0]) @ [[0, 1], [-1, 0]]
    origin, step, along = ax.transData.transform([[0, 0], run.thetas[1], tangent])
    cosine = (step - origin) @ (along - origin) / math.dist(step, origin) / math.dist(along, origin)
    assert abs(cosine) < 1e-3


def test_unequal_scales_are_stated():
    run = gd.descend(X * [1, 1000], Y, 1e-6, 20)
    assert "different scales" in get_note(plots.path(run))
    assert not get_note(plots.path(run, equal=True)) and not get_note(plots.path(RUN))


def test_a_shared_axis_crops_no_earlier_path():
    _, axes = plots.panels(2, sharex=True, sharey=True)
    distant = gd.descend(X, Y, 0.1, 5, start=[-40, 60])
    plots.path(distant, ax=axes[0])
    plots.path(RUN, ax=axes[1])
    assert axes[0].viewLim.contains(-40, 60)


def test_the_note_on_hidden_lines_follows_the_limits():
    figure, axes = plots.panels(2, sharey=True)
    for ax in axes:
        plots.fits(theory.leap(X, Y, 0.001, 30_000), every=2000, ax=ax)
    assert "below the picture" in repr(figure)
    axes[1].set_ylim(-1, 9)
    assert "picture" not in repr(figure)
    axes[1].set_ylim(-9, -1)
    assert get_note(axes[0]) == "16 lines, from step 0 to 30,000, are above the picture."


@pytest.mark.slow
@pytest.mark.parametrize(("start", "span"), [(2024.164, 1e-3), (1960, 60), (1.7e9, 9), (0, 3e7)])
@pytest.mark.parametrize("columns", [1, 4])
def test_tick_labels_are_their_values_and_do_not_overlap(start, span, columns):
    figure, _ = plots.panels(columns)
    ax = plots.data(start + span * X[:, 1], Y, figure.axes[0])
    figure.draw_without_rendering()
    labels = ax.get_xticklabels()
    values = [float(label.get_text().replace(",", "")) for label in labels]
    assert_allclose(values, ax.get_xticks(), rtol=0, atol=1e-5 * span)
    boxes = [label.get_window_extent() for label in labels]
    assert boxes and not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_panels_still_take_categories_and_dates():
    figure, (left, right) = plots.panels(2)
    left.bar(["a", "b"], [1, 2])
    right.plot(np.array(["2020-01-01", "2024-01-01"], "datetime64[D]"), [1, 2])
    figure.draw_without_rendering()
    assert [label.get_text() for label in left.get_xticklabels()] == ["a", "b"]
    assert right.get_xticklabels()[0].get_text().startswith("2020")


@pytest.mark.slow
def test_both_saved_images_keep_the_figures_colors():
    ax = plots.path(RUN)
    buffer = io.BytesIO()
    ax.figure.savefig(buffer, format="png", dpi=180, bbox_inches="tight")
    expected, bundle = Image.open(buffer).convert("RGB"), ax._repr_mimebundle_()
    sharp = re.search('base64,(.+?)"', bundle["text/html"])[1]
    for data, factor in [(sharp, 1), (bundle["image/png"], 2)]:
        actual = np.asarray(Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB"), int)
        assert abs(actual - np.asarray(expected.reduce(factor))).mean() < 0.5


@pytest.mark.parametrize("plot", [plots.fits, plots.path, plots.costs, plots.coefficients, animate])
def test_a_run_that_starts_at_nan_is_refused(plot):
    run = gd.Run(
        RUN.X, RUN.y, 0.1, np.array([0]), np.full((1, 2), np.nan), np.full(1, np.nan), True
    )
    with pytest.raises(ValueError, match="no step to draw"):
        plot(run)


def test_numeric_labels_become_text():
    ax = plots.fits(RUN, names=2020, target=2021.5)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("2020", "2021.5")
    legend = plots.costs(RUN, labels=[7]).get_legend()
    assert legend.get_texts()[0].get_text() == "7"


@pytest.mark.parametrize("plot", [plots.fits, plots.snapshots, plots.planes, animate])
def test_a_wrong_keyword_is_reported_by_the_function_that_was_called(plot):
    with pytest.raises(TypeError, match=f"^{plot.__name__}"):
        plot(RUN, nmes="x")


@pytest.mark.parametrize("sign", [1, -1])
def test_gradient_arrows_are_parallel_to_the_gradient(sign):
    arrows = plots.gradients(X, Y, [[1, 1]], downhill=sign < 0).collections[1]
    ratios = np.array([arrows.U[0], arrows.V[0]]) / gd.gradient(X, Y, [1, 1])
    assert sign * ratios[0] > 0 and ratios[0] == pytest.approx(ratios[1])


def test_the_remaining_plots_hold_their_numbers():
    theta = RUN.theta
    assert_allclose(plots.contours(X, Y, [theta]).lines[0].get_xydata(), [lstsq(X, Y)])
    assert_allclose(plots.predicted(X, Y, theta).collections[0].get_offsets()[:, 1], X @ theta)
    assert_allclose(plots.residuals(X, Y, theta).collections[0].get_offsets()[:, 1], X @ theta - Y)
    assert plots.steps_by_rate(X, Y).lines[1].get_xdata()[0] == pytest.approx(limit(X))


def test_data_does_not_mention_held_features():
    assert plots.data(TWO[:, 1:], Y, names=["a", "b"]).get_xlabel() == "a"


@pytest.mark.parametrize("thetas", [[[0, 1], [np.nan, 1]], [[0, 1], [1]], [[0, 1, 2]], []])
def test_bad_thetas_are_refused(thetas):
    with pytest.raises(ValueError, match="theta"):
        plots.bowl(X, Y, thetas)


@pytest.mark.slow
@pytest.mark.parametrize("offset", [[2, 0.5], [1, 1], [0.5, -1], [3, -1.5]])
def test_the_surface_is_seen_from_above_with_equal_costs_at_equal_heights(offset):
    X, y = gd.add_intercept([1, 2, 3]), [3, 6, 6]
    best = lstsq(X, np.array(y))
    ax = plots.bowl(X, y, [best - offset, best + offset])
    to_fractions = (ax.transData + ax.transAxes.inverted()).transform
    first, second = (to_fractions(text.xy)[1] for text in ax.texts[-2:])
    assert first == pytest.approx(second, abs=0.01)
    (rim,) = [to_fractions(line.get_xydata()) for line in ax.lines if line.get_c() == CONTOUR_LABEL]
    minor_axis = 2 * np.sqrt(2 * np.linalg.eigvalsh(np.cov(rim.T))[0])
    assert minor_axis > 0.05 and np.ptp(rim[:, 0]) > 0.4


def test_lesson_2s_surface_is_open_and_its_points_are_in_cost_order():
    thetas = [[1, 2], [5, 0], [0, 1], [4, 2]]
    ax = plots.bowl(gd.add_intercept([1, 2, 3]), [3, 6, 6], thetas)
    a, b, c, d = (text.xy[1] for text in ax.texts[-4:])
    (star,) = [line.get_ydata()[0] for line in ax.lines if line.get_marker() == "*"]
    assert star < a < b < c and c == pytest.approx(d, abs=0.005)
    (rim,) = [line.get_xydata() for line in ax.lines if line.get_c() == CONTOUR_LABEL]
    assert np.ptp(rim[:, 1]) > 0.15 * np.ptp(ax.get_ylim())
