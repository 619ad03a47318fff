import shutil
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


@pytest.fixture(scope="session")
def data():
    """Models from the real writers; the scripts in ./writers made them."""
    return Path(__file__).parent / "data"


@pytest.fixture
def copy(data, tmp_path):
    """Copies a fixture into the test's folder, replacing what is there."""

    def run(name, to="model"):
        source, target = data / name, tmp_path / to
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_file():
            return shutil.copyfile(source, target)
        shutil.rmtree(target, ignore_errors=True)
        return shutil.copytree(source, target)

    return run
