"""The explorers' script on a plain page, driven by mouse, touch and keyboard."""

import numpy as np
import pytest

import gd
from gdlab import widgets
from gdlab.widgets.bridge import STATIC_DIRECTORY

pytestmark = pytest.mark.slow

x, y = np.array([1.0, 2, 3]), np.array([3.0, 6, 6])
X = gd.add_intercept(x)
EXPLORERS = {
    "bowl": lambda: widgets.bowl(X, y),
    "gradient": lambda: widgets.gradient(X, y),
    "player": lambda: widgets.player(gd.descend(X, y, 0.1, 100), every=5),
    "rate": lambda: widgets.rate(X, y),
    "momentum": lambda: widgets.momentum(X, y),
    "minibatch": lambda: widgets.minibatch(X, y),
    "scaling": lambda: widgets.scaling(x, y),
    "points": lambda: widgets.points(x, y),
    "playground": lambda: widgets.playground(x, y),
    "degree": lambda: widgets.degree(x, y, x + 0.3, y),
}
# `gate` lets a test hold the answers back, as a busy Python would.
MOUNT = """
window.requestCount = window.responseCount = 0;
window.view = mount(document.querySelector("main"), async (events, receive) => {
    requestCount++;
    await window.gate;
    receive(await respond(events));
    responseCount++;
});
"""


@pytest.fixture
def show(browser):
    """Put an explorer on a phone's screen."""
    page = browser.new_page(viewport={"width": 390, "height": 1300}, has_touch=True)
    errors = []
    page.on("pageerror", lambda error: errors.append(error))

    def show(explorer):
        page.expose_function("respond", explorer.respond)
        page.set_content("<main style='min-height: 3000px'></main>")
        page.add_style_tag(path=STATIC_DIRECTORY / "explorer.css")
        script = (STATIC_DIRECTORY / "explorer.js").read_text(encoding="utf-8")
        page.add_script_tag(content=script + MOUNT, type="module")
        wait_for_panels(page)
        return page

    yield show
    page.close()
    assert errors == []


def wait_for_panels(page):
    """Return the panels' HTML, once every message has been answered."""
    page.wait_for_function("window.requestCount > 0 && requestCount === responseCount")
    return page.locator(".gdlab-panels").inner_html()


def get_center(element):
    box = element.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def drag_with_mouse(page, start, offset):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*(start + offset), steps=2)
    page.mouse.up()


def drag_with_finger(page, start, offset):
    session = page.context.new_cdp_session(page)
    for type, fraction in [
        ("touchStart", 0),
        ("touchMove", 0.6),
        ("touchMove", 1),
        ("touchEnd", 1),
    ]:
        points = (
            [] if type == "touchEnd" else [dict(zip("xy", start + fraction * offset, strict=True))]
        )
        session.send("Input.dispatchTouchEvent", {"type": type, "touchPoints": points})


@pytest.mark.parametrize("name", EXPLORERS)
def test_everything_has_a_name_and_moves_by_mouse_finger_and_key(show, name):
    page = show(EXPLORERS[name]())
    lefts = {panel.bounding_box()["x"] for panel in page.locator(".gdlab-panel").all()}
    assert len(lefts) == 1 and page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.get_by_role("status").inner_text()
    for control in page.locator("input, [tabindex]").all():
        label, before = control.get_attribute("aria-label"), wait_for_panels(page)
        assert label
        for key in ("ArrowUp", "ArrowLeft", "ArrowUp"):
            control.press(key)
        assert wait_for_panels(page) != before or (name, label) == ("player", "N")
        assert control.evaluate("element => element === document.activeElement")
    for handle in page.locator("[tabindex]").all():
        offset = np.array([-130 if name == "degree" else -36, 0 if name == "degree" else -20])
        for drag, sign in [(drag_with_mouse, 1), (drag_with_finger, -1)]:
            before = wait_for_panels(page)
            drag(page, get_center(handle), sign * offset)
            assert wait_for_panels(page) != before
    assert page.evaluate("scrollY") == 0


def test_a_tap_adds_a_point_and_delete_removes_it_but_a_swipe_only_scrolls(show):
    explorer = widgets.points(x, y)
    page = show(explorer)
    empty = get_center(page.locator("[data-background]")) + [60, 80]
    page.touchscreen.tap(*empty)
    wait_for_panels(page)
    assert len(explorer.points) == 4
    assert get_center(page.locator("[data-handle=point]")) == pytest.approx(empty, abs=3)
    page.keyboard.press("Delete")
    drag_with_finger(page, empty, np.array([0, -120]))
    page.wait_for_function("scrollY > 0")
    wait_for_panels(page)
    assert explorer.points.tolist() == [[1, 3], [2, 6], [3, 6]]


def test_a_busy_python_gets_no_backlog_and_loses_no_key(show):
    explorer = widgets.line(X, y, cost=True)
    page = show(explorer)
    page.evaluate("void (window.gate = new Promise(open => window.answer = open))")
    for _ in range(7):
        page.get_by_label("θ₁", exact=True).press("ArrowRight")
    for _ in range(10):
        page.locator("[data-handle=theta]").press("ArrowRight")
    page.evaluate("answer()")
    wait_for_panels(page)
    assert page.evaluate("requestCount") == 3  # opening, the first key, and all the others
    assert page.get_by_role("status").inner_text().startswith("h(x) = 2 + 1.4x")


def test_a_drag_has_at_most_two_messages_in_flight_and_ends_at_the_pointer(show):
    page = show(widgets.line(X, y, cost=True))
    handle = page.locator("[data-handle=theta]")
    start = get_center(handle)
    page.mouse.move(*start)
    page.mouse.down()
    wait_for_panels(page)
    page.evaluate("void (window.gate = new Promise(open => window.answer = open))")
    page.mouse.move(*(start + [40, 0]), steps=8)
    page.mouse.up()
    assert page.evaluate("requestCount - responseCount") == 2
    page.evaluate("answer()")
    wait_for_panels(page)
    assert get_center(handle) == pytest.approx(start + [40, 0], abs=3)


def test_dragging_still_works_after_another_view_opens_during_a_drag(show):
    explorer = widgets.line(X, y, cost=True)
    page = show(explorer)
    handle = page.locator("[data-handle=theta]")
    page.mouse.move(*get_center(handle))
    page.mouse.down()
    wait_for_panels(page)
    page.evaluate("answer => view.receive(answer)", explorer.respond([{"type": "open"}]))
    page.mouse.up()
    start = get_center(handle)
    drag_with_mouse(page, start, np.array([30, 0]))
    wait_for_panels(page)
    assert get_center(handle) == pytest.approx(start + [30, 0], abs=3)


def test_the_player_plays_to_the_end_and_keeps_its_step_when_n_changes(show):
    page = show(EXPLORERS["player"]())
    page.get_by_label("step", exact=True).fill("7")
    for key in ("End", "Home", "End", "ArrowLeft"):
        page.get_by_label("N", exact=True).press(key)
    wait_for_panels(page)
    assert page.get_by_role("status").inner_text().startswith("Step 35:")
    page.get_by_role("button", name="Play").press("Enter")
    page.get_by_role("status").get_by_text("Step 100:").wait_for()
    assert page.get_by_role("button").inner_text() == "Play"
