"""Update the lessons in a course directory to this release's text, keeping the learner's work."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gdlab.course import format1, notebooks
from gdlab.course.files import UPDATE_BACKUP_DIRECTORY, back_up_file, write_atomically
from gdlab.course.lessons import copy_lessons, render_glossary, render_lesson_copy
from gdlab.course.merge import LessonMerge
from gdlab.course.notebooks import GLOSSARY, NotebookManifest, get_question_name, hash_cell
from gdlab.exercises import READ_ERRORS
from gdlab.theory import pluralize_count


class LessonCopy:
    """The learner's copy of `lesson`. Raise one of READ_ERRORS if `path` does not hold one."""

    def __init__(self, path: Path, lesson: Path) -> None:
        self.path, self.lesson, self.content = path, lesson, path.read_bytes()
        self.notebook, new = json.loads(self.content), json.loads(render_lesson_copy(lesson))
        latest = NotebookManifest(**new["metadata"]["gdlab"])
        self.solutions: dict[str, str] = {}  # their hashes, if every format 1 exercise holds one
        if manifest := notebooks.read_manifest(self.notebook):
            is_later = manifest.format > latest.format or manifest.version > latest.version
            self.is_outdated = manifest.text != latest.text and not is_later
        else:
            hashes = set(map(hash_cell, self.notebook["cells"]))
            releases = [latest.cells, *format1.list_released_hashes(lesson.name)]
            manifest = NotebookManifest(min(releases, key=lambda x: len(hashes ^ set(x.values()))))
            if hashes.isdisjoint(manifest.cells.values()):
                raise ValueError(f"{path} is another notebook")
            lesson_cells = (cell for cell in new["cells"] if not get_question_name(cell))
            self.is_outdated = not hashes.issuperset(map(hash_cell, lesson_cells))
            solutions = format1.SOLUTION_HASHES.get(lesson.name, {})
            self.solutions = solutions if hashes.issuperset(solutions.values()) else {}
        self.manifest = manifest

    def update_file(self, solved: bool, in_solved_edition: bool) -> Iterator[str]:
        """Write the merged lesson, and report on it. Raise ValueError if it must be left alone."""
        if self.path.is_symlink():
            raise ValueError("it is a link. Update the directory that it leads to.")
        if has_running_kernel(self.path):
            raise ValueError(
                "JupyterLab is running it. Save it there, choose File > Close and Shut Down "
                "Notebook, and update again."
            )
        solutions = self.solutions if in_solved_edition else {}
        solved = solved or self.manifest.solved or bool(solutions)
        new = json.loads(render_lesson_copy(self.lesson, solved))
        try:
            merge = LessonMerge(new, self.manifest.cells | solutions)
            new["cells"] = merge.merge_cells(self.notebook["cells"])
            new_manifest = {"gdlab": new["metadata"]["gdlab"]}
            new["metadata"] |= self.notebook.get("metadata", {}) | new_manifest
        except READ_ERRORS:
            raise ValueError("it is damaged. Rename it to get a new one.") from None
        back_up_file(self.path, UPDATE_BACKUP_DIRECTORY)
        write_atomically(self.path, notebooks.serialize_notebook(new), self.path, self.content)
        counts = [pluralize_count(count, noun) for noun, count in merge.counts.items() if count]
        work = " and ".join(counts)
        yield f"updated {self.path.name}" + (f", with {work} of yours" if work else "")
        yield from (f"        {warning}" for warning in dict.fromkeys(merge.warnings))


def prepare_course(directory: Path, update: bool = False, solved: bool = False) -> Iterator[str]:
    """Add the lessons that `directory` lacks, and yield the lines that report on each lesson.

    With `update`, also update the outdated ones. With `solved`, added and updated lessons get
    reference answers in their open exercises. Raise OSError if a write fails.
    """
    added = copy_lessons(directory, solved)
    yield from (f"added  {name}" for name in added)
    kept, copies = [lesson for lesson in notebooks.list_lessons() if lesson.name not in added], []
    for lesson in kept:
        try:
            copies.append(LessonCopy(directory / lesson.name, lesson))
            if not update:
                yield f"kept   {lesson.name}"
        except READ_ERRORS:
            yield f"kept   {lesson.name}: it cannot be read as this lesson. Rename it and retry."
    if update and kept:
        yield from update_copies(directory, copies, solved)
    elif update:
        yield (
            f"There were no lessons in {directory} to update, so these are new copies. If your "
            "work is in another directory, name it: gdlab DIRECTORY --update"
        )
    elif outdated_count := sum(copy.is_outdated for copy in copies):
        yield (
            f"There is newer text for {outdated_count} of your lessons. To get it and keep your "
            "work, stop JupyterLab and give the same command with --update at the end."
        )
    if solved and kept and not update:
        yield "Kept files were not changed. For a solved edition, name a new directory."
    yield f"The lessons are in {directory}"
    if not kept:
        yield "quickstart.ipynb has the whole method. The course begins at lesson 00."


def update_copies(directory: Path, copies: list[LessonCopy], solved: bool) -> Iterator[str]:
    # A learner may type the reference answers in one lesson, but not in most of them.
    solved_count = sum(bool(copy.solutions or copy.manifest.solved) for copy in copies)
    outdated, any_updated = [copy for copy in copies if copy.is_outdated], False
    for copy in outdated:
        try:
            yield from copy.update_file(solved, solved_count > max(2, len(copies) / 2))
            any_updated = True
        except ValueError as error:
            yield f"kept   {copy.path.name}: {error}"
    if is_glossary_outdated(directory / GLOSSARY):
        write_atomically(directory / GLOSSARY, render_glossary(), stat_source=directory / GLOSSARY)
        yield f"updated {GLOSSARY}"
    if any_updated:
        yield f"Your files as they were before are in {directory / UPDATE_BACKUP_DIRECTORY}"
        yield "In an updated lesson, choose Run > Run All Cells to see your own results again."
    elif not outdated:
        yield "This installation has no newer text for your lessons."


def has_running_kernel(path: Path) -> bool:
    """Return True if a Jupyter server has a kernel for `path`, whose tab may hold unsaved work."""
    from jupyter_core.paths import jupyter_runtime_dir
    from jupyter_server.serverapp import list_running_servers  # slow to import

    runtime = Path(jupyter_runtime_dir())
    servers = [runtime / f"jpserver-{server['pid']}.json" for server in list_running_servers()]
    for kernel in runtime.glob("kernel-*.json"):
        with suppress(*READ_ERRORS):
            # A connection file older than every server was left by a crash.
            is_alive = any(kernel.stat().st_mtime >= server.stat().st_mtime for server in servers)
            if is_alive and path.samefile(json.loads(kernel.read_bytes())["jupyter_session"]):
                return True
    return False


def is_glossary_outdated(path: Path) -> bool:
    """Return True if `path` holds an earlier glossary that the learner has not edited."""
    if path.is_symlink() or not path.is_file():
        return False
    content = path.read_bytes()
    text = content.decode(errors="replace").rpartition("<!-- gdlab")[0]
    return content != render_glossary() and content == render_glossary(text)
