"""Read files within a size limit, render templates, and write files without losing any."""

import glob
import itertools
import os
import shutil
from pathlib import Path
from typing import IO

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from markupsafe import Markup

from gdlab.exercises import MAX_NOTEBOOK_BYTES, render_inline_code

UPDATE_BACKUP_DIRECTORY, OUTPUT_BACKUP_DIRECTORY = "before-update", "gdlab-earlier"
ENVIRONMENT = Environment(
    loader=PackageLoader("gdlab.course"),
    autoescape=select_autoescape(),  # in HTML and XML
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
ENVIRONMENT.filters["inline_code"] = lambda text: Markup(render_inline_code(text))  # escapes


def render_template(name: str, **context: object) -> str:
    text = ENVIRONMENT.get_template(name).render(context)
    return text.encode(errors="replace").decode()  # file names and JSON may hold lone surrogates


def read_limited(file: IO[bytes], max_bytes: int = MAX_NOTEBOOK_BYTES) -> bytes:
    chunks = []
    while chunk := file.read(1_000_000):  # read(max_bytes) would allocate the whole limit
        chunks.append(chunk)
        if sum(map(len, chunks)) > max_bytes:
            raise ValueError(f"it is larger than {max_bytes // 1_000_000} MB")
    return b"".join(chunks)


def write_atomically(
    path: Path, content: bytes, stat_source: Path | None = None, expected: bytes | None = None
) -> None:
    """Write `path`. Raise ValueError if `expected` is given and `path` no longer holds it.

    The file gets the mode of `stat_source`, and its mtime plus 2 seconds (FAT's resolution), so
    that editors see a change and the order in which lessons were saved is preserved.
    """
    for stale_path in path.parent.glob(f".{glob.escape(path.name)}.*.part"):
        stale_path.unlink(missing_ok=True)
    # tempfile would create a file that only its owner can read.
    temporary_path = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with temporary_path.open("xb") as file:
            if stat_source:
                shutil.copymode(stat_source, temporary_path)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if stat_source:
            stat = stat_source.stat()
            os.utime(temporary_path, (stat.st_atime, stat.st_mtime + 2))
        if expected is not None and path.read_bytes() != expected:
            raise ValueError("it was saved during the update. Close it and update again.")
        os.replace(temporary_path, path)
    finally:
        temporary_path.unlink(missing_ok=True)


def back_up_file(path: Path, directory_name: str = OUTPUT_BACKUP_DIRECTORY) -> None:
    """Copy `path` into the directory `directory_name` beside it, overwriting no other version."""
    content, directory = path.read_bytes(), path.parent / directory_name
    directory.mkdir(exist_ok=True)
    for number in itertools.count(1):
        backup_path = directory / f"{path.stem}_{number}{path.suffix}"
        if not backup_path.exists() or backup_path.read_bytes() == content:
            return write_atomically(backup_path, content, stat_source=path)


def write_with_backup(path: Path, content: bytes) -> None:
    if path.is_file() and path.read_bytes() != content:  # it may hold a teacher's marks
        back_up_file(path)
    write_atomically(path, content)
