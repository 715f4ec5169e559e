"""Read a table from a text file or a workbook."""

from gdlab.tables.files import read_cells
from gdlab.tables.reader import line_number, read_xy

__all__ = ["line_number", "read_cells", "read_xy"]
