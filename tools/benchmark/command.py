"""The `gdlab` command from start to exit, and the course's calls in a notebook's kernel."""

import base64
import json
import random
import subprocess
import sysconfig
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from gdlab.course import list_lessons, serialize_notebook
from tools.benchmark.report import create_class, create_worked_lesson

LEARNER_COUNT, OWN_CELL_COUNT = 30, 5  # the usual sizes; own cells are per lesson
ROW_COUNT = 1000  # in the file to animate
IMAGE_BYTES = 30_000  # in the output of each of those cells


def create_course_directory(directory: Path, own_cell_count: int) -> None:
    """Write a learner's worked lessons, all of which have newer text."""
    rng = random.Random(0)
    directory.mkdir()
    for lesson in list_lessons():
        notebook = json.loads(create_worked_lesson(lesson, rng))
        notebook["metadata"]["gdlab"]["text"] = "an earlier text"
        for i in range(own_cell_count):
            image = {"image/png": base64.b64encode(rng.randbytes(IMAGE_BYTES)).decode()}
            source = f"mine_{i} = gd.add_intercept([{i}])\nprint(mine_{i})"
            cell = new_code_cell(source)
            cell.outputs = [{"output_type": "display_data", "data": image, "metadata": {}}]
            notebook["cells"].insert(rng.randrange(len(notebook["cells"])), cell)
        (directory / lesson.name).write_bytes(serialize_notebook(notebook))


def time_command(root: Path, *arguments: str) -> float:
    gdlab = Path(sysconfig.get_path("scripts"), "gdlab")
    start = time.perf_counter()
    subprocess.run([gdlab, *arguments], cwd=root, check=True, capture_output=True)
    return time.perf_counter() - start


def time_in_kernel(directory: Path, call: str) -> float:
    """Time the first call in a new kernel, with its display and without the imports above it."""
    cells = [
        "import time; from gdlab.course import progress; from gdlab.exercises import practice",
        f"start = time.perf_counter(); {call}; print(time.perf_counter() - start)",
    ]
    notebook = new_notebook(cells=[new_code_cell(cell) for cell in cells])
    NotebookClient(notebook, resources={"metadata": {"path": directory}}).execute()
    return float(notebook.cells[-1].outputs[-1].text)


def time_all(root: Path, scale: int) -> dict[str, float]:
    create_course_directory(root / "mine", scale * OWN_CELL_COUNT)
    names = "\n".join(f"Learner {i}" for i in range(scale * LEARNER_COUNT))
    (root / "names.txt").write_text(names, encoding="utf-8")
    rows = "".join(f"{x},{3 * x + x % 7}\n" for x in range(scale * ROW_COUNT))
    (root / "data.csv").write_text(f"x,y\n{rows}", encoding="utf-8")
    variants = ["--lessons", "1-6", "--variants", str(scale * 20)]
    submissions = create_class(root, scale * LEARNER_COUNT)
    return {
        "--homework, lessons 1-6": time_command(
            root, "--homework", "names.txt", "--lessons", "1-6"
        ),
        "--quiz moodle, lessons 1-6": time_command(root, "--quiz", "moodle", *variants),
        "--quiz canvas, lessons 1-6": time_command(root, "--quiz", "canvas", *variants),
        "--animate": time_command(root, "--animate", "data.csv", "--x", "x", "--y", "y"),
        "--report": time_command(root, "--report", submissions.name),
        "--copy-only, a new directory": time_command(root, "new", "--copy-only"),
        "--copy-only, a worked directory": time_command(root, "mine", "--copy-only"),
        "--progress": time_command(root, "mine", "--progress"),
        "progress() in a kernel": time_in_kernel(root / "mine", "display(progress())"),
        "practice() in a kernel": time_in_kernel(root / "mine", "question = practice()"),
        "--update": time_command(root, "mine", "--update", "--copy-only"),
    }


def main() -> None:
    columns = []
    for scale in (1, 10):
        with TemporaryDirectory() as name:
            columns.append(time_all(Path(name), scale))
    print(f"  {'':<32}{'usual':>9}{'ten times':>12}")
    for job, usual in columns[0].items():
        print(f"  {job:<32}{usual:7.2f} s{columns[1][job]:10.2f} s")
