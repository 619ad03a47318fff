"""PyTorch's zip files: `data.pkl` describes the tensors, and `data/KEY` holds each storage."""

import errno
import io
import math
import struct
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from benchlake.errors import InputError
from benchlake.models.contents import Contents, Tensor, digest, raise_all, tensor_place
from benchlake.models.files import CHUNK, Buffer, File, FileLog
from benchlake.models.hashing import hash_chunks, on_cores
from benchlake.models.layout import Piece, dense_strides, row_major, span
from benchlake.models.pytorch.objects import MANGLING, Objects, TensorView
from benchlake.models.pytorch.pickles import outline

_MAX_PICKLE = 128 * 2**20
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, struct.error)


def read(path: str, files: FileLog) -> Contents:
    file = files.get(path)
    if file.read(0, 2) != b"PK":
        cause = "a bare pickle, as PyTorch wrote before 1.6; save it again with a current torch.save"
        raise file.error(cause if file.read(0, 1) == b"\x80" else "corrupt, or not a PyTorch zip file")
    with opened(file, 0, file.size) as archive:
        if archive.start:
            raise file.error(
                f"corrupt, or several archives in one file: the last starts at {archive.start:,}"
            )
        return archive.contents(files.verify)


@contextmanager
def opened(file: File, start: int, size: int, place: str = "") -> Iterator["Archive"]:
    """The archive with which this range of the file ends."""
    file.require(start, size, place)
    try:
        with file.open() as stream, zipfile.ZipFile(_Range(stream, start, size)) as archive:
            yield Archive(file, archive, start, size)
    except _ZIP_ERRORS as error:
        raise file.error(f"truncated or corrupt: not a readable zip archive ({error})", place) from error


class _Range(io.RawIOBase):
    """A part of a file, as a file."""

    def __init__(self, stream: BinaryIO, start: int, size: int) -> None:
        self._stream, self._start, self._size, self._at = stream, start, size, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (at := offset + (0, self._at, self._size)[whence]) < 0:
            raise OSError(errno.EINVAL, "it points before its own start")
        self._at = at
        return at

    def read(self, size: Any = -1) -> bytes:
        left = max(self._size - self._at, 0)
        self._stream.seek(self._start + self._at)
        data = self._stream.read(left if size is None or size < 0 else min(size, left))
        self._at += len(data)
        return data


class Archive:
    def __init__(self, file: File, archive: zipfile.ZipFile, base: int, size: int) -> None:
        self.file, self.archive, self._base = file, archive, base
        pickle = next((n for n in archive.namelist() if n.partition("/")[2] == "data.pkl"), None)
        if pickle is None:
            raise file.error("a zip archive, but not from torch.save or torch.jit.save: it has no data.pkl")
        root = pickle.removesuffix("data.pkl")  # named after the file at the time of saving
        self.members = {
            member.filename.removeprefix(root): member
            for member in archive.infolist()
            if member.filename.startswith(root)
        }
        for name, member in self.members.items():
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise file.error("corrupt, or compressed in a way that PyTorch cannot read", name)
        self.start = base + min(member.header_offset for member in archive.infolist())
        """Where in the file it begins."""
        # Views may overlap and repeat, but a small file must not ask for endless work.
        self.allowance = 2**30 + 64 * size
        if sum(member.file_size for member in self.members.values()) > self.allowance:
            raise file.error("corrupt: its members claim far more bytes than the file could hold")

    def contents(self, verify: bool) -> Contents:
        objects, named = self._objects("data")
        if "constants.pkl" in self.members:
            named += [(f"constants.{name}", view) for name, view in self._objects("constants")[1]]
        if verify:
            self._verify({view.storage: name for name, view in reversed(named)})
        unique = {view: name for name, view in reversed(named)}  # tied weights are hashed once
        if sum(self._work(view) for view in unique) > self.allowance:
            raise self.file.error("corrupt: its tensors claim far more bytes than the file could hold")
        jobs = list(unique.items())[::-1]
        hashed = dict(zip(dict(jobs), on_cores(self._tensor, jobs, self.file.size), strict=True))
        tensors = [hashed[view]._replace(name=name or "tensor") for name, view in named] + objects.arrays
        program = sorted(objects.modules + self._script_code())
        if not tensors:
            program.append(objects.values.hexdigest())
        functions = {"module": digest(program)} if program else {}
        return Contents(_distinct(tensors), shards=1, functions=functions)

    def only_tensor(self, name: str, verify: bool) -> TensorView:
        """Of an archive that holds one tensor and nothing else."""
        views = [view for _, view in self._objects("data")[1]]
        if len(views) != 1 or self._work(views[0]) > self.allowance:
            raise self.file.error("corrupt: its archive does not hold one tensor", tensor_place(name))
        if verify:
            self._verify({views[0].storage: name})
        return views[0]

    def piece(self, view: TensorView, starts: list[int], place: str) -> Piece:
        """The tensor as a box at `starts` in a larger one."""
        member, strides = self.members.get(view.storage), [step * view.width for step in view.strides]
        if member is None or member.compress_type != zipfile.ZIP_STORED:
            raise self.file.error(f"its storage {view.storage} is missing or compressed", place)
        if view.offset * view.width + span(view.shape, strides, view.width) > member.file_size:
            raise self.file.error(f"truncated: it reaches past the end of {view.storage}", place)
        return Piece(
            self.file.open, self._start(member) + view.offset * view.width, starts, view.shape, strides
        )

    def _objects(self, folder: str) -> tuple[Objects, list[tuple[str, TensorView]]]:
        objects, member = Objects(self.file.path), f"{folder}.pkl"
        objects.visit(outline(self._small(member), self.file.path, member))
        return objects, [(name, v._replace(storage=f"{folder}/{v.storage}")) for name, v in objects.views]

    def _small(self, name: str) -> bytes:
        member = self.members[name]
        if member.file_size > _MAX_PICKLE:
            raise self.file.error(f"{member.file_size:,} bytes is more than benchlake reads at once", name)
        data = b"".join(map(bytes, self._chunks(member, 0, member.file_size)))
        if member.CRC and zlib.crc32(data) != member.CRC:
            raise self.file.error("corrupt: its CRC-32 does not match", name)
        return data

    def _script_code(self) -> list[str]:
        names = [name for name in self.members if name.startswith("code/") and name.endswith(".py")]
        return list({digest(MANGLING.sub("", self._small(name).decode("latin-1"))) for name in names})

    def _start(self, member: zipfile.ZipInfo) -> int:
        """Where a stored member's bytes begin. Only its local header tells, since PyTorch pads that."""
        header = self.file.read(self._base + member.header_offset, 30, member.filename)
        if not header.startswith(b"PK\x03\x04"):
            raise self.file.error("corrupt: its zip header is missing", member.filename)
        start: int = self._base + member.header_offset + 30 + sum(struct.unpack("<HH", header[26:]))
        self.file.require(start, member.file_size, member.filename)
        return start

    def _chunks(self, member: zipfile.ZipInfo, offset: int, size: int) -> Iterable[Buffer]:
        if member.compress_type == zipfile.ZIP_STORED:
            return self.file.chunks(self._start(member) + offset, size)
        return self._inflated(member, offset, size)

    def _inflated(self, member: zipfile.ZipInfo, offset: int, size: int) -> Iterator[bytes]:
        with self.archive.open(member) as stream:
            stream.seek(offset)
            while size:
                if not (chunk := stream.read(min(size, CHUNK))):
                    raise self.file.error("truncated", member.filename)
                size -= len(chunk)
                yield chunk

    def _verify(self, owners: dict[str, str]) -> None:
        errors = []
        for name, member in self.members.items():
            crc = 0
            try:
                for chunk in self._chunks(member, 0, member.file_size):
                    crc = zlib.crc32(chunk, crc)
            except (zipfile.BadZipFile, zlib.error):
                crc = -1
            if member.CRC and crc != member.CRC:  # PyTorch can be told to write 0 instead
                place = tensor_place(owners[name]) if name in owners else name
                errors.append(self.file.error("corrupt: its CRC-32 does not match", place))
        raise_all(errors)

    @staticmethod
    def _work(view: TensorView) -> int:
        return max(math.prod(view.shape) * view.width, span(view.shape, view.strides, 1) // 64)

    def _tensor(self, job: tuple[TensorView, str]) -> Tensor:
        view, name = job
        values = hash_chunks(self._values(view, tensor_place(name)))
        size = math.prod(view.shape) * view.width
        return Tensor(
            name, view.dtype, list(view.shape), size, digest(values, view.meaning) if view.meaning else values
        )

    def _values(self, view: TensorView, place: str) -> Iterable[Buffer]:
        if (member := self.members.get(view.storage)) is None:
            raise InputError(self.file.path, f"its storage {view.storage} is missing from the archive", place)
        if not all(view.shape):
            return iter(())
        axes = [(n, step * view.width) for n, step in zip(view.shape, view.strides, strict=True) if n > 1]
        shape, strides = [n for n, _ in axes], [step for _, step in axes]
        offset, size = view.offset * view.width, span(shape, strides, view.width)
        if offset + size > member.file_size:
            raise self.file.error(f"truncated: it reaches past the end of {view.storage}", place)
        if strides == dense_strides(shape, view.width):
            return self._chunks(member, offset, size)
        piece = Piece(lambda: self.archive.open(member), offset, [0] * len(shape), shape, strides)
        if member.compress_type == zipfile.ZIP_STORED:
            piece = piece._replace(open=self.file.open, offset=self._start(member) + offset)
        return row_major(shape, view.width, [piece])


def _distinct(tensors: list[Tensor]) -> list[Tensor]:
    """Different keys can give one dotted name: {"a.b": x, "a": {"b": y}}."""
    seen: Counter[str] = Counter()
    renamed = []
    for tensor in tensors:
        seen[tensor.name] += 1
        count = seen[tensor.name]
        renamed.append(tensor._replace(name=f"{tensor.name}#{count}") if count > 1 else tensor)
    return renamed
