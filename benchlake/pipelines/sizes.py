"""The payload of an element, in bytes."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np

FEW = 8
"""Up to this many items of a container are sized one by one."""
WIDTHS: dict[type, int] = {int: 8, float: 8, complex: 16, bool: 1}
"""Python's numbers count as the tensors that they would become."""
WIDTHS |= {np.dtype(code).type: np.dtype(code).itemsize for code in "?bhilqBHILQefdFD"}


def _text_size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


SIZERS: dict[type, Callable[[Any], int]] = {
    bytes: len,
    bytearray: len,
    str: _text_size,
    np.ndarray: attrgetter("nbytes"),
    type(None): lambda _: 0,
}
"""The types whose size costs next to nothing."""


def size_of(element: object) -> int:
    """Containers count as their contents, and what has no known size as 0."""
    try:
        return _size(element)
    except Exception:  # measuring must not break a loader, whatever its elements' properties do
        return 0


def _size(element: Any) -> int:
    return _sizer(type(element))(element)


def _choose_sizer(kind: type) -> Callable[[Any], int]:
    if issubclass(kind, list | tuple | set | frozenset):
        return _total
    if issubclass(kind, Mapping):
        return lambda mapping: _total(mapping.values())
    for base in kind.__mro__:
        if base in SIZERS:
            return SIZERS[base]
        if width := WIDTHS.get(base):
            return lambda _: width
    if kind.__module__.startswith("tensorflow"):
        return _tensorflow_size
    if dataclasses.is_dataclass(kind) and not hasattr(kind, "nbytes"):
        names = [field.name for field in dataclasses.fields(kind)]
        return lambda record: _total([getattr(record, name) for name in names])
    return lambda other: size if type(size := getattr(other, "nbytes", 0)) is int else 0


_sizer: Callable[[type], Callable[[Any], int]] = lru_cache(256)(_choose_sizer)


def _total(items: Collection[Any]) -> int:
    if len(items) > FEW and len(kinds := set(map(type, items))) == 1:
        kind = kinds.pop()
        return WIDTHS[kind] * len(items) if kind in WIDTHS else sum(map(_sizer(kind), items))
    size = 0
    for item in items:
        size += WIDTHS.get(type(item)) or _sizer(type(item))(item)
    return size


def _tensorflow_size(tensor: Any) -> int:
    if not hasattr(tensor, "shape"):
        return 0
    if hasattr(tensor, "values"):  # ragged or sparse
        return _size(tensor.values)
    if tensor.dtype.name == "string":
        return _total(np.asarray(tensor.numpy(), object).ravel().tolist())
    return int(tensor.shape.num_elements() * tensor.dtype.size)
