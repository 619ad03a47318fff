"""The Python of a benchmark in a worktree: its imports, its packages, and a place for a build to install."""

import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from benchlake.environment.software import PACKAGES, entries_of
from benchlake.investigate.lab.pins import Packages, normal_name
from benchlake.measure import process
from benchlake.measure.interpreter import packages_of
from benchlake.plumbing.ids import digest

HOOK = Path(__file__).with_name("hook")
BUILD_ENVIRONMENT = ".benchlake-env"
_INSTALLS = re.compile(r"\b(pip3?|setup\.py|maturin|poetry|pdm|flit)\b")
_REQUIREMENT = re.compile(r"([\w.-]+)(?:\[[^]]*\])?\s*\(?(==)?")
_FROM_SOURCES = (
    "import importlib.metadata as m\n"
    "print(*[one.metadata['Name'] for one in m.distributions() if one.read_text('direct_url.json')])"
)
_OVERLAY = """
import os, site, sys, sysconfig, venv
folder = sys.argv[1]
venv.create(folder, symlinks=True)
own = sysconfig.get_path("purelib", vars={"base": folder})
with open(os.path.join(own, "underneath.pth"), "w") as file:
    print("import site; list(map(site.addsitedir, %r))" % site.getsitepackages(), file=file)
"""


class NotInstalled(Exception):
    """A package cannot be had."""


def find_program(name: str, path: str) -> str | None:
    """On `path`, or beside benchlake itself."""
    return shutil.which(name, path=f"{path}:{Path(sys.executable).parent}")


def installed(command: process.Command) -> Packages:
    return entries_of(packages_of(command).get(PACKAGES, ""))


def from_sources(python: process.Command) -> set[str]:
    """The packages that came from a folder or an address. An index may have a stranger's under that name."""
    ending = process.run(replace(python, arguments=[*python.arguments, "-c", _FROM_SOURCES]))
    return set(map(normal_name, ending.stdout.split()))


def with_own_environment(build: process.Command, python: str) -> process.Command:
    """A build that installs would change the user's environment, so it gets one that lies over that."""
    if not _INSTALLS.search(" ".join(build.arguments)):
        return build
    folder = build.folder / BUILD_ENVIRONMENT
    process.run(replace(build, arguments=[python, "-c", _OVERLAY, str(folder)]))
    (folder / "bin").mkdir(parents=True, exist_ok=True)
    for name in ("pip", "pip3"):
        (folder / "bin" / name).write_text(
            f'#!/bin/sh\nexec {shlex.quote(f"{folder}/bin/python")} -m pip "$@"\n'
        )
        (folder / "bin" / name).chmod(0o755)
    users = re.compile(re.escape(str(Path(python).parent)) + r"(?=/(python[\d.]*|pip3?)\b)")
    words = [users.sub(lambda _: f"{folder}/bin", word) for word in build.arguments]
    own = {"PATH": f"{folder}/bin:{build.variables['PATH']}", "VIRTUAL_ENV": str(folder)}
    return replace(build, arguments=words, variables={**build.variables, **own})


def shelve(shelf: Path, package: str, version: str, present: Packages, python: process.Command) -> list[Path]:
    """The folders of the package and of what it needs beyond the `present` ones.

    Each version has its own folder on the `shelf`, so that any mix costs no install.
    """
    waiting, names, folders = [f"{package}=={version}"], {package}, []
    while waiting:
        folders.append(_install(shelf, waiting.pop(0), python))
        for name, is_exact, requirement in _needs(folders[-1]):
            if name not in names and (is_exact or name not in present):
                names.add(name)
                waiting.append(requirement)
    return folders


def _install(shelf: Path, requirement: str, python: process.Command) -> Path:
    """With uv. pip stands in, also because it may know an index that uv does not."""
    folder = shelf / digest(requirement) / "site-packages"
    if folder.exists():
        return folder
    staged, (interpreter, *others) = folder.with_name("staged"), python.arguments
    if others:  # a manager such as `uv run` starts it
        asking = [*python.arguments, "-c", "import sys; print(sys.executable)"]
        interpreter = process.run(replace(python, arguments=asking)).stdout.strip().rpartition("\n")[2]
    uv = find_program("uv", python.variables["PATH"])
    installers = [[uv, "pip", "install", "--python", interpreter]] if uv else []
    installers += [[interpreter, "-m", "pip", "install"]]
    installers += [[sys.executable, "-m", "pip", "--python", interpreter, "install"]]
    endings = []
    for installer in installers:
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir(parents=True)
        words = [*installer, "--quiet", "--no-deps", "--target", str(staged), requirement]
        endings.append(process.run(replace(python, arguments=words)))
        if endings[-1].kind == "ok":
            return staged.rename(folder)
    raise NotInstalled(f"{requirement} cannot be installed: the installer {endings[0].explanation}")


def _needs(folder: Path) -> Iterator[tuple[str, bool, str]]:
    """Each requirement's name, whether it fixes the version, and its text with any marker."""
    for package in metadata.distributions(path=[str(folder)]):
        for requirement in package.requires or ():
            if not re.search(r";.*\bextra\b", requirement) and (found := _REQUIREMENT.match(requirement)):
                yield normal_name(found[1]), bool(found[2]), requirement
