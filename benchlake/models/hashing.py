"""The hash of a tensor's or an asset's bytes, on several cores where there are many."""

import os
import struct
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

import xxhash

from benchlake.models.contents import Tensor, digest, raise_all
from benchlake.models.files import Buffer, Chunks, File

Job = TypeVar("Job")
Value = TypeVar("Value")
PIECE = 64 * 2**20
"""Part of the hash's definition: longer data is hashed piece by piece, so that cores can share it."""
_WORTH_THREADS = 32 * 2**20
_MOST_THREADS = 4


class Entry(NamedTuple):
    """A tensor whose values are one range of a file."""

    offset: int
    size: int
    name: str
    dtype: str
    shape: list[int]


def hash_entries(file: File, entries: Sequence[Entry]) -> list[Tensor]:
    def tensor(entry: Entry) -> Tensor:
        values = hash_chunks(file.chunks(entry.offset, entry.size))
        return Tensor(entry.name, entry.dtype, entry.shape, entry.size, values)

    return on_cores(tensor, entries, file.size)


def hash_chunks(chunks: Iterable[Buffer]) -> str:
    """The xxh3-128 of the bytes or, if they fill several pieces, that of the pieces' digests."""
    if isinstance(chunks, Chunks) and chunks.size > PIECE:
        pieces = on_cores(lambda piece: _digests(piece)[0], chunks.split(PIECE), chunks.size)
    else:
        pieces = _digests(chunks)
    return pieces[0].hex() if len(pieces) == 1 else xxhash.xxh3_128_hexdigest(b"".join(pieces))


def _digests(chunks: Iterable[Buffer]) -> list[bytes]:
    done, state, room = [], xxhash.xxh3_128(), PIECE
    for chunk in chunks:
        while len(chunk) > room:
            state.update(chunk[:room])
            done.append(state.digest())
            state.reset()
            chunk, room = chunk[room:], PIECE
        state.update(chunk)
        room -= len(chunk)
    return [*done, state.digest()]


class StringsHash:
    """A tensor of strings: lengths and text are hashed apart, so either may be given first."""

    def __init__(self) -> None:
        self._lengths, self.text = xxhash.xxh3_128(), xxhash.xxh3_128()

    def add_length(self, length: int) -> None:
        self._lengths.update(struct.pack("<Q", length))

    def hexdigest(self) -> str:
        return digest(self._lengths.hexdigest(), self.text.hexdigest())


def on_cores(read: Callable[[Job], Value], items: Sequence[Job], size: int) -> list[Value]:
    """`read` of each item, in threads if they hold many bytes (`size`). One error names all that failed."""
    outcomes: dict[int, Value] = {}
    errors: dict[int, Exception] = {}
    waiting = list(enumerate(items))[::-1]

    def work() -> None:
        while True:
            try:
                index, item = waiting.pop()
            except IndexError:
                return
            try:
                outcomes[index] = read(item)
            except Exception as error:
                errors[index] = error

    count = min(_MOST_THREADS, os.cpu_count() or 1, len(items)) if size > _WORTH_THREADS else 1
    helpers = []
    with suppress(RuntimeError):  # a memory cap can refuse a thread its stack; this one does the work then
        for _ in range(count - 1):
            helper = threading.Thread(target=work, daemon=True)
            helper.start()
            helpers.append(helper)
    try:
        work()
    finally:
        waiting.clear()
    for helper in helpers:
        helper.join()
    raise_all([errors[index] for index in sorted(errors)])
    return [outcomes[index] for index in range(len(items))]
