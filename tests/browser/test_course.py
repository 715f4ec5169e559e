"""A learner comes back to an old copy: start, work, update, and look at their progress."""

import shutil

from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from coursework import FORMAT_1, LESSON_4, answer_exercise, read_old_lesson, save_notebook
from gdlab.cli import main
from gdlab.course import add_manifest, progress
from tools.lessons import lab

ANSWER = """text => {
    const notebook = jupyterapp.shell.currentWidget.content;
    notebook.activeCellIndex = notebook.widgets.findIndex(
        cell => cell.model.sharedModel.source.includes('check("step_by_hand"'));
    notebook.activeCell.model.sharedModel.source = text + '\\ncheck("step_by_hand", my_theta)';
    return jupyterapp.commands.execute('notebook:run-cell');
}"""


def test_coming_back(browser, tmp_path, monkeypatch, capsys):
    directory = tmp_path / "course"
    lesson = answer_exercise(read_old_lesson(4), "step_by_hand", [1, 2], format_1=True)
    add_manifest(lesson)  # makes it differ from every edition of ours
    save_notebook(lesson, directory / LESSON_4)
    shutil.copy(FORMAT_1[0], directory)
    cells = [new_markdown_cell("[the glossary](glossary.md)")]
    cells += [new_code_cell("from gdlab.course import progress\nprogress()")]
    save_notebook(
        new_notebook(cells=cells, metadata=read_old_lesson(0).metadata), directory / "mine.ipynb"
    )
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path / "runtime"))

    with lab.start_server(tmp_path) as info:
        with lab.open_notebook(browser, info) as page:
            assert page.evaluate("jupyterapp.shell.currentWidget.context.path") == LESSON_4
            setup = "from gdlab.exercises import check\nmy_theta = "
            for value in ("[0.1, 3.3]", "[-0.1, 2.7]"):
                page.evaluate(ANSWER, setup + value)
            page.evaluate("jupyterapp.shell.currentWidget.context.save()")
            assert "Jupyter news" not in page.inner_text("body")
            assert "eavesdropping" not in (tmp_path / "log").read_text(encoding="utf-8")
            before = (directory / LESSON_4).read_bytes()
            main([str(directory), "--update", "--copy-only"])
            assert "JupyterLab is running it" in capsys.readouterr().out
            assert (directory / LESSON_4).read_bytes() == before

        main([str(directory), "--update", "--copy-only"])
        assert f"updated {LESSON_4}" in capsys.readouterr().out
        assert progress(directory).notebooks[LESSON_4].states["step_by_hand"] == "done"
        assert progress(directory).mistakes() == [("step_by_hand", "uphill")]

        with lab.open_notebook(browser, info, "mine.ipynb") as page:
            lab.run_all(page)
            page.get_by_role("link", name="the glossary").click()
            page.locator(".jp-MarkdownViewer table").first.wait_for()
            page.evaluate("jupyterapp.commands.execute('docmanager:open', {path: 'mine.ipynb'})")
            page.get_by_role("link", name=", in 4. ").click()
            page.wait_for_function(
                f"jupyterapp.shell.currentWidget.context.path === '{LESSON_4}' && {lab.KERNEL}"
            )


def test_long_names_push_nothing_off_a_printed_page(browser, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "W" * 100
    save_notebook(read_old_lesson(4), tmp_path / "class" / f"{name}.ipynb")
    (tmp_path / "class" / f"{name}.txt").write_text(name, encoding="utf-8")
    main(["--report", "class"])
    main(["--homework", f"class/{name}.txt"])
    page = browser.new_page(viewport={"width": 700, "height": 1000})
    page.emulate_media(media="print")
    for path in tmp_path.glob("*.html"):
        page.goto(path.as_uri())
        edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
        assert name in page.inner_text("body")
        assert max(page.locator("td, bdi").evaluate_all(edges)) <= 700
    page.close()
