"""The data that comes with the course. `data/README.md` gives origins, licences and units."""

from pathlib import Path
from typing import TYPE_CHECKING

from gdlab import get_bundled_directory

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["load", "path"]

NAMES = ("boston", "co2", "penguins")


def load(name: str) -> pd.DataFrame:
    """Return the table "penguins", "co2" or "boston", missing values included.

    Any other name raises ValueError.
    """
    import pandas as pd  # imported late, so that `path` works in a web page, which has no pandas

    return pd.read_csv(path(name))


def path(name: str) -> Path:
    """Return the path of the CSV file that `load(name)` reads, or raise ValueError."""
    if name not in NAMES:
        raise ValueError(f"There is no data set called {name!r}. Choose from {', '.join(NAMES)}.")
    return get_bundled_directory("data") / f"{name}.csv"
