"""The course as a learner meets it: in JupyterLab, started by `gdlab`."""

import json
from pathlib import Path

import nbformat
import pytest

from tools.lessons import lab
from tools.lessons.refresh import LESSONS

pytestmark = pytest.mark.slow

BROKEN = "[data-mime-type*=stderr], [data-mime-type*=error], mjx-merror, [class*=widgets-error]"
PROSE = "document.querySelectorAll('.jp-RenderedMarkdown')"
CELLS = "jupyterapp.shell.currentWidget.model.cells"
PICTURES = ".jp-OutputArea-output img"
COUNT_BUSY_STATUSES = f"""() => {{
  window.busyCount = 0;
  {lab.KERNEL}.statusChanged.connect((_, status) => busyCount += status === "busy");
}}"""


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with lab.start_server(tmp_path_factory.mktemp("lab")) as info:
        yield info


def wait_for_pictures(page, n):
    loaded = f"images => images.length === {n} && images.every(image => image.naturalWidth > 300)"
    page.wait_for_function(f"({loaded})([...document.querySelectorAll('{PICTURES}')])")
    return page.locator(PICTURES).all()


def test_it_opens_on_the_quickstart_on_loopback_behind_a_token(browser, server):
    assert server["hostname"] == "127.0.0.1" and len(server["token"]) > 20
    anonymous_page = browser.new_page()
    assert anonymous_page.request.get(server["url"] + "api/contents").status == 403
    anonymous_page.close()
    with lab.open_notebook(browser, server) as page:
        assert page.locator(".jp-Notebook h1").inner_text().startswith("Quickstart")


def count_pictures(lesson):
    outputs = [o for cell in nbformat.read(lesson, 4).cells for o in cell.get("outputs", [])]
    return sum(output.get("data", {}).get("text/html", "").count("<img ") for output in outputs)


def press_and_wait_for_change(explorer, control, key):
    panels = explorer.locator(".gdlab-panels")
    before = panels.inner_html()
    control.press(key)
    changed = "([panels, before]) => panels.innerHTML !== before"
    explorer.page.wait_for_function(changed, arg=[panels.element_handle(), before])


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_reads_unrun_then_runs_and_its_explorers_move(browser, server, lesson):
    text = lesson.read_text(encoding="utf-8")
    with lab.open_notebook(browser, server, lesson.name) as page:
        saved = wait_for_pictures(page, count_pictures(Path(server["root_dir"], lesson.name)))
        assert all(picture.get_attribute("alt") for picture in saved)
        lab.run_all(page)
        page.wait_for_function(
            "n => document.querySelectorAll('.gdlab-panels').length === n",
            arg=text.count("gdlab-still-note"),
        )
        for explorer in page.locator(".gdlab-explorer").all():
            control = explorer.locator("input, [data-handle][tabindex]").first
            press_and_wait_for_change(explorer, control, "ArrowRight")
        if "$$" in text:
            page.wait_for_selector(".jp-RenderedMarkdown mjx-container", state="attached")
            page.wait_for_function(f"![...{PROSE}].some(cell => cell.innerText.includes('$$'))")
        assert page.locator(BROKEN).count() == 0


def test_only_an_explorers_events_leave_the_kernel_status_idle(browser, server):
    path = Path(server["root_dir"], "status.ipynb")
    cells = [
        "from gdlab import widgets; widgets.points([1, 2, 3], [3, 6, 6])",
        "import ipywidgets; ipywidgets.Button(description='Other widget')",
        """text = '{"gdlabEvents": []}'""",
    ]
    lab.write_notebook(path, cells)
    with lab.open_notebook(browser, server, path.name) as page:
        lab.run_all(page)
        explorer = page.locator(".gdlab-explorer")
        point = explorer.locator("[data-handle=point]")
        press_and_wait_for_change(explorer, point, "ArrowUp")
        page.evaluate(f"{lab.KERNEL}.requestExecute({{ code: '' }}).done")
        page.evaluate(COUNT_BUSY_STATUSES)
        for key in ("ArrowLeft", "ArrowDown"):
            press_and_wait_for_change(explorer, point, key)
        assert page.evaluate("busyCount") == 0
        page.get_by_role("button", name="Other widget").click()
        page.wait_for_function("busyCount === 1")
        page.evaluate(f"code => {lab.KERNEL}.requestExecute({{ code }}).done", cells[-1])
        assert page.evaluate("busyCount") >= 2


def test_an_explorer_leaves_a_still_after_run_save_restart_and_reopen(browser, server):
    path = Path(server["root_dir"], "saved.ipynb")
    setup = "import gd; from gdlab import widgets; X = gd.add_intercept([1, 2, 3])"
    lab.write_notebook(path, [setup, "widgets.line(X, [3, 6, 6], cost=True)"])
    with lab.open_notebook(browser, server, path.name) as page:
        lab.run_all(page)
        explorer = page.locator(".gdlab-explorer")
        press_and_wait_for_change(explorer, explorer.get_by_label("The whole line"), "ArrowUp")
        assert not page.locator(".gdlab-still").is_visible()
        page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        page.evaluate(f"{lab.KERNEL}.restart()")
        explorer.get_by_label("The whole line").press("ArrowUp")
        explorer.get_by_text("run this cell again").wait_for()

    # A notebook that was changed outside JupyterLab is not trusted.
    changed = json.loads(path.read_text(encoding="utf-8"))
    changed["cells"][0]["source"] = "pass"
    path.with_stem("received").write_text(json.dumps(changed), encoding="utf-8")
    for name, trusted in [("saved.ipynb", True), ("received.ipynb", False)]:
        with lab.open_notebook(browser, server, name) as page:
            assert all(picture.is_visible() for picture in wait_for_pictures(page, 2))
            assert page.evaluate(f"{CELLS}.get(1).trusted") == trusted
            if trusted:
                page.get_by_text("model not found").wait_for(state="attached")
            shown = page.locator(".jp-OutputArea").last.inner_text()
            assert "Cost J = 3.843" in shown and "widget" not in shown
