"""Import what a page imports, and archive the packages with the bytecode of those modules.

precompile.mjs runs this in Pyodide. Compiling source took most of a page's start-up time.
"""

import gzip
import importlib
import json
import marshal
import pkgutil
import sys
from importlib.util import MAGIC_NUMBER, cache_from_source
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

PACKAGES = Path("/packages")  # in a page too
ASSETS = Path("/assets")
UNCHECKED_HASH_HEADER = MAGIC_NUMBER + b"\x01" + bytes(11)  # PEP 552: the source is not read


def import_page_modules() -> set[str]:
    """Return the files of every module that is loaded once a page's packages are imported."""
    sys.path.append(str(PACKAGES))
    for name in ("numpy.random", "mdit_py_plugins.dollarmath"):
        importlib.import_module(name)
    for name in ("gdlab", "tools.site.runtime"):
        for module in pkgutil.iter_modules(importlib.import_module(name).__path__, f"{name}."):
            importlib.import_module(module.name)
    files = {getattr(module, "__file__", None) or "" for module in list(sys.modules.values())}
    return files | {str(path) for path in PACKAGES.glob("gdlab/**/*.py")}


def compile_source(source: bytes, filename: str) -> bytes:
    return UNCHECKED_HASH_HEADER + marshal.dumps(
        compile(source, filename, "exec", dont_inherit=True)
    )


def write_packages(loaded_files: set[str]) -> None:
    """Write gzip of: a line of JSON with each path and size, then the files' contents.

    The browser inflates this while Pyodide loads, whereas Python would unpack a zip afterwards.
    """
    contents = {}
    for path in sorted(filter(Path.is_file, PACKAGES.rglob("*"))):
        filename = str(path)
        contents[filename] = path.read_bytes()
        if path.suffix == ".py" and filename in loaded_files:
            contents[cache_from_source(filename)] = compile_source(contents[filename], filename)
    index = json.dumps({filename: len(content) for filename, content in contents.items()})
    archive = b"".join([index.encode(), b"\n", *contents.values()])
    (ASSETS / "packages.bin").write_bytes(gzip.compress(archive, compresslevel=6, mtime=0))


def add_stdlib_bytecode(loaded_files: set[str]) -> None:
    stdlib_path = next(entry for entry in sys.path if entry.endswith(".zip"))
    with ZipFile(ASSETS / "pyodide/python_stdlib.zip", "a", ZIP_DEFLATED) as archive:
        for name in archive.namelist():
            if (filename := f"{stdlib_path}/{name}") in loaded_files:
                archive.writestr(f"{name}c", compile_source(archive.read(name), filename))


def main() -> None:
    sys.dont_write_bytecode = True
    loaded_files = import_page_modules()
    write_packages(loaded_files)
    add_stdlib_bytecode(loaded_files)


if __name__ == "__main__":
    main()
