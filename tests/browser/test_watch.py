"""watch in a real JupyterLab: one picture that never flickers, and that outlasts the kernel."""

import nbformat

from tools.lessons import lab

LOOP = """
from gdlab.live import watch

watcher = watch([1, 2, 3], [3, 6, 6], every=5, pause=0.05)
print("my own line")
for k in range(1, 100_000):
    watcher(slope=1.5 - 1 / k, intercept=2 - 1 / k)
"""
# At every frame that the browser paints: how many images are there, and are they all ready?
FILM = """() => {
  window.frames_seen = [];
  const look = () => {
    const images = [...document.querySelectorAll('.jp-OutputArea-output img')];
    if (images.length || frames_seen.length)
      frames_seen.push([images.length, images.every(image => image.complete), images[0]?.alt]);
    requestAnimationFrame(look);
  };
  look();
}"""


def test_the_picture_moves_in_place_and_is_kept_after_stop_and_save(browser, tmp_path):
    with lab.start_server(tmp_path) as server:
        path = tmp_path / "course/mine.ipynb"
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(LOOP)])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, path)
        with lab.open_notebook(browser, server, path.name) as page:
            page.evaluate(FILM)
            page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
            page.wait_for_function("new Set(frames_seen.map(frame => frame[2])).size > 20")
            assert {tuple(frame[:2]) for frame in page.evaluate("frames_seen")} == {(2, True)}
            page.evaluate(f"{lab.KERNEL}.interrupt()")
            verdict = page.locator(".jp-OutputArea-output p", has_text="After").inner_text()
            page.evaluate("jupyterapp.commands.execute('docmanager:save')")
        with lab.open_notebook(browser, server, path.name) as page:
            page.get_by_text(verdict).wait_for()
            assert page.locator(".jp-OutputArea-output img").count() == 2
            assert page.locator(".jp-OutputArea-output", has_text="my own line").first.is_visible()
