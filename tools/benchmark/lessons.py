"""Run All on each lesson, kernel start included, beside a kernel that only imports seaborn."""

from time import perf_counter

import nbformat

from tools.benchmark import measure_seconds, print_times
from tools.lessons.refresh import LESSONS, execute


def main() -> None:
    bare = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("import seaborn")])
    (base,) = measure_seconds(lambda: execute(bare, LESSONS[0].parent))
    for path in LESSONS:
        start = perf_counter()
        execute(nbformat.read(path, 4), path.parent)
        print_times(path.stem, perf_counter() - start, "import seaborn", base)
