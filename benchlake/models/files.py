"""Bounded reads of a model's files, and a record of the state in which they were read."""

import mmap
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import BinaryIO

from benchlake.errors import InputError

CHUNK = 256 * 1024
"""Small enough to be hashed while it is still in the CPU's cache."""
Buffer = bytes | bytearray | memoryview
Stamp = list[int] | None
_spare_buffers: list[memoryview] = []
_LFS_MARK = b"version https://git-lfs"


def stamp(path: str) -> Stamp:
    """Changes whenever the file does: unlike mtime, ctime cannot be set back. None if it is absent."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]


@contextmanager
def _buffer_for(offset: int) -> Iterator[memoryview]:
    """A buffer half a page out of step with the file. On an AMD EPYC the kernel's copy took four times
    as long when its target lay a few bytes past the source within a page, as malloc's often does."""
    try:
        pages = _spare_buffers.pop()
    except IndexError:
        pages = memoryview(mmap.mmap(-1, CHUNK + 4096, access=mmap.ACCESS_COPY))
    start = (offset + 2048) % 4096
    try:
        yield pages[start : start + CHUNK]
    finally:
        _spare_buffers.append(pages)


def printable(name: str | bytes) -> str:
    """A name from a file as text that can be stored, whatever bytes it holds."""
    if isinstance(name, bytes):
        return name.decode(errors="backslashreplace")
    return name.encode(errors="backslashreplace").decode()


@dataclass(frozen=True)
class File:
    path: str
    size: int

    def error(self, cause: str, place: str = "") -> InputError:
        return InputError(self.path, cause, place)

    def open(self) -> BinaryIO:
        return open(self.path, "rb")

    def require(self, offset: int, size: int, place: str = "") -> None:
        if offset < 0 or size < 0:
            raise self.error(f"corrupt: {size} bytes at offset {offset} make no sense", place)
        if offset + size > self.size:
            raise self.error(f"truncated: {offset + size:,} bytes are needed, it has {self.size:,}", place)

    def read(self, offset: int, size: int, place: str = "") -> bytes:
        self.require(offset, size, place)
        with self.open() as stream:
            stream.seek(offset)
            return stream.read(size)

    def whole(self, limit: int) -> bytes:
        if self.size > limit:
            raise self.error(f"{self.size:,} bytes is more than such a file can hold ({limit:,})")
        return self.read(0, self.size)

    def chunks(self, offset: int, size: int, place: str = "") -> "Chunks":
        self.require(offset, size, place)
        return Chunks(self, offset, size, place)


@dataclass(frozen=True)
class Chunks:
    """A range of a file. Each chunk is valid until the next is taken."""

    file: File
    offset: int
    size: int
    place: str

    def __iter__(self) -> Iterator[memoryview]:
        left = self.size
        with open(self.file.path, "rb", buffering=0) as stream, _buffer_for(self.offset) as buffer:
            stream.seek(self.offset)
            while left:
                if not (count := stream.readinto(buffer[:left])):
                    raise self.file.error("it shrank while it was being read", self.place)
                left -= count
                yield buffer[:count]

    def split(self, most: int) -> "list[Chunks]":
        return [
            Chunks(self.file, self.offset + at, min(most, self.size - at), self.place)
            for at in range(0, self.size, most)
        ]


@dataclass
class FileLog:
    """Finds the files of one reading, and notes the state of each, absent ones included."""

    verify: bool = False
    """Whether stored checksums are checked as well."""
    stamps: dict[str, Stamp] = field(default_factory=dict)

    def find(self, path: str) -> File | None:
        state = self.stamps.setdefault(os.path.abspath(path), stamp(path))
        if state is None:
            return None
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise InputError(path, "not a regular file")
        file = File(path, state[0])
        if len(_LFS_MARK) < file.size < 1024 and file.read(0, len(_LFS_MARK)) == _LFS_MARK:
            raise file.error("a Git LFS pointer, not the file itself; run: git lfs pull")
        return file

    def get(self, path: str, missing: str = "no such file") -> File:
        if (file := self.find(path)) is None:
            raise InputError(path, missing)
        return file

    @property
    def total_bytes(self) -> int:
        return sum(state[0] for state in self.stamps.values() if state)


def beside(file: File, name: str, place: str = "") -> str:
    """The path of a file that `file` names. A model may not point outside its own folder."""
    if "\0" in name or os.path.isabs(name) or os.path.normpath(name).split(os.sep)[0] == os.pardir:
        raise file.error(f"it names the file {name!r}, which is outside the model's folder", place)
    return os.path.join(os.path.dirname(file.path), name)
