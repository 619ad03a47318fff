"""safetensors: the length of a JSON header, the header, then the tensors' bytes back to back."""

import json
import math
from typing import Any

from benchlake.models.contents import Contents, checked_shape, is_size, tensor_place
from benchlake.models.files import File, FileLog, printable
from benchlake.models.hashing import Entry, hash_entries

MAX_HEADER = 100_000_000  # the format's own limit
_INCOMPLETE = "corrupt: it needs dtype, shape and two data_offsets"
_DTYPES = {
    "BOOL": ("bool", 8),
    "BF16": ("bfloat16", 16),
    "C64": ("complex64", 64),
    "F4": ("float4_e2m1fn", 4),
    "F8_E4M3": ("float8_e4m3fn", 8),
    "F8_E4M3FNUZ": ("float8_e4m3fnuz", 8),
    "F8_E5M2": ("float8_e5m2", 8),
    "F8_E5M2FNUZ": ("float8_e5m2fnuz", 8),
    "F8_E8M0": ("float8_e8m0fnu", 8),
    **{f"F{bits}": (f"float{bits}", bits) for bits in (16, 32, 64)},
    **{f"I{bits}": (f"int{bits}", bits) for bits in (8, 16, 32, 64)},
    **{f"U{bits}": (f"uint{bits}", bits) for bits in (8, 16, 32, 64)},
}


def read(path: str, files: FileLog) -> Contents:
    file = files.get(path)
    length = int.from_bytes(file.read(0, 8, "header"), "little")
    if length > MAX_HEADER:
        raise file.error(f"corrupt, or not safetensors: it claims a header of {length:,} bytes", "byte 0")
    header = json_object(file, file.read(8, length, "header"), "header")
    header.pop("__metadata__", None)
    end = 8 + length
    entries = sorted(_entry(file, printable(name), fields, end) for name, fields in header.items())
    for entry in entries:
        if entry.offset != end:
            raise file.error("corrupt: its bytes overlap others or follow a gap", tensor_place(entry.name))
        file.require(entry.offset, entry.size, tensor_place(entry.name))
        end += entry.size
    if end != file.size:
        raise file.error(f"corrupt: {file.size - end:,} bytes follow the last tensor", f"byte {end}")
    return Contents(hash_entries(file, entries), shards=1)


def json_value(file: File, data: bytes | str, place: str = "") -> Any:
    try:
        return json.loads(data)
    except RecursionError as error:
        raise file.error("its JSON is nested too deep", place) from error
    except ValueError as error:
        raise file.error(f"not valid JSON: {error}", place) from error


def json_object(file: File, data: bytes, place: str = "") -> dict[str, Any]:
    if not isinstance(content := json_value(file, data, place), dict):
        raise file.error("expected a JSON object", place)
    return content


def _entry(file: File, name: str, fields: Any, data_start: int) -> Entry:
    place = tensor_place(name)
    match fields:
        case {"dtype": str(code), "shape": dims, "data_offsets": [low, high]}:
            if not is_size(low) or not is_size(high):
                raise file.error(_INCOMPLETE, place)
            dtype, bits = _DTYPES.get(code, (printable(code).lower(), 0))
            shape = checked_shape(dims, file.path, place)
            if bits and math.prod(shape) * bits != (high - low) * 8:
                raise file.error(f"corrupt: {high - low:,} bytes do not fit its type and shape", place)
            return Entry(data_start + low, high - low, name, dtype, shape)
    raise file.error(_INCOMPLETE, place)
