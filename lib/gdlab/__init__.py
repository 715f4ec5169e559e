"""Everything around `gd`: theory, verdicts, pictures and exercises. Import the part you need."""

from pathlib import Path

__all__ = ["PAGE_MODULES", "get_bundled_directory"]

# The modules of gdlab that import with numpy alone, and so also run in a web page.
PAGE_MODULES = (
    "datasets",
    "diagnosis",
    "display",
    "exercises",
    "geometry",
    "live",
    "mistakes",
    "optimizers",
    "parsing",
    "scaling",
    "svg",
    "theory",
    "widgets",
)


def get_bundled_directory(name: str) -> Path:
    """Locate `data`, `docs` or `notebooks`: in an installed package, or beside `lib` in a clone."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parents[1] / name
