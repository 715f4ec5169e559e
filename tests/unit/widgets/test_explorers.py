"""The explorers without a browser: events go in as the script sends them, and HTML comes out."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import gd
from cases import limit, line_data, lstsq
from gdlab import optimizers, theory, widgets
from gdlab.diagnosis import diagnose
from gdlab.svg import HEIGHT, WIDTH, render_run
from gdlab.svg.panel import label_ticks
from gdlab.widgets.base import ARROW_KEYS
from gdlab.widgets.controls import Handle, Slider
from gdlab.widgets.explorers.common import describe_rate

pytestmark = pytest.mark.filterwarnings("error")
X, Y = line_data()
X3, Y3 = gd.add_intercept([1, 2, 3]), np.array([3.0, 6, 6])
EXPLORERS = {
    "line": widgets.line,
    "cost": lambda X, y: widgets.line(X, y, cost=True),
    "bowl": widgets.bowl,
    "gradient": widgets.gradient,
    "player": lambda X, y: widgets.player(gd.descend(X, y, theory.best_lr(X), 40)),
    "rate": widgets.rate,
    "momentum": widgets.momentum,
    "minibatch": widgets.minibatch,
    "scaling": lambda X, y: widgets.scaling(X[:, 1], y),
    "points": lambda X, y: widgets.points(X[:, 1], y),
    "playground": lambda X, y: widgets.playground(X[:, 1], y),
    "degree": lambda X, y: widgets.degree(X[:, 1], y, X[::2, 1], y[::-2]),
}
DATA = {
    "three points": (X3, Y3),
    "years": (gd.add_intercept(1960 + 40 * X[:50, 1]), 1e5 * Y[:50]),
    "tiny": (gd.add_intercept(1e-6 * X[:20, 1]), -1e-6 * Y[:20]),
    "exact": (X3, 2 * X3[:, 1]),
    "all zero": (X3, np.zeros(3)),
}


def send_event(explorer, type, target=None, **details):
    return explorer.respond([{"type": type, "target": target, **details}])


def get_control(explorer, name):
    return next(each for each in explorer.frame.controls if each.name == name)


def set_slider(explorer, name, value):
    slider = get_control(explorer, name)
    send_event(explorer, "set", name, index=int(abs(slider.values - value).argmin()))


def drag_handle(explorer, name, to, start=None):
    """Press a handle, at its middle unless `start` is given, and let go at the point `to`."""
    handle = get_control(explorer, name)
    panel = handle.panel
    for type, point in [("press", handle.position if start is None else start), ("move", to)]:
        send_event(explorer, type, name, at=(panel.to_pixels(point) / [WIDTH, HEIGHT]).tolist())
    send_event(explorer, "release", name)


def get_path_points(drawing, attribute):
    """Return the points, in pixels, of each moving path that has this attribute."""
    paths = [path for path in re.findall("<path[^>]*>", drawing.marks) if attribute in path]
    numbers = [re.findall(r"-?[\d.]+", re.search(' d="(.*?)"', path)[1]) for path in paths]
    return [np.array(each, dtype=float).reshape(-1, 2) for each in numbers]


def generate_events(rng, frame):
    handles = [each.name for each in frame.controls if isinstance(each, Handle)]
    if handles and rng.random() < 0.5:
        target = str(rng.choice(handles))
        if rng.random() < 0.4:
            key = str(rng.choice([*ARROW_KEYS, "Delete"]))
            return [{"type": "key", "target": target, "key": key, "shift": True, "times": 3}]
        positions = rng.uniform(-0.5, 1.5, (2, 2)).tolist()
        return [
            {"type": type, "target": target, "at": at}
            for type, at in zip(["press", "move"], positions, strict=True)
        ]
    controls = [each for each in frame.controls if not isinstance(each, Handle)]
    control = controls[rng.integers(len(controls))]
    if not isinstance(control, Slider):
        return [{"type": "click", "target": control.name}, {"type": "tick"}]
    last = len(control.values) - 1
    index = int(rng.choice([0, last, rng.integers(last + 1)]))
    return [{"type": "set", "target": control.name, "index": index}]


def apply_random_events(explorer, event_count=10):
    rng, page = np.random.default_rng(1), send_event(explorer, "open")["parts"]
    for _ in range(event_count):
        page |= json.loads(json.dumps(explorer.respond(generate_events(rng, explorer.frame))))[
            "parts"
        ]
        assert page == explorer.render_parts()
        assert not re.search(r"(?<![a-z])(nan|inf)(?![a-z])", "".join(page.values()))
    ElementTree.fromstring(explorer.still().svg())


@pytest.mark.parametrize("name", EXPLORERS)
@pytest.mark.parametrize(
    "data", [pytest.param(name, marks=() if name == "years" else pytest.mark.slow) for name in DATA]
)
def test_any_use_on_any_data_gives_a_whole_picture(name, data):
    apply_random_events(EXPLORERS[name](*DATA[data]))


TABLES = {
    "ones last": X[:30, ::-1],
    "no ones": X[:30, 1:],
    "only ones": X[:30, :1],
    "repeated": X[:30, [0, 1, 1]],
    "constant": np.tile([1.0, 2], (30, 1)),
    "powers": np.vander(X[:30, 1], 4),
    "two features": np.random.default_rng(0).normal(size=(30, 2)),
    "wide": np.random.default_rng(0).normal(size=(30, 40)),
}


@pytest.mark.slow
@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_any_table_and_any_record_of_a_run_can_be_drawn(table):
    y, names = Y[:30], ["rate", "momentum", "minibatch"]
    for name in names + (["cost", "bowl", "gradient"] if table.shape[1] == 2 else []):
        apply_random_events(EXPLORERS[name](table, y), event_count=5)
    run, uneven = gd.descend(table, y, limit(table) / 2, 50), [3, 4, 9, 20, 50]
    runs = [run, gd.descend(table, y, 3 * limit(table), 1000), gd.descend(table, y, 0.1, 0)]
    for each in [*runs, gd.record(table, y, run.thetas[uneven], steps=uneven)]:
        apply_random_events(widgets.player(each), event_count=5)
        ElementTree.fromstring(render_run(each, every=7).svg())


@pytest.mark.parametrize("offset", [0, -3, 10, 2000])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_line_opens_in_view_however_far_x_is_from_zero(offset, sign):
    drawing = widgets.line(gd.add_intercept(X[:, 1] + offset), sign * Y).frame.drawings[0]
    assert "this panel" not in drawing.text


def test_tick_labels_say_their_values_in_one_style():
    rng = np.random.default_rng(0)
    for low, width in 10 ** rng.uniform([-12, -6], [12, 2], (200, 2)):
        labels, values = zip(*label_ticks(low, low * (1 + width), 6).items(), strict=True)
        read = [float(text.replace(",", "").replace("−", "-")) for text in labels]
        assert read == pytest.approx(values, rel=1e-10, abs=0)
        assert len({"e" in text for text in labels}) == 1


def test_a_knob_tilts_the_line_about_the_other_and_the_line_itself_lifts():
    explorer = widgets.line(X3, Y3)
    left, right = (get_control(explorer, name).position for name in ("left", "right"))
    drag_handle(explorer, "right", [right[0], 6])
    heights = gd.add_intercept([left[0], right[0]]) @ explorer.theta
    assert heights == pytest.approx([left[1], 6], abs=0.03)
    before = explorer.theta
    drag_handle(explorer, "line", start=[1, before.sum()], to=[1, before.sum() + 1])
    assert explorer.theta == pytest.approx(before + [1, 0])


def test_the_line_follows_the_map_and_the_squares_are_the_cost():
    explorer = widgets.line(X3, Y3, cost=True)
    drag_handle(explorer, "theta", [2, 1.5])
    assert explorer.frame.caption == "h(x) = 2 + 1.5x. Cost J = 0.25."
    drag_handle(explorer, "map", start=[0, 0], to=[0.5, 1])
    drawing = explorer.frame.drawings[0]
    sides = np.array(
        [np.ptp(square, axis=0) for square in get_path_points(drawing, "fill-opacity")]
    )
    assert sides[:, 0] == pytest.approx(sides[:, 1], abs=0.2)
    area = sides.prod(axis=1).sum() / drawing.panel.scale[1] ** 2
    assert area / 6 == pytest.approx(gd.cost(X3, Y3, [0.5, 1]), rel=0.01)


def test_the_arrow_is_the_gradient_at_its_true_angle():
    explorer = widgets.gradient(X3, Y3)
    drag_handle(explorer, "theta", [4, 0])
    gradient = X3.T @ (X3 @ [4, 0] - Y3) / 3
    assert explorer.frame.caption.endswith(f"({gradient[0]:.4g}, {gradient[1]:.4g}).")
    (tail, tip), *_ = get_path_points(explorer.frame.drawings[2], 'stroke-width="2.5"')
    assert (tip - tail) / np.hypot(*(tip - tail)) == pytest.approx(
        gradient * [1, -1] / np.hypot(*gradient), abs=0.01
    )
    drag_handle(explorer, "theta", [2, 1.5])
    assert explorer.frame.caption == "At θ = (2, 1.5) the gradient is (0, 0)."


def test_the_title_and_the_verdict_turn_at_the_limit():
    explorer = widgets.rate(X, Y)
    for lr, percent, word in [(1.4, "88.8", "Conv"), (1.57, "99.6", "Unf"), (1.58, "100.2", "Div")]:
        set_slider(explorer, "lr", lr)
        assert f"α = {lr} is {percent}% of the limit" in explorer.frame.drawings[1].marks
        assert explorer.frame.caption.startswith(word)


@pytest.mark.parametrize("gap", 10.0 ** np.arange(-8, 0))
def test_no_rate_beside_the_limit_is_called_100_percent(gap):
    below, above = (float(describe_rate(1 + g, 1).split()[4][:-1]) for g in (-gap, gap))
    assert below < 100 < above


def test_each_verdict_is_that_of_the_real_loop_from_the_dragged_start():
    start = np.array([4.0, 1])
    runs = {
        "rate": gd.descend(X[:800], Y[:800], 0.2, 100, start),
        "momentum": optimizers.momentum(X[:800], Y[:800], 0.2, 100, 0.5, start),
        "minibatch": optimizers.minibatch(X[:800], Y[:800], 0.2, 2, 8, 0, start=start),
    }
    for name, run in runs.items():
        explorer = EXPLORERS[name](X[:800], Y[:800])
        set_slider(explorer, "lr", 0.2)
        explorer.start = (1, 1)
        drag_handle(explorer, "theta", start)
        assert explorer.frame.caption.endswith(" ".join(diagnose(run).sentences))


def test_the_player_keeps_its_step_whatever_n_does_and_plays_to_the_end():
    explorer = widgets.player(gd.descend(X, Y, 0.1, 100), every=5)
    set_slider(explorer, "step", 35)
    for n in (100, 1, 100, 20):
        set_slider(explorer, "every", n)
        assert explorer.frame.caption.startswith("Step 35:")
    response, visited_steps = send_event(explorer, "click", "play"), []
    while response["tick"]:
        response = send_event(explorer, "tick")
        visited_steps.append(explorer.step)
    assert visited_steps == [40, 60, 80, 100]
    send_event(explorer, "click", "play")
    send_event(explorer, "click", "play")
    assert not send_event(explorer, "tick")["tick"] and explorer.step == 0


def test_the_player_draws_the_real_curve():
    x = np.linspace(-1, 2, 20)
    explorer = widgets.player(gd.record(np.vander(x, 3, True), 3 * x**2, [[1, -2, 3]]))
    drawing = explorer.frame.drawings[0]
    curve = get_path_points(drawing, 'stroke-width="3"')[0] / [WIDTH, HEIGHT]
    grid, heights = drawing.panel.from_fractions(curve).T
    assert len(heights) > 50 and heights == pytest.approx(1 - 2 * grid + 3 * grid**2, abs=0.02)


def test_a_line_that_leaves_its_panel_gets_a_note():
    line, rate = widgets.line(X3, Y3), widgets.rate(X, Y)
    assert "this panel" not in line.still().text + rate.still().text
    send_event(line, "key", "line", key="ArrowUp", shift=True, times=20)
    set_slider(rate, "lr", 2)
    assert "The line is above this panel." in line.frame.drawings[0].marks
    assert "The line is below this panel." in rate.frame.drawings[0].marks


def test_the_best_line_follows_the_points_and_the_callers_data_is_left_alone():
    x, y = np.array([1.0, 2, 3]), Y3.copy()
    explorer = widgets.points(x, y)
    drag_handle(explorer, "point0", [1, 5])
    drag_handle(explorer, "data", start=[1.5, 2], to=[2.5, 2])
    drag_handle(explorer, "point1", [2, 6])
    send_event(explorer, "key", "point", key="Delete")
    assert explorer.points == pytest.approx(np.array([[1, 5], [3, 6], [2.5, 2]]))
    slope, intercept = np.polyfit([1, 3, 2.5], [5, 6, 2], 1)
    assert f"h(x) = {intercept:.4g} − {-slope:.4g}x" in explorer.frame.caption
    assert x.tolist() == [1, 2, 3] and y.tolist() == [3, 6, 6]
    for _ in range(5):
        send_event(explorer, "click", "remove")
    assert len(explorer.points) == 2
    send_event(explorer, "click", "reset")
    send_event(explorer, "click", "add_outlier")
    assert np.polyfit(*explorer.points.T, 1)[0] < 0.5  # it was 1.5


def test_both_errors_of_each_degree_are_those_of_least_squares():
    x, y = X[:40, 1], np.sin(6 * X[:40, 1]) + Y[40:80] / 10
    explorer = widgets.degree(x[:15], y[:15], x[15:], y[15:], held_out="validation")
    for degree in range(8):
        set_slider(explorer, "degree", degree)
        powers = np.vander(x, degree + 1)
        r = powers @ lstsq(powers[:15], y[:15]) - y
        match = re.search(r"is (.*), and the validation error is (.*)\.", explorer.frame.caption)
        errors = [np.sqrt(np.mean(part**2)) for part in (r[:15], r[15:])]
        assert [float(each) for each in match.groups()] == pytest.approx(errors, rel=0.006)


@pytest.mark.parametrize("name", EXPLORERS)
def test_what_is_sent_stays_small_on_100_000_points(name):
    x, noise = np.random.default_rng(0).normal(size=(2, 100_000))
    explorer = EXPLORERS[name](gd.add_intercept(x), x + noise)
    assert len(json.dumps(send_event(explorer, "open"))) < 250_000
    assert send_event(explorer, "tick")["parts"] == {}


def test_the_users_labels_stay_text(tmp_path):
    text = '<img src=x onerror="a()"> & 気温'
    explorer = widgets.line(X3, Y3, names=text, target=text)
    assert "<img" not in json.dumps(send_event(explorer, "open"))
    picture = render_run(gd.descend(X3, Y3, 0.1, 9), 3, caption=text, names=text)
    assert picture.html().count("<img") == 2
    picture.save(tmp_path / "run.svg")
    assert text in ElementTree.parse(tmp_path / "run.svg").getroot().itertext()


@pytest.mark.parametrize(
    ("call", "text"),
    [
        (lambda: widgets.line(X3[:, [0, 1, 1]], Y3), "exactly two parameters"),
        (lambda: widgets.points([1, 1], [2, 3]), "Every x is the same"),
        (lambda: widgets.points(X3, Y3), "x as one column"),
        (lambda: widgets.rate(0 * X3, Y3), "only zeros"),
        (lambda: widgets.rate(X3, Y3, lr=-1), "positive"),
        (lambda: widgets.momentum(X3, Y3, n_iter=10**6), "from 1 to 5,000"),
        (lambda: widgets.player(theory.leap(X3, Y3, 0.1, 40, every=4), every=5), "every=4"),
        (lambda: widgets.player(X3), "Expected a Run"),
        (lambda: widgets.line(X3, Y3).still().save("line.png"), "End the name in .svg"),
    ],
)
def test_bad_input_is_refused_with_a_remedy(call, text):
    with pytest.raises(ValueError, match=text):
        call()


@pytest.mark.parametrize(
    ("x", "y", "line"),
    [
        ([0.1, 0.7, 1.3], [0.3, 2.1, 3.9], "0 + 3x"),
        ([0.1, 0.2, 0.3], [0.7, 0.1, 0.7], "0.5 + 0x"),
        ([1e13, 2e13, 4e13], [1, 2, 4], "0 + 1e-13x"),
    ],
)
def test_the_best_line_shows_no_rounding_error_but_keeps_a_tiny_slope(x, y, line):
    assert f"h(x) = {line}." in widgets.points(x, y).still().caption


@pytest.mark.parametrize("sign", [1, -1])
def test_the_line_opens_flatter_than_the_best_one(sign):
    assert 0 < widgets.line(X, sign * Y).theta1 / lstsq(X, sign * Y)[1] < 0.8


def test_the_key_says_when_only_some_residuals_are_drawn():
    for cost, text in [(False, "60 of the residuals"), (True, "10 of the residuals")]:
        assert text in widgets.line(X, Y, cost).frame.drawings[0].background
        assert "of the" not in widgets.line(X3, Y3, cost).frame.drawings[0].background


def test_the_noise_of_batches_is_in_view_from_a_start_at_the_answer():
    explorer = widgets.minibatch(X, Y)
    explorer.start = lstsq(X, Y) + 1e-4
    assert "this panel" not in explorer.still().text


@pytest.mark.parametrize("x", [[160, 170, 180], [1990, 2005, 2024], [1e-6, 3e-6, 4e-6]])
def test_the_playgrounds_switch_converges_to_the_line_in_the_datas_units(x):
    y = [55, 70, 76]
    explorer = widgets.playground(x, y, names="height", target="mass")
    assert "Unfinished" in explorer.frame.caption
    send_event(explorer, "click", "standardize")
    caption = explorer.frame.caption
    match = re.match(r"Descent gives mass = (\S+) \+ (\S+) × height\. Converged", caption)
    numbers = [float(each.replace(",", "")) for each in match.groups()]
    assert numbers == pytest.approx(np.polyfit(x, y, 1)[::-1], rel=1e-3)


def test_the_playgrounds_state_survives_json_and_a_bad_state_changes_nothing():
    explorer, restored = (widgets.playground(X3[:, 1], Y3) for _ in range(2))
    for name in ("add_outlier", "standardize"):
        send_event(explorer, "click", name)
    set_slider(explorer, "lr", 0.1)
    set_slider(explorer, "n_iter", 20)
    state = json.loads(json.dumps(explorer.get_state()))
    restored.set_state(state)
    assert restored.still().svg() == explorer.still().svg()
    for change in [{"points": [[1, 2]]}, {"points": None}, {"lr": -1}, {"every": "x"}]:
        with pytest.raises(ValueError):
            restored.set_state(state | {"n_iter": 7} | change)
        assert restored.get_state() == state


def test_a_still_has_an_image_type_for_static_viewers():
    bundle = widgets.line(X3, Y3).still()._repr_mimebundle_()
    assert ElementTree.fromstring(bundle["image/svg+xml"]).tag.endswith("svg")


@pytest.mark.parametrize("explorer_class", [widgets.line, widgets.bowl, widgets.rate])
def test_a_wrong_keyword_is_reported_by_the_explorer(explorer_class):
    with pytest.raises(TypeError, match=f"{explorer_class.__name__}.*'name'"):
        explorer_class(X3, Y3, name="area")


def test_saving_creates_missing_directories_and_reports_a_path_that_cannot_be_written(tmp_path):
    still = widgets.line(X3, Y3, names=2020, target=2021).still()
    still.save(tmp_path / "new/deeper/line.svg")
    assert (tmp_path / "new/deeper/line.svg").read_text(encoding="utf-8") == still.svg()
    for name, text in [("new/deeper/line.svg/a.svg", "another path"), ("other/a.png", ".svg")]:
        with pytest.raises(ValueError, match=text):
            still.save(tmp_path / name)
    assert not (tmp_path / "other").exists()
