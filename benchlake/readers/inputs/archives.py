"""Compressed files and archives, known by their first bytes and unpacked in memory within limits."""

import io
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchlake.config.reading import ReadSettings
from benchlake.errors import InputError
from benchlake.readers import memory
from benchlake.readers.parsing.document import Document

MAX_MEMBERS = 100_000
MAX_LAYERS = 5
_PIECE = 1 << 22
# Results shrink 10 to 100 times; a run of one byte shrinks 1,000 times and more.
MAX_RATIO, RATIO_FROM = 500, 32 << 20
# Each value takes a reader up to a few hundred bytes, however short it is.
MAX_VALUES_A_BYTE, VALUES_FROM = 10, 2_000_000
_COMPRESSORS = ("gzip", "bzip2", "xz", "zstd")
_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\0)"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)"
    rb"|(?P<zip>PK\x03\x04|PK\x05\x06)|(?P<tar>.{257}ustar[\0 ])",
    re.DOTALL,
)


class Budget:
    """How much one input may unpack to, over all its members and layers."""

    def __init__(self, file: str, packed: int, settings: ReadSettings) -> None:
        self._file, self._packed, self.settings = file, packed, settings
        self.bytes = self.members = self.values = 0

    def check(self, more: int = 0) -> None:
        total, limit = self.bytes + more, self.settings.max_unpacked_mb
        if total > limit << 20:
            raise OverLimit(
                self._file, f"unpacks to more than the limit of {limit:,} MiB (read.max_unpacked_mb)"
            )
        if total > max(RATIO_FROM, MAX_RATIO * self._packed):
            self._refuse_unless_allowed(f"{MAX_RATIO} times its size")
        if self.values > max(VALUES_FROM, MAX_VALUES_A_BYTE * self._packed):
            self._refuse_unless_allowed(f"{MAX_VALUES_A_BYTE} values for each of its bytes")
        if self.members > MAX_MEMBERS:
            raise OverLimit(self._file, f"holds more than the limit of {MAX_MEMBERS:,} files")

    def _refuse_unless_allowed(self, limit: str) -> None:
        if "max_unpacked_mb" not in self.settings.model_fields_set:
            cause = f"unpacks to more than the limit of {limit}; set read.max_unpacked_mb to allow it"
            raise OverLimit(self._file, cause)

    def open(self, name: str, data: bytes) -> Document:
        return Document(name, decompress(name, data, self), self.settings)

    def drain(self, stream: Any) -> bytes:
        buffer = io.BytesIO()
        while piece := stream.read(_PIECE):
            self.bytes += len(piece)
            self.values += memory.count_values(piece)
            self.check()
            memory.keep(len(piece))
            buffer.write(piece)
        return buffer.getvalue()


class OverLimit(InputError):
    """Ends the reading of the whole input, not only of one member."""


def _kind(data: bytes) -> str:
    match = _MAGIC.match(data)
    return match.lastgroup or "" if match else ""


def is_packed(data: bytes) -> bool:
    return bool(_kind(data))


def is_archive(data: bytes) -> bool:
    return _kind(data) in ("zip", "tar")


@contextmanager
def _unpacking(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each codec has errors of its own
        raise InputError(name, f"the {kind} data is damaged or cut short ({error})") from error


class _Zstd:
    """Reads frame after frame and, unlike the library's own reader, notices a cut-off one."""

    def __init__(self, data: bytes) -> None:
        import zstandard

        self._source, self._codec = io.BytesIO(data), zstandard.ZstdDecompressor()
        self._frame = self._codec.decompressobj()

    def read(self, size: int) -> bytes:
        while piece := self._source.read(1024):  # which gives 32 MiB at most
            if self._frame.eof:
                self._frame = self._codec.decompressobj()
            plain = self._frame.decompress(piece)
            self._source.seek(-len(self._frame.unused_data), io.SEEK_CUR)
            if plain:
                return plain
        if not self._frame.eof:
            raise EOFError("it ends within a frame")
        return b""


def _stream(data: bytes) -> Any:
    import bz2
    import gzip
    import lzma

    openers: dict[str, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
    return _Zstd(data) if _kind(data) == "zstd" else openers[_kind(data)](io.BytesIO(data))


def beginning(data: bytes, size: int) -> bytes:
    """The first bytes of a file that may be compressed; none if it is damaged."""
    try:
        return bytes(_stream(data).read(size)[:size]) if _kind(data) in _COMPRESSORS else data[:size]
    except Exception:  # each codec has errors of its own
        return b""


def is_cut_short(data: bytes) -> bool:
    if _kind(data) == "zip":
        return b"PK\x05\x06" not in data[-66_000:]
    if _kind(data) == "tar":
        return not data.endswith(bytes(1024))
    try:
        Budget("", len(data), ReadSettings(max_unpacked_mb=32)).drain(_stream(data))
    except Exception:  # each codec has errors of its own
        return True  # or too large to tell quickly, and then a short wait hardly counts
    return False


def decompress(name: str, data: bytes, budget: Budget) -> bytes:
    """Takes off every layer of gzip, bzip2, xz and zstd."""
    for _ in range(MAX_LAYERS + 1):
        if _kind(data) not in _COMPRESSORS:
            return data
        with _unpacking(name, _kind(data)):
            data = budget.drain(_stream(data))
    raise OverLimit(name, f"compressed more than the limit of {MAX_LAYERS} times over")


def members(
    name: str, data: bytes, budget: Budget, depth: int = 1
) -> tuple[dict[str, bytes], list[InputError]]:
    """The regular files of a zip or tar archive, and the faults met. Nothing is written to disk."""
    if depth > MAX_LAYERS:
        raise OverLimit(name, f"archives nested more than the limit of {MAX_LAYERS} deep")
    files: dict[str, bytes] = {}
    faults: list[InputError] = []
    try:
        with _unpacking(name, _kind(data)):
            for inner, content in (_zip if _kind(data) == "zip" else _tar)(name, data, budget):
                inner = posixpath.normpath("/" + inner.replace("\\", "/")).lstrip("/")
                if isinstance(content, InputError):
                    faults.append(content)
                else:
                    files[inner if inner not in files else f"{inner} ({len(files)})"] = content
    except OverLimit:
        raise
    except InputError as error:
        faults.append(error)
    return files, faults


def _zip(name: str, data: bytes, budget: Budget) -> Iterator[tuple[str, bytes | InputError]]:
    import zipfile

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        entries = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))]
        budget.members += len(entries)
        budget.check(sum(entry.file_size for entry in entries))
        for entry in entries:
            place = f"{name}/{entry.filename}"
            try:
                if entry.flag_bits & 1:
                    raise InputError(place, "protected by a password; unpack it first")
                with _unpacking(place, "zip"), archive.open(entry) as stream:
                    yield entry.filename, budget.drain(stream)
            except OverLimit:
                raise
            except InputError as error:
                yield entry.filename, error


def _tar(name: str, data: bytes, budget: Budget) -> Iterator[tuple[str, bytes | InputError]]:
    import tarfile

    budget.bytes = max(budget.bytes - len(data), 0)  # its members are counted in its place
    budget.values = max(budget.values - memory.count_values(data), 0)
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:", errors="replace") as archive:
        for entry in archive:
            budget.members += 1
            budget.check(entry.size)
            if entry.isfile():
                yield entry.name, budget.drain(archive.extractfile(entry))
        if data[archive.offset : archive.offset + 512] != bytes(512):
            raise EOFError("its end mark is missing")
