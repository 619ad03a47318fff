"""benchlake as a user gets it: built, and installed away from the checkout."""

import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def copy_of_source(folder):
    for name in ("benchlake", "flows", "tasks", "deployments"):
        shutil.copytree(
            ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def install(requirement, folder):
    """The `benchlake` command of a new environment. It borrows the dependencies of this one, but not its
    editable install, whose .pth file is not read."""
    wheels = folder / "wheels"
    build = [
        "wheel",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
        "--wheel-dir",
        wheels,
        requirement,
    ]
    subprocess.run([sys.executable, "-m", "pip", *build], check=True)
    venv.create(folder / "env", symlinks=True)
    python = folder / "env" / "bin" / "python"
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            "--python",
            python,
            "install",
            "--quiet",
            "--no-deps",
            "--no-index",
            *wheels.iterdir(),
        ],
        check=True,
    )
    (packages,) = (folder / "env").glob("lib/python*/site-packages")
    assert {path.name.partition("-")[0] for path in packages.iterdir()} == {"benchlake"}
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    return python.with_name("benchlake")


def make_own_modules():
    """A project folder may well have modules with the names of the checkout's folders."""
    Path("flows").mkdir()
    for name in ("flows/__init__.py", "tasks.py", "deployments.py"):
        Path(name).write_text("raise SystemExit('this is the project, not benchlake')")


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    pytest.importorskip("pip", reason="pip is not installed")
    return install(copy_of_source(tmp_path_factory.mktemp("source")), tmp_path_factory.mktemp("installed"))
