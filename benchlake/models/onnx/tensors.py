"""ONNX's TensorProto. Raw, typed and external data of equal values give one hash."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from benchlake.errors import InputError
from benchlake.models.contents import Tensor, checked_shape, tensor_place
from benchlake.models.files import Buffer, File, FileLog, beside
from benchlake.models.hashing import StringsHash, hash_chunks
from benchlake.models.wire import Fields, Span, Wire

_DTYPES = [
    ("undefined", 0), ("float32", 32), ("uint8", 8), ("int8", 8), ("uint16", 16), ("int16", 16),
    ("int32", 32), ("int64", 64), ("string", 0), ("bool", 8), ("float16", 16), ("float64", 64),
    ("uint32", 32), ("uint64", 64), ("complex64", 64), ("complex128", 128), ("bfloat16", 16),
    ("float8_e4m3fn", 8), ("float8_e4m3fnuz", 8), ("float8_e5m2", 8), ("float8_e5m2fnuz", 8), ("uint4", 4),
    ("int4", 4), ("float4_e2m1fn", 4), ("float8_e8m0fnu", 8), ("uint2", 2), ("int2", 2),
]  # fmt: skip
_DIMS, _TYPE, _STRINGS, NAME, _EXTERNAL, _LOCATION = 1, 2, 6, 8, 13, 14
_FIXED_DATA, _VARINT_DATA = (9, 4, 10), (5, 7, 11)


def dtype_of(number: int) -> tuple[str, int]:
    """The name and the bits of an element; 0 bits where that is not fixed or not known."""
    return _DTYPES[number] if number < len(_DTYPES) else (f"onnx_type_{number}", 0)


class Stored(NamedTuple):
    """A tensor that is located but not yet read."""

    name: str
    dtype: str
    bits: int
    shape: list[int]
    file: File
    spans: list[Span]
    varints: bool = False
    sha1: str = ""
    """Of the whole external file, where the model gives it."""


def locate(wire: Wire, files: FileLog, fields: Fields, name: str) -> Stored:
    dtype, bits = dtype_of(wire.integer(fields, _TYPE))
    shape = checked_shape(wire.integers(fields, _DIMS), wire.file.path, tensor_place(name))
    stored = Stored(name, dtype, bits, shape, wire.file, [])
    if wire.integer(fields, _LOCATION) == 1:
        pairs = [wire.fields(span) for span in fields.get(_EXTERNAL, ())]
        return _external(stored, files, {wire.text(pair, 1): wire.text(pair, 2) for pair in pairs})
    for number in (*_FIXED_DATA, *_VARINT_DATA, _STRINGS):
        if number in fields:
            return stored._replace(spans=fields[number], varints=number in _VARINT_DATA)
    return stored


def _external(stored: Stored, files: FileLog, keys: dict[str, str]) -> Stored:
    place = tensor_place(stored.name)
    path = beside(stored.file, keys.get("location", ""), place)
    file = files.get(path, f"missing shard, which should hold {place}")
    try:
        offset = int(keys.get("offset") or 0)
        length = int(keys.get("length") or (_expected_bytes(stored) if stored.bits else file.size - offset))
    except ValueError as error:
        raise stored.file.error("corrupt: its external offset or length is not a number", place) from error
    file.require(offset, length, place)
    return stored._replace(file=file, spans=[(offset, offset + length)], sha1=keys.get("checksum", ""))


def _expected_bytes(stored: Stored) -> int:
    return min((math.prod(stored.shape) * stored.bits + 7) // 8, 2**63)


def read_tensor(stored: Stored) -> Tensor:
    size = 0

    def counted(chunks: Iterable[Buffer]) -> Iterator[Buffer]:
        nonlocal size
        for chunk in chunks:
            size += len(chunk)
            yield chunk

    chunks = (chunk for low, high in stored.spans for chunk in stored.file.chunks(low, high - low))
    if stored.dtype == "string":
        strings = StringsHash()
        for low, high in stored.spans:
            strings.add_length(high - low)
        for chunk in counted(chunks):
            strings.text.update(chunk)
        values = strings.hexdigest()
    elif len(stored.spans) == 1 and not stored.varints:  # as one range, which several cores can hash
        ((low, high),) = stored.spans
        values, size = hash_chunks(stored.file.chunks(low, high - low)), high - low
    else:
        values = hash_chunks(counted(_widened(chunks, stored) if stored.varints else chunks))
    if stored.bits and size != _expected_bytes(stored):
        cause = f"corrupt: {size:,} bytes do not fit its type and shape"
        raise stored.file.error(cause, tensor_place(stored.name))
    return Tensor(stored.name, stored.dtype, stored.shape, size, values)


def _widened(chunks: Iterable[Buffer], stored: Stored) -> Iterator[Buffer]:
    """Varints as the little-endian elements that raw data would hold."""
    import numpy as np

    width, rest = min(max(stored.bits // 8, 1), 8) if stored.bits else 8, b""
    for chunk in chunks:
        data = np.frombuffer(rest + bytes(chunk), np.uint8)
        ends = np.flatnonzero(data < 0x80) + 1
        used = int(ends[-1]) if len(ends) else 0
        rest = data[used:].tobytes()
        if len(rest) > 10:
            break
        if used:
            lengths = np.diff(ends, prepend=0)
            shifts = 7 * (np.arange(used) - np.repeat(ends - lengths, lengths))
            parts = (data[:used] & 0x7F).astype(np.uint64) << shifts.astype(np.uint64)
            yield np.add.reduceat(parts, ends - lengths).astype(f"<u{width}").tobytes()
    if rest:
        raise InputError(stored.file.path, "corrupt: its values are not numbers", tensor_place(stored.name))
