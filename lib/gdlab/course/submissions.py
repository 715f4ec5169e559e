"""Read a class's notebooks and attempt logs from directories and zip archives."""

import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

import yaml
from tqdm import tqdm

from gdlab.course.files import OUTPUT_BACKUP_DIRECTORY, UPDATE_BACKUP_DIRECTORY, read_limited
from gdlab.course.notebooks import GLOSSARY, QUICKSTART
from gdlab.course.records import ExerciseProgress, read_log_progress, read_notebook_progress
from gdlab.exercises import LOG_NAME, READ_ERRORS

MAX_NESTED_ZIP_BYTES = 200_000_000  # it is unpacked in memory
MAX_ZIP_DEPTH = 3
MAX_EXERCISES_PER_FILE = 200  # each becomes a column for the whole class
UTF8_FLAG = 0x800
IGNORED_NAME = re.compile(
    rf"\..*|__MACOSX|__pycache__|{UPDATE_BACKUP_DIRECTORY}|{OUTPUT_BACKUP_DIRECTORY}"
    rf"|{GLOSSARY}|{QUICKSTART}|gdlab-report\..*"
)
ARCHIVE_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


class Submissions:
    """The files under `source`. Their paths start with its name, and a zip acts as a directory."""

    def __init__(self, source: Path) -> None:
        self.files: dict[PurePosixPath, ExerciseProgress] = {}
        self.unreadable: dict[PurePosixPath, str] = {}  # with the cause
        self.unrelated_count = 0
        self.submitters: dict[PurePosixPath, tuple[str, str]] = {}  # Gradescope's (name, id)
        self.warning = ""
        with tqdm(desc="Reading", unit=" files", leave=False, disable=None) as self.bar:
            self.read_tree(PurePosixPath(source.resolve().name or "submissions"), source.resolve())

    def read_tree(self, name: PurePosixPath, path: Path) -> None:
        try:
            if path.is_file(follow_symlinks=False):
                self.read_file(name, lambda: path.open("rb"), 0)
            elif path.is_dir(follow_symlinks=False):
                for child in sorted(path.iterdir()):
                    if not IGNORED_NAME.fullmatch(child.name):
                        self.read_tree(name / child.name, child)
            elif len(name.parts) <= 2 or path.suffix in (".ipynb", ".zip"):
                self.unreadable[name] = "it is a link or a device, not a file"
        except OSError:
            self.unreadable[name] = "the directory cannot be read"

    def read_file(
        self, path: PurePosixPath, open_file: Callable[[], IO[bytes]], depth: int
    ) -> None:
        self.bar.update()
        is_log = Path(LOG_NAME).stem in path.name
        try:
            if path.suffix.lower() == ".zip":
                with open_file() as file:
                    self.read_archive(path, file, depth)
            elif path.name == "submission_metadata.yml":
                with open_file() as file:
                    self.read_gradescope_metadata(path.parent, file)
            elif is_log or ".ipynb" in path.name.lower():  # a browser may save one as .ipynb.txt
                with open_file() as file:
                    progress = read_log_progress(file) if is_log else read_notebook_progress(file)
                if len(progress.states) > MAX_EXERCISES_PER_FILE:
                    raise ValueError(f"it has more than {MAX_EXERCISES_PER_FILE} exercises")
                if progress.states or is_log:
                    self.files[path] = progress
                else:
                    self.unrelated_count += 1
            else:
                self.unrelated_count += 1
        except ARCHIVE_ERRORS:
            self.unreadable[path] = "it is damaged or locked"
        except ValueError as error:
            self.unreadable[path] = str(error)

    def read_archive(self, path: PurePosixPath, file: IO[bytes], depth: int) -> None:
        if depth == MAX_ZIP_DEPTH:
            raise ValueError(f"it is inside {MAX_ZIP_DEPTH} other zips")
        if depth:  # seeking is slow inside another zip
            file = io.BytesIO(read_limited(file, MAX_NESTED_ZIP_BYTES))
        try:  # macOS writes UTF-8 names without setting the flag
            archive, is_utf8 = zipfile.ZipFile(file, metadata_encoding="utf-8"), True
        except UnicodeDecodeError:
            archive, is_utf8 = zipfile.ZipFile(file), False
        for info in archive.infolist():
            parts = [part for part in re.split(r"[/\\]", info.filename) if part.strip(".")]
            if info.filename.endswith(("/", "\\")) or any(map(IGNORED_NAME.fullmatch, parts)):
                continue
            if len(parts) > 1 and parts[0] == path.stem:  # the directory that was zipped
                del parts[0]
            self.read_file(path.joinpath(*parts), partial(archive.open, info), depth + 1)
            is_declared = info.flag_bits & UTF8_FLAG or info.filename != info.orig_filename
            if not (is_utf8 or is_declared or info.filename.isascii()):
                self.warning = (
                    "A zip does not declare the encoding of its file names, so some may be wrong. "
                    "Unpack it on a system set to its language, and report on the directory."
                )

    def read_gradescope_metadata(self, directory: PurePosixPath, file: IO[bytes]) -> None:
        try:
            for key, submission in yaml.safe_load(read_limited(file)).items():
                people = submission[":submitters"]
                names = " & ".join(str(person[":name"]) for person in people)
                ids = " & ".join(str(person[":sid"]) for person in people if person.get(":sid"))
                self.submitters[directory / key] = names, ids
        except (yaml.YAMLError, *READ_ERRORS):
            raise ValueError("it is not Gradescope's list of submitters") from None
