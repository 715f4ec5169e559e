"""A course directory: find it, copy the lessons into it, and open it in JupyterLab."""

import ast
import json
import os
from pathlib import Path
from urllib.parse import quote

from gdlab import get_bundled_directory
from gdlab.course import notebooks
from gdlab.course.course_progress import Progress
from gdlab.course.files import write_atomically
from gdlab.course.notebooks import DEFAULT_DIRECTORY, GLOSSARY, Notebook, get_source, list_lessons
from gdlab.course.records import sync_attempt_log
from gdlab.exercises import LOG_NAME, get_exercise


def render_lesson_copy(path: Path, solved: bool = False) -> bytes:
    """Return the file that a learner gets for the lesson at `path`.

    It links the glossary beside it. It has reference answers if `solved`, and otherwise no
    outputs in cells tagged `spoiler`.
    """
    notebook = json.loads(path.read_bytes())
    for cell in notebook["cells"]:
        cell["source"] = get_source(cell).replace(f"](../docs/{GLOSSARY}", f"]({GLOSSARY}")
        if "spoiler" in notebooks.get_tags(cell) and cell["cell_type"] == "code" and not solved:
            cell.update(outputs=[], execution_count=None)
    notebooks.add_manifest(notebook)
    if solved:
        insert_solutions(notebook)
    return notebooks.serialize_notebook(notebook)


def insert_solutions(notebook: Notebook) -> None:
    """Put the reference answer in each exercise cell, and record that in the manifest."""
    manifest = notebook["metadata"]["gdlab"]
    manifest["solved"] = True
    for cell in notebook["cells"]:
        if not (name := notebooks.get_exercise_name(cell)):
            continue
        match ast.parse(get_source(cell)).body[-1]:
            case ast.Expr(ast.Call(args=[_, ast.Name(variable)])) as check_call:
                answer = get_exercise(name).format_assignment(variable).rstrip()
                separator = "\n\n\n" if "\n" in answer else "\n\n"
                call = ast.get_source_segment(get_source(cell), check_call)
                cell.update(source=f"{answer}{separator}{call}", outputs=[], execution_count=None)
                manifest["cells"][cell["id"]] = notebooks.hash_cell(cell)


def render_glossary(text: str | None = None) -> bytes:
    """Return `text`, by default the bundled glossary, ending in its hash to detect edits."""
    if text is None:
        text = (get_bundled_directory("docs") / GLOSSARY).read_text(encoding="utf-8")
    return f"{text.rstrip()}\n\n<!-- gdlab {notebooks.hash_text(text)} -->\n".encode()


def find_course_directory(requested: Path | None, must_exist: bool = False) -> Path:
    """Return `requested`, or else the course directory that we are in, or else gd-course.

    With `must_exist`, a single lesson makes the current directory a course if gd-course is absent.
    """
    current, lessons = Path.cwd(), list_lessons()
    candidates = [path for path in (current, *current.parents) if os.path.exists(path / LOG_NAME)]
    lesson_count = sum(Path(lesson.name).exists() for lesson in lessons)
    minimum = 1 if must_exist and not Path(DEFAULT_DIRECTORY).exists() else 3
    if lesson_count >= minimum and current != lessons[0].parent.resolve():
        candidates.insert(0, current)
    if candidates and requested in (None, Path(candidates[0].name)):
        return requested if requested and requested.exists() else candidates[0]
    return requested or Path(DEFAULT_DIRECTORY)


def copy_lessons(folder: str | Path, solved: bool = False) -> list[str]:
    """Add the notebooks, the glossary and the attempt log that the directory `folder` lacks.

    With `solved`, the added lessons hold the reference answers. Return the names of the added
    notebooks and glossary. Raise OSError if the directory cannot be written.
    """
    directory, added_names = Path(folder), []
    directory.mkdir(parents=True, exist_ok=True)
    for path in [*list_lessons(), Path(GLOSSARY)]:
        if not os.path.lexists(directory / path.name):
            is_glossary = path.name == GLOSSARY
            content = render_glossary() if is_glossary else render_lesson_copy(path, solved)
            write_atomically(directory / path.name, content)
            added_names.append(path.name)
    sync_attempt_log(directory)
    return added_names


def launch_lab(directory: Path, options: list[str]) -> None:
    """Serve `directory` with JupyterLab's `options`, open at the next exercise, until stopped."""
    from jupyterlab.labapp import main

    progress = Progress(directory)
    next_exercise = progress.next() if set(progress.total.states.values()) - {"open"} else None
    file_name = next_exercise[0] if next_exercise else list_lessons()[0].name
    config_paths = [os.environ.get("JUPYTER_CONFIG_PATH"), str(Path(__file__).with_name("jupyter"))]
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, config_paths))
    os.chdir(directory)
    defaults = {
        "ip": "--ip=127.0.0.1",
        "allow-root": "--allow-root",
        "root_dir": f"--ServerApp.root_dir={directory}",
        "default_url": f"--LabApp.default_url=/lab/tree/{quote(file_name)}",
    }
    # Jupyter refuses an option given twice, so the user's replaces the default.
    given = {option.split("=")[0].lstrip("-").split(".")[-1] for option in options}
    arguments = [option for name, option in defaults.items() if name not in given] + options
    main(argv=arguments)  # type: ignore[no-untyped-call]
