"""Build the lessons, decks and manual as a site in build/site: `python -m tools.site.website`.

Any warning fails the build, and a failed build leaves the previous site as it was.
"""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from gdlab import datasets
from tools.site import assets, cells, pages, slides
from tools.site.capture import Lesson, capture_lesson

NOTEBOOK_PATTERNS = ["notebooks/quickstart.ipynb", "notebooks/[0-9][0-9]_*.ipynb"]  # in order
# Only these files are published. Any other, such as a class report, may be private.
PROJECT_PATTERNS = [
    *["README.md", "CONTRIBUTING.md", "CHANGELOG.md", "LICENSE", "conftest.py", ".ci/run"],
    *["pyproject.toml", "uv.lock", "environment.yml", ".python-version"],
    *["lib/**/*", "tools/**/*", "tests/**/*", "docs/*.md", "docs/pictures/*", "data/README.md"],
    *[f"data/{name}.csv" for name in datasets.NAMES],
    *NOTEBOOK_PATTERNS,
]


def build_site(output_directory: Path, project_directory: Path = assets.ROOT) -> None:
    with assets.replace_directory(output_directory) as site, TemporaryDirectory() as temporary:
        source_directory = Path(temporary, "gdlab")
        copy_project(project_directory, source_directory)
        shutil.make_archive(str(site / "gdlab"), "zip", temporary, source_directory.name)
        lessons = [
            capture_lesson(path)
            for pattern in NOTEBOOK_PATTERNS
            for path in sorted(project_directory.glob(pattern))
        ]
        playground, decks = pages.create_playground_page(), slides.list_decks(lessons)
        write_sources(source_directory, lessons, pages.render_playground(playground))
        run_sphinx(source_directory, site, Path(temporary, "doctrees"))
        shutil.copy(site / "README.html", site / "index.html")
        for lesson in lessons:
            pages.write_download(site / "notebooks", lesson)
        slides.write_decks(site / "slides", decks, in_site=True)
        lesson_pages = {lesson.name: lesson.page for lesson in lessons}
        all_pages = {**lesson_pages, **slides.create_deck_pages(decks), "playground": playground}
        assets.write_assets(site / "assets", all_pages)


def copy_project(project_directory: Path, target_directory: Path) -> None:
    for path in (path for pattern in PROJECT_PATTERNS for path in project_directory.glob(pattern)):
        name = path.relative_to(project_directory)
        if path.is_file() and not {"__pycache__", "node_modules"} & set(name.parts):
            (target_directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target_directory / name)


def write_sources(source_directory: Path, lessons: Sequence[Lesson], playground: str) -> None:
    """Turn the copy of the project in `source_directory` into the sources for Sphinx."""
    for lesson in lessons:
        path = source_directory / f"notebooks/{lesson.name}.ipynb"
        path.write_bytes(pages.render_lesson(lesson))
    title, _, readme = (source_directory / "README.md").read_text(encoding="utf-8").partition("\n")
    home = cells.fill_template(
        "home.md",
        title=title,
        readme=readme,
        first_lesson=lessons[0].name,
        lessons="\n".join(f"notebooks/{lesson.name}" for lesson in lessons),
    )
    download = cells.fill_template("download.md")
    for name, text in {"README": home, "playground": playground, "download": download}.items():
        (source_directory / f"{name}.md").write_text(text, encoding="utf-8")


def run_sphinx(source_directory: Path, output_directory: Path, doctree_directory: Path) -> None:
    options = ["--quiet", "--fail-on-warning", f"-c{assets.WEB}", f"-d{doctree_directory}"]
    command = [sys.executable, "-m", "sphinx", *options]
    if subprocess.run([*command, source_directory, output_directory]).returncode:
        sys.exit("The site was not built. Fix the warnings that Sphinx reports above.")


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    build_site(assets.BUILD / "site")
    print("The site is in build/site. Copy it to any web server, or serve it here with:")
    print("python build/site/serve.py")
