"""The package as learners get it: its boundaries, what importing it loads, and the wheel."""

import ast
import graphlib
import importlib
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from gdlab import PAGE_MODULES
from paths import ROOT

PACKAGE = ROOT / "lib/gdlab"


def list_imports(directory):
    """Yield the importing file, the imported module and the imported names."""
    for path in directory.rglob("*.py"):
        if "node_modules" in path.parts:
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield path, node.module, [alias.name for alias in node.names]
            elif isinstance(node, ast.Import):
                yield from ((path, alias.name, []) for alias in node.names)


def get_package_name(path):
    return Path(path.relative_to(PACKAGE).parts[0]).stem


def test_page_modules_run_on_numpy_alone():
    program = """
import importlib, pkgutil, sys
from importlib.metadata import packages_distributions
allowed = {"numpy", "gd", "gd_validation", "gdlab", *sys.modules, *sys.stdlib_module_names}
sys.modules.update(dict.fromkeys(set(packages_distributions()) - allowed))  # importing them fails
import numpy as np, gd, gdlab
for name in gdlab.PAGE_MODULES:
    importlib.import_module(f"gdlab.{name}")
X = gd.add_intercept(np.random.default_rng(0).normal(size=(80, 40)) * np.logspace(-5, 5, 40))
print(np.isfinite(gdlab.theory.condition_number(X)))
print(len(gdlab.widgets.rate(X[:, :2], X[:, 2]).respond([{"type": "open"}])["parts"]))
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.split() == ["True", "11"]


def test_packages_import_no_cycle_and_renderers_are_independent():
    dependencies = defaultdict(set)
    for path, module, names in list_imports(PACKAGE):
        if module.startswith("gdlab"):
            package = get_package_name(path)
            dependencies[package] |= set(module.split(".")[1:2] or names) - {package}
    graphlib.TopologicalSorter(dependencies).prepare()  # raises CycleError
    assert not dependencies["plots"] & {"widgets", "svg"}
    page_names = {*PAGE_MODULES, *importlib.import_module("gdlab").__all__}
    assert all(dependencies[name] <= page_names for name in PAGE_MODULES)


def test_packages_import_only_each_others_interfaces():
    violations = []
    for path, module, names in list_imports(PACKAGE):
        parts = module.split(".")
        if parts[0] == "gdlab" and len(parts) > 1 and parts[1] != get_package_name(path):
            interface = importlib.import_module(f"gdlab.{parts[1]}").__all__
            if len(parts) > 2 or not set(names) <= set(interface):
                violations.append((path.name, module, names))
    assert violations == []


def test_only_display_uses_ipython():
    sources = {path: path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py")}
    pattern = r"(from|import) IPython|get_ipython"
    assert [path.name for path in sources if re.search(pattern, sources[path])] == ["display.py"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("uv"), reason="uv builds the wheel")
def test_the_wheel_holds_the_whole_course(tmp_path):
    target = tmp_path / "installed"
    subprocess.run(["uv", "build", "-q", "--wheel", "-o", tmp_path, ROOT], check=True)
    install = ["uv", "pip", "install", "-q", "--no-deps", "--python", sys.executable, "--target"]
    subprocess.run([*install, target, *tmp_path.glob("*.whl")], check=True)
    code = """
import gd, gdlab.cli, gdlab.datasets, gdlab.widgets
gdlab.cli.main(["mine", "--copy-only"])
gdlab.widgets.line(gd.add_intercept([1, 2, 3]), [3, 6, 6]).still().html()
print(len(gdlab.datasets.load("penguins")), gd.__file__, gdlab.datasets.path("co2"), sep="|")
"""
    environment = os.environ | {"PYTHONPATH": str(target), "PYTHONUTF8": "1"}
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    row_count, *paths = output.decode().splitlines()[-1].split("|")
    assert row_count == "344" and all(Path(path).is_relative_to(target) for path in paths)
    lessons = {path.name for path in ROOT.glob("notebooks/*.ipynb")}
    assert lessons | {"glossary.md"} <= {path.name for path in (tmp_path / "mine").iterdir()}
    for path in PACKAGE.parent.rglob("*.*"):
        assert path.suffix == ".pyc" or (target / path.relative_to(PACKAGE.parent)).exists()


def test_no_module_shadows_a_name_of_its_package():
    """Importing package.name replaces whatever the package itself calls name."""
    for init in [*ROOT.glob("lib/**/__init__.py"), *ROOT.glob("tools/*/__init__.py")]:
        functions = re.findall(r"^def (\w+)", init.read_text(encoding="utf-8"), re.M)
        assert not {path.stem for path in init.parent.glob("*.py")} & set(functions), init
