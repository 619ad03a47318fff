import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import benchlake
from benchlake.errors import StillWriting
from benchlake.models import fingerprint
from benchlake.models.files import File
from tests.models.builders import safetensors


@pytest.fixture
def hashed(monkeypatch):
    """The names of the files whose tensors were read."""
    names, chunks = set(), File.chunks

    def spy(file, *arguments):
        names.add(os.path.basename(file.path))
        return chunks(file, *arguments)

    monkeypatch.setattr(File, "chunks", spy)
    return names


def settle():
    time.sleep(0.05)


@pytest.mark.parametrize("name", ["tensorflow/base", "torch/sharded", "torch/views.pt", "onnx/base.onnx"])
def test_unchanged_files_are_not_read_again(copy, hashed, name):
    model = copy(name)
    settle()
    first = fingerprint(model)
    hashed.clear()
    assert (fingerprint(model), hashed) == (first, set())
    assert fingerprint(model, verify=True) == first
    assert hashed, "a reading without checksums cannot stand in for one with them"


def test_only_the_changed_shard_is_read(copy, hashed):
    model = copy("torch/sharded")
    settle()
    fingerprint(model)
    hashed.clear()
    (model / "model-00002-of-00002.safetensors").touch()
    fingerprint(model)
    assert hashed == {"model-00002-of-00002.safetensors"}


def test_a_rewrite_with_the_same_size_and_time_is_seen(tmp_path):
    path = safetensors(tmp_path / "m", a=b"1")
    settle()
    before, status = fingerprint(path), path.stat()
    safetensors(path, a=b"2")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert fingerprint(path)["weights_hash"] != before["weights_hash"]


def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path, monkeypatch):
    path = safetensors(tmp_path / "m", a=b"1")
    settle()
    first = fingerprint(path)
    (entry,) = (tmp_path / ".cache").rglob("*.json")
    entry.write_text(entry.read_text().replace("uint8", "uint9"))
    assert fingerprint(path) == first
    monkeypatch.setenv("XDG_CACHE_HOME", str(path))
    assert fingerprint(path) == first


def test_a_file_that_changes_while_it_is_read_is_refused(tmp_path, monkeypatch):
    path, chunks = safetensors(tmp_path / "m", a=b"1"), File.chunks
    monkeypatch.setattr(File, "chunks", lambda *arguments: os.utime(path, (1, 1)) or chunks(*arguments))
    with pytest.raises(StillWriting):
        fingerprint(path)


@pytest.mark.parametrize("package", ["models", "plumbing", "secrets"])
def test_a_reading_is_not_reused_after_the_code_that_made_it_changed(tmp_path, package):
    own = shutil.copytree(Path(benchlake.__file__).parent, tmp_path / "benchlake", symlinks=True)
    path = safetensors(tmp_path / "m", a=b"1")
    settle()
    for _ in range(2):
        subprocess.check_call([sys.executable, "-m", "benchlake", "fingerprint", path], cwd=tmp_path)
        with (own / package / "__init__.py").open("a") as source:
            source.write("# Another release.\n")
    assert len(list((tmp_path / ".cache").rglob("*.json"))) == 2
