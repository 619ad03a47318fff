"""What every format's reader returns, and the checks that they share."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import xxhash

from benchlake.errors import InputError
from benchlake.models.files import printable

MAX_DEPTH = 100
MAX_RANK = 254
TOO_DEEP = f"nested more than {MAX_DEPTH} deep, which no real model is"
SETTING = ": "
"""Parts a file or group from a key in the name of a setting."""
_PROBLEMS_SHOWN = 10
_LONGEST_SETTING = 60


class Tensor(NamedTuple):
    name: str
    dtype: str
    shape: list[int]
    bytes: int
    hash: str


def is_weight(name: str) -> bool:
    """False for TensorFlow's bookkeeping, which moves on a mere re-save."""
    return not (
        name in ("_CHECKPOINTABLE_OBJECT_GRAPH", "save_counter/.ATTRIBUTES/VARIABLE_VALUE")
        or name.endswith("/OBJECT_CONFIG_JSON")
    )


@dataclass
class Contents:
    """Plain values only, since it is cached as JSON."""

    tensors: list[Tensor] = field(default_factory=list)
    bytes: int = 0
    shards: int = 0
    writer: str | None = None
    functions: dict[str, str] = field(default_factory=dict)
    signatures: dict[str, str] = field(default_factory=dict)
    assets: dict[str, str] = field(default_factory=dict)
    more: dict[str, Any] = field(default_factory=dict)
    """What only one format has."""


def digest(*parts: object) -> str:
    """A hash of plain values."""
    return xxhash.xxh3_128_hexdigest(json.dumps(parts, default=bytes.hex).encode())


class Hashed(str):
    """Stands for a long value. It looks random but holds no secret, so the scanner need not be loaded."""


def setting(group: str, key: str, value: object) -> tuple[str, str]:
    """A key of a model's config as an entry of `assets`: its name, and its value or a long one's hash."""
    text = json.dumps(value, sort_keys=True)
    if isinstance(value, str) and not isinstance(value, Hashed):
        from benchlake.secrets import MASK, redact_result  # here, since most formats have no settings

        if redact_result(line := f"{json.dumps(key)}: {text}") != line:
            text = json.dumps(MASK)
    return printable(f"{group}{SETTING}{key}"), text if len(text) <= _LONGEST_SETTING else digest(text)


def checked_shape(dims: Any, file: str, place: str) -> list[int]:
    if not isinstance(dims, list) or len(dims) > MAX_RANK or not all(map(is_size, dims)):
        raise InputError(file, "corrupt: its shape is not a list of sizes", place)
    return dims


def is_size(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**63


def tensor_place(name: str) -> str:
    return f'tensor "{name}"'


def shape_text(dtype: str, dims: Iterable[object]) -> str:
    return f"{dtype}[{', '.join(map(str, dims))}]"


def raise_all(errors: Sequence[Exception]) -> None:
    """Raise one error that names all of `errors`, if there are any."""
    for error in errors:
        if not isinstance(error, InputError):
            raise error
    if errors and isinstance(first := errors[0], InputError):
        causes = [first.cause, *(f"also {error}" for error in errors[1:_PROBLEMS_SHOWN])]
        if len(errors) > _PROBLEMS_SHOWN:
            causes.append(f"and {len(errors) - _PROBLEMS_SHOWN:,} more")
        raise InputError(first.file, "; ".join(causes), first.place)
