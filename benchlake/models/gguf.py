"""GGUF: typed metadata, a table of tensors, then their bytes; a large model in several such files."""

import math
import os
import re
import struct
from typing import Any, BinaryIO

import xxhash

from benchlake.errors import InputError
from benchlake.models.contents import MAX_DEPTH, TOO_DEEP, Contents, Hashed, Tensor, setting, tensor_place
from benchlake.models.files import CHUNK, File, FileLog, printable
from benchlake.models.hashing import Entry, hash_entries

SPLIT = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)")
# By ggml's number for a type: its name, and the elements and bytes of a block.
_TYPES = {
    0: ("float32", 1, 4), 1: ("float16", 1, 2), 2: ("q4_0", 32, 18), 3: ("q4_1", 32, 20), 6: ("q5_0", 32, 22),
    7: ("q5_1", 32, 24), 8: ("q8_0", 32, 34), 9: ("q8_1", 32, 40), 10: ("q2_k", 256, 84),
    11: ("q3_k", 256, 110), 12: ("q4_k", 256, 144), 13: ("q5_k", 256, 176), 14: ("q6_k", 256, 210),
    15: ("q8_k", 256, 292), 16: ("iq2_xxs", 256, 66), 17: ("iq2_xs", 256, 74), 18: ("iq3_xxs", 256, 98),
    19: ("iq1_s", 256, 50), 20: ("iq4_nl", 32, 18), 21: ("iq3_s", 256, 110), 22: ("iq2_s", 256, 82),
    23: ("iq4_xs", 256, 136), 24: ("int8", 1, 1), 25: ("int16", 1, 2), 26: ("int32", 1, 4),
    27: ("int64", 1, 8), 28: ("float64", 1, 8), 29: ("iq1_m", 256, 56), 30: ("bfloat16", 1, 2),
    34: ("tq1_0", 256, 54), 35: ("tq2_0", 256, 66), 39: ("mxfp4", 32, 17), 40: ("nvfp4", 64, 36),
    41: ("q1_0", 128, 18), 42: ("q2_0", 64, 18), 43: ("f8_e4m3", 1, 1),
}  # fmt: skip
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_STRING, _ARRAY = 8, 9
_DESCRIPTION = re.compile(r"general\.(?!architecture$|sampling\.|quantization_version$)|split\.|quantize\.")
"""Names, licences, and how the file was made or laid out: none changes what the model computes."""
_MAX_ENTRIES, _MAX_STRINGS, _MAX_NAME, _MAX_RANK = 200_000, 4_000_000, 65_535, 8
_RUN = 64
_SHORT_STRING = b"|".join(re.escape(struct.pack("<Q", length)) + b".{%d}+" % length for length in range(48))
_SHORT_STRINGS = re.compile(b"(?:%b){%d}+" % (_SHORT_STRING, _RUN), re.DOTALL)
"""A run of strings, each a length and that many bytes. It skips a vocabulary four times as fast as a loop."""


def read(path: str, files: FileLog) -> Contents:
    whole = Contents()
    for part in _splits(path):
        file = files.get(part, "no such file" if part == path else "missing shard")
        with file.open() as stream:
            metadata, entries = _Header(file, stream).read()
        if metadata.get("split.count", 0) not in (0, len(_splits(path))):
            raise file.error(f"it is one of {metadata['split.count']} files, but is not named as one")
        whole.tensors += _tensors(file, entries)
        whole.shards += 1
        kept = {key: value for key, value in metadata.items() if not _DESCRIPTION.match(key)}
        whole.assets |= dict(setting("metadata", key, value) for key, value in kept.items())
    if len({tensor.name for tensor in whole.tensors}) < len(whole.tensors):
        raise InputError(path, "corrupt: two of its tensors have one name")
    return whole


def _splits(path: str) -> list[str]:
    folder, name = os.path.split(path)
    if not (match := SPLIT.search(name)):
        return [path]
    numbers = range(1, max(int(match[2]), 1) + 1)
    return [os.path.join(folder, SPLIT.sub(f"-{number:05}-of-{match[2]}", name)) for number in numbers]


def _tensors(file: File, entries: list[Entry]) -> list[Tensor]:
    end = 0
    for entry in sorted(entries):
        if entry.offset < end:
            raise file.error("corrupt: its bytes overlap others", tensor_place(entry.name))
        file.require(entry.offset, entry.size, tensor_place(entry.name))
        end = entry.offset + entry.size
    return hash_entries(file, entries)


def _skip_strings(block: bytes, count: int) -> tuple[int, int]:
    """Past the strings that begin in the block: the bytes that they take, and how many strings are left."""
    at, last = 0, len(block) - 8
    while count and at <= last:
        if count >= _RUN and (run := _SHORT_STRINGS.match(block, at)):
            at, count = run.end(), count - _RUN
            continue
        stop = max(count - _RUN, 0)
        while count > stop and at <= last:
            at, count = at + 8 + int.from_bytes(block[at : at + 8], "little"), count - 1
    return at, count


class _Header:
    """Long strings and arrays are hashed as they pass, so memory does not grow with the vocabulary."""

    def __init__(self, file: File, stream: BinaryIO) -> None:
        self._file, self._stream, self._place, self._items = file, stream, "header", 0

    def read(self) -> tuple[dict[str, Any], list[Entry]]:
        if self._take(4) != b"GGUF":
            raise self._file.error("corrupt, or not GGUF: its first bytes are wrong")
        if (version := self._number("I")) not in (2, 3):
            raise self._error(f"GGUF version {version:,} is not read; only little-endian 2 and 3 are")
        tensors, keys = self._count("tensors", _MAX_ENTRIES), self._count("keys", _MAX_ENTRIES)
        metadata = dict(self._pair() for _ in range(keys))
        entries = [self._entry() for _ in range(tensors)]
        alignment = metadata.get("general.alignment", 32)
        if type(alignment) is not int or alignment < 1:
            raise self._file.error("corrupt: it is not a positive number", 'key "general.alignment"')
        start = -(-self._stream.tell() // alignment) * alignment
        return metadata, [entry._replace(offset=start + entry.offset) for entry in entries]

    def _error(self, cause: str) -> InputError:
        return self._file.error(cause, self._place)

    def _take(self, size: int) -> bytes:
        self._file.require(self._stream.tell(), size, self._place)
        return self._stream.read(size)

    def _number(self, code: str) -> Any:
        return struct.unpack(f"<{code}", self._take(struct.calcsize(code)))[0]

    def _count(self, what: str, most: int) -> int:
        count: int = self._number("Q")
        if count > most:
            raise self._error(f"corrupt: it claims {count:,} {what}, which no real model has")
        return count

    def _name(self) -> str:
        self._place = f"byte {self._stream.tell()}"
        if not (name := printable(self._take(self._count("bytes for a name", _MAX_NAME)))):
            raise self._error("corrupt: a name is empty")
        return name

    def _pair(self) -> tuple[str, Any]:
        key = self._name()
        self._place = f'key "{key[:80]}"'
        return key, self._value(self._number("I"), depth=0)

    def _value(self, kind: int, depth: int) -> Any:
        if kind in _NUMBERS:
            value = self._number(_NUMBERS[kind])
            return float(f"{value:.9g}") if _NUMBERS[kind] == "f" else value
        if kind == _STRING:
            size = self._number("Q")
            return printable(self._take(size)) if size <= CHUNK else self._hash_to(self._stream.tell() + size)
        if kind != _ARRAY:
            raise self._error(f"corrupt: {kind} is not a type of value")
        if depth > MAX_DEPTH:
            raise self._error(TOO_DEEP)
        kind, count = self._number("I"), self._number("Q")
        if kind in _NUMBERS:
            end = self._stream.tell() + count * struct.calcsize(_NUMBERS[kind])
            return Hashed(f"{count:,} numbers, {self._hash_to(end)}")
        self._items += count * (1 if kind == _STRING else _MAX_STRINGS // _MAX_ENTRIES)
        if self._items > _MAX_STRINGS:
            raise self._error(f"corrupt: it claims {count:,} items, more than any real model has")
        if kind == _STRING:
            return Hashed(f"{count:,} strings, {self._hash_to(self._end_of_strings(count))}")
        return [self._value(kind, depth + 1) for _ in range(count)]

    def _end_of_strings(self, count: int) -> int:
        start = at = self._stream.tell()
        while count:
            self._file.require(at, 8, self._place)
            self._stream.seek(at)
            used, count = _skip_strings(self._stream.read(CHUNK), count)
            at += used
        self._stream.seek(start)
        return at

    def _hash_to(self, end: int) -> str:
        start, state = self._stream.tell(), xxhash.xxh3_128()
        for chunk in self._file.chunks(start, end - start, self._place):
            state.update(chunk)
        self._stream.seek(end)
        return state.hexdigest()

    def _entry(self) -> Entry:
        name = self._name()
        self._place = tensor_place(name[:80])
        if (rank := self._number("I")) > _MAX_RANK:
            raise self._error(f"corrupt: it claims {rank:,} dimensions")
        dims = [self._number("Q") for _ in range(rank)]  # the innermost first
        code, offset = self._number("I"), self._number("Q")
        if code not in _TYPES:
            raise self._error(f"corrupt, or newer than benchlake: the type {code} is not known")
        dtype, elements, size = _TYPES[code]
        if (dims or [1])[0] % elements or max(dims, default=0) >= 2**63:
            raise self._error(f"corrupt: its shape does not fit blocks of {dtype}")
        return Entry(offset, math.prod(dims) // elements * size, name, dtype, dims[::-1])
