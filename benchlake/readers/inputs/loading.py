"""From an input's place to its bytes, as they were saved."""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass

from benchlake.config.reading import ReadSettings
from benchlake.errors import InputError, UnknownFormat
from benchlake.plumbing.text import unicode_form
from benchlake.readers.inputs import archives, layout, places, writing
from benchlake.readers.inputs.finding import Found

_GLANCE = 1 << 16
_SMALL = 1 << 24


@dataclass(frozen=True)
class Bundle:
    """All that reading an input needs. For a single file, the first entry is that file."""

    name: str
    files: dict[str, bytes]
    folder: bool
    is_masked: bool = False

    @property
    def size(self) -> int:
        return sum(map(len, self.files.values()))


def load(found: Found, settings: ReadSettings) -> Bundle:
    """Raises StillWriting for an unfinished input, and UnknownFormat for a large one that is no result."""
    location = found.location
    with places.reaching(location):
        if found.parts:
            files, size = {}, 0
            for name, data in _job(found, settings):
                files[name], size = data, size + len(data)
                _check_size(location, size, settings)
            return Bundle(location, files, True)
        if found.folder:
            return Bundle(location, _folder(location, settings), True)
        data = _bytes(location, settings, found.named)
        companions = _companions(location, data, settings)
        return Bundle(location, {os.path.basename(location): data, **companions}, False)


def _folder(location: str, settings: ReadSettings) -> dict[str, bytes]:
    names = layout.arrange(places.walk(location))[0].get("")
    if not names:
        raise InputError(location, "the folder no longer holds a result")
    _check_size(location, sum(places.size(places.join(location, name)) for name in names), settings)
    return {name: _bytes(places.join(location, name), settings, named=True) for name in names}


def _job(job: Found, settings: ReadSettings) -> Iterator[tuple[str, bytes]]:
    for part in job.parts:
        name = places.absolute(part.location).removeprefix(places.absolute(job.location)).lstrip("/")
        if part.folder:
            yield from ((f"{name}/{file}", data) for file, data in _folder(part.location, settings).items())
        else:
            yield name, _bytes(part.location, settings, named=True)


def _companions(location: str, data: bytes, settings: ReadSettings) -> dict[str, bytes]:
    if layout.needs_companions(archives.beginning(data, _GLANCE).replace(b"\0", b"")):
        for folder in (places.parent(places.parent(location)), places.parent(location)):
            for name in ("benchmarks.json", "benchmarks.json.gz"):
                if places.kind(path := places.join(folder, name)) == "file":
                    return {f"companions/{name}": _bytes(path, settings, named=True)}
    return {}


def _bytes(location: str, settings: ReadSettings, named: bool) -> bytes:
    with places.reaching(location), places.open_file(location) as file:
        before = None if places.is_remote(location) else os.fstat(file.fileno())
        if before and not stat.S_ISREG(before.st_mode):
            return _from_pipe(location, file.fileno(), settings)
        size = before.st_size if before else places.size(location)
        if size > _SMALL and not named:
            _check_kind(location, file.read(_GLANCE))
            file.seek(0)
        _check_size(location, size, settings)
        data = file.read()
        if before:
            writing.check_finished(location, before, data)
        return data


def _from_pipe(location: str, descriptor: int, settings: ReadSettings) -> bytes:
    data = bytearray()
    while piece := os.read(descriptor, 1 << 20):
        data += piece
        _check_size(location, len(data), settings)
    return bytes(data)


def _check_kind(location: str, head: bytes) -> None:
    """Models and data sets lie beside results; they are passed over without being read."""
    is_binary = "\0" in head.decode(unicode_form(head), "replace")
    if is_binary and not archives.is_packed(head) and not head.startswith(b"PAR1"):
        raise UnknownFormat(location, "a binary file, not a benchmark result")


def _check_size(location: str, size: int, settings: ReadSettings) -> None:
    if size > settings.max_file_mb << 20:
        raise InputError(
            location, f"larger than the limit of {settings.max_file_mb:,} MiB (read.max_file_mb)"
        )
