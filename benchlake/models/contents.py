"""What every format's reader returns, and the hashing that they share."""

import json
import os
import struct
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import xxhash

from benchlake.checksums import Buffer
from benchlake.errors import InputError

Item = TypeVar("Item")
MAX_DEPTH = 100
MAX_RANK = 254
TOO_DEEP = f"nested more than {MAX_DEPTH} deep, which no real model is"
_WORTH_THREADS = 32 * 2**20
_PROBLEMS_SHOWN = 10


class Tensor(NamedTuple):
    name: str
    dtype: str
    shape: list[int]
    bytes: int
    hash: str

    @property
    def is_weight(self) -> bool:
        return is_weight(self.name)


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


def hash_chunks(chunks: Iterable[Buffer]) -> str:
    state = xxhash.xxh3_128()
    for chunk in chunks:
        state.update(chunk)
    return state.hexdigest()


class StringsHash:
    """A tensor of strings: lengths and text are hashed apart, so either may be given first."""

    def __init__(self) -> None:
        self._lengths, self.text = xxhash.xxh3_128(), xxhash.xxh3_128()

    def add_length(self, length: int) -> None:
        self._lengths.update(struct.pack("<Q", length))

    def hexdigest(self) -> str:
        return digest(self._lengths.hexdigest(), self.text.hexdigest())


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


def read_tensors(read: Callable[[Item], Tensor], items: Sequence[Item], size: int) -> list[Tensor]:
    """`read` of each item, on several cores when there are many bytes. Names every damaged tensor."""
    outcomes: dict[int, Tensor | Exception] = {}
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
                outcomes[index] = error

    count = min(4, os.cpu_count() or 1, len(items)) if size > _WORTH_THREADS else 1
    helpers = []
    try:
        for _ in range(count - 1):
            helper = threading.Thread(target=work, daemon=True)
            helper.start()
            helpers.append(helper)
    except RuntimeError:
        pass  # a memory cap can refuse a thread its stack; this thread does the work then
    try:
        work()
    finally:
        waiting.clear()
    for helper in helpers:
        helper.join()
    ordered = [outcomes[index] for index in range(len(items))]
    raise_all([outcome for outcome in ordered if isinstance(outcome, Exception)])
    return [outcome for outcome in ordered if isinstance(outcome, Tensor)]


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
