"""One learner's progress through the notebooks of a course directory."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from gdlab.course.files import render_template
from gdlab.course.records import ExerciseProgress, read_log_progress, read_notebook_progress
from gdlab.exercises import LOG_NAME, MistakeKey, describe_mistake

MAX_MISTAKES_SHOWN = 5


class Progress:
    """The result of `progress`. `notebooks` has the exercise `states` of each file name."""

    def __init__(self, directory: Path) -> None:
        self.directory, self.has_log = directory, (directory / LOG_NAME).is_file()
        self.notebooks: dict[str, ExerciseProgress] = {}
        self.unreadable: dict[str, str] = {}  # the cause, by file name
        self.total, logged = ExerciseProgress(), ExerciseProgress()
        for path in [*directory.glob(LOG_NAME), *sorted(directory.glob("[!.]*.ipynb"))]:
            is_log = path.name == LOG_NAME
            try:
                with path.open("rb") as file:
                    saved = read_log_progress(file) if is_log else read_notebook_progress(file)
            except (OSError, ValueError) as error:
                self.unreadable[path.name] = getattr(error, "strerror", None) or str(error)
                continue
            self.total.merge_progress(saved)
            if is_log:
                logged = saved
            elif saved.states:
                for name in saved.states.keys() & logged.states.keys():
                    saved.add_state(name, logged.states[name])
                self.notebooks[path.name] = saved

    def next(self) -> tuple[str, str] | None:
        """Return (file name, exercise) of the first not done, from the lesson last worked in."""
        names = list(self.notebooks)
        worked = [name for name in names if set(self.notebooks[name].states.values()) != {"open"}]
        worked.sort(key=lambda name: (self.directory / name).stat().st_mtime)
        start = names.index(worked[-1]) if worked else 0
        for name in names[start:] + names[:start]:
            for exercise, state in self.notebooks[name].states.items():
                if state != "done":
                    return name, exercise
        return None

    def mistakes(self) -> list[MistakeKey]:
        """Return each (exercise, mistake) once, starting with the mistakes made most widely."""
        counts = Counter(mistake.name for mistake in self.total.mistakes)
        return sorted(reversed(self.total.mistakes), key=lambda mistake: -counts[mistake.name])

    def _describe_mistakes(self) -> Iterator[str]:
        mistakes = self.mistakes()
        for name in list(dict.fromkeys(mistake.name for mistake in mistakes))[:MAX_MISTAKES_SHOWN]:
            first, *others = (mistake for mistake in mistakes if mistake.name == name)
            message = describe_mistake(first) or self.total.mistakes[first] or name
            also = ", ".join(f"`{mistake.exercise}`" for mistake in others)
            yield f"In `{first.exercise}`{f' (also in {also})' if also else ''}: {message}"

    def _format_url(self, file_name: str, exercise: str = "") -> str:
        section = self.notebooks[file_name].sections.get(exercise, "")
        path = Path(os.path.relpath(self.directory / file_name)).as_posix()
        fragment = "#" + quote(section.replace(" ", "-"), safe=",:?'") if section else ""
        return quote(path, errors="replace") + fragment

    def __repr__(self) -> str:
        return render_template("progress.txt", progress=self).strip()

    def _repr_html_(self) -> str:
        return render_template("progress.html", progress=self)


def progress(folder: str | Path = ".") -> Progress:
    """Show which exercises are done, tried or open, the mistakes so far, and what is next.

    Read the attempt log and the saved notebooks in the directory `folder`, and return a
    `Progress`. Raise ValueError if no notebook there has an exercise.
    """
    result = Progress(Path(folder))
    if not result.notebooks:
        path = Path(folder).resolve()
        raise ValueError(f"No lesson can be read in {path}. Name the directory that holds yours.")
    return result
