"""What can be checked, from any one machine, of a first start on the others."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path

import pytest
from packaging import tags
from packaging.markers import Marker
from packaging.utils import parse_wheel_filename

from paths import ROOT

needs_uv = pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
AT_LOWEST_VERSIONS = b'resolution-mode = "lowest' in (ROOT / "uv.lock").read_bytes()

LINUX = [f"manylinux_2_{minor}" for minor in range(17, 29)] + ["manylinux2014"]
MACHINES = {  # sys.platform, platform.machine() and the wheels that fit
    "Intel Mac": ("darwin", "x86_64", list(tags.mac_platforms((13, 0), "x86_64"))),
    "Apple Mac": ("darwin", "arm64", list(tags.mac_platforms((13, 0), "arm64"))),
    "Windows": ("win32", "AMD64", ["win_amd64"]),
    "Windows on ARM": ("win32", "ARM64", ["win_arm64"]),
    "Linux": ("linux", "x86_64", [f"{name}_x86_64" for name in LINUX]),
    "Linux on ARM": ("linux", "aarch64", [f"{name}_aarch64" for name in LINUX]),
}
# No release of these has a wheel there. docs/troubleshooting.md says which Python to use.
NO_WHEEL = {("Windows on ARM", 15): {"python-calamine"}}


@cache
def list_locked_packages(*options):
    command = ["uv", "export", "-q", "--frozen", "--no-emit-project", "--format", "pylock.toml"]
    return tomllib.loads(subprocess.check_output([*command, *options], cwd=ROOT).decode())[
        "packages"
    ]


@needs_uv
@pytest.mark.skipif(AT_LOWEST_VERSIONS, reason="this is not the lock that learners get")
@pytest.mark.parametrize("minor", [14, 15])
@pytest.mark.parametrize("machine", MACHINES)
def test_the_lock_needs_no_compiler(machine, minor):
    platform, processor, platforms = MACHINES[machine]
    environment = {
        "sys_platform": platform,
        "os_name": "nt" if platform == "win32" else "posix",
        "platform_machine": processor,
        "python_version": f"3.{minor}",
        "python_full_version": f"3.{minor}.9",
    }
    usable = {
        *tags.cpython_tags((3, minor), [f"cp3{minor}"], platforms),
        *tags.compatible_tags((3, minor), f"cp3{minor}", platforms),
    }
    to_compile = set()
    for package in list_locked_packages():
        if "marker" not in package or Marker(package["marker"]).evaluate(environment):
            names = [wheel["url"].rpartition("/")[2] for wheel in package.get("wheels", [])]
            if not any(usable & parse_wheel_filename(name)[3] for name in names):
                to_compile.add(package["name"])
    assert to_compile <= NO_WHEEL.get((machine, minor), set())


@needs_uv
def test_a_learner_installs_only_what_the_course_needs():
    tools = {"playwright", "mypy", "ruff", "sphinx", "imageio-ffmpeg"}
    assert not tools & {package["name"] for package in list_locked_packages()}
    assert not {"pytest", "nbval"} & {
        package["name"] for package in list_locked_packages("--no-dev")
    }


@pytest.mark.parametrize("page", ["README.md", "docs/troubleshooting.md", "docs/command.md"])
def test_commands_paste_into_zsh_and_powershell(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    for block in re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S):
        assert "#" not in block and "&&" not in block


@pytest.mark.slow
@needs_uv
@pytest.mark.parametrize("name", ["José", "田中"])
def test_an_editable_install_works_under_any_directory_name(name, tmp_path):
    project, site = tmp_path / name, tmp_path / "site"
    for directory in ("lib", "docs"):
        shutil.copytree(ROOT / directory, project / directory)
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, project)
    install = ["uv", "pip", "install", "-q", "--no-deps", "--python", sys.executable]
    subprocess.run([*install, "--target", site, "-e", project], cwd=tmp_path, check=True)
    code = "import site, sys; site.addsitedir(sys.argv[1]); import gdlab; print(gdlab.__file__)"
    # As on Windows: file names can hold any letter, but the locale's encoding cannot.
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "1"}
    output = subprocess.check_output([sys.executable, "-S", "-c", code, site], env=environment)
    assert Path(output.decode().strip()).is_relative_to(project)
